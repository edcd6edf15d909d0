/* The sources of a first project: which tables they are, and rows to seed them with. */
#ifndef LOCKSTEP_PROJECT_INIT_SOURCES_H
#define LOCKSTEP_PROJECT_INIT_SOURCES_H

#include "verifier/project/guess.h"
#include "verifier/project/init.h"

struct init_source {
    const char *name;
    struct table table;
    int score;
    bool only_referred;     /* it is a source only because another refers to it */
    struct indexes parents; /* the source that each foreign key leads to, or NOT_FOUND */
};

struct init_sources {
    const struct init_options *options;
    struct connection *connection;
    struct arena *arena;
    LIST_FIELDS(struct init_source);
};

/* Takes those that the options name, or else guesses among `tables`; and adds the tables that they refer to.
 */
int init_choose_sources(struct init_sources *sources, const struct strings *tables,
                        const struct table *result, struct error *err);
/* Adds real rows as CSV: the first few, or for a table that other sources refer to, those that their seeds
 * need. */
int init_copy_seed(const struct init_sources *sources, const struct init_source *source, struct buffer *csv,
                   struct error *err);

#endif
