/* Rows of other tables, or of this one, that refer to a row which the repair removes or renames. Whatever the
 * foreign key's action, that is harm: they would be deleted or changed with it, or be left without it, or
 * stop the script. */
#include "verifier/explain/repair/plan.h"

const char *repair_is_referred_to(const struct repair *repair, const struct link *child)
{
    return arena_printf(repair->arena, "(%s) IN (SELECT %s FROM %s referring)",
                        repair_quote_names(repair, "", &child->columns),
                        repair_quote_names(repair, "referring.", &child->other_columns), child->other);
}

bool repair_link_leads_to(const struct repair *repair, const struct link *link, const struct relation *table)
{
    struct table other;
    struct error ignored;                /* then it is not known to be that table */
    bool is_query = *link->other == '('; /* as a child that `through` implies may be */
    return table->kind == SIDE_TABLE && !is_query &&
           connection_describe(repair->sides->connections[INCREMENTAL], link->other, repair->arena, &other,
                               &ignored) == 0 &&
           text_same(other.identity, table->identity);
}

/* The two ends of a link may give one value as a number and as text. */
static void add_linked_cell(struct buffer *out, const struct value *cell)
{
    struct value plain = *cell;
    if (plain.kind == VALUE_NUMBER)
        plain.kind = VALUE_TEXT;
    repair_add_cell(out, &plain);
}

/* The first `count` cells of a query's row, in place of what out held. */
static void spell_linked_cells(struct buffer *out, const struct value *cells, size_t count)
{
    out->size = 0;
    for (size_t i = 0; i < count; i++)
        add_linked_cell(out, &cells[i]);
}

/* What an update makes of a generated column is known only if that is compared. */
static bool breaks_link(const struct repair *repair, const struct repair_row *row, const struct link *child)
{
    if (row_is_removed(repair, row) || row_changes_any(repair, row, &child->columns))
        return true;
    LIST_EACH (name, &child->columns) {
        const struct repair_column *column = repair_find_column(repair, *name);
        if (row->step == STEP_UPDATE && column && column->declared->generated &&
            column->compared == NOT_FOUND)
            return true;
    }
    return false;
}

static bool any_breaks_link(const struct repair *repair, const struct link *child)
{
    LIST_EACH (row, &repair->rows)
        if (breaks_link(repair, row, child))
            return true;
    return false;
}

/* The old row's flag in one of a guarded link's maps, which starts as false. */
static bool *flag_of(struct repair *repair, const struct link *child, struct map *flags,
                     const struct stored_row *old)
{
    struct buffer spelled = {0};
    LIST_EACH (name, &child->columns)
        add_linked_cell(&spelled, &old->original[repair_find_column(repair, *name)->positions[INCREMENTAL]]);
    bool *entry = map_enter(repair->arena, flags, spelled.data, spelled.size, sizeof *entry);
    buffer_free(&spelled);
    return entry;
}

/* The engine matches the rows by its own collations, and gives the table's cells as the comparison got them.
 */
static int scan_referred(struct repair *repair, const struct link *child, const struct map *referred,
                         struct error *err)
{
    const char *query = arena_printf(repair->arena, "SELECT %s FROM %s WHERE %s",
                                     repair_quote_names(repair, "", &child->columns), repair->table.full_name,
                                     repair_is_referred_to(repair, child));
    struct cursor *cursor;
    struct buffer spelled = {0};
    const struct value *cells;
    enum cursor_step step;
    if (connection_query(repair->sides->connections[INCREMENTAL], query, &cursor, err) != 0)
        return -1;
    while ((step = cursor_next(cursor, &cells, err)) == CURSOR_ROW) {
        spell_linked_cells(&spelled, cells, child->columns.count);
        bool *entry = map_find(referred, spelled.data, spelled.size);
        if (entry)
            *entry = true;
    }
    buffer_free(&spelled);
    cursor_close(cursor);
    return step == CURSOR_END ? 0 : -1;
}

static int look_into(struct repair *repair, const struct link *child, struct error *err)
{
    struct guarded_link guarded = {child};
    LIST_EACH (name, &child->columns)
        if (!repair_find_column(repair, *name))
            return FAIL(
                err, "Mend those rows by hand; --rows FILE lists them.",
                "a foreign key of %s refers to %s, which SELECT * does not show, so a delete could cascade",
                child->other, *name);
    LIST_EACH (row, &repair->rows)
        if (row->old)
            flag_of(repair, child, &guarded.referred, row->old);
    if (scan_referred(repair, child, &guarded.referred, err) != 0) {
        error_hint(err, "Let this user read that table, so that Lockstep can see which rows it refers to.");
        return FAIL_IN(err, "cannot tell whether it would cascade through a foreign key of %s", child->other);
    }
    for (size_t key = 0; key < repair->wrong->keys.count; key++)
        LIST_EACH (old, &repair->stored[key][INCREMENTAL])
            old->is_referred_to |= *flag_of(repair, child, &guarded.referred, old);
    LIST_ADD(repair->arena, &repair->guarded, guarded);
    return 0;
}

static bool is_guarded(const struct repair *repair, const struct link *child)
{
    LIST_EACH (guarded, &repair->guarded)
        if (guarded->link == child)
            return true;
    return false;
}

int repair_find_references(struct repair *repair, struct error *err)
{
    LIST_EACH (child, &repair->table.children)
        if (!is_guarded(repair, child) && any_breaks_link(repair, child) &&
            look_into(repair, child, err) != 0)
            return -1;
    return 0;
}

/* The repair of the referring table, if the script makes it after this one. */
static const struct repair *later_repair_of(const struct repair *repair, const struct link *child)
{
    const struct repair_parts *parts = repair->together;
    for (size_t i = parts ? parts->count : 0; i-- && parts->items[i].repair != repair;)
        if (repair_link_leads_to(repair, child, &parts->items[i].repair->sides->relations[INCREMENTAL]))
            return parts->items[i].repair;
    return NULL;
}

/* By their cells in the link: the referring rows that the other repair deletes, or points elsewhere. */
static struct map count_leaving(const struct repair *other, const struct link *child)
{
    struct map leaving = {0};
    struct buffer spelled = {0};
    LIST_EACH (row, &other->rows) {
        if (row->step != STEP_DELETE && !row_changes_any(other, row, &child->other_columns))
            continue;
        spelled.size = 0;
        LIST_EACH (name, &child->other_columns) {
            const struct repair_column *column = repair_find_column(other, *name);
            if (column)
                add_linked_cell(&spelled, &row->old->original[column->positions[INCREMENTAL]]);
        }
        ++*(uint64_t *)map_enter(other->arena, &leaving, buffer_text(&spelled), spelled.size,
                                 sizeof(uint64_t));
    }
    buffer_free(&spelled);
    return leaving;
}

static int find_released(struct repair *repair, struct guarded_link *guarded, struct error *err)
{
    const struct link *child = guarded->link;
    const struct repair *other = repair->put_back ? NULL : later_repair_of(repair, child);
    if (!other)
        return 0;
    struct map leaving = count_leaving(other, child);
    const char *names = repair_quote_names(repair, "", &child->other_columns);
    const char *query =
        arena_printf(repair->arena, "SELECT %s, count(*) FROM %s GROUP BY %s", names, child->other, names);
    struct cursor *cursor;
    struct buffer spelled = {0};
    const struct value *cells;
    enum cursor_step step;
    if (connection_query(repair->sides->connections[INCREMENTAL], query, &cursor, err) != 0)
        return -1;
    while ((step = cursor_next(cursor, &cells, err)) == CURSOR_ROW) {
        const struct value *rows = &cells[child->other_columns.count];
        spell_linked_cells(&spelled, cells, child->other_columns.count);
        const uint64_t *going = map_find(&leaving, spelled.data, spelled.size);
        if (going && (double)*going == number_to_double(rows->data, rows->size))
            *(bool *)map_enter(repair->arena, &guarded->released, spelled.data, spelled.size, sizeof(bool)) =
                true;
    }
    buffer_free(&spelled);
    cursor_close(cursor);
    return step == CURSOR_END ? 0 : -1;
}

int repair_check_references(struct repair *repair, struct error *err)
{
    if (repair_find_references(repair, err) != 0) /* the plan may have changed since they were looked for */
        return -1;
    LIST_EACH (guarded, &repair->guarded) {
        const struct link *child = guarded->link;
        size_t harmed = 0;
        if (find_released(repair, guarded, err) != 0)
            return -1;
        LIST_EACH (row, &repair->rows) {
            if (!breaks_link(repair, row, child) || !*flag_of(repair, child, &guarded->referred, row->old))
                continue;
            if (row->step == STEP_DELETE && *flag_of(repair, child, &guarded->released, row->old))
                repair->deletes_last = true;
            else
                harmed++;
        }
        if (harmed)
            return FAIL(
                err,
                "First delete those referring rows, or point them at rows that stay. Or leave those keys "
                "out with a --where on the key; --rows FILE lists them.",
                "a foreign key of %s refers to %s that it would delete, or give another %s. That could "
                "cascade, or leave the referring rows without a parent",
                child->other, text_counted(repair->arena, harmed, "row"),
                strings_join(repair->arena, &child->columns, ", "));
    }
    return 0;
}
