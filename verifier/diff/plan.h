/* What is decided before any row is read: which columns face each other, the key, and how cells are read. */
#ifndef LOCKSTEP_DIFF_PLAN_H
#define LOCKSTEP_DIFF_PLAN_H

#include "verifier/diff/diff.h"
#include "verifier/diff/tolerance.h"

/* One side of one compared column. */
struct planned_cell {
    size_t position;
    bool simple; /* by reading_is_simple */
    struct reading reading;
};

/* Columns are in the order of the result's. */
struct plan {
    size_t count, key_count;
    struct planned_cell *cells[SIDES];
    struct tolerance *tolerances;
    struct indexes tolerant;
    bool *numeric; /* known beforehand to hold numbers */
    bool has_json;
    bool same_spelling; /* equal records are equal rows, and equal rows are likely to be equal records */
};

/* Also fills in the result's columns, key, one-sided columns and warnings. */
int plan_make(const struct diff_input inputs[SIDES], const struct diff_rules *rules, struct arena *arena,
              struct plan *plan, struct diff_result *result, struct error *err);

/* What the rules ask of one pair of columns. */
struct column_rules {
    const char *type, *date_format;
    bool tolerant;
};

/* Chooses how a pair of columns is compared. Adds a warning for each spelling that it assumes. */
int plan_readings(const struct column *pair[SIDES], const struct column_rules *asked,
                  const struct diff_rules *rules, struct arena *arena, struct reading readings[SIDES],
                  struct diff_result *result, struct error *err);

#endif
