#include "verifier/cost/fit.h"

#include <math.h>

#define NOISE_SECONDS 0.001

struct sample {
    double x, y, seconds; /* y is the part of the seconds that is to be explained */
};

struct samples {
    LIST_FIELDS(struct sample);
};

/* Noise grows with the time taken, so short runs weigh more: they are what fixes the intercept. */
static double weight_of(const struct sample *sample)
{
    return 1 / fmax(sample->seconds, 1e-6);
}

static double explained_by(const struct line *line, const struct samples *samples)
{
    double mean = 0, total = 0, residual = 0;
    LIST_EACH (sample, samples)
        mean += sample->seconds / (double)samples->count;
    LIST_EACH (sample, samples) {
        total += pow(sample->seconds - mean, 2);
        residual += pow(sample->y - line->intercept - line->slope * sample->x, 2);
    }
    return total > 0 ? fmax(1 - residual / total, 0) : 0;
}

static struct line least_squares(const struct samples *samples)
{
    double count = 0, x = 0, y = 0, xx = 0, xy = 0;
    LIST_EACH (sample, samples) {
        double weight = weight_of(sample);
        count += weight;
        x += weight * sample->x;
        y += weight * sample->y;
        xx += weight * sample->x * sample->x;
        xy += weight * sample->x * sample->y;
    }
    double spread = count * xx - x * x;
    struct line line = {.slope = spread > 0 ? fmax((count * xy - x * y) / spread, 0) : 0};
    line.intercept = count > 0 ? (y - line.slope * x) / count : 0;
    if (line.intercept < 0)
        line = (struct line){.slope = xx > 0 ? fmax(xy / xx, 0) : 0};
    line.r_squared = explained_by(&line, samples);
    return line;
}

/* Batches of one size should take one time, whatever the table. A rise counts if it is steady, is above the
 * noise, and either doubles the time or is a fair part of what a rebuild would add. */
static double find_growth(const struct fit *fit, struct arena *arena)
{
    struct samples samples = {0};
    double largest = 0;
    LIST_EACH (timing, &fit->timings->sides[INCREMENTAL]) {
        if (timing->changes != SMALL_BATCH)
            continue;
        LIST_ADD(arena, &samples, (struct sample){(double)timing->rows, timing->seconds, timing->seconds});
        largest = fmax(largest, (double)timing->rows);
    }
    struct line line = least_squares(&samples);
    double rise = line.slope * largest;
    bool steady = line.r_squared > GOOD_FIT || rise > 4 * line.intercept;
    bool matters =
        rise > line.intercept || (rise > line.intercept / 2 && line.slope > fit->lines[REBUILD].slope / 10);
    return steady && matters && rise > NOISE_SECONDS ? line.slope : 0;
}

void fit_timings(const struct timings *timings, struct arena *arena, struct fit *out)
{
    struct samples rebuilds = {0}, runs = {0};
    *out = (struct fit){.timings = timings};
    LIST_EACH (timing, &timings->sides[REBUILD]) {
        LIST_ADD(arena, &rebuilds, (struct sample){(double)timing->rows, timing->seconds, timing->seconds});
        out->largest = MAX_OF(out->largest, timing->rows);
    }
    out->lines[REBUILD] = least_squares(&rebuilds);
    out->growth = find_growth(out, arena);
    LIST_EACH (timing, &timings->sides[INCREMENTAL])
        LIST_ADD(arena, &runs,
                 (struct sample){(double)timing->changes,
                                 timing->seconds - out->growth * (double)timing->rows, timing->seconds});
    out->lines[INCREMENTAL] = least_squares(&runs);
    out->conclusive = out->lines[REBUILD].slope > 0;

    LIST_EACH (warning, &timings->warnings)
        LIST_ADD(arena, &out->warnings, *warning);
    if (timings->job_is_idle)
        LIST_ADD(arena, &out->warnings,
                 "the made-up changes left the job's result as it was, so its times may be too low; "
                 "`lockstep test` shows whether it reads them");
    if (out->growth > 0)
        LIST_ADD(arena, &out->warnings,
                 "the job's time grows with the table, and not only with the change: look for a scan of the "
                 "whole source or target, such as a watermark or a join on a column with no index");
    for (enum side side = 0; side < SIDES; side++)
        if (out->lines[side].r_squared < GOOD_FIT)
            LIST_ADD(
                arena, &out->warnings,
                arena_printf(
                    arena,
                    "a line fits the %s times poorly (R² %.2f); try larger --sizes, or a quieter machine",
                    side_names[side], out->lines[side].r_squared));
}

double fit_predict(const struct fit *fit, enum side side, const struct timing *timing)
{
    const struct line *line = &fit->lines[side];
    return side == REBUILD
               ? line->intercept + line->slope * (double)timing->rows
               : line->intercept + line->slope * (double)timing->changes + fit->growth * (double)timing->rows;
}

struct cost_model fit_model(const struct fit *fit, double rows)
{
    const struct line *job = &fit->lines[INCREMENTAL], *rebuild = &fit->lines[REBUILD];
    return (struct cost_model){.rows = rows,
                               .scan = rebuild->slope,
                               .merge = job->slope,
                               .fixed = fmax(job->intercept - rebuild->intercept, 0) + fit->growth * rows};
}
