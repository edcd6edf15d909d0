/* A project's live results, opened in turn. Those of one database are read in one snapshot where the engine
 * can hold one, and a column under `through` comes out as the text of diff/surrogates.h.
 *
 *     live_results_open(project, arena, &live, err);
 *     EACH_RESULT (one, live.project) {
 *         live_results_resolve(&live, one, &sides, err);
 *         live_results_start(&live, one, &sides, err);
 *         diff_run(sides.inputs, …);
 *         sides_close(&sides);
 *     }
 *     live_results_close(&live);
 *
 * A project without `results` goes the same way, and takes a new snapshot at each start. */
#ifndef LOCKSTEP_LIVE_RESULTS_H
#define LOCKSTEP_LIVE_RESULTS_H

#include "verifier/diff/surrogates.h"
#include "verifier/live/live.h"

/* One side of a result that has a surrogate, whatever its `where`. Keys are in the canonical form in which
 * the result's own comparison holds them. */
struct live_dimension {
    struct surrogates surrogates;
    struct map keys; /* from a surrogate to the cells of its key */
};

struct live_results {
    const struct project *project;         /* with the `through` and the order that foreign keys imply */
    struct connection *connections[SIDES]; /* NULL where all sides are files, and without `results` */
    struct csv_options csv;                /* may be set once it is open */
    struct arena *arena;
    struct dimension_pair *dimensions; /* for each result */
};

/* The project with what the live catalog's foreign keys imply. It takes no snapshot. */
int live_project(const struct project *project, struct arena *arena, const struct project **out,
                 struct error *err);

/* Close it on failure too. */
int live_results_open(const struct project *project, struct arena *arena, struct live_results *out,
                      struct error *err);
void live_results_close(struct live_results *results);

/* In all that follows, `one` is a result of results->project, or a copy of one with another `where`. */

/* As sides_resolve and sides_start, between which the relations' queries may be changed. Only one result's
 * sides can be started at a time. Call sides_close on failure too. */
int live_results_resolve(struct live_results *results, const struct project *one, struct sides *out,
                         struct error *err);
int live_results_start(struct live_results *results, const struct project *one, struct sides *sides,
                       struct error *err);
/* Puts the result's name in front of the error, if it has one, and returns -1. */
int live_results_blame(const struct project *one, struct error *err);

/* Reads the dimensions that its columns go through, unless they have been read. No cursor may be open on the
 * connections. Starting a result does this, and all that follows needs it done. */
int live_results_read_dimensions(struct live_results *results, const struct project *one, struct error *err);
/* The same for one result that has a surrogate. */
int live_results_read_dimension(struct live_results *results, const struct project *dimension,
                                struct error *err);
struct live_dimension *live_results_dimension(const struct live_results *results,
                                              const struct project *dimension, enum side side);

/* Wraps a cursor of rows like that side's, from any connection. Those of the columns under `through` that it
 * has, by that side's names, are translated. The new cursor owns the old, and is the old if there are none.
 */
NEVER_NULL struct cursor *live_results_translate(const struct live_results *results,
                                                 const struct project *one, enum side side,
                                                 struct cursor *cursor);

/* As surrogates_translate, for a cell as any cursor gives it. */
struct value live_dimension_translate(const struct live_dimension *dimension, const struct value *surrogate,
                                      struct arena *arena);
/* A cell for each name of the dimension's key, or NULL unless it names just one row. A part of the key that
 * is itself under `through` is its translation. */
const struct value *live_dimension_key(const struct live_dimension *dimension, const struct value *surrogate);

#endif
