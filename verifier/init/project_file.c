/* The project file, with a comment on each line that says where it came from. */
#include "common/base/secret.h"
#include "common/os/file.h"
#include "verifier/init/lines.h"
#include "verifier/init/names.h"
#include "verifier/init/plan.h"

static void add_database(const struct plan *plan, struct buffer *out)
{
    const char *url = plan->options->url;
    const struct connector *connector = connector_for(url);
    bool is_file = url_file(url);
    if (is_file && !text_same(path_folder(plan->arena, plan->options->path), "."))
        url = plan->inventory.connection->database; /* paths in a project are relative to it */
    if (is_file || text_same(url, secret_hide(plan->arena, url))) {
        add_line(out, "database", url, "the live one: only ever read, and never by `test`");
    } else {
        buffer_add_text(out, "database: ${DATABASE_URL}");
        add_comment(out, "the live one: only ever read, and never by `test`");
    }
    if (connector->has_private_sandbox) {
        add_line(out, "sandbox", connector->name, "a throwaway database, made for each test");
    } else {
        buffer_add_text(out, "sandbox: ${SANDBOX_URL}");
        add_comment(out, "the URL of an empty scratch database");
    }
}

/* The folder may not be there yet. */
static const char *resolve_folder(struct arena *arena, const char *folder)
{
    const char *parent = path_folder(arena, folder);
    if (file_exists(folder) || text_same(parent, folder))
        return path_absolute(arena, folder);
    return path_join(arena, resolve_folder(arena, parent), path_name(folder));
}

const char *plan_from_project(const struct plan *plan, const char *path)
{
    const char *folder = resolve_folder(plan->arena, path_folder(plan->arena, plan->options->path));
    return path_relative(plan->arena, path_absolute(plan->arena, path), folder);
}

/* The user's own job and rebuild may be there already, and are then used as they are. */
static const char *placeholder(struct plan *plan, const char *name, const char *comment)
{
    if (!file_exists(plan_path(plan, name))) {
        plan_file(plan, name, comment);
        LIST_ADD(plan->arena, &plan->to_fill, plan_path(plan, name));
    }
    return name;
}

/* Statements that follow each other share a file. */
static struct strings files_of_job(struct plan *plan, enum side side)
{
    const struct planned_job *job = &plan->jobs[side];
    const char *stem = side == INCREMENTAL ? "job" : "rebuild";
    struct strings files = {0};
    struct buffer text = {0};
    size_t written = 0;
    if (plan->inventory.search_path.count)
        LIST_ADD(plan->arena, &files, "search_path.sql");
    for (size_t i = 0; i < job->count; i++) {
        if (job->items[i].file) {
            LIST_ADD(plan->arena, &files, plan_from_project(plan, job->items[i].file));
            continue;
        }
        buffer_printf(&text, "%s;\n", job->items[i].statement);
        if (i + 1 < job->count && job->items[i + 1].statement)
            continue;
        const char *number = written++ ? arena_printf(plan->arena, "%zu", written) : "";
        const char *name = plan_free_name(plan, arena_printf(plan->arena, "%s%s.sql", stem, number));
        plan_file(plan, name, arena_take(plan->arena, &text));
        LIST_ADD(plan->arena, &files, name);
    }
    return files;
}

static void add_run(struct buffer *out, const struct strings *files, const char *comment)
{
    if (files->count == 1)
        add_line(out, "  run", files->items[0], comment);
    else
        add_list(out, "  run", files, comment);
}

static void add_job(struct plan *plan, struct buffer *out)
{
    const struct planned_job *job = &plan->jobs[INCREMENTAL];
    struct strings files = files_of_job(plan, INCREMENTAL);
    struct buffer text = {0};
    if (!job->count) {
        buffer_add_text(&text, "-- The incremental job goes here, exactly as it runs in production.\n");
        LIST_EACH (routine, &plan->writers)
            buffer_printf(&text, "-- This writes the result: %s;\n",
                          plan_comment_text(plan, plan_call(plan, *routine, NULL)));
        LIST_ADD(plan->arena, &files, placeholder(plan, "job.sql", arena_take(plan->arena, &text)));
    }
    buffer_add_text(out, "\nincremental:\n");
    add_run(out, &files, "or command: python job.py, or dbt: {select: MODEL}; neither, for triggers");
    if (job->date_parameter)
        add_map(out, "  params",
                &(struct column_settings){&(struct column_setting){job->date_parameter, "today"}, 1},
                "guess: it runs for the newest day; or changed_days, for each day that changed");
}

static bool needs_filling(const struct planned_result *result)
{
    return !result->query && !(result->copy && result->copy->table.is_view);
}

/* Returns false if there is nothing to run. */
static bool add_rebuild(struct plan *plan, struct buffer *out)
{
    const struct planned_job *job = &plan->jobs[REBUILD];
    struct strings unfilled = {0};
    LIST_EACH (result, &plan->results)
        if (needs_filling(result) && (result->copy || plan->results.count > 1))
            LIST_ADD(plan->arena, &unfilled, result->copy ? result->copy->name : result->table->name);
    if (!job->count && !unfilled.count)
        return false;
    struct strings files = files_of_job(plan, REBUILD);
    if (!job->count)
        LIST_ADD(plan->arena, &files,
                 placeholder(
                     plan, "rebuild.sql",
                     arena_printf(plan->arena,
                                  "-- The statements go here that fill these from the sources alone: %s.\n",
                                  plan_comment_text(plan, strings_join(plan->arena, &unfilled, ", ")))));
    buffer_add_text(out, "rebuild:\n");
    add_run(out, &files,
            job->is_guess && job->count ? "guess: it makes the same results from scratch"
                                        : "makes the same results from scratch");
    return true;
}

/* NULL if it fills a table of the result's own name. */
static const char *rebuild_of(struct plan *plan, const struct planned_result *result)
{
    if (result->query)
        return result->query->file ? plan_from_project(plan, result->query->file) : result->query->sql;
    if (result->copy && result->copy != result->table)
        return result->copy->name;
    if (plan->jobs[REBUILD].count)
        inventory_note(&plan->inventory,
                       "The rebuild has no table of its own for %s. That does for `test`; `shadow` needs "
                       "one, or a query, under the rebuild's `live`.",
                       result->table->name);
    return NULL;
}

static void add_comparison(struct plan *plan, const struct planned_result *result, const char *indent,
                           struct buffer *out)
{
    struct arena *arena = plan->arena;
    add_list(out, arena_printf(arena, "%skey", indent), &result->key,
             result->key.count ? result->why_key
                               : "the columns that name a group; with none, whole rows are compared");
    if (result->surrogate)
        add_line(out, "    surrogate", result->surrogate, "guess: each side numbers it its own way");
    add_map(out, "    through", &result->through, "guess: compared as the row that it names");
    if (result->ignore.count)
        add_list(out, arena_printf(arena, "%signore", indent), &result->ignore,
                 "guess: these record how a row was written, or only one side has them");
    add_map(out, arena_printf(arena, "%smap", indent), &result->map, "guess: what the rebuild calls them");
    if (result->partition)
        add_line(out, arena_printf(arena, "%spartition", indent), result->partition,
                 "guess: what reports are broken down by");
}

static void add_one_result(struct plan *plan, struct buffer *out)
{
    const struct planned_result *result = plan->results.items;
    add_comparison(plan, result, "", out);
    add_job(plan, out);
    add_line(out, "  result", result->table->name, "a table, a query or a .sql file");
    bool runs = add_rebuild(plan, out);
    const char *rebuild = rebuild_of(plan, result);
    if (!runs)
        buffer_add_text(out, "rebuild:\n");
    if (!rebuild && !runs)
        rebuild =
            placeholder(plan, "rebuild.sql",
                        "-- One SELECT goes here: the whole result, computed from the sources alone.\n");
    const char *comment = runs ? "guess: the table that it fills"
                               : "the same result from scratch; it may have a run or command too";
    add_line(out, "  result", rebuild ? rebuild : result->table->name, comment);
}

static void add_results(struct plan *plan, struct buffer *out)
{
    add_job(plan, out);
    add_rebuild(plan, out);
    buffer_add_text(out, "\nresults:\n");
    LIST_EACH (result, &plan->results) {
        const char *rebuild = rebuild_of(plan, result);
        add_heading(out, result->table->name, "the job keeps it");
        add_comparison(plan, result, "    ", out);
        if (rebuild)
            add_line(out, "    rebuild", rebuild, "guess: the same rows, made from scratch");
    }
}

void plan_add_note_lines(const struct plan *plan, struct buffer *out)
{
    buffer_add_text(out, plan->inventory.notes.count ? "\n" : "");
    LIST_EACH (note, &plan->inventory.notes)
        buffer_printf(out, "# %s\n", plan_comment_text(plan, *note));
}

static void add_search_path(struct plan *plan)
{
    if (!plan->inventory.search_path.count)
        return;
    const char *schemas = strings_join(plan->arena, &plan->inventory.search_path, ", ");
    plan_file(
        plan, "search_path.sql",
        arena_printf(plan->arena, "-- As the live database has it.\nSET search_path TO %s;\n", schemas));
    inventory_note(&plan->inventory,
                   "The live search path is %s. The job and the rebuild set it; a query or a source's "
                   "trigger must name its schemas.",
                   schemas);
}

static const char *project_name(const struct plan *plan)
{
    const char *job = plan->jobs[INCREMENTAL].name;
    const char *folder =
        path_name(resolve_folder(plan->arena, path_folder(plan->arena, plan->options->path)));
    if (plan->results.count > 1 && job && *job && !text_same(job, "job"))
        return job;
    return plan->results.count > 1 && *folder ? folder : plan->results.items[0].table->name;
}

int plan_project_file(struct plan *plan, const char *schema_file, struct error *err)
{
    struct buffer text = {0};

    buffer_add_text(&text, "# Written from the live database. Check each line that is marked as a guess, and "
                           "run `lockstep test`.\n"
                           "version: 1\n");
    add_line(&text, "name", project_name(plan), "for reports");
    add_database(plan, &text);
    add_line(&text, "setup", schema_file,
             "makes the tables in the sandbox; add any rows that the job needs to start");
    if (plan->inventory.timezone)
        add_line(&text, "timezone", plan->inventory.timezone,
                 "guess: the job's session has the zone that init's had");
    add_search_path(plan);
    if (plan->results.count == 1)
        add_one_result(plan, &text);
    else
        add_results(plan, &text);
    int status = plan_add_source_lines(plan, &text, err);
    plan_add_note_lines(plan, &text);
    plan_file(plan, path_name(plan->options->path), arena_take(plan->arena, &text));
    return status;
}
