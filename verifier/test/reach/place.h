/* What the files that set goals share. */
#ifndef LOCKSTEP_TEST_REACH_PLACE_H
#define LOCKSTEP_TEST_REACH_PLACE_H

#include "verifier/test/reach/goals.h"

/* A site, and all that is known around it. */
struct place {
    const struct pieces *pieces;
    const struct outline *outline;
    const struct sql_tokens *tokens;
    const struct site *site;
    const struct outline_query *query; /* or NULL */
    struct arena *arena;
};

const char *place_name_at(const struct place *place, size_t index);
const char *place_bare_name(const struct place *place, const char *sql_name);
/* Among those of the setup. NULL if there is none, or the name is NULL. */
const struct table *place_find_table(const struct place *place, const char *name);
const struct table_column *column_called(const struct table *table, const char *name);
bool table_has_key_among(const struct table *table, const struct strings *columns);
/* Its alias, or else its name. */
const char *table_known_as(const struct outline_table *table);
/* True if a source has a column of that name, in which its sender may put NULL. */
bool model_sends_null_in(const struct model *model, const char *name);
bool site_is_equality(const struct sql_tokens *tokens, const struct site *site);

goal_set goals_of_condition(const struct place *place);
goal_set goals_of_join(const struct place *place);

#endif
