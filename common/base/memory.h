/* Allocation that never returns NULL. No verdict can be reached without the memory, so running out goes
 * straight to one handler, which reports it and ends the process. */
#ifndef LOCKSTEP_BASE_MEMORY_H
#define LOCKSTEP_BASE_MEMORY_H

#include "common/base/base.h"

#include <stdlib.h>

/* For a failure that no caller could come back from. The handler must not return, or allocate. Without one,
 * the program aborts. The message needs no escapes in JSON. */
typedef void abandon_handler(const char *message, const char *hint);
void on_abandoning(abandon_handler *handler);
_Noreturn void abandon_program(const char *message, const char *hint);
_Noreturn void memory_exhausted(void);

/* Stops freed memory going back to the system, for work that allocates the same again thousands of times. */
void memory_keep_freed(void);

/* Release all of these with free(). */
NEVER_NULL void *memory_zeroed(size_t count, size_t size);
NEVER_NULL void *memory_resize(void *memory, size_t count, size_t size);
NEVER_NULL char *memory_copy_text(const char *text);

/* Zeroed pages for a large table that is touched at random; huge pages where the system has them. */
NEVER_NULL void *memory_map(size_t size);
void memory_unmap(void *memory, size_t size);

#endif
