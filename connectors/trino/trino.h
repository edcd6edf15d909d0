/* Trino, over its HTTP protocol, with libcurl. */
#ifndef LOCKSTEP_TRINO_H
#define LOCKSTEP_TRINO_H

#include "connectors/connector.h"

int trino_connect(const char *url, const char *folder, struct connection **out, struct error *err);

#ifdef WITH_TRINO
#define TRINO_CONNECT trino_connect
#else
#define TRINO_CONNECT NULL
#endif

#endif
