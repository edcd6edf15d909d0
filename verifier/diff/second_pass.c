/* Fetching again the rows of the buckets that differ. */
#include "common/base/memory.h"
#include "common/os/interrupt.h"
#include "common/os/workers.h"
#include "verifier/diff/whole_files.h"

/* One more read costs about as much as copying this many more bytes. */
#define GAP_WORTH_A_READ (2 * KIB)
#define ROWS_WORTH_A_PROBE 100000
#define PROBED_BUCKETS 256

struct pass {
    struct engine *engine;
    uint64_t *chosen; /* a bit for each bucket */
    /* The rows go into one of these two. */
    struct kept_rows *kept;
    _Atomic uint64_t *canonical_sums; /* two words for each bucket */
    bool rehashed;                    /* the sum that is expected is of canonical rows */

    _Atomic size_t next_block;
    _Atomic uint64_t rows[SIDES], low, high, *respelled;
};

struct span {
    uint64_t offset;
    size_t size;
};

struct fetcher {
    struct pass *pass;
    size_t worker;
    struct record_block block;
    struct encoder encoder;
    struct buffer notes, spans, stretch;
    struct fingerprint sum;
    uint64_t *respelled;
};

static bool is_chosen(const uint64_t *chosen, size_t bucket)
{
    return chosen[bucket / 64] >> (bucket % 64) & 1;
}

static int find_spans(struct fetcher *fetcher, const struct stored_block *stored, struct error *err)
{
    const uint64_t *chosen = fetcher->pass->chosen;
    size_t size = stored->notes * sizeof(uint32_t);
    uint32_t *notes = (void *)buffer_room(&fetcher->notes, size);
    if (spool_read(fetcher->pass->engine->notes, stored->notes_offset, notes, size, err) != 0)
        return -1;
    fetcher->spans.size = 0;
    struct span *spans = (void *)buffer_room(&fetcher->spans, stored->notes * sizeof *spans), *span = spans;
    uint64_t offset = stored->offset;
    for (const uint32_t *note = notes, *end = notes + stored->notes; note < end;) {
        uint32_t bucket = *note >> NOTE_LENGTH_BITS, length = *note & ((1U << NOTE_LENGTH_BITS) - 1);
        note++;
        if (UNLIKELY(!length))
            length = *note++;
        *span = (struct span){offset, length};
        span += is_chosen(chosen, bucket);
        offset += length;
    }
    fetcher->spans.size = (size_t)(span - spans) * sizeof *spans;
    return 0;
}

static int read_spans(struct fetcher *fetcher, const struct stored_block *stored, struct error *err)
{
    struct engine *engine = fetcher->pass->engine;
    const struct span *spans = (const void *)fetcher->spans.data,
                      *end = spans + fetcher->spans.size / sizeof *spans;
    fetcher->block.bytes.size = 0;
    for (const struct span *first = spans, *last; first < end; first = last + 1) {
        for (last = first; last + 1 < end && last[1].offset - (last->offset + last->size) < GAP_WORTH_A_READ;)
            last++;
        size_t size = last->offset + last->size - first->offset;
        char *stretch = buffer_room(&fetcher->stretch, size);
        if (engine_read_stored(engine, stored, first->offset, stretch, size, err) != 0)
            return -1;
        for (const struct span *span = first; span <= last; span++)
            buffer_add(&fetcher->block.bytes, stretch + (span->offset - first->offset), span->size);
    }
    return 0;
}

static int take_rows(struct fetcher *fetcher, enum side side, struct error *err)
{
    struct pass *pass = fetcher->pass;
    const struct engine *engine = pass->engine;
    const struct record_format *format = &engine->inputs[side].cursor->format;
    const struct record_block *block = &fetcher->block;
    struct encoder *encoder = &fetcher->encoder;
    bool as_spelled = engine->plan.same_spelling && !pass->rehashed;
    if (records_split_all(format, &fetcher->block, err) != 0 ||
        block->count != fetcher->spans.size / sizeof(struct span))
        return engine_not_reproduced(err);
    if (pass->kept)
        whole_files_look_at(pass->engine, side, block);
    encoder_fit(encoder, block);
    for (size_t row = 0; row < block->count; row++) {
        if (encode_row(encoder, side, format, block, row, KEPT_HEADER, err) != 0)
            return -1;
        struct fingerprint canonical = {0};
        if (!pass->kept || !as_spelled)
            canonical = fingerprint_of(encoder->row.data + KEPT_HEADER, encoder->row.size - KEPT_HEADER,
                                       engine->seed);
        fingerprint_add(&fetcher->sum,
                        as_spelled ? fingerprint_of_record(format, block, row, engine->seed) : canonical,
                        side);
        /* engine->respelled is for the rows that were hashed in canonical form and are not kept. */
        if (!pass->kept || !as_spelled)
            respelled_add(fetcher->respelled, encoder, canonical, side, pass->kept != NULL);
        if (pass->kept) {
            encoder_finish_kept(encoder, side);
            if (kept_rows_add(pass->kept, fetcher->worker, encoder->row.data, encoder->row.size, err) != 0)
                return -1;
        } else {
            _Atomic uint64_t *sum =
                &pass->canonical_sums[2 * (encoder->key_hash & (engine->bucket_count - 1))];
            sum[0] += side == INCREMENTAL ? canonical.low : 0 - canonical.low;
            sum[1] += side == INCREMENTAL ? canonical.high : 0 - canonical.high;
        }
    }
    pass->rows[side] += block->count;
    return 0;
}

static int fetch_blocks(void *context, size_t worker, struct error *err)
{
    struct pass *pass = context;
    struct engine *engine = pass->engine;
    const struct stored_block *blocks = (const void *)engine->blocks.data;
    size_t count = engine->blocks.size / sizeof *blocks, index;
    struct fetcher fetcher = {
        .pass = pass, .worker = worker, .respelled = memory_zeroed(engine->plan.count, sizeof(uint64_t))};
    encoder_start(&fetcher.encoder, &engine->plan, engine->seed);
    int status = 0;
    while (status == 0 && !engine->failed && (index = pass->next_block++) < count) {
        const struct stored_block *stored = &blocks[index];
        if (interrupt_check(err) != 0 || find_spans(&fetcher, stored, err) != 0)
            status = -1;
        else if (fetcher.spans.size &&
                 (read_spans(&fetcher, stored, err) != 0 || take_rows(&fetcher, stored->side, err) != 0))
            status = engine_blame(engine, stored->side, err);
        engine_progress(engine, worker, "fetching what differs", (double)index / (double)count);
    }
    pass->low += fetcher.sum.low;
    pass->high += fetcher.sum.high;
    for (size_t i = 0; i < engine->plan.count; i++)
        pass->respelled[i] += fetcher.respelled[i];
    if (fetcher.encoder.met_grouping)
        engine->sample_in_doubt = true;
    free(fetcher.respelled);
    encoder_free(&fetcher.encoder);
    record_block_free(&fetcher.block);
    buffer_free(&fetcher.notes);
    buffer_free(&fetcher.spans);
    buffer_free(&fetcher.stretch);
    return status;
}

static size_t canonical_sums_size(const struct engine *engine)
{
    return 2 * engine->bucket_count * sizeof(uint64_t);
}

static uint64_t expected_rows(const struct pass *pass)
{
    const struct engine *engine = pass->engine;
    uint64_t chosen = 0;
    for (size_t word = 0; word < engine->bucket_count / 64; word++)
        chosen += (uint64_t)__builtin_popcountll(pass->chosen[word]);
    uint64_t rows = engine->rows[INCREMENTAL] + engine->rows[REBUILD];
    return chosen * (rows / MAX_OF(engine->bucket_count, 1) + 1);
}

static int fetch(struct pass *pass, struct error *err)
{
    struct engine *engine = pass->engine;
    pass->next_block = pass->rows[INCREMENTAL] = pass->rows[REBUILD] = pass->low = pass->high = 0;
    for (size_t i = 0; i < engine->plan.count; i++)
        pass->respelled[i] = 0;
    if (pass->kept)
        kept_rows_expect(pass->kept, expected_rows(pass));
    return workers_run(&(struct crew){engine->threads, fetch_blocks, NULL, pass, &engine->failed}, err);
}

static bool adds_up(const struct pass *pass)
{
    return pass->low == pass->engine->total.low && pass->high == pass->engine->total.high;
}

/* The rows fetched must account for the whole of the total. */
static int fetch_all_that_differs(struct pass *pass, struct error *err)
{
    struct engine *engine = pass->engine;
    if (fetch(pass, err) != 0)
        return -1;
    if (!adds_up(pass)) {
        for (enum side side = 0; side < SIDES; side++)
            if (cursor_check_unchanged(engine->inputs[side].cursor, err) != 0)
                return engine_blame(engine, side, err);
        memset(pass->chosen, 0xff, engine->bucket_count / 8);
        for (size_t i = 0; !pass->kept && i < 2 * engine->bucket_count; i++)
            pass->canonical_sums[i] = 0;
        if (fetch(pass, err) != 0)
            return -1;
    }
    for (size_t i = 0; i < engine->plan.count; i++)
        engine->respelled[i] += pass->respelled[i];
    return adds_up(pass) ? 0 : engine_not_reproduced(err);
}

/* Hashes the chosen rows in canonical form, and unchooses each bucket that then agrees. Unless it is only a
 * probe, the total becomes that of canonical rows. */
static int rehash(const struct pass *whole, uint64_t *chosen, size_t *still_chosen, struct error *err)
{
    struct engine *engine = whole->engine;
    struct pass pass = {.engine = engine,
                        .chosen = chosen,
                        .canonical_sums = memory_map(canonical_sums_size(engine)),
                        .respelled = whole->respelled};
    bool probing = chosen != whole->chosen;
    int status = probing ? fetch(&pass, err) : fetch_all_that_differs(&pass, err);
    struct fingerprint total = {0};
    *still_chosen = 0;
    for (size_t bucket = 0; status == 0 && bucket < engine->bucket_count; bucket++) {
        if (!is_chosen(chosen, bucket))
            continue;
        struct fingerprint sum = {pass.canonical_sums[2 * bucket], pass.canonical_sums[2 * bucket + 1]};
        fingerprint_add(&total, sum, INCREMENTAL);
        if (fingerprint_is_zero(sum))
            chosen[bucket / 64] &= ~((uint64_t)1 << bucket % 64);
        else
            ++*still_chosen;
    }
    engine->total = probing ? engine->total : total;
    memory_unmap(pass.canonical_sums, canonical_sums_size(engine));
    return status;
}

/* Records that were hashed as spelled may differ only in spelling, as 1.50 and 1.5 do. If a sample shows
 * that, hashing them again costs much less than sorting them. */
static int discount_spelling(struct pass *pass, size_t *count, struct error *err)
{
    const struct engine *engine = pass->engine;
    if (!engine->plan.same_spelling || *count < engine->bucket_count / 8 ||
        engine->rows[INCREMENTAL] < ROWS_WORTH_A_PROBE)
        return 0;
    uint64_t *sample = memory_zeroed(engine->bucket_count / 64 + 1, sizeof *sample);
    size_t sampled = 0, still_chosen;
    for (size_t word = 0; word < engine->bucket_count / 64 && sampled < PROBED_BUCKETS; word++)
        sampled += (size_t)__builtin_popcountll(sample[word] = pass->chosen[word]);
    int status = rehash(pass, sample, &still_chosen, err);
    free(sample);
    pass->rehashed = status == 0 && still_chosen < sampled / 2;
    return pass->rehashed ? rehash(pass, pass->chosen, count, err) : status;
}

int second_pass(struct engine *engine, struct kept_rows *kept, uint64_t *kept_count, struct error *err)
{
    struct pass pass = {.engine = engine,
                        .kept = kept,
                        .chosen = memory_zeroed(engine->bucket_count / 64 + 1, sizeof(uint64_t)),
                        .respelled = memory_zeroed(engine->plan.count, sizeof *pass.respelled)};
    size_t count = 0;
    for (size_t bucket = 0; bucket < engine->bucket_count; bucket++) {
        bool differs = engine->sums[bucket] << engine->options->blind_bits != 0;
        pass.chosen[bucket / 64] |= (uint64_t)differs << bucket % 64;
        count += differs;
    }
    memory_unmap(engine->sums, (engine->bucket_count + 1) * sizeof *engine->sums);
    engine->sums = NULL;
    int status = discount_spelling(&pass, &count, err);
    if (status == 0 && (count || !fingerprint_is_zero(engine->total)))
        status = fetch_all_that_differs(&pass, err);
    free(pass.chosen);
    free(pass.respelled);

    *kept_count = pass.rows[INCREMENTAL] + pass.rows[REBUILD];
    if (status == 0 &&
        engine->rows[INCREMENTAL] - pass.rows[INCREMENTAL] != engine->rows[REBUILD] - pass.rows[REBUILD])
        return FAIL(err, "Run it again, and report this if it repeats.",
                    "the buckets agree but their row counts do not");
    return status;
}
