#include "verifier/diff/group.h"

#include "common/os/interrupt.h"

void group_free(struct group *group)
{
    buffer_free(&group->key);
    buffer_free(&group->recent);
    spool_free(group->earlier);
}

void group_restart(struct group *group, const char *data, size_t key_count)
{
    const char *end = data + KEPT_HEADER;
    struct value cell;
    for (size_t i = 0; i < key_count; i++)
        end = decode_cell(end, &cell);
    group->counts[INCREMENTAL] = group->counts[REBUILD] = 0;
    group->key.size = group->recent.size = 0;
    buffer_add(&group->key, data, (size_t)(end - data));
    spool_free(group->earlier);
    group->earlier = NULL;
}

int group_add(struct group *group, const char *data, size_t size, struct error *err)
{
    /* Two rows always stay in memory, so that the commonest comparison can see both at once. */
    if (UNLIKELY(group->recent.size > group->memory_cap) &&
        group->counts[INCREMENTAL] + group->counts[REBUILD] > 1) {
        if (!group->earlier)
            group->earlier = spool_new(0);
        if (interrupt_check(err) != 0 ||
            spool_append(group->earlier, group->recent.data, group->recent.size, NULL, err) != 0)
            return -1;
        group->recent.size = 0;
    }
    spool_frame(&group->recent, data, size);
    group->counts[(enum side)data[size - 1]]++;
    return 0;
}

int group_next(struct group_reader *reader, struct kept_row *row, struct error *err)
{
    const struct buffer *recent = &reader->group->recent;
    const char *data = NULL;
    size_t size = 0;
    int step = reader->earlier.spool ? spool_next(&reader->earlier, &data, &size, err) : 0;
    if (step == 0 && reader->at < recent->size) {
        reader->at = spool_unframe(recent->data, reader->at, &data, &size);
        step = 1;
    }
    if (step > 0)
        *row = kept_row_read(data, size);
    return step;
}

void group_reader_free(struct group_reader *reader)
{
    if (reader->earlier.spool)
        buffer_free(&reader->earlier.window);
}

int group_each_distinct(const struct group *group,
                        bool (*visit)(void *context, const struct buffer *cells,
                                      const uint64_t counts[SIDES]),
                        void *context, struct error *err)
{
    struct group_reader reader = group_read(group);
    struct buffer cells = {0};
    struct kept_row row;
    uint64_t counts[SIDES] = {0, 0};
    int step;
    while ((step = group_next(&reader, &row, err)) >= 0) {
        bool any = counts[INCREMENTAL] || counts[REBUILD];
        if (step == 0 || !any || bytes_compare(row.cells, row.size, cells.data, cells.size) != 0) {
            if ((any && !visit(context, &cells, counts)) || step == 0)
                break;
            counts[INCREMENTAL] = counts[REBUILD] = cells.size = 0;
            buffer_add(&cells, row.cells, row.size);
        }
        counts[row.side]++;
    }
    buffer_free(&cells);
    group_reader_free(&reader);
    return step < 0 ? -1 : 0;
}
