/* A digest of all of a query's rows, in any order, that is the same in every run. */
#ifndef LOCKSTEP_DIFF_QUERY_DIGEST_H
#define LOCKSTEP_DIFF_QUERY_DIGEST_H

#include "connectors/connector.h"

/* An engine that can hash the rows does so, and the digest then has "md5:" in front. */
int query_digest(struct connection *connection, const char *query, struct arena *arena, const char **out,
                 struct error *err);

#endif
