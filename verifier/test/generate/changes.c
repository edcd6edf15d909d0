/* Making one change to one row. */
#include "verifier/test/generate/generator.h"

#define ATTEMPTS 10
/* From this attempt on, an update sets one column only. */
#define PLAIN_FROM 4

static size_t field_last_changed(const struct source *source, const struct live_row *row)
{
    for (size_t i = 0; row->previous && i < source->width; i++)
        if (source_field_is_in(source, i, FIELDS_ANY) &&
            !cells_same(&source->fields[i], &row->previous[i], &row->cells[i]))
            return i;
    return NOT_FOUND;
}

static bool may_change_event_time(const struct source *source)
{
    return source_has(source, ROLE_EVENT_TIME) &&
           source_field_is_in(source, source->roles[ROLE_EVENT_TIME], FIELDS_ANY);
}

static size_t field_to_change(struct generator *generator, const struct draft_row *row)
{
    const struct change_request *request = row->request;
    const struct source *source = request->source;
    enum value_pick how = request->step->value;
    if (request->field != NOT_FOUND)
        return request->field;
    if (how == PICK_PREVIOUS && field_last_changed(source, row->old) != NOT_FOUND)
        return field_last_changed(source, row->old);
    if (value_pick_needs_number(how) && pick_measure(generator, source) != NOT_FOUND)
        return pick_measure(generator, source);
    if ((request->step->by || request->step->at) && may_change_event_time(source))
        return source->roles[ROLE_EVENT_TIME];
    if (how == PICK_NULL)
        return pick_field(generator, source, FIELDS_NULLABLE);
    return pick_field(generator, source, request->hazard == HAZARD_MOVE ? FIELDS_GROUPING : FIELDS_VALUE);
}

static void change_other_fields(struct generator *generator, const struct draft_row *row, size_t changed)
{
    const struct change_request *request = row->request;
    const struct source *source = request->source;
    size_t event = source->roles[ROLE_EVENT_TIME];
    bool at_is_taken =
        changed == event || (changed != NOT_FOUND && source_field_is_in(source, changed, FIELDS_DATE) &&
                             request->step->at >= LANDMARK_TODAY);
    /* A correction may take effect from a later date, as one to a slowly changing dimension does. */
    if (request->step->at && !at_is_taken && may_change_event_time(source))
        pick_value(generator, row, event, PICK_ANY);
    if (request->step->value == PICK_ALL) {
        unsigned percent = 90 - 20 * (unsigned)request->attempt;
        for (size_t i = 0; i < source->width; i++)
            if (i != changed && source_field_is_in(source, i, FIELDS_ANY) &&
                random_percent(&generator->random, percent))
                pick_value(generator, row, i, PICK_ANY);
    } else if (!request->step->sets_one_column && random_percent(&generator->random, 25)) {
        size_t second = pick_field(generator, source, FIELDS_ANY);
        if (second != NOT_FOUND && second != changed)
            pick_value(generator, row, second, PICK_ANY);
    }
}

static const char *draw_update(struct generator *generator, const struct change_request *request,
                               const struct live_row *old, struct step *out)
{
    const struct source *source = request->source;
    *out = (struct step){.kind = STEP_UPDATE, .key = old->cells, .set = request->set};
    if (request->set)
        return NULL;
    struct draft_row row = {request, old, row_copy(generator->arena, source, old->cells)};
    size_t field = field_to_change(generator, &row);
    if (request->hazard == HAZARD_REKEY)
        pick_key(generator, &row);
    else if (field == NOT_FOUND && request->hazard == HAZARD_CORRECT &&
             source_count_fields(source, FIELDS_GROUPING))
        return "each column that may change decides a group, so such a change is a move";
    else if (field == NOT_FOUND)
        return "the source has no column that such a change could set";
    else
        pick_value(generator, &row, field, request->step->value);
    if (request->attempt < PLAIN_FROM)
        change_other_fields(generator, &row, field);
    for (size_t i = 0; i < source->width; i++)
        if (cells_same(&source->fields[i], &row.cells[i], &old->cells[i]))
            row.cells[i] = VALUE_UNSET;
    out->set = row.cells;
    return NULL;
}

static const char *draw_change(struct generator *generator, const struct change_request *request,
                               struct step *out)
{
    if (!hazard_in(request->hazard, UPDATE_HAZARDS | ONLY(REKEY) | ONLY(DELETE)))
        return draw_insert(generator, request, out);
    const struct live_row *old = pick_row(generator, request);
    if (!old)
        return request->key ? "no live row has that key" : "there is no row to change";
    if (request->hazard != HAZARD_DELETE)
        return draw_update(generator, request, old, out);
    *out = (struct step){.kind = STEP_DELETE, .key = old->cells};
    return NULL;
}

enum step_fate delete_children(struct generator *generator, const struct source *source,
                               const struct value *row)
{
    enum { MOST_CHILDREN = 4 };
    bool leaves_table = source->spec->delivery == DELIVERY_IN_PLACE && !source_has(source, ROLE_DELETED);
    enum step_fate fate = FATE_DONE;
    if (!leaves_table || !(world_allowed(generator->world, source) & ONLY(DELETE)))
        return FATE_DONE;
    for (int i = 0; i < MOST_CHILDREN && fate == FATE_DONE; i++) {
        const struct source *child_source;
        const struct live_row *child = world_child(generator->world, source, row, &child_source);
        if (!child)
            break;
        fate = offer_step(generator, &(struct step){STEP_DELETE, child_source, .key = child->cells});
    }
    return fate;
}

static void follow_change(struct generator *generator, const struct change_request *request)
{
    const struct step *played = &generator->last.step;
    /* Picking from "the group" goes on with the one that a row has left. */
    bool stays = played->before && (!played->after || row_pick_is_in_group(request->step->row));
    generator->focus = stays ? played->before : played->after;
    generator->focus_source = request->source;
    generator->changes++;
}

static enum step_fate attempt_change(struct generator *generator, const struct change_request *request)
{
    struct step step;
    const char *obstacle = draw_change(generator, request, &step);
    if (obstacle)
        return skip_step(generator, obstacle);
    step.source = request->source;
    step.hold = request->step->hold;
    step.bulk = request->bulk;
    step.declared = request->declared;
    step.allowed = request->allowed;
    enum step_fate fate = FATE_DONE;
    if (step.kind == STEP_DELETE && !request->key && !step.bulk.kind)
        fate = delete_children(generator, step.source, step.key);
    if (fate == FATE_DONE)
        fate = offer_step(generator, &step);
    if (fate == FATE_DONE)
        follow_change(generator, request);
    return fate;
}

enum step_fate make_change(struct generator *generator, struct change_request request)
{
    enum step_fate fate = FATE_SKIPPED;
    size_t tries = request.tries ? request.tries : ATTEMPTS;
    for (; fate == FATE_SKIPPED && request.attempt < tries; request.attempt++)
        fate = attempt_change(generator, &request);
    return fate;
}
