/* A file of SQL, or a dbt model, as the statements that would run. */
#ifndef LOCKSTEP_DBT_MODEL_SCRIPT_H
#define LOCKSTEP_DBT_MODEL_SCRIPT_H

#include "verifier/dbt/model.h"

/* Adds its statements, parsed. The model is NULL for plain SQL. */
void dbt_read_script(struct arena *arena, const struct script_source *source, const struct dbt_model *model,
                     struct statements *out);
/* The text, with each name that lint made up replaced by what the user wrote. */
const char *dbt_as_written(struct arena *arena, const struct dbt_model *model, const char *text);

#endif
