/* The moments at which a calendar turns: ends of months and years, dates that the SQL names, and clock
 * changes in each zone that it names. */
#ifndef LOCKSTEP_TEST_MODEL_EDGES_H
#define LOCKSTEP_TEST_MODEL_EDGES_H

#include "verifier/test/model/times.h"

/* Sets model->edges, from some years before the seed to some years after today. */
void edges_learn(struct model *model, struct arena *arena);
/* The times on either side of an edge at which a job may go wrong, in order, on the field's clock. */
struct instants edge_times(const struct model *model, const struct edge *edge, const struct time_style *style,
                           struct arena *arena);
void instants_sort(struct instants *instants);

#endif
