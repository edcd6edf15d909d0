/* The checks that a script makes as it runs. Each adds a row to a guard table, where a constraint named for
 * the fault refuses it. Each change depends on all of those rows being there, in case the client goes on
 * after an error. */
#include "verifier/explain/repair/writer.h"
#include "verifier/sql/words.h"

/* MySQL can open a temporary table only once in a statement, so each list has a table of its own. */
static void add_list(struct writer *writer, enum temporary list, const char *expression)
{
    buffer_printf(&writer->out,
                  "CREATE TEMPORARY TABLE %s AS\n    SELECT %s AS lockstep_key FROM %s\n    UNION ALL SELECT "
                  "%s FROM %s;\n",
                  writer->temporaries[list], expression, writer->temporaries[BEFORE], expression,
                  writer->temporaries[AFTER]);
}

/* The query counts faults. */
PRINTF_LIKE(3, 4) static void add_check(struct writer *writer, const char *fault, const char *format, ...)
{
    va_list values;
    buffer_printf(&writer->out, "INSERT%s INTO %s (%s) ", writer->script->or_roll_back,
                  writer->temporaries[GUARD], fault);
    va_start(values, format);
    buffer_vprintf(&writer->out, format, values);
    va_end(values);
    buffer_add_text(&writer->out, ";\n");
    writer->checks++;
}

static void check_rows(struct writer *writer, const char *fault, enum choice choice, enum temporary expected)
{
    const char *row = writer_exact_text(writer, choice);
    add_check(writer, fault,
              "SELECT count(*) FROM (SELECT 1 FROM (\n"
              "    SELECT %s AS cells, 1 AS copies FROM %s\n"
              "    WHERE %s%s IN (SELECT lockstep_key FROM %s)\n"
              "    UNION ALL SELECT %s, -1 FROM %s\n"
              ") both_ways GROUP BY cells HAVING sum(copies) <> 0) unlike",
              row, writer->table, writer_by_index(writer), writer_exact_text(writer, KEY),
              writer->temporaries[KEYS], row, writer->temporaries[expected]);
}

static bool any_updated(const struct repair *repair, const struct strings *names)
{
    LIST_EACH (name, names)
        if (repair_find_column(repair, *name)->updated)
            return true;
    return false;
}

static void check_deleted_rows(struct writer *writer, const struct link *child)
{
    add_check(writer, "referred", "SELECT count(*) FROM %s\n    WHERE %s%s\n    AND %s", writer->table,
              writer_by_index(writer),
              writer_is_listed(writer, writer_exact_text_of(writer, &child->columns), "delete"),
              repair_is_referred_to(writer->repair, child));
}

static void check_references(struct writer *writer, const struct link *child)
{
    const struct repair *repair = writer->repair;
    const char *link = writer_exact_text_of(writer, &child->columns);
    if ((repair->steps[STEP_DELETE] || repair->put_back) && !repair->deletes_last)
        check_deleted_rows(writer, child);
    if (any_updated(repair, &child->columns))
        add_check(
            writer, "referred",
            "SELECT count(*) FROM %s\n    WHERE %s%s\n    AND %s NOT IN (SELECT %s FROM %s)\n    AND %s",
            writer->table, writer_by_index(writer), writer_is_listed(writer, link, "update"), link, link,
            writer->temporaries[AFTER], repair_is_referred_to(repair, child));
}

/* A lookup that finds no one row gives NULL. */
static void check_lookups(struct writer *writer, const struct repair_column *column)
{
    size_t filled = 0;
    LIST_EACH (row, &writer->repair->rows) {
        if (row_takes(row, column))
            filled += repair_right_cell(writer->repair, column, row->right)->kind != VALUE_NULL;
        else if (row->old && row->right)
            filled += row->old->original[column->positions[INCREMENTAL]].kind != VALUE_NULL;
    }
    add_check(writer, "changed", "SELECT count(%s) - %zu FROM %s", column->name, filled,
              writer->temporaries[AFTER]);
}

/* Whoever runs the script may be shown more of the catalog than the user who wrote it. */
static void check_catalog(struct writer *writer)
{
    const struct repair *repair = writer->repair;
    struct events events = repair_events(repair);
    struct strings verbs = {0}, columns = {0};
    size_t links_seen = 0;
    if (events.inserts)
        LIST_ADD(writer->arena, &verbs, "'INSERT'");
    if (events.updates)
        LIST_ADD(writer->arena, &verbs, "'UPDATE'");
    if (events.deletes)
        LIST_ADD(writer->arena, &verbs, "'DELETE'");
    add_check(writer, "unseen", "SELECT (%s (%s)) > %zu", repair->table.count_triggers,
              strings_join(writer->arena, &verbs, ", "), repair->triggers_seen);
    LIST_EACH (declared, &repair->table.columns) {
        const struct repair_column *column = repair_find_column(repair, declared->name);
        if (!events.deletes && !(column && column->updated))
            continue;
        LIST_ADD(writer->arena, &columns, sql_quote_string(writer->arena, repair->dialect, declared->name));
        for (size_t i = 0; i < repair->declared_children; i++)
            links_seen += names_find(&repair->table.children.items[i].columns, declared->name) != NOT_FOUND;
    }
    if (columns.count)
        add_check(writer, "unseen", "SELECT (%s (%s)) > %zu", repair->table.count_children,
                  strings_join(writer->arena, &columns, ", "), links_seen);
}

/* The name of the constraint that fails is all the explanation that a client shows. */
static void add_guard_table(struct writer *writer)
{
    static const struct {
        const char *column, *meaning;
    } faults[] = {{"changed", "the_rows_have_changed_since_this_was_written"},
                  {"referred", "a_foreign_key_now_refers_to_a_row_that_would_go"},
                  {"unseen", "there_are_triggers_or_foreign_keys_that_lockstep_did_not_see"},
                  {"undone", "the_engine_did_not_keep_the_rows_as_written"}};
    struct buffer *out = &writer->out;
    buffer_printf(
        out, "CREATE TEMPORARY TABLE %s (changed integer, referred integer, unseen integer, undone integer",
        writer->temporaries[GUARD]);
    for (size_t i = 0; i < COUNT_OF(faults); i++) {
        buffer_printf(out, ",\n    CONSTRAINT %s CHECK (%s = 0", faults[i].meaning, faults[i].column);
        if (writer->script->hides_constraint_names)
            buffer_printf(out, " AND '%s' IS NOT NULL", faults[i].meaning);
        buffer_add_char(out, ')');
    }
    buffer_add_text(out, ");\n");
}

void writer_add_guard(struct writer *writer, size_t listed_rows)
{
    writer_add_section(writer, "These fail unless all is still as it was read.");
    add_list(writer, KEYS, writer_exact_text(writer, KEY));
    add_list(writer, FIRSTS, writer->first ? writer->first->name : "0");
    for (enum temporary each = 0; writer->script->analyze && each < GUARD; each++)
        buffer_printf(&writer->out, "%s;\n",
                      text_fill(writer->arena, writer->script->analyze, writer->temporaries[each]));
    if (!writer->has_guard)
        add_guard_table(writer);
    writer->has_guard = true;
    if (writer->script->roll_back_unless[0])
        add_check(writer, "undone", "SELECT count(*) - %zu FROM %s", listed_rows, writer->temporaries[KEYS]);
    check_rows(writer, "changed", IDENTIFYING, BEFORE);
    LIST_EACH (column, &writer->repair->columns)
        if (column->through)
            check_lookups(writer, column);
    LIST_EACH (guarded, &writer->repair->guarded)
        check_references(writer, guarded->link);
    if (writer->repair->table.count_triggers)
        check_catalog(writer);
}

void writer_add_check_before_deletes(struct writer *writer)
{
    LIST_EACH (guarded, &writer->repair->guarded)
        check_deleted_rows(writer, guarded->link);
}

void writer_add_last_check(struct writer *writer)
{
    writer_add_section(writer, "This fails unless the rows are now as they should be.");
    check_rows(writer, "undone", CHECKED_AFTER, AFTER);
}

/* A check that could not even run has left no row, and then no table may stay changed. */
void writer_add_verdict(struct writer *writer, size_t tables)
{
    const struct script_dialect *script = writer->script;
    if (script->roll_back_unless[0])
        buffer_printf(&writer->out, "%s%s%s\n", script->roll_back_unless[0], writer_checks_passed(writer),
                      script->roll_back_unless[1]);
    else if (tables > 1)
        add_check(writer, "undone", "SELECT count(*) - %zu FROM %s", writer->checks,
                  writer->temporaries[GUARD]);
}
