/* What the files of this folder share. */
#ifndef LOCKSTEP_POSTGRES_INTERNAL_H
#define LOCKSTEP_POSTGRES_INTERNAL_H

#include "connectors/postgres/postgres.h"
#include "connectors/postgres/reactions.h"

#include <libpq-fe.h>

/* The built-in types, whose numbers never change. The client's headers do not name them. */
enum {
    OID_BOOL = 16,
    OID_BYTEA = 17,
    OID_INT8 = 20,
    OID_INT2 = 21,
    OID_INT4 = 23,
    OID_TEXT = 25,
    OID_OID = 26,
    OID_JSON = 114,
    OID_FLOAT4 = 700,
    OID_FLOAT8 = 701,
    OID_VARCHAR = 1043,
    OID_DATE = 1082,
    OID_TIME = 1083,
    OID_TIMESTAMP = 1114,
    OID_TIMESTAMPTZ = 1184,
    OID_NUMERIC = 1700,
    OID_UUID = 2950,
    OID_JSONB = 3802,
};

/* The text that COPY prints for @. A cast may give another, and IS NULL holds for a record of NULLs. */
#define AS_PRINTED "CASE WHEN num_nulls(@) = 0 THEN concat(@) END"
#define BRIEF_LOCK_WAITS "SET LOCAL lock_timeout = '500ms'"

struct postgres_connection {
    struct connection base;
    PGconn *link;
    struct cursor *cursor;      /* the one that is open */
    bool lock_timed_out;        /* how the last statement failed */
    bool keeps_snapshot;        /* every statement of this transaction sees the same data */
    struct cursor *side;        /* the oldest cursor that is not closed; pushdown runs others beside it */
    const char *side_query;     /* its SQL */
    const char *foreign_tables; /* that a side which shares a snapshot reads, or NULL */
                                /* The rest is for a sandbox. */
    struct session_pool *pool;  /* if it came from one */
    enum sandbox_slot slot;
    struct sent_transaction sent;
    struct error_origin origin; /* of the last refusal */
    bool nothing_reacts;        /* as the first load found */
};

/* `database` and `application`, if given, replace those in the URL. */
int postgres_open(const char *url, const char *database, const char *application,
                  enum connection_purpose purpose, struct postgres_connection **out, struct error *err);
/* The same, with a session that is open already, and which it takes over. */
int postgres_adopt(PGconn *link, enum connection_purpose purpose, struct postgres_connection **out,
                   struct error *err);
/* Returns once the server has let go of the session and its locks. */
void postgres_end_session(PGconn *link);
/* True over a Unix socket or loopback. */
bool postgres_is_local(const struct postgres_connection *connection);
/* Waits briefly for more to arrive, and for at least `gather` microseconds if nothing has yet. If the work is
 * no longer wanted, cancels the query and fails. */
int postgres_await(struct postgres_connection *connection, int64_t gather, struct error *err);
/* Stops the running query, and discards what it has sent. */
void postgres_cancel(struct postgres_connection *connection);
/* Collects the outcome of what `sent` says was sent. The caller clears *result, unless result is NULL. */
int postgres_finish(struct postgres_connection *connection, int sent, PGresult **result, struct error *err);
int postgres_run(struct postgres_connection *connection, const char *sql, PGresult **result,
                 struct error *err);
/* Runs a catalog query with one text parameter, or none; all values come back as text. */
int postgres_ask(struct postgres_connection *connection, const char *sql, const char *parameter,
                 struct arena *arena, struct rows *out, struct error *err);
int postgres_begin_reading(struct postgres_connection *connection, const char *isolation, struct error *err);
int postgres_end_reading(struct postgres_connection *connection, struct error *err);
/* What postgres_begin_reading sends: outside a transaction, and wherever the connection now is. */
const char *postgres_begin_sql(struct arena *arena, const char *isolation);
const char *postgres_restart_sql(const struct postgres_connection *connection, struct arena *arena,
                                 const char *isolation);
/* Begins a transaction in which each run of the query, known to be one statement, gives the same rows. */
int postgres_keep_snapshot(struct postgres_connection *connection, const char *query, struct error *err);
/* Adds a notice for each table that was read, and that has since slipped out of the snapshot. */
int postgres_note_late_changes(struct postgres_connection *connection, struct cursor *cursor,
                               struct error *err);

int postgres_execute(struct connection *base, const char *sql, struct error *err);
int postgres_execute_all(struct connection *base, const struct strings *statements, struct error *err);
int postgres_execute_job_statement(struct connection *base, const char *sql, struct inner_commits *commits,
                                   struct error *err);
int postgres_fetch(struct connection *base, const char *sql, struct arena *arena, struct rows *out,
                   struct error *err);

void postgres_type_column(Oid type, struct column *column);
Oid postgres_column_oid(const struct cursor *cursor, size_t column);
int postgres_query(struct connection *connection, const char *sql, struct cursor **out, struct error *err);
int postgres_share_snapshot(struct connection *pair[2], const char *queries[2], struct error *err);
int postgres_query_slices(struct connection *connection, const struct slicing *slicing, struct cursor **out,
                          struct error *err);
int postgres_may_read(struct connection *base, const char *query, const struct table *table,
                      struct error *err);
int postgres_describe(struct connection *base, const struct table_name *name, struct arena *arena,
                      struct table *out, struct error *err);
int postgres_list_tables(struct connection *connection, struct arena *arena, struct strings *out,
                         struct error *err);
int postgres_list_slow_functions(struct connection *connection, struct arena *arena, struct strings *out,
                                 struct error *err);

extern const struct pushdown postgres_pushdown;
extern const struct write_meter postgres_write_meter;

#endif
