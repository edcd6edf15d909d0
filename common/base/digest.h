/* A short name for a text. Ledgers store these, so a text must keep its digest in every release. */
#ifndef LOCKSTEP_BASE_DIGEST_H
#define LOCKSTEP_BASE_DIGEST_H

#include "common/base/arena.h"

/* Sixteen hex digits. Frees the buffer. */
NEVER_NULL const char *digest_take(struct arena *arena, struct buffer *text);

#endif
