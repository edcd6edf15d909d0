/* Histories that are kept where every worker can read them, so that a task need only point at one. Make it
 * before the workers are forked. Only their parent adds to it. */
#ifndef LOCKSTEP_TEST_CAMPAIGN_SHELF_H
#define LOCKSTEP_TEST_CAMPAIGN_SHELF_H

#include "verifier/test/history/history.h"

struct shelf {
    char *bytes;
    size_t used;
};

/* A size of 0 is no history. */
struct shelved {
    size_t offset, size;
};

int shelf_open(struct shelf *out, struct error *err);
/* Accepts a zeroed one. */
void shelf_close(struct shelf *shelf);
/* Gives no history once the shelf is full. */
struct shelved shelf_put(struct shelf *shelf, const struct history *history);
struct history shelf_take(const struct shelf *shelf, struct shelved place, struct arena *arena);

#endif
