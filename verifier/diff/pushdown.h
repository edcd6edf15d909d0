/* Pushdown: a stage before the first pass, which leaves that only the rows of buckets that differ.
 *
 * 1. pushdown_choice.c decides which sides their engines can hash, and in which common texts.
 * 2. Each side gives a count and a sum of md5 hashes for each bucket of keys: by SQL, or row by row here.
 * 3. The rows of buckets that differ are fetched, and hashed again here. They must give the same counts and
 *    sums, which proves that they are the rows first seen, and that the engine spelled them as we do.
 *
 * Whatever goes wrong short of a lost connection, both sides are streamed instead. */
#ifndef LOCKSTEP_DIFF_PUSHDOWN_H
#define LOCKSTEP_DIFF_PUSHDOWN_H

#include "connectors/connector.h"
#include "connectors/pushdown.h"
#include "verifier/diff/engine.h"

#define SALT_SIZE 16

struct hashed_column {
    enum common_form form;
    bool as_delivered;            /* rather than in canonical form */
    const char *templates[SIDES]; /* for a side that is pushed down */
};

struct hashing {
    const struct engine *engine;
    struct arena *arena;
    bool pushed[SIDES];
    const char *obstacles[SIDES];  /* why not, for an engine that could otherwise */
    struct hashed_column *columns; /* in the order of the plan */
    bool integer_key;              /* which gives its bucket without a hash */
    size_t bucket_count;           /* a prime, so that keys at a regular step spread out */
    char salt[SALT_SIZE + 1];
};

/* NULL for a side that cannot be pushed down to. */
static inline const struct pushdown *pushdown_means(const struct engine *engine, enum side side)
{
    return engine->inputs[side].connection ? engine->inputs[side].connection->ops->pushdown : NULL;
}

/* By the strategy. It may fill in the cursors' estimates. */
bool pushdown_is_wanted(const struct engine *engine);
/* Fills in the rest from `engine`, `arena` and any `obstacles`. */
void pushdown_choose(struct hashing *hashing, const struct diff_result *result);

/* Gives each bucket's number, count and sum. */
const char *pushdown_summing_sql(const struct hashing *hashing, enum side side);
/* Gives the rows of the buckets whose bit is set. */
const char *pushdown_fetching_sql(const struct hashing *hashing, enum side side, const unsigned char *chosen);

/* Does here what the SQL does. A zeroed struct with its first two fields set is ready. */
struct row_hasher {
    const struct hashing *hashing;
    struct encoder encoder;
    struct buffer text, number;
};

int row_hasher_hash(struct row_hasher *hasher, enum side side, const struct record_block *block, size_t row,
                    uint32_t *bucket, uint64_t *hash, struct error *err);
void row_hasher_free(struct row_hasher *hasher);

static inline bool bucket_is_chosen(const unsigned char *chosen, size_t bucket)
{
    return chosen[bucket / 8] >> (bucket % 8) & 1;
}

/* May replace engine->inputs, until pushdown_close. */
int pushdown_run(struct engine *engine, struct arena *arena, struct diff_result *result, struct error *err);
void pushdown_close(struct engine *engine);

#endif
