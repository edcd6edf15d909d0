#include "verifier/test/judge/inputs.h"

#include "verifier/test/rig/tables.h"

#include <math.h>

/* Of a position that the setup does not create: a value, and perhaps a name or a tie-breaker. */
#define MOST_POSITION_COLUMNS 2

/* A job may empty a scratch table once it is done with it, so this is the table as it was last filled in the
 * run that ends at the snapshot. */
static const struct rows *as_filled(const struct trace *trace, size_t end, size_t table)
{
    for (size_t at = end; trace_statement(trace, at); at--) {
        const struct flow_statement *statement = trace_statement(trace, at);
        if (statement->fills && indexes_contain(&statement->writes, table))
            return trace_rows(trace, at, table);
    }
    return trace_rows(trace, end, table);
}

static bool ends_run(const struct trace *trace, size_t snapshot)
{
    return snapshot + 1 == trace->snapshots.count || !trace_statement(trace, snapshot + 1);
}

const struct rows *input_last_rows(const struct trace *trace, size_t table)
{
    return as_filled(trace, trace->snapshots.count - 1, table);
}

/* All that the runs from that snapshot on have put in a scratch table. */
static struct rows gather(struct arena *arena, const struct trace *trace, size_t first, size_t table)
{
    const struct rows *last = input_last_rows(trace, table);
    struct rows all = {last->columns, last->width};
    for (size_t at = first; at < trace->snapshots.count; at++) {
        const struct rows *rows = as_filled(trace, at, table);
        if (ends_run(trace, at) && rows->width == all.width)
            LIST_EACH (row, rows)
                LIST_ADD(arena, &all, *row);
    }
    return all;
}

bool input_any_picked_up(const struct trace *trace)
{
    for (size_t table = 0; table < trace->flow->tables.count; table++)
        if (trace->flow->tables.items[table].is_scratch &&
            gather(trace->arena, trace, trace->last_start, table).count)
            return true;
    return false;
}

bool input_is_position(const struct trace *trace, size_t table, const struct wrong_row *row)
{
    const struct rows *last = input_last_rows(trace, table);
    if (trace->flow->tables.items[table].is_scratch || last->count != 1)
        return false;
    for (size_t at = 0; at < trace->snapshots.count; at++)
        if (trace_rows(trace, at, table)->count > 1)
            return false;
    if (trace->is_whole && trace_rows(trace, 0, table)->count)
        return true;
    return last->width <= MOST_POSITION_COLUMNS && !wrong_cells_shared(&row->key, last);
}

static bool holds_surrogates(const struct inquiry *inquiry, const char *column)
{
    LIST_EACH (one, &inquiry->model->project->results)
        if (result_through(one, column) ||
            (one->result.surrogate && text_same_name(one->result.surrogate, column)))
            return true;
    return false;
}

bool input_has_surrogates(const struct inquiry *inquiry, const struct rows *table)
{
    for (size_t i = 0; i < table->width; i++)
        if (holds_surrogates(inquiry, table->columns[i].name))
            return true;
    return false;
}

/* True if the statement names the list only in "column IN (SELECT column FROM list)". */
static bool looks_up(const struct inquiry *inquiry, const char *sql, const char *list, const char *column)
{
    const char *const words[] = {column, "in", "(", "select", column, "from", list, ")"};
    size_t matched = 0, mentions = 0, lookups = 0;
    for (struct sql_token token; (token = sql_next(inquiry->model->dialect, &sql)).kind != SQL_END;) {
        matched = sql_is(token, words[matched]) ? matched + 1 : 0;
        mentions += sql_is(token, list);
        lookups += matched == COUNT_OF(words);
        matched %= COUNT_OF(words);
    }
    return lookups && lookups == mentions;
}

/* Otherwise a time in a list may stand for all that follow it. */
static bool is_matched_exactly(const struct inquiry *inquiry, size_t table, const char *column)
{
    const struct flow *flow = inquiry->trace->flow;
    LIST_EACH (statement, &flow->statements) {
        bool uses = indexes_contain(&statement->reads, table) &&
                    !indexes_contain(&statement->writes, table) && statement->writes.count;
        if (uses && !looks_up(inquiry, statement->statement->text, flow->tables.items[table].name, column))
            return false;
    }
    return true;
}

enum listing input_lists_key(const struct inquiry *inquiry, size_t table, const struct wrong_row *row)
{
    struct rows list = gather(inquiry->arena, inquiry->trace, inquiry->trace->last_start, table);
    if (!list.columns)
        return LISTING_UNSURE;
    if (!list.count)
        return UNLISTED;
    if (!wrong_cells_shared(&row->key, &list))
        return LISTING_UNSURE;
    if (wrong_cells_select(inquiry->arena, &row->key, &list).count)
        return LISTED;
    struct wrong_cells timeless = {0};
    LIST_EACH (cell, &row->key)
        if (cell->own.kind != VALUE_TIMESTAMP || is_matched_exactly(inquiry, table, cell->column))
            LIST_ADD(inquiry->arena, &timeless, *cell);
    return wrong_cells_select(inquiry->arena, &timeless, &list).count ? LISTING_UNSURE : UNLISTED;
}

bool input_has_own_columns(const struct rows *scratch, const struct rows *target)
{
    for (size_t i = 0; i < scratch->width; i++)
        if (columns_find(target->columns, target->width, scratch->columns[i].name) == NOT_FOUND)
            return true;
    return false;
}

/* NaN, which equals nothing, for what is no number. */
static double amount_of(struct arena *arena, struct value value)
{
    value = cell_read_as(arena, &(struct reading){TYPE_NUMBER}, value);
    return value_is_finite_number(&value) ? number_to_double(value.data, value.size) : (double)NAN;
}

static bool sums_to(struct arena *arena, const struct rows *rows, size_t column, struct value total)
{
    double sum = 0, wanted = amount_of(arena, total);
    LIST_EACH (row, rows)
        sum += amount_of(arena, (*row)[column]);
    return fabs(sum - wanted) <= 1e-12 * fabs(wanted);
}

enum standing input_add_up(const struct inquiry *inquiry, size_t table, const struct wrong_row *row)
{
    struct arena *arena = inquiry->arena;
    struct rows all = gather(arena, inquiry->trace, 0, table);
    struct rows changes = wrong_cells_select(arena, &row->key, &all);
    bool is_right = true, is_wrong = true;
    if (!inquiry->trace->is_whole || wrong_cells_shared(&row->key, &all) < row->key.count)
        return INPUT_UNSURE;
    LIST_EACH (cell, &row->cells) {
        size_t column = columns_find(all.columns, all.width, cell->column);
        if (column == NOT_FOUND)
            continue;
        if (holds_surrogates(inquiry, cell->column))
            return INPUT_UNSURE;
        is_right &= sums_to(arena, &changes, column, cell->right);
        is_wrong &= sums_to(arena, &changes, column, cell->own);
    }
    if (is_right == is_wrong)
        return INPUT_UNSURE;
    return is_right ? INPUT_RIGHT : INPUT_WRONG;
}

/* Stamps and change ids depend on how the rows were sent. */
static bool is_stamp(const struct model *model, const char *column)
{
    EACH_SOURCE (source, model) {
        size_t field = source_find_field(source, column);
        if (field != NOT_FOUND &&
            (source->fields[field].use == FIELD_STAMP || source->fields[field].use == FIELD_ENGINE))
            return true;
    }
    return false;
}

/* The same whatever the order of the rows. */
static uint64_t digest_without_stamps(const struct inquiry *inquiry, const struct rows *rows)
{
    struct value *cells = ARENA_ARRAY(inquiry->arena, struct value, rows->width);
    uint64_t digest = 0;
    LIST_EACH (row, rows) {
        for (size_t i = 0; i < rows->width; i++)
            if (!is_stamp(inquiry->model, rows->columns[i].name))
                cells[i] = (*row)[i];
        digest += cells_hash(cells, rows->width);
    }
    return digest;
}

enum standing input_check_state(const struct inquiry *inquiry, size_t table, const struct wrong_row *row,
                                struct wrong_row *out)
{
    struct arena *arena = inquiry->arena;
    const struct trace *trace = inquiry->trace, *first_run = inquiry->first_run;
    if (!first_run)
        return INPUT_UNSURE;
    struct rows own = *trace_rows(trace, trace->snapshots.count - 1, table);
    struct rows right = *trace_rows(first_run, first_run->snapshots.count - 1, table);
    bool has_key = wrong_cells_shared(&row->key, &own) == row->key.count;
    if (!own.columns || own.width != right.width)
        return INPUT_UNSURE;
    if (digest_without_stamps(inquiry, &own) == digest_without_stamps(inquiry, &right))
        return INPUT_RIGHT;
    if (input_has_surrogates(inquiry, &own))
        return INPUT_UNSURE;
    own = wrong_cells_select(arena, &row->key, &own);
    right = wrong_cells_select(arena, &row->key, &right);
    if (!has_key || own.count != 1 || right.count != 1)
        return INPUT_UNSURE;
    *out = (struct wrong_row){KIND_CHANGED, row->key};
    for (size_t i = 0; i < own.width; i++) {
        struct wrong_cell cell = {own.columns[i].name, .own = own.items[0][i], .right = right.items[0][i]};
        if (!value_equal(&cell.own, &cell.right) && !is_stamp(inquiry->model, cell.column))
            LIST_ADD(arena, &out->cells, cell);
    }
    return out->cells.count ? INPUT_WRONG : INPUT_RIGHT;
}
