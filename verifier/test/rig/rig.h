/* A project set up in a sandbox: the job's database, the rebuild's, their clock and their workspaces. A rig
 * belongs to one process, and knows nothing of histories or verdicts. */
#ifndef LOCKSTEP_TEST_RIG_RIG_H
#define LOCKSTEP_TEST_RIG_RIG_H

#include "common/base/map.h"
#include "common/os/private_folder.h"
#include "verifier/diff/sides.h"
#include "verifier/test/model/model.h"
#include "verifier/test/reach/pieces.h"
#include "verifier/test/rig/clock.h"
#include "verifier/test/rig/dbt_job.h"
#include "verifier/test/rig/workspace.h"

/* Every one but EFFECT_DONE leaves its reason in the error. */
enum effect {
    EFFECT_ERROR = -1, /* the test cannot go on */
    EFFECT_DONE,
    EFFECT_FAULT,   /* the user's SQL or program failed */
    EFFECT_REFUSED, /* the source's own constraints did not accept the change */
};

/* The connections that a rig keeps open. */
enum session { SESSION_SENDER, SESSION_LOADER, SESSION_REBUILD, SESSIONS };

/* Found when first read, since a job may create its table. */
struct rig_result {
    struct relation relation;
    struct relation unnarrowed;  /* by its `where`; only if it has one, and others go through it */
    struct strings file_columns; /* of a file: all that it has been seen to have */
};

struct rig_job {
    const struct job_spec *spec;
    struct sql_statements statements;
    struct workspace *workspace; /* of a program */
    struct rig_result *results;
    bool has_run;
    int64_t longest_run;
};

struct loaded_table {
    const char *name;
    size_t count;
    uint64_t digest;
};

/* What the rebuild's database holds beyond the setup, so that only what has changed need be loaded. */
struct rebuild_database {
    bool is_known;        /* false once anything else has written to it */
    bool has_rolled_back; /* a rebuild, which may have moved its sequences on */
    struct arena arena;
    struct {
        LIST_FIELDS(struct loaded_table);
    } loaded;
    size_t definitions;
};

/* The files that the sources have arrived as, in this history. See landing.h. */
struct landing {
    struct arena arena;
    struct landed_source *sources;
    size_t batch;        /* that the sender last wrote in */
    struct map contents; /* of files, by their rows */
};

enum clock_choice { CLOCK_OWN_IF_POSSIBLE, CLOCK_REAL };

struct rig_options {
    const char *sandbox;
    enum clock_choice clock;
    int64_t start;             /* any instant of the day that a clock of its own starts on */
    const struct rig *like;    /* for a worker: its parent's rig */
    const struct rig_sql *sql; /* to run instead of that rig's; or NULL */
    bool dbt_writes_files;
};

/* Of a rig whose SQL has probes. */
struct rig_probes {
    struct probe_tally *tally;
    struct probe_reading *spare, *of_overlaps;
};

struct rig {
    const struct project *project;
    struct rig_options options;
    struct arena *arena;
    struct sandbox *sandbox;
    struct rig_clock clock;
    struct sql_statements setup;
    struct tables setup_tables;
    struct strings source_names;
    const struct model *model; /* once it has been built */
    struct strings own_files;  /* that commands write, as project_written_files gives them */
    struct landing landing;
    struct rig_job jobs[SIDES];
    struct connection *sessions[SESSIONS];
    struct rebuild_database rebuild;
    bool undoes_rebuild; /* as undone_rebuild.h says, which was seen to give the same rows */
    struct rig_dbt dbt;
    struct rig_probes probes;
    struct observer *observer; /* or NULL */
};

/* Close it on failure too. */
int rig_open(const struct project *project, const struct rig_options *options, struct arena *arena,
             struct rig *out, struct error *err);
void rig_close(struct rig *rig);
/* What it runs. A result that has never been read has no query. */
struct rig_sql rig_sql_of(const struct rig *rig);
/* Makes *rig one like the original that runs a variant of its SQL, with probes or, each time, without. It is
 * zeroed, or was made so before; or it is the original, if the setup is the same or that has one database.
 * Returns 1 if the variant's setup fails. Close it in any case. */
int rig_open_variant(const struct rig *original, const struct rig_sql *sql, struct rig *rig,
                     struct error *err);
/* The model as far as the catalog, the seeds and the SQL tell, and what this rig cannot bring about. */
int rig_build_model(struct rig *rig, struct model *out, struct error *err);

/* Puts the job's database and workspace, and the clock, back as they were after the setup. */
int rig_reset(struct rig *rig, struct error *err);
int rig_reset_slot(struct rig *rig, enum sandbox_slot slot, struct error *err);

/* Then the rebuild destroys the state under test, so it must wait until the history is over. */
static inline bool rig_has_one_database(const struct rig *rig)
{
    return !rig->sandbox->ops->copy && !rig->sandbox->is_warehouse;
}

static inline enum sandbox_slot rig_slot_of(const struct rig *rig, enum side side)
{
    return side == INCREMENTAL || rig_has_one_database(rig) ? SLOT_WORK : SLOT_REBUILD;
}

/* NULL on failure. The rig owns it, and may close it at any reset or run of a program. */
struct connection *rig_session(struct rig *rig, enum session session, struct error *err);
/* The one through which that side's tables are read. */
struct connection *rig_reading_session(struct rig *rig, enum side side, struct error *err);
/* Another like the sender's, which the caller closes. */
struct connection *rig_connect_sender(struct rig *rig, struct error *err);
void rig_disconnect(struct rig *rig, enum sandbox_slot slot);

enum effect effect_of(const struct connection *connection, int status);
/* Runs a query within the side's timeout. */
enum effect rig_fetch(struct rig *rig, struct connection *connection, const char *query, struct arena *arena,
                      struct rows *out, struct error *err);

bool rig_is_view_of_setup(const struct rig *rig, const char *sql_name);
/* Every table and view that the connection sees. */
int rig_describe_tables(struct connection *connection, struct arena *arena, struct tables *out,
                        struct error *err);

#endif
