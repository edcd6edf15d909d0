#include "verifier/dbt/model_script.h"

#include "verifier/sql/paste.h"
#include "verifier/sql/warehouse.h"

/* One attempt to read a file. */
struct attempt {
    struct arena *arena;
    const struct script_source *source;
    const struct dbt_model *model;
    const enum sheet_lexis *lexis; /* NULL: as PostgreSQL would */
    struct statements statements;
    size_t failures;
};

static const char *respell(const struct attempt *attempt, const char *sql)
{
    return attempt->lexis ? warehouse_respell(attempt->arena, sql, *attempt->lexis) : sql;
}

static bool merges(const struct dbt_model *model)
{
    if (!model || !model->rebuild || !model->unique_key.count || !dbt_may_be_incremental(model))
        return false;
    return model->strategy ? word_among(model->strategy, "merge delete+insert")
                           : jinja_is_known(jinja_get(&model->rendered.config, "incremental_strategy"));
}

/* dbt matches the model's rows to the stored ones by `unique_key`, so the rules are shown that MERGE. */
static void wrap_in_merge(const struct attempt *attempt, struct statement *statement)
{
    const struct dbt_model *model = attempt->model;
    struct buffer sql = {0};
    buffer_printf(&sql, "MERGE INTO \"" THIS_TABLE "\" dbt_internal_dest USING (%s", statement->text);
    statement->generated = sql.size;
    statement->generated_line = model->rendered.config_line;
    buffer_add_text(&sql, ") dbt_internal_source ON true");
    LIST_EACH (key, &model->unique_key) {
        if (strpbrk(*key, "(|")) /* an expression, which names no side */
            continue;
        buffer_add_text(&sql, " AND dbt_internal_dest.");
        sql_add_name(&sql, &pasted_sql, *key);
        buffer_add_text(&sql, " = dbt_internal_source.");
        sql_add_name(&sql, &pasted_sql, *key);
    }
    LIST_EACH (predicate, &model->predicates)
        buffer_printf(&sql, " AND (%s\n)",
                      paste_respell(attempt->arena, respell(attempt, *predicate), PASTED_JOB));
    buffer_add_text(&sql, " WHEN NOT MATCHED THEN INSERT DEFAULT VALUES");
    statement->text = arena_take(attempt->arena, &sql);
}

static bool has_failed(const struct statement *statement)
{
    return !statement->tree && !statement->hidden;
}

static struct attempt read_as(struct attempt attempt, const enum sheet_lexis *lexis)
{
    const struct dbt_model *model = attempt.model;
    attempt.lexis = lexis;
    script_split(attempt.arena, attempt.source,
                 respell(&attempt, model ? model->rendered.sql : attempt.source->text), &attempt.statements);
    LIST_EACH (each, &attempt.statements) {
        struct statement *statement = *each;
        statement->model = model;
        if (model) {
            statement_map_lines(statement, &model->rendered.lines);
            statement->written = attempt.source->text;
        }
        if (merges(model) && statement_starts(statement, "select with ("))
            wrap_in_merge(&attempt, statement);
        statement_parse(attempt.arena, statement);
        attempt.failures += has_failed(statement);
    }
    return attempt;
}

/* The rest of a script may be PostgreSQL's own, so only what failed is replaced. */
static void mend_script(struct attempt *script, const struct attempt *other)
{
    if (other->statements.count != script->statements.count)
        return;
    for (size_t i = 0; i < script->statements.count; i++) {
        if (!has_failed(script->statements.items[i]) || !other->statements.items[i]->tree)
            continue;
        script->statements.items[i] = other->statements.items[i];
        script->failures--;
    }
}

static struct attempt best_attempt(struct attempt blank)
{
    static const enum sheet_lexis others[] = {LEXIS_BACKSLASHES, LEXIS_STANDARD};
    struct attempt best = read_as(blank, NULL);
    for (size_t i = 0; best.failures && i < COUNT_OF(others); i++) {
        struct attempt other = read_as(blank, &others[i]);
        bool gets_further = !best.lexis && other.failures == best.failures; /* so its complaint helps more */
        if (!blank.model)
            mend_script(&best, &other);
        else if (other.failures < best.failures || gets_further)
            best = other;
    }
    return best;
}

static struct statement *unread_part(struct arena *arena, const char *file, struct sql_gap gap)
{
    struct statement *unread = ARENA_NEW(arena, struct statement);
    gap.file = file;
    *unread = (struct statement){
        .file = file, .text = "", .written = "", .line = gap.line, .generated = NOT_FOUND, .gap = gap};
    return unread;
}

void dbt_read_script(struct arena *arena, const struct script_source *source, const struct dbt_model *model,
                     struct statements *out)
{
    struct attempt attempt = best_attempt((struct attempt){arena, source, model});
    LIST_EACH (statement, &attempt.statements)
        LIST_ADD(arena, out, *statement);
    if (model)
        LIST_EACH (gap, &model->gaps)
            LIST_ADD(arena, out, unread_part(arena, source->file, *gap));
}

const char *dbt_as_written(struct arena *arena, const struct dbt_model *model, const char *text)
{
    struct buffer out = {0};
    for (const char *name; (name = strstr(text, UNKNOWN_VALUE));) {
        const char *end = name + strlen(UNKNOWN_VALUE);
        const struct jinja_opaque *opaque =
            model && *end == '_' ? jinja_opaque_in(&model->rendered, name) : NULL;
        buffer_add(&out, text, (size_t)(name - text));
        if (opaque)
            buffer_printf(&out, "{{ %s }}", opaque->written);
        else
            buffer_add_text(&out, "…");
        text = end + strspn(end, "_0123456789");
    }
    buffer_add_text(&out, text);
    return arena_take(arena, &out);
}
