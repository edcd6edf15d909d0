#include "verifier/report/views/test_report.h"

#include "verifier/diff/hints.h"
#include "verifier/report/views/diff_report.h"
#include "verifier/report/views/shown_report.h"

static const char *const verdict_names[] = {"pass", "fail", "inconclusive"};
static const char *const status_names[] = {"pass", "fail", "not_covered", "ruled_out"};

static const char *hazards_text(struct arena *arena, hazard_set hazards)
{
    struct strings names = hazard_set_names(arena, hazards);
    return strings_join(arena, &names, ", ");
}

static const char *boundary_text(struct arena *arena, const struct boundary *boundary)
{
    const char *safe = text_counted(arena, (uint64_t)boundary->safe_days, "day");
    if (boundary->hazard == HAZARD_LATE)
        return arena_printf(arena, "safe up to %s late, wrong at %lld", safe,
                            (long long)boundary->wrong_days);
    return arena_printf(arena, "safe up to %s back for a %s, wrong at %lld", safe,
                        hazard_names[boundary->hazard], (long long)boundary->wrong_days);
}

/* The start of a finding, or of one of its symptoms. */
static json_t *json_of_cause(struct arena *arena, const struct symptom *symptom, hazard_set hazards)
{
    struct strings names = hazard_set_names(arena, hazards);
    json_t *object = json_object();
    json_put(object, "cause", json_of_text(cause_names[symptom->diagnosis.cause]));
    json_put(object, "broad_cause", json_of_text(cause_names[symptom->verdict.cause]));
    json_put(object, "hazards", json_of_strings(&names));
    return object;
}

static json_t *json_of_symptom(struct arena *arena, const struct symptom *symptom)
{
    json_t *object = json_of_cause(arena, symptom, symptom->hazards);
    json_put(object, "histories", json_of_strings(&symptom->histories));
    return object;
}

static json_t *json_of_suspect(const struct suspect *suspect)
{
    if (!suspect->file)
        return json_null();
    json_t *object = json_object();
    json_put(object, "file", json_of_text(suspect->file));
    json_put(object, "line", json_of_count(suspect->line));
    json_put(object, "why", json_of_text(suspect->why));
    return object;
}

/* Of the first wrong result, if that is a dbt model. */
static const char *model_file(const struct symptom *symptom)
{
    bool names_result = symptom->verdict.diff || symptom->verdict.cause == CAUSE_CHECK_FAILS;
    return names_result ? project_result(symptom->model->project, symptom->verdict.result)->result.file
                        : NULL;
}

static json_t *json_of_finding(struct arena *arena, const struct finding *finding)
{
    const struct symptom *symptom = &finding->items[0];
    json_t *object = json_of_cause(arena, symptom, finding->hazards);
    json_put(object, "result", json_of_text(symptom_result(symptom)));
    if (model_file(symptom))
        json_put(object, "file", json_of_text(model_file(symptom)));
    json_put(object, "steps", json_of_count(history_length(&symptom->history)));
    json_put(object, "scenario", json_of_text(finding->scenario));
    json_put(object, "remedy", json_of_text(symptom->diagnosis.remedy ? symptom->diagnosis.remedy : ""));
    json_put(object, "suspect", json_of_suspect(&symptom->diagnosis.suspect));
    json_put(object, "accepted", json_boolean(finding->accepted));
    json_put(object, "reason", json_of_text(finding->accepted ? finding->accepted->reason : NULL));
    json_put(object, "error", json_of_text(symptom->verdict.error ? symptom->verdict.error->message : NULL));
    json_put(object, "output",
             json_of_text(symptom->verdict.error && *symptom->verdict.error->detail
                              ? symptom->verdict.error->detail
                              : NULL));
    json_t *limits = json_put(object, "limits", json_array()),
           *diff = json_put(object, "diff", json_object());
    LIST_EACH (each, finding) {
        if (!each->boundary.known)
            continue;
        json_t *limit = json_push(limits, json_object());
        json_put(limit, "hazard", json_of_text(hazard_names[each->boundary.hazard]));
        json_put(limit, "safe_days", json_of_count((uint64_t)each->boundary.safe_days));
        json_put(limit, "wrong_days", json_of_count((uint64_t)each->boundary.wrong_days));
        json_put(limit, "message", json_of_text(boundary_text(arena, &each->boundary)));
    }
    json_t *symptoms = json_put(object, "symptoms", json_array());
    LIST_EACH (each, finding)
        json_push(symptoms, json_of_symptom(arena, each));
    if (symptom->verdict.diff)
        diff_to_json(symptom->verdict.diff, diff);
    return object;
}

static struct strings result_names(struct arena *arena, const struct project *project)
{
    struct strings names = {0};
    LIST_EACH (each, &project->results)
        LIST_ADD(arena, &names, each->result.name);
    return names;
}

static void add_json(struct report *report, const struct test_result *result)
{
    json_t *object = report->json;
    json_put(object, "project", json_of_text(result->project->name));
    json_put(object, "seed", json_of_count(result->seed));
    json_put(object, "sandbox", json_of_text(result->engine));
    json_put(object, "histories", json_of_count(result->scripts + result->random_histories));
    json_put(object, "comparisons", json_of_count(result->comparisons));
    json_t *hazards = json_put(object, "hazards", json_object()),
           *findings = json_put(object, "findings", json_array());
    for (enum hazard hazard = 0; hazard < HAZARDS; hazard++) {
        const struct hazard_result *own = &result->hazards[hazard];
        json_t *entry = json_put(hazards, hazard_names[hazard], json_object());
        json_put(entry, "status", json_of_text(status_names[own->status]));
        json_put(entry, "runs", json_of_count(own->runs));
        json_put(entry, "reason", json_of_text(own->reason));
        json_put(entry, "accepted", json_boolean(own->accepted));
    }
    LIST_EACH (finding, &result->findings)
        json_push(findings, json_of_finding(report->arena, finding));
    if (result->project->results.count) {
        struct strings names = result_names(report->arena, result->project);
        json_put(object, "results", json_of_strings(&names));
        json_put(object, "unchanged", json_of_strings(&result->unchanged));
    }
    if (result->dbt.is_used) {
        json_t *dbt = json_put(object, "dbt", json_object());
        json_put(dbt, "warm", json_boolean(result->dbt.is_warm));
        json_put(dbt, "copied_snapshots", json_of_strings(&result->dbt.copied_snapshots));
    }
    if (result->statements)
        json_put(object, "statements", json_of_count(result->statements));
    json_put(object, "catch_up_runs", json_of_count(result->catch_up_runs));
    json_put(object, "partial", json_of_text(result->partial));
    json_put(object, "passed", json_of_strings(&result->passed));
    json_put(object, "doubts", json_of_strings(&result->doubts));
    json_put(object, "left_out", json_of_strings(&result->left_out));
    json_put(object, "clock_start",
             json_of_text(result->has_own_clock ? date_text(report->arena, result->first_day) : NULL));
    json_put(object, "unverified", json_of_strings(&result->unverified));
    json_put(object, "workspace_changes", json_of_strings(&result->changed_files));
    json_put(object, "warnings", json_of_strings(&result->warnings));
}

/* A column that holds when the row was written can never agree. */
static void hint_at_audit_columns(struct report *report, const struct diff_result *diff, int64_t start)
{
    const struct difference *first = &diff->differences.items[0];
    for (size_t i = diff->key_count; first->kind == KIND_CHANGED && i < diff->column_count; i++) {
        const struct value *cell = &first->rows[REBUILD].items[0][i];
        struct timestamp time;
        if (diff->columns[i].changed == diff->rows[REBUILD] && cell->kind != VALUE_NULL &&
            timestamp_parse(cell->data, cell->size, &time) && time.separator &&
            timestamp_micros(&time) > start - DAY)
            report_say(report, BLOCK_PARAGRAPH, TONE_DOUBT,
                       "If %s only records when a row was written, list it under ignore.",
                       diff->columns[i].name);
    }
}

static void add_evidence(struct report *report, const struct symptom *symptom)
{
    const struct verdict *verdict = &symptom->verdict;
    static const char *const around_replay[SIDES] = {"rebuild after", "rebuild before"};
    if (!verdict->diff) {
        if (*verdict->error->detail)
            report_say(report, BLOCK_CODE, TONE_PLAIN, "%s", verdict->error->detail);
        return;
    }
    struct strings errors = {0};
    report_diff_rows(report, verdict->diff,
                     verdict->cause == CAUSE_BOTH_COUNT_TWICE ? around_replay : side_names);
    for (const struct diff_column *column = verdict->diff->columns;
         column < verdict->diff->columns + verdict->diff->column_count; column++)
        if (column->net && !text_same(column->net, "0") && !verdict->diff->whole_row_key)
            LIST_ADD(
                report->arena, &errors,
                arena_printf(report->arena, "%s %s", column->name, signed_text(report->arena, column->net)));
    if (errors.count)
        report_say(report, BLOCK_PARAGRAPH, TONE_PLAIN, "Off by: %s",
                   strings_join(report->arena, &errors, ", "));
    for (size_t i = 0; i < verdict->diff->hints.count; i++)
        if (strstr(verdict->diff->hints.items[i], "noise"))
            report_say(report, BLOCK_PARAGRAPH, TONE_DOUBT, "%s In the project file, that is a tolerance.",
                       verdict->diff->hints.items[i]);
    LIST_EACH (hint, &verdict->diff->hints)
        if (text_starts(*hint, HINT_OF_RENUMBERING))
            report_say(report, BLOCK_PARAGRAPH, TONE_DOUBT, "%s", *hint);
    if (!(symptom->hazards & CLOCK_HAZARDS))
        hint_at_audit_columns(report, verdict->diff, symptom->model->now);
}

static void add_heading(struct report *report, const struct finding *finding, size_t number)
{
    struct arena *arena = report->arena;
    const struct symptom *symptom = &finding->items[0];
    const char *place = symptom_result(symptom) ? arena_printf(arena, " in %s", symptom_result(symptom)) : "";
    const char *title = arena_printf(arena, "%zu: %s%s (%s)", number, cause_names[symptom->diagnosis.cause],
                                     place, hazards_text(arena, symptom->hazards));
    if (finding->accepted)
        report_say(report, BLOCK_HEADING, TONE_DOUBT, "Accepted finding %s", title);
    else
        report_say(report, BLOCK_HEADING, TONE_BAD, "Finding %s", title);
}

void report_finding(struct report *report, const struct test_result *result, size_t index,
                    const char *replay_command)
{
    struct arena *arena = report->arena;
    const struct finding *finding = &result->findings.items[index];
    const struct symptom *symptom = &finding->items[0];
    const struct suspect *suspect = &symptom->diagnosis.suspect;
    struct strings limits = {0};
    add_heading(report, finding, index + 1);
    report_story(report, symptom, &result->project->jobs[INCREMENTAL]);
    add_evidence(report, symptom);
    if (model_file(symptom))
        report_say(report, BLOCK_PARAGRAPH, TONE_PLAIN, "The first wrong model is in %s.",
                   model_file(symptom));
    if (suspect->file)
        report_say(report, BLOCK_PARAGRAPH, TONE_PLAIN, "Suspect: %s, line %zu: %s.", suspect->file,
                   suspect->line, suspect->why);
    if (finding->hazards != symptom->hazards)
        report_say(report, BLOCK_PARAGRAPH, TONE_PLAIN, "What looks like the same bug also shows with: %s",
                   hazards_text(arena, finding->hazards & ~symptom->hazards));
    LIST_EACH (each, finding)
        if (each->boundary.known)
            strings_add_once(arena, &limits, boundary_text(arena, &each->boundary));
    if (limits.count)
        report_say(report, BLOCK_PARAGRAPH, TONE_PLAIN,
                   "Distance matters: %s. If the sender keeps to that, declare it with within.",
                   strings_join(arena, &limits, "; "));
    if (finding->accepted)
        report_say(report, BLOCK_PARAGRAPH, TONE_DOUBT, "Accepted until %s: %s", finding->accepted->expires,
                   finding->accepted->reason);
    else if (finding->expired)
        report_say(report, BLOCK_PARAGRAPH, TONE_DOUBT, "Its acceptance expired on %s: %s",
                   finding->expired->expires, finding->expired->reason);
    if (symptom->diagnosis.remedy)
        report_say(report, BLOCK_PARAGRAPH, TONE_PLAIN, "Usual remedy: %s", symptom->diagnosis.remedy);
    if (replay_command)
        report_say(report, BLOCK_PARAGRAPH, TONE_PLAIN, "Replay it: %s %s", replay_command,
                   text_for_shell(arena, finding->scenario));
}

static struct report_case case_of(const struct test_result *result, enum hazard hazard,
                                  const size_t *finding_blocks)
{
    const struct hazard_result *own = &result->hazards[hazard];
    struct report_case one = {hazard_names[hazard], CASE_SKIPPED, own->reason};
    if (own->status == STATUS_PASS)
        one.outcome = CASE_PASSED;
    if (own->status == STATUS_FAIL && !own->accepted)
        one.outcome = CASE_FAILED;
    for (size_t i = 0; i < result->findings.count; i++) {
        const struct finding *finding = &result->findings.items[i];
        if (hazard_in(hazard, finding->hazards) && own->accepted == (finding->accepted != NULL))
            return (struct report_case){one.name, one.outcome, cause_names[finding->items[0].diagnosis.cause],
                                        finding_blocks[i], finding_blocks[i + 1]};
    }
    return one;
}

static void add_hazard_table(struct report *report, const struct test_result *result,
                             const size_t *finding_blocks)
{
    static const char *const words[] = {"passed", "failed", "not covered", "ruled out"};
    static const enum tone tones[] = {TONE_GOOD, TONE_BAD, TONE_DOUBT, TONE_QUIET};
    struct block *table = report_table(report, BLOCK_TABLE, "hazard\tresult\truns\twhy");
    hazard_set unasked = 0;
    for (enum hazard hazard = 0; hazard < HAZARDS; hazard++) {
        const struct hazard_result *own = &result->hazards[hazard];
        if (own->status == STATUS_RULED_OUT &&
            !(HAZARD_BIT(hazard) & (DEFAULT_HAZARDS | result->project->also))) {
            unasked |= HAZARD_BIT(hazard);
            continue;
        }
        LIST_ADD(report->arena, &report->cases, case_of(result, hazard, finding_blocks));
        struct report_row *row = report_row(report, table);
        report_cell(report, row, TONE_PLAIN, hazard_names[hazard]);
        if (own->accepted)
            report_cell(report, row, TONE_DOUBT, "accepted");
        else
            report_cell(report, row, tones[own->status], words[own->status]);
        report_number(report, row, TONE_PLAIN, own->runs ? text_count(report->arena, own->runs) : NULL);
        report_cell(report, row, TONE_QUIET, own->reason);
    }
    if (unasked) {
        struct report_row *row = report_row(report, table);
        report_cell(report, row, TONE_PLAIN, "opt-in");
        report_cell(report, row, TONE_QUIET, words[STATUS_RULED_OUT]);
        report_cell(report, row, TONE_QUIET, NULL);
        report_cell(report, row, TONE_QUIET, hazards_text(report->arena, unasked));
    }
}

static void add_bounds(struct report *report, const struct project *project)
{
    LIST_EACH (source, &project->sources) {
        if (source->largest_batch)
            report_say(report, BLOCK_PARAGRAPH, TONE_PLAIN, "Bounded: volume in %s, to %s a batch.",
                       source->name, text_counted(report->arena, source->largest_batch, "change"));
        for (enum hazard hazard = 0; hazard < HAZARDS; hazard++)
            if (source->within[hazard] != UNBOUNDED)
                report_say(report, BLOCK_PARAGRAPH, TONE_PLAIN, "Bounded: %s in %s, to %s %s.",
                           hazard_names[hazard], source->name,
                           duration_words(report->arena, source->within[hazard]), hazard_bound_words(hazard));
    }
}

static const char *histories_words(struct arena *arena, const struct test_result *result)
{
    if (result->named_scenarios)
        return text_counted(arena, result->scripts, "scenario");
    return arena_printf(arena, "%s and %s", text_counted(arena, result->scripts, "scripted history"),
                        text_counted(arena, result->random_histories, "random one"));
}

static void add_scope(struct report *report, const struct test_result *result)
{
    struct arena *arena = report->arena;
    report_say(report, BLOCK_PARAGRAPH, TONE_PLAIN, "Played %s on %s, with %s. Seed %llu.",
               histories_words(arena, result), result->engine,
               text_counted(arena, result->comparisons, "comparison"), (unsigned long long)result->seed);
    struct strings names = result_names(arena, result->project);
    if (names.count)
        report_say(report, BLOCK_PARAGRAPH, TONE_PLAIN,
                   "Each comparison took in, in this order: %s. A finding names the first that is wrong.",
                   strings_join(arena, &names, ", "));
    if (result->unchanged.count)
        report_say(report, BLOCK_PARAGRAPH, TONE_DOUBT,
                   "Nothing that was sent changed the rebuild of: %s. If it should have, a source is missing "
                   "from the project.",
                   strings_join(arena, &result->unchanged, ", "));
    if (result->statements)
        report_say(report, BLOCK_PARAGRAPH, TONE_PLAIN,
                   "It sent the warehouse %s, not counting any of a command's own.",
                   text_counted(arena, result->statements, "statement"));
    if (result->dbt.copied_snapshots.count)
        report_say(report, BLOCK_PARAGRAPH, TONE_PLAIN,
                   "No rebuild has a snapshot's history, so only its current rows can be compared. The "
                   "models below it were rebuilt from a copy of the job's: %s.",
                   strings_join(arena, &result->dbt.copied_snapshots, ", "));
    if (result->quick && !result->named_scenarios)
        report_say(report, BLOCK_PARAGRAPH, TONE_PLAIN,
                   "Only the essential scripts were played; --depth full plays them all.");
    if (result->has_own_clock)
        report_say(report, BLOCK_PARAGRAPH, TONE_PLAIN, "The sandbox's clock started on %s.",
                   date_text(arena, result->first_day));
    add_bounds(report, result->project);
    if (result->catch_up_runs && !result->project->jobs[INCREMENTAL].drains)
        report_say(report, BLOCK_PARAGRAPH, TONE_DOUBT,
                   "After a large batch, the job took up to %s to catch up, and its result was behind until "
                   "then. If it takes a page at a time, say so with incremental.drain.",
                   text_counted(arena, result->catch_up_runs, "more run"));
    if (result->unverified.count)
        report_say(report, BLOCK_PARAGRAPH, TONE_DOUBT,
                   "Not verified: %s. The rebuild took what the job wrote there on trust.",
                   strings_join(arena, &result->unverified, ", "));
    if (result->changed_files.count)
        report_say(
            report, BLOCK_PARAGRAPH, TONE_PLAIN,
            "Changed in the workspace, and put back for each history: %s. Your own files are as they were.",
            strings_join(arena, &result->changed_files, ", "));
    LIST_EACH (doubt, &result->doubts)
        report_say(report, BLOCK_PARAGRAPH, TONE_DOUBT, "%s", *doubt);
    if (result->left_out.count)
        report_say(report, BLOCK_PARAGRAPH, TONE_DOUBT, "Left out by --budget: %s.",
                   strings_join(arena, &result->left_out, "; "));
}

void report_of_test(struct report *report, struct arena *arena, const struct test_result *result,
                    const char *replay_command)
{
    static const enum exit_status statuses[] = {EXIT_PASSED, EXIT_FAILED, EXIT_INCONCLUSIVE};
    const char *name = result->project->name;
    size_t accepted = 0, *finding_blocks = ARENA_ARRAY(arena, size_t, result->findings.count + 1);
    LIST_EACH (finding, &result->findings)
        accepted += finding->accepted != NULL;
    report_start(report, arena, arena_printf(arena, "lockstep test: %s", name),
                 verdict_names[result->verdict], statuses[result->verdict]);
    add_json(report, result);
    if (result->verdict == TEST_FAIL)
        report_say(report, BLOCK_VERDICT, TONE_BAD, "FAIL: %s has %s", name,
                   text_counted(arena, result->findings.count - accepted, "finding"));
    else if (result->verdict == TEST_INCONCLUSIVE)
        report_say(report, BLOCK_VERDICT, TONE_DOUBT,
                   "INCONCLUSIVE: %s showed no fault, but the evidence is short", name);
    else
        report_say(
            report, BLOCK_VERDICT, TONE_GOOD, "PASS: %s equalled its rebuild in every history tried%s", name,
            accepted ? arena_printf(arena, ", but for %s", text_counted(arena, accepted, "accepted finding"))
                     : "");
    add_scope(report, result);
    if (result->partial && result->verdict == TEST_PASS)
        report_say(report, BLOCK_PARAGRAPH, TONE_DOUBT,
                   "This is less than the whole test (%s), so it will not count at the gate.",
                   result->partial);
    if (result->verdict == TEST_INCONCLUSIVE)
        LIST_ADD(
            arena, &report->cases,
            (struct report_case){"evidence", CASE_ERROR, result->doubts.items[0], 0, report->blocks.count});
    for (size_t i = 0; i < result->findings.count; i++) {
        finding_blocks[i] = report->blocks.count;
        report_finding(report, result, i, replay_command);
    }
    finding_blocks[result->findings.count] = report->blocks.count;
    add_hazard_table(report, result, finding_blocks);
    report_what_was_shown(report, result);
}
