/* Reading both sides once, and summing row hashes into buckets. */
#include "common/base/memory.h"
#include "common/base/processor.h"
#include "common/os/workers.h"
#include "verifier/diff/engine.h"

#define UNPLACED UINT32_MAX
#define TERMS_FETCHED_AHEAD 32

/* Each worker has a table of its own while memory allows; otherwise they take turns. */
struct sums_table {
    pthread_mutex_t lock;
    uint32_t *sums;
};

struct pass {
    struct engine *engine;
    struct sums_table *tables;
    size_t table_count;
};

struct term {
    uint32_t bucket, hash;
};

struct reader {
    struct engine *engine;
    size_t worker;
    struct value *cells; /* NULL unless a watcher sees the rows */
    struct record_block block;
    struct encoder encoder;
    struct buffer terms, notes, order;
    uint64_t *respelled;
    size_t skipped;
    struct fingerprint total;
};

/* Records that are hashed as spelled are not parsed, but one that may be past the limit on nesting must be.
 */
static int check_nesting(struct reader *reader, enum side side, struct error *err)
{
    const struct record_format *format = &reader->engine->inputs[side].cursor->format;
    const struct record_block *block = &reader->block;
    for (size_t row = 0; row < block->count; row++) {
        size_t start = record_start(format, block, row), end = record_start(format, block, row + 1),
               brackets = 0;
        for (size_t at = start; end - start > LIMIT_JSON_DEPTH && at < end; at++)
            brackets += block->data[at] == '[' || block->data[at] == '{';
        if (brackets > LIMIT_JSON_DEPTH &&
            encode_row(&reader->encoder, side, format, block, row, 0, err) != 0)
            return -1;
    }
    return 0;
}

static void show_row(struct reader *reader, enum side side)
{
    const struct diff_options *options = reader->engine->options;
    decode_cells(reader->encoder.row.data, reader->cells, reader->engine->plan.count);
    options->watcher.see_row(options->context, reader->worker, side, reader->cells);
}

/* Returns the end of the note. */
ALWAYS_INLINE uint32_t *write_note(uint32_t *note, uint32_t bucket, uint32_t size)
{
    bool fits = size >> NOTE_LENGTH_BITS == 0;
    *note++ = bucket << NOTE_LENGTH_BITS | (fits ? size : 0);
    if (UNLIKELY(!fits))
        *note++ = size;
    return note;
}

ALWAYS_INLINE uint32_t size_of_record(const struct record_format *format, const struct record_block *block,
                                      size_t row)
{
    return (uint32_t)(record_start(format, block, row + 1) - record_start(format, block, row));
}

static int hash_canonical_rows(struct reader *reader, enum side side, struct error *err)
{
    const struct engine *engine = reader->engine;
    const struct record_format *format = &engine->inputs[side].cursor->format;
    const struct record_block *block = &reader->block;
    struct encoder *encoder = &reader->encoder;
    struct term *terms = (void *)reader->terms.data;
    uint32_t *notes = (void *)reader->notes.data, *note = notes;
    for (size_t row = 0; row < block->count; row++) {
        terms[row] = (struct term){(uint32_t)engine->bucket_count};
        if (UNLIKELY(engine->options->rules.skip_empty_rows) && record_is_empty(format, block, row)) {
            reader->skipped++;
        } else {
            if (encode_row(encoder, side, format, block, row, 0, err) != 0)
                return -1;
            struct fingerprint hash = fingerprint_of(encoder->row.data, encoder->row.size, engine->seed);
            terms[row] =
                (struct term){(uint32_t)(encoder->key_hash & (engine->bucket_count - 1)), (uint32_t)hash.low};
            fingerprint_add(&reader->total, hash, side);
            respelled_add(reader->respelled, encoder, hash, side, false);
            if (reader->cells)
                show_row(reader, side);
        }
        note = write_note(note, terms[row].bucket, size_of_record(format, block, row));
    }
    reader->notes.size = (size_t)(note - notes) * sizeof *notes;
    return 0;
}

/* The key's place, if it is one column that may well hold whole numbers; otherwise NOT_FOUND. */
static size_t place_of_numeric_key(const struct engine *engine, enum side side)
{
    const struct planned_cell *key = engine->plan.cells[side];
    const struct record_format *format = &engine->inputs[side].cursor->format;
    if (engine->plan.key_count != 1 || format->packed || format->null_text || !key->simple)
        return NOT_FOUND;
    return key->reading.type == TYPE_AUTO || key->reading.type == TYPE_NUMBER ? key->position : NOT_FOUND;
}

/* The steps for records that are hashed as spelled. Each is a small loop in a function of its own, which
 * keeps its values in registers. */

/* Returns how many records have another key than a plain whole number. They are left UNPLACED. */
NEVER_INLINE size_t place_whole_numbers(struct reader *reader, size_t width, size_t position)
{
    const struct record_block block = reader->block;
    const uint32_t last_bucket = (uint32_t)reader->engine->bucket_count - 1;
    const uint64_t seed = reader->engine->seed;
    const uint32_t *key = block.bounds + position;
    struct term *terms = (void *)reader->terms.data;
    size_t unplaced = 0;
    for (struct term *term = terms; term < terms + block.count; term++, key += width) {
        const struct value number = {block.data + (uint32_t)(key[0] + 1), key[1] - key[0] - 1, VALUE_NUMBER};
        if (UNLIKELY(!is_short_whole_number(number.data, number.size))) {
            term->bucket = UNPLACED;
            unplaced++;
            continue;
        }
        term->bucket = (uint32_t)spread_add(seed, &number) & last_bucket;
    }
    return unplaced;
}

NEVER_INLINE int place_records(struct reader *reader, enum side side, struct error *err)
{
    const struct engine *engine = reader->engine;
    const struct record_format format = engine->inputs[side].cursor->format;
    const struct record_block block = reader->block;
    const uint32_t bucket_count = (uint32_t)engine->bucket_count;
    const size_t numeric_key = place_of_numeric_key(engine, side);
    const bool skip_empty = engine->options->rules.skip_empty_rows;
    struct term *terms = (void *)reader->terms.data;
    if (numeric_key != NOT_FOUND && !place_whole_numbers(reader, format.width, numeric_key))
        return 0;
    for (size_t row = 0; row < block.count; row++) {
        if (numeric_key != NOT_FOUND && terms[row].bucket != UNPLACED)
            continue;
        if (UNLIKELY(skip_empty) && record_is_empty(&format, &block, row)) {
            terms[row].bucket = bucket_count;
            reader->skipped++;
            continue;
        }
        if (encode_key(&reader->encoder, side, &format, &block, row, err) != 0)
            return -1;
        terms[row].bucket = (uint32_t)reader->encoder.key_hash & (bucket_count - 1);
    }
    return 0;
}

/* Writes the notes, and lists the records in the order to hash them. The hash branches on their size, in
 * steps of 32 bytes; so those of every other step are listed from the far end, and the processor guesses
 * right. */
NEVER_INLINE void list_records(struct reader *reader, const struct record_format *format)
{
    const size_t count = reader->block.count, width = format->width;
    const uint32_t beyond_steps = format->packed ? 1 : 2;
    const uint32_t *bounds = reader->block.bounds;
    const struct term *terms = (const void *)reader->terms.data;
    uint32_t *notes = (void *)reader->notes.data, *note = notes;
    uint32_t *front = (void *)reader->order.data, *back = front + count;
    for (size_t row = 0; row < count; row++, bounds += width) {
        uint32_t size = bounds[width] - bounds[0];
        note = write_note(note, terms[row].bucket, size);
        size_t is_odd_step = (size - beyond_steps) / 32 % 2;
        *front = back[-1] = (uint32_t)row;
        front += !is_odd_step;
        back -= is_odd_step;
    }
    reader->notes.size = (size_t)(note - notes) * sizeof *notes;
}

ALWAYS_INLINE struct fingerprint sum_records(struct reader *reader, struct record_format format)
{
    const struct record_block block = reader->block;
    const uint64_t seed = reader->engine->seed;
    const uint32_t *order = (const void *)reader->order.data,
                   skipped_bucket = (uint32_t)reader->engine->bucket_count;
    struct term *terms = (void *)reader->terms.data;
    struct fingerprint total = {0};
    for (size_t i = 0; i < block.count; i++) {
        struct term *term = &terms[order[i]];
        if (UNLIKELY(term->bucket == skipped_bucket))
            continue;
        struct fingerprint hash = fingerprint_of_record(&format, &block, order[i], seed);
        fingerprint_add(&total, hash, INCREMENTAL);
        term->hash = (uint32_t)hash.low;
    }
    return total;
}

/* All that it calls is inlined, the hash too. */
__attribute__((flatten)) WITH_AVX2 static struct fingerprint sum_records_avx2(struct reader *reader,
                                                                              struct record_format format)
{
    return sum_records(reader, format);
}

static int hash_records(struct reader *reader, enum side side, struct error *err)
{
    const struct record_format *format = &reader->engine->inputs[side].cursor->format;
    if (place_records(reader, side, err) != 0)
        return -1;
    list_records(reader, format);
    fingerprint_add(&reader->total,
                    processor_has_avx2() ? sum_records_avx2(reader, *format) : sum_records(reader, *format),
                    side);
    return 0;
}

static int hash_block(struct reader *reader, enum side side, struct error *err)
{
    size_t count = reader->block.count;
    buffer_room(&reader->terms, count * sizeof(struct term));
    buffer_room(&reader->notes, 2 * count * sizeof(uint32_t));
    buffer_room(&reader->order, count * sizeof(uint32_t));
    encoder_fit(&reader->encoder, &reader->block);
    return reader->engine->plan.same_spelling ? hash_records(reader, side, err)
                                              : hash_canonical_rows(reader, side, err);
}

/* Only after the whole block is hashed, so that the table is locked briefly. */
static void add_terms(struct sums_table *table, const struct term *terms, size_t count, enum side side)
{
    pthread_mutex_lock(&table->lock);
    uint32_t *sums = table->sums, sign = side == INCREMENTAL ? 1 : UINT32_MAX;
    for (size_t i = 0; i < count; i++) {
        if (i + TERMS_FETCHED_AHEAD < count)
            __builtin_prefetch(&sums[terms[i + TERMS_FETCHED_AHEAD].bucket], 1);
        sums[terms[i].bucket] += sign * terms[i].hash;
    }
    pthread_mutex_unlock(&table->lock);
}

/* A source that cannot be read again is spooled, so a query runs once and both passes see the same rows. */
static int store_block(struct reader *reader, enum side side, struct error *err)
{
    struct engine *engine = reader->engine;
    const struct record_block *block = &reader->block;
    struct stored_block stored = {.side = side,
                                  .in_file = block->file_offset != NOT_IN_FILE,
                                  .offset = block->file_offset,
                                  .size = block->size,
                                  .notes = reader->notes.size / sizeof(uint32_t)};
    if ((!stored.in_file &&
         spool_append(engine->spool, block->data, block->size, &stored.offset, err) != 0) ||
        spool_append(engine->notes, reader->notes.data, reader->notes.size, &stored.notes_offset, err) != 0)
        return -1;
    pthread_mutex_lock(&engine->lock);
    buffer_add(&engine->blocks, &stored, sizeof stored);
    pthread_mutex_unlock(&engine->lock);
    return 0;
}

static int take_block(struct reader *reader, struct sums_table *table, enum side side, struct error *err)
{
    struct engine *engine = reader->engine;
    reader->skipped = reader->notes.size = 0;
    if (hash_block(reader, side, err) != 0)
        return engine_blame(engine, side, err);
    if (engine->plan.same_spelling && engine->plan.has_json && check_nesting(reader, side, err) != 0)
        return engine_blame(engine, side, err);
    add_terms(table, (const void *)reader->terms.data, reader->block.count, side);
    engine->rows[side] += reader->block.count - reader->skipped;
    engine->skipped[side] += reader->skipped;
    return store_block(reader, side, err);
}

static double share_read(const struct engine *engine)
{
    double done = 0;
    for (enum side side = 0; side < SIDES; side++) {
        const struct cursor *cursor = engine->inputs[side].cursor;
        if (!cursor->expected_bytes && !cursor->expected_rows)
            return -1;
        double share = cursor->expected_bytes ? (double)cursor->bytes_read / (double)cursor->expected_bytes
                                              : (double)engine->rows[side] / (double)cursor->expected_rows;
        done += MIN_OF(share, 1.0) / SIDES;
    }
    return done;
}

static int read_sides(void *context, size_t worker, struct error *err)
{
    struct pass *pass = context;
    struct engine *engine = pass->engine;
    struct reader reader = {.engine = engine,
                            .worker = worker,
                            .cells = engine->options->watcher.see_row
                                         ? memory_zeroed(engine->plan.count, sizeof(struct value))
                                         : NULL,
                            .respelled = memory_zeroed(engine->plan.count, sizeof(uint64_t))};
    encoder_start(&reader.encoder, &engine->plan, engine->seed);
    bool ended[SIDES] = {false, false};
    enum side side = (enum side)(worker % SIDES);
    int status = 0;
    while (status == 0 && !engine->failed && !(ended[INCREMENTAL] && ended[REBUILD])) {
        enum cursor_step step = cursor_next_block(engine->inputs[side].cursor, &reader.block, err);
        if (step == CURSOR_ERROR)
            status = engine_blame(engine, side, err);
        else if (step == CURSOR_ROW && reader.block.count)
            status = take_block(&reader, &pass->tables[worker % pass->table_count], side, err);
        ended[side] = step == CURSOR_END;
        /* A worker keeps to its side and then helps with the other; one that is alone takes turns. */
        if (ended[side] || (engine->threads == 1 && !ended[!side]))
            side = (enum side) !side;
        engine_progress(engine, worker, "reading", share_read(engine));
    }
    for (size_t i = 0; i < engine->plan.count; i++)
        engine->respelled[i] += reader.respelled[i];
    if (reader.encoder.met_grouping)
        engine->sample_in_doubt = true;
    pthread_mutex_lock(&engine->lock);
    fingerprint_add(&engine->total, reader.total, INCREMENTAL);
    pthread_mutex_unlock(&engine->lock);
    free(reader.respelled);
    free(reader.cells);
    encoder_free(&reader.encoder);
    record_block_free(&reader.block);
    buffer_free(&reader.terms);
    buffer_free(&reader.notes);
    buffer_free(&reader.order);
    return status;
}

static void abandon_sides(void *context)
{
    const struct engine *engine = ((struct pass *)context)->engine;
    cursor_abandon(engine->inputs[INCREMENTAL].cursor);
    cursor_abandon(engine->inputs[REBUILD].cursor);
}

int first_pass(struct engine *engine, struct error *err)
{
    size_t table_size = (engine->bucket_count + 1) * sizeof *engine->sums;
    /* A few tables are enough, since adding is a small part of the work. */
    size_t room = MAX_OF(engine->memory / 2 / table_size, 1);
    struct pass pass = {.engine = engine, .table_count = MIN_OF(MIN_OF(engine->threads, 4), room)};
    pass.tables = memory_zeroed(pass.table_count, sizeof *pass.tables);
    for (size_t i = 0; i < pass.table_count; i++)
        pass.tables[i] = (struct sums_table){PTHREAD_MUTEX_INITIALIZER, memory_map(table_size)};

    int status =
        workers_run(&(struct crew){engine->threads, read_sides, abandon_sides, &pass, &engine->failed}, err);
    engine->sums = pass.tables[0].sums;
    for (size_t i = 1; i < pass.table_count; i++) {
        for (size_t bucket = 0; status == 0 && bucket < engine->bucket_count; bucket++)
            engine->sums[bucket] += pass.tables[i].sums[bucket];
        memory_unmap(pass.tables[i].sums, table_size);
    }
    free(pass.tables);
    return status;
}
