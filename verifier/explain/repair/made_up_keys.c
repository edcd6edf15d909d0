/* Numbers that each side makes up for itself. Customer 2 of the rebuild may be customer 1 of the table, and
 * then copying the 2 gives one customer's rows to another.
 *
 * If the rebuild has a parent of its own, the two parents must give each number to the same thing. If nothing
 * is known of its parent, a number counts only where rows that agree hold it too. */
#include "verifier/explain/repair/plan.h"
#include "verifier/sql/words.h"

struct linked_value {
    atomic_bool confirmed; /* by a row that has it on both sides */
    bool inserted, overwrites, names_key;
    struct strings parent_rows[SIDES]; /* that each side's parent has under it, spelled out */
};

static struct linked_value *find_value(const struct doubtful_link *doubt, const struct value *cell)
{
    return cell->kind == VALUE_NULL ? NULL : map_find(&doubt->values, cell->data, cell->size);
}

void repair_note_linked_values(struct repair *repair)
{
    LIST_EACH (doubt, &repair->doubts) {
        const struct repair_column *column = repair_find_column(repair, doubt->column);
        doubt->compared = column ? column->compared : NOT_FOUND;
        for (size_t i = 0; doubt->compared != NOT_FOUND && i < repair->wrong->keys.count; i++) {
            for (enum side side = 0; side < SIDES; side++) {
                LIST_EACH (row, &repair->wrong->keys.items[i]->rows[side]) {
                    const struct value *cell = &row->cells[doubt->compared];
                    if (cell->kind != VALUE_NULL)
                        map_enter(repair->arena, &doubt->values, cell->data, cell->size,
                                  sizeof(struct linked_value));
                }
            }
        }
    }
}

void repair_confirm_linked_values(const struct repair *repair, const struct value *canonical)
{
    LIST_EACH (doubt, &repair->doubts) {
        struct linked_value *value =
            doubt->values.count ? find_value(doubt, &canonical[doubt->compared]) : NULL;
        if (value)
            value->confirmed = true;
    }
}

/* A column that is not compared is written only where it cannot be NULL, and then from the rebuild. */
static void note_uses(struct repair *repair, struct doubtful_link *doubt, const struct repair_column *column)
{
    LIST_EACH (entry, &doubt->values) /* a key that was left out passed for one that agrees */
        if (repair->left_out)
            ((struct linked_value *)entry->value)->confirmed = false;
    LIST_EACH (row, &repair->rows) {
        const struct stored_row *stored = row->right ? row->right : row->old;
        if (column->compared == NOT_FOUND && !row_takes(row, column))
            continue;
        const struct value *cell = column->compared == NOT_FOUND
                                       ? &stored->original[column->positions[REBUILD]]
                                       : &stored->canonical[column->compared];
        if (cell->kind == VALUE_NULL)
            continue;
        struct linked_value *value =
            map_enter(repair->arena, &doubt->values, cell->data, cell->size, sizeof *value);
        value->inserted |= row->step == STEP_INSERT;
        value->overwrites |= row_changes(row, column);
        value->names_key |= column->in_key;
        if (row->old && row->right && !column->in_key && !row_changes(row, column))
            value->confirmed = true;
    }
}

static bool is_used(const struct linked_value *value)
{
    return value->inserted || value->overwrites || value->names_key;
}

static bool both_have(const struct doubtful_link *doubt, const struct strings *names)
{
    LIST_EACH (name, names)
        if (!write_effects_column(doubt->other_parent, *name))
            return false;
    return names->count > 0;
}

/* What says which thing a parent's row is: a natural key, or else all that the two parents have in common. */
static struct strings natural_columns(const struct repair *repair, const struct doubtful_link *doubt)
{
    struct strings shared = {0};
    LIST_EACH (key, &doubt->parent->unique_keys)
        if (names_find(key, doubt->parent_column) == NOT_FOUND && both_have(doubt, key))
            return *key;
    LIST_EACH (column, &doubt->parent->columns)
        if (!column->hidden && !text_same_name(column->name, doubt->parent_column) &&
            write_effects_column(doubt->other_parent, column->name))
            LIST_ADD(repair->arena, &shared, column->name);
    return shared;
}

/* Outside a unique key, a time of day is likely to be that of the load. */
static const char *spell_parent_row(struct arena *arena, const struct cursor *cursor,
                                    const struct value *cells, bool is_key)
{
    struct buffer spelled = {0};
    for (size_t i = 1; i < cursor->column_count; i++) {
        bool is_moment = cursor->columns[i].type == TYPE_TIMESTAMP && cells[i].size > strlen("2025-03-04");
        if (is_key || !is_moment) {
            buffer_add_hex(&spelled, cells[i].data, cells[i].size);
            buffer_add_char(&spelled, ' ');
        }
    }
    return arena_take(arena, &spelled);
}

static int read_parent_rows(struct repair *repair, const struct doubtful_link *doubt, enum side side,
                            struct error *err)
{
    struct connection *connection = repair->sides->connections[side];
    const struct write_effects *parent = side == REBUILD ? doubt->other_parent : doubt->parent;
    struct strings natural = natural_columns(repair, doubt);
    struct buffer query = {0};
    buffer_add_text(&query, "SELECT ");
    sql_add_name(&query, connection->dialect,
                 side == REBUILD ? doubt->other_parent_column : doubt->parent_column);
    LIST_EACH (name, &natural) {
        buffer_add_text(&query, ", ");
        sql_add_name(&query, connection->dialect, write_effects_column(parent, *name)->name);
    }
    buffer_printf(&query, " FROM %s", parent->full_name);
    struct cursor *cursor;
    const struct value *cells;
    enum cursor_step step = CURSOR_ERROR;
    bool is_key = false;
    LIST_EACH (key, &doubt->parent->unique_keys)
        is_key |= key->items == natural.items;
    if (connection_query(connection, arena_take(repair->arena, &query), &cursor, err) == 0) {
        while ((step = cursor_next(cursor, &cells, err)) == CURSOR_ROW) {
            struct linked_value *value = find_value(doubt, cells);
            if (value)
                LIST_ADD(repair->arena, &value->parent_rows[side],
                         spell_parent_row(repair->arena, cursor, cells, is_key));
        }
    }
    cursor_close(cursor);
    if (step == CURSOR_END)
        return 0;
    error_hint(err, "Let this user read that table. Or, if both sides do number alike, add --trust %s.",
               text_for_shell(repair->arena, doubt->column));
    return FAIL_IN(err, "cannot tell whether %s numbers its rows alike", parent->full_name);
}

/* A row that is only deleted may refer to what the rebuild's parent lacks. */
static bool names_the_same_rows(const struct linked_value *value)
{
    LIST_EACH (spelled, &value->parent_rows[REBUILD])
        if (strings_find(&value->parent_rows[INCREMENTAL], *spelled) == NOT_FOUND)
            return false;
    return value->parent_rows[REBUILD].count || !(value->inserted || value->overwrites);
}

static int refuse(const struct repair *repair, const struct doubtful_link *doubt, const char *why,
                  struct error *err)
{
    error_set(err, NULL,
              "the foreign key %s refers to what may be a generated key of %s, and %s. "
              "Copying them could give rows to the wrong parent",
              doubt->column, doubt->parent->full_name, why);
    error_hint(
        err,
        "Make the rebuild a query that looks its numbers up in %s. Or, if both sides do number alike, add "
        "--trust %s.",
        doubt->parent->full_name, text_for_shell(repair->arena, doubt->column));
    return -1;
}

static int compare_parents(struct repair *repair, const struct doubtful_link *doubt, struct error *err)
{
    for (enum side side = 0; side < SIDES; side++)
        if (read_parent_rows(repair, doubt, side, err) != 0)
            return -1;
    LIST_EACH (entry, &doubt->values) {
        const struct linked_value *value = entry->value;
        if (!is_used(value) || names_the_same_rows(value))
            continue;
        if (!value->parent_rows[INCREMENTAL].count)
            return FAIL(err, "Repair that table first.",
                        "the foreign key %s would refer to a row that %s lacks", doubt->column,
                        doubt->parent->full_name);
        return refuse(repair, doubt,
                      arena_printf(repair->arena, "the rebuild's numbers stand for other rows, in %s",
                                   doubt->other_parent->full_name),
                      err);
    }
    return 0;
}

static int weigh_evidence(struct repair *repair, const struct doubtful_link *doubt, struct error *err)
{
    LIST_EACH (entry, &doubt->values) {
        const struct linked_value *value = entry->value;
        if (!is_used(value) || value->confirmed)
            continue;
        if (value->overwrites || (value->inserted && doubt->numbering != NUMBERING_POSSIBLE))
            return refuse(repair, doubt, "nothing shows that the rebuild's numbers come from there", err);
        repair_warn(
            repair,
            "the foreign key %s refers to a key of %s that may be generated; the repair is right only if "
            "the rebuild numbers those rows alike",
            doubt->column, doubt->parent->full_name);
    }
    return 0;
}

static int check_link(struct repair *repair, struct doubtful_link *doubt, struct error *err)
{
    const struct repair_column *column = repair_find_column(repair, doubt->column);
    if (!column)
        return 0;
    /* A code is the same on both sides, whatever else its parents say of it. */
    bool has_counter = doubt->numbering == NUMBERING_SURE || doubt->numbering == NUMBERING_POSSIBLE;
    if (!has_counter && repair_source_column(repair, column, INCREMENTAL)->type != TYPE_NUMBER)
        return 0;
    /* Where the table is its own parent, the repair makes the numbers agree. */
    const struct repair_column *number = repair_find_column(repair, doubt->parent_column);
    if (text_same(doubt->parent->full_name, repair->table.full_name) && number &&
        number->compared != NOT_FOUND)
        return 0;
    note_uses(repair, doubt, column);
    bool can_compare = doubt->other_parent && natural_columns(repair, doubt).count;
    LIST_EACH (entry, &doubt->values)
        if (is_used(entry->value))
            return can_compare ? compare_parents(repair, doubt, err) : weigh_evidence(repair, doubt, err);
    return 0;
}

/* True if it holds text, as a name is, and so could hardly be alike by chance. */
static bool spell_changes(const struct repair *repair, const struct repair_row *row,
                          const struct stored_row *state, struct buffer *out)
{
    bool has_text = false;
    out->size = 0;
    LIST_EACH (column, &repair->columns) {
        if (column->in_key || column->compared == NOT_FOUND ||
            state->canonical[column->compared].kind != VALUE_TEXT)
            continue;
        repair_add_cell(out, &state->canonical[column->compared]);
        has_text |= !row->old || !row->right || row_changes(row, column);
    }
    return has_text;
}

/* The table is the parent itself, and the rebuild has one of its rows under another number. */
static int check_own_numbers(struct repair *repair, const struct repair_column *number, struct error *err)
{
    struct map given_up = {0};
    struct buffer spelled = {0};
    size_t moved = 0;
    LIST_EACH (row, &repair->rows)
        if (row->old && spell_changes(repair, row, row->old, &spelled))
            map_enter(repair->arena, &given_up, spelled.data, spelled.size, 1);
    LIST_EACH (row, &repair->rows)
        moved += row->step == STEP_UPDATE && spell_changes(repair, row, row->right, &spelled) &&
                 map_find(&given_up, spelled.data, spelled.size);
    buffer_free(&spelled);
    if (!moved)
        return 0;
    error_set(
        err, NULL,
        "the rebuild has %s under another %s, a generated key that a foreign key refers to. Copying them "
        "could give the referring rows to the wrong parent",
        text_counted(repair->arena, moved, "row"), number->declared->name);
    const char *name = text_for_shell(repair->arena, number->declared->name);
    error_hint(
        err,
        "Compare by a natural key: -k COLUMN --ignore %s. Or, if both sides do number alike, add --trust %s.",
        name, name);
    return -1;
}

static bool is_referred_number(const struct repair *repair, const struct repair_column *column)
{
    const struct written_column *declared = column->declared;
    if (!column->in_key || !(declared->numbered || declared->may_be_numbered) ||
        repair_trusts(repair, declared->name))
        return false;
    LIST_EACH (child, &repair->table.children)
        if (names_find(&child->columns, declared->name) != NOT_FOUND)
            return true;
    return false;
}

int repair_check_made_up_keys(struct repair *repair, struct error *err)
{
    LIST_EACH (doubt, &repair->doubts)
        if (check_link(repair, doubt, err) != 0)
            return -1;
    LIST_EACH (column, &repair->columns)
        if (is_referred_number(repair, column) && check_own_numbers(repair, column, err) != 0)
            return -1;
    return 0;
}
