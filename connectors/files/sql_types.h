/* The SQL types that suit the rows of a small file, for making a table of it. */
#ifndef LOCKSTEP_FILES_SQL_TYPES_H
#define LOCKSTEP_FILES_SQL_TYPES_H

#include "connectors/rows.h"

struct sql_type {
    const char *name; /* as PostgreSQL and DuckDB both spell it */
    bool has_null;
};

int files_read_all(const char *path, struct arena *arena, struct rows *out, struct error *err);
struct sql_type rows_sql_type(struct arena *arena, const struct rows *rows, size_t column);

#endif
