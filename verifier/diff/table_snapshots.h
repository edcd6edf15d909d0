/* Holding each table of a query at one snapshot, where tables keep their own, as Iceberg's do. Every scan of
 * a table then sees the same rows, on either side. */
#ifndef LOCKSTEP_DIFF_TABLE_SNAPSHOTS_H
#define LOCKSTEP_DIFF_TABLE_SNAPSHOTS_H

#include "connectors/connector.h"
#include "verifier/diff/diff.h"

/* Rewrites the input's query, and lists its snapshots. `other` is the other side's connection, or NULL. */
int table_snapshots_hold(struct diff_input *input, const struct connection *other, struct error *err);
/* Copies the input's into the result, and warns of each table that is not held. */
void table_snapshots_report(const struct diff_input *input, enum side side, struct arena *arena,
                            struct diff_result *result);

#endif
