/* Which batches the errors come from. */
#ifndef LOCKSTEP_EXPLAIN_BATCHES_H
#define LOCKSTEP_EXPLAIN_BATCHES_H

#include "verifier/explain/explain.h"

/* Fails only on an interrupt. Whatever else stops it is noted among the limits. */
int find_batches(struct explanation *explanation, const struct explain_options *options, struct sides *sides,
                 struct error *err);

#endif
