/* A sandbox for jobs that read and write only files. */
#ifndef LOCKSTEP_FILES_SANDBOX_H
#define LOCKSTEP_FILES_SANDBOX_H

#include "connectors/sandbox.h"

int files_open_sandbox(const char *url, const struct sandbox_options *options, struct sandbox **out,
                       struct error *err);

#endif
