#include "verifier/sql/hints.h"

#include <stdlib.h>

#define MOST_SPANS 8
/* Ten years and more are what people write for "always". */
#define LONGEST_DOUBTFUL_SPAN (8 * 366 * DAY)
/* A longer write in the setup holds data rather than settings. */
#define LONGEST_SETTING 200

struct scan {
    struct sql_hints *hints;
    enum sql_origin origin;
    const char *rest;
    struct sql_token previous;
    const char *column; /* that the next literal belongs to */
    bool compared, in_nullif;
    bool saw_clock;
    bool in_setting;          /* a short INSERT of the setup */
    int depth;                /* in parentheses */
    struct sql_token defined; /* the column whose definition this would be, in a CREATE or ALTER TABLE */
};

static bool is_asked_about(const struct sql_hints *hints, const char *name)
{
    LIST_EACH (column, &hints->columns)
        if (text_same_name(*column, name))
            return true;
    return false;
}

static void note_possible_span(struct sql_hints *hints, int64_t span)
{
    if (span <= LONGEST_SPAN)
        hints->longest_span = MAX_OF(hints->longest_span, span);
    else if (span <= LONGEST_DOUBTFUL_SPAN)
        hints->doubtful_span = MAX_OF(hints->doubtful_span, span);
}

static void add_span(struct sql_hints *hints, int64_t span)
{
    note_possible_span(hints, span);
    LIST_EACH (known, &hints->spans)
        if (*known == span)
            return;
    if (span > 0 && span <= LONGEST_SPAN && hints->spans.count < MOST_SPANS)
        LIST_ADD(hints->arena, &hints->spans, span);
}

/* "30 minutes", "-3 days" */
static void find_span_in_text(struct sql_hints *hints, const char *text)
{
    static const struct {
        const char *word;
        int64_t micros;
    } units[] = {{"sec", SECOND},   {"min", MINUTE},   {"hour", HOUR},     {"day", DAY},
                 {"week", 7 * DAY}, {"mon", 31 * DAY}, {"year", 366 * DAY}};
    enum { LARGEST_AMOUNT = 100000 };
    char *unit;
    long amount = strtol(text, &unit, 10);
    if (amount <= -LARGEST_AMOUNT || amount >= LARGEST_AMOUNT || *unit != ' ')
        return;
    for (size_t i = 0; i < COUNT_OF(units); i++)
        if (text_mentions(unit, units[i].word))
            add_span(hints, labs(amount) * units[i].micros);
}

/* A bare number may count seconds or days. */
static void find_span_in_number(const struct scan *scan, long number)
{
    static const char *const before_days[] = {"+", "-", "<", ">", "=", "*", "interval", "and", NULL};
    bool may_be_days = number > 1 && number <= LONGEST_SPAN / DAY;
    if (number % 60 == 0 && number <= 7 * DAY / SECOND)
        add_span(scan->hints, number * SECOND);
    else if (may_be_days && sql_is(scan->previous, "-"))
        add_span(scan->hints, number * DAY);
    if (may_be_days && scan->in_setting)
        scan->hints->doubtful_span = MAX_OF(scan->hints->doubtful_span, number * DAY);
    if (scan->origin == IN_SETUP && !scan->saw_clock)
        return;
    if (may_be_days && sql_is_any(scan->previous, before_days))
        note_possible_span(scan->hints, number * DAY);
    if (number > 0 && number <= LONGEST_SPAN / SECOND && number % (DAY / SECOND) == 0)
        note_possible_span(scan->hints, number * SECOND);
}

/* Every other script passes the lower ones. */
static void note_cutoff(size_t *highest, long number)
{
    enum { LEAST = 5, MOST = 100 };
    if (number >= LEAST && number <= MOST)
        *highest = MAX_OF(*highest, (size_t)number);
}

static bool tidies_text(struct sql_token name, enum literal_use *how)
{
    static const char *const folds[] = {"lower", "upper", "lcase", "ucase", "initcap", NULL};
    static const char *const trims[] = {"trim", "btrim", "ltrim", NULL};
    if (sql_is_any(name, folds))
        *how = LITERAL_FOLDED;
    else if (sql_is_any(name, trims))
        *how = LITERAL_LEFT_TRIMMED;
    else if (sql_is(name, "rtrim"))
        *how = LITERAL_RIGHT_TRIMMED;
    else
        return false;
    return true;
}

/* Notes the columns in the arguments of a function that tidies text. */
static void find_tidied(const struct scan *scan, struct sql_token name)
{
    enum { MOST_TOKENS = 24 };
    struct sql_hints *hints = scan->hints;
    struct literal tidied = {0};
    const char *rest = scan->rest;
    if (!tidies_text(name, &tidied.use) || !sql_is(sql_next(hints->dialect, &rest), "("))
        return;
    for (int depth = 1, left = MOST_TOKENS; depth && left; left--) {
        struct sql_token token = sql_next(hints->dialect, &rest);
        depth += sql_is(token, "(") - sql_is(token, ")");
        if (token.kind != SQL_WORD && token.kind != SQL_NAME)
            continue;
        tidied.column = sql_unquote(hints->arena, token);
        if (is_asked_about(hints, tidied.column))
            LIST_ADD(hints->arena, &hints->literals, tidied);
    }
}

/* Notes a comparison of the bare column with zero. */
static void find_sign_test(const struct scan *scan)
{
    struct sql_hints *hints = scan->hints;
    const char *rest = scan->rest;
    char sign[3] = "";
    struct sql_token token = sql_next(hints->dialect, &rest);
    for (size_t i = 0; i < 2 && token.kind == SQL_SYMBOL && strchr("<>=!", *token.text); i++) {
        sign[i] = *token.text;
        token = sql_next(hints->dialect, &rest);
    }
    if (!*sign || token.kind != SQL_NUMBER || strspn(token.text, "0.") < token.size)
        return;
    bool parts_negative = text_same(sign, "<") || text_same(sign, ">=");
    LIST_ADD(hints->arena, &hints->literals,
             (struct literal){.column = scan->column,
                              .origin = scan->origin,
                              .use = parts_negative ? LITERAL_PARTS_NEGATIVE : LITERAL_PARTS_ZERO});
}

/* SQLite's date functions take the present if they are given no time. */
static bool is_call_without_time(const struct scan *scan, struct sql_token name)
{
    static const char *const functions[] = {"date", "datetime", "time", "julianday", "strftime", NULL};
    const struct dialect *dialect = scan->hints->dialect;
    const char *rest = scan->rest;
    if (!sql_is_any(name, functions) || !sql_is(sql_next(dialect, &rest), "("))
        return false;
    if (sql_is(name, "strftime"))
        sql_next(dialect, &rest);
    return sql_is(sql_next(dialect, &rest), ")");
}

static bool names_the_present(const struct scan *scan, struct sql_token token)
{
    static const char *const words[] = {"now",
                                        "current_date",
                                        "current_time",
                                        "current_timestamp",
                                        "localtimestamp",
                                        "localtime",
                                        "timeofday",
                                        "clock_timestamp",
                                        "statement_timestamp",
                                        "transaction_timestamp",
                                        "curdate",
                                        "sysdate",
                                        "getdate",
                                        "utc_timestamp",
                                        "utc_date",
                                        "unixepoch",
                                        "unix_timestamp",
                                        "run_started_at",
                                        NULL};
    static const char *const texts[] = {"'now'", "'today'", "'yesterday'", "'tomorrow'", "\"now\""};
    const char *rest = scan->rest;
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        if (text_is_word(token.text, token.size, texts[i]))
            return true;
    if (sql_is(token, "age"))
        return sql_is(sql_next(scan->hints->dialect, &rest), "(");
    return sql_is_any(token, words) || is_call_without_time(scan, token);
}

/* A string may be SQL that a routine runs. */
static bool quotes_the_present(const char *text)
{
    static const char *const parts[] = {"now()", "'now'", "current_date", "current_timestamp",
                                        "localtimestamp"};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (text_mentions(text, parts[i]))
            return true;
    return false;
}

static void take_literal(struct scan *scan, struct sql_token token)
{
    static const char *const likes[] = {"like", "ilike", NULL};
    static const char *const limits[] = {"limit", "first", "rows", NULL};
    struct sql_hints *hints = scan->hints;
    struct literal literal = {scan->column, value_of_text(sql_unquote(hints->arena, token)), scan->origin};
    long number = 0;
    if (token.kind == SQL_NUMBER) {
        literal.value.kind = VALUE_NUMBER;
        number = strtol(literal.value.data, NULL, 10);
    }
    bool stands_for_null = scan->in_nullif && !literal.value.size && sql_is(scan->previous, ",");
    literal.use = sql_is_any(scan->previous, likes) ? LITERAL_PATTERN : LITERAL_COMPARED;
    if (literal.use == LITERAL_PATTERN || scan->compared || stands_for_null)
        LIST_ADD(hints->arena, &hints->literals, literal);
    if (scan->compared || sql_is_any(scan->previous, limits))
        note_cutoff(&hints->cutoffs[scan->origin], number);
    scan->in_nullif = false;
    scan->saw_clock |= quotes_the_present(literal.value.data);
    find_span_in_text(hints, literal.value.data);
    find_span_in_number(scan, number);
}

static void take_routine_body(const struct scan *scan, struct sql_token token)
{
    size_t tag = strcspn(token.text + 1, "$") + 2;
    const char *body =
        arena_copy(scan->hints->arena, token.text + tag, token.size - MIN_OF(token.size, 2 * tag));
    sql_hints_add(scan->hints, body, scan->origin == IN_SETUP ? IN_JOB : scan->origin);
}

static void take_word(struct scan *scan, struct sql_token token)
{
    static const char *const comparisons[] = {"=", "<", ">", "in", "is", "between", "when", NULL};
    /* What may stand between a column and its literals. */
    static const char *const joiners[] = {
        "(",       ")",       "[",    ",",         "::",          "not", "any",  "array", "text", "character",
        "varying", "numeric", "date", "timestamp", "timestamptz", "!",   "like", "ilike", NULL};
    static const char *const defaults[] = {"coalesce", "ifnull", NULL};
    const char *name = token.kind == SQL_SYMBOL ? NULL : sql_unquote(scan->hints->arena, token);
    if (sql_is_any(token, comparisons)) {
        scan->compared = true;
    } else if (name && is_asked_about(scan->hints, name)) {
        scan->column = name;
        scan->compared = false;
        find_sign_test(scan);
    } else if (!sql_is_any(token, joiners) && !sql_is(scan->previous, "::")) {
        scan->in_nullif = sql_is(token, "nullif") || (scan->in_nullif && !sql_is_any(token, defaults));
        scan->column = NULL;
        scan->compared = false;
    }
}

/* In the setup, the clock is read at once by a write, later by a view or a trigger, and for others by a
 * column's default. */
static void note_clock_in_setup(struct sql_hints *hints, const char *statement)
{
    struct sql_token first = sql_next(hints->dialect, &statement);
    bool defines_table = sql_is(sql_next(hints->dialect, &statement), "table");
    if (!sql_is(first, "create") && !sql_is(first, "alter"))
        hints->setup_stores_clock = true;
    else if (!defines_table)
        hints->reads_clock = true;
    else
        hints->setup_stores_clock |= text_mentions(statement, "select");
}

static void note_clock(struct scan *scan, struct sql_token token)
{
    static const char *const before_column[] = {"(", ",", NULL}, *const before_altered[] = {"column", "add",
                                                                                            "alter", NULL};
    struct sql_hints *hints = scan->hints;
    if ((scan->depth == 1 && sql_is_any(scan->previous, before_column)) ||
        (scan->depth == 0 && sql_is_any(scan->previous, before_altered)))
        scan->defined = token;
    scan->depth += sql_is(token, "(") - sql_is(token, ")");
    if (!names_the_present(scan, token))
        return;
    scan->saw_clock = true;
    if (scan->origin == IN_SETUP && scan->defined.size)
        strings_add_once(hints->arena, &hints->clock_defaults, sql_unquote(hints->arena, scan->defined));
}

void sql_hints_add(struct sql_hints *hints, const char *sql, enum sql_origin origin)
{
    static const char *const side_effects[] = {"trigger", "rule", "cascade", NULL};
    struct scan scan = {.hints = hints, .origin = origin, .rest = sql};
    scan.in_setting = origin == IN_SETUP && strlen(sql) <= LONGEST_SETTING &&
                      sql_is(sql_next(hints->dialect, &(const char *){sql}), "insert");
    for (struct sql_token token; (token = sql_next(hints->dialect, &scan.rest)).kind != SQL_END;
         scan.previous = token) {
        note_clock(&scan, token);
        hints->has_triggers |= sql_is_any(token, side_effects);
        hints->names_row_id |= sql_is(token, "rowid");
        find_tidied(&scan, token);
        if (token.kind == SQL_STRING && *token.text == '$')
            take_routine_body(&scan, token);
        else if (token.kind == SQL_STRING || token.kind == SQL_NUMBER)
            take_literal(&scan, token);
        else
            take_word(&scan, token);
    }
    if (scan.saw_clock && origin == IN_SETUP)
        note_clock_in_setup(hints, sql);
    else
        hints->reads_clock |= scan.saw_clock;
}
