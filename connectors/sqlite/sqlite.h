/* SQLite, as a file to read and as a sandbox. */
#ifndef LOCKSTEP_SQLITE_H
#define LOCKSTEP_SQLITE_H

#include "connectors/sandbox.h"

/* Call it before any other use of SQLite. */
void sqlite_stop_on_exhaustion(void);

int sqlite_connect(const char *url, const char *folder, struct connection **out, struct error *err);
int sqlite_open_sandbox(const char *url, const struct sandbox_options *options, struct sandbox **out,
                        struct error *err);

/* Also for SQLite reached through another driver. */
extern const struct dialect sqlite_dialect;
/* For a connection that is not this connector's own. */
extern const struct check_dialect sqlite_checks_without_functions;
/* What a column declared as `type_name`, which may be NULL, is meant to hold. */
void sqlite_type_column(const char *type_name, struct column *column);

#endif
