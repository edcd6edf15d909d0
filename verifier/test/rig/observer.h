/* Someone who looks on while a SQL job runs. */
#ifndef LOCKSTEP_TEST_RIG_OBSERVER_H
#define LOCKSTEP_TEST_RIG_OBSERVER_H

#include "connectors/connector.h"
#include "verifier/diff/surrogates.h"

struct observer {
    /* On the job's own connection, before its first statement and after each that succeeds. */
    void (*see_progress)(struct observer *observer, struct connection *connection, size_t statements_done);
    /* The result is about to be held against the rebuild. */
    void (*see_comparison)(struct observer *observer);
    /* The job's results have been read. They hold nothing unless another result goes through this one. */
    void (*see_surrogates)(struct observer *observer, const char *result,
                           const struct surrogates *surrogates);
};

#endif
