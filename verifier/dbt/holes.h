/* Fits the names of opaque things into the SQL around them. A macro may stand for a value, a condition, a
 * table, some WITH queries, the rest of a clause, or the whole query. */
#ifndef LOCKSTEP_DBT_HOLES_H
#define LOCKSTEP_DBT_HOLES_H

#include "verifier/dbt/jinja.h"

struct hole {
    const struct jinja_opaque *opaque;
    bool picks_rows; /* it is, or is part of, a condition, a table or a query */
    bool is_dropped; /* it stands where the query needs nothing */
    bool is_whole;   /* nothing of the query lies outside macros */
};

struct holes {
    LIST_FIELDS(struct hole);
};

/* Returns the SQL, with every line where it was. */
const char *holes_fill(struct arena *arena, const struct jinja_result *rendered, struct holes *out);

#endif
