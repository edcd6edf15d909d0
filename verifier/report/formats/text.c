#include "verifier/report/formats/formats.h"

#define MARK "*"

static void add_toned(struct buffer *out, const char *text, enum tone tone, bool bold, bool colour)
{
    static const char *const codes[] = {[TONE_PLAIN] = "",    [TONE_GOOD] = ";32", [TONE_BAD] = ";31",
                                        [TONE_DOUBT] = ";33", [TONE_QUIET] = ";2", [TONE_MARKED] = ";1;31"};
    colour &= *text && (bold || tone != TONE_PLAIN);
    if (colour)
        buffer_printf(out, "\033[%d%sm", bold, codes[tone]);
    report_add_visible(out, text, strlen(text), BREAKS_SPELLED);
    if (colour)
        buffer_add_text(out, "\033[0m");
}

static size_t shown_width(const char *text)
{
    struct buffer shown = {0};
    report_add_visible(&shown, text, strlen(text), BREAKS_SPELLED);
    size_t width = utf8_width(shown.data, shown.size);
    buffer_free(&shown);
    return width;
}

static void end_line(struct buffer *out)
{
    while (out->size && out->data[out->size - 1] == ' ')
        out->size--;
    buffer_add_char(out, '\n');
}

static void add_table(const struct block *table, bool colour, struct buffer *out)
{
    struct arena arena = {0};
    size_t count = table->items[0]->count;
    struct {
        size_t width;
        bool marked, numeric;
    } *columns = arena_array(&arena, count, sizeof *columns);
    for (size_t i = 0; i < count; i++) {
        columns[i].numeric = column_is_numeric(table, i);
        LIST_EACH (row, table) {
            size_t width = shown_width(cell_at(*row, i).text);
            columns[i].width = MAX_OF(columns[i].width, width);
            columns[i].marked |= cell_at(*row, i).tone == TONE_MARKED;
        }
    }
    LIST_EACH (row, table) {
        for (size_t i = 0; i < count; i++) {
            struct report_cell cell = cell_at(*row, i);
            size_t padding = columns[i].width - shown_width(cell.text);
            buffer_repeat(out, ' ', 2 + (columns[i].numeric ? padding : 0));
            add_toned(out, cell.text, row == table->items ? TONE_QUIET : cell.tone, false, colour);
            if (columns[i].marked)
                buffer_add_text(out, cell.tone == TONE_MARKED ? " " MARK : "  ");
            buffer_repeat(out, ' ', columns[i].numeric ? 0 : padding);
        }
        end_line(out);
    }
    arena_free(&arena);
}

static void add_steps(const struct block *steps, bool colour, struct buffer *out)
{
    for (size_t step = 0; step < steps->count; step++) {
        const struct report_row *row = steps->items[step];
        for (size_t line = 0; line < row->count; line++) {
            if (line)
                buffer_repeat(out, ' ', 7);
            else
                buffer_printf(out, "%3zu. ", step + 1);
            add_toned(out, cell_at(row, line).text, cell_at(row, line).tone, false, colour);
            end_line(out);
        }
    }
}

static void add_code(const char *text, struct buffer *out)
{
    while (*text) {
        size_t size = strcspn(text, "\n");
        buffer_repeat(out, ' ', 4);
        report_add_visible(out, text, size, BREAKS_KEPT);
        end_line(out);
        text += size + (text[size] == '\n');
    }
}

static char timeline_mark(enum tone tone)
{
    if (tone == TONE_GOOD)
        return '.';
    return tone == TONE_BAD ? 'X' : '?';
}

void add_timeline_text(const struct block *timeline, struct buffer *out)
{
    LIST_EACH (row, timeline) {
        enum tone tone = cell_at(*row, 0).tone;
        buffer_add_char(out, timeline_mark(tone));
    }
    buffer_printf(out, "\n%s (. equal, X different, ? no verdict)", timeline->caption);
}

static void add_timeline(const struct block *timeline, struct buffer *out)
{
    struct buffer text = {0};
    add_timeline_text(timeline, &text);
    add_code(buffer_text(&text), out);
    buffer_free(&text);
}

static bool needs_blank_line(enum block_kind above, enum block_kind below)
{
    bool is_prose = above == BLOCK_VERDICT || above == BLOCK_HEADING || above == BLOCK_PARAGRAPH;
    return !is_prose || below != BLOCK_PARAGRAPH;
}

void render_text(const struct report *report, size_t first_block, size_t end_block, bool colour,
                 struct buffer *out)
{
    for (size_t i = first_block; i < end_block; i++) {
        const struct block *block = report->blocks.items[i];
        if (i > first_block && needs_blank_line(report->blocks.items[i - 1]->kind, block->kind))
            buffer_add_char(out, '\n');
        if (block->kind == BLOCK_CODE) {
            add_code(block->text, out);
        } else if (block->kind == BLOCK_TIMELINE) {
            add_timeline(block, out);
        } else if (block->kind == BLOCK_STEPS) {
            add_steps(block, colour, out);
        } else if (block->text) {
            add_toned(out, block->text, block->tone, block->kind != BLOCK_PARAGRAPH, colour);
            end_line(out);
        } else {
            add_table(block, colour, out);
        }
    }
}
