#include "connectors/files/parquet/schema.h"

#include "common/base/map.h"
#include "common/base/text.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

/* A row for each group and leaf, depth first. All but the first two make up the digest. */
enum { FILE_NAME, NUMBER, NAME, PHYSICAL, LOGICAL, READ_AS, PRECISION };
#define ELEMENTS                                                                                             \
    "SELECT file_name, column_id, name, if(num_children > 0, NULL, type), logical_type, duckdb_type, "       \
    "precision, "                                                                                            \
    "scale, converted_type, num_children, repetition_type = 'REPEATED' FROM parquet_schema(%s)"

static bool holds(const struct value *cell, const char *part)
{
    return cell->size && memmem(cell->data, cell->size, part, strlen(part));
}

static bool is(const struct value *cell, const char *text)
{
    return text_is_word(cell->data, cell->size, text);
}

/* False for a column that DuckDB reads whole. */
static bool loses_nanoseconds(const struct value *element, enum coarse_kind *kind)
{
    if (is(&element[PHYSICAL], "INT96")) {
        *kind = COARSE_INT96;
        return true;
    }
    *kind = holds(&element[LOGICAL], "TimestampType") ? COARSE_INSTANT : COARSE_TIME;
    return holds(&element[LOGICAL], "NanoSeconds") && !holds(&element[READ_AS], "_NS");
}

static void add_to_digest(struct file_schema *schema, const struct value *cell)
{
    XXH128_hash_t hash = XXH3_128bits_withSeed(cell->data, cell->size, schema->digest[0] + cell->kind);
    schema->digest[0] = hash.low64;
    schema->digest[1] = 31 * schema->digest[1] + hash.high64;
}

static int take_element(struct file_schema *schema, const struct value *element, size_t width,
                        struct arena *arena, struct error *err)
{
    static const enum leaf_meaning meanings[COARSE_KINDS] = {
        [COARSE_TIME] = LEAF_TIME_OF_DAY, [COARSE_INT96] = LEAF_INT96};
    if (is(&element[NUMBER], "0")) /* the root, which each writer names in its own way */
        return 0;
    for (size_t i = NAME; i < width; i++)
        add_to_digest(schema, &element[i]);
    schema->hides_file_index |= is(&element[NAME], "file_index");
    if (element[PHYSICAL].kind == VALUE_NULL)
        return 0;
    if (is(&element[READ_AS], "DOUBLE") && !is(&element[PHYSICAL], "DOUBLE"))
        return FAIL(err,
                    "Write it as text or with 38 digits at most, or leave it out: duckdb: \"SELECT * EXCLUDE "
                    "(COLUMN) FROM 'FILE'\".",
                    "%.*s: the column %.*s is a decimal of %.*s digits, which DuckDB cannot read exactly",
                    (int)element[FILE_NAME].size, element[FILE_NAME].data, (int)element[NAME].size,
                    element[NAME].data, (int)element[PRECISION].size, element[PRECISION].data);
    enum coarse_kind kind;
    bool is_coarse = loses_nanoseconds(element, &kind);
    schema->coarse[kind] += is_coarse;
    LIST_ADD(arena, &schema->meanings, is_coarse ? meanings[kind] : LEAF_AS_TYPED);
    return 0;
}

/* From each part's path to its schema. */
static struct map map_paths(struct duck_files *files, const struct indexes *parts,
                            struct file_schema *schemas)
{
    struct map by_path = {0};
    LIST_EACH (part, parts) {
        const char *path = files->paths[*part];
        struct file_schema **entry = map_enter(&files->arena, &by_path, path, strlen(path), sizeof(void *));
        *entry = &schemas[*part];
        schemas[*part] = (struct file_schema){0};
    }
    return by_path;
}

/* Spark writes INT96 by default, and has only microseconds to put in it. Its files need no copy. */
static int read_spark_files_as_typed(struct duck_files *files, const struct indexes *parts,
                                     const struct map *by_path, struct error *err)
{
    struct rows rows;
    const char *query =
        arena_printf(&files->arena,
                     "SELECT file_name FROM parquet_kv_metadata(%s) GROUP BY 1 "
                     "HAVING bool_or(key = 'org.apache.spark.version') AND NOT bool_or(key = 'ARROW:schema')",
                     duck_files_list(files, parts));
    if (connection_fetch(files->connection, query, &files->arena, &rows, err) != 0)
        return -1;
    LIST_EACH (row, &rows) {
        struct file_schema **schema = map_find(by_path, (*row)->data, (*row)->size);
        if (!schema)
            continue;
        (*schema)->coarse[COARSE_INT96] = 0;
        add_to_digest(*schema, &(struct value){"Spark", strlen("Spark")});
        LIST_EACH (meaning, &(*schema)->meanings)
            if (*meaning == LEAF_INT96)
                *meaning = LEAF_AS_TYPED;
    }
    return 0;
}

int parquet_read_schemas(struct duck_files *files, const struct indexes *parts, struct file_schema *out,
                         struct error *err)
{
    struct map by_path = map_paths(files, parts, out);
    struct cursor *cursor;
    if (connection_query(files->connection,
                         arena_printf(&files->arena, ELEMENTS, duck_files_list(files, parts)), &cursor,
                         err) != 0)
        return -1;
    const struct value *element;
    int step;
    while ((step = cursor_next(cursor, &element, err)) == CURSOR_ROW) {
        struct file_schema **schema = map_find(&by_path, element[FILE_NAME].data, element[FILE_NAME].size);
        step = schema ? take_element(*schema, element, cursor->column_count, &files->arena, err)
                      : FAIL(err, "Rename it.", "DuckDB took a file's name for another's");
        if (step != 0)
            break;
    }
    cursor_close(cursor);
    if (step != CURSOR_END)
        return -1;
    struct indexes with_int96 = {0};
    LIST_EACH (part, parts)
        if (out[*part].coarse[COARSE_INT96])
            LIST_ADD(&files->arena, &with_int96, *part);
    return with_int96.count ? read_spark_files_as_typed(files, &with_int96, &by_path, err) : 0;
}
