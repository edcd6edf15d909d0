/* One query reads all the files that have one schema. DuckDB is never left to unite two schemas, since it
 * would cast their values to a common type, and that can round. */
#include "connectors/files/parquet/parquet.h"

#include "common/base/map.h"
#include "common/base/memory.h"
#include "common/base/text.h"
#include "connectors/files/joined.h"
#include "connectors/files/parquet/schema.h"

#define HINT_OF_DAMAGE                                                                                       \
    "A file that was cut short or is still being written cannot be compared. Write it again."

struct parquet_reader {
    struct part_reader base;
    struct duck_files files;
    struct file_schema *schemas; /* for each part */
};

static int open_group(struct part_reader *base, size_t group, struct cursor **out, struct error *err)
{
    struct parquet_reader *reader = (struct parquet_reader *)base;
    const struct indexes *parts = &base->groups.items[group];
    const char *query = arena_printf(
        &base->arena, "SELECT *%s FROM read_parquet(%s, hive_partitioning = false)",
        part_reader_numbers(base, group) ? ", file_index" : "", duck_files_list(&reader->files, parts));
    return duck_query_with_meanings(reader->files.connection, query,
                                    &reader->schemas[parts->items[0]].meanings, out, err);
}

static void close_reader(struct part_reader *base)
{
    duck_files_close(&((struct parquet_reader *)base)->files);
}

static bool is_coarse(const struct file_schema *schema)
{
    return schema->coarse[COARSE_INSTANT] || schema->coarse[COARSE_TIME] || schema->coarse[COARSE_INT96];
}

static int relabel_coarse_parts(struct parquet_reader *reader, struct error *err)
{
    const struct listing *listing = reader->base.listing;
    struct arena *arena = &reader->base.arena;
    struct indexes copied = {0};
    for (size_t i = 0; i < listing->count; i++) {
        const char *copy;
        if (!is_coarse(&reader->schemas[i]))
            continue;
        if (duck_files_stand_in(&reader->files, i, &copy, err) != 0 ||
            parquet_relabel(listing->items[i].path, copy, &reader->schemas[i], err) != 0)
            return -1;
        LIST_ADD(arena, &copied, i);
    }
    struct file_schema *after = ARENA_ARRAY(arena, struct file_schema, listing->count);
    if (copied.count && parquet_read_schemas(&reader->files, &copied, after, err) != 0)
        return -1;
    LIST_EACH (part, &copied)
        if (is_coarse(&after[*part]) || after[*part].meanings.count != reader->schemas[*part].meanings.count)
            return FAIL(err, "Write its times in microseconds, or as nanoseconds with no zone.",
                        "%s has nanoseconds in a form that DuckDB cannot read exactly",
                        listing->items[*part].name);
    return 0;
}

static void group_by_schema(struct parquet_reader *reader)
{
    struct arena *arena = &reader->base.arena;
    struct map by_digest = {0};
    for (size_t i = 0; i < reader->base.listing->count; i++) {
        const struct file_schema *schema = &reader->schemas[i];
        uint64_t key[] = {schema->digest[0], schema->digest[1], schema->hides_file_index ? i : 0};
        struct indexes *group = map_enter(arena, &by_digest, (const char *)key, sizeof key, sizeof *group);
        LIST_ADD(arena, group, i);
    }
    LIST_EACH (entry, &by_digest)
        LIST_ADD(arena, &reader->base.groups, *(struct indexes *)entry->value);
}

/* From the largest file's count, and the sizes of all. */
static int estimate_rows(struct parquet_reader *reader, struct error *err)
{
    const struct listing *listing = reader->base.listing;
    size_t largest = 0;
    double size = 0;
    for (size_t i = 0; i < listing->count; i++) {
        size += (double)listing->items[i].status.st_size;
        if (listing->items[i].status.st_size > listing->items[largest].status.st_size)
            largest = i;
    }
    struct rows rows;
    const char *query = arena_printf(&reader->base.arena, "SELECT num_rows FROM parquet_file_metadata(%s)",
                                     duck_files_list(&reader->files, &(struct indexes){&largest, 1}));
    if (connection_fetch(reader->files.connection, query, &reader->base.arena, &rows, err) != 0)
        return -1;
    double estimate =
        (double)rows_integer(&rows, 0, 0) * size / (double)listing->items[largest].status.st_size;
    reader->base.expected_rows = 1 + (uint64_t)MIN_OF(MAX_OF(estimate, 0), 1e18);
    return 0;
}

static int start(struct parquet_reader *reader, struct error *err)
{
    const struct listing *listing = reader->base.listing;
    struct indexes all = {0};
    for (size_t i = 0; i < listing->count; i++)
        LIST_ADD(&reader->base.arena, &all, i);
    reader->schemas = ARENA_ARRAY(&reader->base.arena, struct file_schema, listing->count);
    if (duck_files_open(listing, &reader->files, err) != 0)
        return -1;
    if (parquet_read_schemas(&reader->files, &all, reader->schemas, err) != 0) {
        if (!*err->hint)
            error_hint(err, HINT_OF_DAMAGE);
        return -1;
    }
    group_by_schema(reader);
    return relabel_coarse_parts(reader, err) == 0 ? estimate_rows(reader, err) : -1;
}

int parquet_open(const struct listing *listing, struct cursor **out, struct error *err)
{
    struct parquet_reader *reader = memory_zeroed(1, sizeof *reader);
    reader->base = (struct part_reader){listing, .open = open_group, .close = close_reader};
    if (start(reader, err) == 0)
        return joined_open(&reader->base, out, err);
    part_reader_free(&reader->base);
    return -1;
}
