#include "verifier/test/rig/seed_tables.h"

#include "common/base/text.h"
#include "common/os/file.h"
#include "common/values/datetime.h"
#include "connectors/files/files.h"

enum cell_sort {
    SORT_INTEGER = 1,
    SORT_DECIMAL = 2,
    SORT_DATE = 4,
    SORT_TIMESTAMP = 8,
    SORT_INSTANT = 16,
    SORT_BOOLEAN = 32,
    SORT_TEXT = 64
};

struct column_facts {
    unsigned sorts;
    size_t scale;
    bool has_null;
};

static enum cell_sort sort_of(const struct value *cell, const struct column *column)
{
    struct timestamp time;
    if (timestamp_parse(cell->data, cell->size, &time) && !time.separator)
        return SORT_DATE;
    if (timestamp_parse(cell->data, cell->size, &time))
        return time.zone ? SORT_INSTANT : SORT_TIMESTAMP;
    if (column->type == TYPE_TEXT)
        return SORT_TEXT;
    if (text_is_word(cell->data, cell->size, "true") || text_is_word(cell->data, cell->size, "false"))
        return SORT_BOOLEAN;
    if (!number_canonical_prefix(cell->data, cell->size))
        return SORT_TEXT;
    return strchr(cell->data, '.') || column->float_bytes ? SORT_DECIMAL : SORT_INTEGER;
}

static struct column_facts facts_of(const struct rows *rows, size_t column)
{
    struct column_facts facts = {0};
    LIST_EACH (row, rows) {
        const struct value *cell = &(*row)[column];
        facts.has_null |= cell->kind == VALUE_NULL;
        if (cell->kind == VALUE_NULL)
            continue;
        facts.sorts |= sort_of(cell, &rows->columns[column]);
        if (strchr(cell->data, '.'))
            facts.scale = MAX_OF(facts.scale, strlen(strchr(cell->data, '.') + 1));
    }
    return facts;
}

static bool has_only(struct column_facts facts, unsigned sorts)
{
    return facts.sorts && !(facts.sorts & ~sorts);
}

static const char *type_of(struct arena *arena, const struct column *column, struct column_facts facts)
{
    enum { LARGEST_DECIMAL_SCALE = 6 };
    if (column->type == TYPE_JSON)
        return "JSON";
    if (has_only(facts, SORT_INTEGER))
        return "BIGINT";
    if (has_only(facts, SORT_INTEGER | SORT_DECIMAL))
        return column->float_bytes || facts.scale > LARGEST_DECIMAL_SCALE
                   ? "DOUBLE"
                   : arena_printf(arena, "DECIMAL(18, %zu)", facts.scale);
    if (has_only(facts, SORT_DATE))
        return "DATE";
    if (has_only(facts, SORT_DATE | SORT_TIMESTAMP | SORT_INSTANT))
        return facts.sorts & SORT_INSTANT ? "TIMESTAMPTZ" : "TIMESTAMP";
    return has_only(facts, SORT_BOOLEAN) ? "BOOLEAN" : "TEXT";
}

static void add_column(struct buffer *sql, const struct dialect *dialect, const char *name, const char *type,
                       bool is_nullable)
{
    buffer_add_text(sql, sql->size ? ", " : "");
    sql_add_name(sql, dialect, name);
    buffer_printf(sql, " %s%s", type, is_nullable ? "" : " NOT NULL");
}

/* Nothing says that a column may be NULL unless the seed shows it, or a delete leaves it out. */
static const char *table_for(const struct rig *rig, const struct source_spec *source, const struct rows *seed)
{
    static const char *const role_types[ROLES] = {"TIMESTAMP", "TIMESTAMP", "BIGINT", "BIGINT",
                                                  "INTEGER",   "BOOLEAN",   "TEXT"};
    const struct dialect *dialect = rig->sandbox->dialect;
    struct buffer columns = {0};
    for (size_t i = 0; i < seed->width; i++) {
        const struct column *column = &seed->columns[i];
        struct column_facts facts = facts_of(seed, i);
        bool is_left_out = source->key_only_deletes && strings_find(&source->key, column->name) == NOT_FOUND;
        add_column(&columns, dialect, column->name, type_of(rig->arena, column, facts),
                   facts.has_null || is_left_out);
    }
    for (enum role role = 0; role < ROLES; role++)
        if (source->roles[role] && columns_find(seed->columns, seed->width, source->roles[role]) == NOT_FOUND)
            add_column(&columns, dialect, source->roles[role], role_types[role], false);
    return arena_printf(rig->arena, "CREATE TABLE %s (%s)", sql_quote_name(rig->arena, dialect, source->name),
                        arena_take(rig->arena, &columns));
}

static int read_seed(const char *path, struct arena *arena, struct rows *out, struct error *err)
{
    struct cursor *cursor;
    int status = files_open(path, &(struct csv_options){0}, &cursor, err) == 0
                     ? rows_collect(arena, cursor, out, err)
                     : -1;
    cursor_close(cursor);
    return status == 0 ? 0 : FAIL_IN(err, "%s", path);
}

int rig_set_up_from_seeds(struct rig *rig, struct error *err)
{
    LIST_EACH (source, &rig->project->sources) {
        const char *path = source->seed ? path_join(rig->arena, rig->project->folder, source->seed) : NULL;
        struct rows seed = {0};
        if (path && read_seed(path, rig->arena, &seed, err) != 0)
            return -1;
        if (!seed.count)
            return FAIL(err, "Give it a seed with a few rows, or declare its table in a file under `setup`.",
                        "%s: nothing tells the types of the source %s", rig->project->path, source->name);
        struct sql_statement statement = {.text = table_for(rig, source, &seed), .file = path, .line = 1};
        LIST_ADD(rig->arena, &rig->setup, statement);
    }
    return 0;
}
