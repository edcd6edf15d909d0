/* Every short sequence of changes to one row or its parent: in one batch, across runs, and across a crash.
 *
 * There are hundreds, so a history takes several side by side. Each has a row, a group and a parent of its
 * own, and they share their runs. */
#include "verifier/test/generate/acts.h"

#define LONGEST_SEQUENCE 3
#define MOST_LANES 20
#define MOST_CRASH_POINTS 16

enum change {
    CHANGE_NONE,
    CHANGE_VALUE,
    CHANGE_GROUP,
    CHANGE_TIME,
    CHANGE_TO_NULL,
    CHANGE_BACK,
    CHANGE_DELETE,
    CHANGE_RESURRECT,
    CHANGE_SIBLING, /* a new row joins its group */
    CHANGE_PARENT,
    CHANGE_DELETE_PARENT,
    CHANGES
};

struct sequence {
    bool row_is_new; /* it comes in the batch of the first change */
    enum change changes[LONGEST_SEQUENCE];
};

struct sequences {
    LIST_FIELDS(struct sequence);
};

enum gap { GAP_NONE, GAP_RUN, GAP_CRASH };

/* What comes after each change of the sequences in one history. */
struct block {
    const struct sequence *lanes;
    size_t lane_count, length;
    enum gap gaps[LONGEST_SEQUENCE];
    size_t crash_point; /* from 0 */
};

struct blocks {
    LIST_FIELDS(struct block);
};

static size_t field_of_group(const struct source *source, size_t turn)
{
    for (size_t i = 0; i < source->width; i++) {
        size_t field = (turn + i) % source->width;
        if (source_field_is_in(source, field, FIELDS_GROUPING) && field != source->roles[ROLE_EVENT_TIME])
            return field;
    }
    return NOT_FOUND;
}

static hazard_set allowed_to_parents(const struct model *model, const struct source *source)
{
    hazard_set allowed = 0;
    LIST_EACH (link, &source->links)
        allowed |= link->parent ? link->parent->allowed : 0;
    for (size_t i = 0; i < source->width; i++)
        LIST_EACH (place, &source->fields[i].joined_to)
            allowed |= place->source == source->index ? 0 : model->sources[place->source].allowed;
    return allowed;
}

static bool can_make(const struct model *model, const struct source *source, enum change change)
{
    const hazard_set edits = UPDATE_HAZARDS;
    hazard_set allowed = source->allowed;
    switch (change) {
    case CHANGE_VALUE:
        return (allowed & ONLY(CORRECT)) && source_count_fields(source, FIELDS_VALUE);
    case CHANGE_GROUP:
        return (allowed & ONLY(MOVE)) && field_of_group(source, 0) != NOT_FOUND;
    case CHANGE_TIME:
        return (allowed & ONLY(MOVE)) && source_has(source, ROLE_EVENT_TIME) &&
               source_field_is_in(source, source->roles[ROLE_EVENT_TIME], FIELDS_ANY);
    case CHANGE_TO_NULL:
        return (allowed & edits) && (allowed & ONLY(NULL)) && source_count_fields(source, FIELDS_NULLABLE);
    case CHANGE_BACK:
        return allowed & edits;
    case CHANGE_DELETE:
        return allowed & ONLY(DELETE);
    case CHANGE_RESURRECT:
        return allowed & ONLY(RESURRECT);
    case CHANGE_SIBLING:
        return allowed & ONLY(INSERT);
    case CHANGE_PARENT:
        return allowed_to_parents(model, source) & edits;
    default:
        return allowed_to_parents(model, source) & ONLY(DELETE);
    }
}

/* Nothing edits a row that has gone, or undoes an edit that was not made. */
static bool makes_sense(const struct sequence *sequence, size_t length)
{
    bool is_live = true, was_edited = false, has_parent = true;
    for (size_t i = 0; i < length; i++) {
        enum change change = sequence->changes[i];
        if ((change <= CHANGE_DELETE && !is_live) || (change == CHANGE_BACK && !was_edited) ||
            (change == CHANGE_RESURRECT && is_live))
            return false;
        if (change >= CHANGE_PARENT && !has_parent)
            return false;
        was_edited |= change < CHANGE_BACK;
        is_live = change == CHANGE_RESURRECT || (is_live && change != CHANGE_DELETE);
        has_parent &= change != CHANGE_DELETE_PARENT;
    }
    return true;
}

struct listing {
    const struct model *model;
    const struct source *source;
    struct arena *arena;
    size_t length, lanes;
    struct sequences sequences; /* of that length */
    struct blocks blocks;
};

static void list_sequences(struct listing *listing, struct sequence start, size_t filled)
{
    if (!makes_sense(&start, filled))
        return;
    if (filled == listing->length) {
        LIST_ADD(listing->arena, &listing->sequences, start);
        /* With its arrival, a longer one would have four changes. */
        start.row_is_new = true;
        if (filled < LONGEST_SEQUENCE)
            LIST_ADD(listing->arena, &listing->sequences, start);
        return;
    }
    for (enum change change = CHANGE_VALUE; change < CHANGES; change++) {
        start.changes[filled] = change;
        if (can_make(listing->model, listing->source, change))
            list_sequences(listing, start, filled + 1);
    }
}

static void start_length(struct listing *listing, size_t length)
{
    listing->length = length;
    listing->sequences = (struct sequences){0};
    list_sequences(listing, (struct sequence){0}, 0);
}

static void add_blocks(struct listing *listing, struct block block)
{
    for (size_t first = 0; first < listing->sequences.count; first += listing->lanes) {
        block.lanes = &listing->sequences.items[first];
        block.lane_count = MIN_OF(listing->lanes, listing->sequences.count - first);
        block.length = listing->length;
        LIST_ADD(listing->arena, &listing->blocks, block);
    }
}

static size_t count_lanes(const struct model *model, enum run_cost cost)
{
    size_t lanes = cost == RUNS_IN_PROCESS ? MOST_LANES / 2 : MOST_LANES;
    EACH_SOURCE (source, model)
        if (source->spec->largest_batch)
            lanes = MIN_OF(lanes, MAX_OF(source->spec->largest_batch / LONGEST_SEQUENCE, 1));
    return lanes;
}

static struct blocks list_blocks(const struct model *model, const struct source *source, enum run_cost cost,
                                 struct arena *arena)
{
    struct listing listing = {model, source, arena, .lanes = count_lanes(model, cost)};
    bool crashes = model_possible_hazards(model) & ONLY(CRASH);
    size_t points = crashes ? MIN_OF(model->job.crash_points, MOST_CRASH_POINTS) : 0;
    start_length(&listing, 1);
    for (size_t point = 0; point < points; point++)
        add_blocks(&listing, (struct block){.gaps = {GAP_CRASH}, .crash_point = point});
    start_length(&listing, 2);
    add_blocks(&listing, (struct block){.gaps = {GAP_NONE}});
    add_blocks(&listing, (struct block){.gaps = {GAP_RUN}});
    if (cost == RUNS_A_PROGRAM)
        return listing.blocks;
    for (size_t point = 0; point < points; point++)
        add_blocks(&listing, (struct block){.gaps = {GAP_CRASH}, .crash_point = point});
    start_length(&listing, LONGEST_SEQUENCE);
    for (enum gap first = GAP_NONE; first <= GAP_RUN; first++)
        for (enum gap second = GAP_NONE; second <= GAP_RUN; second++)
            add_blocks(&listing, (struct block){.gaps = {first, second}});
    return listing.blocks;
}

size_t count_combinations_parts(const struct model *model, const struct source *source, enum run_cost cost)
{
    struct arena arena = {0};
    size_t count = list_blocks(model, source, cost, &arena).count;
    arena_free(&arena);
    return count;
}

struct lane {
    struct actor row, parent;
};

static struct lane start_lane(struct generator *generator)
{
    struct actor like = actor_any(generator, generator->at.source), row = like;
    if (!like.cells)
        return (struct lane){like};
    row.cells = cells_of_stranger(generator, like);
    row = act_insert(generator, row, LATER_IF_NEED_BE);
    if (!row.cells)
        row = like;
    return (struct lane){row, actor_parent(generator, row)};
}

static void make_change_in(struct generator *generator, struct lane *lane, enum change change)
{
    const struct source *source = generator->at.source;
    struct actor *row = &lane->row;
    switch (change) {
    case CHANGE_VALUE:
        act_edit(generator, row, NOT_FOUND);
        break;
    case CHANGE_GROUP:
        act_edit(generator, row, field_of_group(source, random_below(&generator->random, source->width)));
        break;
    case CHANGE_TIME:
        act_edit(generator, row, source->roles[ROLE_EVENT_TIME]);
        break;
    case CHANGE_TO_NULL:
        act_set(generator, row, pick_field(generator, source, FIELDS_NULLABLE), (struct value){0});
        break;
    case CHANGE_BACK:
        act_revert(generator, row);
        break;
    case CHANGE_DELETE:
        act_delete(generator, row);
        break;
    case CHANGE_RESURRECT:
        act_resurrect(generator, row);
        break;
    case CHANGE_SIBLING:
        act_insert(generator, *row, LATER_IF_NEED_BE);
        break;
    case CHANGE_PARENT:
        if (lane->parent.cells)
            act_edit(generator, &lane->parent, pick_field(generator, lane->parent.source, FIELDS_ANY));
        break;
    default:
        act_delete(generator, &lane->parent);
    }
}

/* The nth statement, or its first commit. */
static struct job_point crash_point_of(const struct model *model, size_t nth)
{
    bool commits_inside = nth < model->job.statement_count && model->job.may_commit_inside[nth];
    return (struct job_point){commits_inside ? MOMENT_DURING : MOMENT_AFTER, nth + 1, commits_inside};
}

void make_combinations(struct generator *generator)
{
    const struct model *model = generator->world->model;
    const struct source *source = generator->at.source;
    struct block block = list_blocks(model, source, generator->cost, generator->arena).items[generator->part];
    struct lane lanes[MOST_LANES] = {0};
    size_t crashed_batch = 0;
    send_small_seed(generator);
    for (size_t i = 0; i < block.lane_count; i++)
        if (!block.lanes[i].row_is_new)
            lanes[i] = start_lane(generator);
    act_run(generator);
    for (size_t turn = 0; turn < block.length; turn++) {
        for (size_t i = 0; i < block.lane_count; i++) {
            if (!turn && block.lanes[i].row_is_new)
                lanes[i] = start_lane(generator);
            make_change_in(generator, &lanes[i], block.lanes[i].changes[turn]);
        }
        if (block.gaps[turn] == GAP_RUN)
            act_run(generator);
        if (block.gaps[turn] == GAP_CRASH) {
            crashed_batch = generator->world->batches.count;
            act_crash(generator, crash_point_of(model, block.crash_point));
        }
    }
    act_run(generator);
    /* A job that died may have forgotten what it has seen. */
    if (crashed_batch)
        act_replay(generator, source, crashed_batch);
}
