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

/* Where the rebuild joins this source's totals to another's, each batch alone gives its own part plus the
 * other's whole total. For each key that is the one amount whose repeats make up the surplus. NULL unless
 * some key shows it; *is_all is set if the batches have no part of their own. */
static double *find_joined_amounts(const struct contributions *contributions, const struct wrong_keys *wrong,
                                   size_t measure, bool *is_all)
{
    struct tally *tallies = ARENA_ARRAY(wrong->arena, struct tally, wrong->keys.count);
    double *joined = ARENA_ARRAY(wrong->arena, double, wrong->keys.count);
    bool is_shown = false;
    *is_all = true;
    LIST_EACH (batch, &contributions->batches) {
        LIST_EACH (term, &(*batch)->terms) {
            const struct wrong_key *key = term->key;
            tallies[key->index].once += term->amounts[measure];
            tallies[key->index].parts++;
            if (key->counts[REBUILD])
                *is_all &= fabs(term->amounts[measure] - key->rebuilt[measure]) <= key->slack[measure];
        }
    }
    LIST_EACH (each, &wrong->keys) {
        const struct wrong_key *key = *each;
        const struct tally *tally = &tallies[key->index];
        is_shown |= tally->parts > 1 && wrong_key_is_pair(key) && wrong_key_is_off(key, measure);
        if (*is_all)
            joined[key->index] = key->rebuilt[measure];
        else if (tally->parts > 1)
            joined[key->index] = (tally->once - key->rebuilt[measure]) / (double)(tally->parts - 1);
    }
    return is_shown ? joined : NULL;
}

/* A key that is missing lacks the joined amount too, so its first batch keeps that. */
static void take_off_joined(struct contributions *contributions, const struct wrong_keys *wrong,
                            size_t measure, const double *joined)
{
    bool *seen = ARENA_ARRAY(wrong->arena, bool, wrong->keys.count);
    LIST_EACH (batch, &contributions->batches) {
        LIST_EACH (term, &(*batch)->terms) {
            size_t index = term->key->index;
            if (seen[index] || term->key->kind != KIND_MISSING)
                term->amounts[measure] -= joined[index];
            if (fabs(term->amounts[measure]) <= term->key->slack[measure])
                term->amounts[measure] = 0;
            seen[index] = true;
        }
    }
    contributions->adds_up[measure] = true;
}

static bool any_wrong_amount_adds_up(const struct contributions *contributions,
                                     const struct wrong_keys *wrong)
{
    for (size_t i = 1; i < wrong->measures.count; i++)
        LIST_EACH (key, &wrong->keys)
            if (contributions->adds_up[i] && wrong_key_is_off(*key, i))
                return true;
    return false;
}

/* Some joined amount fits any measure, so one that mixes both sources is taken only for want of another. The
 * real rebuild confirms what comes of it. */
static void allow_for_join(struct contributions *contributions, const struct wrong_keys *wrong)
{
    bool has_plain_measure = any_wrong_amount_adds_up(contributions, wrong);
    for (size_t i = 1; i < wrong->measures.count; i++) {
        bool is_all = false;
        const double *joined =
            contributions->adds_up[i] ? NULL : find_joined_amounts(contributions, wrong, i, &is_all);
        if (joined && (is_all || !has_plain_measure))
            take_off_joined(contributions, wrong, i, joined);
    }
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
    if (!contributions->base.count && !contributions->others_hidden &&
        rebuilds_may_join(contributions->rebuilds))
        allow_for_join(contributions, wrong);
}
