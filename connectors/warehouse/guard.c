#include "connectors/warehouse/guard.h"

#include "common/base/text.h"
#include "connectors/scratch_name.h"
#include "connectors/warehouse/names.h"

#define HOW_TO_STAY_INSIDE                                                                                   \
    "Name the tables that it writes without a schema, or in a schema whose name starts with " SCRATCH_NAME   \
    "_."
#define HOW_TO_CONSENT                                                                                       \
    "If it writes only to the scratch schemas, say so in the project file with consent: [routines]."
#define CHANGES_ROWS "insert replace update delete merge"

struct guard {
    const struct guard_rules *rules;
    struct words words;
    struct strings targets; /* of the changes to rows */
    bool is_routine;        /* it has consent, so the rest is not read */
    struct error *err;
};

static bool is(const struct guard *guard, size_t at, const char *choices)
{
    return word_is(&guard->words, at, choices);
}

static size_t past(const struct guard *guard, size_t at, const char *choices)
{
    while (is(guard, at, choices))
        at++;
    return at;
}

static int refuse_outside(const struct guard *guard, const char *name)
{
    return FAIL(guard->err, HOW_TO_STAY_INSIDE,
                "it may write to %s, which is not in this test's scratch schemas", *name ? name : "a table");
}

static int refuse_word(const struct guard *guard, size_t at, const char *why)
{
    struct sql_token word = word_at(&guard->words, at);
    return FAIL(guard->err, "Leave it out of the SQL that is tested.",
                "%.*s is refused in a warehouse, since %s", (int)MIN_OF(word.size, 40), word.text, why);
}

static int check_routine(const struct guard *guard, const char *what)
{
    return guard->rules->allows_routines
               ? 0
               : FAIL(guard->err, HOW_TO_CONSENT, "%s, and Lockstep cannot see what that writes", what);
}

static int check_whole_routine(struct guard *guard, const char *what)
{
    guard->is_routine = true;
    return check_routine(guard, what);
}

static int check_target(struct guard *guard, size_t at)
{
    struct dotted_name name = name_at(&guard->words, at);
    if (!name_is_inside(&guard->words, &name) || is(guard, at, "outfile dumpfile directory local"))
        return refuse_outside(guard, name.text);
    LIST_ADD(guard->words.arena, &guard->targets, name.parts.items[name.parts.count - 1]);
    return 0;
}

/* The first of these words that is not in parentheses, or the end of those that `at` is in. */
static size_t find_at_level(const struct guard *guard, size_t at, const char *choices)
{
    for (; at < guard->words.count && !is(guard, at, ")"); at++) {
        if (is(guard, at, choices) && !is(guard, at - 1, "."))
            break;
        if (is(guard, at, "("))
            at = words_closing(&guard->words, at);
    }
    return at;
}

/* Some engines let these write every table that they join, so where writes spread, all of those must be
 * inside. */
static int check_update_or_delete(struct guard *guard, size_t verb)
{
    size_t first = past(guard, verb + 1, "low_priority quick ignore from only");
    size_t end = find_at_level(guard, first, is(guard, verb, "update") ? "set" : "where");
    if (!guard->rules->writes_spread)
        return check_target(guard, first);
    const char *outside = table_outside(&guard->words, first, end, SKIP_SUBQUERIES);
    return outside ? refuse_outside(guard, outside) : 0;
}

/* These words also name functions and columns, and parts of other statements. */
static bool starts_change(const struct guard *guard, size_t at)
{
    if (!is(guard, at, CHANGES_ROWS) || is(guard, at - 1, "then key do for on or as ."))
        return false;
    return at == 0 || !is(guard, at + 1, "(") || is(guard, at, "update delete");
}

static int check_change(struct guard *guard, size_t verb)
{
    if (is(guard, verb, "update delete"))
        return check_update_or_delete(guard, verb);
    size_t at = past(guard, verb + 1, "low_priority high_priority delayed ignore overwrite table");
    return is(guard, at, "into all first") ? 0 : check_target(guard, at); /* each INTO is checked by itself */
}

static int check_call(const struct guard *guard, size_t at)
{
    struct dotted_name name = name_at(&guard->words, at);
    if (!name.parts.count || is(guard, at - 1, "."))
        return 0;
    const char *last = name.parts.items[name.parts.count - 1];
    bool is_sequence = (name.parts.count > 2 && text_same_name(last, "nextval")) ||
                       is(guard, at - 2, "nextval setval") ||
                       (is(guard, at - 2, "value") && is(guard, at - 1, "for"));
    if (is_sequence && name.parts.count > 1 && !is_scratch_name(name.parts.items[0]))
        return refuse_outside(guard, name.text);
    /* BigQuery keeps some of its own functions under these. */
    bool is_built_in = name.parts.count == 2 && is(guard, at, "safe net hll_count aead keys");
    bool is_foreign =
        name.parts.count > 1 && !is_built_in && !is_scratch_name(name.parts.items[name.parts.count - 2]);
    bool hides_schema = strchr(last, '.') || strncasecmp(last, "system$", strlen("system$")) == 0;
    if (is(guard, name.end, "(") && (is_foreign || hides_schema))
        return check_routine(guard, arena_printf(guard->words.arena, "it calls %s", name.text));
    return 0;
}

/* Snowflake also chains statements with ->>. Where that is an operator of JSON, a string follows it. */
static bool ends_statement(const struct guard *guard, size_t at)
{
    if (is(guard, at, ";"))
        return at + 1 < guard->words.count;
    return text_starts(word_at(&guard->words, at).text, "->>") &&
           word_at(&guard->words, at + strlen("->>")).kind == SQL_WORD;
}

/* Snowflake's WITH name AS PROCEDURE (…) … CALL name(…) starts as a query does. */
static bool defines_inline_procedure(const struct guard *guard, size_t at)
{
    return is(guard, at, "as") && is(guard, at + 1, "procedure") && is(guard, at + 2, "(");
}

/* A change may stand inside a query or a definition, so this looks at every word. */
static int check_throughout(struct guard *guard)
{
    for (size_t at = 0; at < guard->words.count; at++) {
        int status = 0;
        if (ends_statement(guard, at))
            status = check_routine(guard, "it holds several statements");
        else if (defines_inline_procedure(guard, at))
            status = check_routine(guard, "it defines a routine");
        else if (starts_change(guard, at))
            status = check_change(guard, at);
        else if (is(guard, at, "into") && !is(guard, at + 1, "@") && !is(guard, at + 2, "buckets"))
            status = check_target(guard, past(guard, at + 1, "table"));
        else if (is(guard, at, "references") && !is(guard, at - 1, "."))
            status = check_target(guard, at + 1);
        if (status != 0 || check_call(guard, at) != 0)
            return -1;
    }
    return 0;
}

/* Dropping a table that lies on production's files would delete them. */
static int check_storage(const struct guard *guard, size_t from, size_t to)
{
    static const char places[] =
        "location external_location data_location base_location path directory uris "
        "storage_uri storage_schema external_volume connection union extra_properties";
    for (size_t at = from; at < to; at++) {
        struct sql_token token = word_at(&guard->words, at);
        const char *word = sql_unquote(guard->words.arena, token);
        struct words unquoted = words_of(guard->rules->dialect, word, guard->words.arena);
        bool is_set = is(guard, at + 1, "=") || word_at(&guard->words, at + 1).kind == SQL_STRING;
        size_t value = past(guard, at + 1, "=");
        if (is_set &&
            (word_is(&unquoted, 0, places) || (token.kind == SQL_STRING && text_mentions(word, "path"))))
            return refuse_word(guard, at, "it chooses where the table's files lie");
        if (is(guard, at, "engine") && is_set && !is(guard, value, "innodb myisam aria memory"))
            return refuse_word(guard, value, "such a table may stand for another");
        if (is(guard, at, "using") && !is(guard, at + 1, "delta iceberg parquet btree hash template ("))
            return refuse_word(guard, at + 1, "such a table may stand for another");
    }
    return 0;
}

/* In these, any name with a dot is a table's. */
static int check_every_name(const struct guard *guard, size_t from)
{
    for (size_t at = from; at < guard->words.count; at++) {
        struct dotted_name name = name_at(&guard->words, at);
        bool is_qualified = name.parts.count > 1 || (name.parts.count && strchr(name.parts.items[0], '.'));
        if (is(guard, at, ".") || (is(guard, at, "identifier") && is(guard, at + 1, "(")))
            return refuse_outside(guard, name_at(&guard->words, at - is(guard, at, ".")).text);
        if (is_qualified && (!name_is_inside(&guard->words, &name) || is(guard, at - 1, "-")))
            return refuse_outside(guard, name.text);
        at = MAX_OF(at + 1, name.end) - 1;
    }
    return check_storage(guard, from, guard->words.count);
}

static int check_schema(const struct guard *guard, size_t at)
{
    struct dotted_name name = name_at(&guard->words, at);
    if (name.parts.count != 1 || !is_scratch_name(name.parts.items[0]))
        return FAIL(guard->err, "Call it " SCRATCH_NAME "_ and a name of your own.",
                    "%s is not one of this test's scratch schemas", name.text);
    size_t end = past(guard, name.end, "cascade restrict ;");
    return end == guard->words.count ? 0
                                     : refuse_word(guard, end, "it may choose where the schema's files lie");
}

static int check_creation(struct guard *guard, size_t kind, size_t at)
{
    struct dotted_name name = name_at(&guard->words, at);
    if (is(guard, kind, "index"))
        return check_every_name(guard, at);
    if (!name_is_inside(&guard->words, &name))
        return refuse_outside(guard, name.text);
    size_t query = find_at_level(guard, name.end, "as select");
    /* A write to a view goes through to the tables that it reads. */
    const char *outside =
        is(guard, kind, "view") && guard->rules->writes_spread
            ? table_outside(&guard->words, past(guard, query, "as"), guard->words.count, READ_SUBQUERIES)
            : NULL;
    return outside ? refuse_outside(guard, outside) : check_storage(guard, name.end, query);
}

/* CREATE, ALTER or DROP. */
static int check_definition(struct guard *guard)
{
    size_t kind =
        past(guard, 1, "or replace temp temporary transient global local unique materialized secure");
    size_t at = past(guard, kind + 1, "if not exists");
    if (is(guard, kind, "procedure function"))
        return check_target(guard, at) == 0 ? check_whole_routine(guard, "it defines a routine") : -1;
    if (is(guard, kind, "schema database") && !is(guard, 0, "alter"))
        return check_schema(guard, at);
    if (!is(guard, kind, "table view index sequence"))
        return refuse_word(guard, kind,
                           "only tables, views, indexes, sequences and routines can be kept apart there");
    if (is(guard, 0, "create"))
        return check_creation(guard, kind, at);
    if (check_target(guard, at) != 0)
        return -1;
    size_t action = find_at_level(guard, at + 1, "execute");
    if (is(guard, action, "execute") && !is(guard, action + 1, "optimize expire_snapshots"))
        return refuse_word(guard, action + 1, "it may reach other files");
    return check_every_name(guard, at);
}

static bool controls_transaction(const struct guard *guard)
{
    if (is(guard, 0, "begin"))
        return past(guard, 1, "work transaction ;") == guard->words.count;
    return is(guard, 0, "commit rollback savepoint release") ||
           (is(guard, 0, "start") && is(guard, 1, "transaction"));
}

static bool sets_only_own_variables(const struct guard *guard)
{
    for (size_t at = 0; at < guard->words.count; at = find_at_level(guard, at + 1, ", )"))
        if (!is(guard, at + 1, "@") || is(guard, at + 2, "@"))
            return false;
    return true;
}

static int check_form(struct guard *guard)
{
    if (is(guard, 0, "select with values table ( " CHANGES_ROWS) ||
        (is(guard, 0, "set") && sets_only_own_variables(guard)))
        return 0;
    if (is(guard, 0, "create alter drop"))
        return check_definition(guard);
    if (is(guard, 0, "truncate rename analyze comment refresh optimize"))
        return is(guard, 1, "user database schema") || is(guard, 2, "database schema warehouse role user")
                   ? refuse_word(guard, 0, "it is not about a table")
                   : check_every_name(guard, 1);
    if (controls_transaction(guard))
        return guard->rules->has_transactions ? 0
                                              : refuse_word(guard, 0, "each statement there stands alone");
    if (is(guard, 0, "call do execute prepare deallocate declare begin if while loop repeat for"))
        return check_whole_routine(guard, "it runs a routine or a block");
    return refuse_word(guard, 0, "it cannot be shown to keep to the scratch schemas");
}

int guard_check(const struct guard_rules *rules, const char *sql, struct arena *arena,
                struct statement_footprint *out, struct error *err)
{
    struct guard guard = {rules, words_of(rules->dialect, sql, arena), .err = err};
    *out = (struct statement_footprint){.writes = true};
    if (rules->dialect->syntax.executable_comments && (strstr(sql, "/*!") || strstr(sql, "/*M!")))
        return FAIL(err, "Write it without the comment.",
                    "a comment that the engine may run is refused in a warehouse");
    if (guard.words.count && check_form(&guard) != 0)
        return -1;
    if (!guard.is_routine && check_throughout(&guard) != 0)
        return -1;
    if (rules->allows_routines || rules->writes_spread) /* then more may change than it names */
        return 0;
    out->writes = guard.targets.count || !is(&guard, 0, "select with values table (");
    if (guard.targets.count == 1 && is(&guard, 0, CHANGES_ROWS))
        out->only_table = guard.targets.items[0];
    return 0;
}
