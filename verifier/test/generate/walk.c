/* Walking a script: its steps in turn, and its loops. */
#include "common/os/interrupt.h"
#include "verifier/test/generate/generator.h"

#define MOST_POINTS 400
#define MOST_CHOICES 6
#define SPARE_RANKS 2
#define MOST_TRIES_AT_A_POINT 3

static enum step_fate walk_steps(struct generator *generator, const struct script_step *first,
                                 const struct script_steps *steps);

const struct source *pick_source(struct generator *generator, const struct script_step *step)
{
    const struct model *model = generator->world->model;
    size_t start = random_below(&generator->random, model->count);
    if (step->row != ROW_ANY && generator->focus_source)
        return generator->focus_source;
    for (size_t i = 0; i < model->count; i++) {
        const struct source *source = &model->sources[(start + i) % model->count];
        if (hazard_in(step->hazard, world_allowed(generator->world, source)) &&
            !source_obstacle(source, step->hazard))
            return source;
    }
    return &model->sources[start];
}

static enum step_fate walk_body(struct generator *generator, const struct script_step *loop)
{
    return walk_steps(generator, loop->body.items, &loop->body);
}

/* Once a pass of a made-up script has changed nothing, the next would not either. */
static bool is_exhausted(const struct generator *generator, size_t changes_before)
{
    return !is_users_script(generator) && generator->changes == changes_before;
}

static enum step_fate repeat_times(struct generator *generator, const struct script_step *loop)
{
    for (size_t turn = 0; turn < loop->times; turn++) {
        size_t changes = generator->changes;
        enum step_fate fate = walk_body(generator, loop);
        if (fate != FATE_DONE || is_exhausted(generator, changes))
            return fate;
    }
    return FATE_DONE;
}

static enum step_fate repeat_for_ranks(struct generator *generator, const struct script_step *loop)
{
    const size_t *cutoffs = generator->world->model->hints.cutoffs;
    /* A job may keep a reserve below the rebuild's cut-off. */
    size_t ranks = MAX_OF(cutoffs[IN_JOB], cutoffs[IN_REBUILD]) + SPARE_RANKS;
    enum step_fate fate = FATE_DONE;
    for (size_t rank = 0; fate == FATE_DONE && rank < ranks; rank++)
        fate = walk_body(generator, loop);
    return fate;
}

/* A change that the rebuild filters out gives a crash nothing to lose, so the point gets another. */
static enum step_fate repeat_at_point(struct generator *generator, const struct script_step *loop)
{
    for (int tries = 1;; tries++) {
        generator->point_reached = false;
        enum step_fate fate = walk_body(generator, loop);
        bool wasted = generator->point_reached && generator->last.rebuild_stood_still;
        if (fate != FATE_DONE || !wasted || is_users_script(generator) || tries == MOST_TRIES_AT_A_POINT)
            return fate;
    }
}

static enum step_fate repeat_for_points(struct generator *generator, const struct script_step *loop)
{
    const struct model *model = generator->world->model;
    enum hazard hazard = script_named_hazards(&loop->body) & ONLY(OVERLAP) ? HAZARD_OVERLAP : HAZARD_CRASH;
    struct job_point *point = &generator->at.point;
    enum step_fate fate = FATE_DONE;
    *point = first_point(model, hazard);
    for (size_t left = loop->times ? loop->times : MOST_POINTS; left && point->moment != MOMENT_NONE;
         left--) {
        size_t changes = generator->changes;
        fate = repeat_at_point(generator, loop);
        if (fate != FATE_DONE || is_exhausted(generator, changes))
            break;
        *point = next_point(model, hazard, *point, generator->point_reached);
    }
    *point = (struct job_point){0};
    return fate;
}

static enum step_fate repeat_for_choices(struct generator *generator, const struct script_step *loop,
                                         const struct field *field)
{
    size_t labels = field_is_number(field) || field->time.form ? 0 : MOST_CHOICES;
    size_t count = MIN_OF(field->pool.count, field->edge_values + labels);
    enum step_fate fate = FATE_DONE;
    /* From the end, where the values that only the catalog or the SQL knows are. */
    for (size_t turn = 1; fate == FATE_DONE && turn <= count; turn++) {
        generator->at.choice = &field->pool.items[field->pool.count - turn];
        fate = walk_body(generator, loop);
    }
    return fate;
}

static enum step_fate repeat_for_fields(struct generator *generator, const struct script_step *loop,
                                        enum field_set set)
{
    const struct source *source = generator->at.source;
    enum step_fate fate = FATE_DONE;
    for (size_t i = 0, place = 0; fate == FATE_DONE && i < source->width; i++) {
        if (!source_field_is_in(source, i, set))
            continue;
        size_t part = place++ / COLUMNS_PER_HISTORY;
        if (part != generator->part && generator->script->origin == SCRIPT_LIBRARY)
            continue;
        generator->at.column = source->fields[i].name;
        fate = set == FIELDS_CHOICE ? repeat_for_choices(generator, loop, &source->fields[i])
                                    : walk_body(generator, loop);
    }
    return fate;
}

static enum step_fate repeat_for_columns(struct generator *generator, const struct script_step *loop,
                                         enum field_set set)
{
    struct loop_position outer = generator->at;
    enum step_fate fate = FATE_DONE;
    size_t columns = 0;
    EACH_SOURCE (source, generator->world->model) {
        if (fate != FATE_DONE || (outer.source && outer.source != source))
            continue;
        generator->at.source = source;
        columns += source_count_fields(source, set);
        fate = repeat_for_fields(generator, loop, set);
    }
    generator->at = outer;
    if (columns)
        return fate;
    generator->last = (struct receipt){.obstacle = "there is no such column", .beyond_control = true};
    return FATE_SKIPPED;
}

static enum step_fate walk_repeat(struct generator *generator, const struct script_step *loop)
{
    enum field_set set;
    if (loop_fields(loop->each, &set))
        return repeat_for_columns(generator, loop, set);
    if (loop->each == EACH_STATEMENT)
        return repeat_for_points(generator, loop);
    return loop->each == EACH_RANK ? repeat_for_ranks(generator, loop) : repeat_times(generator, loop);
}

static enum step_fate walk_source_step(struct generator *generator, const struct script_step *step)
{
    const struct source *source;
    if (text_same(step->source, "parent") && !model_find_source(generator->world->model, "parent")) {
        const struct source *child = generator->focus_source;
        const struct link *link = child ? source_parent_link(child, 0, LINK_UNENFORCED) : NULL;
        if (!link)
            return skip_step(generator, "the last row changed references no other source");
        source = link->parent;
    } else if (read_source(generator, step, &source) != 0) {
        return FATE_ERROR;
    }
    return step->action == ACTION_LOAD ? load_snapshot(generator, step, source)
                                       : make_source_hazard(generator, step, source);
}

static enum step_fate walk_step(struct generator *generator, const struct script_step *step)
{
    if (interrupt_check(generator->err) != 0)
        return FATE_ERROR;
    if (step->action == ACTION_SEED)
        return step->set ? send_listed_seed(generator, step->set) : send_seed(generator, ALL_SOURCES);
    if (step->action == ACTION_REPEAT)
        return walk_repeat(generator, step);
    if (step->action == ACTION_SQL)
        return offer_step(generator, &(struct step){.kind = STEP_SQL, .text = step->text});
    if (step->action == ACTION_RUN || hazard_in(step->hazard, JOB_HAZARDS))
        return make_run(generator, step);
    if (step->action == ACTION_WAIT || hazard_in(step->hazard, CLOCK_HAZARDS))
        return make_time_pass(generator, step);
    return walk_source_step(generator, step);
}

static bool is_spelled_out(const struct script_step *step)
{
    return step->action == ACTION_SQL || step->action == ACTION_SEED || step->key || step->set ||
           step->which == BATCH_NUMBERED;
}

/* A user's step that is skipped would make a pass mean nothing. */
static int keep_record(struct generator *generator, const struct script_step *step, enum step_fate fate)
{
    const char *obstacle = fate == FATE_SKIPPED ? generator->last.obstacle : NULL;
    bool is_mistake =
        step->action == ACTION_LOAD || (is_spelled_out(step) && !generator->last.beyond_control);
    if (obstacle && is_mistake)
        return FAIL_AT(step->node, generator->err, "Mend the step, or take it out.",
                       "%s cannot be played: %s", step->node->text, obstacle);
    LIST_EACH (record, &generator->records) {
        if (record->step != step)
            continue;
        if (!obstacle)
            record->obstacle = NULL;
        return 0;
    }
    LIST_ADD(generator->arena, &generator->records, (struct step_record){step, obstacle});
    return 0;
}

static enum step_fate walk_steps(struct generator *generator, const struct script_step *first,
                                 const struct script_steps *steps)
{
    for (const struct script_step *step = first; step && step < steps->items + steps->count; step++) {
        enum step_fate fate = walk_step(generator, step);
        if (fate == FATE_ERROR || fate == FATE_OVER)
            return fate;
        if (is_users_script(generator) && keep_record(generator, step, fate) != 0)
            return FATE_ERROR;
    }
    return FATE_DONE;
}

static enum step_fate walk_script(struct generator *generator)
{
    const struct script_steps *steps = &generator->script->steps;
    const struct script_step *first = steps->items, *seed = NULL;
    enum step_fate fate = FATE_DONE;
    LIST_EACH (step, steps)
        if (!seed && step->action == ACTION_SEED)
            seed = step;
    /* A library script that opens with a wait starts on that day, seed and all. */
    if (generator->script->origin == SCRIPT_LIBRARY && first && first->action == ACTION_WAIT)
        fate = walk_step(generator, first++);
    if (fate == FATE_ERROR)
        return fate;
    if (!seed)
        fate = send_seed(generator, ALL_SOURCES);
    else if (!seed->set || !is_users_script(generator))
        fate = send_seed(generator, SOURCES_WITHOUT_INSERTS);
    if (fate == FATE_ERROR || fate == FATE_OVER)
        return fate;
    return walk_steps(generator, first, steps);
}

struct generator generator_start(const struct generation *generation, const struct receiver *receiver,
                                 struct error *err)
{
    enum { MANY_WAYS = 60 };
    static const struct script no_script = {SCRIPT_RANDOM};
    const struct world *world = receiver->world;
    struct generator generator = {.receiver = receiver,
                                  .world = world,
                                  .arena = world->arena,
                                  .script =
                                      generation->recipe == RECIPE_SCRIPT ? generation->script : &no_script,
                                  .part = generation->part,
                                  .cost = generation->cost,
                                  .random = {generation->seed},
                                  .err = err,
                                  .at.source = generation->source,
                                  .serials = ARENA_ARRAY(world->arena, size_t, world->model->count),
                                  .latest_day = NO_TIME};
    generator.measure = random_below(&generator.random, MANY_WAYS);
    if (generator.script->origin == SCRIPT_RANDOM)
        generator.turns = random_below(&generator.random, MANY_WAYS);
    return generator;
}

static const struct {
    void (*make)(struct generator *generator);
    size_t (*count_parts)(const struct model *model, const struct source *source, enum run_cost cost);
} recipes[] = {
    [RECIPE_VOLUME] = {make_volume, count_volume_parts},
    [RECIPE_EDITS] = {make_edits, count_edits_parts},
    [RECIPE_CALENDAR] = {make_calendar, count_calendar_parts},
    [RECIPE_SPANS] = {make_spans, count_spans_parts},
    [RECIPE_LEAGUE] = {make_league, count_league_parts},
    [RECIPE_COMBINATIONS] = {make_combinations, count_combinations_parts},
    [RECIPE_SCENE] = {make_scene},
};

int generate(const struct generation *generation, const struct receiver *receiver,
             struct generation_notes *out, struct error *err)
{
    struct generator generator = generator_start(generation, receiver, err);
    if (generation->recipe == RECIPE_SCRIPT)
        generator.fate = walk_script(&generator);
    else if (generation->recipe == RECIPE_MUTATION)
        make_mutation(&generator, generation->parent, generation->miss);
    else
        recipes[generation->recipe].make(&generator);
    if (generator.fate == FATE_ERROR)
        return -1;
    *out = (struct generation_notes){.warnings = generator.warnings};
    LIST_EACH (record, &generator.records) {
        const struct node *node = record->step->node;
        if (record->obstacle)
            LIST_ADD(generator.arena, &out->unmade,
                     arena_printf(generator.arena, "%s, line %zu: %s was skipped: %s", node->file, node->line,
                                  node->text, record->obstacle));
    }
    return 0;
}

size_t generate_count_parts(const struct model *model, const struct generation *generation)
{
    const struct script *script = generation->script;
    const struct source *source = generation->source;
    if (generation->recipe != RECIPE_SCRIPT)
        return recipes[generation->recipe].count_parts(model, source, generation->cost);
    size_t most_columns = 1;
    enum field_set set;
    LIST_EACH (step, &script->steps)
        if (step->action == ACTION_REPEAT && loop_fields(step->each, &set))
            most_columns = MAX_OF(most_columns, source_count_fields(source, set));
    return (most_columns + COLUMNS_PER_HISTORY - 1) / COLUMNS_PER_HISTORY;
}
