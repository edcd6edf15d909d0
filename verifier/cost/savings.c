#include "verifier/cost/savings.h"

#include "verifier/sql/words.h"

#include <math.h>

const char *savings_job_name(struct arena *arena, const struct project *project)
{
    return arena_printf(arena, "%s (breakeven)", project->name);
}

static bool names_side(const char *table, const struct job_spec *job)
{
    const char *live = job_live_relation(job);
    return live && text_same_name(table, live);
}

/* Which of the project's jobs a measurement is of, or SIDES. A rebuild may fill the job's own table. */
static enum side side_measured(const struct project *project, const struct run_record *record)
{
    if (!record->cost.table)
        return SIDES;
    EACH_RESULT (result, project) {
        if (names_side(record->cost.table, &result->jobs[INCREMENTAL]))
            return mentions_any(record->project, "rebuild full") ? REBUILD : INCREMENTAL;
        if (names_side(record->cost.table, &result->jobs[REBUILD]))
            return REBUILD;
    }
    return SIDES;
}

static const char *time_words(struct arena *arena, double seconds)
{
    if (seconds >= 60 && seconds < 1e9)
        return duration_roughly(arena, (int64_t)(seconds * SECOND));
    return seconds >= 0.9995 ? arena_printf(arena, "%.3g s", seconds)
                             : arena_printf(arena, "%.3g ms", 1000 * seconds);
}

/* The job's time may be NAN. */
static const char *times_in_words(struct arena *arena, double rebuild_s, double incremental_s)
{
    const char *job = isnan(incremental_s) ? ""
                                           : arena_printf(arena, "; a run of the job takes %s",
                                                          time_words(arena, incremental_s));
    return arena_printf(arena, "Each rebuild that is left out saves about %s%s", time_words(arena, rebuild_s),
                        job);
}

/* Timings of SQL that has since changed say nothing of it. */
static int estimate_from_breakeven(struct ledger *ledger, const struct project *project, struct arena *arena,
                                   const char **out, struct error *err)
{
    const struct run_record *fit;
    struct run_stamp now;
    if (ledger_latest(ledger, (struct run_filter){savings_job_name(arena, project), RUN_COST}, &fit, err) !=
        0)
        return -1;
    if (!fit || !(fit->cost.rebuild_s >= 0 && fit->cost.rows >= 0 && fit->cost.rows <= 1e18))
        return 0;
    if (run_stamp(project, RUN_COST, arena, &now, err) != 0)
        return -1;
    if (text_same(now.fingerprint.code.whole, fit->fingerprint.code.whole))
        *out = arena_printf(arena,
                            "%s. That is an estimate for %s, from timings in the sandbox on %.10s; the live "
                            "database may differ widely.",
                            times_in_words(arena, fit->cost.rebuild_s, fit->cost.incremental_s),
                            text_counted(arena, (uint64_t)fit->cost.rows, "row"), fit->at);
    return 0;
}

int savings_in_words(struct ledger *ledger, const struct project *project, struct arena *arena,
                     const char **out, struct error *err)
{
    const struct run_record *latest[SIDES] = {0};
    struct strings jobs = {0};
    *out = NULL;
    if (ledger_measured_jobs(ledger, arena, &jobs, err) != 0)
        return -1;
    LIST_EACH (job, &jobs) {
        const struct run_record *record;
        if (ledger_latest(ledger, (struct run_filter){*job, RUN_COST}, &record, err) != 0)
            return -1;
        enum side side = record ? side_measured(project, record) : SIDES;
        if (side != SIDES && (!latest[side] || strcmp(record->at, latest[side]->at) > 0))
            latest[side] = record;
    }
    if (!latest[REBUILD])
        return estimate_from_breakeven(ledger, project, arena, out, err);
    double incremental_s = latest[INCREMENTAL] ? latest[INCREMENTAL]->seconds : NAN;
    *out = arena_printf(arena, "%s. That was measured on the live database on %.10s.",
                        times_in_words(arena, latest[REBUILD]->seconds, incremental_s), latest[REBUILD]->at);
    return 0;
}
