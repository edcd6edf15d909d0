#include "connectors/files/joined.h"

#include "common/base/text.h"
#include "connectors/files/joined_columns.h"

#include <stdlib.h>

/* Where one part's rows get each of the joined columns. */
struct origin {
    size_t own;              /* its place in the part's cursor, or NOT_FOUND */
    const char *folder_cell; /* packed; or NULL if no folder gives it */
    size_t folder_cell_size;
};

struct joined {
    struct cursor base;
    struct part_reader *reader;
    struct indexes *places;        /* for each group: those of its cursor's columns */
    struct indexes *folder_places; /* for each part: those of its folders' values */
    size_t group;
    struct cursor *inner; /* of that group, or NULL */
};

void part_reader_free(struct part_reader *reader)
{
    if (!reader)
        return;
    if (reader->close)
        reader->close(reader);
    arena_free(&reader->arena);
    free(reader);
}

static const struct part *part_at(const struct joined *joined, size_t place)
{
    return &joined->reader->listing->items[joined->reader->groups.items[joined->group].items[place]];
}

static int blame_group(const struct joined *joined, struct error *err)
{
    const struct part_reader *reader = joined->reader;
    if (reader->listing->kind != LISTED_ALONE && reader->groups.items[joined->group].count == 1)
        error_place(err, "%s", part_at(joined, 0)->name);
    return -1;
}

static int open_group(struct joined *joined, struct error *err)
{
    if (joined->reader->open(joined->reader, joined->group, &joined->inner, err) != 0)
        return blame_group(joined, err);
    return 0;
}

static size_t own_column_count(const struct joined *joined)
{
    return joined->inner->column_count - part_reader_numbers(joined->reader, joined->group);
}

static void close_group(struct joined *joined)
{
    cursor_close(joined->inner);
    joined->inner = NULL;
}

/* ---- Putting rows together */

struct assembly {
    struct joined *joined;
    const struct record_block *from;
    struct origin *origins; /* of the part that the last row came from */
    size_t part;
    struct arena arena;
    char *room;
};

static void find_origins(struct assembly *assembly, size_t part)
{
    const struct joined *joined = assembly->joined;
    const struct indexes *places = &joined->places[joined->group];
    const struct part *file = part_at(joined, part);
    const struct indexes *folder_places = &joined->folder_places[file - joined->reader->listing->items];
    assembly->part = part;
    for (size_t i = 0; i < joined->base.column_count; i++)
        assembly->origins[i] = (struct origin){NOT_FOUND};
    for (size_t i = 0; i < places->count; i++)
        assembly->origins[places->items[i]].own = i;
    for (size_t i = 0; i < folder_places->count; i++) {
        struct origin *origin = &assembly->origins[folder_places->items[i]];
        struct value value = value_of_text(file->values.items[i].value);
        struct buffer cell = {0};
        packed_add(&cell, &value);
        origin->folder_cell_size = cell.size;
        origin->folder_cell = arena_take(&assembly->arena, &cell);
    }
}

static struct value own_cell(const struct assembly *assembly, size_t row, size_t column)
{
    char *room = assembly->room;
    return record_cell(&assembly->joined->inner->format, assembly->from, row, column, &room);
}

/* Some engines take the folder's word and some the file's, so neither can be trusted over the other. */
static int check_agreement(struct assembly *assembly, size_t row, size_t column, struct error *err)
{
    const struct origin *origin = &assembly->origins[column];
    const struct column *described = &assembly->joined->base.columns[column];
    struct reading reading = {described->type, .float_bytes = described->float_bytes, .empty_is_null = true};
    struct value_scratch scratch[2] = {0};
    char *unused = NULL;
    struct value own = own_cell(assembly, row, origin->own),
                 of_folder = packed_read(origin->folder_cell, &unused);
    if (own.size == of_folder.size && memcmp(own.data, of_folder.data, own.size) == 0)
        return 0;
    bool agree = value_canonical(&reading, &own, &scratch[0], err) == 0 &&
                 value_canonical(&reading, &of_folder, &scratch[1], err) == 0 &&
                 value_equal(&own, &of_folder);
    value_scratch_free(&scratch[0]);
    value_scratch_free(&scratch[1]);
    if (agree)
        return 0;
    return FAIL(err, "Mend the writer: some engines would read the folder's value, and some the file's.",
                "%s has a row whose %s is not what its folder's name says",
                part_at(assembly->joined, assembly->part)->name, described->name);
}

static int add_cell(struct assembly *assembly, size_t row, size_t column, struct buffer *out,
                    struct error *err)
{
    const struct origin *origin = &assembly->origins[column];
    const struct record_format *format = &assembly->joined->inner->format;
    if (origin->own == NOT_FOUND) {
        if (origin->folder_cell)
            buffer_add(out, origin->folder_cell, origin->folder_cell_size);
        else
            packed_add(out, &(struct value){.kind = VALUE_NULL});
        return 0;
    }
    if (format->packed) {
        const uint32_t *bounds = assembly->from->bounds + row * format->width + origin->own;
        const char *cell = assembly->from->data + (uint32_t)(bounds[0] + 1);
        size_t size = bounds[1] - bounds[0];
        char *room = buffer_room(out, size);
        if (size <= PACKED_ROOM) /* both buffers have slack for the overrun */
            memcpy(room, cell, PACKED_ROOM);
        else
            memcpy(room, cell, size);
        out->size += size;
    } else {
        struct value cell = own_cell(assembly, row, origin->own);
        packed_add(out, &cell);
    }
    return UNLIKELY(origin->folder_cell) ? check_agreement(assembly, row, column, err) : 0;
}

static size_t part_of_row(const struct assembly *assembly, size_t row)
{
    const struct joined *joined = assembly->joined;
    if (!part_reader_numbers(joined->reader, joined->group))
        return 0;
    size_t width = joined->inner->format.width;
    return (size_t)packed_whole(assembly->from->data +
                                (uint32_t)(assembly->from->bounds[(row + 1) * width - 1] + 1));
}

static int assemble(struct joined *joined, const struct record_block *from, struct record_block *block,
                    struct error *err)
{
    const size_t width = joined->base.column_count;
    struct assembly assembly = {joined, from, .part = NOT_FOUND};
    struct buffer room = {0};
    assembly.origins = ARENA_ARRAY(&assembly.arena, struct origin, width);
    assembly.room = buffer_room(&room, record_room(from));
    uint32_t *bound = records_start_packed(&joined->base.format, block, from->count);
    int status = 0;
    block->bytes.size = 0;
    for (size_t row = 0; status == 0 && row < from->count; row++) {
        size_t part = part_of_row(&assembly, row);
        if (part != assembly.part)
            find_origins(&assembly, part);
        for (size_t column = 0; status == 0 && column < width; column++) {
            status = add_cell(&assembly, row, column, &block->bytes, err);
            *bound++ = (uint32_t)block->bytes.size - 1;
        }
    }
    buffer_free(&room);
    arena_free(&assembly.arena);
    return status == 0 ? records_end_packed(&joined->base.format, block, from->count, err) : -1;
}

static bool needs_assembly(const struct joined *joined)
{
    const struct part_reader *reader = joined->reader;
    return reader->groups.count > 1 || reader->listing->has_values || !joined->inner->format.packed;
}

static enum cursor_step next_of_group(struct joined *joined, struct record_block *block, struct error *err)
{
    struct record_block own = {0};
    bool assembles = needs_assembly(joined);
    enum cursor_step step = cursor_next_block(joined->inner, assembles ? &own : block, err);
    if (step == CURSOR_ERROR)
        blame_group(joined, err);
    if (step == CURSOR_ROW && assembles && assemble(joined, &own, block, err) != 0)
        step = CURSOR_ERROR;
    if (step == CURSOR_ROW)
        joined->base.bytes_read += block->size;
    record_block_free(&own);
    return step;
}

static int reopen_group(struct joined *joined, struct error *err)
{
    if (open_group(joined, err) != 0)
        return -1;
    return own_column_count(joined) == joined->places[joined->group].count ? 0 : cursor_columns_changed(err);
}

static enum cursor_step next_block(struct cursor *base, struct record_block *block, struct error *err)
{
    struct joined *joined = (struct joined *)base;
    if (base->concurrent) /* there is one group, which stays open */
        return next_of_group(joined, block, err);
    for (; joined->group < joined->reader->groups.count; joined->group++) {
        if (!joined->inner && reopen_group(joined, err) != 0)
            return CURSOR_ERROR;
        enum cursor_step step = next_of_group(joined, block, err);
        if (step != CURSOR_END)
            return step;
        strings_add_copies(&base->arena, &base->notices, &joined->inner->notices);
        base->encoding_guessed |= joined->inner->encoding_guessed;
        close_group(joined);
    }
    return CURSOR_END;
}

static int check_unchanged(struct cursor *base, struct error *err)
{
    return listing_check_unchanged(((struct joined *)base)->reader->listing, err);
}

static void close_joined(struct cursor *base)
{
    close_group((struct joined *)base);
    part_reader_free(((struct joined *)base)->reader);
}

void joined_rewind(struct cursor *base)
{
    struct joined *joined = (struct joined *)base;
    close_group(joined);
    joined->group = 0;
    base->last_step = CURSOR_ROW;
    base->bytes_read = 0;
}

/* ---- Learning the columns */

static int learn_own_columns(struct joined *joined, struct joined_columns *columns, struct error *err)
{
    struct cursor *base = &joined->base;
    const struct part_groups *groups = &joined->reader->groups;
    for (joined->group = 0; joined->group < groups->count; joined->group++) {
        close_group(joined);
        if (open_group(joined, err) != 0)
            return -1;
        const struct cursor *inner = joined->inner;
        joined->places[joined->group] = joined_columns_add(columns, inner->columns, own_column_count(joined),
                                                           groups->items[joined->group].count, &base->arena);
        base->expected_rows += inner->expected_rows;
        if (!base->format.delimiter) /* it tells which local spellings are likely */
            base->format.delimiter = inner->format.delimiter;
    }
    joined->group = 0;
    base->concurrent = groups->count == 1 && joined->inner->format.packed;
    if (base->concurrent)
        strings_add_copies(&base->arena, &base->notices, &joined->inner->notices);
    else
        close_group(joined);
    return 0;
}

static void learn_folder_columns(struct joined *joined, struct joined_columns *columns)
{
    const struct part_reader *reader = joined->reader;
    struct arena *arena = &joined->base.arena;
    for (size_t group = 0; group < reader->groups.count; group++)
        LIST_EACH (part, &reader->groups.items[group])
            LIST_EACH (value, &reader->listing->items[*part].values) {
                size_t place = joined_columns_add_folder(columns, value->name, &joined->places[group], arena);
                LIST_ADD(arena, &joined->folder_places[*part], place);
            }
}

static int learn_columns(struct joined *joined, struct error *err)
{
    struct joined_columns columns = {0};
    if (learn_own_columns(joined, &columns, err) != 0)
        return -1;
    learn_folder_columns(joined, &columns);
    if (cursor_set_width(&joined->base, columns.count, err) != 0)
        return -1;
    for (size_t i = 0; i < columns.count; i++)
        joined->base.columns[i] = columns.items[i].column;
    joined_columns_note(&columns, joined->reader->listing->count, &joined->base);
    return 0;
}

int joined_open(struct part_reader *reader, struct cursor **out, struct error *err)
{
    static const struct cursor_ops ops = {
        .next_block = next_block, .check_unchanged = check_unchanged, .close = close_joined};
    struct joined *joined = cursor_new(sizeof *joined, &ops);
    struct cursor *base = &joined->base;
    base->format = (struct record_format){.packed = true};
    base->expected_rows = reader->expected_rows;
    joined->reader = reader;
    joined->places = ARENA_ARRAY(&base->arena, struct indexes, reader->groups.count);
    joined->folder_places = ARENA_ARRAY(&base->arena, struct indexes, reader->listing->count);
    if (learn_columns(joined, err) != 0) {
        cursor_close(base);
        return -1;
    }
    *out = base;
    return 0;
}
