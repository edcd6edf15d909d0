#include "verifier/live/inspection.h"

#include "common/base/digest.h"
#include "common/os/file.h"
#include "verifier/sql/essence.h"

#include <stdlib.h>

static void mention_relation(struct mentions *mentions, const struct definitions *definitions,
                             const struct project *project, const char *relation)
{
    struct arena *arena = definitions->arena;
    const struct dialect *dialect = definitions->connection->dialect;
    struct side_spec side = side_in_database(NULL, relation ? relation : "");
    if (side.kind == SIDE_QUERY && side.query.in_file)
        mentions_add_file(mentions, arena, dialect, path_join(arena, project->folder, side.query.text));
    else
        mentions_add_sql(mentions, arena, dialect, relation);
}

static void mention_result(struct mentions *mentions, const struct definitions *definitions,
                           const struct project *one)
{
    for (const struct job_spec *job = one->jobs; job < one->jobs + SIDES; job++) {
        mention_relation(mentions, definitions, one, job->result);
        mention_relation(mentions, definitions, one, job->live);
    }
    mentions_add_sql(mentions, definitions->arena, definitions->connection->dialect, one->where);
}

static struct mentions mentions_of_project(const struct project *project,
                                           const struct definitions *definitions)
{
    struct arena *arena = definitions->arena;
    const struct dialect *dialect = definitions->connection->dialect;
    struct mentions mentions = {0};
    struct strings files = {0};
    for (const struct job_spec *job = project->jobs; job < project->jobs + SIDES; job++)
        mentions_add_job(&mentions, arena, dialect, project, job);
    mention_result(&mentions, definitions, project);
    LIST_EACH (sibling, &project->result.siblings)
        mention_result(&mentions, definitions, sibling);
    mention_relation(&mentions, definitions, project, project->as_of);
    LIST_EACH (source, &project->sources) {
        mention_relation(&mentions, definitions, project, source->name);
        mention_relation(&mentions, definitions, project, source->affects);
    }
    LIST_EACH (file, &project->setup)
        LIST_ADD(arena, &files, path_join(arena, project->folder, *file));
    LIST_EACH (pattern, &project->watch)
        watched_files(project, *pattern, arena, &files);
    LIST_EACH (path, &files)
        mentions_add_file(&mentions, arena, dialect, *path);
    return mentions;
}

static int add_deployed(const struct project *project, struct definitions *definitions, const char *suffix,
                        struct inspection *out, struct error *err)
{
    struct arena *arena = definitions->arena;
    struct mentions mentions = mentions_of_project(project, definitions);
    struct reached reached = {0};
    if (definitions_reach(definitions, &mentions, &reached, err) != 0)
        return -1;
    if (definitions->unseen)
        out->deployment.unseen = definitions->unseen;
    LIST_EACH (definition, &reached) {
        struct buffer essence = {0};
        if (!*(*definition)->text)
            out->trouble = out->deployment.unseen = arena_printf(
                arena,
                "the user may not read the live %s, so neither a change to it nor what it reads is seen",
                (*definition)->label);
        sql_add_essence(&essence, &definitions->connection->dialect->syntax, (*definition)->text);
        LIST_ADD(arena, &out->deployment,
                 (struct deployed_object){arena_printf(arena, "%s%s", (*definition)->label, suffix),
                                          digest_take(arena, &essence)});
    }
    return 0;
}

static int by_name(const void *first, const void *second)
{
    return strcmp(((const struct deployed_object *)first)->name,
                  ((const struct deployed_object *)second)->name);
}

static void sum_up(struct deployment *deployment, struct arena *arena)
{
    struct buffer all = {0};
    if (deployment->count)
        qsort(deployment->items, deployment->count, sizeof *deployment->items, by_name);
    LIST_EACH (object, deployment)
        buffer_printf(&all, "%s %s\n", object->digest, object->name);
    deployment->digest = digest_take(arena, &all);
}

/* One reading of the catalogs, for some of a project's results. */
struct inspector {
    const struct project *results;
    size_t count;
    const struct sides_spec *spec; /* in place of the sides of a lone result; or NULL */
    struct definitions catalogs[SIDES];
    struct found_tables kept;
    struct inspection *out;
    struct error err;
};

static bool is_in_database(const struct inspector *inspector, const struct project *one, enum side side)
{
    const char *url = one->jobs[side].database;
    if (!url || !*url)
        return false;
    if (inspector->spec && one == inspector->results)
        return inspector->spec->sides[side].kind != SIDE_FILE;
    return job_live_relation(&one->jobs[side]) &&
           side_parse(url, job_live_relation(&one->jobs[side])).kind != SIDE_FILE;
}

/* Unless both are open and known to differ, the two databases may be one. */
static bool may_echo(const struct inspector *inspector, const struct project *one)
{
    const struct connection *jobs = inspector->catalogs[INCREMENTAL].connection,
                            *rebuilds = inspector->catalogs[REBUILD].connection;
    if (!is_in_database(inspector, one, INCREMENTAL) || !is_in_database(inspector, one, REBUILD))
        return false;
    return !jobs || !rebuilds || text_same(jobs->database, rebuilds->database);
}

static int resolve_query(struct inspector *inspector, const struct project *one, enum side side,
                         const char **out)
{
    struct definitions *catalog = &inspector->catalogs[side];
    struct relation relation;
    if (relation_resolve(catalog->connection, job_live_relation(&one->jobs[side]), one->folder, NULL,
                         catalog->arena, &relation, &inspector->err) != 0)
        return -1;
    *out = relation.query;
    return 0;
}

static int find_kept(struct inspector *inspector)
{
    LIST_EACH (one, &inspector->results->result.siblings) {
        const char *query;
        if (!is_in_database(inspector, one, INCREMENTAL))
            continue;
        if (resolve_query(inspector, one, INCREMENTAL, &query) != 0 ||
            echo_add_kept(one, &inspector->catalogs[INCREMENTAL], query, &inspector->kept, &inspector->err) !=
                0)
            return -1;
    }
    return 0;
}

static int find_echo(struct inspector *inspector, size_t index)
{
    const struct project *one = &inspector->results[index];
    const char *queries[SIDES];
    if (!inspector->kept.count && find_kept(inspector) != 0)
        return -1;
    for (enum side side = 0; side < SIDES; side++)
        if (resolve_query(inspector, one, side, &queries[side]) != 0)
            return -1;
    return echo_find(one, &inspector->catalogs[INCREMENTAL], queries, &inspector->kept,
                     &inspector->out[index], &inspector->err);
}

/* `status` is that of connecting. After a failure, every result that is left is in doubt. */
static int find_echoes(struct inspector *inspector, int status)
{
    for (size_t i = 0; i < inspector->count; i++) {
        if (!may_echo(inspector, &inspector->results[i]) || (status == 0 && find_echo(inspector, i) == 0))
            continue;
        inspector->out[i].doubt =
            arena_printf(inspector->catalogs->arena,
                         "the live catalog could not be read, so the rebuild may only echo the result: %s",
                         inspector->err.message);
        status = -1;
    }
    return status;
}

/* The rebuild says what a result is, so the job's SQL is asked only where the rebuild's does not tell. */
static int find_feeds(struct inspector *inspector)
{
    static const enum side order[] = {REBUILD, INCREMENTAL};
    for (size_t i = 0; inspector->results->result.name && i < COUNT_OF(order); i++) {
        struct definitions *catalog = &inspector->catalogs[order[i]];
        if (catalog->connection && feeds_find(inspector->results, inspector->count, order[i], catalog,
                                              inspector->out, &inspector->err) != 0)
            return -1;
    }
    return 0;
}

static int read_catalogs(const struct project *project, struct definitions catalogs[SIDES],
                         struct inspection *out, struct error *err)
{
    struct connection *jobs = catalogs[INCREMENTAL].connection, *rebuilds = catalogs[REBUILD].connection;
    bool one_database = jobs && rebuilds && text_same(jobs->database, rebuilds->database), any_tells = false;

    for (enum side side = 0; side < (one_database ? REBUILD : SIDES); side++) {
        if (!catalogs[side].connection || !catalogs[side].connection->dialect->deployed_query)
            continue;
        any_tells = true;
        if (add_deployed(project, &catalogs[side], side == REBUILD ? " of the rebuild" : "", out, err) != 0)
            return -1;
    }
    if (any_tells)
        sum_up(&out->deployment, catalogs->arena);
    return 0;
}

static void inspect(struct inspector *inspector, struct arena *arena)
{
    const struct project *project = inspector->results;
    struct definitions *catalogs = inspector->catalogs;
    const char *urls[SIDES] = {project->jobs[INCREMENTAL].database, project->jobs[REBUILD].database};
    bool one_url = text_same(urls[INCREMENTAL], urls[REBUILD]);
    struct inspection shared = {0};
    int status = 0;
    catalogs[INCREMENTAL].arena = catalogs[REBUILD].arena = arena;
    for (enum side side = 0; status == 0 && side < SIDES; side++) {
        if (side == REBUILD && one_url)
            catalogs[side].connection = catalogs[INCREMENTAL].connection;
        else if (urls[side] && *urls[side])
            status =
                connection_open(urls[side], project->folder, &catalogs[side].connection, &inspector->err);
    }
    if (find_echoes(inspector, status) != 0 ||
        read_catalogs(project, catalogs, &shared, &inspector->err) != 0 || find_feeds(inspector) != 0)
        shared = (struct inspection){
            .trouble = arena_printf(arena, "cannot read the live views, triggers and routines: %s",
                                    inspector->err.message)};
    for (struct inspection *each = inspector->out; each < inspector->out + inspector->count; each++) {
        each->deployment = shared.deployment;
        if (shared.trouble)
            each->trouble = shared.trouble;
    }
    connection_close(catalogs[INCREMENTAL].connection);
    if (!one_url)
        connection_close(catalogs[REBUILD].connection);
}

void live_inspect(const struct project *project, const struct sides_spec *spec, struct arena *arena,
                  struct inspection *out)
{
    *out = (struct inspection){0};
    inspect(&(struct inspector){project, 1, spec, .out = out}, arena);
}

struct inspection *live_inspect_each(const struct project *project, struct arena *arena)
{
    size_t count = project_result_count(project);
    struct inspection *each = ARENA_ARRAY(arena, struct inspection, count);
    inspect(&(struct inspector){project_result(project, 0), count, .out = each}, arena);
    return each;
}

int inspection_refuse_echo(const struct inspection *inspection, struct error *err)
{
    if (!inspection->echo)
        return 0;
    return FAIL(err,
                "Under rebuild.live, name a table or query that comes from the sources alone. If both sides "
                "only read that table, list it under sources, or under rebuild.trusts if it is a lookup.",
                "%s, so the result would agree with itself for ever", inspection->echo);
}

int inspection_refuse_doubt(const struct inspection *inspection, struct error *err)
{
    if (!inspection->doubt)
        return 0;
    return FAIL(err, "Let this user read the catalog, or try again.", "the sides agree, but %s",
                inspection->doubt);
}
