#include "verifier/dbt/writes.h"

#include "common/base/text.h"
#include "connectors/scratch_name.h"
#include "connectors/sql.h"

#define HOW_TO_MOVE_SOURCE                                                                                   \
    "Give it a schema that follows the target's in tests, such as \"{{ env_var('LOCKSTEP_SCHEMA', 'raw') "   \
    "}}\"."
#define HOW_TO_MOVE_MODEL                                                                                    \
    "Have generate_schema_name, and any target_schema, start with the target's schema for this target."

int dbt_check_inside_scratch(const struct dbt_graph *graph, const char *database, struct arena *arena,
                             struct error *err)
{
    LIST_EACH (each, &graph->needed) {
        const struct dbt_node *node = *each;
        const char *kind = dbt_kind_names[node->kind];
        if (!is_scratch_name(node->schema) || strpbrk(node->table, ".\"`;"))
            return FAIL(err, node->kind == DBT_SOURCE ? HOW_TO_MOVE_SOURCE : HOW_TO_MOVE_MODEL,
                        "the %s %s is %s, which is not in this test's scratch schemas", kind, node->label,
                        dbt_relation(arena, node, ""));
        if (database && node->database && !text_same_name(node->database, database))
            return FAIL(err,
                        "In tests, keep the target and all that the job needs in the sandbox's database.",
                        "the %s %s is in the database %s, and not in %s", kind, node->label, node->database,
                        database);
        if (node->has_own_storage)
            return FAIL(err, "Leave that setting out for this target.",
                        "the %s %s chooses where its files lie", kind, node->label);
        database = node->database ? node->database : database;
    }
    return 0;
}

/* What follows a semicolon would run as a statement of its own. */
static bool has_second_statement(const char *code)
{
    static const struct dialect plain = {.name_quote = '"'};
    bool after_semicolon = false;
    for (struct sql_token token; (token = sql_next(&plain, &code)).kind != SQL_END;) {
        const char *comment_end = text_starts(token.text, "{#") ? strstr(token.text, "#}") : NULL;
        if (comment_end)
            code = comment_end + strlen("#}");
        else if (after_semicolon)
            return true;
        after_semicolon |= sql_is(token, ";");
    }
    return false;
}

const char *dbt_find_hook(const struct dbt_graph *graph, struct arena *arena)
{
    LIST_EACH (node, &graph->needed)
        if ((*node)->has_hooks)
            return arena_printf(arena, "%s has a hook", (*node)->label);
    LIST_EACH (entry, &graph->manifest.nodes) {
        const struct dbt_node *node = entry->value;
        if (node->kind == DBT_PROJECT_HOOK)
            return arena_printf(arena, "%s has an on-run-start or on-run-end hook", node->package);
    }
    return NULL;
}

static bool only_reads(const char *after_adapter)
{
    static const char *const harmless[] = {
        "dispatch",     "get_",   "quote",    "type",  "list_", "check_schema_exists",
        "convert_type", "config", "Relation", "Column"};
    for (size_t i = 0; i < COUNT_OF(harmless); i++)
        if (text_starts(after_adapter, harmless[i]))
            return true;
    return false;
}

static bool runs_sql(const char *code)
{
    static const char *const signs[] = {
        "run_query",     "statement(",       "statement (",     "call statement",    "set_sql_header",
        "run_hooks",     "drop_relation",    "rename_relation", "truncate_relation", "drop_schema",
        "create_schema", "materialization ", "adapter[",        "context["};
    for (size_t i = 0; i < COUNT_OF(signs); i++)
        if (strstr(code, signs[i]))
            return true;
    for (const char *at = code; (at = strstr(at, "adapter.")); at++)
        if (!only_reads(at + strlen("adapter.")))
            return true;
    return false;
}

/* dbt calls these by itself, with no node naming them. */
static bool takes_place_of_built_in(const struct dbt_manifest *manifest, const struct dbt_macro *macro)
{
    const char *separator = strstr(macro->name, "__"), *name = separator ? separator + 2 : macro->name;
    if (text_starts(name, "generate_") && text_ends(name, "_name")) /* the manifest shows what those give */
        return runs_sql(macro->code);
    if (text_starts(macro->name, "materialization_") || text_starts(name, "get_incremental_"))
        return true;
    LIST_EACH (entry, &manifest->macros) {
        const struct dbt_macro *other = entry->value;
        if (dbt_is_built_in(manifest, other) && text_same(other->name, name))
            return true;
    }
    return false;
}

static const char *own_sql_of_node(const struct dbt_graph *graph, const struct dbt_node *node,
                                   struct arena *arena)
{
    static const char *const usual[] = {"view",     "table", "incremental",       "ephemeral",
                                        "snapshot", "seed",  "materialized_view", NULL};
    struct strings code = dbt_code_behind(graph, node, arena);
    if (node->is_python)
        return arena_printf(arena, "%s is a Python model", node->label);
    if (node->materialized && text_index(usual, node->materialized) == NOT_FOUND)
        return arena_printf(arena, "%s is built by the materialization %s", node->label, node->materialized);
    if (has_second_statement(node->raw_code))
        return arena_printf(arena, "%s holds more than one statement", node->label);
    LIST_EACH (text, &code)
        if (runs_sql(*text))
            return arena_printf(arena, "%s, or a macro that it calls, runs SQL of its own", node->label);
    return NULL;
}

const char *dbt_find_own_sql(const struct dbt_graph *graph, struct arena *arena)
{
    const struct dbt_manifest *manifest = &graph->manifest;
    LIST_EACH (node, &graph->needed) {
        const char *found = own_sql_of_node(graph, *node, arena);
        if (found)
            return found;
    }
    LIST_EACH (entry, &manifest->macros) {
        const struct dbt_macro *macro = entry->value;
        if (text_same(macro->package, manifest->project) && takes_place_of_built_in(manifest, macro))
            return arena_printf(arena, "the macro %s takes the place of one of dbt's own", macro->name);
    }
    return NULL;
}
