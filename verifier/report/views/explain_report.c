#include "verifier/report/views/explain_report.h"

#include "verifier/report/views/diff_report.h"
#include "verifier/report/views/ledger_report.h"

#include <math.h>
#include <stdlib.h>

#define KEYS_IN_TEXT ((size_t)3)
#define CAUSES_IN_TEXT ((size_t)12)
#define SHARES_IN_TEXT 5
#define SCENARIOS_IN_TEXT 2
#define PARTITIONS_CHARTED ((size_t)31)

/* "97%", and never a rounded 0% or 100%. */
static const char *percent(struct arena *arena, double share)
{
    double rounded = round(share * 100);
    if ((rounded == 0 && share > 0) || (rounded == 100 && share < 1))
        return rounded == 0 ? "under 1%" : "over 99%";
    return arena_printf(arena, "%.0f%%", rounded);
}

const char *diagnosis_headline(struct arena *arena, const struct diagnosis *diagnosis)
{
    if (diagnosis->upstream)
        return arena_printf(arena, "follows from %s", diagnosis->upstream);
    if (diagnosis->fault == FAULT_SCALED)
        return arena_printf(arena, "amounts are off by a factor of %.9g", diagnosis->factor);
    if (!diagnosis->batch)
        return fault_names[diagnosis->fault];
    const char *part = diagnosis->fault == FAULT_PARTLY_APPLIED ? "part of " : "";
    const char *copy =
        diagnosis->repeats ? arena_printf(arena, ", a copy of batch %s,", diagnosis->repeats) : "";
    return arena_printf(arena, "%sbatch %s of %s%s %s", part, diagnosis->batch, diagnosis->source, copy,
                        diagnosis->excess ? "was applied twice" : "was never applied");
}

static json_t *json_of_keys(const struct explanation *explanation, const struct key_list *keys)
{
    json_t *array = json_array();
    for (size_t i = 0; !explanation->no_values && i < MIN_OF(keys->count, explanation->limit); i++)
        json_push(array, json_of_row(&explanation->diff, wrong_key_row(keys->items[i]),
                                     explanation->diff.key_count));
    return array;
}

static void add_causes_json(struct report *report, const struct explanation *explanation)
{
    struct key_list unexplained = wrong_keys_unexplained(&explanation->wrong);
    json_put(report->json, "unexplained", json_of_count(explanation->unexplained));
    json_t *causes = json_put(report->json, "causes", json_array());
    LIST_EACH (each, &explanation->diagnoses) {
        const struct diagnosis *diagnosis = *each;
        enum hazard hazard;
        const char *scenario = scenario_for(report->arena, diagnosis, &hazard);
        json_t *cause = json_push(causes, json_object());
        json_put(cause, "cause", json_of_text(fault_names[diagnosis->fault]));
        if (diagnosis->source)
            json_put(cause, "source", json_of_text(diagnosis->source));
        if (diagnosis->batch) {
            json_put(cause, "batch", json_of_text(diagnosis->batch));
            json_put(cause, "excess", json_boolean(diagnosis->excess));
            json_put(cause, "repeats", json_of_text(diagnosis->repeats));
        }
        if (diagnosis->fault == FAULT_SCALED)
            json_put(cause, "factor", json_real(diagnosis->factor));
        if (diagnosis->upstream)
            json_put(cause, "result", json_of_text(diagnosis->upstream));
        json_put(cause, "keys", json_of_count(diagnosis->keys.count));
        json_put(cause, "evidence", json_of_text(diagnosis->evidence));
        json_put(cause, "examples", json_of_keys(explanation, &diagnosis->keys));
        json_put(cause, "hazard", json_of_text(scenario ? hazard_names[hazard] : NULL));
        json_put(cause, "scenario", json_of_text(scenario));
        json_put(cause, "scenario_tried", scenario ? json_false() : json_null());
    }
    json_put(report->json, "unexplained_examples", json_of_keys(explanation, &unexplained));
    json_put(report->json, "limits", json_of_strings(&explanation->limits));
    json_put(report->json, "timed_out", json_boolean(explanation->timed_out));
}

static void add_where_json(struct report *report, const struct explanation *explanation)
{
    const struct diff_column *columns = explanation->diff.columns;
    json_t *where = json_put(report->json, "where", json_array());
    LIST_EACH (cluster, &explanation->clusters) {
        json_t *entry = json_push(where, json_object());
        json_put(entry, "column", json_of_text(columns[cluster->column].name));
        json_t *values = json_put(entry, cluster->is_range ? "range" : "values", json_array());
        LIST_EACH (value, &cluster->values)
            json_push(values, json_of_value(value));
        json_put(entry, "keys", json_of_count(cluster->keys));
        json_put(entry, "share_of_wrong", json_real(cluster->share_of_wrong));
        json_put(entry, "share_of_rows", json_real(cluster->share_of_rows));
        json_put(entry, "estimated", json_boolean(explanation->shares_estimated));
    }
    if (!explanation->errors.count)
        return;
    json_put(report->json, "partition", json_of_text(columns[explanation->partition].name));
    json_put(report->json, "net_column",
             json_of_text(explanation->charted == NOT_FOUND ? NULL : columns[explanation->charted].name));
    json_t *partitions = json_put(report->json, "partitions", json_array());
    LIST_EACH (error, &explanation->errors) {
        json_t *entry = json_push(partitions, json_object());
        json_put(entry, "value", json_of_value(&error->value));
        json_put(entry, "keys", json_of_count(error->keys));
        json_put(entry, "net", json_of_text(error->net));
    }
}

static struct report_row *add_cause(struct report *report, struct block *list, const char *headline,
                                    const char *evidence, uint64_t count)
{
    struct report_row *row = report_row(report, list);
    report_cell(report, row, TONE_PLAIN,
                arena_printf(report->arena, "%s: %s", headline, text_counted(report->arena, count, "key")));
    report_cell(report, row, TONE_PLAIN, evidence);
    return row;
}

/* "day = 2025-03-04, customer_sk = (customer_id = 7)" */
static const char *key_text(struct arena *arena, const struct explanation *explanation,
                            const struct wrong_key *key)
{
    const struct diff_result *result = &explanation->diff;
    struct value *cells = ARENA_ARRAY(arena, struct value, result->key_count);
    for (size_t i = 0; i < result->key_count; i++) {
        cells[i] = wrong_key_row(key)[i];
        if (cells[i].kind != VALUE_NULL && explanation->project &&
            result_through(explanation->project, result->columns[i].name))
            cells[i] = value_of_text(arena_printf(arena, "(%s)", cells[i].data));
    }
    return diff_key_text(arena, result, cells);
}

static void add_cause_keys(struct report *report, struct report_row *row,
                           const struct explanation *explanation, const struct key_list *keys, uint64_t count)
{
    struct arena *arena = report->arena;
    size_t shown = explanation->no_values ? 0 : MIN_OF(MIN_OF(keys->count, KEYS_IN_TEXT), explanation->limit);
    for (size_t i = 0; i < shown; i++)
        report_cell(report, row, TONE_QUIET,
                    arena_printf(arena, "%s%s", key_text(arena, explanation, keys->items[i]),
                                 i + 1 == shown && shown < count
                                     ? arena_printf(arena, "; and %s more", text_count(arena, count - shown))
                                     : ""));
}

static void add_causes(struct report *report, const struct explanation *explanation)
{
    struct key_list unexplained = wrong_keys_unexplained(&explanation->wrong);
    size_t count = explanation->diagnoses.count;
    report_say(report, BLOCK_HEADING, TONE_PLAIN, "Causes");
    struct block *list = report_table(report, BLOCK_STEPS, NULL);
    for (size_t i = 0; i < MIN_OF(count, CAUSES_IN_TEXT); i++) {
        const struct diagnosis *diagnosis = explanation->diagnoses.items[i];
        const char *name = fault_names[diagnosis->fault],
                   *headline = diagnosis_headline(report->arena, diagnosis);
        if (headline != name)
            headline = arena_printf(report->arena, "%s (%s)", headline, name);
        struct report_row *row =
            add_cause(report, list, headline, diagnosis->evidence, diagnosis->keys.count);
        add_cause_keys(report, row, explanation, &diagnosis->keys, diagnosis->keys.count);
    }
    if (explanation->unexplained) {
        struct report_row *row = add_cause(
            report, list, "unexplained", "no cause that the arithmetic bears out", explanation->unexplained);
        add_cause_keys(report, row, explanation, &unexplained, explanation->unexplained);
    }
    if (count > CAUSES_IN_TEXT)
        report_say(report, BLOCK_PARAGRAPH, TONE_QUIET,
                   "Not shown: %s, of which the last is %s. --format json lists them.",
                   text_counted(report->arena, count - CAUSES_IN_TEXT, "more cause"),
                   diagnosis_headline(report->arena, explanation->diagnoses.items[count - 1]));
    LIST_EACH (limit, &explanation->limits)
        report_say(report, BLOCK_PARAGRAPH, TONE_DOUBT, "%s", *limit);
}

static void add_cluster(struct report *report, const struct explanation *explanation,
                        const struct cluster *cluster)
{
    struct arena *arena = report->arena;
    struct strings values = {0};
    LIST_EACH (value, &cluster->values)
        LIST_ADD(arena, &values, report_value(arena, value, 0));
    const char *place = strings_join(arena, &values, cluster->is_range ? " to " : " and ");
    const char *verb = values.count > 1 && !cluster->is_range ? "hold" : "holds";
    const char *about = explanation->shares_estimated && cluster->share_of_rows >= 0.005 ? "about " : "";
    report_say(report, BLOCK_PARAGRAPH, TONE_PLAIN, "%s of wrong keys are in %s %s, which %s %s%s of rows.",
               percent(arena, cluster->share_of_wrong), explanation->diff.columns[cluster->column].name,
               place, verb, about, percent(arena, cluster->share_of_rows));
}

/* The partitions with the largest errors, in their own order. */
static void add_chart(struct report *report, const struct explanation *explanation)
{
    struct arena *arena = report->arena;
    const struct diff_column *columns = explanation->diff.columns;
    size_t count = explanation->errors.count, room = MIN_OF(count, PARTITIONS_CHARTED);
    double *sizes = ARENA_ARRAY(arena, double, count);
    for (size_t i = 0; i < count; i++) {
        const struct partition_error *error = &explanation->errors.items[i];
        sizes[i] = error->net ? fabs(strtod(error->net, NULL)) : (double)error->keys;
    }
    const bool *shown = report_choose_largest(arena, sizes, count, room);
    bool signed_errors = explanation->charted != NOT_FOUND;
    struct block *table = report_table(report, BLOCK_BARS, signed_errors ? "\t\tkeys" : "\tkeys");
    table->items[0]->items[0].text = columns[explanation->partition].name;
    if (signed_errors)
        table->items[0]->items[1].text =
            arena_printf(arena, "signed error in %s", columns[explanation->charted].name);
    LIST_EACH (error, &explanation->errors) {
        if (!shown[error - explanation->errors.items])
            continue;
        struct report_row *row = report_row(report, table);
        report_cell(report, row, TONE_PLAIN, report_value(arena, &error->value, 0));
        if (signed_errors)
            report_number(report, row, TONE_PLAIN, signed_text(arena, error->net));
        report_number(report, row, TONE_PLAIN, text_count(arena, error->keys));
    }
    if (count > room)
        report_say(report, BLOCK_PARAGRAPH, TONE_QUIET, "Not shown: %s with no larger errors than these.",
                   text_counted(arena, count - room, "partition"));
}

static void add_where(struct report *report, const struct explanation *explanation)
{
    if (explanation->no_values)
        return;
    report_say(report, BLOCK_HEADING, TONE_PLAIN, "Where");
    LIST_EACH (cluster, &explanation->clusters)
        add_cluster(report, explanation, cluster);
    if (!explanation->clusters.count)
        report_say(report, BLOCK_PARAGRAPH, TONE_PLAIN,
                   "No value holds clearly more than its share of the wrong keys.");
    if (explanation->errors.count)
        add_chart(report, explanation);
}

static void add_onset(struct report *report, const struct onset *onset)
{
    struct arena *arena = report->arena;

    report_say(report, BLOCK_HEADING, TONE_PLAIN, "Since when");
    if (onset->episode.last && !onset->episode.clean_after) {
        json_put(report->json, "since", json_of_episode(arena, &onset->episode));
        report_episode_start(report, &onset->episode);
    } else if (onset->last_clean) {
        json_t *since = json_put(report->json, "since", json_object());
        json_put(since, "last_clean", json_of_text(instant_text(arena, onset->last_clean->at)));
        json_put(since, "first_seen", json_null());
        json_put_changes(since, &onset->changed_since);
        report_say(report, BLOCK_PARAGRAPH, TONE_PLAIN, "No shadow run has seen it yet. Last clean: %s. %s",
                   instant_words(arena, onset->last_clean->at),
                   changes_sentence(arena, &onset->changed_since, "since"));
    } else {
        report_say(report, BLOCK_PARAGRAPH, TONE_PLAIN, "The ledger has no shadow run to tell by.");
    }
}

void report_repair(struct report *report, const struct written_repair *repair, uint64_t keys,
                   const char *path)
{
    struct arena *arena = report->arena;
    if (!path) {
        report_say(report, BLOCK_PARAGRAPH, TONE_PLAIN,
                   "--repair FILE writes SQL that repairs an incremental table.");
        return;
    }
    report_say(
        report, BLOCK_PARAGRAPH, TONE_PLAIN,
        "%s holds SQL that repairs %s: it inserts %s, updates %s and deletes %s. Lockstep has not run it.",
        path, text_counted(arena, keys, "key"), text_counted(arena, repair->inserted, "row"),
        text_count(arena, repair->updated), text_count(arena, repair->deleted));
    if (repair->alarm)
        report_say(report, BLOCK_PARAGRAPH, TONE_BAD, "%s.", repair->alarm);
}

json_t *json_of_repair_rows(const struct written_repair *repair)
{
    if (!repair->script)
        return json_null();
    json_t *rows = json_object();
    json_put(rows, "inserted", json_of_count(repair->inserted));
    json_put(rows, "updated", json_of_count(repair->updated));
    json_put(rows, "deleted", json_of_count(repair->deleted));
    return rows;
}

static void add_next_steps(struct report *report, const struct explanation *explanation,
                           const char *repair_path)
{
    struct arena *arena = report->arena;
    struct strings scenarios = {0};
    bool is_one_of_several = explanation->project && explanation->project->result.name;
    if (!is_one_of_several)
        report_say(report, BLOCK_HEADING, TONE_PLAIN, "What now");
    if (!is_one_of_several)
        report_repair(report, &explanation->repair, explanation->wrong.keys.count, repair_path);
    LIST_EACH (diagnosis, &explanation->diagnoses) {
        enum hazard hazard;
        const char *scenario = scenario_for(arena, *diagnosis, &hazard);
        if (!scenario || scenarios.count == SCENARIOS_IN_TEXT ||
            strings_find(&scenarios, scenario) != NOT_FOUND)
            continue;
        if (is_one_of_several && !scenarios.count)
            report_say(report, BLOCK_HEADING, TONE_PLAIN, "A scenario to try");
        LIST_ADD(arena, &scenarios, scenario);
        report_say(report, BLOCK_PARAGRAPH, TONE_PLAIN,
                   "This scenario brings about %s in jobs that are prone to it. It has not been tried on "
                   "this job: save it as incident.yml and run `lockstep test incident.yml`. If that passes, "
                   "look outside the job too, as at a run by hand or a restore.",
                   fault_names[(*diagnosis)->fault]);
        report_say(report, BLOCK_CODE, TONE_PLAIN, "%s", scenario);
    }
}

/* NAN if the total is 0, or either is beyond a double. */
static double share_of_total(const char *net, const char *total)
{
    double share = number_to_double(net, strlen(net)) / fabs(number_to_double(total, strlen(total)));
    return isfinite(share) ? share : NAN;
}

static const char *share_text(struct arena *arena, double share)
{
    if (isnan(share))
        return "";
    if (fabs(share) < 1e-6)
        return " (under 0.0001%)";
    return arena_printf(arena, fabs(share) < 1 ? " (%+.3g%%)" : " (%+.0f%%)", share * 100);
}

static void add_shares(struct report *report, const struct explanation *explanation)
{
    struct arena *arena = report->arena;
    json_t *columns = json_object_get(report->json, "columns");
    for (size_t i = 0, shown = 0; explanation->totals && i < explanation->diff.column_count; i++) {
        const struct diff_column *column = &explanation->diff.columns[i];
        const char *total = explanation->totals[i];
        if (!total)
            continue;
        double share = share_of_total(column->net, total);
        json_t *entry = json_object_get(columns, column->name);
        if (entry) {
            json_put(entry, "total", json_of_text(total));
            json_put(entry, "share", isnan(share) ? json_null() : json_real(share));
        }
        if (shown++ < SHARES_IN_TEXT)
            report_say(report, BLOCK_PARAGRAPH, TONE_PLAIN,
                       "Error in %s: %s, against the rebuild's total of %s%s", column->name,
                       signed_text(arena, column->net),
                       report_value(arena, &(struct value){total, strlen(total), VALUE_NUMBER}, 0),
                       share_text(arena, share));
    }
}

static const struct diff_result *without_errors_of_identifiers(struct arena *arena,
                                                               const struct explanation *explanation)
{
    struct diff_result *result = ARENA_NEW(arena, struct diff_result);
    *result = explanation->diff;
    result->columns = ARENA_ARRAY(arena, struct diff_column, result->column_count);
    for (size_t i = 0; i < result->column_count; i++) {
        result->columns[i] = explanation->diff.columns[i];
        if (explanation->wrong.is_identifier[i])
            result->columns[i].net = NULL;
    }
    return result;
}

void report_of_explanation(struct report *report, struct arena *arena, const struct explanation *explanation,
                           const struct onset *onset, const char *repair_path)
{
    const struct diff_result *result = &explanation->diff;
    const char *verdict = diff_verdict_line(arena, result);
    if (result->equal && explanation->left_out)
        verdict = arena_printf(arena, "EQUAL, but for %s left out",
                               text_counted(arena, explanation->left_out, "key"));
    if (explanation->diagnoses.count == 1 && !explanation->unexplained)
        verdict = arena_printf(arena, "%s: %s", verdict,
                               diagnosis_headline(arena, explanation->diagnoses.items[0]));
    report_start_comparison(report, arena, "lockstep explain", result);
    add_causes_json(report, explanation);
    diff_to_json(result, report->json);
    add_where_json(report, explanation);
    json_put(json_object_get(report->json, "stats"), "rebuild_queries",
             json_of_count(explanation->rebuild_queries));
    json_put(json_put(report->json, "left_out", json_object()), "changed_since_rebuild",
             json_of_count(explanation->left_out));
    json_put(report->json, "repair", json_of_text(repair_path));
    json_put(report->json, "repair_rows", json_of_repair_rows(&explanation->repair));
    json_put(report->json, "since", json_null());

    report_say(report, BLOCK_VERDICT, result->equal ? TONE_GOOD : TONE_BAD, "%s", verdict);
    report_diff_sides(report, result);
    add_shares(report, explanation);
    if (explanation->as_of)
        report_say(report, BLOCK_PARAGRAPH, explanation->left_out ? TONE_DOUBT : TONE_PLAIN,
                   "Left out: %s with source rows newer than the rebuild, which is as of %s.",
                   text_counted(arena, explanation->left_out, "differing key"), explanation->as_of);
    if (diff_wrong_keys(result)) {
        add_causes(report, explanation);
        add_where(report, explanation);
        if (onset)
            add_onset(report, onset);
        add_next_steps(report, explanation, repair_path);
        report_say(report, BLOCK_HEADING, TONE_PLAIN, "The differences");
    }
    report_diff_details(report, without_errors_of_identifiers(arena, explanation),
                        "--limit shows more, and --rows FILE writes them all.");
    report_diff_case(report, result, verdict);
}
