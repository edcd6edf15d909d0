#include "verifier/test/signals.h"

#include "common/base/map.h"
#include "verifier/test/rig/file_results.h"

enum movement {
    ROW_APPEARED,
    ROW_VANISHED,
    CELL_ROSE,
    CELL_FELL,
    CELL_TO_ZERO,
    CELL_TO_NULL,
    CELL_FROM_NULL,
    CELL_RESPELLED,
    NOTHING_MOVED,
    TABLES_CHANGED
};

static uint64_t hash_of_name(const char *name)
{
    struct value text = value_of_text(name);
    return cells_hash(&text, 1);
}

static void add_columns(struct arena *arena, const char *table, const struct rows *rows,
                        struct table_digests *out)
{
    for (size_t i = 0; i < rows->width; i++) {
        struct column_digest digest = {signal_hash(hash_of_name(table), i)};
        LIST_EACH (row, rows)
            digest.contents += signal_hash(cells_hash(&(*row)[i], 1), 0);
        LIST_ADD(arena, out, digest);
    }
}

int table_digests_take(struct rig *rig, struct arena *arena, struct table_digests *out, struct error *err)
{
    struct connection *connection = rig_session(rig, SESSION_SENDER, err);
    struct arena scratch = {0};
    struct strings names = {0};
    *out = (struct table_digests){0};
    int status = connection ? connection->ops->list_tables(connection, &scratch, &names, err) : -1;
    for (size_t i = 0; status == 0 && i < names.count; i++) {
        struct rows rows;
        if (rig_is_view_of_setup(rig, names.items[i]))
            continue;
        enum effect effect =
            rig_fetch(rig, connection, arena_printf(&scratch, "SELECT * FROM %s", names.items[i]), &scratch,
                      &rows, err);
        if (effect == EFFECT_DONE)
            add_columns(arena, names.items[i], &rows, out);
        status = effect == EFFECT_ERROR ? -1 : 0;
    }
    for (size_t i = 0; rig->jobs[INCREMENTAL].workspace && i < rig->own_files.count; i++)
        LIST_ADD(arena, out, (struct column_digest){i, rig_digest_files(rig, rig->own_files.items[i])});
    arena_free(&scratch);
    return status;
}

uint64_t table_digests_sum(const struct table_digests *digests)
{
    uint64_t sum = 0;
    LIST_EACH (digest, digests)
        sum += signal_hash(digest->name, digest->contents);
    return sum;
}

static void add_signal(const struct signal_site *site, uint64_t hash)
{
    LIST_EACH (known, site->signals)
        if (known->hash == hash)
            return;
    LIST_ADD(site->arena, site->signals, (struct signal){hash, site->step});
}

/* A movement is news once for each hazard that brings it about. */
static void add_movement(const struct signal_site *site, enum movement movement, uint64_t place)
{
    for (enum hazard hazard = 0; hazard < HAZARDS; hazard++)
        if (hazard_in(hazard, site->hazards))
            add_signal(site, signal_hash(signal_hash(movement, place), hazard + HAZARDS * site->result));
}

static enum movement movement_of(const struct value *before, const struct value *after)
{
    if (before->kind == VALUE_NULL || after->kind == VALUE_NULL)
        return after->kind == VALUE_NULL ? CELL_TO_NULL : CELL_FROM_NULL;
    if (!value_is_finite_number(before) || !value_is_finite_number(after))
        return CELL_RESPELLED;
    double old = number_to_double(before->data, before->size),
           new = number_to_double(after->data, after->size);
    if (new == 0)
        return CELL_TO_ZERO;
    return new > old ? CELL_ROSE : CELL_FELL;
}

static const struct value *cell_of(const struct result_shape *shape, const struct value *row, size_t column)
{
    return &row[shape->columns[column].position[INCREMENTAL]];
}

static uint64_t key_hash_of(const struct result_shape *shape, const struct value *row)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < (shape->key_count ? shape->key_count : shape->count); i++)
        hash = signal_hash(hash, cells_hash(cell_of(shape, row, i), 1));
    return hash;
}

static size_t add_changed_cells(const struct signal_site *site, const struct result_shape *shape,
                                const struct value *before, const struct value *after)
{
    uint64_t columns = 0;
    for (size_t i = shape->key_count; i < shape->count; i++) {
        if (value_equal(cell_of(shape, before, i), cell_of(shape, after, i)))
            continue;
        add_movement(site, movement_of(cell_of(shape, before, i), cell_of(shape, after, i)), i);
        columns = signal_hash(columns, i);
    }
    /* That two columns move apart from the rest is worth keeping, whatever moved them. */
    if (columns)
        add_signal(site, columns);
    return columns != 0;
}

void signals_of_result(const struct signal_site *site, const struct result_shape *shape,
                       const struct rows *before, const struct rows *after)
{
    if (!shape->columns || before->width != shape->widths[INCREMENTAL] || after->width != before->width)
        return;
    struct arena arena = {0};
    struct map earlier = {0};
    size_t kept = 0, changed = 0;
    LIST_EACH (row, before) {
        uint64_t key = key_hash_of(shape, *row);
        *(const struct value **)map_enter(&arena, &earlier, (const char *)&key, sizeof key, sizeof(void *)) =
            *row;
    }
    LIST_EACH (row, after) {
        uint64_t key = key_hash_of(shape, *row);
        const struct value *const *old = map_find(&earlier, (const char *)&key, sizeof key);
        kept += old != NULL;
        changed += old ? add_changed_cells(site, shape, *old, *row) : 0;
    }
    arena_free(&arena);
    if (kept < after->count)
        add_movement(site, ROW_APPEARED, after->count - kept > 1);
    if (kept < before->count)
        add_movement(site, ROW_VANISHED, before->count - kept > 1);
    if (!changed && kept == before->count && kept == after->count)
        add_movement(site, NOTHING_MOVED, 0);
}

static bool has_digest(const struct table_digests *digests, const struct column_digest *wanted)
{
    LIST_EACH (digest, digests)
        if (digest->name == wanted->name && digest->contents == wanted->contents)
            return true;
    return false;
}

void signals_of_tables(const struct signal_site *site, const struct table_digests *before,
                       const struct table_digests *after)
{
    uint64_t pattern = 0;
    LIST_EACH (digest, after)
        if (!has_digest(before, digest))
            pattern += digest->name;
    add_signal(site, signal_hash(TABLES_CHANGED, pattern));
}
