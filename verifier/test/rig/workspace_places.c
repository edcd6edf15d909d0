/* Reaching a workspace's files from this process, and telling its paths from the user's real ones. */
#include "common/base/text.h"
#include "common/os/file.h"
#include "verifier/test/rig/workspace_state.h"

#include <errno.h>
#include <sys/stat.h>

#define MOST_LINKS_IN_A_ROW 8

/* Before a real path, it gives the workspace's. */
static const char *prefix_of(const struct workspace *workspace, struct arena *arena)
{
    return workspace->method == BY_COPY
               ? workspace->copy.prefix
               : arena_printf(arena, "/proc/self/fd/%d", workspace->overlay.space.root);
}

const char *workspace_project_folder(const struct workspace *workspace, struct arena *arena)
{
    return arena_printf(arena, "%s%s", prefix_of(workspace, arena), workspace->survey.project);
}

const char *workspace_locate(const struct workspace *workspace, const char *path, struct arena *arena)
{
    const char *prefix = prefix_of(workspace, arena);
    const char *located =
        arena_printf(arena, "%s%s", prefix, workspace_survey_place(&workspace->survey, path, arena));
    /* From here, a link that starts at / would lead out of an overlay. */
    for (size_t i = 0; workspace->method == BY_OVERLAY && i < MOST_LINKS_IN_A_ROW; i++) {
        const char *text = link_text(arena, located);
        if (!text || *text != '/')
            break;
        located = arena_printf(arena, "%s%s", prefix, text);
    }
    return located;
}

static bool is_hidden(const struct workspace *workspace, const char *real)
{
    LIST_EACH (hidden, &workspace->survey.hidden)
        if (path_within(real, *hidden))
            return true;
    return false;
}

/* A link on the way could lead to the real files, so there must be none. */
static int make_way(const char *prefix, const char *real, struct arena *arena, struct error *err)
{
    struct stat status;
    const char *path = arena_printf(arena, "%s%s", prefix, real);
    if (text_same(real, "/"))
        return 0;
    if (make_way(prefix, path_folder(arena, real), arena, err) != 0)
        return -1;
    if (lstat(path, &status) != 0 && errno == ENOENT && mkdir(path, ACCESSPERMS) == 0)
        return 0;
    if (lstat(path, &status) == 0 && S_ISDIR(status.st_mode))
        return 0;
    return FAIL(err, "Use a plain folder within the project's.",
                "%s cannot be made a folder of the workspace's own", real);
}

int workspace_make_folder(struct workspace *workspace, const char *path, struct arena *arena,
                          const char **out, struct error *err)
{
    const char *prefix = prefix_of(workspace, arena),
               *real = workspace_survey_place(&workspace->survey, path, arena);
    if (!is_hidden(workspace, real))
        return FAIL(err, "Report this.", "%s was not set apart for the workspace", path);
    workspace->entered = true;
    *out = arena_printf(arena, "%s%s", prefix, real);
    return make_way(prefix, real, arena, err);
}

/* True if it lies in a cache, or in one of Lockstep's own folders. */
static bool holds_no_state(const char *path)
{
    char name[NAME_MAX + 1];
    for (size_t size; *path; path += size + (path[size] == '/')) {
        size = strcspn(path, "/");
        *(char *)mempcpy(name, path, MIN_OF(size, NAME_MAX)) = '\0';
        if (is_cache_name(name) || text_same(name, BYTECODE_FOLDER) || is_own_name(name))
            return true;
    }
    return false;
}

/* The innermost root or shared folder around it decides. */
static bool is_users(const struct workspace_survey *survey, const char *path)
{
    size_t longest_root = 0;
    LIST_EACH (root, &survey->roots)
        if (path_within(path, *root))
            longest_root = MAX_OF(longest_root, strlen(*root));
    LIST_EACH (shared, &survey->shared)
        if (path_within(path, *shared) && strlen(*shared) > longest_root)
            return false;
    return longest_root;
}

static const char *without_prefix(const struct workspace *workspace, const char *path)
{
    bool is_in_copy = workspace->method == BY_COPY && path_within(path, workspace->copy.prefix);
    return is_in_copy ? path + strlen(workspace->copy.prefix) : path;
}

enum change_standing workspace_judge_change(const struct workspace *workspace, const char *path)
{
    const char *real = without_prefix(workspace, path);
    if (!is_users(&workspace->survey, real) ||
        holds_no_state(real + (path_within(real, workspace->survey.top) ? strlen(workspace->survey.top) : 0)))
        return CHANGE_IGNORED;
    return workspace->method == BY_COPY && real == path ? CHANGE_FORBIDDEN : CHANGE_COUNTED;
}

const char *workspace_name_change(const struct workspace *workspace, const char *path, struct arena *arena)
{
    return path_relative(arena, without_prefix(workspace, path), workspace->survey.project);
}

bool workspace_hides(const struct workspace *workspace, const char *real)
{
    LIST_EACH (hidden, &workspace->survey.hidden)
        if (path_within(*hidden, real)) /* an empty folder on the way */
            return true;
    return is_hidden(workspace, real);
}
