/* The tokenizer, the splitter and the outline: statements are parts of the script, and quoted text stays one
 * token. */
#include "connectors/postgres/postgres.h"
#include "connectors/sqlite/sqlite.h"
#include "fuzzers/fuzzer.h"
#include "verifier/sql/clues.h"
#include "verifier/sql/edits.h"
#include "verifier/sql/essence.h"
#include "verifier/sql/outline.h"
#include "verifier/sql/statements.h"
#include "verifier/sql/tables.h"

static void stays_text(const struct dialect *dialect, const char *text, struct arena *arena)
{
    struct buffer sql = {0};
    sql_add_name(&sql, dialect, text);
    buffer_add_char(&sql, ' ');
    sql_add_string(&sql, dialect, text, strlen(text));
    const char *at = arena_take(arena, &sql);
    struct sql_token name = sql_next(dialect, &at);
    REQUIRE(name.kind == SQL_NAME && text_same(sql_unquote(arena, name), text));
    REQUIRE(sql_next(dialect, &at).kind == SQL_STRING);
    REQUIRE(sql_next(dialect, &at).kind == SQL_END);
}

/* The sites nest, so brackets can be put around them all at once. */
static void outline_holds_together(const struct dialect *dialect, const char *statement, struct arena *arena)
{
    struct outline outline = sql_outline(arena, dialect, statement);
    struct text_edits edits = {0};
    LIST_EACH (site, &outline.sites) {
        REQUIRE(!span_is_empty(site->span) && site->span.end < outline.tokens.count);
        REQUIRE(site->kind < SITE_JOIN || site->kind > SITE_WRITE || site->query < outline.queries.count);
        REQUIRE(site->kind != SITE_JOIN || site->table < outline.queries.items[site->query].tables.count);
        LIST_ADD(arena, &edits,
                 (struct text_edit){tokens_start(&outline.tokens, site->span),
                                    tokens_end(&outline.tokens, site->span), "(", ")"});
    }
    LIST_EACH (query, &outline.queries)
        REQUIRE(!query->writes || query->tables.count);
    REQUIRE(strlen(edits_apply(arena, statement, &edits)) == strlen(statement) + 2 * edits.count);
}

/* What a fingerprint and the search take from a script. */
static void read_for_meaning(const struct dialect *dialect, const char *script, struct arena *arena)
{
    struct buffer essence = {0};
    struct sql_hints hints = {.dialect = dialect, .arena = arena};
    sql_add_essence(&essence, &dialect->syntax, script);
    buffer_free(&essence);
    LIST_ADD(arena, &hints.columns, "region");
    LIST_ADD(arena, &hints.columns, "cents");
    sql_hints_add(&hints, script, (enum sql_origin)(strlen(script) % SQL_ORIGINS));
    sql_clues_add(&(struct sql_clues){.dialect = dialect, .arena = arena}, script, IN_JOB);
}

void fuzz(const char *data, size_t size, struct arena *arena)
{
    const struct dialect backslashes = {.name_quote = '`', .syntax = MARIADB_SYNTAX};
    const struct dialect *dialects[] = {&postgres_dialect, &sqlite_dialect, &backslashes};
    read_for_meaning(dialects[size % COUNT_OF(dialects)], data, arena);
    for (size_t i = 0; i < COUNT_OF(dialects); i++) {
        struct sql_statements statements = {0};
        struct table_references references = {0};
        sql_split(arena, dialects[i], data, "job.sql", &statements);
        LIST_EACH (statement, &statements) {
            REQUIRE(strstr(data, statement->text));
            outline_holds_together(dialects[i], statement->text, arena);
        }
        sql_find_tables(arena, dialects[i], data, &references);
        REQUIRE(text_same(sql_replace_tables(arena, data, &references), data));
        LIST_EACH (reference, &references)
            reference->replacement = "SELECT 1";
        sql_replace_tables(arena, data, &references);
        sql_without_having(arena, dialects[i], data);
        sql_bind(arena, dialects[i], data, "run_date", "2025-03-04");
        sql_is_query(dialects[i], data);
        stays_text(dialects[i], data, arena);
    }
}
