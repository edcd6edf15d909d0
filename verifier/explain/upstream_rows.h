/* The rows by which a result's two sides differ, as the results below it would read them: each joined to the
 * dimensions that it names, on its own side. A right row is among them if it names a wrong row. */
#ifndef LOCKSTEP_EXPLAIN_UPSTREAM_ROWS_H
#define LOCKSTEP_EXPLAIN_UPSTREAM_ROWS_H

#include "verifier/explain/explain.h"

struct held_results {
    LIST_FIELDS(struct held_result *);
    size_t cells_left; /* that may yet be held */
};

/* What is kept of a result's comparison. Set the first three, and leave the rest zero. */
struct held_result {
    const struct explanation *explanation;
    struct held_results *all; /* it adds itself once it is filled */
    bool is_dimension;
    struct {
        LIST_FIELDS(const struct value *);
    } right_rows;      /* all of a dimension or a small table; else those that name a wrong row */
    struct map by_key; /* from the text of diff/surrogates.h to the row on each side */
};

/* As the comparison finishes. */
int held_result_fill(struct held_result *held, struct engine *engine, struct error *err);

/* True if the other side has the row that a `through` cell names, and this side does not. */
bool held_result_lacks(const struct held_result *held, enum side side, const struct value *translation);

struct upstream_row {
    enum side side;
    double copies;
    const struct value **cells;       /* NULL where that side's dimension has no row, or none is known */
    const struct held_result *blamed; /* the result in which the fault lies */
};

struct upstream_rows {
    LIST_FIELDS(struct upstream_row);
    struct strings names; /* of the cells */
};

struct upstream_rows upstream_rows_of(const struct held_result *base, const struct project *below,
                                      struct arena *arena);

/* True if that result is made from the held one. */
bool is_upstream_of(const struct held_result *held, const struct project *below);

/* From upstream_keys.c: how one column of a key below comes from a row upstream. */
enum time_grain {
    GRAIN_WHOLE,
    GRAIN_DAY,
    GRAIN_MONTH,
    GRAIN_MONTH_START,
    GRAIN_YEAR,
    GRAIN_YEAR_START,
    GRAINS
};

struct key_part {
    size_t column, cell;
    enum time_grain grain;
};

struct key_parts {
    LIST_FIELDS(struct key_part);
};

/* A part for each column of the key that has its values in some cell of the rows. */
struct key_parts key_parts_find(const struct wrong_keys *below, const struct upstream_rows *rows,
                                struct arena *arena);
/* These set `out` to bytes that are the same where the row falls in the key. The first fails for a row that
 * falls in none. */
bool key_parts_spell_row(const struct key_parts *parts, const struct upstream_row *row, struct buffer *out);
void key_parts_spell_key(const struct key_parts *parts, const struct wrong_key *key, struct buffer *out);

/* From upstream.c: puts keys down to the results that they follow from. */
void find_inherited_keys(struct explanation *explanation, const struct held_results *above);

#endif
