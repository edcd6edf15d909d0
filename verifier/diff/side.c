#include "verifier/diff/side.h"

#include "connectors/files/files.h"
#include "connectors/files/listing.h"
#include "connectors/sql.h"

/* The engine is not known yet, and comments before the first word may be written in any engine's way. */
static const struct dialect readings[] = {
    {.name_quote = '"'}, {.syntax = POSTGRES_SYNTAX}, {.syntax = MARIADB_SYNTAX}};

static bool reads_as_query(const char *text)
{
    for (size_t i = 0; i < COUNT_OF(readings); i++)
        if (sql_is_query(&readings[i], text))
            return true;
    return false;
}

/* "SELECT * FROM exports.csv" is a query, and "select all.csv" a file. A folder is told from a table by a
 * slash. */
static bool names_file(const char *text)
{
    if (files_have_extension(text))
        return !(reads_as_query(text) && text_mentions(text, "from"));
    return strchr(text, '/') && !strpbrk(text, "\"`'") && !text_ends(text, ".sql") && !reads_as_query(text);
}

struct side_spec side_of_file(const char *path)
{
    return (struct side_spec){SIDE_FILE, .file = {path, text_same(path, "-")}};
}

struct side_spec side_in_database(const char *url, const char *text)
{
    if (reads_as_query(text) ||
        (!text_ends(text, ".sql") && sql_is_query(&(struct dialect){.syntax = DUCKDB_SYNTAX}, text)))
        return (struct side_spec){SIDE_QUERY, url, .query = {text}};
    if (text_ends(text, ".sql"))
        return (struct side_spec){SIDE_QUERY, url, .query = {text, .in_file = true}};
    return (struct side_spec){SIDE_TABLE, url, .table = text};
}

struct side_spec side_parse(const char *url, const char *text)
{
    return names_file(text) ? side_of_file(text) : side_in_database(url, text);
}

bool side_could_be_files(const char *path)
{
    return files_have_extension(path) || listing_names_several(path);
}
