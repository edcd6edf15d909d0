#include "verifier/report/views/diff_report.h"

#include <inttypes.h>
#include <stdio.h>

json_t *json_of_row(const struct diff_result *result, const struct value *cells, size_t count)
{
    json_t *row = json_object();
    for (size_t i = 0; i < count; i++)
        json_put(row, result->columns[i].name, json_of_value(&cells[i]));
    return row;
}

static json_t *json_of_sides(const uint64_t counts[SIDES])
{
    json_t *object = json_object();
    for (enum side side = 0; side < SIDES; side++)
        json_put(object, side_names[side], json_of_count(counts[side]));
    return object;
}

static json_t *json_of_difference(const struct diff_result *result, const struct difference *difference)
{
    json_t *object = json_object();
    json_put(object, "kind", json_of_text(diff_kind_names[difference->kind]));
    json_put(object, "key", json_of_row(result, difference_key(difference), result->key_count));
    json_put(object, "rows", json_of_sides(difference->counts));
    for (enum side side = 0; side < SIDES; side++) {
        json_t *rows = json_put(object, side_names[side], json_array());
        LIST_EACH (row, &difference->rows[side])
            json_push(rows, json_of_row(result, *row, result->column_count));
    }
    return object;
}

static json_t *json_of_partition(const struct partition *partition)
{
    char digest[17];
    json_t *object = json_object();
    json_put(object, "value", json_of_value(&partition->value));
    if (partition->is_rest)
        json_put(object, "others", json_true());
    json_put(object, "keys", json_of_count(partition->keys));
    if (partition->rows[INCREMENTAL] || partition->rows[REBUILD]) {
        snprintf(digest, sizeof digest, "%016" PRIx64, partition->digests[INCREMENTAL]);
        json_put(object, "rows", json_of_count(partition->rows[INCREMENTAL]));
        json_put(object, "digest", json_of_text(digest));
    }
    return object;
}

static json_t *json_of_snapshots(const struct diff_result *result)
{
    json_t *object = json_object();
    for (enum side side = 0; side < SIDES; side++) {
        json_t *tables = json_put(object, side_names[side], json_object());
        LIST_EACH (snapshot, &result->snapshots[side])
            json_put(tables, snapshot->table, json_of_text(snapshot->id));
    }
    return object;
}

void diff_to_json(const struct diff_result *result, json_t *object)
{
    json_put(object, "format", json_of_count(1));
    json_put(object, "verdict", json_of_text(result->equal ? "equal" : "different"));
    json_t *key = json_put(object, "key", json_array());
    for (size_t i = 0; i < result->key_count; i++)
        json_push(key, json_of_text(result->columns[i].name));
    json_put(object, "rows", json_of_sides(result->rows));
    json_t *keys = json_put(object, "keys", json_object());
    for (enum diff_kind kind = 0; kind < KINDS; kind++)
        json_put(keys, diff_kind_names[kind], json_of_count(result->keys[kind]));
    json_t *schema = json_put(object, "schema", json_object());
    json_put(schema, "only_incremental", json_of_strings(&result->only[INCREMENTAL]));
    json_put(schema, "only_rebuild", json_of_strings(&result->only[REBUILD]));

    json_t *columns = json_put(object, "columns", json_object()),
           *inferred = json_put(object, "inferred", json_array());
    for (size_t i = 0; i < result->column_count; i++) {
        const struct diff_column *column = &result->columns[i];
        if (column->inferred)
            json_push(inferred, json_of_text(column->name));
        if (i < result->key_count && !column->net)
            continue;
        json_t *entry = json_put(columns, column->name, json_object());
        json_put(entry, "changed", json_of_count(column->changed));
        json_put(entry, "net", json_of_text(column->net));
    }
    if (result->partition) {
        json_put(object, "partition", json_of_text(result->partition));
        json_t *partitions = json_put(object, "partitions", json_array());
        LIST_EACH (partition, &result->partitions)
            json_push(partitions, json_of_partition(*partition));
    }
    json_t *differences = json_put(object, "differences", json_array());
    LIST_EACH (difference, &result->differences)
        json_push(differences, json_of_difference(result, difference));
    json_put(object, "hints", json_of_strings(&result->hints));
    json_put(object, "warnings", json_of_strings(&result->warnings));
    json_t *stats = json_put(object, "stats", json_object());
    bool pushed = result->pushed_down[INCREMENTAL] || result->pushed_down[REBUILD];
    json_put(stats, "strategy", json_of_text(pushed ? "pushdown" : "stream"));
    json_t *pushed_down = json_put(stats, "pushed_down", json_array());
    for (enum side side = 0; side < SIDES; side++)
        if (result->pushed_down[side])
            json_push(pushed_down, json_of_text(side_names[side]));
    json_put(stats, "bytes_read", json_of_count(result->bytes_read));
    if (result->snapshots[INCREMENTAL].count || result->snapshots[REBUILD].count)
        json_put(object, "snapshots", json_of_snapshots(result));
}
