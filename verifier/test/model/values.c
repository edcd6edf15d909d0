#include "verifier/test/model/values.h"

#include "verifier/test/model/edge_values.h"

#include <inttypes.h>
#include <stdlib.h>

#define MOST_FROM_SEED 12
#define MOST_IN_POOL 24
#define MOST_EDGE_VALUES 6
#define MOST_SCALE 9
#define LARGEST_SCALED ((int64_t)1 << 61)

static int64_t power_of_ten(int exponent)
{
    int64_t power = 1;
    while (exponent-- > 0)
        power *= 10;
    return power;
}

bool values_scaled(const struct field *field, const struct value *value, int64_t *out)
{
    if (!field_is_number(field) || !value_is_finite_number(value))
        return false;
    const char *at = value->data + (*value->data == '-'), *end = value->data + value->size;
    const char *point = memchr(at, '.', (size_t)(end - at));
    size_t digits = (size_t)((point ? point : end) - at) + (size_t)field->scale;
    for (*out = 0; digits; digits--) {
        at += at == point;
        if (*out > LARGEST_SCALED / 10)
            return false;
        *out = *out * 10 + (at < end ? *at++ - '0' : 0);
    }
    *out = *value->data == '-' ? -*out : *out;
    return true;
}

struct value values_number(struct arena *arena, const struct field *field, int64_t scaled)
{
    return field_read(arena, &(struct field){.type = TYPE_NUMBER},
                      value_of_text(arena_printf(arena, "%" PRId64 "e-%d", scaled, field->scale)));
}

int64_t values_rounded(int64_t scaled, size_t eighths)
{
    int64_t power = 1;
    while (power <= llabs(scaled) / 10)
        power *= 10;
    return power + power / 2 * (int64_t)eighths / 4;
}

static bool sign_fits(const struct field *field, int64_t scaled)
{
    if (scaled > 0)
        return field->most > 0 || field->least == 0;
    if (scaled < 0)
        return field->least < 0;
    if (field->least <= 0 && field->most >= 0)
        return true;
    /* Zero often stands in for NULL or for "none", so only a plain measure gets one that the seed lacks. */
    return !field->column->nullable && !field->is_key && !field->is_link && !field->grouping &&
           !text_ends(field->name, "id");
}

bool values_fits(const struct field *field, int64_t scaled)
{
    int digits = field->column->whole_digits ? field->column->whole_digits + field->scale : 18;
    int64_t size = scaled < 0 ? -scaled : scaled;
    return sign_fits(field, scaled) && (size < power_of_ten(MIN_OF(digits, 18)) || size <= field->most);
}

/* The first value need not fit the column: no pool is empty, and the source has the last word. */
static void add_to_pool(struct arena *arena, struct field *field, struct value value, size_t most)
{
    LIST_EACH (known, &field->pool)
        if (value_equal(known, &value))
            return;
    if (value.kind != VALUE_NULL && field->pool.count < most &&
        (!field->pool.count || !field->column->length || value.kind != VALUE_TEXT ||
         utf8_length(value.data, value.size) <= field->column->length))
        LIST_ADD(arena, &field->pool, value);
}

static void learn_range(const struct source *source, size_t index)
{
    struct field *field = &source->fields[index];
    const struct table_column *column = field->column;
    bool any = false, quarters = column->scale == SCALE_FREE;
    field->step = 1;
    LIST_EACH (row, &source->seed) {
        const char *point = (*row)[index].kind == VALUE_NUMBER ? strchr((*row)[index].data, '.') : NULL;
        field->scale = MAX_OF(field->scale, point ? (int)MIN_OF(strlen(point) - 1, MOST_SCALE) : 0);
        any |= (*row)[index].kind == VALUE_NUMBER;
    }
    if (column->scale != SCALE_FREE)
        field->scale =
            MIN_OF(any ? MAX_OF(field->scale, MIN_OF(column->scale, 2)) : 2, MAX_OF(column->scale, 0));
    else if (!any && !field->is_key && !field->is_link)
        field->scale = 2;

    int64_t one = power_of_ten(field->scale), number;
    field->least = any ? INT64_MAX : one;
    int made_up_digits = column->whole_digits ? MIN_OF(column->whole_digits, 2) : 2;
    field->most = any ? INT64_MIN : MIN_OF(40, power_of_ten(made_up_digits) - 1) * one;
    LIST_EACH (row, &source->seed) {
        if (values_scaled(field, &(*row)[index], &number)) {
            field->least = MIN_OF(field->least, number);
            field->most = MAX_OF(field->most, number);
            quarters &= number % one * 4 % one == 0;
        }
    }
    /* Sums of quarters are exact in a float, in any order. A seed that keeps to them gets no noise from us.
     */
    if (quarters && field->scale && field->scale <= 2)
        field->step = field->scale == 1 ? 5 : 25;
    if (field->least > field->most) /* too large to do sums with: the pool must serve */
        field->step = 0;
}

static void add_threshold(struct arena *arena, struct field *field, const struct literal *literal,
                          const struct value *value)
{
    static const int64_t sides[] = {0, 1, -1};
    int64_t number;
    if (!values_scaled(field, value, &number) || !number || !values_fits(field, number))
        return;
    /* A threshold on a sum names no column, but one row can reach it. */
    bool on_a_sum =
        !literal->column && literal->origin != IN_SETUP && number > field->least && number / 4 <= field->most;
    size_t count = literal_is_for(literal, field) ? COUNT_OF(sides) : on_a_sum;
    for (size_t i = 0; i < count; i++) {
        int64_t near = number + sides[i] * field->step;
        if (values_fits(field, near))
            add_to_pool(arena, field, values_number(arena, field, near), MOST_IN_POOL);
    }
}

static void add_literals(struct arena *arena, struct field *field, const struct literals *literals)
{
    LIST_EACH (literal, literals) {
        if (literal->use != LITERAL_COMPARED)
            continue;
        bool own = literal_is_for(literal, field);
        struct value value =
            field_read(arena, field, (struct value){literal->value.data, literal->value.size, VALUE_TEXT});
        if (field_is_number(field)) {
            add_threshold(arena, field, literal, &value);
        } else if (own && field->type == TYPE_TEXT && !field->time.form && !field->column->labels.count &&
                   literal->value.kind == VALUE_TEXT && value.size) {
            add_to_pool(arena, field, value, MOST_IN_POOL);
        }
    }
}

static void add_texts(struct arena *arena, struct field *field, const char *const *texts, size_t count)
{
    for (size_t i = 0; i < count; i++)
        add_to_pool(arena, field, field_read(arena, field, value_of_text(texts[i])), MOST_IN_POOL);
}

static void add_made_up(const struct model *model, struct arena *arena, struct field *field)
{
    static const char *const words[] = {"a", "b", "c"};
    static const char *const documents[] = {"{\"a\": 1}", "{\"a\": 2, \"b\": [1]}", "{\"c\": \"x\"}"};
    static const char *const clocks[] = {"00:00:00", "09:30:00", "23:59:59"};
    static const char *const truths[] = {"false", "true"};
    bool empty = !field->pool.count;
    if (field->type == TYPE_BOOLEAN) {
        add_texts(arena, field, truths, COUNT_OF(truths));
    } else if (field->column->labels.count) {
        add_texts(arena, field, field->column->labels.items, field->column->labels.count);
    } else if (field->column->samples.count) {
        add_texts(arena, field, field->column->samples.items, empty ? field->column->samples.count : 0);
    } else if (field->type == TYPE_JSON || field->type == TYPE_TIME) {
        if (field->pool.count < 2)
            add_texts(arena, field, field->type == TYPE_JSON ? documents : clocks, COUNT_OF(documents));
    } else if (field->time.form) {
        int64_t start =
            field->time.form == TIME_COUNTER ? DAY : time_add_months(time_month_start(model->today), -14);
        for (int64_t i = 0; empty && i < 4; i++)
            add_to_pool(arena, field, time_spell(arena, &field->time, start + i * (11 * DAY + 7 * HOUR)),
                        MOST_IN_POOL);
    } else if (field_is_number(field)) {
        for (int64_t i = 0; empty && i < 4; i++)
            add_to_pool(arena, field,
                        values_number(arena, field,
                                      field->least + (field->most - field->least) / field->step * i * i / 9 *
                                                         field->step),
                        MOST_IN_POOL);
    } else {
        add_texts(arena, field, words,
                  empty && field->type != TYPE_UUID && field->type != TYPE_BYTES ? COUNT_OF(words) : 0);
        field->seen = field->pool.count;
        /* JSON that is stored as text would not survive a changed letter. */
        bool structured =
            field->seen && (field->type == TYPE_NUMBER || strchr("{[", *field->pool.items[0].data));
        for (size_t serial = 1; !structured && serial <= (field->seen ? 1U : 3U); serial++)
            add_to_pool(arena, field, values_fresh(arena, field, serial), MOST_IN_POOL);
        return;
    }
    field->seen = field->pool.count;
}

/* SQLite lets a stray "n/a" into a column of amounts. */
static bool is_mostly_numbers(const struct source *source, size_t index)
{
    size_t numbers = 0, others = 0;
    LIST_EACH (row, &source->seed) {
        numbers += value_is_finite_number(&(*row)[index]);
        others += (*row)[index].kind == VALUE_TEXT;
    }
    return numbers > others;
}

void values_learn(const struct model *model, const struct source *source, size_t index, struct arena *arena)
{
    struct field *field = &source->fields[index];
    const struct value *greatest = NULL;
    LIST_EACH (row, &source->seed) {
        const struct value *value = &(*row)[index];
        if (value->kind != VALUE_NULL &&
            (!greatest || bytes_compare(value->data, value->size, greatest->data, greatest->size) > 0))
            greatest = value;
    }
    if (greatest) /* first, since fresh values count on from it */
        LIST_ADD(arena, &field->pool, *greatest);
    LIST_EACH (row, &source->seed)
        add_to_pool(arena, field, (*row)[index], MOST_FROM_SEED);
    bool seems_numeric =
        (greatest && greatest->kind == VALUE_NUMBER) || (!field->is_key && is_mostly_numbers(source, index));
    if (!field->time.form && (field->type == TYPE_NUMBER || (field->type == TYPE_AUTO && seems_numeric)))
        learn_range(source, index);
    if (!field->pool.count && field_is_number(field))
        add_made_up(model, arena, field);
    if (!field->is_key || source->key.count > 1)
        add_literals(arena, field, &model->hints.literals);
    add_made_up(model, arena, field);
    struct values edges = edge_values_of(model, field, arena);
    size_t plain = field->pool.count;
    LIST_EACH (edge, &edges)
        add_to_pool(arena, field, *edge, plain + MOST_EDGE_VALUES);
    field->edge_values = field->pool.count - plain;
}

void values_add_edge(struct arena *arena, struct field *field, struct value value)
{
    size_t before = field->pool.count;
    add_to_pool(arena, field, field_read(arena, field, value), SIZE_MAX);
    field->edge_values += field->pool.count - before;
}

bool field_names_a_row(const struct field *field)
{
    return field->is_key || field->is_link || field->is_unique || field->is_referred;
}

bool field_is_amount(const struct field *field)
{
    bool is_named_as_id = text_same_name(field->name, "id") || text_ends(field->name, "_id");
    return field->use == FIELD_DATA && field_is_number(field) && !field_names_a_row(field) && !is_named_as_id;
}

bool field_is_free_text(const struct field *field)
{
    if (field->use != FIELD_DATA || field_names_a_row(field) || field->time.form)
        return false;
    const struct value *first = &field->pool.items[0];
    return (field->type == TYPE_TEXT || field->type == TYPE_AUTO) && first->kind == VALUE_TEXT &&
           !(first->size && strchr("{[", *first->data)) && !field->column->labels.count &&
           !field->column->samples.count;
}

bool values_blank(struct arena *arena, const struct field *field, struct value *out)
{
    if (!field_is_amount(field) && !field_is_free_text(field))
        return false;
    *out = field_is_number(field) ? values_number(arena, field, 0) : value_of_text("");
    return field->column->nullable && !(field_is_number(field) && field->grouping);
}

static struct value any_number(struct arena *arena, const struct field *field, struct value near,
                               struct random *random)
{
    int64_t number = 0;
    size_t draw = random_below(random, 100);
    if (draw < 45 || !values_scaled(field, &near, &number))
        return near;
    if (draw < 70)
        number += random_percent(random, 50) ? field->step : -field->step;
    else if (draw < 92)
        number = field->least +
                 (int64_t)random_below(random, (size_t)((field->most - field->least) / field->step + 2)) *
                     field->step;
    else
        number = draw < 95 ? 0 : -number;
    return values_fits(field, number) ? values_number(arena, field, number) : near;
}

struct value values_any(struct arena *arena, const struct field *field, struct random *random)
{
    static const int64_t shifts[] = {SECOND, HOUR, DAY, DAY, 3 * DAY, 31 * DAY};
    struct value value = field->pool.items[random_below(random, field->pool.count)];
    int64_t time;
    if (field_is_number(field))
        return any_number(arena, field, value, random);
    if (!time_read(&field->time, &value, &time) || random_percent(random, 40))
        return value;
    int64_t shift = RANDOM_OF(random, shifts);
    shift = MAX_OF(shift, field->time.unit);
    return time_spell(arena, &field->time, random_percent(random, 50) ? time + shift : time - shift);
}

/* Counts on in the last digits of the text, or in its letters if it has none and no room for any. */
static const char *fresh_text(struct arena *arena, const char *from, size_t length, size_t serial)
{
    enum { MOST_DIGITS = 15, LETTERS = 26 };
    size_t size = strlen(from), end = size, characters = utf8_length(from, size);
    while (end && !is_digit(from[end - 1]))
        end--;
    size_t start = end;
    while (start && end - start < MOST_DIGITS && is_digit(from[start - 1]))
        start--;
    if (end) {
        size_t width = end - start, spare = length > characters ? length - characters : 0;
        uint64_t number = strtoull(arena_copy(arena, from + start, width), NULL, 10) + serial;
        if (length && width + spare <= MOST_DIGITS) /* where the column is full, it starts again from 0 */
            number %= (uint64_t)power_of_ten((int)(width + spare));
        return arena_printf(arena, "%.*s%0*" PRIu64 "%s", (int)start, from, (int)width, number, from + end);
    }
    bool code = size && size <= 3 && from[0] >= 'A' && from[0] <= 'Z' &&
                utf8_valid_prefix(from, size) == size && characters == size;
    if (!code && (!length || characters + 4 <= length)) {
        size_t local = strcspn(from, "@");
        return arena_printf(arena, "%.*s%c%0*zu%s", (int)local, from, '_', serial < 10 ? 1 : 3, serial,
                            from + local);
    }
    size_t count = MAX_OF(characters, 1);
    char *letters = arena_array(arena, count + 1, 1);
    for (size_t i = 0, left = serial; i < count; i++, left /= LETTERS)
        letters[count - 1 - i] = (char)((code ? 'Z' : 'z') - (int)(left % LETTERS));
    return letters;
}

static bool is_like_uuid(const struct value *value)
{
    struct timestamp ignored;
    return value->size == 36 && value->data[8] == '-' && value->data[23] == '-' &&
           !timestamp_parse(value->data, 10, &ignored);
}

struct value values_fresh(struct arena *arena, const struct field *field, size_t serial)
{
    const struct value *first = field->seen ? &field->pool.items[0] : NULL;
    int64_t time;
    if (field_is_number(field)) {
        bool named = field->is_key || field->is_link || field->is_unique;
        int64_t most = named && !first ? 0 : field->most;
        return values_number(arena, field,
                             most + (int64_t)serial * (named ? power_of_ten(field->scale) : field->step));
    }
    if (first && time_read(&field->time, first, &time))
        return time_spell(arena, &field->time, time + (int64_t)serial * DAY);
    if (first && value_is_finite_number(first)) /* too large to do sums with */
        return field_read(arena, field, value_of_text(fresh_text(arena, first->data, 0, serial)));

    if (field->type == TYPE_UUID || (first && is_like_uuid(first))) /* in no order, as real ones are */
        return value_of_text(arena_printf(arena, "%08" PRIx64 "-0000-4000-8000-%012zx",
                                          random_next(&(struct random){serial}) >> 32, serial));
    if (field->type == TYPE_BYTES)
        return field_read(arena, field, value_of_text(arena_printf(arena, "%08zx", serial)));
    if ((field->type == TYPE_TEXT || field->type == TYPE_AUTO) && !field->column->labels.count &&
        !field->column->samples.count && !(first && strchr("{[", *first->data) && first->size))
        return value_of_text(fresh_text(arena, first ? first->data : "k", field->column->length, serial));
    return field->pool.items[(field->pool.count - serial % field->pool.count) % field->pool.count];
}

struct value values_count_on(struct arena *arena, const struct field *field, struct value from, size_t places)
{
    int64_t number;
    if (!places || from.kind == VALUE_NULL)
        return from;
    if (time_read(&field->time, &from, &number))
        return time_spell(arena, &field->time, number + (int64_t)places * field->time.unit);
    struct field starting_there = *field;
    starting_there.pool = (struct values){&from, 1};
    starting_there.seen = 1;
    if (values_scaled(field, &from, &number))
        starting_there.most = number;
    if (field->column->labels.count || field->type == TYPE_BOOLEAN)
        return field->pool.items[places % field->pool.count];
    /* These are made from the serial alone, so each start needs a range of its own. */
    if (field->type == TYPE_UUID || field->type == TYPE_BYTES || is_like_uuid(&from))
        places += (link_hash(&(struct indexes){&(size_t){0}, 1}, &from) & 0xffff) << 16;
    return values_fresh(arena, &starting_there, places);
}
