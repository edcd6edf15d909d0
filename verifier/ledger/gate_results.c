/* One line of the checklist for a condition that each of several results must meet by itself. */
#include "verifier/ledger/checklist.h"

#define MOST_FINDINGS_TOLD ((size_t)5)
#define MOST_NAMES_TOLD ((size_t)8)

/* The results that have one finding. */
struct group {
    const char *finding;
    struct strings names;
};

struct groups {
    LIST_FIELDS(struct group);
};

static void add_to_group(struct arena *arena, struct groups *groups, const struct condition *condition)
{
    size_t index = 0;
    while (index < groups->count && !text_same(groups->items[index].finding, condition->finding))
        index++;
    if (index == groups->count)
        LIST_ADD(arena, groups, (struct group){condition->finding});
    LIST_ADD(arena, &groups->items[index].names, condition->result);
}

static const char *join_some(struct arena *arena, struct strings texts, size_t most, const char *between)
{
    size_t untold = texts.count - MIN_OF(texts.count, most);
    texts.count -= untold;
    const char *told = strings_join(arena, &texts, between);
    return untold ? arena_printf(arena, "%s%sand %zu more", told, between, untold) : told;
}

static const char *tell_groups(const struct checklist *checklist, const struct groups *groups)
{
    struct arena *arena = checklist->arena;
    struct strings parts = {0};
    LIST_EACH (group, groups) {
        bool is_all = group->names.count == checklist->gate->results.count && group->names.count > 1;
        const char *names = is_all ? "each result" : join_some(arena, group->names, MOST_NAMES_TOLD, ", ");
        LIST_ADD(arena, &parts, arena_printf(arena, "%s: %s", names, group->finding));
    }
    return join_some(arena, parts, MOST_FINDINGS_TOLD, "; ");
}

static void mark_short(struct gate *gate, const char *name)
{
    LIST_EACH (result, &gate->results)
        result->is_met &= !text_same(result->name, name);
}

/* Where any result falls short, only those that do are told of. */
static struct condition fold(struct checklist *checklist, const struct condition *first)
{
    struct condition folded = *first;
    struct groups met = {0}, unmet = {0};
    LIST_EACH (each, &checklist->of_results) {
        if (!text_same(each->name, first->name))
            continue;
        add_to_group(checklist->arena, each->status == CONDITION_MET ? &met : &unmet, each);
        if (each->status == CONDITION_MET)
            continue;
        mark_short(checklist->gate, each->result);
        if (folded.status == CONDITION_MET)
            folded = *each;
    }
    folded.finding = tell_groups(checklist, unmet.count ? &unmet : &met);
    if (!unmet.count)
        folded.result = NULL;
    return folded;
}

void checklist_fold_results(struct checklist *checklist)
{
    struct strings names = {0};
    checklist->result = NULL;
    LIST_EACH (condition, &checklist->of_results) {
        if (strings_find(&names, condition->name) != NOT_FOUND)
            continue;
        LIST_ADD(checklist->arena, &names, condition->name);
        checklist_add(checklist, fold(checklist, condition));
    }
    checklist->of_results.count = 0;
}
