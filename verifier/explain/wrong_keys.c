#include "verifier/explain/wrong_keys.h"

#include "common/base/random.h"
#include "verifier/diff/tolerance.h"
#include "verifier/live/watching.h"
#include "verifier/sql/words.h"

#include <math.h>

#define BYTES_BESIDE_ROWS 700 /* of a key, with all that is worked out for it */
#define DIGITS_OF_A_FLOAT 14

static size_t row_bytes(const struct wrong_keys *wrong, const struct value *cells)
{
    size_t bytes = 0;
    for (size_t i = 0; i < wrong->result->column_count; i++)
        bytes += sizeof *cells + cells[i].size + 32;
    return bytes;
}

/* If they will not all fit, an even sample is kept. */
static void open_key(struct wrong_keys *wrong, const struct diff_row *row)
{
    if (!wrong->offered)
        wrong->share_kept = (double)wrong->memory / (double)diff_wrong_keys(wrong->result) /
                            (double)(2 * row_bytes(wrong, row->cells) + BYTES_BESIDE_ROWS);
    struct random random = {wrong->offered++};
    wrong->open = NULL;
    if ((double)random_next(&random) / (double)UINT64_MAX > wrong->share_kept ||
        wrong->bytes > wrong->memory) {
        wrong->sampled = true;
        return;
    }
    wrong->open = ARENA_NEW(wrong->arena, struct wrong_key);
    *wrong->open = (struct wrong_key){.index = wrong->keys.count, .kind = row->kind};
    wrong->bytes += BYTES_BESIDE_ROWS;
    LIST_ADD(wrong->arena, &wrong->keys, wrong->open);
}

static bool same_row(const struct wrong_keys *wrong, const struct value *a, const struct value *b)
{
    for (size_t i = 0; i < wrong->result->column_count; i++)
        if (!value_equal(&a[i], &b[i]))
            return false;
    return true;
}

void wrong_keys_add_row(struct wrong_keys *wrong, const struct diff_row *row)
{
    if (row->starts_key)
        open_key(wrong, row);
    struct wrong_key *key = wrong->open;
    if (!key)
        return;
    size_t count = key->rows[row->side].count;
    key->counts[row->side]++;
    /* Equal rows come together. */
    if (count && same_row(wrong, key->rows[row->side].items[count - 1].cells, row->cells)) {
        key->rows[row->side].items[count - 1].copies++;
        return;
    }
    if ((wrong->bytes += row_bytes(wrong, row->cells)) > wrong->memory + wrong->memory / 4) {
        wrong->keys.count--;
        wrong->open = NULL;
        wrong->sampled = true;
        return;
    }
    const struct value *cells = cells_keep(wrong->arena, row->cells, wrong->result->column_count);
    LIST_ADD(wrong->arena, &key->rows[row->side], (struct wrong_row){cells, 1});
}

/* The relative precision of a column's sums, or 0 if it is no measure. */
static double precision_of(const struct wrong_keys *wrong, size_t column)
{
    const struct reading *readings = wrong->result->columns[column].readings;
    unsigned float_bytes = readings[INCREMENTAL].float_bytes | readings[REBUILD].float_bytes;
    bool any = false;
    LIST_EACH (key, &wrong->keys) {
        for (enum side side = 0; side < SIDES; side++) {
            LIST_EACH (row, &(*key)->rows[side]) {
                const struct value *cell = &row->cells[column];
                if (cell->kind != VALUE_NULL && !value_is_finite_number(cell))
                    return 0;
                any |= cell->kind != VALUE_NULL;
                float_bytes |= cell->size > DIGITS_OF_A_FLOAT && memchr(cell->data, '.', cell->size) ? 8 : 0;
            }
        }
    }
    if (!any)
        return 0;
    if (float_bytes & 4)
        return 1e-5;
    return float_bytes ? 1e-10 : 1e-13;
}

double wrong_keys_amount(const struct wrong_keys *wrong, const struct value *cells, size_t measure)
{
    size_t column = wrong->measures.items[measure];
    if (column == COUNT_OF_ROWS)
        return 1;
    return value_is_finite_number(&cells[column]) ? number_to_double(cells[column].data, cells[column].size)
                                                  : 0;
}

static void add_up(const struct wrong_keys *wrong, struct wrong_key *key, size_t measure, double precision)
{
    size_t column = wrong->measures.items[measure];
    const struct tolerance *tolerance =
        column == COUNT_OF_ROWS ? NULL : wrong->result->columns[column].tolerance;
    double totals[SIDES] = {0, 0}, size = 0;
    for (enum side side = 0; side < SIDES; side++) {
        LIST_EACH (row, &key->rows[side]) {
            double amount = (double)row->copies * wrong_keys_amount(wrong, row->cells, measure);
            totals[side] += amount;
            size += fabs(amount);
        }
    }
    key->error[measure] = totals[INCREMENTAL] - totals[REBUILD];
    key->rebuilt[measure] = totals[REBUILD];
    key->slack[measure] = precision * size;
    if (tolerance)
        key->slack[measure] +=
            fmax(tolerance->abs_roughly, tolerance->rel_roughly * fmax(fabs(totals[0]), fabs(totals[1])));
}

/* Of customer_id, "Order No" or customerId. */
static const char *last_word_of(const char *name)
{
    const char *word = name;
    for (const char *at = name; *at && at[1]; at++) {
        bool is_hump = is_letter(*at) && to_lower(*at) == *at && to_lower(at[1]) != at[1];
        if (is_hump || strchr("_ -.", *at))
            word = at + 1;
    }
    return word;
}

static bool is_identifier(const struct project *project, const char *name)
{
    if (word_among(last_word_of(name),
                   "id sk pk fk key no nr number code zip postcode phone year version seq lsn"))
        return true;
    for (size_t i = 0; project && i < project->sources.count; i++) {
        const struct source_spec *source = &project->sources.items[i];
        if (names_find(&source->key, name) != NOT_FOUND)
            return true;
        for (enum role role = ROLE_LOADED_AT; role <= ROLE_BATCH; role++)
            if (source->roles[role] && text_same_name(source->roles[role], name))
                return true;
    }
    return false;
}

bool wrong_keys_is_amount(const struct wrong_keys *wrong, size_t column)
{
    return !wrong->is_identifier[column] && indexes_contain(&wrong->measures, column);
}

void wrong_keys_finish(struct wrong_keys *wrong, const struct project *project)
{
    const struct diff_result *result = wrong->result;
    wrong->is_identifier = ARENA_ARRAY(wrong->arena, bool, result->column_count);
    for (size_t i = 0; i < result->column_count; i++)
        wrong->is_identifier[i] = (i < result->key_count && !result->whole_row_key) ||
                                  is_identifier(project, result->columns[i].name);
    double *precisions = ARENA_ARRAY(wrong->arena, double, wrong->result->column_count + 1);
    struct buffer spelled = {0};
    LIST_ADD(wrong->arena, &wrong->measures, COUNT_OF_ROWS);
    for (size_t i = wrong->result->key_count; i < wrong->result->column_count; i++)
        if ((precisions[wrong->measures.count] = precision_of(wrong, i)) > 0)
            LIST_ADD(wrong->arena, &wrong->measures, i);
    size_t width = wrong->measures.count;
    LIST_EACH (each, &wrong->keys) {
        struct wrong_key *key = *each;
        key->error = ARENA_ARRAY(wrong->arena, double, 3 * width);
        key->rebuilt = key->error + width;
        key->slack = key->rebuilt + width;
        for (size_t i = 0; i < width; i++)
            add_up(wrong, key, i, precisions[i]);
        diff_spell_key(wrong->result, wrong_key_row(key), &spelled);
        *(size_t *)map_enter(wrong->arena, &wrong->by_key, spelled.data, spelled.size, sizeof(size_t)) =
            key->index;
    }
    buffer_free(&spelled);
}

struct wrong_key *wrong_keys_find(const struct wrong_keys *wrong, const struct value *cells,
                                  struct buffer *scratch)
{
    diff_spell_key(wrong->result, cells, scratch);
    const size_t *index = map_find(&wrong->by_key, scratch->data, scratch->size);
    return index ? wrong->keys.items[*index] : NULL;
}

struct key_list wrong_keys_unexplained(const struct wrong_keys *wrong)
{
    struct key_list open = {0};
    LIST_EACH (key, &wrong->keys)
        if (!(*key)->explained)
            LIST_ADD(wrong->arena, &open, *key);
    return open;
}

double wrong_keys_share(const struct wrong_keys *wrong)
{
    const struct diff_result *result = wrong->result;
    return fmin((double)diff_wrong_keys(result) / (double)(result->rows[REBUILD] + result->keys[KIND_EXTRA]),
                1);
}

bool wrong_keys_cells_agree(const struct wrong_keys *wrong, size_t column, const struct value *a,
                            const struct value *b)
{
    const struct tolerance *tolerance = wrong->result->columns[column].tolerance;
    return tolerance ? tolerance_allows(tolerance, a, b) : value_equal(a, b);
}

bool wrong_keys_rows_agree(const struct wrong_keys *wrong, const struct value *a, const struct value *b)
{
    for (size_t i = 0; i < wrong->result->column_count; i++)
        if (!wrong_keys_cells_agree(wrong, i, &a[i], &b[i]))
            return false;
    return true;
}
