/* Weighing the batches whose rows a table holds too often or too seldom. */
#include "verifier/explain/chance.h"
#include "verifier/explain/source_rows.h"

#include <math.h>
#include <stdlib.h>

#define FEWEST_IN_A_PART 3

struct charge {
    const struct sent_batch *batch;
    const struct key_list *keys;
    bool excess;
};

struct charges {
    LIST_FIELDS(struct charge);
};

/* Whole batches first, and the larger. Of two with the same rows, the retry is what was applied again, and
 * the original is what was lost. */
static int by_weight(const void *first, const void *second)
{
    const struct charge *a = first, *b = second;
    bool a_is_whole = a->batch->right_rows == 0, b_is_whole = b->batch->right_rows == 0;
    if (a_is_whole != b_is_whole)
        return a_is_whole ? -1 : 1;
    if (a->keys->count != b->keys->count)
        return a->keys->count > b->keys->count ? -1 : 1;
    if (a->excess != b->excess)
        return a->excess ? -1 : 1;
    const struct value *x = &a->batch->order, *y = &b->batch->order;
    int order = bytes_compare(x->data, x->size, y->data, y->size);
    return a->excess ? -order : order;
}

static bool is_credible(const struct wrong_keys *wrong, const struct charge *charge, size_t keys,
                        size_t batches)
{
    double count = (double)keys, right = charge->batch->right_rows;
    double surprise = surprise_of_hits(count, count + right, wrong_keys_share(wrong)) - log((double)batches);
    if (right > 0)
        return keys >= FEWEST_IN_A_PART && surprise > ONE_IN_TEN_THOUSAND;
    return keys == wrong->keys.count || (keys && surprise > ONE_IN_A_HUNDRED);
}

static const char *evidence_of(const struct charge *charge)
{
    if (charge->batch->right_rows > 0)
        return charge->excess ? "the rows that repeat are some of this batch's"
                              : "the rows that are lacking are some of this batch's";
    return charge->excess ? "every row that the rebuild has from this batch repeats"
                          : "every row that the rebuild has from this batch is lacking";
}

static bool has_same_keys(const struct charge *a, const struct charge *b)
{
    return a->excess == b->excess && a->keys->count == b->keys->count &&
           memcmp(a->keys->items, b->keys->items, a->keys->count * sizeof(struct wrong_key *)) == 0;
}

static void accuse(const struct sent_batches *batches, const struct charges *charges,
                   const struct charge *charge, struct explanation *explanation)
{
    const struct wrong_keys *wrong = &explanation->wrong;
    struct key_list keys = {0};
    LIST_EACH (key, charge->keys)
        if (!(*key)->explained)
            LIST_ADD(wrong->arena, &keys, *key);
    if (!is_credible(wrong, charge, keys.count, batches->by_label.count))
        return;
    enum fault fault = charge->excess ? FAULT_APPLIED_TWICE : FAULT_NEVER_APPLIED;
    if (charge->batch->right_rows > 0)
        fault = FAULT_PARTLY_APPLIED;
    struct diagnosis *diagnosis = explanation_add(explanation, fault, &keys, evidence_of(charge));
    diagnosis->source = batches->source;
    diagnosis->batch = charge->batch->label;
    diagnosis->excess = charge->excess;
    for (const struct charge *other = charge + 1; other < charges->items + charges->count; other++)
        if (charge->excess && has_same_keys(charge, other))
            diagnosis->repeats = other->batch->label;
}

/* Damage to the table would not keep to the rows that changed last. */
static void note_missed_updates(const struct sent_batches *batches, struct explanation *explanation)
{
    double count = (double)batches->updated.count;
    if (count > 0 && surprise_of_hits(count, count, batches->rows_since / batches->rows) > ONE_IN_TEN)
        explanation->missed_updates =
            (struct diagnosis){FAULT_STALE, batches->updated, .source = batches->source};
}

void sent_batches_accuse(const struct sent_batches *batches, struct explanation *explanation)
{
    struct arena *arena = explanation->wrong.arena;
    struct charges charges = {0};
    LIST_EACH (entry, &batches->by_label) {
        const struct sent_batch *batch = entry->value;
        if (batch->doubled.count)
            LIST_ADD(arena, &charges, (struct charge){batch, &batch->doubled, true});
        if (batch->lacked.count)
            LIST_ADD(arena, &charges, (struct charge){batch, &batch->lacked, false});
    }
    if (charges.count)
        qsort(charges.items, charges.count, sizeof *charges.items, by_weight);
    LIST_EACH (charge, &charges)
        accuse(batches, &charges, charge, explanation);
    note_missed_updates(batches, explanation);
}
