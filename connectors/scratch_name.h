/* In a warehouse, each run has schemas of its own. SQL calls the first by this name, and any others by this
 * name with an underscore and more after it. The sandbox puts the real names in. */
#ifndef LOCKSTEP_SCRATCH_NAME_H
#define LOCKSTEP_SCRATCH_NAME_H

#include <stdbool.h>
#include <string.h>
#include <strings.h>

#define SCRATCH_NAME "lockstep_scratch"
#define SCRATCH_NAME_SIZE (sizeof SCRATCH_NAME - 1)

static inline bool is_scratch_name(const char *name)
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";
    if (strncasecmp(name, SCRATCH_NAME, SCRATCH_NAME_SIZE) != 0)
        return false;
    const char *rest = name + SCRATCH_NAME_SIZE;
    return !*rest || (*rest == '_' && !rest[strspn(rest, plain)]);
}

#endif
