#include "verifier/explain/twins.h"

#include "verifier/diff/agreed_rows.h"
#include "verifier/explain/survey.h"

#define PROBE_BITS ((size_t)1 << 20)
#define MOST_FREE_COLUMNS ((size_t)8)
#define MOST_TWINS_BY_CHANCE 0.1 /* for each row */

static bool has_lone_extra_row(const struct wrong_key *key)
{
    return key->counts[INCREMENTAL] == 1 && !key->counts[REBUILD];
}

static uint64_t signature_of(const struct twins *twins, const struct value *cells, size_t free_column)
{
    uint64_t hash = free_column;
    for (size_t i = 0; i < twins->wrong->result->column_count; i++)
        if (i != free_column && !twins->is_time[i])
            hash = key_hash_add(hash, &cells[i]);
    return hash;
}

static _Atomic uint64_t *count_of(const struct twins *twins, const struct value *cells, size_t free_column)
{
    uint64_t signature = signature_of(twins, cells, free_column);
    return map_find(&twins->signatures, (const char *)&signature, sizeof signature);
}

static size_t bit_of(size_t column, const struct value *cell)
{
    return key_hash_add(column, cell) % PROBE_BITS;
}

static size_t distinct_values(const struct key_list *extra, size_t column)
{
    struct arena arena = {0};
    struct map values = {0};
    LIST_EACH (key, extra)
        map_enter(&arena, &values, wrong_key_row(*key)[column].data, wrong_key_row(*key)[column].size, 0);
    size_t count = values.count;
    arena_free(&arena);
    return count;
}

/* The most varied column; and if that may be the one that changed, the next too. */
static void choose_probes(struct twins *twins, const struct key_list *extra)
{
    const struct wrong_keys *wrong = twins->wrong;
    size_t count = wrong->result->column_count, *variety = ARENA_ARRAY(wrong->arena, size_t, count);
    for (size_t i = 0; i < count; i++)
        if (!twins->is_time[i])
            variety[i] = distinct_values(extra, i) * (i < wrong->result->key_count ? 1 : 2);
    for (bool enough = false; !enough;) {
        size_t best = 0;
        for (size_t i = 1; i < count; i++)
            best = variety[i] > variety[best] ? i : best;
        if (!variety[best])
            return;
        variety[best] = 0;
        LIST_ADD(wrong->arena, &twins->probes, best);
        enough = twins->probes.count > 1 || !indexes_contain(&twins->free_columns, best);
    }
}

void twins_start(struct twins *twins, const struct wrong_keys *wrong, const bool *is_time)
{
    struct arena *arena = wrong->arena;
    struct key_list extra = {0};
    *twins = (struct twins){wrong, is_time, .probe_bits = ARENA_ARRAY(arena, uint64_t, PROBE_BITS / 64)};
    LIST_EACH (key, &wrong->keys)
        if (has_lone_extra_row(*key))
            LIST_ADD(arena, &extra, *key);
    for (size_t i = 0; i < MIN_OF(wrong->result->key_count, MOST_FREE_COLUMNS); i++) {
        size_t column = is_time[i] ? NOT_FOUND : i;
        if (!indexes_contain(&twins->free_columns, column) && (is_time[i] || !wrong->result->whole_row_key))
            LIST_ADD(arena, &twins->free_columns, column);
    }
    if (twins->free_columns.count)
        choose_probes(twins, &extra);
    LIST_EACH (key, &extra) {
        const struct value *cells = wrong_key_row(*key);
        LIST_EACH (column, &twins->probes) {
            size_t bit = bit_of(*column, &cells[*column]);
            twins->probe_bits[bit / 64] |= (uint64_t)1 << bit % 64;
        }
        LIST_EACH (column, &twins->free_columns) {
            uint64_t signature = signature_of(twins, cells, *column);
            map_enter(arena, &twins->signatures, (const char *)&signature, sizeof signature,
                      sizeof(uint64_t));
        }
    }
}

int twins_look(const struct twins *twins, struct row_view *view, struct error *err)
{
    bool possible = false;
    for (size_t i = 0; !possible && i < twins->probes.count; i++) {
        struct value cell;
        if (row_view_cell(view, twins->probes.items[i], &cell, err) != 0)
            return -1;
        size_t bit = bit_of(twins->probes.items[i], &cell);
        possible = twins->probe_bits[bit / 64] >> bit % 64 & 1;
    }
    const struct value *cells = possible ? row_view_cells(view, err) : NULL;
    for (size_t i = 0; cells && i < twins->free_columns.count; i++) {
        _Atomic uint64_t *count = count_of(twins, cells, twins->free_columns.items[i]);
        if (count)
            ++*count;
    }
    return possible && !cells ? -1 : 0;
}

/* How many twins a row of the rebuild has, on average. */
static double twins_by_chance(const struct twins *twins, const struct row_sample *sample, size_t free_column)
{
    struct arena arena = {0};
    struct map seen = {0};
    double pairs = 0;
    LIST_EACH (row, sample) {
        uint64_t signature = signature_of(twins, *row, free_column);
        pairs +=
            (*(double *)map_enter(&arena, &seen, (const char *)&signature, sizeof signature, sizeof pairs))++;
    }
    arena_free(&arena);
    return 2 * pairs / (double)MAX_OF(sample->count, 1) / sample->share;
}

/* The free columns under which a twin is seldom chance. */
static struct indexes telling_columns(const struct twins *twins, const struct row_sample *sample)
{
    struct indexes telling = {0};
    LIST_EACH (column, &twins->free_columns)
        if (twins->probes.count && twins_by_chance(twins, sample, *column) <= MOST_TWINS_BY_CHANCE)
            LIST_ADD(twins->wrong->arena, &telling, *column);
    return telling;
}

static struct wanted_rows wanted_twins(const struct twins *twins, size_t free_column)
{
    const struct wrong_keys *wrong = twins->wrong;
    struct wanted_rows wanted = {.most_alike = 2}; /* enough to tell one from several */
    for (size_t i = 0; i < wrong->result->column_count; i++)
        if (i != free_column && !twins->is_time[i])
            LIST_ADD(wrong->arena, &wanted.columns, i);
    LIST_EACH (key, &wrong->keys)
        if (has_lone_extra_row(*key))
            wanted_rows_add(wrong->arena, &wanted, wrong_key_row(*key), &wanted.columns);
    return wanted;
}

struct twin_search {
    const struct twins *twins;
    size_t free_column;
};

static int count_found_row(void *context, struct row_view *view, struct error *err)
{
    const struct twin_search *search = context;
    const struct value *cells = row_view_cells(view, err);
    _Atomic uint64_t *count = cells ? count_of(search->twins, cells, search->free_column) : NULL;
    if (count)
        ++*count;
    return cells ? 0 : -1;
}

int twins_ask_engine(const struct twins *twins, struct engine *engine, const struct row_sample *sample,
                     struct error *err)
{
    const struct indexes telling = telling_columns(twins, sample);
    LIST_EACH (column, &telling) {
        const struct wanted_rows wanted = wanted_twins(twins, *column);
        if (agreed_rows_find(engine, &wanted, count_found_row, &(struct twin_search){twins, *column}, err) !=
            0)
            return -1;
    }
    return 0;
}

void twins_collect(const struct twins *twins, const struct row_sample *sample, struct key_list *out)
{
    const struct indexes telling = telling_columns(twins, sample);
    LIST_EACH (key, &twins->wrong->keys) {
        bool found = false;
        for (size_t i = 0; !found && !(*key)->explained && has_lone_extra_row(*key) && i < telling.count; i++)
            found = *count_of(twins, wrong_key_row(*key), telling.items[i]) == 1;
        if (found)
            LIST_ADD(twins->wrong->arena, out, *key);
    }
}
