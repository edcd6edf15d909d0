/* What is decided before any row is read: which columns face each other, the key, and how cells are read. */
#ifndef LOCKSTEP_DIFF_PLAN_H
#define LOCKSTEP_DIFF_PLAN_H

#include "verifier/diff/diff.h"
#include "verifier/diff/tolerance.h"

/* Which cells are noted, of those that are not spelled as their canonical form. */
enum watch {
    WATCH_ALL = 1,
    WATCH_CODES = 2,    /* such as +49 and 12E3 */
    WATCH_GROUPING = 4, /* such as 12.000, of which the file's survey has met none */
};

/* One side of one compared column. */
struct planned_cell {
    size_t position;
    bool simple; /* by reading_is_simple */
    unsigned char watch;
    bool in_file;
    bool hashes_integers; /* as a key, by their value: both sides are packed, and need not spell them */
    bool mark_is_open;    /* neither the file nor the rules say what the mark in 12.000 or 1,234 is */
    struct reading reading;
};

/* What the rules ask of one pair of columns. */
struct column_rules {
    const char *type, *date_format;
    const struct tolerance *tolerance;
};

/* Columns are in the order of the result's. */
struct plan {
    size_t count, key_count;
    struct column_rules *asked;
    struct planned_cell *cells[SIDES];
    struct tolerance *tolerances;
    struct indexes tolerant;
    bool *numeric; /* known beforehand to hold numbers */
    bool has_json;
    bool same_spelling;     /* equal records are equal rows, and equal rows are likely to be equal records */
    bool needs_whole_files; /* the rest of a file could change the plan, or mend the failure to make one */
    size_t warnings_before_cells;
};

/* Also starts the result: its labels, columns, key, one-sided columns and warnings. */
int plan_make(const struct diff_input inputs[SIDES], const struct diff_rules *rules, struct arena *arena,
              struct plan *plan, struct diff_result *result, struct error *err);
/* Its last step, which chooses how cells are read. It may be repeated once more of a file has been surveyed.
 */
int plan_cells(const struct diff_input inputs[SIDES], const struct diff_rules *rules, struct arena *arena,
               struct plan *plan, struct diff_result *result, struct error *err);

/* The failure of plan_readings when a file's cells could be read in two ways. */
#define READING_UNSETTLED (-2)

/* Chooses how a pair of columns is compared. Adds a warning for each spelling that it assumes. */
int plan_readings(const struct column *pair[SIDES], const struct column_rules *asked,
                  const struct diff_rules *rules, struct arena *arena, struct reading readings[SIDES],
                  struct diff_result *result, struct error *err);

#endif
