#include "verifier/lint/job.h"

#include "common/os/file.h"
#include "verifier/dbt/model_script.h"

#define MOST_STEPS 200000
#define DEEPEST_TRACE 600
/* Repeats come from one line, or from the variants of one template, so they are never far back. */
#define REPEATS_WITHIN ((size_t)500)

static void add_write(struct lint_job *job, const struct tree *node, const struct tree *relation)
{
    const struct schema_table *table = schema_table_of(job->schema, relation);
    bool scratch = table && (table->temporary || (table->query && !table->view &&
                                                  table->made_by->order >= job->statements.items[0]->order));
    LIST_ADD(job->arena, &job->writes,
             (struct table_write){node, relation, job_table(job, relation), scratch});
}

void job_add(struct lint_job *job, struct statement *statement)
{
    LIST_ADD(job->arena, &job->statements, statement);
    schema_learn(job->schema, statement);
}

void job_prepare(struct lint_job *job)
{
    LIST_EACH (statement, &job->statements) {
        TREE_WALK (node, (*statement)->tree) {
            if (text_ends(node->kind, "Stmt") &&
                word_among(node->kind, "InsertStmt UpdateStmt DeleteStmt MergeStmt"))
                add_write(job, node, tree_get(node, "relation"));
            if (tree_is(node, "TruncateStmt"))
                TREE_EACH (relation, node, "relations")
                    add_write(job, node, relation);
        }
    }
}

void job_visit(struct lint_job *job, void (*visit)(struct lint_job *job, const struct tree *node))
{
    LIST_EACH (statement, &job->statements) {
        job->steps = 0;
        job->gave_up = false;
        TREE_WALK (node, (*statement)->tree)
            if (*node->kind && !(*statement)->tangled) {
                visit(job, node);
                (*statement)->tangled = job->gave_up;
            }
    }
}

bool job_enter(struct lint_job *job, const struct tree *at)
{
    if (job->steps < MOST_STEPS && job->depth < DEEPEST_TRACE) {
        job->steps++;
        job->depth++;
        return true;
    }

    result_add_gap(job->arena, job->result,
                   (struct sql_gap){at->statement->file, at->statement->line,
                                    "its columns pass through too many queries to be followed"});
    job->steps = MOST_STEPS;
    job->gave_up = true;
    return false;
}

void job_leave(struct lint_job *job)
{
    job->depth--;
}

const char *job_table(struct lint_job *job, const struct tree *relation)
{
    const struct schema_table *table = schema_table_of(job->schema, relation);
    const char *schema = relation_schema(relation), *name = tree_text(relation, "relname");
    if (text_same(name, THIS_TABLE)) /* however its schema was spelled */
        return THIS_TABLE;
    schema = *schema || !table ? schema : table->schema;
    char *spelling = SAY(job, "%s%s%s", schema, *schema ? "." : "", name);
    for (char *at = spelling; *at; at++)
        *at = to_lower(*at);
    return spelling;
}

bool job_writes(const struct lint_job *job, const char *table)
{
    LIST_EACH (write, &job->writes)
        if (text_same(write->table, table))
            return true;
    return text_same(table, THIS_TABLE);
}

/* True if a name from the project or the command line means the table. Either may leave its schema out. */
static bool names_table(struct lint_job *job, const char *given, const char *table)
{
    const char *parts[2] = {"", ""}, *dot = strchr(table, '.');
    while (given && *given) {
        size_t size = strcspn(given, ".");
        const char *start = given + strspn(given, "\"`");
        parts[0] = parts[1];
        parts[1] = arena_copy(job->arena, start, strcspn(start, ".\"`"));
        given += size + (given[size] == '.');
    }
    return text_same_name(parts[1], dot ? dot + 1 : table) &&
           (!dot || !*parts[0] || text_is_word(table, (size_t)(dot - table), parts[0]));
}

const struct project *job_result(struct lint_job *job, const char *table)
{
    const struct project *project = job->request->project;
    if (!project || text_same(table, THIS_TABLE))
        return project;
    EACH_RESULT (result, project)
        if (names_table(job, result->jobs[INCREMENTAL].result, table))
            return result;
    return NULL;
}

const char *job_partition(struct lint_job *job, const struct tree *relation)
{
    const char *table = job_table(job, relation), *file = path_name(relation->statement->file);
    const struct dbt_model *model = text_same(table, THIS_TABLE) ? relation->statement->model : NULL;
    const char *model_name = model ? arena_copy(job->arena, file, strcspn(file, ".")) : table;
    LIST_EACH (given, &job->request->partitions)
        if (names_table(job, given->column, model_name) || (model && text_same(given->column, "this")))
            return given->value;
    if (model && model->partition)
        return model->partition;
    const struct project *result = job_result(
        job, model && job->request->project && job->request->project->results.count ? model_name : table);
    if (result && result->partition)
        return result->partition;
    const struct schema_table *known = schema_table_of(job->schema, relation);
    return known ? known->partition : NULL;
}

const struct source_spec *job_source(struct lint_job *job, const char *table)
{
    if (job->request->project)
        LIST_EACH (source, &job->request->project->sources)
            if (names_table(job, source->name, table))
                return source;
    return NULL;
}

bool source_may(const struct source_spec *source, enum hazard hazard)
{
    bool changes_row = hazard == HAZARD_CORRECT || hazard == HAZARD_MOVE;
    return !source ||
           (!(source->never & HAZARD_BIT(hazard)) && !(changes_row && source->delivery == DELIVERY_APPEND));
}

void job_find(struct lint_job *job, const struct tree *at, enum hazard hazard, const char *reason,
              const char *advice, const char *rewrite)
{
    const struct statement *statement = at->statement;
    reason = dbt_as_written(job->arena, statement->model, reason);
    if (rewrite && statement->model)
        rewrite = dbt_as_written(job->arena, statement->model, rewrite);
    struct lint_finding finding = {job->rule, statement->file, script_line(at), statement->line,
                                   hazard,    reason,          advice,          rewrite};
    struct lint_findings *list = strings_find(&statement->silenced, job->rule->name) == NOT_FOUND
                                     ? &job->result->findings
                                     : &job->result->silenced;
    for (size_t i = list->count - MIN_OF(list->count, REPEATS_WITHIN); i < list->count; i++)
        if (list->items[i].line == finding.line && text_same(list->items[i].file, finding.file) &&
            text_same(list->items[i].reason, reason))
            return;
    LIST_ADD(job->arena, list, finding);
}

bool job_has_found(const struct lint_job *job, const struct tree *at, const char *rule)
{
    size_t line = script_line(at);
    LIST_EACH (finding, &job->result->findings)
        if (finding->line == line && text_same(finding->rule->name, rule) &&
            text_same(finding->file, at->statement->file))
            return true;
    return false;
}

void job_note(struct lint_job *job, const char *format, ...)
{
    struct buffer text = {0};
    va_list values;
    va_start(values, format);
    buffer_vprintf(&text, format, values);
    va_end(values);
    strings_add_once(job->arena, &job->result->notes,
                     dbt_as_written(job->arena, NULL, arena_take(job->arena, &text)));
}

void result_add_gap(struct arena *arena, struct lint_result *result, struct sql_gap gap)
{
    for (size_t i = result->gaps.count - MIN_OF(result->gaps.count, REPEATS_WITHIN); i < result->gaps.count;
         i++) {
        const struct sql_gap *other = &result->gaps.items[i];
        if (other->line == gap.line && text_same(other->file, gap.file) &&
            text_same(other->reason, gap.reason))
            return;
    }
    LIST_ADD(arena, &result->gaps, gap);
}
