#include "verifier/diff/surrogates.h"

/* Quotes keep a text apart from NULL, and from two cells. */
static void add_cell(struct buffer *out, const struct value *cell)
{
    bool is_plain =
        cell->size && !(cell->size == strlen("NULL") && memcmp(cell->data, "NULL", cell->size) == 0);
    if (cell->kind == VALUE_NULL) {
        buffer_add_text(out, "NULL");
        return;
    }
    for (size_t i = 0; i < cell->size; i++)
        is_plain &= !strchr(",;'=", cell->data[i]);
    if (is_plain) {
        buffer_add(out, cell->data, cell->size);
        return;
    }
    buffer_add_char(out, '\'');
    for (size_t i = 0; i < cell->size; i++) {
        if (cell->data[i] == '\'')
            buffer_add_char(out, '\'');
        buffer_add_char(out, cell->data[i]);
    }
    buffer_add_char(out, '\'');
}

static struct value take_text(struct arena *arena, struct buffer *text)
{
    size_t size = text->size;
    return (struct value){arena_take(arena, text), size, VALUE_TEXT};
}

void surrogates_spell_key(struct buffer *out, const struct strings *names, const struct value *key)
{
    for (size_t i = 0; i < names->count; i++) {
        buffer_printf(out, "%s%s = ", i ? ", " : "", names->items[i]);
        add_cell(out, &key[i]);
    }
}

void surrogates_add(struct surrogates *surrogates, const struct value *surrogate, const struct value *key)
{
    struct buffer text = {0};
    if (surrogate->kind == VALUE_NULL)
        return;
    struct value *meaning = map_enter(surrogates->arena, &surrogates->meanings, surrogate->data,
                                      surrogate->size, sizeof *meaning);
    surrogates_spell_key(&text, &surrogates->key, key);
    bool is_another_row =
        meaning->data && bytes_compare(meaning->data, meaning->size, text.data, text.size) != 0;
    if (is_another_row) { /* which of them it means must not depend on their order */
        text.size = 0;
        add_cell(&text, surrogate);
        buffer_add_text(&text, ", which names several rows");
    }
    *meaning = take_text(surrogates->arena, &text);
}

struct value surrogates_translate(const struct surrogates *surrogates, const struct value *surrogate,
                                  struct arena *arena)
{
    struct buffer text = {0};
    if (surrogate->kind == VALUE_NULL)
        return *surrogate;
    const struct value *meaning = map_find(&surrogates->meanings, surrogate->data, surrogate->size);
    if (meaning)
        return *meaning;
    add_cell(&text, surrogate);
    buffer_add_text(&text, ", which names no row");
    return take_text(arena, &text);
}
