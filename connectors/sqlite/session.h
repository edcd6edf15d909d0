/* An open SQLite handle, which in a sandbox may serve one connection after another.
 *
 * Opening a handle, parsing the schema and preparing statements cost more than most jobs do. So a sandbox
 * keeps a handle when its connection closes, with the statements that it has seen more than once. That must
 * never show. An authorizer sees every statement, and a handle is thrown away if one of them could have left
 * a trace in it: a pragma, an attached database, a temporary object. It is also thrown away if the schema is
 * no longer the one that it parsed. */
#ifndef LOCKSTEP_SQLITE_SESSION_H
#define LOCKSTEP_SQLITE_SESSION_H

#include "connectors/probes.h"
#include "connectors/sqlite/storage.h"

#include <pthread.h>
#include <sqlite3.h>

#define CACHED_STATEMENTS 128
#define PURPOSE_COUNT (PURPOSE_LOAD + 1)

/* One call of the authorizer. */
struct access {
    int action;
    const char *name;    /* of the table, the pragma or the file */
    const char *column;  /* or a pragma's argument */
    const char *schema;  /* NULL if not known yet */
    const char *context; /* the view or trigger that it is made for, or NULL */
};

struct cached_statement {
    sqlite3_stmt *statement;
    char *sql;
    size_t used;        /* how much of sql the statement is */
    uint64_t candidate; /* the hash of the last text that missed here */
};

struct session {
    sqlite3 *db;
    enum connection_purpose purpose;
    struct storage *storage; /* NULL for a live database */
    enum sandbox_slot slot;
    struct storage_state state; /* when it last looked */

    bool has_own_settings; /* from a pragma or ATTACH */
    bool defines_objects;  /* it has seen CREATE, DROP or ALTER */
    bool changes_plans;    /* it has changed statistics, or the schema behind SQLite's back */
    bool saw_new_schema;
    bool was_recycled;
    int64_t earlier_changes; /* rows that earlier connections changed */

    /* Optional. Sees what statements ask for while they are prepared. */
    void (*observe)(void *context, const struct access *access);
    void *observer;
    struct cached_statement cache[CACHED_STATEMENTS];
};

/* A sandbox's idle sessions. Threads may share it. */
struct session_pool {
    struct storage *storage;
    struct probe_tally *tally; /* or NULL */
    struct session *_Atomic idle[SLOT_COUNT][PURPOSE_COUNT];
};

/* Each returns a SQLite result code, and gives a session even on failure, for its error message. */
int session_open_live(const char *path, struct session **out);
int session_take(struct session_pool *pool, enum sandbox_slot slot, enum connection_purpose purpose,
                 struct session **out);
/* Rolls back any open transaction. */
void session_give_back(struct session_pool *pool, struct session *session);
/* Accepts NULL. */
void session_close(struct session *session);
void session_pool_empty(struct session_pool *pool);

/* Call it before each statement. Returns false if the database has moved, so that a new session is needed. */
bool session_catch_up(struct session *session);
/* True if, with no transaction open, it holds a lock on a real file and has nothing else to lose. */
bool session_is_in_the_way(struct session *session);

enum statement_use { USE_EFFECTS, USE_ROWS };

struct prepared {
    sqlite3_stmt *statement; /* NULL if the text held only comments */
    const char *rest;
    bool is_cached;
};

/* Prepares the first statement of the text, and returns a SQLite result code. */
int session_prepare(struct session *session, const char *sql, enum statement_use use, struct prepared *out);
/* Leaves the statement's error, if it had one, as the handle's. */
void prepared_release(struct prepared *prepared);

#endif
