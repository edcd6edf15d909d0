#include "verifier/lint/schema.h"

const char *relation_schema(const struct tree *relation)
{
    const char *name = tree_text(relation, "schemaname");
    return word_among(name, "public main pg_temp temp") ? "" : name;
}

struct schema_table *schema_find(const struct schema *schema, const char *qualifier, const char *name,
                                 const struct statement *when)
{
    struct buffer key = {0};
    text_fold_case(&key, name, strlen(name));
    struct schema_table **latest = map_find(&schema->names, buffer_text(&key), key.size), *best = NULL;
    buffer_free(&key);
    enum { PERFECT_FIT = 4 }; /* in the same schema, and made before */
    int best_fit = 0;
    for (struct schema_table *table = latest ? *latest : NULL; table && best_fit < PERFECT_FIT;
         table = table->earlier) {
        bool same = strcasecmp(table->schema, qualifier) == 0, before = table->made_by->order < when->order;
        /* A declaration holds wherever it stands, so that files may come in any order. */
        if ((!same && *table->schema && *qualifier) || ((!before || (!same && *qualifier)) && table->query))
            continue;
        int fit = 1 + 2 * same + before;
        best = fit > best_fit ? table : best;
        best_fit = MAX_OF(fit, best_fit);
    }
    return best;
}

struct schema_table *schema_table_of(const struct schema *schema, const struct tree *relation)
{
    return tree_is(relation, "RangeVar") ? schema_find(schema, relation_schema(relation),
                                                       tree_text(relation, "relname"), relation->statement)
                                         : NULL;
}

static struct schema_table *define(struct schema *schema, const struct tree *relation)
{
    struct schema_table *table = ARENA_NEW(schema->arena, struct schema_table);
    struct buffer key = {0};
    table->schema = relation_schema(relation);
    table->name = tree_text(relation, "relname");
    table->made_by = relation->statement;
    table->temporary = tree_has(relation, "relpersistence", "t");
    text_fold_case(&key, table->name, strlen(table->name));
    struct schema_table **latest =
        map_enter(schema->arena, &schema->names, buffer_text(&key), key.size, sizeof table);
    buffer_free(&key);
    table->earlier = *latest;
    return *latest = table;
}

static void learn_check(struct arena *arena, struct schema_table *table, const struct tree *check)
{
    if (tree_has(check, "boolop", "AND_EXPR"))
        TREE_EACH (part, check, "args")
            learn_check(arena, table, part);
    if (tree_has(check, "nulltesttype", "IS_NOT_NULL"))
        LIST_ADD(arena, &table->not_null, tree_name(tree_get(check, "arg"), "fields"));
}

static void learn_constraint(struct arena *arena, struct schema_table *table, const struct tree *constraint,
                             const char *column)
{
    const char *type = tree_text(constraint, "contype");
    table->nulls_not_distinct |= tree_has(constraint, "nulls_not_distinct", "true");
    if (text_same(type, "CONSTR_CHECK"))
        learn_check(arena, table, tree_get(constraint, "raw_expr"));
    if (!word_among(type, "CONSTR_NOTNULL CONSTR_PRIMARY CONSTR_IDENTITY"))
        return;
    if (column)
        LIST_ADD(arena, &table->not_null, column);
    TREE_EACH (key, constraint, "keys")
        LIST_ADD(arena, &table->not_null, key->text ? key->text : "");
}

static void inherit(struct schema *schema, struct schema_table *table, const struct tree *relation)
{
    const struct schema_table *parent = schema_table_of(schema, relation);
    table->open |= !parent || parent == table || parent->open;
    if (!parent || parent == table)
        return;
    LIST_EACH (column, &parent->columns) {
        if (names_find(&table->columns, *column) != NOT_FOUND)
            continue;
        LIST_ADD(schema->arena, &table->columns, *column);
        if (names_find(&parent->not_null, *column) != NOT_FOUND)
            LIST_ADD(schema->arena, &table->not_null, *column);
    }
}

static void learn_element(struct schema *schema, struct schema_table *table, const struct tree *element)
{
    if (tree_is(element, "Constraint"))
        learn_constraint(schema->arena, table, element, NULL);
    if (tree_is(element, "TableLikeClause"))
        inherit(schema, table, tree_get(element, "relation"));
    if (!tree_is(element, "ColumnDef"))
        return;
    const char *column = tree_text(element, "colname");
    LIST_ADD(schema->arena, &table->columns, column);
    if (text_mentions(tree_name(tree_get(element, "typeName"), "names"), "serial"))
        LIST_ADD(schema->arena, &table->not_null, column);
    TREE_EACH (constraint, element, "constraints")
        learn_constraint(schema->arena, table, constraint, column);
}

static void learn_table(struct schema *schema, const struct tree *create)
{
    struct schema_table *table = define(schema, tree_get(create, "relation"));
    const struct tree *partition = tree_get(create, "partspec");
    TREE_EACH (parent, create, "inhRelations")
        inherit(schema, table, parent);
    TREE_EACH (element, create, "tableElts")
        learn_element(schema, table, element);
    /* A hash partition is of the key, and so is no place that a row can move from. */
    TREE_WALK (part, mentions_any(tree_text(partition, "strategy"), "hash") ? NULL : partition) {
        if (!table->partition && tree_is(part, "PartitionElem") && tree_get(part, "name"))
            table->partition = tree_text(part, "name");
        if (!table->partition && tree_is(part, "ColumnRef"))
            table->partition = tree_name(part, "fields");
    }
}

static void learn_change(struct schema *schema, struct schema_table *table, const struct tree *change)
{
    const char *column = tree_text(change, "name");
    if (tree_has(change, "subtype", "AT_SetNotNull"))
        LIST_ADD(schema->arena, &table->not_null, column);
    if (tree_has(change, "subtype", "AT_AddColumn") || tree_has(change, "subtype", "AT_AddConstraint"))
        learn_element(schema, table, tree_get(change, "def"));
    if (tree_has(change, "subtype", "AT_DropNotNull") || tree_has(change, "subtype", "AT_DropColumn"))
        LIST_EACH (name, &table->not_null)
            *name = text_same_name(*name, column) ? "" : *name;
    size_t place =
        tree_has(change, "subtype", "AT_DropColumn") ? names_find(&table->columns, column) : NOT_FOUND;
    if (place != NOT_FOUND)
        memmove(table->columns.items + place, table->columns.items + place + 1,
                (--table->columns.count - place) * sizeof *table->columns.items);
}

void schema_learn(struct schema *schema, struct statement *statement)
{
    const struct tree *tree = statement->tree, *into = tree_get(tree, "into");
    statement->order = ++schema->statements;
    into = into ? into : tree_get(tree, "intoClause");
    struct schema_table *table = schema_table_of(schema, tree_get(tree, "relation"));
    if (tree_is(tree, "CreateStmt") && !(table && tree_get(tree, "if_not_exists"))) {
        learn_table(schema, tree);
    } else if (into || tree_is(tree, "ViewStmt")) {
        table = define(schema, into ? tree_get(into, "rel") : tree_get(tree, "view"));
        table->open = true;
        table->view = !into;
        table->column_names = into ? tree_get(into, "colNames") : tree_get(tree, "aliases");
        /* With IF NOT EXISTS, it holds whatever earlier runs left. */
        if (table->temporary || (!tree_get(tree, "if_not_exists") && !tree_get(into, "skipData")))
            table->query = tree_is(tree, "SelectStmt") ? tree : tree_get(tree, "query");
    } else if (table && tree_is(tree, "AlterTableStmt")) {
        TREE_EACH (change, tree, "cmds")
            learn_change(schema, table, change);
    } else if (table && tree_is(tree, "IndexStmt")) {
        table->nulls_not_distinct |= tree_has(tree, "nulls_not_distinct", "true");
    }
}
