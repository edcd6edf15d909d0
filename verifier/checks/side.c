/* Opening a side to be checked. A file has no engine, so it is loaded into a private database. */
#include "connectors/sandbox.h"
#include "verifier/checks/checks.h"

#define FILE_TABLE "file"
#define FILE_ENGINE "sqlite"
#define INSERT_SIZE (256 * KIB)
#define MOST_EXACT_DIGITS 18

/* A pattern is for a cell as it is spelled. */
static bool is_matched(const struct project *project, const char *column)
{
    LIST_EACH (check, &project->checks)
        if (check->kind == CHECK_MATCHES && text_same_name(check->columns.items[0], column))
            return true;
    return false;
}

static void add_cell(struct buffer *sql, const struct dialect *dialect, struct value cell, bool as_spelled,
                     struct buffer *number)
{
    number->size = 0;
    if (cell.kind != VALUE_NULL && !as_spelled &&
        number_canonical(cell.data, cell.size, NUMBER_PLAIN, number) &&
        number_is_finite(number->data, number->size) &&
        (number->size <= MOST_EXACT_DIGITS || memchr(number->data, '.', number->size)))
        cell = (struct value){number->data, number->size, VALUE_NUMBER};
    sql_add_value(sql, dialect, &cell);
}

static int load_rows(const struct project *project, struct cursor *cursor, struct connection *connection,
                     struct error *err)
{
    struct buffer sql = {0}, number = {0};
    bool *as_spelled = ARENA_ARRAY(&cursor->arena, bool, cursor->column_count);
    const struct value *cells;
    int step = CURSOR_ROW;
    buffer_add_text(&sql, "CREATE TABLE " FILE_TABLE " (");
    for (size_t i = 0; i < cursor->column_count; i++) {
        as_spelled[i] = is_matched(project, cursor->columns[i].name);
        sql_add_name(&sql, connection->dialect, cursor->columns[i].name);
        buffer_add_char(&sql, i + 1 < cursor->column_count ? ',' : ')');
    }
    int status = connection_execute(connection, buffer_text(&sql), err);
    for (sql.size = 0; status == 0 && step == CURSOR_ROW;) {
        step = cursor_next(cursor, &cells, err);
        for (size_t i = 0; step == CURSOR_ROW && i < cursor->column_count; i++) {
            buffer_add_text(&sql, i ? "" : sql.size ? ",(" : "INSERT INTO " FILE_TABLE " VALUES (");
            add_cell(&sql, connection->dialect, cells[i], as_spelled[i], &number);
            buffer_add_char(&sql, i + 1 < cursor->column_count ? ',' : ')');
        }
        if (step != CURSOR_ERROR && sql.size > (step == CURSOR_ROW ? INSERT_SIZE : 0)) {
            status = connection_execute(connection, buffer_text(&sql), err);
            sql.size = 0;
        }
    }
    buffer_free(&sql);
    buffer_free(&number);
    return status == 0 ? step : -1;
}

static int check_file(const struct check_options *options, const struct diff_input *input,
                      struct arena *arena, struct checks *out, struct error *err)
{
    struct sandbox *sandbox = NULL;
    struct connection *connection = NULL;
    int status =
        sandbox_open(FILE_ENGINE, &(struct sandbox_options){0}, &sandbox, err) == 0 &&
                sandbox->ops->connect(sandbox, SLOT_WORK, PURPOSE_SEND, &connection, err) == 0 &&
                load_rows(options->project, input->cursor, connection, err) == 0
            ? checks_run(options, connection, &(struct relation){input->label, "SELECT * FROM " FILE_TABLE},
                         arena, out, err)
            : -1;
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
                     : check_file(options, &sides.inputs[side], arena, out, err);
    sides_close(&sides);
    if (status != 0 && options->no_values)
        connection_withhold_values(err);
    return status == 0 ? 0 : FAIL_IN(err, "checking %s", sides.inputs[side].label);
}
