/* What the live catalogs say of a project, before any row is compared. */
#ifndef LOCKSTEP_LIVE_INSPECTION_H
#define LOCKSTEP_LIVE_INSPECTION_H

#include "verifier/live/definitions.h"
#include "verifier/project/deployment.h"

struct inspection {
    struct deployment deployment;
    const char *echo;    /* how one side comes from the other, or NULL */
    const char *trouble; /* what could not be read or settled, or NULL */
    const char *doubt;   /* why an echo could not be looked for, so that agreeing shows nothing; or NULL */
    bool rebuild_reads_sources;
};

/* A database that cannot be reached is left for the comparison to report. */
void live_inspect(const struct project *project, const struct sides_spec *spec, struct arena *arena,
                  struct inspection *out);
/* Fails if the sides are not independent. */
int inspection_refuse_echo(const struct inspection *inspection, struct error *err);

/* For sides that agree: fails if that may be only an echo. */
int inspection_refuse_doubt(const struct inspection *inspection, struct error *err);

/* echo.c, for two sides in one database. */
int echo_find(const struct project *project, struct definitions *definitions,
              const char *const queries[SIDES], struct inspection *out, struct error *err);

#endif
