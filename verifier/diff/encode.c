#include "verifier/diff/encode.h"

#include "common/base/memory.h"

#define SHORT_COPY 32

void encoder_start(struct encoder *encoder, const struct plan *plan, uint64_t seed)
{
    *encoder = (struct encoder){
        .plan = plan, .seed = seed, .respellings = memory_zeroed(plan->count, sizeof(struct respelling))};
}

void encoder_free(struct encoder *encoder)
{
    buffer_free(&encoder->row);
    buffer_free(&encoder->unescaped);
    value_scratch_free(&encoder->scratch);
    free(encoder->respellings);
}

void encoder_fit(struct encoder *encoder, const struct record_block *block)
{
    encoder->row.size = 0;
    buffer_room(&encoder->row, KEPT_HEADER + record_room(block) + encoder->plan->count * CELL_HEADER_MOST);
    buffer_room(&encoder->unescaped, record_room(block));
}

int encoder_read_slowly(struct encoder *encoder, const struct planned_cell *planned, struct value *cell,
                        struct error *err)
{
    const char *text = cell->data;
    if (value_canonical(&planned->reading, cell, &encoder->scratch, err) != 0)
        return -1;
    if (cell->kind == VALUE_NULL)
        *cell = (struct value){text, 0, VALUE_NULL};
    return cell->size <= 4 * LIMIT_RECORD_BYTES ? 0 : records_too_long(err);
}

static bool may_be_code(const struct value *text)
{
    const char *digits = text->data + (*text->data == '-'), *end = text->data + text->size;
    if (*digits == '+' || (end - digits > 1 && digits[0] == '0' && is_digit(digits[1])))
        return true;
    const char *after = digits;
    while (after < end && is_digit(*after))
        after++;
    return end - after > 1 && to_lower(after[0]) == 'e' && is_digit(after[1]);
}

void encoder_note_respelling(struct encoder *encoder, const struct planned_cell *planned, size_t column,
                             const struct respelled_cell *respelled)
{
    struct value text = respelled->text, cell = respelled->canonical;
    if (cell.kind == VALUE_TEXT || cell.kind == VALUE_NULL)
        return;
    if (planned->reading.trim)
        text_trim(&text.data, &text.size);
    if (planned->watch & WATCH_GROUPING)
        encoder->met_grouping |=
            cell.kind == VALUE_NUMBER && text.size > 4 && text.data[text.size - 4] == '.';
    bool watched = (planned->watch & WATCH_ALL) || ((planned->watch & WATCH_CODES) && may_be_code(&text));
    if (watched && bytes_compare(text.data, text.size, cell.data, cell.size) != 0)
        encoder->respellings[encoder->respelling_count++] = (struct respelling){
            (uint32_t)column, (uint32_t)XXH3_64bits_withSeed(text.data, text.size, encoder->seed) | 1};
}

uint64_t spread_add_number(uint64_t hash, const struct value *cell)
{
    bool is_negative = cell->size && *cell->data == '-', is_integer = cell->kind == VALUE_NUMBER;
    int64_t number = 0;
    for (size_t i = is_negative; is_integer && i < cell->size; i++) {
        int digit = cell->data[i] - '0';
        is_integer = is_digit(cell->data[i]) && !__builtin_mul_overflow(number, 10, &number) &&
                     !__builtin_add_overflow(number, is_negative ? -digit : digit, &number);
    }
    return is_integer ? spread_add_integer(hash, number) : spread_add(hash, cell);
}

int encode_row(struct encoder *encoder, enum side side, const struct record_format *shared_format,
               const struct record_block *shared_block, size_t row, size_t start, struct error *err)
{
    /* Local copies, which the compiler knows that writing the row cannot change. */
    const struct record_format format = *shared_format;
    const struct record_block block = *shared_block;
    const struct planned_cell *planned = encoder->plan->cells[side];
    const size_t count = encoder->plan->count, key_count = encoder->plan->key_count;
    char *out = encoder->row.data + start, *unescaped = encoder->unescaped.data;
    uint64_t hash = encoder->seed;
    encoder->respelling_count = 0;
    for (size_t i = 0; i < count; i++, planned++) {
        struct value text = record_cell(&format, &block, row, planned->position, &unescaped), cell = text;
        if (encoder_read(encoder, planned, &cell, err) != 0)
            return -1;
        if (UNLIKELY(cell.size != text.size || cell.data != text.data)) {
            /* A code never starts with its canonical form. */
            if (cell.data == text.data ? planned->watch & ~WATCH_CODES : planned->watch)
                encoder_note_respelling(
                    encoder, planned, i,
                    &(struct respelled_cell){{text.data, text.size}, {cell.data, cell.size, cell.kind}});
            if (cell.size > text.size) {
                encoder->row.size = (size_t)(out - encoder->row.data);
                out = buffer_room(&encoder->row, cell.size + record_room(&block) + count * CELL_HEADER_MOST);
            }
        }
        if (i < key_count)
            hash = planned->hashes_integers ? spread_add_number(hash, &cell) : spread_add(hash, &cell);

        *out++ = (char)cell.kind;
        *out++ = (char)MIN_OF(cell.size, LONG_CELL);
        if (cell.size <= SHORT_COPY) { /* every buffer has slack for the overrun */
            memcpy(out, cell.data, SHORT_COPY);
        } else {
            uint32_t size = (uint32_t)cell.size;
            memcpy(out, &size, sizeof size);
            out += size >= LONG_CELL ? sizeof size : 0;
            memcpy(out, cell.data, size);
        }
        out += cell.size;
    }
    encoder->row.size = (size_t)(out - encoder->row.data);
    encoder->key_hash = hash;
    return encoder->row.size <= 8 * LIMIT_RECORD_BYTES ? 0 : records_too_long(err);
}

void encoder_finish_kept(struct encoder *encoder, enum side side)
{
    uint16_t count = (uint16_t)encoder->respelling_count;
    /* Rows were kept by some bits of this hash, so it is mixed again to spread them evenly. */
    uint64_t order = (encoder->key_hash ^ encoder->key_hash >> 32) * 0x9e3779b97f4a7c15U;
    order ^= order >> 32;
    memcpy(encoder->row.data, &order, sizeof order);
    buffer_add(&encoder->row, encoder->respellings, count * sizeof(struct respelling));
    buffer_add(&encoder->row, &count, sizeof count);
    buffer_add_char(&encoder->row, (char)side);
}
