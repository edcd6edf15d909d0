#include "common/os/interrupt.h"
#include "verifier/shadow/comparisons.h"

#include <stdlib.h>

/* One run, as it goes. */
struct round {
    struct shadow_run *run;
    const struct shadow_options *options;
    struct arena *arena;
    struct snapshot snapshot;
    LIST_FIELDS(struct comparisons);         /* for each result */
    const struct run_record *counted_before; /* whose counts of the sources this run goes on from, or NULL */
};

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

static void note_contradictions(struct shadow_run *run, const struct source_spec *spec,
                                const struct source_counts *before, const struct source_counts *now,
                                struct arena *arena)
{
    size_t known = run->contradictions.count;
    int64_t growth[TOTALS];
    if (counts_growth(before, now, growth))
        counts_find_contradictions(spec, ONE_INTERVAL, growth, now->events, arena, &run->contradictions);
    for (size_t i = known; i < run->contradictions.count; i++)
        LIST_ADD(arena, &run->warnings, contradiction_words(arena, &run->contradictions.items[i]));
}

static void share_traffic(const struct round *round, struct comparisons *comparisons)
{
    struct shadow_result *shadow = comparisons->result;
    LIST_EACH (traffic, &round->run->traffic)
        LIST_EACH (source, &shadow->project->sources)
            if (text_same(source->name, traffic->counts.name))
                LIST_ADD(round->arena, &shadow->traffic, *traffic);
    shadow->agreed_corrections =
        corrections_agreed(&comparisons->corrections, shadow->project, &shadow->traffic);
}

/* The comparison stands without this, so a source that cannot be read is only a warning. */
static int observe_sources(struct round *round, struct error *err)
{
    struct shadow_run *run = round->run;
    struct arena *arena = round->arena;
    LIST_EACH (source, &run->project->sources) {
        const struct source_counts *before = record_source(round->counted_before, source->name);
        struct traffic traffic;
        if (traffic_observe(run->project, source, before, arena, &traffic, err) == 0) {
            LIST_ADD(arena, &run->traffic, traffic);
            note_contradictions(run, source, before, &traffic.counts, arena);
            continue;
        }
        if (interrupt_signalled())
            return -1;
        if (round->options->no_values)
            connection_withhold_values(err);
        LIST_ADD(
            arena, &run->warnings,
            arena_printf(arena, "cannot tell what reached the source %s: %s", source->name, err->message));
    }
    LIST_EACH (comparisons, round)
        share_traffic(round, comparisons);
    return 0;
}

static void warn_of(struct round *round, struct shadow_result *shadow, const char *warning)
{
    const char *name = shadow->project->result.name;
    LIST_ADD(round->arena, &shadow->warnings, warning);
    LIST_ADD(round->arena, &round->run->warnings,
             name ? arena_printf(round->arena, "%s: %s", name, warning) : warning);
}

static bool has_suspects(const struct round *round)
{
    LIST_EACH (comparisons, round)
        if (comparisons->suspects.count)
            return true;
    return false;
}

/* One wait, and one snapshot, for all the results that still differ. */
static int recheck_all(struct round *round, struct error *err)
{
    interrupt_after(0);
    if (interrupt_sleep(round->options->wait, err) != 0)
        return -1;
    interrupt_after(round->options->timeout);
    if (snapshot_take(&round->snapshot, err) != 0)
        return -1;
    LIST_EACH (comparisons, round) {
        struct shadow_result *shadow = comparisons->result;
        if (!comparisons->suspects.count)
            continue;
        if (compare_again(comparisons, err) != 0)
            return live_results_blame(shadow->project, err);
        shadow->rechecks++;
    }
    snapshot_drop(&round->snapshot);
    return 0;
}

/* The newest partition is in every run, and the others are counted in every run. */
static uint64_t pulse_of(const struct shadow_result *shadow)
{
    const struct partition *newest = NULL;
    LIST_EACH (partition, &shadow->diff.partitions)
        if (!(*partition)->is_rest)
            newest = *partition;
    if (!shadow->rotation.is_planned || !newest)
        return shadow->digests[INCREMENTAL];
    return shadow->rotation.slices.counts_digest + newest->digests[INCREMENTAL];
}

static void conclude(struct round *round, struct comparisons *comparisons)
{
    struct shadow_result *shadow = comparisons->result;
    uint64_t at_first = comparisons->wrong_at_first;
    if (round->options->rechecks && at_first > MOST_SUSPECTS)
        warn_of(round, shadow, "more than a million keys differ, so they were not rechecked");
    shadow->lagging = at_first - MIN_OF(at_first, diff_wrong_keys(&shadow->diff));
    shadow->compared = true;
    if (comparisons->partitions.column != NOT_FOUND)
        partitions_write(&comparisons->partitions, round->arena, &shadow->diff);
    shadow->pulse = pulse_of(shadow);
    if (round->options->no_values)
        diff_withhold_values(&shadow->diff);
    LIST_EACH (warning, &shadow->diff.warnings)
        warn_of(round, shadow, *warning);
    if (shadow->diff.equal && !shadow->agreed_rows && !shadow->lagging &&
        (shadow->left_out[LEFT_OUT_UNSETTLED] || shadow->left_out[LEFT_OUT_CHANGED_SINCE_REBUILD]))
        shadow->doubt = "every key differs, and all were left out";
    else if (shadow->diff.equal)
        shadow->doubt = shadow->inspection.doubt;
}

/* Of several results, any one will do. */
static int check_settling(const struct round *round, struct error *err)
{
    const char *named = round->options->settle.column;
    const struct excuses *untimed = &round->items->excuses;
    bool has_time = false, has_named = !named;
    LIST_EACH (comparisons, round) {
        has_time |= !comparisons->result->has_no_time;
        has_named |= diff_find_column(&comparisons->result->diff, named) != NOT_FOUND;
        if (comparisons->excuses.settling.bare_numbers)
            untimed = &comparisons->excuses;
    }
    if (!has_named)
        return FAIL(err, "Name a column that is compared.", "--settle-by names %s, which no result has",
                    named);
    return has_time ? 0 : excuses_lack_time(untimed, round->arena, err);
}

static int compare_all(struct round *round, struct error *err)
{
    if (snapshot_take(&round->snapshot, err) != 0)
        return -1;
    LIST_EACH (comparisons, round) {
        if (round->options->rechecks)
            comparisons->first_keys = key_filter_new();
        if (compare_first(comparisons, err) != 0)
            return live_results_blame(comparisons->result->project, err);
        comparisons->wrong_at_first = diff_wrong_keys(&comparisons->result->diff);
        if (!comparisons->suspects.count)
            key_filter_free(&comparisons->first_keys);
    }
    snapshot_drop(&round->snapshot);
    if (check_settling(round, err) != 0)
        return -1;
    for (size_t looks = 0; looks < round->options->rechecks && has_suspects(round); looks++)
        if (recheck_all(round, err) != 0)
            return -1;
    LIST_EACH (comparisons, round)
        conclude(round, comparisons);
    return 0;
}

static int run_checks(const struct round *round, struct error *err)
{
    LIST_EACH (shadow, round->run) {
        const struct check_options options = {shadow->project, .ledger = round->options->ledger,
                                              .no_values = round->options->no_values};
        struct sides_spec spec;
        if (shadow->project->checks.count &&
            (live_sides(shadow->project, &spec, err) != 0 ||
             checks_run_on_side(&options, &spec, INCREMENTAL, round->arena, &shadow->checks, err) != 0))
            return live_results_blame(shadow->project, err);
    }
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

static void judge(struct shadow_run *run)
{
    LIST_EACH (shadow, run) {
        shadow->outcome = outcome_of(shadow);
        if (shadow->outcome != VERDICT_CLEAN &&
            (run->outcome == VERDICT_CLEAN || shadow->outcome < run->outcome))
            run->outcome = shadow->outcome;
    }
}

/* So that only those excuse its keys, and count for it. */
static const struct project *with_own_sources(const struct project *one, const struct strings *fed_by,
                                              struct arena *arena)
{
    if (!fed_by->count)
        return one;
    struct project *own = arena_copy(arena, one, sizeof *one);
    own->sources = (__typeof__(own->sources)){0};
    LIST_EACH (source, &one->sources)
        if (strings_find(fed_by, source->name) != NOT_FOUND)
            LIST_ADD(arena, &own->sources, *source);
    return own;
}

static int inspect(struct round *round, struct error *err)
{
    struct shadow_run *run = round->run;
    const struct project *project = round->snapshot.project;
    struct inspection *inspections = live_inspect_each(project, round->arena);
    for (size_t i = 0; i < project_result_count(project); i++)
        LIST_ADD(round->arena, run,
                 (struct shadow_result){.project = with_own_sources(project_result(project, i),
                                                                    &inspections[i].fed_by, round->arena),
                                        .options = round->options,
                                        .now = round->options->stamp->at,
                                        .digest_kind = DIGEST_OF_STREAMED_ROWS,
                                        .inspection = inspections[i],
                                        .agreed_corrections = NOT_KNOWN});
    run->deployment = inspections->deployment;
    /* What is deployed is what the project names as it is written. */
    if (project->as_of != run->project->as_of)
        run->deployment = live_inspect_each(run->project, round->arena)->deployment;
    LIST_EACH (shadow, run)
        LIST_ADD(round->arena, round, (struct comparisons){shadow, round->arena, &round->snapshot});
    LIST_EACH (shadow, run) {
        if (shadow->inspection.trouble)
            strings_add_once(round->arena, &run->warnings, shadow->inspection.trouble);
        if (inspection_refuse_echo(&shadow->inspection, err) != 0)
            return live_results_blame(shadow->project, err);
    }
    return 0;
}

static int choose_project(struct round *round, struct error *err)
{
    const struct project *project = round->run->project;
    EACH_RESULT (one, project) {
        struct sides_spec spec;
        if (live_sides(one, &spec, err) != 0)
            return -1;
    }
    if (round->options->turns)
        project = rotation_project(project, round->arena);
    return live_project(project, round->arena, &round->snapshot.project, err);
}

/* Takes up what the runs before left. What a whole run leaves out is owed to the next whole one. */
static int start(struct round *round, struct error *err)
{
    const struct project *project = round->snapshot.project;
    const struct shadow_options *options = round->options;
    struct run_filter filter = {project->name, RUN_SHADOW, .verdicts = ~VERDICT_BIT(VERDICT_ERROR)};
    const struct run_record *before, *owing;
    struct coverage *coverage = NULL;
    struct rebuild_point point;
    if (ledger_latest(options->ledger, filter, &before, err) != 0)
        return -1;
    owing = before;
    filter.only_whole = !options->turns && before && before->comparison.rotation.is_rotated;
    if ((filter.only_whole && ledger_latest(options->ledger, filter, &owing, err) != 0) ||
        (options->turns && coverage_read(options->ledger, project, round->arena, &coverage, err) != 0) ||
        rebuild_point_read(project, round->arena, &point, err) != 0)
        return -1;
    if (before && fingerprints_share_part(&before->fingerprint, &options->stamp->fingerprint, PART_SOURCES))
        round->counted_before = before;
    LIST_EACH (comparisons, round) {
        struct shadow_result *shadow = comparisons->result;
        shadow->rebuild = point;
        date_by_ledger(shadow, before);
        shadow->doubt = doubt_about_rebuild(shadow, round->arena);
        comparisons->counted_before = round->counted_before;
        if (coverage && !rotation_obstacle(shadow->project))
            comparisons->coverage = &coverage[comparisons - round->items];
        if (debt_start(&shadow->debt, options->ledger, record_result(owing, shadow->project->result.name),
                       shadow->now, round->arena, err) != 0)
            return -1;
    }
    return 0;
}

static int run_steps(struct round *round, struct error *err)
{
    const struct shadow_options *options = round->options;
    interrupt_after(options->timeout);
    if (choose_project(round, err) != 0 || inspect(round, err) != 0 || start(round, err) != 0)
        return -1;
    /* So far the only doubt is about the rebuild, which they all share. */
    if (!round->run->items->doubt && compare_all(round, err) != 0)
        return -1;
    interrupt_after(options->timeout);
    if (run_checks(round, err) != 0)
        return -1;
    interrupt_after(options->timeout);
    return options->skip_sources ? 0 : observe_sources(round, err);
}

int shadow_run(const struct project *project, const struct shadow_options *options, struct arena *arena,
               struct shadow_run *out, struct error *err)
{
    struct round round = {out, options, arena};
    *out = (struct shadow_run){project, options};
    LIST_EACH (path, &options->stamp->fingerprint.unread)
        LIST_ADD(arena, &out->warnings,
                 arena_printf(arena, "cannot read %s, so this run will not count at the gate", *path));
    int status = run_steps(&round, err);
    interrupt_after(0);
    snapshot_drop(&round.snapshot);
    LIST_EACH (comparisons, &round) {
        partitions_free(&comparisons->partitions);
        key_filter_free(&comparisons->first_keys);
    }
    judge(out);
    if (status != 0 && options->no_values)
        connection_withhold_values(err);
    return status;
}

void shadow_run_free(struct shadow_run *run)
{
    LIST_EACH (shadow, run)
        checks_free(&shadow->checks);
}

const struct shadow_result *shadow_first_wrong(const struct shadow_run *run)
{
    LIST_EACH (shadow, run)
        if (!shadow->doubt && !shadow->diff.equal)
            return shadow;
    LIST_EACH (shadow, run)
        if (shadow->outcome == VERDICT_WRONG)
            return shadow;
    return NULL;
}
