/* Showing that a statement writes only inside the scratch schemas.
 *
 * The guarantee: a statement passes only if it has one of a few known forms, and each table that it can write
 * is named bare, and so lies in the session's own schema, or in a scratch schema by name. Whatever could
 * change the meaning of a bare name, put a table on storage of its own choosing, or run SQL that is not in
 * sight is refused. It stops at what a view or a catalog does by itself when it is read. */
#ifndef LOCKSTEP_WAREHOUSE_GUARD_H
#define LOCKSTEP_WAREHOUSE_GUARD_H

#include "connectors/connector.h"

struct guard_rules {
    const struct dialect *dialect;
    bool has_transactions, writes_spread;
    bool allows_routines; /* which it then lets through unread */
};

struct statement_footprint {
    bool writes;
    const char *only_table; /* whose rows are all that it changes, without its schema; else NULL */
};

int guard_check(const struct guard_rules *rules, const char *sql, struct arena *arena,
                struct statement_footprint *out, struct error *err);

#endif
