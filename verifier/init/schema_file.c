/* The setup: all that the job, the rebuild and the sender's triggers need, and the rows to start with. */
#include "common/base/secret.h"
#include "verifier/init/plan.h"
#include "verifier/sql/statements.h"
#include "verifier/sql/words.h"

#define MOST_TABLES_COPIED_WHOLE 30
#define DEEPEST_QUOTING 8

struct needs {
    struct live_tables tables;
    struct live_codes code;
    struct strings words;
};

static void add_footprint(struct plan *plan, const struct footprint *footprint, struct needs *needs)
{
    LIST_EACH (use, footprint)
        if ((*use)->table->exists)
            tables_add_once(plan->arena, &needs->tables, (*use)->table);
    LIST_EACH (code, &footprint->code) {
        LIST_ADD(plan->arena, &needs->code, *code);
        if (!(*code)->text || !*(*code)->text)
            inventory_note(&plan->inventory,
                           "The text of %s could not be read, so what it does was not followed.",
                           (*code)->label);
    }
    /* Any may name a type, a sequence, or a table whose row is a variable. */
    LIST_EACH (word, &footprint->words) {
        const char *name = sql_quote_name(plan->arena, plan->inventory.dialect, *word);
        strings_add_once(plan->arena, &needs->words, name);
    }
    LIST_EACH (name, &footprint->unknown)
        inventory_note(&plan->inventory,
                       "%s is called, but could not be read: add it, and what it needs, to the setup.",
                       *name);
    LIST_EACH (place, &footprint->dynamic)
        inventory_note(&plan->inventory,
                       "%s builds SQL as it runs, so tables that it reads or writes may have been missed.",
                       *place);
}

/* One that the job reads and does not refresh would stay empty, on both sides alike. */
static void note_stale_views(struct plan *plan)
{
    LIST_EACH (use, &plan->jobs[INCREMENTAL].footprint)
        if ((*use)->table->table.is_materialized && !(*use)->writes)
            inventory_note(&plan->inventory,
                           "The job reads %s, and nothing in it refreshes that. Add the REFRESH to `run`, as "
                           "production has it.",
                           (*use)->table->name);
}

static struct needs find_needs(struct plan *plan)
{
    struct needs needs = {0};
    struct footprint behind_results = {0};
    LIST_EACH (result, &plan->results)
        footprint_add_read(&plan->inventory, &behind_results, result->table);
    add_footprint(plan, &behind_results, &needs);
    LIST_EACH (source, &plan->sources)
        tables_add_once(plan->arena, &needs.tables, source->table);
    LIST_EACH (table, &plan->lookups)
        tables_add_once(plan->arena, &needs.tables, *table);
    for (enum side side = 0; side < SIDES; side++)
        add_footprint(plan, &plan->jobs[side].footprint, &needs);
    add_footprint(plan, &plan->sending, &needs);
    return needs;
}

/* For an engine that cannot write its own definitions: columns, their collations, and the primary key. */
void plan_add_plain_table(const struct dialect *dialect, const struct live_table *live, struct buffer *out)
{
    const struct table *table = &live->table;
    buffer_printf(out, "CREATE TABLE %s (", live->name);
    LIST_EACH (column, &table->columns) {
        buffer_add_text(out, column == table->columns.items ? "\n    " : ",\n    ");
        sql_add_name(out, dialect, column->name);
        buffer_printf(out, " %s", column->type_name);
        if (!strchr(column->type_name, '(') && text_mentions(column->type_name, "char") && column->length)
            buffer_printf(out, "(%zu)", column->length);
        else if (!strchr(column->type_name, '(') && column->type == TYPE_NUMBER && column->scale > 0)
            buffer_printf(out, "(%d, %d)", column->whole_digits + column->scale, column->scale);
        if (column->collation)
            buffer_printf(out, " COLLATE %s", column->collation);
        buffer_add_text(out, column->nullable ? "" : " NOT NULL");
    }
    LIST_EACH (name, &table->primary_key) {
        buffer_add_text(out, name == table->primary_key.items ? ",\n    PRIMARY KEY (" : ", ");
        sql_add_name(out, dialect, *name);
    }
    buffer_printf(out, "%s\n);\n\n", table->primary_key.count ? ")" : "");
}

static void add_plain_tables(struct plan *plan, const struct needs *needs, struct buffer *sql)
{
    static const char *const kinds[] = {
        [CODE_VIEW] = "view", [CODE_TRIGGER] = "trigger", [CODE_ROUTINE] = "routine"};
    struct strings left_out = {0};
    buffer_add_text(sql, "-- Only columns and primary keys could be copied. Add defaults, other keys, "
                         "and any collation that is missing.\n\n");
    LIST_EACH (code, &needs->code)
        strings_add_once(plan->arena, &left_out,
                         arena_printf(plan->arena, "the %s %s", kinds[(*code)->kind], (*code)->label));
    if (left_out.count) {
        const char *names = strings_join(plan->arena, &left_out, ", ");
        buffer_printf(sql, "-- Left out, so add them at the end: %s.\n\n", plan_comment_text(plan, names));
        inventory_note(&plan->inventory,
                       "This engine's definitions cannot be copied, so add these to the setup: %s.", names);
    }
    LIST_EACH (table, &needs->tables)
        if (!(*table)->table.is_view || plan_result_of(plan, *table) || plan_source_of(plan, *table))
            plan_add_plain_table(plan->inventory.dialect, *table, sql);
}

static int add_definitions(struct plan *plan, const struct needs *needs, struct buffer *sql,
                           struct error *err)
{
    struct connection *connection = plan->inventory.connection;
    const struct strings *listed = &plan->inventory.listed;
    struct strings names = needs->words;
    LIST_EACH (table, &needs->tables)
        LIST_ADD(plan->arena, &names, (*table)->table.sql_name);
    LIST_EACH (code, &needs->code)
        if ((*code)->kind == CODE_ROUTINE)
            LIST_ADD(plan->arena, &names, (*code)->label);
    /* With no job to read, its bookkeeping cannot be told from the catalog, so a small database is copied
     * whole. */
    for (size_t i = 0; !plan_has_job(plan) && listed->count <= MOST_TABLES_COPIED_WHOLE && i < listed->count;
         i++) {
        const struct live_table *table = inventory_table(&plan->inventory, listed->items[i], NULL);
        if (table)
            LIST_ADD(plan->arena, &names, table->table.sql_name);
    }
    return connection->ops->write_schema(connection, &names, sql, err);
}

static bool is_connection_string(const char *text)
{
    return strstr(text, "://") ||
           mentions_any(text, "host= dbname= user= uid= server= dsn= hostaddr= service=") ||
           text_starts(text, "password=");
}

struct declaration {
    bool names_secret, assigns;
    struct sql_token previous;
};

/* True for the token after `api_key text :=`. */
static bool follow_declaration(struct plan *plan, struct declaration *declaration, struct sql_token token)
{
    bool is_value = declaration->names_secret && declaration->assigns;
    declaration->assigns =
        sql_is(token, "default") || (sql_is(token, "=") && sql_is(declaration->previous, ":"));
    declaration->previous = token;
    if (sql_is(token, ";") || sql_is(token, ","))
        declaration->names_secret = false;
    else if (token.kind == SQL_WORD)
        declaration->names_secret |=
            mentions_any(sql_unquote(plan->arena, token),
                         "password passwd secret api_key apikey api_token access_token auth_token");
    return is_value;
}

/* Routines and settings hold connection strings, as for dblink. */
static const char *without_secrets(struct plan *plan, const char *sql, size_t depth)
{
    struct buffer out = {0};
    const char *at = sql;
    struct declaration declaration = {0};
    for (struct sql_token token; (token = sql_next(plan->inventory.dialect, &at)).kind != SQL_END;) {
        bool is_secret = follow_declaration(plan, &declaration, token);
        if (token.kind != SQL_STRING || token.size < 2)
            continue;
        const char *body = sql_body_of(plan->arena, token);
        const char *text = body ? body : arena_copy(plan->arena, token.text + 1, token.size - 2),
                   *safe = text;
        if (body && depth < DEEPEST_QUOTING)
            safe = without_secrets(plan, body, depth + 1);
        else if (is_secret && *token.text == '\'' && *text)
            safe = "***";
        else if (is_connection_string(text))
            safe = secret_hide(plan->arena, text);
        if (text_same(safe, text))
            continue;
        size_t quote = (token.size - strlen(text)) / 2;
        buffer_printf(&out, "%.*s%s", (int)(token.text + quote - sql), sql, safe);
        sql = at - quote;
        inventory_note(&plan->inventory, "A password in the setup was replaced by ***.");
    }
    buffer_add_text(&out, sql);
    return arena_take(plan->arena, &out);
}

int plan_schema_file(struct plan *plan, const char *name, struct error *err)
{
    struct needs needs = find_needs(plan);
    struct buffer sql = {0}, rows = {0};
    int status = 0;
    note_stale_views(plan);
    buffer_add_text(&sql, plan_has_job(plan) ? "-- Written from the catalog: all that the job and the "
                                               "rebuild need. Any rows to start with are at the end.\n\n"
                                             : "-- Written from the catalog, without rows. Add whatever else "
                                               "the job needs, such as its starting position.\n\n");
    if (plan_has_job(plan))
        plan_add_starting_rows(plan, &rows);
    if (plan->inventory.connection->ops->write_schema)
        status = add_definitions(plan, &needs, &sql, err);
    else
        add_plain_tables(plan, &needs, &sql);
    buffer_add_text(&sql, arena_take(plan->arena, &rows));
    sql.size--;
    plan_file(plan, name, without_secrets(plan, arena_take(plan->arena, &sql), 0));
    return status;
}
