#include "verifier/test/rig/workspace.h"

#include "common/base/map.h"
#include "common/base/memory.h"
#include "common/base/text.h"
#include "common/os/file.h"
#include "verifier/test/rig/workspace_state.h"

static int open_copy(struct workspace *workspace, struct error *err)
{
    workspace->method = BY_COPY;
    watch_start(&workspace->watch, &workspace->survey, &workspace->arena);
    return copy_open(&workspace->copy, &workspace->survey, &workspace->arena, err);
}

static int open_by_choice(struct workspace *workspace, struct error *err)
{
    const char *choice = getenv("LOCKSTEP_WORKSPACE");
    bool only_overlay = text_same(choice, "overlay");
    if (text_same(choice, "copy"))
        return open_copy(workspace, err);
    if (choice && *choice && !only_overlay)
        return FAIL(err, "Set it to overlay or copy, or unset it.", "LOCKSTEP_WORKSPACE cannot be \"%s\"",
                    choice);
    if (overlay_open(&workspace->overlay, &workspace->survey, &workspace->arena, err) == 0)
        return 0;
    overlay_close(&workspace->overlay);
    if (!only_overlay)
        return open_copy(workspace, err);
    error_hint(err, "Unset LOCKSTEP_WORKSPACE, and commands will run in a copy of the project's folder.");
    return -1;
}

int workspace_open(const char *project_folder, const struct strings *hidden, struct workspace **out,
                   struct error *err)
{
    struct workspace *workspace = memory_zeroed(1, sizeof *workspace);
    *out = NULL;
    if (workspace_survey_take(project_folder, hidden, &workspace->arena, &workspace->survey, err) != 0 ||
        open_by_choice(workspace, err) != 0) {
        workspace_close(workspace);
        return -1;
    }
    *out = workspace;
    return 0;
}

int workspace_enter(struct workspace *workspace, struct process_spec *spec, struct arena *arena,
                    struct error *err)
{
    if (workspace->method == BY_OVERLAY && !workspace->overlay.space.count)
        return FAIL(err, "Run the test again.", "the workspace was lost when it could not be reset");
    workspace->entered = true;
    workspace->unchecked = true;
    spec->folder = spec->folder ? path_absolute(arena, spec->folder) : workspace->survey.project;
    if (workspace->method == BY_OVERLAY)
        spec->mounts = &workspace->overlay.space;
    else
        copy_enter(&workspace->copy, spec, arena);
    LIST_ADD(arena, &spec->environment, arena_printf(arena, "PWD=%s", spec->folder));
    return 0;
}

static int check_real_files(struct workspace *workspace, struct error *err)
{
    if (workspace->method == BY_COPY && workspace->unchecked && watch_check(&workspace->watch, err) != 0)
        return -1;
    workspace->unchecked = false;
    return 0;
}

/* Leaves `out` sorted, with each path once. Only those that are new to it take room in the arena. */
static void add_relative(const struct workspace *workspace, const struct strings *paths, struct arena *arena,
                         struct strings *out)
{
    struct arena scratch = {0};
    struct map seen = {0};
    LIST_EACH (path, out)
        map_enter(&scratch, &seen, *path, strlen(*path), 1);
    LIST_EACH (path, paths) {
        const char *relative = path_relative(&scratch, *path, workspace->survey.project);
        if (map_find(&seen, relative, strlen(relative)) || workspace_hides(workspace, *path))
            continue;
        map_enter(&scratch, &seen, relative, strlen(relative), 1);
        LIST_ADD(arena, out, arena_text(arena, relative));
    }
    sort_paths(out);
    arena_free(&scratch);
}

int workspace_list_changes(struct workspace *workspace, struct arena *arena, struct strings *out,
                           struct error *err)
{
    if (check_real_files(workspace, err) != 0)
        return -1;
    struct arena scratch = {0};
    struct strings paths = {0};
    if (workspace->entered && workspace->method == BY_OVERLAY)
        overlay_list_changes(&workspace->overlay, &scratch, &paths);
    else if (workspace->entered)
        copy_list_changes(&workspace->copy, &scratch, &paths);
    add_relative(workspace, &paths, arena, out);
    arena_free(&scratch);
    return 0;
}

int workspace_reset(struct workspace *workspace, struct error *err)
{
    if (!workspace->entered)
        return 0;
    if (check_real_files(workspace, err) != 0)
        return -1;
    int status = workspace->method == BY_OVERLAY ? overlay_reset(&workspace->overlay, err)
                                                 : copy_reset(&workspace->copy, err);
    workspace->entered = status != 0;
    return status;
}

void workspace_close(struct workspace *workspace)
{
    if (!workspace)
        return;
    overlay_close(&workspace->overlay);
    copy_close(&workspace->copy);
    arena_free(&workspace->arena);
    free(workspace);
}
