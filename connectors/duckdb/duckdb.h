/* DuckDB: a database file, queries over other files, and a sandbox. */
#ifndef LOCKSTEP_DUCKDB_H
#define LOCKSTEP_DUCKDB_H

#include "connectors/sandbox.h"

extern const struct dialect duck_dialect;

int duck_connect(const char *url, const char *folder, struct connection **out, struct error *err);
int duck_open_sandbox(const char *url, const struct sandbox_options *options, struct sandbox **out,
                      struct error *err);

/* What the values at a leaf of a result's types stand for, where their type does not say. */
enum leaf_meaning {
    LEAF_AS_TYPED,
    LEAF_TIME_OF_DAY, /* a timestamp in nanoseconds on the first day of 1970 */
    LEAF_INT96,       /* twelve bytes: nanoseconds into a day, and its Julian number */
};

struct leaf_meanings {
    LIST_FIELDS(enum leaf_meaning); /* depth first; those past the end are as typed */
};

/* For the readers of files: a connection with no database behind it. The caller closes *out. */
int duck_connect_for_files(struct connection **out, struct error *err);
/* As connection_query. */
int duck_query_with_meanings(struct connection *connection, const char *sql,
                             const struct leaf_meanings *meanings, struct cursor **out, struct error *err);

/* Adds the rows as a Parquet file. Returns 0, or -1, or 1 with the error set if a value does not fit its
 * type. */
int duck_query_as_parquet(const char *query, struct buffer *out, struct error *err);

#endif
