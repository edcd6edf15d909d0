/* cmocka, with what it needs included first. */
#ifndef LOCKSTEP_TESTS_UNIT_H
#define LOCKSTEP_TESTS_UNIT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "common/base/random.h"
#include "common/os/file.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* Words about all the tests in a file, which tests/run reads from the source: see declarations.sh. */
#define ALL_TESTS(words) _Static_assert(sizeof(words) > 1, "it declares nothing")

#define TEST(name) static void name(void **state __attribute__((unused)))

/* A path that reads as a plain file with these contents, until the descriptor is closed. */
static inline const char *scratch_file(struct arena *arena, const struct buffer *contents, int *fd)
{
    *fd = file_open_nameless();
    assert_true(*fd >= 0);
    assert_int_equal(file_write_at(*fd, contents->data, contents->size, 0), 0);
    return arena_printf(arena, "/dev/fd/%d", *fd);
}

#endif
