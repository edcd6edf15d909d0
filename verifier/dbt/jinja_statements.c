/* Rendering text, output and blocks. */
#include "verifier/dbt/jinja_renderer.h"
#include "verifier/sql/paste.h"

static const struct jinja_tag *tag_at(const struct renderer *renderer, size_t index)
{
    return &renderer->frame->template->items[index];
}

static const struct sql_tokens *tokens_of(const struct renderer *renderer)
{
    return &renderer->frame->template->tokens;
}

static const char *word_at(struct renderer *renderer, size_t index)
{
    return sql_unquote(renderer->arena, tokens_at(tokens_of(renderer), index));
}

static struct token_span after_keyword(const struct jinja_tag *tag)
{
    return (struct token_span){tag->tokens.first + 1, tag->tokens.end};
}

static bool writes_model(const struct renderer *renderer)
{
    return renderer->frame->out == &renderer->sql;
}

static const char *last_line(struct buffer *out)
{
    const char *text = buffer_text(out), *start = text + out->size;
    while (start > text && start[-1] != '\n')
        start--;
    return start;
}

/* A line of the SQL comes from the line of the model that gave it its first word. */
static void emit(struct renderer *renderer, const char *text, size_t size, bool moves_line)
{
    struct indexes *lines = &renderer->result.lines;
    if (!renderer_spend(renderer, size))
        return;
    if (writes_model(renderer)) {
        const char *line = last_line(&renderer->sql);
        renderer_spend(renderer, strlen(line) / 8);
        if (!line[strspn(line, " \t\r")])
            lines->items[lines->count - 1] = renderer->line;
        for (size_t i = 0; i < size; i++) {
            if (text[i] != '\n')
                continue;
            renderer->line += moves_line;
            LIST_ADD(renderer->arena, lines, renderer->line);
        }
    }
    buffer_add(renderer->frame->out, text, size);
}

static void emit_text(struct renderer *renderer, const char *text)
{
    emit(renderer, text, strlen(text), false);
}

/* In the model itself, a dash leaves line breaks alone, so that findings point at the right line. */
static void render_text(struct renderer *renderer, const struct jinja_tag *tag)
{
    const char *start = tag->text, *end = start + tag->size;
    while (tag->trims_start && start < end && is_space(*start))
        start++;
    while (tag->trims_end && start < end && is_space(end[-1]))
        end--;
    if (writes_model(renderer)) {
        if (memchr(tag->text, '\n', (size_t)(start - tag->text)))
            start = tag->text;
        if (memchr(end, '\n', (size_t)(tag->text + tag->size - end)))
            end = tag->text + tag->size;
    }
    emit(renderer, start, (size_t)(end - start), true);
}

/* Of the string that the line ends in, or 0. */
static char open_quote(const char *line)
{
    char quote = 0;
    for (; *line; line++) {
        if (*line == quote)
            quote = 0;
        else if (!quote && strchr("'\"", *line))
            quote = *line;
    }
    return quote;
}

/* A fetched value is written as its query, so that the rules can follow it. */
static void render_output(struct renderer *renderer, const struct jinja_tag *tag)
{
    struct jinja_value value = evaluate(renderer, tag->tokens);
    if (value.kind != JINJA_FETCHED) {
        emit_text(renderer, renderer_print(renderer, value));
        return;
    }
    const char *call = arena_printf(renderer->arena, FETCHED "((%s))", value.text);
    char quote = open_quote(last_line(renderer->frame->out));
    emit_text(renderer, quote ? arena_printf(renderer->arena, "%c || %s || %c", quote, call, quote) : call);
}

/* A comment may silence a rule. */
static void render_comment(struct renderer *renderer, const struct jinja_tag *tag)
{
    const char *text = arena_copy(renderer->arena, tag->text, writes_model(renderer) ? tag->size : 0);
    if (text_mentions(text, "lockstep"))
        emit_text(renderer, arena_printf(renderer->arena, "/* %.*s */", (int)strcspn(text, "*/\n"), text));
}

static void render_if(struct renderer *renderer, size_t index)
{
    const struct jinja_template *template = renderer->frame->template;
    size_t checks = renderer->incremental_checks;
    for (const struct jinja_tag *tag; (tag = tag_at(renderer, index))->next; index = tag->next) {
        if (!jinja_tag_is(template, index, "else") && !evaluate_condition(renderer, after_keyword(tag)))
            continue;
        bool is_incremental = renderer->incremental_checks > checks;
        renderer->incremental_branches += is_incremental;
        render_tags(renderer, index + 1, tag->next);
        renderer->incremental_branches -= is_incremental;
        return;
    }
}

/* To a name, to several that unpack a list, or to a field of a namespace. */
static void assign(struct renderer *renderer, struct token_span names, struct jinja_value value)
{
    const struct sql_tokens *tokens = tokens_of(renderer);
    struct jinja_items *variables = &renderer->frame->variables;
    renderer_spend(renderer, variables->count);
    if (sql_is(tokens_at(tokens, names.first + 1), ".")) {
        struct jinja_value owner = jinja_get(variables, word_at(renderer, names.first));
        if (owner.kind == JINJA_DICT)
            jinja_put(renderer->arena, owner.items, word_at(renderer, names.first + 2), value);
        return;
    }
    bool unpacks = tokens_mention(tokens, names, ",");
    int64_t place = 0;
    for (size_t i = names.first; i < names.end; i++) {
        if (tokens_at(tokens, i).kind != SQL_WORD)
            continue;
        struct jinja_value key = jinja_number(renderer->arena, place++);
        jinja_put(renderer->arena, variables, word_at(renderer, i),
                  unpacks ? jinja_member(renderer, value, key) : value);
    }
}

static struct jinja_items copy_of(struct renderer *renderer, const struct jinja_items *items)
{
    struct jinja_items copy = {0};
    renderer_spend(renderer, 2 * items->count * sizeof *items->items);
    for (size_t i = 0; i < items->count; i++)
        jinja_append(renderer->arena, &copy, items->keys.items[i], items->items[i]);
    return copy;
}

/* What cannot be listed is taken for one item. */
static struct jinja_items items_of_loop(struct renderer *renderer, struct token_span names,
                                        struct token_span source)
{
    size_t filter = tokens_find(tokens_of(renderer), source, "if");
    struct jinja_value all = evaluate(renderer, (struct token_span){source.first, filter});
    struct jinja_items kept = {0};
    if (!all.items) {
        if (!jinja_is_known(all) || jinja_is_true(all))
            jinja_append(renderer->arena, &kept, "", jinja_derived(renderer, all, "for"));
        return kept;
    }
    for (size_t i = 0; i < all.items->count && renderer_spend(renderer, sizeof all); i++) {
        struct jinja_value item = all.items->items[i];
        if (all.kind == JINJA_DICT)
            item = jinja_text(all.items->keys.items[i]);
        assign(renderer, names, item);
        if (filter == source.end || evaluate_condition(renderer, (struct token_span){filter + 1, source.end}))
            jinja_append(renderer->arena, &kept, "", item);
    }
    return kept;
}

static struct jinja_value loop_state(struct arena *arena, size_t index, size_t count)
{
    struct jinja_value loop = jinja_collection(arena, JINJA_DICT);
    jinja_append(arena, loop.items, "first", jinja_flag(index == 0));
    jinja_append(arena, loop.items, "last", jinja_flag(index + 1 == count));
    jinja_append(arena, loop.items, "index", jinja_number(arena, (int64_t)index + 1));
    jinja_append(arena, loop.items, "index0", jinja_number(arena, (int64_t)index));
    jinja_append(arena, loop.items, "length", jinja_number(arena, (int64_t)count));
    return loop;
}

/* What a pass sets ends with that pass. */
static void render_for(struct renderer *renderer, size_t index)
{
    const struct jinja_tag *tag = tag_at(renderer, index);
    struct jinja_frame *frame = renderer->frame;
    struct jinja_items outer = frame->variables;
    size_t word = tokens_find(tokens_of(renderer), tag->tokens, "in");
    struct token_span names = {tag->tokens.first + 1, word};
    frame->variables = copy_of(renderer, &outer);
    struct jinja_items items = items_of_loop(renderer, names, (struct token_span){word + 1, tag->tokens.end});
    for (size_t i = 0; i < items.count && renderer_spend(renderer, KIB); i++) {
        frame->variables = copy_of(renderer, &outer);
        assign(renderer, names, items.items[i]);
        jinja_put(renderer->arena, &frame->variables, "loop", loop_state(renderer->arena, i, items.count));
        render_tags(renderer, index + 1, tag->next);
    }
    frame->variables = outer;
    if (!items.count)
        render_tags(renderer, tag->next + 1, tag_at(renderer, tag->next)->next);
}

static struct jinja_value capture(struct renderer *renderer, size_t index)
{
    struct jinja_frame frame = *renderer->frame;
    frame.variables = copy_of(renderer, &frame.variables);
    return render_frame(renderer, frame, index + 1, tag_at(renderer, index)->next);
}

static void render_set(struct renderer *renderer, size_t index)
{
    struct token_span rest = after_keyword(tag_at(renderer, index));
    size_t sign = tokens_find(tokens_of(renderer), rest, "= |");
    struct jinja_value value = tag_at(renderer, index)->next
                                   ? capture(renderer, index)
                                   : evaluate(renderer, (struct token_span){sign + 1, rest.end});
    assign(renderer, (struct token_span){rest.first, sign}, value);
}

static void render_call(struct renderer *renderer, size_t index)
{
    struct token_span rest = after_keyword(tag_at(renderer, index));
    const char *name = word_at(renderer, rest.first);
    if (text_same(name, "set_sql_header")) {
        renderer->result.runs_statements = true;
    } else if (text_same(name, "statement")) {
        struct jinja_items arguments =
            evaluate_arguments(renderer, (struct token_span){rest.first + 2, rest.end - 1});
        const char *label = renderer_print(renderer, jinja_argument(&arguments, 0, "name"));
        struct jinja_value result = jinja_fetch(renderer, renderer_print(renderer, capture(renderer, index)));
        jinja_put(renderer->arena, &renderer->fetched, label, result);
    } else {
        emit_text(renderer, renderer_opaque(renderer, name, true).text);
    }
}

static void render_statement(struct renderer *renderer, size_t index)
{
    const struct jinja_tag *tag = tag_at(renderer, index);
    const char *word = word_at(renderer, tag->tokens.first);
    if (text_same(word, "if"))
        render_if(renderer, index);
    else if (text_same(word, "for"))
        render_for(renderer, index);
    else if (text_same(word, "set"))
        render_set(renderer, index);
    else if (text_same(word, "do"))
        evaluate(renderer, after_keyword(tag));
    else if (text_same(word, "call"))
        render_call(renderer, index);
    else if (word_among(word, "snapshot test"))
        render_tags(renderer, index + 1, tag->next);
    else if (!word_among(word, "macro raw endraw"))
        renderer_give_up(renderer, arena_printf(renderer->arena, "this tag is not understood: %.60s", word));
}

static void render_tag(struct renderer *renderer, size_t index)
{
    const struct jinja_tag *tag = tag_at(renderer, index);
    if (tag->kind == TAG_STATEMENT)
        render_statement(renderer, index);
    else if (tag->kind == TAG_TEXT)
        render_text(renderer, tag);
    else if (tag->kind == TAG_OUTPUT)
        render_output(renderer, tag);
    else
        render_comment(renderer, tag);
}

void render_tags(struct renderer *renderer, size_t first, size_t end)
{
    const struct jinja_template *template = renderer->frame->template;
    for (size_t i = first; i < end && !renderer->frame->has_returned && renderer_enter(renderer); i++) {
        if (template == renderer->request->template)
            renderer->line = tag_at(renderer, i)->line;
        render_tag(renderer, i);
        renderer->depth--;
        i = jinja_block_end(template, i);
    }
}

struct jinja_value render_frame(struct renderer *renderer, struct jinja_frame frame, size_t first, size_t end)
{
    struct jinja_frame *caller = renderer->frame;
    struct buffer text = {0};
    size_t line = renderer->line;
    frame.out = &text;
    renderer->frame = &frame;
    render_tags(renderer, first, end);
    renderer->frame = caller;
    renderer->line = line;
    struct jinja_value output = jinja_text(arena_take(renderer->arena, &text));
    return frame.has_returned ? frame.returned : output;
}

struct jinja_value render_macro(struct renderer *renderer, const struct jinja_macro *macro,
                                const char *package, const struct jinja_items *arguments)
{
    const struct jinja_tag *tag = &macro->template->items[macro->tag];
    const struct sql_tokens *tokens = &macro->template->tokens;
    struct jinja_frame frame = {macro->template, package}, *caller = renderer->frame;
    struct token_span rest = {tag->tokens.first + 3, tag->tokens.end - 1};
    renderer->frame = &frame;
    for (size_t place = 0, end; !span_is_empty(rest); place++, rest.first = end + 1) {
        end = tokens_find(tokens, rest, ",");
        const char *name = word_at(renderer, rest.first);
        struct jinja_value value = jinja_argument(arguments, place, name);
        if (value.kind == JINJA_UNDEFINED)
            value = evaluate(renderer, (struct token_span){rest.first + 2, end});
        jinja_put(renderer->arena, &frame.variables, name, value);
    }
    renderer->frame = caller;
    return render_frame(renderer, frame, macro->tag + 1, tag->next);
}
