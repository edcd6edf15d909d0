/* SQL that makes the incremental table equal to the rebuild, and does nothing else. Lockstep only writes it.
 * Each step fails, with the reason and what to do, if the repair could do harm. */
#ifndef LOCKSTEP_REPAIR_H
#define LOCKSTEP_REPAIR_H

#include "verifier/explain/wrong_keys.h"
#include "verifier/live/results.h"

struct repair;

struct repair_request {
    const struct sides_spec *spec;
    const struct diff_rules *rules;
    struct strings trusted;       /* triggers, rules and foreign key columns that the user vouches for */
    const struct project *result; /* these two where it is one of several results; else NULL */
    const struct live_results *live;
};

struct written_repair {
    const char *script;
    uint64_t inserted, updated, deleted; /* rows */
    const char *alarm;                   /* if it would empty the table; else NULL */
    struct strings warnings;             /* they quote no row */
};

/* Reads the catalog, once the sides are resolved and before they are started. *out lives in the arena. */
int repair_open(const struct repair_request *request, struct sides *sides, struct arena *arena,
                struct repair **out, struct error *err);
/* Goes over both sides' rows again, for the values as they are stored. */
int repair_collect(struct repair *repair, struct engine *engine, const struct wrong_keys *wrong,
                   struct error *err);
PRINTF_LIKE(2, 3) void repair_warn(struct repair *repair, const char *format, ...);
/* Once the cursors have let go of the connections, since it asks the database more. `left_out` counts
 * differing keys. */
int repair_write(struct repair *repair, uint64_t left_out, struct written_repair *out, struct error *err);

struct repair_part {
    struct repair *repair; /* of a result with wrong keys */
    uint64_t left_out;
    struct written_repair *written;
};

struct repair_parts {
    LIST_FIELDS(struct repair_part);
};

/* The same for several results, as one transaction. It may reorder the parts. */
int repair_write_together(struct repair_parts *parts, struct arena *arena, struct written_repair *out,
                          struct error *err);

#endif
