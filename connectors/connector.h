/* The one interface to every engine. Callers ask what a connection can do, never which engine it is.
 * A new engine is a folder that fills in a struct connector, and a line in registry.c. */
#ifndef LOCKSTEP_CONNECTOR_H
#define LOCKSTEP_CONNECTOR_H

#include "connectors/catalog.h"
#include "connectors/rows.h"
#include "connectors/sql.h"

enum connection_purpose {
    PURPOSE_READ, /* a live database: nothing can be written */
    PURPOSE_SEND, /* a sandbox, as the sender: constraints are enforced, and results can be read */
    PURPOSE_JOB,  /* a sandbox, as the user's job: the session is as the job would find it */
    /* A sandbox, for connection_execute_all to replace rows as they are: no trigger, rule or foreign key
     * acts, though CHECK and NOT NULL may. Literals are read as a PURPOSE_SEND session prints values. */
    PURPOSE_LOAD,
};

/* Why the last call on a connection failed. */
enum connection_failure {
    FAILURE_LINK,       /* not the statement's fault: a lost connection, an interrupt */
    FAILURE_STATEMENT,  /* the engine, a trigger, a rule or another table raised an error, or time ran out */
    FAILURE_CONSTRAINT, /* only the types or constraints of connection->sources refused the change */
};

/* What may_read finds. */
enum {
    READS_NOT,
    READS_SURELY,  /* the plan, a view, an inlined function or a partition shows it */
    READS_PERHAPS, /* a function that cannot be seen into might */
};

/* The commits of writes that one statement makes before it is over, as a procedure can. */
struct inner_commits {
    size_t cut_after;   /* in: the session dies when exactly this many stand; 0 is never */
    size_t seen;        /* how many were made */
    bool cut;           /* the session is dead, and the caller closes it */
    const char *hidden; /* why it may have commits that could not be cut at, or NULL; a static string */
};

struct connection;
struct pushdown;
struct write_meter;

#define SLICE_NAME "lockstep_slice"

/* A query that is to be run on each slice of a table in turn. All of it is SQL. */
struct slicing {
    const char *table, *condition;
    const char *column; /* each of its values makes a slice; if NULL, each row does, and they count from 1 */
    const char *order;  /* for those rows: an ORDER BY clause, or nothing */
    const char *query;  /* reads the slice as SLICE_NAME */
};

/* The state in which a table is to be read, where each table keeps its own history. */
struct table_snapshot {
    const char *table;   /* its full name; NULL if it keeps none */
    const char *id;      /* NULL if it is read as it is at the time */
    const char *why_not; /* in that case */
    const char *clause;  /* to follow its name in a query */
};

struct table_snapshots {
    LIST_FIELDS(struct table_snapshot);
};

/* An optional operation is a capability: NULL where the engine lacks it. */
struct connection_ops {
    /* Nothing need run until the first row is asked for. */
    int (*query)(struct connection *connection, const char *sql, struct cursor **out, struct error *err);
    /* Optional, where a small result can be had more cheaply than through a cursor. */
    int (*fetch)(struct connection *connection, const char *sql, struct arena *arena, struct rows *out,
                 struct error *err);
    int (*execute)(struct connection *connection, const char *sql, struct error *err);
    /* Optional, where the engine can take a whole transaction at once. */
    int (*execute_all)(struct connection *connection, const struct strings *statements, struct error *err);
    /* Optional, for PURPOSE_JOB. Runs one statement of a job; a cut is not a failure. A statement that has
     * fewer commits than cut_after just completes. */
    int (*execute_with_cut)(struct connection *connection, const char *sql, struct inner_commits *commits,
                            struct error *err);
    /* Returns 1, or 0 if there is no such table, or -1. */
    int (*describe)(struct connection *connection, const struct table_name *name, struct arena *arena,
                    struct table *out, struct error *err);
    /* Every table and view of the user's, as SQL names it. */
    int (*list_tables)(struct connection *connection, struct arena *arena, struct strings *out,
                       struct error *err);
    /* Optional. Adds SQL that would create these, and what they depend on, in an empty database. Each is a
     * table, a routine by its DEPLOYED_LABEL, or a quoted word that may name a type or the like. */
    int (*write_schema)(struct connection *connection, const struct strings *names, struct buffer *out,
                        struct error *err);
    /* Optional. Makes two reading connections to one database see the same data, for these queries.
     * Returns 0, or -1, or 1 or 2 if that query is at fault. */
    int (*share_snapshot)(struct connection *pair[2], const char *queries[2], struct error *err);
    /* Optional. Fills in a zeroed *out for a table that has snapshots. */
    int (*find_snapshot)(struct connection *connection, const struct table_name *name, struct arena *arena,
                         struct table_snapshot *out, struct error *err);
    /* Optional. Each row starts with its slice's value or number. It costs a few scans in all. */
    int (*query_slices)(struct connection *connection, const struct slicing *slicing, struct cursor **out,
                        struct error *err);
    /* Optional. Whether the query reads the table, by a view or otherwise: one of READS_*, or -1.
     * It may end the transaction. A PURPOSE_SEND connection is left as it was, in none. */
    int (*may_read)(struct connection *connection, const char *query, const struct table *table,
                    struct error *err);
    /* Optional. Adds the names of the user's functions that run procedural code. */
    int (*list_slow_functions)(struct connection *connection, struct arena *arena, struct strings *out,
                               struct error *err);
    /* Optional, where a query that fails would keep later ones from running. */
    int (*recover)(struct connection *connection, struct error *err);
    /* Optional. */
    bool (*in_transaction)(struct connection *connection);
    void (*close)(struct connection *connection);
    /* Both optional. */
    const struct pushdown *pushdown;
    const struct write_meter *write_meter;
};

/* The first member of each connector's own struct. */
struct connection {
    const struct connection_ops *ops;
    const struct dialect *dialect;
    enum connection_purpose purpose;
    const char *database; /* the same for two connections only if they reach the same data */
    const char *url;      /* of a live database; two with the same one read a query alike */
    bool is_far;          /* rows cost more to send than to hash where they are */
    enum connection_failure failure;
    int64_t deadline; /* by clock_elapsed, for every statement; 0 for none */
    /* By the last connection_execute statement itself: 0 if a trigger, a rule or a conflict dropped it. */
    uint64_t rows_written;
    /* The sql_name of each source table. The caller sets it on a PURPOSE_SEND connection, before all else. */
    struct strings sources;
    struct table_snapshots snapshots; /* at which it has read tables, and so goes on reading them */
    struct arena arena;
};

struct sandbox;
struct sandbox_options;

struct connector {
    const char *name; /* also the word for its private sandbox, if it has one */
    const char *const *url_starts;
    /* Opens for reading. A path in the URL is relative to `folder`. NULL if the connector is not built in. */
    int (*connect)(const char *url, const char *folder, struct connection **out, struct error *err);
    /* Optional. url is NULL for a private sandbox. */
    int (*open_sandbox)(const char *url, const struct sandbox_options *options, struct sandbox **out,
                        struct error *err);
    bool has_private_sandbox;
    const char *package; /* what to install to build it in */
};

/* Ends with NULL. */
extern const struct connector *const connectors[];

/* Sets up the drivers; call it once, before all else. */
void connectors_start(void);

/* NULL if the text is no engine's URL. */
const struct connector *connector_for(const char *url);
/* The path in a URL that names the file of a database, or NULL. */
const char *url_file(const char *url);
/* The same, but fails for an unknown engine or one that is not built in. */
int connector_require(const char *url, const struct connector **out, struct error *err);

/* Opens a live database, for reading only. The caller closes *out. */
int connection_open(const char *url, const char *folder, struct connection **out, struct error *err);
/* Rolls back any open transaction. Accepts NULL. */
void connection_close(struct connection *connection);

/* The cursor borrows the connection, which can do nothing else until it is closed. */
int connection_query(struct connection *connection, const char *sql, struct cursor **out, struct error *err);
int connection_fetch(struct connection *connection, const char *sql, struct arena *arena, struct rows *out,
                     struct error *err);
/* Runs one statement, and drops any rows. A failure may end the transaction. */
int connection_execute(struct connection *connection, const char *sql, struct error *err);
/* Runs the statements as one transaction, which is rolled back if one fails. None may be open. */
int connection_execute_all(struct connection *connection, const struct strings *statements,
                           struct error *err);
/* Finds a table by its name as SQL spells it, or failing that as it is typed. */
int connection_describe(struct connection *connection, const char *name, struct arena *arena,
                        struct table *out, struct error *err);

/* The table's present snapshot, in the connection's arena. `name` is as a query spells it. */
int connection_find_snapshot(struct connection *connection, const char *name, struct table_snapshot *out,
                             struct error *err);

/* Takes the engine's own words out of an error, since they may quote a row. */
void connection_withhold_values(struct error *err);

/* For connectors: a zeroed struct of `size` bytes that starts with a connection. */
NEVER_NULL void *connection_new(size_t size, const struct connection_ops *ops, const struct dialect *dialect,
                                enum connection_purpose purpose);
/* For connectors: what connection_fetch and connection_execute_all do where there is no quicker way. */
int connection_fetch_by_cursor(struct connection *connection, const char *sql, struct arena *arena,
                               struct rows *out, struct error *err);
int connection_execute_each(struct connection *connection, const struct strings *statements,
                            struct error *err);
/* Fails, setting connection->failure, on an interrupt or past the deadline. */
int connection_check_wanted(struct connection *connection, struct error *err);

#endif
