#include "verifier/test/model/hazard.h"

#define AS_NAME(id, name, ...) name,
#define AS_TRAITS(id, name, ...) {__VA_ARGS__},
#define IF_DEFAULT(id, name, subject, use, ...) | (hazard_set)((use) == BY_DEFAULT) << HAZARD_##id
#define IF_ON_SOURCE(id, name, subject, ...) | (hazard_set)((subject) == ON_SOURCE) << HAZARD_##id
#define IF_ON_JOB(id, name, subject, ...) | (hazard_set)((subject) == ON_JOB) << HAZARD_##id
#define IF_ON_CLOCK(id, name, subject, ...) | (hazard_set)((subject) == ON_CLOCK) << HAZARD_##id

const char *const hazard_names[HAZARDS + 1] = {HAZARD_TABLE(AS_NAME)};
const struct hazard_traits hazard_traits[HAZARDS] = {HAZARD_TABLE(AS_TRAITS)};

const hazard_set DEFAULT_HAZARDS = 0 HAZARD_TABLE(IF_DEFAULT);
const hazard_set SOURCE_HAZARDS = 0 HAZARD_TABLE(IF_ON_SOURCE);
const hazard_set JOB_HAZARDS = 0 HAZARD_TABLE(IF_ON_JOB);
const hazard_set CLOCK_HAZARDS = 0 HAZARD_TABLE(IF_ON_CLOCK);

const char *const cause_names[CAUSES + 1] = {
    "double counting",
    "lost change",
    "stale value",
    "leftover row",
    "missing row",
    "extra row",
    "overcount",
    "undercount",
    "rounding error",
    "wrong value",
    "both sides count twice",
    "job fails",
    "check fails",
};

struct strings hazard_set_names(struct arena *arena, hazard_set hazards)
{
    struct strings names = {0};
    for (enum hazard hazard = 0; hazard < HAZARDS; hazard++)
        if (hazard_in(hazard, hazards))
            LIST_ADD(arena, &names, hazard_names[hazard]);
    return names;
}

hazard_set hazard_family_members(enum hazard_family family)
{
    hazard_set members = 0;
    for (enum hazard hazard = 0; hazard < HAZARDS; hazard++)
        if (hazard_traits[hazard].family == family)
            members |= HAZARD_BIT(hazard);
    return members;
}

enum hazard hazard_to_blame(hazard_set hazards)
{
    enum hazard blamed = HAZARD_INSERT;
    for (enum hazard hazard = 0; hazard < HAZARDS; hazard++)
        if (hazard_in(hazard, hazards) && hazard_traits[hazard].blame > hazard_traits[blamed].blame)
            blamed = hazard;
    return blamed;
}
