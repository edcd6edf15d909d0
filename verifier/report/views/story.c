/* A failing history, told in words. */
#include "verifier/report/views/diff_report.h"
#include "verifier/report/views/test_report.h"
#include "verifier/test/history/bulk.h"

#define SEED_ROWS_TOLD 8

enum cells_told { KEY_CELLS, ALL_CELLS };

static const char *cells_text(struct arena *arena, const struct source *source, const struct value *row,
                              enum cells_told which)
{
    struct buffer text = {0};
    for (size_t i = 0; i < source->width; i++)
        if (!row[i].unset && (which == ALL_CELLS || indexes_contain(&source->key, i)))
            buffer_printf(&text, "%s%s = %s", text.size ? ", " : "", source->fields[i].name,
                          report_value(arena, &row[i], 0));
    return arena_take(arena, &text);
}

static const char *edits_text(struct arena *arena, const struct step *step)
{
    struct buffer text = {0};
    for (size_t i = 0; i < step->source->width; i++) {
        if (step->set[i].unset)
            continue;
        const char *before = step->before[i].unset ? "its default" : report_value(arena, &step->before[i], 0);
        buffer_printf(&text, "%s%s from %s to %s", text.size ? ", " : "", step->source->fields[i].name,
                      before, report_value(arena, &step->after[i], 0));
    }
    return arena_take(arena, &text);
}

static const char *arrival_words(struct arena *arena, const struct step *step)
{
    if (step->hazards & ONLY(RESURRECT))
        return "a row under a key that was deleted";
    if (step->hazards & ONLY(FUTURE))
        return "a row dated in the future";
    if (step->lag > DAY && step->lag % DAY)
        return arena_printf(arena, "a row that is over %s late",
                            duration_words(arena, time_floor(step->lag, DAY)));
    if (step->lag)
        return arena_printf(arena, "a row that is %s late", duration_words(arena, step->lag));
    if (step->hazards & ONLY(LATE))
        return "a row before the one that it references";
    return step->hazards & ONLY(TIE) ? "a row that ties with another" : "a new row";
}

static const char *edit_verb(const struct step *step)
{
    if (step->hazards & ONLY(REKEY))
        return "rekeys";
    return step->hazards & ONLY(MOVE) ? "moves" : "corrects";
}

static const char *spread_words(struct arena *arena, const struct step *step)
{
    struct strings names = {0};
    for (size_t i = 0; i < step->source->width; i++)
        if (step->bulk.spread & spread_bit(i))
            LIST_ADD(arena, &names, step->source->fields[i].name);
    return names.count ? strings_join(arena, &names, ", ") : NULL;
}

static const char *bulk_words(struct arena *arena, const struct step *step)
{
    const char *count = text_count(arena, step->count);
    if (step->kind == STEP_INSERT && step->source->keyless)
        return arena_printf(arena, "gets %s new rows like this one:", count);
    if (step->kind == STEP_INSERT)
        return arena_printf(arena, "gets %s new rows like this one, each under its own key:", count);
    if (step->kind == STEP_DELETE)
        return arena_printf(arena, "deletes the %s rows that arrived last.", count);
    const char *key = cells_text(arena, step->source, step->before, KEY_CELLS);
    if (step->bulk.kind == BULK_TIMES)
        return arena_printf(arena, "%s the row with %s, %s times%s:", edit_verb(step), key, count,
                            step->bulk.spread ? "" : " back and forth");
    return arena_printf(
        arena, "%s the %s rows that arrived last, as it does the one with %s:", edit_verb(step), count, key);
}

static void tell_bulk(struct report *report, struct report_row *row, const struct step *step)
{
    struct arena *arena = report->arena;
    const struct source_spec *spec = step->source->spec;
    const char *spread = spread_words(arena, step);
    size_t per_run = step->bulk.per_run ? step->bulk.per_run : SIZE_MAX;
    if (spec->largest_batch)
        per_run = MIN_OF(per_run, spec->largest_batch);
    bool takes_several_runs = per_run < step->count;
    report_cell(report, row, TONE_PLAIN,
                arena_printf(arena, "%s batch %zu, %s %s", takes_several_runs ? "From" : "In", step->batch,
                             spec->name, bulk_words(arena, step)));
    if (step->kind == STEP_INSERT)
        report_cell(report, row, TONE_QUIET, cells_text(arena, step->source, step->after, ALL_CELLS));
    if (step->kind == STEP_UPDATE)
        report_cell(report, row, TONE_QUIET, edits_text(arena, step));
    if (spread)
        report_cell(report, row, TONE_PLAIN,
                    arena_printf(arena, "Each takes the next value of: %s.", spread));
    if (step->bulk.apart)
        report_cell(
            report, row, TONE_PLAIN,
            arena_printf(arena, "Their times are %s apart.", duration_words(arena, step->bulk.apart)));
    if (takes_several_runs)
        report_cell(report, row, TONE_PLAIN,
                    arena_printf(arena, "The job runs after each batch of %s.", text_count(arena, per_run)));
}

static void tell_change(struct report *report, struct report_row *row, const struct step *step)
{
    static const char *const holds[] = {
        [HOLD_COMMIT] = "It commits only after the next run.",
        [HOLD_PAST_CHANGE] = "It has its change id, but arrives after the next change.",
        [HOLD_PAST_RUN] = "It has its change id, but arrives after the next run."};
    struct arena *arena = report->arena;
    const struct source *source = step->source;
    const char *start = arena_printf(arena, "In batch %zu, %s", step->batch, source->spec->name);
    if (step->kind == STEP_INSERT) {
        report_cell(report, row, TONE_PLAIN,
                    arena_printf(arena, "%s gets %s:", start, arrival_words(arena, step)));
        report_cell(report, row, TONE_QUIET, cells_text(arena, source, step->after, ALL_CELLS));
    } else if (step->kind == STEP_DELETE) {
        report_cell(report, row, TONE_PLAIN,
                    arena_printf(arena, "%s deletes the row with %s.", start,
                                 cells_text(arena, source, step->before, KEY_CELLS)));
    } else {
        report_cell(report, row, TONE_PLAIN,
                    arena_printf(arena, "%s %s the row with %s:", start, edit_verb(step),
                                 cells_text(arena, source, step->before, KEY_CELLS)));
        report_cell(report, row, TONE_QUIET, edits_text(arena, step));
    }
    if (step->hazards & ONLY(SAME_STAMP))
        report_cell(report, row, TONE_PLAIN,
                    "It bears the same load stamp as the last row that the job has read.");
    if (step->hold != HOLD_NONE)
        report_cell(report, row, TONE_PLAIN, holds[step->hold]);
}

/* Shrinking and scenarios make these rows other than those of the user's seed, so they are not called that.
 * Returns the step after them. */
static const struct step *tell_seed(struct report *report, struct report_row *row, const struct step *first,
                                    const struct step *end)
{
    const struct step *step = first;
    report_cell(report, row, TONE_PLAIN, arena_printf(report->arena, "Batch %zu is sent:", first->batch));
    for (; step < end && step->in_seed; step++)
        if (step - first < SEED_ROWS_TOLD)
            report_cell(report, row, TONE_QUIET,
                        arena_printf(report->arena, "%s: %s", step->source->spec->name,
                                     cells_text(report->arena, step->source, step->set, ALL_CELLS)));
    if (step - first > SEED_ROWS_TOLD)
        report_cell(report, row, TONE_QUIET,
                    arena_printf(report->arena, "and %s more",
                                 text_count(report->arena, (uint64_t)(step - first - SEED_ROWS_TOLD))));
    return step;
}

static const char *crash_words(struct arena *arena, const struct step *step)
{
    const struct job_point *point = &step->point;
    if (step->where_cut)
        return arena_printf(arena, "The job runs, and is killed %s.", step->where_cut);
    if (!step->last_statement)
        return arena_printf(arena, "The job runs, and dies after commit %zu.", point->statement);
    if (point->moment == MOMENT_DURING)
        return arena_printf(arena, "The job runs, and dies after commit %zu inside statement %zu (%s).",
                            point->commit, point->statement, step->last_statement);
    return arena_printf(arena, "The job runs, and dies after statement %zu (%s).", point->statement,
                        step->last_statement);
}

static const char *run_words(struct arena *arena, const struct step *step, bool sources_empty, bool drains)
{
    if (step->kind == STEP_CRASH)
        return crash_words(arena, step);
    if (step->kind == STEP_OVERLAP)
        return arena_printf(arena, "The job runs, and a second run starts %s its statement %zu.",
                            step->point.moment == MOMENT_DURING ? "during" : "after", step->point.statement);
    const char *how = sources_empty ? " on empty sources" : "";
    if (step->hazards & ONLY(RERUN))
        how = " again, on nothing new";
    const char *dates = step->dates ? arena_printf(arena, ", for %s", step->dates) : "";
    return arena_printf(arena, "The job runs%s%s%s.", how, dates, drains ? ", until nothing changes" : "");
}

static const char *passing_words(struct arena *arena, const struct step *step, bool has_job)
{
    const char *span = duration_words(arena, step->span), *day = date_text(arena, step->day);
    if (step->only_sets_day)
        return arena_printf(arena, "It is %s.", day);
    if (step->kind == STEP_TIME && step->count && has_job)
        return arena_printf(arena, "The clock moves on by %s, to %s. Nothing is sent, and the job makes %s.",
                            span, day, text_counted(arena, step->count, "scheduled run"));
    return arena_printf(arena, "The clock moves on by %s, to %s%s.", span, day,
                        step->hazards & ONLY(OUTAGE) ? ", and the job misses its runs" : "");
}

static const char *step_words(struct arena *arena, const struct step *step, bool has_job)
{
    if (step_moves_clock(step))
        return passing_words(arena, step, has_job);
    if (step->kind == STEP_SQL)
        return arena_printf(arena, "This SQL runs: %s", step->text);
    if (step->kind == STEP_REPLAY)
        return arena_printf(arena, "The sender retries batch %zu of %s: %s, sent again.", step->batch,
                            step->source->spec->name, text_counted(arena, step->count, "row"));
    return arena_printf(arena, "%s sends every live row again, under new ids.", step->source->spec->name);
}

static const char *ending_words(struct arena *arena, const struct verdict *verdict)
{
    if (verdict->cause == CAUSE_BOTH_COUNT_TWICE)
        return "That changes the rebuild, though nothing new was sent.";
    if (verdict->cause == CAUSE_CHECK_FAILS)
        return arena_printf(arena, "Now the result fails %s.", verdict->error->message);
    if (!verdict->diff)
        return arena_printf(arena, "That fails: %s", verdict->error->message);
    const struct diff_result *diff = verdict->diff;
    const struct difference *first = &diff->differences.items[0];
    static const char *const how[KINDS] = {"is missing", "should not be there", "is there too often",
                                           "is wrong", "is wrong"};
    struct buffer text = {0};
    buffer_printf(&text, "Now %s %s", diff_key_text(arena, diff, difference_key(first)), how[first->kind]);
    for (size_t i = diff->key_count, told = 0;
         first->kind == KIND_CHANGED && i < diff->column_count && told < 3; i++) {
        const struct value *own = &first->rows[INCREMENTAL].items[0][i],
                           *right = &first->rows[REBUILD].items[0][i];
        if (!value_equal(own, right))
            buffer_printf(&text, "%s %s is %s, not %s", told++ ? ";" : ":", diff->columns[i].name,
                          report_value(arena, own, 0), report_value(arena, right, 0));
    }
    buffer_add_char(&text, '.');
    return arena_take(arena, &text);
}

void report_story(struct report *report, const struct symptom *symptom, const struct job_spec *job)
{
    bool has_job = job_exists(job);
    struct arena *arena = report->arena;
    struct block *steps = report_table(report, BLOCK_STEPS, NULL);
    struct report_row *row = NULL;
    bool sources_empty = true;
    for (const struct step *step = symptom->history.items, *end = step + symptom->history.count;
         step < end;) {
        row = report_row(report, steps);
        sources_empty &= step_is_run(step) || step_moves_clock(step);
        if (step->in_seed) {
            step = tell_seed(report, row, step, end);
            continue;
        }
        if (step->bulk.kind && step->count > 1)
            tell_bulk(report, row, step);
        else if (step_is_change(step))
            tell_change(report, row, step);
        else if (step_is_run(step))
            report_cell(report, row, TONE_PLAIN,
                        has_job ? run_words(arena, step, sources_empty, job->drains)
                                : "The results are compared.");
        else
            report_cell(report, row, TONE_PLAIN, step_words(arena, step, has_job));
        step++;
    }
    if (row)
        report_cell(report, row, TONE_BAD, ending_words(arena, &symptom->verdict));
    if (symptom->history.sending == SEND_STATEMENTS)
        report_say(report, BLOCK_PARAGRAPH, TONE_PLAIN,
                   "It takes a batch that arrives as one statement; row by row, the result is right.");
}
