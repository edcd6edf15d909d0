/* A row's bucket and hash, which must be those that pushdown_sql.c has the engine compute.
 *
 * What is hashed is the salt and then each cell, the key's first, with a comma before each. Text is its size
 * in bytes, a comma and itself; a NULL there has the size -1. No other value can hold a comma, and a NULL
 * there is empty. A streamed cell that no engine's column could hold starts with "!". */
#include "verifier/diff/pushdown.h"

#include <inttypes.h>
#include <math.h>
#include <md5.h>
#include <stdlib.h>

#define DATE_SIZE 10

static void add_counted(struct buffer *out, const struct value *cell)
{
    char digits[24], *first = digits + sizeof digits;
    *--first = ',';
    for (size_t size = cell->size; size || *first == ','; size /= 10)
        *--first = (char)('0' + size % 10);
    buffer_add(out, first, (size_t)(digits + sizeof digits - first));
    buffer_add(out, cell->data, cell->size);
}

/* False if the number is not the shortest decimal of any such float. */
static bool add_float(struct row_hasher *hasher, const struct value *cell, bool single)
{
    if (cell->data[0] == 'N') {
        buffer_add_text(&hasher->text, "NaN");
        return true;
    }
    hasher->number.size = 0;
    buffer_add(&hasher->number, cell->data, cell->size);
    union {
        float value;
        uint32_t bits;
    } narrow = {single ? strtof(buffer_text(&hasher->number), NULL) : 0};
    union {
        double value;
        uint64_t bits;
    } wide = {single ? narrow.value : number_to_double(cell->data, cell->size)};
    hasher->number.size = 0;
    number_from_float(wide.value, single, &hasher->number);
    if (!value_equal(cell, &(struct value){hasher->number.data, hasher->number.size, VALUE_NUMBER}))
        return false;
    if (single)
        buffer_printf(&hasher->text, "%08" PRIx64, (uint64_t)narrow.bits);
    else
        buffer_printf(&hasher->text, "%016" PRIx64, wide.bits);
    return true;
}

/* False, having added nothing, if the cell has no such form. */
static bool add_in_form(struct row_hasher *hasher, enum common_form form, const struct value *cell)
{
    static const enum value_kind kinds[] = {
        [FORM_DECIMAL] = VALUE_NUMBER,  [FORM_DOUBLE] = VALUE_NUMBER,     [FORM_REAL] = VALUE_NUMBER,
        [FORM_BOOLEAN] = VALUE_BOOLEAN, [FORM_INSTANT] = VALUE_TIMESTAMP, [FORM_TIME] = VALUE_TIME,
        [FORM_BYTES] = VALUE_BYTES,     [FORM_TEXT] = VALUE_TEXT};
    struct buffer *out = &hasher->text;
    if (cell->kind == VALUE_NULL) {
        buffer_add_text(out, form == FORM_TEXT ? "-1," : "");
        return true;
    }
    if (cell->kind != kinds[form])
        return false;
    if (form == FORM_TEXT) {
        add_counted(out, cell);
        return true;
    }
    if (form == FORM_BYTES)
        buffer_add_char(out, 'x');
    if (form != FORM_DOUBLE && form != FORM_REAL)
        buffer_add(out, cell->data, cell->size);
    else if (!add_float(hasher, cell, form == FORM_REAL))
        return false;
    if (form == FORM_INSTANT && cell->size == DATE_SIZE)
        buffer_add_text(out, " 00:00:00");
    return true;
}

static void add_cell(struct row_hasher *hasher, size_t column, const struct value *cell)
{
    buffer_add_char(&hasher->text, ',');
    if (add_in_form(hasher, hasher->hashing->columns[column].form, cell))
        return;
    buffer_printf(&hasher->text, "!%d!", (int)cell->kind);
    add_counted(&hasher->text, cell);
}

static void start_text(struct row_hasher *hasher)
{
    hasher->text.size = 0;
    buffer_add(&hasher->text, FIXED_SALT, SALT_SIZE);
}

static uint64_t hash_text(struct row_hasher *hasher)
{
    struct buffer *text = &hasher->text;
    if (hasher->hashing->hash == HASH_XXHASH64)
        return XXH64(buffer_text(text), text->size, 0);
    MD5_CTX context;
    uint8_t digest[MD5_DIGEST_LENGTH];
    MD5Init(&context);
    MD5Update(&context, (const uint8_t *)text->data, text->size);
    MD5Final(digest, &context);
    return (uint64_t)bytes_big_endian(digest) << 32 | bytes_big_endian(digest + 4);
}

/* Any that is no integer is on the streamed side alone, so its bucket does not matter. */
static uint64_t integer_remainder(const struct value *cell, size_t divisor)
{
    uint64_t remainder = 0;
    for (size_t i = 0; cell->kind == VALUE_NUMBER && i < cell->size; i++)
        if (is_digit(cell->data[i]))
            remainder = (remainder * 10 + (uint64_t)(cell->data[i] - '0')) % divisor;
    return remainder;
}

uint64_t hash_remainder(uint64_t hash, uint64_t divisor)
{
    return (hash >> 63 ? 0 - hash : hash) % divisor;
}

/* Once the text holds the bucketing's cells, of which `last` is the last. */
static size_t bucket_of_text(struct row_hasher *hasher, const struct bucketing *bucketing,
                             const struct value *last)
{
    if (bucketing->is_integer)
        return integer_remainder(last, bucketing->count);
    return hash_remainder(hash_text(hasher), bucketing->count);
}

/* Makes the cell canonical. The rows that agree are never seen side by side, so any respelled cell is noted.
 */
static int read_cell(const struct hashing *hashing, struct row_view *view, size_t column, struct value *cell,
                     struct error *err)
{
    const struct planned_cell *planned = &hashing->engine->plan.cells[view->side][column];
    const struct value text = *cell;
    if (encoder_read(&view->encoder, planned, cell, err) != 0)
        return -1;
    if (!planned->watch || hashing->pushed[view->side])
        return 0;
    view->encoder.respelling_count = 0;
    encoder_note_respelling(&view->encoder, planned, column, &(struct respelled_cell){text, *cell});
    if (view->encoder.respelling_count)
        hashing->engine->respelled[column] = 1;
    return 0;
}

int row_hasher_hash(struct row_hasher *hasher, struct row_view *view, struct hashed_row *out,
                    struct error *err)
{
    const struct hashing *hashing = hasher->hashing;
    const struct plan *plan = &hashing->engine->plan;
    char *unescaped = view->encoder.unescaped.data;
    start_text(hasher);
    if (!plan->key_count)
        out->bucket = (uint32_t)hash_remainder(hash_text(hasher), hashing->by_key.count);
    for (size_t i = 0; i < plan->count; i++) {
        struct value cell = record_cell(view->format, &view->block, view->row,
                                        plan->cells[view->side][i].position, &unescaped);
        if (!hashing->columns[i].as_delivered && read_cell(hashing, view, i, &cell, err) != 0)
            return -1;
        add_cell(hasher, i, &cell);
        if (i + 1 == plan->key_count)
            out->bucket = (uint32_t)bucket_of_text(hasher, &hashing->by_key, &cell);
    }
    memcpy(hasher->text.data, hashing->salt, SALT_SIZE);
    out->hash = hash_text(hasher);
    return 0;
}

uint64_t row_hasher_digest(struct row_hasher *hasher, const struct value *cells)
{
    start_text(hasher);
    LIST_EACH (column, &hasher->hashing->canonical_columns)
        add_cell(hasher, *column, &cells[*column]);
    return hash_text(hasher);
}

/* A value from elsewhere, such as a record or another result, as a cell of that column. */
static struct value as_cell_of(struct row_hasher *hasher, size_t column, struct value value)
{
    const struct reading *reading = &hasher->hashing->engine->plan.cells[INCREMENTAL][column].reading;
    struct error too_long; /* then it matches no row */
    if (value.kind == VALUE_NULL || value.kind == VALUE_BYTES)
        return value;
    value.kind = VALUE_TEXT;
    value_canonical(reading, &value, &hasher->scratch, &too_long);
    return value;
}

size_t row_hasher_bucket(struct row_hasher *hasher, const struct bucketing *bucketing,
                         const struct value *cells)
{
    struct value cell = {0};
    start_text(hasher);
    for (size_t i = 0; i < bucketing->columns.count; i++) {
        cell = as_cell_of(hasher, bucketing->columns.items[i], cells[i]);
        add_cell(hasher, bucketing->columns.items[i], &cell);
    }
    return bucket_of_text(hasher, bucketing, &cell);
}

void row_hasher_free(struct row_hasher *hasher)
{
    buffer_free(&hasher->text);
    buffer_free(&hasher->number);
    value_scratch_free(&hasher->scratch);
}

int pushdown_read_text(const struct hashing *hashing, size_t column, struct value *cell,
                       struct value_scratch *scratch, struct error *err)
{
    if (cell->kind != VALUE_NULL && cell->size && hashing->columns[column].form == FORM_BYTES) {
        *cell = (struct value){cell->data + strlen("x"), cell->size - strlen("x"), VALUE_BYTES};
        return 0;
    }
    return value_canonical(&hashing->engine->plan.cells[INCREMENTAL][column].reading, cell, scratch, err);
}

uint64_t wrapped_integer(const struct value *cell)
{
    uint64_t magnitude = 0;
    bool negative = cell->size && cell->data[0] == '-';
    for (size_t i = negative; i < cell->size; i++)
        magnitude = magnitude * 10 + (uint64_t)(cell->data[i] - '0');
    return negative ? 0 - magnitude : magnitude;
}
