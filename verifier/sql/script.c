#include "verifier/sql/script.h"

#include "verifier/sql/parser.h"
#include "verifier/sql/paste.h"
#include "verifier/sql/statements.h"
#include "verifier/sql/tokens.h"

#define MOST_UNNAMED_SUBQUERIES 200

static size_t count_lines(const char *text, size_t size)
{
    size_t lines = 0;
    for (size_t i = 0; i < size && text[i]; i++)
        lines += text[i] == '\n';
    return lines;
}

static size_t line_at(const struct statement *statement, size_t offset)
{
    if (offset == NOT_FOUND)
        return statement->line;
    if (offset >= statement->generated)
        return statement->generated_line;
    size_t further = count_lines(statement->text, offset);
    if (!statement->lines)
        return statement->line + further;
    return statement->lines->items[MIN_OF(statement->made_line + further, statement->lines->count) - 1];
}

void statement_map_lines(struct statement *statement, const struct indexes *lines)
{
    statement->lines = lines;
    statement->made_line = statement->line;
    statement->line = line_at(statement, 0);
}

size_t script_line(const struct tree *tree)
{
    return line_at(tree->statement, tree_start(tree));
}

bool statement_starts(const struct statement *statement, const char *words)
{
    const char *at = statement->text;
    return token_among(sql_next(&pasted_sql, &at), words);
}

/* These parse, but what they do is in a string or in the database. */
static const char *hidden_work(const struct tree *tree)
{
    if (tree_is(tree, "DoStmt") || tree_is(tree, "CreateFunctionStmt"))
        return "the body of this routine is not read";
    if (tree_is(tree, "CallStmt"))
        return "the procedure that it calls is not read";
    return NULL;
}

/* The parser quotes the token that it stopped at, which may be one that lint put there. */
static const char *in_users_words(struct arena *arena, const struct statement *statement, const char *message)
{
    static const char start[] = "syntax error at or near \"";
    if (!text_starts(message, start))
        return message;
    const char *token = message + strlen(start);
    token = arena_copy(arena, token, strlen(token) - (*token != '\0'));
    return text_mentions(statement->written, token) ? message : "syntax error";
}

void statement_parse(struct arena *arena, struct statement *statement)
{
    struct parse_failure failure;
    json_t *json = parser_read(arena, statement->text, &failure);
    for (size_t tries = 0; !json && tries < MOST_UNNAMED_SUBQUERIES; tries++) {
        const char *named = text_ends(failure.message, "in FROM must have an alias")
                                ? paste_name_subquery(arena, statement->text, failure.offset)
                                : NULL;
        if (!named)
            break;
        if (statement->generated != NOT_FOUND)
            statement->generated += strlen(named) - strlen(statement->text);
        statement->text = named;
        json = parser_read(arena, named, &failure);
    }
    json_t *all = json_object_get(json, "stmts");
    if (json_array_size(all) == 1) {
        statement->tree = tree_from_json(arena, json_object_get(json_array_get(all, 0), "stmt"), statement);
        failure = (struct parse_failure){hidden_work(statement->tree), NOT_FOUND};
    } else if (json) {
        failure = (struct parse_failure){"it cannot be told where the statement ends", NOT_FOUND};
    }
    json_decref(json);
    if (!failure.message)
        return;
    size_t line = line_at(statement, failure.offset);
    if (*statement->written)
        failure.message = in_users_words(arena, statement, failure.message);
    statement->hidden = statement->tree;
    statement->tree = NULL;
    statement->gap = (struct sql_gap){statement->file, statement->line,
                                      line == statement->line
                                          ? failure.message
                                          : arena_printf(arena, "%s, on line %zu", failure.message, line)};
}

/* Reads each "lockstep: ignore RULE, RULE" in a stretch that holds only comments. */
static void read_silences(struct arena *arena, const char *start, const char *end,
                          struct statement *statement)
{
    static const char name_letters[] = "abcdefghijklmnopqrstuvwxyz-";
    if (!statement || !memmem(start, (size_t)(end - start), "lockstep", strlen("lockstep")))
        return;
    const char *at = arena_copy(arena, start, (size_t)(end - start));
    while ((at = strstr(at, "lockstep"))) {
        at += strlen("lockstep");
        at += strspn(at, ":- \t");
        if (!text_starts(at, "ignore"))
            continue;
        at += strlen("ignore");
        do {
            at += strspn(at, ",:= \t");
            size_t size = strspn(at, name_letters);
            LIST_ADD(arena, &statement->silenced, arena_copy(arena, at, size));
            at += size;
        } while (*at == ',');
    }
}

/* Of the gap after a statement, the part on its own line is its own, unless the next starts on that line too.
 */
static const char *end_of_trailing_comment(const char *gap, const char *gap_end, bool another_follows)
{
    const char *line_end = memchr(gap, '\n', (size_t)(gap_end - gap));
    if (line_end)
        return line_end;
    return another_follows ? gap : gap_end;
}

/* A comment belongs to the statement that it is in or before, or that ends earlier on its line. */
static void assign_comments(struct arena *arena, const char *at, struct statement **statements, size_t count)
{
    struct statement *previous = NULL;
    for (size_t i = 0; i <= count; i++) {
        struct statement *current = i < count ? statements[i] : NULL;
        const char *end = NULL;
        do {
            const char *gap = at;
            struct sql_token token = sql_next(&pasted_sql, &at);
            const char *own =
                end || !previous ? gap : end_of_trailing_comment(gap, token.text, current != NULL);
            read_silences(arena, gap, own, previous);
            read_silences(arena, own, token.text, current);
            if (token.kind == SQL_END)
                return;
            if (!end && current && strncmp(token.text, current->text, strlen(current->text)) == 0)
                end = token.text + strlen(current->text);
            else if (!end && own != gap && !sql_is(token, ";"))
                previous = NULL;
        } while (!end || at < end);
        previous = current;
    }
}

void script_split(struct arena *arena, const struct script_source *source, const char *sql,
                  struct statements *out)
{
    const char *respelled = paste_respell(arena, sql, source->is_schema ? PASTED_SCHEMA : PASTED_JOB);
    const char *written = source->text;
    struct sql_statements parts = {0};
    size_t first = out->count, line = 1;
    sql_split(arena, &pasted_sql, respelled, source->file, &parts);
    LIST_EACH (part, &parts) {
        struct statement *statement = ARENA_NEW(arena, struct statement);
        for (; line < part->line && *written; written++)
            line += *written == '\n';
        *statement = (struct statement){.file = source->file,
                                        .text = part->text,
                                        .written = written,
                                        .line = part->line + source->line - 1,
                                        .generated = NOT_FOUND};
        LIST_ADD(arena, out, statement);
    }
    if (parts.count)
        assign_comments(arena, respelled, out->items + first, parts.count);
}
