/* Which key below a row upstream falls in. Names seldom tell, so each column of the key is paired with the
 * cell that holds its values, as they are or cut to a day, a month or a year. A wrong pairing does no harm:
 * the errors then fail to add up. */
#include "verifier/explain/survey.h"
#include "verifier/explain/upstream_rows.h"

/* A date may be text on one side of a pairing, so kinds are left out. */
static void add_cell(struct buffer *out, const struct value *cell, enum time_grain grain)
{
    static const struct {
        size_t kept;
        const char *ending;
    } cuts[GRAINS] = {
        [GRAIN_WHOLE] = {SIZE_MAX, ""},   [GRAIN_DAY] = {10, ""}, [GRAIN_MONTH] = {7, ""},
        [GRAIN_MONTH_START] = {7, "-01"}, [GRAIN_YEAR] = {4, ""}, [GRAIN_YEAR_START] = {4, "-01-01"}};
    if (cell->kind == VALUE_NULL) {
        buffer_add_text(out, "NULL ");
        return;
    }
    if (!looks_like_time(cell))
        grain = GRAIN_WHOLE;
    size_t kept = MIN_OF(cell->size, cuts[grain].kept);
    buffer_printf(out, "%zu ", kept + strlen(cuts[grain].ending));
    buffer_add(out, cell->data, kept);
    buffer_add_text(out, cuts[grain].ending);
}

bool key_parts_spell_row(const struct key_parts *parts, const struct upstream_row *row, struct buffer *out)
{
    out->size = 0;
    LIST_EACH (part, parts) {
        if (!row->cells[part->cell])
            return false;
        add_cell(out, row->cells[part->cell], part->grain);
    }
    return true;
}

void key_parts_spell_key(const struct key_parts *parts, const struct wrong_key *key, struct buffer *out)
{
    out->size = 0;
    LIST_EACH (part, parts)
        add_cell(out, &wrong_key_row(key)[part->column], GRAIN_WHOLE);
}

struct fit {
    struct key_part part;
    size_t values, rows; /* of the column that the rows reach, and the rows that reach one */
    bool has_its_name;
};

static bool is_better(const struct fit *fit, const struct fit *best)
{
    if (fit->values != best->values)
        return fit->values > best->values;
    if (fit->has_its_name != best->has_its_name)
        return fit->has_its_name;
    return fit->rows > best->rows;
}

/* Each of `values` holds the number of the last trial that reached it. */
static void try_fit(struct fit *fit, const struct upstream_rows *rows, const struct map *values)
{
    size_t trial = 1 + fit->part.cell * GRAINS + fit->part.grain;
    struct buffer spelled = {0};
    LIST_EACH (row, rows) {
        const struct value *cell = row->cells[fit->part.cell];
        if (!cell || (fit->part.grain != GRAIN_WHOLE && !looks_like_time(cell)))
            continue;
        spelled.size = 0;
        add_cell(&spelled, cell, fit->part.grain);
        size_t *reached_by = map_find(values, spelled.data, spelled.size);
        if (!reached_by)
            continue;
        fit->values += *reached_by != trial;
        fit->rows++;
        *reached_by = trial;
    }
    buffer_free(&spelled);
}

static struct fit best_fit_for(const struct wrong_keys *below, size_t column,
                               const struct upstream_rows *rows, struct arena *arena)
{
    struct map values = {0};
    struct buffer spelled = {0};
    struct fit best = {0};
    LIST_EACH (key, &below->keys) {
        spelled.size = 0;
        add_cell(&spelled, &wrong_key_row(*key)[column], GRAIN_WHOLE);
        map_enter(arena, &values, spelled.data, spelled.size, sizeof(size_t));
    }
    buffer_free(&spelled);
    for (size_t cell = 0; cell < rows->names.count; cell++) {
        for (enum time_grain grain = 0; grain < GRAINS; grain++) {
            struct fit fit = {
                {column, cell, grain},
                .has_its_name = text_same_name(rows->names.items[cell], below->result->columns[column].name)};
            try_fit(&fit, rows, &values);
            /* A column of that name whose values are elsewhere shows that the faults lie apart. */
            if ((fit.values || fit.has_its_name) && is_better(&fit, &best))
                best = fit;
        }
    }
    return best;
}

struct key_parts key_parts_find(const struct wrong_keys *below, const struct upstream_rows *rows,
                                struct arena *arena)
{
    struct key_parts parts = {0};
    for (size_t column = 0; column < below->result->key_count; column++) {
        struct fit best = best_fit_for(below, column, rows, arena);
        if (best.values || best.has_its_name)
            LIST_ADD(arena, &parts, best.part);
    }
    return parts;
}
