#include "verifier/dbt/jinja_renderer.h"
#include "verifier/sql/paste.h"

#include <stdlib.h>

#define MOST_WORK (64 * MIB)
#define DEEPEST_RENDERING 200

bool jinja_is_template(const char *text)
{
    for (struct sql_token token; (token = sql_next(&pasted_sql, &text)).kind != SQL_END;)
        if (sql_is(token, "{") && *text && strchr("{%#", *text))
            return true;
    return false;
}

void renderer_give_up(struct renderer *renderer, const char *reason)
{
    if (!renderer->result.gap.reason)
        renderer->result.gap = (struct sql_gap){NULL, renderer->line, reason};
}

bool renderer_spend(struct renderer *renderer, size_t work)
{
    renderer->work += work;
    if (renderer->work > MOST_WORK)
        renderer_give_up(renderer, "the template takes too long to render");
    return !renderer->result.gap.reason && !renderer->result.is_refused;
}

bool renderer_enter(struct renderer *renderer)
{
    if (renderer->depth == DEEPEST_RENDERING)
        renderer_give_up(renderer, "the template is nested too deeply");
    if (!renderer_spend(renderer, 16))
        return false;
    renderer->depth++;
    return true;
}

struct jinja_value renderer_opaque(struct renderer *renderer, const char *written, bool is_macro)
{
    struct jinja_result *result = &renderer->result;
    struct jinja_opaque opaque = {written, renderer->line, is_macro, renderer->incremental_branches > 0};
    const char *name = arena_printf(renderer->arena, UNKNOWN_VALUE "_%zu_", result->opaques.count);
    LIST_ADD(renderer->arena, &result->opaques, opaque);
    renderer_spend(renderer, sizeof opaque);
    return (struct jinja_value){JINJA_OPAQUE, name};
}

struct jinja_opaque *jinja_opaque_in(const struct jinja_result *result, const char *text)
{
    const char *name = text ? strstr(text, UNKNOWN_VALUE "_") : NULL;
    size_t index = name ? strtoul(name + strlen(UNKNOWN_VALUE "_"), NULL, 10) : NOT_FOUND;
    return index < result->opaques.count ? &result->opaques.items[index] : NULL;
}

static const char *print_items(struct renderer *renderer, struct jinja_value all)
{
    struct buffer text = {0};
    bool is_list = all.kind == JINJA_LIST;
    buffer_add_char(&text, is_list ? '[' : '{');
    for (size_t i = 0; i < all.items->count && renderer_enter(renderer); i++, renderer->depth--) {
        struct jinja_value item = all.items->items[i];
        const char *quote = item.kind == JINJA_TEXT ? "'" : "";
        buffer_add_text(&text, i ? ", " : "");
        if (!is_list)
            buffer_printf(&text, "'%s': ", all.items->keys.items[i]);
        buffer_printf(&text, "%s%s%s", quote, renderer_print(renderer, item), quote);
    }
    buffer_add_char(&text, is_list ? ']' : '}');
    return arena_take(renderer->arena, &text);
}

const char *renderer_print(struct renderer *renderer, struct jinja_value value)
{
    if (value.kind == JINJA_FETCHED) /* too far from the SQL to tell whether it is in quotes */
        value = renderer_opaque(renderer, "run_query", true);
    const char *text = value.items ? print_items(renderer, value) : value.text;
    struct jinja_opaque *opaque = jinja_opaque_in(&renderer->result, text);
    if (opaque && renderer->incremental_branches)
        opaque->is_incremental = true;
    return renderer_spend(renderer, strlen(text)) ? text : "";
}

struct jinja_value renderer_expand(struct renderer *renderer, struct jinja_value value)
{
    if (value.kind != JINJA_TEXT || !strstr(value.text, "{{") || strstr(value.text, "\"" THIS_TABLE "\""))
        return value;
    const struct jinja_template *template = jinja_parse(renderer->arena, value.text);
    if (template->gap.reason || !renderer_spend(renderer, 16 * strlen(value.text)))
        return renderer_opaque(renderer, "a setting", true);
    return render_frame(renderer, (struct jinja_frame){template}, 0, template->count);
}

void jinja_learn_macros(struct arena *arena, const struct jinja_template *template, const char *package,
                        struct map *macros)
{
    for (size_t i = 0; i < template->count; i++) {
        if (!jinja_tag_is(template, i, "macro"))
            continue;
        const char *name =
            sql_unquote(arena, tokens_at(&template->tokens, template->items[i].tokens.first + 1));
        if (package)
            name = arena_printf(arena, "%s.%s", package, name);
        struct jinja_macro *macro = map_enter(arena, macros, name, strlen(name), sizeof *macro);
        *macro = (struct jinja_macro){template, i};
    }
}

/* A predicate may be written with tags of its own. */
static void expand_predicates(struct renderer *renderer)
{
    struct jinja_items *config = &renderer->result.config;
    for (size_t i = 0; i < config->count; i++) {
        struct jinja_value value = config->items[i];
        if (!word_among(config->keys.items[i], "incremental_predicates predicates") || !value.items)
            continue;
        struct jinja_value expanded = jinja_collection(renderer->arena, JINJA_LIST);
        for (size_t j = 0; j < value.items->count; j++)
            jinja_append(renderer->arena, expanded.items, "",
                         renderer_expand(renderer, value.items->items[j]));
        config->items[i] = expanded;
    }
}

struct jinja_result jinja_render(struct arena *arena, const struct jinja_request *request)
{
    struct renderer renderer = {arena, request, {.config_line = 1, .gap = request->template->gap}, .line = 1};
    struct jinja_frame frame = {request->template, .out = &renderer.sql};
    renderer.frame = &frame;
    LIST_ADD(arena, &renderer.result.lines, 1);
    jinja_learn_macros(arena, jinja_parse(arena, jinja_common_macros), "dbt", &renderer.macros);
    jinja_learn_macros(arena, request->template, NULL, &renderer.macros);
    for (size_t i = 0; i < request->config.count; i++) {
        const char *key = request->config.keys.items[i];
        struct jinja_value value = request->config.items[i];
        bool is_read = word_among(key, "materialized incremental_strategy unique_key partition_by lookback");
        jinja_put(arena, &renderer.result.config, key, is_read ? renderer_expand(&renderer, value) : value);
    }
    render_tags(&renderer, 0, request->template->count);
    expand_predicates(&renderer);
    renderer.result.sql = arena_take(arena, &renderer.sql);
    return renderer.result;
}
