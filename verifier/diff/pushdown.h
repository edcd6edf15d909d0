/* Pushdown: a stage before the first pass, which leaves that only the rows of buckets that differ.
 *
 * 1. pushdown_choice.c decides which sides their engines can hash, and in which common texts.
 * 2. Each side gives a count and a sum of hashes for each bucket of keys: by SQL, or row by row here. An
 *    engine that has both sides compares those itself, and sends the buckets that agree as one.
 * 3. The rows of buckets that differ are fetched, and hashed again here. They must give the same counts and
 *    sums, which proves that they are the rows first seen, and that the engine spelled them as we do.
 *
 * Whatever goes wrong short of a lost connection, both sides are streamed instead.
 *
 * Only the sums have a fresh salt. A key's bucket has a fixed one, so each run fetches the same rows. */
#ifndef LOCKSTEP_DIFF_PUSHDOWN_H
#define LOCKSTEP_DIFF_PUSHDOWN_H

#include "connectors/connector.h"
#include "connectors/pushdown.h"
#include "verifier/diff/agreed_rows.h"
#include "verifier/diff/engine.h"
#include "verifier/diff/stash.h"

#define SALT_SIZE 16
#define FIXED_SALT "lockstep-digest1"  /* ledgers hold digests that were made with it */
#define MOST_BUCKETS ((size_t)1 << 21) /* their bitmap must fit in a statement: Trino takes a megabyte */
#define CENSUS_BUCKET "-1"

struct hashed_column {
    enum common_form form;
    bool as_delivered; /* rather than in canonical form */
    bool is_canonical; /* equal values have the same text, which is not so for JSON or under --trim */
    struct common_text texts[SIDES]; /* for a side that is pushed down */
};

/* A way to put rows into buckets by some of their columns. */
struct bucketing {
    struct indexes columns;
    bool is_integer; /* there is just one, which gives its bucket without a hash */
    size_t count;    /* a prime, so that values at a regular step spread out */
};

struct hashing {
    const struct engine *engine;
    const struct diff_input *inputs; /* as they were given */
    struct arena *arena;
    bool pushed[SIDES];
    const char *obstacles[SIDES];  /* why not, for an engine that could otherwise */
    struct hashed_column *columns; /* in the order of the plan */
    struct indexes all_columns, canonical_columns;
    struct bucketing by_key;
    enum text_hash hash;
    char salt[SALT_SIZE + 1];
    bool takes_census;
    size_t census_column; /* or NOT_FOUND */
};

/* NULL for a side that cannot be pushed down to. */
static inline const struct pushdown *pushdown_means(const struct diff_input *input)
{
    return input->connection && !input->is_rewritten ? input->connection->ops->pushdown : NULL;
}

static inline bool bucket_is_chosen(const unsigned char *chosen, size_t bucket)
{
    return chosen[bucket / 8] >> (bucket % 8) & 1;
}

static inline void bucket_choose(unsigned char *chosen, size_t bucket)
{
    chosen[bucket / 8] |= (unsigned char)(1U << bucket % 8);
}

/* pushdown_choice.c */
/* By the strategy. It may fill in the cursors' estimates. */
bool pushdown_is_wanted(const struct engine *engine);
/* Fills in the rest from `engine`, `inputs`, `arena` and any `obstacles`. */
void pushdown_choose(struct hashing *hashing, const struct diff_result *result);
/* Then it can compare the buckets itself. */
bool pushdown_is_on_one_engine(const struct hashing *hashing);
size_t pushdown_buckets_for(const struct engine *engine, uint64_t rows);
/* Into about that many buckets. */
struct bucketing pushdown_bucketing(const struct hashing *hashing, struct indexes columns, size_t count);

/* pushdown_sql.c: the columns of a side are c1, c2 and so on. */
/* Adds what a cell gives to a row's text. */
void pushdown_add_cell(struct arena *arena, const struct pushdown *means, struct common_text text,
                       size_t position, struct text_fields *out);
/* A row's text: the salt, and then the fields. */
const char *pushdown_text_sql(struct arena *arena, const struct pushdown *means, const char *salt,
                              const struct text_fields *fields);
/* What follows FROM. */
const char *pushdown_relation_sql(struct arena *arena, const char *query, size_t width);

/* For one side of a comparison. */
struct side_sql {
    const struct hashing *hashing;
    enum side side;
};

const char *side_sql_relation(struct side_sql sql);
const char *side_sql_column(struct side_sql sql, size_t column);
/* A column as text that groups and orders by its bytes, and that pushdown_read_text takes. */
const char *side_sql_readable(struct side_sql sql, size_t column);
/* With the fixed salt. */
const char *side_sql_digest(struct side_sql sql, const struct indexes *columns);
/* The condition that a row's bucket has its bit set. */
const char *side_sql_in_buckets(struct side_sql sql, const struct bucketing *bucketing,
                                const unsigned char *chosen);

/* Gives each bucket's number, NULL, its count and its sum. For a census, the incremental side also gives
 * CENSUS_BUCKET with each partition's value, count and digest. */
const char *pushdown_summing_sql(const struct hashing *hashing, enum side side);
/* The same, with the rebuild's count and sum added. The buckets that agree are one, after the last. */
const char *pushdown_comparing_sql(const struct hashing *hashing);

/* pushdown_hash.c: does here what the SQL does. A zeroed struct with `hashing` set is ready. */
struct row_hasher {
    const struct hashing *hashing;
    struct buffer text, number;
    struct value_scratch scratch;
};

struct hashed_row {
    uint32_t bucket;
    uint64_t hash;
};

int row_hasher_hash(struct row_hasher *hasher, struct row_view *view, struct hashed_row *out,
                    struct error *err);
/* Of a row of canonical cells. */
uint64_t row_hasher_digest(struct row_hasher *hasher, const struct value *cells);
/* Of a cell for each of its columns. They may be text that is yet to be read. */
size_t row_hasher_bucket(struct row_hasher *hasher, const struct bucketing *bucketing,
                         const struct value *cells);
void row_hasher_free(struct row_hasher *hasher);
/* Of a signed hash, as SQL's abs(hash % divisor). */
uint64_t hash_remainder(uint64_t hash, uint64_t divisor);
/* Makes canonical what side_sql_readable gave. It may then point into the scratch. */
int pushdown_read_text(const struct hashing *hashing, size_t column, struct value *cell,
                       struct value_scratch *scratch, struct error *err);
/* A whole number's text, modulo 2^64. NULL is 0. */
uint64_t wrapped_integer(const struct value *cell);

/* pushdown.c and pushdown_scan.c */
struct bucket {
    _Atomic uint64_t rows, sum; /* modulo 2^64 */
};

enum scan_kind { SCAN_COMPARING, SCAN_SUMMING, SCAN_FETCHING };

struct narrowing {
    struct engine *engine;
    struct hashing hashing;
    struct diff_input inputs[SIDES]; /* what is left for the ordinary engine */
    struct bucket *buckets[SIDES];   /* and one more, for all that the engine found to agree */
    unsigned char *chosen;
    uint64_t rows[SIDES], chosen_rows[SIDES];
    struct stash stashes[SIDES];
    struct census census;
    bool was_tried;           /* on some side */
    const char *why_streamed; /* NULL unless both sides are streamed after all */
};

/* A scan that an engine refuses sets why_streamed, and is no failure. */
int narrowing_scan(struct narrowing *narrowing, enum scan_kind kind, struct error *err);
/* Says it under --verbose. */
void narrowing_note(const struct narrowing *narrowing, const char *text);
/* Every query of ours lies between these two, which keep the snapshot and recover from a failure. */
int pushdown_begin(struct connection *connection, const char **obstacle, struct error *err);
int pushdown_end(struct connection *connection, struct error *err);
/* After a query has failed: true if only our SQL was at fault, so that the connection stands. */
bool pushdown_was_refused(const struct connection *connection);

/* May replace engine->inputs, until pushdown_close. */
int pushdown_run(struct engine *engine, struct arena *arena, struct diff_result *result, struct error *err);
void pushdown_close(struct engine *engine);

#endif
