/* The rows that a sandbox needs before the job first runs: lookups, positions and "unknown" members. */
#include "verifier/init/names.h"
#include "verifier/init/plan.h"
#include "verifier/sql/words.h"

/* Before any row, and within the range of every engine's timestamps in every zone. */
#define EARLIEST_DAY "1970-01-02"
#define MOST_UNKNOWN_MEMBERS 5

bool column_is_position(const struct table_column *column)
{
    return name_has(column->name, "watermark mark hwm high highwater last position pos offset cursor "
                                  "checkpoint bookmark upto until through read seen lsn");
}

static bool names_a_secret(const struct rows *rows, size_t row)
{
    for (size_t i = 0; i < rows->width; i++) {
        const char *text = rows_text(rows, row, i);
        if (text && !strchr(text, ' ') && name_is_secret(text))
            return true;
    }
    return false;
}

/* In a table of settings, it is the row's name that tells a secret. */
static struct value without_secret(struct plan *plan, const struct live_table *table, const struct rows *rows,
                                   size_t row, size_t place)
{
    const struct table_column *column = &table->table.columns.items[place];
    struct value cell = rows->items[row][place];
    bool is_label =
        strings_find(&table->table.primary_key, column->name) != NOT_FOUND || (!place && rows->width > 1);
    bool is_text = column->type == TYPE_TEXT || column->type == TYPE_AUTO || column->type == TYPE_STORED;
    if (cell.kind == VALUE_NULL || column->type == TYPE_BOOLEAN || column->type == TYPE_TIMESTAMP ||
        column->labels.count)
        return cell;
    bool is_secret = name_is_secret(column->name) || (!is_label && is_text && names_a_secret(rows, row)) ||
                     (column->type == TYPE_JSON && name_is_secret(cell.data));
    if (!is_secret)
        return cell;
    inventory_note(&plan->inventory, "Values of %s in %s look like secrets, and were left out.", column->name,
                   table->name);
    if (column->type == TYPE_UUID)
        return value_of_text(arena_printf(plan->arena, "00000000-0000-0000-0000-%012zu", row));
    return value_of_text(arena_printf(plan->arena, "%zu", row));
}

static void add_insert(const struct plan *plan, const struct live_table *table, const struct value *cells,
                       struct buffer *sql)
{
    const struct dialect *dialect = plan->inventory.dialect;
    struct buffer names = {0}, values = {0};
    bool gives_identity = false;
    LIST_EACH (column, &table->table.columns) {
        const struct value *cell = &cells[column - table->table.columns.items];
        if (column->generated || cell->unset)
            continue;
        gives_identity |= column->identity && dialect->write_identity;
        buffer_add_text(&names, names.size ? ", " : "");
        buffer_add_text(&values, values.size ? ", " : "");
        sql_add_name(&names, dialect, column->name);
        sql_add_value(&values, dialect, cell);
    }
    /* A plain name may be a keyword. */
    const char *name =
        text_same(table->name, table->bare) ? sql_quote_name(plan->arena, dialect, table->bare) : table->name;
    buffer_printf(sql, "INSERT INTO %s (%s)%s VALUES (%s);\n", name, buffer_text(&names),
                  gives_identity ? dialect->write_identity : "", buffer_text(&values));
    buffer_free(&names);
    buffer_free(&values);
}

static void copy_rows(struct plan *plan, const struct live_table *table, const char *clauses, size_t most,
                      const char *comment, struct buffer *sql)
{
    struct rows rows;
    struct error why;
    const char *query = arena_printf(plan->arena, "SELECT * FROM %s %s", table->table.sql_name, clauses);
    if (!inventory_fetch(&plan->inventory, sql_first_rows(plan->arena, plan->inventory.dialect, query, most),
                         &rows, &why) ||
        rows.width != table->table.columns.count) {
        inventory_note(&plan->inventory, "The rows of %s could not be copied into the setup.", table->name);
        return;
    }
    if (rows.count)
        buffer_printf(sql, "-- guess: %s\n", comment);
    struct value *cells = ARENA_ARRAY(plan->arena, struct value, rows.width);
    for (size_t row = 0; row < rows.count; row++) {
        for (size_t i = 0; i < rows.width; i++)
            cells[i] = without_secret(plan, table, &rows, row, i);
        add_insert(plan, table, cells, sql);
    }
    buffer_add_text(sql, rows.count ? "\n" : "");
}

static void add_lookup(struct plan *plan, struct live_table *table, struct live_tables *done,
                       struct buffer *sql)
{
    if (!tables_hold(&plan->lookups, table) || tables_hold(done, table))
        return;
    LIST_ADD(plan->arena, done, table);
    LIST_EACH (key, &table->table.foreign_keys)
        add_lookup(plan, inventory_table(&plan->inventory, key->parent, NULL), done, sql);
    copy_rows(plan, table, table->table.primary_key.count ? "ORDER BY 1" : "", SAMPLE_ROWS,
              "these rows never change. If they do, take them out and list the table under `sources`.", sql);
}

static bool is_number(const char *text)
{
    return text && *text && !text[strspn(text, "-.0123456789")];
}

/* Where a position stands before the first run. Production's value only tells how it is spelled. */
static struct value beginning(const struct table_column *column, const char *live)
{
    int64_t instant;
    bool is_time = live ? instant_parse(live, &instant) || column->type == TYPE_TIMESTAMP
                        : column_holds_times(column) && column->type != TYPE_NUMBER;
    if (is_time)
        return value_of_text(column->date_only || (live && strlen(live) == strlen(EARLIEST_DAY))
                                 ? EARLIEST_DAY
                                 : EARLIEST_DAY " 00:00:00");
    if (column->type == TYPE_NUMBER)
        return (struct value){"0", 1, VALUE_NUMBER};
    if (column->type == TYPE_UUID)
        return value_of_text("00000000-0000-0000-0000-000000000000");
    if (column->type == TYPE_JSON)
        return value_of_text("{}");
    return value_of_text(is_number(live) || column->type == TYPE_BOOLEAN ? "0" : "");
}

/* A word such as "idle" or "orders" says what the row is, and not how far the job has come. */
static bool is_label(const struct table_column *column, const char *live)
{
    return live && !column_is_position(column) && !strpbrk(live, "0123456789") &&
           column->type != TYPE_TIMESTAMP && column->type != TYPE_JSON;
}

static bool is_moved_by_job(const struct live_table *table, const struct table_use *use,
                            const struct table_column *column)
{
    if (names_find(&use->assigned, column->name) != NOT_FOUND)
        return true;
    bool in_key = strings_find(&table->table.primary_key, column->name) != NOT_FOUND;
    return use_adds_rows(use) && !use->assigned.count &&
           (!in_key || column_is_position(column) || column_holds_times(column));
}

static void add_position(struct plan *plan, struct live_table *table, struct buffer *sql)
{
    const struct table_use *use = footprint_use(&plan->jobs[INCREMENTAL].footprint, table);
    const struct sample *sample = sample_of(&plan->inventory, table);
    struct value *cells = ARENA_ARRAY(plan->arena, struct value, table->table.columns.count);
    bool keeps_history = use->writes == WRITE_INSERT;
    struct strings written = {0};
    if (use->writes & WRITE_CREATE || (use_adds_rows(use) && !sample->rows.count))
        return; /* the job starts it */
    buffer_add_text(sql, "-- guess: where the job stands before its first run.\n");
    for (size_t row = 0; row < MAX_OF(sample->rows.count, 1); row++) {
        struct buffer insert = {0};
        for (size_t i = 0; i < table->table.columns.count; i++) {
            const struct table_column *column = &table->table.columns.items[i];
            const char *live = rows_text(&sample->rows, row, i);
            bool is_known = sample->rows.count && (live || column->nullable);
            if (keeps_history && column->identity)
                cells[i] = (struct value){.unset = true};
            else if (!is_known || (is_moved_by_job(table, use, column) && !is_label(column, live)))
                cells[i] = beginning(column, live);
            else
                cells[i] = without_secret(plan, table, &sample->rows, row, i);
        }
        add_insert(plan, table, cells, &insert);
        const char *text = arena_take(plan->arena, &insert);
        if (!keeps_history || table->table.primary_key.count != 1 || !written.count)
            strings_add_once(plan->arena, &written, text);
    }
    buffer_printf(sql, "%s\n", strings_join(plan->arena, &written, ""));
}

/* A dimension may be given a row for "unknown" when it is made, under a number that no sequence gives. */
static void add_unknown_members(struct plan *plan, struct live_table *table, const char *surrogate,
                                struct buffer *sql)
{
    const struct table_column *column = table_find_column(&table->table, surrogate);
    /* Without an index, looking for the row would scan the table. */
    bool is_cheap = strings_find(&table->table.primary_key, surrogate) == 0 ||
                    sample_of(&plan->inventory, table)->is_whole;
    if (!column || !is_cheap || column->type != TYPE_NUMBER || table->table.is_view ||
        table->table.is_materialized)
        return;
    const char *name = sql_quote_name(plan->arena, plan->inventory.dialect, column->name);
    /* An engine that numbers on from the highest gives 0 to the first real row after -1. */
    const char *condition = arena_printf(
        plan->arena, "WHERE %s BETWEEN -9 AND -1 OR (%s = 0 AND NOT EXISTS (SELECT 1 FROM %s WHERE %s = -1))",
        name, name, table->table.sql_name, name);
    copy_rows(plan, table, condition, MOST_UNKNOWN_MEMBERS,
              "the dimension starts with its row for \"unknown\".", sql);
}

void plan_add_starting_rows(struct plan *plan, struct buffer *sql)
{
    struct live_tables done = {0};
    LIST_EACH (table, &plan->lookups)
        add_lookup(plan, *table, &done, sql);
    LIST_EACH (table, &plan->positions)
        add_position(plan, *table, sql);
    LIST_EACH (result, &plan->results) {
        if (!result->numbered)
            continue;
        add_unknown_members(plan, result->table, result->numbered, sql);
        if (result->copy && result->copy != result->table)
            add_unknown_members(plan, result->copy, result->numbered, sql);
    }
}
