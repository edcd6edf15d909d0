/* Files of JSON objects: one a line, or in a list. Each object is a row, and each of its fields a column. */
#ifndef LOCKSTEP_FILES_JSON_H
#define LOCKSTEP_FILES_JSON_H

#include "connectors/cursor.h"
#include "connectors/files/listing.h"

/* The listing must outlive the cursor. */
int json_files_open(const struct listing *listing, struct cursor **out, struct error *err);

#endif
