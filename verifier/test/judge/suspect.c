/* A wrong row is followed back through the job. The statement that wrote it, or should have, is the suspect
 * if all that it read was right. If one table that it read was wrong, the row is followed into that. If
 * neither can be told, no statement is named. */
#include "verifier/test/judge/suspect.h"

#include "verifier/test/judge/inputs.h"
#include "verifier/test/rig/tables.h"

#define MOST_ROWS_FOLLOWED 8
#define MOST_TABLES_PASSED 4

struct statement_list {
    LIST_FIELDS(const struct flow_statement *);
};

/* A wrong row in one table. */
struct lead {
    const struct inquiry *inquiry;
    size_t table;
    const struct wrong_row *row;
    size_t depth; /* 0 in the result */
    struct statement_list writers;
};

static struct suspect follow(struct lead lead);

struct suspect suspect_at(const struct flow_statement *statement, enum fault fault, const char *why)
{
    return (struct suspect){fault, statement->statement->file, statement->statement->line, why};
}

static bool rows_differ(const struct rows *a, const struct rows *b)
{
    return a->count + b->count && !rows_identical(a, b);
}

/* The result may be a view, which shows its tables only by changing with them. */
static bool is_under_result(const struct trace *trace, size_t table)
{
    size_t result = trace_result(trace);
    for (size_t at = 0; at < trace->snapshots.count; at++) {
        const struct flow_statement *statement = trace_statement(trace, at);
        if (statement && statement->writes.count == 1 && statement->writes.items[0] == table &&
            rows_differ(trace_rows(trace, at - 1, result), trace_rows(trace, at, result)))
            return true;
    }
    return trace->flow->tables.items[table].is_in_result;
}

static bool is_part_of(const struct trace *trace, size_t table, size_t whole)
{
    return whole == trace_result(trace) ? is_under_result(trace, table) : table == whole;
}

static struct statement_list writers_of(const struct trace *trace, size_t table)
{
    struct statement_list writers = {0};
    LIST_EACH (statement, &trace->flow->statements) {
        bool writes = false;
        LIST_EACH (written, &statement->writes)
            writes |= is_part_of(trace, *written, table);
        if (writes && (statement->fills || statement->deletes))
            LIST_ADD(trace->arena, &writers, statement);
    }
    return writers;
}

/* NULL if there are none, or several. */
static const struct flow_statement *only_filler(const struct statement_list *writers)
{
    const struct flow_statement *filler = NULL;
    LIST_EACH (writer, writers) {
        if ((*writer)->fills && filler)
            return NULL;
        if ((*writer)->fills)
            filler = *writer;
    }
    return filler;
}

static const struct flow_table *table_of(const struct lead *lead, size_t table)
{
    return &lead->inquiry->trace->flow->tables.items[table];
}

static const char *name_of_target(const struct lead *lead)
{
    return lead->depth ? table_of(lead, lead->table)->name : "the result";
}

/* The result was right before the run, and a position is only as good as the use that is made of it. */
static bool needs_checking(const struct lead *lead, const struct flow_statement *statement, size_t table)
{
    const struct trace *trace = lead->inquiry->trace;
    return !indexes_contain(&statement->writes, table) && !is_under_result(trace, table) &&
           !table_of(lead, table)->was_found_right && !input_is_position(trace, table, lead->row);
}

static struct rows rows_at(const struct lead *lead, size_t snapshot)
{
    return wrong_cells_select(lead->inquiry->arena, &lead->row->key,
                              trace_rows(lead->inquiry->trace, snapshot, lead->table));
}

/* The last snapshot at which the failing run changed the row, or 0. */
static size_t last_touch(const struct lead *lead)
{
    const struct trace *trace = lead->inquiry->trace;
    for (size_t at = trace->snapshots.count - 1; at > trace->last_start; at--) {
        struct rows before = rows_at(lead, at - 1), after = rows_at(lead, at);
        if (trace_statement(trace, at) && rows_differ(&before, &after))
            return at;
    }
    return 0;
}

/* Had it missed a change, that result would have been wrong first. */
static bool feeds_right_result(const struct lead *lead, size_t table)
{
    LIST_EACH (statement, &lead->inquiry->trace->flow->statements)
        LIST_EACH (written, &statement->writes)
            if (statement->fills && table_of(lead, *written)->was_found_right &&
                indexes_contain(&statement->reads, table))
                return true;
    return false;
}

static bool is_empty_in_doubt(const struct lead *lead, size_t table)
{
    const struct trace *trace = lead->inquiry->trace;
    /* If the run picked up nothing at all, the change may well be one that only the wrong result shows. */
    return !input_last_rows(trace, table)->count &&
           !(input_any_picked_up(trace) && feeds_right_result(lead, table));
}

/* The statement that filled a scratch table wrongly, if it had nothing else to go wrong by. */
static struct suspect blame_scratch(const struct lead *lead, size_t table, enum fault fault, const char *why)
{
    const struct inquiry *inquiry = lead->inquiry;
    struct statement_list writers = writers_of(inquiry->trace, table);
    const struct flow_statement *filler = only_filler(&writers);
    struct wrong_row ignored;
    if (!filler)
        return (struct suspect){fault};
    LIST_EACH (read, &filler->reads) {
        if (!needs_checking(lead, filler, *read))
            continue;
        bool is_doubtful = table_of(lead, *read)->is_scratch
                               ? fault == FAULT_WROTE || is_empty_in_doubt(lead, *read)
                               : input_check_state(inquiry, *read, lead->row, &ignored) != INPUT_RIGHT;
        if (is_doubtful)
            return (struct suspect){fault};
    }
    return suspect_at(filler, fault, text_fill(inquiry->arena, why, table_of(lead, table)->name));
}

static enum standing check_scratch(const struct lead *lead, const struct flow_statement *reader, size_t table,
                                   enum fault fault)
{
    const struct inquiry *inquiry = lead->inquiry;
    const struct rows *scratch = input_last_rows(inquiry->trace, table);
    bool has_own_columns = input_has_own_columns(scratch, input_last_rows(inquiry->trace, lead->table));
    if (!scratch->columns)
        return INPUT_UNSURE;
    if (wrong_cells_shared(&lead->row->cells, scratch))
        return has_own_columns ? INPUT_UNSURE : input_add_up(inquiry, table, lead->row);
    if (lead->depth)
        return INPUT_UNSURE;
    /* A statement that goes to the sources for its values has the scratch table only choose the rows. */
    if (fault == FAULT_WROTE && reader->reads_sources)
        return INPUT_RIGHT;
    if (has_own_columns || input_lists_key(inquiry, table, lead->row) != LISTED)
        return INPUT_UNSURE;
    /* Values beside the key are known to be right only by the row's other cells. */
    bool is_bare_list = wrong_cells_shared(&lead->row->key, scratch) == scratch->width;
    return is_bare_list || lead->row->kind == KIND_CHANGED ? INPUT_RIGHT : INPUT_UNSURE;
}

static struct suspect blame(const struct lead *lead, const struct flow_statement *statement, enum fault fault,
                            const char *why)
{
    bool is_sure = true, has_proof = !lead->depth;
    LIST_EACH (read, &statement->reads) {
        struct wrong_row row;
        if (!needs_checking(lead, statement, *read))
            continue;
        bool is_scratch = table_of(lead, *read)->is_scratch;
        enum standing standing = is_scratch ? check_scratch(lead, statement, *read, fault)
                                            : input_check_state(lead->inquiry, *read, lead->row, &row);
        if (standing == INPUT_WRONG && is_scratch)
            return blame_scratch(lead, *read, FAULT_WROTE,
                                 "the changes that it put in @ add up to the wrong value");
        if (standing == INPUT_WRONG)
            return follow((struct lead){lead->inquiry, *read, &row, lead->depth + 1});
        is_sure &= standing == INPUT_RIGHT;
        /* A table of the job's own may differ from a first run's for good reasons. */
        has_proof |= is_scratch;
    }
    return is_sure && has_proof ? suspect_at(statement, fault, why) : (struct suspect){fault};
}

static bool has_deleter(const struct lead *lead)
{
    LIST_EACH (writer, &lead->writers)
        if ((*writer)->deletes)
            return true;
    return false;
}

static struct suspect follow_written(const struct lead *lead, size_t touch)
{
    const struct flow_statement *writer = trace_statement(lead->inquiry->trace, touch);
    enum diff_kind kind = lead->row->kind;
    bool is_last = lead->writers.count && writer == lead->writers.items[lead->writers.count - 1];
    /* A row that is there once too often may be the fault of what did not remove it. */
    bool may_be_kept = (kind == KIND_DUPLICATED && has_deleter(lead)) ||
                       (kind == KIND_EXTRA && (!is_last || rows_at(lead, touch - 1).count));
    const struct flow_statement *filler = only_filler(&lead->writers);
    if (may_be_kept || !filler || writer != filler)
        return (struct suspect){FAULT_WROTE};
    return blame(lead, writer, FAULT_WROTE,
                 arena_printf(lead->inquiry->arena, "it wrote the wrong row in %s", name_of_target(lead)));
}

/* Rows are deleted in order to be written again, so it takes more to show that the delete was at fault. */
static struct suspect follow_removed(const struct lead *lead, size_t touch)
{
    const struct inquiry *inquiry = lead->inquiry;
    const struct flow_statement *remover = trace_statement(inquiry->trace, touch);
    const struct trace *first_run = inquiry->first_run;
    if (remover->fills)
        return blame(lead, remover, FAULT_WROTE, "it took the row out of the result");
    struct rows removed = rows_at(lead, touch - 1);
    if (!first_run || input_has_surrogates(inquiry, &removed))
        return (struct suspect){FAULT_UNKNOWN};
    struct rows right = wrong_cells_select(
        inquiry->arena, &lead->row->key, trace_rows(first_run, first_run->snapshots.count - 1, lead->table));
    if (rows_differ(&removed, &right))
        return (struct suspect){FAULT_UNKNOWN};
    LIST_EACH (writer, &lead->writers) {
        LIST_EACH (read, &(*writer)->reads) {
            struct wrong_row row;
            if (!needs_checking(lead, *writer, *read))
                continue;
            if (table_of(lead, *read)->is_scratch
                    ? input_lists_key(inquiry, *read, lead->row) == LISTED
                    : input_check_state(inquiry, *read, lead->row, &row) != INPUT_RIGHT)
                return (struct suspect){FAULT_UNKNOWN};
        }
    }
    return suspect_at(remover, FAULT_REMOVED, "it removed a row that was right, and nothing put that back");
}

static bool reads_scratch(const struct lead *lead, const struct flow_statement *statement)
{
    LIST_EACH (read, &statement->reads)
        if (table_of(lead, *read)->is_scratch && needs_checking(lead, statement, *read))
            return true;
    return false;
}

/* True if the scratch table says which rows are written: every writer that reads any reads this. */
static bool is_work_list(const struct lead *lead, size_t table)
{
    bool is_read = false;
    LIST_EACH (writer, &lead->writers) {
        bool reads = indexes_contain(&(*writer)->reads, table) && needs_checking(lead, *writer, table);
        if (!reads && ((*writer)->fills || reads_scratch(lead, *writer)))
            return false;
        is_read |= reads;
    }
    return is_read && table_of(lead, table)->is_scratch;
}

/* NOT_FOUND unless there is just one, and it lacks the row. */
static size_t find_short_list(const struct lead *lead)
{
    size_t found = NOT_FOUND;
    for (size_t table = 0; table < lead->inquiry->trace->flow->tables.count; table++) {
        if (!is_work_list(lead, table))
            continue;
        if (found != NOT_FOUND || input_lists_key(lead->inquiry, table, lead->row) != UNLISTED)
            return NOT_FOUND;
        found = table;
    }
    return found;
}

/* The one statement that could have put the row right, or NULL. */
static const struct flow_statement *only_mender(const struct lead *lead)
{
    const struct flow_statement *filler = only_filler(&lead->writers);
    if (!filler || !lead->writers.items)
        return NULL;
    const struct flow_statement *first = lead->writers.items[0];
    if (lead->row->kind == KIND_MISSING)
        return filler;
    if (lead->row->kind == KIND_CHANGED)
        return first == filler ? filler : NULL;
    if (lead->writers.count == 2)
        return first == filler ? NULL : first;
    /* An update can take a row out of a result that filters its table. */
    const struct trace *trace = lead->inquiry->trace;
    bool is_filtered = input_has_own_columns(input_last_rows(trace, filler->writes.items[0]),
                                             input_last_rows(trace, lead->table));
    return lead->writers.count == 1 && (filler->deletes || is_filtered) ? filler : NULL;
}

static struct suspect follow_untouched(const struct lead *lead)
{
    size_t list = find_short_list(lead);
    if (list != NOT_FOUND && !input_last_rows(lead->inquiry->trace, list)->count)
        return blame_scratch(lead, list, FAULT_PASSED_OVER,
                             "it put nothing in @, so the wrong row was not worked out again");
    if (list != NOT_FOUND)
        return blame_scratch(lead, list, FAULT_PASSED_OVER,
                             "it left the wrong row's key out of @, so that row was not worked out again");
    const struct flow_statement *mender = only_mender(lead);
    if (!mender)
        return (struct suspect){FAULT_PASSED_OVER};
    const char *verb = lead->row->kind == KIND_EXTRA ? "removed" : "written";
    return blame(lead, mender, FAULT_PASSED_OVER,
                 arena_printf(lead->inquiry->arena,
                              "it alone could have %s that row of %s, and it passed it over", verb,
                              name_of_target(lead)));
}

static struct suspect follow(struct lead lead)
{
    if (lead.depth > MOST_TABLES_PASSED)
        return (struct suspect){FAULT_UNKNOWN};
    lead.writers = writers_of(lead.inquiry->trace, lead.table);
    size_t touch = last_touch(&lead);
    if (!touch)
        return follow_untouched(&lead);
    return lead.row->kind == KIND_MISSING ? follow_removed(&lead, touch) : follow_written(&lead, touch);
}

static bool holds_null(const struct rows *rows)
{
    for (size_t i = 0; rows->count && i < rows->width; i++)
        if (rows->items[0][i].kind == VALUE_NULL)
            return true;
    return false;
}

/* A position that the job itself made NULL, and that the failing run started from. */
static struct suspect find_null_position(const struct inquiry *inquiry, const struct wrong_row *row)
{
    const struct trace *trace = inquiry->trace;
    for (size_t table = 0; table < trace->flow->tables.count; table++) {
        struct statement_list writers = writers_of(trace, table);
        if (input_is_position(trace, table, row) && !is_under_result(trace, table) && only_filler(&writers) &&
            !holds_null(trace_rows(trace, 0, table)) &&
            holds_null(trace_rows(trace, trace->last_start, table)))
            return suspect_at(only_filler(&writers), FAULT_NULL_POSITION,
                              arena_printf(inquiry->arena,
                                           "it stored NULL in %s, and the next run started from that",
                                           trace->flow->tables.items[table].name));
    }
    return (struct suspect){FAULT_UNKNOWN};
}

struct suspect suspect_of_rows(const struct inquiry *inquiry, const struct wrong_rows *rows)
{
    struct suspect found = {FAULT_UNKNOWN};
    for (size_t i = 0; i < MIN_OF(rows->count, MOST_ROWS_FOLLOWED); i++) {
        struct suspect next = follow((struct lead){inquiry, trace_result(inquiry->trace), &rows->items[i]});
        if (next.file && found.file && !suspects_same(&next, &found))
            return (struct suspect){FAULT_UNKNOWN};
        if (i == 0 || (next.file && (!found.file || next.fault == FAULT_WROTE)))
            found = next;
    }
    if (found.fault != FAULT_PASSED_OVER || !inquiry->first_run || input_any_picked_up(inquiry->trace))
        return found;
    struct suspect position = find_null_position(inquiry, &rows->items[0]);
    return position.file ? position : found;
}

struct suspect suspect_of_error(const struct trace *trace)
{
    size_t done = trace->snapshots.items[trace->snapshots.count - 1].statements_done;
    if (done == trace->flow->statements.count)
        return (struct suspect){FAULT_UNKNOWN};
    return suspect_at(&trace->flow->statements.items[done], FAULT_RAISED, "it raised the error");
}

const struct flow_statement *suspect_find_purge(const struct trace *trace)
{
    const struct flow_statement *purge = NULL;
    for (size_t at = 0; at < trace->last_start; at++) {
        const struct flow_statement *statement = trace_statement(trace, at);
        if (!statement || statement->fills || statement->writes.count != 1)
            continue;
        size_t table = statement->writes.items[0];
        if (trace_rows(trace, at, table)->count >= trace_rows(trace, at - 1, table)->count ||
            trace->flow->tables.items[table].is_scratch || is_under_result(trace, table))
            continue;
        struct statement_list writers = writers_of(trace, table);
        if (!writers.count || statement != writers.items[writers.count - 1])
            continue;
        if (purge && purge != statement)
            return NULL;
        purge = statement;
    }
    return purge;
}
