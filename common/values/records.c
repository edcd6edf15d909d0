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
    size_t cells, records, quoted_lines;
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

ALWAYS_INLINE void write_positions_portable(uint32_t *out, uint32_t base, uint64_t bits)
{
    do {
        bits = write_eight(out, base, bits);
        out += 8;
    } while (bits);
}

/* The steps that each instruction set does its own way. */
struct kernel {
    struct masks (*classify)(const char *data, char delimiter);
    uint64_t (*running_xor)(uint64_t bits);
    void (*write_positions)(uint32_t *out, uint32_t base, uint64_t bits); /* and up to eight more */
};

struct slice {
    const char *data;
    size_t from, to;
    char delimiter;
    uint32_t *ends;
};

/* Takes the bytes inside quotes out of the delimiters and the feeds, and checks the quotes and the returns.
 */
ALWAYS_INLINE void heed_quotes(struct kernel kernel, struct masks *masks, uint64_t real, struct scan *scan)
{
    uint64_t inside = kernel.running_xor(masks->quotes) ^ scan->inside;
    uint64_t opens = masks->quotes & inside, closes = masks->quotes & ~inside;
    uint64_t returns = masks->returns & ~inside, after_close = closes << 1 | scan->after_close;
    scan->quoted_lines += (size_t)__builtin_popcountll(masks->feeds & inside);
    masks->feeds &= ~inside;
    masks->delimiters &= ~inside;
    uint64_t separators = masks->delimiters | masks->feeds;
    scan->unclean |= real & ((opens & ~(separators << 1 | scan->after_separator | after_close)) |
                             (after_close & ~(separators | returns | opens)) |
                             ((returns << 1 | scan->after_return) & ~masks->feeds));
    scan->escapes |= opens & after_close;
    scan->inside = 0 - (inside >> 63);
    scan->after_close = closes >> 63;
    scan->after_return = returns >> 63;
}

ALWAYS_INLINE void scan_slice(struct kernel kernel, struct slice slice, struct scan *state)
{
    struct scan scan = *state;
    uint64_t all_separators[SLICE_SIZE / 64], *found = all_separators;
    uint64_t needs_care = scan.inside | scan.after_close | scan.after_return;
    for (size_t at = slice.from; at < slice.to; at += 64) {
        struct masks masks;
        uint64_t real = UINT64_MAX;
        if (UNLIKELY(slice.to - at < 64)) {
            char tail[64];
            memset(tail, 'x', sizeof tail);
            memcpy(tail, slice.data + at, slice.to - at);
            real >>= 64 - (slice.to - at);
            masks = kernel.classify(tail, slice.delimiter);
            masks.delimiters &= real;
        } else {
            masks = kernel.classify(slice.data + at, slice.delimiter);
        }
        /* Once it is needed it stays on for the slice, or the branch would often be guessed wrong. */
        needs_care |= masks.quotes | masks.returns;
        if (needs_care)
            heed_quotes(kernel, &masks, real, &scan);
        uint64_t separators = masks.delimiters | masks.feeds;
        scan.high |= masks.high;
        scan.after_separator = separators >> 63;
        scan.records += (size_t)__builtin_popcountll(masks.feeds);
        *found++ = separators;
    }
    /* In a loop of its own: a store whose place is known late can hold up the loads after it. */
    for (const uint64_t *separators = all_separators; separators < found; separators++) {
        size_t at = slice.from + 64 * (size_t)(separators - all_separators);
        uint64_t bits = *separators;
        uint32_t *out = slice.ends + scan.cells;
        scan.cells += (size_t)__builtin_popcountll(bits);
        kernel.write_positions(out, (uint32_t)at, bits);
    }
    *state = scan;
}

static void scan_portable(struct slice slice, struct scan *scan)
{
    scan_slice((struct kernel){classify_portable, running_xor, write_positions_portable}, slice, scan);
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

static void scan_sse2(struct slice slice, struct scan *scan)
{
    scan_slice((struct kernel){classify_sse2, running_xor, write_positions_portable}, slice, scan);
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

/* For each value of a byte, the places of its bits that are set, one in each byte. */
static uint64_t places_of_bits[256];

__attribute__((constructor)) static void list_places_of_bits(void)
{
    for (unsigned byte = 1; byte < COUNT_OF(places_of_bits); byte++)
        places_of_bits[byte] = places_of_bits[byte & (byte - 1)] << 8 | (uint64_t)__builtin_ctz(byte);
}

/* Takes as long however many there are, which saves a branch that no processor could guess. */
WITH_AVX2 static inline void write_positions_avx2(uint32_t *out, uint32_t base, uint64_t bits)
{
    __m256i bases = _mm256_set1_epi32((int)base);
#pragma GCC unroll 8
    for (int part = 0; part < 8; part++) {
        unsigned byte = bits >> 8 * part & 0xff;
        __m256i places =
            _mm256_cvtepu8_epi32(_mm_loadl_epi64((const __m128i *)(const void *)&places_of_bits[byte]));
        _mm256_storeu_si256((__m256i *)(void *)out, _mm256_add_epi32(places, bases));
        bases = _mm256_add_epi32(bases, _mm256_set1_epi32(8));
        out += __builtin_popcount(byte);
    }
}

WITH_AVX2 static void scan_avx2(struct slice slice, struct scan *scan)
{
    scan_slice((struct kernel){classify_avx2, running_xor_avx2, write_positions_avx2}, slice, scan);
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
        const struct slice slice = {data, from, to, format->delimiter, block->bounds + 1};
        if (kernel == KERNEL_AVX2)
            scan_avx2(slice, &scan);
        else if (kernel == KERNEL_SSE2)
            scan_sse2(slice, &scan);
        else
            scan_portable(slice, &scan);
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
    block->lines = block->count ? scan.records + scan.quoted_lines : 0;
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
