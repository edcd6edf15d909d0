#include "connectors/postgres/reactions.h"

#include "connectors/postgres/postgres.h"

/* @ is a list of names. A source's rows may lie in its partitions, or in the tables beneath a view. */
static const char sources_sql[] =
    "WITH RECURSIVE sources (member) AS (SELECT pg_catalog.to_regclass(name)::oid "
    "FROM unnest(ARRAY[@]::text[]) name UNION SELECT part FROM sources, LATERAL ("
    "SELECT inhrelid FROM pg_catalog.pg_inherits WHERE inhparent = member UNION ALL "
    "SELECT refobjid FROM pg_catalog.pg_rewrite r JOIN pg_catalog.pg_depend ON objid = r.oid "
    "AND classid = 'pg_catalog.pg_rewrite'::regclass AND refclassid = 'pg_catalog.pg_class'::regclass "
    "WHERE ev_class = member AND ev_type = '1') parts (part)) ";

/* Only a superuser may disable a foreign key, so it is dropped and added again. */
static const char reactions_sql[] =
    "SELECT kind, format('ALTER TABLE ONLY %s DISABLE %s %I', c.oid::regclass, kind, name) AS switch_off, "
    "format('ALTER TABLE ONLY %s ENABLE %s %s %I', c.oid::regclass, "
    "CASE enabled WHEN 'A' THEN 'ALWAYS' WHEN 'R' THEN 'REPLICA' END, kind, name) AS switch_on FROM ("
    "SELECT 'TRIGGER', tgrelid, tgname, tgenabled "
    "FROM pg_catalog.pg_trigger WHERE NOT tgisinternal UNION ALL "
    "SELECT 'RULE', ev_class, rulename, ev_enabled FROM pg_catalog.pg_rewrite WHERE oid >= 16384"
    ") reactions (kind, relation, name, enabled) JOIN pg_catalog.pg_class c ON c.oid = relation "
    "WHERE relkind IN ('r', 'p') AND relpersistence <> 't' AND enabled::text IN ('A', "
    "CASE current_setting('session_replication_role') WHEN 'replica' THEN 'R' ELSE 'O' END) UNION ALL "
    "SELECT 'KEY', format('ALTER TABLE %s DROP CONSTRAINT %I', conrelid::regclass, conname), "
    "format('ALTER TABLE %s ADD CONSTRAINT %I %s %s', conrelid::regclass, conname, "
    "pg_catalog.pg_get_constraintdef(k.oid), CASE WHEN convalidated AND relkind = 'r' THEN 'NOT VALID' END) "
    "FROM pg_catalog.pg_constraint k JOIN pg_catalog.pg_class c ON c.oid = conrelid "
    "WHERE contype = 'f' AND conparentid = 0 AND relpersistence <> 't' "
    "AND current_setting('session_replication_role') <> 'replica' ";
enum { KIND, SWITCH_OFF, SWITCH_ON };

static const char *with_sources(struct arena *arena, const struct strings *sources)
{
    struct strings names = {0};
    LIST_EACH (source, sources)
        LIST_ADD(arena, &names, sql_quote_string(arena, &postgres_dialect, *source));
    return text_fill(arena, sources_sql, strings_join(arena, &names, ", "));
}

int postgres_plan_silence(struct connection *connection, enum reaction_kinds kinds, struct arena *arena,
                          struct silence *out, struct error *err)
{
    const char *sql = reactions_sql;
    struct rows rows;
    if (connection->sources.count)
        sql = arena_printf(arena, "%s%sAND NOT EXISTS (SELECT FROM sources WHERE member = conrelid)",
                           with_sources(arena, &connection->sources), reactions_sql);
    *out = (struct silence){0};
    if (connection_fetch(connection, sql, arena, &rows, err) != 0)
        return -1;
    for (size_t i = 0; i < rows.count; i++) {
        if (kinds == TRIGGERS_AND_RULES && text_same(rows_text(&rows, i, KIND), "KEY"))
            continue;
        if (!out->end.count) /* a table cannot be altered while it has checks pending */
            LIST_ADD(arena, &out->end, "SET CONSTRAINTS ALL IMMEDIATE");
        LIST_ADD(arena, &out->begin, rows_text(&rows, i, SWITCH_OFF));
        LIST_ADD(arena, &out->end, rows_text(&rows, i, SWITCH_ON));
        out->has_rules |= text_same(rows_text(&rows, i, KIND), "RULE");
    }
    return 0;
}

struct strings silence_around(const struct silence *silence, const struct strings *statements,
                              struct arena *arena)
{
    const struct strings *parts[] = {&silence->begin, statements, &silence->end};
    struct strings all = {0};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        LIST_EACH (statement, parts[i])
            LIST_ADD(arena, &all, *statement);
    return all;
}

void sent_transaction_add(struct sent_transaction *sent, struct connection *connection, const char *sql)
{
    if (!connection->ops->in_transaction(connection)) {
        arena_free(&sent->arena);
        *sent = (struct sent_transaction){0};
    }
    LIST_ADD(&sent->arena, &sent->statements, arena_text(&sent->arena, sql));
}

/* Whose error was it?
 *
 * The server names the table of a constraint, which settles most cases. It names none for a value that does
 * not fit, and does not say when a rule made the write. There the transaction is tried again with every
 * reaction off, and rolled back: if the same error comes, the sources refuse it on their own. */

enum trial { TRIAL_SAME_ERROR, TRIAL_OTHER_ERROR, TRIAL_SUCCEEDED, TRIAL_IMPOSSIBLE };

/* Further lines may quote a row, with numbers that a sequence gave it. */
static bool same_first_line(const char *a, const char *b)
{
    size_t size = strcspn(a, "\n");
    return size == strcspn(b, "\n") && memcmp(a, b, size) == 0;
}

/* The op is called with no sources, so that the trial's own errors are not examined in turn. */
static int run(struct connection *connection, const char *sql, struct error *err)
{
    struct strings sources = connection->sources;
    connection->sources = (struct strings){0};
    int status = connection_execute(connection, sql, err);
    connection->sources = sources;
    return status;
}

static enum trial replay(struct connection *connection, const struct strings *statements,
                         const struct error *refusal)
{
    struct error err;
    int status = 0;
    for (size_t i = 0; status == 0 && i < statements->count; i++) {
        const char *sql = statements->items[i], *at = sql;
        struct sql_token first = sql_next(&postgres_dialect, &at);
        if (sql_is(first, "commit") || sql_is(first, "end"))
            status = run(connection, "SET CONSTRAINTS ALL IMMEDIATE", &err);
        else if (!sql_is(first, "begin") && !sql_is(first, "start"))
            status = run(connection, sql, &err);
    }
    /* A statement on its own meets its deferred constraints too. */
    if (status == 0 && statements->count == 1)
        status = run(connection, "SET CONSTRAINTS ALL IMMEDIATE", &err);
    if (status == 0)
        return TRIAL_SUCCEEDED;
    return same_first_line(err.message, refusal->message) ? TRIAL_SAME_ERROR : TRIAL_OTHER_ERROR;
}

/* Another sender's open transaction keeps a table from being altered. */
static enum trial try_in_silence(struct connection *connection, const struct silence *silence,
                                 const struct strings *statements, const struct error *refusal)
{
    struct error ignored;
    int status = run(connection, "BEGIN", &ignored);
    if (status == 0)
        status = run(connection, "SET LOCAL lock_timeout = '100ms'", &ignored);
    for (size_t i = 0; status == 0 && i < silence->begin.count; i++)
        status = run(connection, silence->begin.items[i], &ignored);
    enum trial trial = status == 0 ? replay(connection, statements, refusal) : TRIAL_IMPOSSIBLE;
    run(connection, "ROLLBACK", &ignored);
    return trial;
}

static bool is_source(struct connection *connection, const struct error_origin *origin, struct arena *arena)
{
    struct rows rows = {0};
    struct error ignored;
    const char *sql = arena_printf(
        arena, "%sSELECT 1 FROM sources WHERE member = pg_catalog.to_regclass(format('%%I.%%I', %s, %s))",
        with_sources(arena, &connection->sources), sql_quote_string(arena, &postgres_dialect, origin->schema),
        sql_quote_string(arena, &postgres_dialect, origin->table));
    return connection_fetch(connection, sql, arena, &rows, &ignored) == 0 && rows.count;
}

static bool sources_refused(struct connection *connection, const struct sent_transaction *sent,
                            const struct error_origin *origin, const struct error *refusal,
                            struct arena *arena)
{
    struct silence silence;
    struct error ignored;
    bool names_table = origin->schema && origin->table;
    if (connection->ops->in_transaction(connection) && run(connection, "ROLLBACK", &ignored) != 0)
        return false;
    if (names_table && !is_source(connection, origin, arena))
        return false;
    if (postgres_plan_silence(connection, ALL_REACTIONS, arena, &silence, &ignored) != 0)
        return false;
    if (!silence.begin.count || (names_table && !origin->is_nested && !silence.has_rules))
        return true;
    switch (try_in_silence(connection, &silence, &sent->statements, refusal)) {
    case TRIAL_SAME_ERROR:
        return true;
    case TRIAL_SUCCEEDED:
        return false;
    case TRIAL_OTHER_ERROR: /* as when a trigger fills in a column that the source requires */
        return !origin->is_nested && (names_table || !silence.has_rules);
    case TRIAL_IMPOSSIBLE:
        break;
    }
    return !origin->is_nested;
}

void postgres_check_refusal(struct connection *connection, const struct sent_transaction *sent,
                            const struct error_origin *origin, const struct error *refusal)
{
    struct arena arena = {0};
    if (sources_refused(connection, sent, origin, refusal, &arena))
        connection->failure = FAILURE_CONSTRAINT;
    else if (connection->failure != FAILURE_LINK)
        connection->failure = FAILURE_STATEMENT;
    connection->rows_written = 0;
    arena_free(&arena);
}
