#include "verifier/diff/kept_rows.h"

#include "common/base/memory.h"
#include "common/os/interrupt.h"
#include "common/os/spool.h"
#include "verifier/diff/encode.h"

#include <stdatomic.h>
#include <stdlib.h>

#define ROWS_PER_PILE 16384
#define MOST_PILES ((size_t)512)
#define SMALLEST_SEGMENT (16 * KIB)
#define LARGEST_SEGMENT MIB

/* Framed rows in the spool. Each segment ends with the place of its pile's previous one, so no list grows in
 * memory. */
struct segment {
    uint64_t offset, size; /* a size of 0 stands for none */
};

struct pile {
    struct buffer rows; /* framed, and not yet spilled */
    struct segment last;
};

struct lane {
    struct pile *piles;
    struct spool *spool;
};

struct kept_rows {
    size_t lane_count, lane_memory, pile_count, segment_size;
    _Atomic size_t piles_taken;
    struct lane lanes[];
};

struct kept_rows *kept_rows_new(size_t lanes, size_t memory)
{
    struct kept_rows *kept = memory_zeroed(1, sizeof *kept + lanes * sizeof(struct lane));
    kept->lane_count = lanes;
    kept->lane_memory = memory / 2 / lanes; /* as much again is for sorting */
    return kept;
}

static void empty_lanes(struct kept_rows *kept)
{
    for (struct lane *lane = kept->lanes; lane < kept->lanes + kept->lane_count; lane++) {
        for (size_t i = 0; i < kept->pile_count; i++)
            buffer_free(&lane->piles[i].rows);
        free(lane->piles);
        spool_free(lane->spool);
        *lane = (struct lane){0};
    }
}

void kept_rows_free(struct kept_rows *kept)
{
    if (kept)
        empty_lanes(kept);
    free(kept);
}

void kept_rows_expect(struct kept_rows *kept, uint64_t rows)
{
    empty_lanes(kept);
    size_t wanted = MAX_OF((size_t)(rows / ROWS_PER_PILE), kept->lane_count);
    size_t most = MIN_OF(kept->lane_memory / SMALLEST_SEGMENT, MOST_PILES);
    for (kept->pile_count = 1; kept->pile_count < wanted && 2 * kept->pile_count <= most;)
        kept->pile_count *= 2;
    kept->segment_size = kept->lane_memory / kept->pile_count;
    kept->piles_taken = 0;
    for (struct lane *lane = kept->lanes; lane < kept->lanes + kept->lane_count; lane++)
        lane->piles = memory_zeroed(kept->pile_count, sizeof *lane->piles);
}

static int spill(struct lane *lane, struct pile *pile, struct error *err)
{
    if (!lane->spool)
        lane->spool = spool_new(0);
    buffer_add(&pile->rows, &pile->last, sizeof pile->last);
    pile->last.size = pile->rows.size;
    pile->rows.size = 0;
    return spool_append(lane->spool, pile->rows.data, pile->last.size, &pile->last.offset, err);
}

int kept_rows_add(struct kept_rows *kept, size_t lane_index, const char *data, size_t size, struct error *err)
{
    struct lane *lane = &kept->lanes[lane_index];
    /* By the end of the hash, since the sort starts at its beginning. */
    struct pile *pile = &lane->piles[eight_at(data) >> 48 & (kept->pile_count - 1)];
    size_t room = size + sizeof(uint32_t) + sizeof pile->last;
    /* Once anything has spilled, memory saves nothing, and segments are read back whole. */
    size_t most = lane->spool ? MIN_OF(kept->segment_size, LARGEST_SEGMENT) : kept->segment_size;
    if (UNLIKELY(pile->rows.size + room > most) && pile->rows.size && spill(lane, pile, err) != 0)
        return -1;
    spool_frame(&pile->rows, data, size);
    __builtin_prefetch(pile->rows.data + pile->rows.size + 64, 1);
    if (size <= kept->segment_size)
        return 0;
    /* Or every pile could come to hold one long row. */
    int status = spill(lane, pile, err);
    buffer_free(&pile->rows);
    return status;
}

static int sort_rows(struct sorter *sorter, const char *framed, size_t size, struct error *err)
{
    for (size_t at = 0; at < size;) {
        const char *row;
        size_t row_size;
        at = spool_unframe(framed, at, &row, &row_size);
        if (sorter_add(sorter, 0, row, row_size, err) != 0)
            return -1;
    }
    return 0;
}

static int gather(struct kept_reader *reader, const struct lane *lane, struct pile *pile, struct error *err)
{
    if (sort_rows(reader->sorter, pile->rows.data, pile->rows.size, err) != 0)
        return -1;
    buffer_free(&pile->rows);
    for (struct segment segment = pile->last; segment.size;) {
        char *data = buffer_room(&reader->segment, segment.size);
        size_t size_of_rows = segment.size - sizeof segment;
        if (interrupt_check(err) != 0 ||
            spool_read(lane->spool, segment.offset, data, segment.size, err) != 0 ||
            sort_rows(reader->sorter, data, size_of_rows, err) != 0)
            return -1;
        memcpy(&segment, data + size_of_rows, sizeof segment);
    }
    return 0;
}

/* Returns 1, or 0 if none is left, or -1. */
static int take_pile(struct kept_reader *reader, struct error *err)
{
    struct kept_rows *kept = reader->kept;
    size_t index = kept->piles_taken++;
    sorter_reader_free(reader->pile);
    reader->pile = NULL;
    if (index >= kept->pile_count)
        return 0;
    if (!reader->sorter)
        reader->sorter = sorter_new(1, kept->lane_memory);
    sorter_clear(reader->sorter);
    for (const struct lane *lane = kept->lanes; lane < kept->lanes + kept->lane_count; lane++)
        if (gather(reader, lane, &lane->piles[index], err) != 0)
            return -1;
    sorter_seal(reader->sorter, 0);
    reader->pile = sorter_read(reader->sorter);
    return 1;
}

int kept_rows_next(struct kept_reader *reader, const char **data, size_t *size, struct error *err)
{
    int step;
    while ((step = reader->pile ? sorter_next(reader->pile, data, size, err) : 0) == 0)
        if ((step = take_pile(reader, err)) <= 0)
            break;
    return step;
}

void kept_reader_free(struct kept_reader *reader)
{
    sorter_reader_free(reader->pile);
    sorter_free(reader->sorter);
    buffer_free(&reader->segment);
}
