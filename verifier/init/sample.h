/* A bounded look at a live table's rows, and what they show. None of it is proof. */
#ifndef LOCKSTEP_INIT_SAMPLE_H
#define LOCKSTEP_INIT_SAMPLE_H

#include "verifier/init/inventory.h"

#define SAMPLE_ROWS ((size_t)5000)

struct sample {
    const struct table *table;
    struct rows rows; /* a cell for each column; those of JSON and bytes are NULL */
    bool is_whole;    /* the table has no more */
};

/* The last rows by the primary key, or else the first that come. It has none if they cannot be read. */
NEVER_NULL const struct sample *sample_of(struct inventory *inventory, struct live_table *table);

/* NULL for NULL. */
const char *sample_text(const struct sample *sample, size_t row, const char *column);
/* How many different combinations the columns hold. */
size_t sample_distinct(const struct sample *sample, const struct strings *columns);
/* The first `most` different values, without NULL. */
struct strings sample_values(const struct sample *sample, const char *column, size_t most,
                             struct arena *arena);
/* True unless the child has a value, other than NULL, that the parent is known to lack. */
bool sample_is_within(const struct sample *child, const char *column, const struct sample *parent,
                      const char *key);

#endif
