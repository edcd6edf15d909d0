/* Choosing the values that a change sets. */
#include "verifier/test/generate/generator.h"
#include "verifier/test/model/values.h"

#define TRIES 12

/* Moves the serial on to just before the first that gives a number above `highest`. */
static void skip_to_above(struct generator *generator, const struct field *field, int64_t highest,
                          size_t *serial)
{
    struct value current = values_fresh(generator->arena, field, *serial),
                 following = values_fresh(generator->arena, field, *serial + 1);
    int64_t own, next;
    if (values_scaled(field, &current, &own) && values_scaled(field, &following, &next) && next > own &&
        highest > own)
        *serial += (size_t)((highest - own) / (next - own));
}

/* Keys only ever rise: a job may fairly use one as its position. */
struct value pick_fresh(struct generator *generator, const struct source *source, size_t index)
{
    const struct field *field = &source->fields[index];
    const struct source_state *state = state_of(generator, source);
    size_t *serial = &generator->serials[source->index];
    size_t tries = state->live.count + state->gone.count + source->seed.count + 1;
    struct value value;
    skip_to_above(generator, field, state->highest[index], serial);
    do
        value = values_fresh(generator->arena, field, ++*serial);
    while (--tries && world_has_used(generator->world, source, index, &value));
    return value;
}

void pick_link(struct generator *generator, const struct link *link, struct value *row)
{
    const struct live_row *parent =
        link->parent ? pick_any_row(generator, &state_of(generator, link->parent)->live) : NULL;
    size_t choice = random_below(&generator->random, link->choices.count);
    for (size_t i = 0; i < link->fields.count; i++) {
        struct value *cell = &row[link->fields.items[i]];
        if (parent)
            *cell = parent->cells[link->parent_fields.items[i]];
        else if (link->parent)
            *cell = pick_fresh(generator, link->parent, link->parent_fields.items[i]);
        else
            *cell = link->choices.count ? link->choices.items[choice][i] : (struct value){0};
    }
}

static void pick_other_link(struct generator *generator, const struct link *link, struct value *row)
{
    uint64_t before = link_hash(&link->fields, row);
    for (int tries = 0; tries < TRIES && link_hash(&link->fields, row) == before; tries++)
        pick_link(generator, link, row);
}

/* Beyond every live value of the field. */
static bool pick_extreme(struct generator *generator, const struct draft_row *row, size_t index,
                         enum value_pick how)
{
    const struct source *source = row->request->source;
    const struct field *field = &source->fields[index];
    int64_t highest = field->least, lowest = field->most, number;
    LIST_EACH (live, &state_of(generator, source)->live) {
        if (values_scaled(field, &live->cells[index], &number)) {
            highest = MAX_OF(highest, number);
            lowest = MIN_OF(lowest, number);
        }
    }
    int64_t extreme = how == PICK_HIGHER ? highest + field->step : lowest - field->step;
    if (!field_is_number(field) || !values_fits(field, extreme))
        return false;
    row->cells[index] = values_number(generator->arena, field, extreme);
    return true;
}

static bool is_live(const struct generator *generator, const struct source *source, size_t index,
                    const struct value *value)
{
    LIST_EACH (row, &state_of(generator, source)->live)
        if (cells_same(&source->fields[index], value, &row->cells[index]))
            return true;
    return false;
}

static struct value unused_value(struct generator *generator, const struct source *source, size_t index)
{
    const struct field *field = &source->fields[index];
    LIST_EACH (candidate, &field->pool)
        if (!is_live(generator, source, index, candidate))
            return *candidate;
    if (field->pool.count == field->seen && !field_is_number(field)) /* there are no others */
        return values_any(generator->arena, field, &generator->random);
    struct value value = pick_fresh(generator, source, index);
    for (int tries = 0; tries < TRIES && is_live(generator, source, index, &value); tries++)
        value = pick_fresh(generator, source, index);
    return value;
}

static bool pick_opposite(struct generator *generator, const struct field *field, struct value *cell)
{
    int64_t number;
    if (!values_scaled(field, cell, &number))
        return false;
    number = values_fits(field, -number) ? -number : 0;
    if (!values_fits(field, number))
        return false;
    *cell = values_number(generator->arena, field, number);
    return true;
}

static bool take_if_different(const struct field *field, const struct value *value, struct value *cell)
{
    if (cells_same(field, value, cell))
        return false;
    *cell = *value;
    return true;
}

static bool pick_as_asked(struct generator *generator, const struct draft_row *row, size_t index,
                          enum value_pick how)
{
    const struct source *source = row->request->source;
    const struct field *field = &source->fields[index];
    const struct live_row *other = pick_any_row(generator, &state_of(generator, source)->live);
    struct value *cell = &row->cells[index];
    switch (how) {
    case PICK_HIGHER:
    case PICK_LOWER:
        return pick_extreme(generator, row, index, how);
    case PICK_OPPOSITE:
        return pick_opposite(generator, field, cell);
    case PICK_PREVIOUS:
        return row->old && row->old->previous && take_if_different(field, &row->old->previous[index], cell);
    case PICK_OTHER:
        return other && !field->is_unique && other->cells[index].kind != VALUE_NULL &&
               take_if_different(field, &other->cells[index], cell);
    case PICK_NEW:
        if (field->is_link || field->time.form)
            return false;
        *cell = unused_value(generator, source, index);
        return true;
    default:
        return false;
    }
}

/* What the script's loop, or its `at`, asks of the column that it names. */
static bool pick_for_named_column(struct generator *generator, const struct draft_row *row, size_t index)
{
    const struct source *source = row->request->source;
    const struct field *field = &source->fields[index];
    enum landmark at = row->request->step->at;
    if (generator->at.choice)
        return take_if_different(field, generator->at.choice, &row->cells[index]);
    if (at < LANDMARK_TODAY || !source_field_is_in(source, index, FIELDS_DATE))
        return false;
    struct calendar calendar = world_calendar(generator->world);
    int64_t local = time_local_landmark(calendar, calendar.today, field->time.unit, at);
    row->cells[index] =
        time_spell(generator->arena, &field->time, time_from_local(calendar.model, &field->time, local));
    return true;
}

/* The link that must be picked whole to change the field, or NULL. */
static const struct link *link_to_pick(const struct draft_row *row, size_t index, enum value_pick how)
{
    bool can_go_back = how == PICK_PREVIOUS && row->old && row->old->previous;
    LIST_EACH (link, &row->request->source->links)
        if (indexes_contain(&link->fields, index) && (!can_go_back || link->fields.count > 1))
            return link;
    return NULL;
}

void pick_value(struct generator *generator, const struct draft_row *row, size_t index, enum value_pick how)
{
    const struct change_request *request = row->request;
    const struct source *source = request->source;
    const struct field *field = &source->fields[index];
    const struct link *link = link_to_pick(row, index, how);
    struct value *cell = &row->cells[index], before = *cell;
    if (how == PICK_NULL) {
        *cell = (struct value){0};
        return;
    }
    if (how == PICK_ANY && index == request->field && pick_for_named_column(generator, row, index))
        return;
    if (link) {
        pick_other_link(generator, link, row->cells);
        return;
    }
    bool is_dated_by_script = request->step->at && request->field != NOT_FOUND;
    if (how == PICK_ANY && !is_dated_by_script && random_percent(&generator->random, 30))
        how = PICK_OTHER;
    if (pick_as_asked(generator, row, index, how))
        return;
    if (index == source->roles[ROLE_EVENT_TIME]) {
        *cell = pick_changed_event_time(generator, request, &before);
        return;
    }
    for (int tries = 0; tries < TRIES && (cell->kind == VALUE_NULL || cells_same(field, cell, &before));
         tries++)
        *cell = field->is_unique ? pick_fresh(generator, source, index)
                                 : values_any(generator->arena, field, &generator->random);
}

void pick_value_of_copy(struct generator *generator, const struct source *source, struct value *cells,
                        size_t index, enum value_pick how)
{
    static const struct script_step plain = {0};
    struct change_request request = {HAZARD_INSERT, source, &plain, .field = NOT_FOUND};
    pick_value(generator, &(struct draft_row){&request, NULL, cells}, index, how);
}
