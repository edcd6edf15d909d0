/* DuckDB finds the objects and checks them, but hands over their text: its own typing would guess from a
 * sample, and round long numbers. The files are read twice, first to learn every field. */
#include "connectors/files/json/json.h"

#include "common/base/memory.h"
#include "connectors/files/duck_files.h"
#include "connectors/files/files.h"
#include "connectors/files/joined.h"
#include "connectors/files/json/fields.h"

struct json_reader {
    struct part_reader base;
    struct duck_files files;
    struct fields fields;
    const char *query;
};

struct json_cursor {
    struct cursor base;
    const struct json_reader *reader;
    struct cursor *objects;
};

struct object_row {
    struct scan text;
    size_t part;
};

static struct object_row object_at(const struct cursor *objects, const struct record_block *block, size_t row)
{
    const char *cells = block->data + record_start(&objects->format, block, row);
    char *unused = NULL;
    struct value text = packed_read(cells, &unused);
    return (struct object_row){{text.data, text.data + text.size},
                               (size_t)packed_whole(cells + packed_size(cells))};
}

static int blame(const struct json_reader *reader, size_t part, struct error *err)
{
    const struct listing *listing = reader->base.listing;
    return listing->kind == LISTED_ALONE ? -1 : FAIL_IN(err, "%s", listing->items[part].name);
}

static int pack_objects(struct json_cursor *cursor, const struct record_block *objects, struct buffer *out,
                        struct error *err)
{
    const struct json_reader *reader = cursor->reader;
    struct field_scratch scratch = {0};
    int status = 0;
    for (size_t row = 0; status == 0 && row < objects->count; row++) {
        struct object_row object = object_at(cursor->objects, objects, row);
        if (fields_pack(&reader->fields, object.text, &scratch, out, err) != 0)
            status = blame(reader, object.part, err);
        if (part_reader_numbers(&reader->base, 0)) {
            const char *end =
                packed_put_whole(buffer_room(out, PACKED_ROOM), PACKED_INTEGER, (int64_t)object.part);
            out->size = (size_t)(end - out->data);
        }
    }
    field_scratch_free(&scratch);
    return status;
}

static enum cursor_step next_block(struct cursor *base, struct record_block *block, struct error *err)
{
    struct json_cursor *cursor = (struct json_cursor *)base;
    struct record_block objects = {0};
    enum cursor_step step = cursor_next_block(cursor->objects, &objects, err);
    block->bytes.size = 0;
    if (step == CURSOR_ROW && (pack_objects(cursor, &objects, &block->bytes, err) != 0 ||
                               records_split_all(&base->format, block, err) != 0))
        step = CURSOR_ERROR;
    record_block_free(&objects);
    return step;
}

static void close_cursor(struct cursor *base)
{
    cursor_close(((struct json_cursor *)base)->objects);
}

static void describe(struct json_cursor *cursor)
{
    struct cursor *base = &cursor->base;
    const struct fields *fields = &cursor->reader->fields;
    struct strings partial = {0};
    for (size_t i = 0; i < fields->by_name.count; i++) {
        const struct field_facts *facts = fields->by_name.items[i].value;
        base->columns[i] = fields_column(fields, i);
        if (facts->parts < cursor->reader->base.listing->count)
            LIST_ADD(&base->arena, &partial, base->columns[i].name);
    }
    if (partial.count)
        LIST_ADD(&base->arena, &base->notices,
                 arena_printf(&base->arena,
                              "its files' fields differ, and are matched by name: some have no %s",
                              strings_join(&base->arena, &partial, ", ")));
}

static int open_all(struct part_reader *base, size_t group, struct cursor **out, struct error *err)
{
    static const struct cursor_ops ops = {.next_block = next_block, .close = close_cursor};
    struct json_reader *reader = (struct json_reader *)base;
    struct json_cursor *cursor = cursor_new(sizeof *cursor, &ops);
    cursor->reader = reader;
    cursor->base.format = (struct record_format){.packed = true};
    cursor->base.concurrent = true;
    if (cursor_set_width(&cursor->base, reader->fields.by_name.count + part_reader_numbers(base, group),
                         err) != 0 ||
        connection_query(reader->files.connection, reader->query, &cursor->objects, err) != 0) {
        cursor_close(&cursor->base);
        return -1;
    }
    describe(cursor);
    *out = &cursor->base;
    return 0;
}

static void close_reader(struct part_reader *base)
{
    duck_files_close(&((struct json_reader *)base)->files);
}

static int learn_fields(struct json_reader *reader, struct error *err)
{
    struct cursor *objects;
    struct record_block block = {0};
    struct field_scratch scratch = {0};
    if (connection_query(reader->files.connection, reader->query, &objects, err) != 0)
        return -1;
    int step = CURSOR_ROW;
    while (step == CURSOR_ROW && (step = cursor_next_block(objects, &block, err)) == CURSOR_ROW) {
        for (size_t row = 0; step == CURSOR_ROW && row < block.count; row++) {
            struct object_row object = object_at(objects, &block, row);
            if (fields_learn(&reader->fields, object.text, object.part, &scratch, err) != 0)
                step = blame(reader, object.part, err);
        }
        reader->base.expected_rows += block.count;
    }
    field_scratch_free(&scratch);
    record_block_free(&block);
    cursor_close(objects);
    return step;
}

static int start(struct json_reader *reader, struct error *err)
{
    struct arena *arena = &reader->base.arena;
    struct indexes all = {0};
    for (size_t i = 0; i < reader->base.listing->count; i++)
        LIST_ADD(arena, &all, i);
    LIST_ADD(arena, &reader->base.groups, all);
    reader->fields.arena = arena;
    if (duck_files_open(reader->base.listing, &reader->files, err) != 0)
        return -1;
    reader->query = arena_printf(
        arena,
        "SELECT json, file_index FROM read_json_objects(%s, format = 'auto', hive_partitioning = false)",
        duck_files_list(&reader->files, &all));
    if (learn_fields(reader, err) != 0) {
        if (!*err->hint)
            error_hint(err, "It must be UTF-8, with each object whole and no larger than 16 MiB.");
        return -1;
    }
    if (reader->fields.by_name.count)
        return 0;
    error_set(err, "For no rows, give a CSV file with only a header.",
              "it has no fields, so its columns are not known");
    return reader->base.expected_rows ? -1 : FILES_HOLD_NOTHING;
}

int json_files_open(const struct listing *listing, struct cursor **out, struct error *err)
{
    struct json_reader *reader = memory_zeroed(1, sizeof *reader);
    reader->base = (struct part_reader){listing, .open = open_all, .close = close_reader};
    int status = start(reader, err);
    if (status == 0)
        return joined_open(&reader->base, out, err);
    part_reader_free(&reader->base);
    return status;
}
