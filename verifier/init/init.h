/* Writing a first project from a live database, which is only read, or from a dbt project. */
#ifndef LOCKSTEP_INIT_INIT_H
#define LOCKSTEP_INIT_INIT_H

#include "verifier/project/project.h"

struct init_options {
    bool is_dbt;         /* then `tables` is its selection, and the URL may be NULL */
    const char *sandbox; /* for dbt; NULL: the one that suits it */
    const char *url;
    struct strings tables;      /* the results; if none, those that the job keeps */
    struct strings jobs[SIDES]; /* files, routines or calls, in the order that they run */
    const char *path;           /* of the project file; the others go beside it */
    struct strings sources;     /* if none, they are found or guessed */
    size_t seed_rows;           /* real rows to copy from each source; 0 for none */
};

/* What a table was taken for. */
struct init_table {
    const char *name, *part, *detail;
};

struct init_result {
    struct strings files, sources, results, routines;
    struct strings to_fill; /* files that hold only a comment */
    struct strings notes;   /* what was left out, or taken for granted */
    struct {
        LIST_FIELDS(struct init_table);
    } tables;
};

/* Overwrites nothing: if any of its files exists, it writes none. */
int project_init(const struct init_options *options, struct arena *arena, struct init_result *out,
                 struct error *err);

#endif
