/* Someone who looks on while a SQL job runs. */
#ifndef LOCKSTEP_TEST_RIG_OBSERVER_H
#define LOCKSTEP_TEST_RIG_OBSERVER_H

#include "connectors/connector.h"

struct observer {
    /* On the job's own connection, before its first statement and after each that succeeds. */
    void (*see_progress)(struct observer *observer, struct connection *connection, size_t statements_done);
    /* The result is about to be held against the rebuild. */
    void (*see_comparison)(struct observer *observer);
};

#endif
