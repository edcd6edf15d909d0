/* Jinja's operators, filters and methods. */
#include "verifier/dbt/jinja_renderer.h"

#include <stdlib.h>

struct jinja_value jinja_derived(struct renderer *renderer, struct jinja_value from, const char *how)
{
    if (from.kind == JINJA_FETCHED)
        return renderer_opaque(renderer, "run_query", true);
    const struct jinja_opaque *cause = jinja_opaque_in(&renderer->result, from.text);
    if (from.kind == JINJA_OPAQUE)
        return from;
    return cause ? renderer_opaque(renderer, cause->written, cause->is_macro)
                 : renderer_opaque(renderer, how, true);
}

static void add_all(struct renderer *renderer, struct jinja_value to, const struct jinja_items *more)
{
    for (size_t i = 0, count = more->count; i < count && renderer_spend(renderer, 4 * sizeof to); i++) {
        if (to.kind == JINJA_DICT)
            jinja_put(renderer->arena, to.items, more->keys.items[i], more->items[i]);
        else
            jinja_append(renderer->arena, to.items, "", more->items[i]);
    }
}

static bool is_small_whole(struct jinja_value value)
{
    return value.kind == JINJA_NUMBER && !strchr(value.text, '.') && value.number > INT32_MIN &&
           value.number < INT32_MAX;
}

struct jinja_value jinja_calculate(struct renderer *renderer, struct jinja_value left, struct sql_token sign,
                                   struct jinja_value right)
{
    struct arena *arena = renderer->arena;
    bool adds = sql_is(sign, "+");
    if (sql_is(sign, "~") || (adds && (left.kind == JINJA_TEXT || right.kind == JINJA_TEXT))) {
        const char *start = renderer_print(renderer, left);
        return jinja_text(arena_printf(arena, "%s%s", start, renderer_print(renderer, right)));
    }
    if (adds && left.items && right.items) {
        struct jinja_value both = jinja_collection(arena, JINJA_LIST);
        add_all(renderer, both, left.items);
        add_all(renderer, both, right.items);
        return both;
    }
    if (is_small_whole(left) && is_small_whole(right)) {
        if (token_among(sign, "+ -"))
            return jinja_number(arena, adds ? left.number + right.number : left.number - right.number);
        if (sql_is(sign, "*"))
            return jinja_number(arena, left.number * right.number);
    }
    return jinja_derived(renderer, jinja_is_known(left) ? right : left,
                         arena_copy(arena, sign.text, sign.size));
}

struct jinja_value jinja_member(struct renderer *renderer, struct jinja_value owner, struct jinja_value key)
{
    if (!key.text || !jinja_is_known(key))
        return jinja_derived(renderer, key, "[]");
    if (owner.kind == JINJA_DICT)
        return jinja_get(owner.items, key.text);
    if (owner.kind == JINJA_LIST && key.kind == JINJA_NUMBER) {
        size_t index = (size_t)key.number + (key.number < 0 ? owner.items->count : 0);
        return index < owner.items->count ? owner.items->items[index] : JINJA_NOTHING;
    }
    if (owner.kind == JINJA_FETCHED && word_among(key.text, "0 columns rows data table"))
        return owner;
    if (owner.kind != JINJA_RELATION)
        return jinja_derived(renderer, owner, key.text);
    if (word_among(key.text, "name table identifier"))
        return (struct jinja_value){JINJA_RELATION,
                                    owner.text + (*owner.text == '"' ? 0 : strlen("public."))};
    return renderer_opaque(renderer, key.text, false);
}

static struct jinja_value join(struct renderer *renderer, const struct jinja_items *items,
                               const char *between)
{
    struct strings parts = {0};
    for (size_t i = 0; i < items->count && renderer_spend(renderer, strlen(between) + sizeof between); i++)
        LIST_ADD(renderer->arena, &parts, renderer_print(renderer, items->items[i]));
    return jinja_text(strings_join(renderer->arena, &parts, between));
}

static struct jinja_value split(struct renderer *renderer, const char *text, const char *between)
{
    struct strings parts = {0};
    for (const char *end; (end = strstr(text, between)) && renderer_spend(renderer, 128);
         text = end + strlen(between))
        LIST_ADD(renderer->arena, &parts, arena_copy(renderer->arena, text, (size_t)(end - text)));
    LIST_ADD(renderer->arena, &parts, text);
    return jinja_of_strings(renderer->arena, &parts);
}

static struct jinja_value in_case(struct renderer *renderer, const char *text, bool is_upper)
{
    char *copy = arena_text(renderer->arena, text);
    for (char *at = copy; *at; at++)
        *at = (char)(is_upper && is_letter(*at) ? *at & ~0x20 : to_lower(*at));
    return jinja_text(copy);
}

static struct jinja_value apply_to_text(struct renderer *renderer, struct jinja_value subject,
                                        const char *name, const struct jinja_items *arguments)
{
    struct jinja_value first = jinja_first_argument(arguments);
    const char *text = renderer_print(renderer, subject);
    size_t size = strlen(text);
    bool has_text = first.kind == JINJA_TEXT && *first.text;
    if (word_among(name, "trim strip") && !arguments->count) {
        text_trim(&text, &size);
        return jinja_text(arena_copy(renderer->arena, text, size));
    }
    if (text_same(name, "join") && first.items)
        return join(renderer, first.items, text);
    if (text_same(name, "replace") && has_text)
        return join(renderer, split(renderer, text, first.text).items,
                    renderer_print(renderer, jinja_argument(arguments, 1, "new")));
    if (!jinja_is_known(subject))
        return jinja_derived(renderer, subject, name);
    if (word_among(name, "upper lower"))
        return in_case(renderer, text, text_same(name, "upper"));
    if (text_same(name, "split") && has_text && arguments->count == 1)
        return split(renderer, text, first.text);
    if (text_same(name, "startswith") && has_text)
        return jinja_flag(text_starts(text, first.text));
    if (text_same(name, "endswith") && has_text)
        return jinja_flag(text_ends(text, first.text));
    if (word_among(name, "int as_number"))
        return jinja_number(renderer->arena, strtoll(text, NULL, 10));
    if (word_among(name, "length count"))
        return jinja_number(renderer->arena, (int64_t)size);
    return jinja_derived(renderer, jinja_is_known(first) ? subject : first, name);
}

/* The keys, values or items of a dictionary. */
static struct jinja_value view_of(struct renderer *renderer, const struct jinja_items *all, const char *name)
{
    struct arena *arena = renderer->arena;
    struct jinja_value list = jinja_collection(arena, JINJA_LIST);
    for (size_t i = 0; i < all->count && renderer_spend(renderer, KIB); i++) {
        struct jinja_value pair = jinja_collection(arena, JINJA_LIST);
        jinja_append(arena, pair.items, "", jinja_text(all->keys.items[i]));
        jinja_append(arena, pair.items, "", all->items[i]);
        jinja_append(arena, list.items, "",
                     text_same(name, "items") ? pair : pair.items->items[text_same(name, "values")]);
    }
    return list;
}

static struct jinja_value apply_to_items(struct renderer *renderer, struct jinja_value all, const char *name,
                                         const struct jinja_items *arguments)
{
    struct jinja_value first = jinja_first_argument(arguments);
    if (word_among(name, "append extend update")) {
        add_all(renderer, all, first.items && !text_same(name, "append") ? first.items : arguments);
        return JINJA_NOTHING;
    }
    if (word_among(name, "length count") && !arguments->count)
        return jinja_number(renderer->arena, (int64_t)all.items->count);
    if (all.kind == JINJA_DICT) {
        if (word_among(name, "keys values items list"))
            return view_of(renderer, all.items, name);
        if (!text_same(name, "get"))
            return jinja_derived(renderer, all, name);
        struct jinja_value found = jinja_member(renderer, all, first);
        if (found.kind != JINJA_UNDEFINED)
            return found;
        return arguments->count > 1 ? arguments->items[1] : jinja_global(renderer, "none");
    }
    if (text_same(name, "join"))
        return join(renderer, all.items, renderer_print(renderer, first));
    if (word_among(name, "first last"))
        return jinja_member(renderer, all, jinja_number(renderer->arena, -text_same(name, "last")));
    return text_same(name, "list") ? all : jinja_derived(renderer, all, name);
}

struct jinja_value jinja_apply(struct renderer *renderer, struct jinja_value subject, const char *name,
                               const struct jinja_items *arguments)
{
    if (word_among(name, "default d"))
        return subject.kind == JINJA_UNDEFINED ? jinja_argument(arguments, 0, "default_value") : subject;
    if (word_among(name, "safe string as_text as_bool as_native indent render include"))
        return subject;
    if (subject.kind == JINJA_FETCHED && word_among(name, "values first strftime isoformat int list join"))
        return subject;
    if (subject.items)
        return apply_to_items(renderer, subject, name, arguments);
    if (subject.kind > JINJA_DICT)
        return jinja_derived(renderer, subject, name);
    struct jinja_value result = apply_to_text(renderer, subject, name, arguments);
    result.is_default = subject.is_default;
    return result;
}
