#include "verifier/sql/sheet.h"

#include "common/base/text.h"

#define CLAUSE_WORDS "select from where group having qualify window order limit union intersect except minus"
#define KEYWORDS                                                                                             \
    CLAUSE_WORDS " with as on using join inner cross left right full natural lateral and or not in is like " \
                 "ilike between case when then else by distinct all over interval values set"

/* Bounds a search, so that a long list does not take quadratic time. */
#define FURTHEST_SEARCH 2000

static const struct dialect dialects[] = {
    [LEXIS_BACKSLASHES] = {.syntax = {.dollar_quotes = true,
                                      .backslash_escapes = true,
                                      .triple_quotes = true,
                                      .escaped_names = true,
                                      .raw_strings = true,
                                      .hash_comments = true,
                                      .slash_comments = true}},
    [LEXIS_STANDARD] = {.syntax = {.dollar_quotes = true}},
};

struct sheet_token *sheet_at(const struct sheet *sheet, size_t index)
{
    return &sheet->items[MIN_OF(index, sheet->count - 1)];
}

size_t sheet_last(const struct sheet *sheet, size_t index)
{
    return sheet_at(sheet, index)->last;
}

/* After a dot or a colon, a word is a field's name. */
bool sheet_is(const struct sheet *sheet, size_t index, const char *words)
{
    struct sql_token token = sheet_at(sheet, index)->token;
    return token_among(token, words) &&
           (token.kind == SQL_SYMBOL || !token_among(sheet_at(sheet, index - 1)->token, ". :"));
}

bool sheet_is_operand(const struct sheet *sheet, size_t index)
{
    enum sql_token_kind kind = sheet_at(sheet, index)->token.kind;
    return kind != SQL_END && kind != SQL_SYMBOL && !sheet_is(sheet, index, KEYWORDS);
}

bool sheet_ends_operand(const struct sheet *sheet, size_t index)
{
    return sheet_is_operand(sheet, index) || sheet_is(sheet, index, ") ] }");
}

bool sheet_ends_clause(const struct sheet *sheet, size_t index)
{
    return sheet_at(sheet, index)->token.kind == SQL_END || sheet_is(sheet, index, ") ; " CLAUSE_WORDS);
}

size_t sheet_find(const struct sheet *sheet, size_t index, const char *words)
{
    for (size_t steps = 0; index + 1 < sheet->count && steps < FURTHEST_SEARCH; steps++) {
        if (sheet_is(sheet, index, words) || sheet_is(sheet, index, ") ] } ;"))
            return index;
        index = sheet->items[index].last + 1;
    }
    return sheet->count - 1;
}

static enum sheet_clause clause_after(const struct sheet *sheet, size_t index, enum sheet_clause clause)
{
    bool starts_query = !index || sheet_is(sheet, index - 1, "( ;");
    bool is_argument = sheet_is(sheet, sheet->items[index].opener - 1, "extract trim substring date_part");
    if (sheet_is(sheet, index, "with") && starts_query)
        return IN_WITH;
    if (sheet_is(sheet, index, "select"))
        return IN_SELECT;
    if (sheet_is(sheet, index, "from join") && !is_argument && !sheet_is(sheet, index - 1, "distinct"))
        return IN_FROM;
    if (sheet_is(sheet, index, "where on having qualify"))
        return IN_CONDITION;
    if (sheet_is(sheet, index, "by"))
        return IN_KEYS;
    return sheet_is(sheet, index, "; union") ? IN_NO_CLAUSE : clause;
}

static void find_structure(struct sheet *sheet)
{
    size_t opener = NOT_FOUND;
    enum sheet_clause clause = IN_NO_CLAUSE;
    for (size_t i = 0; i < sheet->count; i++) {
        struct sheet_token *each = &sheet->items[i];
        each->opener = opener;
        each->last = i;
        each->clause = clause;
        if (sheet_is(sheet, i, "( [ {")) {
            opener = i;
        } else if (opener != NOT_FOUND && sheet_is(sheet, i, ") ] }")) {
            sheet->items[opener].last = i;
            clause = sheet->items[opener].clause;
            opener = sheet->items[opener].opener;
        } else {
            clause = clause_after(sheet, i, clause);
        }
    }
}

struct sheet sheet_read(struct arena *arena, const char *sql, enum sheet_lexis lexis)
{
    struct sheet sheet = {arena, sql};
    struct sql_token token;
    do {
        token = sql_next(&dialects[lexis], &sql);
        /* The lexer parts 0x1f and 1e6 after their first digits. */
        for (; token.kind == SQL_NUMBER && (is_letter(*sql) || is_digit(*sql) || *sql == '_'); sql++)
            token.size++;
        LIST_ADD(arena, &sheet, (struct sheet_token){token});
    } while (token.kind != SQL_END);
    find_structure(&sheet);
    return sheet;
}

static void add_line_breaks(struct buffer *out, const char *start, const char *end)
{
    for (; start < end; start++)
        if (*start == '\n')
            buffer_add_char(out, '\n');
}

static void add_gap(struct buffer *out, const char *start, const char *end)
{
    for (const char *at = start; at < end; at++) {
        if (text_starts(at, "lockstep")) {
            size_t size = MIN_OF(strcspn(at, "*/\n"), (size_t)(end - at));
            buffer_printf(out, "/* %.*s */", (int)size, at);
            at += size - 1;
        } else if (*at == '\n' || at == start) {
            buffer_add_char(out, *at == '\n' ? '\n' : ' ');
        }
    }
}

const char *sheet_write(const struct sheet *sheet)
{
    struct buffer out = {0};
    const char *written = sheet->sql;
    LIST_EACH (each, sheet) {
        add_gap(&out, written, each->token.text);
        written = each->token.text + each->token.size;
        buffer_add_text(&out, each->before ? each->before : "");
        if (each->text) {
            buffer_add_text(&out, each->text);
            add_line_breaks(&out, each->token.text, written);
        } else {
            buffer_add(&out, each->token.text, each->token.size);
        }
        buffer_add_text(&out, each->after ? each->after : "");
    }
    return arena_take(sheet->arena, &out);
}

void sheet_replace(struct sheet *sheet, size_t first, size_t last, const char *text)
{
    for (size_t i = first; i <= last && i + 1 < sheet->count; i++)
        sheet->items[i].text = i == first ? text : "";
}

void sheet_put_before(struct sheet *sheet, size_t index, const char *text)
{
    struct sheet_token *at = sheet_at(sheet, index);
    at->before = arena_printf(sheet->arena, "%.1000s %s ", at->before ? at->before : "", text);
}

void sheet_put_after(struct sheet *sheet, size_t index, const char *text)
{
    struct sheet_token *at = sheet_at(sheet, index);
    at->after = arena_printf(sheet->arena, " %s %.1000s", text, at->after ? at->after : "");
}
