/* The broad cause of a difference, and what the job's earlier results say of it.
 *
 * Projects accept findings by the broad cause, so a history must keep the one that it has always had. */
#include "verifier/test/judge/judge.h"
#include "verifier/test/judge/wrong_row.h"

static bool holds_row(const struct diff_result *diff, const struct value *wanted)
{
    LIST_EACH (difference, &diff->differences) {
        LIST_EACH (row, &difference->rows[INCREMENTAL]) {
            size_t same = 0;
            while (same < diff->column_count && value_equal(&(*row)[same], &wanted[same]))
                same++;
            if (same == diff->column_count)
                return true;
        }
    }
    return false;
}

/* The wrong result as the job had it, at one of the comparisons that are remembered. */
static const struct rows *remembered(const struct judge *judge, size_t slot)
{
    static const struct rows none = {0};
    const struct result_set *set = &judge->results[slot].set;
    return set->count ? &set->items[judge->verdict.result] : &none;
}

/* Whether the first wrong row was right at some earlier run. */
static int was_once_right(const struct judge *judge, bool *once_right, struct error *err)
{
    const struct value *wrong = NULL;
    struct arena arena = {0};
    int status = 0;
    LIST_EACH (difference, &judge->verdict.diff->differences)
        if (!wrong && difference->kind == KIND_CHANGED)
            wrong = difference->rows[INCREMENTAL].items[0];
    *once_right = false;
    for (size_t i = 0;
         wrong && status == 0 && !*once_right && i < MIN_OF(judge->result_count, RESULTS_REMEMBERED); i++) {
        size_t result = judge->verdict.result;
        struct comparison comparison = {{remembered(judge, i), &judge->rebuild.set.items[result]},
                                        &project_result(judge->model->project, result)->rules,
                                        judge->oracle.rig,
                                        result};
        struct diff_result *diff;
        status = compare_rows(&comparison, &arena, &diff, err);
        *once_right = status == 0 && holds_row(diff, wrong);
    }
    arena_free(&arena);
    return status;
}

/* True if every numeric error takes a value further from zero. */
static bool errs_high(const struct diff_result *diff)
{
    size_t high = 0, low = 0;
    LIST_EACH (difference, &diff->differences) {
        for (size_t i = diff->key_count; difference->kind == KIND_CHANGED && i < diff->column_count; i++) {
            const struct value *own = &difference->rows[INCREMENTAL].items[0][i],
                               *right = &difference->rows[REBUILD].items[0][i];
            if (value_equal(own, right) || !value_is_finite_number(own) || !value_is_finite_number(right))
                continue;
            double a = number_to_double(own->data, own->size), b = number_to_double(right->data, right->size);
            high += a * a > b * b;
            low += a * a <= b * b;
        }
    }
    return high && !low;
}

static enum cause cause_of(const struct verdict *verdict, const struct checkpoint *checkpoint,
                           bool once_right)
{
    const uint64_t *keys = verdict->diff->keys;
    bool repeated = checkpoint->hazards & (ONLY(REPLAY) | ONLY(RESNAPSHOT) | ONLY(REORDER) | JOB_HAZARDS);
    if (keys[KIND_DUPLICATED])
        return CAUSE_DOUBLE_COUNTING;
    if (!keys[KIND_CHANGED] && !keys[KIND_EXTRA])
        return CAUSE_LOST_CHANGE;
    if (!keys[KIND_CHANGED])
        return keys[KIND_MISSING] ? CAUSE_STALE_VALUE : CAUSE_LEFTOVER_ROW;
    if (once_right && checkpoint->hazards && !(checkpoint->hazards & ~CLOCK_HAZARDS))
        return CAUSE_STALE_VALUE;
    if (once_right && (checkpoint->hazards & ONLY(CRASH)))
        return CAUSE_LOST_CHANGE;
    if (once_right)
        return repeated || checkpoint->last_change == STEP_UPDATE ? CAUSE_STALE_VALUE : CAUSE_LOST_CHANGE;
    if (errs_high(verdict->diff) || (repeated && !verdict->ignored))
        return CAUSE_DOUBLE_COUNTING;
    return checkpoint->last_change == STEP_INSERT && !(checkpoint->hazards & ONLY(NULL)) ? CAUSE_LOST_CHANGE
                                                                                         : CAUSE_STALE_VALUE;
}

/* True if some earlier result had the row's key, with its wrong values. */
static bool was_ever_held(const struct judge *judge, const struct wrong_row *row, struct arena *arena)
{
    for (size_t i = 0; i < MIN_OF(judge->result_count, RESULTS_REMEMBERED); i++) {
        struct rows of_key = wrong_cells_select(arena, &row->key, remembered(judge, i));
        if (wrong_cells_select(arena, &row->cells, &of_key).count)
            return true;
    }
    return false;
}

static struct row_past past_of_rows(const struct judge *judge, const struct rows *earlier,
                                    const struct rows *now)
{
    struct arena arena = {0};
    struct wrong_rows rows =
        wrong_rows_of(&arena, judge->verdict.diff, &judge->shapes[judge->verdict.result]);
    struct row_past past = {.left_alone = true, .lost_rows = true, .old_values = true};
    LIST_EACH (row, &rows) {
        struct rows before = wrong_cells_select(&arena, &row->key, earlier);
        struct rows after = wrong_cells_select(&arena, &row->key, now);
        past.left_alone &= rows_digest(&before, before.count) == rows_digest(&after, after.count) ||
                           before.count + after.count == 0;
        if (row->kind == KIND_MISSING)
            past.lost_rows &= before.count > after.count;
        if (row->kind == KIND_EXTRA)
            past.new_rows |= !before.count;
        if (row->kind == KIND_CHANGED)
            past.old_values &= was_ever_held(judge, row, &arena);
    }
    arena_free(&arena);
    return past;
}

int judge_find_cause(struct judge *judge, const struct checkpoint *checkpoint, struct error *err)
{
    const struct result_shape *shape = &judge->shapes[judge->verdict.result];
    const struct rows *earlier =
        remembered(judge, (judge->result_count + RESULTS_REMEMBERED - 1) % RESULTS_REMEMBERED);
    const struct rows *now = &checkpoint->incremental.items[judge->verdict.result];
    bool once_right;
    judge->verdict.ignored = compare_digest(shape, earlier, INCREMENTAL, ALL_COLUMNS) ==
                             compare_digest(shape, now, INCREMENTAL, ALL_COLUMNS);
    if (was_once_right(judge, &once_right, err) != 0)
        return -1;
    judge->verdict.past = past_of_rows(judge, earlier, now);
    judge->verdict.cause = cause_of(&judge->verdict, checkpoint, once_right);
    return 0;
}
