#include "verifier/diff/column_pairs.h"

#include "common/base/map.h"

static size_t find(const struct column_pairs *pairs, enum side side, const char *name)
{
    return columns_find(pairs->columns[side], column_pairs_width(pairs, side), name);
}

static int no_such_column(const struct column_pairs *pairs, enum side side, const char *role,
                          const char *name)
{
    struct strings names = {0};
    for (size_t i = 0; i < column_pairs_width(pairs, side); i++)
        LIST_ADD(pairs->arena, &names, pairs->columns[side][i].name);
    const char *nearest = text_nearest(name, &names);
    error_set(pairs->err, NULL, "%s side (%s): there is no column named %s, which %s names", side_names[side],
              pairs->inputs[side].label, name, role);
    const struct strings *notices = &pairs->inputs[side].cursor->notices;
    const char *how_read = notices->count ? arena_printf(pairs->arena, " How it was read: %s.",
                                                         strings_join(pairs->arena, notices, "; "))
                                          : "";
    error_detail(pairs->err, "Its columns are %s.%s", strings_join(pairs->arena, &names, ", "), how_read);
    if (nearest)
        error_hint(pairs->err, "Did you mean %s? If the sides name it differently, use --map.", nearest);
    else
        error_hint(pairs->err, "Name one of those. If the sides name it differently, use --map.");
    return -1;
}

/* The second column named v becomes v_2, so that repeated names pair up in their order. */
static void tell_names_apart(struct column_pairs *pairs, enum side side, struct strings *warnings)
{
    struct arena *arena = pairs->arena;
    struct column *columns = pairs->columns[side];
    struct map names = {0};
    for (size_t i = 0; i < column_pairs_width(pairs, side); i++)
        map_enter(arena, &names, columns[i].name, strlen(columns[i].name), sizeof(size_t));
    for (size_t i = 0; i < column_pairs_width(pairs, side); i++) {
        const char *given = columns[i].name;
        size_t *uses = map_find(&names, given, strlen(given));
        if (++*uses == 1)
            continue;
        for (size_t number = *uses; map_find(&names, columns[i].name, strlen(columns[i].name)); number++)
            columns[i].name = arena_printf(arena, "%s_%zu", given, number);
        map_enter(arena, &names, columns[i].name, strlen(columns[i].name), sizeof(size_t));
        LIST_ADD(arena, warnings,
                 arena_printf(arena, "%s: column %zu repeats the name %s, so it is called %s",
                              pairs->inputs[side].label, i + 1, given, columns[i].name));
    }
}

static void pair_up(struct column_pairs *pairs, size_t incremental, size_t rebuild)
{
    pairs->partner[INCREMENTAL][incremental] = rebuild;
    pairs->partner[REBUILD][rebuild] = incremental;
}

/* Pairs the columns, among those that are left, whose name each side has once. */
static void pair_by_name(struct column_pairs *pairs, bool fold_case)
{
    struct bearers {
        size_t count[SIDES], position[SIDES];
    };
    struct map names = {0};
    struct buffer folded = {0};
    for (enum side side = 0; side < SIDES; side++) {
        for (size_t i = 0; i < column_pairs_width(pairs, side); i++) {
            const char *name = pairs->columns[side][i].name;
            if (pairs->partner[side][i] != NOT_FOUND)
                continue;
            if (fold_case) {
                folded.size = 0;
                text_fold_case(&folded, name, strlen(name));
                name = buffer_text(&folded);
            }
            struct bearers *bearers = map_enter(pairs->arena, &names, name, strlen(name), sizeof *bearers);
            bearers->count[side]++;
            bearers->position[side] = i;
        }
    }
    LIST_EACH (entry, &names) {
        const struct bearers *bearers = entry->value;
        if (bearers->count[INCREMENTAL] == 1 && bearers->count[REBUILD] == 1)
            pair_up(pairs, bearers->position[INCREMENTAL], bearers->position[REBUILD]);
    }
    buffer_free(&folded);
}

static int match_columns(struct column_pairs *pairs, const struct diff_rules *rules)
{
    LIST_EACH (map, &rules->map) {
        size_t from = find(pairs, INCREMENTAL, map->column), to = find(pairs, REBUILD, map->value);
        if (from == NOT_FOUND)
            return no_such_column(pairs, INCREMENTAL, "the map", map->column);
        if (to == NOT_FOUND)
            return no_such_column(pairs, REBUILD, "the map", map->value);
        if (pairs->partner[INCREMENTAL][from] != NOT_FOUND || pairs->partner[REBUILD][to] != NOT_FOUND)
            return FAIL(pairs->err, "Map each column once.", "%s=%s maps a column that is mapped already",
                        map->column, map->value);
        pair_up(pairs, from, to);
    }
    pair_by_name(pairs, false);
    pair_by_name(pairs, true);
    return 0;
}

int column_pairs_resolve(const struct column_pairs *pairs, const char *role, const char *name,
                         struct named *out)
{
    enum side side = find(pairs, INCREMENTAL, name) != NOT_FOUND ? INCREMENTAL : REBUILD;
    size_t position = find(pairs, side, name);
    *out = (struct named){{NOT_FOUND, NOT_FOUND}};
    if (position == NOT_FOUND)
        return no_such_column(pairs, INCREMENTAL, role, name);
    out->position[side] = position;
    out->position[!side] = pairs->partner[side][position];
    return 0;
}

int column_pairs_resolve_on_both(const struct column_pairs *pairs, const char *role, const char *name,
                                 struct named *out)
{
    if (column_pairs_resolve(pairs, role, name, out) != 0)
        return -1;
    for (enum side side = 0; side < SIDES; side++)
        if (out->position[side] == NOT_FOUND)
            return no_such_column(pairs, side, role, name);
    return 0;
}

static void mark_pair(struct column_pairs *pairs, enum side side, size_t position, bool left_out)
{
    size_t partner = pairs->partner[side][position];
    pairs->left_out[side][position] = left_out;
    if (partner != NOT_FOUND)
        pairs->left_out[!side][partner] = left_out;
}

/* A name that is repeated stands for every column that bears it. */
static int mark(struct column_pairs *pairs, const char *role, const struct strings *names, bool left_out)
{
    LIST_EACH (name, names) {
        struct named named;
        if (column_pairs_resolve(pairs, role, *name, &named) != 0)
            return -1;
        for (enum side side = 0; side < SIDES; side++) {
            const struct column *given = pairs->inputs[side].cursor->columns;
            for (size_t i = 0; i < column_pairs_width(pairs, side); i++) {
                bool loose =
                    pairs->partner[side][i] == NOT_FOUND || given[i].name != pairs->columns[side][i].name;
                if (i == named.position[side] || (loose && text_same(given[i].name, *name)))
                    mark_pair(pairs, side, i, left_out);
            }
        }
    }
    return 0;
}

static bool is_void(const struct column_pairs *pairs, enum side side, size_t position)
{
    const struct column *column = &pairs->columns[side][position];
    return column->unnamed && !column->survey.is_filled && !pairs->inputs[side].cursor->sampled;
}

static void leave_out_void_columns(struct column_pairs *pairs, enum side side, struct strings *warnings)
{
    struct arena *arena = pairs->arena;
    struct strings names = {0};
    for (size_t i = 0; i < column_pairs_width(pairs, side); i++) {
        size_t partner = pairs->partner[side][i];
        if (!is_void(pairs, side, i) || (partner != NOT_FOUND && !is_void(pairs, (enum side) !side, partner)))
            continue;
        pairs->left_out[side][i] = true;
        LIST_ADD(arena, &names, pairs->columns[side][i].name);
    }
    if (names.count)
        LIST_ADD(arena, warnings,
                 arena_printf(arena,
                              "%s: ignored %s, with no name and no values, as a spare separator leaves",
                              pairs->inputs[side].label, strings_join(arena, &names, ", ")));
}

struct indexes column_pairs_primary_key(const struct column_pairs *pairs, const struct diff_rules *rules)
{
    /* Without a key, whole rows still tell which value is whose. A few columns of them do not. */
    bool borrowed = !pairs->inputs[INCREMENTAL].primary_key.count && rules->columns.count;
    enum side side = borrowed ? REBUILD : INCREMENTAL;
    struct indexes key = {0};
    LIST_EACH (name, &pairs->inputs[side].primary_key) {
        size_t position = find(pairs, side, *name);
        if (borrowed && position != NOT_FOUND)
            position = pairs->partner[REBUILD][position];
        LIST_ADD(pairs->arena, &key, position);
    }
    return key;
}

static void keep_primary_key(struct column_pairs *pairs, const struct diff_rules *rules)
{
    struct indexes key = column_pairs_primary_key(pairs, rules);
    LIST_EACH (position, &key)
        if (*position != NOT_FOUND && pairs->partner[INCREMENTAL][*position] != NOT_FOUND)
            mark_pair(pairs, INCREMENTAL, *position, false);
}

int column_pairs_make(struct column_pairs *pairs, const struct diff_rules *rules, struct strings *warnings)
{
    for (enum side side = 0; side < SIDES; side++) {
        size_t count = column_pairs_width(pairs, side);
        pairs->columns[side] = ARENA_ARRAY(pairs->arena, struct column, count);
        pairs->partner[side] = ARENA_ARRAY(pairs->arena, size_t, count);
        pairs->left_out[side] = ARENA_ARRAY(pairs->arena, bool, count);
        for (size_t i = 0; i < count; i++) {
            pairs->columns[side][i] = pairs->inputs[side].cursor->columns[i];
            pairs->partner[side][i] = NOT_FOUND;
            pairs->left_out[side][i] = rules->columns.count > 0;
        }
        tell_names_apart(pairs, side, warnings);
    }
    if (match_columns(pairs, rules) != 0)
        return -1;
    leave_out_void_columns(pairs, INCREMENTAL, warnings);
    leave_out_void_columns(pairs, REBUILD, warnings);
    if (!rules->key.count)
        keep_primary_key(pairs, rules);
    if (mark(pairs, "the list of columns", &rules->columns, false) != 0 ||
        mark(pairs, "the key", &rules->key, false) != 0)
        return -1;
    struct strings ignored = rules->ignore;
    ignored.capacity = ignored.count;
    LIST_EACH (name, &rules->ignore_if_present)
        if (columns_find(pairs->columns[INCREMENTAL], column_pairs_width(pairs, INCREMENTAL), *name) !=
            NOT_FOUND)
            LIST_ADD(pairs->arena, &ignored, *name);
    return mark(pairs, "the list to ignore", &ignored, true);
}
