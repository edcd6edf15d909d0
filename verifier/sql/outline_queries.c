/* Reading queries and writes, a clause at a time. */
#include "verifier/sql/outline_reader.h"

#define WRITE_VERBS "insert replace update delete merge"
#define JOIN_WORDS "join inner cross natural left right full outer"

/* One query or write, with all its SELECTs. */
struct query_reading {
    struct outline_reader *reader;
    size_t first_query;
    size_t verb;            /* of a write, or NOT_FOUND */
    struct token_span body; /* from the first SELECT to before ORDER BY or LIMIT */
    bool is_compound;
};

bool reader_sees_query(const struct outline_reader *reader)
{
    bool is_call = sql_is(reader_peek(reader, 1), "(");
    return reader_sees(reader, "select with values") || (reader_sees(reader, WRITE_VERBS) && !is_call);
}

static void start_query(struct query_reading *reading)
{
    struct outline_reader *reader = reading->reader;
    reader->query = reader->outline->queries.count;
    reading->first_query = MIN_OF(reading->first_query, reader->query);
    struct outline_query query = {reading->first_query, .is_compound = reading->is_compound,
                                  .has_plain_joins = true};
    LIST_ADD(reader->arena, &reader->outline->queries, query);
}

/* Up to the next clause. Aliases, and words such as DESC, are read as if they were columns. */
static struct token_span read_list(struct outline_reader *reader, enum clause clause, size_t *count)
{
    size_t first = reader->at;
    reader->clause = clause;
    for (*count = 1; reader->at < reader->end;) {
        if (reader_takes(reader, ","))
            ++*count;
        else if (!span_is_empty(read_value(reader)))
            continue;
        else if (reader_takes(reader, "as") || !is_clause_word(reader_peek(reader, 0)))
            reader_skip(reader);
        else
            break;
    }
    reader->clause = CLAUSE_OTHER;
    return reader_since(reader, first);
}

static struct token_span read_clause_condition(struct outline_reader *reader, enum clause clause)
{
    reader->clause = clause;
    struct token_span condition = read_condition(reader);
    reader->clause = CLAUSE_OTHER;
    return condition;
}

static void read_with(struct outline_reader *reader)
{
    reader_takes(reader, "recursive");
    do {
        struct named_query named = {reader_take_name(reader), .is_local = true};
        if (reader_sees(reader, "("))
            reader_skip(reader);
        if (!named.name || !reader_takes(reader, "as"))
            return;
        while (reader_takes(reader, "not materialized"))
            continue;
        struct outline_reader inside = reader_inside(reader);
        named.span = (struct token_span){inside.at, inside.end};
        named.query = read_query(&inside);
        LIST_ADD(reader->arena, &reader->outline->names, named);
    } while (reader_takes(reader, ","));
}

static const char *take_alias(struct outline_reader *reader)
{
    struct sql_token token = reader_peek(reader, 0);
    if (!reader_takes(reader, "as") && (is_clause_word(token) || token_among(token, "default overriding")))
        return NULL;
    return reader_take_name(reader);
}

static void read_from(struct outline_reader *reader);

static void read_table(struct outline_reader *reader)
{
    struct outline_table table = {.query = NOT_FOUND};
    while (reader_takes(reader, "lateral only"))
        continue;
    table.name = reader_take_name(reader);
    if (reader_sees(reader, "(")) {
        struct outline_reader inside = reader_inside(reader);
        if (table.name) {
            read_all_values(&inside);
        } else if (reader_sees_query(&inside)) {
            table.query = read_query(&inside);
        } else {
            reader_query(reader)->has_plain_joins = false;
            read_from(&inside);
        }
        table.name = NULL;
    }
    if (sql_is(reader_peek(reader, 1), "ordinality") && reader_takes(reader, "with"))
        reader->at++;
    table.alias = take_alias(reader);
    if (table.alias || table.name)
        table.label = reader_since(reader, reader->at - 1);
    while (reader->at < reader->end && !is_clause_word(reader_peek(reader, 0)) && !reader_sees(reader, ","))
        reader_skip(reader); /* names for its columns, or INDEXED BY */
    LIST_ADD(reader->arena, &reader_query(reader)->tables, table);
}

static void read_join(struct outline_reader *reader)
{
    size_t first = reader->at;
    struct site join = {SITE_JOIN};
    for (; reader_sees(reader, JOIN_WORDS); join.word = reader->at++) {
        if (reader_sees(reader, "left"))
            join.join = JOIN_LEFT;
        else if (reader_sees(reader, "right full"))
            join.join = JOIN_RIGHT_OR_FULL;
    }
    read_table(reader);
    join.left = reader_since(reader, join.word + 1);
    join.table = reader_query(reader)->tables.count - 1;
    reader_query(reader)->has_plain_joins &= join.join != JOIN_RIGHT_OR_FULL;
    join.has_using = reader_takes(reader, "using");
    if (join.has_using) {
        struct outline_reader columns = reader_inside(reader);
        join.right = (struct token_span){columns.at, columns.end};
    } else if (!sql_is(reader_peek(reader, 1), "conflict") && reader_takes(reader, "on")) {
        join.right = read_clause_condition(reader, CLAUSE_LINK);
    }
    join.span = reader_since(reader, first);
    if (!span_is_empty(join.left) && !span_is_empty(join.right))
        reader_add_site(reader, join);
}

static void read_from(struct outline_reader *reader)
{
    read_table(reader);
    while (reader_sees(reader, JOIN_WORDS " ,")) {
        if (reader_takes(reader, ","))
            read_table(reader);
        else
            read_join(reader);
    }
}

static void read_select(struct query_reading *reading)
{
    struct outline_reader *reader = reading->reader;
    size_t key_width = 0, item_count;
    if (span_is_empty(reading->body))
        reading->body = (struct token_span){reader->at - 1, reader->end};
    start_query(reading);
    bool is_distinct = reader_takes(reader, "distinct");
    if (is_distinct && reader_takes(reader, "on")) {
        struct outline_reader keys = reader_inside(reader);
        read_list(&keys, CLAUSE_KEY, &key_width);
    }
    struct token_span items = read_list(reader, CLAUSE_OTHER, &item_count);
    struct outline_query *query = reader_query(reader);
    query->items = items;
    query->is_distinct = is_distinct;
    query->key_width = is_distinct && !key_width ? item_count : key_width;
}

static void read_union(struct query_reading *reading)
{
    struct outline_reader *reader = reading->reader;
    struct outline_query *first = &reader->outline->queries.items[reading->first_query];
    first->is_compound = reading->is_compound = true;
    first->key_width = !reader_takes(reader, "all");
    for (size_t i = first->items.first; first->key_width && i < first->items.end;
         i = reader->outline->tokens.items[i].after)
        first->key_width += sql_is(tokens_at(&reader->outline->tokens, i), ",");
}

static void read_group(struct outline_reader *reader)
{
    size_t first = reader->at - 1, width;
    reader_takes(reader, "by");
    struct token_span keys = read_list(reader, CLAUSE_KEY, &width);
    reader_query(reader)->group = keys;
    reader_query(reader)->key_width = width;
    if (!span_is_empty(keys))
        reader_add_site(reader, (struct site){SITE_GROUP, reader_since(reader, first)});
}

/* After LIMIT or FETCH. */
static void read_limit(struct query_reading *reading)
{
    struct outline_reader *reader = reading->reader;
    size_t first = reader->at - 1;
    reader_takes(reader, "first next");
    if (reader_sees(reader, "all row rows"))
        return;
    struct token_span count = read_value(reader);
    if (reader_takes(reader, ",")) /* SQLite's offset came first */
        count = read_value(reader);
    if (span_is_empty(count) || span_is_empty(reading->body))
        return;
    reader_query(reader)->has_one_row_at_most =
        text_same(tokens_text(reader->arena, &reader->outline->tokens, count), "1");
    reader_add_site(reader, (struct site){SITE_LIMIT, reader_since(reader, first), reading->body, count});
}

/* The = of an assignment is no comparison. */
static void read_assignments(struct outline_reader *reader)
{
    do {
        reader_until(reader, "=");
        reader_takes(reader, "=");
        read_value(reader);
    } while (reader_takes(reader, ","));
}

static void read_target(struct query_reading *reading)
{
    struct outline_reader *reader = reading->reader;
    reading->verb = reader->at - 1;
    start_query(reading);
    if (reader_takes(reader, "or"))
        reader_skip(reader);
    while (reader_takes(reader, "into from only"))
        continue;
    struct outline_table target = {reader_take_name(reader), .query = NOT_FOUND};
    target.alias = take_alias(reader);
    reader_query(reader)->writes = true;
    LIST_ADD(reader->arena, &reader_query(reader)->tables, target);
}

static void read_conflict(struct query_reading *reading)
{
    struct outline_reader *reader = reading->reader;
    struct outline_query *insert = &reader->outline->queries.items[reading->first_query];
    struct outline_table target = insert->tables.count ? insert->tables.items[0] : (struct outline_table){0};
    target.query = NOT_FOUND;
    reader_until(reader, "do");
    start_query(reading);
    reader_query(reader)->writes = true;
    LIST_ADD(reader->arena, &reader_query(reader)->tables, target);
}

static void read_where(struct outline_reader *reader)
{
    if (reader_sees(reader, "current") && sql_is(reader_peek(reader, 1), "of"))
        return;
    struct token_span condition = read_clause_condition(reader, CLAUSE_FILTER);
    reader_query(reader)->where = condition;
}

/* The clauses that belong to a query which has begun. The reader is past the word. */
static void read_clause(struct query_reading *reading, struct sql_token word)
{
    struct outline_reader *reader = reading->reader;
    size_t first = reader->at, count;
    struct token_span span;
    if (token_among(word, "order limit offset fetch for"))
        reading->body.end = MIN_OF(reading->body.end, first - 1);
    if (token_among(word, "from using")) {
        read_from(reader);
        reader_query(reader)->from = reader_since(reader, first);
    } else if (sql_is(word, "where")) {
        read_where(reader);
    } else if (sql_is(word, "group")) {
        read_group(reader);
    } else if (sql_is(word, "having")) {
        span = read_condition(reader);
        reader_query(reader)->having = span;
    } else if (sql_is(word, "order") && reader_takes(reader, "by")) {
        span = read_list(reader, CLAUSE_KEY, &count);
        reader_query(reader)->order = span;
    } else if (token_among(word, "limit fetch")) {
        read_limit(reading);
    } else if (token_among(word, "union intersect except")) {
        read_union(reading);
    } else if (sql_is(word, "for")) {
        reader_query(reader)->locks_rows = true;
        reader_until(reader, "limit offset fetch");
    } else if (sql_is(word, "into")) {
        read_list(reader, CLAUSE_OTHER, &count);
        reader_query(reader)->into = reader_since(reader, first - 1);
    } else if (sql_is(word, "set")) {
        read_assignments(reader);
    } else if (sql_is(word, "returning")) {
        read_list(reader, CLAUSE_OTHER, &count);
    } else if (sql_is(word, "on") && reader_takes(reader, "conflict")) {
        read_conflict(reading);
    } else if (sql_is(word, "on")) { /* of MERGE */
        read_clause_condition(reader, CLAUSE_LINK);
    } else if (sql_is(word, "and")) { /* after its WHEN MATCHED */
        read_condition(reader);
    }
}

static void read_next(struct query_reading *reading)
{
    struct outline_reader *reader = reading->reader;
    struct sql_token word = reader_peek(reader, 0);
    size_t count;
    if (reader_sees(reader, "( [")) {
        struct outline_reader inside = reader_inside(reader);
        if (reader_sees_query(&inside) || reader_sees(&inside, "("))
            read_query(&inside);
        return;
    }
    reader->at++;
    bool has_begun = reading->first_query != NOT_FOUND;
    if (sql_is(word, "with"))
        read_with(reader);
    else if (sql_is(word, "select") || (sql_is(word, "perform") && !has_begun))
        read_select(reading);
    else if (sql_is(word, "values"))
        read_list(reader, CLAUSE_OTHER, &count);
    else if (token_among(word, WRITE_VERBS) && !has_begun)
        read_target(reading);
    else if (has_begun)
        read_clause(reading, word);
}

static struct query_reading read_to_end(struct outline_reader *reader)
{
    struct query_reading reading = {reader, NOT_FOUND, NOT_FOUND};
    reader->clause = CLAUSE_OTHER;
    while (reader->at < reader->end)
        read_next(&reading);
    return reading;
}

size_t read_query(struct outline_reader *reader)
{
    return read_to_end(reader).first_query;
}

void read_data_statement(struct outline_reader *reader)
{
    size_t first = reader->at;
    struct query_reading reading = read_to_end(reader);
    reader->query = reading.first_query;
    if (reading.verb != NOT_FOUND)
        reader_add_site(reader, (struct site){SITE_WRITE, reader_since(reader, first), .word = reading.verb});
}
