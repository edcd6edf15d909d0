#include "common/os/interrupt.h"
#include "verifier/shadow/comparisons.h"

#include <stdlib.h>

/* The record of the last run that did not end in an error, or NULL. */
static int read_run_before(const struct shadow_result *shadow, const struct run_record **out,
                           struct error *err)
{
    struct run_filter filter = {shadow->project->name, RUN_SHADOW, .verdicts = ~VERDICT_BIT(VERDICT_ERROR)};
    return ledger_latest(shadow->options->ledger, filter, out, err);
}

/* With nothing else to date it by, a rebuild is as old as the first run that saw it at that point. */
static void date_by_ledger(struct shadow_result *shadow, const struct run_record *before)
{
    struct rebuild_point *point = &shadow->rebuild;
    if (!point->text || point->dated)
        return;
    if (!before || !text_same(before->comparison.rebuild_as_of, point->text) ||
        !instant_parse(before->comparison.rebuild_built_at, &point->built_at))
        point->built_at = shadow->now;
    point->dated = true;
}

static const char *doubt_about_rebuild(const struct shadow_result *shadow, struct arena *arena)
{
    const struct project *project = shadow->project;
    int64_t age = shadow->now - shadow->rebuild.built_at;
    if (project->as_of && !shadow->rebuild.text)
        return "rebuild.as_of gives nothing, so the rebuild has not been built";
    if (project->rebuild_max_age && age > project->rebuild_max_age)
        return arena_printf(arena, "the rebuild is %s old, and rebuild.max_age is %s",
                            duration_roughly(arena, age), duration_words(arena, project->rebuild_max_age));
    return NULL;
}

static void note_contradictions(struct shadow_result *shadow, const struct source_spec *spec,
                                const struct source_counts *before, const struct source_counts *now,
                                struct arena *arena)
{
    size_t known = shadow->contradictions.count;
    int64_t growth[TOTALS];
    if (counts_growth(before, now, growth))
        counts_find_contradictions(spec, ONE_INTERVAL, growth, now->events, arena, &shadow->contradictions);
    for (size_t i = known; i < shadow->contradictions.count; i++)
        LIST_ADD(arena, &shadow->warnings, contradiction_words(arena, &shadow->contradictions.items[i]));
}

/* The comparison stands without this, so a source that cannot be read is only a warning. */
static int observe_sources(struct comparisons *comparisons, struct error *err)
{
    struct shadow_result *shadow = comparisons->result;
    const struct project *project = shadow->project;
    struct arena *arena = comparisons->arena;
    LIST_EACH (source, &project->sources) {
        const struct source_counts *before = record_source(comparisons->counted_before, source->name);
        struct traffic traffic;
        if (traffic_observe(project, source, before, arena, &traffic, err) == 0) {
            LIST_ADD(arena, &shadow->traffic, traffic);
            note_contradictions(shadow, source, before, &traffic.counts, arena);
            continue;
        }
        if (interrupt_signalled())
            return -1;
        if (shadow->options->no_values)
            connection_withhold_values(err);
        LIST_ADD(
            arena, &shadow->warnings,
            arena_printf(arena, "cannot tell what reached the source %s: %s", source->name, err->message));
    }
    shadow->agreed_corrections = corrections_agreed(&comparisons->corrections, project, &shadow->traffic);
    return 0;
}

static int recheck(struct comparisons *comparisons, struct error *err)
{
    struct shadow_result *shadow = comparisons->result;
    const struct shadow_options *options = shadow->options;
    uint64_t at_first = diff_wrong_keys(&shadow->diff);
    if (options->rechecks && at_first > MOST_SUSPECTS)
        LIST_ADD(comparisons->arena, &shadow->warnings,
                 "more than a million keys differ, so they were not rechecked");
    for (; shadow->rechecks < options->rechecks && comparisons->suspects.count; shadow->rechecks++) {
        interrupt_after(0);
        if (interrupt_sleep(options->wait, err) != 0)
            return -1;
        interrupt_after(options->timeout);
        if (compare_again(comparisons, err) != 0)
            return -1;
    }
    shadow->lagging = at_first - MIN_OF(at_first, diff_wrong_keys(&shadow->diff));
    return 0;
}

static int compare(struct comparisons *comparisons, struct error *err)
{
    struct shadow_result *shadow = comparisons->result;
    if (shadow->options->rechecks)
        comparisons->first_keys = key_filter_new();
    if (compare_first(comparisons, err) != 0 || recheck(comparisons, err) != 0)
        return -1;
    shadow->compared = true;
    if (comparisons->partitions.column != NOT_FOUND)
        partitions_write(&comparisons->partitions, comparisons->arena, &shadow->diff);
    if (shadow->options->no_values)
        diff_withhold_values(&shadow->diff);
    LIST_EACH (warning, &shadow->diff.warnings)
        LIST_ADD(comparisons->arena, &shadow->warnings, *warning);
    if (shadow->diff.equal && !shadow->agreed_rows && !shadow->lagging &&
        (shadow->left_out[LEFT_OUT_UNSETTLED] || shadow->left_out[LEFT_OUT_CHANGED_SINCE_REBUILD]))
        shadow->doubt = "every key differs, and all were left out";
    else if (shadow->diff.equal)
        shadow->doubt = shadow->inspection.doubt;
    return 0;
}

/* What is known to be wrong comes before what is not known. */
static enum run_verdict outcome_of(const struct shadow_result *shadow)
{
    if (shadow->checks.by_status[CHECK_FAILED] || (!shadow->doubt && !shadow->diff.equal))
        return VERDICT_WRONG;
    if (shadow->checks.by_status[CHECK_ERROR])
        return VERDICT_ERROR;
    return shadow->doubt ? VERDICT_INCONCLUSIVE : VERDICT_CLEAN;
}

static int inspect(struct comparisons *comparisons, struct error *err)
{
    struct shadow_result *shadow = comparisons->result;
    if (live_sides(shadow->project, &comparisons->spec, err) != 0)
        return -1;
    live_inspect(shadow->project, &comparisons->spec, comparisons->arena, &shadow->inspection);
    if (shadow->inspection.trouble)
        LIST_ADD(comparisons->arena, &shadow->warnings, shadow->inspection.trouble);
    return inspection_refuse_echo(&shadow->inspection, err);
}

/* Takes up what the run before left. */
static int start(struct comparisons *comparisons, struct error *err)
{
    struct shadow_result *shadow = comparisons->result;
    const struct project_fingerprint *fingerprint = &shadow->options->stamp->fingerprint;
    const struct run_record *before;
    if (read_run_before(shadow, &before, err) != 0 ||
        rebuild_point_read(shadow->project, comparisons->arena, &shadow->rebuild, err) != 0)
        return -1;
    date_by_ledger(shadow, before);
    if (before && fingerprints_share_part(&before->fingerprint, fingerprint, PART_SOURCES))
        comparisons->counted_before = before;
    return debt_start(&shadow->debt, shadow->options->ledger, before, shadow->now, comparisons->arena, err);
}

int shadow_run(const struct project *project, const struct shadow_options *options, struct arena *arena,
               struct shadow_result *out, struct error *err)
{
    const struct run_stamp *stamp = options->stamp;
    struct ledger *ledger = options->ledger;
    struct comparisons comparisons = {.result = out, .arena = arena};
    *out = (struct shadow_result){
        .project = project, .options = options, .now = stamp->at, .agreed_corrections = NOT_KNOWN};
    LIST_EACH (path, &stamp->fingerprint.unread)
        LIST_ADD(arena, &out->warnings,
                 arena_printf(arena, "cannot read %s, so this run will not count at the gate", *path));
    interrupt_after(options->timeout);
    bool done = inspect(&comparisons, err) == 0 && start(&comparisons, err) == 0 &&
                ((out->doubt = doubt_about_rebuild(out, arena)) || compare(&comparisons, err) == 0);
    interrupt_after(options->timeout);
    done = done && (!project->checks.count ||
                    checks_run_on_side(
                        &(struct check_options){project, .ledger = ledger, .no_values = options->no_values},
                        &comparisons.spec, INCREMENTAL, arena, &out->checks, err) == 0);
    interrupt_after(options->timeout);
    done = done && (options->skip_sources || observe_sources(&comparisons, err) == 0);
    interrupt_after(0);
    partitions_free(&comparisons.partitions);
    free(comparisons.first_keys.memory);
    out->outcome = outcome_of(out);
    if (!done && options->no_values)
        connection_withhold_values(err);
    return done ? 0 : -1;
}
