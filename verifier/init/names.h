/* What the name of a table or a column suggests. LoadedAt, "Loaded at" and _loaded_at are all loaded_at here.
 * Lists of words have a space between. */
#ifndef LOCKSTEP_INIT_NAMES_H
#define LOCKSTEP_INIT_NAMES_H

#include "connectors/catalog.h"

bool name_is(const char *name, const char *names);
bool name_has(const char *name, const char *words);
bool name_ends(const char *name, const char *words);
/* True if the words of `part` stand together in the name, as in rb_fact_sales and fact_sales. */
bool name_holds(const char *name, const char *part);
/* What a table's rows are about: "order" for stg_orders and order_changes. */
const char *name_subject(struct arena *arena, const char *table);
/* True for order_id or order_no, of that subject. */
bool name_identifies(const char *column, const char *subject);

bool column_is_identifier(const struct table_column *column);
bool column_holds_times(const struct table_column *column);
/* True if it looks as if it only records when, or by which run, the row was written. */
bool column_is_audit(const struct table_column *column);
bool name_is_secret(const char *name);

#endif
