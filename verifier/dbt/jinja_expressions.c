/* Evaluating expressions. A span is cut at its loosest operator, so that a side that is not needed never
 * runs. */
#include "verifier/dbt/jinja_renderer.h"

#include <stdlib.h>

#define SPAN(first, end) ((struct token_span){first, end})

static const struct sql_tokens *tokens_of(const struct renderer *renderer)
{
    return &renderer->frame->template->tokens;
}

static bool is_at(const struct renderer *renderer, size_t index, const char *words)
{
    return token_among(tokens_at(tokens_of(renderer), index), words);
}

static const char *text_of(struct renderer *renderer, struct token_span span)
{
    return span_is_empty(span) ? "" : tokens_text(renderer->arena, tokens_of(renderer), span);
}

static struct jinja_value not_understood(struct renderer *renderer, struct token_span span)
{
    return renderer_opaque(renderer, arena_printf(renderer->arena, "%.60s", text_of(renderer, span)), true);
}

/* The last of those operators that has an operand before it, or the span's end. */
static size_t last_operator(const struct renderer *renderer, struct token_span span, const char *signs)
{
    const struct sql_tokens *tokens = tokens_of(renderer);
    size_t found = span.end;
    for (size_t i = tokens->items[span.first].after; i < span.end; i = tokens->items[i].after) {
        bool follows_operand = tokens_at(tokens, i - 1).kind != SQL_SYMBOL || is_at(renderer, i - 1, ") ] }");
        if (follows_operand && is_at(renderer, i, signs))
            found = i;
    }
    return found;
}

/* A test and its opposite are one question, so that their branches are never both taken. */
static bool ask(struct renderer *renderer, struct token_span span, struct jinja_value subject)
{
    struct strings words = {0};
    bool is_opposite = false;
    for (size_t i = span.first; i < span.end; i++) {
        is_opposite ^= is_at(renderer, i, "!= not");
        struct sql_token token = tokens_at(tokens_of(renderer), i);
        if (!is_at(renderer, i, "not"))
            LIST_ADD(renderer->arena, &words,
                     is_at(renderer, i, "!=") ? "==" : sql_unquote(renderer->arena, token));
    }
    const char *question = strings_join(renderer->arena, &words, " ");
    const struct jinja_opaque *opaque = jinja_opaque_in(&renderer->result, subject.text);
    renderer->result.asks_database |= subject.kind == JINJA_FETCHED || (opaque && opaque->is_macro);
    renderer_spend(renderer, strlen(question) + renderer->result.questions.count);
    strings_add_once(renderer->arena, &renderer->result.questions, question);
    return (strings_find(&renderer->request->affirmed, question) != NOT_FOUND) != is_opposite;
}

static bool is_certain(struct jinja_value value)
{
    return jinja_is_known(value) && !value.is_default;
}

static bool truth_of(struct renderer *renderer, struct token_span span, struct jinja_value value)
{
    if (value.items || (value.kind == JINJA_TEXT && !value.is_default) || is_certain(value))
        return jinja_is_true(value);
    return ask(renderer, span, value);
}

bool evaluate_condition(struct renderer *renderer, struct token_span span)
{
    return truth_of(renderer, span, evaluate(renderer, span));
}

struct jinja_items evaluate_arguments(struct renderer *renderer, struct token_span span)
{
    struct jinja_items all = {0};
    for (size_t end; !span_is_empty(span) && renderer_spend(renderer, sizeof all); span.first = end + 1) {
        end = tokens_find(tokens_of(renderer), span, ",");
        size_t colon = tokens_find(tokens_of(renderer), SPAN(span.first, end), ":");
        const char *key = "";
        if (colon < end) {
            key = renderer_print(renderer, evaluate(renderer, SPAN(span.first, colon)));
            span.first = colon + 1;
        } else if (is_at(renderer, span.first + 1, "=")) {
            key = text_of(renderer, SPAN(span.first, span.first + 1));
            span.first += 2;
        }
        bool spreads = is_at(renderer, span.first, "* **");
        struct jinja_value value = evaluate(renderer, SPAN(span.first + spreads, end));
        if (!spreads || !value.items)
            jinja_append(renderer->arena, &all, key, value);
        else
            for (size_t i = 0; i < value.items->count && renderer_spend(renderer, sizeof value); i++)
                jinja_append(renderer->arena, &all, value.items->keys.items[i], value.items->items[i]);
    }
    return all;
}

static struct jinja_value collection_of(struct renderer *renderer, struct token_span span,
                                        enum jinja_kind kind)
{
    struct jinja_value all = jinja_collection(renderer->arena, kind);
    *all.items = evaluate_arguments(renderer, span);
    return all;
}

static void add_string(struct buffer *out, struct sql_token token)
{
    for (size_t i = 1; i + 1 < token.size; i++) {
        bool escapes = token.text[i] == '\\' && strchr("\\'\"nt", token.text[i + 1]);
        i += escapes;
        buffer_add_char(out, (char)(escapes && is_letter(token.text[i]) ? ' ' : token.text[i]));
    }
}

/* The arguments in the brackets at *at, if there are any. Moves past them. */
static struct jinja_items take_arguments(struct renderer *renderer, size_t *at, size_t end)
{
    if (*at >= end || !is_at(renderer, *at, "("))
        return (struct jinja_items){0};
    size_t open = *at;
    *at = tokens_of(renderer)->items[open].after;
    return evaluate_arguments(renderer, SPAN(open + 1, *at - 1));
}

/* A variable, or else all of a dotted name with its call. */
static struct jinja_value take_name(struct renderer *renderer, size_t *at, size_t end)
{
    const struct jinja_items *variables = &renderer->frame->variables;
    const char *name = text_of(renderer, SPAN(*at, *at + 1));
    bool is_variable = strings_find(&variables->keys, name) != NOT_FOUND;
    ++*at;
    if (is_variable && !is_at(renderer, *at, "("))
        return jinja_get(variables, name);
    for (; !text_same(name, "this") && *at + 1 < end && is_at(renderer, *at, "."); *at += 2)
        name = arena_printf(renderer->arena, "%.200s.%s", name, text_of(renderer, SPAN(*at + 1, *at + 2)));
    if (*at >= end || !is_at(renderer, *at, "("))
        return jinja_global(renderer, name);
    struct jinja_items arguments = take_arguments(renderer, at, end);
    return jinja_call(renderer, name, &arguments);
}

static struct jinja_value take_operand(struct renderer *renderer, size_t *at, size_t end)
{
    const struct sql_tokens *tokens = tokens_of(renderer);
    struct sql_token token = tokens_at(tokens, *at);
    if (token.kind == SQL_WORD)
        return take_name(renderer, at, end);
    if (token.kind == SQL_STRING) {
        struct buffer text = {0};
        for (; *at < end && tokens_at(tokens, *at).kind == SQL_STRING; ++*at)
            add_string(&text, tokens_at(tokens, *at));
        renderer_spend(renderer, text.size);
        return jinja_text(arena_take(renderer->arena, &text));
    }
    struct token_span whole = {*at, tokens->items[*at].after}, inside = {whole.first + 1, whole.end - 1};
    *at = whole.end;
    if (token.kind == SQL_NUMBER)
        return (struct jinja_value){JINJA_NUMBER, text_of(renderer, whole), strtoll(token.text, NULL, 10)};
    if (sql_is(token, "("))
        return evaluate(renderer, inside);
    if (token_among(token, "[ {"))
        return collection_of(renderer, inside, sql_is(token, "[") ? JINJA_LIST : JINJA_DICT);
    return not_understood(renderer, whole);
}

/* An operand with its members, calls and filters. */
static struct jinja_value evaluate_chain(struct renderer *renderer, struct token_span span)
{
    size_t at = span.first;
    struct jinja_value value = take_operand(renderer, &at, span.end);
    while (at < span.end && renderer_spend(renderer, 16)) {
        size_t first = at;
        at = tokens_of(renderer)->items[at].after;
        if (is_at(renderer, first, ". |")) {
            const char *name = text_of(renderer, SPAN(at, at + 1));
            at++;
            bool is_applied = is_at(renderer, first, "|") || is_at(renderer, at, "(");
            struct jinja_items arguments = take_arguments(renderer, &at, span.end);
            value = is_applied ? jinja_apply(renderer, value, name, &arguments)
                               : jinja_member(renderer, value, jinja_text(name));
        } else if (is_at(renderer, first, "[")) {
            value = jinja_member(renderer, value, evaluate(renderer, SPAN(first + 1, at - 1)));
        } else if (value.kind == JINJA_MACRO) {
            struct jinja_items arguments = take_arguments(renderer, &first, span.end);
            value = jinja_call(renderer, value.text, &arguments);
        } else if (value.kind != JINJA_OPAQUE) {
            return not_understood(renderer, span);
        }
    }
    return value;
}

static bool holds(struct jinja_value all, struct jinja_value part)
{
    if (!all.items)
        return part.text && strstr(all.text, part.text);
    if (all.kind == JINJA_DICT)
        return part.text && strings_find(&all.items->keys, part.text) != NOT_FOUND;
    LIST_EACH (item, all.items)
        if (jinja_same(*item, part))
            return true;
    return false;
}

static bool compare(struct renderer *renderer, struct token_span span, size_t sign)
{
    bool is_negated = is_at(renderer, sign - 1, "not");
    struct jinja_value left = evaluate(renderer, SPAN(span.first, sign - is_negated));
    struct jinja_value right = evaluate(renderer, SPAN(sign + 1, span.end));
    if (!is_certain(left) || !is_certain(right))
        return ask(renderer, span, is_certain(left) ? right : left);
    renderer_spend(renderer, right.items ? right.items->count : strlen(right.text));
    if (is_at(renderer, sign, "in"))
        return holds(right, left) != is_negated;
    if (is_at(renderer, sign, "== !="))
        return jinja_same(left, right) == is_at(renderer, sign, "==");
    int order = (left.number > right.number) - (left.number < right.number);
    if (left.kind == JINJA_TEXT && right.kind == JINJA_TEXT)
        order = strcmp(left.text, right.text);
    if (order == 0)
        return is_at(renderer, sign, "<= >=");
    return (order > 0) == is_at(renderer, sign, "> >=");
}

/* VALUE is [not] TEST */
static bool passes_test(struct renderer *renderer, struct token_span span, size_t word)
{
    static const struct {
        const char *names;
        unsigned kinds;
    } tests[] = {
        {"defined", ~(1U << JINJA_UNDEFINED)},
        {"undefined", 1U << JINJA_UNDEFINED},
        {"none", 1U << JINJA_NONE},
        {"boolean", 1U << JINJA_FLAG},
        {"number integer", 1U << JINJA_NUMBER},
        {"string", 1U << JINJA_TEXT},
        {"mapping", 1U << JINJA_DICT},
        {"iterable sequence", 1U << JINJA_TEXT | 1U << JINJA_LIST | 1U << JINJA_DICT},
    };
    struct jinja_value value = evaluate(renderer, SPAN(span.first, word));
    bool is_negated = is_at(renderer, word + 1, "not");
    bool has_kind = value.kind < JINJA_FETCHED && !value.is_default;
    for (size_t i = 0; has_kind && i < COUNT_OF(tests); i++)
        if (is_at(renderer, word + 1 + is_negated, tests[i].names))
            return (tests[i].kinds >> value.kind & 1) != is_negated;
    return ask(renderer, span, value);
}

static struct jinja_value evaluate_arithmetic(struct renderer *renderer, struct token_span span)
{
    static const char *const levels[] = {"+ -", "~", "* / // % **"};
    for (size_t i = 0; i < COUNT_OF(levels); i++) {
        size_t sign = last_operator(renderer, span, levels[i]);
        if (sign == span.end)
            continue;
        struct jinja_value left = evaluate(renderer, SPAN(span.first, sign));
        struct jinja_value right = evaluate(renderer, SPAN(sign + 1, span.end));
        return jinja_calculate(renderer, left, tokens_at(tokens_of(renderer), sign), right);
    }
    if (!is_at(renderer, span.first, "-"))
        return evaluate_chain(renderer, span);
    return jinja_calculate(renderer, jinja_number(renderer->arena, 0),
                           tokens_at(tokens_of(renderer), span.first),
                           evaluate(renderer, SPAN(span.first + 1, span.end)));
}

static struct jinja_value evaluate_logic(struct renderer *renderer, struct token_span span, size_t word)
{
    struct token_span first = {span.first, word};
    struct jinja_value left = evaluate(renderer, first);
    bool is_true = truth_of(renderer, first, left);
    if (is_true != is_at(renderer, word, "or"))
        return evaluate(renderer, SPAN(word + 1, span.end));
    /* It was decided, so it must not be asked about again. */
    return is_certain(left) || left.items ? left : jinja_flag(is_true);
}

static struct jinja_value evaluate_loosest(struct renderer *renderer, struct token_span span)
{
    const struct sql_tokens *tokens = tokens_of(renderer);
    size_t at;
    if (tokens_find(tokens, span, ",") < span.end)
        return collection_of(renderer, span, JINJA_LIST);
    if ((at = tokens_find(tokens, span, "if")) < span.end) {
        size_t otherwise = tokens_find(tokens, SPAN(at, span.end), "else");
        bool is_true = evaluate_condition(renderer, SPAN(at + 1, otherwise));
        return evaluate(renderer, is_true ? SPAN(span.first, at) : SPAN(otherwise + 1, span.end));
    }
    if ((at = tokens_find(tokens, span, "or")) < span.end ||
        (at = tokens_find(tokens, span, "and")) < span.end)
        return evaluate_logic(renderer, span, at);
    if (is_at(renderer, span.first, "not"))
        return jinja_flag(!evaluate_condition(renderer, SPAN(span.first + 1, span.end)));
    if ((at = last_operator(renderer, span, "== != < <= > >= in")) < span.end)
        return jinja_flag(compare(renderer, span, at));
    if ((at = last_operator(renderer, span, "is")) < span.end)
        return jinja_flag(passes_test(renderer, span, at));
    return evaluate_arithmetic(renderer, span);
}

struct jinja_value evaluate(struct renderer *renderer, struct token_span span)
{
    if (span_is_empty(span) || !renderer_spend(renderer, span.end - span.first) || !renderer_enter(renderer))
        return JINJA_NOTHING;
    struct jinja_value value = evaluate_loosest(renderer, span);
    renderer->depth--;
    return value;
}
