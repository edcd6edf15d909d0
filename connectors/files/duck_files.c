#include "connectors/files/duck_files.h"

#include "common/base/text.h"
#include "common/os/file.h"

#include <unistd.h>

int duck_files_stand_in(struct duck_files *files, size_t part, const char **out, struct error *err)
{
    struct arena *arena = &files->arena;
    if (!files->stand_ins.path &&
        private_folder_make_in(&files->stand_ins, arena, path_absolute(arena, folder_temporary()), geteuid(),
                               err) != 0)
        return -1;
    /* The name stays, as far as it can, for messages and for its extension. */
    char *name = arena_text(arena, path_name(files->paths[part]));
    for (char *c = name; *c; c++)
        if (!is_letter(*c) && !is_digit(*c) && *c != '.' && *c != '-')
            *c = '_';
    size_t too_long = strlen(name) > 200 ? strlen(name) - 200 : 0;
    *out = files->paths[part] =
        arena_printf(arena, "%s/%zu-%s", files->stand_ins.path, part, name + too_long);
    return 0;
}

/* DuckDB takes a path with one of these for a pattern, and would read other files that match it. */
static bool is_plain(const char *path)
{
    return !strpbrk(path, "*?[\\") && utf8_valid_prefix(path, strlen(path)) == strlen(path);
}

int duck_files_open(const struct listing *listing, struct duck_files *out, struct error *err)
{
    *out = (struct duck_files){0};
    out->paths = ARENA_ARRAY(&out->arena, const char *, listing->count);
    if (duck_connect_for_files(&out->connection, err) != 0)
        return -1;
    for (size_t i = 0; i < listing->count; i++) {
        const char *real = out->paths[i] = listing->items[i].path, *link;
        if (is_plain(real))
            continue;
        if (duck_files_stand_in(out, i, &link, err) != 0)
            return -1;
        if (symlink(real, link) != 0)
            return FAIL_SYSTEM(err, "Check TMPDIR.", "cannot make a link to %s", real);
    }
    return 0;
}

void duck_files_close(struct duck_files *files)
{
    connection_close(files->connection);
    private_folder_remove(&files->stand_ins);
    arena_free(&files->arena);
    *files = (struct duck_files){0};
}

const char *duck_files_list(struct duck_files *files, const struct indexes *parts)
{
    struct buffer list = {0};
    LIST_EACH (part, parts) {
        buffer_add_char(&list, list.size ? ',' : '[');
        sql_add_string(&list, &duck_dialect, files->paths[*part], strlen(files->paths[*part]));
    }
    buffer_add_char(&list, ']');
    return arena_take(&files->arena, &list);
}
