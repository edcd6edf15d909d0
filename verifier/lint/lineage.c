#include "verifier/lint/lineage.h"

#include "common/os/clock.h"
#include "verifier/sql/paste.h"
#include "verifier/sql/routines.h"

#include <stdlib.h>

#define SUBTRACTERS "date_sub timestamp_sub datetime_sub subdate"
#define SHIFTERS SUBTRACTERS " dateadd timestampadd date_add timestamp_add datetime_add date datetime"
#define CLOCKS "now getdate sysdate curdate today clock_timestamp statement_timestamp transaction_timestamp"
#define AGGREGATES                                                                                           \
    "sum count countif count_if avg min max median mode any_value arbitrary min_by max_by bool_and bool_or " \
    "logical_and logical_or stddev variance"

/* 0 if the text names no unit. */
static int64_t unit_in(const char *text)
{
    static const struct {
        const char *name;
        int64_t size;
    } units[] = {{"year", 365 * DAY}, {"quarter", 89 * DAY}, {"mon", 28 * DAY}, {"week", 7 * DAY},
                 {"day", DAY},        {"hour", HOUR},        {"min", MINUTE},   {"sec", SECOND}};
    for (size_t i = 0; i < COUNT_OF(units); i++)
        if (text_mentions(text, units[i].name))
            return units[i].size;
    return 0;
}

/* The unit in DATE_TRUNC(d, MONTH) and DATEADD(day, -3, d) parses as a column. */
static bool is_date_part(const struct tree *name)
{
    const struct tree *call = name->parent ? name->parent->parent : NULL;
    const char *function = tree_name(call, "funcname");
    if (tree_count(name, "fields") != 1 || tree_count(call, "args") < 2 ||
        !word_among(tree_name(name, "fields"), "second minute hour day week month quarter year"))
        return false;
    if (word_among(function, "dateadd datediff timestampadd timestampdiff"))
        return name == tree_first(call, "args");
    const struct tree *first = tree_first(call, "args");
    return !name->next && (text_ends(function, "_trunc") || text_ends(function, "_diff")) &&
           !tree_is(first, "A_Const");
}

static const char *constant_text(const struct tree *constant)
{
    if (tree_get(constant, "sval"))
        return tree_text(tree_get(constant, "sval"), "sval");
    /* libpg_query 15 writes out only whole numbers above zero, so the rest are read where they stand. */
    return tree_is(constant, "A_Const") && constant->offset != NOT_FOUND && tree_get(constant, "ival")
               ? constant->statement->text + constant->offset
               : "";
}

/* The unit of INTERVAL '1' DAY, which the parser gives as a bit. Any other is taken for the shortest month.
 */
static int64_t unit_of_modifier(double modifier)
{
    static const struct {
        double modifier;
        int64_t unit;
    } units[] = {{8, DAY}, {1024, HOUR}, {2048, MINUTE}, {4096, SECOND}};
    for (size_t i = 0; i < COUNT_OF(units); i++)
        if (units[i].modifier == modifier)
            return units[i].unit;
    return 28 * DAY;
}

/* The length that the constants in an amount spell, in days unless it has a unit. */
static double amount_of(const struct tree *amount, int64_t unit)
{
    double product = 1;
    bool any = false;
    TREE_WALK (part, amount) {
        if (tree_is(part, "ColumnRef") || tree_is(part, "ParamRef"))
            return 0;
        char *end;
        double number = strtod(constant_text(part), &end);
        if (number != 0 && text_same(part->parent->field, "typmods")) {
            unit = unit_of_modifier(number);
        } else if (end != constant_text(part) && *constant_text(part)) {
            product *= number;
            any = true;
            unit = tree_get(part, "sval") && unit_in(end) ? unit_in(end) : unit;
        }
    }
    if (!any)
        return 0;
    return product * (double)(unit ? unit : DAY);
}

static void note_shift(const struct tree *node, struct lineage *out)
{
    double back = 0;
    if (tree_is(node, "A_Expr") && tree_get(node, "lexpr") && word_among(tree_name(node, "name"), "- +")) {
        bool minus = text_same(tree_name(node, "name"), "-");
        back = (minus ? 1 : -1) * amount_of(tree_get(node, "rexpr"), 0);
        out->shifted |= minus && back == 0;
    } else if (tree_calls(node, SHIFTERS) && tree_count(node, "args") > 1) {
        const struct tree *first = tree_first(node, "args"), *amount = first->next;
        bool subtracts = tree_calls(node, SUBTRACTERS);
        const char *unit = "";
        if (amount->next)
            unit = tree_is(first, "ColumnRef") ? tree_name(first, "fields") : constant_text(first);
        back = (subtracts ? 1 : -1) * amount_of(amount, unit_in(unit));
        out->shifted |= back == 0 && !tree_calls(node, "date datetime");
    }
    out->shifted |= back > 0;
    if (back > 0 && back < 1e17)
        out->lookback = MAX_OF(out->lookback, (int64_t)back);
}

bool rounds_time(const struct tree *node)
{
    if (tree_is(node, "TypeCast"))
        return text_same(tree_name(tree_get(node, "typeName"), "names"), "date");
    return tree_calls(node, "date to_date trunc last_day") ||
           text_ends(tree_name(node, "funcname"), "_trunc");
}

bool has_aggregate(const struct tree *expression)
{
    if (!expression || tree_is(expression, "SubLink"))
        return false;
    const char *name = tree_name(expression, "funcname");
    if (!tree_get(expression, "over") &&
        (word_among(name, AGGREGATES) || text_ends(name, "agg") || text_starts(name, "approx_")))
        return true;
    for (const struct tree *child = expression->first; child; child = child->next)
        if (has_aggregate(child))
            return true;
    return false;
}

static bool is_grouped_by(const struct tree *query, const struct tree *value)
{
    const struct tree *target = value->parent;
    bool listed = tree_is(target, "ResTarget");
    TREE_EACH (key, query, "groupClause") {
        size_t position = strtoul(tree_text(tree_get(key, "ival"), "ival"), NULL, 10);
        const char *name = tree_name(key, "fields");
        if (text_same(name, ALL_COLUMNS))
            return !has_aggregate(value);
        if (tree_same(key, value) ||
            (listed && position && tree_at(query, "targetList", position - 1) == target) ||
            (*name &&
             (text_same(name, tree_name(value, "fields")) || (listed && tree_has(target, "name", name)))))
            return true;
    }
    return false;
}

static bool is_per_key(const struct tree *query)
{
    TREE_WALK (part, tree_get(query, "whereClause"))
        if (text_same(tree_name(part, "name"), "=") && tree_is(tree_get(part, "lexpr"), "ColumnRef") &&
            tree_is(tree_get(part, "rexpr"), "ColumnRef"))
            return true;
    return tree_get(query, "groupClause") != NULL;
}

static void trace(struct lint_job *job, struct term term, struct origin way, struct lineage *out);

/* Traces what a query gives, with what the query itself does to it. */
static void trace_outputs(struct lint_job *job, const struct terms *outputs, struct origin way,
                          struct lineage *out)
{
    LIST_EACH (output, outputs) {
        const struct tree *query = tree_above(output->at, "SelectStmt"),
                          *order = tree_first(query, "sortClause");
        struct origin next = way;
        next.grouped |= output->at && is_grouped_by(query, output->at);
        if (order && tree_has(tree_get(tree_get(query, "limitCount"), "ival"), "ival", "1")) {
            *(tree_has(order, "sortby_dir", "SORTBY_DESC") ? &next.newest : &next.oldest) = true;
            next.per_key |= is_per_key(query);
        }
        trace(job, *output, next, out);
    }
}

static void trace_column(struct lint_job *job, struct term term, struct origin way, struct lineage *out)
{
    struct terms definitions = {0};
    if (term_definitions(job, term, &definitions)) {
        trace_outputs(job, &definitions, way, out);
    } else if (tree_is(term.item, "RangeVar")) {
        way.table = job_table(job, term.item);
        way.column = term.column;
        way.item = term.item;
        LIST_ADD(job->arena, out, way);
    } else {
        out->parameter = true;
    }
}

/* The query for what a function returns, if its body was read. */
static const struct tree *returned_by(struct lint_job *job, const struct tree *call)
{
    const char *name = SAY(job, "%s" RESULT_OF_FUNCTION, tree_name(call, "funcname"));
    const struct schema_table *result =
        schema_find(job->schema, "", variable_table(job->arena, 0, name), call->statement);
    return result ? result->query : NULL;
}

static void trace_expression(struct lint_job *job, const struct tree *node, struct origin way,
                             struct lineage *out)
{
    struct terms outputs = {0};
    if (tree_is(node, "ColumnRef")) {
        if (text_same(tree_name(node, "fields"), "sysdate"))
            out->clock = true;
        else if (!is_date_part(node) && *tree_name(node, "fields"))
            trace(job, term_of(job, node), way, out);
        return;
    }
    if (tree_is(node, "SubLink")) {
        query_column(job, tree_get(node, "subselect"), 0, &outputs);
        trace_outputs(job, &outputs, way, out);
        return;
    }
    const struct tree *returned = tree_is(node, "FuncCall") ? returned_by(job, node) : NULL;
    if (returned) {
        query_column(job, returned, 0, &outputs);
        trace_outputs(job, &outputs, way, out);
    }
    out->parameter |= tree_is(node, "ParamRef");
    out->clock |= tree_calls(node, CLOCKS) ||
                  (tree_is(node, "SQLValueFunction") && mentions_any(tree_text(node, "op"), "date time")) ||
                  (tree_get(node, "sval") && word_among(constant_text(node), "now today yesterday"));
    note_shift(node, out);
    way.added |= tree_is(node, "A_Expr") && word_among(tree_name(node, "name"), "+ -");
    way.rounded |= rounds_time(node);
    if (tree_calls(node, "max min") && tree_count(node, "args") == 1) {
        *(tree_calls(node, "max") ? &way.newest : &way.oldest) = true;
        way.per_key |= is_per_key(tree_above(node, "SelectStmt"));
    }
    for (const struct tree *child = node->first; child; child = child->next)
        if (child->first && !word_among(child->field, "over agg_filter typeName") &&
            !(tree_is(node, "CaseWhen") && text_same(child->field, "expr")))
            trace_expression(job, child, way, out);
}

static void trace(struct lint_job *job, struct term term, struct origin way, struct lineage *out)
{
    if (!term.at || !job_enter(job, term.at))
        return;
    if (term.column)
        trace_column(job, term, way, out);
    else
        trace_expression(job, term.at, way, out);
    job_leave(job);
}

void lineage_add(struct lint_job *job, struct term term, struct lineage *out)
{
    trace_outputs(job, &(struct terms){&term, 1, 1}, (struct origin){0}, out);
}

struct lineage lineage_of(struct lint_job *job, const struct tree *expression)
{
    struct lineage lineage = {0};
    trace(job, (struct term){expression}, (struct origin){0}, &lineage);
    return lineage;
}

struct lineage lineage_written(struct lint_job *job, const struct tree *write, const char *column)
{
    struct lineage lineage = {0};
    struct terms values = {0};
    written_values(job, write, column, &values);
    trace_outputs(job, &values, (struct origin){0}, &lineage);
    return lineage;
}

struct lineage lineage_of_groups(struct lint_job *job, const struct tree *query)
{
    struct lineage lineage = {0};
    struct strings outputs = {0};
    TREE_EACH (target, query, "targetList") {
        const struct tree *value = tree_get(target, "val");
        if (has_aggregate(value) || !is_grouped_by(query, value))
            continue;
        trace(job, (struct term){value}, (struct origin){0}, &lineage);
        LIST_ADD(job->arena, &outputs, tree_text(target, "name"));
    }
    TREE_EACH (key, query, "groupClause") {
        const char *name = tree_name(key, "fields");
        bool is_listed = *name && (text_same(name, ALL_COLUMNS) || names_find(&outputs, name) != NOT_FOUND);
        TREE_EACH (target, query, "targetList")
            is_listed |= tree_same(key, tree_get(target, "val"));
        if (!is_listed)
            trace(job, (struct term){key}, (struct origin){0}, &lineage);
    }
    return lineage;
}

const struct origin *lineage_find(const struct lineage *lineage, const char *table, const char *column)
{
    LIST_EACH (origin, lineage)
        if ((!table || text_same(origin->table, table)) &&
            (!column || text_same_name(origin->column, column)))
            return origin;
    return NULL;
}

bool lineage_has_newest(const struct lineage *lineage)
{
    LIST_EACH (origin, lineage)
        if (origin->newest && !origin->per_key)
            return true;
    return false;
}

bool lineage_covers(const struct lineage *bound, bool strict, const struct source_spec *source,
                    enum hazard hazard)
{
    if (!source || source->within[hazard] == UNBOUNDED)
        return false;
    return (bound->shifted && !bound->lookback) || bound->lookback >= source->within[hazard] + strict;
}

void direct_columns(struct lint_job *job, const struct tree *expression, struct terms *out)
{
    if (tree_is(expression, "ColumnRef")) {
        struct term term = is_date_part(expression) ? (struct term){0} : term_of(job, expression);
        if (term.item && !tree_is(term.item, "SelectStmt") &&
            term.item->statement == expression->statement) /* not a variable */
            LIST_ADD(job->arena, out, term);
    } else if (expression && !tree_is(expression, "SubLink")) {
        for (const struct tree *child = expression->first; child; child = child->next)
            direct_columns(job, child, out);
    }
}

struct term column_of_item(struct lint_job *job, const struct tree *expression, const struct tree *item)
{
    struct terms columns = {0};
    direct_columns(job, expression, &columns);
    LIST_EACH (column, &columns)
        if (column->item == item)
            return *column;
    return (struct term){0};
}

static void add_tables(struct lint_job *job, const struct tree *root, struct trees *seen, struct trees *out)
{
    LIST_EACH (other, seen)
        if (*other == root)
            return;
    if (!root || !job_enter(job, root))
        return;
    LIST_ADD(job->arena, seen, root);
    TREE_WALK (node, root) {
        struct trees queries = {0};
        const struct tree *variable = tree_is(node, "ColumnRef") ? term_of(job, node).item : NULL;
        if (tree_is(variable, "SelectStmt"))
            add_tables(job, variable, seen, out);
        if (!tree_is(node, "RangeVar") || word_among(node->field, "relation rel view"))
            continue;
        item_queries(job, node, &queries);
        if (!queries.count)
            LIST_ADD(job->arena, out, node);
        LIST_EACH (query, &queries)
            if (!tree_within(*query, root))
                add_tables(job, *query, seen, out);
    }
    job_leave(job);
}

void tables_read(struct lint_job *job, const struct tree *root, struct trees *out)
{
    struct trees seen = {0};
    add_tables(job, root, &seen, out);
}
