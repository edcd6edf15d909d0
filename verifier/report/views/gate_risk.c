/* What lies outside the gate's evidence, in words that need no manual. */
#include "verifier/report/views/gate_page.h"

#include "verifier/diff/side.h"

const char *hazard_in_words(enum hazard hazard)
{
    static const char *const words[HAZARDS] = {
        [HAZARD_INSERT] = "New rows arrive",
        [HAZARD_CORRECT] = "A value is corrected",
        [HAZARD_MOVE] = "A row moves to another group or period",
        [HAZARD_TOGETHER] = "Related rows change in one batch",
        [HAZARD_DELETE] = "A row is deleted",
        [HAZARD_LATE] = "A row arrives late",
        [HAZARD_TIE] = "Two rows have the same time or values",
        [HAZARD_NULL] = "A value is missing",
        [HAZARD_REPLAY] = "A batch is sent twice",
        [HAZARD_RERUN] = "The job runs again on nothing new",
        [HAZARD_CRASH] = "The job crashes halfway",
        [HAZARD_TIME] = "Days, months and years pass",
        [HAZARD_VOLUME] = "A large batch arrives",
        [HAZARD_FUTURE] = "A row is dated in the future",
        [HAZARD_STRAGGLER] = "A slow load commits after a later one",
        [HAZARD_REKEY] = "A row's key changes",
        [HAZARD_OVERLAP] = "Two runs of the job overlap",
        [HAZARD_REORDER] = "Changes arrive out of order",
        [HAZARD_RESNAPSHOT] = "A whole source is sent again",
        [HAZARD_RESURRECT] = "A deleted row returns",
        [HAZARD_OUTAGE] = "The job misses its runs for days",
        [HAZARD_SAME_STAMP] = "A row arrives with a load stamp that was already read",
    };
    return words[hazard] ? words[hazard] : hazard_names[hazard];
}

/* What is known to be wrong comes first, then what was never looked at. */
static const struct risk {
    enum exception_kind kind;
    const char *words;
} risks[] = {
    {EXCEPTION_ACCEPTED, "Known to go wrong, and accepted"},
    {EXCEPTION_INJECTED_CLOCK, "Dated by a rehearsal's clock"},
    {EXCEPTION_WAIVED, "Waived by the project"},
    {EXCEPTION_UNVERIFIED, "Taken on trust"},
    {EXCEPTION_NARROWED, "Let pass in every comparison"},
    {EXCEPTION_LEFT_OUT, "Still to be compared"},
    {EXCEPTION_UNCHANGED, "Never seen to change"},
    {EXCEPTION_NOT_COVERED, "The test could not bring it about"},
    {EXCEPTION_NOT_REACHED, "Parts of the SQL that no test reached"},
    {EXCEPTION_NOT_WATCHED, "Parts of the SQL that the test could not watch"},
    {EXCEPTION_BOUNDED, "Tested only up to a limit"},
    {EXCEPTION_RULED_OUT, "Ruled out, so not tested"},
    {EXCEPTION_NOT_TRIED, "Rarer events, which were not tested"},
    {EXCEPTION_NOT_RECORDED, "Not on record"},
};

/* Without the name of its result. */
static const char *subject_words(const struct exception *exception)
{
    const char *subject = exception->subject;
    if (exception->result && text_starts(subject, exception->result) &&
        text_starts(subject + strlen(exception->result), ": "))
        subject += strlen(exception->result) + strlen(": ");
    size_t hazard = text_index(hazard_names, subject);
    return hazard == NOT_FOUND ? subject : hazard_in_words((enum hazard)hazard);
}

static const char *exception_words(struct arena *arena, const struct exception *exception)
{
    /* The name of the setting, and how to opt in, are for whoever edits the project file. */
    if (exception->kind == EXCEPTION_NARROWED)
        return exception->reason;
    if (exception->kind == EXCEPTION_NOT_TRIED || !*exception->reason)
        return subject_words(exception);
    return arena_printf(arena, "%s: %s", subject_words(exception), exception->reason);
}

static const char *risk_words(struct arena *arena, const struct exception *exception)
{
    const char *words = exception_words(arena, exception);
    return exception->result ? arena_printf(arena, "%s (in %s)", words, exception->result) : words;
}

static void add_risk(struct report *report, struct block *list, const struct gate *gate, struct risk risk)
{
    struct report_row *row = NULL;
    LIST_EACH (exception, &gate->exceptions) {
        if (exception->kind != risk.kind)
            continue;
        if (!row) {
            row = report_row(report, list);
            report_cell(report, row, TONE_DOUBT, risk.words);
        }
        report_cell(report, row, TONE_PLAIN, risk_words(report->arena, exception));
    }
}

static bool has_words(enum exception_kind kind)
{
    for (size_t i = 0; i < COUNT_OF(risks); i++)
        if (risks[i].kind == kind)
            return true;
    return false;
}

/* A stored rebuild only grows stale once it is off. */
static bool can_rotate(const struct project *project)
{
    bool has_partition = false;
    EACH_RESULT (result, project) {
        const struct job_spec *rebuild = &result->jobs[REBUILD];
        const char *live = job_live_relation(rebuild);
        if (!live || side_parse(NULL, live).kind != SIDE_QUERY)
            return false;
        has_partition |= result->partition && !result_through(result, result->partition);
    }
    return has_partition;
}

static const char *how_to_watch(const struct standing *standing)
{
    if (standing->rotates)
        return "Runs that rotate find one only when its part of the data has its turn.";
    if (can_rotate(standing->gate.project))
        return "`lockstep shadow --rotate 7` goes on looking for one, in a seventh of the data each run.";
    return "To find one, run the rebuild now and then, and `lockstep shadow` after it.";
}

void report_remaining_risk(struct report *report, const struct standing *standing)
{
    const struct gate *gate = &standing->gate;
    report_say(report, BLOCK_HEADING, TONE_PLAIN, "What risk remains");
    report_say(report, BLOCK_PARAGRAPH, TONE_PLAIN,
               "With the rebuild off, a fault stays in the tables until it is found and repaired. %s A "
               "change to the job needs new evidence.",
               how_to_watch(standing));
    if (!gate->exceptions.count)
        return;
    report_say(report, BLOCK_PARAGRAPH, TONE_PLAIN, "The evidence does not cover these:");
    struct block *list = report_table(report, BLOCK_STEPS, NULL);
    for (size_t i = 0; i < COUNT_OF(risks); i++)
        add_risk(report, list, gate, risks[i]);
    for (enum exception_kind kind = 0; kind < EXCEPTION_KINDS; kind++)
        if (!has_words(kind))
            add_risk(report, list, gate, (struct risk){kind, exception_names[kind]});
}
