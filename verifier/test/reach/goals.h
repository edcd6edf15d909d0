/* What can happen at a site. A list of goals that were never reached is of use only while it is short and
 * true, so one is set only where the SQL and the catalog give reason to think that it can be met. */
#ifndef LOCKSTEP_TEST_REACH_GOALS_H
#define LOCKSTEP_TEST_REACH_GOALS_H

#include "verifier/test/reach/pieces.h"

/* 0 for a site that is not worth watching. */
goal_set goals_of(const struct pieces *pieces, const struct piece *piece, const struct site *site,
                  struct arena *scratch);

/* True for a literal that is a whole number or a decimal, and no part of a parameter or of 1e6. */
bool token_is_plain_number(const struct sql_tokens *tokens, size_t index);
bool mentions_large_count(const struct sql_tokens *tokens, struct token_span span);
bool mentions_clock(const struct sql_tokens *tokens, struct token_span span);
/* True if the value of a side of the comparison is several in brackets. */
bool compares_rows(const struct sql_tokens *tokens, const struct site *site);
/* True for `column = constant` where that picks a row of the job's own by its key, as of a table of
 * positions. */
bool looks_up_own_row(const struct pieces *pieces, const struct outline *outline, const struct site *site,
                      struct arena *scratch);

#endif
