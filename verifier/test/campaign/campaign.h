/* What the parts of one test share. */
#ifndef LOCKSTEP_TEST_CAMPAIGN_CAMPAIGN_H
#define LOCKSTEP_TEST_CAMPAIGN_CAMPAIGN_H

#include "verifier/test/campaign/coverage.h"
#include "verifier/test/campaign/plan.h"
#include "verifier/test/campaign/watching.h"

/* Failures that teach nothing new, after which the job is taken to be broken throughout. */
#define MOST_REPEATS 3

struct campaign {
    const struct test_options *options;
    struct test_result *result;
    struct arena *arena;
    struct error *err;
    int64_t deadline;

    struct stage stage;
    hazard_set opted_in; /* by the scenarios named */
    const char *playing; /* the identity of the scenario, or of the plan */
    struct coverage coverage;
    struct watching watching;
    struct known_failures known;
    size_t repeats;                /* failures that taught nothing new */
    bool is_settled;               /* no further history could tell more */
    struct outcome *first_failure; /* where to leave it, in a search that ends there; else NULL */
    bool empty_start_fails, rebuild_has_failed, has_warned_of_rebuild;
    bool has_played_all_listed;
    struct {
        LIST_FIELDS(struct history);
    } passed; /* in the order of their play; kept only for --strength */
};

static inline bool campaign_is_out_of_time(const struct campaign *campaign)
{
    return campaign->deadline && clock_elapsed() > campaign->deadline;
}

static inline bool campaign_is_over(const struct campaign *campaign)
{
    return campaign->is_settled || campaign->repeats >= MOST_REPEATS;
}

/* A total of 0 is not known. */
void campaign_show_progress(const struct campaign *campaign, const char *phase, size_t done, size_t total);
PRINTF_LIKE(2, 3) void campaign_doubt(struct campaign *campaign, const char *format, ...);
void campaign_doubt_table(struct campaign *campaign, const char *table);
/* Counts its evidence, and makes a finding of a failure. Frees it. */
int campaign_take_in(struct campaign *campaign, struct outcome *outcome);

/* failures.c. Shrinks the outcome's history, and adds it to the findings. */
int campaign_record_failure(struct campaign *campaign, struct outcome *outcome);

/* strength.c. It changes no verdict. */
int campaign_measure_strength(struct campaign *campaign);

/* explore.c. With so many scenes and mutations, or HISTORIES_BY_COST for as many as are worth it. */
int campaign_explore(struct campaign *campaign, size_t histories);

/* search.c: the whole search. */
int campaign_search(struct campaign *campaign);
/* The same search on a variant of the campaign's model, such as one with tighter bounds. It counts as no
 * evidence, and ends at the first failure, which *out then holds. Returns 1 if --budget cut it short. Free
 * the outcome in any case. */
int campaign_seek_failure(struct campaign *campaign, const struct model *model, hazard_set withheld,
                          struct outcome *out);

#endif
