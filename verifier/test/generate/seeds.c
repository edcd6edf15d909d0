/* Completing the seeds, and sending them. */
#include "verifier/test/generate/generator.h"

#define MADE_UP_ROWS 7
#define ROWS_OF_SMALL_SEED 24
/* Made-up rows leave this much room for later ones. */
#define ROOM_AHEAD (90 * DAY)

static bool is_complete(const struct source *source)
{
    for (size_t i = 0; source->seed.count && i < source->width; i++)
        if (source->fields[i].use == FIELD_DATA && source->seed.items[0][i].unset)
            return false;
    return source->spec->seed != NULL;
}

bool generate_seeds_are_complete(const struct model *model)
{
    EACH_SOURCE (source, model)
        if (!is_complete(source))
            return false;
    return true;
}

static const char *hint_for_no_rows(const struct source *source)
{
    LIST_EACH (link, &source->links)
        if (!link->parent && !link->choices.count)
            return "A table that it refers to is empty: list that as a source too, or fill it in the setup.";
    return "Give it a seed: a CSV file with a few real-looking rows.";
}

static int complete_seed(struct generator *generator, const struct source *source, struct arena *arena,
                         struct row_list *out)
{
    static const struct script_step plain = {0};
    const struct source_spec *spec = source->spec;
    hazard_set plain_hazards = ONLY(INSERT) | ONLY(TOGETHER) | (source->allowed & (ONLY(TIE) | ONLY(NULL)));
    for (size_t i = 0; i < (spec->seed ? source->seed.count : MADE_UP_ROWS); i++) {
        struct change_request request = {HAZARD_INSERT, source, &plain, .field = NOT_FOUND,
                                         .allowed = plain_hazards};
        if (spec->seed) {
            request.set = source->seed.items[i];
            request.allowed = ALL_HAZARDS;
        }
        enum step_fate fate = make_change(generator, request);
        if (fate == FATE_ERROR)
            return -1;
        if (fate == FATE_OVER)
            return FAIL_IN(generator->err, "the seed of %s cannot be sent", spec->name);
        if (fate == FATE_SKIPPED && spec->seed)
            return FAIL(generator->err, "Mend the seed, or add the columns that it lacks.",
                        "row %zu of %s cannot be sent: %s", i + 1, spec->seed, generator->last.obstacle);
        if (fate == FATE_DONE)
            LIST_ADD(arena, out, cells_copy(arena, generator->last.step.set, source->width));
    }
    if (!out->count && !spec->seed)
        return FAIL(generator->err, hint_for_no_rows(source), "no rows could be made up for %s: %s",
                    spec->name, generator->last.obstacle);
    return 0;
}

int generate_seeds(const struct receiver *receiver, struct arena *arena, struct row_list *out,
                   struct error *err)
{
    static const struct script no_script = {0};
    const struct model *model = receiver->world->model;
    /* The seed is the same whatever --seed says, as a file's would be. */
    struct generator generator = generator_start(&(struct generation){&no_script, .seed = 1}, receiver, err);
    generator.latest_day = model->today - ROOM_AHEAD;
    LIST_EACH (index, &model->parents_first)
        if (complete_seed(&generator, &model->sources[*index], arena, &out[*index]) != 0)
            return -1;
    return 0;
}

/* Relative dates keep their distance from the clock. */
static const struct value *as_of_today(struct generator *generator, const struct source *source,
                                       const struct value *row)
{
    int64_t days = world_calendar(generator->world).today - generator->world->model->today, time;
    if (!generator->world->passed || !days || !source->spec->relative_dates)
        return row;
    struct value *shifted = row_copy(generator->arena, source, row);
    for (size_t i = 0; i < source->width; i++)
        if (time_read(&source->fields[i].time, &row[i], &time))
            shifted[i] = time_spell(generator->arena, &source->fields[i].time, time + days);
    return shifted;
}

enum step_fate send_seed(struct generator *generator, enum seeded_sources which)
{
    const struct model *model = generator->world->model;
    LIST_EACH (index, &model->parents_first) {
        const struct source *source = &model->sources[*index];
        bool can_wait = which == SOURCES_WITHOUT_INSERTS && (source->allowed & ONLY(INSERT));
        if (can_wait || state_of(generator, source)->seeded)
            continue;
        LIST_EACH (row, &source->seed) {
            struct step step = {STEP_INSERT, source, .set = as_of_today(generator, source, *row),
                                .in_seed = true};
            enum step_fate fate = offer_step(generator, &step);
            if (fate == FATE_ERROR || fate == FATE_OVER)
                return fate;
        }
    }
    return FATE_DONE;
}

static bool has_its_parents(const struct generator *generator, const struct source *source,
                            const struct value *row)
{
    LIST_EACH (link, &source->links)
        if (link->parent && !link_is_null(link, row) &&
            !world_has_parent(generator->world, source, link, row))
            return false;
    return true;
}

static void send_seed_row(struct generator *generator, const struct source *source, const struct value *row)
{
    if (!live_rows_find(&state_of(generator, source)->live, source, row))
        offer_step(generator, &(struct step){STEP_INSERT, source, .set = as_of_today(generator, source, row),
                                             .in_seed = true});
}

/* The rows that it refers to come first, so far as the seed has them. */
static void send_with_parents(struct generator *generator, const struct source *source,
                              const struct value *row, int depth)
{
    LIST_EACH (link, &source->links) {
        if (!link->parent || !depth || world_has_parent(generator->world, source, link, row))
            continue;
        LIST_EACH (parent, &link->parent->seed)
            if (*parent != row && link_joins(link, row, *parent))
                send_with_parents(generator, link->parent, *parent, depth - 1);
    }
    if (has_its_parents(generator, source, row))
        send_seed_row(generator, source, row);
}

void send_small_seed(struct generator *generator)
{
    enum { MOST_ANCESTORS = 8 };
    const struct model *model = generator->world->model;
    size_t largest = 0;
    EACH_SOURCE (source, model)
        largest = MAX_OF(largest, source->seed.count);
    if (largest <= 2 * ROWS_OF_SMALL_SEED) {
        send_seed(generator, ALL_SOURCES);
        return;
    }
    LIST_EACH (index, &model->parents_first) {
        const struct source *source = &model->sources[*index];
        size_t stride = source->seed.count / ROWS_OF_SMALL_SEED + 1;
        bool has_newest = false;
        for (size_t i = 0, first = random_below(&generator->random, stride); i < source->seed.count; i++) {
            int64_t time;
            /* Distances are measured from the newest. */
            bool is_newest = !has_newest && row_event_time(source, source->seed.items[i], &time) &&
                             time == source->seed_newest;
            has_newest |= is_newest;
            if (is_newest || i % stride == first)
                send_with_parents(generator, source, source->seed.items[i], MOST_ANCESTORS);
        }
    }
}
