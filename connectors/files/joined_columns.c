#include "connectors/files/joined_columns.h"

#include "common/base/text.h"

#define MOST_COLUMNS_NAMED 5

/* The first that is not taken, by its exact name or failing that in any letter case. */
static size_t find(const struct joined_columns *joined, const char *name, const struct indexes *taken)
{
    size_t usual = taken->count;
    if (usual < joined->count && text_same(joined->items[usual].column.name, name) &&
        !indexes_contain(taken, usual))
        return usual;
    for (size_t i = 0; i < joined->count; i++)
        if (text_same(joined->items[i].column.name, name) && !indexes_contain(taken, i))
            return i;
    for (size_t i = 0; i < joined->count; i++)
        if (text_same_name(joined->items[i].column.name, name) && !indexes_contain(taken, i))
            return i;
    return NOT_FOUND;
}

/* No cell is cast to another's type, which could round two values to one. Each keeps its own kind. */
static void merge(struct joined_column *joined, const struct column *other)
{
    struct column *column = &joined->column;
    if (other->type == TYPE_AUTO && other->typing != TYPING_LOOSE) /* it says nothing of its type */
        return;
    if (column->type == TYPE_AUTO && column->typing != TYPING_LOOSE) {
        const char *name = column->name;
        *column = *other;
        column->name = name;
        return;
    }
    joined->has_several_types |= column->type != other->type || column->float_bytes != other->float_bytes;
    if (column->type != other->type)
        *column = (struct column){column->name, TYPE_AUTO, TYPING_LOOSE};
    if (column->float_bytes != other->float_bytes)
        column->float_bytes = 0;
    column->is_integer &= other->is_integer;
}

static size_t enter(struct joined_columns *joined, const struct column *column, const struct indexes *taken,
                    struct arena *arena)
{
    size_t place = find(joined, column->name, taken);
    if (place != NOT_FOUND) {
        merge(&joined->items[place], column);
        return place;
    }
    struct joined_column added = {*column};
    added.column.name = arena_text(arena, column->name);
    added.column.survey = (struct column_survey){0};
    LIST_ADD(arena, joined, added);
    return joined->count - 1;
}

struct indexes joined_columns_add(struct joined_columns *joined, const struct column *columns, size_t count,
                                  size_t parts, struct arena *arena)
{
    struct indexes places = {0};
    for (size_t i = 0; i < count; i++) {
        size_t place = enter(joined, &columns[i], &places, arena);
        joined->items[place].parts += parts;
        LIST_ADD(arena, &places, place);
    }
    return places;
}

size_t joined_columns_add_folder(struct joined_columns *joined, const char *name, const struct indexes *own,
                                 struct arena *arena)
{
    size_t place = enter(joined, &(struct column){name, .typing = TYPING_NONE}, &(struct indexes){0}, arena);
    joined->items[place].parts += !indexes_contain(own, place);
    return place;
}

void joined_columns_note(const struct joined_columns *joined, size_t parts, struct cursor *cursor)
{
    struct arena *arena = &cursor->arena;
    struct strings remarks = {0};
    LIST_EACH (each, joined) {
        if (each->parts < parts)
            LIST_ADD(arena, &remarks,
                     arena_printf(arena, "%s is only in %s of %s, and is NULL in the rest", each->column.name,
                                  text_count(arena, each->parts), text_counted(arena, parts, "file")));
        if (each->has_several_types)
            LIST_ADD(arena, &remarks, arena_printf(arena, "%s has more than one type", each->column.name));
    }
    if (remarks.count > MOST_COLUMNS_NAMED) {
        remarks.items[MOST_COLUMNS_NAMED] =
            arena_printf(arena, "and %zu more", remarks.count - MOST_COLUMNS_NAMED);
        remarks.count = MOST_COLUMNS_NAMED + 1;
    }
    if (remarks.count)
        LIST_ADD(arena, &cursor->notices,
                 arena_printf(arena, "its files' columns differ, and are matched by name: %s",
                              strings_join(arena, &remarks, "; ")));
}
