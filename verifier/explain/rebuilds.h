/* Running the rebuild query on part of its sources. */
#ifndef LOCKSTEP_EXPLAIN_REBUILDS_H
#define LOCKSTEP_EXPLAIN_REBUILDS_H

#include "verifier/explain/explain.h"
#include "verifier/live/live.h"

/* A source whose rows say which batch brought them. */
struct batched_source {
    struct live_source live;
    const char *column, *quoted_column;
    struct strings spellings; /* of its name in the query */
    const char *rows;         /* a query that stands for it in the next rebuild; NULL for the table itself */
};

static inline const char *batch_column_of(const struct source_spec *spec)
{
    return spec->roles[ROLE_BATCH] ? spec->roles[ROLE_BATCH] : spec->roles[ROLE_LOADED_AT];
}

struct rebuilds {
    struct explanation *explanation;
    const struct project *project;
    struct connection *connection, *own_connection;
    struct connection *borrowed;     /* the comparison's, which the next result may need */
    const struct live_results *live; /* or NULL */
    const char *query;               /* NULL if the rebuild is stored */
    const char *compared;            /* the query for the rows that were compared; NULL for a file */
    const char **names;              /* of the compared columns, in that query */
    struct {
        LIST_FIELDS(struct batched_source *);
    } sources;
};

/* Takes the sources that can be filtered, and notes among the limits why others cannot. It goes on in the
 * comparison's snapshot where it can. Close it on failure too. */
int rebuilds_open(struct rebuilds *rebuilds, const struct explain_options *options, struct sides *sides,
                  struct explanation *explanation, struct error *err);
/* After an error, which may have ended the transaction. */
int rebuilds_reconnect(struct rebuilds *rebuilds, struct error *err);
void rebuilds_close(struct rebuilds *rebuilds);

/* True if the query has a join, or a subquery that may stand for one. */
bool rebuilds_may_join(const struct rebuilds *rebuilds);

/* The query, with each source's `rows` in its place. */
const char *rebuilds_rewrite(const struct rebuilds *rebuilds, const char *query);
const char *rows_where(const struct batched_source *source, const char *condition);

/* `slice` is NULL unless the query is run in slices; `key` is NULL for a key that is not wrong. */
typedef void rebuilt_row_taker(void *context, const struct value *slice, const struct value *cells,
                               const struct wrong_key *key, const struct buffer *spelled_key);

/* Runs the rewritten query, once or on each slice. */
int rebuilds_run(struct rebuilds *rebuilds, const char *query, struct slicing *slicing,
                 rebuilt_row_taker *take, void *context, struct error *err);
/* Runs a query as it stands, whose rows are a slice's name and then a row of the rebuild. */
int rebuilds_run_labelled(struct rebuilds *rebuilds, const char *query, rebuilt_row_taker *take,
                          void *context, struct error *err);

#endif
