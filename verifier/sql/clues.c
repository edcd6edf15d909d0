#include "verifier/sql/clues.h"

#include "common/values/datetime.h"
#include "verifier/sql/statements.h"
#include "verifier/sql/tokens.h"

#include <stdlib.h>

#define MOST_CLUES_OF_A_KIND 200
#define MOST_ZONES 4
#define LONGEST_CUT 4000
#define TOKENS_BEFORE 14
#define TOKENS_AFTER 4
/* A smaller number is passed by any history. */
#define LEAST_DOUBTFUL_COUNT 6
/* A longer write in the setup holds data rather than settings. */
#define LONGEST_SETTING 200

struct scan {
    struct sql_clues *clues;
    LIST_FIELDS(struct sql_token);
    bool in_job, in_rebuild;
};

static struct sql_token token_at(const struct scan *scan, size_t index)
{
    return index < scan->count ? scan->items[index] : (struct sql_token){SQL_END, "", 0};
}

static struct strings neighbours_of(const struct scan *scan, size_t index, size_t after)
{
    struct strings names = {0};
    for (size_t i = index - MIN_OF(index, TOKENS_BEFORE); i <= index + after; i++) {
        struct sql_token token = token_at(scan, i);
        if (i != index && (token_is_name(token) || token.kind == SQL_STRING))
            LIST_ADD(scan->clues->arena, &names, sql_unquote(scan->clues->arena, token));
    }
    return names;
}

/* As a factor is, or the value of a CASE. */
static bool is_plainly_no_count(const struct scan *scan, size_t index)
{
    struct sql_token before = token_at(scan, index - 1), after = token_at(scan, index + 1);
    return token_among(before, "* / interval then else") || token_among(after, "* /");
}

static struct row_count *count_of_size(struct sql_clues *clues, size_t size)
{
    LIST_EACH (known, &clues->counts)
        if (known->size == size)
            return known;
    LIST_ADD(clues->arena, &clues->counts, (struct row_count){size});
    return &clues->counts.items[clues->counts.count - 1];
}

static void note_count(const struct scan *scan, size_t index, const char *text)
{
    struct sql_clues *clues = scan->clues;
    size_t size = strtoul(text, NULL, 10);
    bool is_limit = token_among(token_at(scan, index - 1), "limit first next top offset");
    if (strchr(text, '.') || size < (is_limit ? 2 : LEAST_DOUBTFUL_COUNT))
        return;
    struct row_count *count = count_of_size(clues, size);
    count->is_limit |= is_limit;
    count->in_job |= scan->in_job && !is_plainly_no_count(scan, index);
    count->in_rebuild |= scan->in_rebuild;
}

/* The word before the innermost parenthesis that is open at `index`. */
static struct sql_token function_around(const struct scan *scan, size_t index)
{
    for (int depth = 0; index--;) {
        depth += sql_is(scan->items[index], ")") - sql_is(scan->items[index], "(");
        if (depth < 0)
            break;
    }
    return token_at(scan, index - 1);
}

static void note_number(const struct scan *scan, size_t index)
{
    struct sql_clues *clues = scan->clues;
    const char *text = sql_unquote(clues->arena, scan->items[index]);
    struct strings neighbours = neighbours_of(scan, index, TOKENS_AFTER);
    bool is_length = token_among(function_around(scan, index), "substr substring left varchar char varying");
    size_t size = strtoul(text, NULL, 10);
    if (is_length && scan->in_job && size <= LONGEST_CUT)
        clues->longest_cut = MAX_OF(clues->longest_cut, size);
    if (!is_length && (scan->in_job || scan->in_rebuild))
        note_count(scan, index, text);
    LIST_EACH (known, &clues->numbers) {
        if (text_same(known->text, text)) {
            strings_add_copies(clues->arena, &known->neighbours, &neighbours);
            return;
        }
    }
    if (clues->numbers.count < MOST_CLUES_OF_A_KIND)
        LIST_ADD(clues->arena, &clues->numbers, (struct named_number){text, neighbours});
}

static void add_instant(struct arena *arena, struct instants *instants, int64_t instant)
{
    LIST_EACH (known, instants)
        if (*known == instant)
            return;
    if (instants->count < MOST_CLUES_OF_A_KIND)
        LIST_ADD(arena, instants, instant);
}

void sql_clues_add_calendar(struct sql_clues *clues, const char *text)
{
    struct arena *arena = clues->arena;
    const char *month_and_day = text + (*text == '-');
    struct timestamp time;
    int64_t instant;
    if (instant_parse(text, &instant))
        add_instant(arena, &clues->dates, instant);
    else if (time_parse(text, strlen(text), &time))
        add_instant(arena, &clues->times_of_day, timestamp_micros(&time));
    else if (strlen(month_and_day) == strlen("04-06") &&
             instant_parse(arena_printf(arena, "2000-%s", month_and_day), &instant))
        add_instant(arena, &clues->days_of_year, instant);
    else if (is_letter(*text) && strchr(text, '/') && clues->zones.count < MOST_ZONES &&
             clock_zone_exists(text))
        strings_add_once(arena, &clues->zones, text);
}

static void note_text(const struct scan *scan, size_t index)
{
    struct sql_clues *clues = scan->clues;
    const char *text = sql_unquote(clues->arena, scan->items[index]);
    sql_clues_add_calendar(clues, text);
    if (clues->texts.count < MOST_CLUES_OF_A_KIND)
        LIST_ADD(clues->arena, &clues->texts, (struct named_text){text, neighbours_of(scan, index, 0)});
}

/* The name at `index`, and the column that an operator after it leads to, as in a.x <= b.y. */
static void note_comparison(const struct scan *scan, size_t index)
{
    struct sql_clues *clues = scan->clues;
    size_t other = index + 1;
    while (token_among(token_at(scan, other), "= < > between"))
        other++;
    while (other > index + 1 && sql_is(token_at(scan, other + 1), "."))
        other += 2;
    if (other == index + 1 || !token_is_name(token_at(scan, other)))
        return;
    struct name_pair pair = {sql_unquote(clues->arena, scan->items[index]),
                             sql_unquote(clues->arena, scan->items[other])};
    if (!sql_clues_compare(clues, pair.first, pair.second))
        LIST_ADD(clues->arena, &clues->compared, pair);
}

bool sql_clues_compare(const struct sql_clues *clues, const char *one, const char *other)
{
    LIST_EACH (pair, &clues->compared)
        if ((text_same_name(pair->first, one) && text_same_name(pair->second, other)) ||
            (text_same_name(pair->first, other) && text_same_name(pair->second, one)))
            return true;
    return false;
}

static bool is_compared(const struct sql_clues *clues, const char *column)
{
    LIST_EACH (pair, &clues->compared)
        if (text_same_name(pair->first, column) != text_same_name(pair->second, column))
            return true;
    return false;
}

void sql_clues_add_setting(struct sql_clues *clues, const char *column, const struct value *value)
{
    char *rest;
    size_t size = strtoul(value->data, &rest, 10);
    sql_clues_add_calendar(clues, value->data);
    if (value->kind != VALUE_NUMBER || *rest || size < LEAST_DOUBTFUL_COUNT || !is_compared(clues, column))
        return;
    struct row_count *count = count_of_size(clues, size);
    bool is_new = !count->in_job;
    count->in_rebuild |= is_new; /* either side may read it */
    count->in_job = true;
}

static void scan_tokens(struct scan scan, const char *sql)
{
    struct arena scratch = {0};
    for (struct sql_token token; (token = sql_next(scan.clues->dialect, &sql)).kind != SQL_END;)
        LIST_ADD(&scratch, &scan, token);
    for (size_t i = 0; i < scan.count; i++) {
        const char *body = sql_body_of(&scratch, scan.items[i]);
        scan.clues->rebuild_ranks |=
            scan.in_rebuild && token_among(scan.items[i], "rank dense_rank row_number limit fetch top");
        if (body)
            scan_tokens((struct scan){scan.clues, .in_job = scan.in_job, .in_rebuild = scan.in_rebuild},
                        body);
        else if (scan.items[i].kind == SQL_NUMBER)
            note_number(&scan, i);
        else if (scan.items[i].kind == SQL_STRING)
            note_text(&scan, i);
        else if (token_is_name(scan.items[i]))
            note_comparison(&scan, i);
    }
    arena_free(&scratch);
}

void sql_clues_add(struct sql_clues *clues, const char *sql, enum sql_origin origin)
{
    struct scan scan = {clues, .in_job = origin == IN_JOB, .in_rebuild = origin == IN_REBUILD};
    const char *rest = sql;
    struct sql_token first = sql_next(clues->dialect, &rest), second = sql_next(clues->dialect, &rest);
    if (origin == IN_SETUP && sql_is(first, "insert")) {
        scan.in_job = strlen(sql) <= LONGEST_SETTING;
    } else if (origin == IN_SETUP && !sql_is(second, "table")) {
        scan.in_job = true; /* a routine, a trigger or a view */
        scan.in_rebuild = sql_is(second, "view");
    }
    scan_tokens(scan, sql);
}
