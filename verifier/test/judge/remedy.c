/* What would mend a fault. Each adviser speaks only where its facts hold, and the most particular come first.
 */
#include "verifier/test/judge/diagnosis.h"

#define RESENDS (ONLY(REPLAY) | ONLY(RESNAPSHOT))

struct remedy_case {
    struct arena *arena;
    const struct failure_facts *facts;
    enum cause cause;
    enum fault fault;
    hazard_set needed; /* by the failure, as far as is known */
};

static const struct step *last_step_with(const struct remedy_case *about, hazard_set hazards)
{
    const struct step *found = NULL;
    LIST_EACH (step, about->facts->history)
        if (step->hazards & hazards & about->needed)
            found = step;
    return found;
}

/* True unless a column of the first wrong row's key shows that the source's row is of another group. */
static bool may_belong(const struct remedy_case *about, const struct source *source, const struct value *row)
{
    LIST_EACH (cell, &about->facts->rows.items[0].key) {
        size_t field = source_find_field(source, cell->column);
        if (field != NOT_FOUND && !row[field].unset && !wrong_cell_is_own(cell, row[field]))
            return false;
    }
    return true;
}

static const char *for_what_is_no_difference(const struct remedy_case *about)
{
    if (about->cause == CAUSE_CHECK_FAILS)
        return "Mend the rebuild and the job, or the check. If the sender never sends such a change, say so "
               "with never, or with a constraint in the setup.";
    if (about->cause == CAUSE_BOTH_COUNT_TWICE)
        return "Drop repeats by change id or by key, in the rebuild and in the job. If this sender never "
               "retries, say so with never: [replay].";
    if (about->cause != CAUSE_JOB_FAILS)
        return NULL;
    if ((about->needed & ONLY(NULL)) && text_mentions(about->facts->verdict->error->message, "null"))
        return "Let the result hold NULL wherever the source can, or declare the source's column NOT NULL.";
    return NULL;
}

static const char *for_what_was_seen(const struct remedy_case *about)
{
    if (about->fault == FAULT_NULL_POSITION)
        return "Keep the old position when a run finds no rows, so that it never becomes NULL.";
    if (about->fault == FAULT_FORGOT)
        return "Remember a row for as long as the sender may send it again.";
    if (about->fault == FAULT_REMOVED)
        return "Make the delete and the insert cover the same rows.";
    if (about->cause == CAUSE_ROUNDING && about->facts->first_run == FIRST_RUN_RIGHT)
        return "Keep exact totals, and round or divide those. A value that is rounded already should not be "
               "built on.";
    return NULL;
}

static bool keeps_files(const struct project *project)
{
    return project->state.count || job_has_file_result(&project_result(project, 0)->jobs[INCREMENTAL]);
}

/* These hazards break a job in one way each. */
static const char *for_timing(const struct remedy_case *about)
{
    static const struct {
        hazard_set hazard;
        const char *remedy;
    } remedies[] = {
        {ONLY(OUTAGE),
         "Keep the day of the last completed run, and handle every day since then, not only the latest."},
        {ONLY(SAME_STAMP), "A stamp does not identify a batch. Read again from the position itself, "
                           "idempotently, or keep the position by an id."},
        {ONLY(OVERLAP), "Take a lock at the start of the job, before it reads its position."},
        {ONLY(STRAGGLER), "A stamp is taken before its row commits. Read again from somewhat before the "
                          "position, idempotently, or wait for writers."},
        {ONLY(REORDER),
         "Keep the position by arrival, and let a change win only if its id is higher than the stored one."},
        {ONLY(CRASH), "Write the result, the position and all else that the job remembers in one "
                      "transaction, or make every statement safe to repeat."},
    };
    const struct step *crash = last_step_with(about, ONLY(CRASH));
    if (crash && crash->where_cut && keeps_files(about->facts->model->project) &&
        !(about->needed & JOB_HAZARDS & ~ONLY(CRASH)))
        return "Write each file under a name that starts with a dot, and rename it when it is whole. Save "
               "the position last, and make what comes before it safe to repeat.";
    for (size_t i = 0; i < COUNT_OF(remedies); i++)
        if (about->needed & remedies[i].hazard)
            return remedies[i].remedy;
    return NULL;
}

static const char *for_time(const struct remedy_case *about)
{
    const struct history *history = about->facts->history;
    const struct step *last = &history->items[history->count - 1];
    if (step_is_run(last) && history->count > 1)
        last--;
    if (!(about->needed & ONLY(TIME)) || !step_moves_clock(last) || !about->facts->verdict->past.left_alone)
        return NULL;
    return "The result changes with the date alone. On every run, even with no new rows, work out again "
           "whatever has crossed a line since the last one, with the same bounds as the rebuild.";
}

static const char *for_repeats(const struct remedy_case *about)
{
    const struct step *resend = last_step_with(about, RESENDS);
    bool counts_twice = about->cause == CAUSE_DOUBLE_COUNTING;
    if ((about->needed & ONLY(RERUN)) && counts_twice)
        return "Read strictly past the saved position, or replace what the last run wrote instead of adding "
               "to it.";
    /* In place, a replay is just one more update. */
    if (!resend || resend->source->spec->delivery == DELIVERY_IN_PLACE || (about->needed & ONLY(NULL)))
        return NULL;
    enum delivery delivery = resend->source->spec->delivery;
    bool adds_up = delivery == DELIVERY_APPEND || delivery == DELIVERY_SIGNED;
    if (counts_twice || (adds_up && about->cause == CAUSE_UNDERCOUNT))
        return "Know a row that is sent again by its change id or its key, and skip it: whether it first "
               "came in an earlier run or in this one.";
    if (!adds_up && resend->kind == STEP_REPLAY && about->fault != FAULT_PASSED_OVER &&
        source_has(resend->source, ROLE_CHANGE_ID) && about->facts->first_run == FIRST_RUN_RIGHT)
        return "Let a row win only if its change id is higher than the stored one, and keep that id for "
               "deleted rows too.";
    return NULL;
}

/* The one column in which the history needs a NULL, or NULL. */
static const struct field *field_with_null(const struct remedy_case *about)
{
    const struct step *step = last_step_with(about, ONLY(NULL));
    const struct field *found = NULL;
    for (size_t i = 0; step && step->set && i < step->source->width; i++) {
        bool was_null = step->before && cell_is_null(&step->before[i]);
        if (step->set[i].unset || was_null == cell_is_null(&step->set[i]))
            continue;
        if (found)
            return NULL;
        found = &step->source->fields[i];
    }
    return found;
}

static const char *for_null(const struct remedy_case *about)
{
    const struct failure_facts *facts = about->facts;
    const struct field *field = field_with_null(about);
    const struct wrong_row *row = &facts->rows.items[0];
    if (field && facts->job_has_not_in && row->kind == KIND_MISSING && facts->first_run == FIRST_RUN_WRONG)
        return arena_printf(about->arena,
                            "It takes a NULL in %s, and beside a NULL, NOT IN is never true. Use NOT EXISTS.",
                            field->name);
    /* A reference is NULL for plain reasons, as at the root of a tree, and shrinking does not try another. */
    if (field && !field->is_link)
        return arena_printf(about->arena,
                            "It takes a NULL in %s. Treat that as the rebuild does wherever the job "
                            "compares, filters, keeps or adds up the column.",
                            field->name);
    LIST_EACH (cell, &row->cells)
        if (cell->own.kind == VALUE_NULL && facts->first_run == FIRST_RUN_WRONG)
            return arena_printf(about->arena,
                                "The job makes %s NULL, even on a first run. Give what it is worked out from "
                                "the same defaults as the rebuild does.",
                                cell->column);
    return NULL;
}

static const char *for_first_run(const struct remedy_case *about)
{
    if (about->facts->first_run != FIRST_RUN_WRONG)
        return NULL;
    return "Even a first run over these rows is wrong, so the fault is not in what one run leaves for the "
           "next. Hold the job's conditions and expressions against the rebuild's.";
}

static const char *for_unread_row(const struct remedy_case *about)
{
    const struct failure_facts *facts = about->facts;
    const struct step *step = last_step_with(about, ONLY(LATE) | ONLY(TIE));
    if (!step || step->kind != STEP_INSERT || !facts->verdict->ignored || facts->picked_up ||
        about->cause != CAUSE_LOST_CHANGE || !may_belong(about, step->source, step->after))
        return NULL;
    if (step->lag)
        return "Find new rows by when they arrived, not by their event time. A lookback that is meant can be "
               "declared with within.";
    if (about->needed == ONLY(TIE))
        return "Equal times and equal values are still different rows: keep the position by arrival, and "
               "break ties by key.";
    return NULL;
}

static const char *for_edit(const struct remedy_case *about)
{
    const struct step *step = last_step_with(about, UPDATE_HAZARDS | ONLY(REKEY));
    if (!step)
        return NULL;

    if (about->facts->takes_delete && may_belong(about, step->source, step->before) &&
        !may_belong(about, step->source, step->after))
        return "Work out again the group that a row has left, as well as the one that it joins.";
    if (about->cause == CAUSE_DOUBLE_COUNTING && about->facts->rows.items[0].kind == KIND_CHANGED &&
        !(about->needed & (ONLY(TOGETHER) | RESENDS)))
        return "Take out a row's old values before adding its new ones.";
    return NULL;
}

/* True for a row that should not be there, and holds only zeros and NULLs beside its key. */
static bool is_emptied(const struct diff_result *diff)
{
    const struct difference *first = &diff->differences.items[0];
    const struct value *row = difference_key(first);
    for (size_t i = diff->key_count; i < diff->column_count; i++)
        if (row[i].kind != VALUE_NULL && !text_is_word(row[i].data, row[i].size, "0"))
            return false;
    return first->kind == KIND_EXTRA && diff->key_count < diff->column_count;
}

static const char *for_later_run(const struct remedy_case *about)
{
    bool is_miscounted = about->cause == CAUSE_DOUBLE_COUNTING || about->cause == CAUSE_UNDERCOUNT;
    if (about->facts->rows.items[0].kind == KIND_DUPLICATED)
        return "Replace a row that is there already. Whatever matches or deletes old rows must reach every "
               "key that is written.";
    if (is_emptied(about->facts->verdict->diff))
        return "Remove a group when its last row goes.";
    if ((about->needed & ONLY(TOGETHER)) && is_miscounted)
        return "Apply a change to either side of a join against the current state of the other, exactly "
               "once.";
    if (about->cause == CAUSE_LEFTOVER_ROW && about->fault == FAULT_PASSED_OVER)
        return "Remove a row from the result as soon as a change means that the rebuild no longer gives it.";
    if (about->fault == FAULT_PASSED_OVER)
        return "The run left the wrong row as it was. Work out again every row that a change bears on.";
    return NULL;
}

const char *remedy_for(struct arena *arena, const struct failure_facts *facts,
                       const struct diagnosis *diagnosis)
{
    static const char *(*const advisers[])(const struct remedy_case *) = {
        for_what_was_seen, for_timing, for_time, for_repeats, for_null, for_first_run};
    /* These hold only where a first run is right. */
    static const char *(*const later_advisers[])(const struct remedy_case *) = {for_unread_row, for_edit,
                                                                                for_later_run};
    struct remedy_case about = {arena, facts, diagnosis->cause, diagnosis->suspect.fault,
                                facts->is_least ? facts->hazards : 0};
    if (!facts->rows.count) {
        const char *remedy = for_what_is_no_difference(&about);
        return remedy ? remedy : for_timing(&about);
    }
    const char *remedy = NULL;
    for (size_t i = 0; !remedy && i < COUNT_OF(advisers); i++)
        remedy = advisers[i](&about);
    for (size_t i = 0; !remedy && facts->first_run == FIRST_RUN_RIGHT && i < COUNT_OF(later_advisers); i++)
        remedy = later_advisers[i](&about);
    return remedy;
}
