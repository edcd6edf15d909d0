/* A dbt model as lint reads it: its SQL for one kind of run, its settings, and what could not be seen. */
#ifndef LOCKSTEP_DBT_MODEL_H
#define LOCKSTEP_DBT_MODEL_H

#include "verifier/dbt/workspace.h"

struct dbt_model {
    struct jinja_result rendered;    /* or compiled by dbt */
    const struct dbt_model *rebuild; /* the same model where is_incremental() is false; NULL in that one */

    /* NULL, or empty, where a setting is absent or opaque. */
    const char *materialized, *strategy, *partition, *event_time, *batch_size;
    struct strings unique_key, predicates;
    struct strings updated_columns, kept_columns; /* merge_update_columns and merge_exclude_columns */
    int64_t lookback;                             /* in batches; -1 if it is opaque */
    bool hides_match;                             /* the key, the strategy or a predicate is opaque */
    bool is_compiled;
    bool hooks;
    bool may_delete; /* by a hook, or by a statement that the template runs */

    struct {
        LIST_FIELDS(struct sql_gap);
    } gaps;               /* with no file */
    struct strings notes; /* each follows the file's name and a colon */
};

/* One for each way through the template that was tried. */
struct dbt_models {
    LIST_FIELDS(const struct dbt_model *);
};

/* None for plain SQL. */
struct dbt_models dbt_read_models(struct arena *arena, struct dbt_workspaces *workspaces,
                                  const struct script_source *source);
/* True unless its settings make it something else than incremental. */
bool dbt_may_be_incremental(const struct dbt_model *model);

#endif
