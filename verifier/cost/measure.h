/* One run of the user's command: the rows that it wrote to a table, against the keys that it changed. */
#ifndef LOCKSTEP_COST_MEASURE_H
#define LOCKSTEP_COST_MEASURE_H

#include "connectors/write_meter.h"
#include "verifier/diff/partitions.h"
#include "verifier/ledger/run.h"

/* The sides of the comparison. */
#define AFTER INCREMENTAL
#define BEFORE REBUILD

struct measure_request {
    const char *url, *table;
    const char *const *command; /* ends with NULL */
    struct strings key, ignore;
    const char *partition; /* NULL: the engine's, or else a column of dates */
    size_t memory, threads;
    void (*on_wait)(const char *why);
};

struct measurement {
    const char *table;
    struct diff_result diff;
    uint64_t changed, deleted;    /* keys; the second are among the first */
    uint64_t changed_rows[SIDES]; /* those of the changed keys */
    struct write_count writes;
    int64_t duration, log_bytes; /* the second may be NOT_KNOWN */
    const char *guard;           /* a condition that skips unchanged rows, if most writes were of those */
    size_t changed_partitions;
    const char *narrowing;            /* a condition for those, if they are few */
    struct strings stored_partitions; /* the engine's names for where their rows are */
    struct strings warnings;
};

/* Runs the command only if the table and its columns are there. No connection is open while it runs. */
int cost_measure(const struct measure_request *request, struct arena *arena, struct measurement *out,
                 struct error *err);

/* Or NOT_KNOWN. */
static inline int64_t measurement_written(const struct measurement *measurement)
{
    const struct write_count *writes = &measurement->writes;
    return writes->unknown ? NOT_KNOWN : (int64_t)(writes->inserted + writes->updated + writes->deleted);
}

/* True if most writes changed nothing. A key may have many rows, and each may fairly be written. */
static inline bool measurement_is_wasteful(const struct measurement *measurement)
{
    uint64_t rows = MAX_OF(measurement->changed_rows[BEFORE], measurement->changed_rows[AFTER]);
    return measurement_written(measurement) > 2 * (int64_t)MAX_OF(rows, measurement->changed);
}

#endif
