#include "verifier/report/views/diff_report.h"
#include "verifier/report/views/ledger_report.h"

#define KEYS_SHOWN ((size_t)5)
#define MOST_CHECKS_NOTED 3
#define LONGEST_NOTE 100

static json_t *json_of_time(struct arena *arena, const struct run *run)
{
    return json_of_text(run ? instant_text(arena, run->at) : NULL);
}

void json_put_changes(json_t *object, const struct changes *changes)
{
    json_t *parts = json_put(object, "changed", json_of_strings(&changes->parts));
    if (changes->objects.count)
        json_push(parts, json_of_text("deployed"));
    json_put(object, "redeployed", json_of_strings(&changes->objects));
}

json_t *json_of_episode(struct arena *arena, const struct episode *episode)
{
    if (!episode->last)
        return json_null();
    json_t *object = json_object();
    json_put(object, "ongoing", json_boolean(!episode->clean_after));
    json_put(object, "last_clean", json_of_time(arena, episode->clean_before));
    json_put(object, "first_seen", json_of_time(arena, episode->first));
    json_put(object, "last_seen", json_of_time(arena, episode->last));
    json_put(object, "clean_again", json_of_time(arena, episode->clean_after));
    json_put(object, "runs", json_of_count(episode->runs));
    json_put(object, "first_keys", json_of_known(episode->first->wrong_keys));
    json_put(object, "last_keys", json_of_known(episode->last->wrong_keys));
    json_put(object, "trend", json_of_text(trend_names[episode->trend]));
    json_put_changes(object, &episode->changes);
    return object;
}

void report_episode_start(struct report *report, const struct episode *episode)
{
    struct arena *arena = report->arena;
    report_say(report, BLOCK_PARAGRAPH, TONE_PLAIN, "First seen: %s, in %s.",
               instant_words(arena, episode->first->at),
               text_counted(arena, (uint64_t)episode->first->wrong_keys, "key"));
    if (!episode->clean_before)
        report_say(report, BLOCK_PARAGRAPH, TONE_PLAIN, "No run before it was clean.");
    else
        report_say(report, BLOCK_PARAGRAPH, changes_any(&episode->changes) ? TONE_DOUBT : TONE_PLAIN,
                   "Last clean before it: %s. %s", instant_words(arena, episode->clean_before->at),
                   changes_sentence(arena, &episode->changes, "between them"));
}

static void add_recorded_keys(struct report *report, const struct recorded_comparison *comparison)
{
    struct arena *arena = report->arena;
    if (!comparison->differences.count)
        return;
    struct block *table = report_table(report, BLOCK_TABLE, "kind\tkey");
    for (size_t i = 0; i < MIN_OF(comparison->differences.count, KEYS_SHOWN); i++) {
        const struct recorded_difference *difference = &comparison->differences.items[i];
        struct strings parts = {0};
        LIST_EACH (cell, difference)
            LIST_ADD(arena, &parts,
                     arena_printf(arena, "%s = %s", cell->column, report_value(arena, &cell->value, 0)));
        struct report_row *row = report_row(report, table);
        report_cell(report, row, TONE_PLAIN, difference->kind);
        report_cell(report, row, TONE_PLAIN, strings_join(arena, &parts, ", "));
    }
}

/* The record is made a result again, as far as the charts need. */
static void add_recorded_charts(struct report *report, const struct recorded_comparison *comparison)
{
    struct arena *arena = report->arena;
    struct diff_result result = {.columns = ARENA_ARRAY(arena, struct diff_column, comparison->columns.count),
                                 .partition = comparison->partition};
    LIST_EACH (column, &comparison->columns)
        result.columns[result.column_count++] = (struct diff_column){
            .name = column->name, .changed = (uint64_t)MAX_OF(column->changed, 0), .net = column->net};
    for (size_t i = 0; result.partition && i < comparison->partitions.count; i++) {
        struct partition *partition = ARENA_NEW(arena, struct partition);
        partition->value = value_of_text(comparison->partitions.items[i].name);
        partition->keys = (uint64_t)MAX_OF(comparison->partitions.items[i].count, 0);
        LIST_ADD(arena, &result.partitions, partition);
    }
    report_diff_partitions(report, &result);
    report_diff_columns(report, &result);
}

static void add_episode(struct report *report, const struct episode *episode)
{
    struct arena *arena = report->arena;
    report_say(report, BLOCK_HEADING, TONE_PLAIN,
               episode->clean_after ? "The last difference" : "The difference");
    report_episode_start(report, episode);
    if (episode->runs > 1)
        report_say(report, BLOCK_PARAGRAPH, TONE_PLAIN, "Last seen: %s, in %s: %s over %s.",
                   instant_words(arena, episode->last->at),
                   text_counted(arena, (uint64_t)episode->last->wrong_keys, "key"),
                   trend_names[episode->trend], text_counted(arena, episode->runs, "run"));
    if (episode->clean_after)
        report_say(report, BLOCK_PARAGRAPH, TONE_PLAIN, "Clean again: %s.",
                   instant_words(arena, episode->clean_after->at));
    const struct run_record *wrong = episode->last_record;
    if (!wrong->result && record_result(wrong, wrong->first_wrong))
        wrong = record_result(wrong, wrong->first_wrong);
    if (wrong != episode->last_record)
        report_say(report, BLOCK_PARAGRAPH, TONE_PLAIN,
                   "The first wrong result was %s. --result NAME tells of any one.", wrong->result);
    add_recorded_charts(report, &wrong->comparison);
    add_recorded_keys(report, &wrong->comparison);
}

/* In the last shadow run. */
static void add_results(struct report *report, const struct run_record *last)
{
    json_t *list = json_put(report->json, "results", json_array());
    struct block *table =
        report_table(report, BLOCK_TABLE, "result\tlast verdict\trows that agreed\tkeys that differ");
    json_put(report->json, "first_wrong", json_of_text(last->first_wrong));
    LIST_EACH (each, &last->results) {
        const struct run_record *one = *each;
        struct run run = {0};
        run_narrow(&run, one);
        json_t *entry = json_push(list, json_object());
        json_put(entry, "name", json_of_text(one->result));
        json_put(entry, "verdict", json_of_text(one->verdict));
        json_put(entry, "wrong_keys", json_of_known(run.wrong_keys));
        struct report_row *row = report_row(report, table);
        report_cell(report, row, TONE_PLAIN, arena_text(report->arena, one->result));
        report_cell(report, row, outcome_tone(run.outcome), arena_text(report->arena, one->verdict));
        report_number(report, row, TONE_PLAIN, text_count(report->arena, (uint64_t)run.agreed_rows));
        report_number(report, row, TONE_PLAIN, text_count(report->arena, (uint64_t)run.wrong_keys));
    }
}

static void add_oldest_comparison(struct report *report, const struct run_history *history)
{
    struct arena *arena = report->arena;
    int64_t oldest = history->oldest_comparison;
    json_put(report->json, "oldest_comparison",
             json_of_text(oldest == NOT_KNOWN ? NULL : instant_text(arena, oldest)));
    bool rotates = false;
    LIST_EACH (run, &history->shadow_runs)
        rotates |= run->is_rotated;
    if (rotates && oldest == NOT_KNOWN)
        report_say(report, BLOCK_PARAGRAPH, TONE_DOUBT,
                   "Oldest comparison: some partitions have never been compared.");
    else if (rotates)
        report_say(report, BLOCK_PARAGRAPH, TONE_PLAIN,
                   "Oldest comparison: %s. Every partition has been compared then or since.",
                   instant_words(arena, oldest));
}

static void add_counted(struct arena *arena, struct strings *notes, int64_t count, const char *noun,
                        const char *after)
{
    if (count > 0)
        LIST_ADD(arena, notes,
                 arena_printf(arena, "%s%s", text_counted(arena, (uint64_t)count, noun), after));
}

static const char *note_on(struct arena *arena, const struct run_record *record,
                           const struct changes *changes)
{
    static const char *const nouns[EVENTS] = {"new row", "correction", "delete", "replayed row"};
    const char *trouble = record->trouble;
    struct strings notes = {0};
    if (trouble && strlen(trouble) > LONGEST_NOTE)
        return arena_printf(arena, "%.*s…", (int)utf8_valid_prefix(trouble, LONGEST_NOTE), trouble);
    if (trouble)
        return trouble;
    if (changes_any(changes))
        LIST_ADD(arena, &notes, changes_words(arena, changes));
    if (record->comparison.rotation.is_rotated)
        LIST_ADD(arena, &notes, "rotated");
    if (record->first_wrong && !record->result)
        LIST_ADD(arena, &notes, arena_printf(arena, "first in %s", record->first_wrong));
    if (record->test.partial)
        LIST_ADD(arena, &notes, record->test.partial);
    LIST_EACH (finding, &record->test.findings)
        if (finding->whole.cause)
            strings_add_once(arena, &notes,
                             finding->result
                                 ? arena_printf(arena, "%s in %s", finding->whole.cause, finding->result)
                                 : finding->whole.cause);
    LIST_EACH (check, &record->checks)
        if (!check->passed && check->name && notes.count < MOST_CHECKS_NOTED)
            LIST_ADD(arena, &notes, check->name);
    for (enum event event = 0; event < EVENTS; event++) {
        int64_t count = 0;
        LIST_EACH (source, &record->sources)
            count += MIN_OF(MAX_OF(source->events[event], 0), (int64_t)1 << 48);
        add_counted(arena, &notes, count, nouns[event], "");
    }
    add_counted(arena, &notes, record->comparison.lagging, "key", " lagging");
    add_counted(arena, &notes, record->comparison.unsettled, "key", " unsettled");
    add_counted(arena, &notes, record->comparison.changed_since_rebuild, "key", " newer than the rebuild");
    return strings_join(arena, &notes, ", ");
}

static void add_runs(struct report *report, const struct run_history *history)
{
    struct arena *arena = report->arena;
    report_say(report, BLOCK_HEADING, TONE_PLAIN, "Runs, the newest first");
    struct block *table =
        report_table(report, BLOCK_TABLE, "time (UTC)\tkind\tverdict\tkeys\tfingerprint\tnotes");
    for (size_t i = 0; i < history->listed.count; i++) {
        const struct run *run = &history->listed.items[i];
        const struct run_record *record = history->records[i];
        struct report_row *row = report_row(report, table);
        report_cell(report, row, TONE_PLAIN, timestamp_text(arena, run->at, ' ', 0));
        report_cell(report, row, TONE_PLAIN, record->kind);
        report_cell(report, row, outcome_tone(run->outcome), record->verdict);
        report_number(report, row, TONE_PLAIN,
                      run->wrong_keys ? text_count(arena, (uint64_t)run->wrong_keys) : NULL);
        report_cell(report, row, TONE_QUIET, arena_printf(arena, "%.8s", run->fingerprint));
        report_cell(report, row, TONE_QUIET, note_on(arena, record, &history->changes[i]));
    }
    if (history->more)
        report_say(report, BLOCK_PARAGRAPH, TONE_QUIET, "--limit shows older ones.");
}

/* Of a run that found no difference. */
static const char *outcome_words(enum run_verdict outcome)
{
    if (outcome == VERDICT_CLEAN)
        return "equalled its rebuild";
    return outcome == VERDICT_WRONG ? "failed a check" : "got no verdict";
}

static void add_headline(struct report *report, const struct run_history *history)
{
    struct arena *arena = report->arena;
    const struct episode *episode = &history->episode;
    const struct run *last = history->shadow_runs.items;
    const char *name = history->project;
    if (history->result)
        name = arena_printf(arena, "%s of %s", history->result, name);
    if (!last)
        report_say(report, BLOCK_VERDICT, TONE_DOUBT, "No shadow run of %s is recorded", name);
    else if (episode->last && !episode->clean_after)
        report_say(report, BLOCK_VERDICT, TONE_BAD, "%s has differed since %s%s", name,
                   instant_words(arena, episode->first->at),
                   episode->trend == TREND_NEW
                       ? ""
                       : arena_printf(arena, ", and that is %s", trend_names[episode->trend]));
    else
        report_say(report, BLOCK_VERDICT, outcome_tone(last->outcome), "%s %s%s at %s", name,
                   outcome_words(last->outcome),
                   last->is_rotated && last->outcome == VERDICT_CLEAN ? " in the partitions compared" : "",
                   instant_words(arena, last->at));
}

static void add_changes_json(struct report *report, const struct run_history *history)
{
    json_t *list = json_put(report->json, "changes", json_array());
    for (size_t i = 0; i < history->listed.count; i++) {
        if (!changes_any(&history->changes[i]))
            continue;
        json_t *entry = json_push(list, json_object());
        json_put(entry, "at", json_of_time(report->arena, &history->listed.items[i]));
        json_put_changes(entry, &history->changes[i]);
    }
}

void report_of_history(struct report *report, struct arena *arena, const struct run_history *history)
{
    report_start(report, arena, arena_printf(arena, "lockstep history: %s", history->project), "pass",
                 EXIT_PASSED);
    json_put(report->json, "project", json_of_text(history->project));
    json_put(report->json, "shadow_runs", json_of_count(history->shadow_runs.count));
    json_put(report->json, "difference", json_of_episode(arena, &history->episode));
    json_put(report->json, "more", json_boolean(history->more));
    json_t *runs = json_put(report->json, "runs", json_array());
    /* The report's text borrows from these, and so outlives the ledger. */
    for (size_t i = 0; i < history->listed.count; i++)
        json_push(runs, json_incref(history->records[i]->stored));
    add_changes_json(report, history);
    json_put(report->json, "last_different_run",
             history->episode.last ? json_incref(history->episode.last_record->stored) : json_null());

    add_headline(report, history);
    add_oldest_comparison(report, history);
    if (history->result)
        json_put(report->json, "result", json_of_text(history->result));
    if (history->last_shadow && history->last_shadow->results.count)
        add_results(report, history->last_shadow);
    report_timeline(report, &history->shadow_runs);
    if (history->episode.last)
        add_episode(report, &history->episode);
    if (history->listed.count)
        add_runs(report, history);
    LIST_ADD(arena, &report->cases, (struct report_case){report->title, CASE_PASSED});
}

void report_of_import(struct report *report, struct arena *arena, const char *ledger,
                      const struct import_result *result)
{
    report_start(report, arena, "lockstep history import", "pass", EXIT_PASSED);
    json_put(report->json, "added", json_of_count(result->added));
    json_put(report->json, "known", json_of_count(result->known));
    json_put(report->json, "warnings", json_of_strings(&result->warnings));
    report_say(
        report, BLOCK_VERDICT, TONE_GOOD, "Added %s to %s; %s there already",
        text_counted(arena, result->added, "run"), ledger,
        arena_printf(arena, "%s %s", text_count(arena, result->known), result->known == 1 ? "was" : "were"));
    LIST_ADD(arena, &report->cases, (struct report_case){report->title, CASE_PASSED});
}
