#include "verifier/project/foreign_keys.h"

#include "verifier/diff/side.h"
#include "verifier/project/loader.h"
#include "verifier/sql/words.h"

bool project_has_surrogates(const struct project *project)
{
    LIST_EACH (each, &project->results)
        if (each->result.surrogate)
            return true;
    return false;
}

struct catalog {
    struct connection *connection;
    struct arena *arena;
    struct error *err;
};

/* One that is not there is left without an identity, for whatever reads it to complain of. */
static int describe(const struct catalog *catalog, const char *name, struct table *out)
{
    catalog->connection->failure = FAILURE_STATEMENT;
    if (connection_describe(catalog->connection, name, catalog->arena, out, catalog->err) == 0)
        return 0;
    *out = (struct table){0};
    return catalog->connection->failure == FAILURE_LINK ? -1 : 0;
}

static bool is_settled(const struct project *one, const char *column)
{
    const struct diff_rules *rules = &one->rules;
    bool is_left_out = rules->columns.count && names_find(&rules->columns, column) == NOT_FOUND &&
                       names_find(&rules->key, column) == NOT_FOUND;
    return is_left_out || names_find(&rules->ignore, column) != NOT_FOUND || result_through(one, column);
}

static int follow_key(const struct catalog *catalog, const struct foreign_key *key,
                      const struct table *tables, struct project *one)
{
    const struct project_list *results = &one->result.siblings;
    struct table parent;
    if (key->columns.count != 1 || is_settled(one, key->columns.items[0]))
        return 0;
    if (describe(catalog, key->parent, &parent) != 0)
        return -1;
    const struct strings *named = key->parent_columns.count && key->parent_columns.items[0]
                                      ? &key->parent_columns
                                      : &parent.primary_key;
    for (size_t i = 0; parent.identity && named->count == 1 && i < results->count; i++) {
        const struct result_spec *target = &results->items[i].result;
        if (!target->surrogate || !text_same(tables[i].identity, parent.identity) ||
            !text_same_name(named->items[0], target->surrogate))
            continue;
        struct column_settings through = {0};
        LIST_EACH (link, &one->result.through)
            LIST_ADD(catalog->arena, &through, *link);
        LIST_ADD(catalog->arena, &through, (struct column_setting){key->columns.items[0], target->name});
        one->result.through = through;
        break;
    }
    return 0;
}

int project_follow_foreign_keys(const struct project *project, struct connection *connection,
                                enum result_place place, struct arena *arena, struct project *out,
                                struct error *err)
{
    const struct catalog catalog = {connection, arena, err};
    size_t count = project->results.count;
    struct table *tables = ARENA_ARRAY(arena, struct table, count + 1);
    struct project_list results = {0};
    if (!project_has_surrogates(project)) {
        *out = *project;
        return 0;
    }
    for (size_t i = 0; i < count; i++) {
        const struct job_spec *job = &project->results.items[i].jobs[INCREMENTAL];
        struct side_spec side =
            side_parse(NULL, place == IN_PRODUCTION ? job_live_relation(job) : job->result);
        if (side.kind == SIDE_TABLE && describe(&catalog, side.table, &tables[i]) != 0)
            return -1;
        LIST_ADD(arena, &results, project->results.items[i]);
    }
    for (size_t i = 0; i < count; i++)
        LIST_EACH (key, &tables[i].foreign_keys)
            if (follow_key(&catalog, key, tables, &results.items[i]) != 0)
                return -1;
    *out = *project;
    out->results = results;
    return results_put_in_order(out, arena, err);
}
