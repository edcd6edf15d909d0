/* dbt's manifest and catalog load, or fail with a message. What loads can be walked, whatever it lacks. */
#include "fuzzers/fuzzer.h"
#include "verifier/dbt/compiled.h"
#include "verifier/dbt/writes.h"

static void walk_from(const struct dbt_graph *graph, const struct dbt_node *node, struct arena *arena)
{
    struct dbt_nodes above = dbt_ancestors(graph, node, arena);
    REQUIRE(above.count <= graph->manifest.nodes.count);
    struct strings code = dbt_code_behind(graph, node, arena);
    REQUIRE(code.count);
    REQUIRE(dbt_relation(arena, node, ""));
    dbt_is_kept(node);
    if (node->compiled_code)
        compiled_sql(arena, node);
}

void fuzz(const char *data, size_t size, struct arena *arena)
{
    struct dbt_graph graph = {0};
    struct error err = {0};
    const char *path = fuzz_file(arena, data, size);
    if (dbt_manifest_load(path, arena, &graph.manifest, &err) != 0) {
        REQUIRE(*err.message);
        return;
    }
    /* A catalog has its columns where a manifest does. */
    REQUIRE(dbt_manifest_add_catalog(&graph.manifest, path, arena, &err) == 0);
    LIST_EACH (entry, &graph.manifest.nodes) {
        const struct dbt_node *node = entry->value;
        walk_from(&graph, node, arena);
        LIST_ADD(arena, &graph.needed, node);
    }
    graph.selected = graph.needed;
    REQUIRE(dbt_check_inside_scratch(&graph, NULL, arena, &err) == 0 || *err.message);
    dbt_find_hook(&graph, arena);
    dbt_find_own_sql(&graph, arena);
}
