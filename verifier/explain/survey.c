#include "verifier/explain/survey.h"

#include "common/values/running_total.h"
#include "verifier/diff/agreed_rows.h"
#include "verifier/diff/revisit.h"

#include <math.h>

#define SAMPLED_CELLS 400000.0
#define LONGEST_SAMPLED_CELL ((size_t)200)

struct surveyor {
    const struct wrong_keys *wrong;
    struct survey *survey;
    uint64_t sample_below;
    struct indexes totalled;
    struct column_summaries summaries; /* of remote rows: the times, and then the totals */
    struct value *newest_wrong;        /* for each column of times, in the rebuild */
    atomic_bool *passed;               /* the incremental result has a newer one */
    struct {
        struct arena arena;
        struct row_sample sample;
        struct buffer *newest, scratch;
        struct running_total *totals;
        struct row_hasher *digester; /* NULL unless the rows that agree are remote */
        char keep_apart[64];         /* threads must not share a cache line */
    } workers[DIFF_MOST_THREADS];
};

/* Sets the newest on each side among the wrong rows. False if the column holds anything but times. */
static bool find_newest(const struct wrong_keys *wrong, size_t column, struct value newest[SIDES])
{
    LIST_EACH (key, &wrong->keys) {
        for (enum side side = 0; side < SIDES; side++) {
            LIST_EACH (row, &(*key)->rows[side]) {
                const struct value *cell = &row->cells[column];
                if (looks_like_time(cell) && time_compare(cell, &newest[side]) > 0)
                    newest[side] = *cell;
                else if (!looks_like_time(cell) && cell->kind != VALUE_NULL && cell->kind != VALUE_TIMESTAMP)
                    return false;
            }
        }
    }
    return newest[INCREMENTAL].size || newest[REBUILD].size;
}

static void find_times(struct surveyor *surveyor)
{
    const struct wrong_keys *wrong = surveyor->wrong;
    size_t count = wrong->result->column_count;
    surveyor->newest_wrong = ARENA_ARRAY(wrong->arena, struct value, count);
    surveyor->passed = ARENA_ARRAY(wrong->arena, atomic_bool, count);
    for (size_t column = 0; column < count; column++) {
        struct value newest[SIDES] = {{0}};
        size_t at = surveyor->survey->times.count;
        if (!find_newest(wrong, column, newest))
            continue;
        surveyor->newest_wrong[at] = newest[REBUILD];
        surveyor->passed[at] = wrong->sampled || time_compare(&newest[INCREMENTAL], &newest[REBUILD]) > 0;
        LIST_ADD(wrong->arena, &surveyor->survey->times, (struct time_column){column, newest[INCREMENTAL]});
    }
}

/* A row of the rebuild whose key is not wrong is in the incremental result too. */
static int note_time(struct surveyor *surveyor, struct row_view *view, size_t at, struct error *err)
{
    struct buffer *newest = &surveyor->workers[view->worker].newest[at];
    size_t column = surveyor->survey->times.items[at].column;
    struct value cell;
    if (row_view_cell(view, column, &cell, err) != 0)
        return -1;
    if (!looks_like_time(&cell) || bytes_compare(cell.data, cell.size, newest->data, newest->size) <= 0)
        return 0;
    const struct value *cells = row_view_cells(view, err);
    if (!cells)
        return -1;
    if (wrong_keys_find(surveyor->wrong, cells, &surveyor->workers[view->worker].scratch))
        return 0;
    newest->size = 0;
    buffer_add(newest, cells[column].data, cells[column].size);
    if (time_compare(&cells[column], &surveyor->newest_wrong[at]) > 0)
        surveyor->passed[at] = true;
    return 0;
}

static int sample_row(void *context, struct row_view *view, struct error *err)
{
    struct surveyor *surveyor = context;
    struct arena *arena = &surveyor->workers[view->worker].arena;
    struct row_hasher *digester = surveyor->workers[view->worker].digester;
    size_t count = surveyor->wrong->result->column_count;
    const struct value *cells = row_view_cells(view, err);
    if (!cells)
        return -1;
    /* The rows that were fetched are sampled as the engine samples the others. */
    if (digester && !digest_is_sampled(digester_digest(digester, cells), surveyor->survey->sample.share))
        return 0;
    struct value *copy = ARENA_ARRAY(arena, struct value, count);
    for (size_t i = 0; i < count; i++)
        copy[i] =
            value_copy(arena, &(struct value){cells[i].data, MIN_OF(cells[i].size, LONGEST_SAMPLED_CELL),
                                              cells[i].kind});
    LIST_ADD(arena, &surveyor->workers[view->worker].sample, copy);
    return 0;
}

/* The sample goes by a row's bytes, since its place depends on timing. Rows with no key may all be alike, so
 * there it does go by place, mixed so that no period in the data shows through. */
static bool may_be_sampled(const struct surveyor *surveyor, const struct row_view *view)
{
    if (surveyor->sample_below == UINT64_MAX || surveyor->workers[view->worker].digester)
        return true;
    if (!surveyor->wrong->result->whole_row_key) {
        const uint32_t *bounds = view->block.bounds + view->row * view->format->width;
        uint32_t start = bounds[0] + 1;
        return XXH3_64bits(view->block.data + start, bounds[view->format->width] - start) <=
               surveyor->sample_below;
    }
    uint64_t mixed = (view->row + view->block.size * 0x10001U) * 0x9e3779b97f4a7c15U;
    return (mixed ^ mixed >> 29) * 0xbf58476d1ce4e5b9U <= surveyor->sample_below;
}

static int add_to_totals(struct surveyor *surveyor, struct row_view *view, struct error *err)
{
    for (size_t i = 0; i < surveyor->totalled.count; i++) {
        struct value cell;
        if (row_view_cell(view, surveyor->totalled.items[i], &cell, err) != 0)
            return -1;
        if (value_is_finite_number(&cell))
            running_total_add(&surveyor->workers[view->worker].totals[i], &cell, 1);
    }
    return 0;
}

static void start_totals(struct surveyor *surveyor)
{
    const struct wrong_keys *wrong = surveyor->wrong;
    for (size_t i = 0; i < wrong->result->column_count; i++) {
        const char *net = wrong->result->columns[i].net;
        if (net && !text_same(net, "0") && !wrong->is_identifier[i])
            LIST_ADD(wrong->arena, &surveyor->totalled, i);
    }
    for (size_t worker = 0; worker < DIFF_MOST_THREADS; worker++)
        surveyor->workers[worker].totals =
            ARENA_ARRAY(wrong->arena, struct running_total, surveyor->totalled.count + 2);
}

static void gather_totals(struct surveyor *surveyor)
{
    const struct wrong_keys *wrong = surveyor->wrong;
    surveyor->survey->totals = ARENA_ARRAY(wrong->arena, const char *, wrong->result->column_count);
    for (size_t i = 0; i < surveyor->totalled.count; i++) {
        struct decimal total = {0};
        struct buffer text = {0};
        for (size_t worker = 0; worker < DIFF_MOST_THREADS; worker++) {
            struct decimal *own = running_total_settle(&surveyor->workers[worker].totals[i]);
            decimal_add(&total, own, 1);
            decimal_free(own);
        }
        decimal_print(&total, &text);
        decimal_free(&total);
        surveyor->survey->totals[surveyor->totalled.items[i]] = arena_take(wrong->arena, &text);
    }
}

static int visit(void *context, struct row_view *view, struct error *err)
{
    struct surveyor *surveyor = context;
    for (size_t i = 0; i < surveyor->survey->times.count; i++)
        if (!atomic_load_explicit(&surveyor->passed[i], memory_order_relaxed) &&
            note_time(surveyor, view, i, err) != 0)
            return -1;
    if (may_be_sampled(surveyor, view) && sample_row(surveyor, view, err) != 0)
        return -1;
    if (add_to_totals(surveyor, view, err) != 0)
        return -1;
    return twins_look(&surveyor->survey->twins, view, err);
}

static void gather(struct surveyor *surveyor, size_t worker)
{
    struct arena *arena = surveyor->wrong->arena;
    struct survey *survey = surveyor->survey;
    for (size_t i = 0; i < survey->times.count; i++) {
        struct buffer *own = &surveyor->workers[worker].newest[i];
        struct value *newest = &survey->times.items[i].newest, seen = {own->data, own->size, VALUE_TEXT};
        if (surveyor->passed[i])
            *newest = (struct value){0};
        else if (time_compare(&seen, newest) > 0)
            *newest = value_copy(arena, &seen);
        buffer_free(own);
    }
    LIST_EACH (row, &surveyor->workers[worker].sample)
        LIST_ADD(arena, &survey->sample, *row);
    arena_adopt(arena, &surveyor->workers[worker].arena);
    buffer_free(&surveyor->workers[worker].scratch);
    digester_free(surveyor->workers[worker].digester);
}

static void take_newest(struct surveyor *surveyor, size_t at, const struct column_summary *summary)
{
    struct buffer *newest = &surveyor->workers[0].newest[at];
    const struct value *time = &summary->value;
    if (summary->is_known && time->kind == VALUE_NULL)
        return;
    /* Unless it is known that no newer row agrees, nothing may be put down to a missing tail. */
    if (!summary->is_known || !looks_like_time(time) || time_compare(time, &surveyor->newest_wrong[at]) > 0) {
        surveyor->passed[at] = true;
    } else if (bytes_compare(time->data, time->size, newest->data, newest->size) > 0) {
        newest->size = 0;
        buffer_add(newest, time->data, time->size);
    }
}

static void take_total(struct surveyor *surveyor, size_t at, const struct column_summary *summary)
{
    if (summary->is_known && value_is_finite_number(&summary->value))
        decimal_add_text(&surveyor->workers[0].totals[at].settled, summary->value.data, summary->value.size,
                         1);
}

static int ask_engine(struct surveyor *surveyor, struct engine *engine, struct error *err)
{
    struct arena *arena = surveyor->wrong->arena;
    struct column_summaries *summaries = &surveyor->summaries;
    size_t time_count = surveyor->survey->times.count;
    LIST_EACH (time, &surveyor->survey->times)
        LIST_ADD(arena, summaries, (struct column_summary){time->column, SUMMARY_NEWEST});
    LIST_EACH (column, &surveyor->totalled)
        LIST_ADD(arena, summaries, (struct column_summary){*column, SUMMARY_TOTAL});
    if (agreed_rows_summarise(engine, summaries, err) != 0)
        return -1;
    for (size_t i = 0; i < time_count; i++)
        take_newest(surveyor, i, &summaries->items[i]);
    for (size_t i = 0; i < surveyor->totalled.count; i++)
        take_total(surveyor, i, &summaries->items[time_count + i]);
    return agreed_rows_sample(engine, surveyor->survey->sample.share, sample_row, surveyor, err);
}

static int look_at_rows(struct surveyor *surveyor, struct engine *engine, struct error *err)
{
    bool is_remote = agreed_rows_are_remote(engine);
    for (size_t worker = 0; is_remote && worker < DIFF_MOST_THREADS; worker++)
        surveyor->workers[worker].digester = digester_new(engine);
    if (revisit_rows(engine, REBUILD, visit, surveyor, err) != 0)
        return -1;
    return is_remote ? ask_engine(surveyor, engine, err) : agreed_rows_visit(engine, visit, surveyor, err);
}

int survey_rebuild(struct engine *engine, const struct wrong_keys *wrong, struct survey *out,
                   struct error *err)
{
    const struct diff_result *result = wrong->result;
    struct surveyor *surveyor = ARENA_NEW(wrong->arena, struct surveyor);
    double cells = (double)result->rows[REBUILD] * (double)result->column_count;
    *out = (struct survey){.sample.share = fmin(SAMPLED_CELLS / fmax(cells, 1), 1)};
    surveyor->wrong = wrong;
    surveyor->survey = out;
    surveyor->sample_below = out->sample.share < 1 ? (uint64_t)(out->sample.share * 0x1p63) * 2 : UINT64_MAX;
    find_times(surveyor);
    start_totals(surveyor);
    bool *is_time = ARENA_ARRAY(wrong->arena, bool, result->column_count);
    LIST_EACH (time, &out->times)
        is_time[time->column] = true;
    twins_start(&out->twins, wrong, is_time);
    for (size_t worker = 0; worker < DIFF_MOST_THREADS; worker++)
        surveyor->workers[worker].newest = ARENA_ARRAY(wrong->arena, struct buffer, out->times.count + 3);
    int status = look_at_rows(surveyor, engine, err);
    for (size_t worker = 0; worker < DIFF_MOST_THREADS; worker++)
        gather(surveyor, worker);
    gather_totals(surveyor);
    LIST_EACH (summary, &surveyor->summaries)
        if (summary->kind == SUMMARY_TOTAL && !summary->is_known)
            out->totals[summary->column] = NULL;
    if (status == 0 && agreed_rows_are_remote(engine))
        status = twins_ask_engine(&out->twins, engine, &out->sample, err);
    return status;
}
