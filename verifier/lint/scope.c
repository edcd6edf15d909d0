#include "verifier/lint/scope.h"

#include "verifier/sql/paste.h"
#include "verifier/sql/routines.h"

#include <stdlib.h>

enum presence { ABSENT, PERHAPS, PRESENT };

/* A query's columns. Where `*` covers a table that is not known, positions stop being known too. */
struct outputs {
    struct strings names;
    struct terms terms;
    struct trees unknown;
    size_t placed;
};

void from_items(struct lint_job *job, const struct tree *entry, struct trees *out)
{
    if (tree_is(entry, "JoinExpr")) {
        from_items(job, tree_get(entry, "larg"), out);
        from_items(job, tree_get(entry, "rarg"), out);
    } else if (tree_is(entry, "RangeTableSample")) {
        from_items(job, tree_get(entry, "relation"), out);
    } else if (entry) {
        LIST_ADD(job->arena, out, entry);
    }
}

static struct trees statement_items(struct lint_job *job, const struct tree *statement)
{
    struct trees items = {0};
    from_items(job, tree_get(statement, "relation"), &items);
    from_items(job, tree_get(statement, "sourceRelation"), &items);
    TREE_EACH (entry, statement, tree_is(statement, "DeleteStmt") ? "usingClause" : "fromClause")
        from_items(job, entry, &items);
    return items;
}

const char *item_name(const struct tree *item)
{
    if (tree_is(item, "InsertStmt"))
        return "excluded";
    return tree_get(item, "alias") ? tree_text(tree_get(item, "alias"), "aliasname")
                                   : tree_text(item, "relname");
}

/* A WITH query sees only those before it. A recursive one's use of itself is taken for an unknown table. */
static const struct tree *find_with_query(const struct tree *item)
{
    if (!tree_is(item, "RangeVar") || tree_get(item, "schemaname") || text_same(item->field, "relation"))
        return NULL;
    const struct tree *inside = NULL;
    for (const struct tree *above = item->parent; above; above = above->parent) {
        inside = tree_is(above, "CommonTableExpr") ? above : inside;
        if (!text_ends(above->kind, "Stmt"))
            continue;
        TREE_EACH (query, tree_get(above, "withClause"), "ctes") {
            if (query == inside)
                break;
            if (strcasecmp(tree_text(query, "ctename"), tree_text(item, "relname")) == 0)
                return query;
        }
    }
    return NULL;
}

static bool is_made_here(const struct lint_job *job, const struct schema_table *table)
{
    return job->statements.count && table->made_by->order >= job->statements.items[0]->order &&
           table->made_by->order <= job->statements.items[job->statements.count - 1]->order;
}

void item_queries(struct lint_job *job, const struct tree *item, struct trees *out)
{
    const struct tree *with = find_with_query(item);
    const struct schema_table *table = with ? NULL : schema_table_of(job->schema, item);
    if (with || tree_is(item, "RangeSubselect"))
        LIST_ADD(job->arena, out, with ? tree_get(with, "ctequery") : tree_get(item, "subquery"));
    else if (tree_is(item, "InsertStmt") || tree_is(item, "SelectStmt"))
        LIST_ADD(job->arena, out, item);
    if (!table || text_same(item->field, "relation"))
        return;
    bool scratch = table->temporary ||
                   (table->query && is_made_here(job, table) && !job_writes(job, job_table(job, item)));
    if (table->query && (scratch || table->view))
        LIST_ADD(job->arena, out, table->query);
    if (scratch)
        LIST_EACH (write, &job->writes)
            if (tree_is(write->node, "InsertStmt") &&
                write->node->statement->order < item->statement->order &&
                schema_table_of(job->schema, write->relation) == table)
                LIST_ADD(job->arena, out, write->node);
}

static void add_branches(struct lint_job *job, const struct tree *query, struct trees *out)
{
    if (!tree_get(query, "larg")) {
        LIST_ADD(job->arena, out, query);
        return;
    }
    add_branches(job, tree_get(query, "larg"), out);
    if (tree_has(query, "op", "SETOP_UNION"))
        add_branches(job, tree_get(query, "rarg"), out);
}

static void add_output(struct lint_job *job, struct outputs *outputs, const char *name, struct term term)
{
    LIST_ADD(job->arena, &outputs->names, name);
    LIST_ADD(job->arena, &outputs->terms, term);
    outputs->placed += !outputs->unknown.count;
    job->steps += outputs->names.count % 8 == 0; /* so that the guard bounds memory too */
}

static struct outputs item_outputs(struct lint_job *job, const struct tree *item);

static void expand_star(struct lint_job *job, const struct tree *query, const struct tree *star,
                        struct outputs *outputs)
{
    size_t parts = tree_count(star, "fields");
    const struct tree *qualifier = parts > 1 ? tree_at(star, "fields", parts - 2) : NULL;
    struct trees items = statement_items(job, query);
    LIST_EACH (item, &items) {
        if (qualifier && !text_same_name(qualifier->text ? qualifier->text : "", item_name(*item)))
            continue;
        struct outputs inner = item_outputs(job, *item);
        for (size_t i = 0; i < inner.names.count && outputs->names.count <= LIMIT_COLUMNS; i++)
            add_output(job, outputs, inner.names.items[i], (struct term){star, *item, inner.names.items[i]});
        if (inner.unknown.count)
            LIST_ADD(job->arena, &outputs->unknown, *item);
    }
}

static const char *output_name(const struct tree *target)
{
    const struct tree *value = tree_get(target, "val");
    while (tree_is(value, "TypeCast"))
        value = tree_get(value, "arg");
    if (tree_get(target, "name"))
        return tree_text(target, "name");
    return tree_name(value, tree_is(value, "FuncCall") ? "funcname" : "fields");
}

/* Of one branch. Its plain expressions are left unresolved, since most are never asked for. */
static struct outputs find_branch_outputs(struct lint_job *job, const struct tree *query)
{
    struct outputs outputs = {0};
    TREE_EACH (value, tree_first(query, "valuesLists"), "items")
        add_output(job, &outputs, "", (struct term){value});
    TREE_EACH (target, query, tree_is(query, "SelectStmt") ? "targetList" : "returningList") {
        const struct tree *value = tree_get(target, "val");
        if (tree_is(value, "ColumnRef") && !*tree_name(value, "fields"))
            expand_star(job, query, value, &outputs);
        else
            add_output(job, &outputs, output_name(target), (struct term){value});
    }
    return outputs;
}

static struct outputs remembered(struct lint_job *job, const struct tree *node, bool as_item,
                                 struct outputs (*find)(struct lint_job *job, const struct tree *node))
{
    uintptr_t key = (uintptr_t)node + as_item;
    const struct outputs *known = map_find(&job->outputs, (const char *)&key, sizeof key);
    if (known)
        return *known;
    struct outputs outputs = find(job, node);
    if (!job->gave_up)
        memcpy(map_enter(job->arena, &job->outputs, (const char *)&key, sizeof key, sizeof outputs), &outputs,
               sizeof outputs);
    return outputs;
}

static struct outputs branch_outputs(struct lint_job *job, const struct tree *query)
{
    return remembered(job, query, false, find_branch_outputs);
}

static void rename_outputs(struct outputs *outputs, const struct tree *names)
{
    size_t i = 0;
    if (!names)
        return;
    for (const struct tree *name = names->first; name && i < outputs->placed; name = name->next)
        outputs->names.items[i++] = name->text ? name->text : "";
}

/* Only the names, and whether there may be more, are of use. */
static struct outputs find_item_outputs(struct lint_job *job, const struct tree *item)
{
    struct outputs outputs = {0};
    struct trees queries = {0}, branches = {0};
    if (!job_enter(job, item))
        return outputs;
    const struct tree *with = find_with_query(item);
    const struct schema_table *table = with ? NULL : schema_table_of(job->schema, item);
    item_queries(job, item, &queries);
    if (table && table->query)
        add_branches(job, table->query, &branches);
    else if (!table && queries.count)
        add_branches(job, queries.items[0], &branches);
    if (branches.count) /* afresh, since they may be renamed */
        outputs = find_branch_outputs(job, branches.items[0]);
    if (table)
        LIST_EACH (column, &table->columns)
            add_output(job, &outputs, *column, (struct term){item, item, *column});
    if (tree_is(item, "RangeFunction")) /* its one column has its name */
        add_output(job, &outputs, item_name(item), (struct term){item, item, item_name(item)});
    if (!branches.count && (!table || table->open))
        LIST_ADD(job->arena, &outputs.unknown, item);
    rename_outputs(&outputs, table ? table->column_names : tree_get(with, "aliascolnames"));
    rename_outputs(&outputs, tree_get(tree_get(item, "alias"), "colnames"));
    job_leave(job);
    return outputs;
}

static struct outputs item_outputs(struct lint_job *job, const struct tree *item)
{
    return remembered(job, item, true, find_item_outputs);
}

static enum presence item_has(struct lint_job *job, const struct tree *item, const char *column)
{
    struct outputs outputs = item_outputs(job, item);
    if (names_find(&outputs.names, column) != NOT_FOUND)
        return PRESENT;
    return outputs.unknown.count ? PERHAPS : ABSENT;
}

struct term term_among(struct lint_job *job, const struct trees *items, const char *column,
                       const struct tree *at)
{
    struct term term = {at, NULL, column};
    LIST_EACH (item, items) {
        enum presence presence = item_has(job, *item, column);
        if (presence == PRESENT)
            return (struct term){at, *item, column};
        if (presence == PERHAPS && !term.item)
            term.item = *item;
    }
    return term;
}

/* The items that a name can mean, when it is reached from `statement` by way of `child`. */
static struct trees visible_items(struct lint_job *job, const struct tree *statement,
                                  const struct tree *child, const struct tree *name)
{
    struct trees items = {0};
    if (text_same(child->field, "withClause") || text_same(child->field, "selectStmt"))
        return items;
    const struct tree *clause = tree_above(name, "MergeWhenClause");
    if (tree_is(statement, "MergeStmt") && tree_has(clause, "commandType", "CMD_INSERT")) {
        from_items(job, tree_get(statement, "sourceRelation"), &items);
        return items;
    }
    items = statement_items(job, statement);
    LIST_EACH (item, &items)
        if (tree_is(*item, "RangeSubselect") && !tree_get(*item, "lateral") && tree_within(name, *item))
            return (struct trees){0};
    return items;
}

/* A routine's variable that holds a row, as an item of a FROM list; or NULL. */
static const struct tree *record_named(struct lint_job *job, const struct tree *name)
{
    const char *table = variable_table(job->arena, name->statement->scope,
                                       SAY(job, "%s" FIELDS_OF_VARIABLE, name->text ? name->text : ""));
    const struct schema_table *fields = schema_find(job->schema, "", table, name->statement);
    return fields ? tree_first(fields->query, "fromClause") : NULL;
}

struct term term_of(struct lint_job *job, const struct tree *expression)
{
    if (!tree_is(expression, "ColumnRef"))
        return (struct term){expression};
    size_t parts = tree_count(expression, "fields");
    const struct tree *qualifier = parts > 1 ? tree_at(expression, "fields", parts - 2) : NULL;
    const char *column = tree_name(expression, "fields");
    size_t scope = expression->statement->scope;
    const char *variable_name = *column == '@' ? column : variable_table(job->arena, scope, column);
    const struct schema_table *variable = schema_find(job->schema, "", variable_name, expression->statement);
    if (!qualifier && variable && variable->query)
        return (struct term){expression, variable->query, column};
    if (*column == '@' || is_made_up(column) || text_same(column, ALL_COLUMNS))
        return (struct term){expression, NULL, column};
    for (const struct tree *child = expression; child->parent; child = child->parent) {
        if (!text_ends(child->parent->kind, "Stmt"))
            continue;
        if (qualifier && text_same(qualifier->text, "excluded") && tree_is(child->parent, "InsertStmt"))
            return (struct term){expression, child->parent, column};
        struct trees items = visible_items(job, child->parent, child, expression);
        LIST_EACH (item, &items)
            if (qualifier && qualifier->text && strcasecmp(qualifier->text, item_name(*item)) == 0)
                return (struct term){expression, *item, column};
        struct term term = qualifier ? (struct term){0} : term_among(job, &items, column, expression);
        if (term.item)
            return term;
    }
    return (struct term){expression, qualifier && scope ? record_named(job, qualifier) : NULL, column};
}

static void add_term(struct lint_job *job, struct term term, struct terms *out)
{
    term = term.column ? term : term_of(job, term.at);
    if (term.at)
        LIST_ADD(job->arena, out, term);
}

/* `column` finds it where its position cannot. */
static void add_column(struct lint_job *job, const struct tree *query, size_t position, const char *column,
                       struct terms *out)
{
    struct trees branches = {0};
    add_branches(job, query, &branches);
    LIST_EACH (branch, &branches) {
        struct outputs outputs = branch_outputs(job, *branch);
        size_t index = position;
        if (position >= outputs.placed)
            index = column ? names_find(&outputs.names, column) : NOT_FOUND;
        if (index < outputs.terms.count)
            add_term(job, outputs.terms.items[index], out);
        else if (column && outputs.unknown.count)
            add_term(job, term_among(job, &outputs.unknown, column, tree_first(*branch, "targetList")), out);
        for (const struct tree *row = tree_at(*branch, "valuesLists", 1); row; row = row->next)
            add_term(job, (struct term){tree_at(row, "items", position)}, out);
    }
}

void query_column(struct lint_job *job, const struct tree *query, size_t position, struct terms *out)
{
    add_column(job, query, position, NULL, out);
}

struct strings query_column_names(struct lint_job *job, const struct tree *query)
{
    while (tree_get(query, "larg"))
        query = tree_get(query, "larg");
    return branch_outputs(job, query).names;
}

void query_column_named(struct lint_job *job, const struct tree *query, const char *column, struct terms *out)
{
    struct strings names = query_column_names(job, query);
    add_column(job, query, names_find(&names, column), column, out);
}

/* Where a column stands among those that are inserted, or NOT_FOUND. */
static size_t inserted_position(struct lint_job *job, const struct tree *write, const struct tree *list,
                                const char *column)
{
    size_t position = 0;
    for (const struct tree *name = list; name; name = name->next, position++)
        if (strcasecmp(tree_text(name, "name"), column) == 0)
            return position;
    if (list)
        return NOT_FOUND;
    struct outputs outputs = item_outputs(job, tree_get(write, "relation"));
    return names_find(&outputs.names, column);
}

static void inserted_values(struct lint_job *job, const struct tree *insert, const char *column,
                            struct terms *out)
{
    const struct tree *list = tree_first(insert, "cols");
    size_t position = inserted_position(job, insert, list, column);
    if (tree_get(insert, "selectStmt") && (!list || position != NOT_FOUND))
        add_column(job, tree_get(insert, "selectStmt"), position, column, out);
}

const char *assigned_column(const struct tree *assignment)
{
    /* SET t.c is read by PostgreSQL as a field of the column t. */
    const char *field = tree_name(assignment, "indirection");
    return *field ? field : tree_text(assignment, "name");
}

const struct tree *assigned_value(const struct tree *assignment)
{
    const struct tree *value = tree_get(assignment, "val"), *row = tree_get(value, "source");
    if (!tree_is(value, "MultiAssignRef"))
        return value;
    return tree_is(row, "RowExpr") ? tree_at(row, "args", strtoul(tree_text(value, "colno"), NULL, 10) - 1)
                                   : row;
}

static void add_assigned(struct lint_job *job, const struct tree *owner, const char *column,
                         struct terms *out)
{
    TREE_EACH (assignment, owner, "targetList")
        if (strcasecmp(assigned_column(assignment), column) == 0)
            add_term(job, (struct term){assigned_value(assignment)}, out);
}

void written_values(struct lint_job *job, const struct tree *write, const char *column, struct terms *out)
{
    if (tree_is(write, "InsertStmt"))
        inserted_values(job, write, column, out);
    add_assigned(job, tree_is(write, "InsertStmt") ? tree_get(write, "onConflictClause") : write, column,
                 out);
    TREE_EACH (clause, write, "mergeWhenClauses") {
        if (!tree_has(clause, "commandType", "CMD_INSERT")) {
            add_assigned(job, clause, column, out);
            continue;
        }
        size_t position = inserted_position(job, write, tree_first(clause, "targetList"), column);
        add_term(job, (struct term){tree_at(clause, "values", position)}, out);
    }
}

bool term_definitions(struct lint_job *job, struct term term, struct terms *out)
{
    struct trees queries = {0};
    if (!term.item || !job_enter(job, term.item))
        return false;
    item_queries(job, term.item, &queries);
    size_t position = 0; /* of a variable's only value */
    if (queries.count && !text_ends(term.item->kind, "Stmt")) {
        struct outputs outputs = item_outputs(job, term.item);
        position = names_find(&outputs.names, term.column);
    }
    LIST_EACH (query, &queries) {
        if (tree_is(*query, "InsertStmt") && !text_same((*query)->field, "ctequery"))
            inserted_values(job, *query, term.column, out);
        else
            add_column(job, *query, position, term.column, out);
    }
    job_leave(job);
    return queries.count > 0;
}

const char *quoted_name(struct lint_job *job, const char *name)
{
    struct buffer quoted = {0};
    if (!name[strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_")] || text_same(name, THIS_TABLE))
        return name;
    buffer_add_quoted(&quoted, '"', name, strlen(name));
    return arena_take(job->arena, &quoted);
}

const char *term_label(struct lint_job *job, struct term term)
{
    const char *owner = item_name(term.item);
    if (!term.column)
        return "the expression";
    if (!*owner || text_starts(owner, "subquery_") || text_starts(owner, "dbt_internal_"))
        return quoted_name(job, term.column);
    return SAY(job, "%s.%s", quoted_name(job, owner), quoted_name(job, term.column));
}
