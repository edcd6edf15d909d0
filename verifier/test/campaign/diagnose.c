#include "verifier/test/campaign/diagnose.h"

#include "verifier/test/judge/inputs.h"

struct examination {
    struct campaign *campaign;
    const struct symptom *symptom;
    struct rig *rig;
    struct arena arena;
    struct flow flow;
    struct failure_facts facts;
    struct trace first_run;
};

/* How a history ended. */
struct ending_seen {
    enum ending ending;
    struct failure_mark mark;
    size_t steps;
};

/* The trace may be NULL. */
static int play_traced(struct examination *exam, const struct history *history, struct trace *trace,
                       struct ending_seen *out)
{
    struct campaign *campaign = exam->campaign;
    struct play_options options = {.limits.opted_in = campaign->opted_in};
    struct outcome outcome;
    exam->rig->observer = trace ? &trace->observer : NULL;
    int status = play(campaign->stage.model, exam->rig, history, &options, &outcome, campaign->err);
    exam->rig->observer = NULL;
    *out = (struct ending_seen){outcome.verdict.ending, outcome.mark, outcome.played.count};
    outcome_free(&outcome);
    return status;
}

static const char *result_query(const struct examination *exam)
{
    return exam->rig->jobs[INCREMENTAL].results[exam->symptom->verdict.result].relation.query;
}

static bool is_traceable(const struct examination *exam)
{
    /* What a run that is cut off or overtaken leaves behind is no one statement's doing. */
    hazard_set interrupted = ONLY(CRASH) | ONLY(OVERLAP) | ONLY(STRAGGLER);
    return exam->flow.statements.count && !exam->flow.is_opaque && !(exam->symptom->hazards & interrupted) &&
           result_query(exam);
}

static void take_out(struct history *rows, const struct step *step)
{
    LIST_EACH (row, rows) {
        if (row->source != step->source ||
            !rows_agree(row->source, &row->source->key, row->set, step->before))
            continue;
        size_t later = --rows->count - (size_t)(row - rows->items);
        memmove(row, row + 1, later * sizeof *row);
        return;
    }
}

/* The rows as they finally stand, as a seed, and one run. False if the history does more than such a one can.
 */
static bool fold(struct examination *exam, struct history *out)
{
    const struct history *history = &exam->symptom->history;
    struct history rows = {0};
    LIST_EACH (step, history) {
        if (step_moves_clock(step) || step->kind == STEP_SQL || (step_is_run(step) && step->text))
            return false;
        if (step_is_change(step) && step->before)
            take_out(&rows, step);
        if (step_is_change(step) && step->after)
            LIST_ADD(&exam->arena, &rows,
                     (struct step){STEP_INSERT, step->source, .set = step->after, .in_seed = true,
                                   .allowed = ONLY(INSERT)});
    }
    *out = (struct history){.sending = history->sending};
    LIST_EACH (index, &exam->symptom->model->parents_first)
        LIST_EACH (row, &rows)
            if (row->source->index == *index)
                LIST_ADD(&exam->arena, out, *row);
    LIST_ADD(&exam->arena, out, (struct step){STEP_RUN});
    return true;
}

static int try_first_run(struct examination *exam)
{
    struct history folded;
    struct ending_seen seen;
    if (!fold(exam, &folded))
        return 0;
    exam->first_run = trace_make(&exam->arena, &exam->flow, result_query(exam), 1);
    if (play_traced(exam, &folded, is_traceable(exam) ? &exam->first_run : NULL, &seen) != 0)
        return -1;
    if (seen.ending == ENDING_NONE && seen.steps == folded.count)
        exam->facts.first_run = FIRST_RUN_RIGHT;
    else if (seen.ending == ENDING_FAILURE &&
             failures_alike(seen.mark, verdict_mark(&exam->symptom->verdict)))
        exam->facts.first_run = FIRST_RUN_WRONG;
    return 0;
}

/* A job that can take a row out of its group, and does not when the row moves, looks only at where it goes.
 */
static int try_delete_for_move(struct examination *exam)
{
    struct history history = history_copy(&exam->arena, &exam->symptom->history);
    struct step *move = NULL;
    struct ending_seen seen;
    LIST_EACH (step, &history)
        if (step->hazards & (ONLY(MOVE) | ONLY(REKEY)))
            move = step;
    if (!move || exam->facts.first_run != FIRST_RUN_RIGHT)
        return 0;
    *move =
        (struct step){STEP_DELETE, move->source, move->key, .allowed = ONLY(DELETE), .batch = move->batch};
    if (play_traced(exam, &history, NULL, &seen) != 0)
        return -1;
    exam->facts.takes_delete = seen.ending == ENDING_NONE && seen.steps == history.count;
    return 0;
}

/* Sets *out if the job is right without a statement that purges its records. */
static int try_without_purge(struct examination *exam, const struct trace *trace, struct suspect *out)
{
    const struct flow_statement *purge = suspect_find_purge(trace);
    struct sql_statements *statements = &exam->rig->jobs[INCREMENTAL].statements, whole = *statements;
    struct ending_seen seen;
    if (!purge)
        return 0;
    *statements = (struct sql_statements){0};
    LIST_EACH (statement, &whole)
        if (statement != purge->statement)
            LIST_ADD(&exam->arena, statements, *statement);
    int status = play_traced(exam, &exam->symptom->history, NULL, &seen);
    *statements = whole;
    if (status == 0 && seen.ending == ENDING_NONE)
        *out = suspect_at(
            purge, FAULT_FORGOT,
            arena_printf(&exam->arena,
                         "it took rows out of %s before the replay, and without it this history passes",
                         exam->flow.tables.items[purge->writes.items[0]].name));
    return status;
}

static size_t count_runs(const struct history *history)
{
    size_t runs = 0;
    LIST_EACH (step, history)
        runs += step->kind == STEP_TIME ? step->count : step_is_run(step);
    return runs;
}

/* True if any of them goes through another result. */
static bool restore_surrogates(const struct project *one, const struct trace *trace,
                               struct wrong_cells *cells)
{
    bool any = false;
    LIST_EACH (cell, cells) {
        const struct project *target = result_through(one, cell->column);
        if (!target)
            continue;
        cell->own = trace_surrogate(trace, target->result.name, cell->own);
        cell->right = trace_surrogate(trace, target->result.name, cell->right);
        any = true;
    }
    return any;
}

/* The job's tables hold surrogates, where the wrong rows have the keys that those stand for. */
static struct suspect follow_wrong_rows(struct examination *exam, const struct inquiry *inquiry)
{
    const struct verdict *verdict = &exam->symptom->verdict;
    const struct project *one = project_result(exam->rig->project, verdict->result);
    struct wrong_rows rows =
        wrong_rows_of(&exam->arena, verdict->diff, &inquiry->model->shapes[verdict->result]);
    bool in_key = false, in_cells = false;
    LIST_EACH (row, &rows) {
        in_key |= restore_surrogates(one, inquiry->trace, &row->key);
        in_cells |= restore_surrogates(one, inquiry->trace, &row->cells);
    }
    struct suspect suspect = suspect_of_rows(inquiry, &rows);
    /* A row that was left alone may have gone wrong only because the row that it names got a new number. */
    bool is_misled = inquiry->trace->renumbers && (in_key || (in_cells && suspect.fault != FAULT_WROTE));
    return is_misled ? (struct suspect){FAULT_UNKNOWN} : suspect;
}

static int find_suspect(struct examination *exam, struct suspect *out)
{
    const struct symptom *symptom = exam->symptom;
    const struct verdict *verdict = &symptom->verdict;
    struct trace trace =
        trace_make(&exam->arena, &exam->flow, result_query(exam), count_runs(&symptom->history));
    struct ending_seen seen;
    if (play_traced(exam, &symptom->history, &trace, &seen) != 0)
        return -1;
    /* Looking on may have changed what the job does. */
    if (seen.ending != ENDING_FAILURE || seen.steps != symptom->history.count || !trace.snapshots.count ||
        !failures_alike(seen.mark, verdict_mark(verdict)))
        return 0;
    if (verdict->cause == CAUSE_JOB_FAILS) {
        *out = suspect_of_error(&trace);
        return 0;
    }
    bool has_first_run = exam->facts.first_run == FIRST_RUN_RIGHT && exam->first_run.snapshots.count;
    struct inquiry inquiry = {symptom->model, &trace, has_first_run ? &exam->first_run : NULL, &exam->arena};
    exam->facts.picked_up = input_any_picked_up(&trace);
    *out = follow_wrong_rows(exam, &inquiry);
    return symptom->hazards & ONLY(REPLAY) ? try_without_purge(exam, &trace, out) : 0;
}

static void read_job(struct examination *exam)
{
    static const char *const rounding[] = {"round",   "trunc", "truncate", "floor", "ceil",
                                           "ceiling", "cast",  "div",      "/",     NULL};
    LIST_EACH (statement, &exam->rig->jobs[INCREMENTAL].statements) {
        const char *sql = statement->text;
        struct sql_token previous = {0}, token;
        for (; (token = sql_next(exam->symptom->model->dialect, &sql)).kind != SQL_END; previous = token) {
            exam->facts.job_rounds |= sql_is_any(token, rounding);
            exam->facts.job_has_not_in |= sql_is(previous, "not") && sql_is(token, "in");
        }
    }
}

static int examine(struct examination *exam, struct suspect *suspect)
{
    const struct verdict *verdict = &exam->symptom->verdict;
    bool differs = verdict->diff && verdict->cause != CAUSE_BOTH_COUNT_TWICE;
    read_job(exam);
    if (differs)
        exam->facts.rows =
            wrong_rows_of(&exam->arena, verdict->diff, &exam->symptom->model->shapes[verdict->result]);
    if (differs && verdict->past.left_alone)
        suspect->fault = FAULT_PASSED_OVER;
    if (campaign_is_out_of_time(exam->campaign))
        return 0;
    if (differs && (try_first_run(exam) != 0 || try_delete_for_move(exam) != 0))
        return -1;
    return is_traceable(exam) && (differs || verdict->cause == CAUSE_JOB_FAILS) ? find_suspect(exam, suspect)
                                                                                : 0;
}

int diagnose(struct campaign *campaign, struct symptom *symptom)
{
    struct diagnosis *diagnosis = &symptom->diagnosis;
    struct examination exam = {
        campaign, symptom, &campaign->stage.rig,
        .facts = {symptom->model, &symptom->history, &symptom->verdict, symptom->hazards, symptom->is_least}};
    exam.flow = flow_of_job(&exam.arena, exam.rig, symptom->verdict.result);
    int status = examine(&exam, &diagnosis->suspect);
    diagnosis->cause = narrow_cause(&exam.facts);
    diagnosis->first_run = exam.facts.first_run;
    diagnosis->remedy = remedy_for(campaign->arena, &exam.facts, diagnosis);
    diagnosis->suspect.file = arena_text(campaign->arena, diagnosis->suspect.file);
    diagnosis->suspect.why = arena_text(campaign->arena, diagnosis->suspect.why);
    arena_free(&exam.arena);
    return status;
}
