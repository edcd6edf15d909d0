/* A table's rows as the contents of a file, as a sender of files would write them. */
#ifndef LOCKSTEP_FILES_WRITER_H
#define LOCKSTEP_FILES_WRITER_H

#include "connectors/catalog.h"
#include "connectors/rows.h"

enum written_format { WRITTEN_CSV, WRITTEN_JSONL, WRITTEN_PARQUET };

/* Each is also its files' extension. Ends with NULL. */
extern const char *const written_format_names[];

/* The rows have the table's columns. Returns 0, or -1, or 1 with the error set if a value does not fit its
 * type.
 */
int files_write_rows(enum written_format format, const struct table *table, const struct rows *rows,
                     struct buffer *out, struct error *err);

#endif
