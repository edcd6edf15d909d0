#include "connectors/files/sql_types.h"

#include "common/base/text.h"
#include "common/os/file.h"
#include "common/values/datetime.h"
#include "connectors/files/files.h"

enum cell_shape {
    SHAPE_INTEGER = 1,
    SHAPE_DECIMAL = 2,
    SHAPE_DATE = 4,
    SHAPE_TIMESTAMP = 8,
    SHAPE_INSTANT = 16,
    SHAPE_BOOLEAN = 32,
    SHAPE_TEXT = 64
};

struct column_facts {
    unsigned shapes;
    size_t scale;
    bool has_null;
};

static enum cell_shape shape_of(const struct value *cell, const struct column *column)
{
    struct timestamp time;
    if (timestamp_parse(cell->data, cell->size, &time)) {
        if (!time.separator)
            return SHAPE_DATE;
        return time.zone ? SHAPE_INSTANT : SHAPE_TIMESTAMP;
    }
    if (column->type == TYPE_TEXT)
        return SHAPE_TEXT;
    if (text_is_word(cell->data, cell->size, "true") || text_is_word(cell->data, cell->size, "false"))
        return SHAPE_BOOLEAN;
    if (!number_canonical_prefix(cell->data, cell->size))
        return SHAPE_TEXT;
    return strchr(cell->data, '.') || column->float_bytes ? SHAPE_DECIMAL : SHAPE_INTEGER;
}

static struct column_facts facts_of(const struct rows *rows, size_t column)
{
    struct column_facts facts = {0};
    LIST_EACH (row, rows) {
        const struct value *cell = &(*row)[column];
        facts.has_null |= cell->kind == VALUE_NULL;
        if (cell->kind == VALUE_NULL)
            continue;
        facts.shapes |= shape_of(cell, &rows->columns[column]);
        if (strchr(cell->data, '.'))
            facts.scale = MAX_OF(facts.scale, strlen(strchr(cell->data, '.') + 1));
    }
    return facts;
}

static bool has_only(struct column_facts facts, unsigned shapes)
{
    return facts.shapes && !(facts.shapes & ~shapes);
}

static const char *type_of(struct arena *arena, const struct column *column, struct column_facts facts)
{
    enum { LARGEST_DECIMAL_SCALE = 6 };
    if (column->type == TYPE_JSON)
        return "JSON";
    if (has_only(facts, SHAPE_INTEGER))
        return "BIGINT";
    if (has_only(facts, SHAPE_INTEGER | SHAPE_DECIMAL))
        return column->float_bytes || facts.scale > LARGEST_DECIMAL_SCALE
                   ? "DOUBLE PRECISION"
                   : arena_printf(arena, "DECIMAL(18, %zu)", facts.scale);
    if (has_only(facts, SHAPE_DATE))
        return "DATE";
    if (has_only(facts, SHAPE_DATE | SHAPE_TIMESTAMP | SHAPE_INSTANT))
        return facts.shapes & SHAPE_INSTANT ? "TIMESTAMPTZ" : "TIMESTAMP";
    return has_only(facts, SHAPE_BOOLEAN) ? "BOOLEAN" : "TEXT";
}

struct sql_type rows_sql_type(struct arena *arena, const struct rows *rows, size_t column)
{
    struct column_facts facts = facts_of(rows, column);
    return (struct sql_type){type_of(arena, &rows->columns[column], facts), facts.has_null};
}

int files_read_all(const char *path, struct arena *arena, struct rows *out, struct error *err)
{
    struct cursor *cursor;
    int status = files_open(path, &(struct csv_options){0}, &cursor, err);
    if (status == 0)
        status = rows_collect(arena, cursor, out, err);
    cursor_close(cursor);
    return status == 0 ? 0 : FAIL_IN(err, "%s", path);
}
