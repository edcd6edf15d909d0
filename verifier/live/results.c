#include "verifier/live/dimensions.h"
#include "verifier/project/foreign_keys.h"

int live_results_blame(const struct project *one, struct error *err)
{
    return one->result.name ? FAIL_IN(err, "%s", one->result.name) : -1;
}

static int connect_side(const struct project *project, enum side side, struct connection **out,
                        struct error *err)
{
    LIST_EACH (one, &project->results) {
        struct sides_spec spec = {0};
        if (live_side(one, side, &spec, err) != 0)
            return -1;
        if (spec.sides[side].kind == SIDE_FILE || *out)
            continue;
        if (connection_open(spec.sides[side].url, project->folder, out, err) != 0)
            return FAIL_IN(err, "%s side", side_names[side]);
    }
    return 0;
}

static int follow_foreign_keys(const struct project *project, struct connection *connection,
                               struct arena *arena, const struct project **out, struct error *err)
{
    struct project *followed = ARENA_NEW(arena, struct project);
    *out = project;
    if (!connection || !project_has_surrogates(project))
        return 0;
    if (project_follow_foreign_keys(project, connection, IN_PRODUCTION, arena, followed, err) != 0)
        return -1;
    *out = followed;
    return 0;
}

int live_project(const struct project *project, struct arena *arena, const struct project **out,
                 struct error *err)
{
    struct connection *connection = NULL;
    *out = project;
    int status = project_has_surrogates(project) ? connect_side(project, INCREMENTAL, &connection, err) : 0;
    if (status == 0)
        status = follow_foreign_keys(project, connection, arena, out, err);
    connection_close(connection);
    return status;
}

static int describe_sides(const struct live_results *results, const struct project *one,
                          struct sides_spec *out, struct error *err)
{
    if (live_sides(one, out, err) != 0)
        return -1;
    out->csv = results->csv;
    for (enum side side = 0; side < SIDES; side++)
        out->lent[side] = results->connections[side];
    return 0;
}

struct side_query {
    const struct project *one;
    const char *label, *query;
};

struct side_queries {
    LIST_FIELDS(struct side_query);
};

static int blame_query(const struct side_query *query, enum side side, struct error *err)
{
    side_blame(side, query->label, err);
    return live_results_blame(query->one, err);
}

static int add_query(const struct live_results *results, const struct project *one, enum side side,
                     const char *where, struct side_queries *out, struct error *err)
{
    struct sides_spec spec;
    struct sides sides = {0};
    if (describe_sides(results, one, &spec, err) != 0)
        return -1;
    if (spec.sides[side].kind == SIDE_FILE)
        return 0;
    spec.where = where;
    int status = sides_resolve_one(&spec, side, results->arena, &sides, err);
    const struct side_query query = {one, sides.inputs[side].label, sides.relations[side].query};
    LIST_ADD(results->arena, out, query);
    return status == 0 ? 0 : blame_query(&query, side, err);
}

static int list_queries(const struct live_results *results, enum side side, struct side_queries *out,
                        struct error *err)
{
    LIST_EACH (one, &results->project->results) {
        if (add_query(results, one, side, one->where, out, err) != 0)
            return -1;
        if (one->where && one->result.surrogate && add_query(results, one, side, NULL, out, err) != 0)
            return -1;
    }
    return 0;
}

/* It is only planned, so that the engine locks all that the queries read. */
static const char *reading_all(struct arena *arena, const struct side_queries *queries)
{
    struct buffer sql = {0};
    LIST_EACH (each, queries)
        buffer_printf(&sql, "%sSELECT lockstep_side IS NULL FROM (%s\n) lockstep_side",
                      sql.size ? " UNION ALL " : "", each->query);
    return arena_take(arena, &sql);
}

/* The engine refused them together, so its error is best had from the one at fault. */
static int find_faulty(struct connection *connection, const struct side_queries *queries, enum side side,
                       struct error *err)
{
    struct error own;
    if (connection->ops->recover && connection->ops->recover(connection, &own) != 0)
        return -1;
    LIST_EACH (each, queries) {
        struct cursor *cursor;
        if (connection_query(connection, each->query, &cursor, &own) != 0) {
            *err = own;
            return blame_query(each, side, err);
        }
        cursor_close(cursor);
    }
    return -1;
}

/* Connectors give snapshots to pairs, so a side that is alone in its database is paired with a spare. */
static int hold_alone(const struct live_results *results, enum side side, const struct side_queries *queries,
                      struct error *err)
{
    const struct project *project = results->project;
    struct connection *pair[2] = {results->connections[side]};
    if (!pair[0] || !pair[0]->ops->share_snapshot)
        return 0;
    if (connection_open(project->jobs[side].database, project->folder, &pair[1], err) != 0)
        return -1;
    const char *all = reading_all(results->arena, queries);
    int outcome = pair[0]->ops->share_snapshot(pair, (const char *[]){all, "SELECT 1"}, err);
    connection_close(pair[1]);
    return outcome > 0 ? find_faulty(pair[0], queries, side, err) : outcome;
}

static int hold_snapshots(struct live_results *results, struct error *err)
{
    struct connection **pair = results->connections;
    struct side_queries queries[SIDES] = {0};
    for (enum side side = 0; side < SIDES; side++)
        if (list_queries(results, side, &queries[side], err) != 0)
            return -1;
    bool can_share = pair[INCREMENTAL] && pair[REBUILD] && pair[INCREMENTAL]->ops->share_snapshot &&
                     text_same(pair[INCREMENTAL]->database, pair[REBUILD]->database);
    if (!can_share) {
        if (hold_alone(results, INCREMENTAL, &queries[INCREMENTAL], err) != 0)
            return -1;
        return hold_alone(results, REBUILD, &queries[REBUILD], err);
    }
    const char *all[SIDES] = {reading_all(results->arena, &queries[INCREMENTAL]),
                              reading_all(results->arena, &queries[REBUILD])};
    int outcome = pair[INCREMENTAL]->ops->share_snapshot(pair, all, err);
    if (outcome <= 0)
        return outcome;
    enum side side = (enum side)(outcome - 1);
    return find_faulty(pair[side], &queries[side], side, err);
}

int live_results_open(const struct project *project, struct arena *arena, struct live_results *out,
                      struct error *err)
{
    *out = (struct live_results){
        .project = project,
        .arena = arena,
        .dimensions = ARENA_ARRAY(arena, struct dimension_pair, project_result_count(project))};
    for (enum side side = 0; side < SIDES; side++)
        if (connect_side(project, side, &out->connections[side], err) != 0)
            return -1;
    if (follow_foreign_keys(project, out->connections[INCREMENTAL], arena, &out->project, err) != 0)
        return -1;
    return hold_snapshots(out, err);
}

void live_results_close(struct live_results *results)
{
    for (enum side side = 0; side < SIDES; side++) {
        connection_close(results->connections[side]);
        results->connections[side] = NULL;
    }
}

int live_results_resolve(struct live_results *results, const struct project *one, struct sides *out,
                         struct error *err)
{
    struct sides_spec spec;
    *out = (struct sides){0};
    if (describe_sides(results, one, &spec, err) != 0)
        return -1;
    return sides_resolve(&spec, results->arena, out, err);
}

static int require_links(const struct project *one, enum side side, const struct diff_input *input,
                         struct error *err)
{
    LIST_EACH (link, &one->result.through) {
        const char *name = result_column_on(one, side, link->column);
        if (columns_find(input->cursor->columns, input->cursor->column_count, name) == NOT_FOUND)
            return FAIL(err, "Check through in the project file.", "%s side (%s): it has no column named %s",
                        side_names[side], input->label, name);
    }
    return 0;
}

int live_results_start(struct live_results *results, const struct project *one, struct sides *sides,
                       struct error *err)
{
    if (live_results_read_dimensions(results, one, err) != 0 || sides_start(sides, err) != 0)
        return -1;
    for (enum side side = 0; one->result.through.count && side < SIDES; side++) {
        struct diff_input *input = &sides->inputs[side];
        if (require_links(one, side, input, err) != 0)
            return -1;
        input->cursor = live_results_translate(results, one, side, input->cursor);
        input->is_rewritten = true;
    }
    return 0;
}
