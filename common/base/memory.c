#include "common/base/memory.h"

#include <string.h>
#include <sys/mman.h>
#ifdef __GLIBC__
#include <malloc.h>
#endif

static abandon_handler *chosen_handler;

void on_abandoning(abandon_handler *handler)
{
    chosen_handler = handler;
}

_Noreturn void abandon_program(const char *message, const char *hint)
{
    if (chosen_handler)
        chosen_handler(message, hint);
    abort();
}

_Noreturn void memory_exhausted(void)
{
    abandon_program("out of memory", "Lower --memory, or run it where there is more.");
}

void memory_keep_freed(void)
{
#ifdef __GLIBC__
    mallopt(M_TRIM_THRESHOLD, (int)(64 * MIB));
    mallopt(M_MMAP_THRESHOLD, (int)(4 * MIB));
#endif
}

void *memory_zeroed(size_t count, size_t size)
{
    void *memory = calloc(MAX_OF(count, 1), MAX_OF(size, 1));
    if (!memory)
        memory_exhausted();
    return memory;
}

void *memory_resize(void *memory, size_t count, size_t size)
{
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes))
        memory_exhausted();
    void *resized = realloc(memory, bytes ? bytes : 1);
    if (!resized)
        memory_exhausted();
    return resized;
}

char *memory_copy_text(const char *text)
{
    size_t size = strlen(text) + 1;
    return memcpy(memory_resize(NULL, size, 1), text, size);
}

/* Below this, a mapping costs more than it saves. */
#define SMALLEST_MAPPING MIB

void *memory_map(size_t size)
{
    if (size < SMALLEST_MAPPING)
        return memory_zeroed(size, 1);
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED || !memory)
        memory_exhausted();
#ifdef MADV_HUGEPAGE
    madvise(memory, size, MADV_HUGEPAGE);
#endif
    return memory;
}

void memory_unmap(void *memory, size_t size)
{
    if (size < SMALLEST_MAPPING)
        free(memory);
    else if (memory)
        munmap(memory, size);
}
