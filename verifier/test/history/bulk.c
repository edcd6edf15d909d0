#include "verifier/test/history/bulk.h"

#include "verifier/test/model/values.h"

#include <stdlib.h>

static int compare_arrivals(const void *a, const void *b)
{
    const struct live_row *first = a, *second = b;
    return (first->arrival > second->arrival) - (first->arrival < second->arrival);
}

/* In their order of arrival. */
static struct row_list last_to_arrive(const struct world *world, const struct source *source, size_t count)
{
    const struct live_rows *live = &world_state(world, source)->live;
    struct row_list rows = {0};
    if (!live->count)
        return rows;
    struct live_row *sorted = arena_copy(world->arena, live->items, live->count * sizeof *sorted);
    qsort(sorted, live->count, sizeof *sorted, compare_arrivals);
    for (size_t i = live->count - MIN_OF(count, live->count); i < live->count; i++)
        LIST_ADD(world->arena, &rows, sorted[i].cells);
    return rows;
}

/* The part of the key that tells the new rows apart, unless one that is spread does. */
static size_t counting_key_field(const struct step *step)
{
    const struct source *source = step->source;
    size_t counting = NOT_FOUND;
    LIST_EACH (index, &source->key) {
        const struct field *field = &source->fields[*index];
        if (source->keyless || ((step->bulk.spread & spread_bit(*index)) && !field->is_link))
            return NOT_FOUND;
        if (counting == NOT_FOUND || !field->is_link)
            counting = *index;
    }
    return counting;
}

static bool counts_on(const struct step *step, size_t field)
{
    if (step->bulk.spread & spread_bit(field))
        return true;
    return step->source->fields[field].is_unique ||
           (step->kind == STEP_INSERT && field == counting_key_field(step));
}

struct bulk_changes bulk_start(const struct world *world, const struct step *step)
{
    const struct source *source = step->source;
    struct bulk_changes changes = {
        world, *step, .parents = ARENA_ARRAY(world->arena, struct row_list, source->links.count)};
    const struct live_row *row =
        step->key ? live_rows_find(&world_state(world, source)->live, source, step->key) : NULL;
    if (step->bulk.kind == BULK_TIMES && row)
        LIST_ADD(world->arena, &changes.targets, row->cells);
    if (step->bulk.kind == BULK_ROWS && step->kind != STEP_INSERT)
        changes.targets = last_to_arrive(world, source, step->bulk.count);
    for (size_t i = 0; i < source->links.count; i++) {
        const struct link *link = &source->links.items[i];
        if (link->parent && counts_on(step, link->fields.items[0]))
            changes.parents[i] = last_to_arrive(world, link->parent, step->bulk.count);
    }
    return changes;
}

/* Rows of a table that refers to itself make a chain. */
static void spread_links(const struct bulk_changes *changes, size_t turn, struct value *row)
{
    const struct source *source = changes->step.source;
    for (size_t i = 0; i < source->links.count; i++) {
        const struct link *link = &source->links.items[i];
        const struct row_list *parents = &changes->parents[i];
        if (!parents->count || row[link->fields.items[0]].unset)
            continue;
        bool is_chain = link->parent == source && changes->last_row;
        link_point_at(link, row, is_chain ? changes->last_row : parents->items[turn % parents->count]);
    }
}

struct value bulk_value_at(struct arena *arena, const struct step *step, size_t index, size_t turn)
{
    const struct field *field = &step->source->fields[index];
    if (field->time.form && step->bulk.apart)
        turn *= (size_t)MAX_OF(step->bulk.apart / field->time.unit, 1);
    return values_count_on(arena, field, step->set[index], turn);
}

static const struct value *cells_at(const struct bulk_changes *changes, size_t turn)
{
    const struct step *step = &changes->step;
    const struct source *source = step->source;
    struct value *row = row_copy(changes->world->arena, source, step->set);
    for (size_t i = 0; i < source->width; i++)
        if (counts_on(step, i) && !source->fields[i].is_link)
            row[i] = bulk_value_at(changes->world->arena, step, i, turn);
    if (turn)
        spread_links(changes, turn, row);
    return row;
}

/* The cells that undo the step. */
static const struct value *original_cells(const struct bulk_changes *changes)
{
    const struct source *source = changes->step.source;
    struct value *row = row_blank(changes->world->arena, source);
    for (size_t i = 0; i < source->width; i++)
        if (!changes->step.set[i].unset)
            row[i] = changes->targets.items[0][i];
    return row;
}

bool bulk_next(struct bulk_changes *changes, size_t turn, struct step *out)
{
    const struct step *step = &changes->step;
    size_t target = step->bulk.kind == BULK_TIMES ? 0 : turn;
    if (turn >= step->bulk.count || (step->kind != STEP_INSERT && target >= changes->targets.count))
        return false;
    *out = (struct step){step->kind, step->source, .declared = ONLY(VOLUME), .allowed = step->allowed,
                         .batch = step->batch};
    if (step->kind != STEP_INSERT)
        out->key = changes->targets.items[target];
    bool goes_back = step->bulk.kind == BULK_TIMES && !step->bulk.spread && turn % 2;
    if (step->set)
        out->set = goes_back ? original_cells(changes) : cells_at(changes, turn);
    if (step->kind == STEP_INSERT)
        changes->last_row = out->set;
    return true;
}
