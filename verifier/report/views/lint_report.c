#include "verifier/report/views/lint_report.h"

static const char *const upkeep_names[] = {"cheap", "middle", "expensive"};

static bool is_error(const struct lint_finding *finding)
{
    return finding->hazard != ONLY_A_WARNING;
}

static json_t *json_of_place(const char *file, size_t line)
{
    json_t *entry = json_object();
    json_put(entry, "file", json_of_text(file));
    json_put(entry, "line", json_of_count(line));
    return entry;
}

static json_t *json_of_findings(const struct lint_findings *findings)
{
    json_t *list = json_array();
    LIST_EACH (finding, findings) {
        json_t *entry = json_push(list, json_of_place(finding->file, finding->line));
        json_put(entry, "statement_line", json_of_count(finding->statement_line));
        json_put(entry, "rule", json_of_text(finding->rule->name));
        json_put(entry, "severity", json_of_text(is_error(finding) ? "error" : "warning"));
        json_put(entry, "hazard", json_of_text(hazard_names[finding->hazard]));
        json_put(entry, "reason", json_of_text(finding->reason));
        json_put(entry, "advice", json_of_text(finding->advice));
        json_put(entry, "rewrite", json_of_text(finding->rewrite));
    }
    return list;
}

static void add_json(struct report *report, const struct lint_result *result)
{
    json_t *object = report->json;
    json_put(object, "files", json_of_strings(&result->files));
    json_put(object, "statements", json_of_count(result->statements));
    json_put(object, "findings", json_of_findings(&result->findings));
    json_put(object, "silenced", json_of_findings(&result->silenced));
    json_t *gaps = json_put(object, "not_analysed", json_array());
    LIST_EACH (gap, &result->gaps)
        json_put(json_push(gaps, json_of_place(gap->file, gap->line)), "reason", json_of_text(gap->reason));
    json_put(object, "notes", json_of_strings(&result->notes));
    json_t *rebuild = json_put(object, "rebuild", result->rebuild.count ? json_object() : json_null());
    if (!result->rebuild.count)
        return;
    struct strings keep = {0};
    LIST_EACH (part, &result->rebuild)
        if (part->upkeep == result->rebuild.items[0].upkeep)
            strings_add_once(report->arena, &keep, part->keep);
    json_put(rebuild, "class", json_of_text(upkeep_names[result->rebuild.items[0].upkeep]));
    json_put(rebuild, "keep", json_of_text(strings_join(report->arena, &keep, "; ")));
    json_t *parts = json_put(rebuild, "parts", json_array());
    LIST_EACH (part, &result->rebuild) {
        json_t *entry = json_push(parts, json_of_place(part->file, part->line));
        json_put(entry, "operation", json_of_text(part->operation));
        json_put(entry, "class", json_of_text(upkeep_names[part->upkeep]));
        json_put(entry, "keep", json_of_text(part->keep));
    }
}

static void add_finding(struct report *report, const struct lint_finding *finding, bool strict)
{
    size_t first = report->blocks.count;
    const char *name =
        arena_printf(report->arena, "%s:%zu: %s", finding->file, finding->line, finding->rule->name);
    if (is_error(finding))
        report_say(report, BLOCK_HEADING, TONE_BAD, "%s (error)", name);
    else
        report_say(report, BLOCK_HEADING, TONE_DOUBT, "%s (warning)", name);
    report_say(report, BLOCK_PARAGRAPH, TONE_PLAIN, "%s", finding->reason);
    if (is_error(finding))
        report_say(report, BLOCK_PARAGRAPH, TONE_QUIET, "`lockstep test` proves it with the hazard `%s`.",
                   hazard_names[finding->hazard]);
    report_say(report, BLOCK_PARAGRAPH, TONE_PLAIN, "%s", finding->advice);
    report_say(report, BLOCK_CODE, TONE_PLAIN, "%s", finding->rewrite);
    LIST_ADD(report->arena, &report->cases,
             (struct report_case){name, is_error(finding) || strict ? CASE_FAILED : CASE_SKIPPED,
                                  finding->reason, first, report->blocks.count});
}

static void add_gaps(struct report *report, const struct lint_result *result)
{
    if (!result->gaps.count)
        return;
    report_say(report, BLOCK_HEADING, TONE_DOUBT, "Not analysed");
    LIST_EACH (gap, &result->gaps) {
        const char *place = arena_printf(report->arena, "%s:%zu", gap->file, gap->line);
        report_say(report, BLOCK_PARAGRAPH, TONE_PLAIN, "%s: %s", place, gap->reason);
        LIST_ADD(report->arena, &report->cases,
                 (struct report_case){arena_printf(report->arena, "%s: not analysed", place), CASE_ERROR,
                                      gap->reason});
    }
    report_say(report, BLOCK_PARAGRAPH, TONE_QUIET,
               "For a dbt model, run `dbt compile` once its table exists, and lint again. Otherwise respell "
               "these, or rely on `lockstep test`.");
}

static void add_rebuild(struct report *report, const struct lint_result *result)
{
    if (!result->rebuild.count)
        return;
    report_say(report, BLOCK_HEADING, TONE_PLAIN, "Keeping up with the rebuild query: %s",
               upkeep_names[result->rebuild.items[0].upkeep]);
    struct block *table = report_table(report, BLOCK_TABLE, "class\toperation\twhere\twhat must be kept");
    LIST_EACH (part, &result->rebuild) {
        struct report_row *row = report_row(report, table);
        report_cell(report, row, TONE_PLAIN, upkeep_names[part->upkeep]);
        report_cell(report, row, TONE_PLAIN, part->operation);
        report_cell(report, row, TONE_QUIET, arena_printf(report->arena, "%s:%zu", part->file, part->line));
        report_cell(report, row, TONE_PLAIN, part->keep);
    }
}

struct lint_verdict {
    const char *name, *heading;
    enum exit_status status;
    enum tone tone;
};

static struct lint_verdict verdict_of(bool failed, size_t gaps)
{
    if (failed)
        return (struct lint_verdict){"fail", "FAIL", EXIT_FAILED, TONE_BAD};
    if (gaps)
        return (struct lint_verdict){"inconclusive", "INCONCLUSIVE", EXIT_INCONCLUSIVE, TONE_DOUBT};
    return (struct lint_verdict){"pass", "PASS", EXIT_PASSED, TONE_GOOD};
}

void report_of_lint(struct report *report, struct arena *arena, const struct lint_result *result, bool strict)
{
    size_t errors = 0;
    LIST_EACH (finding, &result->findings)
        errors += is_error(finding);
    size_t warnings = result->findings.count - errors;
    struct lint_verdict verdict = verdict_of(errors || (strict && warnings), result->gaps.count);
    report_start(report, arena, "lockstep lint", verdict.name, verdict.status);
    add_json(report, result);
    report_say(report, BLOCK_VERDICT, verdict.tone, "%s: %s and %s in %s%s", verdict.heading,
               text_counted(arena, errors, "error"), text_counted(arena, warnings, "warning"),
               text_counted(arena, result->statements, "statement"),
               result->gaps.count ? arena_printf(arena, "; %zu not analysed", result->gaps.count) : "");
    LIST_EACH (note, &result->notes)
        report_say(report, BLOCK_PARAGRAPH, TONE_QUIET, "%s", *note);
    LIST_EACH (finding, &result->silenced)
        report_say(report, BLOCK_PARAGRAPH, TONE_QUIET, "%s:%zu: a comment silences %s.", finding->file,
                   finding->line, finding->rule->name);
    LIST_EACH (finding, &result->findings)
        add_finding(report, finding, strict);
    add_gaps(report, result);
    add_rebuild(report, result);
    if (!report->cases.count)
        LIST_ADD(arena, &report->cases, (struct report_case){"no rule fires", CASE_PASSED});
}
