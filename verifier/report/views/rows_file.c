#include "verifier/report/views/diff_report.h"

#define WRITE_SIZE (256 * KIB)

static bool needs_quotes(const struct value *cell)
{
    for (size_t i = 0; i < cell->size; i++)
        if (cell->data[i] == ',' || cell->data[i] == '"' || cell->data[i] == ';' ||
            (unsigned char)cell->data[i] < ' ')
            return true;
    return !cell->size;
}

/* A spreadsheet would run text that starts like a formula, so that gets an apostrophe in front. */
static void add_cell(struct buffer *out, const struct value *cell)
{
    buffer_add_char(out, ',');
    if (cell->kind == VALUE_NULL)
        return;
    size_t first = 0;
    while (first < cell->size && cell->data[first] == ' ')
        first++;
    if (cell->kind == VALUE_TEXT && first < cell->size && cell->data[first] &&
        strchr("=+-@\t\r", cell->data[first])) {
        struct buffer guarded = {0};
        buffer_add_char(&guarded, '\'');
        buffer_add(&guarded, cell->data, cell->size);
        buffer_add_quoted(out, '"', guarded.data, guarded.size);
        buffer_free(&guarded);
    } else if (needs_quotes(cell)) {
        buffer_add_quoted(out, '"', cell->data, cell->size);
    } else {
        buffer_add(out, cell->data, cell->size);
    }
}

static void add_header(struct rows_file *file, const struct diff_result *result)
{
    if (file->started)
        return;
    file->started = true;
    buffer_add_text(&file->pending, "diff_kind,diff_side");
    for (size_t i = 0; i < result->column_count; i++) {
        struct value name = value_of_text(result->columns[i].name);
        add_cell(&file->pending, &name);
    }
    buffer_add_char(&file->pending, '\n');
}

static int flush(struct rows_file *file, struct error *err)
{
    size_t size = file->pending.size;
    file->pending.size = 0;
    return draft_write(&file->draft, file->pending.data, size, err);
}

int rows_file_add(struct rows_file *file, const struct diff_result *result, const struct diff_row *row,
                  struct error *err)
{
    add_header(file, result);
    buffer_add_text(&file->pending, diff_kind_names[row->kind]);
    buffer_add_char(&file->pending, ',');
    buffer_add_text(&file->pending, side_names[row->side]);
    for (size_t i = 0; i < result->column_count; i++)
        add_cell(&file->pending, &row->cells[i]);
    buffer_add_char(&file->pending, '\n');
    return file->pending.size < WRITE_SIZE ? 0 : flush(file, err);
}

int rows_file_finish(struct rows_file *file, const struct diff_result *result, struct error *err)
{
    add_header(file, result);
    return flush(file, err) == 0 ? draft_commit(&file->draft, err) : -1;
}

void rows_file_close(struct rows_file *file)
{
    draft_close(&file->draft);
    buffer_free(&file->pending);
}
