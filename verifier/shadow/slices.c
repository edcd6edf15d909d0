#include "verifier/shadow/slices.h"

#include "verifier/diff/partitions.h"

#include <inttypes.h>

#define DAY_SIZE (sizeof "2025-03-04" - 1)
/* More ranges than this cost more to test than a run saves. */
#define MOST_RANGES ((size_t)32)

static int describe_column(const struct project *one, const struct sides *sides, enum side side,
                           struct arena *arena, struct column *out, struct error *err)
{
    const char *name = result_column_on(one, side, one->partition);
    const char *sql = query_where(arena, sides->relations[side].query, "1 = 0");
    struct cursor *cursor;
    if (connection_query(sides->connections[side], sql, &cursor, err) != 0)
        return -1;
    size_t column = columns_find(cursor->columns, cursor->column_count, name);
    if (column != NOT_FOUND) {
        *out = cursor->columns[column];
        out->name = arena_text(arena, out->name);
    }
    cursor_close(cursor);
    if (column == NOT_FOUND)
        return FAIL(err, "Check partition in the project file.", "it has no column named %s", name);
    return 0;
}

/* Values as they are met, by their order. */
struct collector {
    const struct project *one;
    const struct column *column;
    struct arena *arena;
    struct map days, others;
    bool has_null;
    uint64_t counts_digest;
    struct value_scratch scratch;
    struct buffer order;
};

/* Text is compared by the engine as it is spelled, so its day is the one that it starts with. */
static bool find_day(struct collector *collector, const struct value *cell, struct value *out)
{
    struct value time = *cell;
    struct error ignored;
    if (cell->kind != VALUE_TEXT || cell->size < DAY_SIZE || cell->data[4] != '-' || cell->data[7] != '-' ||
        text_starts(cell->data, "9999") ||
        value_canonical(&(struct reading){TYPE_TIMESTAMP}, &time, &collector->scratch, &ignored) != 0 ||
        time.kind != VALUE_TIMESTAMP)
        return false;
    bool is_typed = collector->column->typing == TYPING_FIRM && collector->column->type == TYPE_TIMESTAMP;
    *out = (struct value){is_typed ? time.data : cell->data, DAY_SIZE, VALUE_TEXT};
    return true;
}

static int collect(struct collector *collector, const struct value *cells, struct error *err)
{
    struct value value = cells[0];
    collector->counts_digest += row_digest(cells, 2);
    if (value.kind == VALUE_NULL || (!value.size && collector->one->rules.empty_is_null)) {
        collector->has_null |= !collector->one->rules.empty_is_null; /* else both are in every run */
        return 0;
    }
    enum value_type type = collector->column->type;
    struct map *map = find_day(collector, cells, &value) ? &collector->days : &collector->others;
    bool is_typed = collector->column->typing == TYPING_FIRM && (type == TYPE_NUMBER || type == TYPE_BOOLEAN);
    if (is_typed && value_canonical(&(struct reading){type}, &value, &collector->scratch, err) != 0)
        return -1;
    collector->order.size = 0;
    value_order_key(&value, &collector->order);
    struct value *kept =
        map_enter(collector->arena, map, collector->order.data, collector->order.size, sizeof *kept);
    if (!kept->data)
        *kept = value_copy(collector->arena, &value);
    if (map->count <= MOST_PARTITIONS)
        return 0;
    return FAIL(err, "Set partition to a coarser column, such as a day or a month.",
                "%s has more than %s values, which is too many to rotate over", collector->column->name,
                text_count(collector->arena, MOST_PARTITIONS));
}

static int collect_all(struct collector *collector, const struct sides *sides, struct error *err)
{
    struct connection *connection = sides->connections[INCREMENTAL];
    const char *name = sql_quote_name(collector->arena, connection->dialect, collector->column->name);
    const char *sql = arena_printf(collector->arena, "SELECT %s, count(*) FROM (%s\n) side GROUP BY %s", name,
                                   sides->relations[INCREMENTAL].query, name);
    struct cursor *cursor;
    const struct value *cells;
    if (connection_query(connection, sql, &cursor, err) != 0)
        return -1;
    enum cursor_step step;
    do
        step = cursor_next(cursor, &cells, err);
    while (step == CURSOR_ROW && collect(collector, cells, err) == 0);
    cursor_close(cursor);
    buffer_free(&collector->order);
    value_scratch_free(&collector->scratch);
    return step == CURSOR_END ? 0 : -1;
}

/* Empty unless every one is a number, however it is stored. */
static struct map as_numbers(const struct map *values, struct arena *arena)
{
    struct map numbers = {0};
    LIST_EACH (entry, values) {
        const struct value *value = entry->value;
        struct buffer text = {0}, order = {0};
        bool is_number = (value->kind == VALUE_NUMBER || value->kind == VALUE_TEXT) &&
                         number_canonical(value->data, value->size, NUMBER_DECLARED, &text) &&
                         number_is_finite(text.data, text.size);
        struct value number = {.size = text.size, .kind = VALUE_NUMBER};
        number.data = arena_take(arena, &text);
        if (!is_number)
            return (struct map){0};
        value_order_key(&number, &order);
        *(struct value *)map_enter(arena, &numbers, order.data, order.size, sizeof number) = number;
        buffer_free(&order);
    }
    return numbers;
}

/* They differ only in their digits. */
static bool are_codes(const struct map *values)
{
    LIST_EACH (entry, values) {
        const struct value *first = values->items->value, *value = entry->value;
        if (value->kind != VALUE_TEXT || value->size != first->size)
            return false;
        for (size_t i = 0; i < value->size; i++)
            if (value->data[i] != first->data[i] && !(is_digit(value->data[i]) && is_digit(first->data[i])))
                return false;
    }
    return true;
}

static bool can_be_numbers(const struct slices *slices, const struct sides *sides)
{
    for (enum side side = 0; side < SIDES; side++) {
        const struct column *column = &slices->columns[side];
        if (column->type == TYPE_BOOLEAN ||
            (column->type != TYPE_NUMBER && !sides->connections[side]->dialect->checks))
            return false;
    }
    return slices->columns[INCREMENTAL].type != TYPE_TEXT || slices->columns[REBUILD].type != TYPE_TEXT;
}

/* The few of another kind are not listed, and so go with what the rebuild alone has. */
static struct map settle_kind(struct collector *collector, const struct sides *sides, struct slices *out)
{
    out->kind = SLICES_OF_DAYS;
    if (collector->days.count >= collector->others.count)
        return collector->days;
    struct map numbers = as_numbers(&collector->others, collector->arena);
    out->kind = SLICES_OF_NUMBERS;
    if (numbers.count && can_be_numbers(out, sides))
        return numbers;
    out->kind = are_codes(&collector->others) ? SLICES_OF_CODES : SLICES_LISTED;
    return collector->others;
}

static void add_slice(struct slices *slices, struct value value, struct arena *arena)
{
    LIST_ADD(arena, slices, (struct slice){value, arena_printf(arena, "%016" PRIx64, row_digest(&value, 1))});
}

int slices_read(const struct project *one, const struct sides *sides, struct arena *arena, struct slices *out,
                struct error *err)
{
    struct collector collector = {one, &out->columns[INCREMENTAL], arena};
    *out = (struct slices){0};
    for (enum side side = 0; side < SIDES; side++)
        if (describe_column(one, sides, side, arena, &out->columns[side], err) != 0)
            return side_blame(side, sides->inputs[side].label, err);
    if (collect_all(&collector, sides, err) != 0)
        return side_blame(INCREMENTAL, sides->inputs[INCREMENTAL].label, err);
    struct map values = settle_kind(&collector, sides, out);
    map_sort(&values);
    out->counts_digest = collector.counts_digest;
    if (collector.has_null)
        add_slice(out, (struct value){"", 0, VALUE_NULL}, arena);
    LIST_EACH (entry, &values)
        add_slice(out, *(const struct value *)entry->value, arena);
    return 0;
}

/* The values but NULL, as one side's SQL. */
struct writer {
    enum slicing_kind kind;
    const struct slice *values;
    size_t count;
    const struct column *column;
    const struct dialect *dialect;
    const char *operand;
    struct arena *arena;
};

static const char *literal_of(const struct writer *writer, struct value value)
{
    const struct column *column = writer->column;
    struct table_column typed = {.type = writer->kind == SLICES_OF_NUMBERS ? TYPE_NUMBER : column->type};
    struct buffer literal = {0};
    /* An engine that tells instants from local times would start the day in the session's zone. */
    if (writer->kind == SLICES_OF_DAYS && column->type == TYPE_TIMESTAMP && writer->dialect->instant_before &&
        *writer->dialect->instant_before)
        value = value_of_text(arena_printf(writer->arena, "%s 00:00:00+00", value.data));
    sql_add_value_for(&literal, writer->dialect, &typed, &value);
    return arena_take(writer->arena, &literal);
}

static const char *day_after(struct arena *arena, const struct value *day)
{
    int64_t start = 0;
    instant_parse(day->data, &start);
    return date_text(arena, start + DAY);
}

/* The line of all values is cut into places: 2i + 1 is value i, and the even ones are the gaps around those.
 */
enum bound { FROM_PLACE, BEFORE_PLACE };

static const char *bound_at(const struct writer *writer, size_t place, enum bound bound)
{
    struct value value = writer->values[(place - 1) / 2].value;
    const char *sign = bound == FROM_PLACE ? ">=" : "<";
    if (place % 2 == 0 && writer->kind == SLICES_OF_DAYS)
        value = value_of_text(day_after(writer->arena, &value));
    else if (place % 2 == 0)
        sign = bound == FROM_PLACE ? ">" : "<=";
    return arena_printf(writer->arena, "%s %s %s", writer->operand, sign, literal_of(writer, value));
}

enum gaps { EVERY_GAP, GAPS_AFTER_CHOSEN };

static bool is_taken(const struct writer *writer, size_t place, enum gaps gaps)
{
    if (place == 0 || place == 2 * writer->count)
        return true;
    const struct slice *before = &writer->values[(place - 1) / 2];
    if (place % 2 || before->is_chosen || gaps == GAPS_AFTER_CHOSEN)
        return before->is_chosen;
    bool is_empty = writer->kind == SLICES_OF_DAYS &&
                    text_same(day_after(writer->arena, &before->value), before[1].value.data);
    return !is_empty;
}

static struct strings ranges_of(const struct writer *writer, enum gaps gaps)
{
    struct strings ranges = {0};
    size_t places = 2 * writer->count + 1;
    for (size_t start = 0; start < places; start++) {
        size_t end = start;
        while (end < places && is_taken(writer, end, gaps))
            end++;
        if (end == start)
            continue;
        struct strings bounds = {0};
        if (start)
            LIST_ADD(writer->arena, &bounds, bound_at(writer, start, FROM_PLACE));
        if (end < places)
            LIST_ADD(writer->arena, &bounds, bound_at(writer, end, BEFORE_PLACE));
        if (!bounds.count)
            LIST_ADD(writer->arena, &bounds, arena_printf(writer->arena, "%s IS NOT NULL", writer->operand));
        LIST_ADD(writer->arena, &ranges, strings_join(writer->arena, &bounds, " AND "));
        start = end;
    }
    return ranges;
}

static struct strings all_but_unchosen(const struct writer *writer)
{
    struct strings literals = {0}, terms = {0};
    for (size_t i = 0; i < writer->count; i++)
        if (!writer->values[i].is_chosen)
            LIST_ADD(writer->arena, &literals, literal_of(writer, writer->values[i].value));
    LIST_ADD(writer->arena, &terms,
             literals.count ? sql_not_in(writer->arena, writer->dialect, writer->operand, &literals)
                            : arena_printf(writer->arena, "%s IS NOT NULL", writer->operand));
    return terms;
}

/* As a balanced tree, since engines limit an expression's depth. */
static const char *any_of(struct arena *arena, const char *const *terms, size_t count)
{
    if (count == 1)
        return *terms;
    return arena_printf(arena, "(%s) OR (%s)", any_of(arena, terms, count / 2),
                        any_of(arena, terms + count / 2, count - count / 2));
}

const char *slices_condition(const struct slices *slices, enum side side, const struct dialect *dialect,
                             struct arena *arena)
{
    bool takes_all = true;
    LIST_EACH (slice, slices)
        takes_all &= slice->is_chosen;
    if (takes_all)
        return NULL;
    const struct column *column = &slices->columns[side];
    const char *name = sql_quote_name(arena, dialect, column->name);
    bool has_null = slices->items->value.kind == VALUE_NULL;
    struct writer writer = {
        slices->kind, slices->items + has_null, slices->count - has_null, column, dialect, name, arena};
    if (slices->kind == SLICES_OF_NUMBERS && column->type != TYPE_NUMBER)
        writer.operand = text_fill(arena, dialect->checks->as_double, name);
    struct strings terms =
        slices->kind == SLICES_LISTED ? all_but_unchosen(&writer) : ranges_of(&writer, EVERY_GAP);
    if (terms.count > MOST_RANGES)
        terms = ranges_of(&writer, GAPS_AFTER_CHOSEN);
    if (!has_null || slices->items->is_chosen)
        LIST_ADD(arena, &terms, arena_printf(arena, "%s IS NULL", name));
    for (size_t i = 0; dialect->seldom && slices->kind != SLICES_LISTED && i < terms.count; i++)
        terms.items[i] = text_fill(arena, dialect->seldom, terms.items[i]);
    return any_of(arena, terms.items, terms.count);
}
