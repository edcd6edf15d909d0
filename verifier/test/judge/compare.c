#include "verifier/test/judge/compare.h"

#include "verifier/diff/encode.h"

#define DIFFERENCES_KEPT 10

int compare_rows(const struct comparison *comparison, struct arena *arena, struct diff_result **out,
                 struct error *err)
{
    struct diff_input inputs[SIDES] = {{rows_cursor(comparison->rows[INCREMENTAL]), "the job's result"},
                                       {rows_cursor(comparison->rows[REBUILD]), "the rebuild"}};
    struct diff_options options = {.rules = *comparison->rules,
                                   .limit = DIFFERENCES_KEPT,
                                   .threads = 1,
                                   .tolerances_checked = !comparison->is_first};
    for (enum side side = 0; comparison->rig && side < SIDES; side++) {
        const struct relation *relation = &comparison->rig->jobs[side].results[comparison->result].relation;
        inputs[side].label = relation->label;
        inputs[side].primary_key = relation->table.primary_key;
    }
    *out = ARENA_NEW(arena, struct diff_result);
    int status = diff_run(inputs, &options, arena, *out, err);
    cursor_close(inputs[INCREMENTAL].cursor);
    cursor_close(inputs[REBUILD].cursor);
    return status;
}

/* A sum of 128-bit row hashes, as the diff's own. */
static struct fingerprint fingerprint_rows(const struct result_shape *shape, const struct rows *rows,
                                           enum side side, size_t column)
{
    struct fingerprint sum = {rows->count};
    struct buffer bytes = {0};
    LIST_EACH (row, rows) {
        bytes.size = 0;
        for (size_t i = 0; i < shape->count; i++) {
            size_t position = shape->columns[i].position[side];
            if ((column != ALL_COLUMNS && i != column) || position >= rows->width)
                continue;
            const struct value *cell = &(*row)[position];
            uint64_t head = cell->size << 8 | cell->kind;
            buffer_add(&bytes, &head, sizeof head);
            buffer_add(&bytes, cell->data, cell->size);
        }
        fingerprint_add(&sum, fingerprint_of(buffer_text(&bytes), bytes.size, 0), INCREMENTAL);
    }
    buffer_free(&bytes);
    return sum;
}

uint64_t compare_digest(const struct result_shape *shape, const struct rows *rows, enum side side,
                        size_t column)
{
    return fingerprint_rows(shape, rows, side, column).low;
}

uint64_t compare_digest_all(const struct result_shape *shapes, const struct result_set *set, enum side side)
{
    uint64_t digest = 0;
    for (size_t i = 0; i < set->count; i++)
        digest = 31 * digest + compare_digest(&shapes[i], &set->items[i], side, ALL_COLUMNS);
    return digest;
}

static bool has_shape(const struct result_shape *shape, const struct rows *rows, enum side side)
{
    if (!shape->columns || rows->width != shape->widths[side])
        return false;
    for (size_t i = 0; i < rows->width; i++)
        if (!text_same(rows->columns[i].name, shape->names[side][i]))
            return false;
    return true;
}

bool compare_is_plainly_equal(const struct result_shape *shape, const struct rows *incremental,
                              const struct rows *rebuild)
{
    if (!has_shape(shape, incremental, INCREMENTAL) || !has_shape(shape, rebuild, REBUILD))
        return false;
    struct fingerprint sum = fingerprint_rows(shape, incremental, INCREMENTAL, ALL_COLUMNS);
    fingerprint_add(&sum, fingerprint_rows(shape, rebuild, REBUILD, ALL_COLUMNS), REBUILD);
    return fingerprint_is_zero(sum);
}

int compare_learn_shape(const struct diff_result *diff, const struct comparison *comparison,
                        struct arena *arena, struct result_shape *out, struct error *err)
{
    for (enum side side = 0; side < SIDES; side++)
        if (diff->only[side].count)
            return FAIL(err, "List such columns under `ignore`, or pair them under `map`.",
                        "only the %s result (%s) has the column %s", side_names[side], diff->labels[side],
                        strings_join(arena, &diff->only[side], ", "));
    if (out->columns)
        return 0;
    *out = (struct result_shape){ARENA_ARRAY(arena, struct compared_column, diff->column_count),
                                 diff->column_count, diff->whole_row_key ? 0 : diff->key_count};
    for (size_t i = 0; i < diff->column_count; i++) {
        const struct diff_column *column = &diff->columns[i];
        out->columns[i] = (struct compared_column){
            arena_text(arena, column->name), {column->position[INCREMENTAL], column->position[REBUILD]}};
    }
    for (enum side side = 0; side < SIDES; side++) {
        const struct rows *rows = comparison->rows[side];
        out->widths[side] = rows->width;
        out->names[side] = ARENA_ARRAY(arena, const char *, rows->width);
        for (size_t i = 0; i < rows->width; i++)
            out->names[side][i] = arena_text(arena, rows->columns[i].name);
    }
    out->seed_digest = compare_digest(out, comparison->rows[REBUILD], REBUILD, ALL_COLUMNS);
    out->seed_rows = comparison->rows[REBUILD]->count;
    return 0;
}
