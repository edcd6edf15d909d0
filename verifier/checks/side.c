/* Opening a side to be checked. A file has no engine, so it is loaded into a private database. */
#include "connectors/sandbox.h"
#include "verifier/checks/checks.h"
#include "verifier/diff/plan.h"

#define FILE_TABLE "file"
#define FILE_ENGINE "sqlite"
#define INSERT_SIZE (256 * KIB)
#define MOST_EXACT_DIGITS 18

/* How the checks look at a column. */
enum column_use { READ_AS_IT_IS, READ_FOR_ORDER, READ_AS_SPELLED };

static enum column_use use_of(const struct project *project, const char *column)
{
    enum column_use use = READ_AS_IT_IS;
    LIST_EACH (check, &project->checks) {
        bool named = check->kind == CHECK_HOLDS && text_mentions(check->text, column);
        LIST_EACH (name, &check->columns)
            named |= text_same_name(*name, column);
        if (named && check->kind == CHECK_MATCHES)
            return READ_AS_SPELLED;
        if (named && check->kind != CHECK_NOT_NULL && check->kind != CHECK_UNIQUE &&
            check->kind != CHECK_ONE_OF)
            use = READ_FOR_ORDER;
    }
    return use;
}

/* 1.234,50 and 31.12.2025 have no order until they are read as diff would read them opposite a table. */
static int choose_reading(const struct project *project, const struct diff_input *input,
                          const struct column *column, struct reading *out, struct error *err)
{
    enum column_use use = use_of(project, column->name);
    struct column_rules asked = {0};
    struct reading readings[SIDES] = {0};
    LIST_EACH (format, &project->rules.date_formats)
        if (format->column ? text_same_name(format->column, column->name) : !asked.date_format)
            asked.date_format = format->value;
    if (use == READ_FOR_ORDER &&
        plan_readings((const struct column *[]){column, &(struct column){column->name}}, &asked,
                      &project->rules, &input->cursor->arena, readings,
                      &(struct diff_result){.labels = {input->label}}, err) != 0)
        return FAIL_IN(err, "column %s", column->name);
    *out = (struct reading){use == READ_AS_SPELLED ? TYPE_TEXT : TYPE_AUTO, readings[0].spelling,
                            .trim = use == READ_FOR_ORDER};
    return 0;
}

static int refuse_stray_formats(const struct project *project, const struct cursor *cursor, struct error *err)
{
    LIST_EACH (format, &project->rules.date_formats) {
        bool found = !format->column;
        for (size_t i = 0; !found && i < cursor->column_count; i++)
            found = text_same_name(format->column, cursor->columns[i].name);
        if (!found)
            return FAIL(err, "Name it as the file's header does.",
                        "a date format names %s, which is no column", format->column);
    }
    return 0;
}

/* A number too long for the engine stays text, and so does a time, which keeps a plain spelling. */
static void add_cell(struct buffer *sql, const struct dialect *dialect, struct value cell,
                     const struct reading *reading, struct value_scratch *scratch)
{
    struct value read = cell;
    struct error never;
    value_canonical(reading, &read, scratch, &never);
    if (value_is_finite_number(&read) &&
        (read.size <= MOST_EXACT_DIGITS || memchr(read.data, '.', read.size)))
        cell = read;
    else if (read.kind == VALUE_TIMESTAMP && reading->spelling.kind != SPELLING_PLAIN)
        cell = (struct value){read.data, read.size, VALUE_TEXT};
    else if (read.kind == VALUE_TIMESTAMP)
        text_trim(&cell.data, &cell.size);
    sql_add_value(sql, dialect, &cell);
}

static int load_rows(const struct project *project, const struct diff_input *input,
                     struct connection *connection, struct error *err)
{
    struct cursor *cursor = input->cursor;
    struct buffer sql = {0};
    struct value_scratch scratch = {0};
    struct reading *readings = ARENA_ARRAY(&cursor->arena, struct reading, cursor->column_count);
    const struct value *cells;
    int step = CURSOR_ROW, status = refuse_stray_formats(project, cursor, err);
    buffer_add_text(&sql, "CREATE TABLE " FILE_TABLE " (");
    for (size_t i = 0; status == 0 && i < cursor->column_count; i++) {
        status = choose_reading(project, input, &cursor->columns[i], &readings[i], err);
        sql_add_name(&sql, connection->dialect, cursor->columns[i].name);
        buffer_add_char(&sql, i + 1 < cursor->column_count ? ',' : ')');
    }
    if (status == 0)
        status = connection_execute(connection, buffer_text(&sql), err);
    for (sql.size = 0; status == 0 && step == CURSOR_ROW;) {
        step = cursor_next(cursor, &cells, err);
        for (size_t i = 0; step == CURSOR_ROW && i < cursor->column_count; i++) {
            if (i == 0)
                buffer_add_text(&sql, sql.size ? ",(" : "INSERT INTO " FILE_TABLE " VALUES (");
            add_cell(&sql, connection->dialect, cells[i], &readings[i], &scratch);
            buffer_add_char(&sql, i + 1 < cursor->column_count ? ',' : ')');
        }
        if (step != CURSOR_ERROR && sql.size > (step == CURSOR_ROW ? INSERT_SIZE : 0)) {
            status = connection_execute(connection, buffer_text(&sql), err);
            sql.size = 0;
        }
    }
    buffer_free(&sql);
    value_scratch_free(&scratch);
    return status == 0 ? step : -1;
}

int checks_run_on_rows(const struct check_options *options, const struct diff_input *input,
                       struct arena *arena, struct checks *out, struct error *err)
{
    struct sandbox *sandbox = NULL;
    struct connection *connection = NULL;
    const struct relation table = {input->label, "SELECT * FROM " FILE_TABLE};
    int status = -1;
    if (sandbox_open(FILE_ENGINE, &(struct sandbox_options){0}, &sandbox, err) == 0 &&
        sandbox->ops->connect(sandbox, SLOT_WORK, PURPOSE_SEND, &connection, err) == 0 &&
        load_rows(options->project, input, connection, err) == 0)
        status = checks_run(options, connection, &table, arena, out, err);
    connection_close(connection);
    sandbox_close(sandbox);
    return status;
}

int checks_run_on_side(const struct check_options *options, const struct sides_spec *spec, enum side side,
                       struct arena *arena, struct checks *out, struct error *err)
{
    struct sides sides = {0};
    int status = sides_resolve_one(spec, side, arena, &sides, err);
    if (status == 0)
        status = sides.connections[side]
                     ? checks_run(options, sides.connections[side], &sides.relations[side], arena, out, err)
                     : checks_run_on_rows(options, &sides.inputs[side], arena, out, err);
    sides_close(&sides);
    if (status != 0 && options->no_values)
        connection_withhold_values(err);
    return status == 0 ? 0 : FAIL_IN(err, "checking %s", sides.inputs[side].label);
}
