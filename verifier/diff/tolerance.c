#include "verifier/diff/tolerance.h"

#include "common/values/decimal.h"

#include <math.h>

int tolerance_set(struct tolerance *tolerance, bool relative, const char *text, struct arena *arena,
                  struct error *err)
{
    struct buffer number = {0};
    bool valid = number_canonical(text, strlen(text), NUMBER_DECLARED, &number) && is_digit(*number.data);
    const char *canonical = arena_take(arena, &number);
    if (!valid && !relative && duration_parse(text, &tolerance->span)) {
        tolerance->has_span = true;
        return 0;
    }
    if (!valid)
        return FAIL(
            err,
            relative
                ? "Give a fraction, such as 1e-9. Times take only an absolute tolerance."
                : "Give a number that is not negative, such as 0.01, or for times a duration, such as 1ms.",
            "\"%s\" is not a tolerance", text);
    /* From 1 up, numbers of opposite signs could match while nearer ones do not. */
    if (relative && *canonical != '0')
        return FAIL(err, "It is a fraction: 0.01 allows one percent.",
                    "a relative tolerance must be less than 1, not %s", text);
    *(relative ? &tolerance->rel : &tolerance->abs) = canonical;
    *(relative ? &tolerance->rel_roughly : &tolerance->abs_roughly) =
        number_to_double(canonical, strlen(canonical));
    return 0;
}

int tolerance_check_fit(const struct tolerance *tolerance, struct column_contents contents, struct error *err)
{
    bool zero = text_same(tolerance->abs, "0"); /* which needs no unit */
    bool for_numbers = tolerance->rel || (tolerance->abs && !(zero && contents.times));
    if ((contents.numbers || !for_numbers) && (contents.times || !tolerance->has_span))
        return 0;
    if (contents.times)
        return FAIL(err, "Give an absolute tolerance with a unit, such as 1ms, 2s or 1d.",
                    "it holds times, and its tolerance is for numbers");
    if (contents.numbers)
        return FAIL(err, "Give a plain number, in the column's own unit.",
                    "it holds numbers, and its tolerance is a duration");
    return FAIL(
        err,
        "Drop its tolerance, leave it out with --ignore, or say how to read it with --type or --date-format.",
        "a tolerance applies to numbers and times, and it holds neither");
}

/* False for the infinities, and for years that do not sort as their text does, on which pairing relies. */
static bool read_moment(const struct value *value, struct timestamp *out)
{
    if (value->kind == VALUE_TIME)
        return time_parse(value->data, value->size, out);
    return value->kind == VALUE_TIMESTAMP && value->data[4] == '-' &&
           is_digit(value->data[value->size - 1]) && timestamp_parse(value->data, value->size, out);
}

/* The digits after the microseconds. */
static struct value remainder_of(const struct timestamp *moment)
{
    if (moment->fraction_size <= 6)
        return (struct value){0};
    return (struct value){moment->fraction + 6, moment->fraction_size - 6};
}

static bool within_span(int64_t span, const struct value *a, const struct value *b)
{
    struct timestamp early, late;
    if (bytes_compare(a->data, a->size, b->data, b->size) > 0)
        return within_span(span, b, a);
    if (a->kind != b->kind || !read_moment(a, &early) || !read_moment(b, &late))
        return false;
    int64_t gap = timestamp_micros(&late) - timestamp_micros(&early);
    if (gap != span)
        return gap < span;
    struct value more = remainder_of(&late), less = remainder_of(&early);
    return bytes_compare(more.data, more.size, less.data, less.size) <= 0;
}

static bool within_share(struct decimal *gap, const char *rel, const struct value *value)
{
    struct decimal share = {0}, size = {0}, allowed = {0};
    decimal_add_text(&share, rel, strlen(rel), 1);
    decimal_add_text(&size, value->data, value->size, *value->data == '-' ? -1 : 1);
    decimal_multiply(&allowed, &share, &size);
    decimal_add(&allowed, gap, -1);
    bool within = decimal_sign(&allowed) >= 0;
    decimal_free(&share);
    decimal_free(&size);
    decimal_free(&allowed);
    return within;
}

static bool allows_exactly(const struct tolerance *tolerance, const struct value *a, const struct value *b)
{
    struct decimal gap = {0};
    decimal_add_text(&gap, a->data, a->size, 1);
    decimal_add_text(&gap, b->data, b->size, -1);
    decimal_make_positive(&gap);
    bool within =
        tolerance->rel && (within_share(&gap, tolerance->rel, a) || within_share(&gap, tolerance->rel, b));
    if (!within && tolerance->abs) {
        decimal_add_text(&gap, tolerance->abs, strlen(tolerance->abs), -1);
        within = decimal_sign(&gap) <= 0;
    }
    decimal_free(&gap);
    return within;
}

bool tolerance_allows(const struct tolerance *tolerance, const struct value *a, const struct value *b)
{
    if (value_equal(a, b))
        return true;
    if (tolerance->has_span && a->kind != VALUE_NUMBER)
        return within_span(tolerance->span, a, b);
    if ((!tolerance->abs && !tolerance->rel) || !value_is_finite_number(a) || !value_is_finite_number(b))
        return false;
    /* Doubles settle it when the answer is far clearer than their own error. */
    double x = number_to_double(a->data, a->size), y = number_to_double(b->data, b->size),
           larger = fmax(fabs(x), fabs(y));
    double allowed = fmax(tolerance->abs_roughly, tolerance->rel_roughly * larger),
           margin = fabs(x - y) - allowed;
    if (larger > 1e-100 && larger < 1e100 && fabs(margin) > 1e-14 * (larger + allowed))
        return margin < 0;
    return allows_exactly(tolerance, a, b);
}
