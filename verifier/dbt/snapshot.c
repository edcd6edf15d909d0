#include "verifier/dbt/snapshot.h"

static const char *current_rows_of(struct arena *arena, const struct dbt_node *node, const char *suffix)
{
    const struct dbt_snapshot *snapshot = &node->snapshot;
    struct buffer sql = {0};
    buffer_printf(&sql, "SELECT * FROM %s WHERE (%s IS NULL", dbt_relation(arena, node, suffix),
                  snapshot->valid_to);
    if (snapshot->open_end)
        buffer_printf(&sql, " OR %s = %s", snapshot->valid_to, snapshot->open_end);
    buffer_add_char(&sql, ')');
    if (snapshot->deletes == DELETES_ADD_VERSION)
        buffer_printf(&sql, " AND %s <> 'True'", snapshot->is_deleted);
    return arena_take(arena, &sql);
}

const char *snapshot_current_rows(struct arena *arena, const struct dbt_node *node)
{
    return current_rows_of(arena, node, "");
}

/* A key that has left the source keeps whatever row the job has, if the snapshot is set to ignore that. Parts
 * of a key may be expressions, so the inner query gives them names that they cannot mention. */
const char *snapshot_rebuilt_rows(struct arena *arena, const struct dbt_node *node)
{
    const char *rebuilt = current_rows_of(arena, node, REBUILT_SNAPSHOT);
    struct strings named = {0}, matches = {0};
    if (node->snapshot.deletes != DELETES_IGNORED || !node->unique_key.count)
        return rebuilt;
    LIST_EACH (part, &node->unique_key) {
        LIST_ADD(arena, &matches,
                 arena_printf(arena, "lockstep_key%zu IS NOT DISTINCT FROM (%s)", named.count, *part));
        const char *item = arena_printf(arena, "%s AS lockstep_key%zu", *part, named.count);
        LIST_ADD(arena, &named, item);
    }
    return arena_printf(arena,
                        "%s UNION ALL %s AND NOT EXISTS (SELECT 1 FROM (SELECT %s FROM %s) present WHERE %s)",
                        rebuilt, snapshot_current_rows(arena, node), strings_join(arena, &named, ", "),
                        dbt_relation(arena, node, REBUILT_SNAPSHOT), strings_join(arena, &matches, " AND "));
}

const char *snapshot_overlaps(struct arena *arena, const struct dbt_node *node)
{
    const char *key = strings_join(arena, &node->unique_key, ", "), *from = node->snapshot.valid_from,
               *to = node->snapshot.valid_to;
    return arena_printf(
        arena,
        "SELECT * FROM (SELECT %s, %s, %s, lead(%s) OVER (PARTITION BY %s ORDER BY %s, %s NULLS LAST) "
        "AS next_from FROM %s) versions WHERE next_from IS NOT NULL AND (%s IS NULL OR %s > next_from)",
        key, from, to, from, key, from, to, dbt_relation(arena, node, ""), to, to);
}

struct strings snapshot_own_columns(struct arena *arena, const struct dbt_node *node)
{
    const struct dbt_snapshot *snapshot = &node->snapshot;
    const char *const names[] = {snapshot->valid_from, snapshot->valid_to, snapshot->version_id,
                                 snapshot->updated_at, snapshot->is_deleted};
    struct strings columns = {0};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        LIST_ADD(arena, &columns, names[i]);
    return columns;
}
