/* Choosing the row, and the field, that a change concerns. */
#include "verifier/test/generate/generator.h"
#include "verifier/test/model/values.h"

/* Finding the largest group compares rows in pairs, so only this many are tried as its head. */
#define MOST_GROUP_HEADS 60

size_t pick_field(struct generator *generator, const struct source *source, enum field_set set)
{
    size_t left = random_below(&generator->random, source_count_fields(source, set));
    for (size_t i = 0; i < source->width; i++)
        if (source_field_is_in(source, i, set) && !left--)
            return i;
    return NOT_FOUND;
}

static bool is_measure(const struct source *source, size_t index)
{
    const struct field *field = &source->fields[index];
    return source_field_is_in(source, index, FIELDS_VALUE) && field_is_number(field) && !field->is_link &&
           !field->is_unique;
}

size_t pick_measure(const struct generator *generator, const struct source *source)
{
    size_t count = 0;
    for (size_t i = 0; i < source->width; i++)
        count += is_measure(source, i);
    for (size_t i = 0, left = count ? generator->measure % count : 0; i < source->width; i++)
        if (is_measure(source, i) && !left--)
            return i;
    return NOT_FOUND;
}

const struct live_row *pick_any_row(struct generator *generator, const struct live_rows *rows)
{
    return rows->count ? &rows->items[random_below(&generator->random, rows->count)] : NULL;
}

bool in_one_group(const struct source *source, struct grouping grouping, const struct value *a,
                  const struct value *b)
{
    for (size_t i = 0; i < source->width; i++) {
        const struct field *field = &source->fields[i];
        int64_t first, second;
        if (!field->grouping || (grouping.ignored >> (i % 64) & 1) || cells_same(field, &a[i], &b[i]))
            continue;
        if (!time_read(&field->time, &a[i], &first) || !time_read(&field->time, &b[i], &second))
            return false;
        struct date one = date_from_days(first / DAY), other = date_from_days(second / DAY);
        bool share_month = one.year == other.year && one.month == other.month;
        if (grouping.period != BY_NO_PERIOD &&
            (!share_month || (grouping.period == BY_DAY && one.day != other.day)))
            return false;
    }
    return true;
}

/* Periods may be days or years; months are a fair guess. */
static bool same_group(const struct source *source, const struct value *a, const struct value *b)
{
    return in_one_group(source, (struct grouping){.period = BY_MONTH}, a, b);
}

enum group_size { SMALLEST, LARGEST };

static const struct value *head_of_group(const struct source *source, const struct live_rows *rows,
                                         enum group_size wanted)
{
    const struct value *best = NULL;
    size_t best_size = 0;
    for (size_t i = 0; i < MIN_OF(rows->count, MOST_GROUP_HEADS); i++) {
        size_t size = 0;
        LIST_EACH (other, rows)
            size += same_group(source, rows->items[i].cells, other->cells);
        if (!best || (wanted == LARGEST ? size > best_size : size < best_size)) {
            best = rows->items[i].cells;
            best_size = size;
        }
    }
    return best;
}

/* A row that is only copied may be of any age. */
static int64_t bound_on_row(const struct change_request *request)
{
    const int64_t *within = request->source->spec->within;
    if (request->hazard == HAZARD_INSERT)
        return UNBOUNDED;
    return within[request->hazard == HAZARD_REKEY ? HAZARD_CORRECT : request->hazard];
}

/* Higher is better. Rows that cannot be ranked go by their order of arrival. */
static int64_t score(struct generator *generator, const struct source *source, const struct live_row *row,
                     enum row_pick how)
{
    size_t measure = how == ROW_HIGHEST || how == ROW_LOWEST ? pick_measure(generator, source) : NOT_FOUND;
    int64_t rank = (int64_t)row->arrival;
    if (how == ROW_ANY || how == ROW_SAME || how == ROW_SIBLING || how == ROW_ALONE)
        return (int64_t)random_below(&generator->random, INT32_MAX);
    if (measure != NOT_FOUND) {
        if (!values_scaled(&source->fields[measure], &row->cells[measure], &rank))
            return INT64_MIN;
    } else if (source_has(source, ROLE_EVENT_TIME) && !row_event_time(source, row->cells, &rank)) {
        return INT64_MIN;
    }
    return how == ROW_HIGHEST || how == ROW_NEWEST || how == ROW_LATEST ? rank : -rank;
}

/* A row of the group to pick from, or NULL for the whole source. */
static const struct value *pick_group(const struct source *source, const struct live_rows *rows,
                                      enum row_pick how, const struct value *focus)
{
    if (how == ROW_ALONE)
        return head_of_group(source, rows, SMALLEST);
    if (!row_pick_is_in_group(how))
        return NULL;
    return focus ? focus : head_of_group(source, rows, LARGEST);
}

const struct live_row *pick_row(struct generator *generator, const struct change_request *request)
{
    const struct source *source = request->source;
    const struct live_rows *rows = &state_of(generator, source)->live;
    const struct value *focus = generator->focus_source == source ? generator->focus : NULL;
    enum row_pick how = request->step->row;
    int64_t bound = bound_on_row(request), front = world_front(generator->world, source), time;
    if (request->key)
        return live_rows_find(rows, source, request->key);
    if (how == ROW_SAME && focus && (request->hazard != HAZARD_INSERT || live_rows_find(rows, source, focus)))
        return live_rows_find(rows, source, focus);
    if (how == ROW_ANY && bound == UNBOUNDED)
        return pick_any_row(generator, rows);

    const struct value *group = pick_group(source, rows, how, focus);
    const struct live_row *best = NULL;
    int64_t best_score = 0;
    LIST_EACH (row, rows) {
        bool too_old =
            bound != UNBOUNDED && row_event_time(source, row->cells, &time) && time + bound < front;
        if (too_old || (group && !same_group(source, group, row->cells)))
            continue;
        int64_t own = score(generator, source, row, how);
        if (!best || own > best_score || (own == best_score && row->arrival < best->arrival)) {
            best = row;
            best_score = own;
        }
    }
    return best;
}
