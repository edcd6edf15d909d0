/* Columns under `through`, and a dimension's own surrogate. The rebuild's numbers mean nothing in the live
 * tables, so none is written. The script looks each up by its natural key as it runs, by which time it has
 * inserted the rows that the dimension lacked. */
#include "verifier/explain/repair/plan.h"
#include "verifier/sql/words.h"

#include <stdlib.h>

/* What the live dimension has for one natural key. */
struct member {
    size_t rows;
    struct value surrogate;
    const char *condition; /* that finds it */
    bool is_new;
};

static struct repair *repair_of(const struct repair_parts *parts, const struct project *result)
{
    LIST_EACH (part, parts)
        if (text_same(part->repair->request.result->result.name, result->result.name))
            return part->repair;
    return NULL;
}

/* Leaves *out without a query if the live side is a file. */
static int resolve_live(const struct repair *repair, const struct project *result, struct relation *out,
                        struct error *err)
{
    const struct job_spec *job = &result->jobs[INCREMENTAL];
    const char *text = job_live_relation(job);
    *out = (struct relation){0};
    if (side_parse(job->database, text).kind == SIDE_FILE)
        return 0;
    return relation_resolve(repair->sides->connections[INCREMENTAL], text, result->folder, NULL,
                            repair->arena, out, err);
}

static const char *after_from(struct arena *arena, const struct relation *relation)
{
    return relation->kind == SIDE_TABLE ? relation->table.sql_name
                                        : arena_printf(arena, "(%s\n)", relation->query);
}

static const char *exact_name(const struct relation *relation, const char *name)
{
    const struct table_column *column = table_find_column(&relation->table, name);
    return column ? column->name : name;
}

static void add_equality(struct buffer *out, const struct repair *repair, const char *name,
                         const char *literal)
{
    buffer_add_text(out, out->size ? " AND " : "");
    sql_add_name(out, repair->dialect, name);
    if (literal)
        buffer_printf(out, " = %s", literal);
    else
        buffer_add_text(out, " IS NULL");
}

static struct member *member_for(const struct repair_column *column, const struct value *translation)
{
    return translation->kind == VALUE_NULL ? NULL
                                           : map_find(&column->members, translation->data, translation->size);
}

static void take_member(struct repair *repair, const struct repair_column *column,
                        const struct cursor *cursor, const struct value *cells)
{
    const struct live_dimension *dimension =
        live_results_dimension(repair->request.live, column->through, INCREMENTAL);
    struct value translation = live_dimension_translate(dimension, cells, repair->arena);
    struct member *member = member_for(column, &translation);
    struct buffer condition = {0};
    if (!member || !live_dimension_key(dimension, cells) ||
        (member->rows && value_equal(&member->surrogate, cells)))
        return;
    member->rows++;
    member->surrogate = value_copy(repair->arena, cells);
    for (size_t i = 1; i < cursor->column_count; i++) {
        struct value cell = value_copy(repair->arena, &cells[i]);
        add_equality(&condition, repair, cursor->columns[i].name,
                     cell.kind == VALUE_NULL ? NULL : repair_literal(repair, &cursor->columns[i], &cell));
    }
    member->condition = arena_take(repair->arena, &condition);
}

static int read_members(struct repair *repair, struct repair_column *column, struct error *err)
{
    const struct project *dimension = column->through;
    struct relation relation;
    struct strings names = {0};
    if (resolve_live(repair, dimension, &relation, err) != 0)
        return -1;
    if (!relation.query)
        return FAIL(err, "Mend those rows by hand; --rows FILE lists them.",
                    "%s goes through %s, which is a file that no script can look its numbers up in",
                    column->declared->name, dimension->result.name);
    LIST_ADD(repair->arena, &names, exact_name(&relation, dimension->result.surrogate));
    column->dimension = after_from(repair->arena, &relation);
    column->surrogate = repair_quote_names(repair, "", &names);
    LIST_EACH (name, &dimension->rules.key)
        LIST_ADD(repair->arena, &names, exact_name(&relation, *name));
    const char *query = arena_printf(repair->arena, "SELECT %s FROM %s named",
                                     repair_quote_names(repair, "", &names), column->dimension);
    struct cursor *cursor = NULL;
    const struct value *cells;
    enum cursor_step step = CURSOR_ERROR;
    if (connection_query(repair->sides->connections[INCREMENTAL], query, &cursor, err) == 0)
        while ((step = cursor_next(cursor, &cells, err)) == CURSOR_ROW)
            take_member(repair, column, cursor, cells);
    cursor_close(cursor);
    return step == CURSOR_END ? 0 : -1;
}

/* The number in "17, which names no row". It has no data if the text is a key, or a surrogate in quotes. */
static struct value number_in(struct arena *arena, const struct value *translation)
{
    size_t size = strcspn(translation->data, ",;'=");
    if (!text_starts(translation->data + size, ", which names "))
        return (struct value){0};
    bool is_number = strspn(translation->data, "-0123456789") == size;
    return value_copy(arena, &(struct value){translation->data, size, is_number ? VALUE_NUMBER : VALUE_TEXT});
}

static int refuse_several(const struct repair *repair, const struct repair_column *column, struct error *err)
{
    const char *name = column->through->result.name;
    error_set(err, NULL, "%s names a key that %s has under several numbers", column->declared->name, name);
    error_hint(err, "Repair that table first, with --result %s.", text_for_shell(repair->arena, name));
    return -1;
}

static int restore_number(struct repair *repair, const struct repair_column *column, struct stored_row *old,
                          struct error *err)
{
    const struct value *translation = &old->original[column->positions[INCREMENTAL]];
    const struct member *member = member_for(column, translation);
    if (!member)
        return 0;
    struct value number = member->rows ? member->surrogate : number_in(repair->arena, translation);
    if (member->rows > 1)
        return refuse_several(repair, column, err);
    if (!number.data)
        return FAIL(err, "Mend those rows by hand; --rows FILE lists them.",
                    "a value of %s names no row of %s", column->declared->name, column->through->result.name);
    old->original[column->positions[INCREMENTAL]] = number;
    return 0;
}

static int restore_column(struct repair *repair, struct repair_column *column, struct error *err)
{
    size_t keys = repair->wrong->keys.count;
    for (size_t key = 0; key < keys; key++) {
        for (enum side side = 0; side < SIDES; side++) {
            LIST_EACH (row, &repair->stored[key][side]) {
                const struct value *cell =
                    column->positions[side] == NOT_FOUND ? NULL : &row->original[column->positions[side]];
                if (cell && cell->kind != VALUE_NULL)
                    map_enter(repair->arena, &column->members, cell->data, cell->size, sizeof(struct member));
            }
        }
    }
    if (read_members(repair, column, err) != 0)
        return -1;
    for (size_t key = 0; key < keys; key++)
        LIST_EACH (old, &repair->stored[key][INCREMENTAL])
            if (restore_number(repair, column, old, err) != 0)
                return -1;
    repair->sides->inputs[INCREMENTAL].cursor->columns[column->positions[INCREMENTAL]].type = TYPE_AUTO;
    return 0;
}

int repair_restore_surrogates(struct repair *repair, struct error *err)
{
    LIST_EACH (column, &repair->columns)
        if (column->through && restore_column(repair, column, err) != 0)
            return -1;
    return 0;
}

static void note_new_member(struct repair *repair, const struct repair_column *column,
                            const struct repair *dimension, const struct stored_row *right)
{
    const struct strings *key = &column->through->rules.key;
    struct buffer text = {0};
    surrogates_spell_key(&text, key, right->canonical);
    struct member *member = member_for(column, &(struct value){text.data, text.size, VALUE_TEXT});
    buffer_free(&text);
    if (!member)
        return;
    LIST_EACH (part, &dimension->columns)
        if (part->in_key)
            add_equality(&text, repair, part->declared->name,
                         right->canonical[part->compared].kind == VALUE_NULL
                             ? NULL
                             : repair_right_literal(dimension, part, right));
    *member =
        (struct member){member->rows + 1, .condition = arena_take(repair->arena, &text), .is_new = true};
}

/* A number that names no row is the same on both sides only as a shared "unknown" member is: one that no
 * counter will come to give out. */
static bool is_unknown_member(const struct repair *repair, const struct repair_column *column,
                              const struct value *translation)
{
    struct value number = number_in(repair->arena, translation);
    if (number.kind != VALUE_NUMBER || strtoll(number.data, NULL, 10) > 0)
        return false;
    struct value live = live_dimension_translate(
        live_results_dimension(repair->request.live, column->through, INCREMENTAL), &number, repair->arena);
    return value_equal(&live, &(struct value){translation->data, translation->size, VALUE_TEXT});
}

static int check_lookup(const struct repair *repair, const struct repair_column *column,
                        const struct repair *dimension, const struct value *translation, struct error *err)
{
    const struct member *member = member_for(column, translation);
    const char *name = column->through->result.name;
    if (!member || is_unknown_member(repair, column, translation))
        return 0;
    if (member->is_new && dimension == repair)
        return FAIL(err, "Insert those rows by hand; --rows FILE lists them.",
                    "%s would name a row that the same statement inserts", column->declared->name);
    if (member->rows > 1 && !dimension)
        return refuse_several(repair, column, err);
    if (member->rows)
        return 0;
    if (number_in(repair->arena, translation).data)
        return FAIL(err, "Mend the rebuild, or run it again.",
                    "the rebuild's %s holds a number that names no one row of its own %s",
                    column->declared->name, name);
    return FAIL(err, "Repair that table too: leave out --result, and any where that hides the row.",
                "%s would name a row that %s lacks", column->declared->name, name);
}

int repair_check_lookups(struct repair *repair, struct error *err)
{
    LIST_EACH (column, &repair->columns) {
        if (!column->through)
            continue;
        const struct repair *dimension = repair_of(repair->together, column->through);
        for (size_t i = 0; dimension && i < dimension->rows.count; i++)
            if (dimension->rows.items[i].step == STEP_INSERT)
                note_new_member(repair, column, dimension, dimension->rows.items[i].right);
        LIST_EACH (row, &repair->rows)
            if (row_takes(row, column) &&
                check_lookup(repair, column, dimension, &row->right->original[column->positions[REBUILD]],
                             err) != 0)
                return -1;
    }
    return 0;
}

const char *repair_lookup(const struct repair *repair, const struct repair_column *column,
                          const struct value *translation)
{
    const struct member *member = member_for(column, translation);
    if (!member->rows)
        return number_in(repair->arena, translation).data;
    /* SQLite would take the first of several rows. */
    return arena_printf(
        repair->arena,
        "(SELECT %s FROM %s named WHERE %s\n        AND (SELECT count(*) FROM %s named WHERE %s) = 1)",
        column->surrogate, column->dimension, member->condition, column->dimension, member->condition);
}

int repair_check_own_surrogate(struct repair *repair, struct error *err)
{
    LIST_EACH (column, &repair->columns) {
        if (!column->is_counted_on || !repair->steps[STEP_INSERT])
            continue;
        const char *name = column->declared->name;
        enum value_type type = repair_source_column(repair, column, INCREMENTAL)->type;
        bool is_number = type == TYPE_NUMBER || type == TYPE_AUTO;
        if (is_number && repair_trusts(repair, name))
            continue;
        error_set(err, "Give that column a default, or insert those rows by hand.",
                  "it must insert rows, and the table does not make up their %s. The rebuild's could be "
                  "another row's",
                  name);
        if (is_number)
            error_hint(err, "If the job counts on from the highest, add --trust %s, and the repair will too.",
                       text_for_shell(repair->arena, name));
        return -1;
    }
    return 0;
}

static bool is_declared(const struct repair *repair, const struct relation *child, const char *column)
{
    LIST_EACH (link, &repair->table.children)
        if (names_find(&link->other_columns, column) != NOT_FOUND && link->other_columns.count == 1 &&
            repair_link_leads_to(repair, link, child))
            return true;
    return false;
}

int repair_add_implied_children(struct repair *repair, struct error *err)
{
    const struct result_spec *own = &repair->request.result->result;
    const struct written_column *surrogate =
        own->surrogate ? write_effects_column(&repair->table, own->surrogate) : NULL;
    EACH_RESULT (other, repair->request.live->project) {
        LIST_EACH (through, &other->result.through) {
            struct relation child;
            if (!surrogate || !text_same(through->value, own->name))
                continue;
            if (resolve_live(repair, other, &child, err) != 0)
                return -1;
            if (!child.query || is_declared(repair, &child, through->column))
                continue;
            struct link link = {after_from(repair->arena, &child)};
            LIST_ADD(repair->arena, &link.columns, surrogate->name);
            LIST_ADD(repair->arena, &link.other_columns, exact_name(&child, through->column));
            LIST_ADD(repair->arena, &repair->table.children, link);
        }
    }
    return 0;
}
