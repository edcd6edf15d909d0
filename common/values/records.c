/* Splitting takes 64 bytes at a time. Vector compares give one bit per byte for each special character.
 * A running XOR over the quote bits marks the bytes inside quotes, which is right only if every quote
 * opens a cell, closes one or is doubled; so that is checked too, on the same bit masks. */
#include "common/values/records.h"

#include "common/base/memory.h"
#include "common/base/processor.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

#define SLICE_SIZE (16 * KIB)

struct masks {
    uint64_t quotes, delimiters, feeds, returns, high;
};

struct scan {
    /* Carried from the byte before: all ones inside quotes; the rest are 0 or 1. */
    uint64_t inside, after_separator, after_close, after_return;
    uint64_t unclean, escapes, high;
    size_t cells, records, lines;
};

static inline uint64_t running_xor(uint64_t bits)
{
    for (int shift = 1; shift < 64; shift *= 2)
        bits ^= bits << shift;
    return bits;
}

static inline struct masks classify_portable(const char *data, char delimiter)
{
    struct masks masks = {0};
    for (int i = 0; i < 64; i++) {
        masks.quotes |= (uint64_t)(data[i] == '"') << i;
        masks.delimiters |= (uint64_t)(data[i] == delimiter) << i;
        masks.feeds |= (uint64_t)(data[i] == '\n') << i;
        masks.returns |= (uint64_t)(data[i] == '\r') << i;
        masks.high |= (uint64_t)((unsigned char)data[i] >> 7) << i;
    }
    return masks;
}

/* Writes eight positions whether or not there are that many: cheaper than a branch for each. */
ALWAYS_INLINE uint64_t write_eight(uint32_t *out, uint32_t base, uint64_t bits)
{
#pragma GCC unroll 8
    for (int i = 0; i < 8; i++) {
        out[i] = base + (uint32_t)__builtin_ctzll(bits | (uint64_t)1 << 63);
        bits &= bits - 1;
    }
    return bits;
}

ALWAYS_INLINE void scan_slice(struct masks (*classify)(const char *, char), uint64_t (*inside_of)(uint64_t),
                              const char *data, size_t from, size_t to, char delimiter, uint32_t *ends,
                              struct scan *state)
{
    struct scan scan = *state;
    for (size_t at = from; at < to; at += 64) {
        struct masks masks;
        uint64_t real = UINT64_MAX;
        if (UNLIKELY(to - at < 64)) {
            char tail[64];
            memset(tail, 'x', sizeof tail);
            memcpy(tail, data + at, to - at);
            real >>= 64 - (to - at);
            masks = classify(tail, delimiter);
            masks.delimiters &= real;
        } else {
            masks = classify(data + at, delimiter);
        }
        uint64_t inside = inside_of(masks.quotes) ^ scan.inside;
        uint64_t opens = masks.quotes & inside, closes = masks.quotes & ~inside;
        uint64_t feeds = masks.feeds & ~inside, returns = masks.returns & ~inside;
        uint64_t separators = (masks.delimiters & ~inside) | feeds;
        uint64_t after_close = closes << 1 | scan.after_close;
        scan.unclean |= real & ((opens & ~(separators << 1 | scan.after_separator | after_close)) |
                                (after_close & ~(separators | returns | opens)) |
                                ((returns << 1 | scan.after_return) & ~feeds));
        scan.escapes |= opens & after_close;
        scan.high |= masks.high;
        scan.inside = 0 - (inside >> 63);
        scan.after_separator = separators >> 63;
        scan.after_close = closes >> 63;
        scan.after_return = returns >> 63;
        scan.records += (size_t)__builtin_popcountll(feeds);
        scan.lines += (size_t)__builtin_popcountll(masks.feeds);

        uint32_t *out = ends + scan.cells;
        scan.cells += (size_t)__builtin_popcountll(separators);
        do {
            separators = write_eight(out, (uint32_t)at, separators);
            out += 8;
        } while (separators);
    }
    *state = scan;
}

static void scan_portable(const char *data, size_t from, size_t to, char delimiter, uint32_t *ends,
                          struct scan *scan)
{
    scan_slice(classify_portable, running_xor, data, from, to, delimiter, ends, scan);
}

#ifdef __x86_64__
static inline uint64_t bits_sse2(__m128i bytes, int part)
{
    return (uint64_t)(uint16_t)_mm_movemask_epi8(bytes) << (16 * part);
}

static inline struct masks classify_sse2(const char *data, char delimiter)
{
    struct masks masks = {0};
    for (int part = 0; part < 4; part++) {
        __m128i bytes = _mm_loadu_si128((const __m128i *)(const void *)data + part);
        masks.quotes |= bits_sse2(_mm_cmpeq_epi8(bytes, _mm_set1_epi8('"')), part);
        masks.delimiters |= bits_sse2(_mm_cmpeq_epi8(bytes, _mm_set1_epi8(delimiter)), part);
        masks.feeds |= bits_sse2(_mm_cmpeq_epi8(bytes, _mm_set1_epi8('\n')), part);
        masks.returns |= bits_sse2(_mm_cmpeq_epi8(bytes, _mm_set1_epi8('\r')), part);
        masks.high |= bits_sse2(bytes, part);
    }
    return masks;
}

static void scan_sse2(const char *data, size_t from, size_t to, char delimiter, uint32_t *ends,
                      struct scan *scan)
{
    scan_slice(classify_sse2, running_xor, data, from, to, delimiter, ends, scan);
}

WITH_AVX2 static inline uint64_t matches_avx2(__m256i low, __m256i high, char c)
{
    __m256i wanted = _mm256_set1_epi8(c);
    return (uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi8(low, wanted)) |
           (uint64_t)(uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi8(high, wanted)) << 32;
}

WITH_AVX2 static inline struct masks classify_avx2(const char *data, char delimiter)
{
    __m256i low = _mm256_loadu_si256((const __m256i *)(const void *)data);
    __m256i high = _mm256_loadu_si256((const __m256i *)(const void *)(data + 32));
    return (struct masks){matches_avx2(low, high, '"'), matches_avx2(low, high, delimiter),
                          matches_avx2(low, high, '\n'), matches_avx2(low, high, '\r'),
                          (uint32_t)_mm256_movemask_epi8(_mm256_or_si256(low, high))};
}

/* Multiplying by all ones without carries is a running XOR. */
WITH_AVX2 static inline uint64_t running_xor_avx2(uint64_t bits)
{
    return (uint64_t)_mm_cvtsi128_si64(
        _mm_clmulepi64_si128(_mm_cvtsi64_si128((long long)bits), _mm_set1_epi8(-1), 0));
}

WITH_AVX2 static void scan_avx2(const char *data, size_t from, size_t to, char delimiter, uint32_t *ends,
                                struct scan *scan)
{
    scan_slice(classify_avx2, running_xor_avx2, data, from, to, delimiter, ends, scan);
}

enum records_kernel records_best_kernel(void)
{
    return processor_has_avx2() ? KERNEL_AVX2 : KERNEL_SSE2;
}
#else
#define scan_sse2 scan_portable
#define scan_avx2 scan_portable

enum records_kernel records_best_kernel(void)
{
    return KERNEL_PORTABLE;
}
#endif

static void reserve_bounds(struct record_block *block, size_t count)
{
    if (block->bounds && count <= block->bounds_capacity)
        return;
    block->bounds_capacity = count + count / 2;
    block->bounds = memory_resize(block->bounds, block->bounds_capacity, sizeof *block->bounds);
}

bool records_split_with(enum records_kernel kernel, const struct record_format *format,
                        struct record_block *block, size_t start, size_t size)
{
    struct scan scan = {.after_separator = 1};
    const char *data = block->data = block->bytes.data + start;
    size_t width = format->width;
    block->count = block->size = block->lines = block->growth = 0;
    block->file_offset = NOT_IN_FILE;
    reserve_bounds(block, 1);
    block->bounds[0] = UINT32_MAX;
    for (size_t from = 0; from < size; from += SLICE_SIZE) {
        size_t to = MIN_OF(size, from + SLICE_SIZE);
        reserve_bounds(block, 1 + scan.cells + (to - from) + 8);
        if (kernel == KERNEL_AVX2)
            scan_avx2(data, from, to, format->delimiter, block->bounds + 1, &scan);
        else if (kernel == KERNEL_SSE2)
            scan_sse2(data, from, to, format->delimiter, block->bounds + 1, &scan);
        else
            scan_portable(data, from, to, format->delimiter, block->bounds + 1, &scan);
        if (scan.unclean || scan.cells < scan.records * width || scan.cells >= (scan.records + 1) * width)
            return false;
    }
    /* As many line feeds as records, each in the last place of one: so no record is ragged. */
    bool aligned = true;
    for (size_t row = 1; row <= scan.records; row++)
        aligned &= data[block->bounds[row * width]] == '\n';
    if (!aligned)
        return false;

    block->count = scan.records;
    block->size = record_start(format, block, block->count);
    block->lines = block->count ? scan.lines : 0;
    for (size_t at = block->size; block->count && at < size; at++)
        block->lines -= data[at] == '\n';
    block->has_escapes = scan.escapes;
    block->has_high_bytes = scan.high;
    return true;
}

bool records_split(const struct record_format *format, struct record_block *block, size_t start, size_t size)
{
    return records_split_with(records_best_kernel(), format, block, start, size);
}

int records_too_long(struct error *err)
{
    return FAIL(err, "Look for a quote that is never closed, or leave the long column out.",
                "a record is longer than the limit of %zu MiB", LIMIT_RECORD_BYTES / MIB);
}

int records_check_limit(const struct record_format *format, const struct record_block *block,
                        struct error *err)
{
    for (size_t row = 0; block->size > LIMIT_RECORD_BYTES && row < block->count; row++)
        if (record_start(format, block, row + 1) - record_start(format, block, row) > LIMIT_RECORD_BYTES + 1)
            return records_too_long(err);
    return 0;
}

uint32_t *records_start_packed(const struct record_format *format, struct record_block *block, size_t rows)
{
    reserve_bounds(block, 1 + rows * format->width);
    block->bounds[0] = UINT32_MAX;
    return block->bounds + 1;
}

int records_end_packed(const struct record_format *format, struct record_block *block, size_t rows,
                       struct error *err)
{
    if (block->bytes.size > 4 * LIMIT_RECORD_BYTES)
        return records_too_long(err);
    block->data = block->bytes.data;
    block->size = block->bytes.size;
    block->count = rows;
    block->growth = format->width * PACKED_LONGEST_TEXT;
    block->file_offset = NOT_IN_FILE;
    return records_check_limit(format, block, err);
}

static int damaged(struct error *err)
{
    return FAIL(err, "Run the comparison again, when nothing is writing to it.", "the rows arrived damaged");
}

static int split_packed(const struct record_format *format, struct record_block *block, struct error *err)
{
    size_t at = 0, rows = 0, size = block->bytes.size;
    for (records_start_packed(format, block, 0); at < size; rows++) {
        uint32_t *bounds = records_start_packed(format, block, rows + 1) + rows * format->width;
        for (size_t i = 0; i < format->width; i++) {
            if (at >= size)
                return damaged(err);
            at += packed_size(block->bytes.data + at);
            bounds[i] = (uint32_t)at - 1;
        }
    }
    return at == size ? records_end_packed(format, block, rows, err) : damaged(err);
}

int records_split_all(const struct record_format *format, struct record_block *block, struct error *err)
{
    if (block->bytes.size > 4 * LIMIT_RECORD_BYTES)
        return records_too_long(err);
    if (format->packed)
        return split_packed(format, block, err);
    if (!records_split(format, block, 0, block->bytes.size) || block->size != block->bytes.size)
        return damaged(err);
    return records_check_limit(format, block, err);
}

void record_block_free(struct record_block *block)
{
    buffer_free(&block->bytes);
    free(block->bounds);
    *block = (struct record_block){0};
}

void record_unescape(struct value *cell, char **unescaped)
{
    char *start = *unescaped, *to = start;
    for (size_t i = 0; i < cell->size; i++) {
        *to++ = cell->data[i];
        i += cell->data[i] == '"';
    }
    cell->data = start;
    cell->size = (size_t)(to - start);
    *unescaped = to;
}

void records_add_tagged(struct buffer *out, const struct value *cells, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (cells[i].kind == VALUE_BYTES)
            buffer_add_text(out, "\\x");
        if (cells[i].kind == VALUE_BYTES || cells[i].kind == VALUE_NUMBER)
            buffer_add(out, cells[i].data, cells[i].size);
        else if (cells[i].kind != VALUE_NULL)
            buffer_add_quoted(out, '"', cells[i].data, cells[i].size);
        buffer_add_char(out, i + 1 < count ? ',' : '\n');
    }
}
