/* Puts the statements of each routine that a job calls before the call, so that the rules see one script. */
#ifndef LOCKSTEP_LINT_CALLS_H
#define LOCKSTEP_LINT_CALLS_H

#include "verifier/lint/job.h"
#include "verifier/sql/routines.h"

struct known_routine {
    struct routine routine;
    bool is_in_job; /* it is defined in a file that is being linted, and not in a schema */
    bool was_read, is_being_read;
};

/* A zeroed struct knows none. */
struct routines {
    LIST_FIELDS(struct known_routine *);
    size_t calls; /* that were followed so far */
};

/* For a statement of a schema: only takes note of a routine that it defines. */
void calls_learn(struct routines *routines, struct arena *arena, const struct statement *statement);
/* Adds the statement to the job and to its schema, after all that it calls. */
void calls_add(struct routines *routines, struct lint_job *job, struct statement *statement);
/* Adds its body, as if it had been called with arguments that are not known. */
void calls_add_routine(struct routines *routines, struct lint_job *job, struct known_routine *known);

#endif
