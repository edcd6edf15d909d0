/* The order of the shapes, and those that one key shows alone. */
#include "verifier/explain/shapes.h"

#include "verifier/diff/hints.h"
#include "verifier/explain/chance.h"

#define MOST_DISTINCT_ROWS 1000 /* of one key, to hold each against each */

typedef bool key_test(const struct wrong_keys *wrong, const struct wrong_key *key);

static struct key_list keys_where(const struct wrong_keys *wrong, key_test *test)
{
    struct key_list keys = {0};
    LIST_EACH (key, &wrong->keys)
        if (!(*key)->explained && test(wrong, *key))
            LIST_ADD(wrong->arena, &keys, *key);
    return keys;
}

static void find_each(struct explanation *explanation, enum fault fault, key_test *test, const char *evidence)
{
    struct key_list keys = keys_where(&explanation->wrong, test);
    explanation_add(explanation, fault, &keys, evidence);
}

static bool row_has_null_key(const struct diff_result *result, const struct value *cells)
{
    for (size_t i = 0; i < result->key_count; i++)
        if (cells[i].kind == VALUE_NULL)
            return true;
    return false;
}

static bool has_null_key(const struct wrong_keys *wrong, const struct wrong_key *key)
{
    return row_has_null_key(wrong->result, wrong_key_row(key));
}

/* NULL is no cause where such keys are wrong no more often than others. */
static void find_null_keys(struct explanation *explanation, const struct row_sample *sample)
{
    const struct wrong_keys *wrong = &explanation->wrong;
    struct key_list keys = keys_where(wrong, has_null_key);
    double rows = 0, open = (double)wrong_keys_unexplained(wrong).count, count = (double)keys.count;
    LIST_EACH (row, sample)
        rows += row_has_null_key(wrong->result, *row);
    double share = (rows + 0.5) / ((double)sample->count + 1);
    bool all = count == open && (share < 0.5 || count >= rows / sample->share),
         most_of_their_kind = count >= 0.9 * rows / sample->share && count >= 2 * share * open;
    if (all || most_of_their_kind ||
        (count >= 3 * share * open && surprise_of_hits(count, open, share) > ONE_IN_A_THOUSAND))
        explanation_add(explanation, FAULT_NULL_KEY, &keys, "the key holds NULL, which = never matches");
}

static bool is_rounded(const struct wrong_keys *wrong, const struct wrong_key *key)
{
    for (size_t i = 0; wrong_key_is_pair(key) && i < wrong->result->column_count; i++) {
        const struct value *a = &key->rows[INCREMENTAL].items[0].cells[i], *b = &wrong_key_row(key)[i];
        if (!wrong_keys_cells_agree(wrong, i, a, b) && !hints_is_float_noise(a, b))
            return false;
    }
    return wrong_key_is_pair(key);
}

static uint64_t copies_of(const struct wrong_keys *wrong, const struct wrong_key *key, enum side side,
                          const struct value *cells)
{
    uint64_t copies = 0;
    LIST_EACH (row, &key->rows[side])
        copies += wrong_keys_rows_agree(wrong, row->cells, cells) ? row->copies : 0;
    return copies;
}

bool repeats_rows(const struct wrong_keys *wrong, const struct wrong_key *key)
{
    size_t distinct = key->rows[INCREMENTAL].count;
    bool repeats = key->kind == KIND_DUPLICATED;
    if (repeats && distinct > MOST_DISTINCT_ROWS) { /* both sides are in one order */
        repeats = distinct == key->rows[REBUILD].count;
        for (size_t i = 0; repeats && i < distinct; i++) {
            const struct wrong_row *own = &key->rows[INCREMENTAL].items[i],
                                   *other = &key->rows[REBUILD].items[i];
            repeats = own->copies >= other->copies && wrong_keys_rows_agree(wrong, own->cells, other->cells);
        }
        return repeats;
    }
    for (enum side side = 0; repeats && side < SIDES; side++) {
        LIST_EACH (row, &key->rows[side]) {
            uint64_t wanted = copies_of(wrong, key, REBUILD, row->cells);
            if (!wanted || copies_of(wrong, key, INCREMENTAL, row->cells) < wanted)
                return false;
        }
    }
    return repeats;
}

static bool is_extra(const struct wrong_keys *wrong, const struct wrong_key *key)
{
    (void)wrong;
    return key->kind == KIND_EXTRA;
}

static bool is_group_at_zero(const struct wrong_keys *wrong, const struct wrong_key *key)
{
    bool at_zero = key->kind == KIND_EXTRA && wrong->measures.count > 1;
    for (size_t i = 1; i < wrong->measures.count; i++)
        at_zero &= key->error[i] == 0;
    return at_zero;
}

static void add_missed_updates(struct explanation *explanation)
{
    const struct diagnosis *missed = &explanation->missed_updates;
    struct arena *arena = explanation->wrong.arena;
    struct key_list keys = {0};
    LIST_EACH (key, &missed->keys)
        if (!(*key)->explained)
            LIST_ADD(arena, &keys, *key);
    if (!keys.count)
        return;
    const char *evidence = arena_printf(
        arena, "these rows are among the last to have changed in %s, and the table lacks their new values",
        missed->source);
    explanation_add(explanation, FAULT_STALE, &keys, evidence)->source = missed->source;
}

void find_shapes(struct explanation *explanation, const struct survey *survey, const struct project *project)
{
    find_each(explanation, FAULT_ROUNDING, is_rounded, "the values differ only at the precision of a float");
    find_time_shifts(explanation, survey);
    find_null_keys(explanation, &survey->sample);
    find_each(explanation, FAULT_DUPLICATED_ROWS, repeats_rows, "whole rows repeat");
    find_each(explanation, FAULT_LEFTOVER, is_group_at_zero, "groups at zero, which the rebuild lacks");
    find_factors(explanation);
    find_tail(explanation, survey);
    find_multiples(explanation);
    find_factors(explanation); /* one may have stood behind a multiple */
    find_stale_rows(explanation, survey, project);
    find_moves(explanation, survey);
    add_missed_updates(explanation);
    find_each(explanation, FAULT_LEFTOVER, is_extra, "the rebuild has no such rows");
}
