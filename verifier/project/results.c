/* `results`: the tables that one job keeps. */
#include "verifier/project/loader.h"
#include "verifier/sql/words.h"

const struct project *project_find_result(const struct project *project, const char *name)
{
    const struct project_list *results = project->result.name ? &project->result.siblings : &project->results;
    LIST_EACH (each, results)
        if (text_same(each->result.name, name))
            return each;
    return NULL;
}

const struct project *result_through(const struct project *result, const char *column)
{
    LIST_EACH (link, &result->result.through)
        if (text_same_name(link->column, column))
            return project_find_result(result, link->value);
    return NULL;
}

const char *result_column_on(const struct project *result, enum side side, const char *column)
{
    LIST_EACH (pair, &result->rules.map)
        if (side == REBUILD && text_same_name(pair->column, column))
            return pair->value;
    return column;
}

/* Each would be taken for a setting of every result, and is none. */
static int refuse_top_level_keys(const struct loader *loader, const struct node *root)
{
    static const char *const keys[] = {COMPARISON_KEYS}, *const of_sides[] = {"result", "live"};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (node_get(root, keys[i]))
            return FAIL_AT(node_get(root, keys[i]), loader->err, "Move it under the result that it is for.",
                           "a project with results has no %s of its own", keys[i]);
    for (enum side side = 0; side < SIDES; side++) {
        for (size_t i = 0; i < COUNT_OF(of_sides); i++) {
            const struct node *node = node_get(node_get(root, side_names[side]), of_sides[i]);
            if (node)
                return FAIL_AT(node, loader->err, "Move it under the result that it is for.",
                               "a project with results has no %s.%s", side_names[side], of_sides[i]);
        }
    }
    return 0;
}

static int load_relations_of_side(const struct loader *loader, struct project *one, enum side side)
{
    static const char *const keys[] = {"result", "live", NULL};
    const struct node *node = node_get(one->result.node, side_names[side]);
    struct job_spec *job = &one->jobs[side];
    job->result = one->result.name;
    job->result_node = NULL;
    if (!node)
        return 0;
    if (node->kind == NODE_TEXT) {
        job->result_node = node;
        return load_text(loader, one->result.node, side_names[side], USE_ALWAYS, &job->result);
    }
    if (node_expect_keys(node, arena_printf(loader->arena, "a result's %s", side_names[side]), keys,
                         loader->err) != 0)
        return -1;
    return load_relations(loader, node, job);
}

static int load_side(const struct loader *loader, struct project *one, enum side side)
{
    int status = load_relations_of_side(loader, one, side);
    one->jobs[side].result = result_as_side(loader, one, &one->jobs[side]);
    return status;
}

static int load_result(const struct loader *loader, const struct node_entry *entry, struct project *one)
{
    static const char *const keys[] = {COMPARISON_KEYS, "empty_is_null", "decimal",   "date_format",
                                       "incremental",   "rebuild",       "surrogate", "through",
                                       "after",         "at_rest",       NULL};
    const struct node *node = node_is_null(entry->value) ? NULL : entry->value;
    struct result_spec *spec = &one->result;
    *spec = (struct result_spec){entry->key->text, entry->key, node};
    if (node_get(node, "date_format"))
        one->rules.date_formats = (struct column_settings){0};
    if (node_expect_keys(node, arena_printf(loader->arena, "the result %s", spec->name), keys, loader->err) !=
            0 ||
        load_comparison(loader, node, one) != 0 || load_checks(loader, node, one) != 0 ||
        load_side(loader, one, INCREMENTAL) != 0 || load_side(loader, one, REBUILD) != 0 ||
        load_text(loader, node, "surrogate", USE_ALWAYS, &spec->surrogate) != 0 ||
        load_settings(loader, node, "through", &spec->through) != 0 ||
        load_names(loader, node, "after", &spec->after) != 0 ||
        node_read_text(node, "at_rest", &spec->at_rest, loader->err) != 0)
        return -1;
    if (spec->at_rest &&
        (!*spec->at_rest || text_same(spec->at_rest, "true") || text_same(spec->at_rest, "false")))
        return FAIL_AT(node_get(node, "at_rest"), loader->err,
                       "Write at_rest: the calendar changes once a year.", "at_rest takes a reason");
    if (!spec->surrogate)
        return 0;
    if (!one->rules.key.count || names_find(&one->rules.key, spec->surrogate) != NOT_FOUND)
        return FAIL_AT(node_get(node, "surrogate"), loader->err,
                       "Under key, list the columns that name a row on both sides.",
                       "%s has a surrogate, and no key apart from it", spec->name);
    strings_add_once(loader->arena, &one->rules.ignore, spec->surrogate);
    return 0;
}

static int require_result(const struct loader *loader, const struct project *project, const struct node *node,
                          const char *name)
{
    const char **names = ARENA_ARRAY(loader->arena, const char *, project->results.count + 1);
    size_t index;
    for (size_t i = 0; i < project->results.count; i++)
        names[i] = project->results.items[i].result.name;
    if (node_choose(node, name, "the name of a result", names, &index, loader->err) != 0)
        return -1;
    if (project_find_result(project, name))
        return 0;
    return FAIL_AT(node, loader->err, arena_printf(loader->arena, "Write %s.", names[index]),
                   "no result is named %s", name);
}

static int check_links(const struct loader *loader, const struct project *project,
                       const struct result_spec *spec)
{
    const struct node *through = node_get(spec->node, "through");
    LIST_EACH (name, &spec->after)
        if (require_result(loader, project, node_get(spec->node, "after"), *name) != 0)
            return -1;
    LIST_EACH (link, &spec->through) {
        if (require_result(loader, project, through, link->value) != 0)
            return -1;
        if (!project_find_result(project, link->value)->result.surrogate)
            return FAIL_AT(
                through, loader->err,
                "Under that result, name the column that each side makes up, as in surrogate: customer_sk.",
                "%s goes through %s, which has no surrogate", link->column, link->value);
        if (spec->surrogate && text_same_name(link->column, spec->surrogate))
            return FAIL_AT(through, loader->err, "Keep one of the two.",
                           "%s is both the surrogate and under through", link->column);
    }
    return 0;
}

int load_results(const struct loader *loader, struct project *project)
{
    const struct node *map = node_find(project->root, "results");
    if (!map)
        return 0;
    if (map->kind != NODE_MAP || !map->count)
        return FAIL_AT(map, loader->err, "Write results: {daily_revenue: {key: [day], rebuild: daily.sql}}.",
                       "results must name at least one table, each with its settings");
    if (map->count > MOST_RESULTS)
        return FAIL_AT(map, loader->err, "Split it into several projects.",
                       "a project has at most %d results", MOST_RESULTS);
    if (refuse_top_level_keys(loader, project->root) != 0)
        return -1;
    struct project_list results = {0};
    /* So that code which does not look at each result has nothing to compare. */
    project->jobs[INCREMENTAL].result = project->jobs[REBUILD].result = NULL;
    LIST_EACH (entry, map) {
        struct project one = *project;
        if (load_result(loader, entry, &one) != 0)
            return -1;
        LIST_ADD(loader->arena, &results, one);
    }
    project->results = results;
    size_t at_rest = 0;
    LIST_EACH (each, &results)
        at_rest += each->result.at_rest != NULL;
    if (at_rest == results.count)
        return FAIL_AT(map, loader->err, "Take at_rest from the tables that the job changes.",
                       "every result is at_rest, so shadow runs would show nothing");
    LIST_EACH (each, &results)
        if (check_links(loader, project, &each->result) != 0)
            return -1;
    return results_put_in_order(project, loader->arena, loader->err);
}
