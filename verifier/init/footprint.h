/* All that some SQL touches: through routines, views and triggers, at any depth. */
#ifndef LOCKSTEP_INIT_FOOTPRINT_H
#define LOCKSTEP_INIT_FOOTPRINT_H

#include "verifier/init/inventory.h"

struct table_use {
    struct live_table *table;
    bool is_read;
    unsigned writes;                 /* of enum write_kind */
    struct strings listed, assigned; /* columns, as in struct sql_write */
    bool inserts_whole_rows;
};

/* A zeroed struct is an empty one. */
struct footprint {
    LIST_FIELDS(struct table_use *); /* views too; tables that are written come in the order of writing */
    struct live_codes code;
    struct strings words, temporary;
    struct strings unknown; /* procedures that are called, and were not found */
    struct strings dynamic; /* what builds SQL as it runs */
};

/* `place` names the text in notes. */
void footprint_add_sql(struct inventory *inventory, struct footprint *footprint, const char *sql,
                       const char *place);
void footprint_add_code(struct inventory *inventory, struct footprint *footprint, struct live_code *code);
void footprint_add_read(struct inventory *inventory, struct footprint *footprint, struct live_table *table);
/* What happens when the table is written. */
void footprint_add_triggers(struct inventory *inventory, struct footprint *footprint,
                            const struct live_table *table);

/* Of a table that it does not touch, one that says so. */
NEVER_NULL const struct table_use *footprint_use(const struct footprint *footprint,
                                                 const struct live_table *table);
bool footprint_runs(const struct footprint *footprint, const struct live_code *code);

static inline bool use_adds_rows(const struct table_use *use)
{
    return use->writes & (WRITE_INSERT | WRITE_CREATE);
}

#endif
