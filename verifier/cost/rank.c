#include "verifier/cost/rank.h"

#include <math.h>
#include <stdlib.h>

static int compare_jobs(const void *first, const void *second)
{
    const struct ranked_job *a = first, *b = second;
    if (!isnan(a->value) != !isnan(b->value))
        return isnan(a->value) ? 1 : -1;
    int order = (a->value < b->value) - (a->value > b->value);
    return order ? order : strcmp(a->name, b->name);
}

void ranking_sort(struct ranking *ranking)
{
    if (ranking->count)
        qsort(ranking->items, ranking->count, sizeof *ranking->items, compare_jobs);
}

/* NULL if a measurement has no such figure. */
static const long double *figure_named(const struct ranked_job *job, const char *name)
{
    static const char *const names[] = {"gap", "written", "changed", "duration_s", "wal_bytes", NULL};
    const long double *const figures[] = {&job->gap, &job->written, &job->changed, &job->seconds,
                                          &job->log_bytes};
    size_t index = text_index(names, name);
    return index == NOT_FOUND ? NULL : figures[index];
}

int rank_ledger(struct ledger *ledger, const char *by, struct arena *arena, struct ranking *out,
                struct error *err)
{

    struct strings names = {0};
    *out = (struct ranking){
        .source = arena_text(arena, ledger_path(ledger)), .by = by ? by : "gap", .from_ledger = true};
    if (!figure_named(&(struct ranked_job){0}, out->by))
        return FAIL(err, "Give gap, written, changed, duration_s or wal_bytes, or name a file with --from.",
                    "the ledger's measurements have no %s to rank by", out->by);
    if (ledger_measured_jobs(ledger, arena, &names, err) != 0)
        return -1;
    LIST_EACH (name, &names) {
        struct runs runs;
        const struct run_record *record;
        if (ledger_list(ledger, (struct run_filter){*name, RUN_COST}, arena, &runs, err) != 0)
            return -1;
        if (!runs.count)
            continue;
        if (ledger_record(ledger, &runs.items[0], &record, err) != 0)
            return -1;
        if (!record->cost.table) /* a project's breakeven */
            continue;
        struct ranked_job job = {.name = *name,
                                 .runs = runs.count,
                                 .written = record->cost.written,
                                 .changed = record->cost.changed,
                                 .gap = record->cost.gap,
                                 .table = arena_text(arena, record->cost.table),
                                 .at = arena_text(arena, record->at),
                                 .seconds = record->seconds,
                                 .log_bytes = record->cost.wal_bytes};
        job.value = *figure_named(&job, out->by);
        LIST_ADD(arena, out, job);
    }
    ranking_sort(out);
    return 0;
}
