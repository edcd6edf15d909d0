/* What some SQL reads, writes and calls, told from its tokens, so that any dialect and any procedural
 * language will do. Names are as written, and some will turn out to be variables: the caller looks each up.
 */
#ifndef LOCKSTEP_SQL_ACCESSES_H
#define LOCKSTEP_SQL_ACCESSES_H

#include "connectors/sql.h"

enum write_kind { WRITE_INSERT = 1, WRITE_UPDATE = 2, WRITE_DELETE = 4, WRITE_CREATE = 8 };

struct sql_write {
    const char *table;
    unsigned kinds;
    struct strings listed;   /* the columns of an INSERT; none if it fills them all */
    struct strings assigned; /* after SET */
};

struct sql_accesses {
    struct strings reads;
    struct {
        LIST_FIELDS(struct sql_write);
    } writes;
    struct strings calls;      /* every name before a parenthesis, and those of `procedures` */
    struct strings procedures; /* after CALL or EXEC */
    struct strings temporary;  /* tables that it makes for itself, without quotes */
    struct strings words;      /* every name and short string, without quotes */
    struct strings search_path;
    bool builds_sql; /* it executes text, which may name more tables */
};

/* Looks into bodies, and into strings that read as statements. */
void sql_find_accesses(struct arena *arena, const struct dialect *dialect, const char *sql,
                       struct sql_accesses *out);

#endif
