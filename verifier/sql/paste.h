/* Respells what people paste from other engines so that PostgreSQL's grammar takes it. The result is for
 * reading, never for running. Every line stays where it was. */
#ifndef LOCKSTEP_SQL_PASTE_H
#define LOCKSTEP_SQL_PASTE_H

#include "connectors/sql.h"

/* Names that lint makes up. No message may show one. */
#define BY_SOURCE "lockstep_by_source" /* marks what was WHEN NOT MATCHED BY SOURCE */
#define ALL_COLUMNS "lockstep_all"     /* of GROUP BY ALL */
#define FETCHED "lockstep_fetched"     /* a call around a query that a template runs itself */
/* Starts the name of a value, a table or a condition that is opaque. */
#define UNKNOWN_VALUE "lockstep_value"

/* True if the text has the name of something opaque in it. */
static inline bool is_made_up(const char *text)
{
    return strstr(text, UNKNOWN_VALUE) != NULL;
}

extern const struct dialect pasted_sql;

/* A schema also loses the table options that say nothing of its columns. */
enum pasted_kind { PASTED_JOB, PASTED_SCHEMA };

const char *paste_respell(struct arena *arena, const char *sql, enum pasted_kind kind);
/* Names the subquery that opens at `offset`, as PostgreSQL before 16 demands. NULL if none does. */
const char *paste_name_subquery(struct arena *arena, const char *sql, size_t offset);

#endif
