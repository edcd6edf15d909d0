#include "verifier/test/judge/flow.h"

#include "verifier/project/narrowing.h"
#include "verifier/sql/tables.h"

struct reader {
    struct arena *arena;
    const struct dialect *dialect;
    struct flow flow;
};

static bool has_word(const struct reader *reader, const char *sql, const char *word)
{
    for (struct sql_token token; (token = sql_next(reader->dialect, &sql)).kind != SQL_END;)
        if (sql_is(token, word))
            return true;
    return false;
}

static bool starts_with(const struct reader *reader, const char *sql, const char *word)
{
    return sql_is(sql_next(reader->dialect, &sql), word);
}

static size_t find_table(const struct reader *reader, const char *sql_name)
{
    const char *name = sql_bare_name(reader->arena, reader->dialect, sql_name);
    for (size_t i = 0; i < reader->flow.tables.count; i++)
        if (text_same_name(reader->flow.tables.items[i].name, name))
            return i;
    return NOT_FOUND;
}

static bool starts_table_afresh(const struct reader *reader, const char *sql)
{
    if (starts_with(reader, sql, "create"))
        return !has_word(reader, sql, "if");
    if (starts_with(reader, sql, "delete"))
        return !has_word(reader, sql, "where");
    return starts_with(reader, sql, "truncate");
}

static bool may_fill(const struct reader *reader, const char *sql)
{
    if (starts_with(reader, sql, "create"))
        return has_word(reader, sql, "select") || has_word(reader, sql, "values");
    return has_word(reader, sql, "into") || has_word(reader, sql, "update") ||
           starts_with(reader, sql, "refresh");
}

static void add_statement(struct reader *reader, const struct sql_statement *statement)
{
    struct flow *flow = &reader->flow;
    const char *sql = statement->text;
    struct flow_statement added = {statement, .fills = may_fill(reader, sql),
                                   .deletes = has_word(reader, sql, "delete") ||
                                              starts_with(reader, sql, "truncate")};
    struct strings written = {0};
    sql_find_written(reader->arena, reader->dialect, sql, &written);
    LIST_EACH (name, &written) {
        /* An upsert and a MERGE have these where other statements name their table. */
        if (text_same_name(*name, "set") || text_same_name(*name, "when"))
            continue;
        if (find_table(reader, *name) == NOT_FOUND)
            LIST_ADD(reader->arena, &flow->tables,
                     (struct flow_table){*name, sql_bare_name(reader->arena, reader->dialect, *name)});
        size_t table = find_table(reader, *name);
        LIST_ADD(reader->arena, &added.writes, table);
        flow->tables.items[table].is_scratch |= starts_table_afresh(reader, sql);
    }
    flow->is_opaque |= sql_runs_procedure(reader->dialect, sql) ||
                       (starts_with(reader, sql, "create") && has_word(reader, sql, "view"));
    LIST_ADD(reader->arena, &flow->statements, added);
}

/* After USING or an UPDATE's FROM a table is read too, so any name that is a table's counts. */
static void note_reads(struct reader *reader, struct flow_statement *statement)
{
    const char *sql = statement->statement->text;
    struct table_references references = {0};
    sql_find_tables(reader->arena, reader->dialect, sql, &references);
    LIST_EACH (reference, &references)
        statement->reads_sources |= find_table(reader, reference->name) == NOT_FOUND;
    for (struct sql_token token; (token = sql_next(reader->dialect, &sql)).kind != SQL_END;) {
        if (token.kind != SQL_WORD && token.kind != SQL_NAME)
            continue;
        size_t table = find_table(reader, arena_copy(reader->arena, token.text, token.size));
        if (table != NOT_FOUND && !indexes_contain(&statement->reads, table))
            LIST_ADD(reader->arena, &statement->reads, table);
    }
}

static void note_result(struct reader *reader, const char *query)
{
    struct table_references references = {0};
    sql_find_tables(reader->arena, reader->dialect, query, &references);
    LIST_EACH (reference, &references) {
        size_t table = find_table(reader, reference->name);
        if (table < reader->flow.tables.count)
            reader->flow.tables.items[table].is_in_result = true;
    }
}

static void note_right_result(struct reader *reader, const struct project *one,
                              const struct relation *relation)
{
    if (relation->kind != SIDE_TABLE || !relation->query || project_narrowings(one, reader->arena).count)
        return;
    const char *name = sql_bare_name(reader->arena, reader->dialect, relation->table.sql_name);
    LIST_EACH (table, &reader->flow.tables)
        table->was_found_right |= text_same_name(table->name, name);
}

struct flow flow_of_job(struct arena *arena, const struct rig *rig, size_t result)
{
    const struct rig_job *job = &rig->jobs[INCREMENTAL];
    struct reader reader = {arena, rig->sandbox->dialect};
    LIST_EACH (statement, &job->statements)
        add_statement(&reader, statement);
    LIST_EACH (statement, &reader.flow.statements)
        note_reads(&reader, statement);
    if (job->results[result].relation.query)
        note_result(&reader, job->results[result].relation.query);
    for (size_t i = 0; i < result; i++)
        note_right_result(&reader, project_result(rig->project, i), &job->results[i].relation);
    return reader.flow;
}
