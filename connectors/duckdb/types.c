#include "connectors/duckdb/types.h"

#include "common/base/text.h"

static const char *take_text(struct arena *arena, char *text)
{
    const char *copy = arena_text(arena, text);
    duck.free(text);
    return copy;
}

static bool is_readable_leaf(enum duck_type_id id)
{
    return (id >= DUCK_BOOLEAN && id <= DUCK_TIME) || (id >= DUCK_INT128 && id <= DUCK_UUID) ||
           id == DUCK_TIMESTAMP_TZ || id == DUCK_UINT128 || id == DUCK_NULL || id == DUCK_TIME_NS;
}

static struct duck_type *child_type(struct duck_type *type, enum duck_type_id id, size_t index)
{
    if (id == DUCK_STRUCT)
        return duck.struct_type_child_type(type, index);
    /* A map is a list of structs, each with a key and a value. */
    return id == DUCK_ARRAY ? duck.array_type_child_type(type) : duck.list_type_child_type(type);
}

static void take_children(struct type_tree *tree, struct duck_type *type, struct arena *arena)
{
    tree->child_count = tree->id == DUCK_STRUCT ? duck.struct_type_child_count(type) : 1;
    tree->children = ARENA_ARRAY(arena, struct type_tree, tree->child_count);
    tree->array_size = tree->id == DUCK_ARRAY ? duck.array_type_array_size(type) : 0;
    tree->is_readable = true;
    for (size_t i = 0; i < tree->child_count; i++) {
        tree->children[i] = type_tree_take(child_type(type, tree->id, i), arena);
        tree->is_readable &= tree->children[i].is_readable;
        if (tree->id == DUCK_STRUCT)
            LIST_ADD(arena, &tree->labels, take_text(arena, duck.struct_type_child_name(type, i)));
    }
}

struct type_tree type_tree_take(struct duck_type *type, struct arena *arena)
{
    enum duck_type_id id = duck.get_type_id(type);
    struct type_tree tree = {id, id, .is_readable = is_readable_leaf(id)};
    if (id == DUCK_TEXT)
        tree.is_json = text_same(take_text(arena, duck.logical_type_get_alias(type)), "JSON");
    if (id == DUCK_DECIMAL) {
        tree.storage = duck.decimal_internal_type(type);
        tree.scale = duck.decimal_scale(type);
    }
    if (id == DUCK_ENUM) {
        tree.storage = duck.enum_internal_type(type);
        for (uint32_t i = 0, count = duck.enum_dictionary_size(type); i < count; i++)
            LIST_ADD(arena, &tree.labels, take_text(arena, duck.enum_dictionary_value(type, i)));
    }
    if (id == DUCK_LIST || id == DUCK_ARRAY || id == DUCK_MAP || id == DUCK_STRUCT)
        take_children(&tree, type, arena);
    duck.destroy_logical_type(&type);
    return tree;
}

bool type_trees_same(const struct type_tree *a, const struct type_tree *b)
{
    bool same = a->id == b->id && a->storage == b->storage && a->scale == b->scale &&
                a->array_size == b->array_size && a->child_count == b->child_count &&
                a->labels.count == b->labels.count;
    for (size_t i = 0; same && i < a->child_count; i++)
        same = type_trees_same(&a->children[i], &b->children[i]);
    return same;
}

void type_tree_take_meanings(struct type_tree *tree, const struct leaf_meanings *meanings, size_t *next)
{
    for (size_t i = 0; i < tree->child_count; i++)
        type_tree_take_meanings(&tree->children[i], meanings, next);
    if (!tree->child_count && *next < meanings->count)
        tree->meaning = meanings->items[(*next)++];
}

static enum value_type value_type_of(const struct type_tree *tree)
{
    if (tree->is_json || tree->id == DUCK_VARIANT || (tree->child_count && tree->is_readable))
        return TYPE_JSON;
    if (tree->meaning != LEAF_AS_TYPED)
        return tree->meaning == LEAF_INT96 ? TYPE_TIMESTAMP : TYPE_TIME;
    switch (tree->id) {
    case DUCK_BOOLEAN:
        return TYPE_BOOLEAN;
    case DUCK_INT8 ... DUCK_DOUBLE:
    case DUCK_INT128:
    case DUCK_UINT128:
    case DUCK_BIGNUM:
    case DUCK_DECIMAL:
        return TYPE_NUMBER;
    case DUCK_DATE:
    case DUCK_TIMESTAMP:
    case DUCK_TIMESTAMP_S ... DUCK_TIMESTAMP_NS:
    case DUCK_TIMESTAMP_TZ:
        return TYPE_TIMESTAMP;
    case DUCK_TIME:
    case DUCK_TIME_NS:
        return TYPE_TIME;
    case DUCK_BLOB:
        return TYPE_BYTES;
    case DUCK_UUID:
        return TYPE_UUID;
    case DUCK_NULL:
        return TYPE_AUTO;
    default:
        return TYPE_TEXT;
    }
}

struct column type_tree_column(const struct type_tree *tree)
{
    struct column column = {.type = value_type_of(tree)};
    if (tree->id == DUCK_FLOAT)
        column.float_bytes = sizeof(float);
    if (tree->id == DUCK_DOUBLE)
        column.float_bytes = sizeof(double);
    column.is_integer = column.type == TYPE_NUMBER && !column.float_bytes && tree->id != DUCK_DECIMAL;
    return column;
}

static struct duck_vector *child_vector(struct duck_vector *handle, enum duck_type_id id, size_t index)
{
    if (id == DUCK_STRUCT)
        return duck.struct_vector_get_child(handle, index);
    return id == DUCK_ARRAY ? duck.array_vector_get_child(handle) : duck.list_vector_get_child(handle);
}

/* Parquet's columns have a mask even where nothing is NULL, and most rows are quicker without. */
static bool is_all_valid(const uint64_t *validity, size_t rows)
{
    uint64_t all = rows % 64 ? validity[rows / 64] | UINT64_MAX << rows % 64 : UINT64_MAX;
    for (size_t word = 0; word < rows / 64; word++)
        all &= validity[word];
    return all == UINT64_MAX;
}

void vector_drop_idle_mask(struct vector *vector, size_t rows)
{
    if (vector->validity && is_all_valid(vector->validity, rows))
        vector->validity = NULL;
}

struct vector vector_open(struct duck_vector *handle, const struct type_tree *type, struct arena *arena)
{
    struct vector vector = {type->id, duck.vector_get_data(handle), duck.vector_get_validity(handle), type};
    if (type->child_count)
        vector.children = ARENA_ARRAY(arena, struct vector, type->child_count);
    for (size_t i = 0; i < type->child_count; i++)
        vector.children[i] = vector_open(child_vector(handle, type->id, i), &type->children[i], arena);
    return vector;
}
