/* What the libFuzzer targets share. */
#ifndef LOCKSTEP_FUZZER_H
#define LOCKSTEP_FUZZER_H

#include "common/os/file.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define REQUIRE(condition)                                                                                   \
    ((condition) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #condition), abort()))

/* Each target has one. The data ends in a NUL. */
void fuzz(const char *data, size_t size, struct arena *arena);

/* A path that reads as a plain file with that data, until the next call. */
const char *fuzz_file(struct arena *arena, const char *data, size_t size);
/* Empties a folder that is the fuzzer's own, and gives its path. */
const char *fuzz_folder(struct arena *arena);
/* Gives the file's path. */
const char *fuzz_write(struct arena *arena, const char *folder, const char *name, const char *text);
/* The parts of the text between separators. There is at least one. */
struct strings fuzz_split(struct arena *arena, const char *text, char separator);

static inline bool same_bytes(const struct buffer *a, const struct buffer *b)
{
    return a->size == b->size && (!a->size || memcmp(a->data, b->data, a->size) == 0);
}

#endif
