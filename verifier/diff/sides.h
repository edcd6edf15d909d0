/* Opening the two sides of a comparison. */
#ifndef LOCKSTEP_DIFF_SIDES_H
#define LOCKSTEP_DIFF_SIDES_H

#include "connectors/connector.h"
#include "connectors/files/files.h"
#include "verifier/diff/diff.h"
#include "verifier/diff/side.h"

struct sides_spec {
    struct side_spec sides[SIDES];
    const char *folder; /* that relative paths start from */
    const char *where;
    struct csv_options csv;
    /* Or NULL. These are used as they are, in whatever snapshot they have, and are left open. */
    struct connection *lent[SIDES];
};

struct relation {
    const char *label;
    const char *query;
    const char *identity; /* the same for two spellings of one table or query */
    enum side_kind kind;
    struct table table; /* of SIDE_TABLE */
};

/* Turns a table's name, a query or a .sql file into a query. */
int relation_resolve(struct connection *connection, const char *text, const char *folder, const char *where,
                     struct arena *arena, struct relation *out, struct error *err);

struct sides {
    struct diff_input inputs[SIDES];
    struct connection *connections[SIDES]; /* NULL for a file */
    struct relation relations[SIDES];
    bool is_lent[SIDES];
    bool one_database;
    bool identical; /* one file or relation, twice */
};

/* Two relations in one database are read in one snapshot where the engine can. Close them on failure too. */
int sides_open(const struct sides_spec *spec, struct arena *arena, struct sides *out, struct error *err);
/* Its two halves, between which the relations' queries may be changed. */
int sides_resolve(const struct sides_spec *spec, struct arena *arena, struct sides *out, struct error *err);
int sides_start(struct sides *sides, struct error *err);
/* Resolves just that side, in a zeroed struct. */
int sides_resolve_one(const struct sides_spec *spec, enum side side, struct arena *arena, struct sides *out,
                      struct error *err);
/* Puts the side and its label in front of the error, and returns -1. */
int side_blame(enum side side, const char *label, struct error *err);
/* The rows of a query that meet a condition. */
const char *query_where(struct arena *arena, const char *query, const char *condition);

void sides_warn_if_identical(const struct sides *sides, struct arena *arena, struct diff_result *result);
void sides_close(struct sides *sides);

#endif
