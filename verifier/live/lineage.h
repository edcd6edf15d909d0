/* The tables that some SQL reads and writes in a live database: through views and called routines, by their
 * definitions, and with every name resolved by the catalog. */
#ifndef LOCKSTEP_LIVE_LINEAGE_H
#define LOCKSTEP_LIVE_LINEAGE_H

#include "verifier/live/definitions.h"

struct found_table {
    const char *name; /* as it was written */
    struct table table;
};

struct found_tables {
    LIST_FIELDS(struct found_table);
};

bool found_contains(const struct found_tables *tables, const struct table *table);

struct lineage {
    struct definitions *definitions;
    struct reached reached; /* all that may be followed */
    struct error *err;
};

/* These add each table once, and pass over a name that is no table's. */
int lineage_add_named(const struct lineage *lineage, const char *name, struct found_tables *out);
/* Views among them, and first what the SQL itself names. */
int lineage_add_read(const struct lineage *lineage, const char *sql, struct found_tables *out);
int lineage_add_written(const struct lineage *lineage, const char *sql, struct found_tables *out);
int lineage_add_written_by_triggers(const struct lineage *lineage, const struct found_tables *tables,
                                    struct found_tables *out);

/* Which table each statement makes from which. They go by their names without a schema, since a temporary one
 * is in no catalog. */
struct flow {
    const char *from, *to;
};

struct flows {
    LIST_FIELDS(struct flow);
};

struct flows lineage_flows(const struct lineage *lineage, const char *script);
/* The names, as above, of what a query reads and of all that flows into that. */
struct strings lineage_upstream(const struct lineage *lineage, const struct flows *flows, const char *query);

#endif
