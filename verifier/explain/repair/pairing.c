/* Which old row of a key each of the rebuild's rows stands for. A row's ignored columns, and all that refers
 * to it, go with that choice.
 *
 * A row that is right stays. If the rebuild has one row for the key, the key itself says which that is.
 * Otherwise two rows belong together only if they share a value that no other row of the key has. The rest
 * are deleted and inserted. */
#include "verifier/explain/repair/plan.h"

#include <stdlib.h>

#define SEVERAL (NOT_FOUND - 1)

/* Rows of one key that are equal in every compared column. */
struct variant {
    struct {
        LIST_FIELDS(const struct stored_row *);
    } rows[SIDES];
    size_t partner; /* the variant on the other side that it stands for; NOT_FOUND or SEVERAL */
    bool paired;
};

struct pairing {
    struct repair *repair;
    size_t key;
    struct arena arena;
    struct map variants;
    struct buffer spelled;
};

struct ranked_row {
    const struct stored_row *row;
    size_t filled;
    const char *bytes;
    size_t size;
};

/* The row that is most worth keeping comes first, whatever order they were read in. */
static int by_worth(const void *left, const void *right)
{
    const struct ranked_row *a = left, *b = right;
    if (a->row->is_referred_to != b->row->is_referred_to)
        return a->row->is_referred_to ? -1 : 1;
    if (a->filled != b->filled)
        return a->filled > b->filled ? -1 : 1;
    return bytes_compare(a->bytes, a->size, b->bytes, b->size);
}

static struct ranked_row *rank(struct pairing *pairing, enum side side)
{
    const struct stored_rows *rows = &pairing->repair->stored[pairing->key][side];
    size_t width = pairing->repair->sides->inputs[side].cursor->column_count;
    struct ranked_row *ranked = ARENA_ARRAY(&pairing->arena, struct ranked_row, rows->count + 1);
    for (size_t i = 0; i < rows->count; i++) {
        pairing->spelled.size = 0;
        for (const struct value *cell = rows->items[i].original; cell < rows->items[i].original + width;
             cell++) {
            repair_add_cell(&pairing->spelled, cell);
            ranked[i].filled += cell->kind != VALUE_NULL;
        }
        ranked[i].row = &rows->items[i];
        ranked[i].size = pairing->spelled.size;
        ranked[i].bytes = arena_copy(&pairing->arena, pairing->spelled.data, pairing->spelled.size);
    }
    qsort(ranked, rows->count, sizeof *ranked, by_worth);
    return ranked;
}

static void find_variants(struct pairing *pairing, enum side side)
{
    const struct ranked_row *ranked = rank(pairing, side);
    for (size_t i = 0; i < pairing->repair->stored[pairing->key][side].count; i++) {
        pairing->spelled.size = 0;
        for (size_t column = 0; column < pairing->repair->wrong->result->column_count; column++)
            repair_add_cell(&pairing->spelled, &ranked[i].row->canonical[column]);
        struct variant *variant = map_enter(&pairing->arena, &pairing->variants, pairing->spelled.data,
                                            pairing->spelled.size, sizeof *variant);
        LIST_ADD(&pairing->arena, &variant->rows[side], ranked[i].row);
    }
}

static struct variant *variant_at(const struct pairing *pairing, size_t index)
{
    return pairing->variants.items[index].value;
}

static bool is_unpaired_on(const struct variant *variant, enum side side)
{
    return !variant->paired && variant->rows[side].count && !variant->rows[!side].count;
}

static void propose(struct variant *variant, size_t partner)
{
    variant->partner = variant->partner == NOT_FOUND || variant->partner == partner ? partner : SEVERAL;
}

/* The variants that hold one value in one column. */
struct holders {
    size_t counts[SIDES], last[SIDES];
};

enum matching { BY_TEXT, BY_OTHER_VALUES };

static void propose_by_column(struct pairing *pairing, size_t column, enum matching matching)
{
    struct map values = {0};
    for (size_t i = 0; i < pairing->variants.count; i++) {
        for (enum side side = 0; side < SIDES; side++) {
            const struct variant *variant = variant_at(pairing, i);
            if (!variant->rows[side].count)
                continue;
            const struct value *cell = &variant->rows[side].items[0]->canonical[column];
            if (cell->kind == VALUE_NULL || cell->kind == VALUE_BOOLEAN ||
                (cell->kind == VALUE_TEXT) != (matching == BY_TEXT))
                continue;
            struct holders *holders =
                map_enter(&pairing->arena, &values, cell->data, cell->size, sizeof *holders);
            holders->counts[side]++;
            holders->last[side] = i;
        }
    }
    LIST_EACH (entry, &values) {
        const struct holders *holders = entry->value;
        if (holders->counts[INCREMENTAL] != 1 || holders->counts[REBUILD] != 1)
            continue;
        struct variant *old = variant_at(pairing, holders->last[INCREMENTAL]),
                       *right = variant_at(pairing, holders->last[REBUILD]);
        if (is_unpaired_on(old, INCREMENTAL) && is_unpaired_on(right, REBUILD)) {
            propose(old, holders->last[REBUILD]);
            propose(right, holders->last[INCREMENTAL]);
        }
    }
}

static void pair_by_shared_values(struct pairing *pairing, enum matching matching)
{
    const struct diff_result *result = pairing->repair->wrong->result;
    for (size_t i = 0; i < pairing->variants.count; i++)
        if (!variant_at(pairing, i)->paired)
            variant_at(pairing, i)->partner = NOT_FOUND;
    for (size_t column = result->key_count; column < result->column_count; column++)
        propose_by_column(pairing, column, matching);
    for (size_t i = 0; i < pairing->variants.count; i++) {
        struct variant *variant = variant_at(pairing, i);
        variant->paired = variant->partner < SEVERAL && variant_at(pairing, variant->partner)->partner == i;
    }
}

/* The rebuild's one row is the last variant, and the old row that is most worth keeping is in the first. */
static void pair_with_only_row(struct pairing *pairing)
{
    size_t last = pairing->variants.count - 1;
    struct variant *old = variant_at(pairing, 0), *right = variant_at(pairing, last);
    if (right->paired)
        return;
    old->paired = right->paired = true;
    old->partner = last;
    right->partner = 0;
}

static void add_row(struct pairing *pairing, enum repair_step step, const struct stored_row *old,
                    const struct stored_row *right)
{
    struct repair *repair = pairing->repair;
    repair->steps[step]++;
    LIST_ADD(repair->arena, &repair->rows,
             (struct repair_row){step, old, right, pairing->key, repair->steps[STEP_INSERT]});
}

static void add_rows(struct pairing *pairing, const struct variant *variant)
{
    const struct variant *old = variant, *right = variant;
    if (variant->paired && !variant->rows[INCREMENTAL].count)
        return;
    if (variant->paired)
        right = variant_at(pairing, variant->partner);
    size_t olds = old->rows[INCREMENTAL].count, rights = right->rows[REBUILD].count;
    for (size_t i = 0; i < MIN_OF(olds, rights); i++)
        add_row(pairing, variant->paired ? STEP_UPDATE : STEP_KEEP, old->rows[INCREMENTAL].items[i],
                right->rows[REBUILD].items[i]);
    for (size_t i = rights; i < olds; i++)
        add_row(pairing, STEP_DELETE, old->rows[INCREMENTAL].items[i], NULL);
    for (size_t i = olds; i < rights; i++)
        add_row(pairing, STEP_INSERT, NULL, right->rows[REBUILD].items[i]);
}

static bool has_unmatched(const struct pairing *pairing, enum side side)
{
    for (size_t i = 0; i < pairing->variants.count; i++)
        if (variant_at(pairing, i)->rows[side].count && !variant_at(pairing, i)->rows[!side].count)
            return true;
    return false;
}

static void pair_key(struct pairing *pairing)
{
    struct repair *repair = pairing->repair;
    const struct stored_rows *rows = repair->stored[pairing->key];
    if (rows[INCREMENTAL].count == 1 && rows[REBUILD].count == 1) {
        add_row(pairing, STEP_UPDATE, rows[INCREMENTAL].items, rows[REBUILD].items);
        return;
    }
    repair->has_crowded_key |= rows[INCREMENTAL].count > 1;
    for (enum side side = 0; side < SIDES; side++)
        find_variants(pairing, side);
    if (has_unmatched(pairing, INCREMENTAL) && has_unmatched(pairing, REBUILD)) {
        /* A name tells more of which row it is than an amount does. */
        pair_by_shared_values(pairing, BY_TEXT);
        pair_by_shared_values(pairing, BY_OTHER_VALUES);
        if (rows[REBUILD].count == 1)
            pair_with_only_row(pairing);
        repair->unsure_keys += rows[REBUILD].count > 1 || pairing->variants.count > 2;
    }
    for (size_t i = 0; i < pairing->variants.count; i++)
        add_rows(pairing, variant_at(pairing, i));
}

void repair_pair_rows(struct repair *repair)
{
    repair->rows.count = repair->unsure_keys = 0;
    memset(repair->steps, 0, sizeof repair->steps);
    for (size_t key = 0; key < repair->wrong->keys.count; key++) {
        struct pairing pairing = {repair, key};
        pair_key(&pairing);
        arena_free(&pairing.arena);
        buffer_free(&pairing.spelled);
    }
}
