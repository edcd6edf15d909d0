/* The gate's conditions on what the clean runs really compared. Two results whose every difference is left
 * out as lag are equal for ever. */
#include "verifier/ledger/progress.h"

/* Meets the condition if the result is one that need not change. */
static void excuse_if_at_rest(struct checklist *checklist, struct condition *condition, const char *subject)
{
    const struct project *result =
        checklist->result ? project_find_result(checklist->gate->project, checklist->result) : NULL;
    if (condition->status == CONDITION_MET || !result || !result->result.at_rest)
        return;
    condition->status = CONDITION_MET;
    condition->finding = "not needed: it is at rest";
    checklist_except(checklist, EXCEPTION_WAIVED, subject, result->result.at_rest);
}

static int check_changed(struct progress *progress)
{
    struct condition condition = {"changed", "They changed meanwhile, in keys that agreed", CONDITION_MISSING,
                                  "not once"};
    size_t newest = NOT_FOUND;
    bool job_moved = false; /* a difference also goes away when a change is taken back */
    for (size_t run = 0; run + 1 < progress->count && (newest == NOT_FOUND || !job_moved); run++) {
        struct interval interval;
        if (clean_row_interval(&progress->row, run, &interval) != 0)
            return -1;
        if (interval.has_agreed_change)
            newest = MIN_OF(newest, run);
        job_moved |= interval.is_told ? interval.side_moved[INCREMENTAL] : interval.has_agreed_change;
    }
    progress->last_change = job_moved ? newest : NOT_FOUND;
    if (progress->last_change != NOT_FOUND) {
        struct arena *arena = progress->checklist->arena;
        condition.status = CONDITION_MET;
        condition.finding =
            arena_printf(arena, "last seen at %s", instant_words(arena, progress->runs[newest].at));
    } else if (progress->owing_runs) {
        condition.finding = "not once, outside the keys that were left out";
    }
    if (progress->count)
        condition.remedy = "Wait until the job has applied new data, and a shadow run has compared it.";
    excuse_if_at_rest(progress->checklist, &condition, "a live change");
    checklist_add(progress->checklist, condition);
    return 0;
}

/* `last` is NULL if no run counts. */
static bool can_be_corrected(const struct project *project, const struct run_record *last)
{
    LIST_EACH (source, &project->sources)
        if (source->delivery != DELIVERY_APPEND && (~source->never & (ONLY(CORRECT) | ONLY(MOVE))) &&
            (!last || record_is_fed_by(last, source)))
            return true;
    return !project->sources.count;
}

/* Since the run before, or NOT_KNOWN. The totals serve where runs were recorded apart. */
static int64_t corrections_noted(const struct progress *progress, size_t run)
{
    const struct run *runs = progress->runs;
    size_t before = run + 1;
    if (runs[run].corrections_total == NOT_KNOWN)
        return runs[run].corrections;
    while (before < progress->count && runs[before].corrections_total == NOT_KNOWN)
        before++;
    if (before == progress->count)
        return runs[run].corrections;
    return MAX_OF(runs[run].corrections,
                  MAX_OF(runs[run].corrections_total - runs[before].corrections_total, 0));
}

/* Those of them that were in the sources of one of several results. */
static int own_corrections(struct progress *progress, size_t run, int64_t *out)
{
    const struct run_record *newer, *older;
    if (clean_row_record(&progress->row, run, &newer) != 0 ||
        clean_row_record(&progress->row, run + 1, &older) != 0)
        return -1;
    const struct recorded_comparison *now = &newer->comparison, *then = &older->comparison;
    bool has_totals = now->corrections_total != NOT_KNOWN && then->corrections_total != NOT_KNOWN &&
                      now->fed_by.count == then->fed_by.count;
    *out = now->corrections;
    if (has_totals)
        *out = MAX_OF(*out, MAX_OF(now->corrections_total - then->corrections_total, 0));
    return 0;
}

static bool corrections_agreed(const struct progress *progress, size_t run, const struct run_record *record)
{
    if (!record_tells_progress(record))
        return true;
    if (progress->last_change > run) /* neither side may have applied them yet */
        return false;
    if (progress->last_change == run && record->comparison.rebuild_standing == STANDING_BEHIND)
        return false;
    if (record->comparison.agreed_corrections != NOT_KNOWN)
        return record->comparison.agreed_corrections > 0;
    /* Whichever keys they bear on, all that this run left out have agreed since. */
    return run >= progress->owing_runs;
}

struct corrections_seen {
    int64_t noted;    /* or NOT_KNOWN */
    size_t agreed_at; /* the newest run to note some that count, or NOT_FOUND */
};

/* What the first run of the row noted happened before it. */
static int find_corrections(struct progress *progress, struct corrections_seen *out)
{
    *out = (struct corrections_seen){NOT_KNOWN, NOT_FOUND};
    for (size_t run = 0; run + 1 < progress->count && out->agreed_at == NOT_FOUND; run++) {
        const struct run_record *record;
        int64_t noted = corrections_noted(progress, run);
        if (noted > 0 && progress->checklist->result && own_corrections(progress, run, &noted) != 0)
            return -1;
        out->noted = MAX_OF(out->noted, noted);
        if (noted > 0 && clean_row_record(&progress->row, run, &record) != 0)
            return -1;
        if (noted > 0 && corrections_agreed(progress, run, record))
            *out = (struct corrections_seen){noted, run};
    }
    return 0;
}

static int check_corrections(struct progress *progress)
{
    struct checklist *checklist = progress->checklist;
    struct arena *arena = checklist->arena;
    const struct project *project = checklist->gate->project;
    struct condition condition = {"correction", "A correction was seen live", CONDITION_MISSING};
    struct corrections_seen seen;
    const struct run_record *last = NULL;
    if (progress->count && clean_row_record(&progress->row, 0, &last) != 0)
        return -1;
    bool possible = can_be_corrected(project, last);
    if (find_corrections(progress, &seen) != 0)
        return -1;
    if (seen.agreed_at != NOT_FOUND) {
        condition.status = CONDITION_MET;
        condition.finding =
            arena_printf(arena, "%s, by %s", text_counted(arena, (uint64_t)seen.noted, "correction"),
                         instant_words(arena, progress->runs[seen.agreed_at].at));
    } else if (!possible || !project->gate.require_correction) {
        const char *reason = possible ? "gate.require_correction is false" : "no source can have one";
        condition.status = CONDITION_MET;
        condition.finding = arena_printf(arena, "not needed: %s", reason);
        checklist_except(checklist, possible ? EXCEPTION_WAIVED : EXCEPTION_RULED_OUT, "a live correction",
                         reason);
    } else if (seen.noted > 0) {
        condition.finding = "none yet in keys that then agreed";
        condition.remedy =
            "Wait until a corrected row has reached the results, and a shadow run has compared it.";
    } else if (seen.noted == NOT_KNOWN && progress->count > 1) {
        condition.finding = "the runs could not tell";
        condition.remedy = "Leave out --skip-sources, and give a source the roles that show one, such as "
                           "loaded_at; or write gate: {require_correction: false}.";
    } else {
        condition.finding = "none yet";
        condition.remedy = progress->count ? "Wait until a source row has been corrected." : NULL;
    }
    excuse_if_at_rest(checklist, &condition, "a live correction");
    checklist_add(checklist, condition);
    return 0;
}

static const char *remedy_for_lag(struct arena *arena, const struct recorded_comparison *last)
{
    struct strings steps = {0};
    if (last->unsettled > 0)
        LIST_ADD(arena, &steps,
                 "Run `lockstep shadow` once the job has caught up, with --recheck in place of --settle.");
    if (last->changed_since_rebuild > 0)
        LIST_ADD(
            arena, &steps,
            "Run `lockstep shadow` just after a rebuild and the job, before their sources change again.");
    if (!last->owed.key_digests && !last->owed.after)
        LIST_ADD(arena, &steps,
                 "Keep the state folder between runs: a record cannot tell so many keys apart.");
    return strings_join(arena, &steps, " ");
}

static int check_lag(struct progress *progress)
{
    struct arena *arena = progress->checklist->arena;
    const char *most = duration_words(arena, progress->checklist->gate->project->gate.max_lag);
    struct condition condition = {.title = arena_printf(arena, "No key was left out for more than %s", most),
                                  .finding = "none is left out"};
    const struct run_record *last;
    if (clean_row_record(&progress->row, 0, &last) != 0)
        return -1;
    const struct recorded_comparison *comparison = &last->comparison;
    if (!record_tells_progress(last) && (comparison->unsettled > 0 || comparison->changed_since_rebuild > 0))
        condition.finding = "the records do not tell";
    if (progress->owing_runs) {
        size_t first = progress->owing_runs - 1;
        const char *key = comparison->owed.after ? comparison->owed.oldest_key : NULL;
        condition.status = met_if(!progress_is_too_long(progress, first, 0));
        condition.finding = arena_printf(arena, "%s has been left out since %s", key ? key : "a key",
                                         progress_first_found(progress, first));
        condition.remedy = remedy_for_lag(arena, comparison);
    }
    checklist_add_rule(progress->checklist, RULE_LAG, condition);
    return 0;
}

static int check_all(struct progress *progress)
{
    if (progress->count && clean_row_count_owing(&progress->row, &progress->owing_runs) != 0)
        return -1;
    if (check_changed(progress) != 0 || check_corrections(progress) != 0)
        return -1;
    if (!progress->count)
        return 0;
    return check_lag(progress) == 0 ? check_stillness(progress) : -1;
}

int check_progress(struct checklist *checklist)
{
    const struct gate *gate = checklist->gate;
    struct progress progress = {checklist, {checklist, gate->row}, gate->row, gate->clean_runs};
    int status = 0;
    for (size_t i = 0; status == 0 && i < project_result_count(gate->project); i++) {
        checklist->result = project_result(gate->project, i)->result.name;
        status = check_all(&progress);
    }
    checklist_fold_results(checklist);
    clean_row_free(&progress.row);
    return status;
}
