#include "connectors/write_effects.h"

struct catalog {
    struct connection *connection;
    const char *table;
    struct arena *arena;
};

const struct written_column *write_effects_column(const struct write_effects *effects, const char *name)
{
    LIST_EACH (column, &effects->columns)
        if (text_same(column->name, name))
            return column;
    LIST_EACH (column, &effects->columns)
        if (text_same_name(column->name, name))
            return column;
    return NULL;
}

void write_effects_split_name(struct arena *arena, const struct dialect *dialect, const char *sql_name,
                              const char **schema, const char **table)
{
    *table = NULL;
    for (struct sql_token token; (token = sql_next(dialect, &sql_name)).kind != SQL_END;) {
        if (token.kind == SQL_SYMBOL)
            *schema = *table;
        else
            *table = sql_quote_string(arena, dialect, sql_unquote(arena, token));
    }
}

static int ask(const struct catalog *catalog, const char *query, struct rows *out, struct error *err)
{
    return connection_fetch(catalog->connection, text_fill(catalog->arena, query, catalog->table),
                            catalog->arena, out, err);
}

static bool has_trait(const char *traits, const char *trait)
{
    for (const char *at = traits; at && *at; at += strspn(at, " ")) {
        size_t size = strcspn(at, " ");
        if (text_is_word(at, size, trait))
            return true;
        at += size;
    }
    return false;
}

static const char *full_name(const struct catalog *catalog, const char *schema, const char *name)
{
    const struct dialect *dialect = catalog->connection->dialect;
    return arena_printf(catalog->arena, "%s.%s", sql_quote_name(catalog->arena, dialect, schema),
                        sql_quote_name(catalog->arena, dialect, name));
}

static int read_table(const struct catalog *catalog, const char *query, struct write_effects *out,
                      struct error *err)
{
    enum { SCHEMA, NAME, NOT_A_TABLE, WITHOUT_TRANSACTIONS, TRAITS };
    struct rows rows;
    if (ask(catalog, query, &rows, err) != 0)
        return -1;
    if (!rows.count)
        return FAIL(err, "Check that this user may read it, and that it is not being replaced.",
                    "the catalog does not list the table");
    const char *traits = rows_text(&rows, 0, TRAITS);
    *out = (struct write_effects){
        .schema = rows_text(&rows, 0, SCHEMA),
        .name = rows_text(&rows, 0, NAME),
        .not_a_table = rows_text(&rows, 0, NOT_A_TABLE),
        .without_transactions = rows_text(&rows, 0, WITHOUT_TRANSACTIONS),
        .keeps_history = has_trait(traits, "keeps_history"),
        .has_heirs = has_trait(traits, "has_heirs"),
        .has_row_security = has_trait(traits, "has_row_security"),
        .partly_hidden = has_trait(traits, "partly_hidden"),
    };
    out->full_name = full_name(catalog, out->schema, out->name);
    return 0;
}

static struct written_column column_in(const struct rows *rows, size_t row)
{
    enum { NAME, TRAITS, SCALE, LENGTH, SEQUENCE };
    const char *traits = rows_text(rows, row, TRAITS);
    return (struct written_column){
        .name = rows_text(rows, row, NAME),
        .nullable = has_trait(traits, "nullable"),
        .has_default = has_trait(traits, "has_default"),
        .generated = has_trait(traits, "generated"),
        .date_only = has_trait(traits, "date_only"),
        .zoned = has_trait(traits, "zoned"),
        .numbered = has_trait(traits, "numbered"),
        .may_be_numbered = has_trait(traits, "may_be_numbered"),
        .fixed = has_trait(traits, "fixed"),
        .stamped = has_trait(traits, "stamped"),
        .hidden = has_trait(traits, "hidden"),
        .places_row = has_trait(traits, "places_row"),
        .counts_in_text = has_trait(traits, "counts_in_text"),
        .beyond_json = has_trait(traits, "beyond_json"),
        .strict_type = has_trait(traits, "strict_type"),
        .scale = rows_text(rows, row, SCALE) ? (int)rows_integer(rows, row, SCALE) : SCALE_FREE,
        .length = (size_t)rows_integer(rows, row, LENGTH),
        .sequence = rows_text(rows, row, SEQUENCE),
    };
}

static int read_links(const struct catalog *catalog, const char *query, struct links *out, struct error *err)
{
    enum { PLACE, COLUMN, OTHER_SCHEMA, OTHER_TABLE, OTHER_COLUMN };
    struct rows rows;
    if (ask(catalog, query, &rows, err) != 0)
        return -1;
    for (size_t i = 0; i < rows.count; i++) {
        if (!out->count || rows_integer(&rows, i, PLACE) == 1)
            LIST_ADD(catalog->arena, out,
                     (struct link){full_name(catalog, rows_text(&rows, i, OTHER_SCHEMA),
                                             rows_text(&rows, i, OTHER_TABLE))});
        struct link *link = &out->items[out->count - 1];
        LIST_ADD(catalog->arena, &link->columns, rows_text(&rows, i, COLUMN));
        LIST_ADD(catalog->arena, &link->other_columns, rows_text(&rows, i, OTHER_COLUMN));
    }
    return 0;
}

int write_effects_read(struct connection *connection, const struct effect_queries *queries, const char *table,
                       struct arena *arena, struct write_effects *out, struct error *err)
{
    const struct catalog catalog = {connection, table, arena};
    struct rows columns, keys, reactions;
    if (read_table(&catalog, queries->table, out, err) != 0 ||
        ask(&catalog, queries->columns, &columns, err) != 0 ||
        ask(&catalog, queries->unique_keys, &keys, err) != 0 ||
        ask(&catalog, queries->reactions, &reactions, err) != 0 ||
        read_links(&catalog, queries->parents, &out->parents, err) != 0 ||
        read_links(&catalog, queries->children, &out->children, err) != 0)
        return -1;
    for (size_t i = 0; i < columns.count; i++)
        LIST_ADD(arena, &out->columns, column_in(&columns, i));
    for (size_t i = 0; i < keys.count; i++) {
        if (!i || rows_integer(&keys, i, 0) == 1)
            LIST_ADD(arena, &out->unique_keys, (struct strings){0});
        if (rows_text(&keys, i, 1)) /* an expression has no column */
            LIST_ADD(arena, &out->unique_keys.items[out->unique_keys.count - 1], rows_text(&keys, i, 1));
    }
    LIST_EACH (row, &reactions)
        LIST_ADD(arena, &out->reactions, (struct reaction){(*row)[0].data, (*row)[1].data, (*row)[2].data});
    return 0;
}
