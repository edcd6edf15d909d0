#include "verifier/test/judge/independence.h"

#include "verifier/test/judge/compare.h"

#include <stdlib.h>

/* A table that the job has changed. */
struct changed_table {
    const struct table_rows *jobs_copy;
    bool in_setup;
    uint64_t setup_digest;
    bool cleared; /* the rebuild writes its own, or it cannot be lent */
};

struct dependence_search {
    struct oracle *oracle;
    const struct dependence_question *question;
    struct arena arena;
    struct error *err;
    LIST_FIELDS(struct changed_table);
};

/* What one run of the rebuild gave. */
struct answer {
    enum effect effect;
    uint64_t digest;
};

/* A fault means that the rebuild's database has no such table. */
static struct answer digest_rebuilds_copy(struct dependence_search *search, const struct table *table)
{
    struct table_rows copy = {table};
    enum effect effect =
        rig_read_table(search->oracle->rig, REBUILD, DECLARED_COLUMNS, &search->arena, &copy, search->err);
    return (struct answer){effect, effect == EFFECT_DONE ? rows_digest_in_any_order(&copy.rows) : 0};
}

static int find_changed_tables(struct dependence_search *search)
{
    if (rig_load_rebuild(search->oracle->rig, &(struct table_set){0}, search->err) == EFFECT_ERROR)
        return -1;
    LIST_EACH (copy, &search->question->job_tables->copies) {
        struct answer setup = digest_rebuilds_copy(search, copy->table);
        if (setup.effect == EFFECT_ERROR)
            return -1;
        if (setup.effect != EFFECT_DONE || setup.digest != rows_digest_in_any_order(&copy->rows))
            LIST_ADD(&search->arena, search,
                     (struct changed_table){copy, setup.effect == EFFECT_DONE, setup.digest});
    }
    return 0;
}

enum lending { LEND_NONE, LEND_ALL_BUT, LEND_ONLY };

static struct table_set tables_with(struct dependence_search *search, enum lending lending,
                                    const struct changed_table *one)
{
    const struct table_set *given = &search->question->input->tables;
    struct table_set tables = {.definitions = given->definitions};
    LIST_EACH (table, given)
        LIST_ADD(&search->arena, &tables, *table);
    LIST_EACH (changed, search) {
        bool is_lent =
            (lending == LEND_ONLY && changed == one) || (lending == LEND_ALL_BUT && changed != one);
        if (is_lent && !changed->cleared)
            LIST_ADD(&search->arena, &tables, *changed->jobs_copy);
    }
    return tables;
}

static struct answer rebuild_with(struct dependence_search *search, enum lending lending,
                                  const struct changed_table *one)
{
    const struct dependence_question *question = search->question;
    struct rebuild_input input = {tables_with(search, lending, one), question->input->date};
    struct result_set rows;
    enum effect effect = oracle_rebuild(search->oracle, &input, &search->arena, &rows, search->err);
    return (struct answer){effect,
                           effect == EFFECT_DONE ? compare_digest_all(question->shapes, &rows, REBUILD) : 0};
}

static bool answers_agree(struct answer a, struct answer b)
{
    return a.effect == b.effect && a.digest == b.digest;
}

/* The rebuild has just run, with nothing of the job's. */
static int clear_own_copies(struct dependence_search *search)
{
    const struct strings *known = &search->question->model->access.own_copies;
    LIST_EACH (changed, search) {
        struct answer now = digest_rebuilds_copy(search, changed->jobs_copy->table);
        if (now.effect == EFFECT_ERROR)
            return -1;
        bool written =
            now.effect == EFFECT_DONE && (!changed->in_setup || now.digest != changed->setup_digest);
        changed->cleared = written || strings_find(known, changed->jobs_copy->table->sql_name) != NOT_FOUND;
    }
    return 0;
}

/* One that cannot be filled would spoil the trial of the others. */
static int clear_unloadable(struct dependence_search *search)
{
    LIST_EACH (changed, search) {
        struct table_set alone = tables_with(search, LEND_ONLY, changed);
        enum effect effect = rig_load_rebuild(search->oracle->rig, &alone, search->err);
        if (effect == EFFECT_ERROR)
            return -1;
        changed->cleared |= effect != EFFECT_DONE;
    }
    return 0;
}

static int find_by_behaviour(struct dependence_search *search, struct answer alone, struct strings *read)
{
    struct answer with_all = rebuild_with(search, LEND_ALL_BUT, NULL);
    if (with_all.effect == EFFECT_FAULT) {
        if (clear_unloadable(search) != 0)
            return -1;
        with_all = rebuild_with(search, LEND_ALL_BUT, NULL);
    }
    if (with_all.effect != EFFECT_DONE || answers_agree(alone, with_all))
        return with_all.effect == EFFECT_ERROR ? -1 : 0;
    /* A rebuild whose rows differ from one run to the next shows nothing in this way. */
    struct answer again = rebuild_with(search, LEND_NONE, NULL);
    if (!answers_agree(alone, again))
        return again.effect == EFFECT_ERROR ? -1 : 0;
    LIST_EACH (changed, search) {
        if (changed->cleared)
            continue;
        struct answer without = rebuild_with(search, LEND_ALL_BUT, changed), only = alone;
        if (answers_agree(without, with_all)) /* another table may stand in for it */
            only = rebuild_with(search, LEND_ONLY, changed);
        if (without.effect == EFFECT_ERROR || only.effect == EFFECT_ERROR)
            return -1;
        if (!answers_agree(without, with_all) || !answers_agree(only, alone))
            strings_add_once(&search->arena, read, changed->jobs_copy->table->sql_name);
    }
    return 0;
}

static bool identifies_rows(const struct dependence_search *search, const struct table *table,
                            const char *column)
{
    const struct dependence_question *question = search->question;
    for (size_t result = 0; result < project_result_count(question->model->project); result++)
        for (size_t i = 0; i < question->shapes[result].key_count; i++)
            if (text_same_name(question->shapes[result].columns[i].name, column))
                return true;
    LIST_EACH (key, &table->unique_keys)
        if (strings_find(key, column) != NOT_FOUND)
            return true;
    return false;
}

/* The same rows, with other numbers and texts. */
static const struct table_rows *falsified(struct dependence_search *search, const struct table_rows *original)
{
    struct table_rows *copy = ARENA_NEW(&search->arena, struct table_rows);
    *copy = (struct table_rows){original->table, rows_copy(&search->arena, &original->rows)};
    for (size_t i = 0; i < copy->rows.width; i++) {
        const struct table_column *column = table_find_column(copy->table, copy->rows.columns[i].name);
        if (!column || column->labels.count || identifies_rows(search, copy->table, column->name))
            continue;
        LIST_EACH (row, &copy->rows) {
            struct value *cell = &(*row)[i];
            if (cell->kind == VALUE_NULL)
                continue;
            if (cell->kind == VALUE_NUMBER || column->type == TYPE_NUMBER)
                *cell = cell_of_number(&search->arena, strtoll(cell->data, NULL, 10) == 1 ? 0 : 1);
            else if (column->type == TYPE_TEXT)
                *cell = value_of_text("0");
        }
    }
    return copy;
}

/* A rebuild that only tops the job's result up gives the same rows with and without a result that is right.
 * So it is also shown one that is wrong. */
static int find_by_false_result(struct dependence_search *search, struct answer alone, struct strings *read)
{
    const struct strings *result_tables = &search->question->job_tables->result_tables;
    bool any_falsified = false;
    LIST_EACH (changed, search) {
        if (changed->cleared || strings_find(result_tables, changed->jobs_copy->table->sql_name) == NOT_FOUND)
            continue;
        changed->jobs_copy = falsified(search, changed->jobs_copy);
        any_falsified = true;
    }
    return any_falsified ? find_by_behaviour(search, alone, read) : 0;
}

/* True if it reads every table of the job's that the result is read from, or is lent those. Of several
 * results, one table is enough. */
static bool reads_result(const struct dependence_search *search, const struct strings *read)
{
    const struct job_tables *tables = search->question->job_tables;
    bool reads_some = tables->result_is_lent;
    LIST_EACH (changed, search) {
        const char *name = changed->jobs_copy->table->sql_name;
        if (strings_find(&tables->result_tables, name) == NOT_FOUND)
            continue;
        bool is_read = strings_find(read, name) != NOT_FOUND;
        if (!is_read && project_result_count(search->question->model->project) == 1)
            return false;
        reads_some |= is_read;
    }
    return reads_some;
}

static int find_dependence(struct dependence_search *search, struct dependence *out)
{
    const struct model *model = search->question->model;
    if (find_changed_tables(search) != 0)
        return -1;
    struct answer alone = search->count ? rebuild_with(search, LEND_NONE, NULL) : (struct answer){0};
    if (alone.effect == EFFECT_ERROR ||
        (job_exists(&model->project->jobs[REBUILD]) && clear_own_copies(search) != 0))
        return -1;
    size_t open = 0;
    LIST_EACH (changed, search) {
        const char *name = changed->jobs_copy->table->sql_name;
        if (changed->cleared)
            LIST_ADD(&search->arena, &out->own_copies, name);
        else if (strings_find(&search->question->job_tables->surely_rebuilt_from, name) != NOT_FOUND)
            LIST_ADD(&search->arena, &out->tables, name);
        open += !changed->cleared;
    }
    if (open && find_by_behaviour(search, alone, &out->tables) != 0)
        return -1;
    if (!out->tables.count && find_by_false_result(search, alone, &out->tables) != 0)
        return -1;
    out->on_result = reads_result(search, &out->tables);
    return 0;
}

int independence_find(struct oracle *oracle, const struct dependence_question *question, struct arena *arena,
                      struct dependence *out, struct error *err)
{
    struct dependence_search search = {oracle, question, .err = err};
    struct dependence found = {0};
    int status = find_dependence(&search, &found);
    *out = (struct dependence){.on_result = found.on_result};
    strings_add_copies(arena, &out->tables, &found.tables);
    strings_add_copies(arena, &out->own_copies, &found.own_copies);
    arena_free(&search.arena);
    return status;
}
