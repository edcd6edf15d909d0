/* What --job and --rebuild name: files, routines or calls. */
#include "common/os/file.h"
#include "verifier/init/plan.h"
#include "verifier/sql/statements.h"
#include "verifier/sql/tables.h"
#include "verifier/sql/tokens.h"
#include "verifier/sql/words.h"

#define LARGEST_FILE (16 * MIB)

static const char *const flags[SIDES] = {[INCREMENTAL] = "--job", [REBUILD] = "--rebuild"};

struct signature {
    bool is_procedure, is_trigger;
    struct strings arguments; /* a call's, as far as they have no default */
    size_t unknown;           /* of those, how many got NULL for want of a value */
    const char *date_parameter;
};

static void add_argument(struct arena *arena, const struct sql_tokens *tokens, struct token_span span,
                         struct signature *out)
{
    bool is_output = sql_is(tokens_at(tokens, span.first), "out");
    if (tokens_mention(tokens, span, "default") || (is_output && !out->is_procedure))
        return;
    bool is_date = !is_output && !out->date_parameter && tokens_mention(tokens, span, "date timestamp");
    LIST_ADD(arena, &out->arguments, is_date ? ":ds" : "NULL");
    out->date_parameter = is_date ? "ds" : out->date_parameter;
    out->unknown += !is_date && !is_output;
}

/* Where the catalog gives no whole definition, a function's label ends in parentheses. */
static struct signature signature_of(struct plan *plan, struct live_code *routine)
{
    struct sql_tokens tokens = {0};
    inventory_read(&plan->inventory, routine);
    struct token_span all =
        tokens_add(plan->arena, plan->inventory.dialect, routine->text, strlen(routine->text), &tokens);
    size_t open = tokens_find(&tokens, all, "(");
    if (!sql_is(tokens_at(&tokens, 0), "create") || open == all.end)
        return (struct signature){.is_procedure = !text_ends(routine->label, ")")};
    size_t after = tokens.items[open].after;
    struct signature signature = {
        .is_procedure = tokens_mention(&tokens, (struct token_span){0, MIN_OF(open, 4)}, "procedure"),
        .is_trigger = token_among(tokens_at(&tokens, after + 1), "trigger event_trigger")};
    for (size_t at = open + 1, end; at < after - 1; at = end + 1) {
        end = tokens_find(&tokens, (struct token_span){at, after - 1}, ",");
        add_argument(plan->arena, &tokens, (struct token_span){at, end}, &signature);
    }
    return signature;
}

bool plan_is_callable(struct plan *plan, struct live_code *code)
{
    return code->kind == CODE_ROUTINE && !signature_of(plan, code).is_trigger;
}

/* As the catalog prints it, which knows what needs quotes. */
static const char *routine_name(const struct plan *plan, const struct live_code *routine)
{
    const struct dialect *dialect = plan->inventory.dialect;
    const char *rest = routine->label;
    struct sql_token schema = sql_next(dialect, &rest), dot = sql_next(dialect, &rest),
                     name = sql_next(dialect, &rest);
    if (!sql_is(dot, ".") || !text_same(sql_unquote(plan->arena, name), routine->name))
        return sql_quote_name(plan->arena, dialect, routine->name);
    const char *start = routine->is_visible && !plan->inventory.search_path.count ? name.text : schema.text;
    return arena_copy(plan->arena, start, (size_t)(rest - start));
}

const char *plan_call(struct plan *plan, struct live_code *routine, const char **date_parameter)
{
    struct signature signature = signature_of(plan, routine);
    if (signature.date_parameter && date_parameter)
        *date_parameter = signature.date_parameter;
    return arena_printf(plan->arena, "%s %s(%s)", signature.is_procedure ? "CALL" : "SELECT",
                        routine_name(plan, routine), strings_join(plan->arena, &signature.arguments, ", "));
}

static bool writes_nothing(const struct footprint *footprint)
{
    LIST_EACH (use, footprint)
        if ((*use)->writes)
            return false;
    return !footprint->unknown.count && !footprint->dynamic.count;
}

static struct table shape_of(struct plan *plan, const char *query)
{
    struct table shape = {0};
    struct rows rows;
    struct error ignored;
    inventory_fetch(&plan->inventory, arena_printf(plan->arena, "SELECT * FROM (%s\n) q WHERE 1 = 0", query),
                    &rows, &ignored);
    for (size_t i = 0; i < rows.width; i++)
        LIST_ADD(plan->arena, &shape.columns,
                 (struct table_column){rows.columns[i].name, .type = rows.columns[i].type});
    return shape;
}

static void add_step(struct plan *plan, enum side side, struct job_step step, const char *sql,
                     const char *name)
{
    struct planned_job *job = &plan->jobs[side];
    struct sql_statements statements = {0};
    struct footprint own = {0};
    job->name = job->name ? job->name : name;
    footprint_add_sql(&plan->inventory, &own, sql, name);
    footprint_add_sql(&plan->inventory, &job->footprint, sql, name);
    sql_split(plan->arena, plan->inventory.dialect, sql, name, &statements);
    if (side == INCREMENTAL || statements.count != 1 || !writes_nothing(&own) ||
        !sql_is_query(plan->inventory.dialect, statements.items[0].text)) {
        LIST_ADD(plan->arena, job, step);
        return;
    }
    const char *query =
        step.file ? NULL : arena_printf(plan->arena, "SELECT * FROM %s", sql + strlen("SELECT "));
    LIST_ADD(plan->arena, &plan->queries,
             (struct rebuild_query){step.file, query,
                                    shape_of(plan, query ? query : statements.items[0].text), own.words});
}

void plan_add_routine(struct plan *plan, enum side side, struct live_code *routine)
{
    const char *call = plan_call(plan, routine, &plan->jobs[side].date_parameter);
    struct signature signature = signature_of(plan, routine);
    if (signature.unknown || (side == REBUILD && signature.date_parameter))
        inventory_note(&plan->inventory, "%s takes arguments that init cannot know: put them into its call.",
                       routine->label);
    add_step(plan, side, (struct job_step){.statement = call}, call, routine->name);
}

/* The first :name that stands where a value would. */
static const char *find_parameter(const struct plan *plan, const char *sql)
{
    const char *at = sql;
    for (struct sql_token token; (token = sql_next(plan->inventory.dialect, &at)).kind != SQL_END;) {
        const char *after = at;
        struct sql_token next = sql_next(plan->inventory.dialect, &after);
        if (sql_is(token, ":") && token.text > sql && strchr(" \t\n(=<>,", token.text[-1]) &&
            next.text == at && next.kind == SQL_WORD)
            return sql_unquote(plan->arena, next);
    }
    return NULL;
}

static int add_file(struct plan *plan, enum side side, const char *path, struct error *err)
{
    const char *sql, *name = path_name(path), *extension = strrchr(name, '.');
    if (extension && word_among(extension + 1, "py sh js ts rb go java scala r yml yaml"))
        return FAIL(err,
                    "Name the SQL files or routines that it runs, and then put the program under `command`.",
                    "%s takes SQL, and %s is none", flags[side], path);
    if (file_read_text(plan->arena, path, LARGEST_FILE, &sql, err) != 0)
        return -1;
    if (side == INCREMENTAL && !plan->jobs[side].date_parameter)
        plan->jobs[side].date_parameter = find_parameter(plan, sql);
    add_step(plan, side, (struct job_step){.file = path}, sql,
             arena_copy(plan->arena, name, strcspn(name, ".")));
    return 0;
}

static int refuse_name(struct plan *plan, enum side side, const char *name, struct error *err)
{
    struct strings known = {0};
    LIST_EACH (code, &plan->inventory.code)
        if ((*code)->kind == CODE_ROUTINE)
            LIST_ADD(plan->arena, &known, routine_name(plan, *code));
    const char *nearest = text_nearest(name, &known);
    error_set(err, "Name a SQL file, or a procedure or function that this user may see.",
              "%s %s is neither a file nor a routine", flags[side], name);
    if (nearest)
        error_hint(err, "Did you mean %s?", nearest);
    return -1;
}

/* As SQL spells it, or as it is typed; or else in whichever schema has it. */
static struct live_codes routines_named(struct plan *plan, const char *name)
{
    struct live_codes found = inventory_routines(&plan->inventory, name, NULL), anywhere = {0};
    LIST_EACH (code, &plan->inventory.code)
        if ((*code)->kind == CODE_ROUTINE && text_same_name((*code)->name, name))
            LIST_ADD(plan->arena, &anywhere, *code);
    return found.count || anywhere.count > 1 ? found : anywhere;
}

static int add_named(struct plan *plan, enum side side, const char *given, struct error *err)
{
    if (file_exists(given))
        return add_file(plan, side, given, err);
    const char *arguments = text_ends(given, ")") ? strchr(given, '(') : NULL;
    struct live_codes routines =
        routines_named(plan, arguments ? arena_copy(plan->arena, given, (size_t)(arguments - given)) : given);
    struct live_table *view = side == REBUILD ? inventory_table(&plan->inventory, given, NULL) : NULL;
    if (!routines.count && view) {
        tables_add_once(plan->arena, &plan->copies, view);
        return 0;
    }
    if (!routines.count)
        return plan->inventory.is_lost ? -1 : refuse_name(plan, side, given, err);
    struct live_code *simplest = routines.items[0];
    LIST_EACH (routine, &routines)
        if (signature_of(plan, *routine).arguments.count < signature_of(plan, simplest).arguments.count)
            simplest = *routine;
    if (!arguments) {
        plan_add_routine(plan, side, simplest);
        return 0;
    }
    const char *call =
        arena_printf(plan->arena, "%s %s%s", signature_of(plan, simplest).is_procedure ? "CALL" : "SELECT",
                     routine_name(plan, simplest), arguments);
    plan->jobs[side].date_parameter = find_parameter(plan, call);
    add_step(plan, side, (struct job_step){.statement = call}, call, simplest->name);
    return 0;
}

int plan_jobs(struct plan *plan, struct error *err)
{
    for (enum side side = 0; side < SIDES; side++)
        LIST_EACH (given, &plan->options->jobs[side])
            if (add_named(plan, side, *given, err) != 0)
                return -1;
    const char *beside = plan_path(plan, "rebuild.sql");
    if (!plan_has_job(plan) || plan->options->jobs[REBUILD].count || !file_exists(beside))
        return 0;
    plan->jobs[REBUILD].is_guess = true;
    return add_file(plan, REBUILD, beside, err);
}
