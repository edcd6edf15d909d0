#include "verifier/test/judge/independence.h"

#include "verifier/test/judge/compare.h"

#include <stdlib.h>

/* A table that the job has changed. */
struct suspect {
    const struct table_rows *jobs_copy;
    bool in_setup;
    uint64_t setup_digest;
    bool cleared;
};

struct inquiry {
    struct oracle *oracle;
    const struct dependence_question *question;
    struct arena arena;
    struct error *err;
    LIST_FIELDS(struct suspect);
};

/* What one run of the rebuild gave. */
struct answer {
    enum effect effect;
    uint64_t digest;
};

/* A fault means that the rebuild's database has no such table. */
static struct answer look_at(struct inquiry *inquiry, const struct table *table)
{
    struct table_rows copy = {table};
    enum effect effect =
        rig_read_table(inquiry->oracle->rig, REBUILD, DECLARED_COLUMNS, &inquiry->arena, &copy, inquiry->err);
    return (struct answer){effect, effect == EFFECT_DONE ? rows_digest_in_any_order(&copy.rows) : 0};
}

static int find_suspects(struct inquiry *inquiry)
{
    if (rig_load_rebuild(inquiry->oracle->rig, &(struct table_set){0}, inquiry->err) == EFFECT_ERROR)
        return -1;
    LIST_EACH (copy, &inquiry->question->job_tables->copies) {
        struct answer setup = look_at(inquiry, copy->table);
        if (setup.effect == EFFECT_ERROR)
            return -1;
        if (setup.effect != EFFECT_DONE || setup.digest != rows_digest_in_any_order(&copy->rows))
            LIST_ADD(&inquiry->arena, inquiry,
                     (struct suspect){copy, setup.effect == EFFECT_DONE, setup.digest});
    }
    return 0;
}

enum lending { LEND_NONE, LEND_ALL_BUT, LEND_ONLY };

static struct table_set tables_with(struct inquiry *inquiry, enum lending lending, const struct suspect *one)
{
    const struct table_set *given = &inquiry->question->input->tables;
    struct table_set tables = {.definitions = given->definitions};
    LIST_EACH (table, given)
        LIST_ADD(&inquiry->arena, &tables, *table);
    LIST_EACH (suspect, inquiry) {
        bool is_lent =
            (lending == LEND_ONLY && suspect == one) || (lending == LEND_ALL_BUT && suspect != one);
        if (is_lent && !suspect->cleared)
            LIST_ADD(&inquiry->arena, &tables, *suspect->jobs_copy);
    }
    return tables;
}

static struct answer ask(struct inquiry *inquiry, enum lending lending, const struct suspect *one)
{
    const struct dependence_question *question = inquiry->question;
    struct rebuild_input input = {tables_with(inquiry, lending, one), question->input->date};
    struct result_set rows;
    enum effect effect = oracle_rebuild(inquiry->oracle, &input, &inquiry->arena, &rows, inquiry->err);
    return (struct answer){effect,
                           effect == EFFECT_DONE ? compare_digest_all(question->shapes, &rows, REBUILD) : 0};
}

static bool answers_agree(struct answer a, struct answer b)
{
    return a.effect == b.effect && a.digest == b.digest;
}

/* The rebuild has just run, with nothing of the job's. */
static int clear_own_copies(struct inquiry *inquiry)
{
    const struct strings *known = &inquiry->question->model->access.own_copies;
    LIST_EACH (suspect, inquiry) {
        struct answer now = look_at(inquiry, suspect->jobs_copy->table);
        if (now.effect == EFFECT_ERROR)
            return -1;
        bool written =
            now.effect == EFFECT_DONE && (!suspect->in_setup || now.digest != suspect->setup_digest);
        suspect->cleared = written || strings_find(known, suspect->jobs_copy->table->sql_name) != NOT_FOUND;
    }
    return 0;
}

/* One that cannot be filled would spoil the trial of the others. */
static int clear_unloadable(struct inquiry *inquiry)
{
    LIST_EACH (suspect, inquiry) {
        struct table_set alone = tables_with(inquiry, LEND_ONLY, suspect);
        enum effect effect = rig_load_rebuild(inquiry->oracle->rig, &alone, inquiry->err);
        if (effect == EFFECT_ERROR)
            return -1;
        suspect->cleared |= effect != EFFECT_DONE;
    }
    return 0;
}

static int find_by_behaviour(struct inquiry *inquiry, struct answer alone, struct strings *read)
{
    struct answer with_all = ask(inquiry, LEND_ALL_BUT, NULL);
    if (with_all.effect == EFFECT_FAULT) {
        if (clear_unloadable(inquiry) != 0)
            return -1;
        with_all = ask(inquiry, LEND_ALL_BUT, NULL);
    }
    if (with_all.effect != EFFECT_DONE || answers_agree(alone, with_all))
        return with_all.effect == EFFECT_ERROR ? -1 : 0;
    /* A rebuild whose rows differ from one run to the next shows nothing in this way. */
    struct answer again = ask(inquiry, LEND_NONE, NULL);
    if (!answers_agree(alone, again))
        return again.effect == EFFECT_ERROR ? -1 : 0;
    LIST_EACH (suspect, inquiry) {
        if (suspect->cleared)
            continue;
        struct answer without = ask(inquiry, LEND_ALL_BUT, suspect), only = alone;
        if (answers_agree(without, with_all)) /* another table may stand in for it */
            only = ask(inquiry, LEND_ONLY, suspect);
        if (without.effect == EFFECT_ERROR || only.effect == EFFECT_ERROR)
            return -1;
        if (!answers_agree(without, with_all) || !answers_agree(only, alone))
            strings_add_once(&inquiry->arena, read, suspect->jobs_copy->table->sql_name);
    }
    return 0;
}

static bool identifies_rows(const struct inquiry *inquiry, const struct table *table, const char *column)
{
    const struct dependence_question *question = inquiry->question;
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
static const struct table_rows *falsified(struct inquiry *inquiry, const struct table_rows *original)
{
    struct table_rows *copy = ARENA_NEW(&inquiry->arena, struct table_rows);
    *copy = (struct table_rows){original->table, rows_copy(&inquiry->arena, &original->rows)};
    for (size_t i = 0; i < copy->rows.width; i++) {
        const struct table_column *column = table_find_column(copy->table, copy->rows.columns[i].name);
        if (!column || column->labels.count || identifies_rows(inquiry, copy->table, column->name))
            continue;
        LIST_EACH (row, &copy->rows) {
            struct value *cell = &(*row)[i];
            if (cell->kind == VALUE_NULL)
                continue;
            if (cell->kind == VALUE_NUMBER || column->type == TYPE_NUMBER)
                *cell = cell_of_number(&inquiry->arena, strtoll(cell->data, NULL, 10) == 1 ? 0 : 1);
            else if (column->type == TYPE_TEXT)
                *cell = value_of_text("0");
        }
    }
    return copy;
}

/* A rebuild that only tops the job's result up gives the same rows with and without a result that is right.
 * So it is also shown one that is wrong. */
static int find_by_false_result(struct inquiry *inquiry, struct answer alone, struct strings *read)
{
    const struct strings *result_tables = &inquiry->question->job_tables->result_tables;
    bool any_falsified = false;
    LIST_EACH (suspect, inquiry) {
        if (suspect->cleared || strings_find(result_tables, suspect->jobs_copy->table->sql_name) == NOT_FOUND)
            continue;
        suspect->jobs_copy = falsified(inquiry, suspect->jobs_copy);
        any_falsified = true;
    }
    return any_falsified ? find_by_behaviour(inquiry, alone, read) : 0;
}

/* True if it reads every table of the job's that the result is read from, or is lent those. Of several
 * results, one table is enough. */
static bool reads_result(const struct inquiry *inquiry, const struct strings *read)
{
    const struct job_tables *tables = inquiry->question->job_tables;
    bool reads_some = tables->result_is_lent;
    LIST_EACH (suspect, inquiry) {
        const char *name = suspect->jobs_copy->table->sql_name;
        if (strings_find(&tables->result_tables, name) == NOT_FOUND)
            continue;
        bool is_read = strings_find(read, name) != NOT_FOUND;
        if (!is_read && project_result_count(inquiry->question->model->project) == 1)
            return false;
        reads_some |= is_read;
    }
    return reads_some;
}

static int inquire(struct inquiry *inquiry, struct dependence *out)
{
    const struct model *model = inquiry->question->model;
    if (find_suspects(inquiry) != 0)
        return -1;
    struct answer alone = inquiry->count ? ask(inquiry, LEND_NONE, NULL) : (struct answer){0};
    if (alone.effect == EFFECT_ERROR ||
        (job_exists(&model->project->jobs[REBUILD]) && clear_own_copies(inquiry) != 0))
        return -1;
    size_t open = 0;
    LIST_EACH (suspect, inquiry) {
        const char *name = suspect->jobs_copy->table->sql_name;
        if (suspect->cleared)
            LIST_ADD(&inquiry->arena, &out->own_copies, name);
        else if (strings_find(&inquiry->question->job_tables->surely_rebuilt_from, name) != NOT_FOUND)
            LIST_ADD(&inquiry->arena, &out->tables, name);
        open += !suspect->cleared;
    }
    if (open && find_by_behaviour(inquiry, alone, &out->tables) != 0)
        return -1;
    if (!out->tables.count && find_by_false_result(inquiry, alone, &out->tables) != 0)
        return -1;
    out->on_result = reads_result(inquiry, &out->tables);
    return 0;
}

int independence_find(struct oracle *oracle, const struct dependence_question *question, struct arena *arena,
                      struct dependence *out, struct error *err)
{
    struct inquiry inquiry = {oracle, question, .err = err};
    struct dependence found = {0};
    int status = inquire(&inquiry, &found);
    *out = (struct dependence){.on_result = found.on_result};
    strings_add_copies(arena, &out->tables, &found.tables);
    strings_add_copies(arena, &out->own_copies, &found.own_copies);
    arena_free(&inquiry.arena);
    return status;
}
