/* What DuckDB tells of each Parquet file's schema, and where it would read less than the file holds. */
#ifndef LOCKSTEP_PARQUET_SCHEMA_H
#define LOCKSTEP_PARQUET_SCHEMA_H

#include "connectors/files/duck_files.h"

/* The kinds of column whose nanoseconds DuckDB would drop. */
enum coarse_kind { COARSE_INSTANT, COARSE_TIME, COARSE_INT96, COARSE_KINDS };

struct file_schema {
    uint64_t digest[2]; /* the same only for files whose columns are */
    size_t coarse[COARSE_KINDS];
    struct leaf_meanings meanings; /* once those columns are relabelled */
    bool hides_file_index;         /* a column has the name of DuckDB's own */
};

/* Fills in those parts' places in `out`. */
int parquet_read_schemas(struct duck_files *files, const struct indexes *parts, struct file_schema *out,
                         struct error *err);

/* relabel.c: copies the file, with other types for its coarse columns. */
int parquet_relabel(const char *path, const char *copy, const struct file_schema *schema, struct error *err);

#endif
