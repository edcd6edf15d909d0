/* The record of runs: one SQLite file in the state folder. Runs are only ever added to it. */
#ifndef LOCKSTEP_LEDGER_H
#define LOCKSTEP_LEDGER_H

#include "verifier/ledger/owed.h"
#include "verifier/ledger/record.h"

#define LEDGER_FILE "ledger.db"

struct ledger;

/* For reading, a ledger that is not there reads as empty and is not made. So it does for judging, which is
 * quicker: records then list no partitions. */
enum ledger_use { LEDGER_READ, LEDGER_JUDGE, LEDGER_WRITE };

/* The caller closes *out. */
int ledger_open(const char *state_folder, enum ledger_use use, struct ledger **out, struct error *err);
/* Drops what was not committed. Accepts NULL. */
void ledger_close(struct ledger *ledger);
const char *ledger_path(const struct ledger *ledger);

/* What comes between these two is written whole or not at all, and no other process writes meanwhile. */
int ledger_begin(struct ledger *ledger, struct error *err);
int ledger_commit(struct ledger *ledger, struct error *err);

/* Returns 1, or 0 if this very record is there already, or -1. */
int ledger_add(struct ledger *ledger, json_t *record, struct error *err);

struct run_filter {
    const char *project, *kind; /* a NULL kind is any but RUN_COST */
    unsigned verdicts;          /* by VERDICT_BIT; 0: any */
    size_t limit;               /* 0: none */
    const struct run *oldest;   /* NULL: any */
    bool only_whole;            /* leaves out runs that rotated */
    /* These three look into every record, which takes far longer. */
    const char *result;          /* each run then tells of that one, and so does its record; NULL: all */
    const char *deployed_unlike; /* only runs that know what was deployed, and have another digest of it */
    bool contradicting;          /* only runs that saw something which is listed under never */
};

/* The newest first. */
int ledger_list(struct ledger *ledger, struct run_filter filter, struct arena *arena, struct runs *out,
                struct error *err);
/* The record lives until the ledger is closed. */
int ledger_record(struct ledger *ledger, const struct run *run, const struct run_record **out,
                  struct error *err);
/* For going through many records: it lives until it is read into again, or freed. A zeroed struct is empty.
 */
struct held_record {
    const struct run_record *record;
    struct arena arena;
};

int ledger_read(struct ledger *ledger, const struct run *run, struct held_record *out, struct error *err);
void held_record_free(struct held_record *held);
/* That of the newest run to pass the filter, or NULL. */
int ledger_latest(struct ledger *ledger, struct run_filter filter, const struct run_record **out,
                  struct error *err);
/* Adds the ids of the runs that have that fingerprint of dbt's graph, or of those that have another. */
int ledger_runs_by_graph(struct ledger *ledger, const char *project, const char *graph, bool is_same,
                         struct arena *arena, struct strings *out, struct error *err);
/* Adds the exact fingerprints under which the project was recorded with this one of its code. */
int ledger_fingerprints_of_code(struct ledger *ledger, const char *project, const char *code,
                                struct arena *arena, struct strings *out, struct error *err);
int ledger_projects(struct ledger *ledger, struct arena *arena, struct strings *out, struct error *err);
/* The names under which there are runs of RUN_COST. */
int ledger_measured_jobs(struct ledger *ledger, struct arena *arena, struct strings *out, struct error *err);

/* Only one list is kept for a result, so that of any other run is not known. `result` is NULL for a project
 * of one. */
int ledger_keep_owed(struct ledger *ledger, const struct run_stamp *run, const char *result,
                     const struct owed_keys *keys, struct error *err);
int ledger_read_owed(struct ledger *ledger, const struct run_record *run, struct arena *arena,
                     struct owed_keys *out, struct error *err);

/* An alert is owed from a change of state until its command has succeeded. */
int ledger_owe_alert(struct ledger *ledger, const char *project, bool owed, struct error *err);
int ledger_alert_is_owed(struct ledger *ledger, const char *project, bool *owed, struct error *err);

#endif
