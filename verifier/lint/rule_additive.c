/* Adding to a total is safe only if the record of what was added commits with it. */
#include "verifier/lint/rules.h"

const char *added_column(struct lint_job *job, const struct tree *write, const struct tree *owner)
{
    const char *table = job_table(job, tree_get(write, "relation"));
    TREE_EACH (assignment, owner, "targetList") {
        struct lineage lineage = lineage_of(job, assigned_value(assignment));
        LIST_EACH (origin, &lineage)
            if (origin->added && !origin->newest && text_same(origin->table, table) &&
                text_same_name(origin->column, assigned_column(assignment)))
                return origin->column;
    }
    return NULL;
}

/* Adds the nodes that hold the statement's SET lists. */
static void add_set_lists(struct lint_job *job, const struct tree *write, struct trees *out)
{
    const struct tree *owner = tree_is(write, "UpdateStmt") ? write : tree_get(write, "onConflictClause");
    if (owner)
        LIST_ADD(job->arena, out, owner);
    TREE_EACH (clause, write, "mergeWhenClauses")
        if (tree_has(clause, "commandType", "CMD_UPDATE"))
            LIST_ADD(job->arena, out, clause);
}

bool saves_position(struct lint_job *job, const struct tree *write)
{
    struct trees owners = {0};
    bool named = mentions_any(tree_text(tree_get(write, "relation"), "relname"),
                              "watermark checkpoint bookmark cursor high_water hwm") ||
                 word_among(tree_text(tree_get(write, "relation"), "relname"),
                            "progress position offsets etl_state job_state sync_state");
    add_set_lists(job, write, &owners);
    LIST_EACH (owner, &owners) {
        TREE_EACH (assignment, *owner, "targetList") {
            struct lineage lineage = lineage_of(job, assigned_value(assignment));
            named |= lineage_has_newest(&lineage);
        }
    }
    return named;
}

/* For each statement, a number that those which commit together share. */
static size_t *number_commits(struct lint_job *job)
{
    size_t *commits = ARENA_ARRAY(job->arena, size_t, job->statements.count + 1), commit = 0;
    bool open = job->one_transaction, manual = false;
    for (size_t i = 0; i < job->statements.count; i++) {
        const struct statement *statement = job->statements.items[i];
        const char *kind = tree_text(statement->tree, "kind");
        if (tree_is(statement->tree, "VariableSetStmt") && tree_has(statement->tree, "name", "autocommit"))
            manual = mentions_any(statement->text, "0 off false");
        open |= manual || statement_starts(statement, "begin start");
        commits[i] = commit;
        if (statement_starts(statement, "commit end abort") || text_same(kind, "TRANS_STMT_ROLLBACK")) {
            open = tree_get(statement->tree, "chain") != NULL;
            commit++;
        }
        commit += !open && !statement->is_called;
    }
    return commits;
}

static size_t place_of(const struct lint_job *job, const struct tree *node)
{
    return node->statement->order - job->statements.items[0]->order;
}

/* True if the write decides what the addition will read on the next run. */
static bool marks_progress(struct lint_job *job, const struct table_write *addition, const struct trees *read,
                           const struct strings *tables, const struct table_write *other, bool saves)
{
    bool own = text_same(other->table, addition->table);
    LIST_EACH (table, tables) {
        const struct tree *const *relation = read->items + (table - tables->items);
        if (!text_same(*table, other->table))
            continue;
        /* Filling a staging table before it is read marks nothing. */
        bool after_reading = place_of(job, other->node) >= place_of(job, *relation);
        bool as_filter = tree_above(*relation, "SubLink") != NULL;
        if (own ? saves || (other == addition && as_filter) : after_reading || saves)
            return true;
    }
    return false;
}

static void judge(struct lint_job *job, const struct table_write *addition, const struct tree *at,
                  const char *column, const size_t *commits, const bool *savers)
{
    struct trees read = {0};
    const struct table_write *apart = NULL, *saver = NULL; /* the first of each in another commit */
    bool saved_together = false;
    size_t commit = commits[place_of(job, at)];
    struct strings tables = {0};
    tables_read(job, addition->node, &read);
    LIST_EACH (relation, &read)
        LIST_ADD(job->arena, &tables, job_table(job, *relation));
    for (size_t i = 0; i < job->statements.count; i++)
        if (commits[i] == commit && !job->statements.items[i]->tree &&
            !statement_starts(job->statements.items[i], "begin"))
            return; /* what was not read may be what saves it */
    LIST_EACH (other, &job->writes) {
        bool together = commits[place_of(job, other->node)] == commit;
        /* WITH taken AS (DELETE … RETURNING …) */
        if (other != addition && other->node->statement == at->statement &&
            tree_get(other->node, "returningList"))
            return;
        bool saves = savers[other - job->writes.items];
        if (other->scratch)
            continue;
        if (marks_progress(job, addition, &read, &tables, other, saves)) {
            if (together)
                return;
            apart = apart ? apart : other;
        } else if (saves && !text_same(other->table, addition->table)) {
            /* The position may reach the addition as a parameter. */
            saved_together |= together;
            saver = saver ? saver : other;
        }
    }
    if (!apart && !saved_together)
        apart = saver;
    if (!apart)
        return;
    const struct statement *other = apart->node->statement;
    job_find(job, addition->relation, HAZARD_CRASH,
             SAY(job,
                 "This adds to %s.%s, but what has been added is recorded in %s in another commit (%s:%zu). "
                 "A crash between the two %s.",
                 addition->table, column, apart->table, other->file, other->line,
                 other->order > at->statement->order ? "adds the same rows again" : "loses those rows"),
             "Put both statements in one transaction.",
             SAY(job, "BEGIN;\n-- add to %s\n-- write %s\nCOMMIT;", addition->table, apart->table));
}

void check_additive_no_transaction(struct lint_job *job)
{
    if (job->request->project && job->request->project->never & ONLY(CRASH))
        return;
    const size_t *commits = number_commits(job);
    bool *savers = ARENA_ARRAY(job->arena, bool, job->writes.count + 1);
    LIST_EACH (write, &job->writes) {
        job->steps = 0;
        savers[write - job->writes.items] = saves_position(job, write->node);
    }
    LIST_EACH (write, &job->writes) {
        struct trees owners = {0};
        job->steps = 0;
        add_set_lists(job, write->node, &owners);
        LIST_EACH (owner, &owners) {
            const char *column = write->scratch ? NULL : added_column(job, write->node, *owner);
            if (column)
                judge(job, write, *owner, column, commits, savers);
        }
    }
}
