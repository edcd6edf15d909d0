#include "verifier/diff/surrogates.h"

#include "verifier/diff/encode.h"

/* One number may name other rows on each side. The digest tells, whatever their order. */
struct several_rows {
    struct map keys;
    uint64_t digest;
};

struct meaning {
    struct value text;
    struct several_rows *several; /* NULL if it names one row */
};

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

static void add_to_several(struct arena *arena, struct several_rows *several, const struct value *row)
{
    bool *is_known = map_enter(arena, &several->keys, row->data, row->size, sizeof *is_known);
    if (!*is_known)
        several->digest += fingerprint_of(row->data, row->size, 0).low;
    *is_known = true;
}

void surrogates_add(struct surrogates *surrogates, const struct value *surrogate, const struct value *key)
{
    struct buffer text = {0};
    if (surrogate->kind == VALUE_NULL)
        return;
    struct meaning *meaning = map_enter(surrogates->arena, &surrogates->meanings, surrogate->data,
                                        surrogate->size, sizeof *meaning);
    surrogates_spell_key(&text, &surrogates->key, key);
    struct value row = take_text(surrogates->arena, &text);
    if (!meaning->text.data) {
        meaning->text = row;
        return;
    }
    if (!meaning->several && value_equal(&meaning->text, &row))
        return;
    if (!meaning->several) {
        meaning->several = ARENA_NEW(surrogates->arena, struct several_rows);
        add_to_several(surrogates->arena, meaning->several, &meaning->text);
    }
    add_to_several(surrogates->arena, meaning->several, &row);
    add_cell(&text, surrogate);
    buffer_printf(&text, ", which names several rows (set %08x)", (unsigned)meaning->several->digest);
    meaning->text = take_text(surrogates->arena, &text);
}

struct value surrogates_translate(const struct surrogates *surrogates, const struct value *surrogate,
                                  struct arena *arena)
{
    struct buffer text = {0};
    if (surrogate->kind == VALUE_NULL)
        return *surrogate;
    const struct meaning *meaning = map_find(&surrogates->meanings, surrogate->data, surrogate->size);
    if (meaning)
        return meaning->text;
    add_cell(&text, surrogate);
    buffer_add_text(&text, ", which names no row");
    return take_text(arena, &text);
}
