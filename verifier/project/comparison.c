/* The keys of the project file that say how a result is compared. */
#include "verifier/diff/tolerance.h"
#include "verifier/project/loader.h"

/* A lone amount is absolute. */
static int load_amounts(const struct loader *loader, const struct node *map, const struct node_entry *entry,
                        const char *amounts[2])
{
    static const char *const kinds[] = {"abs", "rel", NULL};
    if (entry->value->kind == NODE_TEXT)
        return load_text(loader, map, entry->key->text, USE_ALWAYS, &amounts[0]);
    if (node_expect_keys(entry->value, "a tolerance", kinds, loader->err) != 0 ||
        load_text(loader, entry->value, "abs", USE_ALWAYS, &amounts[0]) != 0)
        return -1;
    return load_text(loader, entry->value, "rel", USE_ALWAYS, &amounts[1]);
}

static int load_tolerances(const struct loader *loader, const struct node *map, struct diff_rules *rules)
{
    if (!map)
        return 0;
    if (node_expect(map, NODE_MAP, "tolerance", loader->err) != 0)
        return -1;
    LIST_EACH (entry, map) {
        const char *amounts[2] = {NULL, NULL};
        struct tolerance checked;
        if (load_amounts(loader, map, entry, amounts) != 0)
            return -1;
        for (int relative = 0; relative < 2; relative++) {
            if (!amounts[relative])
                continue;
            if (tolerance_set(&checked, relative, amounts[relative], loader->arena, loader->err) != 0)
                return FAIL_IN(loader->err, "%s, line %zu", map->file, entry->key->line);
            LIST_ADD(loader->arena, relative ? &rules->rel : &rules->abs,
                     (struct column_setting){entry->key->text, amounts[relative]});
        }
    }
    return 0;
}

/* How a result that is a file spells its dates and numbers. */
static int load_spellings(const struct loader *loader, const struct node *root, struct diff_rules *rules)
{
    static const char *const marks[] = {".", ",", NULL};
    const struct node *formats = node_get(root, "date_format");
    const char *for_all = NULL;
    size_t mark = NOT_FOUND;
    if (load_choice(loader, root, "decimal", marks, &mark) != 0)
        return -1;
    if (mark != NOT_FOUND)
        rules->decimal_mark = *marks[mark];
    if (!formats || formats->kind != NODE_TEXT)
        return load_settings(loader, root, "date_format", &rules->date_formats);
    if (load_text(loader, root, "date_format", USE_ALWAYS, &for_all) != 0)
        return -1;
    LIST_ADD(loader->arena, &rules->date_formats, (struct column_setting){NULL, for_all});
    return 0;
}

int load_comparison(const struct loader *loader, const struct node *root, struct project *project)
{
    struct diff_rules *rules = &project->rules;
    rules->from_project = true;
    if (load_names(loader, root, "key", &rules->key) != 0 ||
        load_names(loader, root, "columns", &rules->columns) != 0 ||
        load_names(loader, root, "ignore", &rules->ignore) != 0 ||
        load_settings(loader, root, "map", &rules->map) != 0 ||
        load_settings(loader, root, "types", &rules->types) != 0 ||
        load_tolerances(loader, node_get(root, "tolerance"), rules) != 0 ||
        load_spellings(loader, root, rules) != 0 ||
        node_read_flag(root, "empty_is_null", &rules->empty_is_null, loader->err) != 0 ||
        load_text(loader, root, "where", USE_ALWAYS, &project->where) != 0)
        return -1;
    return load_text(loader, root, "partition", USE_ALWAYS, &project->partition);
}
