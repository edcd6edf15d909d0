/* Guessing from names, types and a sample how a source gets its changes, and what its columns are for. */
#ifndef LOCKSTEP_INIT_GUESS_H
#define LOCKSTEP_INIT_GUESS_H

#include "verifier/init/sample.h"
#include "verifier/project/project.h"

struct source_guess {
    enum delivery delivery;
    const char *why; /* that delivery */
    struct strings key;
    const char *roles[ROLES];
    const char *operation_labels[OPERATIONS]; /* those seen; without one for insert, they are not known */
    /* How far a new row was seen behind those before it; UNBOUNDED if that cannot be told. */
    int64_t lateness;
};

struct source_guess guess_source(struct inventory *inventory, struct live_table *table);
/* By name and type alone; ROLES for none. */
enum role guess_role(const struct table_column *column);
/* How likely the table is to feed the result; 0 or less if it is not. */
int guess_feeds(const struct live_table *candidate, const struct table *result);

#endif
