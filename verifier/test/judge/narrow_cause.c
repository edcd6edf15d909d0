/* Holding a broad cause against the wrong values and the rows that were sent. */
#include "verifier/test/judge/diagnosis.h"

#include <math.h>

/* Errors of a double's own, relative to the value. */
#define FLOAT_NOISE 1e-9
/* A rounding error is small beside its value. */
#define LEAST_UNITS_IN_VALUE 10

#define REPEATS (ONLY(REPLAY) | ONLY(RESNAPSHOT) | JOB_HAZARDS)

/* What the numbers that are wrong have in common. */
struct errors {
    size_t count, high, low;
    size_t whole_rows; /* that are off by what some rows would add */
    size_t roundings;
};

static double number_of(const struct value *value)
{
    return number_to_double(value->data, value->size);
}

static bool are_near(double a, double b)
{
    return fabs(a - b) <= FLOAT_NOISE * fabs(b);
}

static bool is_measure(const struct field *field, const struct value *cell)
{
    return !field->is_key && !field->is_link && value_is_finite_number(cell);
}

static bool holds_amount(const struct source *source, const struct value *row, double amount)
{
    for (size_t i = 0; row && i < source->width; i++)
        if (is_measure(&source->fields[i], &row[i]) && are_near(fabs(number_of(&row[i])), amount))
            return true;
    return false;
}

static bool was_sent(const struct history *history, double amount)
{
    LIST_EACH (step, history)
        if (step_is_change(step) && (holds_amount(step->source, step->before, amount) ||
                                     holds_amount(step->source, step->after, amount)))
            return true;
    return false;
}

/* An upper bound, where SQL of the user's may have sent any number. */
static double count_rows_sent(const struct history *history)
{
    double rows = 0;
    LIST_EACH (step, history) {
        if (step->kind == STEP_SQL)
            return INFINITY;
        rows += step->kind == STEP_INSERT;
    }
    return rows;
}

static size_t count_decimals(const struct value *number)
{
    const char *point = memchr(number->data, '.', number->size);
    return point ? number->size - (size_t)(point - number->data) - 1 : 0;
}

static void add_error(const struct failure_facts *facts, const struct wrong_cell *cell, struct errors *errors)
{
    errors->count++;
    if (!value_is_finite_number(&cell->own) || !value_is_finite_number(&cell->right))
        return;
    double own = number_of(&cell->own), right = number_of(&cell->right), error = fabs(own - right);
    size_t decimals = MAX_OF(count_decimals(&cell->own), count_decimals(&cell->right));
    double unit = pow(10, -(double)decimals);
    bool may_be_count = !decimals && fabs(right) <= count_rows_sent(facts->history);
    bool is_amount = was_sent(facts->history, error);
    bool is_last_digit = error < 2.5 * unit && fabs(right) >= LEAST_UNITS_IN_VALUE * unit;
    errors->high += fabs(own) > fabs(right);
    errors->low += fabs(own) < fabs(right);
    errors->whole_rows += is_amount || are_near(own, 2 * right);
    if (are_near(own, right) || (is_last_digit && facts->job_rounds && !may_be_count && !is_amount))
        errors->roundings++;
}

static struct errors errors_of(const struct failure_facts *facts)
{
    struct errors errors = {0};
    LIST_EACH (row, &facts->rows)
        LIST_EACH (cell, &row->cells)
            add_error(facts, cell, &errors);
    return errors;
}

static bool has_step(const struct history *history, enum step_kind kind)
{
    LIST_EACH (step, history)
        if (step->kind == kind)
            return true;
    return false;
}

static bool was_replaced(const struct history *history, const struct wrong_cell *cell)
{
    LIST_EACH (step, history) {
        size_t field = step->kind == STEP_UPDATE ? source_find_field(step->source, cell->column) : NOT_FOUND;
        if (field != NOT_FOUND && !step->set[field].unset && wrong_cell_is_own(cell, step->before[field]))
            return true;
    }
    return false;
}

/* An old value may come and go between two runs, so that no result ever rightly held it. */
static bool are_old_values(const struct failure_facts *facts)
{
    bool all_replaced = true;
    LIST_EACH (row, &facts->rows)
        LIST_EACH (cell, &row->cells)
            all_replaced &= was_replaced(facts->history, cell);
    return facts->verdict->past.old_values || all_replaced;
}

static bool counts_twice(const struct failure_facts *facts, const struct errors *errors)
{
    if (!errors->high || errors->low)
        return false;
    if ((facts->hazards & REPEATS) && facts->first_run != FIRST_RUN_WRONG && errors->high == errors->count)
        return errors->whole_rows || !are_old_values(facts);
    /* A deleted row that stays in a total is counted once. */
    return errors->whole_rows && !has_step(facts->history, STEP_DELETE);
}

static enum cause cause_of_values(const struct failure_facts *facts)
{
    enum cause broad = facts->verdict->cause;
    struct errors errors = errors_of(facts);
    if (errors.count && errors.roundings == errors.count)
        return CAUSE_ROUNDING;
    if (broad == CAUSE_DOUBLE_COUNTING ? counts_twice(facts, &errors) : are_old_values(facts))
        return broad;
    if (errors.whole_rows && errors.low == errors.count)
        return broad == CAUSE_LOST_CHANGE ? broad : CAUSE_UNDERCOUNT;
    if (errors.whole_rows && errors.high == errors.count)
        return CAUSE_OVERCOUNT;
    return CAUSE_WRONG_VALUE;
}

enum cause narrow_cause(const struct failure_facts *facts)
{
    const struct verdict *verdict = facts->verdict;
    if (!verdict->diff || verdict->cause == CAUSE_BOTH_COUNT_TWICE || verdict->diff->keys[KIND_DUPLICATED])
        return verdict->cause;
    const uint64_t *keys = verdict->diff->keys;
    if (keys[KIND_CHANGED])
        return cause_of_values(facts);
    if (!keys[KIND_EXTRA])
        return verdict->past.lost_rows ? CAUSE_MISSING_ROW : verdict->cause;
    /* A row too may have been right only between two runs. */
    bool has_edits = has_step(facts->history, STEP_UPDATE) || has_step(facts->history, STEP_DELETE);
    if (!verdict->past.new_rows || (has_edits && facts->first_run == FIRST_RUN_RIGHT))
        return verdict->cause;
    return keys[KIND_MISSING] ? CAUSE_WRONG_VALUE : CAUSE_EXTRA_ROW;
}
