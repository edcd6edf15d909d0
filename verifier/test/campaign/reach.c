/* The total of what was seen while the SQL was watched. */
#include "verifier/test/campaign/campaign.h"

/* What happened after the last comparison at which the results agreed has shown nothing. */
static bool was_followed_by_agreement(const struct outcome *outcome, const struct sighting *sighting)
{
    return outcome->evidence.comparisons &&
           (!outcome->verdict.ending || sighting->step < outcome->verdict.step);
}

void watching_add(struct watching *watching, const struct outcome *outcome)
{
    watching->histories += outcome->sightings.count > 0;
    LIST_EACH (sighting, &outcome->sightings) {
        struct point_total *total = &watching->totals[sighting->point];
        watching->reached[sighting->point] |= sighting->seen;
        total->has_distance |= sighting->above != 0 || sighting->below != 0;
        if (was_followed_by_agreement(outcome, sighting))
            total->shown |= sighting->seen;
    }
    LIST_EACH (sighting, &outcome->of_overlaps)
        if (!outcome->verdict.ending)
            watching->totals[sighting->point].shown |= sighting->seen;
}

/* Only playing tells that a comparison is of texts, between which there is no boundary to aim at. */
static goal_set goals_that_count(const struct watch_point *point, const struct point_total *total)
{
    bool is_of_texts = total->shown && !total->has_distance && !(total->shown & GOAL_BIT(GOAL_BOUNDARY));
    return is_of_texts ? point->goals & ~GOAL_BIT(GOAL_BOUNDARY) : point->goals;
}

static const char *why_nothing_was_watched(const struct campaign *campaign)
{
    const struct watching *watching = &campaign->watching;
    if (campaign->result->named_scenarios)
        return "only scenarios were played";
    if (campaign->stage.rig.sandbox->has_only_files)
        return "the job is a program on files, with no SQL to watch";
    if (!campaign->stage.rig.sandbox->probe_prefix)
        return "SQL can be watched only in SQLite and DuckDB, and in PostgreSQL 14 or later without ODBC";
    const struct job_spec *jobs = campaign->result->project->jobs;
    bool has_no_points = watching->plan && !watching->points.count;
    if (job_is_program(&jobs[INCREMENTAL]) && (job_is_program(&jobs[REBUILD]) || has_no_points))
        return "the job is a program, whose SQL cannot be watched";
    return has_no_points ? "the SQL has nothing to watch" : "no history was played with the SQL watched";
}

static const char *why_a_side_was_not_watched(const struct project *project)
{
    if (job_is_program(&project->jobs[INCREMENTAL]))
        return "the job is a program, whose SQL cannot be watched, so these are only the rebuild's";
    if (job_is_program(&project->jobs[REBUILD]))
        return "the rebuild is a program, whose SQL cannot be watched, so these are only the job's";
    return NULL;
}

void watching_sum_up(const struct campaign *campaign, struct reach *out)
{
    const struct watching *watching = &campaign->watching;
    struct arena *arena = campaign->arena;
    *out = (struct reach){0};
    for (size_t i = 0; watching->histories && i < watching->points.count; i++) {
        const struct watch_point *point = &watching->points.items[i];
        const struct point_total *total = &watching->totals[i];
        if (!total->was_watched) {
            LIST_ADD(arena, &out->unwatched, (struct unwatched_place){point->file, point->line, point->text});
            continue;
        }
        goal_set goals = goals_that_count(point, total);
        out->goals += (size_t)__builtin_popcount(goals);
        for (enum goal goal = 0; goal < GOALS; goal++)
            if (goals & ~total->shown & GOAL_BIT(goal))
                LIST_ADD(arena, &out->unreached, (struct unreached_goal){point, goal});
    }
    if (!out->goals) {
        *out = (struct reach){.gap = why_nothing_was_watched(campaign)};
        return;
    }
    LIST_EACH (place, &watching->plan->unwatched)
        LIST_ADD(arena, &out->unwatched, *place);
    out->gap = why_a_side_was_not_watched(campaign->result->project);
}
