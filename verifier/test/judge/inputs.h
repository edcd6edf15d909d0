/* Whether a table that a statement read can be the reason for a wrong row. */
#ifndef LOCKSTEP_TEST_JUDGE_INPUTS_H
#define LOCKSTEP_TEST_JUDGE_INPUTS_H

#include "verifier/test/judge/suspect.h"

enum standing {
    INPUT_RIGHT,
    INPUT_UNSURE,
    INPUT_WRONG,
};

/* A scratch table as its last run left it. */
const struct rows *input_last_rows(const struct trace *trace, size_t table);
/* True if the last run put any row in any scratch table. */
bool input_any_picked_up(const struct trace *trace);
/* True for a table of one row that says how far the job has read. */
bool input_is_position(const struct trace *trace, size_t table, const struct wrong_row *row);

enum listing { LISTED, UNLISTED, LISTING_UNSURE };
/* Whether the last run put the row's key in the scratch table. */
enum listing input_lists_key(const struct inquiry *inquiry, size_t table, const struct wrong_row *row);
/* True if the scratch table has columns that `target` lacks, whose meaning is then unknown. */
bool input_has_own_columns(const struct rows *scratch, const struct rows *target);
/* For a scratch table of changes to the wrong cells: do they add up to the right values, or the wrong ones?
 */
enum standing input_add_up(const struct inquiry *inquiry, size_t table, const struct wrong_row *row);
/* Holds a table that outlasts a run against what a first run leaves there. If it is wrong at the row's key,
 * *out says how. */
enum standing input_check_state(const struct inquiry *inquiry, size_t table, const struct wrong_row *row,
                                struct wrong_row *out);

/* True if a column of that name holds surrogates in any result. A first run may number them otherwise. */
bool input_has_surrogates(const struct inquiry *inquiry, const struct rows *table);

#endif
