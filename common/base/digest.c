#include "common/base/digest.h"

#include <inttypes.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

const char *digest_take(struct arena *arena, struct buffer *text)
{
    uint64_t digest = XXH3_64bits(buffer_text(text), text->size);
    buffer_free(text);
    return arena_printf(arena, "%016" PRIx64, digest);
}
