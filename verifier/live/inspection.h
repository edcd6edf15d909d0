/* What the live catalogs say of a project, before any row is compared. */
#ifndef LOCKSTEP_LIVE_INSPECTION_H
#define LOCKSTEP_LIVE_INSPECTION_H

#include "verifier/live/lineage.h"
#include "verifier/project/deployment.h"

struct inspection {
    struct deployment deployment;
    const char *echo;    /* how one side comes from the other, or NULL */
    const char *trouble; /* what could not be read or settled, or NULL */
    const char *doubt;   /* why an echo could not be looked for, so that agreeing shows nothing; or NULL */
    bool rebuild_reads_sources;
    struct strings
        fed_by; /* of one of several results: the sources that it is made from; none if not known */
};

/* A database that cannot be reached is left for the comparison to report. */
void live_inspect(const struct project *project, const struct sides_spec *spec, struct arena *arena,
                  struct inspection *out);
/* The same for each of a project's results, with one reading of the catalogs. All get the same deployment. */
NEVER_NULL struct inspection *live_inspect_each(const struct project *project, struct arena *arena);
/* Fails if the sides are not independent. */
int inspection_refuse_echo(const struct inspection *inspection, struct error *err);

/* For sides that agree: fails if that may be only an echo. */
int inspection_refuse_doubt(const struct inspection *inspection, struct error *err);

/* echo.c, for two sides in one database. `kept` are the tables that hold any of the job's results. */
int echo_find(const struct project *project, struct definitions *definitions,
              const char *const queries[SIDES], const struct found_tables *kept, struct inspection *out,
              struct error *err);
/* Adds those that hold the result that this query reads. */
int echo_add_kept(const struct project *project, struct definitions *definitions, const char *query,
                  struct found_tables *kept, struct error *err);

/* feeds.c. Sets `fed_by` for each of the results, where that side's SQL shows it and it is not yet set. */
int feeds_find(const struct project *results, size_t count, enum side side, struct definitions *definitions,
               struct inspection *out, struct error *err);
/* All its SQL files as one script. The fingerprint tells of one that cannot be read. */
const char *job_script(const struct project *project, enum side side, struct arena *arena);

#endif
