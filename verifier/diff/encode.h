/* Canonical rows as bytes, and their hashes.
 *
 * Each cell is its kind, its length and its canonical text, so two rows have the same bytes exactly when
 * they are equal: ("ab", "c") is not ("a", "bc"), and NULL is not any text. The key's cells come first. */
#ifndef LOCKSTEP_DIFF_ENCODE_H
#define LOCKSTEP_DIFF_ENCODE_H

#include "common/values/short_cells.h"
#include "verifier/diff/plan.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#define LONG_CELL 255 /* a length byte that is followed by the real length */
#define CELL_HEADER_MOST (2 + sizeof(uint32_t))

/* A sum of row hashes. Sums, unlike XOR, do not cancel a row that is there twice. */
struct fingerprint {
    uint64_t low, high;
};

static inline void fingerprint_add(struct fingerprint *sum, struct fingerprint term, enum side side)
{
    sum->low += side == INCREMENTAL ? term.low : 0 - term.low;
    sum->high += side == INCREMENTAL ? term.high : 0 - term.high;
}

static inline bool fingerprint_is_zero(struct fingerprint sum)
{
    return !(sum.low | sum.high);
}

ALWAYS_INLINE struct fingerprint fingerprint_of(const char *data, size_t size, uint64_t seed)
{
    XXH128_hash_t hash = XXH3_128bits_withSeed(data, size, seed);
    return (struct fingerprint){hash.low64, hash.high64};
}

/* A watched cell whose text was not its canonical form. */
struct respelling {
    uint32_t column, text_hash;
};

struct encoder {
    const struct plan *plan;
    uint64_t seed;
    struct buffer row, unescaped;
    struct value_scratch scratch;
    /* Of the last row. */
    uint64_t key_hash;
    struct respelling *respellings;
    size_t respelling_count;
    bool met_grouping; /* in any row: a cell that WATCH_GROUPING is for */
};

void encoder_start(struct encoder *encoder, const struct plan *plan, uint64_t seed);
void encoder_free(struct encoder *encoder);
/* Must come before a block's rows are encoded. */
void encoder_fit(struct encoder *encoder, const struct record_block *block);
/* The cells that short_value_canonical leaves. */
int encoder_read_slowly(struct encoder *encoder, const struct planned_cell *planned, struct value *cell,
                        struct error *err);

ALWAYS_INLINE int encoder_read(struct encoder *encoder, const struct planned_cell *planned,
                               struct value *cell, struct error *err)
{
    if (planned->simple && short_value_canonical(planned->reading.type, cell))
        return 0;
    struct value copy = *cell; /* so that the caller's can stay in registers */
    int status = encoder_read_slowly(encoder, planned, &copy, err);
    *cell = copy;
    return status;
}

struct respelled_cell {
    struct value text, canonical;
};

/* Adds to the last row's respellings, if the column's watch is for such a cell. */
void encoder_note_respelling(struct encoder *encoder, const struct planned_cell *planned, size_t column,
                             const struct respelled_cell *respelled);

ALWAYS_INLINE uint64_t key_hash_add(uint64_t hash, const struct value *cell)
{
    return XXH3_64bits_withSeed(cell->data, cell->size, hash + cell->kind);
}

ALWAYS_INLINE uint64_t folded_product(uint64_t a, uint64_t b)
{
    unsigned __int128 product = (unsigned __int128)a * b;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

ALWAYS_INLINE uint64_t spread_words(uint64_t hash, uint64_t low, uint64_t high)
{
    uint64_t mixed = folded_product(low ^ hash ^ 0x9e3779b97f4a7c15U, high ^ 0xbf58476d1ce4e5b9U);
    return folded_product(mixed, 0x94d049bb133111ebU);
}

/* Quicker than key_hash_add, for a cell in a buffer. It only spreads cells out, so no verdict may rest on it.
 */
ALWAYS_INLINE uint64_t spread_cell(uint64_t hash, const struct value *cell)
{
    if (UNLIKELY(cell->size > SHORT_CELL))
        return key_hash_add(hash, cell);
    const struct short_cell words = short_cell_at(cell->data, cell->size);
    return spread_words(hash + cell->kind, words.low, words.high);
}

/* Keys that differ only in their last byte get neighbouring buckets, so sorted rows miss the cache less. */
ALWAYS_INLINE uint64_t spread_add(uint64_t hash, const struct value *cell)
{
    if (UNLIKELY(!cell->size))
        return spread_cell(hash, cell);
    const struct value start = {cell->data, cell->size - 1, cell->kind};
    return spread_cell(hash, &start) + (unsigned char)cell->data[start.size];
}

ALWAYS_INLINE uint64_t spread_add_integer(uint64_t hash, int64_t number)
{
    return spread_words(hash, (uint64_t)number / 16, 0) + (uint64_t)number % 16;
}

/* Of a canonical cell whose column hashes_integers. */
uint64_t spread_add_number(uint64_t hash, const struct value *cell);

/* Sets only encoder->key_hash. */
ALWAYS_INLINE int encode_key(struct encoder *encoder, enum side side, const struct record_format *format,
                             const struct record_block *block, size_t row, struct error *err)
{
    const struct planned_cell *planned = encoder->plan->cells[side],
                              *end = planned + encoder->plan->key_count;
    char *unescaped = encoder->unescaped.data;
    uint64_t hash = encoder->seed;
    for (; planned < end; planned++) {
        const char *packed =
            block->data + (uint32_t)(block->bounds[row * format->width + planned->position] + 1);
        if (format->packed && planned->hashes_integers && planned->simple && packed_is_integer(packed)) {
            hash = spread_add_integer(hash, packed_whole(packed));
            continue;
        }
        struct value cell = record_cell(format, block, row, planned->position, &unescaped);
        if (encoder_read(encoder, planned, &cell, err) != 0)
            return -1;
        hash = format->packed && planned->hashes_integers ? spread_add_number(hash, &cell)
                                                          : spread_add(hash, &cell);
    }
    encoder->key_hash = hash;
    return 0;
}

/* Writes the row into encoder->row after its first `start` bytes, and sets the key's hash. */
int encode_row(struct encoder *encoder, enum side side, const struct record_format *format,
               const struct record_block *block, size_t row, size_t start, struct error *err);

/* A record's own bytes, without its line ending. */
ALWAYS_INLINE struct fingerprint fingerprint_of_record(const struct record_format *format,
                                                       const struct record_block *block, size_t row,
                                                       uint64_t seed)
{
    size_t start = record_start(format, block, row), size = record_start(format, block, row + 1) - 1 - start;
    if (format->packed)
        return fingerprint_of(block->data + start, size + 1, seed);
    return fingerprint_of(block->data + start, size - (size && block->data[start + size - 1] == '\r'), seed);
}

static inline const char *decode_cell(const char *at, struct value *cell)
{
    uint32_t size = (unsigned char)at[1];
    cell->kind = (enum value_kind)at[0];
    at += 2;
    if (UNLIKELY(size == LONG_CELL)) {
        memcpy(&size, at, sizeof size);
        at += sizeof size;
    }
    cell->data = at;
    cell->size = size;
    return at + size;
}

/* Returns the end of those cells. */
static inline const char *decode_cells(const char *at, struct value *cells, size_t count)
{
    for (size_t i = 0; i < count; i++)
        at = decode_cell(at, &cells[i]);
    return at;
}

/* A kept row, as it is sorted: the key's hash, the cells, its respellings, how many those are, and its side.
 */
#define KEPT_HEADER sizeof(uint64_t)
#define KEPT_TRAILER (sizeof(uint16_t) + 1)

struct kept_row {
    const char *cells, *respellings;
    size_t size, respelling_count;
    enum side side;
};

/* Completes a row that was encoded after KEPT_HEADER bytes. */
void encoder_finish_kept(struct encoder *encoder, enum side side);

static inline struct kept_row kept_row_read(const char *data, size_t size)
{
    uint16_t count;
    memcpy(&count, data + size - KEPT_TRAILER, sizeof count);
    size_t cells_size = size - KEPT_HEADER - KEPT_TRAILER - count * sizeof(struct respelling);
    return (struct kept_row){data + KEPT_HEADER, data + KEPT_HEADER + cells_size, cells_size, count,
                             (enum side)data[size - 1]};
}

#endif
