/* What the files of this folder share. */
#ifndef LOCKSTEP_SQLITE_INTERNAL_H
#define LOCKSTEP_SQLITE_INTERNAL_H

#include "connectors/sqlite/session.h"
#include "connectors/sqlite/sqlite.h"

#define LOCK_WAIT_SECONDS 30
#define PROBE_PREFIX "lockstep_probe_"
#define SQL_VIRTUAL_TABLES "SELECT name FROM sqlite_master WHERE type = 'table' AND rootpage = 0"

struct sqlite_connection {
    struct connection base;
    struct session *session;   /* in a sandbox, it may be NULL between statements */
    struct session_pool *pool; /* NULL for a live database */
    enum sandbox_slot slot;
    struct cursor *cursor; /* the one that is open */
};

int sqlite_connect_slot(struct session_pool *pool, enum sandbox_slot slot, enum connection_purpose purpose,
                        struct connection **out, struct error *err);
/* Every use of connection->session lies between these two. */
int sqlite_begin_statement(struct sqlite_connection *connection, struct error *err);
void sqlite_end_statement(struct sqlite_connection *connection);
/* Reports the error that the library has just returned. */
void sqlite_report(struct sqlite_connection *connection, struct error *err);

struct failed_statement {
    const char *sql, *message;
    int code;    /* the extended one */
    bool writes; /* unlike COMMIT */
    bool ended_transaction;
};

bool sqlite_source_refused(struct sqlite_connection *connection, const struct failed_statement *failed);
int sqlite_may_read(struct connection *connection, const char *query, const struct table *table,
                    struct error *err);

void sqlite_add_functions(sqlite3 *db);
void sqlite_add_probes(sqlite3 *db, struct probe_tally *tally);
int sqlite_query(struct connection *connection, const char *sql, struct cursor **out, struct error *err);
int sqlite_query_slices(struct connection *connection, const struct slicing *slicing, struct cursor **out,
                        struct error *err);
int sqlite_list_tables(struct connection *connection, struct arena *arena, struct strings *out,
                       struct error *err);

#endif
