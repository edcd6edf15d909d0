#include "verifier/lint/calls.h"

#include "verifier/sql/paste.h"
#include "verifier/sql/tokens.h"

/* Routines that each call the next twice would otherwise never end. */
#define MOST_CALLS 1000

struct call {
    struct known_routine *callee;
    const struct statement *statement; /* NULL if nothing calls it */
    const struct tree *node;           /* NULL then, and for a DO block */
};

static struct known_routine *learn(struct routines *routines, struct arena *arena,
                                   const struct statement *statement)
{
    struct routine routine;
    if (statement->tree || !routine_read(arena, statement, &routine))
        return NULL;
    struct known_routine *known = ARENA_NEW(arena, struct known_routine);
    known->routine = routine;
    LIST_ADD(arena, routines, known);
    return known;
}

void calls_learn(struct routines *routines, struct arena *arena, const struct statement *statement)
{
    learn(routines, arena, statement);
}

/* The latest definition that takes that many arguments; one in the schema that is named comes first. */
static struct known_routine *find_callee(const struct routines *routines, const struct tree *call)
{
    size_t parts = tree_count(call, "funcname"), arguments = tree_count(call, "args");
    const struct tree *qualifier = parts > 1 ? tree_at(call, "funcname", parts - 2) : NULL;
    const char *schema =
        qualifier && qualifier->text && !text_same(qualifier->text, "public") ? qualifier->text : "";
    struct known_routine *found = NULL;
    for (size_t i = routines->count; i--;) {
        const struct routine *routine = &routines->items[i]->routine;
        const char *own = text_same_name(routine->schema, "public") ? "" : routine->schema;
        if (!text_same_name(routine->name, tree_name(call, "funcname")) ||
            arguments < routine->least_arguments || arguments > routine->parameters.count)
            continue;
        if (text_same_name(own, schema))
            return routines->items[i];
        if (!found && (!*own || !*schema))
            found = routines->items[i];
    }
    return found;
}

static void add_script(struct routines *routines, struct lint_job *job, const struct script_source *source,
                       const char *sql, size_t scope)
{
    struct statements statements = {0};
    script_split(job->arena, source, sql, &statements);
    LIST_EACH (each, &statements) {
        struct statement *statement = *each;
        statement->scope = scope;
        statement->is_called = true;
        statement_parse(job->arena, statement);
        if (statement_starts(statement, "execute") ||
            tree_is(tree_get(statement->tree, "query"), "ExecuteStmt")) {
            statement->tree = NULL;
            statement->gap =
                (struct sql_gap){statement->file, statement->line, "it builds its SQL as it runs"};
        }
        calls_add(routines, job, statement);
    }
}

/* By the parameter's place. Within a query, an argument may name the query's columns, and is not followed. */
static const char **read_arguments(struct lint_job *job, const struct call *call)
{
    const struct strings *parameters = &call->callee->routine.parameters;
    const char **values = ARENA_ARRAY(job->arena, const char *, parameters->count + 1);
    struct sql_tokens tokens = {0};
    if (!call->node || call->node->offset == NOT_FOUND ||
        tree_get(tree_above(call->node, "SelectStmt"), "fromClause") ||
        !statement_starts(call->statement, "call select create"))
        return values;
    struct token_span all =
        tokens_add(job->arena, &pasted_sql, call->statement->text, strlen(call->statement->text), &tokens);
    size_t open = 0;
    while (open < all.end && (tokens_at(&tokens, open).text < call->statement->text + call->node->offset ||
                              !sql_is(tokens_at(&tokens, open), "(")))
        open++;
    size_t close = open < all.end ? tokens.items[open].after - 1 : 0;
    for (size_t at = open + 1, place = 0, end; at < close; at = end + 1, place++) {
        end = tokens_find(&tokens, (struct token_span){at, close}, ",");
        const struct tree *argument = tree_at(call->node, "args", place);
        bool is_named = tree_is(argument, "NamedArgExpr");
        size_t parameter = is_named ? names_find(parameters, tree_text(argument, "name")) : place;
        size_t first = is_named ? at + 2 + token_among(tokens_at(&tokens, at + 2), "= >") : at;
        if (parameter < parameters->count && first < end)
            values[parameter] = tokens_text(job->arena, &tokens, (struct token_span){first, end});
    }
    return values;
}

static void follow(struct routines *routines, struct lint_job *job, const struct call *call)
{
    const struct routine *routine = &call->callee->routine;
    const char **values = read_arguments(job, call);
    size_t scope = ++routines->calls;
    struct script_source place = {routine->body.file, "", routine->body.line};
    if (call->statement)
        place = (struct script_source){call->statement->file, "", call->statement->line};
    call->callee->was_read = call->callee->is_being_read = true;
    for (size_t i = 0; i < routine->parameters.count; i++) {
        const char *value = values[i] ? values[i] : "$1"; /* to the rules, a value from outside */
        /* A routine in an argument is followed where the call's own statement is. */
        struct statement *binding = ARENA_NEW(job->arena, struct statement);
        *binding = (struct statement){
            .file = place.file,
            .written = "",
            .line = place.line,
            .generated = NOT_FOUND,
            .is_called = true,
            .scope = call->statement ? call->statement->scope : 0,
            .text = variable_assignment(job->arena, scope, routine->parameters.items[i], value)};
        statement_parse(job->arena, binding);
        if (binding->tree)
            job_add(job, binding);
    }
    add_script(routines, job, &routine->body, routine_as_script(job->arena, routine, scope), scope);
    call->callee->is_being_read = false;
}

/* Returns why it is not followed, or NULL. A routine that calls itself is read once. */
static const char *try_to_follow(struct routines *routines, struct lint_job *job, const struct call *call)
{
    if (call->callee->routine.language == LANGUAGE_OTHER)
        return "only routines in SQL and PL/pgSQL are read";
    if (routines->calls >= MOST_CALLS)
        return "more calls are made than can be followed";
    if (!call->callee->is_being_read)
        follow(routines, job, call);
    return NULL;
}

/* The innermost first, so that a call's arguments are known before it. */
static void follow_functions(struct routines *routines, struct lint_job *job,
                             const struct statement *statement, const struct tree *tree)
{
    struct trees calls = {0};
    TREE_WALK (node, tree)
        if (tree_get(node, "funcname") && !tree_is(node, "CreateTrigStmt") &&
            !text_same(node->field, "funccall"))
            LIST_ADD(job->arena, &calls, node);
    for (size_t i = calls.count; i--;) {
        struct call call = {find_callee(routines, calls.items[i]), statement, calls.items[i]};
        const char *reason = call.callee ? try_to_follow(routines, job, &call) : NULL;
        if (reason)
            result_add_gap(job->arena, job->result,
                           (struct sql_gap){statement->file, statement->line, reason});
    }
}

/* What is left of a CALL or a DO block once its body is in the job: the place where it commits. */
static void finish_call(struct lint_job *job, struct statement *statement, const char *reason)
{
    if (reason) {
        statement->gap.reason = reason;
        return;
    }
    statement->text = "SELECT";
    statement_parse(job->arena, statement);
}

static void add_procedure_call(struct routines *routines, struct lint_job *job, struct statement *statement)
{
    const struct tree *node = tree_get(statement->hidden, "funccall");
    struct call call = {find_callee(routines, node), statement, node};
    follow_functions(routines, job, statement, statement->hidden);
    finish_call(job, statement,
                call.callee ? try_to_follow(routines, job, &call)
                            : "the procedure that it calls is not in the setup or a schema file");
}

void calls_add(struct routines *routines, struct lint_job *job, struct statement *statement)
{
    struct known_routine *defined = learn(routines, job->arena, statement);
    size_t first = job->statements.count;
    if (defined && !*defined->routine.name) {
        finish_call(job, statement, try_to_follow(routines, job, &(struct call){defined, statement}));
    } else if (defined && defined->routine.language != LANGUAGE_OTHER && !defined->routine.is_trigger) {
        defined->is_in_job = true;
        return;
    } else if (tree_is(statement->hidden, "CallStmt")) {
        add_procedure_call(routines, job, statement);
    } else if (routines->count) {
        follow_functions(routines, job, statement, statement->tree);
    }
    for (size_t i = first; i < job->statements.count; i++)
        LIST_EACH (rule, &statement->silenced)
            strings_add_once(job->arena, &job->statements.items[i]->silenced, *rule);
    job_add(job, statement);
}

void calls_add_routine(struct routines *routines, struct lint_job *job, struct known_routine *known)
{
    const char *reason = try_to_follow(routines, job, &(struct call){known});
    if (reason)
        result_add_gap(job->arena, job->result,
                       (struct sql_gap){known->routine.body.file, known->routine.body.line, reason});
}
