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

static long double figure_of(const json_t *record, const char *name)
{
    const json_t *figure = record_get(record, name);
    return json_is_number(figure) ? json_number_value(figure) : NAN;
}

int rank_ledger(struct ledger *ledger, const char *by, struct arena *arena, struct ranking *out,
                struct error *err)
{
    static const char *const figures[] = {"gap", "written", "changed", "duration_s", "wal_bytes", NULL};
    struct strings names = {0};
    *out = (struct ranking){
        .source = arena_text(arena, ledger_path(ledger)), .by = by ? by : figures[0], .from_ledger = true};
    if (text_index(figures, out->by) == NOT_FOUND)
        return FAIL(err, "Give gap, written, changed, duration_s or wal_bytes, or name a file with --from.",
                    "the ledger's measurements have no %s to rank by", out->by);
    if (ledger_measured_jobs(ledger, arena, &names, err) != 0)
        return -1;
    LIST_EACH (name, &names) {
        struct runs runs;
        json_t *record = NULL;
        if (ledger_list(ledger, (struct run_filter){*name, RUN_COST}, arena, &runs, err) != 0 ||
            (runs.count && ledger_record(ledger, &runs.items[0], &record, err) != 0))
            return -1;
        LIST_ADD(arena, out,
                 (struct ranked_job){.name = *name,
                                     .runs = runs.count,
                                     .written = figure_of(record, "written"),
                                     .changed = figure_of(record, "changed"),
                                     .gap = figure_of(record, "gap"),
                                     .value = figure_of(record, out->by),
                                     .table = arena_text(arena, record_text(record, "table")),
                                     .at = arena_text(arena, record_text(record, "at")),
                                     .seconds = figure_of(record, "duration_s"),
                                     .log_bytes = figure_of(record, "wal_bytes")});
    }
    ranking_sort(out);
    return 0;
}
