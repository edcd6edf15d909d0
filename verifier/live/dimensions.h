/* What results.c keeps of each result, for dimensions.c to fill. */
#ifndef LOCKSTEP_LIVE_DIMENSIONS_H
#define LOCKSTEP_LIVE_DIMENSIONS_H

#include "verifier/live/results.h"

enum dimension_state { DIMENSION_UNREAD, DIMENSION_BEING_READ, DIMENSION_READ };

struct dimension_pair {
    enum dimension_state state;
    struct live_dimension sides[SIDES];
};

#endif
