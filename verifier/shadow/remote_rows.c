#include "verifier/shadow/remote_rows.h"

#include "verifier/diff/agreed_rows.h"
#include "verifier/diff/engine.h"
#include "verifier/live/watching.h"

struct finder {
    struct comparisons *comparisons;
    void (*see)(struct comparisons *comparisons, const struct value *cells, struct buffer *scratch);
    struct scratches scratches;
};

static int see_found_row(void *context, struct row_view *view, struct error *err)
{
    struct finder *finder = context;
    const struct value *cells = row_view_cells(view, err);
    if (cells)
        finder->see(finder->comparisons, cells, scratch_of(&finder->scratches, view->worker));
    return cells ? 0 : -1;
}

static int find(struct finder *finder, struct engine *engine, const struct wanted_rows *wanted,
                struct error *err)
{
    int status = agreed_rows_find(engine, wanted, see_found_row, finder, err);
    scratches_free(&finder->scratches);
    return status;
}

static struct wanted_rows wanted_by_key(const struct comparisons *comparisons)
{
    struct wanted_rows wanted = {.most_alike = 1};
    for (size_t i = 0; i < comparisons->result->diff.key_count; i++)
        LIST_ADD(comparisons->arena, &wanted.columns, i);
    return wanted;
}

static void see_owed_key(struct comparisons *comparisons, const struct value *cells, struct buffer *scratch)
{
    (void)scratch;
    debt_see_row(&comparisons->result->debt, cells);
}

static int find_owed_keys(struct comparisons *comparisons, struct engine *engine, struct error *err)
{
    const struct debt *debt = &comparisons->result->debt;
    struct wanted_rows wanted = wanted_by_key(comparisons);
    if (!debt->is_by_key || !debt->sample_before)
        return 0;
    LIST_EACH (key, debt->sample_before)
        if (key->count == wanted.columns.count)
            LIST_ADD(comparisons->arena, &wanted, key->items);
    return find(&(struct finder){comparisons, see_owed_key}, engine, &wanted, err);
}

static void see_corrected_row(struct comparisons *comparisons, const struct value *cells,
                              struct buffer *scratch)
{
    corrections_see_row(&comparisons->corrections, cells, scratch);
}

static int find_corrected_rows(struct comparisons *comparisons, struct engine *engine, struct error *err)
{
    LIST_EACH (source, &comparisons->corrections) {
        struct wanted_rows wanted = {source->trace.columns, .most_alike = 1};
        LIST_EACH (entry, &source->trace.values) {
            const struct trace_mark *mark = entry->value;
            if (mark->cells && !mark->is_compared)
                LIST_ADD(comparisons->arena, &wanted, mark->cells);
        }
        if (find(&(struct finder){comparisons, see_corrected_row}, engine, &wanted, err) != 0)
            return -1;
    }
    return 0;
}

static void note_period(void *periods, const struct value *value)
{
    periods_note(periods, value);
}

static int note_periods(struct settling *settling, struct engine *engine, struct error *err)
{
    bool any_row_differs = engine->rows[INCREMENTAL] || engine->rows[REBUILD];
    for (size_t i = 0; i < settling->columns.count; i++) {
        size_t column = settling->columns.items[i];
        /* With nothing to excuse, it only matters that the column holds times. */
        if (!any_row_differs && settling->result->columns[column].type == TYPE_TIMESTAMP)
            continue;
        if (agreed_rows_spread(engine, column, note_period, &settling->periods[0][i], err) != 0)
            return -1;
    }
    return 0;
}

int remote_rows_complete(struct comparisons *comparisons, struct engine *engine, struct error *err)
{
    if (note_periods(&comparisons->excuses.settling, engine, err) != 0 ||
        find_owed_keys(comparisons, engine, err) != 0)
        return -1;
    return find_corrected_rows(comparisons, engine, err);
}

static void see_suspect(struct comparisons *comparisons, const struct value *cells, struct buffer *scratch)
{
    diff_spell_key(&comparisons->result->diff, cells, scratch);
    struct suspect *suspect = map_find(&comparisons->suspects, scratch->data, scratch->size);
    for (enum side side = 0; suspect && side < SIDES; side++)
        suspect->seen_again[side] = true;
}

int remote_rows_find_suspects(struct comparisons *comparisons, struct engine *engine, struct error *err)
{
    struct wanted_rows wanted = wanted_by_key(comparisons);
    LIST_EACH (entry, &comparisons->suspects) {
        const struct suspect *suspect = entry->value;
        if (!suspect->seen_again[INCREMENTAL] && !suspect->seen_again[REBUILD])
            LIST_ADD(comparisons->arena, &wanted, suspect->key);
    }
    return find(&(struct finder){comparisons, see_suspect}, engine, &wanted, err);
}
