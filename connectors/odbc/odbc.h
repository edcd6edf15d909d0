/* Any engine with an ODBC driver, through unixODBC. */
#ifndef LOCKSTEP_ODBC_H
#define LOCKSTEP_ODBC_H

#include "connectors/sandbox.h"

int odbc_connect(const char *url, const char *folder, struct connection **out, struct error *err);
int odbc_open_sandbox(const char *url, const struct sandbox_options *options, struct sandbox **out,
                      struct error *err);

#ifdef WITH_ODBC
#define ODBC_CONNECT odbc_connect
#define ODBC_OPEN_SANDBOX odbc_open_sandbox
#else
#define ODBC_CONNECT NULL
#define ODBC_OPEN_SANDBOX NULL
#endif

#endif
