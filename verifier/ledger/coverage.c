#include "verifier/ledger/coverage.h"

/* Of one result, as its runs are gone through from the newest back. */
struct search {
    const struct project *one;
    struct coverage *coverage;
    bool is_done;
};

static int64_t oldest_in(const struct run_record *record)
{
    int64_t at;
    return instant_parse(record->comparison.rotation.oldest, &at) ? at : NOT_KNOWN;
}

static void add_visits(struct coverage *coverage, const char *digests, struct visit visit,
                       struct arena *arena)
{
    for (size_t left = digests ? strlen(digests) : 0; left >= RUN_HASH_SIZE; left -= RUN_HASH_SIZE) {
        struct visit *known =
            map_enter(arena, &coverage->visits, digests + left - RUN_HASH_SIZE, RUN_HASH_SIZE, sizeof *known);
        if (!known->age)
            *known = visit;
    }
}

static void take_run(struct search *search, const struct run *run, size_t age, const struct run_record *whole,
                     struct arena *arena)
{
    const struct run_record *record = record_result(whole, search->one->result.name);
    struct visit *rest = &search->coverage->rest;
    /* Every value that there was has been compared since the oldest comparison. */
    search->is_done = rest->at != NOT_KNOWN && run->at < rest->at;
    if (search->is_done || !record || record->trouble)
        return;
    const struct recorded_rotation *rotation = &record->comparison.rotation;
    const struct visit visit = {run->at, age, text_same(record->verdict, "different")};
    if (!rotation->column) {
        *rest = visit;
        search->is_done = true;
    } else if (text_same_name(rotation->column, search->one->partition)) {
        add_visits(search->coverage, rotation->compared, visit, arena);
        rest->at = MAX_OF(rest->at, oldest_in(record));
    }
}

int coverage_read(struct ledger *ledger, const struct project *project, struct arena *arena,
                  struct coverage **out, struct error *err)
{
    size_t count = project_result_count(project), open = count;
    struct search *searches = ARENA_ARRAY(arena, struct search, count);
    struct held_record held = {0};
    struct runs runs;
    *out = ARENA_ARRAY(arena, struct coverage, count);
    for (size_t i = 0; i < count; i++) {
        (*out)[i].rest = (struct visit){NOT_KNOWN, SIZE_MAX};
        searches[i] = (struct search){project_result(project, i), &(*out)[i]};
        searches[i].is_done = !searches[i].one->partition;
    }
    if (ledger_list(ledger, (struct run_filter){project->name, RUN_SHADOW, .verdicts = CONCLUSIVE}, arena,
                    &runs, err) != 0)
        return -1;
    for (size_t age = 1; open && age <= runs.count; age++) {
        if (ledger_read(ledger, &runs.items[age - 1], &held, err) != 0)
            return -1;
        open = 0;
        for (struct search *search = searches; search < searches + count; search++) {
            if (!search->is_done)
                take_run(search, &runs.items[age - 1], age, held.record, arena);
            open += !search->is_done;
        }
    }
    held_record_free(&held);
    return 0;
}

const struct visit *coverage_of(const struct coverage *coverage, const char *digest)
{
    const struct visit *visit = map_find(&coverage->visits, digest, RUN_HASH_SIZE);
    return visit ? visit : &coverage->rest;
}

int runs_oldest_comparison(struct ledger *ledger, const struct runs *shadow_runs, int64_t *at,
                           struct error *err)
{
    struct held_record held = {0};
    *at = NOT_KNOWN;
    LIST_EACH (run, shadow_runs) {
        if (!(VERDICT_BIT(run->comparison) & CONCLUSIVE))
            continue;
        if (run->is_rotated && ledger_read(ledger, run, &held, err) != 0)
            return -1;
        *at = run->is_rotated ? oldest_in(held.record) : run->at;
        break;
    }
    held_record_free(&held);
    return 0;
}
