#include "common/os/sorter.h"

#include "common/base/memory.h"
#include "common/base/text.h"
#include "common/os/interrupt.h"
#include "common/os/spool.h"

#define BYTE_VALUES 256
#define WRITE_SIZE (256 * KIB)
#define CHUNK_SIZE (2 * MIB)
#define PREFETCH_AHEAD 8

/* A framed string in memory, with eight of its bytes as a number that orders the same way. */
struct entry {
    uint64_t prefix;
    const char *frame;
};

/* Strings lie in chunks that never move, so that growing never holds two copies. */
struct chunk {
    struct chunk *next;
    size_t used, size;
    char data[];
};

struct run {
    uint64_t start, end; /* in the spool */
};

struct lane {
    struct chunk *first, *current;
    struct entry *entries;
    size_t count, capacity, bytes;
    struct spool *spool;
    struct run *runs;
    size_t run_count;
    char keep_apart[64]; /* threads must not share a cache line */
};

struct sorter {
    size_t lane_count, lane_memory, memory;
    struct lane lanes[];
};

static size_t frame_size(const char *frame)
{
    uint32_t size;
    memcpy(&size, frame, sizeof size);
    return size;
}

static const char *frame_data(const char *frame)
{
    return frame + sizeof(uint32_t);
}

static uint64_t prefix_of(const char *data, size_t size)
{
    uint64_t prefix = 0;
    if (size >= sizeof prefix)
        memcpy(&prefix, data, sizeof prefix);
    else
        memcpy(&prefix, data, size);
#if __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
    prefix = __builtin_bswap64(prefix);
#endif
    return prefix;
}

static int compare_entries(const void *first, const void *second)
{
    const struct entry *a = first, *b = second;
    if (a->prefix != b->prefix)
        return a->prefix < b->prefix ? -1 : 1;
    return bytes_compare(frame_data(a->frame), frame_size(a->frame), frame_data(b->frame),
                         frame_size(b->frame));
}

static void insertion_sort(struct entry *entries, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        struct entry entry = entries[i];
        size_t at = i;
        for (; at && compare_entries(&entry, &entries[at - 1]) < 0; at--)
            entries[at] = entries[at - 1];
        entries[at] = entry;
    }
}

/* Radix sort in place, a byte of the prefix at a time; whole strings decide what that leaves tied. */
static void sort_entries(struct entry *entries, size_t count, int shift)
{
    if (count < 32) {
        insertion_sort(entries, count);
        return;
    }
    if (shift < 0) {
        qsort(entries, count, sizeof *entries, compare_entries);
        return;
    }
    size_t next[BYTE_VALUES], ends[BYTE_VALUES] = {0}, start = 0;
    for (size_t i = 0; i < count; i++)
        ends[(entries[i].prefix >> shift) & 0xff]++;
    for (size_t digit = 0; digit < BYTE_VALUES; digit++) {
        next[digit] = start;
        ends[digit] = start += ends[digit];
    }
    for (size_t digit = 0; digit < BYTE_VALUES; digit++) {
        /* Each sweep sends every entry it meets to its place. The swaps do not wait on one another. */
        while (next[digit] < ends[digit]) {
            for (size_t i = next[digit]; i < ends[digit]; i++) {
                struct entry entry = entries[i];
                size_t place = next[(entry.prefix >> shift) & 0xff]++;
                entries[i] = entries[place];
                entries[place] = entry;
            }
        }
    }
    start = 0;
    for (size_t digit = 0; digit < BYTE_VALUES; start = ends[digit++])
        if (ends[digit] - start > 1)
            sort_entries(entries + start, ends[digit] - start, shift - 8);
}

struct sorter *sorter_new(size_t lanes, size_t memory)
{
    struct sorter *sorter = memory_zeroed(1, sizeof *sorter + lanes * sizeof(struct lane));
    sorter->lane_count = lanes;
    sorter->memory = memory;
    sorter->lane_memory = memory / 8 * 7 / lanes; /* the rest is for the readers' windows */
    return sorter;
}

static void empty_lane(struct lane *lane)
{
    for (struct chunk *chunk = lane->first; chunk; chunk = chunk == lane->current ? NULL : chunk->next)
        chunk->used = 0;
    lane->current = lane->first;
    lane->count = lane->bytes = 0;
}

void sorter_clear(struct sorter *sorter)
{
    for (struct lane *lane = sorter->lanes; lane < sorter->lanes + sorter->lane_count; lane++) {
        empty_lane(lane);
        spool_free(lane->spool);
        lane->spool = NULL;
        lane->run_count = 0;
    }
}

void sorter_free(struct sorter *sorter)
{
    if (!sorter)
        return;
    for (struct lane *lane = sorter->lanes; lane < sorter->lanes + sorter->lane_count; lane++) {
        for (struct chunk *chunk = lane->first, *next; chunk; chunk = next) {
            next = chunk->next;
            free(chunk);
        }
        spool_free(lane->spool);
        free(lane->entries);
        free(lane->runs);
    }
    free(sorter);
}

static int spill(struct lane *lane, struct error *err)
{
    if (!lane->spool)
        lane->spool = spool_new(0);
    sort_entries(lane->entries, lane->count, 56);
    lane->runs = memory_resize(lane->runs, lane->run_count + 1, sizeof *lane->runs);
    struct run *run = &lane->runs[lane->run_count++];
    struct buffer out = {0};
    run->start = spool_size(lane->spool);
    int status = interrupt_check(err);
    for (size_t i = 0; status == 0 && i < lane->count; i++) {
        const struct entry *entry = &lane->entries[i];
        if (i + PREFETCH_AHEAD < lane->count) {
            __builtin_prefetch(entry[PREFETCH_AHEAD].frame);
            __builtin_prefetch(entry[PREFETCH_AHEAD].frame + 64);
        }
        buffer_add(&out, entry->frame, sizeof(uint32_t) + frame_size(entry->frame));
        if (out.size >= WRITE_SIZE || i + 1 == lane->count) {
            status = spool_append(lane->spool, out.data, out.size, NULL, err);
            out.size = 0;
        }
    }
    run->end = spool_size(lane->spool);
    buffer_free(&out);
    empty_lane(lane);
    return status;
}

static char *room_in_lane(struct lane *lane, size_t size, size_t lane_memory)
{
    while (!lane->current || lane->current->size - lane->current->used < size) {
        struct chunk **link = lane->current ? &lane->current->next : &lane->first;
        if (*link && (*link)->size < size) { /* replaced, so that long strings do not pile up chunks */
            struct chunk *small = *link;
            *link = small->next;
            free(small);
        }
        if (!*link || (*link)->size < size) {
            size_t usual = MIN_OF(MIN_OF(CHUNK_SIZE, lane_memory / 8), lane->bytes + 16 * KIB);
            struct chunk *chunk = memory_resize(NULL, sizeof *chunk + MAX_OF(size, usual) + BUFFER_SLACK, 1);
            *chunk = (struct chunk){.next = *link, .size = MAX_OF(size, usual)};
            *link = chunk;
        }
        lane->current = *link;
    }
    lane->current->used += size;
    return lane->current->data + lane->current->used - size;
}

int sorter_add(struct sorter *sorter, size_t lane_index, const char *data, size_t size, struct error *err)
{
    struct lane *lane = &sorter->lanes[lane_index];
    uint32_t length = (uint32_t)size;
    size_t cost = sizeof length + size + 2 * sizeof(struct entry); /* qsort may copy the entries */
    if (lane->count && lane->bytes + cost > sorter->lane_memory && spill(lane, err) != 0)
        return -1;
    if (lane->count == lane->capacity) {
        lane->capacity = lane->capacity * 2 + 64;
        lane->entries = memory_resize(lane->entries, lane->capacity, sizeof *lane->entries);
    }
    char *frame = room_in_lane(lane, sizeof length + size, sorter->lane_memory);
    memcpy(frame, &length, sizeof length);
    memcpy(frame + sizeof length, data, size);
    lane->entries[lane->count++] = (struct entry){prefix_of(data, size), frame};
    lane->bytes += cost;
    return 0;
}

void sorter_seal(struct sorter *sorter, size_t lane)
{
    sort_entries(sorter->lanes[lane].entries, sorter->lanes[lane].count, 56);
}

/* One sorted input of the merge: a spilled run, or what a lane still holds. */
struct input {
    struct spool_reader run;
    const struct entry *next, *end;
};

struct sorter_reader {
    struct input *inputs;
    struct head {
        struct entry entry;
        struct input *input;
    } * heap;
    size_t input_count, heap_size;
    bool started;
};

struct sorter_reader *sorter_read(const struct sorter *sorter)
{
    size_t most = 0;
    for (size_t i = 0; i < sorter->lane_count; i++)
        most += sorter->lanes[i].run_count + 1;
    struct sorter_reader *reader = memory_zeroed(1, sizeof *reader);
    reader->inputs = memory_zeroed(most, sizeof *reader->inputs);
    reader->heap = memory_zeroed(most, sizeof *reader->heap);
    size_t window = MAX_OF(2 * KIB, MIN_OF(64 * KIB, sorter->memory / 8 / (most + 1)));
    for (const struct lane *lane = sorter->lanes; lane < sorter->lanes + sorter->lane_count; lane++) {
        for (size_t i = 0; i < lane->run_count; i++)
            reader->inputs[reader->input_count++].run = (struct spool_reader){.spool = lane->spool,
                                                                              .offset = lane->runs[i].start,
                                                                              .end = lane->runs[i].end,
                                                                              .window_size = window};
        if (lane->count)
            reader->inputs[reader->input_count++] =
                (struct input){.next = lane->entries, .end = lane->entries + lane->count};
    }
    return reader;
}

static int advance(struct head *head, struct error *err)
{
    struct input *input = head->input;
    if (!input->run.spool) {
        if (input->next == input->end)
            return 0;
        if (input->end - input->next > PREFETCH_AHEAD)
            __builtin_prefetch(input->next[PREFETCH_AHEAD].frame);
        head->entry = *input->next++;
        return 1;
    }
    const char *data;
    size_t size;
    int step = spool_next(&input->run, &data, &size, err);
    if (step > 0)
        head->entry = (struct entry){prefix_of(data, size), data - sizeof(uint32_t)};
    return step;
}

static void sift_down(struct sorter_reader *reader, size_t at)
{
    struct head *heap = reader->heap, moving = heap[at];
    for (size_t child; (child = 2 * at + 1) < reader->heap_size; at = child) {
        child +=
            child + 1 < reader->heap_size && compare_entries(&heap[child + 1].entry, &heap[child].entry) < 0;
        if (compare_entries(&heap[child].entry, &moving.entry) >= 0)
            break;
        heap[at] = heap[child];
    }
    heap[at] = moving;
}

static int start_merge(struct sorter_reader *reader, struct error *err)
{
    reader->started = true;
    for (size_t i = 0; i < reader->input_count; i++) {
        reader->heap[reader->heap_size].input = &reader->inputs[i];
        int step = advance(&reader->heap[reader->heap_size], err);
        if (step < 0)
            return -1;
        reader->heap_size += (size_t)step;
    }
    for (size_t i = reader->heap_size / 2; i--;)
        sift_down(reader, i);
    return 0;
}

int sorter_next(struct sorter_reader *reader, const char **data, size_t *size, struct error *err)
{
    if (!reader->started) {
        if (start_merge(reader, err) != 0)
            return -1;
    } else if (reader->heap_size) {
        int step = advance(&reader->heap[0], err);
        if (step < 0)
            return -1;
        if (step == 0)
            reader->heap[0] = reader->heap[--reader->heap_size];
        if (reader->heap_size > 1)
            sift_down(reader, 0);
    }
    if (!reader->heap_size)
        return 0;
    *data = frame_data(reader->heap[0].entry.frame);
    *size = frame_size(reader->heap[0].entry.frame);
    return 1;
}

void sorter_reader_free(struct sorter_reader *reader)
{
    if (!reader)
        return;
    for (size_t i = 0; i < reader->input_count; i++)
        buffer_free(&reader->inputs[i].run.window);
    free(reader->inputs);
    free(reader->heap);
    free(reader);
}
