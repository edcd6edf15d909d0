/* Bringing about each hazard of a source, which may take more than one change. One that is not listed at the
 * end of this file is a single change. */
#include "verifier/test/generate/generator.h"
#include "verifier/test/history/rules.h"

static const struct script_step any_row = {0}, same_row = {.row = ROW_SAME};

static struct change_request plain_request(enum hazard hazard, const struct source *source,
                                           const struct script_step *step)
{
    return (struct change_request){hazard, source, step, .field = NOT_FOUND};
}

/* A correction or a move, whichever can be made. */
static enum step_fate make_any_edit(struct generator *generator, struct change_request request)
{
    request.hazard = random_percent(&generator->random, 50) ? HAZARD_CORRECT : HAZARD_MOVE;
    enum step_fate fate = make_change(generator, request);
    request.hazard = request.hazard == HAZARD_MOVE ? HAZARD_CORRECT : HAZARD_MOVE;
    return fate == FATE_SKIPPED ? make_change(generator, request) : fate;
}

enum row_fate { EDITED, ADDED, JOINS_PARENT, REMOVED };

/* `row` is the live one, and `set` makes a child refer to its parent. */
static enum step_fate make_fate(struct generator *generator, enum row_fate fate, const struct source *source,
                                const struct value *row, const struct value *set)
{
    static const enum hazard hazards[] = {[EDITED] = HAZARD_CORRECT,
                                          [ADDED] = HAZARD_INSERT,
                                          [JOINS_PARENT] = HAZARD_MOVE,
                                          [REMOVED] = HAZARD_DELETE};
    struct change_request request = plain_request(hazards[fate], source, &any_row);
    if (fate == EDITED || fate == REMOVED)
        request.key = row;
    else
        request.set = set;
    return fate == EDITED ? make_any_edit(generator, request) : make_change(generator, request);
}

/* Takes the ways in turn: each kind of change to a parent, with each kind to its child. */
static enum step_fate make_together(struct generator *generator, struct change_request request)
{
    static const struct way {
        enum row_fate parent, child;
    } ways[] = {{EDITED, EDITED},      {ADDED, ADDED},         {EDITED, ADDED},  {EDITED, REMOVED},
                {ADDED, JOINS_PARENT}, {EDITED, JOINS_PARENT}, {REMOVED, EDITED}};
    const struct source *source = request.source;
    size_t turn = generator->turns++;
    struct way way = ways[turn % COUNT_OF(ways)];
    const struct link *link = source_parent_link(source, turn / COUNT_OF(ways) + turn, LINK_ANY);
    const struct live_row *child = pick_any_row(generator, &state_of(generator, source)->live);
    const struct live_row *parent = link && child ? world_parent(generator->world, link, child->cells) : NULL;
    if (!parent)
        return skip_step(generator, "no row refers to a live row of another source");
    if (way.parent == EDITED && !(link->parent->allowed & UPDATE_HAZARDS))
        way = (struct way){ADDED, ADDED};
    const struct value *child_row = child->cells;
    enum step_fate fate = make_fate(generator, way.parent, link->parent, parent->cells, NULL);
    if (fate == FATE_SKIPPED && way.parent != ADDED) { /* it may have no other value to take */
        way = (struct way){ADDED, ADDED};
        fate = make_fate(generator, way.parent, link->parent, NULL, NULL);
    }
    if (fate != FATE_DONE)
        return fate;
    struct value *referring = row_blank(generator->arena, source);
    link_point_at(link, referring, generator->focus);
    fate = make_fate(generator, way.child, source, child_row, referring);
    if (fate == FATE_SKIPPED && way.child != ADDED)
        fate = make_fate(generator, ADDED, source, child_row, referring);
    return fate;
}

static enum hold pick_hold(struct generator *generator, const struct change_request *request)
{
    if (request->hazard == HAZARD_STRAGGLER)
        return HOLD_COMMIT;
    if (request->step->hold != HOLD_NONE)
        return request->step->hold;
    return random_percent(&generator->random, 50) ? HOLD_PAST_CHANGE : HOLD_PAST_RUN;
}

/* In turn a new row, two edits of the row that is held back, and its deletion. */
static enum step_fate overtake(struct generator *generator, const struct source *source, size_t turn)
{
    enum { BY_NEW_ROW, BY_DELETION = 3, WAYS };
    enum step_fate fate = FATE_SKIPPED;
    if (turn % WAYS == BY_DELETION)
        fate = make_change(generator, plain_request(HAZARD_DELETE, source, &same_row));
    else if (turn % WAYS != BY_NEW_ROW)
        fate = make_any_edit(generator, plain_request(HAZARD_CORRECT, source, &same_row));
    if (fate == FATE_SKIPPED)
        fate = make_change(generator, plain_request(HAZARD_INSERT, source, &any_row));
    return fate;
}

/* One change is held back, and another overtakes it. */
static enum step_fate make_overtaking(struct generator *generator, struct change_request request)
{
    struct script_step held = *request.step;
    bool is_straggler = request.hazard == HAZARD_STRAGGLER;
    enum step_fate fate = FATE_SKIPPED;
    held.hold = pick_hold(generator, &request);
    request.step = &held;
    request.hazard = request.key ? HAZARD_CORRECT : HAZARD_INSERT;
    if (!is_straggler && !request.set && random_percent(&generator->random, 75))
        fate = make_any_edit(generator, request);
    if (fate == FATE_SKIPPED)
        fate = make_change(generator, request);
    if (fate != FATE_DONE)
        return fate;
    return overtake(generator, request.source, is_straggler ? 0 : generator->turns++);
}

static const struct value *find_row_with_null(const struct generator *generator, const struct source *source,
                                              size_t field)
{
    LIST_EACH (row, &state_of(generator, source)->live)
        if (cell_is_null(&row->cells[field]))
            return row->cells;
    return NULL;
}

static size_t pick_nullable_field(struct generator *generator, const struct change_request *request)
{
    if (request->field != NOT_FOUND)
        return request->field;
    size_t plain = pick_field(generator, request->source, FIELDS_NULLABLE);
    size_t in_key = request->key ? NOT_FOUND : pick_field(generator, request->source, FIELDS_NULLABLE_KEY);
    bool takes_key = in_key != NOT_FOUND && (plain == NOT_FOUND || random_percent(&generator->random, 30));
    return takes_key ? in_key : plain;
}

/* NULL arrives in a new row or an old one, or leaves one. */
static enum step_fate make_null(struct generator *generator, struct change_request request)
{
    enum { IN_NEW_ROW, IN_OLD_ROW, LEAVES, WAYS };
    if (request.set) {
        request.hazard = request.key ? HAZARD_CORRECT : HAZARD_INSERT;
        return make_change(generator, request);
    }
    request.field = pick_nullable_field(generator, &request);
    if (request.field == NOT_FOUND)
        return skip_step(generator, "the source has no column that can be NULL");
    struct script_step step = *request.step;
    size_t way = request.key ? IN_OLD_ROW : random_below(&generator->random, WAYS);
    const struct value *holder = find_row_with_null(generator, request.source, request.field);
    enum step_fate fate = FATE_SKIPPED;
    request.step = &step;
    request.hazard = HAZARD_CORRECT;
    step.value = PICK_NULL;
    if (way == LEAVES && holder) {
        request.key = holder;
        step.value = PICK_ANY;
    }
    if (way != IN_NEW_ROW && !request.source->fields[request.field].is_key)
        fate = make_change(generator, request);
    if (fate != FATE_SKIPPED)
        return fate;
    step.value = PICK_NULL;
    return make_change(generator,
                       (struct change_request){HAZARD_INSERT, request.source, &step, .field = request.field});
}

static enum step_fate make_resurrection(struct generator *generator, struct change_request request)
{
    enum step_fate fate = FATE_DONE;
    if (!request.key && !state_of(generator, request.source)->last_gone)
        fate = make_change(generator, plain_request(HAZARD_DELETE, request.source, &any_row));
    return fate == FATE_DONE ? make_change(generator, request) : fate;
}

static enum step_fate make_same_stamp(struct generator *generator, struct change_request request)
{
    request.hazard = request.key ? HAZARD_CORRECT : HAZARD_INSERT;
    request.declared = ONLY(SAME_STAMP);
    return make_change(generator, request);
}

static enum step_fate make_resnapshot(struct generator *generator, struct change_request request)
{
    if (!request.step->source && !(world_allowed(generator->world, request.source) & ONLY(RESNAPSHOT)))
        return skip_step(generator, RULED_OUT);
    return offer_step(generator, &(struct step){STEP_RESNAPSHOT, request.source});
}

/* 0 if there is none. */
static size_t pick_batch(struct generator *generator, const struct script_step *step,
                         const struct source *source)
{
    struct indexes batches = batches_repeatable(generator->arena, &generator->world->batches, source);
    if (step->which == BATCH_NUMBERED)
        return step->batch;
    if (!batches.count)
        return 0;
    if (step->which == BATCH_OF_SOURCE)
        return batches.items[MIN_OF(step->batch, batches.count) - 1];
    if (step->which == BATCH_LAST || random_percent(&generator->random, 40))
        return batches.items[batches.count - 1];
    return batches.items[random_below(&generator->random, batches.count)];
}

static enum step_fate offer_replay(struct generator *generator, const struct script_step *step,
                                   const struct source *source, size_t batch)
{
    hazard_set allowed = step->which == BATCH_NUMBERED && is_users_script(generator) ? ONLY(REPLAY) : 0;
    return offer_step(generator, &(struct step){STEP_REPLAY, source, .batch = batch, .allowed = allowed});
}

static enum step_fate make_replay(struct generator *generator, struct change_request request)
{
    return offer_replay(generator, request.step, request.source,
                        pick_batch(generator, request.step, request.source));
}

/* With no source named, a batch that a user names is sent again whole. */
static enum step_fate replay_in_every_source(struct generator *generator, const struct script_step *step)
{
    const struct model *model = generator->world->model;
    size_t batch = step->which == BATCH_LAST ? generator->world->batches.count : step->batch;
    enum step_fate fate = FATE_SKIPPED;
    LIST_EACH (index, &model->parents_first) {
        enum step_fate own = offer_replay(generator, step, &model->sources[*index], batch);
        if (own == FATE_ERROR || own == FATE_OVER)
            return own;
        if (own == FATE_DONE)
            fate = own;
    }
    return fate;
}

static int read_column(struct generator *generator, struct change_request *request)
{
    const struct script_step *step = request->step;
    const struct source *source = request->source;
    if (!step->column)
        request->field = generator->at.column ? source_find_field(source, generator->at.column) : NOT_FOUND;
    else if (text_same(step->column, "any")) /* as opposed to the enclosing repeat's */
        request->field = source_find_field(source, "any");
    else if (source_require_field(source, step->column, &request->field, generator->err) != 0)
        return FAIL_IN(generator->err, "%s, line %zu", step->node->file, step->node->line);
    if (request->field != NOT_FOUND && source->fields[request->field].use != FIELD_DATA)
        return FAIL_AT(step->node, generator->err,
                       "Name a column that the seed has, or give the value under set.",
                       "lockstep makes up no values for %s", source->fields[request->field].name);
    return 0;
}

static int read_bulk(struct generator *generator, struct change_request *request)
{
    const struct script_step *step = request->step;
    struct bulk *bulk = &request->bulk;
    *bulk = step->bulk;
    if (!bulk->kind)
        return 0;
    if (request->hazard == HAZARD_VOLUME)
        request->hazard = HAZARD_INSERT;
    if (!bulk->count)
        bulk->count = volume_beyond_counts(generator->world->model, generator->cost);
    if (!step->spread && !step->set && request->hazard == HAZARD_INSERT)
        bulk->spread = volume_least_spread(generator, request->source);
    return read_spread(generator, request->source, step->spread, &bulk->spread);
}

enum step_fate make_source_hazard(struct generator *generator, const struct script_step *step,
                                  const struct source *source)
{
    static enum step_fate (*const makers[HAZARDS])(struct generator *, struct change_request) = {
        [HAZARD_TOGETHER] = make_together,      [HAZARD_NULL] = make_null,
        [HAZARD_REPLAY] = make_replay,          [HAZARD_STRAGGLER] = make_overtaking,
        [HAZARD_REORDER] = make_overtaking,     [HAZARD_RESNAPSHOT] = make_resnapshot,
        [HAZARD_RESURRECT] = make_resurrection, [HAZARD_SAME_STAMP] = make_same_stamp,
    };
    if (!source && step->which != BATCH_ANY && is_users_script(generator))
        return replay_in_every_source(generator, step);
    struct change_request request = {step->hazard, source ? source : pick_source(generator, step), step};
    if (read_key(generator, request.source, step->key, &request.key) != 0 ||
        read_cells(generator, request.source, step->set, &request.set) != 0 ||
        read_column(generator, &request) != 0 || read_bulk(generator, &request) != 0)
        return FATE_ERROR;
    bool names_rows = request.key || (request.bulk.kind && is_users_script(generator));
    if (request.set || (names_rows && step->hazard == HAZARD_DELETE))
        request.allowed = ALL_HAZARDS;
    return makers[step->hazard] ? makers[step->hazard](generator, request) : make_change(generator, request);
}
