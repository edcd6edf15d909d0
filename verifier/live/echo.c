/* Whether one live side comes from the other, so that their agreeing shows nothing.
 *
 * Each side is followed down to its stored tables. Where the engine can say what a query reads, it is asked
 * as well. A stored rebuild that some program copies from the result cannot be seen here; `test` sees that.
 */
#include "verifier/live/inspection.h"
#include "verifier/sql/statements.h"
#include "verifier/sql/tables.h"

/* Past this many results, the engine is not asked of each pair whether one reads the other. */
#define MOST_KEPT_ASKED_OF 64

struct side_tables {
    const char *query;
    struct found_tables all;    /* views among them */
    struct found_tables stored; /* but for the sources, and what lies behind those */
    bool reads_sources;
};

struct search {
    const struct project *project;
    struct lineage lineage;
    struct connection *connection;
    struct arena *arena;
    struct found_tables sources, behind_sources, trusted;
    struct side_tables sides[SIDES];
    struct found_tables results; /* that hold the incremental result */
    struct found_tables others;  /* that hold the job's other results, and are not lent to the rebuild */
};

static int find_side_tables(struct search *search, struct side_tables *side)
{
    if (lineage_add_read(&search->lineage, side->query, &side->all) != 0)
        return -1;
    LIST_EACH (found, &side->all) {
        bool is_source = found_contains(&search->behind_sources, &found->table);
        side->reads_sources |= is_source;
        if (!found->table.is_view && !is_source)
            LIST_ADD(search->arena, &side->stored, *found);
    }
    return 0;
}

static bool rebuild_reads(const struct search *search, const struct table *table)
{
    struct connection *connection = search->connection;
    if (found_contains(&search->sides[REBUILD].all, table))
        return true;
    if (!connection->ops->may_read)
        return false;
    int answer =
        connection->ops->may_read(connection, search->sides[REBUILD].query, table, search->lineage.err);
    if (answer < 0 && connection->ops->recover) /* the comparison will say what is wrong with the query */
        connection->ops->recover(connection, search->lineage.err);
    return answer == READS_SURELY;
}

static bool are_all_among(const struct found_tables *tables, const struct found_tables *others)
{
    LIST_EACH (found, tables)
        if (!found_contains(others, &found->table))
            return false;
    return true;
}

/* Where the result is read from several tables, some may be lookups that the rebuild has every right to. The
 * job's own are those that it is seen to write. All are suspect if the rebuild reads nothing else, or reads
 * every one of them. */
static int find_among_several(struct search *search)
{
    const struct side_tables *result = &search->sides[INCREMENTAL], *rebuild = &search->sides[REBUILD];
    struct found_tables written = {0};
    int status = job_exists(&search->project->jobs[INCREMENTAL])
                     ? lineage_add_written(&search->lineage,
                                           job_script(search->project, INCREMENTAL, search->arena), &written)
                     : lineage_add_written_by_triggers(&search->lineage, &search->sources, &written);
    bool has_nothing_else = !rebuild->reads_sources && are_all_among(&rebuild->stored, &result->stored);
    bool all_count =
        result->stored.count == 1 || has_nothing_else || are_all_among(&result->stored, &rebuild->all);
    LIST_EACH (found, &result->stored) {
        bool is_lent = found_contains(&search->trusted, &found->table) &&
                       (result->stored.count > 1 || result->reads_sources);
        if ((all_count || found_contains(&written, &found->table)) && !is_lent)
            LIST_ADD(search->arena, &search->results, *found);
    }
    return status;
}

/* The table or view that the side is the whole of, or NULL. */
static const struct found_table *whole_relation(const struct search *search, const struct side_tables *side)
{
    const struct found_table *first = side->all.items;
    if (!first)
        return NULL;
    return text_same(side->query, arena_printf(search->arena, "SELECT * FROM %s", first->table.sql_name))
               ? first
               : NULL;
}

static int find_results(struct search *search)
{
    const struct found_table *named = whole_relation(search, &search->sides[INCREMENTAL]);
    if (named && !found_contains(&search->sources, &named->table))
        LIST_ADD(search->arena, &search->results, *named);
    return named && !named->table.is_view ? 0 : find_among_several(search);
}

/* Each `column = constant` of a query; none if it has an OR or another query in it. */
static struct column_settings fixed_columns(const struct search *search, const char *query)
{
    struct column_settings fixed = {0};
    struct sql_token column = {0}, sign = {0}, token;
    size_t selects = 0;
    bool in_condition = false;
    for (; (token = sql_next(search->connection->dialect, &query)).kind != SQL_END;
         column = sign, sign = token) {
        selects += sql_is(token, "select");
        in_condition |= sql_is(token, "where");
        if (sql_is(token, "or") || selects > 1)
            return (struct column_settings){0};
        bool is_constant = token.kind == SQL_STRING || token.kind == SQL_NUMBER;
        if (in_condition && is_constant && sql_is(sign, "=") &&
            (column.kind == SQL_WORD || column.kind == SQL_NAME))
            LIST_ADD(search->arena, &fixed,
                     (struct column_setting){sql_unquote(search->arena, column),
                                             sql_unquote(search->arena, token)});
    }
    return fixed;
}

/* Both results may lie in one table, with a column that says which is which. */
static bool read_separate_rows(const struct search *search)
{
    struct column_settings own = fixed_columns(search, search->sides[INCREMENTAL].query);
    struct column_settings other = fixed_columns(search, search->sides[REBUILD].query);
    LIST_EACH (first, &own)
        LIST_EACH (second, &other)
            if (text_same_name(first->column, second->column) && !text_same_name(first->value, second->value))
                return true;
    return false;
}

static const char *plain_name(const struct search *search, const struct found_table *found)
{
    return sql_plain_name(search->arena, search->connection->dialect, found->name);
}

/* Sets *out if a trigger on one of the first tables writes one of the second. */
static int find_copying_trigger(const struct search *search, const struct found_tables *from,
                                const struct found_tables *to, const char **out)
{
    struct found_tables written = {0};
    if (lineage_add_written_by_triggers(&search->lineage, from, &written) != 0)
        return -1;
    LIST_EACH (found, to)
        if (found_contains(&written, &found->table))
            *out = arena_printf(search->arena, "a trigger on one side writes %s, which holds the other",
                                plain_name(search, found));
    return 0;
}

/* As in CREATE TABLE copy AS SELECT * FROM result LIMIT 0. */
static bool takes_only_columns(const struct search *search, const char *statement)
{
    static const char *const signs[] = {" limit 0 ",     " where false ", " where 0 ",
                                        " where 1 = 0 ", " where 1 = 2 ", " with no data "};
    struct buffer words = {0};
    for (struct sql_token token; (token = sql_next(search->connection->dialect, &statement)).kind != SQL_END;)
        buffer_printf(&words, " %.*s", (int)token.size, token.text);
    buffer_add_char(&words, ' ');
    bool found = false;
    for (size_t i = 0; i < COUNT_OF(signs); i++)
        found |= text_mentions(buffer_text(&words), signs[i]);
    buffer_free(&words);
    return found;
}

/* Sets *out if the script that fills the stored rebuild reads the result, and it is not the script's own
 * copy. */
static int find_copying_script(const struct search *search, const char **out)
{
    struct sql_statements statements = {0};
    struct strings reading = {0};
    struct found_tables read = {0}, written = {0};
    if (!search->project->jobs[REBUILD].run.count)
        return 0;
    const char *script = job_script(search->project, REBUILD, search->arena);
    sql_split(search->arena, search->connection->dialect, script, NULL, &statements);
    LIST_EACH (statement, &statements)
        if (!takes_only_columns(search, statement->text))
            LIST_ADD(search->arena, &reading, statement->text);
    if (lineage_add_read(&search->lineage, strings_join(search->arena, &reading, "\n;\n"), &read) != 0 ||
        lineage_add_written(&search->lineage, script, &written) != 0)
        return -1;
    LIST_EACH (found, &search->results)
        if (found_contains(&read, &found->table) && !found_contains(&written, &found->table) &&
            !found->table.is_view && are_all_among(&search->sides[REBUILD].stored, &written))
            *out = arena_printf(search->arena, "rebuild.run reads %s, which holds the incremental result",
                                plain_name(search, found));
    LIST_EACH (found, &search->others)
        if (found_contains(&read, &found->table) && !found_contains(&written, &found->table) &&
            are_all_among(&search->sides[REBUILD].stored, &written))
            *out = arena_printf(search->arena, "rebuild.run reads %s, which is one of the job's results",
                                plain_name(search, found));
    return 0;
}

/* A fault in that table would be on both sides. */
static const char *find_other_result_read(const struct search *search)
{
    bool asks_engine = search->others.count <= MOST_KEPT_ASKED_OF;
    LIST_EACH (found, &search->others)
        if (found_contains(&search->sides[REBUILD].all, &found->table) ||
            (asks_engine && rebuild_reads(search, &found->table)))
            return arena_printf(search->arena, "the rebuild reads %s, which is another of the job's results",
                                plain_name(search, found));
    return NULL;
}

/* In a project that lists neither sources nor a job, a table beneath both queries may just as well be a
 * source. */
static bool may_be_source(const struct search *search, const struct found_table *found)
{
    const struct project *project = search->project;
    for (enum side side = 0; side < SIDES; side++) {
        const struct found_table *named = whole_relation(search, &search->sides[side]);
        if (named && text_same(named->table.identity, found->table.identity))
            return false;
    }
    return !project->sources.count && !job_exists(&project->jobs[INCREMENTAL]);
}

static int compare_sides(struct search *search, const struct found_tables *kept,
                         struct inspection *inspection)
{
    const char **out = &inspection->echo;
    const struct side_tables *rebuild = &search->sides[REBUILD];
    if (find_results(search) != 0)
        return -1;
    LIST_EACH (found, kept)
        if (!found_contains(&search->results, &found->table) &&
            !found_contains(&search->trusted, &found->table))
            LIST_ADD(search->arena, &search->others, *found);
    *out = find_other_result_read(search);
    if (*out || read_separate_rows(search))
        return 0;
    LIST_EACH (found, &search->results) {
        if (!rebuild_reads(search, &found->table))
            continue;
        if (may_be_source(search, found)) {
            inspection->trouble = arena_printf(search->arena,
                                               "both sides read %s. If the job keeps that table, their "
                                               "agreeing shows nothing; if not, list it under sources",
                                               plain_name(search, found));
            continue;
        }
        *out = arena_printf(search->arena, "the rebuild reads %s, which holds the incremental result",
                            plain_name(search, found));
        return 0;
    }
    if (rebuild->reads_sources || rebuild->stored.count != 1)
        return 0;
    if (find_copying_script(search, out) != 0 ||
        find_copying_trigger(search, &search->results, &rebuild->stored, out) != 0)
        return -1;
    return find_copying_trigger(search, &rebuild->stored, &search->results, out);
}

static int find_given_tables(struct search *search)
{
    LIST_EACH (name, &search->project->jobs[REBUILD].trusts)
        if (lineage_add_named(&search->lineage, *name, &search->trusted) != 0)
            return -1;
    LIST_EACH (source, &search->project->sources) {
        const char *query = arena_printf(search->arena, "SELECT * FROM %s", source->name);
        if (lineage_add_named(&search->lineage, source->name, &search->sources) != 0 ||
            lineage_add_named(&search->lineage, source->name, &search->behind_sources) != 0 ||
            lineage_add_read(&search->lineage, query, &search->behind_sources) != 0)
            return -1;
    }
    return 0;
}

/* A materialized view over the sources is as stale as any table. */
static bool is_worked_out_afresh(const struct side_tables *side)
{
    LIST_EACH (found, &side->all)
        if (found->table.is_materialized)
            return false;
    return side->reads_sources;
}

/* A query may be NULL. */
static int start_search(struct search *search, const char *const queries[SIDES])
{
    const struct project *project = search->project;
    const struct dialect *dialect = search->connection->dialect;
    struct mentions mentions = {0};
    for (enum side side = 0; side < SIDES; side++) {
        search->sides[side].query = queries[side];
        mentions_add_sql(&mentions, search->arena, dialect, queries[side]);
        mentions_add_job(&mentions, search->arena, dialect, project, &project->jobs[side]);
    }
    LIST_EACH (source, &project->sources)
        mentions_add_sql(&mentions, search->arena, dialect, source->name);
    if (definitions_reach(search->lineage.definitions, &mentions, &search->lineage.reached,
                          search->lineage.err) != 0 ||
        find_given_tables(search) != 0)
        return -1;
    for (enum side side = 0; side < SIDES; side++)
        if (queries[side] && find_side_tables(search, &search->sides[side]) != 0)
            return -1;
    return 0;
}

int echo_add_kept(const struct project *project, struct definitions *definitions, const char *query,
                  struct found_tables *kept, struct error *err)
{
    struct search search = {project, {definitions, .err = err}, definitions->connection, definitions->arena};
    const struct side_tables *result = &search.sides[INCREMENTAL];
    struct found_tables written = {0};
    if (start_search(&search, (const char *[SIDES]){query}) != 0)
        return -1;
    bool is_sole = result->stored.count == 1 && !result->reads_sources;
    if (!is_sole &&
        lineage_add_written(&search.lineage, job_script(project, INCREMENTAL, search.arena), &written) != 0)
        return -1;
    LIST_EACH (found, &result->stored)
        if ((is_sole || found_contains(&written, &found->table)) && !found_contains(kept, &found->table))
            LIST_ADD(search.arena, kept, *found);
    return 0;
}

int echo_find(const struct project *project, struct definitions *definitions,
              const char *const queries[SIDES], const struct found_tables *kept, struct inspection *out,
              struct error *err)
{
    struct search search = {project, {definitions, .err = err}, definitions->connection, definitions->arena};
    if (start_search(&search, queries) != 0)
        return -1;
    out->rebuild_reads_sources = is_worked_out_afresh(&search.sides[REBUILD]);
    return compare_sides(&search, kept, out);
}
