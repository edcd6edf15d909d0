/* Which results are made from which, by `through`, `after` and the SQL; and so their order. */
#include "common/os/file.h"
#include "verifier/diff/side.h"
#include "verifier/project/loader.h"
#include "verifier/sql/statements.h"
#include "verifier/sql/tables.h"
#include "verifier/sql/words.h"

/* The engine need not be known, and a wrong reading costs only a link. */
static const struct dialect any_engine = {.name_quote = '"', .syntax = POSTGRES_SYNTAX};

/* Tables go by their names without a schema, so a rebuild's rb.sales is the job's sales. */
struct feed {
    const char *from, *to;
};

struct survey {
    const struct project *project;
    struct arena *arena;
    struct {
        LIST_FIELDS(struct feed);
    } feeds;
    struct strings scratch; /* views, and tables that are made from a query: what feeds them passes through */
    struct strings *tables; /* of each result */
};

static struct strings tables_read(struct arena *arena, const char *sql)
{
    struct table_references references = {0};
    struct strings names = {0};
    sql_find_tables(arena, &any_engine, sql, &references);
    LIST_EACH (reference, &references)
        strings_add_once(arena, &names, sql_bare_name(arena, &any_engine, reference->name));
    return names;
}

/* From what follows CREATE VIEW. */
static const char *name_of_view(struct arena *arena, const char *sql)
{
    static const char *const ends[] = {"as", "with", "using", "(", NULL};
    struct sql_token name = {.text = ""};
    for (struct sql_token token;
         (token = sql_next(&any_engine, &sql)).kind != SQL_END && !sql_is_any(token, ends);)
        name = token;
    return arena_copy(arena, name.text, name.size);
}

static void survey_script(struct survey *survey, const char *script);

static void survey_statement(struct survey *survey, const char *sql)
{
    struct strings written = {0}, read = tables_read(survey->arena, sql);
    const char *rest = sql;
    bool creates = false;
    for (struct sql_token token; (token = sql_next(&any_engine, &rest)).kind != SQL_END;) {
        const char *body = sql_body_of(survey->arena, token);
        creates |= sql_is(token, "create");
        if (creates && sql_is(token, "view"))
            strings_add_once(survey->arena, &written, name_of_view(survey->arena, rest));
        if (body)
            survey_script(survey, body);
    }
    sql_find_written(survey->arena, &any_engine, sql, &written);
    LIST_EACH (name, &written) {
        const char *table = sql_bare_name(survey->arena, &any_engine, *name);
        if (creates && read.count)
            strings_add_once(survey->arena, &survey->scratch, table);
        LIST_EACH (source, &read)
            LIST_ADD(survey->arena, &survey->feeds, (struct feed){*source, table});
    }
}

/* It splits at every semicolon, so that the statements in a trigger or a block stand alone. */
static void survey_script(struct survey *survey, const char *script)
{
    const char *start = script;
    struct sql_token token;
    do {
        token = sql_next(&any_engine, &script);
        if (token.kind != SQL_END && !sql_is(token, ";"))
            continue;
        survey_statement(survey, arena_copy(survey->arena, start, (size_t)(script - start)));
        start = script;
    } while (token.kind != SQL_END);
}

/* A file that cannot be read is an error for the command that needs it. */
static const char *text_of_file(const struct survey *survey, const char *file)
{
    struct error ignored;
    const char *path = path_join(survey->arena, survey->project->folder, file), *text;
    return file_read_text(survey->arena, path, LARGEST_SQL_READ, &text, &ignored) == 0 ? text : "";
}

static void survey_relation(struct survey *survey, size_t index, enum side side, const char *relation)
{
    struct side_spec spec = side_parse(NULL, relation);
    struct strings *own = &survey->tables[index];
    if (spec.kind == SIDE_TABLE)
        strings_add_once(survey->arena, own, sql_bare_name(survey->arena, &any_engine, spec.table));
    if (spec.kind != SIDE_QUERY)
        return;
    struct strings read = tables_read(
        survey->arena, spec.query.in_file ? text_of_file(survey, spec.query.text) : spec.query.text);
    LIST_EACH (table, &read) {
        LIST_ADD(survey->arena, &survey->feeds, (struct feed){*table, own->items[0]});
        if (side == INCREMENTAL && read.count == 1)
            strings_add_once(survey->arena, own, *table);
    }
}

static struct survey survey_project(const struct project *project, struct arena *arena)
{
    const struct strings *scripts[] = {&project->setup, &project->jobs[INCREMENTAL].run,
                                       &project->jobs[REBUILD].run};
    struct survey survey = {project, arena,
                            .tables = ARENA_ARRAY(arena, struct strings, project->results.count)};
    for (size_t i = 0; i < COUNT_OF(scripts); i++)
        LIST_EACH (file, scripts[i])
            survey_script(&survey, text_of_file(&survey, *file));
    for (size_t i = 0; i < project->results.count; i++) {
        const struct project *one = &project->results.items[i];
        LIST_ADD(arena, &survey.tables[i], one->result.name);
        for (enum side side = 0; side < SIDES; side++)
            survey_relation(&survey, i, side, one->jobs[side].result);
    }
    return survey;
}

/* The tables that the SQL makes a result from. A table of positions is written from all and read by all, so
 * only scratch is followed further. */
static struct strings inputs_of(const struct survey *survey, size_t index)
{
    struct strings inputs = {0}, followed = {0};
    strings_add_copies(survey->arena, &followed, &survey->tables[index]);
    for (size_t i = 0; i < followed.count; i++) {
        LIST_EACH (feed, &survey->feeds) {
            if (!text_same_name(feed->to, followed.items[i]))
                continue;
            strings_add_once(survey->arena, &inputs, feed->from);
            if (names_find(&survey->scratch, feed->from) != NOT_FOUND)
                strings_add_once(survey->arena, &followed, feed->from);
        }
    }
    return inputs;
}

/* Whether each result is made from each other, directly or not. */
struct graph {
    size_t count;
    bool *cells;
};

static bool *made_from(const struct graph *graph, size_t later, size_t earlier)
{
    return &graph->cells[later * graph->count + earlier];
}

/* False if that would close a circle. */
static bool link_results(const struct graph *graph, size_t later, size_t earlier)
{
    if (later == earlier || *made_from(graph, earlier, later))
        return false;
    for (size_t below = 0; below < graph->count; below++) {
        if (below != later && !*made_from(graph, below, later))
            continue;
        for (size_t above = 0; above < graph->count; above++)
            *made_from(graph, below, above) |= above == earlier || *made_from(graph, earlier, above);
    }
    return true;
}

static size_t index_of(const struct project *project, const char *name)
{
    return (size_t)(project_find_result(project, name) - project->results.items);
}

static int require_order(const struct project *project, const struct graph *graph, size_t later,
                         const char *earlier, struct error *err)
{
    const struct result_spec *spec = &project->results.items[later].result;
    if (link_results(graph, later, index_of(project, earlier)))
        return 0;
    return FAIL_AT(spec->name_node, err, "Take one after or through out.",
                   "%s comes both before and after %s", spec->name, earlier);
}

/* Two tables may well refer to each other, or one to itself, unless the reference is part of its key. */
static int link_as_declared(const struct project *project, const struct graph *graph, struct error *err)
{
    for (size_t i = 0; i < graph->count; i++) {
        const struct project *one = &project->results.items[i];
        LIST_EACH (name, &one->result.after)
            if (require_order(project, graph, i, *name, err) != 0)
                return -1;
        LIST_EACH (link, &one->result.through)
            if (names_find(&one->rules.key, link->column) != NOT_FOUND &&
                require_order(project, graph, i, link->value, err) != 0)
                return -1;
    }
    for (size_t i = 0; i < graph->count; i++)
        LIST_EACH (link, &project->results.items[i].result.through)
            link_results(graph, i, index_of(project, link->value));
    return 0;
}

/* Where the SQL makes each of two from the other, it tells nothing. */
static void link_as_sql_says(const struct project *project, const struct graph *graph, struct arena *arena)
{
    struct survey survey = survey_project(project, arena);
    struct strings *inputs = ARENA_ARRAY(arena, struct strings, graph->count);
    for (size_t i = 0; i < graph->count; i++)
        inputs[i] = inputs_of(&survey, i);
    for (size_t later = 0; later < graph->count; later++)
        for (size_t earlier = 0; earlier < graph->count; earlier++)
            if (names_overlap(&inputs[later], &survey.tables[earlier]) &&
                !names_overlap(&inputs[earlier], &survey.tables[later]))
                link_results(graph, later, earlier);
}

/* The first in the list whose inputs have all been placed. */
static size_t next_in_order(const struct graph *graph, const bool *placed)
{
    for (size_t i = 0; i < graph->count; i++) {
        bool is_ready = !placed[i];
        for (size_t other = 0; other < graph->count; other++)
            is_ready &= placed[other] || !*made_from(graph, i, other);
        if (is_ready)
            return i;
    }
    return NOT_FOUND;
}

static struct project_list in_order(const struct project *project, const struct graph *graph,
                                    struct arena *arena)
{
    struct project_list ordered = {0};
    bool *placed = ARENA_ARRAY(arena, bool, graph->count);
    for (size_t next; (next = next_in_order(graph, placed)) != NOT_FOUND; placed[next] = true) {
        struct project one = project->results.items[next];
        one.result.upstream = (struct strings){0};
        LIST_EACH (earlier, &ordered)
            if (*made_from(graph, next, index_of(project, earlier->result.name)))
                LIST_ADD(arena, &one.result.upstream, earlier->result.name);
        LIST_ADD(arena, &ordered, one);
    }
    LIST_EACH (each, &ordered)
        each->result.siblings = ordered;
    return ordered;
}

int results_put_in_order(struct project *project, struct arena *arena, struct error *err)
{
    struct arena scratch = {0};
    size_t count = project->results.count;
    struct graph graph = {count, ARENA_ARRAY(&scratch, bool, count *count)};
    int status = link_as_declared(project, &graph, err);
    if (status == 0) {
        link_as_sql_says(project, &graph, &scratch);
        project->results = in_order(project, &graph, arena);
    }
    arena_free(&scratch);
    return status;
}
