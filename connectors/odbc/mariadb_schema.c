/* Writing out definitions on MariaDB and MySQL, by SHOW CREATE. A sandbox is one database, so only those of
 * the session's own are written. */
#include "connectors/odbc/internal.h"

/* Tables come first, and triggers last. A routine's body is not checked as it is made, but a view's is. */
static const char objects_sql[] =
    "SELECT kind, name, owner, DATABASE() FROM ("
    "SELECT IF(table_type = 'VIEW', 3, 1) AS stage, CASE table_type WHEN 'VIEW' THEN 'VIEW' WHEN 'SEQUENCE' "
    "THEN 'SEQUENCE' ELSE 'TABLE' END AS kind,"
    "  table_name AS name, NULL AS owner FROM information_schema.tables WHERE table_schema = DATABASE() "
    "UNION ALL SELECT 2, routine_type, routine_name, NULL "
    "FROM information_schema.routines WHERE routine_schema = DATABASE() "
    "UNION ALL SELECT 3 + action_order, 'TRIGGER', trigger_name, event_object_table "
    "FROM information_schema.triggers"
    "  WHERE trigger_schema = DATABASE()) objects ORDER BY stage, name";
enum { KIND, NAME, OWNER, DATABASE };

#define DEEPEST_NEED 1000

struct script {
    struct connection *connection;
    struct arena arena;
    struct rows objects;
    bool *is_placed;
    struct buffer *out;
    struct error *err;
};

static bool is_kind(const struct script *script, size_t object, const char *kind)
{
    return text_same(rows_text(&script->objects, object, KIND), kind);
}

/* Without the account that owns it, the next number, and the name of the live database. */
static const char *portable(struct script *script, const char *sql)
{
    const struct dialect *dialect = script->connection->dialect;
    struct buffer out = {0};
    const char *at = sql;
    for (struct sql_token token; (token = sql_next(dialect, &at)).kind != SQL_END;) {
        const char *after = at;
        struct sql_token next = sql_next(dialect, &after);
        if ((sql_is(token, "definer") || sql_is(token, "auto_increment")) && sql_is(next, "=")) {
            sql_next(dialect, &after);
            if (*after == '@' && sql_next(dialect, &after).size == 1)
                sql_next(dialect, &after);
        } else if (token.kind != SQL_NAME || !sql_is(next, ".") ||
                   !text_same(sql_unquote(&script->arena, token), rows_text(&script->objects, 0, DATABASE))) {
            continue;
        }
        buffer_add(&out, sql, (size_t)(token.text - sql));
        sql = at = after + (*after == ' ');
    }
    buffer_add_text(&out, sql);
    return arena_take(&script->arena, &out);
}

static int place(struct script *script, size_t object, size_t depth);

/* The tables behind a table's foreign keys, the sequences in its defaults, and what a view selects from. */
static int place_mentioned(struct script *script, const char *sql, size_t depth)
{
    for (struct sql_token token; (token = sql_next(script->connection->dialect, &sql)).kind != SQL_END;) {
        const char *name = token.kind == SQL_NAME ? sql_unquote(&script->arena, token) : NULL;
        for (size_t i = 0; name && i < script->objects.count; i++)
            if (text_same(name, rows_text(&script->objects, i, NAME)) && !is_kind(script, i, "TRIGGER") &&
                place(script, i, depth + 1) != 0)
                return -1;
    }
    return 0;
}

static int place(struct script *script, size_t object, size_t depth)
{
    const char *kind = rows_text(&script->objects, object, KIND);
    const char *name = sql_quote_name(&script->arena, script->connection->dialect,
                                      rows_text(&script->objects, object, NAME));
    bool has_body = !is_kind(script, object, "TABLE") && !is_kind(script, object, "VIEW") &&
                    !is_kind(script, object, "SEQUENCE");
    struct rows shown = {0};
    if (script->is_placed[object] || depth > DEEPEST_NEED)
        return 0;
    script->is_placed[object] = true;
    if (connection_fetch(script->connection, arena_printf(&script->arena, "SHOW CREATE %s %s", kind, name),
                         &script->arena, &shown, script->err) != 0 &&
        script->connection->failure == FAILURE_LINK)
        return -1;
    size_t definition = has_body ? 2 : 1; /* after the name, and the sql_mode of a body */
    const char *text = shown.width > definition ? rows_text(&shown, 0, definition) : NULL;
    if (!text) {
        buffer_printf(script->out, "-- Left out, since this user may not read it: %s %s\n\n", kind,
                      strpbrk(name, "\r\n") ? "" : name);
        return 0;
    }
    text = portable(script, text);
    if (!has_body && place_mentioned(script, text, depth) != 0)
        return -1;
    if (has_body)
        buffer_printf(script->out, "DELIMITER ;;;\n%s\n;;;\nDELIMITER ;\n\n", text);
    else
        buffer_printf(script->out, "%s;\n\n", text);
    return 0;
}

static bool is_named(struct script *script, size_t object, const struct strings *names)
{
    const struct dialect *dialect = script->connection->dialect;
    const char *name = rows_text(&script->objects, object, NAME),
               *database = rows_text(&script->objects, object, DATABASE);
    const char *quoted = sql_quote_name(&script->arena, dialect, name);
    const char *spellings[] = {
        quoted,
        arena_printf(&script->arena, "%s.%s", sql_quote_name(&script->arena, dialect, database), quoted),
        arena_printf(&script->arena, "%s.%s%s", database, name,
                     is_kind(script, object, "FUNCTION") ? "()" : ""),
    };
    for (size_t i = 0; i < COUNT_OF(spellings); i++)
        if (strings_find(names, spellings[i]) != NOT_FOUND)
            return true;
    return false;
}

static bool is_on_placed_table(const struct script *script, size_t trigger)
{
    for (size_t i = 0; i < script->objects.count; i++)
        if (script->is_placed[i] && is_kind(script, i, "TABLE") &&
            text_same(rows_text(&script->objects, i, NAME), rows_text(&script->objects, trigger, OWNER)))
            return true;
    return false;
}

int mariadb_write_schema(struct connection *connection, const struct strings *names, struct buffer *out,
                         struct error *err)
{
    struct script script = {.connection = connection, .out = out, .err = err};
    int status = connection_fetch(connection, objects_sql, &script.arena, &script.objects, err);
    script.is_placed = ARENA_ARRAY(&script.arena, bool, script.objects.count + 1);
    buffer_add_text(out,
                    "-- Only what lies in the database itself is here.\nSET foreign_key_checks = 0;\n\n");
    for (size_t i = 0; status == 0 && i < script.objects.count; i++)
        if (is_kind(&script, i, "TRIGGER") ? is_on_placed_table(&script, i) : is_named(&script, i, names))
            status = place(&script, i, 0);
    buffer_add_text(out, "SET foreign_key_checks = 1;\n\n");
    arena_free(&script.arena);
    return status;
}
