/* A row of binary COPY is refused, or gives cells that can be split again and read. The input is a byte that
 * chooses the type of both columns, and then a message. */
#include "connectors/postgres/binary.h"
#include "fuzzers/fuzzer.h"

#define WIDTH 2

static void read_back(struct record_block *block, const uint32_t bounds[WIDTH], struct arena *arena)
{
    const struct record_format format = {.width = WIDTH, .packed = true};
    struct error err;
    REQUIRE(records_split_all(&format, block, &err) == 0 && block->count == 1);
    char *room = ARENA_ARRAY(arena, char, record_room(block));
    for (size_t i = 0; i < WIDTH; i++) {
        REQUIRE(block->bounds[i + 1] == bounds[i]);
        const struct value cell = record_cell(&format, block, 0, i, &room);
        REQUIRE(cell.kind != VALUE_NUMBER || cell.size);
    }
}

void fuzz(const char *data, size_t size, struct arena *arena)
{
    static const Oid known[] = {OID_BOOL, OID_INT2,      OID_INT4,        OID_INT8,    OID_FLOAT4, OID_FLOAT8,
                                OID_DATE, OID_TIMESTAMP, OID_TIMESTAMPTZ, OID_NUMERIC, OID_TEXT};
    if (!size)
        return;
    const Oid type = known[(unsigned char)*data % COUNT_OF(known)], types[WIDTH] = {type, type};
    struct binary_reader reader = {types, WIDTH, .has_started = (unsigned char)*data < 128};
    struct record_block block = {0};
    uint32_t bounds[WIDTH];
    if (binary_read(&reader, data + 1, size - 1, &block.bytes, bounds) == BINARY_ROW)
        read_back(&block, bounds, arena);
    record_block_free(&block);
}
