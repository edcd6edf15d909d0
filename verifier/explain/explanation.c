/* Adding to an explanation. */
#include "verifier/explain/explain.h"

const char *const fault_names[FAULTS] = {
    "applied-twice", "never-applied", "partly-applied", "duplicated-rows", "doubled",  "moved",
    "stale",         "leftover",      "tail",           "null-key",        "rounding", "time-shift",
    "scaled",        "upstream"};

struct diagnosis *explanation_add(struct explanation *explanation, enum fault fault,
                                  const struct key_list *keys, const char *evidence)
{
    if (!keys->count)
        return NULL;
    struct diagnosis *diagnosis = ARENA_NEW(explanation->wrong.arena, struct diagnosis);
    *diagnosis = (struct diagnosis){fault, *keys, evidence};
    LIST_EACH (key, keys)
        (*key)->explained = true;
    LIST_ADD(explanation->wrong.arena, &explanation->diagnoses, diagnosis);
    return diagnosis;
}

void explanation_limit(struct explanation *explanation, const char *source, const char *why)
{
    struct arena *arena = explanation->wrong.arena;
    const char *of = source ? arena_printf(arena, " of %s", source) : "";
    strings_add_once(arena, &explanation->limits,
                     arena_printf(arena, "This method cannot tell which batch%s is at fault: %s.", of, why));
}

void explanation_give_up(struct explanation *explanation, const char *source, struct error *err)
{
    if (explanation->no_values)
        connection_withhold_values(err);
    explanation_limit(explanation, source, err->message);
}
