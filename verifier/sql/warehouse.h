/* Respells the queries of Snowflake, BigQuery and Trino so that paste_respell and PostgreSQL's grammar can
 * take them. It keeps which columns a value comes from and which rows are read, but not what is computed. It
 * would change the meaning of some of PostgreSQL's own SQL, so it is for what has failed to parse. */
#ifndef LOCKSTEP_SQL_WAREHOUSE_H
#define LOCKSTEP_SQL_WAREHOUSE_H

#include "verifier/sql/sheet.h"

const char *warehouse_respell(struct arena *arena, const char *sql, enum sheet_lexis lexis);

/* A step of that. It looks at one token, and may respell it and those after it. */
void warehouse_respell_value(struct sheet *sheet, size_t at);

#endif
