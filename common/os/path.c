/* Taking paths apart, and putting them together. */
#include "common/base/text.h"
#include "common/os/file.h"

#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

const char *link_text(struct arena *arena, const char *path)
{
    char text[PATH_MAX];
    ssize_t size = readlink(path, text, sizeof text);
    return size < 0 ? NULL : arena_copy(arena, text, (size_t)size);
}

const char *path_join(struct arena *arena, const char *folder, const char *path)
{
    if (*path == '/' || strcmp(folder, ".") == 0)
        return arena_text(arena, path);
    return arena_printf(arena, "%s%s%s", folder, text_ends(folder, "/") ? "" : "/", path);
}

const char *path_folder(struct arena *arena, const char *path)
{
    const char *slash = strrchr(path, '/');
    if (!slash)
        return ".";
    return slash == path ? "/" : arena_copy(arena, path, (size_t)(slash - path));
}

const char *path_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

const char *path_absolute(struct arena *arena, const char *path)
{
    char resolved[PATH_MAX];
    if (realpath(path, resolved))
        return arena_text(arena, resolved);
    return path_join(arena, getcwd(resolved, sizeof resolved) ? resolved : ".", path);
}

bool path_within(const char *path, const char *folder)
{
    size_t size = strlen(folder);
    return strncmp(path, folder, size) == 0 && (size == 1 || !path[size] || path[size] == '/');
}

const char *path_relative(struct arena *arena, const char *path, const char *folder)
{
    struct buffer out = {0};
    for (; !path_within(path, folder); folder = path_folder(arena, folder))
        buffer_add_text(&out, "../");
    const char *rest = path + strlen(folder);
    rest += *rest == '/';
    buffer_add_text(&out, *rest ? rest : ".");
    return arena_take(arena, &out);
}
