#include "verifier/init/inventory.h"

#include "connectors/deployed.h"
#include "verifier/sql/tables.h"

#define QUERY_TIMEOUT (15 * SECOND)

struct split_name {
    const char *schema, *bare; /* without quotes; the first may be NULL */
};

static struct split_name split(const struct inventory *inventory, const char *name)
{
    struct split_name parts = {NULL, NULL};
    for (struct sql_token token; (token = sql_next(inventory->dialect, &name)).kind != SQL_END;)
        if (!sql_is(token, "."))
            parts = (struct split_name){parts.bare, sql_unquote(inventory->arena, token)};
    parts.bare = parts.bare ? parts.bare : "";
    return parts;
}

static struct strings *namesakes(struct inventory *inventory, const char *bare)
{
    struct buffer folded = {0};
    text_fold_case(&folded, bare, strlen(bare));
    const char *key = arena_take(inventory->arena, &folded);
    return map_enter(inventory->arena, &inventory->by_bare_name, key, strlen(key), sizeof(struct strings));
}

void inventory_note(struct inventory *inventory, const char *format, ...)
{
    struct buffer text = {0};
    va_list values;
    va_start(values, format);
    buffer_vprintf(&text, format, values);
    va_end(values);
    strings_add_once(inventory->arena, &inventory->notes, arena_take(inventory->arena, &text));
}

/* After a statement that failed. */
static void recover_or_give_up(struct inventory *inventory, const struct error *why)
{
    struct connection *connection = inventory->connection;
    if (connection->failure == FAILURE_LINK) {
        inventory->is_lost = true;
        *inventory->err = *why;
    } else if (connection->ops->recover) {
        inventory->is_lost = connection->ops->recover(connection, inventory->err) != 0;
    }
}

bool inventory_fetch(struct inventory *inventory, const char *sql, struct rows *out, struct error *why)
{
    struct connection *connection = inventory->connection;
    *out = (struct rows){0};
    if (inventory->is_lost) {
        *why = *inventory->err;
        return false;
    }
    connection->failure = FAILURE_STATEMENT;
    connection->deadline = clock_elapsed() + QUERY_TIMEOUT;
    int status = connection_fetch(connection, sql, inventory->arena, out, why);
    connection->deadline = 0;
    if (status != 0) {
        *out = (struct rows){0};
        recover_or_give_up(inventory, why);
    }
    return status == 0;
}

static void load_code(struct inventory *inventory)
{
    static const char *const kinds[] = {"view", "trigger", "routine", NULL};
    struct arena *arena = inventory->arena;
    struct rows rows;
    struct error why;
    if (!inventory->dialect->deployed_query) {
        inventory_note(
            inventory,
            "This engine's views, triggers and routines cannot be read, so what they do was not followed.");
        return;
    }
    if (!inventory_fetch(inventory, text_fill(arena, inventory->dialect->deployed_query, "''"), &rows, &why))
        inventory_note(inventory, "Views, triggers and routines could not be listed: %s", why.message);
    for (size_t i = 0; i < rows.count; i++) {
        size_t kind = text_index(kinds, rows_text(&rows, i, DEPLOYED_KIND));
        if (kind == NOT_FOUND) {
            inventory_note(inventory, "Not everything can be seen: %s.", rows_text(&rows, i, DEPLOYED_LABEL));
            continue;
        }
        struct live_code *code = ARENA_NEW(arena, struct live_code);
        *code = (struct live_code){(enum code_kind)kind,
                                   rows_text(&rows, i, DEPLOYED_LABEL),
                                   rows_text(&rows, i, DEPLOYED_SCHEMA),
                                   rows_text(&rows, i, DEPLOYED_NAME),
                                   rows_integer(&rows, i, DEPLOYED_IS_VISIBLE),
                                   rows_text(&rows, i, DEPLOYED_TEXT),
                                   rows_text(&rows, i, DEPLOYED_TEXT_QUERY)};
        LIST_ADD(arena, &inventory->code, code);
    }
}

int inventory_load(struct inventory *inventory)
{
    struct connection *connection = inventory->connection;
    struct arena *arena = inventory->arena;
    struct rows settings = {0};
    inventory->dialect = connection->dialect;
    if (connection->ops->list_tables(connection, arena, &inventory->listed, inventory->err) != 0 ||
        (inventory->dialect->session_query && connection_fetch(connection, inventory->dialect->session_query,
                                                               arena, &settings, inventory->err) != 0))
        return -1;
    for (size_t i = 0; i < settings.count; i++) {
        if (text_same(rows_text(&settings, i, 0), "timezone"))
            inventory->timezone = rows_text(&settings, i, 1);
        else
            LIST_ADD(arena, &inventory->search_path, rows_text(&settings, i, 1));
    }
    LIST_EACH (name, &inventory->listed) {
        struct strings *same = namesakes(inventory, split(inventory, *name).bare);
        LIST_ADD(arena, same, *name);
        same = namesakes(inventory, *name); /* ODBC lists names without quotes */
        strings_add_once(arena, same, *name);
    }
    load_code(inventory);
    return inventory->is_lost ? -1 : 0;
}

static bool describe(struct inventory *inventory, const char *name, struct table *out)
{
    struct error why;
    if (inventory->is_lost)
        return false;
    if (connection_describe(inventory->connection, name, inventory->arena, out, &why) == 0)
        return true;
    recover_or_give_up(inventory, &why);
    if (text_mentions(why.message, "denied"))
        inventory_note(inventory, "This user may not look at %s, so that was left out.", name);
    return false;
}

static bool names_table(struct inventory *inventory, const char *name, const struct table *table)
{
    struct table other;
    return describe(inventory, name, &other) && text_same(other.identity, table->identity);
}

static bool needs_quotes(const struct dialect *dialect, const char *name)
{
    for (const char *at = name; *at; at++)
        if ((!is_letter(*at) && !is_digit(*at) && *at != '_') ||
            (dialect->fold_name && dialect->fold_name(*at) != *at))
            return true;
    return is_digit(*name);
}

/* As the list of tables spells it, and with its schema where the sandbox would not look there. */
static const char *name_in_sandbox(struct inventory *inventory, const char *name, const struct table *table)
{
    struct arena *arena = inventory->arena;
    const char *bare = split(inventory, table->sql_name).bare;
    LIST_EACH (listed, namesakes(inventory, bare)) {
        if (!names_table(inventory, *listed, table))
            continue;
        /* ODBC lists a name as it is, even where SQL needs quotes. */
        bool is_raw = text_same(*listed, bare) && needs_quotes(inventory->dialect, bare);
        name = is_raw ? sql_quote_name(arena, inventory->dialect, bare) : *listed;
        break;
    }
    LIST_EACH (schema, &inventory->search_path) {
        const char *whole = arena_printf(arena, "%s.%s", *schema, name);
        if (!split(inventory, name).schema && names_table(inventory, whole, table))
            return whole;
    }
    return name;
}

static struct live_table *enter(struct inventory *inventory, const char *name, const struct table *table)
{
    const char *identity = table->identity ? table->identity : table->sql_name;
    struct live_table *known =
        map_enter(inventory->arena, &inventory->by_identity, identity, strlen(identity), sizeof *known);
    if (!known->name)
        *known = (struct live_table){name_in_sandbox(inventory, name, table),
                                     split(inventory, table->sql_name).bare, true, *table};
    return known;
}

int inventory_require(struct inventory *inventory, const char *name, struct live_table **out)
{
    struct table table;
    if (connection_describe(inventory->connection, name, inventory->arena, &table, inventory->err) != 0)
        return -1;
    *out = enter(inventory, name, &table);
    return 0;
}

struct lookup {
    bool is_done;
    struct live_table *table;
};

static struct live_table *look_up(struct inventory *inventory, const char *name)
{
    struct lookup *lookup =
        map_enter(inventory->arena, &inventory->by_name, name, strlen(name), sizeof *lookup);
    struct table table;
    if (!lookup->is_done && describe(inventory, name, &table))
        lookup->table = enter(inventory, name, &table);
    lookup->is_done = true;
    return lookup->table;
}

struct live_table *inventory_table(struct inventory *inventory, const char *name, const struct strings *path)
{
    struct split_name parts = split(inventory, name);
    /* Most names in SQL are no table's, and asking the engine about each would be slow. */
    if (!parts.schema && !namesakes(inventory, parts.bare)->count)
        return NULL;
    for (size_t i = 0; path && !parts.schema && i < path->count; i++) {
        struct live_table *table =
            look_up(inventory, arena_printf(inventory->arena, "%s.%s", path->items[i], name));
        if (table)
            return table;
    }
    return look_up(inventory, name);
}

struct live_table *inventory_future_table(struct inventory *inventory, const char *name)
{
    const char *key = arena_printf(inventory->arena, "future %s",
                                   sql_plain_name(inventory->arena, inventory->dialect, name));
    struct live_table *table =
        map_enter(inventory->arena, &inventory->by_identity, key, strlen(key), sizeof *table);
    if (!table->name)
        *table = (struct live_table){name, split(inventory, name).bare};
    return table;
}

static bool is_on_path(const struct inventory *inventory, const char *schema, const struct strings *path)
{
    for (size_t i = 0; path && i < path->count; i++)
        if (text_same_name(split(inventory, path->items[i]).bare, schema))
            return true;
    return false;
}

struct live_codes inventory_routines(struct inventory *inventory, const char *name,
                                     const struct strings *path)
{
    struct split_name parts = split(inventory, name);
    struct live_codes found = {0};
    LIST_EACH (each, &inventory->code) {
        const struct live_code *code = *each;
        if (code->kind != CODE_ROUTINE || !text_same_name(code->name, parts.bare))
            continue;
        if (parts.schema ? text_same_name(parts.schema, code->schema)
                         : code->is_visible || is_on_path(inventory, code->schema, path))
            LIST_ADD(inventory->arena, &found, *each);
    }
    return found;
}

struct live_table *inventory_table_of(struct inventory *inventory, const struct live_code *code)
{
    const char *name = sql_quote_name(inventory->arena, inventory->dialect, code->name);
    if (!code->is_visible)
        name = arena_printf(inventory->arena, "%s.%s",
                            sql_quote_name(inventory->arena, inventory->dialect, code->schema), name);
    return look_up(inventory, name);
}

const struct sql_accesses *inventory_read(struct inventory *inventory, struct live_code *code)
{
    struct rows rows;
    struct error why;
    if (code->accesses)
        return code->accesses;
    if (!code->text && code->text_query && inventory_fetch(inventory, code->text_query, &rows, &why))
        code->text = rows_text(&rows, 0, 0);
    code->text = code->text ? code->text : "";
    struct sql_accesses *accesses = ARENA_NEW(inventory->arena, struct sql_accesses);
    sql_find_accesses(inventory->arena, inventory->dialect, code->text, accesses);
    code->accesses = accesses;
    return accesses;
}

bool tables_hold(const struct live_tables *tables, const struct live_table *table)
{
    LIST_EACH (each, tables)
        if (*each == table)
            return true;
    return false;
}

void tables_add_once(struct arena *arena, struct live_tables *tables, struct live_table *table)
{
    if (!tables_hold(tables, table))
        LIST_ADD(arena, tables, table);
}
