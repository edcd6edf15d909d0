/* Whole tables as rows: read from the job's database, and loaded into the rebuild's. */
#ifndef LOCKSTEP_TEST_RIG_TABLES_H
#define LOCKSTEP_TEST_RIG_TABLES_H

#include "verifier/test/rig/rig.h"

struct table_rows {
    const struct table *table;
    struct rows rows; /* a cell that is unset is left to its default */
};

struct table_set {
    LIST_FIELDS(struct table_rows);
    struct strings definitions; /* statements by which a scenario has changed the schema */
};

/* Tells any two rows apart, but for a 64-bit collision. */
uint64_t cells_hash(const struct value *cells, size_t count);
/* Of the first `count` rows, in their order. */
uint64_t rows_digest(const struct rows *rows, size_t count);
uint64_t rows_digest_in_any_order(const struct rows *rows);
bool rows_identical(const struct rows *a, const struct rows *b);
/* A deep copy. */
struct table_set table_set_copy(struct arena *arena, const struct table_set *set);
/* NULL if it is not among them. */
struct table_rows *table_set_find(const struct table_set *set, const char *name);

enum table_columns { DECLARED_COLUMNS, WITH_ROW_ID };

/* Reads table->table from that side's database into table->rows. A hidden row id comes last, where there is
 * one.
 */
enum effect rig_read_table(struct rig *rig, enum side side, enum table_columns columns, struct arena *arena,
                           struct table_rows *table, struct error *err);
/* Makes the rebuild's database hold the setup and these rows, and nothing else. A table that the setup lacks
 * is created. */
enum effect rig_load_rebuild(struct rig *rig, const struct table_set *set, struct error *err);

#endif
