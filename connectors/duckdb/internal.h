/* What the files of the DuckDB connector share. */
#ifndef LOCKSTEP_DUCKDB_INTERNAL_H
#define LOCKSTEP_DUCKDB_INTERNAL_H

#include "common/os/moved_clock.h"
#include "common/os/private_folder.h"
#include "connectors/duckdb/api.h"
#include "connectors/duckdb/duckdb.h"

#define PROBE_PREFIX "lockstep_probe_"

/* database.c: one running engine. */
struct instance {
    struct duck_database *handle;
    const char *path; /* of a live database; NULL for one in memory */
    size_t users;
    struct instance *next;
    struct private_folder spill_folder;
    struct arena arena;
};

/* A live database for reading, or with no path an empty one. Those who open one file share its instance. */
int instance_open_live(const char *path, struct instance **out, struct error *err);
/* An empty one that works only on the thread that calls it, and writes nowhere but in that folder. */
int instance_open_in(const char *folder, struct instance **out, struct error *err);
/* The one for reading files, which lasts as long as the process. */
int instance_open_for_files(struct instance **out, struct error *err);
/* Returns it, to be released once more. */
struct instance *instance_hold(struct instance *instance);
/* Accepts NULL. */
void instance_release(struct instance *instance);

/* connection.c */
struct session {
    struct connection base;
    struct instance *instance;
    struct duck_connection *handle;
    const struct moved_clock *clock; /* or NULL */
    bool in_transaction;
};

/* Releases the instance when it is closed, or if it fails. */
int session_open(struct instance *instance, enum connection_purpose purpose, struct session **out,
                 struct error *err);

/* statement.c */
enum result_delivery { RESULT_WHOLE, RESULT_STREAMED };

/* DuckDB makes several statements of some, such as PIVOT. All but the last are run. The caller destroys *out,
 * on failure too. */
int statement_prepare(struct session *session, const char *sql, struct duck_prepared **out,
                      struct error *err);
/* The caller destroys *out, on failure too. */
int statement_start(struct session *session, struct duck_prepared *prepared, enum result_delivery delivery,
                    struct duck_result *out, struct error *err);
/* Lockstep's own, or a user's that has been allowed. */
int statement_run(struct session *session, const char *sql, struct error *err);
/* Returns -1. */
int statement_report(struct session *session, const char *words, struct error *err);

/* clock.c: from now on, DuckDB reads this clock on the calling thread. NULL is the real one. */
void clock_show_to_duckdb(const struct moved_clock *clock);

/* catalog.c */
int duck_describe(struct connection *connection, const struct table_name *name, struct arena *arena,
                  struct table *out, struct error *err);
int duck_list_tables(struct connection *connection, struct arena *arena, struct strings *out,
                     struct error *err);

/* schema.c */
int duck_write_schema(struct connection *connection, const struct strings *names, struct buffer *out,
                      struct error *err);
/* DuckDB cannot switch them off, so the tables are made again without. */
int duck_drop_foreign_keys(struct session *session, struct error *err);

/* script.c */
extern const struct script_dialect duck_script;

/* probes.c */
int duck_add_probes(struct session *session, struct probe_tally *tally, struct error *err);

#endif
