#include "verifier/ledger/history.h"

#include "verifier/ledger/coverage.h"

#include <math.h>
#include <stdlib.h>

const char *const trend_names[] = {"new", "growing", "steady", "shrinking"};

static double error_size(const struct recorded_comparison *comparison, const char *name)
{
    LIST_EACH (column, &comparison->columns)
        if (column->net && text_same(column->name, name))
            return fabs(strtod(column->net, NULL));
    return 0;
}

static enum trend trend_of(const struct episode *episode, const struct run_record *first_record)
{
    const struct recorded_comparison *last = &episode->last_record->comparison;
    bool grew = false, shrank = false;
    if (episode->first == episode->last)
        return TREND_NEW;
    if (episode->last->wrong_keys != episode->first->wrong_keys)
        return episode->last->wrong_keys > episode->first->wrong_keys ? TREND_GROWING : TREND_SHRINKING;
    LIST_EACH (column, &last->columns) {
        double now = error_size(last, column->name),
               then = error_size(&first_record->comparison, column->name);
        grew |= now > then;
        shrank |= now < then;
    }
    if (grew)
        return TREND_GROWING;
    return shrank ? TREND_SHRINKING : TREND_STEADY;
}

int episode_find(struct ledger *ledger, const struct runs *shadow_runs, struct arena *arena,
                 struct episode *out, struct error *err)
{
    const struct run_record *first, *clean;
    *out = (struct episode){0};
    for (size_t i = 0; i < shadow_runs->count && !out->clean_before; i++) {
        const struct run *run = &shadow_runs->items[i];
        if (run->comparison == VERDICT_CLEAN && run->leaves_difference)
            continue;
        if (run->comparison == VERDICT_CLEAN && out->last)
            out->clean_before = run;
        else if (run->comparison == VERDICT_CLEAN)
            out->clean_after = run;
        if (run->comparison == VERDICT_WRONG) {
            out->last = out->last ? out->last : run;
            out->first = run;
            out->runs++;
        }
    }
    if (!out->last)
        return 0;
    if (ledger_record(ledger, out->last, &out->last_record, err) != 0 ||
        ledger_record(ledger, out->first, &first, err) != 0 ||
        (out->clean_before && ledger_record(ledger, out->clean_before, &clean, err) != 0))
        return -1;
    out->trend = trend_of(out, first);

    if (out->clean_before)
        out->changes = changes_since(arena, clean, &first->fingerprint, &first->deployment);
    return 0;
}

static const struct changes *find_changes(const struct run_history *history, struct arena *arena)
{
    struct changes *changes = ARENA_ARRAY(arena, struct changes, history->listed.count);
    const struct run_record *before = NULL;
    for (size_t i = history->listed.count; i-- > 0;) {
        const struct run_record *record = history->records[i];
        if (!text_same(record->kind, RUN_SHADOW) || history->listed.items[i].outcome == VERDICT_ERROR)
            continue;
        if (before)
            changes[i] = changes_since(arena, before, &record->fingerprint, &record->deployment);
        before = record;
    }
    return changes;
}

int history_read(struct ledger *ledger, struct run_filter filter, struct arena *arena,
                 struct run_history *out, struct error *err)
{
    *out = (struct run_history){.project = filter.project, .result = filter.result};
    filter.limit++;
    if (ledger_list(ledger, (struct run_filter){filter.project, RUN_SHADOW, .result = filter.result}, arena,
                    &out->shadow_runs, err) != 0 ||
        episode_find(ledger, &out->shadow_runs, arena, &out->episode, err) != 0 ||
        runs_oldest_comparison(ledger, &out->shadow_runs, &out->oldest_comparison, err) != 0 ||
        ledger_list(ledger, filter, arena, &out->listed, err) != 0)
        return -1;
    if (out->shadow_runs.count && ledger_record(ledger, out->shadow_runs.items, &out->last_shadow, err) != 0)
        return -1;
    out->more = out->listed.count == filter.limit;
    out->listed.count -= out->more;
    out->records = ARENA_ARRAY(arena, const struct run_record *, out->listed.count);
    for (size_t i = 0; i < out->listed.count; i++)
        if (ledger_record(ledger, &out->listed.items[i], &out->records[i], err) != 0)
            return -1;
    out->changes = find_changes(out, arena);
    return 0;
}
