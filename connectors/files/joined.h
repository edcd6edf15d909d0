/* Many files as one result. Columns are matched by name, and folders named name=value give further ones. */
#ifndef LOCKSTEP_FILES_JOINED_H
#define LOCKSTEP_FILES_JOINED_H

#include "connectors/cursor.h"
#include "connectors/files/listing.h"

/* Parts that one cursor reads, each by its place in the listing. */
struct part_groups {
    LIST_FIELDS(struct indexes);
};

/* The first member of each format's own struct. */
struct part_reader {
    const struct listing *listing;
    struct part_groups groups;
    uint64_t expected_rows;
    /* One group is open at a time, and may be opened again. If part_reader_numbers says so, the cursor has a
     * last column with each row's place in the group. */
    int (*open)(struct part_reader *reader, size_t group, struct cursor **out, struct error *err);
    void (*close)(struct part_reader *reader); /* optional */
    struct arena arena;
};

static inline bool part_reader_numbers(const struct part_reader *reader, size_t group)
{
    return reader->listing->has_values && reader->groups.items[group].count > 1;
}

/* Accepts NULL. */
void part_reader_free(struct part_reader *reader);

/* Takes the reader over, on failure too. The listing must outlive the cursor. */
int joined_open(struct part_reader *reader, struct cursor **out, struct error *err);
/* Starts again from the first row. */
void joined_rewind(struct cursor *base);

#endif
