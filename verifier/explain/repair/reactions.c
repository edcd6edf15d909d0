/* Triggers and rules that a repair would set off. One may undo a write, or spread it to other tables, so only
 * those pass whose text shows that they do no more than check a row, or set columns that are not compared. */
#include "verifier/explain/repair/plan.h"
#include "verifier/sql/words.h"

/* Words that write, run other code, skip a row, or assign in some other way. */
#define ACTING_WORDS                                                                                         \
    "insert delete merge truncate execute perform call into alias for foreach get fetch ignore create "      \
    "alter drop notify copy refresh"
/* All that may stand before a parenthesis. */
#define HARMLESS_CALLS                                                                                       \
    "if elsif elseif when and or not in then else exists row select where from raise cast coalesce nullif "  \
    "ifnull greatest least abs round lower upper trim length concat md5 now current_timestamp "              \
    "localtimestamp clock_timestamp statement_timestamp transaction_timestamp timezone date_trunc extract "  \
    "sysdate utc_timestamp unix_timestamp date datetime strftime julianday unixepoch user current_user"
#define BEFORE_COMPARISONS "if elsif elseif when where and or not ( ="

struct tokens {
    LIST_FIELDS(struct sql_token);
};

struct trigger {
    const struct repair *repair;
    struct tokens tokens; /* ends with several SQL_END, so that one may look ahead */
    size_t body;          /* the first token after BEGIN, or NOT_FOUND */
    struct events events;
    bool is_after;
    struct strings watched; /* by UPDATE OF */
    struct strings assigned;
    bool updates_table;
};

static bool is_name(struct sql_token token)
{
    return token.kind == SQL_WORD || token.kind == SQL_NAME;
}

static const char *text_of(const struct trigger *trigger, struct sql_token token)
{
    return sql_unquote(trigger->repair->arena, token);
}

static bool is_among(const struct trigger *trigger, struct sql_token token, const char *words)
{
    if (token.kind != SQL_WORD && token.kind != SQL_SYMBOL)
        return false;
    return word_among(arena_copy(trigger->repair->arena, token.text, token.size), words);
}

static struct trigger read_trigger(const struct repair *repair, const char *definition)
{
    struct trigger trigger = {repair, .body = NOT_FOUND};
    for (size_t ends = 0; ends < 4;) {
        struct sql_token token = sql_next(repair->dialect, &definition);
        ends += token.kind == SQL_END;
        LIST_ADD(repair->arena, &trigger.tokens, token);
    }
    const struct sql_token *token = trigger.tokens.items;
    for (bool in_list = false; token->kind != SQL_END && !sql_is(*token, "on"); token++) {
        in_list &= !sql_is(*token, "or");
        if (in_list && is_name(*token))
            LIST_ADD(repair->arena, &trigger.watched, text_of(&trigger, *token));
        in_list |= sql_is(*token, "of");
        trigger.is_after |= sql_is(*token, "after");
        trigger.events.inserts |= sql_is(*token, "insert");
        trigger.events.updates |= sql_is(*token, "update");
        trigger.events.deletes |= sql_is(*token, "delete");
    }
    while (token->kind != SQL_END && !sql_is(*token, "begin"))
        token++;
    if (token->kind != SQL_END)
        trigger.body = (size_t)(token - trigger.tokens.items) + 1;
    return trigger;
}

/* SQLite's own number of a row. */
static bool is_rowid(const struct repair *repair, const char *name)
{
    return word_among(name, "rowid _rowid_") && !write_effects_column(&repair->table, name);
}

/* An integer primary key is another name for it. */
static bool stands_for_rowid(const struct repair *repair, const char *name)
{
    const struct written_column *column = write_effects_column(&repair->table, name);
    return column && (column->numbered || column->may_be_numbered);
}

static bool are_one_column(const struct repair *repair, const char *a, const char *b)
{
    if (is_rowid(repair, a))
        return is_rowid(repair, b) || stands_for_rowid(repair, b);
    return text_same_name(a, b) || (is_rowid(repair, b) && stands_for_rowid(repair, a));
}

static bool has_all(const struct strings *names, const struct strings *wanted)
{
    LIST_EACH (name, wanted)
        if (names_find(names, *name) == NOT_FOUND)
            return false;
    return wanted->count > 0;
}

static bool tell_rows_apart(const struct repair *repair, const struct strings *names)
{
    struct strings compared_key = {0};
    LIST_EACH (name, names)
        if (is_rowid(repair, *name))
            return true;
    LIST_EACH (key, &repair->table.unique_keys)
        if (has_all(names, key))
            return true;
    LIST_EACH (column, &repair->columns)
        if (column->in_key)
            LIST_ADD(repair->arena, &compared_key, column->declared->name);
    return has_all(names, &compared_key);
}

/* id = NEW.id, as one whole term of a condition. */
static bool equals_own_value(const struct trigger *trigger, const struct sql_token *token)
{
    if (!is_name(*token) || !sql_is(token[1], "=") || !is_among(trigger, token[2], "new old") ||
        !sql_is(token[3], ".") || !is_name(token[4]) || !is_among(trigger, token[5], "; and"))
        return false;
    return are_one_column(trigger->repair, text_of(trigger, *token), text_of(trigger, token[4]));
}

/* True if the condition holds a whole key to the row's own values, and no OR can take in more rows. */
static bool picks_own_row(const struct trigger *trigger, const struct sql_token *token)
{
    struct strings held = {0};
    for (int depth = 0; token->kind != SQL_END && !sql_is(*token, ";"); token++) {
        depth += sql_is(*token, "(") - sql_is(*token, ")");
        if (depth)
            continue;
        if (sql_is(*token, "or"))
            return false;
        if (is_among(trigger, token[-1], "where and") && equals_own_value(trigger, token))
            LIST_ADD(trigger->repair->arena, &held, text_of(trigger, *token));
    }
    return tell_rows_apart(trigger->repair, &held);
}

/* UPDATE t SET a = …, b = … WHERE id = NEW.id, which is how SQLite stamps a row. */
static bool read_own_update(struct trigger *trigger, const struct sql_token *token)
{
    if (!is_name(token[1]) || !text_same_name(text_of(trigger, token[1]), trigger->repair->table.name) ||
        !sql_is(token[2], "set"))
        return false;
    int depth = 0;
    trigger->updates_table = true;
    for (token += 2; token->kind != SQL_END && !sql_is(*token, ";"); token++) {
        depth += sql_is(*token, "(") - sql_is(*token, ")");
        if (!depth && sql_is(*token, "where"))
            return picks_own_row(trigger, token + 1);
        if (depth || !is_among(trigger, *token, "set ,"))
            continue;
        if (!is_name(token[1]))
            return false;
        LIST_ADD(trigger->repair->arena, &trigger->assigned, text_of(trigger, token[1]));
    }
    return false;
}

/* Before a write, any other result skips it or takes it back. */
static bool returns_its_row(const struct trigger *trigger, const struct sql_token *token, struct events fired)
{
    if (trigger->is_after)
        return true;
    if (!sql_is(token[2], ";"))
        return false;
    if (sql_is(token[1], "new"))
        return !fired.deletes;
    return sql_is(token[1], "old") && !fired.inserts && !fired.updates;
}

/* False if the token does what cannot be followed. */
static bool follow(struct trigger *trigger, const struct sql_token *token, struct events fired)
{
    if (is_among(trigger, *token, ACTING_WORDS))
        return false;
    if (sql_is(*token, "update"))
        return read_own_update(trigger, token);
    if (sql_is(*token, "return"))
        return returns_its_row(trigger, token, fired);
    if (sql_is(*token, "replace") || (is_name(*token) && sql_is(token[1], "(")))
        return is_among(trigger, *token, HARMLESS_CALLS);
    if (!is_name(*token) || !text_same_name(text_of(trigger, *token), "new") ||
        is_among(trigger, token[-1], BEFORE_COMPARISONS))
        return true;
    if (!sql_is(token[1], "."))
        return !is_among(trigger, token[1], "= :");
    if (is_among(trigger, token[3], "= : [ ."))
        LIST_ADD(trigger->repair->arena, &trigger->assigned, text_of(trigger, token[2]));
    return true;
}

static bool can_be_followed(struct trigger *trigger, struct events fired)
{
    if (trigger->body == NOT_FOUND)
        return false;
    for (const struct sql_token *token = &trigger->tokens.items[trigger->body]; token->kind != SQL_END;
         token++)
        if (!follow(trigger, token, fired))
            return false;
    return true;
}

/* The first that is compared, or that other rows refer to; or NULL. */
static const char *overwritten_column(const struct trigger *trigger)
{
    LIST_EACH (name, &trigger->assigned) {
        const struct repair_column *column = repair_find_column(trigger->repair, *name);
        if (column && column->compared != NOT_FOUND)
            return *name;
        LIST_EACH (child, &trigger->repair->table.children)
            if (names_find(&child->columns, *name) != NOT_FOUND)
                return *name;
    }
    return NULL;
}

static bool watches_update(const struct trigger *trigger)
{
    LIST_EACH (name, &trigger->watched) {
        const struct repair_column *column = repair_find_column(trigger->repair, *name);
        if (!column || column->updated || column->declared->generated)
            return true;
    }
    return !trigger->watched.count;
}

static int check_trigger(struct repair *repair, const struct reaction *reaction, struct trigger *trigger,
                         struct events fired, struct error *err)
{
    const char *kind = reaction->kind, *name = reaction->name;
    bool followed = can_be_followed(trigger, fired);
    const char *overwritten = overwritten_column(trigger);
    if (repair_trusts(repair, name)) {
        repair_warn(repair, "the repair sets off the %s %s, which is trusted", kind, name);
        return 0;
    }
    if (followed && !overwritten) {
        const char *assigned = strings_join(repair->arena, &trigger->assigned, ", ");
        if (*assigned)
            repair_warn(repair, "the trigger %s sets %s in the rows that the repair writes", name, assigned);
        else
            repair_warn(repair, "the trigger %s checks the rows that the repair writes, and may stop it",
                        name);
        return 0;
    }
    if (followed)
        error_set(err, NULL, "the trigger %s sets %s, so the engine could undo the repair", name,
                  overwritten);
    else
        error_set(
            err, NULL,
            "it would set off the %s %s, which could undo a write, or spread it to other rows or tables",
            kind, name);
    error_hint(err,
               "If what it does is right for a repair too, add --trust %s. Otherwise disable or drop it "
               "until the repair has run.",
               text_for_shell(repair->arena, name));
    return -1;
}

/* Sets *nested if a trigger updates the table in its turn. */
static int check_fired(struct repair *repair, bool *nested, struct error *err)
{
    struct events own = repair_events(repair);
    repair->triggers_seen = 0;
    LIST_EACH (reaction, &repair->table.reactions) {
        struct trigger trigger = read_trigger(repair, reaction->definition);
        bool is_updated = *nested || (own.updates && watches_update(&trigger));
        struct events fired = {trigger.events.inserts && own.inserts, trigger.events.updates && is_updated,
                               trigger.events.deletes && own.deletes};
        if (!fired.inserts && !fired.updates && !fired.deletes)
            continue;
        repair->triggers_seen++;
        if (check_trigger(repair, reaction, &trigger, fired, err) != 0)
            return -1;
        *nested |= trigger.updates_table;
    }
    return 0;
}

int repair_check_reactions(struct repair *repair, struct error *err)
{
    bool nested = false;
    if (check_fired(repair, &nested, err) != 0)
        return -1;
    return nested ? check_fired(repair, &nested, err) : 0;
}
