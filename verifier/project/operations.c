/* The keys of the project file that concern the live pipeline: shadow runs and the gate. */
#include "verifier/project/loader.h"

#define MOST_GATE_DAYS 36500

const char *const gate_rule_names[GATE_RULES] = {"lag", "stillness", "never", "deployed"};

static int load_waiver(const struct loader *loader, const struct node *hazard_name, const struct node *map,
                       const char *reason_key, struct gate_spec *gate)
{
    const char *reason = NULL;
    const char *names[HAZARDS + GATE_RULES + 1] = {0};
    size_t index;
    memcpy((void *)names, (const void *)hazard_names, HAZARDS * sizeof *names);
    memcpy((void *)&names[HAZARDS], (const void *)gate_rule_names, sizeof gate_rule_names);
    if (load_text(loader, map, reason_key, 0, &reason) != 0)
        return -1;
    if (!hazard_name || hazard_name->kind != NODE_TEXT || !reason || !*reason)
        return FAIL_AT(map, loader->err, "Write waive: {crash: WHY}.",
                       "a waiver needs a hazard and a reason, or a rule and a reason");
    if (node_choose(hazard_name, hazard_name->text, "a hazard or a rule in waive", names, &index,
                    loader->err) != 0)
        return -1;
    if (index < HAZARDS)
        gate->waivers[index] = reason;
    else
        gate->rule_waivers[index - HAZARDS] = reason;
    return 0;
}

static int load_waiver_entry(const struct loader *loader, const struct node *waive,
                             const struct node_entry *entry, struct gate_spec *gate)
{
    static const char *const keys[] = {"hazard", "reason", NULL};
    const struct node *item = entry->value;
    if (waive->kind == NODE_MAP)
        return load_waiver(loader, entry->key, waive, entry->key->text, gate);
    if (item->kind == NODE_MAP && node_expect_keys(item, "a waiver", keys, loader->err) != 0)
        return -1;
    return load_waiver(loader, node_find(item, "hazard"), item, "reason", gate);
}

/* {crash: WHY}, or [{hazard: crash, reason: WHY}]. */
static int load_waivers(const struct loader *loader, const struct node *node, struct gate_spec *gate)
{
    if (node->kind == NODE_TEXT) /* for the error that asks for a reason */
        return load_waiver(loader, NULL, node, "reason", gate);
    LIST_EACH (entry, node)
        if (load_waiver_entry(loader, node, entry, gate) != 0)
            return -1;
    return 0;
}

static int load_gate(const struct loader *loader, const struct node *node, struct gate_spec *gate)
{
    static const char *const keys[] = {"runs",  "days", "max_age", "max_lag", "require_correction",
                                       "waive", NULL};
    *gate = (struct gate_spec){
        .runs = 7, .days = 7, .max_age = 2 * DAY, .max_lag = 2 * DAY, .require_correction = true};
    if (node_expect_keys(node, "gate", keys, loader->err) != 0 ||
        node_read_count(node, "runs", 1, &gate->runs, loader->err) != 0 ||
        node_read_count(node, "days", 0, &gate->days, loader->err) != 0 ||
        load_duration(loader, node, "max_age", &gate->max_age) != 0 ||
        load_duration(loader, node, "max_lag", &gate->max_lag) != 0 ||
        node_read_flag(node, "require_correction", &gate->require_correction, loader->err) != 0)
        return -1;
    if (gate->days > MOST_GATE_DAYS)
        return FAIL_AT(node_get(node, "days"), loader->err, "Give a number of days, such as 7.",
                       "days is more than a century");
    return node_get(node, "waive") ? load_waivers(loader, node_get(node, "waive"), gate) : 0;
}

int load_operations(const struct loader *loader, struct project *project)
{
    const struct node *root = project->root, *rebuild = node_get(root, "rebuild");
    if (load_text(loader, rebuild, "as_of", USE_LIVE, &project->as_of) != 0 ||
        load_duration(loader, rebuild, "max_age", &project->rebuild_max_age) != 0 ||
        load_list(loader, root, "watch", USE_ALWAYS, &project->watch) != 0 ||
        node_read_text(root, "on_difference", &project->on_difference, loader->err) != 0)
        return -1;
    if (node_get(rebuild, "max_age") && !node_get(rebuild, "as_of"))
        return FAIL_AT(node_get(rebuild, "max_age"), loader->err,
                       "Add a query for it, as in as_of: SELECT max(built_up_to) FROM rebuild_log.",
                       "max_age needs as_of, which tells how old the rebuild is");
    return load_gate(loader, node_get(root, "gate"), &project->gate);
}
