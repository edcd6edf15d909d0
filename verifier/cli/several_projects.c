#include "verifier/cli/several_projects.h"

#include "common/os/file.h"
#include "common/os/interrupt.h"
#include "verifier/cli/terminal.h"
#include "verifier/report/views/projects_report.h"

int projects_choose(const struct invocation *invocation, const struct strings *paths,
                    struct chosen_projects *out, struct error *err)
{
    struct arena *arena = invocation->arena;
    struct strings named = option_all(invocation, "file"), folders = {0};
    *out = (struct chosen_projects){0};
    LIST_EACH (path, paths)
        LIST_ADD(arena, &named, *path);
    LIST_EACH (path, &named) {
        if (path_is_folder(*path) && !folder_is_project(*path))
            LIST_ADD(arena, &folders, *path);
        else
            projects_add_named(*path, arena, &out->found);
    }
    out->is_list = named.count > 1 || folders.count;
    out->only = named.count ? named.items[0] : NULL;
    return projects_search(&folders, arena, &out->found, err);
}

int project_claim_ledger(const struct invocation *invocation, const struct project *project,
                         struct map *claims, struct error *err)
{
    struct arena *arena = invocation->arena;
    /* The state folder may not be there yet, and then has no one path. */
    const char *state = project_state_folder(invocation, project);
    const char *ledger =
        file_exists(state)
            ? path_absolute(arena, state)
            : path_join(arena, path_absolute(arena, path_folder(arena, state)), path_name(state));
    const char *place = arena_printf(arena, "%s\n%s", ledger, project->name);
    const char **holder = map_enter(arena, claims, place, strlen(place), sizeof *holder);
    if (*holder)
        return FAIL(err, "Give each a name of its own.", "%s and %s are both named %s, and share a ledger",
                    *holder, project->path, project->name);
    *holder = project->path;
    return 0;
}

void project_report_failure(const struct invocation *invocation, const char *name, struct report *report,
                            struct error *err)
{
    struct arena *arena = invocation->arena;
    error_place(err, "%s", name);
    terminal_complain(err);
    report_free(report);
    report_of_error(report, arena, arena_printf(arena, "lockstep %s: %s", invocation->command->name, name),
                    err);
    json_put(report->json, "project", json_of_text(name));
}

/* What the projects of one call share. */
struct call {
    const struct invocation *invocation;
    const struct project_command *command;
    struct map claims;
};

static int run_project(struct call *call, const char *path, struct project *project, struct report *report,
                       struct error *err)
{
    const struct project_command *command = call->command;
    if (project_load_noted(call->invocation, path, command->uses, project, err) != 0 ||
        project_claim_ledger(call->invocation, project, &call->claims, err) != 0)
        return -1;
    return command->run(command->context, path, project, report, err);
}

static void run_listed_project(struct call *call, const struct found_project *found, struct project_run *out)
{
    struct arena *arena = call->invocation->arena;
    struct project *project = ARENA_NEW(arena, struct project);
    struct error err;
    if (found->trouble)
        err = *found->trouble;
    int status = found->trouble ? -1 : run_project(call, found->path, project, &out->report, &err);
    out->name = project->name ? project->name : found->path;
    if (status != 0) {
        project_report_failure(call->invocation, out->name, &out->report, &err);
    } else if (out->report.cases.count) {
        /* The whole takes a part's first case to name its project. */
        struct report_case *first = out->report.cases.items;
        first->name = arena_printf(arena, "%s: %s", out->name, first->name);
    }
    json_put(out->report.json, "path", json_of_text(found->path));
}

static bool has_namesake(const struct project_run *runs, size_t count, size_t index)
{
    for (size_t i = 0; i < count; i++)
        if (i != index && text_same(runs[i].name, runs[index].name))
            return true;
    return false;
}

int projects_run(const struct invocation *invocation, const struct chosen_projects *chosen,
                 const struct project_command *command, struct report *report, struct error *err)
{
    struct arena *arena = invocation->arena;
    struct call call = {invocation, command};
    if (!chosen->is_list)
        return run_project(&call, chosen->only, ARENA_NEW(arena, struct project), report, err);
    size_t count = chosen->found.count;
    struct project_run *runs = ARENA_ARRAY(arena, struct project_run, count);
    int status = 0;
    for (size_t i = 0; status == 0 && i < count; i++) {
        run_listed_project(&call, &chosen->found.items[i], &runs[i]);
        status = interrupt_signalled() ? interrupt_check(err) : 0;
    }
    for (size_t i = 0; status == 0 && i < count; i++)
        runs[i].place = has_namesake(runs, count, i) ? chosen->found.items[i].path : NULL;
    if (status == 0) {
        report_of_projects(report, arena, arena_printf(arena, "lockstep %s", invocation->command->name), runs,
                           count);
        report_fragments(report, &chosen->found.fragments);
    }
    for (size_t i = 0; i < count; i++)
        report_free(&runs[i].report);
    return status;
}
