#include "verifier/report/views/shadow_report.h"

#include "verifier/project/narrowing.h"
#include "verifier/report/views/check_report.h"
#include "verifier/report/views/diff_report.h"
#include "verifier/report/views/result_parts.h"

#include <inttypes.h>

static const char *verdict_of(const struct shadow_result *result)
{
    static const char *const verdicts[] = {"equal", "different", "error", "inconclusive"};
    return result->outcome == VERDICT_WRONG && (result->doubt || result->diff.equal)
               ? "fail"
               : verdicts[result->outcome];
}

static void add_known(int64_t *sum, int64_t term)
{
    *sum = term == NOT_KNOWN ? *sum : MAX_OF(*sum, 0) + term;
}

static void add_corrections_json(json_t *object, const struct traffics *traffics, size_t sources,
                                 int64_t agreed)
{
    int64_t since_last = NOT_KNOWN, ever = NOT_KNOWN;
    LIST_EACH (traffic, traffics) {
        add_known(&since_last, traffic->corrections);
        add_known(&ever, traffic->corrections_total);
    }
    json_t *corrections = json_put(object, "corrections", json_object());
    json_put(corrections, "since_last", json_of_known(since_last));
    /* A total that lacks a source would seem to grow once that can be read again. */
    json_put(corrections, "total", json_of_known(traffics->count == sources ? ever : NOT_KNOWN));
    json_put(corrections, "agreed", json_of_known(agreed));
}

static void add_traffic_json(json_t *object, const struct shadow_run *run)
{
    json_t *sources = json_put(object, "sources", json_object());
    LIST_EACH (traffic, &run->traffic) {
        json_t *source = json_put(sources, traffic->counts.name, json_object());
        for (enum event event = 0; event < EVENTS; event++)
            json_put(source, event_names[event], json_of_known(traffic->counts.events[event]));
        json_t *totals = json_put(source, "totals", json_object());
        for (enum total total = 0; total < TOTALS; total++)
            json_put(totals, total_names[total], json_of_known(traffic->counts.totals[total]));
        json_put(source, "newest_stamp", json_of_text(traffic->counts.newest_stamp));
        json_put(source, "state", json_of_text(traffic->counts.state));
        json_put(source, "counted_to", json_of_text(traffic->counts.counted_to));
        json_put(source, "counted", json_of_text(traffic->is_counted_on ? "fresh" : "whole"));
    }
    add_corrections_json(object, &run->traffic, run->project->sources.count,
                         run->project->results.count ? NOT_KNOWN : run->items->agreed_corrections);
    json_t *contradictions = json_put(object, "contradictions", json_array());
    LIST_EACH (found, &run->contradictions) {
        json_t *entry = json_push(contradictions, json_object());
        json_put(entry, "source", json_of_text(found->source));
        json_put(entry, "hazard", json_of_text(hazard_names[found->hazard]));
        json_put(entry, "count", json_of_known(found->count));
        json_put(entry, "proved", json_boolean(found->proved));
    }
}

static json_t *json_of_digest(struct arena *arena, uint64_t digest)
{
    return json_of_text(arena_printf(arena, "%016" PRIx64, digest));
}

/* "region = north, month = 2025-03" */
static const char *oldest_owed_key(struct arena *arena, const struct shadow_result *result)
{
    struct strings parts = {0};
    if (!result->debt.oldest || result->options->no_values)
        return NULL;
    LIST_EACH (column, &result->debt.columns)
        LIST_ADD(arena, &parts,
                 arena_printf(arena, "%s = %s", result->diff.columns[*column].name,
                              report_value(arena, &result->debt.oldest[*column], 0)));
    return strings_join(arena, &parts, ", ");
}

static json_t *json_of_owed_sample(const struct debt *debt)
{
    json_t *keys = json_array();
    LIST_EACH (key, &debt->sample) {
        json_t *cells = json_push(keys, json_array());
        for (size_t i = 0; i < debt->columns.count; i++)
            json_push(cells, json_of_value(&key->cells[i]));
    }
    return keys;
}

static json_t *json_of_debt(struct arena *arena, const struct shadow_result *result)
{
    const struct debt *debt = &result->debt;
    json_t *object = json_object();
    json_put(object, "keys", json_of_count(debt->count));
    json_put(object, "since", json_of_text(debt->count ? instant_text(arena, debt->since) : NULL));
    json_put(object, "oldest_key", json_of_text(oldest_owed_key(arena, result)));
    json_put(object, "after", json_of_text(debt->after));
    json_put(object, "paid", json_of_known(debt->paid));
    json_put(object, "digest", json_of_digest(arena, debt->digest));
    /* A key could be guessed from its own digest. */
    bool is_withheld = result->options->no_values && debt->count;
    json_put(object, "key_digests", json_of_text(is_withheld ? NULL : owed_to_text(arena, &debt->keys)));
    if (debt->sample.count && !is_withheld)
        json_put(object, "sample", json_of_owed_sample(debt));
    return object;
}

static json_t *json_of_deployment(const struct deployment *deployment)
{
    if (!deployment->digest)
        return json_null();
    json_t *object = json_object();
    json_put(object, "digest", json_of_text(deployment->digest));
    json_put(object, "unseen", json_of_text(deployment->unseen));
    json_t *objects = json_put(object, "objects", json_object());
    LIST_EACH (each, deployment)
        json_put(objects, each->name, json_of_text(each->digest));
    return object;
}

/* NOT_KNOWN if some part has had none. */
static int64_t oldest_comparison(const struct shadow_result *result)
{
    if (!result->compared)
        return NOT_KNOWN;
    return result->rotation.is_planned ? result->rotation.oldest : result->now;
}

static json_t *json_of_turn(struct arena *arena, size_t turns, int64_t oldest, size_t unresolved)
{
    json_t *object = json_object();
    json_put(object, "turns", json_of_count(turns));
    json_put(object, "oldest_comparison",
             json_of_text(oldest == NOT_KNOWN ? NULL : instant_text(arena, oldest)));
    json_put(object, "unresolved", json_of_count(unresolved));
    return object;
}

static json_t *json_of_rotation(struct arena *arena, const struct shadow_result *result)
{
    const struct rotation *rotation = &result->rotation;
    json_t *object =
        json_of_turn(arena, result->options->turns, oldest_comparison(result), rotation->unresolved);
    struct buffer digests = {0};
    json_put(object, "pulse", json_of_digest(arena, result->pulse));
    json_put(object, "column", json_of_text(rotation->is_planned ? result->project->partition : NULL));
    if (!rotation->is_planned)
        return object;
    LIST_EACH (slice, &rotation->slices)
        buffer_add_text(&digests, slice->is_chosen ? slice->digest : "");
    json_put(object, "values", json_of_count(rotation->slices.count));
    json_put(object, "compared", json_of_count(rotation->chosen));
    json_put(object, "digests", json_of_text(arena_take(arena, &digests)));
    return object;
}

static void add_evidence_json(struct report *report, const struct shadow_result *result)
{
    if (result->options->turns)
        json_put(report->json, "rotation", json_of_rotation(report->arena, result));
    if (!result->compared)
        return;
    json_t *digests = json_put(report->json, "digests", json_object());
    for (enum side side = 0; side < SIDES; side++)
        json_put(digests, side_names[side], json_of_digest(report->arena, result->digests[side]));
    json_put(report->json, "digest_kind", json_of_text(result->digest_kind));
    json_put(report->json, "owed", json_of_debt(report->arena, result));
}

static void add_comparison_json(struct report *report, const struct shadow_result *result)
{
    struct arena *arena = report->arena;
    json_t *object = report->json;
    if (result->compared)
        diff_to_json(&result->diff, object);
    json_put(object, "verdict", json_of_text(verdict_of(result)));
    json_put(object, "doubt", json_of_text(result->doubt));
    json_t *agreed = json_put(object, "agreed", json_object());
    json_put(agreed, "rows", json_of_count(result->agreed_rows));
    json_put(agreed, "digest", json_of_digest(arena, result->agreed_digest));
    json_t *left_out = json_put(object, "left_out", json_object());
    json_put(left_out, "unsettled", json_of_count(result->left_out[LEFT_OUT_UNSETTLED]));
    json_put(left_out, "changed_since_rebuild",
             json_of_count(result->left_out[LEFT_OUT_CHANGED_SINCE_REBUILD]));
    json_put(object, "settled_before",
             json_of_text(result->options->settle.span
                              ? instant_text(arena, result->now - result->options->settle.span)
                              : NULL));
    json_t *lag = json_put(object, "lag", json_object());
    json_put(lag, "keys", json_of_count(result->lagging));
    json_put(lag, "rechecks", json_of_count(result->rechecks));
    json_t *rebuild = json_put(object, "rebuild", json_object());
    json_put(rebuild, "as_of", json_of_text(result->rebuild.text));
    json_put(rebuild, "built_at",
             json_of_text(result->rebuild.dated ? instant_text(arena, result->rebuild.built_at) : NULL));
    json_put(rebuild, "untraced", json_of_strings(&result->untraced));
    bool is_behind = result->rebuild_standing == STANDING_BEHIND;
    json_put(rebuild, "behind",
             result->rebuild_standing == STANDING_UNKNOWN ? json_null() : json_boolean(is_behind));
    json_put(rebuild, "reads_sources", json_boolean(result->inspection.rebuild_reads_sources));
}

/* `whole` is the run of a project of one, and otherwise NULL. */
static void add_json(struct report *report, const struct shadow_result *result,
                     const struct shadow_run *whole)
{
    add_comparison_json(report, result);
    if (whole)
        json_put(report->json, "deployed", json_of_deployment(&whole->deployment));
    add_evidence_json(report, result);
    if (whole) {
        add_traffic_json(report->json, whole);
    } else {
        json_put(report->json, "fed_by", json_of_strings(&result->inspection.fed_by));
        add_corrections_json(report->json, &result->traffic, result->project->sources.count,
                             result->agreed_corrections);
    }
    json_put(report->json, "warnings", json_of_strings(whole ? &whole->warnings : &result->warnings));
}

static void add_rotation(struct report *report, const struct shadow_result *result)
{
    struct arena *arena = report->arena;
    const struct rotation *rotation = &result->rotation;
    if (diff_wrong_keys(&result->diff) && result->project->sources.count &&
        !result->inspection.rebuild_reads_sources)
        report_say(report, BLOCK_PARAGRAPH, TONE_DOUBT,
                   "If the rebuild is a stored copy that is no longer refreshed, that may be what differs. "
                   "Give it as a query on the sources.");
    if (!rotation->is_planned) {
        report_say(report, BLOCK_PARAGRAPH, TONE_QUIET, "Compared whole: %s.",
                   rotation_obstacle(result->project));
        return;
    }
    const char *oldest = "Some have never been compared";
    if (rotation->oldest != NOT_KNOWN)
        oldest =
            arena_printf(arena, "The oldest comparison is from %s", instant_words(arena, rotation->oldest));
    report_say(report, BLOCK_PARAGRAPH, TONE_PLAIN, "Compared %s of the %s of %s. %s.",
               text_count(arena, rotation->chosen), text_counted(arena, rotation->slices.count, "value"),
               result->project->partition, oldest);
    if (rotation->unresolved)
        report_say(
            report, BLOCK_PARAGRAPH, TONE_DOUBT,
            "Not compared since a run that found a difference: %s. That difference may still be there.",
            text_counted(arena, rotation->unresolved, "value"));
}

static void add_lag(struct report *report, const struct shadow_result *result)
{
    struct arena *arena = report->arena;
    const uint64_t *left_out = result->left_out;
    if (result->has_no_time && diff_wrong_keys(&result->diff))
        report_say(report, BLOCK_PARAGRAPH, TONE_DOUBT,
                   "--settle has no time to go by here, so lag may be what differs. --recheck needs none.");
    if (result->options->settle.span && !result->has_no_time)
        report_say(report, BLOCK_PARAGRAPH, left_out[LEFT_OUT_UNSETTLED] ? TONE_DOUBT : TONE_PLAIN,
                   "Left out: %s with a partition or an event time that reaches past %s.",
                   text_counted(arena, left_out[LEFT_OUT_UNSETTLED], "differing key"),
                   instant_words(arena, result->now - result->options->settle.span));
    if (result->rebuild.text)
        report_say(report, BLOCK_PARAGRAPH,
                   left_out[LEFT_OUT_CHANGED_SINCE_REBUILD] ? TONE_DOUBT : TONE_PLAIN,
                   "Left out: %s with source rows newer than the rebuild, which is as of %s.",
                   text_counted(arena, left_out[LEFT_OUT_CHANGED_SINCE_REBUILD], "differing key"),
                   result->rebuild.text);
    if (result->debt.count && result->debt.after && result->debt.since < result->now)
        report_say(report, BLOCK_PARAGRAPH, TONE_DOUBT, "Not compared since before %s: %s.",
                   instant_words(arena, result->debt.since),
                   result->options->no_values ? "one key or more" : oldest_owed_key(arena, result));
    if (result->rechecks)
        report_say(report, BLOCK_PARAGRAPH, TONE_PLAIN, "Lag: %s healed in %s, with a wait of %s.",
                   text_counted(arena, result->lagging, "key"),
                   text_counted(arena, result->rechecks, "recheck"),
                   duration_words(arena, result->options->wait));
    for (size_t i = 0; diff_wrong_keys(&result->diff) && i < result->untraced.count; i++)
        report_say(report, BLOCK_PARAGRAPH, TONE_DOUBT, "%s", result->untraced.items[i]);
}

static void add_traffic(struct report *report, const struct shadow_run *run)
{
    struct block *table = NULL;
    LIST_EACH (traffic, &run->traffic) {
        const int64_t *events = traffic->counts.events;
        if (events[EVENT_NEW] == NOT_KNOWN)
            continue;
        table = table ? table
                      : report_table(report, BLOCK_TABLE,
                                     "since the run before\tnew rows\tcorrections\tdeletes\treplays");
        struct report_row *row = report_row(report, table);
        report_cell(report, row, TONE_PLAIN, traffic->counts.name);
        for (enum event event = 0; event < EVENTS; event++)
            report_number(report, row, TONE_PLAIN,
                          events[event] == NOT_KNOWN ? "?"
                                                     : text_count(report->arena, (uint64_t)events[event]));
    }
}

/* These two leave the checks aside. */
static enum run_verdict comparison_outcome(const struct shadow_result *result)
{
    if (result->doubt)
        return VERDICT_INCONCLUSIVE;
    return result->diff.equal ? VERDICT_CLEAN : VERDICT_WRONG;
}

static const char *name_of(const struct shadow_result *result)
{
    return result->project->result.name ? result->project->result.name : result->project->name;
}

static uint64_t keys_left_out(const struct shadow_result *result)
{
    return result->left_out[LEFT_OUT_UNSETTLED] + result->left_out[LEFT_OUT_CHANGED_SINCE_REBUILD];
}

/* What "equal" does not cover. */
static const char *reservations(struct arena *arena, bool is_partial, uint64_t left_out)
{
    const char *part = is_partial ? " in the partitions compared" : "";
    return left_out
               ? arena_printf(arena, "%s, but for %s left out", part, text_counted(arena, left_out, "key"))
               : part;
}

static bool is_partial(const struct shadow_result *result)
{
    return result->rotation.chosen < result->rotation.slices.count;
}

static const char *comparison_line(struct arena *arena, const struct shadow_result *result)
{
    const char *name = name_of(result);
    if (result->doubt)
        return arena_printf(arena, "INCONCLUSIVE: %s: %s", name, result->doubt);
    if (!result->diff.equal)
        return arena_printf(arena, "%s in %s", diff_verdict_line(arena, &result->diff), name);
    return arena_printf(arena, "EQUAL: %s equals its rebuild%s", name,
                        reservations(arena, is_partial(result), keys_left_out(result)));
}

static const enum tone tones[VERDICTS] = {TONE_GOOD, TONE_BAD, TONE_DOUBT, TONE_DOUBT};

/* `whole` is as for add_json. */
static void report_of_result(struct report *report, struct arena *arena, const struct shadow_result *result,
                             const struct shadow_run *whole)
{
    static const enum case_outcome outcomes[] = {CASE_PASSED, CASE_FAILED, CASE_ERROR, CASE_ERROR};
    const char *name = name_of(result);
    const char *verdict = comparison_line(arena, result);
    report_start(report, arena, arena_printf(arena, "lockstep shadow: %s", name), verdict_of(result),
                 (enum exit_status)result->outcome);
    add_json(report, result, whole);
    enum run_verdict own = comparison_outcome(result);
    if (own != result->outcome)
        report_say(report, BLOCK_VERDICT, tones[result->outcome], "%s: %s: %s",
                   result->outcome == VERDICT_WRONG ? "FAIL" : "ERROR", name,
                   checks_summary(arena, &result->checks));
    report_say(report, own == result->outcome ? BLOCK_VERDICT : BLOCK_PARAGRAPH, tones[own], "%s", verdict);
    if (result->compared) {
        report_diff_sides(report, &result->diff);
        struct narrowings narrowings = project_narrowings(result->project, arena);
        LIST_EACH (narrowing, &narrowings)
            report_say(report, BLOCK_PARAGRAPH, TONE_QUIET, "Narrowed by %s: %s.", narrowing->setting,
                       narrowing->effect);
        if (result->options->turns)
            add_rotation(report, result);
        add_lag(report, result);
        report_diff_details(report, &result->diff, "--limit shows more.");
    }
    if (whole)
        add_traffic(report, whole);
    LIST_ADD(arena, &report->cases,
             (struct report_case){arena_printf(arena, "%s equals its rebuild", name), outcomes[own], verdict,
                                  0, report->blocks.count});
    if (result->checks.count) {
        report_say(report, BLOCK_HEADING, TONE_PLAIN, "%s", checks_summary(arena, &result->checks));
        report_add_checks(report, &result->checks);
    }
}

/* The first with the run's own outcome. */
static const struct shadow_result *deciding_result(const struct shadow_run *run)
{
    const struct shadow_result *result = shadow_first_wrong(run);
    for (size_t i = 0; !result; i++)
        if (run->items[i].outcome == run->outcome)
            result = &run->items[i];
    return result;
}

static const char *headline(struct arena *arena, const struct shadow_run *run)
{
    const struct shadow_result *first = deciding_result(run);
    const char *name = run->project->name;
    size_t differing = 0;
    uint64_t left_out = 0;
    bool any_partial = false;
    LIST_EACH (result, run) {
        differing += comparison_outcome(result) == VERDICT_WRONG;
        left_out += keys_left_out(result);
        any_partial |= is_partial(result);
    }
    if (differing)
        return arena_printf(arena, "DIFFERENT: %zu of %s of %s; the first wrong one is %s", differing,
                            text_counted(arena, run->count, "result"), name, name_of(first));
    if (run->outcome == VERDICT_CLEAN)
        return arena_printf(arena, "EQUAL: every result of %s equals its rebuild%s", name,
                            reservations(arena, any_partial, left_out));
    if (run->outcome == VERDICT_INCONCLUSIVE)
        return arena_printf(arena, "INCONCLUSIVE: %s: %s: %s", name, name_of(first), first->doubt);
    return arena_printf(arena, "%s: %s: %s: %s", run->outcome == VERDICT_WRONG ? "FAIL" : "ERROR", name,
                        name_of(first), checks_summary(arena, &first->checks));
}

static void add_overview(struct report *report, const struct shadow_run *run)
{
    struct arena *arena = report->arena;
    struct block *table =
        report_table(report, BLOCK_TABLE, "result\tverdict\trows\tkeys that differ\tleft out");
    LIST_EACH (result, run) {
        const uint64_t counts[] = {result->diff.rows[INCREMENTAL], diff_wrong_keys(&result->diff),
                                   keys_left_out(result)};
        struct report_row *row = report_row(report, table);
        report_cell(report, row, TONE_PLAIN, name_of(result));
        report_cell(report, row, tones[result->outcome], verdict_of(result));
        for (size_t i = 0; i < COUNT_OF(counts); i++)
            report_number(report, row, TONE_PLAIN, result->compared ? text_count(arena, counts[i]) : NULL);
    }
}

/* Whether its line in the overview leaves anything untold. */
static bool needs_section(struct arena *arena, const struct shadow_result *result)
{
    if (!result->compared)
        return result->checks.count;
    return result->outcome != VERDICT_CLEAN || result->options->turns || result->checks.count ||
           keys_left_out(result) || result->lagging || result->diff.hints.count ||
           result->diff.keys[KIND_TOLERATED] || project_narrowings(result->project, arena).count;
}

/* The fields of a project of one that make sense for them all. */
static void add_totals_json(struct report *report, const struct shadow_run *run)
{
    static const char *const summed[] = {"rows", "keys", "left_out"};
    struct arena *arena = report->arena;
    const struct shadow_result *first = deciding_result(run);
    json_t *object = report->json;
    uint64_t rows = 0, digest = 0, lagging = 0;
    size_t rechecks = 0, unresolved = 0;
    int64_t oldest = first->now;
    LIST_EACH (result, run) {
        rows += result->agreed_rows;
        digest += result->agreed_digest;
        lagging += result->lagging;
        rechecks = MAX_OF(rechecks, result->rechecks);
        unresolved += result->rotation.unresolved;
        oldest = MIN_OF(oldest, oldest_comparison(result));
    }
    for (size_t i = 0; i < COUNT_OF(summed); i++)
        report_sum_parts(report, summed[i]);
    json_put(object, "doubt",
             json_of_text(first->doubt ? arena_printf(arena, "%s: %s", name_of(first), first->doubt) : NULL));
    json_t *agreed = json_put(object, "agreed", json_object()), *lag = json_put(object, "lag", json_object());
    json_put(agreed, "rows", json_of_count(rows));
    json_put(agreed, "digest", json_of_digest(arena, digest));
    json_put(lag, "keys", json_of_count(lagging));
    json_put(lag, "rechecks", json_of_count(rechecks));
    json_t *rebuild = json_put(object, "rebuild", json_object());
    json_put(rebuild, "as_of", json_of_text(first->rebuild.text));
    json_put(rebuild, "built_at",
             json_of_text(first->rebuild.dated ? instant_text(arena, first->rebuild.built_at) : NULL));
    if (run->options->turns)
        json_put(object, "rotation", json_of_turn(arena, run->options->turns, oldest, unresolved));
    json_put(object, "deployed", json_of_deployment(&run->deployment));
    add_traffic_json(object, run);
    json_put(object, "warnings", json_of_strings(&run->warnings));
}

void report_of_shadow(struct report *report, struct arena *arena, const struct shadow_run *run)
{
    if (!run->project->results.count) {
        report_of_result(report, arena, run->items, run);
        return;
    }
    const struct shadow_result *wrong = shadow_first_wrong(run);
    report_start(report, arena, arena_printf(arena, "lockstep shadow: %s", run->project->name),
                 verdict_of(deciding_result(run)), (enum exit_status)run->outcome);
    json_put(report->json, "first_wrong", json_of_text(wrong ? name_of(wrong) : NULL));
    report_say(report, BLOCK_VERDICT, tones[run->outcome], "%s", headline(arena, run));
    add_overview(report, run);
    add_traffic(report, run);
    LIST_EACH (result, run) {
        struct report part;
        report_of_result(&part, arena, result, NULL);
        report_add_part(report, name_of(result), &part,
                        needs_section(arena, result) ? PART_TOLD : PART_LISTED);
        report_free(&part);
    }
    add_totals_json(report, run);
}
