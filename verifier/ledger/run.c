#include "verifier/ledger/run.h"

#include "common/base/random.h"
#include "verifier/project/databases.h"

#include <inttypes.h>
#include <stdlib.h>

static const char *injected_time(void)
{
    const char *text = getenv("LOCKSTEP_NOW");
    return text && *text ? text : NULL;
}

bool run_clock_is_injected(void)
{
    return injected_time() != NULL;
}

int run_clock(int64_t *now, struct error *err)
{
    *now = clock_now();
    if (injected_time() && !instant_parse(injected_time(), now))
        return FAIL(err, "Write it as 2025-03-04T10:30:00Z, or unset it.", "LOCKSTEP_NOW cannot be \"%s\"",
                    injected_time());
    return 0;
}

int run_stamp(const struct project *project, const char *kind, struct arena *arena, struct run_stamp *out,
              struct error *err)
{
    /* An id starts with the real time, so that it orders runs that an injected clock gives one time. */
    *out = (struct run_stamp){
        .id = arena_printf(arena, "%016" PRIx64 "%016" PRIx64, (uint64_t)clock_now(), random_fresh_seed()),
        .kind = kind,
        .project = project->name,
        .started = clock_elapsed(),
        .injected_clock = run_clock_is_injected()};
    if (text_same(kind, RUN_SHADOW))
        out->databases = project_databases(project, arena);
    project_fingerprint(project, arena, &out->fingerprint);
    return run_clock(&out->at, err);
}

static char kind_of_digest(const struct run *run)
{
    return (char)(run->digest[0] && run->digest[1] == ':' ? run->digest[0] : '\0');
}

bool runs_agreed_on_other_rows(const struct run *first, const struct run *second)
{
    if (kind_of_digest(first) != kind_of_digest(second))
        return first->agreed_rows != second->agreed_rows;
    return !text_same(first->digest, second->digest);
}
