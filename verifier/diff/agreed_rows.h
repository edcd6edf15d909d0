/* The rows that pushdown kept from the ordinary engine, because their buckets agree.
 *
 * Both sides have them, so either can tell of them. If a side was streamed, they are here. Otherwise they are
 * remote, and each question is one more scan of the incremental side, which is usually the cheaper to read.
 * Without pushdown there are none, and every visit is empty. */
#ifndef LOCKSTEP_DIFF_AGREED_ROWS_H
#define LOCKSTEP_DIFF_AGREED_ROWS_H

#include "verifier/diff/partitions.h"
#include "verifier/diff/revisit.h"

bool agreed_rows_are_remote(const struct engine *engine);
/* Shows a watcher the rows if they are here, and otherwise tells it that they are not. */
int agreed_rows_tell_watcher(struct engine *engine, struct error *err);

/* Visits them all, from several threads, as rows of either side. */
int agreed_rows_visit(struct engine *engine, row_visitor *visit, void *context, struct error *err);

/* Rows that hold given values in some columns. */
struct wanted_rows {
    struct indexes columns;
    LIST_FIELDS(const struct value *); /* each has a cell for each of those columns */
    size_t most_alike;                 /* for the same values, no more rows than this are needed; 0 for all */
};

/* Adds the cells that a row, of any result, has at those places. */
void wanted_rows_add(struct arena *arena, struct wanted_rows *wanted, const struct value *row,
                     const struct indexes *places);
/* Visits at least those, and perhaps others. */
int agreed_rows_find(struct engine *engine, const struct wanted_rows *wanted, row_visitor *visit,
                     void *context, struct error *err);

/* The rest is only for rows that are remote. */

/* Of the whole incremental side, if the options asked for it. The engine took it along with the buckets. A
 * partition has the same figures for both sides. */
struct census {
    uint64_t digest;
    struct partitions partitions;
};

const struct census *agreed_rows_census(const struct engine *engine);
/* The hash that the census was taken with. Digests of two kinds cannot be compared. */
const char *agreed_rows_digest_kind(const struct engine *engine);

/* Gives any canonical row the digest that the census would. Each thread needs its own. The digest leaves out
 * the columns in which an engine cannot tell equal values: JSON, and text under --trim and the like. */
struct row_hasher;
NEVER_NULL struct row_hasher *digester_new(const struct engine *engine);
uint64_t digester_digest(struct row_hasher *digester, const struct value *cells);
/* Accepts NULL. */
void digester_free(struct row_hasher *digester);

/* Visits about that share of them: those for whose digest digest_is_sampled. */
int agreed_rows_sample(struct engine *engine, double share, row_visitor *visit, void *context,
                       struct error *err);
bool digest_is_sampled(uint64_t digest, double share);

/* Shows a spread of a column's values: the first and the last in the order of their text, nearly all if there
 * are a few thousand, and never more than about 16,000. */
int agreed_rows_spread(struct engine *engine, size_t column,
                       void (*see)(void *context, const struct value *value), void *context,
                       struct error *err);

enum summary_kind {
    SUMMARY_TOTAL,  /* of the finite numbers */
    SUMMARY_NEWEST, /* the last, in the order of their text, of the values that start as a date does */
};

struct column_summary {
    size_t column;
    enum summary_kind kind;
    bool is_known;      /* not if the engine cannot work it out, as when a sum overflows */
    struct value value; /* NULL if there is no such value */
};

struct column_summaries {
    LIST_FIELDS(struct column_summary);
};

/* Fills in the last two fields of each. */
int agreed_rows_summarise(struct engine *engine, struct column_summaries *summaries, struct error *err);

#endif
