/* Trino, over its HTTP protocol, with libcurl. */
#ifndef LOCKSTEP_TRINO_H
#define LOCKSTEP_TRINO_H

#include "connectors/connector.h"

int trino_connect(const char *url, const char *folder, struct connection **out, struct error *err);
int trino_open_sandbox(const char *url, const struct sandbox_options *options, struct sandbox **out,
                       struct error *err);

#ifdef WITH_TRINO
#define TRINO_CONNECT trino_connect
#define TRINO_OPEN_SANDBOX trino_open_sandbox
#else
#define TRINO_CONNECT NULL
#define TRINO_OPEN_SANDBOX NULL
#endif

#endif
