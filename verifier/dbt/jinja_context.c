/* The names and functions that dbt gives a template. */
#include "verifier/dbt/jinja_renderer.h"
#include "verifier/sql/paste.h"

#include <stdlib.h>

/* What the common macros of dbt and dbt_utils come to, as far as the rules care. They spell the same thing on
 * every engine. */
const char jinja_common_macros[] =
    "{% macro current_timestamp() %}current_timestamp{% endmacro %}"
    "{% macro current_timestamp_backcompat() %}current_timestamp{% endmacro %}"
    "{% macro dateadd(datepart, interval, from_date_or_timestamp) %}"
    "dateadd('{{ datepart }}', {{ interval }}, {{ from_date_or_timestamp }}){% endmacro %}"
    "{% macro datediff(first_date, second_date, datepart) %}"
    "datediff('{{ datepart }}', {{ first_date }}, {{ second_date }}){% endmacro %}"
    "{% macro date_trunc(datepart, date) %}date_trunc('{{ datepart }}', {{ date }}){% endmacro %}"
    "{% macro cast(field, type) %}CAST({{ field }} AS {{ type }}){% endmacro %}"
    "{% macro safe_cast(field, type) %}CAST({{ field }} AS {{ type }}){% endmacro %}"
    "{% macro string_literal(value) %}'{{ value }}'{% endmacro %}"
    "{% macro concat(fields) %}concat({{ fields | join(', ') }}){% endmacro %}"
    "{% macro generate_surrogate_key(field_list) %}md5(concat({{ field_list | join(', ') }})){% endmacro %}"
    "{% macro group_by(n) %}GROUP BY {{ range(1, n + 1) | join(', ') }}{% endmacro %}";

static struct jinja_value relation(struct renderer *renderer, const char *schema, const char *name)
{
    const char *quoted = sql_quote_name(renderer->arena, &pasted_sql, name);
    return (struct jinja_value){JINJA_RELATION, arena_printf(renderer->arena, "%s%s", schema, quoted)};
}

static struct jinja_value check_run(struct renderer *renderer, enum dbt_run run)
{
    renderer->incremental_checks++;
    renderer->result.asks_incremental = true;
    return jinja_flag(renderer->request->run == run);
}

struct jinja_value jinja_global(struct renderer *renderer, const char *name)
{
    if (word_among(name, "true false execute"))
        return jinja_flag(!text_same_name(name, "false"));
    if (text_same_name(name, "none"))
        return (struct jinja_value){JINJA_NONE, "None"};
    if (text_same_name(name, "null"))
        return JINJA_NOTHING;
    if (text_same(name, "this"))
        return relation(renderer, "", THIS_TABLE);
    if (text_same(name, "flags.FULL_REFRESH"))
        return check_run(renderer, DBT_FULL_REFRESH);
    return renderer_opaque(renderer, name, false);
}

struct jinja_value jinja_fetch(struct renderer *renderer, const char *query)
{
    struct sql_tokens tokens = {0};
    renderer_spend(renderer, 16 * strlen(query));
    struct token_span all = tokens_add(renderer->arena, &pasted_sql, query, strlen(query), &tokens);
    all.end = tokens_find(&tokens, all, ";");
    bool is_query = token_among(tokens_at(&tokens, all.first), "select with (");
    renderer->result.runs_statements |= !is_query;
    if (!is_query || span_is_empty(all))
        return renderer_opaque(renderer, "run_query", true);
    return (struct jinja_value){JINJA_FETCHED, tokens_text(renderer->arena, &tokens, all)};
}

/* config(key=value) or config({'key': value}) */
static void configure(struct renderer *renderer, const struct jinja_items *settings, bool is_call)
{
    struct jinja_result *result = &renderer->result;
    result->config_line = renderer->line;
    for (size_t i = 0; i < settings->count; i++) {
        if (is_call && !*settings->keys.items[i] && settings->items[i].kind == JINJA_DICT)
            configure(renderer, settings->items[i].items, false);
        else if (renderer_spend(renderer, result->config.count))
            jinja_put(renderer->arena, &result->config, settings->keys.items[i], settings->items[i]);
    }
}

static struct jinja_value variable(struct renderer *renderer, const char *function,
                                   const struct jinja_items *arguments)
{
    const struct jinja_library *library = renderer->request->library;
    const char *name = renderer_print(renderer, jinja_argument(arguments, 0, "name"));
    struct jinja_value value = JINJA_NOTHING;
    if (text_same(function, "var")) {
        value = renderer_expand(renderer, jinja_get(&library->variables, name));
    } else {
        const char *set = text_mentions(name, "secret") ? NULL : getenv(name);
        value = set ? jinja_text(set) : value;
    }
    if (value.kind != JINJA_UNDEFINED)
        return value;
    value = jinja_argument(arguments, 1, "default");
    value.is_default = !library->has_all_variables;
    return value.kind == JINJA_UNDEFINED ? renderer_opaque(renderer, function, false) : value;
}

static struct jinja_value range(struct renderer *renderer, const struct jinja_items *arguments)
{
    struct jinja_value start = jinja_number(renderer->arena, 0), end = jinja_argument(arguments, 0, "stop");
    if (arguments->count > 1) {
        start = end;
        end = arguments->items[1];
    }
    if (start.kind != JINJA_NUMBER || end.kind != JINJA_NUMBER || arguments->count > 2)
        return jinja_derived(renderer, end, "range");
    struct jinja_value list = jinja_collection(renderer->arena, JINJA_LIST);
    for (int64_t i = start.number; i < end.number && renderer_spend(renderer, 4 * sizeof list); i++)
        jinja_append(renderer->arena, list.items, "", jinja_number(renderer->arena, i));
    return list;
}

/* With a schema, so that a WITH query of the same name is not taken for it. */
static struct jinja_value named_table(struct renderer *renderer, const struct jinja_items *arguments)
{
    const char *name = "";
    for (size_t i = 0; i < arguments->count; i++)
        if (!word_among(arguments->keys.items[i], "v version"))
            name = renderer_print(renderer, arguments->items[i]);
    return *name ? relation(renderer, "public.", name) : renderer_opaque(renderer, "ref", false);
}

static const struct jinja_macro *macro_named(const struct map *macros, const char *name)
{
    return map_find(macros, name, strlen(name));
}

/* Within a package, its own macros come first. */
static bool call_macro(struct renderer *renderer, const char *name, const struct jinja_items *arguments,
                       struct jinja_value *out)
{
    const struct map *project = &renderer->request->library->macros;
    const char *dot = strrchr(name, '.'), *package = renderer->frame->package;
    if (dot)
        package = arena_copy(renderer->arena, name, (size_t)(dot - name));
    const char *bare = dot ? dot + 1 : name;
    const struct jinja_macro *macro = macro_named(&renderer->macros, name);
    if (!macro && dot && word_among(package, "dbt dbt_utils"))
        macro = macro_named(&renderer->macros, arena_printf(renderer->arena, "dbt.%s", bare));
    if (!macro && package)
        macro = macro_named(project, arena_printf(renderer->arena, "%s.%s", package, bare));
    if (!macro && !dot)
        macro = macro_named(project, name);
    if (!macro && !dot)
        macro = macro_named(&renderer->macros, arena_printf(renderer->arena, "dbt.%s", bare));
    if (macro)
        *out = render_macro(renderer, macro, package, arguments);
    return macro != NULL;
}

/* The engine's own version is meant to do the same as the default one. */
static struct jinja_value dispatch(struct renderer *renderer, const struct jinja_items *arguments)
{
    const struct map *macros = &renderer->request->library->macros;
    const char *name = renderer_print(renderer, jinja_argument(arguments, 0, "macro_name"));
    const char *package = renderer_print(renderer, jinja_argument(arguments, 1, "macro_namespace"));
    const char *chosen = arena_printf(renderer->arena, "default__%s", name);
    if (!macro_named(macros, chosen))
        chosen = arena_printf(renderer->arena, "%s.%s", package, chosen);
    if (!macro_named(macros, chosen))
        return renderer_opaque(renderer, name, true);
    return (struct jinja_value){JINJA_MACRO, chosen};
}

static struct jinja_value call_unknown(struct renderer *renderer, const char *name,
                                       const struct jinja_items *arguments)
{
    const char *dot = strrchr(name, '.'), *bare = dot ? dot + 1 : name;
    if (text_starts(bare, "type_"))
        return jinja_text(text_mentions(bare, "time") ? "timestamp" : "text");
    /* These give a plain value, which can hide no logic. */
    bool is_value = text_starts(name, "modules.") || text_starts(name, "run_started_at.") ||
                    word_among(bare, "surrogate_key strftime ds_add");
    struct jinja_value value = renderer_opaque(renderer, name, !is_value);
    struct jinja_opaque *opaque = jinja_opaque_in(&renderer->result, value.text);
    LIST_EACH (argument, arguments)
        opaque->is_incremental |= argument->text && strstr(argument->text, THIS_TABLE);
    return value;
}

struct jinja_value jinja_call(struct renderer *renderer, const char *name,
                              const struct jinja_items *arguments)
{
    struct jinja_value first = jinja_first_argument(arguments), result = JINJA_NOTHING;
    if (word_among(name, "is_incremental dbt.is_incremental"))
        return check_run(renderer, DBT_INCREMENTAL);
    if (text_same(name, "should_full_refresh"))
        return check_run(renderer, DBT_FULL_REFRESH);
    if (word_among(name, "ref source builtins.ref builtins.source"))
        return named_table(renderer, arguments);
    if (word_among(name, "var env_var"))
        return variable(renderer, name, arguments);
    if (text_same(name, "range"))
        return range(renderer, arguments);
    if (word_among(name, "run_query dbt_utils.get_single_value"))
        return jinja_fetch(renderer, renderer_print(renderer, first));
    if (text_same(name, "load_result"))
        return jinja_get(&renderer->fetched, renderer_print(renderer, first));
    if (text_same(name, "adapter.dispatch"))
        return dispatch(renderer, arguments);
    if (text_same(name, "adapter.quote"))
        return jinja_text(sql_quote_name(renderer->arena, &pasted_sql, renderer_print(renderer, first)));
    if (word_among(name, "config.get config.require"))
        return jinja_apply(renderer, (struct jinja_value){JINJA_DICT, .items = &renderer->result.config},
                           "get", arguments);
    if (word_among(name, "dict namespace")) {
        result = jinja_collection(renderer->arena, JINJA_DICT);
        *result.items = *arguments;
    } else if (text_same(name, "config")) {
        configure(renderer, arguments, true);
    } else if (text_same(name, "return")) {
        renderer->frame->has_returned = true;
        renderer->frame->returned = first;
    } else if (text_starts(name, "exceptions.raise")) {
        renderer->result.is_refused = true;
    } else if (!word_among(name, "log print exceptions.warn") &&
               !call_macro(renderer, name, arguments, &result)) {
        return call_unknown(renderer, name, arguments);
    }
    return result;
}
