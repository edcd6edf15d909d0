/* Guessing from names and types which tables feed a result, and what their columns are for. */
#ifndef LOCKSTEP_PROJECT_GUESS_H
#define LOCKSTEP_PROJECT_GUESS_H

#include "connectors/catalog.h"
#include "verifier/project/project.h"

struct source_guess {
    enum delivery delivery;
    const char *why; /* that delivery */
    struct strings key;
    const char *roles[ROLES];
};

struct source_guess guess_source(const struct table *table, struct arena *arena);
/* How likely the table is to feed the result; 0 or less if it is not. */
int guess_feeds(const char *name, const struct table *table, const struct table *result);
/* True for a column that looks as if it only records when the row was written. */
bool guess_is_audit(const struct table_column *column);

#endif
