/* All the SQL of a project that a rig runs, a statement at a time, with the outline of each. */
#ifndef LOCKSTEP_TEST_REACH_PIECES_H
#define LOCKSTEP_TEST_REACH_PIECES_H

#include "verifier/sql/outline.h"
#include "verifier/test/model/model.h"
#include "verifier/test/reach/points.h"

/* What a rig runs: the project's own SQL, or a variant with as many statements. */
struct rig_sql {
    struct sql_statements setup, runs[SIDES];
    const char **results[SIDES]; /* a query for each */

    /* Of a variant with probes; otherwise NULL. */
    const struct watch_points *points;
    /* For each of the runs' statements: the point that counts its rows, or NOT_FOUND. */
    size_t *statement_points[SIDES];
};

enum piece_role { PIECE_OF_SETUP, PIECE_OF_RUN, PIECE_OF_RESULT };

struct piece {
    enum piece_role role;
    enum side side; /* unless it is of the setup */
    size_t index;   /* among the statements of the setup or the run, or among the results */
    const char *text;
    const char *own_start, *own_end; /* the part of that which the user wrote there */
    const char *file;                /* as the project file names it */
    size_t line;
    struct outline outline;
    bool serves[SIDES]; /* what the setup only does once, or defines for nobody, serves neither */
};

struct pieces {
    LIST_FIELDS(struct piece);
    const struct model *model;
    const struct tables *tables; /* of the setup */
    struct rig_sql plain;
};

struct pieces pieces_read(const struct model *model, const struct tables *tables, const struct rig_sql *sql,
                          struct arena *arena);
/* The plain SQL with another text for each piece that has one. */
struct rig_sql pieces_rewrite(const struct pieces *pieces, const char *const *texts, struct arena *arena);

bool piece_owns(const struct piece *piece, const struct site *site);
size_t piece_line_of(const struct piece *piece, size_t token);
/* A few words by which the user will know the site. */
const char *piece_describe(const struct piece *piece, const struct site *site, struct arena *arena);
/* On one line, and cut short if it is long. */
const char *piece_excerpt(const struct piece *piece, struct token_span span, struct arena *arena);

#endif
