/* A routine's definition, and its body as a script of plain SQL. The script is for reading, never for
 * running: every branch and loop is taken once, each variable is a temporary table, and every line stays
 * where it was. */
#ifndef LOCKSTEP_SQL_ROUTINES_H
#define LOCKSTEP_SQL_ROUTINES_H

#include "verifier/sql/script.h"

enum routine_language { LANGUAGE_OTHER, LANGUAGE_SQL, LANGUAGE_PLPGSQL };

struct routine {
    const char *schema, *name; /* "" where there is none, as for a DO block */
    struct strings parameters; /* "" for one without a name */
    size_t least_arguments;
    enum routine_language language;
    bool is_trigger;
    struct script_source body;
};

/* False unless the statement is a DO block, or creates a function or a procedure. */
bool routine_read(struct arena *arena, const struct statement *statement, struct routine *out);

/* The table for a variable of one call, whose number is `scope`. Scope 0 is the script's own. */
const char *variable_table(struct arena *arena, size_t scope, const char *name);
/* After a variable's name: a table that selects its fields. After a function's, in scope 0: what it returns.
 */
#define FIELDS_OF_VARIABLE ".*"
#define RESULT_OF_FUNCTION "()"
/* A statement that gives the variable the value of an expression. */
const char *variable_assignment(struct arena *arena, size_t scope, const char *name, const char *expression);

const char *routine_as_script(struct arena *arena, const struct routine *routine, size_t scope);

#endif
