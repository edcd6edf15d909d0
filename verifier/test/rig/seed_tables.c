#include "verifier/test/rig/seed_tables.h"

#include "common/base/text.h"
#include "common/os/file.h"
#include "connectors/files/sql_types.h"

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
        struct sql_type type = rows_sql_type(rig->arena, seed, i);
        bool is_left_out = source->key_only_deletes && strings_find(&source->key, column->name) == NOT_FOUND;
        add_column(&columns, dialect, column->name, type.name, type.has_null || is_left_out);
    }
    for (enum role role = 0; role < ROLES; role++)
        if (source->roles[role] && columns_find(seed->columns, seed->width, source->roles[role]) == NOT_FOUND)
            add_column(&columns, dialect, source->roles[role], role_types[role], false);
    return arena_printf(rig->arena, "CREATE TABLE %s (%s)", sql_quote_name(rig->arena, dialect, source->name),
                        arena_take(rig->arena, &columns));
}

int rig_set_up_from_seeds(struct rig *rig, struct error *err)
{
    LIST_EACH (source, &rig->project->sources) {
        const char *path = source->seed ? path_join(rig->arena, rig->project->folder, source->seed) : NULL;
        struct rows seed = {0};
        if (path && files_read_all(path, rig->arena, &seed, err) != 0)
            return -1;
        if (!seed.count)
            return FAIL(err, "Give it a seed with a few rows, or declare its table in a file under `setup`.",
                        "%s: nothing tells the types of the source %s", rig->project->path, source->name);
        struct sql_statement statement = {.text = table_for(rig, source, &seed), .file = path, .line = 1};
        LIST_ADD(rig->arena, &rig->setup, statement);
    }
    return 0;
}
