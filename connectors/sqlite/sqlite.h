/* SQLite, as a file to read and as a sandbox. */
#ifndef LOCKSTEP_SQLITE_H
#define LOCKSTEP_SQLITE_H

#include "connectors/sandbox.h"

/* Call it before any other use of SQLite. */
void sqlite_stop_on_exhaustion(void);

int sqlite_connect(const char *url, const char *folder, struct connection **out, struct error *err);
int sqlite_open_sandbox(const char *url, const struct sandbox_options *options, struct sandbox **out,
                        struct error *err);

/* Fails if reading the live file would lock its owner out. The answer holds until the guard is closed, which
 * may be once a connection has read from the file. Closing accepts NULL. */
struct wal_guard;
int wal_guard_open(const char *path, struct wal_guard **out, struct error *err);
void wal_guard_close(struct wal_guard *guard);

/* Also for SQLite reached through another driver. */
extern const struct dialect sqlite_dialect;
int sqlite_write_schema(struct connection *connection, const struct strings *names, struct buffer *out,
                        struct error *err);
extern const char sqlite_deployed_query[];
extern const struct script_dialect sqlite_script;
/* For a connection that is not this connector's own. */
extern const struct check_dialect sqlite_checks_without_functions;
/* What a column declared as `type_name`, which may be NULL, is meant to hold. */
void sqlite_type_column(const char *type_name, struct column *column);
int sqlite_describe(struct connection *connection, const struct table_name *name, struct arena *arena,
                    struct table *out, struct error *err);

#endif
