/* Refusing a rebuild that would agree whatever the job did. */
#include "verifier/test/campaign/probes.h"
#include "verifier/test/judge/compare.h"

#include <stdlib.h>

static int refuse(const struct project *project, const char *why, struct error *err)
{
    return FAIL(err,
                "Give the rebuild a query on the sources, or a run or command that fills the table afresh.",
                "%s: %s, so the two would agree whatever the job did", project->path, why);
}

int refuse_rebuild_of_result(const struct project *project, struct error *err)
{
    return refuse(project,
                  project->results.count ? "a rebuild reads one of the job's results"
                                         : "the rebuild reads the job's result",
                  err);
}

static bool same_statements(const struct sql_statements *a, const struct sql_statements *b)
{
    for (size_t i = 0; a->count == b->count && i < a->count; i++)
        if (!text_same(a->items[i].text, b->items[i].text))
            return false;
    return a->count == b->count;
}

static bool same_job(const struct rig_job *a, const struct rig_job *b)
{
    const struct dbt_spec *first = &a->spec->dbt, *second = &b->spec->dbt;
    if (first->select || second->select) /* a variable may be what asks for a rebuild */
        return text_same(first->select, second->select) &&
               text_same(first->project_dir, second->project_dir) &&
               first->full_refresh == second->full_refresh && !first->vars.count && !second->vars.count;
    return text_same(a->spec->command, b->spec->command) && same_statements(&a->statements, &b->statements);
}

/* Another value of the same type, which differs from column to column. False if none can be made. */
static bool tamper_with(struct arena *arena, const struct field *field, size_t index, struct value *cell)
{
    struct value typed = field_read(arena, field, *cell);
    int64_t offset = (int64_t)index + 1, time;
    if (typed.kind == VALUE_BOOLEAN)
        *cell = field_read(arena, field, value_of_text(*typed.data == 't' ? "false" : "true"));
    else if (typed.kind == VALUE_NUMBER)
        *cell = cell_of_number(arena, strtoll(typed.data, NULL, 10) % INT32_MAX + offset);
    else if (field->type == TYPE_TIMESTAMP && instant_parse(typed.data, &time))
        *cell = value_of_text(date_text(arena, time + offset * DAY));
    else if (field->type == TYPE_TEXT || field->type == TYPE_AUTO)
        *cell = value_of_text(arena_printf(arena, "%zu", index));
    else
        return false;
    return true;
}

/* False unless every column that the job could keep has been changed. */
static bool tamper_with_table(struct arena *arena, const struct source *source, struct rows *rows)
{
    for (size_t i = 0; i < MIN_OF(source->width, rows->width); i++) {
        const struct field *field = &source->fields[i];
        bool changed = false;
        if (field->is_key || field->is_unique || field->use == FIELD_STAMP || field->use == FIELD_ENGINE)
            continue;
        LIST_EACH (row, rows)
            changed |= (*row)[i].kind != VALUE_NULL && tamper_with(arena, field, i, &(*row)[i]);
        if (!changed)
            return false;
    }
    return true;
}

/* Where the result is a source with columns that triggers keep, the rebuild is given those columns. If it
 * follows the table when they are all changed, it computes nothing. */
static int check_source_as_result(struct probe *probe, size_t index, const struct source *source)
{
    struct rig *rig = probe->rig;
    struct rebuild_input input = {table_set_copy(&probe->arena, &probe->seed.tables), probe->seed.date};
    struct table_rows *table = table_set_find(&input.tables, source->table.sql_name);
    struct result_set rebuild;
    struct rows result;
    if (!table || !tamper_with_table(&probe->arena, source, &table->rows))
        return 0;
    enum effect effect =
        oracle_rebuild(&(struct oracle){rig, &probe->arena}, &input, &probe->arena, &rebuild, probe->err);
    if (effect == EFFECT_DONE)
        effect = rig_fetch(rig, rig->sessions[SESSION_REBUILD],
                           rig->jobs[INCREMENTAL].results[index].relation.query, &probe->arena, &result,
                           probe->err);
    if (effect == EFFECT_DONE && result.count &&
        compare_is_plainly_equal(&probe->model->shapes[index], &result, &rebuild.items[index]))
        return refuse_rebuild_of_result(rig->project, probe->err);
    return effect == EFFECT_ERROR ? -1 : 0;
}

static int probe_result(struct probe *probe, size_t index)
{
    const struct rig_job *job = &probe->rig->jobs[INCREMENTAL], *rebuild = &probe->rig->jobs[REBUILD];
    const struct job_spec *specs = project_result(probe->model->project, index)->jobs;
    const char *identity = job->results[index].relation.identity;
    bool same_relation = text_same(specs[INCREMENTAL].result, specs[REBUILD].result) ||
                         (identity && text_same(identity, rebuild->results[index].relation.identity));
    if (rebuild->statements.count || job_is_program(rebuild->spec))
        return same_relation && same_job(job, rebuild)
                   ? refuse(probe->model->project, "the rebuild only runs the job again", probe->err)
                   : 0;
    if (same_relation)
        return refuse_rebuild_of_result(probe->model->project, probe->err);
    EACH_SOURCE (source, probe->model)
        if (probe->model->hints.has_triggers && text_same(source->table.identity, identity))
            return check_source_as_result(probe, index, source);
    return 0;
}

int probe_echo(struct probe *probe)
{
    for (size_t i = 0; i < project_result_count(probe->model->project); i++)
        if (probe_result(probe, i) != 0)
            return -1;
    return 0;
}
