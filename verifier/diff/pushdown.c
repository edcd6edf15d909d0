#include "verifier/diff/pushdown.h"

#include "common/base/memory.h"
#include "common/os/interrupt.h"

#define ROWS_ALWAYS_FETCHED 1000 /* so few are fetched even if they are most */
/* Another scan, into finer buckets, is made only to spare at least this many rows, and this share of all. */
#define ROWS_WORTH_A_SCAN 100000
#define SHARE_WORTH_A_SCAN 8
#define LEAST_REFINEMENT 4

void narrowing_note(const struct narrowing *narrowing, const char *text)
{
    if (narrowing->engine->options->on_note)
        narrowing->engine->options->on_note(text);
}

int pushdown_begin(struct connection *connection, const char **obstacle, struct error *err)
{
    const struct pushdown *means = connection->ops->pushdown;
    return means->begin ? means->begin(connection, obstacle, err) : 0;
}

int pushdown_end(struct connection *connection, struct error *err)
{
    const struct pushdown *means = connection->ops->pushdown;
    return means->end ? means->end(connection, err) : 0;
}

bool pushdown_was_refused(const struct connection *connection)
{
    return connection->failure != FAILURE_LINK && !interrupt_pending();
}

static size_t size_of_buckets(const struct narrowing *narrowing)
{
    return (narrowing->hashing.by_key.count + 1) * sizeof(struct bucket);
}

static void free_buckets(struct narrowing *narrowing)
{
    for (enum side side = 0; side < SIDES; side++) {
        memory_unmap(narrowing->buckets[side], size_of_buckets(narrowing));
        narrowing->buckets[side] = NULL;
    }
}

static void start_sums(struct narrowing *narrowing)
{
    free_buckets(narrowing);
    for (enum side side = 0; side < SIDES; side++) {
        narrowing->buckets[side] = memory_map(size_of_buckets(narrowing));
        narrowing->rows[side] = narrowing->chosen_rows[side] = 0;
    }
    partitions_free(&narrowing->census.partitions);
    narrowing->census = (struct census){0};
    narrowing->why_streamed = NULL;
}

/* The rebuild's connection then needs locks that the other holds. A writer that is waiting for one of those
 * would keep it from us for ever, so the wait is limited. */
static int compare_in_engine(struct narrowing *narrowing, struct error *err)
{
    struct connection *connection = narrowing->hashing.inputs[REBUILD].connection;
    const struct pushdown *means = connection->ops->pushdown;
    const char *known_obstacle;
    if (means->limit_lock_waits && means->limit_lock_waits(connection, err) != 0)
        return engine_blame(narrowing->engine, REBUILD, err);
    if (narrowing_scan(narrowing, SCAN_COMPARING, err) != 0)
        return -1;
    if (pushdown_end(connection, err) != 0 || pushdown_begin(connection, &known_obstacle, err) != 0)
        return engine_blame(narrowing->engine, REBUILD, err);
    return 0;
}

/* An engine that will not take both sides in one statement may still take each. */
static int sum_buckets(struct narrowing *narrowing, struct error *err)
{
    start_sums(narrowing);
    if (pushdown_is_on_one_engine(&narrowing->hashing)) {
        if (compare_in_engine(narrowing, err) != 0)
            return -1;
        if (!narrowing->why_streamed)
            return 0;
        start_sums(narrowing);
    }
    return narrowing_scan(narrowing, SCAN_SUMMING, err);
}

static bool bucket_differs(const struct narrowing *narrowing, size_t bucket)
{
    const struct bucket *a = &narrowing->buckets[INCREMENTAL][bucket],
                        *b = &narrowing->buckets[REBUILD][bucket];
    return a->rows != b->rows || a->sum != b->sum;
}

static void choose_buckets(struct narrowing *narrowing)
{
    size_t count = narrowing->hashing.by_key.count;
    narrowing->chosen = ARENA_ARRAY(narrowing->hashing.arena, unsigned char, count / 8 + 1);
    for (size_t i = 0; i <= count; i++) {
        bool differs = bucket_differs(narrowing, i);
        if (differs)
            bucket_choose(narrowing->chosen, i);
        for (enum side side = 0; side < SIDES; side++) {
            narrowing->rows[side] += narrowing->buckets[side][i].rows;
            narrowing->chosen_rows[side] += differs ? narrowing->buckets[side][i].rows : 0;
        }
    }
}

/* The scan has counted the rows, which the engine may have underestimated. A streamed side is read only once.
 */
static int refine_buckets(struct narrowing *narrowing, struct error *err)
{
    struct hashing *hashing = &narrowing->hashing;
    if (narrowing->why_streamed || !hashing->pushed[INCREMENTAL] || !hashing->pushed[REBUILD])
        return 0;
    uint64_t rows = MAX_OF(narrowing->rows[INCREMENTAL], narrowing->rows[REBUILD]);
    uint64_t chosen_rows = MAX_OF(narrowing->chosen_rows[INCREMENTAL], narrowing->chosen_rows[REBUILD]);
    size_t fitting = pushdown_buckets_for(narrowing->engine, rows);
    if (chosen_rows < MAX_OF(ROWS_WORTH_A_SCAN, rows / SHARE_WORTH_A_SCAN) ||
        fitting < LEAST_REFINEMENT * hashing->by_key.count)
        return 0;
    free_buckets(narrowing);
    hashing->by_key = pushdown_bucketing(hashing, hashing->by_key.columns, fitting);
    if (sum_buckets(narrowing, err) != 0)
        return -1;
    choose_buckets(narrowing);
    return 0;
}

static void stream_if_most_differ(struct narrowing *narrowing)
{
    uint64_t rows = 0, chosen_rows = 0;
    for (enum side side = 0; side < SIDES; side++) {
        rows += narrowing->hashing.pushed[side] ? narrowing->rows[side] : 0;
        chosen_rows += narrowing->hashing.pushed[side] ? narrowing->chosen_rows[side] : 0;
    }
    if (!narrowing->why_streamed && chosen_rows > rows / 2 && chosen_rows > ROWS_ALWAYS_FETCHED)
        narrowing->why_streamed = "most rows are in buckets that differ";
}

/* The chosen buckets must be empty now, and the others as they were. */
static bool fetched_what_was_summed(const struct narrowing *narrowing, enum side side)
{
    uint64_t left = 0;
    for (size_t i = 0; i <= narrowing->hashing.by_key.count; i++) {
        const struct bucket *bucket = &narrowing->buckets[side][i];
        if (bucket_is_chosen(narrowing->chosen, i) && (bucket->rows || bucket->sum))
            return false;
        left += bucket->rows;
    }
    return left == narrowing->rows[side] - narrowing->chosen_rows[side];
}

static int fetch_chosen(struct narrowing *narrowing, struct error *err)
{
    if (!narrowing->why_streamed && narrowing_scan(narrowing, SCAN_FETCHING, err) != 0)
        return -1;
    for (enum side side = 0; side < SIDES && !narrowing->why_streamed; side++)
        if (narrowing->hashing.pushed[side] && !fetched_what_was_summed(narrowing, side))
            narrowing->why_streamed =
                arena_printf(narrowing->hashing.arena,
                             "the %s side changed between two scans, or holds a value with no common text",
                             side_names[side]);
    return 0;
}

/* Gives the ordinary engine that side's rows of the chosen buckets, or all if it is streamed after all. */
static void hand_on(struct narrowing *narrowing, enum side side)
{
    struct stash *stash = &narrowing->stashes[side];
    struct cursor **cursor = &narrowing->inputs[side].cursor;
    bool pushed = narrowing->hashing.pushed[side];
    if (narrowing->why_streamed && pushed) {
        stash_free(stash);
        return;
    }
    narrowing->engine->bytes_elsewhere += (*cursor)->bytes_read;
    if (narrowing->why_streamed)
        *cursor = stash_open(stash, NULL, true, narrowing->rows[side]);
    else
        *cursor = stash_open(stash, pushed ? NULL : narrowing->chosen, true, narrowing->chosen_rows[side]);
}

static int narrow(struct narrowing *narrowing, struct error *err)
{
    struct engine *engine = narrowing->engine;
    for (enum side side = 0; side < SIDES; side++)
        stash_start(&narrowing->stashes[side], narrowing->inputs[side].cursor, engine->memory / 256);
    narrowing->was_tried = true;
    if (sum_buckets(narrowing, err) != 0)
        return -1;
    choose_buckets(narrowing);
    if (refine_buckets(narrowing, err) != 0)
        return -1;
    stream_if_most_differ(narrowing);
    if (fetch_chosen(narrowing, err) != 0)
        return -1;
    for (enum side side = 0; side < SIDES; side++)
        hand_on(narrowing, side);
    engine->inputs = narrowing->inputs;
    if (!narrowing->why_streamed)
        engine->agreed_rows = narrowing->rows[REBUILD] - narrowing->chosen_rows[REBUILD];
    return 0;
}

static void give_reason(const struct narrowing *narrowing, struct diff_result *result, const char *reason)
{
    if (narrowing->engine->options->strategy == STRATEGY_PUSHDOWN || narrowing->was_tried)
        LIST_ADD(narrowing->hashing.arena, &result->warnings, reason);
    else
        narrowing_note(narrowing, reason);
}

static void describe(const struct narrowing *narrowing, struct diff_result *result)
{
    struct arena *arena = narrowing->hashing.arena;
    for (enum side side = 0; side < SIDES; side++) {
        result->pushed_down[side] = narrowing->hashing.pushed[side] && !narrowing->why_streamed;
        if (narrowing->hashing.obstacles[side])
            give_reason(narrowing, result,
                        arena_printf(arena, "the %s side was streamed: %s", side_names[side],
                                     narrowing->hashing.obstacles[side]));
    }
    if (narrowing->why_streamed)
        give_reason(narrowing, result,
                    arena_printf(arena, "both sides were streamed after all: %s", narrowing->why_streamed));
    else if (!narrowing->inputs[INCREMENTAL].connection && !narrowing->inputs[REBUILD].connection)
        give_reason(narrowing, result, "both sides were streamed: a file has no engine to push down to");
}

int pushdown_run(struct engine *engine, struct arena *arena, struct diff_result *result, struct error *err)
{
    const struct diff_input *given = engine->inputs;
    struct narrowing *narrowing = engine->narrowing = ARENA_NEW(arena, struct narrowing);
    struct hashing *hashing = &narrowing->hashing;
    *narrowing = (struct narrowing){engine, {engine, given, arena}, {given[INCREMENTAL], given[REBUILD]}};
    for (enum side side = 0; side < SIDES; side++)
        if (pushdown_means(&given[side]) &&
            pushdown_begin(given[side].connection, &hashing->obstacles[side], err) != 0)
            return engine_blame(engine, side, err);
    pushdown_choose(hashing, result);
    int status = hashing->pushed[INCREMENTAL] || hashing->pushed[REBUILD] ? narrow(narrowing, err) : 0;
    describe(narrowing, result);
    free_buckets(narrowing);
    for (enum side side = 0; side < SIDES; side++)
        if (status == 0 && pushdown_means(&given[side]) && pushdown_end(given[side].connection, err) != 0)
            status = engine_blame(engine, side, err);
    return status == 0 ? agreed_rows_tell_watcher(engine, err) : -1;
}

void pushdown_close(struct engine *engine)
{
    struct narrowing *narrowing = engine->narrowing;
    if (!narrowing)
        return;
    for (enum side side = 0; side < SIDES; side++) {
        if (narrowing->inputs[side].cursor != narrowing->hashing.inputs[side].cursor)
            cursor_close(narrowing->inputs[side].cursor);
        stash_free(&narrowing->stashes[side]);
    }
    partitions_free(&narrowing->census.partitions);
}
