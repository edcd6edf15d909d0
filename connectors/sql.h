/* An engine's dialect: its traits, the one lexer, and names and values quoted so that they stay names and
 * values. The lexer is here because connectors read names and types with it. All further reading is in
 * verifier/sql. */
#ifndef LOCKSTEP_SQL_H
#define LOCKSTEP_SQL_H

#include "connectors/catalog.h"

struct connection;
struct write_effects;

/* How to write a script that changes rows. In a template, @ stands for a table or a column. */
struct script_dialect {
    const char *client;       /* a command that runs a script, and stops at an error */
    const char *use_schema;   /* first of all, where temporary tables lie in one; or NULL */
    const char *start;        /* settles how literals are read, begins, and keeps other writers from @ */
    const char *exact_text;   /* never NULL, and the same only for equal values, whatever the collation */
    const char *joining[3];   /* before, between and after such texts, to make one that can be looked up */
    const char *or_roll_back; /* after INSERT and UPDATE, where an error would leave the transaction open */
    const char *roll_back_unless[2]; /* around a condition, where nothing else undoes all after an error */
    const char *temporary;           /* names a temporary table so that no other can be meant */
    const char *analyze;             /* a temporary table, where plans would be slow without; or NULL */
    const char *drop_temporary;
    const char *text_before, *text_after; /* around hex digits, where the client would mangle control bytes */
    const char *infinity;                 /* where numbers are doubles, and need all their digits */
    const char *json_after;               /* a string, where lists and structs are written as JSON; or NULL */
    bool hides_constraint_names;          /* an error shows the condition that failed */
    bool quoted_numbers;                  /* a string suits a column of any type */
    bool update_joins; /* UPDATE a, b SET rather than UPDATE a SET … FROM b; and DELETE a FROM a */
    /* Where there are sequences: a statement that moves one past the whole numbers that were written. */
    const char *(*move_sequence)(struct arena *arena, const char *sequence, int64_t lowest, int64_t highest);
    /* Reads the catalog, through any driver that reaches the engine. */
    int (*read_effects)(struct connection *connection, const char *sql_name, struct arena *arena,
                        struct write_effects *out, struct error *err);
};

/* How to write checks. In a template, @ stands for the operand. */
struct check_dialect {
    const char *as_text; /* which compares byte for byte */
    const char *as_double;
    const char *is_number; /* where a column may hold anything */
    const char *row; /* several values as one that DISTINCT takes; else the script's exact text is used */
    const char *matches[3]; /* before a text, between it and a regular expression, and after */
    const char *hash;       /* of a text: at least 16 bits, and not negative */
    size_t most_columns;    /* in a select list */
};

/* How an engine and its client read text, beyond standard SQL. */
struct sql_syntax {
    bool dollar_quotes;         /* $tag$…$tag$ is a string */
    bool escape_strings;        /* E'…' is a string that takes backslashes */
    bool backslash_escapes;     /* every string takes them */
    bool double_quoted_strings; /* "…" is a string, not a name */
    bool triple_quotes;         /* three quotes open and close a string */
    bool raw_strings;           /* r'…' is a string that takes no backslashes */
    bool delimited_strings;     /* q'[…]' is a string, with any character for its brackets */
    bool bracket_names;         /* [name] */
    bool escaped_names;         /* a quoted name takes backslashes, as a string does */
    bool backtick_is_symbol;    /* rather than a quote around a name */
    bool nested_comments;       /* a block comment may hold another */
    bool hash_comments;         /* # starts a comment */
    bool slash_comments;        /* so do two slashes */
    bool dashes_need_space;     /* -- starts a comment only before white space */
    bool executable_comments;   /* a block comment that starts with ! is run */
    bool atomic_bodies;         /* the only block is a routine's BEGIN ATOMIC */
    bool nested_blocks;         /* a BEGIN … END may hold another */
    bool delimiter_lines;       /* DELIMITER sets what ends a statement */
    bool backslash_commands;    /* a script may have lines for the client, such as \echo */
    bool from_first;            /* a query may start with FROM, or with PIVOT */
};

#define POSTGRES_SYNTAX                                                                                      \
    {                                                                                                        \
        .dollar_quotes = true, .escape_strings = true, .backtick_is_symbol = true, .nested_comments = true,  \
        .atomic_bodies = true, .backslash_commands = true                                                    \
    }
#define DUCKDB_SYNTAX                                                                                        \
    {                                                                                                        \
        .dollar_quotes = true, .escape_strings = true, .backtick_is_symbol = true, .nested_comments = true,  \
        .from_first = true                                                                                   \
    }
#define MARIADB_SYNTAX                                                                                       \
    {                                                                                                        \
        .backslash_escapes = true, .double_quoted_strings = true, .hash_comments = true,                     \
        .dashes_need_space = true, .executable_comments = true, .nested_blocks = true,                       \
        .delimiter_lines = true                                                                              \
    }

/* How to write a string, where it takes more than to double quotes and backslashes. */
struct string_dialect {
    const char *opening;
    const char *nul;
    struct {
        const char *text, *spelling;
    } escapes[5];
};

enum row_limit { ROW_LIMIT_CLAUSE, ROW_LIMIT_TOP, ROW_LIMIT_FETCH_FIRST };

/* What differs between engines. */
struct dialect {
    char name_quote;
    char (*fold_name)(char c); /* what the engine does to a name without quotes; NULL: nothing that matters */
    struct sql_syntax syntax;
    bool boolean_literals;                  /* TRUE and FALSE, rather than 1 and 0 */
    const char *bytes_before, *bytes_after; /* around hex digits, to make a literal */
    const char *instant_before; /* before a UTC literal, so that a column without a zone gets local time */
    bool local_literals;        /* with no such way, a literal is taken in the session's zone */
    const char *write_identity; /* lets an INSERT give an identity column its value */
    const char *begin;
    const char
        *seldom; /* around a condition @, where the planner must be told that few rows meet it; or NULL */
    /* Does at once the upkeep that a live server does in time, and its planner relies on; or NULL. */
    const char *after_bulk_load;
    const char *deployed_query; /* as deployed.h says; or NULL */
    /* How a live session differs from a sandbox's: rows of "timezone" and a zone, or "schema" and the next on
     * its search path. */
    const char *session_query;
    const struct script_dialect *script; /* NULL if too little is known of the engine */
    const struct check_dialect *checks;  /* likewise */
    /* Where a string does not take the type of the column that it is compared with. */
    void (*add_typed_literal)(struct buffer *out, const struct table_column *column, const char *data,
                              size_t size);
    bool casts_written_numbers; /* or an UPDATE would refuse 5 for a smallint */
    size_t most_branches; /* to try in one UNION ALL, where the engine may refuse a large plan; else 0 */
    const struct string_dialect *strings; /* or NULL */
    enum row_limit row_limit;
    size_t longest_in_list; /* 0 if there is no limit */
    bool lacks_row_values;  /* it refuses (a, b) IN (SELECT a, b …) */
    bool empty_text_is_null;
    bool plain_subqueries; /* no WITH, OPTION or bare ORDER BY in parentheses; see sql_plain_subqueries */
};

enum sql_token_kind { SQL_END, SQL_WORD, SQL_NAME, SQL_STRING, SQL_NUMBER, SQL_SYMBOL };

struct sql_token {
    enum sql_token_kind kind;
    const char *text; /* quotes included */
    size_t size;
};

/* The token at *at, past white space and comments. Moves *at to its end. */
struct sql_token sql_next(const struct dialect *dialect, const char **at);
/* True for that word, in any letter case, or that symbol. */
bool sql_is(struct sql_token token, const char *text);
/* The same, for any of a list that ends with NULL. */
bool sql_is_any(struct sql_token token, const char *const *texts);
/* What a word, a quoted name or a plain string stands for. */
const char *sql_unquote(struct arena *arena, struct sql_token token);
/* True if it reads as a query rather than as a table's name. */
bool sql_is_query(const struct dialect *dialect, const char *text);

void sql_add_name(struct buffer *out, const struct dialect *dialect, const char *name);
const char *sql_quote_name(struct arena *arena, const struct dialect *dialect, const char *name);
void sql_add_string(struct buffer *out, const struct dialect *dialect, const char *data, size_t size);
const char *sql_quote_string(struct arena *arena, const struct dialect *dialect, const char *text);
/* A literal for a canonical value. */
void sql_add_value(struct buffer *out, const struct dialect *dialect, const struct value *value);
/* The same, for comparing with that column, of which the type alone will do. */
void sql_add_value_for(struct buffer *out, const struct dialect *dialect, const struct table_column *column,
                       const struct value *value);

/* The first rows of a query that starts with "SELECT ". */
const char *sql_first_rows(struct arena *arena, const struct dialect *dialect, const char *select,
                           size_t count);
/* The condition that these columns equal those of some row of `rows`. All are quoted, and `rows` is what
 * follows FROM. */
const char *sql_among(struct arena *arena, const struct dialect *dialect, const struct strings *columns,
                      const struct strings *their_columns, const char *rows);
/* The condition that the operand is neither NULL nor any of the literals, of which there must be some. */
const char *sql_not_in(struct arena *arena, const struct dialect *dialect, const char *operand,
                       const struct strings *literals);
/* The same query, respelled for an engine that has plain_subqueries. Its connector calls this. */
const char *sql_plain_subqueries(struct arena *arena, const struct dialect *dialect, const char *query);

#endif
