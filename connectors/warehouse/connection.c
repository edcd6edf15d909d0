/* A session in a scratch schema. It guards and counts each statement, puts the schemas' real names in, and
 * does not read a source again that nothing has written. */
#include "common/base/text.h"
#include "connectors/scratch_name.h"
#include "connectors/warehouse/internal.h"
#include "connectors/warehouse/names.h"

#define WHOLE_TABLE "SELECT * FROM "

struct scratch_connection {
    struct connection base;
    struct connection *inner;
    struct warehouse *warehouse;
    struct scratch_slot *slot;
};

static struct scratch_connection *own(struct connection *base)
{
    return (struct scratch_connection *)base;
}

void warehouse_forget(struct warehouse *warehouse, struct scratch_slot *slot)
{
    pthread_mutex_lock(&warehouse->lock);
    arena_free(&slot->arena);
    slot->known = (__typeof__(slot->known)){0};
    pthread_mutex_unlock(&warehouse->lock);
}

static void note_write(struct scratch_connection *connection, const struct statement_footprint *footprint)
{
    if (!footprint->only_table || strpbrk(footprint->only_table, "\"`")) {
        warehouse_forget(connection->warehouse, connection->slot);
        return;
    }
    pthread_mutex_lock(&connection->warehouse->lock);
    struct scratch_slot *slot = connection->slot;
    size_t kept = 0;
    LIST_EACH (known, &slot->known)
        if (!text_mentions(known->source, footprint->only_table))
            slot->known.items[kept++] = *known;
    slot->known.count = kept;
    pthread_mutex_unlock(&connection->warehouse->lock);
}

static struct connection *inner_for_statement(struct scratch_connection *connection)
{
    connection->warehouse->base.statements++;
    connection->inner->deadline = connection->base.deadline;
    return connection->inner;
}

static int take_status(struct scratch_connection *connection, int status)
{
    connection->base.failure = connection->inner->failure;
    connection->base.rows_written = connection->inner->rows_written;
    return status;
}

/* The SQL to send, or NULL if the guard refuses it. That ends the test, since it is no fault of the job's
 * logic. */
static const char *admit(struct scratch_connection *connection, const char *sql, struct arena *arena,
                         struct statement_footprint *footprint, struct error *err)
{
    if (guard_check(&connection->warehouse->rules, sql, arena, footprint, err) == 0)
        return with_real_names(connection->base.dialect, sql, connection->slot->schema, arena);
    connection->base.failure = FAILURE_LINK;
    return NULL;
}

static int query(struct connection *base, const char *sql, struct cursor **out, struct error *err)
{
    struct statement_footprint footprint;
    const char *real = admit(own(base), sql, &base->arena, &footprint, err);
    return real ? take_status(own(base), connection_query(inner_for_statement(own(base)), real, out, err))
                : -1;
}

/* NULL for any other query, or where a source may change without being named. */
static const char *source_read_whole(const struct scratch_connection *connection, const char *sql)
{
    const struct guard_rules *rules = &connection->warehouse->rules;
    if (!text_starts(sql, WHOLE_TABLE) || rules->writes_spread || rules->allows_routines)
        return NULL;
    const char *table = sql + strlen(WHOLE_TABLE);
    return strings_find(&connection->base.sources, table) == NOT_FOUND ? NULL : table;
}

static bool recall_rows(struct scratch_connection *connection, const char *source, struct arena *arena,
                        struct rows *out)
{
    bool is_known = false;
    pthread_mutex_lock(&connection->warehouse->lock);
    LIST_EACH (known, &connection->slot->known) {
        if (!text_same(known->source, source))
            continue;
        *out = rows_copy(arena, &known->rows);
        is_known = true;
    }
    pthread_mutex_unlock(&connection->warehouse->lock);
    return is_known;
}

static void remember_rows(struct scratch_connection *connection, const char *source, const struct rows *rows)
{
    struct arena *arena = &connection->slot->arena;
    pthread_mutex_lock(&connection->warehouse->lock);
    LIST_ADD(arena, &connection->slot->known,
             (struct known_rows){arena_text(arena, source), rows_copy(arena, rows)});
    pthread_mutex_unlock(&connection->warehouse->lock);
}

static int fetch(struct connection *base, const char *sql, struct arena *arena, struct rows *out,
                 struct error *err)
{
    struct scratch_connection *connection = own(base);
    struct statement_footprint footprint;
    const char *source = source_read_whole(connection, sql);
    if (source && recall_rows(connection, source, arena, out))
        return 0;
    struct arena scratch = {0};
    const char *real = admit(connection, sql, &scratch, &footprint, err);
    int status = real ? take_status(connection,
                                    connection_fetch(inner_for_statement(connection), real, arena, out, err))
                      : -1;
    if (status == 0 && source)
        remember_rows(connection, source, out);
    arena_free(&scratch);
    return status;
}

/* A BEGIN, COMMIT or ROLLBACK for an engine that has no transactions. It can only be Lockstep's own, since
 * the guard has refused the user's before anything ran. */
static bool is_needless_transaction_word(const struct scratch_connection *connection, const char *sql)
{
    return !connection->warehouse->site.engine->has_transactions &&
           (sql == connection->base.dialect->begin || text_same(sql, "COMMIT") || text_same(sql, "ROLLBACK"));
}

static int execute(struct connection *base, const char *sql, struct error *err)
{
    struct scratch_connection *connection = own(base);
    struct statement_footprint footprint;
    if (is_needless_transaction_word(connection, sql))
        return 0;
    struct arena arena = {0};
    const char *real = admit(connection, sql, &arena, &footprint, err);
    int status = -1;
    if (real) {
        connection->slot->may_have_others |=
            text_mentions(sql, SCRATCH_NAME "_") || connection->warehouse->rules.allows_routines;
        status = take_status(connection, connection_execute(inner_for_statement(connection), real, err));
    }
    if (real && footprint.writes)
        note_write(connection, &footprint);
    arena_free(&arena);
    return status;
}

static int execute_with_cut(struct connection *base, const char *sql, struct inner_commits *commits,
                            struct error *err)
{
    struct arena arena = {0};
    struct words words = words_of(base->dialect, sql, &arena);
    *commits = (struct inner_commits){.cut_after = commits->cut_after};
    if (word_is(&words, 0, "call do execute declare if while loop repeat for") ||
        (word_is(&words, 0, "begin") && words.count > 3))
        commits->hidden =
            "the job runs a procedure or a block, and commits inside it cannot be seen in a warehouse";
    arena_free(&arena);
    return execute(base, sql, err);
}

static const char *folded(const struct dialect *dialect, const char *name, struct arena *arena)
{
    char *copy = arena_text(arena, name);
    for (char *c = copy; dialect->fold_name && *c; c++)
        *c = dialect->fold_name(*c);
    return copy;
}

/* With its real schema, or a driver might describe a table of that name in any other. */
static struct table_name real_name(const struct scratch_connection *connection, const struct table_name *name,
                                   struct arena *arena)
{
    const struct dialect *dialect = connection->base.dialect;
    struct table_name real = name->count > 1 ? *name : (struct table_name){{SCRATCH_NAME, name->parts[0]}, 2};
    const char **schema = &real.parts[real.count - 2];
    struct strings quoted = {0};
    if (is_scratch_name(*schema))
        *schema = arena_printf(arena, "%s%s", folded(dialect, connection->slot->schema, arena),
                               *schema + SCRATCH_NAME_SIZE);
    for (size_t i = 0; i < real.count; i++)
        LIST_ADD(arena, &quoted, sql_quote_name(arena, dialect, real.parts[i]));
    real.sql = strings_join(arena, &quoted, ".");
    return real;
}

/* The same for the job's table and the rebuild's, as in any other sandbox. */
static const char *with_scratch_name(const struct scratch_connection *connection, const char *text,
                                     struct arena *arena)
{
    const char *schema = connection->slot->schema, *at = strcasestr(text, schema);
    return at ? arena_printf(arena, "%.*s" SCRATCH_NAME "%s", (int)(at - text), text, at + strlen(schema))
              : text;
}

static int describe(struct connection *base, const struct table_name *name, struct arena *arena,
                    struct table *out, struct error *err)
{
    struct scratch_connection *connection = own(base);
    struct table_name real = real_name(connection, name, arena);
    struct connection *inner = inner_for_statement(connection);
    inner->failure = FAILURE_STATEMENT;
    *out = (struct table){.sql_name = real.sql, .identity = real.sql};
    int found = take_status(connection, inner->ops->describe(inner, &real, arena, out, err));
    out->sql_name = name->sql;
    out->identity = with_scratch_name(connection, out->identity, arena);
    return found;
}

static int list_tables(struct connection *base, struct arena *arena, struct strings *out, struct error *err)
{
    struct scratch_connection *connection = own(base);
    struct strings schemas = {0};
    if (!connection->slot->may_have_others)
        LIST_ADD(arena, &schemas, folded(base->dialect, connection->slot->schema, arena));
    else if (warehouse_list_schemas(connection->warehouse, connection->slot->schema, arena, &schemas, err) !=
             0)
        return -1;
    LIST_EACH (schema, &schemas) {
        const char *sql = text_fill(arena, connection->warehouse->site.engine->list_tables, *schema);
        const char *called = with_scratch_name(connection, *schema, arena);
        struct rows rows = {0};
        if (is_scratch_name(called) &&
            take_status(connection,
                        connection_fetch(inner_for_statement(connection), sql, arena, &rows, err)) != 0)
            return -1;
        for (size_t i = 0; i < rows.count; i++) {
            const char *table = sql_quote_name(arena, base->dialect, rows_text(&rows, i, 0));
            LIST_ADD(arena, out,
                     text_same(called, SCRATCH_NAME) ? table : arena_printf(arena, "%s.%s", called, table));
        }
    }
    return 0;
}

static bool in_transaction(struct connection *base)
{
    struct connection *inner = own(base)->inner;
    return inner->ops->in_transaction && inner->ops->in_transaction(inner);
}

static void close_connection(struct connection *base)
{
    connection_close(own(base)->inner);
}

/* All the safety of a bare name rests on this. */
static int check_schema_is_current(struct scratch_connection *connection, struct error *err)
{
    const char *sql = connection->warehouse->site.engine->current_schema;
    struct rows rows;
    if (!sql || connection->slot->is_checked)
        return 0;
    if (connection_fetch(inner_for_statement(connection), sql, &connection->base.arena, &rows, err) != 0)
        return -1;
    const char *current = rows.count ? rows_text(&rows, 0, 0) : NULL;
    connection->slot->is_checked = current && text_same_name(current, connection->slot->schema);
    if (connection->slot->is_checked)
        return 0;
    return FAIL(err, "Take the schema or the database out of the connection string and its data source.",
                "the driver opened %s, and not the scratch schema, so nothing was run",
                current ? current : "no schema");
}

int warehouse_connect(struct sandbox *base, enum sandbox_slot slot, enum connection_purpose purpose,
                      struct connection **out, struct error *err)
{
    static const struct connection_ops ops = {.query = query,
                                              .fetch = fetch,
                                              .execute = execute,
                                              .execute_with_cut = execute_with_cut,
                                              .describe = describe,
                                              .list_tables = list_tables,
                                              .in_transaction = in_transaction,
                                              .close = close_connection};
    struct warehouse *warehouse = (struct warehouse *)base;
    struct scratch_connection *connection =
        connection_new(sizeof *connection, &ops, &warehouse->dialect, purpose);
    connection->warehouse = warehouse;
    connection->slot = &warehouse->slots[slot];
    connection->base.database = connection->slot->schema;
    int status = warehouse->site.engine->connect(&warehouse->site, connection->slot->schema,
                                                 &warehouse->options, purpose, &connection->inner, err);
    if (status == 0)
        status = check_schema_is_current(connection, err);
    if (status != 0)
        connection_close(&connection->base);
    *out = status == 0 ? &connection->base : NULL;
    return status;
}
