#include "verifier/init/footprint.h"

#include "verifier/sql/words.h"

#define DEEPEST_CALL 200

/* Where some SQL runs. A routine with no search path of its own has its caller's. */
struct walk {
    struct inventory *inventory;
    struct footprint *footprint;
    const struct strings *path;
    size_t depth;
};

static void follow_code(struct walk walk, struct live_code *code);

static struct table_use *find_use(const struct footprint *footprint, const struct live_table *table)
{
    LIST_EACH (use, footprint)
        if ((*use)->table == table)
            return *use;
    return NULL;
}

const struct table_use *footprint_use(const struct footprint *footprint, const struct live_table *table)
{
    static const struct table_use untouched = {0};
    const struct table_use *use = find_use(footprint, table);
    return use ? use : &untouched;
}

bool footprint_runs(const struct footprint *footprint, const struct live_code *code)
{
    LIST_EACH (each, &footprint->code)
        if (*each == code)
            return true;
    return false;
}

static struct table_use *use_of(struct walk walk, struct live_table *table)
{
    struct table_use *use = find_use(walk.footprint, table);
    if (!use) {
        use = ARENA_NEW(walk.inventory->arena, struct table_use);
        use->table = table;
        LIST_ADD(walk.inventory->arena, walk.footprint, use);
    }
    return use;
}

static struct live_codes code_on(struct walk walk, const struct live_table *table, enum code_kind kind)
{
    struct live_codes found = {0};
    LIST_EACH (code, &walk.inventory->code)
        if ((*code)->kind == kind && text_same_name((*code)->name, table->bare) &&
            inventory_table_of(walk.inventory, *code) == table)
            LIST_ADD(walk.inventory->arena, &found, *code);
    return found;
}

static void follow_all(struct walk walk, struct live_codes codes)
{
    LIST_EACH (code, &codes)
        follow_code(walk, *code);
}

static void follow_read(struct walk walk, struct live_table *table)
{
    use_of(walk, table)->is_read = true;
    follow_all(walk, code_on(walk, table, CODE_VIEW));
}

/* The table behind a view that can be written without a trigger, or NULL. */
static struct live_table *table_behind(struct walk walk, const struct live_table *view)
{
    struct live_codes own = code_on(walk, view, CODE_VIEW);
    if (!view->table.is_view || !own.count || code_on(walk, view, CODE_TRIGGER).count)
        return NULL;
    const struct strings *reads = &inventory_read(walk.inventory, own.items[0])->reads;
    return reads->count == 1 ? inventory_table(walk.inventory, reads->items[0], NULL) : NULL;
}

static void follow_write(struct walk walk, struct live_table *table, const struct sql_write *write)
{
    struct arena *arena = walk.inventory->arena;
    struct table_use *use = use_of(walk, table);
    use->writes |= write->kinds;
    use->inserts_whole_rows |= write->kinds & (WRITE_INSERT | WRITE_CREATE) && !write->listed.count;
    strings_add_copies(arena, &use->listed, &write->listed);
    strings_add_copies(arena, &use->assigned, &write->assigned);
    follow_all(walk, code_on(walk, table, CODE_VIEW));
    follow_all(walk, code_on(walk, table, CODE_TRIGGER));
    struct live_table *behind = write->kinds & WRITE_CREATE ? NULL : table_behind(walk, table);
    if (behind && walk.depth++ < DEEPEST_CALL)
        follow_write(walk, behind, write);
}

static bool is_temporary(struct walk walk, const char *name)
{
    const char *rest = name;
    struct sql_token first = sql_next(walk.inventory->dialect, &rest);
    if (*rest)
        return sql_is(first, "temp") || sql_is(first, "pg_temp");
    return names_find(&walk.footprint->temporary, sql_unquote(walk.inventory->arena, first)) != NOT_FOUND;
}

static struct live_table *resolve(struct walk walk, const char *name)
{
    return is_temporary(walk, name) ? NULL : inventory_table(walk.inventory, name, walk.path);
}

static void follow_accesses(struct walk walk, const struct sql_accesses *accesses, const char *place)
{
    struct inventory *inventory = walk.inventory;
    struct footprint *footprint = walk.footprint;
    walk.path = accesses->search_path.count ? &accesses->search_path : walk.path;
    strings_add_copies(inventory->arena, &footprint->words, &accesses->words);
    strings_add_copies(inventory->arena, &footprint->temporary, &accesses->temporary);
    if (accesses->builds_sql)
        strings_add_once(inventory->arena, &footprint->dynamic, place);
    LIST_EACH (write, &accesses->writes) {
        struct live_table *table = resolve(walk, write->table);
        if (!table && write->kinds & WRITE_CREATE && !is_temporary(walk, write->table))
            table = inventory_future_table(inventory, write->table);
        if (table)
            follow_write(walk, table, write);
    }
    LIST_EACH (name, &accesses->calls) {
        struct live_codes routines = inventory_routines(inventory, *name, walk.path);
        if (!routines.count && strings_find(&accesses->procedures, *name) != NOT_FOUND)
            strings_add_once(inventory->arena, &footprint->unknown, *name);
        follow_all(walk, routines);
    }
    LIST_EACH (name, &accesses->reads) {
        struct live_table *table = resolve(walk, *name);
        if (table)
            follow_read(walk, table);
    }
}

static void follow_code(struct walk walk, struct live_code *code)
{
    if (footprint_runs(walk.footprint, code) || walk.depth++ == DEEPEST_CALL)
        return;
    LIST_ADD(walk.inventory->arena, &walk.footprint->code, code);
    struct sql_accesses accesses = *inventory_read(walk.inventory, code);
    if (code->kind == CODE_VIEW) { /* its text may start with CREATE VIEW, and its names are bound already */
        accesses.writes.count = 0;
        walk.path = NULL;
    }
    follow_accesses(walk, &accesses, code->label);
}

void footprint_add_sql(struct inventory *inventory, struct footprint *footprint, const char *sql,
                       const char *place)
{
    struct sql_accesses accesses;
    sql_find_accesses(inventory->arena, inventory->dialect, sql, &accesses);
    follow_accesses((struct walk){inventory, footprint}, &accesses, place);
}

void footprint_add_code(struct inventory *inventory, struct footprint *footprint, struct live_code *code)
{
    follow_code((struct walk){inventory, footprint}, code);
}

void footprint_add_read(struct inventory *inventory, struct footprint *footprint, struct live_table *table)
{
    follow_read((struct walk){inventory, footprint}, table);
}

void footprint_add_triggers(struct inventory *inventory, struct footprint *footprint,
                            const struct live_table *table)
{
    struct walk walk = {inventory, footprint};
    follow_all(walk, code_on(walk, table, CODE_TRIGGER));
}
