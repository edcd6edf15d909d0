/* What a live source's roles say about its rows, as SQL. */
#ifndef LOCKSTEP_SHADOW_SOURCE_ROLES_H
#define LOCKSTEP_SHADOW_SOURCE_ROLES_H

#include "verifier/live/live.h"

/* The condition that a row is labelled with that operation. */
const char *source_has_label(const struct live_source *source, enum operation operation);
/* The condition that a row takes one away. */
const char *source_is_gone(const struct live_source *source);
/* The columns in which a row that is sent again equals the first. */
struct strings source_change_identity(const struct live_source *source);
/* The column that grows whenever a row is written, or NULL. */
const struct table_column *source_stamp(const struct live_source *source);
/* True for any column with a role that could make it the stamp. */
bool source_is_stamp(const struct live_source *source, const struct table_column *column);
/* The greatest of `name`, which holds values of the stamp. */
const char *source_newest(const struct live_source *source, const struct table_column *stamp,
                          const char *name);

#endif
