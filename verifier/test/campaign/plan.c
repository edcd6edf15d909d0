#include "verifier/test/campaign/plan.h"

#include "verifier/test/campaign/embedded.h"
#include "verifier/test/campaign/trial.h"

#define MOST_ACCEPTED_REPEATS ((size_t)12)
/* One history in so many is let have the accepted hazards, or is played again as whole statements. */
#define TURNS_FOR_ACCEPTED 4
#define TURNS_FOR_STATEMENTS 2
#define GUIDED_TURNS_FOR_STATEMENTS 4

static bool holds_times(const struct source *source)
{
    return source_has(source, ROLE_EVENT_TIME) || source_has(source, ROLE_LOADED_AT) ||
           source_count_fields(source, FIELDS_DATE);
}

/* Passing time is costly, so it is done for the sources that have any, or else for the first. */
static bool is_worth_passing_time_for(const struct model *model, const struct source *source)
{
    EACH_SOURCE (other, model)
        if (holds_times(other))
            return holds_times(source);
    return source->index == 0;
}

static bool has_something_to_loop_over(const struct model *model, const struct script *script,
                                       const struct source *source)
{
    LIST_EACH (step, &script->steps) {
        /* A limit in the job alone may be a page, which later runs follow up. */
        if (step->each == EACH_RANK && !model->hints.cutoffs[IN_REBUILD])
            return false;
        if (step->each == EACH_DATE && !source_count_fields(source, FIELDS_DATE))
            return false;
        if (step->each == EACH_NULLABLE_KEY && !source_count_fields(source, FIELDS_NULLABLE_KEY))
            return false;
        if (step->by == BY_RETRY_LIMIT && source->spec->within[HAZARD_REPLAY] == UNBOUNDED)
            return false;
    }
    return true;
}

static bool fits(const struct model *model, const struct script *script, const struct source *source)
{
    enum hazard hazard = script->hazard;
    if (!hazard_in(hazard, model_possible_hazards(model)) ||
        !has_something_to_loop_over(model, script, source))
        return false;
    if (hazard_in(hazard, CLOCK_HAZARDS))
        return is_worth_passing_time_for(model, source);
    return hazard_in(hazard, JOB_HAZARDS) ||
           (hazard_in(hazard, source->allowed) && !source_obstacle(source, hazard));
}

/* Seeds go by name, so that adding another entry changes no history of this one. */
static void add_parts(struct plan_of_test *plan, struct plan_entry entry, const char *seed_name, size_t most,
                      struct arena *arena)
{
    struct generation *generation = &entry.generation;
    struct value name = value_of_text(seed_name);
    uint64_t seed = random_next(&(struct random){plan->seed}) + cells_hash(&name, 1);
    generation->cost = plan->cost;
    size_t parts = generate_count_parts(plan->model, generation);
    for (; generation->part < MIN_OF(parts, most); generation->part++) {
        generation->seed = seed + generation->source->index + generation->part * plan->model->count;
        LIST_ADD(arena, &plan->entries, entry);
    }
}

int plan_add_library(struct plan_of_test *plan, enum depth depth, struct arena *arena, struct error *err)
{
    for (const struct embedded_file *file = library_files; file->path; file++) {
        struct script *script = ARENA_NEW(arena, struct script);
        const struct node *root;
        if (node_parse(arena, file->path, file->text, &root, err) != 0 ||
            script_parse(root, NULL, arena, script, err) != 0)
            return -1;
        script->origin = SCRIPT_LIBRARY;
        if (depth == DEPTH_QUICK && !script->essential)
            continue;
        EACH_SOURCE (source, plan->model)
            if (fits(plan->model, script, source))
                add_parts(plan, (struct plan_entry){script->name, script->hazard, {script, .source = source}},
                          script->path, SIZE_MAX, arena);
    }
    return 0;
}

void plan_add_recipe(struct plan_of_test *plan, enum recipe recipe, enum depth depth, struct arena *arena)
{
    static const char *const names[] = {[RECIPE_VOLUME] = "batches, groups and logs grow large",
                                        [RECIPE_EDITS] = "edits within and across values",
                                        [RECIPE_CALENDAR] = "the edges of the calendar",
                                        [RECIPE_SPANS] = "rows at each pace and of each age",
                                        [RECIPE_LEAGUE] = "rivals around a cut-off",
                                        [RECIPE_COMBINATIONS] = "combinations of changes to one row"};
    struct plan_entry entry = {
        names[recipe], recipe == RECIPE_VOLUME ? HAZARD_VOLUME : NO_HAZARD, {.recipe = recipe}};
    EACH_SOURCE (source, plan->model) {
        entry.generation.source = source;
        add_parts(plan, entry, entry.name, depth == DEPTH_QUICK ? 1 : SIZE_MAX, arena);
    }
}

void plan_put_most_telling_first(struct plan_of_test *plan, struct arena *arena)
{
    static const enum hazard likeliest[] = {HAZARD_MOVE,    HAZARD_LATE,    HAZARD_DELETE, HAZARD_REPLAY,
                                            HAZARD_CORRECT, HAZARD_CRASH,   HAZARD_INSERT, HAZARD_RERUN,
                                            HAZARD_TIE,     HAZARD_TOGETHER};
    struct plan_of_test sorted = {0};
    bool *is_placed = ARENA_ARRAY(arena, bool, plan->entries.count);
    for (size_t rank = 0; rank < COUNT_OF(likeliest); rank++) {
        const char *first_name = NULL; /* it is played for each source */
        for (size_t i = 0; i < plan->entries.count; i++) {
            const struct plan_entry *entry = &plan->entries.items[i];
            if (entry->hazard != likeliest[rank] || (first_name && entry->name != first_name))
                continue;
            first_name = entry->name;
            is_placed[i] = true;
            LIST_ADD(arena, &sorted.entries, *entry);
        }
    }
    for (size_t i = 0; i < plan->entries.count; i++)
        if (!is_placed[i])
            LIST_ADD(arena, &sorted.entries, plan->entries.items[i]);
    plan->entries = sorted.entries;
}

static const struct plan_entry *entry_of(const struct plan_of_test *plan, size_t number)
{
    return number < plan->entries.count ? &plan->entries.items[number] : NULL;
}

bool plan_task(const struct plan_of_test *plan, size_t number, const struct known_failures *known,
               struct task *out)
{
    const struct plan_entry *entry = entry_of(plan, number);
    hazard_set withheld = known->failed | known->accepted;
    if (entry && entry->hazard != NO_HAZARD) {
        hazard_set own = HAZARD_BIT(entry->hazard);
        if ((known->failed & own) ||
            ((known->accepted & own) && known->accepted_repeats >= MOST_ACCEPTED_REPEATS))
            return false;
        withheld &= ~own;
    } else if (!entry && (number - plan->entries.count) % TURNS_FOR_ACCEPTED == 0 &&
               known->accepted_repeats < 2 * MOST_ACCEPTED_REPEATS) {
        /* An accepted hazard is let in now and then: it may break the job in a second way. */
        withheld = known->failed;
    }
    *out = (struct task){number, {.withheld = withheld, .known_to_fail = withheld}};
    return true;
}

/* Its drawn histories are scenes and mutations, and not random scripts. */
static bool is_guided(const struct plan_of_test *plan)
{
    return plan->shelf != NULL;
}

/* Those send values beyond the seed's, which the sources may take and neither side can. */
static bool sends_unusual_values(const struct plan_of_test *plan, size_t number)
{
    const struct plan_entry *entry = entry_of(plan, number);
    return entry ? entry->generation.recipe != RECIPE_SCRIPT : is_guided(plan);
}

struct play_options plan_options(const struct plan_of_test *plan, const struct task *task)
{
    return (struct play_options){task->limits, .takes_signals = is_guided(plan),
                                 .blames_input = sends_unusual_values(plan, task->number),
                                 .deadline = plan->deadline};
}

/* A trigger may treat one statement of many rows differently from many statements. */
static int play_again_as_statements(const struct model *model, struct rig *rig, struct play_options options,
                                    struct outcome *outcome, struct error *err)
{
    struct outcome first = *outcome;
    first.played.sending = SEND_STATEMENTS;
    options.limits = (struct hazard_limits){0};
    int status = play(model, rig, &first.played, &options, outcome, err);
    evidence_add(&outcome->evidence, &first.evidence);
    outcome->work += first.work;
    for (enum hazard hazard = 0; hazard < HAZARDS; hazard++)
        if (!outcome->obstacles[hazard])
            outcome->obstacles[hazard] = first.obstacles[hazard];
    arena_adopt(&outcome->arena, &first.arena);
    return status;
}

static struct generation draw_generation(const struct plan_of_test *plan, const struct task *task,
                                         struct arena *arena)
{
    size_t turn = task->number - plan->entries.count;
    struct random seeds = {random_next(&(struct random){~plan->seed}) + turn};
    if (!is_guided(plan)) {
        struct script *script = ARENA_NEW(arena, struct script);
        generate_random_script(model_possible_hazards(plan->model) & ~task->limits.withheld,
                               random_next(&seeds), arena, script);
        return (struct generation){script, random_next(&seeds), .cost = plan->cost};
    }
    struct generation generation = {
        .seed = signal_hash(plan->seed, turn), .recipe = RECIPE_SCENE, .cost = plan->cost};
    if (task->lead.history.size) {
        struct history *parent = ARENA_NEW(arena, struct history);
        *parent = shelf_take(plan->shelf, task->lead.history, arena);
        parent->count = MIN_OF(parent->count, task->lead.steps);
        generation.recipe = RECIPE_MUTATION;
        generation.parent = parent;
        generation.miss = task->lead.miss;
    }
    return generation;
}

static bool is_played_both_ways(const struct plan_of_test *plan, size_t number)
{
    if (!plan->model->sees_statements)
        return false;
    if (is_guided(plan))
        return number % GUIDED_TURNS_FOR_STATEMENTS == 0;
    return number < plan->entries.count || (number - plan->entries.count) % TURNS_FOR_STATEMENTS == 0;
}

int plan_play(const struct plan_of_test *plan, struct rig *rig, const struct task *task, struct outcome *out,
              struct error *err)
{
    const struct plan_entry *entry = entry_of(plan, task->number);
    struct arena arena = {0};
    struct trial trial = {entry ? entry->generation : draw_generation(plan, task, &arena),
                          plan_options(plan, task)};
    int status = trial_play(plan->model, rig, &trial, out, err);
    if (status == 0 && is_played_both_ways(plan, task->number) && !out->verdict.ending)
        status = play_again_as_statements(plan->model, rig, trial.options, out, err);
    arena_adopt(&out->arena, &arena); /* a mutation shares its parent's rows */
    return status;
}
