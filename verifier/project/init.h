/* Writing a first project from a database's catalog. */
#ifndef LOCKSTEP_PROJECT_INIT_H
#define LOCKSTEP_PROJECT_INIT_H

#include "connectors/connector.h"

struct init_options {
    const char *url, *table;
    const char *path;       /* of the project file; the others go beside it */
    struct strings sources; /* if none, they are guessed */
    size_t seed_rows;       /* real rows to copy from each source; 0 for none */
};

struct init_result {
    struct strings files, sources;
};

/* Overwrites nothing: if any of its files exists, it writes none. */
int project_init(const struct init_options *options, struct arena *arena, struct init_result *out,
                 struct error *err);

#endif
