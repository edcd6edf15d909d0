#include "verifier/test/model/edge_values.h"

#include <stdlib.h>

#define MOST_ORIGINALS 3
#define FARTHEST_LINE (20 * 366 * DAY)

static bool has_letter(const char *text)
{
    while (*text && !is_letter(*text))
        text++;
    return *text;
}

static const char *in_other_case(struct arena *arena, const char *text)
{
    char *other = arena_text(arena, text);
    for (char *c = other; *c; c++)
        if (to_lower(*c) != *c)
            *c = to_lower(*c);
        else if (*c >= 'a' && *c <= 'z')
            *c = (char)(*c - 'a' + 'A');
    return other;
}

/* The shortest text that a LIKE pattern matches. */
static const char *matching(struct arena *arena, const char *pattern)
{
    struct buffer text = {0};
    for (const char *c = pattern; *c; c++) {
        if (*c == '%')
            continue;
        if (*c == '\\' && c[1])
            c++;
        buffer_add_char(&text, *c);
    }
    return arena_take(arena, &text);
}

static const char *respelled(struct arena *arena, enum literal_use use, const char *text)
{
    switch (use) {
    case LITERAL_FOLDED:
        return in_other_case(arena, text);
    case LITERAL_LEFT_TRIMMED:
        return arena_printf(arena, " %s", text);
    case LITERAL_RIGHT_TRIMMED:
        return arena_printf(arena, "%s ", text);
    default:
        return NULL;
    }
}

static struct values untidy_texts(const struct field *field, const struct literals *literals,
                                  struct arena *arena)
{
    struct strings originals = {0}, texts = {0};
    struct values edges = {0};
    LIST_ADD(arena, &originals, field->pool.items[0].data);
    LIST_EACH (literal, literals)
        if (literal_is_for(literal, field) && literal->use == LITERAL_COMPARED &&
            has_letter(literal->value.data) && originals.count < MOST_ORIGINALS)
            strings_add_once(arena, &originals, literal->value.data);
    LIST_EACH (literal, literals) {
        if (!literal_is_for(literal, field))
            continue;
        if (literal->use == LITERAL_PATTERN && has_letter(literal->value.data))
            strings_add_once(arena, &texts, matching(arena, literal->value.data));
        /* In a job, empty text may only stand in for NULL. */
        if (literal->use == LITERAL_COMPARED && !literal->value.size && literal->origin == IN_REBUILD)
            strings_add_once(arena, &texts, "");
        LIST_EACH (original, &originals) {
            const char *text = respelled(arena, literal->use, *original);
            if (text)
                strings_add_once(arena, &texts, text);
        }
    }
    LIST_EACH (text, &texts)
        LIST_ADD(arena, &edges, value_of_text(*text));
    return edges;
}

static struct values around_zero(const struct field *field, const struct literals *literals,
                                 struct arena *arena)
{
    struct values edges = {0};
    LIST_EACH (literal, literals)
        if (literal_is_for(literal, field) && literal->origin == IN_REBUILD &&
            (literal->use == LITERAL_PARTS_ZERO || literal->use == LITERAL_PARTS_NEGATIVE))
            LIST_ADD(arena, &edges,
                     values_number(arena, field, literal->use == LITERAL_PARTS_ZERO ? 0 : -field->step));
    return edges;
}

static struct values around_dates(const struct model *model, const struct field *field,
                                  const struct literals *literals, struct arena *arena)
{
    struct values edges = {0};
    int64_t time;
    LIST_EACH (literal, literals) {
        /* A far date stands for "never" or "always". */
        if (!literal_is_for(literal, field) || literal->origin != IN_REBUILD ||
            literal->use != LITERAL_COMPARED || !time_read(&field->time, &literal->value, &time) ||
            llabs(time - model->today) > FARTHEST_LINE)
            continue;
        for (int64_t side = -1; side <= 1; side++)
            LIST_ADD(arena, &edges, time_spell(arena, &field->time, time + side * field->time.unit));
    }
    return edges;
}

struct values edge_values_of(const struct model *model, const struct field *field, struct arena *arena)
{
    const struct literals *literals = &model->hints.literals;
    if (field_names_a_row(field))
        return (struct values){0};
    if (field->time.form)
        return around_dates(model, field, literals, arena);
    if (field_is_number(field))
        return around_zero(field, literals, arena);
    return field_is_free_text(field) ? untidy_texts(field, literals, arena) : (struct values){0};
}
