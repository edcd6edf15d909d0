#include "connectors/files/csv/blocks.h"

#include "common/base/encoding.h"
#include "connectors/files/csv/reference.h"

/* Windows-1252 text seldom forms a UTF-8 sequence by chance; damaged UTF-8 is full of them. */
static bool is_mostly_utf8(const struct buffer *text)
{
    size_t valid = 0, invalid = 0;
    for (size_t at = 0; at < text->size;) {
        uint32_t point;
        size_t length = utf8_decode(text->data + at, text->size - at, &point);
        valid += length > 1;
        invalid += length == 0;
        at += length ? length : 1;
    }
    return valid && valid >= invalid;
}

int blocks_decode(struct block_reader *reader, struct buffer *text, struct error *err)
{
    size_t valid = utf8_valid_prefix(buffer_text(text), text->size), line = reader->lines + 1;
    if (reader->encoding == TEXT_ASCII_SO_FAR && is_mostly_utf8(text))
        reader->encoding = TEXT_UTF8;
    else if (reader->encoding == TEXT_ASCII_SO_FAR && valid < text->size)
        reader->encoding = TEXT_WINDOWS_1252;
    if (reader->encoding == TEXT_WINDOWS_1252) {
        struct buffer converted = {0};
        if (encoding_convert("WINDOWS-1252", text->data, text->size, &converted) == 0) {
            buffer_free(text);
            *text = converted;
            return 0;
        }
        buffer_free(&converted);
    } else if (valid == text->size) {
        return 0;
    }
    for (size_t i = 0; i < valid; i++)
        line += text->data[i] == '\n';
    return FAIL(err, "Name the file's encoding with --encoding, or export it again as UTF-8.",
                "line %zu: the text is %s", line,
                reader->encoding == TEXT_UTF8 ? "not valid UTF-8" : "neither UTF-8 nor Windows-1252");
}

bool blocks_split_as_is(const struct block_reader *reader, struct record_block *block, size_t start,
                        size_t size)
{
    const struct record_format *format = &reader->format;
    if (!records_split(format, block, start, size))
        return false;
    for (size_t row = 1; reader->columns < format->width && row <= block->count; row++) {
        const uint32_t *end = &block->bounds[row * format->width];
        size_t spare = format->width - reader->columns;
        if (end[0] - *(end - spare) > spare + (block->data[end[0] - 1] == '\r'))
            return false;
    }
    if (!block->has_high_bytes)
        return true;
    /* The high bytes may all lie in the part of a record that follows the block. */
    block->has_high_bytes = false;
    for (size_t i = 0; i < block->size && !block->has_high_bytes; i++)
        block->has_high_bytes = (unsigned char)block->data[i] >= 0x80;
    return utf8_valid_prefix(block->data, block->size) == block->size;
}

bool blocks_accept(struct block_reader *reader, const struct record_block *block)
{
    if (block->has_high_bytes && reader->encoding == TEXT_WINDOWS_1252)
        return false;
    reader->encoding = block->has_high_bytes ? TEXT_UTF8 : reader->encoding;
    reader->lines += block->lines;
    return true;
}

static int check_width(const struct block_reader *reader, const struct reference_record *record,
                       struct error *err)
{
    static const char hint[] =
        "Quote any cell that holds the delimiter, or name the right one with --delimiter.";
    size_t count = record->count;
    bool fits = count >= reader->fewest_cells && count <= reader->format.width;
    for (size_t i = reader->columns; fits && i < count; i++)
        fits = !record->cells[i].size;
    if (fits)
        return 0;
    if (count == reader->columns)
        return FAIL(err, "End every row in a separator, or none.",
                    "the row is ragged: it lacks the separator that ends the others");
    return FAIL(err, hint, "the row is ragged: it has %zu %s where the header has %zu", count,
                count == 1 ? "cell" : "cells", reader->columns);
}

static int add_record(const struct block_reader *reader, const struct reference_record *record,
                      struct buffer *out, struct error *err)
{
    size_t width = reader->format.width, count = MIN_OF(record->count, reader->columns);
    if (check_width(reader, record, err) != 0)
        return -1;
    for (size_t i = 0; i < width; i++) {
        const struct reference_cell *cell = i < count ? &record->cells[i] : &(struct reference_cell){0};
        const char *text = record->text + cell->start;
        if (cell->quoted || memchr(text, '"', cell->size))
            buffer_add_quoted(out, '"', text, cell->size);
        else
            buffer_add(out, text, cell->size);
        buffer_add_char(out, (char)(i + 1 < width ? reader->format.delimiter : '\n'));
    }
    return 0;
}

/* Reads with libcsv, and writes the records out again clean. */
static int rewrite(struct block_reader *reader, struct record_block *block, bool final, size_t *consumed,
                   struct error *err)
{
    struct reference_parser *parser =
        reference_new(reader->format.delimiter, block->bytes.data, block->bytes.size, final);
    struct reference_record record;
    struct buffer clean = {0};
    size_t lines = 0;
    int step;
    while ((step = reference_next(parser, &record, err)) > 0) {
        /* In a file of one column, a blank line is a NULL. */
        if (reader->format.width > 1 && reference_is_blank(&record))
            reader->blank_lines++;
        else if ((step = add_record(reader, &record, &clean, err)) != 0)
            break;
        lines = reference_lines(parser);
    }
    *consumed = reference_consumed(parser);
    reference_free(parser);
    if (step < 0)
        error_place(err, "line %zu", reader->lines + lines + 1);
    else
        step = blocks_decode(reader, &clean, err);
    reader->lines += lines;
    block->bytes.size = 0;
    buffer_add(&block->bytes, clean.data, clean.size);
    buffer_free(&clean);
    return step < 0 ? -1 : records_split_all(&reader->format, block, err);
}

int blocks_take(struct block_reader *reader, struct record_block *block, bool final, size_t *consumed,
                struct error *err)
{
    size_t size = block->bytes.size, line = reader->lines + 1;
    /* What follows the last line feed of the file is left for a call of its own. */
    if (blocks_split_as_is(reader, block, 0, size) && (block->count || !final) &&
        blocks_accept(reader, block)) {
        *consumed = block->size;
        block->file_offset = 0;
    } else if (rewrite(reader, block, final, consumed, err) != 0) {
        return -1;
    }
    if (!*consumed && size > LIMIT_RECORD_BYTES + 1) {
        records_too_long(err);
        return FAIL_IN(err, "line %zu", line);
    }
    return records_check_limit(&reader->format, block, err);
}
