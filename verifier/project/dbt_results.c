#include "verifier/project/dbt_results.h"

#include "common/base/text.h"
#include "common/os/file.h"
#include "common/os/interrupt.h"
#include "connectors/scratch_name.h"
#include "verifier/dbt/files.h"
#include "verifier/dbt/snapshot.h"
#include "verifier/project/loader.h"
#include "verifier/sql/words.h"

struct completion {
    struct project *project;
    const struct dbt_graph *graph;
    bool is_for_sandbox;
    struct arena *arena;
    struct error *err;
};

static const char *without_quotes(struct arena *arena, const char *name)
{
    struct buffer bare = {0};
    for (; *name; name++)
        if (*name != '"' && *name != '`')
            buffer_add_char(&bare, *name);
    return arena_take(arena, &bare);
}

bool project_sends_to(const struct project *project, const struct dbt_node *node, struct arena *arena)
{
    const struct dbt_spec *dbt = &project->jobs[INCREMENTAL].dbt;
    const char *full = arena_printf(arena, "%s.%s", node->schema, node->table);
    bool needs_no_schema = text_same(node->schema, dbt->target ? SCRATCH_NAME : dbt->schema);
    LIST_EACH (source, &project->sources) {
        const char *name = without_quotes(arena, source->name);
        if (text_same_name(name, full) || (needs_no_schema && text_same_name(name, node->table)))
            return true;
    }
    return false;
}

struct strings dbt_key_columns(struct arena *arena, const struct dbt_node *node)
{
    struct strings parts = {0}, columns = {0};
    LIST_EACH (item, &node->unique_key)
        text_split_list(arena, *item, &parts);
    LIST_EACH (part, &parts) {
        bool is_quoted = strchr("\"`", **part) && strchr(*part + 1, **part) == *part + strlen(*part) - 1;
        if (!is_quoted && strpbrk(*part, " ()|+-*/:'."))
            return (struct strings){0};
        LIST_ADD(arena, &columns, without_quotes(arena, *part));
    }
    return columns;
}

/* Under the check strategy, the other columns go stale on purpose. */
static void complete_snapshot(const struct completion *completion, struct project *one,
                              const struct dbt_node *node)
{
    struct arena *arena = completion->arena;
    struct strings own = snapshot_own_columns(arena, node);
    strings_add_copies(arena, &own, &one->rules.ignore_if_present);
    one->rules.ignore_if_present = own;
    if (!one->rules.columns.count)
        LIST_EACH (column, &node->snapshot.checked)
            LIST_ADD(arena, &one->rules.columns, without_quotes(arena, *column));
    if (!completion->is_for_sandbox || !node->unique_key.count)
        return;
    struct check_specs checks = {0};
    LIST_EACH (check, &one->checks)
        LIST_ADD(arena, &checks, *check);
    LIST_ADD(
        arena, &checks,
        (struct check_spec){CHECK_EMPTY, "versions do not overlap", .text = snapshot_overlaps(arena, node)});
    one->checks = checks;
}

static const char *relation_on(const struct completion *completion, const struct dbt_node *node,
                               enum side side)
{
    if (node->kind != DBT_SNAPSHOT)
        return dbt_relation(completion->arena, node, "");
    return side == REBUILD ? snapshot_rebuilt_rows(completion->arena, node)
                           : snapshot_current_rows(completion->arena, node);
}

/* What the project file says stands. */
static void complete_result(const struct completion *completion, struct project *one,
                            const struct dbt_node *node)
{
    const struct dbt_spec *dbt = &one->jobs[INCREMENTAL].dbt;
    one->result.file = dbt_path_of(dbt, &completion->graph->manifest, node->package, node->file, one->folder,
                                   completion->arena);
    if (!one->jobs[INCREMENTAL].result_node)
        one->jobs[INCREMENTAL].result = relation_on(completion, node, INCREMENTAL);
    if (!one->jobs[REBUILD].result_node && one->jobs[REBUILD].dbt.mirrors_job)
        one->jobs[REBUILD].result = one->jobs[INCREMENTAL].result_node
                                        ? one->jobs[INCREMENTAL].result
                                        : relation_on(completion, node, REBUILD);
    if (!one->rules.key.count && !one->rules.columns.count) {
        struct strings key = dbt_key_columns(completion->arena, node);
        if (!names_overlap(&key, &one->rules.ignore) && !names_overlap(&key, &one->rules.ignore_if_present))
            one->rules.key = key;
    }
    if (node->kind == DBT_SNAPSHOT && !one->jobs[INCREMENTAL].result_node)
        complete_snapshot(completion, one, node);
}

static const struct dbt_node *selected_as(const struct dbt_graph *graph, const char *label)
{
    LIST_EACH (node, &graph->selected)
        if (text_same((*node)->label, label))
            return *node;
    return NULL;
}

static int complete_results(const struct completion *completion)
{
    struct project *project = completion->project;
    struct arena *arena = completion->arena;
    project->results.items =
        arena_copy(arena, project->results.items, project->results.count * sizeof *project->results.items);
    project->results.capacity = project->results.count;
    LIST_EACH (one, &project->results) {
        const struct dbt_node *node = selected_as(completion->graph, one->result.name);
        for (enum side side = 0; side < SIDES; side++)
            one->jobs[side].dbt = project->jobs[side].dbt;
        if (!node)
            continue;
        complete_result(completion, one, node);
        struct dbt_nodes above = dbt_ancestors(completion->graph, node, arena);
        LIST_EACH (ancestor, &above)
            if (selected_as(completion->graph, (*ancestor)->label) == *ancestor &&
                project_find_result(project, (*ancestor)->label))
                strings_add_once(arena, &one->result.after, (*ancestor)->label);
    }
    return results_put_in_order(project, arena, completion->err);
}

/* Only `ignore` can be meant for them all. */
static int refuse_settings_of_one(const struct completion *completion)
{
    static const char *const keys[] = {COMPARISON_KEYS};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        const struct node *node = node_get(completion->project->root, keys[i]);
        if (node && !text_same(keys[i], "ignore"))
            return FAIL_AT(
                node, completion->err, "Put it under the model's name in results, or name one result.",
                "each model that dbt keeps is a result, so the project has no %s of its own", keys[i]);
    }
    return 0;
}

static int add_kept_nodes(const struct completion *completion)
{
    struct project *project = completion->project;
    struct project_list results = {0};
    if (refuse_settings_of_one(completion) != 0)
        return -1;
    project->jobs[INCREMENTAL].result = project->jobs[REBUILD].result = NULL;
    LIST_EACH (node, &completion->graph->selected) {
        struct project one = *project;
        if (!dbt_is_kept(*node) || project_sends_to(project, *node, completion->arena))
            continue;
        if (selected_as(completion->graph, (*node)->label) != *node)
            return FAIL(completion->err, "Select one of the two.", "two packages have a model named %s",
                        (*node)->label);
        one.result = (struct result_spec){(*node)->label, project->root};
        one.rules.ignore_if_present = one.rules.ignore;
        one.rules.ignore = (struct strings){0};
        one.jobs[REBUILD].result = dbt_relation(completion->arena, *node, "");
        LIST_ADD(completion->arena, &results, one);
    }
    if (!results.count || results.count > MOST_RESULTS)
        return FAIL(completion->err, "Select from 1 to 1,024 of them, or name a result.",
                    "\"%s\" selects %zu incremental models and snapshots",
                    project->jobs[INCREMENTAL].dbt.select, results.count);
    project->results = results;
    return complete_results(completion);
}

static bool names_own_result(const struct project *project)
{
    const struct job_spec *job = &project->jobs[INCREMENTAL];
    return job->result_node || job->live_node;
}

/* The model that `select` names alone, or that `result` is. */
static const struct dbt_node *only_result(const struct completion *completion)
{
    const struct job_spec *job = &completion->project->jobs[INCREMENTAL];
    LIST_EACH (node, &completion->graph->selected) {
        const char *relation = dbt_relation(completion->arena, *node, "");
        bool is_named = completion->graph->selected.count == 1 && text_same((*node)->name, job->dbt.select);
        if (job->result_node ? text_same(job->result, relation) : is_named)
            return *node;
    }
    return NULL;
}

static int complete(const struct completion *completion)
{
    struct project *project = completion->project;
    if (project->results.count)
        return complete_results(completion);
    const struct dbt_node *node = only_result(completion);
    if (node)
        complete_result(completion, project, node);
    return node || names_own_result(project) ? 0 : add_kept_nodes(completion);
}

static bool needs_graph(const struct project *project, const struct dbt_spec *dbt, unsigned uses)
{
    /* Only the manifest can show that a target keeps to the scratch schemas. */
    if (uses & USE_SANDBOX)
        return !project->jobs[INCREMENTAL].result || dbt->target;
    return !project_result(project, 0)->jobs[INCREMENTAL].result && !names_own_result(project);
}

static int load_graph(struct project *project, enum side side, const struct dbt_context *context,
                      struct arena *arena, struct error *err)
{
    struct dbt_spec *dbt = &project->jobs[side].dbt;
    struct dbt_graph *graph = ARENA_NEW(arena, struct dbt_graph);
    const struct dbt_question question = {
        dbt, project->folder, context->sandbox ? context->sandbox : project->sandbox,
        path_join(arena, context->state, "dbt"), !(context->uses & USE_SANDBOX)};
    if (dbt_graph_load(&question, arena, graph, err) == 0) {
        dbt->graph = graph;
        return 0;
    }
    dbt->why_no_graph = arena_text(arena, err->message);
    return needs_graph(project, dbt, context->uses) || interrupt_pending() ? FAIL_IN(err, "%s", project->path)
                                                                           : 0;
}

int project_consult_dbt(struct project *project, const struct dbt_context *context, struct arena *arena,
                        struct error *err)
{
    struct dbt_spec *job = &project->jobs[INCREMENTAL].dbt, *rebuild = &project->jobs[REBUILD].dbt;
    if (!job->select && !rebuild->select)
        return 0;
    project->as_written = arena_copy(arena, project, sizeof *project);
    if (job->select && load_graph(project, INCREMENTAL, context, arena, err) != 0)
        return -1;
    if (rebuild->mirrors_job)
        rebuild->graph = job->graph;
    else if (rebuild->select && load_graph(project, REBUILD, context, arena, err) != 0)
        return -1;
    if (!job->graph)
        return 0;
    return complete(&(struct completion){project, job->graph, context->uses & USE_SANDBOX, arena, err});
}
