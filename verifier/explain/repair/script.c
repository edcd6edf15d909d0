/* The text of a repair.
 *
 * The rows as they were read, and as they should be, go into temporary tables. Rows are then found by an
 * exact text of their cells, which is safe for NULL, for any collation and for a table with no key, and takes
 * one scan. */
#include "verifier/explain/repair/writer.h"

#include <stdlib.h>

#define ROWS_PER_INSERT 200

/* A name may hold a line break, which would end the comment. */
PRINTF_LIKE(2, 3) static void add_comment(struct writer *writer, const char *format, ...)
{
    va_list values;
    size_t start = writer->out.size;
    buffer_add_text(&writer->out, "-- ");
    va_start(values, format);
    buffer_vprintf(&writer->out, format, values);
    va_end(values);
    for (size_t i = start; i < writer->out.size; i++)
        if ((unsigned char)writer->out.data[i] < ' ')
            writer->out.data[i] = ' ';
    buffer_add_char(&writer->out, '\n');
}

static void add_heading(struct writer *writer)
{
    const struct repair *repair = writer->repair;
    struct arena *arena = writer->arena;
    add_comment(writer, "This inserts %s, updates %s and deletes %s in %s.",
                text_counted(arena, repair->steps[STEP_INSERT], "row"),
                text_counted(arena, repair->steps[STEP_UPDATE], "row"),
                text_counted(arena, repair->steps[STEP_DELETE], "row"), writer->table);
    if (!repair->rows.count) {
        add_comment(writer, "Written by lockstep explain. No key needs repair.");
        return;
    }
    if (repair->written.alarm)
        add_comment(writer, "WARNING: %s.", repair->written.alarm);
    add_comment(writer, "Written by lockstep explain, to make %s equal to the rebuild.",
                text_counted(arena, repair->wrong->keys.count, "key"));
    if (repair->put_back)
        add_comment(writer,
                    "To do so it takes out %s that no statement could treat alone, and puts them back.",
                    text_counted(arena, repair->put_back, "row"));
    LIST_EACH (warning, &repair->written.warnings)
        add_comment(writer, "Note: %s.", *warning);
}

static void add_directions(struct writer *writer)
{
    add_comment(
        writer,
        "First let the job catch up and stop it: changes that it has yet to apply would count twice.");
    add_comment(writer, "Then read this, and run it with `%s`. It changes all of those keys or none.",
                writer->script->client);
}

static const char *step_name(const struct repair_row *row, enum temporary state)
{
    static const char *const names[REPAIR_STEPS] = {"keep", "update", "delete", "insert"};
    if (!row->put_back)
        return names[row->step];
    return state == BEFORE ? "delete" : "restore";
}

static size_t add_rows(struct writer *writer, enum temporary state)
{
    struct buffer *out = &writer->out;
    size_t count = 0;
    /* The outer join makes every column nullable. */
    buffer_printf(out,
                  "CREATE TEMPORARY TABLE %s AS SELECT 'restore' AS lockstep_step, %s\n"
                  "    FROM (SELECT 1) one LEFT JOIN %s t ON 1 = 0 WHERE 1 = 0",
                  writer->temporaries[state], writer_listed(writer, "t.", ALL), writer->table);
    LIST_EACH (row, &writer->repair->rows) {
        if (!(state == BEFORE ? row->old : row->right))
            continue;
        if (count++ % ROWS_PER_INSERT)
            buffer_add_char(out, ',');
        else
            buffer_printf(out, ";\nINSERT%s INTO %s VALUES", writer->script->or_roll_back,
                          writer->temporaries[state]);
        buffer_printf(out, "\n    ('%s'", step_name(row, state));
        if (state == BEFORE)
            repair_add_old_row(out, writer->repair, row);
        else
            repair_add_new_row(out, writer->repair, row);
        buffer_add_char(out, ')');
    }
    buffer_add_text(out, ";\n");
    return count;
}

static const struct repair_column *indexed_column(const struct repair *repair)
{
    const struct strings *key = &repair->sides->relations[INCREMENTAL].table.primary_key;
    const struct repair_column *column = key->count ? repair_find_column(repair, key->items[0]) : NULL;
    if (!column || !column->in_key)
        return NULL;
    LIST_EACH (each, &repair->wrong->keys)
        if (wrong_key_row(*each)[column->compared].kind == VALUE_NULL)
            return NULL;
    return column;
}

/* Where a DELETE has a form for joins, only that form runs its subqueries once, and not for every row. */
static void add_delete(struct writer *writer)
{
    if (!writer->repair->steps[STEP_DELETE] && !writer->repair->put_back)
        return;
    buffer_add_text(&writer->out, "DELETE ");
    if (writer->script->update_joins)
        buffer_printf(&writer->out, "%s ", writer->table);
    buffer_printf(&writer->out, "FROM %s\n    WHERE %s%s\n    AND %s;\n", writer->table,
                  writer_by_index(writer),
                  writer_is_listed(writer, writer_exact_text(writer, IDENTIFYING), "delete"),
                  writer_checks_passed(writer));
}

/* The new values go by other names, so that the table's own need no qualifying. */
static void add_update(struct writer *writer)
{
    struct arena *arena = writer->arena;
    struct strings values = {0}, settings = {0};
    if (!writer->repair->updated_in_place)
        return;
    LIST_EACH (column, &writer->repair->columns) {
        if (!column->updated || column->declared->generated || column->declared->fixed)
            continue;
        size_t number = values.count + 1;
        LIST_ADD(arena, &values, arena_printf(arena, "%s AS lockstep_%zu", column->name, number));
        LIST_ADD(arena, &settings, arena_printf(arena, "%s = lockstep_%zu", column->name, number));
    }
    LIST_EACH (declared, &writer->repair->table.columns) {
        const struct repair_column *column = repair_find_column(writer->repair, declared->name);
        const char *name = sql_quote_name(arena, writer->repair->dialect, declared->name);
        if (declared->stamped && !(column && column->updated)) /* or the engine would set it to the time */
            LIST_ADD(arena, &settings, arena_printf(arena, "%s = %s", name, name));
    }
    const char *key = writer_exact_text(writer, STEADY),
               *set = arena_printf(arena, "SET %s", strings_join(arena, &settings, ", "));
    /* The limit is there as in writer_is_listed. */
    const char *mended = arena_printf(
        arena, "(SELECT %s AS lockstep_key, %s\n    FROM %s WHERE lockstep_step = 'update' LIMIT %zu) mended",
        key, strings_join(arena, &values, ", "), writer->temporaries[AFTER],
        writer->repair->updated_in_place);
    buffer_printf(&writer->out, "UPDATE%s %s", writer->script->or_roll_back, writer->table);
    if (writer->script->update_joins)
        buffer_printf(&writer->out, ",\n    %s\n    %s", mended, set);
    else
        buffer_printf(&writer->out, "\n    %s\n    FROM %s", set, mended);
    buffer_printf(&writer->out, "\n    WHERE %s%s = lockstep_key AND %s;\n", writer_by_index(writer), key,
                  writer_checks_passed(writer));
}

static void add_insert(struct writer *writer, enum choice choice, const char *step)
{
    const char *names = writer_listed(writer, "", choice);
    buffer_printf(&writer->out,
                  "INSERT%s INTO %s (%s)%s\n    SELECT %s FROM %s WHERE lockstep_step = '%s' AND %s;\n",
                  writer->script->or_roll_back, writer->table, names, writer->repair->dialect->write_identity,
                  names, writer->temporaries[AFTER], step, writer_checks_passed(writer));
}

/* An updated row may come to refer to a new one. Otherwise updates go first, to free their unique values. */
static bool updates_own_link(const struct repair *repair)
{
    LIST_EACH (row, &repair->rows)
        LIST_EACH (link, &repair->table.parents)
            if (text_same(link->other, repair->table.full_name) &&
                row_changes_any(repair, row, &link->columns))
                return true;
    return false;
}

static void add_changes(struct writer *writer)
{
    bool inserts_first = updates_own_link(writer->repair);
    writer_add_section(writer, "The repair.");
    if (!writer->repair->deletes_last)
        add_delete(writer);
    if (!inserts_first)
        add_update(writer);
    if (writer->repair->put_back)
        add_insert(writer, WRITABLE, "restore");
    if (writer->repair->steps[STEP_INSERT])
        add_insert(writer, SUPPLIED, "insert");
    if (inserts_first)
        add_update(writer);
}

static void move_sequence(struct writer *writer, const struct repair_column *column)
{
    int64_t lowest = INT64_MAX, highest = INT64_MIN;
    LIST_EACH (row, &writer->repair->rows) {
        const struct value *cell =
            row_takes(row, column) ? repair_right_cell(writer->repair, column, row->right) : NULL;
        if (!cell || cell->kind == VALUE_NULL)
            continue;
        int64_t number = strtoll(cell->data, NULL, 10);
        lowest = MIN_OF(lowest, number);
        highest = MAX_OF(highest, number);
    }
    if (lowest > highest)
        return;
    writer_add_section(writer, "So that the sequence does not give out a number that was just written.");
    buffer_printf(&writer->out, "%s\n",
                  writer->script->move_sequence(writer->arena, column->declared->sequence, lowest, highest));
}

static const char *temporary_name(const struct repair_parts *parts, enum temporary which, size_t index)
{
    static const char *const names[TEMPORARIES] = {"before", "after", "keys", "firsts", "guard"};
    const struct repair *repair = parts->items[index].repair;
    const char *name = arena_printf(repair->arena, "lockstep_%s", names[which]);
    if (parts->count > 1 && which != GUARD)
        name = arena_printf(repair->arena, "lockstep_%zu_%s", index + 1, names[which]);
    LIST_EACH (part, parts)
        if (text_same_name(name, part->repair->table.name)) /* it would hide the table */
            name = arena_printf(repair->arena, "%s_2", name);
    return text_fill(repair->arena, repair->dialect->script->temporary, name);
}

static void turn_to(struct writer *writer, const struct repair_parts *parts, size_t index)
{
    const struct repair *repair = writer->repair = parts->items[index].repair;
    writer->script = repair->dialect->script;
    writer->table = repair->table.full_name;
    writer->first = indexed_column(repair);
    for (enum temporary each = 0; each < TEMPORARIES; each++)
        writer->temporaries[each] = temporary_name(parts, each, index);
}

static void add_start(struct writer *writer, const struct repair_parts *parts)
{
    const struct repair *repair = writer->repair;
    struct strings tables = {0};
    LIST_EACH (part, parts)
        LIST_ADD(writer->arena, &tables, part->repair->table.full_name);
    if (writer->script->use_schema)
        buffer_printf(&writer->out, "%s\n",
                      text_fill(writer->arena, writer->script->use_schema,
                                sql_quote_name(writer->arena, repair->dialect, repair->table.schema)));
    buffer_printf(
        &writer->out, "%s\n",
        text_fill(writer->arena, writer->script->start, strings_join(writer->arena, &tables, ", ")));
}

static void add_table(struct writer *writer)
{
    writer_add_section(writer, "Their rows as they were read.");
    size_t listed_rows = add_rows(writer, BEFORE);
    writer_add_section(writer, "Their rows as they should be.");
    listed_rows += add_rows(writer, AFTER);
    writer_add_guard(writer, listed_rows);
    add_changes(writer);
    if (!writer->repair->deletes_last)
        writer_add_last_check(writer);
}

static void add_waiting_deletes(struct writer *writer)
{
    buffer_add_char(&writer->out, '\n');
    add_comment(writer, "Now that nothing refers to them, the rows that go from %s.", writer->table);
    writer_add_check_before_deletes(writer);
    add_delete(writer);
    writer_add_last_check(writer);
}

static void add_ending(struct writer *writer, const struct repair_parts *parts)
{
    writer_add_verdict(writer, parts->count);
    for (size_t i = 0; i < parts->count; i++) {
        turn_to(writer, parts, i);
        LIST_EACH (column, &writer->repair->columns)
            if (column->declared->sequence && !column->through)
                move_sequence(writer, column);
    }
    buffer_add_char(&writer->out, '\n');
    for (size_t i = 0; i < parts->count; i++)
        for (enum temporary each = 0; each < TEMPORARIES; each++)
            if (each != GUARD || i + 1 == parts->count)
                buffer_printf(
                    &writer->out, "%s;\n",
                    text_fill(writer->arena, writer->script->drop_temporary, temporary_name(parts, each, i)));
    buffer_add_text(&writer->out, "COMMIT;\n");
}

static void add_transaction(struct writer *writer, const struct repair_parts *parts)
{
    add_directions(writer);
    add_start(writer, parts);
    for (size_t i = 0; i < parts->count; i++) {
        turn_to(writer, parts, i);
        if (parts->count > 1) {
            buffer_add_char(&writer->out, '\n');
            add_comment(writer, "Table %zu of %zu: %s.", i + 1, parts->count, writer->table);
        }
        add_table(writer);
    }
    for (size_t i = parts->count; i--;) {
        turn_to(writer, parts, i);
        if (writer->repair->deletes_last)
            add_waiting_deletes(writer);
    }
    add_ending(writer, parts);
}

const char *repair_script(const struct repair_parts *parts, struct arena *arena)
{
    struct writer writer = {.arena = arena};
    if (!parts->count)
        return "-- Written by lockstep explain. No key needs repair.\n";
    for (size_t i = 0; i < parts->count; i++) {
        turn_to(&writer, parts, i);
        add_heading(&writer);
    }
    if (writer.repair->rows.count)
        add_transaction(&writer, parts);
    return arena_take(arena, &writer.out);
}
