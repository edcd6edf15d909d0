/* When an incremental run is cheaper than a rebuild. With S rows, of which a share D changes, a rebuild costs
 * S·c and an incremental run D·S·c' + F. Times are in seconds. */
#ifndef LOCKSTEP_COST_BREAKEVEN_H
#define LOCKSTEP_COST_BREAKEVEN_H

struct cost_model {
    double rows, scan, merge, fixed; /* S, c, c' and F */
};

double model_rebuild_time(const struct cost_model *model);
double model_incremental_time(const struct cost_model *model, double changed);
/* Incremental wins while D is less than this. It is 0 for never, and 1 or more for always. */
double model_breakeven(const struct cost_model *model);

#endif
