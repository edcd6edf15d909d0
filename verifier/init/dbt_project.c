#include "verifier/init/dbt_project.h"

#include "common/base/text.h"
#include "common/os/file.h"
#include "common/os/interrupt.h"
#include "verifier/dbt/profile.h"
#include "verifier/init/lines.h"
#include "verifier/project/dbt_results.h"

#define ALL_THAT_IS_KEPT "+config.materialized:incremental +resource_type:snapshot"

static int load_graph(const struct plan *plan, struct dbt_setting *setting, struct error *err)
{
    struct dbt_spec from_here = setting->spec;
    from_here.project_dir = ".";
    return dbt_graph_load(&(struct dbt_question){&from_here, setting->folder, setting->sandbox}, plan->arena,
                          &setting->graph, err);
}

static bool has_private_adapter(const char *engine)
{
    return text_same(engine, "postgres") || text_same(engine, "duckdb");
}

/* The project's own engine if that is known, and else whichever adapter is installed. */
static int choose_sandbox(const struct plan *plan, struct dbt_setting *setting, struct error *err)
{
    const struct init_options *options = plan->options;
    struct dbt_target usual = dbt_usual_target(setting->folder, plan->arena);
    const char *engine = options->url ? connector_for(options->url)->name : usual.adapter;
    setting->sandbox = options->sandbox ? options->sandbox : engine;
    if (setting->sandbox && !has_private_adapter(setting->sandbox) && usual.name) {
        setting->sandbox = NULL;
        setting->spec.target = usual.name;
    }
    if (setting->sandbox || setting->spec.target)
        return load_graph(plan, setting, err);
    struct error second;
    setting->sandbox = "duckdb";
    if (load_graph(plan, setting, err) == 0)
        return 0;
    setting->sandbox = "postgres";
    if (interrupt_pending())
        return -1;
    /* If both fail, the first error tells more, unless it only says that DuckDB's adapter is missing. */
    bool lacks_adapter = text_mentions(err->detail, "adapter type");
    return load_graph(plan, setting, lacks_adapter ? err : &second);
}

/* A model's inputs have no declared types, so they are built from the sources too. */
static void select_what_is_needed(const struct plan *plan, struct dbt_setting *setting)
{
    struct dbt_graph *graph = &setting->graph;
    struct strings words = {0};
    bool lacks_input = false;
    LIST_EACH (node, &graph->needed)
        lacks_input |= (*node)->kind != DBT_SOURCE && !dbt_nodes_hold(&graph->selected, *node);
    if (!lacks_input)
        return;
    LIST_EACH (node, &graph->selected)
        strings_add_once(plan->arena, &words, arena_printf(plan->arena, "+%s", (*node)->name));
    setting->spec.select = strings_join(plan->arena, &words, " ");
}

/* The name that a line such as "current_timestamp as built_at," gives the time of the run; or NULL. */
static const char *column_of_run(struct arena *arena, const char *line)
{
    static const char *const clocks[] = {
        "current_timestamp", "now(",           "getdate(",      "sysdate",
        "localtimestamp",    "run_started_at", "invocation_id", "dbt.current_timestamp"};
    const char *start = line + strspn(line, " \t,{'"), *as = NULL;
    bool reads_clock = false;
    for (size_t i = 0; i < COUNT_OF(clocks); i++)
        reads_clock |= strncasecmp(start, clocks[i], strlen(clocks[i])) == 0;
    for (const char *at = start; (at = strcasestr(at, " as ")); at++)
        as = at;
    if (!reads_clock || !as || strcspn(start, "-+<>=") < (size_t)(as - start))
        return NULL;
    const char *name = as + strlen(" as ") + strspn(as + strlen(" as "), " ");
    size_t size = strcspn(name, " \t\r,");
    return size && !memchr(name, ')', size) ? arena_copy(arena, name, size) : NULL;
}

static struct strings columns_of_runs(const struct plan *plan, const struct dbt_graph *graph)
{
    struct strings columns = {0};
    LIST_EACH (node, &graph->needed) {
        char *rest = arena_text(plan->arena, (*node)->raw_code);
        for (const char *line; (line = strsep(&rest, "\n"));) {
            const char *name = column_of_run(plan->arena, line);
            if (name)
                strings_add_once(plan->arena, &columns, name);
        }
    }
    return columns;
}

static void add_sandbox(const struct dbt_setting *setting, struct buffer *out)
{
    if (setting->sandbox) {
        add_line(out, "sandbox", setting->sandbox,
                 "a throwaway database, made for each test; dbt needs its adapter");
        return;
    }
    buffer_add_text(out, "sandbox: ${SANDBOX_URL}");
    add_comment(out, "the warehouse, as trino://USER@HOST/CATALOG or odbc:…");
    add_line(out, "sandbox_schema", "lockstep",
             "the test makes schemas whose names start so, and drops them");
}

static void add_job(const struct dbt_setting *setting, struct buffer *out)
{
    const struct dbt_spec *dbt = &setting->spec;
    buffer_add_text(out, "\nincremental:\n  dbt:\n");
    add_line(out, "    select", dbt->select, "each incremental model and snapshot in it is a result");
    if (!text_same(dbt->project_dir, "."))
        add_line(out, "    project_dir", dbt->project_dir, "where dbt_project.yml is");
    if (dbt->target)
        add_line(out, "    target", dbt->target,
                 "its schema is replaced; name one whose role can write nowhere else");
}

static int sum_up_results(const struct plan *plan, const struct dbt_setting *setting, struct init_result *out,
                          struct error *err)
{
    struct arena *arena = plan->arena;
    LIST_EACH (node, &setting->graph.needed) {
        struct strings key = dbt_key_columns(arena, *node);
        if (!dbt_is_kept(*node))
            continue;
        const char *detail = key.count ? arena_printf(arena, "keyed by %s", strings_join(arena, &key, ", "))
                                       : "whole rows are compared";
        LIST_ADD(arena, &out->results, (*node)->label);
        LIST_ADD(arena, &out->tables, (struct init_table){(*node)->label, "result", detail});
    }
    if (out->results.count)
        return 0;
    return FAIL(err, "Name one, or leave the selection out to take them all.",
                "\"%s\" selects no incremental model or snapshot", setting->spec.select);
}

static int plan_files(struct plan *plan, struct dbt_setting *setting, struct error *err)
{
    const char *setup_file = plan_free_name(plan, "schema.sql");
    struct strings ignored = columns_of_runs(plan, &setting->graph);
    struct buffer setup = {0}, text = {0};
    buffer_add_text(
        &setup,
        "-- The tables that the sender writes to. dbt makes the rest.\n"
        "-- A test sends NULL to each column that may take it, so mark those that never do NOT NULL.\n");
    int status = plan_dbt_sources(plan, setting, &setup, err);
    plan_file(plan, setup_file, arena_take(plan->arena, &setup));
    buffer_add_text(&text,
                    "# Written from dbt's manifest. Check each line that is marked as a guess, and run "
                    "`lockstep test`.\nversion: 1\n");
    add_line(&text, "name", setting->graph.manifest.project, "for reports");
    add_sandbox(setting, &text);
    add_line(&text, "setup", setup_file, "makes the sources in the sandbox");
    if (ignored.count)
        add_list(&text, "ignore", &ignored, "guess: these record when a row was written");
    add_job(setting, &text);
    if (status == 0)
        status = plan_add_source_lines(plan, &text, err);
    plan_add_note_lines(plan, &text);
    plan_file(plan, path_name(plan->options->path), arena_take(plan->arena, &text));
    return status;
}

int plan_dbt_project(struct plan *plan, struct init_result *out, struct error *err)
{
    const struct init_options *options = plan->options;
    const char *beside = path_folder(plan->arena, options->path);
    struct dbt_setting setting = {DBT_DEFAULTS};
    setting.folder = file_exists(path_join(plan->arena, beside, "dbt_project.yml")) ? beside : ".";
    setting.spec.project_dir = plan_from_project(plan, setting.folder);
    setting.spec.select =
        options->tables.count ? strings_join(plan->arena, &options->tables, " ") : ALL_THAT_IS_KEPT;
    if (!file_exists(path_join(plan->arena, setting.folder, "dbt_project.yml")))
        return FAIL(err, "Run it in the dbt project's folder.", "there is no dbt_project.yml here");
    if (choose_sandbox(plan, &setting, err) != 0 || sum_up_results(plan, &setting, out, err) != 0)
        return -1;
    select_what_is_needed(plan, &setting);
    return plan_files(plan, &setting, err);
}
