/* The cost model that best explains a project's timings. */
#ifndef LOCKSTEP_COST_FIT_H
#define LOCKSTEP_COST_FIT_H

#include "verifier/cost/breakeven.h"
#include "verifier/cost/timing.h"

#define GOOD_FIT 0.8 /* of r_squared */

struct line {
    double intercept, slope; /* neither is negative */
    double r_squared;        /* the share of the times' variance that it explains */
};

struct fit {
    const struct timings *timings;
    struct line lines[SIDES]; /* the incremental job's by changes, and the rebuild's by rows */
    /* What each row of the table adds to an incremental run. It is 0 unless it stands out from the noise. */
    double growth;
    size_t largest; /* table that was timed */
    bool conclusive;
    struct strings warnings;
};

void fit_timings(const struct timings *timings, struct arena *arena, struct fit *out);
double fit_predict(const struct fit *fit, enum side side, const struct timing *timing);
/* For a table of that many rows. F leaves out what the rebuild too pays to start, and takes in any growth. */
struct cost_model fit_model(const struct fit *fit, double rows);

#endif
