/* The sources section of the project file. */
#include "verifier/project/loader.h"

const char *const delivery_names[] = {"in_place", "versions", "signed", "append", NULL};
const char *const role_names[ROLES + 1] = {"event_time", "loaded_at", "change_id", "batch",
                                           "weight",     "deleted",   "op"};

static int load_operation(const struct loader *loader, const struct node *op, struct source_spec *source)
{
    static const char *const keys[] = {"insert", "update", "delete", "snapshot", "column", NULL};
    static const char *const debezium[OPERATIONS] = {"c", "u", "d", "r"};
    if (node_expect_keys(op, "op", keys, loader->err) != 0 ||
        load_text(loader, op, "column", USE_ALWAYS, &source->roles[ROLE_OP]) != 0)
        return -1;
    if (!source->roles[ROLE_OP])
        return FAIL_AT(op, loader->err,
                       "Write op: {column: op, insert: c, update: u, delete: d, snapshot: r}.",
                       "op has no column");
    for (enum operation operation = 0; operation < OPERATIONS; operation++)
        if (load_text(loader, op, keys[operation], USE_ALWAYS, &source->operation_labels[operation]) != 0)
            return -1;
    /* With no labels at all they are Debezium's. Otherwise no delete label means no deletes. */
    const char **labels = source->operation_labels;
    if (op->count == 1)
        memcpy((void *)labels, (const void *)debezium, sizeof debezium);
    if (!labels[OPERATION_INSERT])
        return FAIL_AT(op, loader->err, "Add the value that marks a new row, as in insert: c.",
                       "op has no insert");
    if (!labels[OPERATION_UPDATE])
        labels[OPERATION_UPDATE] = labels[OPERATION_INSERT];
    if (!labels[OPERATION_SNAPSHOT])
        labels[OPERATION_SNAPSHOT] = labels[OPERATION_INSERT];
    return 0;
}

static int load_references(const struct loader *loader, const struct node *map, struct source_spec *source)
{
    if (node_expect(map, NODE_MAP, "references", loader->err) != 0)
        return -1;
    LIST_EACH (entry, map) {
        struct reference reference = {.parent = ""};
        text_split_list(loader->arena, entry->key->text, &reference.columns);
        if (load_text(loader, map, entry->key->text, USE_ALWAYS, &reference.parent) != 0)
            return -1;
        LIST_ADD(loader->arena, &source->references, reference);
    }
    return 0;
}

static int load_within(const struct loader *loader, const struct node *map, struct source_spec *source)
{
    static const char *const keys[] = {"late", "correct", "move", "delete", "replay", NULL};
    for (enum hazard hazard = 0; hazard < HAZARDS; hazard++)
        source->within[hazard] = UNBOUNDED;
    if (node_expect_keys(map, "within", keys, loader->err) != 0)
        return -1;
    /* The age of a batch can be told by the clock alone. */
    bool only_replay = map && map->count == 1 && node_get(map, "replay");
    if (map && !only_replay && !source->roles[ROLE_EVENT_TIME])
        return FAIL_AT(map, loader->err, "Name the source's event_time column.",
                       "within is measured in event time, and %s has none", source->name);
    for (const char *const *key = keys; *key; key++)
        if (load_duration(loader, map, *key, &source->within[text_index(hazard_names, *key)]) != 0)
            return -1;
    return 0;
}

static int load_values(const struct loader *loader, const struct node *map, struct source_spec *source)
{
    if (node_expect(map, NODE_MAP, "values", loader->err) != 0)
        return -1;
    LIST_EACH (entry, map) {
        if (entry->value->kind != NODE_LIST)
            return FAIL_AT(entry->key, loader->err, "Write values: {note: [\"\", n/a]}.",
                           "the values of %s are not a list", entry->key->text);
        LIST_EACH (item, entry->value) {
            if (node_expect(item->value, NODE_TEXT, "a value", loader->err) != 0)
                return -1;
            if (!node_is_null(item->value)) /* the hazard `null` sends that */
                LIST_ADD(loader->arena, &source->values,
                         (struct column_setting){entry->key->text, item->value->text});
        }
    }
    return 0;
}

static int check_delivery(const struct loader *loader, const struct source_spec *source)
{
    const struct node *node = source->node;
    enum delivery delivery = source->delivery;
    const char *misplaced = NULL;
    if (source->roles[ROLE_WEIGHT] && delivery != DELIVERY_SIGNED)
        misplaced = "weight";
    else if (source->roles[ROLE_DELETED] && delivery > DELIVERY_VERSIONS)
        misplaced = "deleted";
    else if (source->roles[ROLE_OP] && delivery != DELIVERY_VERSIONS)
        misplaced = "op";
    else if (source->key_only_deletes && delivery != DELIVERY_VERSIONS)
        misplaced = "delete_image";
    if (misplaced)
        return FAIL_AT(
            node_get(node, misplaced), loader->err,
            "weight is for signed; deleted for in_place and versions; op and delete_image for versions.",
            "%s does not go with delivery: %s", misplaced, delivery_names[delivery]);
    if (delivery == DELIVERY_SIGNED && !source->roles[ROLE_WEIGHT])
        return FAIL_AT(node, loader->err, "Name the column that holds 1 or -1, as in weight: weight.",
                       "%s is signed, and has no weight", source->name);
    if (delivery == DELIVERY_VERSIONS && !source->key.count)
        return FAIL_AT(node, loader->err, "Name the columns that versions of one row share, as in key: [id].",
                       "%s has versions, and no key", source->name);
    if (source->relative_dates && !source->roles[ROLE_EVENT_TIME])
        return FAIL_AT(node, loader->err, "Name the source's event_time column.",
                       "%s has relative seed dates, and no event time", source->name);
    return 0;
}

static int load_source(const struct loader *loader, const struct node *node, struct source_spec *source)
{
    static const char *const keys[] = {
        "delivery",      "seed",   "seed_dates", "key",     "event_time", "loaded_at",
        "change_id",     "batch",  "weight",     "deleted", "op",         "delete_image",
        "references",    "never",  "also",       "within",  "affects",    "values",
        "largest_batch", "folder", "format",     NULL};
    static const char *const datings[] = {"fixed", "relative", NULL};
    static const char *const images[] = {"full", "key_only", NULL};
    size_t delivery = NOT_FOUND, dating = 0, image = 0;
    if (node_expect_keys(node, arena_printf(loader->arena, "the source %s", source->name), keys,
                         loader->err) != 0 ||
        load_choice(loader, node, "delivery", delivery_names, &delivery) != 0 ||
        load_text(loader, node, "seed", USE_SANDBOX, &source->seed) != 0 ||
        load_choice(loader, node, "seed_dates", datings, &dating) != 0 ||
        load_choice(loader, node, "delete_image", images, &image) != 0 ||
        load_landing(loader, node, source) != 0 || load_names(loader, node, "key", &source->key) != 0 ||
        load_text(loader, node, "affects", USE_LIVE, &source->affects) != 0 ||
        load_hazards(loader, node, "never", &source->never) != 0 ||
        load_hazards(loader, node, "also", &source->also) != 0)
        return -1;
    if (delivery == NOT_FOUND)
        return FAIL_AT(node, loader->err, "Say how changes reach it: in_place, versions, signed or append.",
                       "the source %s has no delivery", source->name);
    source->delivery = (enum delivery)delivery;
    source->relative_dates = text_same(datings[dating], "relative");
    source->key_only_deletes = text_same(images[image], "key_only");
    for (enum role role = 0; role < ROLE_OP; role++)
        if (load_text(loader, node, role_names[role], USE_ALWAYS, &source->roles[role]) != 0)
            return -1;
    const struct node *op = node_get(node, "op"), *references = node_get(node, "references");
    if ((op && load_operation(loader, op, source) != 0) ||
        (references && load_references(loader, references, source) != 0) ||
        load_within(loader, node_get(node, "within"), source) != 0 ||
        (node_get(node, "values") && load_values(loader, node_get(node, "values"), source) != 0) ||
        node_read_count(node, "largest_batch", 1, &source->largest_batch, loader->err) != 0)
        return -1;
    return check_delivery(loader, source);
}

int load_sources(const struct loader *loader, struct project *project)
{
    const struct node *map = node_get(project->root, "sources");
    hazard_set never = project->never, also = project->also;
    if (!map)
        return 0;
    if (node_expect(map, NODE_MAP, "sources", loader->err) != 0)
        return -1;
    LIST_EACH (entry, map) {
        struct source_spec source = {
            .name = entry->key->text, .node = entry->value, .never = never, .also = also};
        if (load_source(loader, entry->value, &source) != 0)
            return -1;
        /* A source has no say over the job or the clock, so what it says of those holds for the project. */
        project->never |= source.never & ~SOURCE_HAZARDS;
        project->also |= source.also & ~SOURCE_HAZARDS;
        LIST_ADD(loader->arena, &project->sources, source);
    }
    return 0;
}
