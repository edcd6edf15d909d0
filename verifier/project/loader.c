#include "verifier/project/loader.h"

#include "connectors/connector.h"
#include "verifier/diff/side.h"

#include <stdlib.h>

/* The brace that closes the ${ at `at`, or NULL. */
static const char *closing_brace(const char *at)
{
    for (size_t depth = 0; *at; at++) {
        depth += *at == '{';
        if (*at == '}' && --depth == 0)
            return at;
    }
    return NULL;
}

/* The last two come with an error. */
enum expansion { EXPANDED, EXPANSION_LACKS_VARIABLE, EXPANSION_MISTAKEN };

static enum expansion expand(const struct loader *loader, const struct node *node, const char *text,
                             size_t depth, struct buffer *out)
{
    enum { DEEPEST_DEFAULT = 16 };
    for (const char *start; (start = strstr(text, "${"));) {
        buffer_add(out, text, (size_t)(start - text));
        if (start > text && start[-1] == '$') { /* $${ stands for ${ */
            buffer_add_char(out, '{');
            text = start + 2;
            continue;
        }
        const char *end = closing_brace(start), *after = start + 2;
        while (is_letter(*after) || is_digit(*after) || *after == '_')
            after++;
        if (!end || after == start + 2 || (after != end && !text_starts(after, ":-")) ||
            depth > DEEPEST_DEFAULT) {
            node_error(node, loader->err,
                       "Write ${NAME} or ${NAME:-default}, or $${ for the two characters themselves.",
                       "a ${ here does not name a variable");
            return EXPANSION_MISTAKEN;
        }
        const char *name = arena_copy(loader->arena, start + 2, (size_t)(after - start - 2)),
                   *value = getenv(name);
        enum expansion status = EXPANDED;
        if (after != end && (!value || !*value)) {
            status = expand(loader, node, arena_copy(loader->arena, after + 2, (size_t)(end - after - 2)),
                            depth + 1, out);
        } else if (value) {
            buffer_add_text(out, value);
        } else {
            node_error(node, loader->err, NULL, "the variable %s is not set", name);
            error_hint(loader->err, "Set it, or give a default: ${%s:-value}.", name);
            status = EXPANSION_LACKS_VARIABLE;
        }
        if (status != EXPANDED)
            return status;
        text = end + 1;
    }
    buffer_add_text(out, text);
    return EXPANDED;
}

/* In an included file, a path starts from that file's folder. */
static const char *located(const struct loader *loader, const struct node *node, const char *key,
                           const char *text)
{
    static const char *const of_paths[] = {"setup",       "run",    "watch", "seed",
                                           "project_dir", "folder", "state", NULL};
    static const char *const of_relations[] = {"result", "live",    "incremental", "rebuild",
                                               "as_of",  "affects", "empty",       NULL};
    if (text_same(node->file, loader->path))
        return text;
    if (text_same(key, "database") && url_file(text))
        return arena_printf(loader->arena, "%.*s%s", (int)(url_file(text) - text), text,
                            path_from_project(loader, node, url_file(text)));
    struct side_spec side = side_parse(NULL, text);
    bool names_file = side.kind == SIDE_FILE || (side.kind == SIDE_QUERY && side.query.in_file);
    if (text_index(of_paths, key) != NOT_FOUND || (names_file && text_index(of_relations, key) != NOT_FOUND))
        return path_from_project(loader, node, text);
    return text;
}

static int load_node(const struct loader *loader, const struct node *node, const char *what,
                     unsigned needed_for, const char **out)
{
    struct buffer expanded = {0};
    if (!node)
        return 0;
    if (node_expect(node, NODE_TEXT, what, loader->err) != 0)
        return -1;
    enum expansion status = expand(loader, node, node->text, 0, &expanded);
    const char *text = arena_take(loader->arena, &expanded);
    if (status == EXPANSION_MISTAKEN)
        return -1;
    if (status == EXPANSION_LACKS_VARIABLE)
        return loader->uses & needed_for ? -1 : 0;
    *out = text;
    return 0;
}

int load_text(const struct loader *loader, const struct node *map, const char *key, unsigned needed_for,
              const char **out)
{
    const char *text = NULL;
    if (load_node(loader, node_get(map, key), key, needed_for, &text) != 0)
        return -1;
    if (text)
        *out = located(loader, node_get(map, key), key, text);
    return 0;
}

int load_list(const struct loader *loader, const struct node *map, const char *key, unsigned needed_for,
              struct strings *out)
{
    const struct node *node = node_get(map, key);
    if (node && node->kind == NODE_MAP)
        return node_expect(node, NODE_LIST, key, loader->err);
    for (size_t i = 0; node && i < (node->kind == NODE_LIST ? node->count : 1); i++) {
        const char *text = NULL;
        if (load_node(loader, node->kind == NODE_LIST ? node->items[i].value : node,
                      arena_printf(loader->arena, "each item of %s", key), needed_for, &text) != 0)
            return -1;
        if (text && *text)
            LIST_ADD(loader->arena, out, located(loader, node, key, text));
    }
    return 0;
}

int load_names(const struct loader *loader, const struct node *map, const char *key, struct strings *out)
{
    const struct node *node = node_get(map, key);
    const char *text = "";
    if (!node || node->kind != NODE_TEXT)
        return load_list(loader, map, key, USE_ALWAYS, out);
    int status = load_node(loader, node, key, USE_ALWAYS, &text);
    text_split_list(loader->arena, text, out);
    return status;
}

int load_settings(const struct loader *loader, const struct node *root, const char *key,
                  struct column_settings *out)
{
    const struct node *map = node_get(root, key);
    if (!map)
        return 0;
    if (node_expect(map, NODE_MAP, key, loader->err) != 0)
        return -1;
    LIST_EACH (entry, map) {
        struct column_setting setting = {entry->key->text, ""};
        enum value_type type;
        if (load_text(loader, map, setting.column, USE_ALWAYS, &setting.value) != 0)
            return -1;
        if (text_same(key, "types") && value_type_parse(setting.value, &type, loader->err) != 0)
            return FAIL_IN(loader->err, "%s, line %zu", map->file, entry->key->line);
        LIST_ADD(loader->arena, out, setting);
    }
    return 0;
}

int load_choice(const struct loader *loader, const struct node *map, const char *key,
                const char *const *names, size_t *out)
{
    const char *text = NULL;
    if (load_text(loader, map, key, USE_ALWAYS, &text) != 0)
        return -1;
    return text ? node_choose(node_get(map, key), text, key, names, out, loader->err) : 0;
}

int load_duration(const struct loader *loader, const struct node *map, const char *key, int64_t *out)
{
    const char *text = NULL;
    if (load_text(loader, map, key, USE_ALWAYS, &text) != 0)
        return -1;
    return text ? node_parse_duration(node_get(map, key), text, key, out, loader->err) : 0;
}

int load_hazards(const struct loader *loader, const struct node *map, const char *key, hazard_set *out)
{
    struct strings names = {0};
    if (load_names(loader, map, key, &names) != 0)
        return -1;
    /* To YAML, "never: null" says nothing; here it names a hazard. */
    const struct node *node = node_find(map, key);
    if (node && text_same(node->text, "null"))
        *out |= ONLY(NULL);
    LIST_EACH (name, &names) {
        size_t hazard;
        if (node_choose(node, *name, arena_printf(loader->arena, "a hazard in %s", key), hazard_names,
                        &hazard, loader->err) != 0)
            return -1;
        *out |= HAZARD_BIT(hazard);
    }
    return 0;
}
