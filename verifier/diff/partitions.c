#include "verifier/diff/partitions.h"

#include "verifier/diff/encode.h"

uint64_t row_digest(const struct value *cells, size_t count)
{
    uint64_t digest = 0;
    for (size_t i = 0; i < count; i++)
        digest = key_hash_add(digest, &cells[i]);
    return digest;
}

static void add_partition(struct partition *whole, const struct partition *part)
{
    for (enum side side = 0; side < SIDES; side++) {
        whole->rows[side] += part->rows[side];
        whole->digests[side] += part->digests[side];
    }
    whole->keys += part->keys;
}

static bool is_in_rest(const struct partitions *partitions, const char *order, size_t size)
{
    const struct buffer *highest = &partitions->highest_in_rest;
    return highest->size && bytes_compare(order, size, highest->data, highest->size) <= 0;
}

static void raise_rest_to(struct partitions *partitions, const char *order, size_t size)
{
    if (!size || is_in_rest(partitions, order, size))
        return;
    partitions->highest_in_rest.size = 0;
    buffer_add(&partitions->highest_in_rest, order, size);
}

/* No value that is among the highest of all is ever moved, so the outcome does not depend on the order in
 * which rows came. */
static void move_lowest_to_rest(struct partitions *partitions)
{
    struct map all = partitions->map;
    struct arena old_arena = partitions->arena;
    map_sort(&all);
    if (all.count > MOST_PARTITIONS) {
        const struct map_entry *last_moved = &all.items[all.count - MOST_PARTITIONS - 1];
        raise_rest_to(partitions, last_moved->key, last_moved->size);
    }
    partitions->map = (struct map){0};
    partitions->arena = (struct arena){0};
    LIST_EACH (entry, &all) {
        const struct partition *old = entry->value;
        if (is_in_rest(partitions, entry->key, entry->size)) {
            add_partition(&partitions->rest, old);
            continue;
        }
        struct partition *kept =
            map_enter(&partitions->arena, &partitions->map, entry->key, entry->size, sizeof *kept);
        *kept = *old;
        kept->value = value_copy(&partitions->arena, &old->value);
    }
    arena_free(&old_arena);
}

struct partition *partition_of_value(struct partitions *partitions, struct value value)
{
    struct buffer *order = &partitions->order;
    const char *time = value.kind == VALUE_TIMESTAMP ? memchr(value.data, ' ', value.size) : NULL;
    value.size = time ? (size_t)(time - value.data) : value.size;
    order->size = 0;
    value_order_key(&value, order);
    struct partition *partition = map_find(&partitions->map, order->data, order->size);
    if (partition)
        return partition;
    if (partitions->map.count >= 2 * MOST_PARTITIONS)
        move_lowest_to_rest(partitions);
    if (is_in_rest(partitions, order->data, order->size))
        return &partitions->rest;
    partition = map_enter(&partitions->arena, &partitions->map, order->data, order->size, sizeof *partition);
    partition->value = value_copy(&partitions->arena, &value);
    return partition;
}

struct partition *partition_of(struct partitions *partitions, const struct value *cells)
{
    return partition_of_value(partitions, cells[partitions->column]);
}

void partitions_add_row(struct partitions *partitions, enum side side, const struct value *cells,
                        uint64_t digest)
{
    struct partition *partition = partition_of(partitions, cells);
    partition->rows[side]++;
    partition->digests[side] += digest;
}

void partitions_add_difference(struct partitions *partitions, const struct diff_row *row)
{
    struct partition *partition = partition_of(partitions, row->cells);
    partitions->keys_seen += row->starts_key;
    partition->keys += partition->last_key != partitions->keys_seen;
    partition->last_key = partitions->keys_seen;
}

void partitions_merge(struct partitions *into, const struct partitions *from)
{
    LIST_EACH (entry, &from->map) {
        const struct partition *part = entry->value;
        add_partition(partition_of_value(into, part->value), part);
    }
    add_partition(&into->rest, &from->rest);
    raise_rest_to(into, from->highest_in_rest.data, from->highest_in_rest.size);
    if (into->highest_in_rest.size || into->map.count > MOST_PARTITIONS)
        move_lowest_to_rest(into);
}

void partitions_forget_differences(struct partitions *partitions)
{
    LIST_EACH (entry, &partitions->map)
        ((struct partition *)entry->value)->keys = 0;
    partitions->rest.keys = 0;
}

void partitions_write(struct partitions *partitions, struct arena *arena, struct diff_result *result)
{
    move_lowest_to_rest(partitions);
    result->partition = result->columns[partitions->column].name;
    LIST_EACH (entry, &partitions->map) {
        struct partition *copy = arena_copy(arena, entry->value, sizeof *copy);
        copy->value = value_copy(arena, &copy->value);
        LIST_ADD(arena, &result->partitions, copy);
    }
    partitions->rest.is_rest = true;
    if (partitions->highest_in_rest.size)
        LIST_ADD(arena, &result->partitions, arena_copy(arena, &partitions->rest, sizeof partitions->rest));
}

void partitions_free(struct partitions *partitions)
{
    buffer_free(&partitions->order);
    buffer_free(&partitions->highest_in_rest);
    arena_free(&partitions->arena);
    *partitions = (struct partitions){.column = partitions->column};
}
