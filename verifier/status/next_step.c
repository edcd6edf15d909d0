#include "verifier/status/next_step.h"

#include "common/values/datetime.h"

static const struct condition *unmet_named(const struct gate *gate, const char *name)
{
    LIST_EACH (condition, &gate->conditions)
        if (condition->status != CONDITION_MET && condition->remedy && text_same(condition->name, name))
            return condition;
    return NULL;
}

/* A failure comes before a lack. Some conditions have no remedy but that of another. */
static const struct condition *first_unmet(const struct gate *gate)
{
    const struct condition *first = NULL;
    LIST_EACH (condition, &gate->conditions) {
        if (condition->status == CONDITION_FAILED && condition->remedy)
            return condition;
        if (condition->status == CONDITION_MISSING && condition->remedy && !first)
            first = condition;
    }
    return first;
}

static const char *for_open_gate(const struct standing *standing)
{
    if (standing->rotates)
        return "Keep `lockstep shadow --rotate` running.";
    return "The rebuild may be switched off.";
}

static const char *for_live_fault(const struct last_run *shadow, struct arena *arena)
{
    if (!shadow->differs)
        return "Run `lockstep check` to see the rows that fail a check.";
    if (shadow->first_wrong)
        return arena_printf(arena, "Run `lockstep explain`: %s is the first wrong table.",
                            shadow->first_wrong);
    return "Run `lockstep explain` to find why the results differ.";
}

/* To run it again would only end the same way. */
static const char *for_stuck_run(const char *command, const struct last_run *run, struct arena *arena)
{
    bool is_stuck =
        run->is_current && (run->outcome == VERDICT_ERROR || run->outcome == VERDICT_INCONCLUSIVE);
    if (!is_stuck || !run->trouble)
        return NULL;
    size_t size = strcspn(run->trouble, "\n");
    size -= size && run->trouble[size - 1] == '.';
    return arena_printf(arena, "Mend what keeps `lockstep %s` from a verdict: %.*s.", command, (int)size,
                        run->trouble);
}

/* The clean runs in a row are too few, or span too few days. */
static const char *for_too_few_clean_runs(const struct standing *standing, const struct condition *condition,
                                          struct arena *arena)
{
    const struct gate *gate = &standing->gate;
    const struct condition *stale = unmet_named(gate, "recent");
    const char *stuck = for_stuck_run("shadow", &standing->shadow, arena);
    int64_t lacking = (int64_t)gate->project->gate.days * DAY - gate->span;
    if (stuck)
        return stuck;
    if (stale && !standing->rotates)
        return stale->remedy;
    if (!gate->clean_runs || !text_same(condition->name, "days"))
        return condition->remedy;
    return arena_printf(arena, "Keep `lockstep shadow` running%s until %s.",
                        standing->rotates ? ", without --rotate," : "",
                        instant_words(arena, gate->row->at + lacking + SECOND - 1));
}

const char *next_step_of(const struct standing *standing, struct arena *arena)
{
    const struct last_run *shadow = &standing->shadow;
    const struct condition *condition = first_unmet(&standing->gate);
    if (standing->gate.outcome == VERDICT_CLEAN)
        return for_open_gate(standing);
    /* Wrong rows in production come before all else. */
    if (shadow->is_current && shadow->outcome == VERDICT_WRONG)
        return for_live_fault(shadow, arena);
    if (!condition)
        return "Run `lockstep gate` to see what is lacking.";
    if (text_same(condition->name, "runs") || text_same(condition->name, "days"))
        return for_too_few_clean_runs(standing, condition, arena);
    const char *stuck =
        text_same(condition->name, "test") ? for_stuck_run("test", &standing->test, arena) : NULL;
    if (stuck)
        return stuck;
    return condition->result ? arena_printf(arena, "For %s: %s", condition->result, condition->remedy)
                             : condition->remedy;
}
