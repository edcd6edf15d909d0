#include "verifier/diff/query_digest.h"

#include "verifier/diff/pushdown.h"

#include <inttypes.h>

/* NULL if some column has no exact text. */
static const char *digesting_sql(const struct pushdown *means, const struct cursor *cursor, const char *query,
                                 struct arena *arena)
{
    struct text_fields fields = {0};
    for (size_t i = 0; i < cursor->column_count; i++) {
        struct common_text text = means->text_of(cursor, i, false);
        if (text.form == FORM_NONE)
            return NULL;
        pushdown_add_cell(arena, means, text, i, &fields);
    }
    const char *hash =
        text_fill(arena, means->hashes[HASH_MD5], pushdown_text_sql(arena, means, FIXED_SALT, &fields));
    return arena_printf(arena, "SELECT %s FROM %s", text_fill(arena, means->sum, hash),
                        pushdown_relation_sql(arena, query, cursor->column_count));
}

/* Leaves *out NULL if the engine cannot. */
static int digest_in_engine(struct connection *connection, const char *sql, struct arena *arena,
                            const char **out, struct error *err)
{
    const char *obstacle = NULL;
    struct rows rows;
    if (pushdown_begin(connection, &obstacle, err) != 0)
        return -1;
    if (obstacle)
        return pushdown_end(connection, err);
    if (connection_fetch(connection, sql, arena, &rows, err) != 0)
        return pushdown_was_refused(connection) ? pushdown_end(connection, err) : -1;
    if (rows.count)
        *out = arena_printf(arena, "md5:%016" PRIx64, wrapped_integer(&rows.items[0][0]));
    return pushdown_end(connection, err);
}

static int digest_here(struct cursor *cursor, struct arena *arena, const char **out, struct error *err)
{
    const struct value *cells;
    uint64_t digest = 0;
    int step;
    while ((step = cursor_next(cursor, &cells, err)) == CURSOR_ROW)
        digest += row_digest(cells, cursor->column_count);
    *out = step == CURSOR_END ? arena_printf(arena, "%016" PRIx64, digest) : NULL;
    return step;
}

int query_digest(struct connection *connection, const char *query, struct arena *arena, const char **out,
                 struct error *err)
{
    const struct pushdown *means = connection->ops->pushdown;
    struct cursor *cursor;
    *out = NULL;
    if (connection_query(connection, query, &cursor, err) != 0)
        return -1;
    const char *sql = means ? digesting_sql(means, cursor, query, arena) : NULL;
    int status = sql ? digest_in_engine(connection, sql, arena, out, err) : 0;
    if (status == 0 && !*out)
        status = digest_here(cursor, arena, out, err);
    cursor_close(cursor);
    return status;
}
