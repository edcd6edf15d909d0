/* Parquet files, decoded by DuckDB. */
#ifndef LOCKSTEP_PARQUET_H
#define LOCKSTEP_PARQUET_H

#include "connectors/cursor.h"
#include "connectors/files/listing.h"

/* The listing must outlive the cursor. */
int parquet_open(const struct listing *listing, struct cursor **out, struct error *err);

#endif
