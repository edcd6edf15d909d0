/* A run as the ledger keeps it. The stored form is JSON of format 1, and only record.c knows its names.
 *
 * A record may come from any release, or be edited, so every part may be absent: a text is then NULL, a
 * count NOT_KNOWN, a figure NAN and a list empty. */
#ifndef LOCKSTEP_LEDGER_RECORD_H
#define LOCKSTEP_LEDGER_RECORD_H

#include "verifier/ledger/source_counts.h"
#include "verifier/project/deployment.h"

#include <jansson.h>

enum hazard_outcome {
    RECORDED_ABSENT,
    RECORDED_PASS,
    RECORDED_FAIL,
    RECORDED_RULED_OUT,
    RECORDED_NOT_COVERED,
    RECORDED_OTHER
};

struct recorded_hazard {
    enum hazard_outcome outcome;
    const char *reason;
    int64_t runs;
    bool accepted;
};

/* One history that went wrong. */
struct recorded_symptom {
    hazard_set hazards;
    const char *cause;
    const char *broad_cause;  /* NULL in an older record, whose cause is the broad one */
    struct strings histories; /* digests: it is gone once any of them has passed */
};

struct recorded_finding {
    struct recorded_symptom whole; /* the hazards of them all, and the cause of the first */
    const char *scenario, *result;
    bool accepted;
    LIST_FIELDS(struct recorded_symptom);
};

/* Something in the SQL that no history brought about. */
struct recorded_goal {
    const char *file, *text, *needs;
    int64_t line;
};

struct recorded_reach {
    int64_t goals;
    struct {
        LIST_FIELDS(struct recorded_goal);
    } unreached, unwatched; /* the second have no needs */
    const char *gap;        /* why all the SQL, or one side's, was not watched */
};

struct recorded_test {
    int64_t comparisons;
    struct recorded_hazard hazards[HAZARDS];
    struct {
        LIST_FIELDS(struct recorded_finding);
    } findings;
    struct strings unverified; /* tables that the rebuild took from the job */
    struct strings unchanged;  /* results whose rebuild no history changed */
    bool names_histories;      /* older records do not, nor what effort was made */
    struct strings passed;     /* digests of histories */
    const char *partial;       /* how it fell short of the default effort, or NULL */
    struct recorded_reach reach;
};

struct named_count {
    const char *name;
    int64_t count;
};

struct named_counts {
    LIST_FIELDS(struct named_count);
};

struct recorded_column {
    const char *name, *net;
    int64_t changed;
};

struct recorded_cell {
    const char *column;
    struct value value;
};

/* A key that differs. */
struct recorded_difference {
    const char *kind;
    LIST_FIELDS(struct recorded_cell);
};

struct recorded_key {
    LIST_FIELDS(struct value);
};

struct recorded_keys {
    LIST_FIELDS(struct recorded_key);
};

/* The keys that were left out as lag; see owed.h. */
struct recorded_debt {
    int64_t keys;
    const char *digest, *key_digests; /* of them all, and of each */
    const char *since, *oldest_key;
    const char *after;           /* the id of the run whose list it carried on */
    int64_t paid;                /* keys that the run before left out, and that now agreed */
    struct recorded_keys sample; /* a few of them, if the run was pushed down */
};

enum rebuild_standing { STANDING_UNKNOWN, STANDING_CURRENT, STANDING_BEHIND };

/* Of a run under --rotate. */
struct recorded_rotation {
    bool is_rotated;
    const char *column;   /* NULL for a result that was compared whole */
    const char *compared; /* the digests of its values, in hex */
    const char *pulse;    /* moves when the result does */
    const char *oldest;   /* the time of the oldest comparison; NULL if some part has had none */
    int64_t unresolved;   /* values that it passed over, and whose last comparison found a difference */
};

struct recorded_comparison {
    int64_t agreed_rows, wrong_keys; /* never NOT_KNOWN */
    const char *agreed_digest;
    const char *digest_kind; /* of that, of `digests` and of the pulse: two kinds cannot be compared */
    int64_t corrections, corrections_total;
    struct strings fed_by; /* the sources of one of several results; none if any may be */
    struct recorded_rotation rotation;
    struct named_counts keys, rows, left_out; /* by kind, by side and by reason */
    int64_t lagging, unsettled, changed_since_rebuild;
    struct {
        LIST_FIELDS(struct recorded_column);
    } columns;
    const char *partition;
    struct named_counts partitions; /* the keys that differ in each */
    struct {
        LIST_FIELDS(struct recorded_difference);
    } differences;
    const char *rebuild_as_of, *rebuild_built_at;
    enum rebuild_standing rebuild_standing;
    bool rebuild_reads_sources; /* at the time, so that it cannot be stale */
    const char *digests[SIDES]; /* of all rows */
    struct recorded_debt owed;
    int64_t agreed_corrections; /* keys that a correction since the run before bears on, and that agreed */
};

struct recorded_check {
    const char *name;
    bool passed;
    const json_t *profile; /* of a drift check, which alone writes and reads it */
};

struct recorded_cost {
    const char *table;
    double written, changed, gap, wal_bytes;
    double rows, rebuild_s, incremental_s; /* from `cost breakeven`, which has no table */
};

struct run_record {
    json_t *stored; /* only for printing it as it is */
    const char *id, *project, *kind, *verdict, *at;
    const char *trouble;      /* the error, or else the doubt */
    struct strings databases; /* that a shadow run read */
    double seconds;
    bool injected_clock;
    struct project_fingerprint fingerprint;
    struct deployment deployment;
    struct recorded_test test;
    struct recorded_comparison comparison;
    struct {
        LIST_FIELDS(struct source_counts);
    } sources;
    struct contradictions contradictions;
    struct {
        LIST_FIELDS(struct recorded_check);
    } checks;
    struct recorded_cost cost;
    /* Each is the record as a project of just that result would have it. */
    struct {
        LIST_FIELDS(const struct run_record *);
    } results;
    const char *first_wrong;
    const char *result; /* in one of them: its name */
};

/* Borrows from the JSON. */
NEVER_NULL const struct run_record *record_decode(struct arena *arena, json_t *stored);
/* The part that long histories are read by. Fails if the JSON is not a record that this release can read. */
int run_of_record(const json_t *stored, struct run *out, struct error *err);
/* The first field that says what a run was, and that differs between the two; or NULL. */
const char *record_contradiction(const json_t *stored, const json_t *other);

/* The record itself for a NULL name. NULL if it has no such result. `record` may be NULL. */
const struct run_record *record_result(const struct run_record *record, const char *name);
/* Makes the run tell of that one of its results. */
void run_narrow(struct run *run, const struct run_record *result);
/* NULL if it is not there. `record` may be NULL. */
const struct source_counts *record_source(const struct run_record *record, const char *name);

/* In a file to import: the list of a document that holds several records, or NULL. */
const json_t *records_in(const json_t *document);
/* False for JSON that was never meant as a record. */
bool record_is_intended(const json_t *document);

#endif
