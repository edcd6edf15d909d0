/* Reading expressions. Only what binds as loosely as a comparison needs its precedence known. */
#include "verifier/sql/outline_reader.h"

#define COMPARISONS "= == <> != < <= > >="
#define PATTERN_WORDS "like ilike glob regexp match similar overlaps"
#define AGGREGATES "count sum min max avg total group_concat string_agg array_agg bool_and bool_or"

struct expression {
    struct token_span span;
    size_t site;   /* that it is, or NOT_FOUND */
    bool is_logic; /* it has AND, OR or NOT on top, and its parts are sites already */
};

static struct expression read_or(struct outline_reader *reader);

bool is_clause_word(struct sql_token token)
{
    return token_among(token,
                       "select from where group having order limit offset fetch for union intersect "
                       "except window on using join inner cross natural left right full when then else "
                       "end into returning set values do loop with as and or not distinct");
}

static struct site *site_at(const struct outline_reader *reader, size_t index)
{
    return &reader->outline->sites.items[index];
}

static struct expression plain_since(const struct outline_reader *reader, size_t first)
{
    return (struct expression){reader_since(reader, first), NOT_FOUND};
}

/* Returns its site, if it is a single condition. */
static size_t use_as_condition(struct outline_reader *reader, struct expression expression,
                               enum connective connective)
{
    if (span_is_empty(expression.span) || (expression.is_logic && expression.site == NOT_FOUND))
        return NOT_FOUND;
    if (expression.site == NOT_FOUND)
        expression.site = reader_add_site(reader, (struct site){SITE_TEST, expression.span});
    site_at(reader, expression.site)->connective = connective;
    return expression.site;
}

void read_all_values(struct outline_reader *reader)
{
    while (reader->at < reader->end)
        if (span_is_empty(read_value(reader)))
            reader_skip(reader);
}

static struct expression read_brackets(struct outline_reader *reader)
{
    size_t first = reader->at;
    struct outline_reader inside = reader_inside(reader);
    if (reader_sees_query(&inside)) {
        read_query(&inside);
        return plain_since(reader, first);
    }
    struct expression inner = read_or(&inside);
    if (inside.at < inside.end) {
        read_all_values(&inside);
        return plain_since(reader, first);
    }
    inner.span = reader_since(reader, first);
    return inner;
}

void read_case_test(struct outline_reader *reader, struct token_span operand)
{
    if (span_is_empty(operand)) {
        read_condition(reader);
        return;
    }
    struct token_span value = read_value(reader);
    if (!span_is_empty(value) && reader_sees(reader, "then"))
        reader_add_site(reader, (struct site){SITE_CHOICE, value, operand, value});
}

static void read_case(struct outline_reader *reader)
{
    struct token_span operand = read_value(reader);
    size_t last_test = NOT_FOUND;
    while (reader_takes(reader, "when")) {
        size_t sites_before = reader->outline->sites.count;
        read_case_test(reader, operand);
        last_test =
            reader->outline->sites.count > sites_before ? reader->outline->sites.count - 1 : NOT_FOUND;
        reader_takes(reader, "then");
        read_value(reader);
    }
    if (reader_takes(reader, "else"))
        read_value(reader);
    else if (last_test != NOT_FOUND && site_at(reader, last_test)->kind == SITE_CHOICE)
        site_at(reader, last_test)->is_last_choice = true;
    reader_takes(reader, "end");
}

/* Returns true if there are just two, which *clamp then holds. */
static bool read_arguments(struct outline_reader *inside, struct site *clamp)
{
    if (reader_sees_query(inside)) {
        read_query(inside);
        return false;
    }
    clamp->left = read_value(inside);
    if (reader_takes(inside, ","))
        clamp->right = read_value(inside);
    bool are_two = !span_is_empty(clamp->left) && !span_is_empty(clamp->right) && inside->at == inside->end;
    read_all_values(inside);
    return are_two;
}

/* The reader is at the bracket after the function's name. */
static void read_call(struct outline_reader *reader, size_t first, struct sql_token name)
{
    struct outline_reader inside = reader_inside(reader);
    struct site clamp = {SITE_CLAMP, reader_since(reader, first), .word = first};
    bool has_two = !sql_is(name, "position") && read_arguments(&inside, &clamp); /* its IN is no test */
    if (has_two && token_among(name, "min max least greatest"))
        reader_add_site(reader, clamp);
    if (sql_is(reader_peek(reader, 1), "group") && reader_takes(reader, "within")) {
        reader->at++;
        reader_skip(reader);
    }
    if (sql_is(reader_peek(reader, 1), "(") && reader_takes(reader, "filter")) {
        inside = reader_inside(reader);
        reader_takes(&inside, "where");
        read_condition(&inside);
    }
    bool has_window = reader_takes(reader, "over");
    if (has_window)
        reader_skip(reader);
    struct outline_query *query = reader_query(reader);
    if (query) {
        query->is_aggregate |= token_among(name, AGGREGATES) && !has_window && !has_two;
        query->is_ranked |= token_among(name, "row_number rank dense_rank");
    }
}

/* The rest of a type whose first word has been read. */
static void skip_type_words(struct outline_reader *reader)
{
    reader_takes(reader, "precision varying");
    if (reader_sees(reader, "("))
        reader_skip(reader);
    if (reader_sees(reader, "with without") && sql_is(reader_peek(reader, 1), "time"))
        reader->at = MIN_OF(reader->at + 3, reader->end);
}

/* A column, a call, or a literal with its type in front. */
static struct expression read_named(struct outline_reader *reader)
{
    size_t first = reader->at;
    reader_take_name(reader);
    struct sql_token name = tokens_at(&reader->outline->tokens, reader->at - 1);
    if (reader_sees(reader, "("))
        read_call(reader, first, name);
    else if (token_among(name, "timestamp time"))
        skip_type_words(reader);
    if (reader_peek(reader, 0).kind == SQL_STRING && reader->at++ && sql_is(name, "interval"))
        reader_takes(reader, "year month day hour minute second");
    struct expression expression = plain_since(reader, first);
    if (sql_is(name, "exists"))
        expression.site =
            reader_add_site(reader, (struct site){SITE_TEST, expression.span, .is_never_null = true});
    return expression;
}

static bool sees_name(const struct outline_reader *reader)
{
    struct sql_token token = reader_peek(reader, 0);
    bool is_function = token_among(token, "left right") && sql_is(reader_peek(reader, 1), "(");
    return token_is_name(token) && (!is_clause_word(token) || is_function);
}

/* The lexer parts 1e6 and 0x1f after the first digits. */
static void skip_number(struct outline_reader *reader)
{
    struct sql_token number = reader_peek(reader, 0), next = reader_peek(reader, 1);
    reader->at += next.kind == SQL_WORD && next.text == number.text + number.size ? 2 : 1;
}

static struct expression read_primary(struct outline_reader *reader)
{
    size_t first = reader->at;
    enum sql_token_kind kind = reader_peek(reader, 0).kind;
    if (reader_sees(reader, "("))
        return read_brackets(reader);
    if (reader->depth < DEEPEST_OUTLINE && reader_takes(reader, "case")) {
        reader->depth++;
        read_case(reader);
        reader->depth--;
    } else if (sees_name(reader)) {
        return read_named(reader);
    } else if (kind == SQL_NUMBER) {
        skip_number(reader);
    } else if (kind == SQL_STRING || reader_takes(reader, ": $ .")) { /* a parameter, or .5 */
        reader_skip(reader);
    }
    return plain_since(reader, first);
}

static bool read_suffix(struct outline_reader *reader)
{
    if (reader_sees(reader, "[")) {
        struct outline_reader inside = reader_inside(reader);
        read_all_values(&inside);
    } else if (reader_takes(reader, "::")) {
        reader_take_name(reader);
        skip_type_words(reader);
    } else if (reader_takes(reader, "collate .")) {
        reader_skip(reader);
    } else {
        return false;
    }
    return true;
}

static bool takes_binary_operator(struct outline_reader *reader)
{
    struct sql_token token = reader_peek(reader, 0);
    if (sql_is(token, "at") && sql_is(reader_peek(reader, 2), "zone")) {
        reader->at += 3;
        return true;
    }
    bool is_operator = token.kind == SQL_SYMBOL && !token_among(token, COMPARISONS " ( ) [ ] , ; : := => $");
    reader->at += is_operator;
    return is_operator;
}

/* All that binds more tightly than a comparison. */
static struct expression read_operand(struct outline_reader *reader)
{
    size_t first = reader->at;
    struct expression last;
    do {
        while (reader_takes(reader, "- + ~ @"))
            continue;
        last = read_primary(reader);
        if (span_is_empty(last.span))
            break;
        while (read_suffix(reader))
            continue;
    } while (takes_binary_operator(reader));
    bool is_alone = last.span.first == first && last.span.end == reader->at;
    return is_alone ? last : plain_since(reader, first);
}

/* Reads what follows the left side of a test. For BETWEEN, *upper is its second end. */
static bool read_test(struct outline_reader *reader, struct site *site, struct token_span *upper)
{
    site->word = reader->at;
    if (reader_takes(reader, COMPARISONS)) {
        site->kind = reader_sees(reader, "any all some") ? SITE_TEST : SITE_COMPARISON;
    } else if (reader_takes(reader, "is")) {
        site->is_never_null = true;
        reader_takes(reader, "not");
        if (reader_takes(reader, "distinct"))
            reader_takes(reader, "from");
    } else if (reader_takes(reader, "isnull notnull")) {
        site->is_never_null = true;
        return true;
    } else {
        bool is_negated = reader_sees(reader, "not");
        struct sql_token word = reader_peek(reader, is_negated);
        if (!token_among(word, "in between " PATTERN_WORDS) && !(is_negated && sql_is(word, "null")))
            return false;
        reader->at += is_negated ? 2 : 1;
        site->is_never_null = sql_is(word, "null");
        if (site->is_never_null)
            return true;
        site->kind = sql_is(word, "between") ? SITE_LOWER_END : SITE_TEST;
        reader_takes(reader, "to symmetric");
    }
    site->right = read_operand(reader).span;
    if (site->kind == SITE_LOWER_END && reader_takes(reader, "and"))
        *upper = read_operand(reader).span;
    else if (reader_takes(reader, "escape"))
        read_operand(reader);
    if (span_is_empty(site->right) || (site->kind == SITE_LOWER_END && span_is_empty(*upper)))
        site->kind = SITE_TEST;
    return true;
}

static struct expression read_predicate(struct outline_reader *reader)
{
    struct expression left = read_operand(reader);
    struct site site = {SITE_TEST, .left = left.span};
    struct token_span upper = {0};
    if (span_is_empty(left.span) || !read_test(reader, &site, &upper))
        return left;
    /* Engines bind a chain of tests differently, so it is taken whole. */
    for (struct site more = {0}; read_test(reader, &more, &upper); more = (struct site){0})
        site = (struct site){SITE_TEST, .is_never_null = more.is_never_null};
    site.span = reader_since(reader, left.span.first);
    if (site.kind == SITE_LOWER_END)
        reader_add_site(reader, (struct site){SITE_UPPER_END, site.span, site.left, upper, site.word});
    return (struct expression){site.span, reader_add_site(reader, site)};
}

static struct expression read_not(struct outline_reader *reader)
{
    size_t first = reader->at;
    while (reader_takes(reader, "not"))
        continue;
    bool is_negated = reader->at > first;
    struct expression operand = read_predicate(reader);
    if (!is_negated)
        return operand;
    struct expression negation = {reader_since(reader, first), use_as_condition(reader, operand, AS_VALUE),
                                  true};
    if (negation.site != NOT_FOUND)
        site_at(reader, negation.site)->negated = negation.span;
    return negation;
}

static struct expression read_chain(struct outline_reader *reader, enum connective connective,
                                    struct expression (*read_part)(struct outline_reader *))
{
    const char *word = connective == UNDER_AND ? "and" : "or";
    struct expression first = read_part(reader);
    if (span_is_empty(first.span) || !reader_sees(reader, word))
        return first;
    use_as_condition(reader, first, connective);
    while (reader_takes(reader, word))
        use_as_condition(reader, read_part(reader), connective);
    return (struct expression){reader_since(reader, first.span.first), NOT_FOUND, true};
}

static struct expression read_and(struct outline_reader *reader)
{
    return read_chain(reader, UNDER_AND, read_not);
}

static struct expression read_or(struct outline_reader *reader)
{
    return read_chain(reader, UNDER_OR, read_and);
}

struct token_span read_value(struct outline_reader *reader)
{
    return read_or(reader).span;
}

struct token_span read_condition(struct outline_reader *reader)
{
    struct expression condition = read_or(reader);
    use_as_condition(reader, condition, AS_WHOLE_CONDITION);
    return condition.span;
}
