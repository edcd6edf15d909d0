#include "verifier/report/views/gate_page.h"

#include "common/values/datetime.h"
#include "verifier/project/databases.h"
#include "verifier/report/views/ledger_report.h"

static void add_decision(struct report *report, const struct standing *standing)
{
    const struct gate *gate = &standing->gate;
    size_t unmet = 0;
    LIST_EACH (condition, &gate->conditions)
        unmet += condition->status != CONDITION_MET;
    report_say(
        report, BLOCK_PARAGRAPH, TONE_PLAIN,
        "The job updates its tables with what is new. The rebuild works them out again from all the data. "
        "This page says whether the job has earned the right to run alone.");
    if (standing->shadow.is_current && standing->shadow.outcome == VERDICT_WRONG)
        report_say(report, BLOCK_PARAGRAPH, TONE_BAD, "At the last comparison, the live tables %s.",
                   standing->shadow.differs ? "differed from the rebuild" : "failed a check");
    else if (gate->outcome == VERDICT_WRONG)
        report_say(report, BLOCK_PARAGRAPH, TONE_BAD, "In a test, the job gave a wrong result.");
    LIST_EACH (warning, &gate->warnings)
        report_say(report, BLOCK_PARAGRAPH, TONE_DOUBT, "Warning: %s.", *warning);
    report_say(report, BLOCK_HEADING, TONE_PLAIN, "The next step");
    if (unmet) {
        const char *advice =
            standing->rotates ? "Do not rely on the job alone:" : "Keep the rebuild running:";
        report_say(report, BLOCK_PARAGRAPH, TONE_PLAIN, "%s %zu of the %zu conditions below %s not met.",
                   advice, unmet, gate->conditions.count, unmet == 1 ? "is" : "are");
        report_say(report, BLOCK_PARAGRAPH, TONE_PLAIN, "%s", standing->next_step);
    } else if (standing->rotates) {
        report_say(report, BLOCK_PARAGRAPH, TONE_PLAIN, "All %zu conditions below are still met. %s",
                   gate->conditions.count, standing->next_step);
    } else {
        report_say(
            report, BLOCK_PARAGRAPH, TONE_PLAIN,
            "All %zu conditions below are met. If you accept the risk that remains, take the rebuild off its "
            "schedule. Keep its code: it is how the tables are checked and repaired.",
            gate->conditions.count);
    }
    if (gate->project->owner)
        report_say(report, BLOCK_PARAGRAPH, TONE_PLAIN, "The job's owner is %s.", gate->project->owner);
}

/* A query would fill the page. */
static const char *side_words(const struct job_spec *job)
{
    const char *text = job_live_relation(job);
    if (!text)
        return "";
    return strpbrk(text, " \n") && strlen(text) > 60 ? "a query" : text;
}

/* A project of one has no list of results. */
static struct gate_result result_at(const struct standing *standing, size_t index)
{
    const struct gate *gate = &standing->gate;
    if (gate->results.count)
        return gate->results.items[index];
    struct gate_result only = {.agreed_rows = NOT_KNOWN, .outcome = VERDICTS};
    if (gate->clean_runs)
        only.agreed_rows = gate->row->agreed_rows;
    if (standing->shadow.is_current)
        only.outcome = standing->shadow.outcome;
    return only;
}

static void add_table_line(struct report *report, struct block *table, const struct standing *standing,
                           size_t index)
{
    static const struct report_cell outcomes[] = {[VERDICT_CLEAN] = {"equal", TONE_GOOD},
                                                  [VERDICT_WRONG] = {"wrong", TONE_BAD},
                                                  [VERDICT_ERROR] = {"no verdict", TONE_DOUBT},
                                                  [VERDICT_INCONCLUSIVE] = {"no verdict", TONE_DOUBT},
                                                  [VERDICTS] = {"not compared", TONE_DOUBT}};
    const struct project *one = project_result(standing->gate.project, index);
    struct gate_result result = result_at(standing, index);
    struct report_row *row = report_row(report, table);
    report_cell(report, row, TONE_PLAIN, result.name ? result.name : side_words(&one->jobs[INCREMENTAL]));
    LIST_ADD(report->arena, row, outcomes[result.outcome]);
    if (standing->gate.clean_runs)
        report_number(report, row, TONE_PLAIN,
                      text_count(report->arena, (uint64_t)MAX_OF(result.agreed_rows, 0)));
    report_cell(report, row, TONE_QUIET, side_words(&one->jobs[REBUILD]));
}

static void add_tables(struct report *report, const struct standing *standing)
{
    const struct project *project = standing->gate.project;
    struct strings sources = {0};
    report_say(report, BLOCK_HEADING, TONE_PLAIN, "Which tables");
    LIST_EACH (source, &project->sources)
        LIST_ADD(report->arena, &sources, source->name);
    struct block *table = report_table(report, BLOCK_TABLE,
                                       standing->gate.clean_runs ? "table\tlast run\trows\trebuild"
                                                                 : "table\tlast run\trebuild");
    for (size_t i = 0; i < project_result_count(project); i++)
        add_table_line(report, table, standing, i);
    if (standing->shadow.is_current && standing->shadow.first_wrong)
        report_say(report, BLOCK_PARAGRAPH, TONE_PLAIN,
                   "The first wrong table is %s. Those that are made from it may only follow.",
                   standing->shadow.first_wrong);
    if (sources.count)
        report_say(report, BLOCK_PARAGRAPH, TONE_PLAIN, "Sources: %s.",
                   strings_join(report->arena, &sources, ", "));
    report_say(report, BLOCK_PARAGRAPH, TONE_PLAIN,
               "If the rebuild makes any other table, this page says nothing of it.");
}

static struct report_cell hazard_verdict(const struct recorded_hazard *hazard)
{
    if (hazard->outcome == RECORDED_PASS)
        return (struct report_cell){"right", TONE_GOOD};
    if (hazard->accepted)
        return (struct report_cell){"wrong, and accepted", TONE_DOUBT};
    return (struct report_cell){"wrong", TONE_BAD};
}

/* Those that were not tried are told among the risks. */
static void add_hazards(struct report *report, const struct recorded_test *test)
{
    struct block *table = NULL;
    for (enum hazard hazard = 0; hazard < HAZARDS; hazard++) {
        const struct recorded_hazard *tried = &test->hazards[hazard];
        if (tried->outcome != RECORDED_PASS && tried->outcome != RECORDED_FAIL)
            continue;
        if (!table)
            table = report_table(report, BLOCK_TABLE, "what happened\truns\tresult");
        struct report_row *row = report_row(report, table);
        report_cell(report, row, TONE_PLAIN, hazard_in_words(hazard));
        report_number(report, row, TONE_PLAIN, text_count(report->arena, (uint64_t)MAX_OF(tried->runs, 0)));
        LIST_ADD(report->arena, row, hazard_verdict(tried));
    }
}

static const struct condition *condition_named(const struct gate *gate, const char *name)
{
    LIST_EACH (condition, &gate->conditions)
        if (text_same(condition->name, name))
            return condition;
    return NULL;
}

static void add_test(struct report *report, const struct gate *gate)
{
    struct arena *arena = report->arena;
    const struct condition *last = condition_named(gate, "test"), *others = condition_named(gate, "failures");
    int64_t at;
    report_say(report, BLOCK_HEADING, TONE_PLAIN, "What was tested");
    if (last && last->status != CONDITION_MET)
        report_say(report, BLOCK_PARAGRAPH, last->status == CONDITION_FAILED ? TONE_BAD : TONE_DOUBT,
                   "The job as it is now has no passing test: %s.", last->finding);
    if (others && others->status != CONDITION_MET)
        report_say(report, BLOCK_PARAGRAPH, TONE_BAD, "A fault that another test found still stands: %s.",
                   others->finding);
    if (!gate->test || gate->test->test.comparisons <= 0 || !instant_parse(gate->test->at, &at))
        return;
    report_say(
        report, BLOCK_PARAGRAPH, TONE_PLAIN,
        "On %s the job ran on test data in a throwaway database, and was compared with the rebuild %s.",
        date_text(arena, at), text_counted(arena, (uint64_t)gate->test->test.comparisons, "time"));
    add_hazards(report, &gate->test->test);
}

/* The variable that names the database may not be what it was for the runs. */
static void add_live_database(struct report *report, const struct standing *standing)
{
    struct arena *arena = report->arena;
    struct strings named = project_databases(standing->gate.project, arena);
    const char *read = strings_join(arena, &standing->shadow.databases, " and ");
    if (*read && !text_same(read, strings_join(arena, &named, " and ")))
        report_say(report, BLOCK_PARAGRAPH, TONE_DOUBT, "The last comparison was made in %s.", read);
}

static void add_rotation(struct report *report, const struct standing *standing)
{
    struct arena *arena = report->arena;
    const struct gate *gate = &standing->gate;
    if (gate->rotated_runs && gate->clean_runs)
        report_say(report, BLOCK_PARAGRAPH, TONE_PLAIN,
                   "Since then they have agreed in %s of a part of the data.",
                   text_counted(arena, gate->rotated_runs, "comparison"));
    if (standing->rotates && gate->oldest_comparison == NOT_KNOWN)
        report_say(report, BLOCK_PARAGRAPH, TONE_DOUBT, "Some of the data has never been compared.");
    else if (standing->rotates)
        report_say(report, BLOCK_PARAGRAPH, TONE_PLAIN,
                   "The part that has waited longest was compared on %s.",
                   date_text(arena, gate->oldest_comparison));
}

static void add_agreement(struct report *report, const struct standing *standing)
{
    struct arena *arena = report->arena;
    const struct gate *gate = &standing->gate;
    const struct gate_spec *rules = &gate->project->gate;
    const struct run *row = gate->row;
    const struct condition *runs = condition_named(gate, "runs");
    report_say(report, BLOCK_HEADING, TONE_PLAIN, "How long they agreed");
    if (gate->clean_runs > 1)
        report_say(report, BLOCK_PARAGRAPH, TONE_PLAIN,
                   "On the live data, the job and the rebuild agreed for %s: in %s in a row, from %s to %s.",
                   duration_roughly(arena, gate->span), text_counted(arena, gate->clean_runs, "comparison"),
                   date_text(arena, row[gate->clean_runs - 1].at), date_text(arena, row[0].at));
    else if (gate->clean_runs)
        report_say(report, BLOCK_PARAGRAPH, TONE_PLAIN,
                   "On the live data, they have agreed once so far, on %s.", date_text(arena, row[0].at));
    else if (!standing->shadow.exists)
        report_say(report, BLOCK_PARAGRAPH, TONE_DOUBT, "They have never been compared on the live data.");
    else if (runs)
        report_say(report, BLOCK_PARAGRAPH, runs->status == CONDITION_FAILED ? TONE_BAD : TONE_DOUBT,
                   "No comparison on the live data counts: %s.", runs->finding);
    report_say(report, BLOCK_PARAGRAPH, TONE_PLAIN,
               "The gate asks for %s in a row, over %s. Each is called a shadow run.",
               text_counted(arena, rules->runs, "clean comparison"), text_counted(arena, rules->days, "day"));
    add_rotation(report, standing);
    add_live_database(report, standing);
    report_timeline(report, &gate->shadow_runs);
}

static void add_savings(struct report *report, const char *savings)
{
    report_say(report, BLOCK_HEADING, TONE_PLAIN, "What it saves");
    if (savings)
        report_say(report, BLOCK_PARAGRAPH, TONE_PLAIN, "%s", savings);
    else
        report_say(report, BLOCK_PARAGRAPH, TONE_PLAIN,
                   "That has not been measured. `lockstep cost measure` times a run of the rebuild on the "
                   "live database.");
}

void report_of_gate_page(struct report *report, struct arena *arena, const struct standing *standing,
                         const char *savings)
{
    const struct gate *gate = &standing->gate;
    report_start_gate(report, arena, gate);
    add_decision(report, standing);
    add_tables(report, standing);
    add_test(report, gate);
    add_agreement(report, standing);
    add_savings(report, savings);
    report_remaining_risk(report, standing);
    report_say(report, BLOCK_HEADING, TONE_PLAIN, "The conditions");
    report_gate_checklist(report, gate);
    report_say(report, BLOCK_PARAGRAPH, TONE_QUIET,
               "This evidence is for the job, the rebuild and the settings with the fingerprint %s.",
               gate->fingerprint.exact.whole);
}
