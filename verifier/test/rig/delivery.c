#include "verifier/test/rig/delivery.h"

static void add_cell(struct buffer *sql, const struct dialect *dialect, const struct table_column *column,
                     const struct value *cell)
{
    bool is_cast = dialect->casts_written_numbers && column && column->type == TYPE_NUMBER;
    /* Only load stamps have this kind: an instant in UTC. */
    if (cell->kind == VALUE_TIMESTAMP && *dialect->instant_before) {
        buffer_printf(sql, "%s'%s+00'", dialect->instant_before, cell->data);
    } else if (is_cast && cell->kind != VALUE_NULL) {
        buffer_add_text(sql, "CAST(");
        sql_add_string(sql, dialect, cell->data, cell->size);
        buffer_printf(sql, " AS %s)", column->type_name);
    } else {
        sql_add_value_for(sql, dialect, column, cell);
    }
}

static bool sets(const struct write *write, size_t field)
{
    return !write->cells[field].unset;
}

static bool can_join(const struct write *first, const struct write *next)
{
    const struct source *source = first->source;
    if (next->kind != first->kind || next->source != source)
        return false;
    for (size_t i = 0; first->kind != WRITE_DELETE && i < source->width; i++) {
        if (first->kind == WRITE_INSERT ? sets(first, i) != sets(next, i)
                                        : source->fields[i].is_key && (sets(first, i) || sets(next, i)))
            return false;
    }
    for (const struct write *earlier = first; first->kind == WRITE_UPDATE && earlier < next; earlier++)
        if (earlier->key_hash == next->key_hash)
            return false;
    return true;
}

void delivery_add_insert(struct buffer *sql, const struct dialect *dialect, const struct insertion *insertion)
{
    const struct table *table = insertion->table;
    struct arena arena = {0};
    struct indexes written = {0};
    const struct table_column **columns = ARENA_ARRAY(&arena, const struct table_column *, insertion->width);
    bool writes_identity = false;
    buffer_printf(sql, "INSERT INTO %s", table->sql_name);
    for (size_t i = 0; i < insertion->width; i++) {
        bool in_order =
            i < table->columns.count && text_same(table->columns.items[i].name, insertion->columns[i]);
        const struct table_column *column =
            in_order ? &table->columns.items[i] : table_find_column(table, insertion->columns[i]);
        if (insertion->rows.items[0][i].unset || (column && column->generated))
            continue;
        buffer_add_text(sql, written.count ? ", " : " (");
        sql_add_name(sql, dialect, insertion->columns[i]);
        writes_identity |= column && column->identity;
        columns[i] = column;
        LIST_ADD(&arena, &written, i);
    }
    buffer_printf(sql, ")%s VALUES ", writes_identity ? dialect->write_identity : "");
    LIST_EACH (row, &insertion->rows) {
        buffer_add_text(sql, row == insertion->rows.items ? "(" : ", (");
        LIST_EACH (index, &written) {
            buffer_add_text(sql, index == written.items ? "" : ", ");
            add_cell(sql, dialect, columns[*index], &(*row)[*index]);
        }
        buffer_add_char(sql, ')');
    }
    arena_free(&arena);
}

static void add_insert(struct buffer *sql, const struct dialect *dialect, const struct write *first,
                       const struct write *end)
{
    const struct source *source = first->source;
    struct arena arena = {0};
    const char **names = ARENA_ARRAY(&arena, const char *, source->width);
    struct insertion insertion = {&source->table, names, source->width};
    for (size_t i = 0; i < source->width; i++)
        names[i] = source->fields[i].name;
    for (const struct write *write = first; write < end; write++)
        LIST_ADD(&arena, &insertion.rows, write->cells);
    delivery_add_insert(sql, dialect, &insertion);
    arena_free(&arena);
}

static void add_match(struct buffer *sql, const struct dialect *dialect, const struct write *write)
{
    LIST_EACH (field, &write->source->key) {
        buffer_add_text(sql, field == write->source->key.items ? "" : " AND ");
        sql_add_name(sql, dialect, write->source->fields[*field].name);
        buffer_add_text(sql, write->key[*field].kind == VALUE_NULL ? " IS " : " = ");
        add_cell(sql, dialect, write->source->fields[*field].column, &write->key[*field]);
    }
}

static void add_assignment(struct buffer *sql, const struct dialect *dialect, const struct write *first,
                           const struct write *end, size_t field)
{
    const char *name = first->source->fields[field].name;
    sql_add_name(sql, dialect, name);
    buffer_add_text(sql, " = ");
    if (first + 1 == end) {
        add_cell(sql, dialect, first->source->fields[field].column, &first->cells[field]);
        return;
    }
    buffer_add_text(sql, "CASE");
    for (const struct write *write = first; write < end; write++) {
        if (!sets(write, field))
            continue;
        buffer_add_text(sql, " WHEN ");
        add_match(sql, dialect, write);
        buffer_add_text(sql, " THEN ");
        add_cell(sql, dialect, first->source->fields[field].column, &write->cells[field]);
    }
    buffer_add_text(sql, " ELSE ");
    sql_add_name(sql, dialect, name);
    buffer_add_text(sql, " END");
}

static void add_edit(struct buffer *sql, const struct dialect *dialect, const struct write *first,
                     const struct write *end)
{
    const char *between = " SET ";
    buffer_printf(sql, "%s %s", first->kind == WRITE_UPDATE ? "UPDATE" : "DELETE FROM",
                  first->source->table.sql_name);
    for (size_t i = 0; first->kind == WRITE_UPDATE && i < first->source->width; i++) {
        bool any = false;
        for (const struct write *write = first; write < end; write++)
            any |= sets(write, i);
        if (!any)
            continue;
        buffer_add_text(sql, between);
        add_assignment(sql, dialect, first, end, i);
        between = ", ";
    }
    for (const struct write *write = first; write < end; write++) {
        buffer_add_text(sql, write == first ? " WHERE " : " OR ");
        add_match(sql, dialect, write);
    }
}

struct strings delivery_statements(const struct dialect *dialect, const struct writes *writes,
                                   enum sending sending, struct arena *arena)
{
    size_t most = sending == SEND_STATEMENTS ? MOST_ROWS_IN_A_STATEMENT : 1;
    struct strings statements = {0};
    for (size_t start = 0, end; start < writes->count; start = end) {
        const struct write *first = &writes->items[start];
        struct buffer sql = {0};
        end = start + 1;
        while (end < writes->count && end - start < most && can_join(first, &writes->items[end]))
            end++;
        if (first->kind == WRITE_INSERT)
            add_insert(&sql, dialect, first, &writes->items[end]);
        else
            add_edit(&sql, dialect, first, &writes->items[end]);
        LIST_ADD(arena, &statements, arena_take(arena, &sql));
    }
    return statements;
}

enum effect effect_of_change(const struct connection *connection, int status)
{
    bool refused = status != 0 && connection->failure == FAILURE_CONSTRAINT;
    return refused ? EFFECT_REFUSED : effect_of(connection, status);
}

enum effect delivery_send(struct rig *rig, struct connection *connection, struct parcel *parcel,
                          struct error *err)
{
    bool needs_transaction = parcel->end == LEAVE_OPEN || parcel->statements.count > 1;
    struct error ignored;
    parcel->rows_written = 0;
    connection->deadline = clock_elapsed() + rig->jobs[INCREMENTAL].spec->timeout;
    int status = needs_transaction ? connection_execute(connection, connection->dialect->begin, err) : 0;
    for (size_t i = 0; status == 0 && i < parcel->statements.count; i++) {
        status = connection_execute(connection, parcel->statements.items[i], err);
        parcel->rows_written += connection->rows_written;
    }
    if (status == 0 && needs_transaction && parcel->end == THEN_COMMIT)
        status = connection_execute(connection, "COMMIT", err);
    enum effect effect = effect_of_change(connection, status);
    connection->deadline = 0;
    if ((effect == EFFECT_FAULT || effect == EFFECT_REFUSED) && connection->ops->in_transaction(connection))
        connection_execute(connection, "ROLLBACK", &ignored);
    return effect;
}
