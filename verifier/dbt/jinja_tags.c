#include "verifier/dbt/jinja_tags.h"

#define DEEPEST_BLOCK 64
#define BLOCKS "if for macro call filter with snapshot test materialization docs"

struct cutter {
    struct arena *arena;
    struct jinja_template *template;
    const char *at;
    size_t line;
    struct indexes blocks; /* the latest tag of each that is open */
};

static bool fail(struct cutter *cutter, size_t line, const char *reason)
{
    cutter->template->gap = (struct sql_gap){NULL, line, reason};
    return false;
}

static void move_to(struct cutter *cutter, const char *end)
{
    for (; cutter->at < end; cutter->at++)
        cutter->line += *cutter->at == '\n';
}

static bool is_word_part(char c)
{
    return is_letter(c) || is_digit(c) || c == '_';
}

static struct sql_token token_at(const char *at)
{
    size_t size = 1;
    if (*at == '\'' || *at == '"') {
        while (at[size] && at[size] != *at)
            size += at[size] == '\\' && at[size + 1] ? 2 : 1;
        return (struct sql_token){SQL_STRING, at, size + (at[size] != '\0')};
    }
    if (is_word_part(*at)) {
        bool is_number = is_digit(*at);
        while (is_word_part(at[size]) || (is_number && at[size] == '.' && is_digit(at[size + 1])))
            size++;
        return (struct sql_token){is_number ? SQL_NUMBER : SQL_WORD, at, size};
    }
    bool is_pair = (strchr("=!<>", *at) && at[1] == '=') || (strchr("*/", *at) && at[1] == *at);
    return (struct sql_token){SQL_SYMBOL, at, is_pair ? 2 : 1};
}

/* Returns where the closing delimiter starts, or NULL. */
static const char *add_tokens(struct cutter *cutter, const char *at, const char *closing)
{
    struct sql_tokens *tokens = &cutter->template->tokens;
    struct indexes open = {0};
    while (*at) {
        const char *past_sign = at + (*at == '-' || *at == '+');
        if (!open.count && text_starts(past_sign, closing))
            return past_sign;
        if (is_space(*at)) {
            at++;
            continue;
        }
        struct placed_token placed = {token_at(at), tokens->count + 1};
        at += placed.token.size;
        if (token_among(placed.token, "( [ {"))
            LIST_ADD(cutter->arena, &open, placed.after - 1);
        else if (open.count && token_among(placed.token, ") ] }"))
            tokens->items[open.items[--open.count]].after = placed.after;
        LIST_ADD(cutter->arena, tokens, placed);
    }
    return NULL;
}

bool jinja_tag_is(const struct jinja_template *template, size_t index, const char *words)
{
    const struct jinja_tag *tag = &template->items[index];
    return tag->kind == TAG_STATEMENT && token_among(tokens_at(&template->tokens, tag->tokens.first), words);
}

size_t jinja_block_end(const struct jinja_template *template, size_t index)
{
    while (template->items[index].next)
        index = template->items[index].next;
    return index;
}

static bool link_statement(struct cutter *cutter)
{
    struct jinja_template *template = cutter->template;
    size_t index = template->count - 1;
    const struct jinja_tag *tag = &template->items[index];
    bool assigns = tokens_find(&template->tokens, tag->tokens, "=") < tag->tokens.end;
    bool opens = jinja_tag_is(template, index, BLOCKS) || (jinja_tag_is(template, index, "set") && !assigns);
    bool continues = jinja_tag_is(template, index, "elif else");
    bool ends = text_starts(tokens_at(&template->tokens, tag->tokens.first).text, "end");
    if (continues || (ends && !jinja_tag_is(template, index, "endraw"))) {
        if (!cutter->blocks.count)
            return fail(cutter, tag->line, "this tag belongs to no block");
        template->items[cutter->blocks.items[--cutter->blocks.count]].next = index;
    }
    if (opens || continues)
        LIST_ADD(cutter->arena, &cutter->blocks, index);
    return cutter->blocks.count <= DEEPEST_BLOCK || fail(cutter, tag->line, "blocks are nested too deeply");
}

static bool cut_tag(struct cutter *cutter)
{
    struct jinja_template *template = cutter->template;
    const char *start = cutter->at, *inside = start + 2 + (start[2] == '-' || start[2] == '+'), *end;
    struct jinja_tag tag = {TAG_COMMENT, inside, .line = cutter->line,
                            .tokens.first = template->tokens.count};
    if (start[1] == '#') {
        end = strstr(inside, "#}");
    } else {
        tag.kind = start[1] == '{' ? TAG_OUTPUT : TAG_STATEMENT;
        end = add_tokens(cutter, inside, tag.kind == TAG_OUTPUT ? "}}" : "%}");
    }
    if (!end)
        return fail(cutter, tag.line, "this tag is never closed");
    tag.size = (size_t)(end - inside);
    tag.tokens.end = template->tokens.count;
    LIST_ADD(cutter->arena, &template->tokens, (struct placed_token){{SQL_END, end, 0}, tag.tokens.end + 1});
    LIST_ADD(cutter->arena, template, tag);
    move_to(cutter, end + 2);
    return tag.kind != TAG_STATEMENT || link_statement(cutter);
}

/* Within `raw`, only `endraw` is a tag. */
static const char *next_tag(const char *at, bool is_raw)
{
    for (; *at; at++) {
        if (*at != '{' || !at[1] || !strchr("{%#", at[1]))
            continue;
        if (!is_raw || text_starts(at + 2 + strspn(at + 2, "-+ \t\n"), "endraw"))
            break;
    }
    return at;
}

static void cut_text(struct cutter *cutter)
{
    struct jinja_template *template = cutter->template;
    bool is_raw = template->count && jinja_tag_is(template, template->count - 1, "raw");
    const char *end = next_tag(cutter->at, is_raw);
    struct jinja_tag text = {TAG_TEXT, cutter->at, (size_t)(end - cutter->at), cutter->line};
    text.trims_start = template->count && cutter->at[-3] == '-';
    text.trims_end = *end && end[2] == '-';
    LIST_ADD(cutter->arena, template, text);
    move_to(cutter, end);
}

const struct jinja_template *jinja_parse(struct arena *arena, const char *text)
{
    struct jinja_template *template = ARENA_NEW(arena, struct jinja_template);
    struct cutter cutter = {arena, template, text, 1};
    do
        cut_text(&cutter);
    while (*cutter.at && cut_tag(&cutter));
    if (cutter.blocks.count && !template->gap.reason)
        fail(&cutter, template->items[cutter.blocks.items[0]].line, "this block is never closed");
    if (template->gap.reason)
        template->count = 0;
    return template;
}
