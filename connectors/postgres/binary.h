/* Rows of COPY in binary format, as packed cells. The server spends far less on those than on text. */
#ifndef LOCKSTEP_POSTGRES_BINARY_H
#define LOCKSTEP_POSTGRES_BINARY_H

#include "connectors/postgres/internal.h"

/* Any other type must be sent as text. */
bool binary_is_known(Oid type);

/* Set the first two, and leave the rest zero. */
struct binary_reader {
    const Oid *types;
    size_t width;
    bool has_started; /* the header has been read */
};

enum binary_step { BINARY_DAMAGED, BINARY_ROW, BINARY_END };

/* Adds the row that one message holds to `out`, and writes where each of its cells ends, as a block's bounds
 * do. */
enum binary_step binary_read(struct binary_reader *reader, const char *message, size_t size,
                             struct buffer *out, uint32_t *bounds);

#endif
