#include "verifier/cost/breakeven.h"

/* Products of decimal fractions miss by a few bits, which must not turn "never" into a sliver. */
#define ROUNDING 1e-12

double model_rebuild_time(const struct cost_model *model)
{
    return model->rows * model->scan;
}

double model_incremental_time(const struct cost_model *model, double changed)
{
    return changed * model->rows * model->merge + model->fixed;
}

double model_breakeven(const struct cost_model *model)
{
    double rebuild = model_rebuild_time(model);
    if (model->fixed >= rebuild * (1 - ROUNDING))
        return 0;
    return model->merge > 0 ? (1 - model->fixed / rebuild) * model->scan / model->merge : 1;
}
