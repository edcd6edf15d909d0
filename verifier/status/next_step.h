/* Of all that the gate asks for, the one thing to do first. */
#ifndef LOCKSTEP_STATUS_NEXT_STEP_H
#define LOCKSTEP_STATUS_NEXT_STEP_H

#include "verifier/status/standing.h"

/* A sentence or two that can be read without the checklist. */
NEVER_NULL const char *next_step_of(const struct standing *standing, struct arena *arena);

#endif
