/* A JSON object as a row: it gives a whole cell for each field, and the same cells each time. */
#include "common/values/packed.h"
#include "connectors/files/json/fields.h"
#include "fuzzers/fuzzer.h"

void fuzz(const char *data, size_t size, struct arena *arena)
{
    struct fields fields = {.arena = arena};
    struct field_scratch scratch = {0};
    struct buffer cells = {0}, again = {0};
    struct error err;
    const struct scan object = {data, data + size};
    if (fields_learn(&fields, object, 0, &scratch, &err) == 0 &&
        fields_pack(&fields, object, &scratch, &cells, &err) == 0) {
        size_t end = 0;
        for (size_t i = 0; i < fields.by_name.count; i++) {
            REQUIRE(end < cells.size);
            end += packed_size(cells.data + end);
        }
        REQUIRE(end == cells.size);
        REQUIRE(fields_pack(&fields, object, &scratch, &again, &err) == 0 && same_bytes(&cells, &again));
    }
    buffer_free(&cells);
    buffer_free(&again);
    field_scratch_free(&scratch);
}
