/* What the files of this folder share. */
#ifndef LOCKSTEP_ODBC_INTERNAL_H
#define LOCKSTEP_ODBC_INTERNAL_H

#include "connectors/odbc/odbc.h"
#include "connectors/postgres/reactions.h"
#include "connectors/pushdown.h"

#include <sql.h>
#include <sqlext.h>

#define ODBC_LOGIN_SECONDS 20

/* How a cell is fetched. */
enum odbc_fetch {
    FETCH_WIDE_TEXT, /* UTF-16, so that no driver converts through a narrower character set */
    FETCH_ASCII,     /* numbers and dates */
    FETCH_BYTES,
    FETCH_FLOAT,
    FETCH_DOUBLE,
    FETCH_TAGGED, /* a letter for its kind, then digits or hex; see read_tagged */
};

struct odbc_column {
    struct column *column;
    const char *type_name;
    enum odbc_fetch fetch;
};

/* Its first byte shows that a record is whole. PostgreSQL's driver may write a NUL over the last. */
#define RECORD_END "$$"

struct odbc_connection;

/* What is known of one engine beyond what ODBC tells. Every member but the first may be NULL. */
struct odbc_engine {
    const struct dialect *dialect;
    /* Corrects the connection's copy of the dialect by the session's settings. */
    int (*learn_dialect)(struct odbc_connection *connection, struct error *err);
    /* Where the driver calls decimals floats: how the type names of those that really are start. */
    const char *true_floats;
    const char *attributes;    /* each is added to a connection string that lacks it */
    const char *forbid_writes; /* for the whole session, where no other client can inherit that */
    /* Or around each statement: to forbid writes, and make results whole and exact. @ is the session_id. With
     * no end_reading, the driver begins the transaction and rolls it back. */
    const char *begin_reading[2], *end_reading[2];
    const char *undo_driver_settings; /* those that it gives the session as it connects */
    const char *set_zone;             /* followed by a string */
    /* Where SQLCancel is not enough: a query, and a statement for another connection with its result as @. */
    const char *session_id, *cancel_session;
    bool unsafe_cancel; /* SQLCancel must not be called beside a running call */
    /* The driver takes a definition or a compound statement for several, unless it starts BEGIN NOT ATOMIC,
     * and then crashes when asked for further results. */
    bool splits_at_semicolons;
    /* SQL around "@" for the name of a column's type, where the driver calls that "unknown". */
    const char *name_type;
    bool dots_in_quotes; /* `project.dataset.table` is a name of three parts */
    /* Why the driver may have changed text on the way, or NULL. */
    const char *(*doubt_about_text)(void);
    /* Corrects the column's type, and returns SQL around "@" that reads it exactly. */
    const char *(*exact_column)(struct odbc_column *column);
    /* Where the driver takes long over each cell: SQL that makes one CSV record of those that exact_column
     * gave, followed by RECORD_END. */
    const char *(*record_of)(struct arena *arena, const struct text_fields *cells);
    bool chains_statements; /* a query can go on to others, after ->> or as a procedure in WITH */
    /* Adds what the ODBC catalog leaves out. */
    int (*complete_table)(struct connection *connection, const struct table_name *name, struct arena *arena,
                          struct table *table, struct error *err);

    int (*write_schema)(struct connection *connection, const struct strings *names, struct buffer *out,
                        struct error *err);

    /* The rest is for a sandbox. */
    const char *name_session; /* with the session_id as @ */
    bool lacks_procedures;
    const char *routine_kind; /* for DROP, where the driver calls a procedure a function */
    const char *for_sending;  /* makes results exact */
    const char *for_loading;  /* after the zone is set */
    /* Adds to *out what keeps triggers and the like from acting. */
    int (*silence)(struct connection *connection, struct arena *arena, struct silence *out,
                   struct error *err);
    bool definitions_commit; /* so that must be done outside the transaction */
    /* Makes the FAILURE_CONSTRAINT of the last statement FAILURE_STATEMENT, unless it was the sources' own.
     */
    void (*check_refusal)(struct odbc_connection *connection, const struct error *refusal);
    int (*execute_with_cut)(struct connection *connection, const char *sql, struct inner_commits *commits,
                            struct error *err);
};

extern const struct script_dialect mariadb_script;

const struct odbc_engine *odbc_engine_for(const char *dbms_name, const char *version);

extern const struct dialect mariadb_dialect, mysql_dialect, sql_server_dialect, snowflake_dialect,
    bigquery_dialect, databricks_dialect, oracle_dialect, unknown_dialect;
extern const char mysql_deployed_query[];
int mariadb_write_schema(struct connection *connection, const struct strings *names, struct buffer *out,
                         struct error *err);

struct odbc_connection {
    struct connection base;
    SQLHENV environment;
    SQLHDBC link;
    bool connected, in_transaction;
    size_t open_statements;
    struct wal_guard *wal_guard;
    const struct odbc_engine *engine;
    struct connection_ops ops; /* with those that only some engines have */
    struct dialect dialect;
    const char *connection_string, *dbms_name, *catalog, *session_id;
    struct sent_transaction sent;
};

/* Cancels the calls on one statement once the work is no longer wanted. */
struct odbc_watchdog {
    struct odbc_connection *connection;
    SQLHSTMT statement;
    const struct cursor *cursor; /* if there is one, it may be abandoned */
    atomic_bool fired;
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t finished;
    bool has_thread, done;
};

void odbc_watchdog_start(struct odbc_watchdog *watchdog, struct odbc_connection *connection,
                         SQLHSTMT statement, const struct cursor *cursor);
/* Call it before the statement is freed. Accepts one that is zeroed, or stopped already. */
void odbc_watchdog_stop(struct odbc_watchdog *watchdog);
/* As odbc_check, but SQL_NO_DATA is a success, and nothing is once it has fired. */
int odbc_watchdog_check(struct odbc_watchdog *watchdog, SQLRETURN outcome, struct error *err);

int odbc_open(const char *url, enum connection_purpose purpose, struct odbc_connection **out,
              struct error *err);
/* One for a sandbox, in that zone. */
int odbc_open_session(const char *url, const char *session_zone, enum connection_purpose purpose,
                      struct odbc_connection **out, struct error *err);
int odbc_open_warehouse(const char *url, const struct sandbox_options *options, struct sandbox **out,
                        struct error *err);
/* Reports the handle's diagnostics, and returns -1. */
int odbc_failed(struct odbc_connection *connection, SQLSMALLINT handle_type, SQLHANDLE handle,
                struct error *err);

static inline int odbc_check(struct odbc_connection *connection, SQLRETURN outcome, SQLSMALLINT handle_type,
                             SQLHANDLE handle, struct error *err)
{
    return SQL_SUCCEEDED(outcome) ? 0 : odbc_failed(connection, handle_type, handle, err);
}

/* The caller frees *out with odbc_statement_free. */
int odbc_statement(struct odbc_connection *connection, SQLHSTMT *out, struct error *err);
void odbc_statement_free(struct odbc_connection *connection, SQLHSTMT statement);
/* Both are for a new connection to a live database. */
int odbc_start_reading(struct odbc_connection *connection, struct error *err);
void odbc_undo_driver_settings(struct odbc_connection *connection);
/* Runs SQL on the statement that is being watched. */
int odbc_run(struct odbc_watchdog *watchdog, const char *sql, struct error *err);
int odbc_execute(struct connection *base, const char *sql, struct error *err);
/* The connection's own ops, which add what its purpose asks. */
int odbc_write(struct connection *base, const char *sql, struct error *err);
int odbc_write_all(struct connection *base, const struct strings *statements, struct error *err);
int odbc_write_with_cut(struct connection *base, const char *sql, struct inner_commits *commits,
                        struct error *err);
/* "" if it has none. The key is in lower case. */
const char *odbc_attribute(struct arena *arena, const char *connection_string, const char *key);
/* The connection string with those of the attributes, joined by semicolons, that it does not give itself. */
const char *odbc_with_attributes(struct arena *arena, const char *connection_string, const char *attributes);
/* The connection string with that value for the key, in place of any that it has. */
const char *odbc_with_value(struct arena *arena, const char *connection_string, const char *key,
                            const char *value);
/* ODBC's prototypes lack const. */
SQLCHAR *odbc_text(struct arena *arena, const char *text);

enum value_type odbc_value_type(SQLSMALLINT sql_type);
int odbc_query(struct connection *connection, const char *sql, struct cursor **out, struct error *err);
/* Reads the result of a catalog function that returned `outcome`, and frees the statement. */
int odbc_collect(struct odbc_connection *connection, SQLHSTMT statement, SQLRETURN outcome,
                 struct arena *arena, struct rows *out, struct error *err);

int odbc_describe(struct connection *base, const struct table_name *name, struct arena *arena,
                  struct table *out, struct error *err);
int odbc_list_tables(struct connection *connection, struct arena *arena, struct strings *out,
                     struct error *err);

/* Members of the engines. */
const char *odbc_exact_sqlite_column(struct odbc_column *column);
const char *odbc_exact_postgres_column(struct odbc_column *column);
const char *odbc_postgres_record(struct arena *arena, const struct text_fields *cells);
const char *odbc_exact_mariadb_column(struct odbc_column *column);
const char *odbc_exact_mysql_column(struct odbc_column *column);
int odbc_postgres_silence(struct connection *connection, struct arena *arena, struct silence *out,
                          struct error *err);
void odbc_postgres_check_refusal(struct odbc_connection *connection, const struct error *refusal);
int odbc_sqlite_silence(struct connection *connection, struct arena *arena, struct silence *out,
                        struct error *err);
void odbc_sqlite_check_refusal(struct odbc_connection *connection, const struct error *refusal);
int mariadb_silence(struct connection *connection, struct arena *arena, struct silence *out,
                    struct error *err);
void mariadb_check_refusal(struct odbc_connection *connection, const struct error *refusal);
int mariadb_execute_with_cut(struct connection *connection, const char *sql, struct inner_commits *inner,
                             struct error *err);
/* True for IF, WHILE and the like. */
bool mariadb_starts_compound(struct sql_token first);
/* Adds statements that run a definition under the sql_mode that it was first made in. */
void mariadb_add_in_mode(struct arena *arena, struct strings *out, const char *mode, const char *sql);

struct odbc_object {
    const char *kind; /* as DROP spells it */
    const char *name, *sql_name;
};

struct odbc_objects {
    LIST_FIELDS(struct odbc_object);
};

/* The tables, views and routines of the current database. */
int odbc_list_objects(struct odbc_connection *connection, struct arena *arena, struct odbc_objects *out,
                      struct error *err);

#endif
