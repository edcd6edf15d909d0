#include "verifier/diff/renumbering.h"

#include "common/base/memory.h"
#include "verifier/diff/hints.h"
#include "verifier/diff/revisit.h"

#include <stdlib.h>

#define SHORTEST_HASH 16
#define LONGEST_INTEGER 20
#define FEWEST_UNNAMED_VALUES 3

/* What a column's name says of it. */
enum naming { NAMED_AS_AMOUNT, NAMED_AS_NOTHING, NAMED_AS_ID, NAMED_AS_SURROGATE };

static enum naming naming_of_word(const char *word, size_t size)
{
    static const char *const words[][28] = {
        [NAMED_AS_AMOUNT] = {"amount",   "amt",   "total", "sum",     "count",   "cnt",  "qty",
                             "quantity", "cents", "price", "revenue", "units",   "n",    "value",
                             "score",    "rank",  "age",   "year",    "month",   "week", "day",
                             "hour",     "days",  "date",  "time",    "version", "level"},
        [NAMED_AS_ID] = {"id", "no", "nr", "number", "ref", "fk", "pk", "key", "uuid", "guid", "rowid",
                         "seq"},
        [NAMED_AS_SURROGATE] = {"sk", "skey", "sid", "surrogate", "wid", "hk", "hashkey"}};
    for (enum naming naming = NAMED_AS_AMOUNT; naming <= NAMED_AS_SURROGATE; naming++)
        for (const char *const *known = words[naming]; *known; known++)
            if (text_is_word(word, size, *known))
                return naming;
    return NAMED_AS_NOTHING;
}

/* By its last word, as in customer_sk and customerId; or by its first, as in id_customer. A date_key is a
 * date. */
static enum naming naming_of(const char *name)
{
    const char *end = name + strlen(name), *last = end, *first_end = name;
    while (last > name && is_letter(last[-1]) &&
           (last == end || *last == to_lower(*last) || last[-1] != to_lower(last[-1])))
        last--;
    while (is_letter(*first_end))
        first_end++;
    enum naming by_last = naming_of_word(last, (size_t)(end - last));
    enum naming by_first = naming_of_word(name, (size_t)(first_end - name));
    if (by_last == NAMED_AS_ID && (text_mentions(name, "date_") || text_mentions(name, "time_")))
        return NAMED_AS_AMOUNT;
    if (by_last != NAMED_AS_NOTHING)
        return by_last;
    bool counts_things = text_starts(name, "no_of") || text_starts(name, "number_of");
    return counts_things ? NAMED_AS_AMOUNT : by_first;
}

static bool is_whole_number(const struct value *cell)
{
    for (size_t i = *cell->data == '-'; i < cell->size; i++)
        if (!is_digit(cell->data[i]))
            return false;
    return cell->size <= LONGEST_INTEGER;
}

/* A whole number, a hash or a UUID. */
static bool may_be_surrogate(const struct value *cell)
{
    if (cell->kind == VALUE_NUMBER)
        return is_whole_number(cell);
    for (size_t i = 0; i < cell->size; i++)
        if (hex_digit(cell->data[i]) < 0 && cell->data[i] != '-')
            return false;
    return cell->size >= SHORTEST_HASH;
}

struct slot {
    _Atomic uint64_t value;     /* its hash; 0 is free */
    _Atomic uint64_t signature; /* the sum over its rows */
    double number;
};

/* One side's values of one column. */
struct census {
    struct slot *slots;
    _Atomic size_t count;
};

struct trial {
    struct engine *engine;
    struct indexes columns; /* that may be renumbered */
    bool *is_fixed;         /* by column: it must be the same on both sides */
    size_t slot_count;      /* a power of two */
    struct census (*censuses)[SIDES];
    atomic_bool is_ruled_out;
    struct {
        uint64_t sum;
        char keep_apart[64]; /* threads must not share a cache line */
    } workers[DIFF_MOST_THREADS];
};

static uint64_t hash_of(const struct value *cell)
{
    return key_hash_add(0, cell) | 1;
}

/* The value's own, or the free one that would be. */
static struct slot *find_slot(const struct trial *trial, const struct census *census, uint64_t value)
{
    size_t at = (size_t)(value >> 1) & (trial->slot_count - 1);
    while (census->slots[at].value && census->slots[at].value != value)
        at = (at + 1) & (trial->slot_count - 1);
    return &census->slots[at];
}

static struct slot *enter(const struct trial *trial, struct census *census, const struct value *cell)
{
    uint64_t value = hash_of(cell);
    for (;;) {
        struct slot *slot = find_slot(trial, census, value);
        uint64_t found = 0;
        if (atomic_compare_exchange_strong(&slot->value, &found, value)) {
            census->count++;
            slot->number = cell->kind == VALUE_NUMBER ? number_to_double(cell->data, cell->size) : 0;
            return slot;
        }
        if (found == value)
            return slot;
    }
}

/* NULL is not renumbered, so where it stands is fixed too. */
static uint64_t hash_fixed(const struct trial *trial, const struct value *cells)
{
    uint64_t hash = trial->engine->seed;
    for (size_t i = 0; i < trial->engine->plan.count; i++)
        if (trial->is_fixed[i])
            hash = key_hash_add(hash, &cells[i]);
    LIST_EACH (column, &trial->columns)
        hash = key_hash_add(hash, &(struct value){"", cells[*column].kind == VALUE_NULL});
    return hash;
}

static int count_row(void *context, struct row_view *view, struct error *err)
{
    struct trial *trial = context;
    const struct value *cells = row_view_cells(view, err);
    if (!cells)
        return -1;
    uint64_t hash = hash_fixed(trial, cells);
    for (size_t i = 0; i < trial->columns.count; i++) {
        const struct value *cell = &cells[trial->columns.items[i]];
        struct census *census = &trial->censuses[i][view->side];
        if (cell->kind == VALUE_NULL)
            continue;
        if (trial->is_ruled_out || !may_be_surrogate(cell) || census->count > trial->slot_count / 2) {
            trial->is_ruled_out = true;
            return REVISIT_ENOUGH;
        }
        enter(trial, census, cell)->signature += hash;
    }
    return 0;
}

static int sum_row(void *context, struct row_view *view, struct error *err)
{
    struct trial *trial = context;
    const struct value *cells = row_view_cells(view, err);
    if (!cells)
        return -1;
    uint64_t hash = hash_fixed(trial, cells);
    for (size_t i = 0; i < trial->columns.count; i++) {
        uint64_t value = hash_of(&cells[trial->columns.items[i]]);
        uint64_t signature = find_slot(trial, &trial->censuses[i][view->side], value)->signature;
        hash = XXH3_64bits_withSeed(&signature, sizeof signature, hash);
    }
    trial->workers[view->worker].sum += view->side == INCREMENTAL ? hash : 0 - hash;
    return 0;
}

/* How one column's values fared. */
struct mapping {
    size_t values, moved, shared;
    double lowest[SIDES], highest[SIDES];
};

static struct mapping mapping_of(const struct trial *trial, const struct census sides[SIDES])
{
    struct mapping mapping = {sides[INCREMENTAL].count, .lowest = {1e300, 1e300},
                              .highest = {-1e300, -1e300}};
    for (enum side side = 0; side < SIDES; side++) {
        for (const struct slot *slot = sides[side].slots; slot < sides[side].slots + trial->slot_count;
             slot++) {
            if (!slot->value)
                continue;
            mapping.lowest[side] = MIN_OF(mapping.lowest[side], slot->number);
            mapping.highest[side] = MAX_OF(mapping.highest[side], slot->number);
            if (side == REBUILD)
                continue;
            const struct slot *other = find_slot(trial, &sides[REBUILD], slot->value);
            mapping.shared += other->value != 0;
            mapping.moved += other->signature != slot->signature;
        }
    }
    return mapping;
}

/* Each side counts its things off in a row: in another order, or from where the other left off. */
static bool is_counted_off(const struct mapping *mapping)
{
    for (enum side side = 0; side < SIDES; side++)
        if (mapping->highest[side] - mapping->lowest[side] + 1 != (double)mapping->values)
            return false;
    return mapping->values >= FEWEST_UNNAMED_VALUES &&
           (!mapping->shared || mapping->shared == mapping->values);
}

/* One wrong id in a row is mapped one to one too, and so are two keys whose amounts are swapped. */
static bool is_convincing(const struct trial *trial, const struct diff_result *result, size_t column,
                          const struct mapping *mapping)
{
    enum naming naming = naming_of(result->columns[column].name);
    bool has_repeats = result->rows[INCREMENTAL] >= 2 * mapping->values,
         most_moved = 2 * mapping->moved > mapping->values;
    bool names_rows = column < trial->engine->plan.key_count && !has_repeats;
    if (naming == NAMED_AS_SURROGATE)
        return true;
    if (naming == NAMED_AS_ID)
        return most_moved || (mapping->moved > 1 && !names_rows);
    return has_repeats && most_moved && is_counted_off(mapping);
}

/* Gives the names of the columns that are renumbered; none if that is not all that differs. */
static int run_trial(struct trial *trial, const struct diff_result *result, struct arena *arena,
                     struct strings *out, struct error *err)
{
    struct strings names = {0};
    uint64_t sum = 0;
    for (enum side side = 0; side < SIDES && !trial->is_ruled_out; side++)
        if (revisit_rows(trial->engine, side, count_row, trial, err) != 0)
            return -1;
    for (size_t i = 0; i < trial->columns.count && !trial->is_ruled_out; i++) {
        const struct census *sides = trial->censuses[i];
        const struct mapping mapping = mapping_of(trial, sides);
        size_t column = trial->columns.items[i];
        trial->is_ruled_out = sides[INCREMENTAL].count != sides[REBUILD].count ||
                              (mapping.moved && !is_convincing(trial, result, column, &mapping));
        if (mapping.moved)
            LIST_ADD(arena, &names, result->columns[column].name);
    }
    if (trial->is_ruled_out)
        return 0;
    for (enum side side = 0; side < SIDES; side++)
        if (revisit_rows(trial->engine, side, sum_row, trial, err) != 0)
            return -1;
    for (size_t worker = 0; worker < DIFF_MOST_THREADS; worker++)
        sum += trial->workers[worker].sum;
    if (!sum)
        *out = names;
    return 0;
}

/* Room for a value in each row, as far as an eighth of the memory goes; and for all threads to enter one. */
static size_t count_slots(const struct engine *engine, size_t columns)
{
    size_t count = 4 * DIFF_MOST_THREADS;
    while (count < 2 * engine->rows[INCREMENTAL] + 2 &&
           2 * count * columns * SIDES * sizeof(struct slot) <= engine->memory / 8)
        count *= 2;
    return count;
}

static int try_columns(struct engine *engine, struct indexes columns, const struct diff_result *result,
                       struct arena *arena, struct strings *out, struct error *err)
{
    struct trial trial = {engine, columns, ARENA_ARRAY(arena, bool, result->column_count),
                          count_slots(engine, columns.count),
                          arena_array(arena, columns.count, sizeof *trial.censuses)};
    /* Rows that were paired by their key have been held to the tolerances already. */
    bool were_paired = diff_wrong_keys(result) == result->keys[KIND_CHANGED], has_fixed = false;
    LIST_EACH (column, &columns)
        were_paired &= *column >= result->key_count;
    for (size_t i = 0; i < result->column_count; i++) {
        const struct diff_column *column = &result->columns[i];
        trial.is_fixed[i] =
            !indexes_contain(&columns, i) && !(were_paired && column->tolerance && !column->changed);
        has_fixed |= trial.is_fixed[i];
    }
    if (!has_fixed)
        return 0;
    struct slot *slots = memory_zeroed(trial.slot_count * columns.count * SIDES, sizeof *slots);
    for (size_t i = 0; i < columns.count; i++)
        for (enum side side = 0; side < SIDES; side++)
            trial.censuses[i][side].slots = slots + (i * SIDES + side) * trial.slot_count;
    int status = run_trial(&trial, result, arena, out, err);
    free(slots);
    return status;
}

/* Numbers that are only dealt out anew cancel, so more columns than the unbalanced ones are tried in turn. */
enum reach { REACH_CHANGED, REACH_KEY, REACH_ALL, REACHES };

static bool is_in_reach(const struct diff_result *result, size_t column, enum reach reach)
{
    bool is_named = naming_of(result->columns[column].name) >= NAMED_AS_ID;
    if (reach == REACH_CHANGED)
        return column >= result->key_count && result->columns[column].changed;
    return is_named && (reach == REACH_ALL || column < result->key_count);
}

/* False if it would be no use to go over the rows. */
static bool is_worth_trying(const struct diff_result *result, const struct indexes *columns)
{
    bool most_differ = 4 * diff_wrong_keys(result) > result->rows[INCREMENTAL];
    LIST_EACH (column, columns) {
        enum naming naming = naming_of(result->columns[*column].name);
        if (naming == NAMED_AS_AMOUNT || (naming == NAMED_AS_NOTHING && !most_differ))
            return false;
    }
    return columns->count;
}

static void add_hint(const struct strings *names, struct arena *arena, struct diff_result *result)
{
    LIST_ADD(arena, &result->hints,
             arena_printf(arena,
                          HINT_OF_RENUMBERING
                          "%s: its values map one to one. If each side makes them up, list the "
                          "tables under results, with `surrogate: %s` for the one that gives them out and "
                          "`through: {%s: THAT_TABLE}` for those that refer to it.",
                          strings_join(arena, names, ", "), names->items[0], names->items[0]));
}

int renumbering_hint(struct engine *engine, const struct imbalance *imbalances, struct arena *arena,
                     struct diff_result *result, struct error *err)
{
    struct strings names = {0};
    struct indexes before = {0};
    if (!renumbering_is_possible(engine) || !diff_wrong_keys(result) || result->only[INCREMENTAL].count ||
        result->only[REBUILD].count)
        return 0;
    for (enum reach reach = 0; reach < REACHES && !names.count; reach++) {
        struct indexes columns = {0};
        for (size_t i = 0; i < result->column_count; i++)
            if (imbalances[i].sum || is_in_reach(result, i, reach))
                LIST_ADD(arena, &columns, i);
        bool is_new = columns.count != before.count ||
                      (columns.count &&
                       memcmp(columns.items, before.items, columns.count * sizeof *columns.items) != 0);
        before = columns;
        if (is_new && is_worth_trying(result, &columns) &&
            try_columns(engine, columns, result, arena, &names, err) != 0)
            return -1;
    }
    if (names.count)
        add_hint(&names, arena, result);
    return 0;
}
