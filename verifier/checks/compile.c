#include "verifier/checks/compile.h"

/* Only standard SQL, for an engine of which nothing is known. */
static const struct check_dialect plain = {.as_text = "@"};

static const struct check_dialect *dialect_of(const struct subject *subject)
{
    return subject->connection->dialect->checks ? subject->connection->dialect->checks : &plain;
}

void check_set_error(const struct subject *subject, struct check_result *result, const struct error *cause)
{
    struct error shown = *cause;
    if (subject->options->no_values)
        connection_withhold_values(&shown);
    result->status = CHECK_ERROR;
    result->message = arena_text(subject->arena, shown.message);
}

static int find_columns(const struct subject *subject, const struct strings *names, struct strings *quoted,
                        const struct column **first, struct error *err)
{
    const struct rows *shape = &subject->shape;
    LIST_EACH (name, names) {
        size_t position = columns_find(shape->columns, shape->width, *name);
        struct strings known = {0};
        for (size_t i = 0; position == NOT_FOUND && i < shape->width; i++)
            LIST_ADD(subject->arena, &known, shape->columns[i].name);
        const char *nearest = text_nearest(*name, &known);
        if (position == NOT_FOUND)
            return FAIL(err, NULL, "there is no column named %s%s", *name,
                        nearest ? arena_printf(subject->arena, ". Did you mean %s?", nearest) : "");
        LIST_ADD(subject->arena, quoted,
                 sql_quote_name(subject->arena, subject->connection->dialect, shape->columns[position].name));
        *first = *first ? *first : &shape->columns[position];
    }
    return 0;
}

/* The template, filled with each name in turn. */
static const char *join_filled(const struct subject *subject, const struct strings *names,
                               const char *template, const char *between)
{
    struct strings parts = {0};
    LIST_EACH (name, names)
        LIST_ADD(subject->arena, &parts, text_fill(subject->arena, template, *name));
    return strings_join(subject->arena, &parts, between);
}

/* NULL if the text is no value of the column's type. */
static const char *literal_for(const struct subject *subject, const struct column *column, const char *text,
                               struct error *err)
{
    struct value value = value_of_text(text);
    struct value_scratch scratch = {0};
    struct buffer sql = {0};
    enum value_type type = column->type;
    bool typed = type == TYPE_NUMBER || type == TYPE_BOOLEAN || type == TYPE_TIMESTAMP;
    int status = typed || type == TYPE_AUTO
                     ? value_canonical(&(struct reading){.type = type}, &value, &scratch, err)
                     : 0;
    if (status == 0 && typed && value.kind == VALUE_TEXT && column->typing == TYPING_FIRM)
        status = FAIL(err, NULL, "%s is compared as a %s, which \"%s\" is not", column->name,
                      value_type_name(type), text);
    /* A time stays as it is spelled, which is how an engine that holds it as text compares it. */
    if (value.kind != VALUE_NUMBER && value.kind != VALUE_BOOLEAN)
        value = value_of_text(text);
    sql_add_value_for(&sql, subject->connection->dialect,
                      &(struct table_column){.type = type, .type_name = type == TYPE_TIME ? "time(6)" : NULL},
                      &value);
    value_scratch_free(&scratch);
    const char *literal = arena_take(subject->arena, &sql);
    return status == 0 ? literal : NULL;
}

static int compile_range(const struct subject *subject, const struct column *column, const char *name,
                         struct compiled *out, struct error *err)
{
    const char *bounds[2] = {out->result->spec->min, out->result->spec->max};
    struct strings parts = {0};
    for (size_t i = 0; i < COUNT_OF(bounds); i++) {
        const char *literal = bounds[i] ? literal_for(subject, column, bounds[i], err) : "";
        if (!literal)
            return -1;
        if (bounds[i])
            LIST_ADD(subject->arena, &parts,
                     arena_printf(subject->arena, "%s %c %s", name, "<>"[i], literal));
    }
    /* Where a column may hold anything, all text sorts after all numbers, and would meet any minimum. */
    const char *is_number = dialect_of(subject)->is_number, *bound = bounds[0] ? bounds[0] : bounds[1];
    struct buffer number = {0};
    if (is_number && column->type != TYPE_TEXT && column->type != TYPE_BOOLEAN)
        LIST_ADD(subject->arena, &parts,
                 arena_printf(subject->arena, "(%s IS NOT NULL AND %s%s)", name,
                              number_canonical(bound, strlen(bound), NUMBER_PLAIN, &number) ? "NOT " : "",
                              text_fill(subject->arena, is_number, name)));
    buffer_free(&number);
    out->violation = strings_join(subject->arena, &parts, " OR ");
    return 0;
}

static int compile_one_of(const struct subject *subject, const struct column *column, const char *name,
                          struct compiled *out, struct error *err)
{
    struct strings literals = {0};
    LIST_EACH (value, &out->result->spec->values) {
        const char *literal = literal_for(subject, column, *value, err);
        if (!literal)
            return -1;
        strings_add_once(subject->arena, &literals, literal);
        if (column->type == TYPE_AUTO && column->typing != TYPING_FIRM)
            strings_add_once(subject->arena, &literals,
                             sql_quote_string(subject->arena, subject->connection->dialect, *value));
    }
    const char *operand =
        column->type == TYPE_TEXT ? text_fill(subject->arena, dialect_of(subject)->as_text, name) : name;
    out->violation = sql_not_in(subject->arena, subject->connection->dialect, operand, &literals);
    return 0;
}

static int compile_matches(const struct subject *subject, const char *name, struct compiled *out,
                           struct error *err)
{
    struct arena *arena = subject->arena;
    const char *const *matches = dialect_of(subject)->matches,
                      *pattern = sql_quote_string(subject->arena, subject->connection->dialect,
                                                  out->result->spec->text);
    if (!matches[0])
        return FAIL(err, NULL,
                    "lockstep knows no regular expressions in this engine; write the condition under holds");
    out->violation =
        arena_printf(arena, "NOT %s%s%s%s%s", matches[0],
                     text_fill(arena, dialect_of(subject)->as_text, name), matches[1], pattern, matches[2]);
    out->probe =
        arena_printf(arena, "CASE WHEN %s''%s%s%s THEN 1 END", matches[0], matches[1], pattern, matches[2]);
    return 0;
}

/* Outside a live database, SQLite takes a mistyped "column" for a string, and a check on it would pass. It
 * never takes [column] for one. */
static const char *with_firm_names(const struct subject *subject, const char *sql)
{
    const struct connection *connection = subject->connection;
    if (connection->purpose == PURPOSE_READ || !connection->dialect->syntax.bracket_names)
        return sql;
    struct buffer out = {0};
    const char *at = sql;
    for (struct sql_token token; (token = sql_next(connection->dialect, &at)).kind != SQL_END;) {
        bool is_quoted = token.size > 1 && *token.text == '"' && at[-1] == '"';
        if (!is_quoted || memchr(token.text, ']', token.size))
            continue;
        buffer_add(&out, sql, (size_t)(token.text - sql));
        buffer_printf(&out, "[%s]", sql_unquote(subject->arena, token));
        sql = at;
    }
    buffer_add_text(&out, sql);
    return arena_take(subject->arena, &out);
}

/* It must not reach out of its parentheses into the checks beside it. */
static int compile_holds(const struct subject *subject, struct compiled *out, struct error *err)
{
    const char *condition = out->result->spec->text;
    out->violation = arena_printf(subject->arena, "NOT (%s\n)", with_firm_names(subject, condition));
    const char *at = out->violation;
    struct sql_token previous = {0};
    size_t depth = 0, closings = 0;
    for (struct sql_token token; (token = sql_next(subject->connection->dialect, &at)).kind != SQL_END;
         previous = token) {
        depth = depth + sql_is(token, "(") - sql_is(token, ")");
        closings += sql_is(token, ";") || (!depth && sql_is(token, ")"));
        for (size_t i = 0; sql_is(token, "(") && i < subject->slow_functions.count; i++)
            out->result->alone |=
                text_same_name(subject->slow_functions.items[i], sql_unquote(subject->arena, previous));
    }
    out->result->sql = condition;
    if (depth || closings != 1 || !sql_is(previous, ")"))
        return FAIL(err, NULL,
                    "it is not one whole condition: look at its parentheses, quotes and semicolons");
    return 0;
}

/* An aggregate that counts the rows which repeat another, or NULL if the engine needs a query for that. */
static const char *count_of_repeats(const struct subject *subject, const struct strings *names)
{
    struct arena *arena = subject->arena;
    const struct script_dialect *script = subject->connection->dialect->script;
    const char *list = strings_join(arena, names, ", "), *row = dialect_of(subject)->row;
    if (row && names->count == 1)
        return arena_printf(
            arena, "count(*) - count(DISTINCT %s) - max(CASE WHEN %s IS NULL THEN 1 ELSE 0 END)", list, list);
    if (row)
        return arena_printf(arena, "count(*) - count(DISTINCT %s)", text_fill(arena, row, list));
    if (!script)
        return NULL;
    return arena_printf(arena, "count(*) - count(DISTINCT %s%s%s)", script->joining[0],
                        join_filled(subject, names, script->exact_text, script->joining[1]),
                        script->joining[2]);
}

/* NULL is a value like any other, as it is in a key. */
static void compile_unique(const struct subject *subject, const struct strings *names, struct compiled *out)
{
    struct arena *arena = subject->arena;
    const char *list = strings_join(arena, names, ", "), *repeats = count_of_repeats(subject, names);
    out->offenders =
        arena_printf(arena, "SELECT %s, count(*) AS copies FROM %s GROUP BY %s HAVING count(*) > 1", list,
                     subject->from, list);
    if (repeats) {
        LIST_ADD(arena, &out->aggregates, repeats);
    } else {
        out->from = arena_printf(arena, "(%s) repeated", out->offenders);
        LIST_ADD(arena, &out->aggregates, "sum(copies - 1)");
    }
}

/* A period takes in its start but not its end, and NULL is no bound. It overlaps if an earlier one reaches
 * it. */
static const char *overlapping(const struct subject *subject, const struct strings *bounds,
                               const struct strings *per)
{
    struct arena *arena = subject->arena;
    const char *start = bounds->items[0], *end = bounds->items[1],
               *owner = join_filled(subject, per, "@, ", "");
    const char *earlier =
        arena_printf(arena,
                     "OVER (%s%s ORDER BY CASE WHEN %s IS NULL THEN 0 ELSE 1 END, %s ROWS BETWEEN UNBOUNDED "
                     "PRECEDING AND 1 PRECEDING)",
                     per->count ? "PARTITION BY " : "", strings_join(arena, per, ", "), start, start);
    return arena_printf(
        arena,
        "SELECT %s%s, %s FROM (SELECT %s%s, %s, max(%s) %s AS lockstep_reach,\n"
        "max(CASE WHEN %s IS NULL THEN 1 ELSE 0 END) %s AS lockstep_open\n"
        "FROM %s WHERE %s IS NULL OR %s IS NULL OR %s < %s) periods\n"
        "WHERE lockstep_open = 1 OR lockstep_reach > %s OR (lockstep_open = 0 AND %s IS NULL)",
        owner, start, end, owner, start, end, end, earlier, end, earlier, subject->from, start, end, start,
        end, start, start);
}

static void count_offenders(const struct subject *subject, const char *query, struct compiled *out)
{
    out->result->sql = out->offenders = query;
    out->from = arena_printf(subject->arena, "(%s\n) offenders", query);
    LIST_ADD(subject->arena, &out->aggregates, "count(*)");
}

static int compile_empty(const struct subject *subject, struct compiled *out, struct error *err)
{
    struct relation relation;
    if (relation_resolve(subject->connection, out->result->spec->text, subject->options->project->folder,
                         NULL, subject->arena, &relation, err) != 0)
        return -1;
    count_offenders(subject, with_firm_names(subject, relation.query), out);
    out->result->sql = relation.query;
    return 0;
}

static int compile_no_overlap(const struct subject *subject, const struct strings *bounds,
                              struct compiled *out, struct error *err)
{
    struct strings per = {0};
    const struct column *first = NULL;
    if (find_columns(subject, &out->result->spec->values, &per, &first, err) != 0)
        return -1;
    count_offenders(subject, overlapping(subject, bounds, &per), out);
    return 0;
}

static int compile(const struct subject *subject, struct compiled *out, struct error *err)
{
    const struct check_spec *spec = out->result->spec;
    const struct column *column = NULL;
    struct strings names = {0};
    if (find_columns(subject, &spec->columns, &names, &column, err) != 0)
        return -1;
    if (!column)
        return spec->kind == CHECK_HOLDS ? compile_holds(subject, out, err)
                                         : compile_empty(subject, out, err);
    switch (spec->kind) {
    case CHECK_NOT_NULL:
        out->violation = join_filled(subject, &names, "@ IS NULL", " OR ");
        return 0;
    case CHECK_UNIQUE:
        compile_unique(subject, &names, out);
        return 0;
    case CHECK_RANGE:
        return compile_range(subject, column, names.items[0], out, err);
    case CHECK_ONE_OF:
        return compile_one_of(subject, column, names.items[0], out, err);
    case CHECK_MATCHES:
        return compile_matches(subject, names.items[0], out, err);
    case CHECK_DRIFT:
        drift_add_aggregates(subject, column, names.items[0], &out->aggregates);
        return 0;
    default:
        return compile_no_overlap(subject, &names, out, err);
    }
}

void check_compile(const struct subject *subject, struct check_result *result, struct compiled *out)
{
    struct error err;
    *out = (struct compiled){result, subject->from};
    if (compile(subject, out, &err) != 0) {
        check_set_error(subject, result, &err);
        return;
    }
    if (out->violation)
        LIST_ADD(subject->arena, &out->aggregates,
                 arena_printf(subject->arena, "count(CASE WHEN %s THEN 1 END)", out->violation));
    result->alone |= result->spec->standalone || out->from != subject->from;
    if (!result->sql)
        result->sql = out->violation ? out->violation : strings_join(subject->arena, &out->aggregates, ", ");
}
