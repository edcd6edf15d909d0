/* What every file needs: the standard types, compiler hints and the documented limits. */
#ifndef LOCKSTEP_BASE_BASE_H
#define LOCKSTEP_BASE_BASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PRINTF_LIKE(format_at, values_at) __attribute__((format(printf, format_at, values_at)))
#define NEVER_NULL __attribute__((returns_nonnull))
#define ALWAYS_INLINE static inline __attribute__((always_inline))
#define NEVER_INLINE __attribute__((noinline)) static
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define MIN_OF(a, b) ((a) < (b) ? (a) : (b))
#define MAX_OF(a, b) ((a) > (b) ? (a) : (b))

#define KIB ((size_t)1024)
#define MIB (KIB * KIB)
#define NOT_FOUND SIZE_MAX

#define LIMIT_RECORD_BYTES (64 * MIB)
#define LIMIT_COLUMNS ((size_t)4096)
#define LIMIT_JSON_DEPTH 256
#define LIMIT_YAML_BYTES (4 * MIB)

#endif
