#include "verifier/test/campaign/shelf.h"

#include "verifier/test/campaign/wire.h"

#include <sys/mman.h>

/* Only what is used takes memory. */
#define SHELF_SIZE (32 * MIB)

int shelf_open(struct shelf *out, struct error *err)
{
    void *bytes = mmap(NULL, SHELF_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    *out = (struct shelf){0};
    if (bytes == MAP_FAILED)
        return FAIL_SYSTEM(err, "Raise the limit on memory.", "cannot make room for histories");
    out->bytes = bytes;
    return 0;
}

void shelf_close(struct shelf *shelf)
{
    if (shelf->bytes)
        munmap(shelf->bytes, SHELF_SIZE);
    *shelf = (struct shelf){0};
}

struct shelved shelf_put(struct shelf *shelf, const struct history *history)
{
    struct buffer packed = {0};
    struct shelved place = {shelf->used};
    wire_pack_history(history, &packed);
    if (packed.size <= SHELF_SIZE - shelf->used) {
        memcpy(shelf->bytes + shelf->used, packed.data, packed.size);
        shelf->used += place.size = packed.size;
    }
    buffer_free(&packed);
    return place;
}

struct history shelf_take(const struct shelf *shelf, struct shelved place, struct arena *arena)
{
    return wire_unpack_history(&(struct buffer){.data = shelf->bytes + place.offset, .size = place.size},
                               arena);
}
