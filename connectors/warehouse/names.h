/* The names in a statement, and whether they lie in the scratch schemas. */
#ifndef LOCKSTEP_WAREHOUSE_NAMES_H
#define LOCKSTEP_WAREHOUSE_NAMES_H

#include "connectors/connector.h"

struct words {
    LIST_FIELDS(struct sql_token);
    struct arena *arena;
};

struct words words_of(const struct dialect *dialect, const char *sql, struct arena *arena);
/* Past either end, it is SQL_END. */
struct sql_token word_at(const struct words *words, size_t at);
/* `choices` has a space after each but the last. */
bool word_is(const struct words *words, size_t at, const char *choices);
/* Where the parenthesis that opens there is closed. */
size_t words_closing(const struct words *words, size_t at);

/* A name with dots in it, or without. */
struct dotted_name {
    struct strings parts; /* none if no name starts there */
    size_t end;
    const char *text;
};

struct dotted_name name_at(const struct words *words, size_t at);
bool name_is_inside(const struct words *words, const struct dotted_name *table);
enum subqueries { SKIP_SUBQUERIES, READ_SUBQUERIES };

/* The first name that stands where a table does and is not inside, or NULL. It starts in a list of tables. */
const char *table_outside(const struct words *words, size_t from, size_t to, enum subqueries subqueries);

/* The statement with the real name of a schema wherever it has the scratch name. */
const char *with_real_names(const struct dialect *dialect, const char *sql, const char *schema,
                            struct arena *arena);

#endif
