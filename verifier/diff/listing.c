#include "verifier/diff/listing.h"

#include "common/base/memory.h"
#include "common/os/interrupt.h"

/* An entry is the key in order, the side, the cells, and then this. */
struct trailer {
    uint32_t order_size;
    uint16_t kind, set_aside;
};

int listing_add(struct sorter *listing, size_t lane, struct buffer *order, const struct group *group,
                enum diff_kind kind, unsigned set_aside, struct error *err)
{
    struct group_reader reader = group_read(group);
    struct trailer trailer = {(uint32_t)order->size, (uint16_t)kind, (uint16_t)set_aside};
    struct kept_row row;
    int step;
    while ((step = group_next(&reader, &row, err)) > 0) {
        order->size = trailer.order_size;
        buffer_add_char(order, (char)row.side);
        buffer_add(order, row.cells, row.size);
        buffer_add(order, &trailer, sizeof trailer);
        if ((step = sorter_add(listing, lane, order->data, order->size, err)) != 0)
            break;
    }
    group_reader_free(&reader);
    return step;
}

int listing_deliver(const struct sorter *listing, const struct diff_options *options,
                    const struct diff_result *result, struct error *err)
{
    struct sorter_reader *reader = sorter_read(listing);
    struct value *cells = memory_zeroed(result->column_count, sizeof *cells);
    struct buffer key = {0};
    const char *data;
    size_t size;
    int step;
    for (bool first = true; (step = sorter_next(reader, &data, &size, err)) > 0; first = false) {
        struct trailer trailer;
        memcpy(&trailer, data + size - sizeof trailer, sizeof trailer);
        struct diff_row row = {
            .kind = (enum diff_kind)trailer.kind,
            .side = (enum side)data[trailer.order_size],
            .starts_key = first || bytes_compare(data, trailer.order_size, key.data, key.size) != 0,
            .cells = cells,
            .set_aside = trailer.set_aside,
        };
        key.size = 0;
        buffer_add(&key, data, trailer.order_size);
        decode_cells(data + trailer.order_size + 1, cells, result->column_count);
        if ((step = interrupt_check(err)) != 0 ||
            (step = options->on_row(options->context, result, &row, err)) != 0)
            break;
    }
    buffer_free(&key);
    free(cells);
    sorter_reader_free(reader);
    return step;
}
