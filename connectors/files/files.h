/* Rows from files: one file, a folder of them, or those that a pattern matches. */
#ifndef LOCKSTEP_FILES_H
#define LOCKSTEP_FILES_H

#include "connectors/files/csv/csv.h"

/* A failure to open, for there is no file or, in JSON, no object. Some callers take that as no rows. */
#define FILES_HOLD_NOTHING (-2)

/* The options are for delimited text. "-" is standard input. The caller closes *out. Returns 0, or -1, or
 * FILES_HOLD_NOTHING. */
int files_open(const char *path, const struct csv_options *options, struct cursor **out, struct error *err);

/* True if the name ends as a data file's does. */
bool files_have_extension(const char *path);

#endif
