/* One scan of both sides at once: of the engines' sums, of a streamed side's rows, or of the fetched rows. */
#include "common/os/workers.h"
#include "verifier/diff/pushdown.h"

struct scan_of_sides {
    struct narrowing *narrowing;
    enum scan_kind kind;
    struct cursor *cursors[SIDES]; /* of the engines that hash */
    _Atomic bool refused[SIDES];
    struct error refusals[SIDES];
};

/* The columns of what the summing and the comparing SQL give. */
enum { SUMS_BUCKET, SUMS_PARTITION, SUMS_COUNT, SUMS_TOTAL, SUMS_OF_REBUILD };

/* Streaming may work where our SQL did not. If the user's own is at fault, it fails there too. */
static int scan_failed(struct scan_of_sides *scan, enum side side, struct error *err)
{
    const struct hashing *hashing = &scan->narrowing->hashing;
    if (!hashing->pushed[side] || !pushdown_was_refused(hashing->inputs[side].connection))
        return engine_blame(scan->narrowing->engine, side, err);
    if (!atomic_exchange(&scan->refused[side], true))
        scan->refusals[side] = *err;
    return 0;
}

static int add_to_census(struct narrowing *narrowing, const struct value *cells,
                         struct value_scratch *scratch, struct error *err)
{
    struct census *census = &narrowing->census;
    struct value value = cells[SUMS_PARTITION];
    uint64_t rows = wrapped_integer(&cells[SUMS_COUNT]), digest = wrapped_integer(&cells[SUMS_TOTAL]);
    census->digest += digest;
    if (narrowing->hashing.census_column == NOT_FOUND)
        return 0;
    if (pushdown_read_text(&narrowing->hashing, narrowing->hashing.census_column, &value, scratch, err) != 0)
        return -1;
    struct partition *partition = partition_of_value(&census->partitions, value);
    for (enum side side = 0; side < SIDES; side++) {
        partition->rows[side] += rows;
        partition->digests[side] += digest;
    }
    return 0;
}

static void add_to_bucket(struct bucket *bucket, const struct value *count_and_total)
{
    bucket->rows += wrapped_integer(&count_and_total[0]);
    bucket->sum += wrapped_integer(&count_and_total[1]);
}

static int take_sums(struct scan_of_sides *scan, enum side side, const struct value *cells,
                     struct value_scratch *scratch, struct error *err)
{
    struct narrowing *narrowing = scan->narrowing;
    if (text_is_word(cells[SUMS_BUCKET].data, cells[SUMS_BUCKET].size, CENSUS_BUCKET))
        return add_to_census(narrowing, cells, scratch, err);
    uint64_t bucket = wrapped_integer(&cells[SUMS_BUCKET]);
    if (bucket > narrowing->hashing.by_key.count)
        return FAIL(err, "Use --strategy stream, and report this.",
                    "the engine sent a bucket that was not asked for");
    if (scan->kind == SCAN_SUMMING) {
        add_to_bucket(&narrowing->buckets[side][bucket], &cells[SUMS_COUNT]);
        return 0;
    }
    add_to_bucket(&narrowing->buckets[INCREMENTAL][bucket], &cells[SUMS_COUNT]);
    add_to_bucket(&narrowing->buckets[REBUILD][bucket], &cells[SUMS_OF_REBUILD]);
    return 0;
}

static int read_sums(struct scan_of_sides *scan, enum side side, struct error *err)
{
    struct value_scratch scratch = {0};
    const struct value *cells;
    enum cursor_step step = CURSOR_ROW;
    int status = 0;
    while (status == 0 && (step = cursor_next(scan->cursors[side], &cells, err)) == CURSOR_ROW)
        status = take_sums(scan, side, cells, &scratch, err);
    value_scratch_free(&scratch);
    return step == CURSOR_ERROR ? scan_failed(scan, side, err) : status;
}

/* A streamed side's rows are added to their buckets. Fetched ones are taken out, which must empty them. */
static int hash_block(struct scan_of_sides *scan, struct row_hasher *hasher, struct row_view *view,
                      struct buffer *room, struct error *err)
{
    struct narrowing *narrowing = scan->narrowing;
    uint32_t *buckets = (void *)buffer_room(room, view->block.count * sizeof *buckets);
    uint64_t sign = scan->kind == SCAN_FETCHING ? UINT64_MAX : 1;
    encoder_fit(&view->encoder, &view->block);
    for (view->row = 0; view->row < view->block.count; view->row++) {
        struct hashed_row hashed = {0};
        if (row_hasher_hash(hasher, view, &hashed, err) != 0)
            return engine_blame(narrowing->engine, view->side, err);
        buckets[view->row] = hashed.bucket;
        narrowing->buckets[view->side][hashed.bucket].rows += sign;
        narrowing->buckets[view->side][hashed.bucket].sum += sign * hashed.hash;
    }
    return stash_add(&narrowing->stashes[view->side], &view->block, buckets, err);
}

static void show_progress(const struct scan_of_sides *scan, size_t worker)
{
    const char *phase = scan->kind == SCAN_FETCHING ? "fetching what differs" : "hashing";
    engine_progress(scan->narrowing->engine, worker, phase, -1);
}

static int read_rows(struct scan_of_sides *scan, size_t worker, enum side side, struct cursor *cursor,
                     struct error *err)
{
    struct engine *engine = scan->narrowing->engine;
    struct row_hasher hasher = {&scan->narrowing->hashing};
    struct row_view view = {worker, side, &cursor->format};
    struct buffer room = {0};
    enum cursor_step step = CURSOR_ROW;
    int status = 0;
    encoder_start(&view.encoder, &engine->plan, engine->seed);
    while (status == 0 && !engine->failed &&
           (step = cursor_next_block(cursor, &view.block, err)) == CURSOR_ROW) {
        status = view.block.count ? hash_block(scan, &hasher, &view, &room, err) : 0;
        show_progress(scan, worker);
    }
    row_hasher_free(&hasher);
    row_view_free(&view);
    buffer_free(&room);
    return step == CURSOR_ERROR ? scan_failed(scan, side, err) : status;
}

static int attend_to_engine(struct scan_of_sides *scan, enum side side, struct error *err)
{
    if (!scan->cursors[side])
        return 0;
    if (scan->kind == SCAN_FETCHING)
        return read_rows(scan, side, side, scan->cursors[side], err);
    return read_sums(scan, side, err);
}

/* The first two workers each attend to a side's engine; then all hash what is streamed. */
static int work(void *context, size_t worker, struct error *err)
{
    struct scan_of_sides *scan = context;
    const struct hashing *hashing = &scan->narrowing->hashing;
    if (worker < SIDES && attend_to_engine(scan, (enum side)worker, err) != 0)
        return -1;
    for (enum side side = 0; side < SIDES && scan->kind == SCAN_SUMMING; side++)
        if (!hashing->pushed[side] && read_rows(scan, worker, side, hashing->inputs[side].cursor, err) != 0)
            return -1;
    return 0;
}

static void abandon(void *context)
{
    struct scan_of_sides *scan = context;
    for (enum side side = 0; side < SIDES; side++)
        cursor_abandon(scan->cursors[side] ? scan->cursors[side]
                                           : scan->narrowing->hashing.inputs[side].cursor);
}

/* NULL if that side's engine has nothing to do. */
static const char *sql_for(const struct scan_of_sides *scan, enum side side)
{
    const struct narrowing *narrowing = scan->narrowing;
    const struct hashing *hashing = &narrowing->hashing;
    const struct side_sql sql = {hashing, side};
    if (!hashing->pushed[side])
        return NULL;
    if (scan->kind == SCAN_COMPARING)
        return side == REBUILD ? pushdown_comparing_sql(hashing) : NULL;
    if (scan->kind == SCAN_SUMMING)
        return pushdown_summing_sql(hashing, side);
    if (!narrowing->chosen_rows[side])
        return NULL;
    return arena_printf(hashing->arena, "SELECT * FROM %s WHERE %s", side_sql_relation(sql),
                        side_sql_in_buckets(sql, &hashing->by_key, narrowing->chosen));
}

static int start_side(struct scan_of_sides *scan, enum side side, struct error *err)
{
    const struct hashing *hashing = &scan->narrowing->hashing;
    const struct diff_input *input = &hashing->inputs[side];
    const char *sql = sql_for(scan, side);
    if (!sql)
        return 0;
    const char *where = scan->kind == SCAN_COMPARING
                            ? "both sides"
                            : arena_printf(hashing->arena, "the %s side", side_names[side]);
    narrowing_note(scan->narrowing, arena_printf(hashing->arena, "on %s:\n%s", where, sql));
    if (connection_query(input->connection, sql, &scan->cursors[side], err) != 0)
        return scan_failed(scan, side, err);
    const size_t widths[] = {[SCAN_COMPARING] = SUMS_OF_REBUILD + 2,
                             [SCAN_SUMMING] = SUMS_OF_REBUILD,
                             [SCAN_FETCHING] = input->cursor->column_count};
    return scan->cursors[side]->column_count == widths[scan->kind] ? 0 : engine_not_reproduced(err);
}

static void finish_side(struct scan_of_sides *scan, enum side side)
{
    struct narrowing *narrowing = scan->narrowing;
    narrowing->engine->bytes_elsewhere += scan->cursors[side] ? scan->cursors[side]->bytes_read : 0;
    cursor_close(scan->cursors[side]);
    if (!scan->refused[side])
        return;
    narrowing_note(narrowing, scan->refusals[side].message);
    narrowing->why_streamed = arena_printf(
        narrowing->hashing.arena, "the SQL failed on the %s side; --verbose shows why", side_names[side]);
}

int narrowing_scan(struct narrowing *narrowing, enum scan_kind kind, struct error *err)
{
    struct engine *engine = narrowing->engine;
    struct scan_of_sides scan = {narrowing, kind};
    int status = 0;
    show_progress(&scan, 0);
    for (enum side side = 0; status == 0 && side < SIDES; side++)
        status = start_side(&scan, side, err);
    if (status == 0)
        status = workers_run(
            &(struct crew){MAX_OF(engine->threads, SIDES), work, abandon, &scan, &engine->failed}, err);
    for (enum side side = 0; side < SIDES; side++)
        finish_side(&scan, side);
    return status;
}
