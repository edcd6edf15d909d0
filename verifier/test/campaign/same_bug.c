#include "verifier/test/campaign/same_bug.h"

/* What follows is likely to name values, which differ from history to history. */
#define TELLING_START_OF_ERROR 60

static hazard_set data_hazards(void)
{
    return hazard_family_members(FAMILY_DATA) | hazard_family_members(FAMILY_EDIT) |
           hazard_family_members(FAMILY_ARRIVAL);
}

static bool only_in_place(const struct symptom *symptom)
{
    LIST_EACH (step, &symptom->history)
        if (step->kind == STEP_REPLAY && step->source->spec->delivery != DELIVERY_IN_PLACE)
            return false;
    return true;
}

/* A replay in place is just one more update. */
static hazard_set kind_of(const struct symptom *symptom)
{
    enum hazard blamed = hazard_to_blame(symptom->hazards);
    enum hazard_family family = hazard_traits[blamed].family;
    if (family == FAMILY_REPEAT && only_in_place(symptom) && symptom->verdict.cause != CAUSE_BOTH_COUNT_TWICE)
        family = FAMILY_EDIT;
    return family == FAMILY_EDIT || family == FAMILY_ARRIVAL ? hazard_family_members(family)
                                                             : HAZARD_BIT(blamed);
}

static bool is_difference(const struct symptom *symptom)
{
    return symptom->verdict.cause < CAUSE_BOTH_COUNT_TWICE;
}

static bool same_error(const struct verdict *a, const struct verdict *b)
{
    return a->cause == b->cause &&
           (!a->error || !b->error ||
            strncmp(a->error->message, b->error->message, TELLING_START_OF_ERROR) == 0);
}

static bool have_other_suspects(const struct suspect *a, const struct suspect *b)
{
    return a->file && b->file && !suspects_same(a, b);
}

/* One needs an earlier run and the other does not, and they spoil the result in different ways. */
static bool differ_in_kind(const struct symptom *a, const struct symptom *b)
{
    enum first_run first = a->diagnosis.first_run, second = b->diagnosis.first_run;
    return first != FIRST_RUN_UNKNOWN && second != FIRST_RUN_UNKNOWN && first != second &&
           !failures_alike(verdict_mark(&a->verdict), verdict_mark(&b->verdict));
}

/* The job was seen to go wrong in the same place and manner, whatever led up to it. */
static bool go_wrong_alike(const struct symptom *a, const struct symptom *b)
{
    const struct diagnosis *first = &a->diagnosis, *second = &b->diagnosis;
    if (!failures_alike(verdict_mark(&a->verdict), verdict_mark(&b->verdict)))
        return false;
    if (first->first_run == FIRST_RUN_WRONG && second->first_run == FIRST_RUN_WRONG)
        return true;
    if (first->suspect.fault == FAULT_UNKNOWN || first->suspect.fault != second->suspect.fault)
        return false;
    if (first->suspect.fault == FAULT_REMOVED ||
        (first->cause == CAUSE_ROUNDING && second->cause == CAUSE_ROUNDING))
        return true;
    /* One statement may lack a guard against replays, and have another bug besides. */
    return first->first_run == second->first_run && (kind_of(a) & data_hazards()) &&
           (kind_of(b) & data_hazards());
}

static bool have_same_boundary(const struct boundary *a, const struct boundary *b)
{
    return a->known && b->known && a->source == b->source && a->safe_days == b->safe_days;
}

/* A job that does not follow the clock on its schedule will not after missed runs either. */
static bool miss_same_days(const struct symptom *a, const struct symptom *b)
{
    return (a->hazards & CLOCK_HAZARDS) && (b->hazards & CLOCK_HAZARDS) && a->verdict.past.left_alone &&
           b->verdict.past.left_alone;
}

/* By the hazards and the broad causes alone. */
static bool look_alike(const struct symptom *earlier, const struct symptom *later)
{
    hazard_set first = kind_of(earlier), second = kind_of(later), shared = earlier->hazards & later->hazards;
    bool same_cause = earlier->verdict.cause == later->verdict.cause;
    if (first == second || shared == earlier->hazards || (same_cause && shared))
        return true;
    /* If a bare rerun adds again, so does any second run. */
    if (same_cause && earlier->verdict.cause == CAUSE_DOUBLE_COUNTING &&
        (earlier->hazards == ONLY(RERUN) || later->hazards == ONLY(RERUN)))
        return true;
    if (!(first & data_hazards()) || !(second & data_hazards()))
        return false;
    /* A job that plain inserts break is wrong at heart, whatever else then shows it. */
    if (first == ONLY(INSERT) && history_length(&earlier->history) > 2)
        return true;
    return same_cause || (earlier->verdict.ignored && later->verdict.ignored);
}

bool same_bug(const struct symptom *earlier, const struct symptom *later)
{
    if (earlier->verdict.result != later->verdict.result)
        return false;
    if (!is_difference(earlier) || !is_difference(later))
        return same_error(&earlier->verdict, &later->verdict);
    if (have_other_suspects(&earlier->diagnosis.suspect, &later->diagnosis.suspect) ||
        differ_in_kind(earlier, later))
        return false;
    return go_wrong_alike(earlier, later) || have_same_boundary(&earlier->boundary, &later->boundary) ||
           miss_same_days(earlier, later) || look_alike(earlier, later);
}
