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

static const char *sentence_for(struct arena *arena, const struct savings *savings)
{
    struct buffer text = {0};
    buffer_printf(&text, "Each rebuild that is left out saves about %s",
                  time_words(arena, savings->rebuild_s));
    if (!isnan(savings->incremental_s))
        buffer_printf(&text, "; a run of the job takes %s", time_words(arena, savings->incremental_s));
    if (savings->is_live)
        buffer_printf(&text, ". That was measured on the live database on %.10s.", savings->at);
    else
        buffer_printf(&text,
                      ". That is an estimate for %s, from timings in the sandbox on %.10s; the live database "
                      "may differ widely.",
                      text_counted(arena, (uint64_t)savings->rows, "row"), savings->at);
    return arena_take(arena, &text);
}

/* Timings of SQL that has since changed say nothing of it. */
static int take_fit(struct ledger *ledger, const struct project *project, struct arena *arena,
                    struct savings *out, struct error *err)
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
        *out = (struct savings){
            true,          false, arena_text(arena, fit->at), fit->cost.rebuild_s, fit->cost.incremental_s,
            fit->cost.rows};
    return 0;
}

int savings_find(struct ledger *ledger, const struct project *project, struct arena *arena,
                 struct savings *out, struct error *err)
{
    const struct run_record *latest[SIDES] = {0};
    struct strings jobs = {0};
    *out = (struct savings){.rebuild_s = NAN, .incremental_s = NAN, .rows = NAN};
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
    if (latest[REBUILD])
        *out = (struct savings){true,
                                true,
                                arena_text(arena, latest[REBUILD]->at),
                                latest[REBUILD]->seconds,
                                latest[INCREMENTAL] ? latest[INCREMENTAL]->seconds : NAN,
                                NAN};
    else if (take_fit(ledger, project, arena, out, err) != 0)
        return -1;
    out->sentence = out->is_known ? sentence_for(arena, out) : NULL;
    return 0;
}
