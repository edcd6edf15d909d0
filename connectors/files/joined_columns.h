/* Matching the columns of many files by name. */
#ifndef LOCKSTEP_FILES_JOINED_COLUMNS_H
#define LOCKSTEP_FILES_JOINED_COLUMNS_H

#include "connectors/cursor.h"
#include "connectors/files/listing.h"

struct joined_column {
    struct column column;
    size_t parts; /* that have it */
    bool has_several_types;
};

struct joined_columns {
    LIST_FIELDS(struct joined_column);
};

/* Adds the columns of that many parts. Gives the place of each among the joined ones. */
struct indexes joined_columns_add(struct joined_columns *joined, const struct column *columns, size_t count,
                                  size_t parts, struct arena *arena);
/* The place of a folder's column. `own` has those of the columns in the part itself. */
size_t joined_columns_add_folder(struct joined_columns *joined, const char *name, const struct indexes *own,
                                 struct arena *arena);
/* Adds a notice of the columns that differ from file to file. */
void joined_columns_note(const struct joined_columns *joined, size_t parts, struct cursor *cursor);

#endif
