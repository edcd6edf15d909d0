#include "verifier/test/rig/dbt_plan.h"

#include "common/base/text.h"
#include "verifier/dbt/run.h"
#include "verifier/project/dbt_results.h"

struct planner {
    const struct project *project;
    const struct dbt_spec *dbt;
    const struct dbt_nodes *existing;
    struct arena *arena;
    struct dbt_plan *plan;
};

static bool is_result(const struct planner *planner, const struct dbt_node *node)
{
    const struct project *project = planner->project;
    return project->results.count ? project_find_result(project, node->label) != NULL
                                  : text_same(planner->dbt->select, node->name);
}

/* The setup may stand in for a seed or a snapshot. Any other seed is loaded, whether it is selected or not.
 */
static bool is_built(const struct planner *planner, const struct dbt_node *node)
{
    if (node->kind == DBT_SOURCE || project_sends_to(planner->project, node, planner->arena))
        return false;
    if (node->kind != DBT_MODEL && dbt_nodes_hold(planner->existing, node) && !is_result(planner, node))
        return false;
    return dbt_nodes_hold(&planner->dbt->graph->selected, node);
}

/* An ephemeral model is pasted into those that read it. */
static void add_inputs(const struct planner *planner, const struct dbt_node *node, struct dbt_nodes *inputs)
{
    LIST_EACH (id, &node->parents) {
        const struct dbt_node *parent = dbt_find_node(&planner->dbt->graph->manifest, *id);
        if (parent && text_same(parent->materialized, "ephemeral"))
            add_inputs(planner, parent, inputs);
        else if (parent && !dbt_nodes_hold(inputs, parent))
            LIST_ADD(planner->arena, inputs, parent);
    }
}

static void choose_nodes(const struct planner *planner)
{
    const struct dbt_graph *graph = planner->dbt->graph;
    struct dbt_nodes inputs = {0};
    LIST_EACH (node, &graph->selected)
        if (is_built(planner, *node))
            add_inputs(planner, *node, &inputs);
    LIST_EACH (node, &graph->needed) {
        bool is_missing_seed = (*node)->kind == DBT_SEED && dbt_nodes_hold(&inputs, *node) &&
                               !dbt_nodes_hold(planner->existing, *node);
        if (is_missing_seed || is_built(planner, *node))
            LIST_ADD(planner->arena, &planner->plan->built, *node);
    }
}

/* All of dbt's databases are one here. */
static int refuse_shared_table(const struct planner *planner, struct error *err)
{
    struct map by_table = {0};
    LIST_EACH (node, &planner->dbt->graph->needed) {
        const char *table = dbt_relation(planner->arena, *node, "");
        const struct dbt_node **first =
            map_enter(planner->arena, &by_table, table, strlen(table), sizeof(void *));
        if (*first && (*first)->database && (*node)->database &&
            !text_same_name((*first)->database, (*node)->database))
            return FAIL(err, "Give one of them another schema in tests, by a var.",
                        "%s and %s are in two databases, and would both be %s in the sandbox", (*first)->id,
                        (*node)->id, table);
        *first = *node;
    }
    return 0;
}

/* With no nodes, dbt is given the job's own selection. */
static struct strings command_for(const struct planner *planner, const struct dbt_nodes *nodes)
{
    struct arena *arena = planner->arena;
    struct strings command = {0};
    bool only_models = true;
    LIST_EACH (node, &planner->plan->built)
        only_models &= (*node)->kind == DBT_MODEL;
    LIST_ADD(arena, &command, only_models ? "run" : "build");
    LIST_ADD(arena, &command, "--select");
    if (!nodes->count)
        LIST_ADD(arena, &command, planner->dbt->select);
    LIST_EACH (node, nodes)
        LIST_ADD(arena, &command, dbt_selector(arena, *node));
    if (!only_models)
        dbt_add_built_kinds(arena, &command);
    if (planner->dbt->full_refresh)
        LIST_ADD(arena, &command, "--full-refresh");
    return command;
}

static bool builds_just_selection(const struct planner *planner)
{
    const struct dbt_nodes *built = &planner->plan->built, *selected = &planner->dbt->graph->selected;
    LIST_EACH (node, built)
        if (!dbt_nodes_hold(selected, *node))
            return false;
    return built->count == selected->count;
}

static bool waits_for_snapshot(const struct planner *planner, const struct dbt_node *node,
                               const struct dbt_nodes *waiting)
{
    struct arena scratch = {0};
    struct dbt_nodes above = dbt_ancestors(planner->dbt->graph, node, &scratch);
    bool waits = false;
    LIST_EACH (ancestor, &above)
        waits |= (*ancestor)->kind == DBT_SNAPSHOT && dbt_nodes_hold(waiting, *ancestor);
    arena_free(&scratch);
    return waits;
}

/* What is below a snapshot is built in a later round, when the job's copy has taken its place. */
static void add_rounds_between_snapshots(const struct planner *planner)
{
    for (struct dbt_nodes waiting = planner->plan->built; waiting.count;) {
        struct dbt_nodes now = {0}, later = {0};
        struct dbt_round round = {0};
        LIST_EACH (node, &waiting) {
            struct dbt_nodes *turn = waits_for_snapshot(planner, *node, &waiting) ? &later : &now;
            LIST_ADD(planner->arena, turn, *node);
        }
        LIST_EACH (node, &now)
            if ((*node)->kind == DBT_SNAPSHOT)
                LIST_ADD(planner->arena, &round.snapshots, *node);
        round.command = command_for(planner, &now);
        LIST_ADD(planner->arena, planner->plan, round);
        waiting = later;
    }
}

/* The words end with NULL. */
static bool code_mentions(const struct planner *planner, const struct dbt_node *node,
                          const char *const *words)
{
    struct strings code = dbt_code_behind(planner->dbt->graph, node, planner->arena);
    LIST_EACH (text, &code)
        for (const char *const *word = words; *word; word++)
            if (strstr(*text, *word))
                return true;
    return false;
}

static bool mentions_date(const struct planner *planner, const struct dbt_node *node)
{
    static const char *const words[] = {"modules.datetime", "run_started_at", NULL};
    return code_mentions(planner, node, words);
}

/* A model that knows its batch may make rows of an empty one, or other rows of a longer one. */
static bool may_join_batches(const struct planner *planner, const struct dbt_node *node)
{
    static const char *const words[] = {"event_time_start", "event_time_end", "model.batch", "batch.id",
                                        NULL};
    return node->batch_size && !code_mentions(planner, node, words);
}

int dbt_plan_make(const struct project *project, enum side side, const struct dbt_nodes *existing,
                  struct arena *arena, struct dbt_plan *out, struct error *err)
{
    const struct planner planner = {project, &project->jobs[side].dbt, existing, arena, out};
    bool has_snapshot = false;
    *out = (struct dbt_plan){0};
    if (planner.dbt->graph) {
        choose_nodes(&planner);
        if (!out->built.count)
            return FAIL(err, "Select the models that read them.",
                        "dbt selects only tables that the project supplies");
        if (refuse_shared_table(&planner, err) != 0)
            return -1;
    }
    LIST_EACH (node, &out->built) {
        has_snapshot |= (*node)->kind == DBT_SNAPSHOT;
        if (may_join_batches(&planner, *node))
            LIST_ADD(arena, &out->joinable, (*node)->id);
        out->parses_by_day |= mentions_date(&planner, *node);
    }
    if (planner.dbt->mirrors_job && has_snapshot) {
        add_rounds_between_snapshots(&planner);
        return 0;
    }
    bool is_as_selected = !planner.dbt->graph || builds_just_selection(&planner);
    struct dbt_round round = {command_for(&planner, is_as_selected ? &(struct dbt_nodes){0} : &out->built)};
    LIST_ADD(arena, out, round);
    return 0;
}

const char *dbt_plan_sql(const struct dbt_plan *plan, const struct dbt_graph *graph, struct arena *arena)
{
    struct strings all = {0};
    LIST_EACH (node, &plan->built) {
        struct dbt_nodes sharing = dbt_ancestors(graph, *node, arena);
        LIST_ADD(arena, &sharing, *node);
        LIST_EACH (each, &sharing) {
            if (*each != *node && !text_same((*each)->materialized, "ephemeral"))
                continue;
            struct strings code = dbt_code_behind(graph, *each, arena);
            strings_add_copies(arena, &all, &code);
            strings_add_copies(arena, &all, &(*each)->predicates);
        }
        /* dbt does this for a microbatch model, outside its SQL. */
        if ((*node)->batch_size)
            LIST_ADD(arena, &all,
                     arena_printf(arena, "SELECT current_date - INTERVAL '%zu %s'", (*node)->lookback + 1,
                                  (*node)->batch_size));
    }
    if (plan->parses_by_day)
        LIST_ADD(arena, &all, "SELECT current_date");
    return strings_join(arena, &all, "\n;\n");
}
