/* Handing files to DuckDB's readers. */
#ifndef LOCKSTEP_FILES_DUCK_FILES_H
#define LOCKSTEP_FILES_DUCK_FILES_H

#include "common/os/private_folder.h"
#include "connectors/duckdb/duckdb.h"
#include "connectors/files/listing.h"

/* A zeroed struct is closed. */
struct duck_files {
    struct connection *connection;
    const char **paths; /* for each part: its own, or a stand-in's */
    struct private_folder stand_ins;
    struct arena arena;
};

/* Close them on failure too. */
int duck_files_open(const struct listing *listing, struct duck_files *out, struct error *err);
void duck_files_close(struct duck_files *files);

/* A new path for that part, at which the caller makes what DuckDB is to read in its place. */
int duck_files_stand_in(struct duck_files *files, size_t part, const char **out, struct error *err);
/* The parts' paths, as a list in SQL. */
const char *duck_files_list(struct duck_files *files, const struct indexes *parts);

#endif
