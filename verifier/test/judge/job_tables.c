/* What the job has written, and what the catalog says of who reads it. */
#include "verifier/sql/tables.h"
#include "verifier/test/judge/independence.h"

/* For an engine that cannot be asked. A view or a routine may hide more. */
static int reads_by_name(struct connection *connection, const char *query, const struct table *table,
                         struct arena *arena, struct error *err)
{
    struct table_references references = {0};
    sql_find_tables(arena, connection->dialect, query, &references);
    LIST_EACH (reference, &references) {
        struct table named;
        if (connection_describe(connection, reference->name, arena, &named, err) == 0 &&
            text_same(named.identity, table->identity))
            return READS_SURELY;
    }
    return READS_PERHAPS;
}

static int relation_reads(struct connection *connection, const char *text, const char *folder,
                          const struct table *table, struct error *err)
{
    struct arena arena = {0};
    struct relation relation;
    connection->failure = FAILURE_STATEMENT;
    int reads = relation_resolve(connection, text, folder, NULL, &arena, &relation, err);
    if (reads == 0 && connection->ops->may_read)
        reads = connection->ops->may_read(connection, relation.query, table, err);
    else if (reads == 0)
        reads = reads_by_name(connection, relation.query, table, &arena, err);
    arena_free(&arena);
    /* It may name what is yet to be made. */
    return reads < 0 && connection->failure != FAILURE_LINK ? READS_PERHAPS : reads;
}

int independence_side_reads(struct rig *rig, enum side side, const struct table *table, struct error *err)
{
    struct connection *connection = rig_session(rig, SESSION_SENDER, err);
    int surest = READS_NOT;
    if (!connection)
        return -1;
    if (side == REBUILD && job_exists(rig->jobs[REBUILD].spec))
        return READS_PERHAPS;
    EACH_RESULT (each, rig->project) {
        if (job_has_file_result(&each->jobs[side]))
            continue;
        int reads = relation_reads(connection, each->jobs[side].result, each->folder, table, err);
        if (reads < 0 || reads == READS_SURELY)
            return reads;
        if (reads == READS_PERHAPS)
            surest = reads;
    }
    return surest;
}

static bool is_given(const struct table_set *given, const struct table *table)
{
    LIST_EACH (known, given)
        if (text_same(known->table->identity, table->identity) ||
            text_same(known->table->sql_name, table->sql_name))
            return true;
    return false;
}

static bool is_borrowed(const struct rig *rig, const struct table_set *given, const struct table *table)
{
    LIST_EACH (known, given)
        if (text_same(known->table->identity, table->identity))
            return strings_find(&rig->source_names, known->table->sql_name) == NOT_FOUND;
    return false;
}

/* That is rebuilt too, under another name. */
static bool is_copied_snapshot(const struct rig *rig, struct connection *connection,
                               const struct table *table, struct arena *arena)
{
    struct strings names = rig_copied_snapshots(rig, arena);
    LIST_EACH (name, &names) {
        struct table snapshot;
        struct error ignored; /* the job may not have made it yet */
        if (connection_describe(connection, *name, arena, &snapshot, &ignored) == 0 &&
            text_same(snapshot.identity, table->identity))
            return true;
    }
    return false;
}

static int add_table(struct rig *rig, const struct table *table, struct arena *arena, struct job_tables *out,
                     struct error *err)
{
    struct table_rows copy = {table};
    enum effect effect = rig_read_table(rig, INCREMENTAL, DECLARED_COLUMNS, arena, &copy, err);
    if (effect != EFFECT_DONE)
        return effect == EFFECT_ERROR ? -1 : 0;
    int by_result = independence_side_reads(rig, INCREMENTAL, table, err);
    int by_rebuild = independence_side_reads(rig, REBUILD, table, err);
    LIST_ADD(arena, &out->copies, copy);
    if (by_result == READS_SURELY)
        LIST_ADD(arena, &out->result_tables, table->sql_name);
    if (by_rebuild == READS_SURELY)
        LIST_ADD(arena, &out->surely_rebuilt_from, table->sql_name);
    return by_result < 0 || by_rebuild < 0 ? -1 : 0;
}

int independence_read_job_tables(struct rig *rig, const struct table_set *given, struct arena *arena,
                                 struct job_tables *out, struct error *err)
{
    struct connection *connection = rig_session(rig, SESSION_SENDER, err);
    struct tables tables = {0};
    *out = (struct job_tables){0};
    if (!connection || rig_describe_tables(connection, arena, &tables, err) != 0)
        return -1;
    LIST_EACH (table, &tables) {
        bool is_lent = is_borrowed(rig, given, table) && !is_copied_snapshot(rig, connection, table, arena);
        int by_result = is_lent ? independence_side_reads(rig, INCREMENTAL, table, err) : READS_NOT;
        bool is_jobs = !is_given(given, table) && !rig_is_view_of_setup(rig, table->sql_name);
        if (by_result < 0 || (is_jobs && add_table(rig, table, arena, out, err) != 0))
            return -1;
        out->result_is_lent |= by_result == READS_SURELY;
    }
    return 0;
}
