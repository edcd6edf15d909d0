/* The steps of writing a repair, and what is known of its harm from the table as a whole. */
#include "verifier/diff/agreed_rows.h"
#include "verifier/explain/repair/plan.h"
#include "verifier/live/watching.h"

#define NAME_THE_TABLE "Name the table itself as the incremental side; --where and --ignore can narrow it."

static int not_a_table(const char *kind, struct error *err)
{
    return FAIL(err, NAME_THE_TABLE, "--repair needs a table to repair, and the incremental side is a %s",
                kind);
}

int repair_open(const struct repair_request *request, struct sides *sides, struct arena *arena,
                struct repair **out, struct error *err)
{
    const struct relation *relation = &sides->relations[INCREMENTAL];
    struct connection *connection = sides->connections[INCREMENTAL];
    if (relation->kind != SIDE_TABLE)
        return not_a_table(relation->kind == SIDE_FILE ? "file" : "query", err);
    const struct script_dialect *script = connection->dialect->script;
    if (!script)
        return FAIL(err, "--rows FILE lists the rows to mend.",
                    "--repair writes SQL for PostgreSQL, SQLite, DuckDB, MariaDB and MySQL, and this engine "
                    "is none of them");
    struct repair *repair = *out = ARENA_NEW(arena, struct repair);
    *repair = (struct repair){*request, arena, sides, connection->dialect};
    if (script->read_effects(connection, relation->table.sql_name, arena, &repair->table, err) != 0)
        return FAIL_IN(err, "cannot tell what a repair of %s would do", relation->label);
    if (repair->table.not_a_table)
        return not_a_table(repair->table.not_a_table, err);
    repair->declared_children = repair->table.children.count;
    return repair_find_doubtful_links(repair, err);
}

static void note_surrogates(const struct project *result, struct repair_column *column)
{
    const struct written_column *declared = column->declared;
    column->through = result_through(result, declared->name);
    if (!result->result.surrogate || !text_same_name(result->result.surrogate, declared->name))
        return;
    column->is_counted_on =
        !declared->has_default && !declared->generated && !declared->numbered && !declared->may_be_numbered;
    column->supplied = column->is_counted_on;
    column->positions[REBUILD] = NOT_FOUND;
}

static int choose_columns(struct repair *repair, struct error *err)
{
    const struct diff_result *result = repair->wrong->result;
    const struct cursor *own = repair->sides->inputs[INCREMENTAL].cursor,
                        *other = repair->sides->inputs[REBUILD].cursor;
    for (size_t position = 0; position < own->column_count; position++) {
        const char *name = own->columns[position].name;
        struct repair_column column = {
            write_effects_column(&repair->table, name), sql_quote_name(repair->arena, repair->dialect, name),
            .positions = {position, columns_find(other->columns, other->column_count, name)},
            .compared = NOT_FOUND};
        if (!column.declared)
            return FAIL(err, "Run it again.", "the catalog does not list the column %s", name);
        for (size_t i = 0; i < result->column_count; i++)
            if (result->columns[i].position[INCREMENTAL] == position)
                column.compared = i;
        bool needs_value =
            !column.declared->nullable && !column.declared->has_default && !column.declared->generated;
        column.in_key = column.compared < result->key_count;
        column.supplied = column.compared != NOT_FOUND || needs_value;
        if (column.compared != NOT_FOUND)
            column.positions[REBUILD] = result->columns[column.compared].position[REBUILD];
        if (repair->request.result)
            note_surrogates(repair->request.result, &column);
        LIST_ADD(repair->arena, &repair->columns, column);
    }
    return 0;
}

struct collector {
    struct repair *repair;
    pthread_mutex_t lock;
    struct scratches scratches;
};

static int collect_row(void *context, struct row_view *view, struct error *err)
{
    struct collector *collector = context;
    struct repair *repair = collector->repair;
    const struct value *cells = row_view_cells(view, err);
    if (!cells)
        return -1;
    const struct wrong_key *key =
        wrong_keys_find(repair->wrong, cells, scratch_of(&collector->scratches, view->worker));
    if (!key) {
        if (view->side == REBUILD)
            repair_confirm_linked_values(repair, cells);
        return 0;
    }
    pthread_mutex_lock(&collector->lock);
    struct stored_row row = {.canonical =
                                 cells_keep(repair->arena, cells, repair->wrong->result->column_count)};
    row.original = cells_keep(repair->arena, row_view_original(view), view->format->width);
    LIST_ADD(repair->arena, &repair->stored[key->index][view->side], row);
    pthread_mutex_unlock(&collector->lock);
    return 0;
}

static int confirm_by_row(void *repair, struct row_view *view, struct error *err)
{
    const struct value *cells = row_view_cells(view, err);
    if (cells)
        repair_confirm_linked_values(repair, cells);
    return cells ? 0 : -1;
}

/* Those that pushdown kept out of the comparison. */
static int confirm_by_agreed_rows(struct repair *repair, struct engine *engine, struct error *err)
{
    LIST_EACH (doubt, &repair->doubts) {
        struct wanted_rows wanted = {{&doubt->compared, 1}, .most_alike = 1};
        LIST_EACH (entry, &doubt->values) {
            const struct value value = {entry->key, entry->size, VALUE_TEXT};
            LIST_ADD(repair->arena, &wanted, arena_copy(repair->arena, &value, sizeof value));
        }
        if (agreed_rows_find(engine, &wanted, confirm_by_row, repair, err) != 0)
            return -1;
    }
    return 0;
}

int repair_collect(struct repair *repair, struct engine *engine, const struct wrong_keys *wrong,
                   struct error *err)
{
    repair->wrong = wrong;
    if (wrong->sampled)
        return FAIL(
            err, "Raise --memory, or repair a part at a time with a --where on the key, or run the rebuild.",
            "too many keys differ to write a repair within --memory");
    if (!wrong->keys.count)
        return 0;
    if (choose_columns(repair, err) != 0 || repair_check_condition(repair, err) != 0)
        return -1;
    repair_note_linked_values(repair);
    repair->stored = arena_array(repair->arena, wrong->keys.count, sizeof *repair->stored);
    struct collector *collector = ARENA_NEW(repair->arena, struct collector);
    *collector = (struct collector){repair, PTHREAD_MUTEX_INITIALIZER};
    int status = 0;
    for (enum side side = 0; status == 0 && side < SIDES; side++)
        status = revisit_rows(engine, side, collect_row, collector, err);
    scratches_free(&collector->scratches);
    return status == 0 ? confirm_by_agreed_rows(repair, engine, err) : -1;
}

static int check_storage(struct repair *repair, struct error *err)
{
    if (!repair->table.without_transactions)
        return 0;
    return FAIL(
        err,
        "Move the table to storage that has transactions, such as InnoDB; or run the rebuild. --rows FILE "
        "lists the rows to mend.",
        "%s is kept by %s, where a transaction may not roll back, so a repair could fail half way",
        repair->table.full_name, repair->table.without_transactions);
}

/* A row that is put back has only what SELECT * showed of it. */
static int check_rows_put_back(struct repair *repair, struct error *err)
{
    static const char hint[] = "Mend those rows by hand; --rows FILE lists them.";
    if (repair->put_back && repair->table.has_heirs)
        return FAIL(
            err, "Repair each of the tables that inherit from it by its own name.",
            "the repair must delete rows and put them back, which could move them out of a table that "
            "inherits from %s",
            repair->table.full_name);
    LIST_EACH (column, &repair->table.columns)
        if (repair->put_back && column->hidden && !column->generated)
            return FAIL(
                err, hint,
                "the repair must delete rows and put them back, which would lose the invisible column %s",
                column->name);
    return 0;
}

static void warn_of_table(struct repair *repair)
{
    const struct write_effects *table = &repair->table;
    if (table->keeps_history)
        repair_warn(repair, "%s is system-versioned: its history keeps the wrong rows", table->full_name);
    if (table->has_heirs && repair->steps[STEP_INSERT])
        repair_warn(repair, "new rows go into %s itself, and not into a table that inherits from it",
                    table->full_name);
    if (table->has_row_security)
        repair_warn(repair, "%s has row security: the repair fails for a role that its policies apply to",
                    table->full_name);
    if (table->partly_hidden)
        repair_warn(
            repair,
            "this user may not be shown the triggers of %s, or the foreign keys that refer to it; the "
            "repair looks for them when it is run, and changes nothing if it finds more",
            table->full_name);
}

static const char *alarm_for(const struct repair *repair)
{
    const uint64_t *rows = repair->wrong->result->rows;
    const char *scope = repair->request.spec->where ? " within the where condition" : "";
    const char *deleted = text_counted(repair->arena, repair->steps[STEP_DELETE], "row");
    if (!rows[REBUILD])
        return arena_printf(
            repair->arena,
            "THE REBUILD IS EMPTY, SO THIS REPAIR EMPTIES %s%s%s: it deletes %s. Make sure that the "
            "rebuild is not being reloaded",
            repair->table.full_name, scope, repair->left_out ? ", but for keys left out" : "", deleted);
    if (repair->steps[STEP_DELETE] && repair->steps[STEP_DELETE] == rows[INCREMENTAL])
        return arena_printf(
            repair->arena,
            "THIS REPAIR DELETES EVERY ROW OF %s%s (%s), and inserts others. Make sure of the key, "
            "and that this is its rebuild",
            repair->table.full_name, scope, deleted);
    return NULL;
}

int repair_plan_safely(struct repair *repair, struct error *err)
{
    static int (*const checks[])(struct repair *, struct error *) = {
        check_storage,          repair_check_spellings,    repair_check_own_surrogate,
        repair_check_values,    repair_check_made_up_keys, repair_check_references,
        repair_check_reactions, check_rows_put_back,
    };
    repair_pair_rows(repair);
    repair_choose_statements(repair);
    if (repair_find_references(repair, err) != 0)
        return -1;
    if (repair->guarded.count) { /* of two copies, the one that is referred to can now be kept */
        repair_pair_rows(repair);
        repair_choose_statements(repair);
    }
    for (size_t i = 0; i < COUNT_OF(checks); i++)
        if (checks[i](repair, err) != 0)
            return -1;
    warn_of_table(repair);
    repair->written.alarm = alarm_for(repair);
    repair->written.inserted = repair->steps[STEP_INSERT];
    repair->written.updated = repair->steps[STEP_UPDATE];
    repair->written.deleted = repair->steps[STEP_DELETE];
    return 0;
}

int repair_write(struct repair *repair, uint64_t left_out, struct written_repair *out, struct error *err)
{
    repair->left_out = left_out;
    if (repair->wrong->keys.count && repair_plan_safely(repair, err) != 0)
        return FAIL_IN(err, "no repair is written");
    *out = repair->written;
    out->script = repair_script(&(struct repair_parts){&(struct repair_part){repair}, 1}, repair->arena);
    return 0;
}
