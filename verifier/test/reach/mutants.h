/* The job with one fault put in on purpose. Each has as many statements as the job, so that a history crashes
 * it at the same places. */
#ifndef LOCKSTEP_TEST_REACH_MUTANTS_H
#define LOCKSTEP_TEST_REACH_MUTANTS_H

#include "verifier/test/reach/pieces.h"

struct mutant {
    const char *file;
    size_t line;
    const char *change, *text; /* "> for >=", and the SQL as it was */
    struct rig_sql sql;
    bool changes_setup;
    bool needs_interruption; /* an uninterrupted run cannot tell it from the job */
};

struct mutants {
    LIST_FIELDS(struct mutant);
    /* Views and routines that were left alone, since the rebuild would have the fault too. */
    struct strings shared;
};

struct mutants mutants_make(const struct pieces *pieces, struct arena *arena);

#endif
