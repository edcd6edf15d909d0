/* Shapes that the signed errors show: multiples, and moves. */
#include "verifier/explain/chance.h"
#include "verifier/explain/shapes.h"

#include <math.h>

#define LIKELY_FACTOR 4

/* That an arbitrary error is this key's: by its most telling measure. */
static double chance_of_error(const struct wrong_keys *wrong, const struct wrong_key *key)
{
    double chance = 1;
    for (size_t i = 1; i < wrong->measures.count; i++)
        chance = wrong_key_is_off(key, i) ? fmin(chance, chance_of_amount(key->error[i])) : chance;
    return chance;
}

/* 0 unless every measure that is wrong is the same whole multiple. */
static int factor_of(const struct wrong_keys *wrong, const struct wrong_key *key)
{
    double factor = 0;
    for (size_t i = 1; key->kind == KIND_CHANGED && i < wrong->measures.count; i++) {
        if (!wrong_key_is_off(key, i))
            continue;
        double more = key->rebuilt[i] == 0 ? 0 : round(key->error[i] / key->rebuilt[i]);
        if (more < 1 || more >= LARGEST_MULTIPLE || (factor > 0 && factor != more + 1) ||
            fabs(key->error[i] - more * key->rebuilt[i]) > key->slack[i])
            return 0;
        factor = more + 1;
    }
    return (int)factor;
}

const char *names_of_wrong_measures(const struct wrong_keys *wrong, const struct key_list *keys)
{
    struct strings names = {0};
    for (size_t i = 1; i < wrong->measures.count; i++) {
        bool off = false;
        LIST_EACH (key, keys)
            off |= wrong_key_is_off(*key, i);
        if (off)
            LIST_ADD(wrong->arena, &names, wrong->result->columns[wrong->measures.items[i]].name);
    }
    return strings_join(wrong->arena, &names, ", ");
}

/* Anything is a multiple of 1, so each factor must account for more keys than chance would give it. */
void find_multiples(struct explanation *explanation)
{
    const struct wrong_keys *wrong = &explanation->wrong;
    struct key_list *by_factor = ARENA_ARRAY(wrong->arena, struct key_list, LARGEST_MULTIPLE + 1);
    double changed = 0, expected = 0;
    LIST_EACH (key, &wrong->keys) {
        if ((*key)->explained || (*key)->kind != KIND_CHANGED)
            continue;
        struct key_list *list = &by_factor[factor_of(wrong, *key)];
        double chance = chance_of_error(wrong, *key);
        LIST_ADD(wrong->arena, list, *key);
        changed += chance < 1;
        expected += chance < 1 ? chance : 0;
    }
    for (int factor = 2; factor <= LARGEST_MULTIPLE; factor++) {
        const struct key_list *keys = &by_factor[factor];
        double count = (double)keys->count, own = 0;
        LIST_EACH (key, keys)
            own -= log(chance_of_error(wrong, *key));
        double surprise =
            fmax(surprise_of_hits(count, changed, expected / changed), own - log_choices(changed, count));
        if (keys->count &&
            ((factor <= LIKELY_FACTOR && (!by_factor[0].count || count == changed)) ||
             surprise > (factor <= LIKELY_FACTOR ? ONE_IN_A_HUNDRED : ONE_IN_A_THOUSAND + log(factor))))
            explanation_add(explanation, FAULT_DOUBLED, keys,
                            arena_printf(wrong->arena, "%d times the rebuild's %s", factor,
                                         names_of_wrong_measures(wrong, keys)));
    }
}

/* The keys with one error, by its sign. */
struct opposites {
    struct key_list keys[2];
};

/* Spells the error so that its opposite comes out the same, and returns its sign, or 0 if it is none. Without
 * measures, a row can only be told by its other cells. */
static int spell_error(const struct wrong_keys *wrong, const struct survey *survey,
                       const struct wrong_key *key, struct buffer *out)
{
    int sign = 0;
    out->size = 0;
    for (size_t i = 1; i < wrong->measures.count; i++) {
        if (!sign && wrong_key_is_off(key, i))
            sign = key->error[i] > 0 ? 1 : -1;
        /* As many digits as the slack of any likely partner leaves alone. */
        buffer_printf(out, "%.8g ", wrong_key_is_off(key, i) ? sign * key->error[i] : 0);
    }
    if (sign || key->counts[INCREMENTAL] + key->counts[REBUILD] != 1)
        return sign;
    for (size_t i = wrong->result->key_count; i < wrong->result->column_count; i++) {
        sign = key->counts[INCREMENTAL] ? 1 : -1;
        if (!survey_is_time(survey, i))
            value_order_key(&wrong_key_row(key)[i], out);
    }
    return sign;
}

static struct key_list pair_off(const struct wrong_keys *wrong, const struct survey *survey, size_t *eligible)
{
    struct map errors = {0};
    struct buffer spelled = {0};
    struct key_list paired = {0};
    double expected = 0;
    LIST_EACH (key, &wrong->keys) {
        int sign = (*key)->explained ? 0 : spell_error(wrong, survey, *key, &spelled);
        if (!sign)
            continue;
        struct opposites *opposites =
            map_enter(wrong->arena, &errors, spelled.data, spelled.size, sizeof *opposites);
        LIST_ADD(wrong->arena, &opposites->keys[sign < 0], *key);
        ++*eligible;
    }
    buffer_free(&spelled);
    LIST_EACH (entry, &errors) {
        const struct key_list *keys = ((struct opposites *)entry->value)->keys;
        for (size_t i = 0; i < 2 * MIN_OF(keys[0].count, keys[1].count); i++)
            LIST_ADD(wrong->arena, &paired, keys[i % 2].items[i / 2]);
        double chance = chance_of_error(wrong, keys[!keys[0].count].items[0]);
        expected += (double)(keys[0].count + keys[1].count) * fmin((double)*eligible * chance, 1);
    }
    /* Keys pair off two at a time, so there are half as many tries. */
    double tries = (double)*eligible / 2;
    if (paired.count != *eligible &&
        (expected > (double)paired.count / 5 ||
         surprise_of_hits((double)paired.count / 2, tries, expected / 2 / tries) < ONE_IN_A_HUNDRED))
        paired.count = 0;
    return paired;
}

/* Rows that left several groups for several others leave errors that add up to nothing. */
static bool errors_cancel(const struct wrong_keys *wrong, struct key_list *keys)
{
    LIST_EACH (key, &wrong->keys)
        if (!(*key)->explained && chance_of_error(wrong, *key) < 1)
            LIST_ADD(wrong->arena, keys, *key);
    for (size_t i = 1; i < wrong->measures.count; i++) {
        double sum = 0, slack = 0;
        LIST_EACH (key, keys) {
            sum += (*key)->error[i];
            slack += (*key)->slack[i];
        }
        if (fabs(sum) > slack)
            return false;
    }
    return !wrong->sampled;
}

void find_moves(struct explanation *explanation, const struct survey *survey)
{
    const struct wrong_keys *wrong = &explanation->wrong;
    struct key_list cancelling = {0}, twins = {0};
    size_t eligible = 0;
    struct key_list paired = errors_cancel(wrong, &cancelling) && cancelling.count
                                 ? cancelling
                                 : pair_off(wrong, survey, &eligible);
    explanation_add(explanation, FAULT_MOVED, &paired,
                    "the excess in some keys equals the shortfall in others");
    twins_collect(&survey->twins, &survey->sample, &twins);
    explanation_add(explanation, FAULT_MOVED, &twins, "the row stands under both its old and its new key");
}
