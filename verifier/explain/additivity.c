/* Whether a measure is the sum of what the batches give alone. A maximum or a median is not. */
#include "verifier/diff/encode.h"
#include "verifier/explain/contributions.h"

#include <math.h>

static uint64_t hash_of_amounts(uint64_t seed, const double *amounts, size_t count)
{
    uint64_t hash = seed;
    for (size_t i = 0; i < count; i++) {
        int exponent;
        /* Rounded, since the order of the rows shows in the last bits of a sum. */
        double rounded[] = {round(frexp(amounts[i], &exponent) * 0x1p36) + 0.0, exponent};
        hash = XXH3_64bits_withSeed(rounded, sizeof rounded, hash);
    }
    return hash;
}

/* A sender's retry under a new stamp is such a copy. */
static void merge_copies(struct contributions *contributions, const struct wrong_keys *wrong)
{
    struct map seen = {0};
    for (size_t place = contributions->batches.count; place--;) {
        struct batch *batch = contributions->batches.items[place];
        uint64_t hash = hash_of_amounts(0, batch->right_sums, wrong->measures.count);
        LIST_EACH (term, &batch->terms)
            hash += hash_of_amounts(term->key->index + 1, term->amounts, wrong->measures.count);
        if (!batch->terms.count || !batch->label)
            continue;
        size_t *last = map_enter(wrong->arena, &seen, (const char *)&hash, sizeof hash, sizeof *last);
        if (*last) {
            LIST_ADD(wrong->arena, &contributions->batches.items[*last]->copies, batch);
            batch->terms.count = 0;
        } else {
            *last = place;
        }
    }
}

struct tally {
    double once, with_copies, size;
    size_t parts;
};

/* Sets *proven unless no key is reached by two batches, in which case anything adds up. */
static bool measure_adds_up(const struct contributions *contributions, const struct wrong_keys *wrong,
                            const double *without_source, size_t measure, bool *proven)
{
    struct arena arena = {0};
    struct tally *tallies = ARENA_ARRAY(&arena, struct tally, wrong->keys.count);
    size_t tried[2] = {0, 0}, borne_out[2] = {0, 0};
    LIST_EACH (batch, &contributions->batches) {
        LIST_EACH (term, &(*batch)->terms) {
            struct tally *tally = &tallies[term->key->index];
            double amount = term->amounts[measure];
            tally->once += amount;
            tally->with_copies += amount * (double)((*batch)->copies.count + 1);
            tally->size += fabs(amount);
            tally->parts += amount != 0;
        }
    }
    LIST_EACH (key, &wrong->keys) {
        const struct tally *tally = &tallies[(*key)->index];
        double rest =
                   (*key)->rebuilt[measure] - without_source[(*key)->index * wrong->measures.count + measure],
               slack = (*key)->slack[measure] + 1e-13 * tally->size;
        if (!tally->parts)
            continue;
        tried[tally->parts > 1]++;
        borne_out[tally->parts > 1] +=
            fabs(rest - tally->once) <= slack || fabs(rest - tally->with_copies) <= slack;
    }
    arena_free(&arena);
    *proven = tried[1];
    return borne_out[*proven] * 2 > tried[*proven];
}

void contributions_judge(struct contributions *contributions, const double *without_source)
{
    const struct wrong_keys *wrong = &contributions->rebuilds->explanation->wrong;
    contributions->adds_up = ARENA_ARRAY(wrong->arena, bool, wrong->measures.count);
    merge_copies(contributions, wrong);
    for (size_t i = 0; i < wrong->measures.count; i++) {
        bool proven;
        contributions->adds_up[i] = measure_adds_up(contributions, wrong, without_source, i, &proven);
        /* It may be an id or the count of groups, which a batch that is applied twice leaves alone. */
        LIST_EACH (batch, &contributions->batches)
            LIST_EACH (term, &(*batch)->terms)
                if (!proven && wrong_key_is_pair(term->key) &&
                    fabs(term->key->error[i]) <= term->key->slack[i])
                    term->amounts[i] = 0;
    }
}
