#include "verifier/dbt/manifest.h"

#include "common/base/text.h"
#include "common/os/file.h"

#include <jansson.h>

const char *const dbt_kind_names[DBT_KINDS + 1] = {"model",  "seed",      "snapshot",
                                                   "source", "operation", "test"};

static const char *text_in(struct arena *arena, const json_t *object, const char *key)
{
    return arena_text(arena, json_string_value(json_object_get(object, key)));
}

static const char *text_or(struct arena *arena, const json_t *object, const char *key, const char *fallback)
{
    const char *text = text_in(arena, object, key);
    return text ? text : fallback;
}

/* Many settings are one text or a list of them. */
static struct strings texts_in(struct arena *arena, const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);
    struct strings texts = {0};
    if (json_is_string(value))
        LIST_ADD(arena, &texts, text_in(arena, object, key));
    for (size_t i = 0; i < json_array_size(value); i++)
        if (json_is_string(json_array_get(value, i)))
            LIST_ADD(arena, &texts, arena_text(arena, json_string_value(json_array_get(value, i))));
    return texts;
}

static int load_json(const char *path, json_t **out, struct error *err)
{
    json_error_t failure;
    *out = json_load_file(path, JSON_ALLOW_NUL | JSON_DECODE_INT_AS_REAL, &failure);
    if (json_is_object(json_object_get(*out, "nodes")))
        return 0;
    error_set(err, "Have dbt write it again.", "%s cannot be read: %s", path,
              *out ? "dbt did not write it" : failure.text);
    json_decref(*out);
    return -1;
}

static struct dbt_snapshot read_snapshot(struct arena *arena, const json_t *config)
{
    const json_t *names = json_object_get(config, "snapshot_meta_column_names");
    const char *deletes = text_in(arena, config, "hard_deletes");
    struct dbt_snapshot snapshot = {text_or(arena, names, "dbt_valid_from", "dbt_valid_from"),
                                    text_or(arena, names, "dbt_valid_to", "dbt_valid_to"),
                                    text_or(arena, names, "dbt_scd_id", "dbt_scd_id"),
                                    text_or(arena, names, "dbt_updated_at", "dbt_updated_at"),
                                    text_or(arena, names, "dbt_is_deleted", "dbt_is_deleted"),
                                    text_in(arena, config, "dbt_valid_to_current"),
                                    text_in(arena, config, "updated_at")};
    bool checks = text_same(text_in(arena, config, "strategy"), "check");
    if (checks && json_is_array(json_object_get(config, "check_cols")))
        snapshot.checked = texts_in(arena, config, "check_cols");
    if (text_same(deletes, "invalidate") || json_is_true(json_object_get(config, "invalidate_hard_deletes")))
        snapshot.deletes = DELETES_END_VERSION;
    if (text_same(deletes, "new_record"))
        snapshot.deletes = DELETES_ADD_VERSION;
    return snapshot;
}

static const char *read_partition(struct arena *arena, const json_t *config)
{
    struct strings columns = texts_in(arena, config, "partition_by");
    return columns.count ? columns.items[0]
                         : text_in(arena, json_object_get(config, "partition_by"), "field");
}

static bool sets_storage(const json_t *config)
{
    static const char *const settings[] = {
        "location",    "location_root",      "external_location",     "data_location",
        "s3_data_dir", "base_location_root", "base_location_subpath", "storage_uri"};
    for (size_t i = 0; i < COUNT_OF(settings); i++)
        if (json_is_string(json_object_get(config, settings[i])) ||
            json_object_get(json_object_get(config, "properties"), settings[i]))
            return true;
    return false;
}

static void read_config(struct arena *arena, const json_t *config, struct dbt_node *node)
{
    node->materialized = text_in(arena, config, "materialized");
    node->strategy = text_in(arena, config, "incremental_strategy");
    node->partition = read_partition(arena, config);
    node->unique_key = texts_in(arena, config, "unique_key");
    node->predicates = texts_in(arena, config, "incremental_predicates");
    if (!node->predicates.count)
        node->predicates = texts_in(arena, config, "predicates");
    node->event_time = text_in(arena, config, "event_time");
    node->loaded_at = text_or(arena, config, "loaded_at_field", node->loaded_at);
    if (text_same(node->strategy, "microbatch")) {
        node->batch_size = text_or(arena, config, "batch_size", "day");
        node->lookback =
            (size_t)MIN_OF(MAX_OF(json_number_value(json_object_get(config, "lookback")), 0), 1e6);
    }
    node->has_hooks = json_array_size(json_object_get(config, "pre-hook")) ||
                      json_array_size(json_object_get(config, "post-hook")) ||
                      text_in(arena, config, "sql_header");
    node->has_own_storage = sets_storage(config);
    if (node->kind == DBT_SNAPSHOT)
        node->snapshot = read_snapshot(arena, config);
}

static void take_rule(struct dbt_column *column, const char *rule)
{
    column->is_required |= text_same(rule, "not_null") || text_same(rule, "primary_key");
    column->is_unique |= text_same(rule, "unique") || text_same(rule, "primary_key");
}

static void read_columns(struct arena *arena, json_t *columns, struct dbt_node *node)
{
    for (void *at = json_object_iter(columns); at; at = json_object_iter_next(columns, at)) {
        const json_t *own = json_object_iter_value(at), *constraints = json_object_get(own, "constraints");
        struct dbt_column column = {arena_text(arena, json_object_iter_key(at)),
                                    text_in(arena, own, "data_type")};
        for (size_t i = 0; i < json_array_size(constraints); i++)
            take_rule(&column, text_in(arena, json_array_get(constraints, i), "type"));
        LIST_ADD(arena, &node->columns, column);
    }
}

static const char *read_label(struct arena *arena, const json_t *json, const char *name)
{
    const json_t *version = json_object_get(json, "version");
    if (json_is_string(version))
        return arena_printf(arena, "%s_v%s", name, json_string_value(version));
    return json_is_number(version) ? arena_printf(arena, "%s_v%g", name, json_number_value(version)) : name;
}

static void read_node(struct arena *arena, const json_t *json, struct dbt_node *node)
{
    const json_t *needs = json_object_get(json, "depends_on");
    const char *patch = text_or(arena, json, "patch_path", ""), *after_package = strstr(patch, "://");
    node->name = text_or(arena, json, "name", "");
    node->label = read_label(arena, json, node->name);
    node->package = text_or(arena, json, "package_name", "");
    node->file = text_or(arena, json, "original_file_path", "");
    node->yaml_file = after_package ? after_package + strlen("://") : NULL;
    node->database = text_in(arena, json, "database");
    node->schema = text_or(arena, json, "schema", "");
    node->table = text_or(arena, json, node->kind == DBT_SOURCE ? "identifier" : "alias", node->name);
    node->quotes_names = strpbrk(text_or(arena, json, "relation_name", ""), "\"`");
    node->loaded_at = text_in(arena, json, "loaded_at_field");
    node->is_python = text_same(text_in(arena, json, "language"), "python");
    node->raw_code = text_or(arena, json, "raw_code", "");
    node->compiled_code = text_in(arena, json, "compiled_code");
    node->parents = texts_in(arena, needs, "nodes");
    node->macros = texts_in(arena, needs, "macros");
    read_config(arena, json_object_get(json, "config"), node);
    read_columns(arena, json_object_get(json, "columns"), node);
}

static void read_nodes(struct arena *arena, json_t *nodes, struct dbt_manifest *manifest)
{
    for (void *at = json_object_iter(nodes); at; at = json_object_iter_next(nodes, at)) {
        const json_t *json = json_object_iter_value(at);
        const char *id = arena_text(arena, json_object_iter_key(at));
        size_t kind = text_index(dbt_kind_names, text_or(arena, json, "resource_type", ""));
        if (kind == NOT_FOUND || kind == DBT_TEST)
            continue;
        struct dbt_node *node = map_enter(arena, &manifest->nodes, id, strlen(id), sizeof *node);
        *node = (struct dbt_node){(enum dbt_kind)kind, id};
        read_node(arena, json, node);
    }
}

/* A test with a `where`, or one that only warns, promises nothing. */
static void read_test(struct arena *arena, const json_t *test, struct dbt_manifest *manifest)
{
    const json_t *config = json_object_get(test, "config"), *about = json_object_get(test, "test_metadata");
    struct strings tested = texts_in(arena, json_object_get(test, "depends_on"), "nodes");
    const struct dbt_node *node = tested.count == 1 ? dbt_find_node(manifest, tested.items[0]) : NULL;
    const char *name = text_in(arena, test, "column_name");
    struct dbt_column *column = node && name ? dbt_find_column(node, name) : NULL;
    bool is_binding =
        !text_in(arena, config, "where") && !text_same_name(text_or(arena, config, "severity", ""), "warn");
    if (column && is_binding)
        take_rule(column, text_in(arena, about, "name"));
}

static void read_macros(struct arena *arena, json_t *macros, struct dbt_manifest *manifest)
{
    for (void *at = json_object_iter(macros); at; at = json_object_iter_next(macros, at)) {
        const json_t *json = json_object_iter_value(at);
        const char *id = arena_text(arena, json_object_iter_key(at));
        struct dbt_macro *macro = map_enter(arena, &manifest->macros, id, strlen(id), sizeof *macro);
        *macro = (struct dbt_macro){
            text_or(arena, json, "name", ""), text_or(arena, json, "package_name", ""),
            text_or(arena, json, "original_file_path", ""), text_or(arena, json, "macro_sql", ""),
            texts_in(arena, json_object_get(json, "depends_on"), "macros")};
    }
}

int dbt_manifest_load(const char *path, struct arena *arena, struct dbt_manifest *out, struct error *err)
{
    json_t *root;
    if (load_json(path, &root, err) != 0)
        return -1;
    json_t *metadata = json_object_get(root, "metadata"), *nodes = json_object_get(root, "nodes");
    *out = (struct dbt_manifest){text_or(arena, metadata, "project_name", ""),
                                 text_or(arena, metadata, "adapter_type", "")};
    read_nodes(arena, json_object_get(root, "sources"), out);
    read_nodes(arena, nodes, out);
    for (void *at = json_object_iter(nodes); at; at = json_object_iter_next(nodes, at))
        if (text_starts(json_object_iter_key(at), "test."))
            read_test(arena, json_object_iter_value(at), out);
    read_macros(arena, json_object_get(root, "macros"), out);
    json_decref(root);
    return 0;
}

static json_t *only_these(const json_t *nodes, const struct strings *ids)
{
    json_t *kept = json_object();
    LIST_EACH (id, ids)
        if (json_object_get(nodes, *id))
            json_object_set(kept, *id, json_object_get(nodes, *id));
    return kept;
}

int dbt_manifest_trim(const char *from, const struct strings *ids, const char *to, struct error *err)
{
    json_t *root;
    if (load_json(from, &root, err) != 0)
        return -1;
    json_t *macros = json_object_get(root, "macros"), *trimmed = json_object();
    for (void *at = json_object_iter(macros); at; at = json_object_iter_next(macros, at))
        json_object_del(json_object_iter_value(at), "macro_sql");
    json_object_set(trimmed, "macros", macros);
    json_object_set(trimmed, "metadata", json_object_get(root, "metadata"));
    json_object_set_new(trimmed, "nodes", only_these(json_object_get(root, "nodes"), ids));
    json_object_set_new(trimmed, "sources", only_these(json_object_get(root, "sources"), ids));
    char *text = json_dumps(trimmed, JSON_COMPACT);
    int status = file_write(to, text, strlen(text), err);
    free(text);
    json_decref(trimmed);
    json_decref(root);
    return status;
}

/* The catalog has every column, where the project may describe only some. */
static void add_catalog_columns(struct arena *arena, json_t *columns, struct dbt_node *node)
{
    for (void *at = json_object_iter(columns); at; at = json_object_iter_next(columns, at)) {
        const char *name = json_object_iter_key(at);
        if (!dbt_find_column(node, name))
            LIST_ADD(arena, &node->columns, (struct dbt_column){arena_text(arena, name)});
        struct dbt_column *column = dbt_find_column(node, name);
        column->type = text_or(arena, json_object_iter_value(at), "type", column->type);
    }
}

int dbt_manifest_add_catalog(struct dbt_manifest *manifest, const char *path, struct arena *arena,
                             struct error *err)
{
    json_t *root;
    if (load_json(path, &root, err) != 0)
        return -1;
    LIST_EACH (entry, &manifest->nodes) {
        struct dbt_node *node = entry->value;
        const json_t *section = json_object_get(root, node->kind == DBT_SOURCE ? "sources" : "nodes");
        add_catalog_columns(arena, json_object_get(json_object_get(section, node->id), "columns"), node);
    }
    json_decref(root);
    return 0;
}

struct dbt_node *dbt_find_node(const struct dbt_manifest *manifest, const char *id)
{
    return map_find(&manifest->nodes, id, strlen(id));
}

struct dbt_column *dbt_find_column(const struct dbt_node *node, const char *name)
{
    LIST_EACH (column, &node->columns)
        if (text_same_name(column->name, name))
            return column;
    return NULL;
}

static const char *sql_name_of(struct arena *arena, const struct dbt_node *node, const char *name)
{
    bool is_plain = !is_digit(*name) && !name[strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_")];
    struct buffer quoted = {0};
    if (is_plain || !node->quotes_names)
        return name;
    buffer_add_quoted(&quoted, '"', name, strlen(name));
    return arena_take(arena, &quoted);
}

const char *dbt_table_name(struct arena *arena, const struct dbt_node *node, const char *suffix)
{
    return sql_name_of(arena, node, arena_printf(arena, "%s%s", node->table, suffix));
}

const char *dbt_relation(struct arena *arena, const struct dbt_node *node, const char *suffix)
{
    return arena_printf(arena, "%s.%s", sql_name_of(arena, node, node->schema),
                        dbt_table_name(arena, node, suffix));
}

bool dbt_is_kept(const struct dbt_node *node)
{
    return node->kind == DBT_SNAPSHOT ||
           (node->kind == DBT_MODEL && text_same(node->materialized, "incremental"));
}
