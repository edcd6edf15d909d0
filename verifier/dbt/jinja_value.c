#include "verifier/dbt/jinja_value.h"

#include "verifier/sql/paste.h"

#include <inttypes.h>
#include <stdlib.h>

struct jinja_value jinja_flag(bool flag)
{
    return (struct jinja_value){JINJA_FLAG, flag ? "True" : "False", flag};
}

struct jinja_value jinja_number(struct arena *arena, int64_t number)
{
    return (struct jinja_value){JINJA_NUMBER, arena_printf(arena, "%" PRId64, number), number};
}

struct jinja_value jinja_text(const char *text)
{
    return (struct jinja_value){JINJA_TEXT, text};
}

struct jinja_value jinja_collection(struct arena *arena, enum jinja_kind kind)
{
    return (struct jinja_value){kind, .items = ARENA_NEW(arena, struct jinja_items)};
}

struct jinja_value jinja_of_strings(struct arena *arena, const struct strings *strings)
{
    struct jinja_value list = jinja_collection(arena, JINJA_LIST);
    LIST_EACH (text, strings)
        jinja_append(arena, list.items, "", jinja_text(*text));
    return list;
}

static struct jinja_value of_scalar(struct arena *arena, const struct node *node)
{
    char *end;
    int64_t number = strtoll(node->text, &end, 10);
    if (node->plain && word_among(node->text, "true false"))
        return jinja_flag(text_same_name(node->text, "true"));
    return node->plain && !*end ? jinja_number(arena, number) : jinja_text(node->text);
}

struct jinja_value jinja_of_yaml(struct arena *arena, const struct node *node)
{
    if (node_is_null(node))
        return (struct jinja_value){JINJA_NONE, "None"};
    if (node->kind == NODE_TEXT)
        return of_scalar(arena, node);
    struct jinja_value all = jinja_collection(arena, node->kind == NODE_MAP ? JINJA_DICT : JINJA_LIST);
    LIST_EACH (entry, node)
        jinja_append(arena, all.items, entry->key ? entry->key->text : "",
                     jinja_of_yaml(arena, entry->value));
    return all;
}

void jinja_append(struct arena *arena, struct jinja_items *items, const char *key, struct jinja_value value)
{
    LIST_ADD(arena, &items->keys, key);
    LIST_ADD(arena, items, value);
}

void jinja_put(struct arena *arena, struct jinja_items *items, const char *key, struct jinja_value value)
{
    size_t index = strings_find(&items->keys, key);
    if (index == NOT_FOUND)
        jinja_append(arena, items, key, value);
    else
        items->items[index] = value;
}

struct jinja_value jinja_get(const struct jinja_items *items, const char *key)
{
    size_t index = items ? strings_find(&items->keys, key) : NOT_FOUND;
    return index == NOT_FOUND ? JINJA_NOTHING : items->items[index];
}

struct jinja_value jinja_argument(const struct jinja_items *arguments, size_t place, const char *name)
{
    if (place < arguments->count && !*arguments->keys.items[place])
        return arguments->items[place];
    return jinja_get(arguments, name);
}

struct jinja_value jinja_first_argument(const struct jinja_items *arguments)
{
    return arguments->count && !*arguments->keys.items[0] ? arguments->items[0] : JINJA_NOTHING;
}

static bool is_known_scalar(struct jinja_value value)
{
    return value.kind != JINJA_FETCHED && !(value.text && is_made_up(value.text));
}

/* One level down only, since a list can hold itself. */
bool jinja_is_known(struct jinja_value value)
{
    if (value.items)
        LIST_EACH (item, value.items)
            if (!is_known_scalar(*item))
                return false;
    return is_known_scalar(value);
}

bool jinja_is_true(struct jinja_value value)
{
    if (value.items)
        return value.items->count > 0;
    if (value.kind == JINJA_TEXT || value.kind == JINJA_RELATION)
        return *value.text;
    return value.number != 0;
}

bool jinja_same(struct jinja_value a, struct jinja_value b)
{
    if (a.kind != b.kind)
        return false;
    if (!a.items || !b.items)
        return text_same(a.text, b.text);
    if (a.items->count != b.items->count)
        return false;
    for (size_t i = 0; i < a.items->count; i++)
        if (!text_same(a.items->items[i].text, b.items->items[i].text))
            return false;
    return true;
}
