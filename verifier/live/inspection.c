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

static struct mentions mentions_of_project(const struct project *project,
                                           const struct definitions *definitions)
{
    struct arena *arena = definitions->arena;
    const struct dialect *dialect = definitions->connection->dialect;
    struct mentions mentions = {0};
    struct strings files = {0};
    for (const struct job_spec *job = project->jobs; job < project->jobs + SIDES; job++) {
        mentions_add_job(&mentions, arena, dialect, project, job);
        mention_relation(&mentions, definitions, project, job->result);
        mention_relation(&mentions, definitions, project, job->live);
    }
    mention_relation(&mentions, definitions, project, project->as_of);
    mentions_add_sql(&mentions, arena, dialect, project->where);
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

static bool is_in_database(const struct project *project, const struct sides_spec *spec, enum side side)
{
    const char *url = project->jobs[side].database;
    return spec->sides[side].kind != SIDE_FILE && url && *url;
}

/* Unless both are open and known to differ, the two databases may be one. */
static bool may_echo(const struct project *project, const struct sides_spec *spec,
                     const struct definitions catalogs[SIDES])
{
    const struct connection *jobs = catalogs[INCREMENTAL].connection,
                            *rebuilds = catalogs[REBUILD].connection;
    if (!is_in_database(project, spec, INCREMENTAL) || !is_in_database(project, spec, REBUILD))
        return false;
    return !jobs || !rebuilds || text_same(jobs->database, rebuilds->database);
}

static int find_echo(const struct project *project, struct definitions catalogs[SIDES],
                     struct inspection *out, struct error *err)
{
    const char *queries[SIDES];
    for (enum side side = 0; side < SIDES; side++) {
        const struct job_spec *job = &project->jobs[side];
        struct relation relation;
        if (relation_resolve(catalogs[side].connection, job->live ? job->live : job->result, project->folder,
                             NULL, catalogs[side].arena, &relation, err) != 0)
            return -1;
        queries[side] = relation.query;
    }
    return echo_find(project, &catalogs[INCREMENTAL], queries, out, err);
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

void live_inspect(const struct project *project, const struct sides_spec *spec, struct arena *arena,
                  struct inspection *out)
{
    struct definitions catalogs[SIDES] = {{.arena = arena}, {.arena = arena}};
    const char *urls[SIDES] = {project->jobs[INCREMENTAL].database, project->jobs[REBUILD].database};
    bool one_url = text_same(urls[INCREMENTAL], urls[REBUILD]);
    struct error err;
    int status = 0;
    *out = (struct inspection){0};
    for (enum side side = 0; status == 0 && side < SIDES; side++) {
        if (side == REBUILD && one_url)
            catalogs[side].connection = catalogs[INCREMENTAL].connection;
        else if (urls[side] && *urls[side])
            status = connection_open(urls[side], project->folder, &catalogs[side].connection, &err);
    }
    if (may_echo(project, spec, catalogs) && (status != 0 || find_echo(project, catalogs, out, &err) != 0)) {
        out->doubt = arena_printf(
            arena, "the live catalog could not be read, so the rebuild may only echo the result: %s",
            err.message);
        status = -1;
    }
    if (status != 0 || read_catalogs(project, catalogs, out, &err) != 0) {
        out->deployment = (struct deployment){0};
        out->trouble =
            arena_printf(arena, "cannot read the live views, triggers and routines: %s", err.message);
    }
    connection_close(catalogs[INCREMENTAL].connection);
    if (!one_url)
        connection_close(catalogs[REBUILD].connection);
}

int inspection_refuse_echo(const struct inspection *inspection, struct error *err)
{
    if (!inspection->echo)
        return 0;
    return FAIL(err,
                "Under rebuild.live, name a table or query that comes from the sources alone. If both sides "
                "only read that table, list it under sources or rebuild.trusts.",
                "%s, so the result would agree with itself for ever", inspection->echo);
}

int inspection_refuse_doubt(const struct inspection *inspection, struct error *err)
{
    if (!inspection->doubt)
        return 0;
    return FAIL(err, "Let this user read the catalog, or try again.", "the sides agree, but %s",
                inspection->doubt);
}
