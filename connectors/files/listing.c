#include "connectors/files/listing.h"

#include "common/base/text.h"
#include "common/os/file.h"
#include "common/os/interrupt.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <stdlib.h>

#define WILDCARDS "*?["
#define ANY_FOLDERS "**"
#define HIVE_NULL "__HIVE_DEFAULT_PARTITION__"

struct walk {
    struct arena *arena;
    struct listing *listing;
    const char *root;     /* absolute */
    struct strings steps; /* of the pattern, below the root */
    struct error *err;
};

static bool is_pattern(const char *path)
{
    return strpbrk(path, WILDCARDS) && !file_exists(path);
}

bool listing_names_several(const char *path)
{
    struct stat status;
    return is_pattern(path) || (stat(path, &status) == 0 && S_ISDIR(status.st_mode));
}

/* ---- Tables that keep old files */

static bool has_iceberg_metadata(struct arena *arena, const char *folder)
{
    struct strings names = {0};
    folder_list(arena, path_join(arena, folder, "metadata"), &names);
    LIST_EACH (name, &names)
        if (strstr(*name, ".metadata.json"))
            return true;
    return false;
}

static int refuse_table(const struct walk *walk, const char *folder, const char *entry)
{
    const char *kind = NULL;
    if (text_same(entry, "_delta_log"))
        kind = "a Delta";
    else if (text_same(entry, ".hoodie"))
        kind = "a Hudi";
    else if (text_same(entry, "metadata") && has_iceberg_metadata(walk->arena, folder))
        kind = "an Iceberg";
    if (!kind)
        return 0;
    return FAIL(
        walk->err,
        "Read it through an engine that knows its log, such as Trino: trino://HOST/CATALOG/SCHEMA TABLE.",
        "%s is %s table, whose old files are not its rows", folder, kind);
}

/* The folder that was named may be one partition of such a table. */
static int refuse_tables_above(const struct walk *walk)
{
    static const char *const signs[] = {"_delta_log", ".hoodie", "metadata"};
    for (const char *folder = path_absolute(walk->arena, walk->root);
         strchr(path_name(folder), '=') || text_same(path_name(folder), "data");) {
        folder = path_folder(walk->arena, folder);
        for (size_t i = 0; i < COUNT_OF(signs); i++)
            if (file_exists(path_join(walk->arena, folder, signs[i])) &&
                refuse_table(walk, folder, signs[i]) != 0)
                return -1;
    }
    return 0;
}

/* ---- Folders that are columns */

static const char *unescaped(struct arena *arena, const char *text, const char *end)
{
    struct buffer plain = {0};
    for (; text < end; text++) {
        int byte = *text == '%' && end - text > 2 ? hex_digit(text[1]) * 16 | hex_digit(text[2]) : -1;
        buffer_add_char(&plain, (char)(byte > 0 ? byte : *text));
        text += byte > 0 ? 2 : 0;
    }
    return arena_take(arena, &plain);
}

static int read_folder_values(const struct walk *walk, struct part *part)
{
    for (const char *name = part->name, *end; (end = strchr(name, '/')); name = end + 1) {
        const char *equals = memchr(name, '=', (size_t)(end - name));
        if (!equals || equals == name)
            continue;
        struct folder_value found = {unescaped(walk->arena, name, equals),
                                     unescaped(walk->arena, equals + 1, end)};
        LIST_EACH (earlier, &part->values)
            if (text_same(earlier->name, found.name))
                return FAIL(walk->err, "Rename one of the folders.", "two folders of %s are named after %s",
                            part->name, found.name);
        if (text_same(found.value, HIVE_NULL))
            found.value = NULL;
        LIST_ADD(walk->arena, &part->values, found);
        walk->listing->has_values = true;
    }
    return 0;
}

/* ---- The walk */

static bool is_hidden(const char *name)
{
    return *name == '.' || *name == '_';
}

static int visit(const struct walk *walk, const char *name, size_t step);

/* Past the pattern's last step, all that is not hidden matches. */
static int visit_entry(const struct walk *walk, const char *folder, const char *entry, size_t step)
{
    const char *name = *folder ? path_join(walk->arena, folder, entry) : arena_text(walk->arena, entry);
    const char *wanted = step < walk->steps.count ? walk->steps.items[step] : NULL;
    if (text_same(wanted, entry))
        return visit(walk, name, step + 1);
    if (is_hidden(entry))
        return 0;
    if (!wanted || text_same(wanted, ANY_FOLDERS))
        return visit(walk, name, step);
    return fnmatch(wanted, entry, 0) == 0 ? visit(walk, name, step + 1) : 0;
}

static int visit_folder(const struct walk *walk, const char *path, const char *name, size_t step)
{
    struct dirent **entries;
    int count = scandir(path, &entries, NULL, NULL), status = 0;
    if (count < 0)
        return FAIL_SYSTEM(walk->err, "Check its permissions.", "cannot read the folder %s", path);
    for (int i = 0; i < count; i++) {
        if (status == 0)
            status = refuse_table(walk, path, entries[i]->d_name);
        if (status == 0)
            status = visit_entry(walk, name, entries[i]->d_name, step);
        free(entries[i]);
    }
    free((void *)entries);
    bool may_skip_step = step < walk->steps.count && text_same(walk->steps.items[step], ANY_FOLDERS);
    return status == 0 && may_skip_step ? visit_folder(walk, path, name, step + 1) : status;
}

static int visit(const struct walk *walk, const char *name, size_t step)
{
    struct part part = {*name ? path_join(walk->arena, walk->root, name) : walk->root, name};
    if (interrupt_check(walk->err) != 0)
        return -1;
    if (stat(part.path, &part.status) != 0)
        return FAIL_SYSTEM(walk->err, "Compare it once nothing is writing to it, and check its links.",
                           "cannot read %s", part.path);
    if (S_ISDIR(part.status.st_mode))
        return visit_folder(walk, part.path, name, step);
    if (step < walk->steps.count)
        return 0;
    if (!S_ISREG(part.status.st_mode))
        return FAIL(walk->err, "Save it to a file first.", "%s is a pipe or a device, not a file", part.path);
    if (!*name)
        part.name = path_name(part.path);
    if (read_folder_values(walk, &part) != 0)
        return -1;
    LIST_ADD(walk->arena, walk->listing, part);
    return 0;
}

/* The root is the longest start of the path that is no pattern. */
static void split_pattern(struct walk *walk, const char *path)
{
    char *rest = arena_text(walk->arena, path);
    for (walk->root = path; is_pattern(walk->root);)
        walk->root = path_folder(walk->arena, walk->root);
    if (text_starts(path, walk->root) && (!text_same(walk->root, ".") || text_starts(path, "./")))
        rest += strlen(walk->root);
    for (const char *step; (step = strtok_r(rest, "/", &rest));)
        LIST_ADD(walk->arena, &walk->steps, step);
}

static int compare_parts(const void *a, const void *b)
{
    return strcmp(((const struct part *)a)->name, ((const struct part *)b)->name);
}

/* Two ** can match one file in several ways. */
static void sort_once_each(struct listing *listing)
{
    size_t kept = 0;
    if (listing->count)
        qsort(listing->items, listing->count, sizeof *listing->items, compare_parts);
    LIST_EACH (part, listing)
        if (!kept || compare_parts(&listing->items[kept - 1], part) != 0)
            listing->items[kept++] = *part;
    listing->count = kept;
}

int listing_take(const char *path, struct arena *arena, struct listing *out, struct error *err)
{
    struct walk walk = {arena, out, .err = err};
    struct stat status;
    *out = (struct listing){arena_text(arena, path)};
    split_pattern(&walk, path);
    while (walk.root[0] && walk.root[1] && text_ends(walk.root, "/"))
        walk.root = arena_copy(arena, walk.root, strlen(walk.root) - 1);
    if (listing_names_several(path))
        out->kind = walk.steps.count ? LISTED_BY_PATTERN : LISTED_IN_FOLDER;
    if (lstat(walk.root, &status) != 0 && errno == ENOENT)
        return 0;
    if (*walk.root != '/') /* its links stay, since one may be the way into a workspace */
        walk.root = path_join(arena, path_absolute(arena, "."), walk.root);
    if ((out->kind != LISTED_ALONE && refuse_tables_above(&walk) != 0) || visit(&walk, "", 0) != 0)
        return -1;
    sort_once_each(out);
    return 0;
}

static bool is_same_file(const struct part *a, const struct part *b)
{
    return text_same(a->name, b->name) && a->status.st_ino == b->status.st_ino &&
           a->status.st_size == b->status.st_size &&
           memcmp(&a->status.st_mtim, &b->status.st_mtim, sizeof a->status.st_mtim) == 0;
}

int listing_check_unchanged(const struct listing *listing, struct error *err)
{
    struct arena arena = {0};
    struct listing now;
    int status = listing_take(listing->path, &arena, &now, err);
    for (size_t i = 0; status == 0 && i < MAX_OF(now.count, listing->count); i++) {
        if (i < now.count && i < listing->count && is_same_file(&now.items[i], &listing->items[i]))
            continue;
        status = FAIL(err, "Compare it once nothing is writing to it, or compare a copy.",
                      "%s changed while it was being read",
                      listing->kind == LISTED_ALONE ? "the file" : "its files");
    }
    arena_free(&arena);
    return status;
}
