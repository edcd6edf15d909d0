/* The rows of a repair, as literals. */
#include "verifier/explain/repair/plan.h"

#include <math.h>

#define DIGITS_THAT_SURVIVE 15
#define TOO_SMALL_TO_PARSE 1e-280 /* SQLite's own reading of a number loses digits below this */
#define LONGEST_DECIMAL 67        /* MariaDB cuts a longer literal short, unless it has an exponent */

static bool is_plain_text(const struct value *text)
{
    for (size_t i = 0; i < text->size; i++)
        if ((unsigned char)text->data[i] < ' ' || text->data[i] == '\\')
            return false;
    return utf8_valid_prefix(text->data, text->size) == text->size;
}

static void add_number(struct buffer *out, const struct dialect *dialect, const struct value *number)
{
    const struct script_dialect *script = dialect->script;
    bool is_whole = number_is_finite(number->data, number->size) && !memchr(number->data, '.', number->size);
    double nearest = number_to_double(number->data, number->size);
    if (script->quoted_numbers || isnan(nearest))
        sql_add_string(out, dialect, number->data, number->size);
    else if (script->infinity && isinf(nearest))
        buffer_printf(out, "%s%s", nearest < 0 ? "-" : "", script->infinity);
    else if (script->infinity && nearest != 0 && fabs(nearest) < TOO_SMALL_TO_PARSE)
        buffer_printf(out, "%.20e / %.0f", nearest * 0x1p62, 0x1p62);
    else if (script->infinity && number->size > DIGITS_THAT_SURVIVE && (!is_whole || fabs(nearest) > 0x1p63))
        buffer_printf(out, "%.20e", nearest);
    else if (number->size > LONGEST_DECIMAL)
        buffer_printf(out, "%.16e", nearest);
    else
        sql_add_value(out, dialect, number);
}

static void add_literal(struct buffer *out, const struct dialect *dialect, const struct value *value)
{
    if (value->kind == VALUE_BOOLEAN) {
        add_number(out, dialect, &(struct value){*value->data == 't' ? "1" : "0", 1, VALUE_NUMBER});
    } else if (value->kind == VALUE_NUMBER) {
        add_number(out, dialect, value);
    } else if (value->kind != VALUE_NULL && dialect->script->text_before && !is_plain_text(value)) {
        buffer_add_text(out, dialect->script->text_before);
        buffer_add_hex(out, value->data, value->size);
        buffer_add_text(out, dialect->script->text_after);
    } else {
        sql_add_value(out, dialect, value);
    }
}

static bool is_digits(const struct value *text)
{
    return text->kind == VALUE_TEXT && text->size && strspn(text->data, "0123456789") == text->size;
}

/* Where a string and a number mean different things: '1' is 49 to a BIT, and 2 is a position to an ENUM. */
static void add_typed(struct buffer *out, const struct repair *repair, const struct column *own,
                      const struct value *cell)
{
    struct value typed = *cell;
    if (own->typing == TYPING_FIRM && own->type == TYPE_NUMBER && is_digits(cell))
        typed.kind = VALUE_NUMBER;
    else if (own->typing == TYPING_FIRM && own->type == TYPE_TEXT && cell->kind == VALUE_NUMBER)
        typed.kind = VALUE_TEXT;
    add_literal(out, repair->dialect, &typed);
    if (own->type == TYPE_JSON && repair->dialect->script->json_after)
        buffer_add_text(out, repair->dialect->script->json_after);
}

static void add_cell(struct buffer *out, const struct repair *repair, const struct repair_column *column,
                     const struct value *cell)
{
    add_typed(out, repair, repair_source_column(repair, column, INCREMENTAL), cell);
}

const char *repair_literal(const struct repair *repair, const struct column *column, const struct value *cell)
{
    struct buffer literal = {0};
    add_typed(&literal, repair, column, cell);
    return arena_take(repair->arena, &literal);
}

/* As it was spelled where the table takes that as meant, and otherwise in canonical form. */
const struct value *repair_right_cell(const struct repair *repair, const struct repair_column *column,
                                      const struct stored_row *right)
{
    const struct column *own = repair_source_column(repair, column, INCREMENTAL),
                        *other = repair_source_column(repair, column, REBUILD);
    const struct value *original = &right->original[column->positions[REBUILD]];
    if (column->compared == NOT_FOUND || column->through)
        return original;
    const struct value *canonical = &right->canonical[column->compared];
    if (canonical->kind == VALUE_NULL) /* it may be empty text */
        return column->declared->nullable ? canonical : original;
    bool both_loose = own->typing == TYPING_LOOSE && other->typing == TYPING_LOOSE;
    bool as_spelled = canonical->kind == VALUE_TEXT || canonical->kind == VALUE_JSON || both_loose ||
                      own->type == TYPE_TEXT;
    return as_spelled && original->kind != VALUE_NULL ? original : canonical;
}

static void add_right_cell(struct buffer *out, const struct repair *repair,
                           const struct repair_column *column, const struct stored_row *right)
{
    const struct value *value = repair_right_cell(repair, column, right);
    if (column->through && value->kind != VALUE_NULL)
        buffer_add_text(out, repair_lookup(repair, column, value));
    else if (value->kind == VALUE_TIMESTAMP && column->declared->zoned && is_digit(*value->data))
        buffer_printf(out, "'%s%s+00'", value->data, strchr(value->data, ' ') ? "" : " 00:00:00");
    else
        add_cell(out, repair, column, value);
}

const char *repair_right_literal(const struct repair *repair, const struct repair_column *column,
                                 const struct stored_row *right)
{
    struct buffer literal = {0};
    add_right_cell(&literal, repair, column, right);
    return arena_take(repair->arena, &literal);
}

void repair_add_old_row(struct buffer *out, const struct repair *repair, const struct repair_row *row)
{
    LIST_EACH (column, &repair->columns) {
        buffer_add_text(out, ", ");
        add_cell(out, repair, column, &row->old->original[column->positions[INCREMENTAL]]);
    }
}

void repair_add_new_row(struct buffer *out, const struct repair *repair, const struct repair_row *row)
{
    LIST_EACH (column, &repair->columns) {
        buffer_add_text(out, ", ");
        if (row_takes(row, column))
            add_right_cell(out, repair, column, row->right);
        else if (row->old)
            add_cell(out, repair, column, &row->old->original[column->positions[INCREMENTAL]]);
        else if (column->is_counted_on)
            buffer_printf(out, "(SELECT coalesce(max(%s), 0) + %zu FROM %s)", column->name,
                          row->place_among_new, repair->table.full_name);
        else if (column->supplied) /* only a time can be made up */
            buffer_add_text(out, "CURRENT_TIMESTAMP");
        else if (column->declared->strict_type) /* a NULL that has the type already is not checked */
            buffer_printf(out, "(SELECT %s FROM %s WHERE 1 = 0)", column->name, repair->table.full_name);
        else
            buffer_add_text(out, "NULL");
    }
}
