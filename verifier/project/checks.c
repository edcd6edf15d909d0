#include "verifier/project/loader.h"

#include <math.h>
#include <stdlib.h>

#define DEFAULT_DRIFT 0.2
#define LONGEST_NAME 60
#define RUNS_CHECKS (USE_LIVE | USE_SANDBOX | USE_CHECKS)

const char *const check_kind_names[CHECK_KINDS + 1] = {
    "not_null", "unique", "range", "one_of", "matches", "holds", "drift", "no_overlap", "empty", NULL};

static const struct {
    size_t least_columns, most_columns;
    const char *settings[2], *example;
} shapes[CHECK_KINDS] = {
    [CHECK_NOT_NULL] = {1, SIZE_MAX, {NULL}, "{not_null: region}"},
    [CHECK_UNIQUE] = {1, SIZE_MAX, {NULL}, "{unique: [region, month]}"},
    [CHECK_RANGE] = {1, 1, {"min", "max"}, "{range: cents, min: 0}"},
    [CHECK_ONE_OF] = {1, 1, {"values"}, "{one_of: region, values: [north, south]}"},
    [CHECK_MATCHES] = {1, 1, {"pattern"}, "{matches: month, pattern: '^\\d{4}-\\d\\d$'}"},
    [CHECK_HOLDS] = {0, 0, {NULL}, "{holds: \"cents >= sales\"}, in quotes if it has a comma"},
    [CHECK_DRIFT] = {1, 1, {"max"}, "{drift: cents, max: 0.2}"},
    [CHECK_NO_OVERLAP] = {2, 2, {"per"}, "{no_overlap: [valid_from, valid_to], per: [id]}"},
    [CHECK_EMPTY] = {0, 0, {NULL}, "{empty: orphans.sql}"},
};

static int find_kind(const struct loader *loader, const struct node *node, enum check_kind *out)
{
    const char *keys[] = {"name", "standalone", NULL, NULL, NULL, NULL};
    size_t kind = NOT_FOUND;
    LIST_EACH (entry, node) {
        size_t named = text_index(check_kind_names, entry->key->text);
        if (named != NOT_FOUND && kind != NOT_FOUND)
            return FAIL_AT(node, loader->err, "Make each an item of its own.", "one check has both %s and %s",
                           check_kind_names[kind], check_kind_names[named]);
        kind = named == NOT_FOUND ? kind : named;
    }
    for (size_t i = 0; kind == NOT_FOUND && i < node->count; i++)
        if (text_index(keys, node->items[i].key->text) == NOT_FOUND)
            return node_choose(node, node->items[i].key->text, "the kind of a check", check_kind_names, &kind,
                               loader->err);
    if (kind == NOT_FOUND)
        return FAIL_AT(node, loader->err, "Add one, as in {not_null: region}.", "a check has no kind");
    *out = (enum check_kind)kind;
    keys[2] = check_kind_names[kind];
    memcpy(&keys[3], shapes[kind].settings, sizeof shapes[kind].settings);
    if (node_expect_keys(node, arena_printf(loader->arena, "a %s check", keys[2]), keys, loader->err) == 0)
        return 0;
    error_hint(loader->err, "Write %s.", shapes[kind].example);
    return -1;
}

/* Empty text is a value here, and NULL passes anyway. */
static int load_values(const struct loader *loader, const struct node *list, struct strings *out)
{
    if (node_expect(list, NODE_LIST, "values", loader->err) != 0)
        return -1;
    for (size_t i = 0; list && i < list->count; i++) {
        const struct node *item = list->items[i].value;
        if (node_expect(item, NODE_TEXT, "each item of values", loader->err) != 0)
            return -1;
        if (!node_is_null(item))
            LIST_ADD(loader->arena, out, item->text);
    }
    return 0;
}

/* NAN if it is no number. */
static double most_drift_of(const char *max)
{
    char *end;
    if (!max)
        return DEFAULT_DRIFT;
    double most = strtod(max, &end);
    return *end || end == max ? NAN : most;
}

static const char *what_it_lacks(const struct check_spec *check)
{
    if (check->columns.count < shapes[check->kind].least_columns ||
        check->columns.count > shapes[check->kind].most_columns) {
        if (check->kind == CHECK_NO_OVERLAP)
            return "two columns";
        return check->columns.count ? "just one column" : "a column";
    }
    switch (check->kind) {
    case CHECK_RANGE:
        return check->min || check->max ? NULL : "min or max";
    case CHECK_ONE_OF:
        return check->values.count ? NULL : "values";
    case CHECK_MATCHES:
        return check->text ? NULL : "a pattern";
    case CHECK_HOLDS:
    case CHECK_EMPTY:
        return check->text && *check->text ? NULL : "some SQL";
    case CHECK_DRIFT:
        return check->most_drift >= 0 ? NULL : "a share as its max";
    default:
        return NULL;
    }
}

static const char *default_name(struct arena *arena, const struct check_spec *check)
{
    const char *subject = check->columns.count ? strings_join(arena, &check->columns, ", ") : check->text;
    size_t size = utf8_valid_prefix(subject, MIN_OF(strcspn(subject, "\n"), LONGEST_NAME));
    const char *rest = subject + size;
    if (strlen(rest) > 1)
        rest = "…";
    return arena_printf(arena, "%s: %.*s%s", check_kind_names[check->kind], (int)size, subject,
                        *rest == '\n' ? "" : rest);
}

static int load_check(const struct loader *loader, const struct node *node, struct check_spec *out)
{
    if (node_expect(node, NODE_MAP, "each check", loader->err) != 0 ||
        find_kind(loader, node, &out->kind) != 0)
        return -1;
    const char *kind = check_kind_names[out->kind];
    size_t most = shapes[out->kind].most_columns;
    int status;
    if (most > 1)
        status = load_names(loader, node, kind, &out->columns);
    else if (most == 1)
        status = load_list(loader, node, kind, USE_ALWAYS, &out->columns);
    else
        status = load_text(loader, node, kind, RUNS_CHECKS, &out->text);
    if (status != 0 || node_read_text(node, "name", &out->name, loader->err) != 0 ||
        node_read_text(node, "pattern", &out->text, loader->err) != 0 ||
        load_text(loader, node, "min", RUNS_CHECKS, &out->min) != 0 ||
        load_text(loader, node, "max", RUNS_CHECKS, &out->max) != 0 ||
        load_values(loader, node_get(node, "values"), &out->values) != 0 ||
        load_names(loader, node, "per", &out->values) != 0 ||
        node_read_flag(node, "standalone", &out->standalone, loader->err) != 0)
        return -1;
    if (out->kind == CHECK_DRIFT)
        out->most_drift = most_drift_of(out->max);
    const char *lack = what_it_lacks(out);
    if (lack)
        return FAIL_AT(node, loader->err, arena_printf(loader->arena, "Write %s.", shapes[out->kind].example),
                       "a %s check needs %s", kind, lack);
    out->name = out->name ? out->name : default_name(loader->arena, out);
    return 0;
}

int load_checks(const struct loader *loader, const struct node *root, struct project *project)
{
    const struct node *list = loader->uses & RUNS_CHECKS ? node_get(root, "checks") : NULL;
    if (node_expect(list, NODE_LIST, "checks", loader->err) != 0)
        return -1;
    for (size_t i = 0; list && i < list->count; i++) {
        struct check_spec check = {0};
        if (load_check(loader, list->items[i].value, &check) != 0)
            return -1;
        LIST_ADD(loader->arena, &project->checks, check);
    }
    return 0;
}
