/* PostgreSQL, through libpq. */
#ifndef LOCKSTEP_POSTGRES_H
#define LOCKSTEP_POSTGRES_H

#include "connectors/sandbox.h"

int postgres_connect(const char *url, const char *folder, struct connection **out, struct error *err);
int postgres_open_sandbox(const char *url, const struct sandbox_options *options, struct sandbox **out,
                          struct error *err);

/* Also for PostgreSQL reached through another driver. */
extern const struct dialect postgres_dialect;
int postgres_write_schema(struct connection *connection, const struct strings *names, struct buffer *out,
                          struct error *err);
extern const char postgres_deployed_query[];
extern const struct script_dialect postgres_script;

struct text_fields;

/* As pushdown's `join`. */
const char *postgres_join_fields(struct arena *arena, const struct text_fields *fields);

#endif
