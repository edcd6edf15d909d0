#include "verifier/cli/project_options.h"

#include "common/base/secret.h"
#include "common/os/file.h"
#include "connectors/connector.h"
#include "verifier/diff/side.h"
#include "verifier/project/databases.h"
#include "verifier/project/dbt_results.h"

const struct option_group project_options = {
    "Project",
    (const struct option[]){
        {"file", 'f', "FILE", "the project file (default: " PROJECT_FILE ")"},
        {"state", 0, "DIR", "where lockstep keeps its files (default: .lockstep beside the project file)"},
        {0},
    }};

/* Many projects may each have a live.db. */
static const char *located(struct arena *arena, const struct project *project, const char *url)
{
    const char *file = url_file(url);
    if (!file)
        return url;
    return arena_printf(arena, "%.*s%s", (int)(file - url), url, path_join(arena, project->folder, file));
}

void project_note_databases(const struct invocation *invocation, const struct project *project)
{
    struct strings names = project_databases(project, invocation->arena);
    LIST_EACH (name, &names)
        invocation_note_database(invocation, located(invocation->arena, project, *name));
}

static void note_sandbox(const struct invocation *invocation, const struct project *project)
{
    struct arena *arena = invocation->arena;
    const char *chosen = option_text(invocation, "sandbox"), *sandbox = chosen ? chosen : project->sandbox;
    if (sandbox)
        invocation_note_database(invocation,
                                 arena_printf(arena, "a sandbox in %s", secret_hide(arena, sandbox)));
}

int project_load_whole(const struct invocation *invocation, const char *path, unsigned uses,
                       struct project *out, struct error *err)
{
    if (project_load(path, uses, invocation->arena, out, err) != 0)
        return -1;
    if (!(uses & (USE_SANDBOX | USE_LIVE | USE_EVIDENCE)))
        return 0;
    const struct dbt_context context = {uses, uses & USE_SANDBOX ? option_text(invocation, "sandbox") : NULL,
                                        project_state_folder(invocation, out)};
    return project_consult_dbt(out, &context, invocation->arena, err);
}

static void add_relation_file(struct arena *arena, const char *relation, struct strings *files)
{
    struct side_spec side = side_parse(NULL, relation ? relation : "");
    if (side.kind == SIDE_FILE || (side.kind == SIDE_QUERY && side.query.in_file))
        LIST_ADD(arena, files, relation);
}

static struct strings files_of_project(const struct project *project, struct arena *arena)
{
    struct strings named = {0}, paths = {0};
    strings_add_copies(arena, &named, &project->setup);
    LIST_EACH (source, &project->sources)
        if (source->seed)
            LIST_ADD(arena, &named, source->seed);
    for (enum side side = 0; side < SIDES; side++) {
        job_files(project, &project->jobs[side], arena, &paths);
        EACH_RESULT (one, project) {
            add_relation_file(arena, one->jobs[side].result, &named);
            add_relation_file(arena, one->jobs[side].live, &named);
        }
    }
    LIST_EACH (name, &named)
        LIST_ADD(arena, &paths, path_join(arena, project->folder, *name));
    LIST_ADD(arena, &paths, project->path);
    return paths;
}

static bool is_file_of_project(const struct project *project, const char *path, struct arena *arena)
{
    if (!path || !file_exists(path))
        return false;
    struct strings files = files_of_project(project, arena);
    LIST_EACH (file, &files)
        if (file_same(path, *file))
            return true;
    return false;
}

/* A project's own files are as much an input as an operand is. */
static int refuse_overwriting(const struct invocation *invocation, const struct project *project,
                              struct error *err)
{
    static const char *const options[] = {"output", "rows", "repair", "record", "metrics"};
    struct discoveries *discoveries = invocation->discoveries;
    int status = 0;
    for (size_t i = 0; i < COUNT_OF(options); i++) {
        const char *path = option_text(invocation, options[i]);
        if (!is_file_of_project(project, path, invocation->arena))
            continue;
        strings_add_once(&discoveries->arena, &discoveries->spared, path);
        status = FAIL(err, "Choose another file.", "--%s would overwrite %s, which is part of the project",
                      options[i], path);
    }
    return status;
}

int project_load_noted(const struct invocation *invocation, const char *path, unsigned uses,
                       struct project *out, struct error *err)
{
    if (project_load_whole(invocation, path, uses, out, err) != 0 ||
        refuse_overwriting(invocation, out, err) != 0)
        return -1;
    if (uses & USE_SANDBOX)
        note_sandbox(invocation, out);
    else
        project_note_databases(invocation, out);
    return 0;
}

int project_load_named(const struct invocation *invocation, unsigned uses, struct project *out,
                       struct error *err)
{
    const struct strings *operands = &invocation->operands;
    const char *file = option_text(invocation, "file");
    if (operands->count + (file != NULL) > 1)
        return FAIL(err, "Run it once for each.", "%s takes one project", invocation->command->name);
    return project_load_noted(invocation, operands->count ? operands->items[0] : file, uses, out, err);
}

const char *project_state_folder(const struct invocation *invocation, const struct project *project)
{
    const char *state = option_text(invocation, "state");
    if (state && *state)
        return state;
    return path_join(invocation->arena, project->folder ? project->folder : ".", ".lockstep");
}
