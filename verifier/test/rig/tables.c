#include "verifier/test/rig/tables.h"

#include "verifier/diff/encode.h"
#include "verifier/test/rig/delivery.h"

uint64_t cells_hash(const struct value *cells, size_t count)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < count; i++)
        hash = cells[i].kind == VALUE_NULL ? key_hash_add(hash, &(struct value){"u", cells[i].unset})
                                           : key_hash_add(hash, &cells[i]);
    return hash;
}

uint64_t rows_digest(const struct rows *rows, size_t count)
{
    uint64_t chain[2] = {rows->width};
    for (size_t i = 0; i < count; i++) {
        chain[1] = cells_hash(rows->items[i], rows->width);
        chain[0] = XXH3_64bits(chain, sizeof chain);
    }
    return chain[0];
}

uint64_t rows_digest_in_any_order(const struct rows *rows)
{
    uint64_t sum = rows->count;
    LIST_EACH (row, rows)
        sum += cells_hash(*row, rows->width);
    return sum;
}

bool rows_identical(const struct rows *a, const struct rows *b)
{
    if (a->count != b->count || a->width != b->width)
        return false;
    for (size_t row = 0; row < a->count; row++)
        for (size_t i = 0; i < a->width; i++)
            if (!value_equal(&a->items[row][i], &b->items[row][i]))
                return false;
    return true;
}

struct table_set table_set_copy(struct arena *arena, const struct table_set *set)
{
    struct table_set copy = {.definitions = set->definitions};
    LIST_EACH (table, set)
        LIST_ADD(arena, &copy, (struct table_rows){table->table, rows_copy(arena, &table->rows)});
    return copy;
}

struct table_rows *table_set_find(const struct table_set *set, const char *name)
{
    LIST_EACH (table, set)
        if (text_same(table->table->sql_name, name))
            return table;
    return NULL;
}

static bool shows_row_id(const struct table *table)
{
    LIST_EACH (column, &table->columns)
        if (column->identity || text_same_name(column->name, "rowid"))
            return true;
    return false;
}

enum effect rig_read_table(struct rig *rig, enum side side, enum table_columns columns, struct arena *arena,
                           struct table_rows *table, struct error *err)
{
    struct connection *connection = rig_reading_session(rig, side, err);
    const char *name = table->table->sql_name;
    if (!connection)
        return EFFECT_ERROR;
    if (columns == WITH_ROW_ID && !shows_row_id(table->table)) {
        const char *query = arena_printf(arena, "SELECT *, rowid FROM %s", name);
        enum effect effect = rig_fetch(rig, connection, query, arena, &table->rows, err);
        if (effect != EFFECT_FAULT) /* not every table has one */
            return effect;
    }
    return rig_fetch(rig, connection, arena_printf(arena, "SELECT * FROM %s", name), arena, &table->rows,
                     err);
}

static bool is_in_setup(const struct rig *rig, const struct table *table)
{
    LIST_EACH (known, &rig->setup_tables)
        if (text_same(known->sql_name, table->sql_name) || text_same(known->identity, table->identity))
            return true;
    return strings_find(&rig->source_names, table->sql_name) != NOT_FOUND;
}

static void add_creation(struct arena *arena, const struct dialect *dialect, const struct table *table,
                         struct strings *out)
{
    const char *rest = table->sql_name;
    struct sql_token first = sql_next(dialect, &rest);
    struct buffer sql = {0};
    if (*rest == '.')
        LIST_ADD(arena, out,
                 arena_printf(arena, "CREATE SCHEMA IF NOT EXISTS %.*s", (int)first.size, first.text));
    buffer_printf(&sql, "CREATE TABLE %s", table->sql_name);
    LIST_EACH (column, &table->columns) {
        buffer_add_text(&sql, column == table->columns.items ? " (" : ", ");
        sql_add_name(&sql, dialect, column->name);
        buffer_printf(&sql, " %s", column->type_name);
    }
    buffer_add_char(&sql, ')');
    LIST_ADD(arena, out, arena_take(arena, &sql));
}

static bool set_alike(const struct value *a, const struct value *b, size_t width)
{
    for (size_t i = 0; i < width; i++)
        if (a[i].unset != b[i].unset)
            return false;
    return true;
}

static void add_inserts(struct arena *arena, const struct dialect *dialect, const struct table_rows *table,
                        size_t first, struct strings *out)
{
    const struct rows *rows = &table->rows;
    const char **names = ARENA_ARRAY(arena, const char *, rows->width);
    for (size_t i = 0; i < rows->width; i++)
        names[i] = rows->columns[i].name;
    while (first < rows->count) {
        struct insertion insertion = {table->table, names, rows->width};
        struct buffer sql = {0};
        do
            LIST_ADD(arena, &insertion.rows, rows->items[first++]);
        while (first < rows->count && insertion.rows.count < MOST_ROWS_IN_A_STATEMENT &&
               set_alike(insertion.rows.items[0], rows->items[first], rows->width));
        delivery_add_insert(&sql, dialect, &insertion);
        LIST_ADD(arena, out, arena_take(arena, &sql));
    }
}

static struct loaded_table *find_loaded(const struct rebuild_database *database, const char *name)
{
    LIST_EACH (loaded, &database->loaded)
        if (text_same(loaded->name, name))
            return loaded;
    return NULL;
}

/* Most sources only grow, and then only their new rows are loaded. */
static void add_reload(struct rig *rig, const struct table_rows *table, struct arena *arena,
                       struct strings *out)
{
    struct rebuild_database *database = &rig->rebuild;
    const struct dialect *dialect = rig->sandbox->dialect;
    const struct rows *rows = &table->rows;
    const char *name = table->table->sql_name;
    struct loaded_table *loaded = find_loaded(database, name);
    bool has_grown =
        loaded && loaded->count <= rows->count && loaded->digest == rows_digest(rows, loaded->count);
    if (!loaded && !is_in_setup(rig, table->table))
        add_creation(arena, dialect, table->table, out);
    else if (!has_grown)
        LIST_ADD(arena, out, arena_printf(arena, "DELETE FROM %s", name));
    add_inserts(arena, dialect, table, has_grown ? loaded->count : 0, out);
    struct loaded_table now = {loaded ? loaded->name : arena_text(&database->arena, name), rows->count,
                               rows_digest(rows, rows->count)};
    if (loaded)
        *loaded = now;
    else
        LIST_ADD(&database->arena, &database->loaded, now);
}

static bool can_build_on(const struct rebuild_database *database, const struct table_set *set)
{
    LIST_EACH (loaded, &database->loaded)
        if (!table_set_find(set, loaded->name))
            return false;
    return database->is_known && database->definitions == set->definitions.count;
}

static int start_afresh(struct rig *rig, const struct table_set *set, struct error *err)
{
    arena_free(&rig->rebuild.arena);
    rig->rebuild = (struct rebuild_database){.definitions = set->definitions.count};
    if (rig_reset_slot(rig, rig_slot_of(rig, REBUILD), err) != 0)
        return -1;
    LIST_EACH (definition, &set->definitions) {
        struct connection *connection = rig_session(rig, SESSION_REBUILD, err);
        /* One that fails concerns something that the job made. */
        if (!connection ||
            effect_of(connection, connection_execute(connection, *definition, err)) == EFFECT_ERROR)
            return -1;
    }
    return 0;
}

/* A materialized view cannot be given rows, so it is refreshed from those that the other tables are given. */
static bool is_refreshed(const struct rig *rig, const struct table *table)
{
    return table->is_materialized && is_in_setup(rig, table);
}

enum effect rig_load_rebuild(struct rig *rig, const struct table_set *set, struct error *err)
{
    if (!can_build_on(&rig->rebuild, set) && start_afresh(rig, set, err) != 0)
        return EFFECT_ERROR;
    struct connection *loader = rig_session(rig, SESSION_LOADER, err);
    if (!loader)
        return EFFECT_ERROR;
    struct arena arena = {0};
    struct strings statements = {0};
    LIST_EACH (table, set)
        if (!is_refreshed(rig, table->table))
            add_reload(rig, table, &arena, &statements);
    LIST_EACH (table, set)
        if (is_refreshed(rig, table->table))
            LIST_ADD(&arena, &statements,
                     arena_printf(&arena, "REFRESH MATERIALIZED VIEW %s", table->table->sql_name));
    loader->deadline = clock_elapsed() + rig->jobs[REBUILD].spec->timeout;
    int status = statements.count ? connection_execute_all(loader, &statements, err) : 0;
    loader->deadline = 0;
    rig->rebuild.is_known = status == 0;
    LIST_EACH (table, set) /* its rows would outlast this set */
        rig->rebuild.is_known &= !is_refreshed(rig, table->table);
    arena_free(&arena);
    if (status != 0)
        error_place(err, "its tables cannot be filled");
    return effect_of(loader, status);
}
