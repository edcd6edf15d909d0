/* What the files of this folder share. */
#ifndef LOCKSTEP_SQLITE_INTERNAL_H
#define LOCKSTEP_SQLITE_INTERNAL_H

#include "connectors/sqlite/sqlite.h"

#include <sqlite3.h>

struct sqlite_connection {
    struct connection base;
    sqlite3 *db;
    struct cursor *cursor; /* the one that is open */
};

int sqlite_open(const char *path, enum connection_purpose purpose, struct connection **out,
                struct error *err);
/* Reports the error that the library has just returned. */
void sqlite_report(struct sqlite_connection *connection, struct error *err);

void sqlite_add_functions(sqlite3 *db);
int sqlite_query(struct connection *connection, const char *sql, struct cursor **out, struct error *err);
int sqlite_query_slices(struct connection *connection, const struct slicing *slicing, struct cursor **out,
                        struct error *err);
int sqlite_describe(struct connection *connection, const struct table_name *name, struct arena *arena,
                    struct table *out, struct error *err);
int sqlite_list_tables(struct connection *connection, struct arena *arena, struct strings *out,
                       struct error *err);
int sqlite_write_schema(struct connection *connection, const struct strings *tables, struct buffer *out,
                        struct error *err);

#endif
