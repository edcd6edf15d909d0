#include "verifier/diff/engine.h"

#include "common/base/memory.h"
#include "common/base/random.h"
#include "common/os/workers.h"
#include "verifier/diff/pushdown.h"
#include "verifier/diff/renumbering.h"
#include "verifier/diff/sides.h"
#include "verifier/diff/table_snapshots.h"
#include "verifier/diff/whole_files.h"

#define MEMORY_PER_THREAD (2 * MIB)
#define ROWS_PER_BUCKET 6
#define ROWS_PER_BUCKET_AFTER_PUSHDOWN 2 /* which leaves rows of which many differ */
#define BUCKET_BITS_IF_UNKNOWN 20

int engine_blame(struct engine *engine, enum side side, struct error *err)
{
    return side_blame(side, engine->inputs[side].label, err);
}

int engine_read_stored(const struct engine *engine, const struct stored_block *stored, uint64_t offset,
                       char *data, size_t size, struct error *err)
{
    return stored->in_file ? cursor_reread(engine->inputs[stored->side].cursor, offset, data, size, err)
                           : spool_read(engine->spool, offset, data, size, err);
}

int engine_not_reproduced(struct error *err)
{
    return FAIL(err, "Compare it once nothing is writing to it, or compare a copy.",
                "the data changed while it was being read");
}

void engine_progress(const struct engine *engine, size_t worker, const char *phase, double done)
{
    if (worker == 0 && engine->options->on_progress)
        engine->options->on_progress(
            engine->options->context,
            &(struct diff_progress){phase, engine->rows[INCREMENTAL] + engine->rows[REBUILD], done});
}

/* More buckets mean fewer innocent rows fetched again, but a table that is slower to reach. */
static size_t choose_bucket_count(const struct engine *engine)
{
    uint64_t a = engine->inputs[INCREMENTAL].cursor->expected_rows,
             b = engine->inputs[REBUILD].cursor->expected_rows;
    uint64_t rows_per_bucket = engine->agreed_rows ? ROWS_PER_BUCKET_AFTER_PUSHDOWN : ROWS_PER_BUCKET;
    size_t wanted = a && b ? (size_t)(MAX_OF(a, b) / rows_per_bucket)
                           : MAX_OF((size_t)1 << BUCKET_BITS_IF_UNKNOWN, (a + b) / rows_per_bucket);
    size_t count = 64;
    while (count < wanted && count < (size_t)1 << MOST_BUCKET_BITS &&
           2 * count * sizeof(struct fingerprint) <= engine->memory / 4)
        count *= 2;
    return count;
}

static void add_warnings(const struct engine *engine, struct arena *arena, struct diff_result *result)
{
    for (enum side side = 0; side < SIDES; side++) {
        LIST_EACH (notice, &engine->inputs[side].cursor->notices)
            LIST_ADD(arena, &result->warnings, arena_printf(arena, "%s: %s", result->labels[side], *notice));
        table_snapshots_report(&engine->inputs[side], side, arena, result);
        if (engine->skipped[side])
            LIST_ADD(arena, &result->warnings,
                     arena_printf(arena, "%s: skipped %s", result->labels[side],
                                  text_counted(arena, engine->skipped[side], "empty row")));
    }
    if (!result->column_count)
        LIST_ADD(arena, &result->warnings, "no column was compared, only the numbers of rows");
    if (!result->rows[INCREMENTAL] && !result->rows[REBUILD])
        LIST_ADD(arena, &result->warnings, "both sides are empty, so there were no rows to compare");
}

static void start_passes(struct engine *engine, struct arena *arena)
{
    /* The cap is shared out so: a sixteenth for spools; half for the buckets, and later for sorting; an
     * eighth each for large groups and for listing rows; the rest for blocks, samples and the allocator's
     * waste. */
    spool_free(engine->spool);
    spool_free(engine->notes);
    engine->spool = spool_new(engine->memory / 32);
    engine->notes = spool_new(engine->memory / 32);
    engine->respelled = ARENA_ARRAY(arena, _Atomic uint64_t, engine->plan.count);
    engine->blocks.size = 0;
    engine->total = (struct fingerprint){0};
    for (enum side side = 0; side < SIDES; side++)
        engine->rows[side] = engine->skipped[side] = 0;
}

static int run_passes(struct engine *engine, struct kept_rows *kept, uint64_t *kept_count, struct error *err)
{
    engine->bucket_count = choose_bucket_count(engine);
    if (first_pass(engine, err) != 0)
        return -1;
    /* The same records are the same rows, however they are read. Otherwise the sample itself may be in doubt.
     */
    bool same_records = engine->plan.same_spelling && fingerprint_is_zero(engine->total);
    for (enum side side = 0; side < SIDES && !same_records; side++)
        whole_files_look_at(engine, side, &(struct record_block){0});
    return second_pass(engine, kept, kept_count, err);
}

static bool reads_alike(const struct plan *a, const struct plan *b)
{
    for (enum side side = 0; side < SIDES; side++)
        for (size_t i = 0; i < a->count; i++)
            if (!reading_same(&a->cells[side][i].reading, &b->cells[side][i].reading))
                return false;
    return true;
}

/* Plans the cells again from the whole of each file, and repeats the passes if they are now read otherwise.
 */
static int review_plan(struct engine *engine, struct kept_rows *kept, uint64_t *kept_count,
                       struct arena *arena, struct diff_result *result, struct error *err)
{
    const struct plan first = engine->plan;
    if (whole_files_survey_stored(engine, err) != 0 ||
        plan_cells(engine->inputs, &engine->options->rules, arena, &engine->plan, result, err) != 0)
        return -1;
    for (enum side side = 0; side < SIDES; side++) /* a cursor may be sending only some of its columns */
        for (size_t i = 0; i < first.count; i++)
            engine->plan.cells[side][i].position = first.cells[side][i].position;
    if (reads_alike(&first, &engine->plan))
        return 0;
    if (whole_files_rewind(engine, arena, err) != 0)
        return -1;
    start_passes(engine, arena);
    return run_passes(engine, kept, kept_count, err);
}

/* Pushdown drops the rows that agree, and a watcher cannot unsee them, so then the plan must be final. */
static int make_plan(struct engine *engine, bool *pushing, struct arena *arena, struct diff_result *result,
                     struct error *err)
{
    const struct diff_options *options = engine->options;
    int status = plan_make(engine->inputs, &options->rules, arena, &engine->plan, result, err);
    if (status != 0 && !engine->plan.needs_whole_files)
        return -1;
    *pushing = pushdown_is_wanted(engine);
    bool final = engine->plan.needs_whole_files || *pushing || options->watcher.see_row;
    if (!final || !whole_files_pending(engine))
        return status;
    if (whole_files_survey_first(engine, arena, err) != 0)
        return -1;
    return plan_make(engine->inputs, &options->rules, arena, &engine->plan, result, err);
}

static int run_stages(struct engine *engine, struct kept_rows *kept, struct arena *arena,
                      struct diff_result *result, struct error *err)
{
    const struct diff_watcher *watcher = &engine->options->watcher;
    uint64_t kept_count = 0;
    bool pushing = false;
    if (make_plan(engine, &pushing, arena, result, err) != 0 ||
        (watcher->planned && watcher->planned(engine->options->context, result, err) != 0))
        return -1;
    start_passes(engine, arena);
    if (pushing && pushdown_run(engine, arena, result, err) != 0)
        return -1;
    select_columns(engine, arena);
    engine->plan.same_spelling &= !watcher->see_row; /* which needs canonical rows */
    if (run_passes(engine, kept, &kept_count, err) != 0)
        return -1;
    if (engine->sample_in_doubt && whole_files_pending(engine) &&
        review_plan(engine, kept, &kept_count, arena, result, err) != 0)
        return -1;
    if (check_tolerances(engine, result, err) != 0)
        return -1;
    for (enum side side = 0; side < SIDES; side++) {
        if (cursor_check_unchanged(engine->inputs[side].cursor, err) != 0)
            return engine_blame(engine, side, err);
        result->rows[side] = engine->rows[side] + engine->agreed_rows;
    }
    spool_free(engine->notes);
    engine->notes = NULL;
    if (!watcher->finished && !renumbering_is_possible(engine)) {
        spool_free(engine->spool);
        engine->spool = NULL;
    }
    add_warnings(engine, arena, result);
    if ((watcher->scanned && watcher->scanned(engine->options->context, err) != 0) ||
        compare_groups(engine, kept, kept_count, arena, result, err) != 0)
        return -1;
    return watcher->finished ? watcher->finished(engine->options->context, engine, err) : 0;
}

int diff_run(const struct diff_input inputs[SIDES], const struct diff_options *options, struct arena *arena,
             struct diff_result *out, struct error *err)
{
    struct engine engine = {
        .inputs = inputs,
        .options = options,
        .seed = random_fresh_seed(),
        .memory = options->memory ? options->memory : DIFF_DEFAULT_MEMORY,
        .lock = PTHREAD_MUTEX_INITIALIZER,
    };
    engine.threads = options->threads ? options->threads : workers_available();
    engine.threads =
        MIN_OF(MIN_OF(engine.threads, DIFF_MOST_THREADS), MAX_OF(engine.memory / MEMORY_PER_THREAD, 4));
    struct kept_rows *kept = kept_rows_new(engine.threads, engine.memory / 2);

    int status = run_stages(&engine, kept, arena, out, err);
    out->bytes_read = engine.bytes_elsewhere + engine.inputs[INCREMENTAL].cursor->bytes_read +
                      engine.inputs[REBUILD].cursor->bytes_read;
    kept_rows_free(kept);
    pushdown_close(&engine);
    whole_files_close(&engine);
    spool_free(engine.spool);
    spool_free(engine.notes);
    memory_unmap(engine.sums, (engine.bucket_count + 1) * sizeof *engine.sums);
    buffer_free(&engine.blocks);
    return status;
}
