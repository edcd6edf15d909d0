#include "verifier/shadow/source_roles.h"

const char *source_has_label(const struct live_source *source, enum operation operation)
{
    const char *column = source->spec->roles[ROLE_OP], *label = source->spec->operation_labels[operation];
    return label ? arena_printf(source->arena, "%s = %s", live_source_name(source, column),
                                live_source_literal(source, column, label))
                 : "1 = 0";
}

const char *source_is_gone(const struct live_source *source)
{
    const char *const *roles = source->spec->roles;
    const struct table_column *flag = table_find_column(&source->table, roles[ROLE_DELETED]);
    if (roles[ROLE_WEIGHT])
        return arena_printf(source->arena, "%s < 0", live_source_name(source, roles[ROLE_WEIGHT]));
    if (!flag)
        return source_has_label(source, OPERATION_DELETE);
    const char *name = live_source_name(source, flag->name);
    const char *words_for_no[] = {"'false'", "'f'", "'no'", "'n'", "'0'", "''"};
    if (flag->type == TYPE_TEXT)
        return sql_not_in(source->arena, source->connection->dialect,
                          arena_printf(source->arena, "lower(%s)", name),
                          &(struct strings){.items = words_for_no, .count = COUNT_OF(words_for_no)});
    if (flag->type == TYPE_TIMESTAMP)
        return arena_printf(source->arena, "%s IS NOT NULL", name);
    bool boolean = flag->type == TYPE_BOOLEAN && source->connection->dialect->boolean_literals;
    return arena_printf(source->arena, "%s <> %s", name, boolean ? "FALSE" : "0");
}

struct strings source_change_identity(const struct live_source *source)
{
    const struct source_spec *spec = source->spec;
    struct strings columns = {0};
    if (!spec->roles[ROLE_CHANGE_ID] && spec->delivery == DELIVERY_APPEND && spec->key.count)
        return spec->key;
    if (spec->roles[ROLE_CHANGE_ID]) {
        LIST_ADD(source->arena, &columns, spec->roles[ROLE_CHANGE_ID]);
        if (spec->roles[ROLE_WEIGHT])
            LIST_ADD(source->arena, &columns, spec->roles[ROLE_WEIGHT]);
        LIST_EACH (name, &spec->key)
            LIST_ADD(source->arena, &columns, *name);
        return columns;
    }
    LIST_EACH (column, &source->table.columns) {
        bool filled_on_arrival = column->identity ||
                                 (column->has_default && column->type == TYPE_TIMESTAMP) ||
                                 column == table_find_column(&source->table, spec->roles[ROLE_LOADED_AT]);
        if (column->type != TYPE_JSON &&
            (!filled_on_arrival || strings_find(&spec->key, column->name) != NOT_FOUND))
            LIST_ADD(source->arena, &columns, column->name);
    }
    return columns;
}

static const enum role stamp_roles[] = {ROLE_LOADED_AT, ROLE_CHANGE_ID, ROLE_BATCH};

const struct table_column *source_stamp(const struct live_source *source)
{
    for (size_t i = 0; i < COUNT_OF(stamp_roles); i++) {
        const struct table_column *column =
            table_find_column(&source->table, source->spec->roles[stamp_roles[i]]);
        if (column && column->type != TYPE_UUID)
            return column;
    }
    return NULL;
}

/* Where a literal is in the session's zone, the stamp must be read in it too. */
const char *source_newest(const struct live_source *source, const struct table_column *stamp,
                          const char *name)
{
    bool as_text = stamp && stamp->zoned && source->connection->dialect->local_literals;
    return text_fill(source->arena, as_text ? "concat(max(@), '')" : "max(@)", name);
}

bool source_is_stamp(const struct live_source *source, const struct table_column *column)
{
    for (size_t i = 0; i < COUNT_OF(stamp_roles); i++)
        if (column == table_find_column(&source->table, source->spec->roles[stamp_roles[i]]))
            return true;
    return false;
}
