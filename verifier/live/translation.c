/* A cursor that puts keys in place of surrogates. Its blocks keep the format of those that it reads, so every
 * other cell is compared just as it would have been. */
#include "verifier/live/results.h"

struct translation {
    struct cursor base;
    struct cursor *inner;
    const struct live_dimension **dimensions; /* for each cell of a record, or NULL */
    struct record_block block;
    struct buffer unescaped;
};

static void copy_span(struct buffer *out, const struct record_block *block, size_t from, size_t to)
{
    memcpy(buffer_room(out, to - from), block->data + from, to - from);
    out->size += to - from;
}

static void translate_block(struct translation *translation, struct buffer *out)
{
    const struct record_format *format = &translation->base.format;
    const struct record_block *block = &translation->block;
    struct arena arena = {0};
    size_t copied = 0;
    for (size_t row = 0; row < block->count; row++) {
        for (size_t column = 0; column < format->width; column++) {
            if (!translation->dimensions[column])
                continue;
            char *unescaped = buffer_room(&translation->unescaped, record_room(block));
            struct value cell = record_cell(format, block, row, column, &unescaped);
            if (cell.kind == VALUE_NULL)
                continue;
            const uint32_t *bounds = block->bounds + row * format->width + column;
            struct value text = live_dimension_translate(translation->dimensions[column], &cell, &arena);
            copy_span(out, block, copied, (uint32_t)(bounds[0] + 1));
            if (format->packed)
                packed_add(out, &(struct value){text.data, text.size, VALUE_TEXT});
            else
                buffer_add_quoted(out, '"', text.data, text.size);
            copied = bounds[1] + format->packed;
        }
    }
    copy_span(out, block, copied, block->size);
    arena_free(&arena);
}

static enum cursor_step next_block(struct cursor *base, struct record_block *block, struct error *err)
{
    struct translation *translation = (struct translation *)base;
    enum cursor_step step;
    do
        step = cursor_next_block(translation->inner, &translation->block, err);
    while (step == CURSOR_ROW && !translation->block.count);
    base->bytes_read = translation->inner->bytes_read;
    base->encoding_guessed = translation->inner->encoding_guessed;
    if (step != CURSOR_ROW) {
        strings_add_copies(&base->arena, &base->notices, &translation->inner->notices);
        return step;
    }
    block->bytes.size = 0;
    translate_block(translation, &block->bytes);
    int status = records_split_all(&base->format, block, err);
    block->file_offset = NOT_IN_FILE;
    return status == 0 ? CURSOR_ROW : CURSOR_ERROR;
}

static int check_unchanged(struct cursor *base, struct error *err)
{
    return cursor_check_unchanged(((struct translation *)base)->inner, err);
}

static void close_translation(struct cursor *base)
{
    struct translation *translation = (struct translation *)base;
    cursor_close(translation->inner);
    record_block_free(&translation->block);
    buffer_free(&translation->unescaped);
}

static struct translation *wrap(struct cursor *inner)
{
    static const struct cursor_ops ops = {
        .next_block = next_block, .check_unchanged = check_unchanged, .close = close_translation};
    struct translation *translation = cursor_new(sizeof *translation, &ops);
    struct cursor *base = &translation->base;
    size_t width = MAX_OF(inner->format.width, inner->column_count);
    translation->inner = inner;
    translation->dimensions = ARENA_ARRAY(&base->arena, const struct live_dimension *, width);
    base->format = inner->format;
    base->column_count = inner->column_count;
    base->columns = ARENA_ARRAY(&base->arena, struct column, width);
    base->cells = ARENA_ARRAY(&base->arena, struct value, width);
    memcpy(base->columns, inner->columns, inner->column_count * sizeof *base->columns);
    base->expected_rows = inner->expected_rows;
    base->expected_bytes = inner->expected_bytes;
    base->sampled = inner->sampled;
    return translation;
}

struct cursor *live_results_translate(const struct live_results *results, const struct project *one,
                                      enum side side, struct cursor *cursor)
{
    struct translation *translation = NULL;
    LIST_EACH (link, &one->result.through) {
        size_t column =
            columns_find(cursor->columns, cursor->column_count, result_column_on(one, side, link->column));
        if (column == NOT_FOUND)
            continue;
        if (!translation)
            translation = wrap(cursor);
        translation->dimensions[column] =
            live_results_dimension(results, result_through(one, link->column), side);
        translation->base.columns[column] =
            (struct column){.name = cursor->columns[column].name, .type = TYPE_TEXT};
    }
    return translation ? &translation->base : cursor;
}
