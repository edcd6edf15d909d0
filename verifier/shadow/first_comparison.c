/* Comparing everything, and setting aside the keys that lag explains. */
#include "verifier/diff/agreed_rows.h"
#include "verifier/shadow/comparisons.h"
#include "verifier/shadow/remote_rows.h"

/* What one thread has seen. */
struct tally {
    struct partitions partitions;
    struct buffer scratch;
    struct row_hasher *digester; /* NULL unless the rows that agree are remote */
    uint64_t digests[SIDES];
    char keep_apart[64]; /* threads must not share a cache line */
};

struct watcher {
    struct comparisons *comparisons;
    const struct sides *sides;
    struct engine *remote; /* if the rows that agree stayed in the engines */
    struct tally workers[DIFF_MOST_THREADS];
    uint64_t disputed_rows, disputed_digest; /* of the rebuild */
};

static void note_findable(struct watcher *watcher, const struct diff_result *result)
{
    struct comparisons *comparisons = watcher->comparisons;
    for (enum side side = 0; side < SIDES; side++) {
        comparisons->findable[side] = ARENA_ARRAY(comparisons->arena, const char *, result->key_count);
        for (size_t i = 0; i < result->key_count; i++) {
            const struct diff_column *compared = &result->columns[i];
            const struct column *own =
                &watcher->sides->inputs[side].cursor->columns[compared->position[side]];
            if (!result_through(comparisons->result->project, compared->name) && own->typing == TYPING_FIRM &&
                own->type == compared->type && !own->float_bytes &&
                reading_is_simple(&compared->readings[side]) &&
                (own->type == TYPE_NUMBER || own->type == TYPE_TEXT || own->type == TYPE_UUID))
                comparisons->findable[side][i] = arena_text(comparisons->arena, own->name);
        }
    }
}

static void trace_corrections(struct comparisons *comparisons)
{
    const struct shadow_result *shadow = comparisons->result;
    if (!shadow->options->skip_sources)
        corrections_trace(&comparisons->corrections,
                          &(struct tracer){shadow->project, &shadow->diff, comparisons->arena},
                          comparisons->counted_before);
}

static int planned(void *context, const struct diff_result *result, struct error *err)
{
    struct watcher *watcher = context;
    struct comparisons *comparisons = watcher->comparisons;
    const struct shadow_result *shadow = comparisons->result;
    const char *partition = shadow->project->partition;
    comparisons->partitions.column = NOT_FOUND;
    if (partition &&
        diff_require_column(result, "partition", partition, &comparisons->partitions.column, err) != 0)
        return -1;
    for (size_t worker = 0; worker < DIFF_MOST_THREADS; worker++)
        watcher->workers[worker].partitions.column = comparisons->partitions.column;
    size_t named;
    if (shadow->options->settle.column && !shadow->project->result.name &&
        diff_require_column(result, "--settle-by", shadow->options->settle.column, &named, err) != 0)
        return -1;
    comparisons->result->debt.is_by_key = !result->whole_row_key;
    for (size_t i = 0; !result->whole_row_key && i < result->key_count; i++)
        LIST_ADD(comparisons->arena, &comparisons->result->debt.columns, i);
    if (shadow->options->settle.span)
        settling_start(&comparisons->excuses.settling, shadow->project, result, shadow->now,
                       shadow->options->settle, comparisons->arena);
    note_findable(watcher, result);
    if (shadow->project->where)
        trace_corrections(comparisons);
    return 0;
}

static void stayed_remote(void *context, struct engine *engine)
{
    struct watcher *watcher = context;
    struct comparisons *comparisons = watcher->comparisons;
    watcher->remote = engine;
    comparisons->rows_are_remote = comparisons->result->debt.is_sampled = true;
    comparisons->result->digest_kind = agreed_rows_digest_kind(engine);
    for (size_t worker = 0; worker < DIFF_MOST_THREADS; worker++)
        watcher->workers[worker].digester = digester_new(engine);
}

static uint64_t digest_of(const struct watcher *watcher, size_t worker, const struct value *cells)
{
    if (watcher->remote)
        return digester_digest(watcher->workers[worker].digester, cells);
    return row_digest(cells, watcher->comparisons->result->diff.column_count);
}

/* `rows` is 1, or UINT64_MAX to take the row away. */
static void tally_row(struct tally *tally, enum side side, const struct value *cells, uint64_t digest,
                      uint64_t rows)
{
    tally->digests[side] += rows * digest;
    if (tally->partitions.column == NOT_FOUND)
        return;
    struct partition *partition = partition_of(&tally->partitions, cells);
    partition->rows[side] += rows;
    partition->digests[side] += rows * digest;
}

/* The engine's census counts the incremental side's rows for both sides. So a row that was fetched from that
 * side is taken from the rebuild's count, and one from the rebuild is added. */
static void see_row(void *context, size_t worker, enum side side, const struct value *cells)
{
    struct watcher *watcher = context;
    uint64_t digest = digest_of(watcher, worker, cells);
    if (watcher->remote && side == INCREMENTAL)
        tally_row(&watcher->workers[worker], REBUILD, cells, digest, UINT64_MAX);
    else
        tally_row(&watcher->workers[worker], side, cells, digest, 1);
    settling_note(&watcher->comparisons->excuses.settling, worker, cells);
    debt_see_row(&watcher->comparisons->result->debt, cells);
    if (watcher->comparisons->first_keys.memory)
        key_filter_add(&watcher->comparisons->first_keys,
                       row_digest(cells, watcher->comparisons->result->diff.key_count));
    if (watcher->comparisons->corrections.count)
        corrections_see_row(&watcher->comparisons->corrections, cells, &watcher->workers[worker].scratch);
}

static int take_from_engine(struct comparisons *comparisons, struct engine *engine, struct error *err)
{
    const struct census *census = agreed_rows_census(engine);
    for (enum side side = 0; side < SIDES; side++)
        comparisons->result->digests[side] = census->digest;
    partitions_merge(&comparisons->partitions, &census->partitions);
    return remote_rows_complete(comparisons, engine, err);
}

static int scanned(void *context, struct error *err)
{
    struct watcher *watcher = context;
    struct comparisons *comparisons = watcher->comparisons;
    struct shadow_result *shadow = comparisons->result;
    if (watcher->remote && take_from_engine(comparisons, watcher->remote, err) != 0)
        return -1;
    for (size_t worker = 0; worker < DIFF_MOST_THREADS; worker++) {
        partitions_merge(&comparisons->partitions, &watcher->workers[worker].partitions);
        for (enum side side = 0; side < SIDES; side++)
            shadow->digests[side] += watcher->workers[worker].digests[side];
    }
    if (excuses_gather(&comparisons->excuses, shadow, comparisons->arena, err) != 0)
        return -1;
    if (shadow->diff.whole_row_key)
        shadow->debt.columns = excuses_columns(&comparisons->excuses, comparisons->arena);
    return 0;
}

static unsigned set_aside(void *context, size_t worker, const struct value *cells)
{
    struct watcher *watcher = context;
    return excuse_for(&watcher->comparisons->excuses, cells, &watcher->workers[worker].scratch);
}

static void leave_out(struct watcher *watcher, const struct diff_row *row)
{
    struct comparisons *comparisons = watcher->comparisons;
    struct shadow_result *shadow = comparisons->result;
    trace_corrections(comparisons);
    corrections_leave_out(&comparisons->corrections, row->cells, &watcher->workers[0].scratch);
    if (!row->starts_key)
        return;
    shadow->left_out[row->set_aside]++;
    debt_add(&shadow->debt, row->cells, shadow->diff.column_count);
}

static int on_row(void *context, const struct diff_result *result, const struct diff_row *row,
                  struct error *err)
{
    struct watcher *watcher = context;
    struct comparisons *comparisons = watcher->comparisons;
    (void)err;
    if (row->side == REBUILD) {
        watcher->disputed_rows++;
        watcher->disputed_digest += digest_of(watcher, 0, row->cells);
    }
    if (row->set_aside)
        leave_out(watcher, row);
    else
        comparisons_add_difference(comparisons, &comparisons->suspects, result, row,
                                   &watcher->workers[0].scratch);
    return 0;
}

static void on_progress(void *context, const struct diff_progress *progress)
{
    const struct diff_options *own = &((struct watcher *)context)->comparisons->result->options->diff;
    if (own->on_progress)
        own->on_progress(own->context, progress);
}

static int rotate(struct comparisons *comparisons, struct sides *sides, struct error *err)
{
    struct shadow_result *shadow = comparisons->result;
    struct rotation *rotation = &shadow->rotation;
    void (*on_note)(const char *) = shadow->options->diff.on_note;
    if (slices_read(shadow->project, sides, comparisons->arena, &rotation->slices, err) != 0)
        return -1;
    rotation_choose(rotation, comparisons->coverage, shadow->options->turns, shadow->now, comparisons->arena);
    rotation_narrow(rotation, sides, comparisons->arena);
    if (on_note && rotation->conditions[REBUILD])
        on_note(
            arena_printf(comparisons->arena, "the rebuild is read as: %s", sides->relations[REBUILD].query));
    return 0;
}

int compare_first(struct comparisons *comparisons, struct error *err)
{
    struct shadow_result *shadow = comparisons->result;
    struct sides sides;
    struct watcher *watcher = ARENA_NEW(comparisons->arena, struct watcher);
    struct diff_options options = comparisons_options(comparisons, watcher);
    watcher->comparisons = comparisons;
    watcher->sides = &sides;
    options.watcher = (struct diff_watcher){planned, stayed_remote, see_row, scanned, set_aside};
    options.wants_census = true;
    options.census_by = shadow->project->partition;
    options.on_row = on_row;
    options.on_progress = on_progress;
    struct live_results *live = &comparisons->snapshot->live;
    int status = live_results_resolve(live, shadow->project, &sides, err);
    if (status == 0 && sides.identical)
        status = FAIL(
            err, "Under rebuild.live, name the table or query that holds the rebuild in production.",
            "both sides are %s, which would agree with itself for ever", sides.inputs[INCREMENTAL].label);
    if (status == 0 && comparisons->coverage)
        status = rotate(comparisons, &sides, err);
    if (status == 0)
        status = live_results_start(live, shadow->project, &sides, err) == 0
                     ? diff_run(sides.inputs, &options, comparisons->arena, &shadow->diff, err)
                     : -1;
    sides_close(&sides);
    for (size_t worker = 0; worker < DIFF_MOST_THREADS; worker++) {
        partitions_free(&watcher->workers[worker].partitions);
        buffer_free(&watcher->workers[worker].scratch);
        digester_free(watcher->workers[worker].digester);
    }
    shadow->agreed_rows = shadow->diff.rows[REBUILD] - watcher->disputed_rows;
    shadow->agreed_digest = shadow->digests[REBUILD] - watcher->disputed_digest;
    debt_finish(&shadow->debt);
    return status;
}
