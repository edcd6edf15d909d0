#include "verifier/shadow/rotation.h"

#include <stdlib.h>

const char *rotation_obstacle(const struct project *one)
{
    if (!one->partition)
        return "it has no partition";
    for (const struct job_spec *job = one->jobs; job < one->jobs + SIDES; job++) {
        const char *relation = job_live_relation(job);
        if (relation && side_parse(NULL, relation).kind == SIDE_FILE)
            return "a side is a file, which takes no condition";
    }
    return result_through(one, one->partition) ? "its partition is under through" : NULL;
}

int rotation_check_project(const struct project *project, struct error *err)
{
    EACH_RESULT (one, project)
        if (!rotation_obstacle(one))
            return 0;
    return FAIL(
        err, "Set partition to a column such as a day or a month, of a result whose sides are in a database.",
        "--rotate has nothing to rotate over: %s",
        project->results.count ? "no result has a partition that a query can choose by"
                               : rotation_obstacle(project));
}

const struct project *rotation_project(const struct project *project, struct arena *arena)
{
    if (!project->as_of || job_exists(&project->jobs[REBUILD]))
        return project;
    bool has_copy = false;
    EACH_RESULT (one, project) {
        const struct job_spec *rebuild = &one->jobs[REBUILD];
        if (!rebuild->result || side_parse(NULL, rebuild->result).kind != SIDE_QUERY)
            return project;
        has_copy |= rebuild->live != NULL;
    }
    if (!has_copy)
        return project;
    struct project *fresh = arena_copy(arena, project, sizeof *project);
    fresh->as_of = fresh->jobs[REBUILD].live = NULL;
    fresh->rebuild_max_age = 0;
    fresh->results = (struct project_list){0};
    LIST_EACH (one, &project->results)
        LIST_ADD(arena, &fresh->results, *one);
    LIST_EACH (one, &fresh->results) {
        one->as_of = one->jobs[REBUILD].live = NULL;
        one->rebuild_max_age = 0;
        one->result.siblings = fresh->results;
    }
    return fresh;
}

struct candidate {
    struct slice *slice;
    const struct visit *visit;
};

static int longest_ago_first(const void *first, const void *second)
{
    const struct candidate *a = first, *b = second;
    if (a->visit->age != b->visit->age)
        return a->visit->age > b->visit->age ? -1 : 1;
    return (a->slice > b->slice) - (a->slice < b->slice);
}

void rotation_choose(struct rotation *rotation, const struct coverage *coverage, size_t turns, int64_t now,
                     struct arena *arena)
{
    struct slices *slices = &rotation->slices;
    size_t count = slices->count, share = count / turns + (count % turns != 0);
    struct candidate *candidates = ARENA_ARRAY(arena, struct candidate, count + 1);
    for (size_t i = 0; i < count; i++)
        candidates[i] = (struct candidate){&slices->items[i], coverage_of(coverage, slices->items[i].digest)};
    qsort(candidates, count, sizeof *candidates, longest_ago_first);
    rotation->is_planned = true;
    rotation->oldest = now;
    for (size_t i = 0; i < count; i++) {
        struct slice *slice = candidates[i].slice;
        slice->is_chosen = i < share || slice == &slices->items[count - 1];
        rotation->chosen += slice->is_chosen;
        if (slice->is_chosen)
            continue;
        rotation->oldest = MIN_OF(rotation->oldest, candidates[i].visit->at);
        rotation->unresolved += candidates[i].visit->differed;
    }
}

void rotation_narrow(struct rotation *rotation, struct sides *sides, struct arena *arena)
{
    for (enum side side = 0; rotation->is_planned && side < SIDES; side++) {
        const char *condition =
            slices_condition(&rotation->slices, side, sides->connections[side]->dialect, arena);
        rotation->conditions[side] = condition;
        if (condition)
            sides->relations[side].query = query_where(arena, sides->relations[side].query, condition);
    }
}
