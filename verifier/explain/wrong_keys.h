/* The keys that differ, held in memory with their rows and signed errors. */
#ifndef LOCKSTEP_EXPLAIN_WRONG_KEYS_H
#define LOCKSTEP_EXPLAIN_WRONG_KEYS_H

#include "common/base/map.h"
#include "verifier/project/project.h"

struct wrong_row {
    const struct value *cells;
    uint64_t copies;
};

struct wrong_key {
    size_t index;
    enum diff_kind kind;
    uint64_t counts[SIDES];
    struct {
        LIST_FIELDS(struct wrong_row);
    } rows[SIDES];
    /* One for each measure: the incremental total less the rebuild's; the rebuild's; and how far two amounts
     * may lie apart and still be one. */
    double *error, *rebuilt, *slack;
    bool explained;
    bool is_inherited; /* from a result upstream */
};

struct key_list {
    LIST_FIELDS(struct wrong_key *);
};

/* The first measure of every result. */
#define COUNT_OF_ROWS NOT_FOUND

/* Set the first three, and leave the rest zero. */
struct wrong_keys {
    struct arena *arena;
    const struct diff_result *result;
    size_t memory;
    struct key_list keys;    /* in order */
    bool sampled;            /* they did not all fit */
    struct map by_key;       /* of positions among those */
    struct indexes measures; /* the columns outside the key that hold numbers */
    bool *is_identifier;     /* for each column: its numbers name things, so that their sum means nothing */

    struct wrong_key *open;
    size_t bytes;
    uint64_t offered;
    double share_kept;
};

void wrong_keys_add_row(struct wrong_keys *wrong, const struct diff_row *row);
/* Once every row is in. `project` may be NULL. */
void wrong_keys_finish(struct wrong_keys *wrong, const struct project *project);
/* NULL for a key that is not among them. Threads may look at once. */
struct wrong_key *wrong_keys_find(const struct wrong_keys *wrong, const struct value *cells,
                                  struct buffer *scratch);
struct key_list wrong_keys_unexplained(const struct wrong_keys *wrong);
/* Of all keys. */
double wrong_keys_share(const struct wrong_keys *wrong);

/* True for a measure's column, unless it is an identifier. */
bool wrong_keys_is_amount(const struct wrong_keys *wrong, size_t column);
/* What a row adds to a measure. */
double wrong_keys_amount(const struct wrong_keys *wrong, const struct value *cells, size_t measure);
/* True if the two cells of that column count as equal. */
bool wrong_keys_cells_agree(const struct wrong_keys *wrong, size_t column, const struct value *a,
                            const struct value *b);
bool wrong_keys_rows_agree(const struct wrong_keys *wrong, const struct value *a, const struct value *b);

/* The rebuild's first row, or else the other side's. */
static inline const struct value *wrong_key_row(const struct wrong_key *key)
{
    return key->rows[key->counts[REBUILD] ? REBUILD : INCREMENTAL].items[0].cells;
}

static inline bool wrong_key_is_off(const struct wrong_key *key, size_t measure)
{
    return key->error[measure] > key->slack[measure] || key->error[measure] < -key->slack[measure];
}

static inline bool wrong_key_is_pair(const struct wrong_key *key)
{
    return key->counts[INCREMENTAL] == 1 && key->counts[REBUILD] == 1;
}

#endif
