#include "verifier/init/names.h"

#include "verifier/sql/words.h"

/* In lower case, with one underscore between words. */
struct plain_name {
    char text[256];
};

static struct plain_name plain(const char *name)
{
    struct plain_name out = {0};
    size_t size = 0;
    for (const char *at = name; *at && size + 2 < sizeof out.text; at++) {
        bool is_gap = strchr("_ -.$", *at);
        bool is_hump = at > name && to_lower(*at) != *at && at[-1] >= 'a' && at[-1] <= 'z';
        if ((is_gap || is_hump) && size && out.text[size - 1] != '_')
            out.text[size++] = '_';
        if (!is_gap)
            out.text[size++] = to_lower(*at);
    }
    if (size && out.text[size - 1] == '_')
        out.text[size - 1] = '\0';
    return out;
}

bool name_is(const char *name, const char *names)
{
    struct plain_name own = plain(name);
    return word_among(own.text, names);
}

bool name_has(const char *name, const char *words)
{
    struct plain_name own = plain(name);
    char *rest = NULL;
    for (const char *word = strtok_r(own.text, "_", &rest); word; word = strtok_r(NULL, "_", &rest))
        if (word_among(word, words))
            return true;
    return false;
}

bool name_ends(const char *name, const char *words)
{
    struct plain_name own = plain(name);
    const char *gap = strrchr(own.text, '_');
    return word_among(gap ? gap + 1 : own.text, words);
}

bool name_holds(const char *name, const char *part)
{
    struct plain_name own = plain(name), wanted = plain(part);
    size_t size = strlen(wanted.text);
    for (const char *at = own.text; size && (at = strstr(at, wanted.text)); at++)
        if ((at == own.text || at[-1] == '_') && (!at[size] || at[size] == '_'))
            return true;
    return false;
}

static const char *singular(struct arena *arena, const char *word)
{
    size_t size = strlen(word);
    if (text_ends(word, "ies"))
        return arena_printf(arena, "%.*sy", (int)size - 3, word);
    if (text_ends(word, "sses") || text_ends(word, "uses") || text_ends(word, "xes") ||
        text_ends(word, "ches"))
        return arena_copy(arena, word, size - 2);
    bool is_plural = text_ends(word, "s") && !text_ends(word, "ss") && !text_ends(word, "us");
    return arena_copy(arena, word, size - is_plural);
}

const char *name_subject(struct arena *arena, const char *table)
{
    static const char trimmings[] =
        "stg stage staging raw src dim fact fct tbl ref lkp lookup landing changes events "
        "versions history cdc updates log feed inbox d f";
    struct plain_name own = plain(table);
    struct strings kept = {0};
    char *rest = NULL;
    for (const char *word = strtok_r(own.text, "_", &rest); word; word = strtok_r(NULL, "_", &rest))
        if (!word_among(word, trimmings))
            LIST_ADD(arena, &kept, word);
    own = plain(kept.count ? strings_join(arena, &kept, "_") : table);
    return singular(arena, own.text);
}

static const char identifier_words[] = "id no nr num number key code uuid guid ref sku sk";

bool name_identifies(const char *column, const char *subject)
{
    struct plain_name own = plain(column);
    size_t size = strlen(subject);
    return size && text_starts(own.text, subject) &&
           word_among(own.text + size + (own.text[size] == '_'), identifier_words);
}

bool column_is_identifier(const struct table_column *column)
{
    bool ends_in_id =
        text_ends(column->name, "id") && !name_ends(column->name, "paid valid void invalid unpaid prepaid");
    return column->type != TYPE_BOOLEAN && (ends_in_id || name_ends(column->name, identifier_words));
}

bool column_holds_times(const struct table_column *column)
{
    return column->type == TYPE_TIMESTAMP ||
           (column->type != TYPE_BOOLEAN &&
            (name_ends(column->name, "at on ts timestamp") || text_ends(column->name, "date") ||
             name_is(column->name, "day")));
}

bool column_is_audit(const struct table_column *column)
{
    return name_is(column->name,
                   "written_at refreshed_at computed_at built_at processed_at run_at dbt_updated_at "
                   "etl_updated_at last_refreshed") ||
           (name_has(column->name, "etl dw dwh") &&
            (column_holds_times(column) || name_has(column->name, "run")));
}

bool name_is_secret(const char *name)
{
    struct plain_name own = plain(name);
    return name_has(name, "pwd pass token tokens dsn salt auth") ||
           mentions_any(
               own.text,
               "password passwd passphrase secret credential api_key apikey access_key private_key webhook");
}
