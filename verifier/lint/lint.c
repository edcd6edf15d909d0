/* Finds the SQL that a request means, and takes each job through the rules. */
#include "verifier/lint/lint.h"

#include "common/os/file.h"
#include "common/os/interrupt.h"
#include "verifier/dbt/files.h"
#include "verifier/dbt/model_script.h"
#include "verifier/diff/side.h"
#include "verifier/lint/calls.h"
#include "verifier/lint/upkeep.h"
#include "verifier/sql/paste.h"

#include <stdlib.h>

#define LARGEST_FILE (16 * MIB)

struct linter {
    const struct lint_request *request;
    struct arena *arena;
    struct lint_result *result;
    struct schema schema;
    struct error *err;
    struct {
        LIST_FIELDS(struct lint_job *);
    } jobs;
    struct routines routines;
    struct dbt_workspaces workspaces;
};

static int read_source(struct linter *linter, const char *path, struct script_source *out)
{
    bool piped = text_same(path, "-");
    /* CI puts an annotation on a file only if the path is spelled as the repository spells it. */
    char *name = arena_text(linter->arena, text_starts(path, "./") ? path + 2 : path);
    for (char *dot; (dot = strstr(name, "/./"));)
        memmove(dot, dot + 2, strlen(dot + 2) + 1);
    *out = (struct script_source){piped ? "stdin" : name, .line = 1};
    if (interrupt_check(linter->err) != 0 || file_read_text(linter->arena, piped ? "/dev/stdin" : path,
                                                            LARGEST_FILE, &out->text, linter->err) != 0)
        return -1;
    /* Editors count a lone carriage return as a line break. */
    char *text = arena_text(linter->arena, out->text);
    for (char *at = text; (at = strchr(at, '\r')); at++)
        *at = at[1] == '\n' ? '\r' : '\n';
    out->text = text;
    return 0;
}

static struct lint_job *new_job(struct linter *linter)
{
    struct lint_job *job = ARENA_NEW(linter->arena, struct lint_job);
    *job = (struct lint_job){linter->arena, linter->request, linter->result, &linter->schema};
    return job;
}

/* A new job that the rules will check. */
static struct lint_job *start_job(struct linter *linter)
{
    struct lint_job *job = new_job(linter);
    LIST_ADD(linter->arena, &linter->jobs, job);
    return job;
}

static void add_statements(struct linter *linter, struct lint_job *job, const struct script_source *source,
                           const struct dbt_model *model)
{
    struct statements statements = {0};
    dbt_read_script(linter->arena, source, model, &statements);
    LIST_EACH (statement, &statements) {
        if (source->is_schema) {
            calls_learn(&linter->routines, linter->arena, *statement);
            job_add(job, *statement);
        } else {
            calls_add(&linter->routines, job, *statement);
        }
    }
}

/* A model's rebuild is the model itself, where is_incremental() is false. */
static void add_script(struct linter *linter, struct lint_job *job, const struct script_source *source)
{
    struct dbt_models models = dbt_read_models(linter->arena, &linter->workspaces, source);
    add_statements(linter, job, source, models.count ? models.items[0]->rebuild : NULL);
}

/* Those that stand for a routine's variables are not the user's. */
static size_t count_analysed(const struct lint_job *job, size_t first)
{
    size_t count = 0;
    for (size_t i = first; i < job->statements.count; i++) {
        const struct statement *statement = job->statements.items[i];
        const char *made = tree_text(tree_get(tree_get(statement->tree, "into"), "rel"), "relname");
        count += statement->tree && !(statement->is_called && *made == '@');
    }
    return count;
}

static void add_gaps(struct linter *linter, const struct lint_job *job)
{
    LIST_EACH (statement, &job->statements) {
        struct sql_gap gap = (*statement)->gap;
        if ((*statement)->tree)
            continue;
        gap.reason = dbt_as_written(linter->arena, (*statement)->model, gap.reason);
        result_add_gap(linter->arena, linter->result, gap);
    }
}

/* Of a schema, only a table that cannot be read leaves the rules in doubt. */
static int learn_schema(struct linter *linter, const char *path)
{
    struct script_source source;
    struct lint_job *job = new_job(linter);
    if (read_source(linter, path, &source) != 0)
        return -1;
    source.is_schema = true;
    add_script(linter, job, &source);
    LIST_EACH (statement, &job->statements) {
        const char *at = (*statement)->text;
        sql_next(&pasted_sql, &at);
        if (!(*statement)->tree && sql_is(sql_next(&pasted_sql, &at), "table"))
            result_add_gap(linter->arena, linter->result, (*statement)->gap);
    }
    return 0;
}

/* Adds a file to the job. Each further way through a template is a job of its own. */
static int add_file(struct linter *linter, struct lint_job *job, const char *path, bool is_schema)
{
    struct script_source source;
    if (read_source(linter, path, &source) != 0)
        return -1;
    source.is_schema = is_schema;
    struct dbt_models models = dbt_read_models(linter->arena, &linter->workspaces, &source);
    size_t before = job->statements.count;
    add_statements(linter, job, &source, models.count ? models.items[0] : NULL);
    LIST_ADD(linter->arena, &linter->result->files, source.file);
    linter->result->statements += count_analysed(job, before);
    for (size_t i = 1; i < models.count; i++)
        add_statements(linter, start_job(linter), &source, models.items[i]);
    return 0;
}

/* Of a dbt job, the models and not the macros. */
static struct strings sql_files(struct linter *linter, const struct job_spec *spec)
{
    struct strings all = {0}, files = {0};
    job_files(linter->request->project, spec, linter->arena, &all);
    LIST_EACH (path, &all)
        if (!spec->dbt.select || dbt_is_sql_model(linter->arena, *path))
            LIST_ADD(linter->arena, &files, *path);
    return files;
}

static int add_project_job(struct linter *linter)
{
    const struct project *project = linter->request->project;
    const struct job_spec *spec = &project->jobs[INCREMENTAL];
    struct strings files = sql_files(linter, spec);
    /* With no job, the triggers in the setup do the work. */
    LIST_EACH (path, &project->setup)
        if (!job_exists(spec))
            LIST_ADD(linter->arena, &files, path_join(linter->arena, project->folder, *path));
    if (!files.count)
        result_add_gap(linter->arena, linter->result,
                       (struct sql_gap){project->path, 1,
                                        "the job names no SQL file; give its files to `lockstep lint`"});
    struct lint_job *job = NULL;
    LIST_EACH (path, &files) {
        job = job && !spec->dbt.select ? job : start_job(linter);
        job->one_transaction =
            spec->command && (strstr(spec->command, "--single-transaction") || strstr(spec->command, " -1 "));
        if (add_file(linter, job, *path, !job_exists(spec)) != 0)
            return -1;
    }
    return 0;
}

static bool is_rebuilt(const struct project *project, const struct tree *relation)
{
    EACH_RESULT (result, project)
        if (result->jobs[REBUILD].result &&
            text_ends(result->jobs[REBUILD].result, tree_text(relation, "relname")))
            return true;
    return false;
}

/* Classifies each query that stands alone and, with a project, each that fills a result. */
static void classify_queries(struct lint_job *job, const struct project *project)
{
    LIST_EACH (statement, &job->statements) {
        const struct tree *tree = (*statement)->tree, *into = tree_get(tree_get(tree, "into"), "rel");
        const struct tree *target = into ? into : tree_get(tree, "relation");
        bool alone = tree_is(tree, "SelectStmt") && !tree_get(tree, "intoClause") &&
                     !(*statement)->is_called && (tree_get(tree, "fromClause") || tree_get(tree, "larg"));
        bool fills = project && (into || tree_is(tree, "InsertStmt") || tree_is(tree, "MergeStmt")) &&
                     is_rebuilt(project, target);
        if (alone || fills)
            upkeep_add(job, tree);
    }
}

static int add_rebuild_file(struct linter *linter, struct lint_job *job, const char *path)
{
    struct script_source source;
    if (read_source(linter, path, &source) != 0)
        return -1;
    add_script(linter, job, &source);
    return 0;
}

/* A result's rebuild may be a query, in a file or in the project file, or else a view in the setup. */
static int add_rebuild_query(struct linter *linter, struct lint_job *job, const struct project *result,
                             bool has_script)
{
    const struct job_spec *spec = &result->jobs[REBUILD];
    struct side_spec side = side_in_database(NULL, spec->result ? spec->result : "");
    if (side.kind == SIDE_QUERY && side.query.in_file)
        return add_rebuild_file(linter, job, path_join(linter->arena, result->folder, spec->result));
    const struct schema_table *view =
        spec->result && !has_script && job->schema->statements
            ? schema_find(job->schema, "", spec->result, &(struct statement){.order = SIZE_MAX})
            : NULL;
    if (view && view->query)
        upkeep_add(job, view->query);
    else if (spec->result_node && side.kind == SIDE_QUERY)
        add_script(linter, job, &(struct script_source){result->path, spec->result, spec->result_node->line});
    return 0;
}

static int classify_project_rebuild(struct linter *linter)
{
    const struct project *project = linter->request->project;
    struct strings files = sql_files(linter, &project->jobs[REBUILD]);
    struct lint_job *job = new_job(linter);
    LIST_EACH (path, &files)
        if (add_rebuild_file(linter, job, *path) != 0)
            return -1;
    EACH_RESULT (result, project)
        if (add_rebuild_query(linter, job, result, files.count) != 0)
            return -1;
    job_prepare(job);
    classify_queries(job, project);
    if (!linter->request->files.count)
        add_gaps(linter, job);
    return 0;
}

static void classify_named_files(struct linter *linter, struct lint_job *job)
{
    if (!job->statements.count)
        return;
    const struct statement *first = job->statements.items[0];
    if (first->model) {
        job = new_job(linter);
        add_statements(linter, job, &(struct script_source){first->file, "", 1}, first->model->rebuild);
    }
    classify_queries(job, NULL);
}

/* SELECT nightly() would otherwise pass, with nothing read. */
static void doubt_idle_job(struct linter *linter, const struct lint_job *job)
{
    const struct statement *caller = NULL;
    LIST_EACH (each, &job->statements) {
        const struct tree *tree = (*each)->tree, *first = tree_get(tree_first(tree, "targetList"), "val");
        const struct tree *from = tree_first(tree, "fromClause");
        if ((*each)->is_called)
            return;
        if (tree_is(tree, "SelectStmt") &&
            (from ? tree_is(from, "RangeFunction") : tree_is(first, "FuncCall")))
            caller = *each;
    }
    if (caller && !caller->model && !job->writes.count)
        result_add_gap(linter->arena, linter->result,
                       (struct sql_gap){caller->file, caller->line,
                                        "the function that it calls is not in the setup or a schema file"});
}

static void note_batches(struct lint_job *job, const struct statement *statement)
{
    const struct dbt_model *model = statement->model;
    const char *batch = model->batch_size ? model->batch_size : "period";
    const char *place = SAY(job, "%s:%zu", statement->file, model->rendered.config_line);
    if (model->lookback == 0)
        job_note(job,
                 "%s: with no lookback, only the current %s is built again, so a row that is one %s late is "
                 "lost. Set `lookback` to cover the latest rows.",
                 place, batch, batch);
    else if (model->lookback > 0)
        job_note(job, "%s: a row that is more than %s late is past the lookback, and is lost.", place,
                 text_counted(job->arena, (uint64_t)model->lookback, batch));
}

static void note_model(struct lint_job *job, const struct statement *statement)
{
    const struct dbt_model *model = statement->model;
    if (model->hooks)
        job_note(job, "%s: the model's hooks are not read.", statement->file);
    LIST_EACH (note, &model->notes)
        job_note(job, "%s: %s", statement->file, *note);
    if (text_same(model->strategy, "microbatch") && dbt_may_be_incremental(model))
        note_batches(job, statement);
}

static void check_job(struct linter *linter, struct lint_job *job)
{
    struct strings names = {0};
    job_prepare(job);
    add_gaps(linter, job);
    doubt_idle_job(linter, job);
    for (job->rule = lint_rules; job->rule->name; job->rule++) {
        LIST_ADD(linter->arena, &names, job->rule->name);
        job->rule->check(job);
    }
    LIST_EACH (statement, &job->statements) {
        if ((*statement)->is_called)
            strings_add_once(linter->arena, &linter->result->files, (*statement)->file);
        if ((*statement)->model)
            note_model(job, *statement);
        LIST_EACH (name, &(*statement)->silenced) {
            const char *nearest = text_nearest(*name, &names);
            if (strings_find(&names, *name) == NOT_FOUND)
                job_note(job, "%s:%zu: a comment ignores \"%s\", which is no rule. Did you mean %s?",
                         (*statement)->file, (*statement)->line, *name,
                         nearest ? nearest : "one that `lockstep lint --help` lists");
        }
    }
}

static int by_place(const void *left, const void *right)
{
    const struct lint_finding *a = left, *b = right;
    int order = strcmp(a->file, b->file);
    order = order ? order : (a->line > b->line) - (a->line < b->line);
    order = order ? order : (a->rule > b->rule) - (a->rule < b->rule);
    return order ? order : strcmp(a->reason, b->reason);
}

/* Each is a job of its own. The last come first, since they may call the earlier. */
static void add_uncalled_routines(struct linter *linter)
{
    for (size_t i = linter->routines.count; i--;) {
        struct known_routine *known = linter->routines.items[i];
        if (!known->is_in_job || known->was_read)
            continue;
        struct lint_job *job = start_job(linter);
        calls_add_routine(&linter->routines, job, known);
        linter->result->statements += count_analysed(job, 0);
    }
}

static int read_all(struct linter *linter)
{
    const struct lint_request *request = linter->request;
    const struct project *project = request->project;
    if (project)
        LIST_EACH (variable, &project->jobs[INCREMENTAL].dbt.vars)
            jinja_put(linter->arena, &linter->workspaces.variables, variable->column,
                      jinja_text(variable->value));
    if (project && (request->files.count || job_exists(&project->jobs[INCREMENTAL])))
        LIST_EACH (path, &project->setup)
            if (learn_schema(linter, path_join(linter->arena, project->folder, *path)) != 0)
                return -1;
    LIST_EACH (path, &request->schemas)
        if (learn_schema(linter, *path) != 0)
            return -1;
    LIST_EACH (path, &request->files)
        if (add_file(linter, start_job(linter), *path, false) != 0)
            return -1;
    if (project && !request->files.count && add_project_job(linter) != 0)
        return -1;
    add_uncalled_routines(linter);
    return 0;
}

int lint_run(const struct lint_request *request, struct arena *arena, struct lint_result *out,
             struct error *err)
{
    struct linter linter = {request, arena, out, {arena}, err};
    *out = (struct lint_result){0};
    if (read_all(&linter) != 0)
        return -1;
    LIST_EACH (job, &linter.jobs) {
        check_job(&linter, *job);
        if (interrupt_check(err) != 0)
            return -1;
        if (request->files.count)
            classify_named_files(&linter, *job);
    }
    if (request->project && !out->rebuild.count && classify_project_rebuild(&linter) != 0)
        return -1;
    if (!out->statements && !out->gaps.count)
        result_add_gap(
            arena, out,
            (struct sql_gap){out->files.count ? out->files.items[0] : "", 1, "it holds no statement"});
    if (out->findings.count)
        qsort(out->findings.items, out->findings.count, sizeof *out->findings.items, by_place);
    return 0;
}
