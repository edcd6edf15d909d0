/* Random scripts. Each draws on only some of the hazards, since a bug that needs the same thing three
 * times over is seldom met by an even mix of everything. */
#include "verifier/test/generate/generate.h"

static enum hazard draw_hazard(hazard_set among, struct random *random)
{
    enum hazard drawn = HAZARD_INSERT;
    size_t total = 0;
    for (enum hazard hazard = 0; hazard < HAZARDS; hazard++) {
        if (!hazard_in(hazard, among))
            continue;
        total += hazard_traits[hazard].weight;
        if (random_below(random, total) < hazard_traits[hazard].weight)
            drawn = hazard;
    }
    return drawn;
}

void generate_random_script(hazard_set possible, uint64_t seed, struct arena *arena, struct script *out)
{
    static const enum row_pick rows[] = {ROW_SAME,    ROW_SAME,    ROW_SAME,   ROW_SIBLING,
                                         ROW_SIBLING, ROW_HIGHEST, ROW_LOWEST, ROW_NEWEST,
                                         ROW_OLDEST,  ROW_LATEST,  ROW_ALONE,  ROW_EDGE};
    static const enum value_pick values[] = {PICK_SAME,     PICK_NEW,      PICK_OTHER,
                                             PICK_PREVIOUS, PICK_PREVIOUS, PICK_HIGHER,
                                             PICK_LOWER,    PICK_OPPOSITE, PICK_ALL};
    static const unsigned run_percents[] = {20, 45, 45, 80}, focus_percents[] = {20, 50, 80};
    struct random *random = &(struct random){seed};
    hazard_set among = 0;
    for (int tries = 0; tries < 20 && !(among & SOURCE_HAZARDS & ~ONLY(REPLAY)); tries++)
        for (enum hazard hazard = 0; hazard < HAZARDS; hazard++)
            among |= random_percent(random, 60) ? possible & HAZARD_BIT(hazard) : 0;
    unsigned run_percent = RANDOM_OF(random, run_percents), focus_percent = RANDOM_OF(random, focus_percents);

    *out = (struct script){.origin = SCRIPT_RANDOM, .name = "a random history"};
    if ((possible & ONLY(INSERT)) && random_percent(random, 12)) {
        const struct node *no_rows = ARENA_NEW(arena, struct node); /* as in `seed: {}` */
        LIST_ADD(arena, &out->steps, (struct script_step){.action = ACTION_SEED, .set = no_rows});
        for (int i = 0; i < 3; i++)
            LIST_ADD(arena, &out->steps, (struct script_step){.hazard = HAZARD_INSERT});
        among |= ONLY(INSERT);
    }
    for (size_t left = 8 + random_below(random, 12), first = left; left; left--) {
        if (random_percent(random, left == first ? 85 : run_percent))
            LIST_ADD(arena, &out->steps, PLAIN_RUN);
        struct script_step step = {.hazard = draw_hazard(among, random)};
        if (random_percent(random, focus_percent))
            step.row = RANDOM_OF(random, rows);
        if (random_percent(random, 30))
            step.value = RANDOM_OF(random, values);
        LIST_ADD(arena, &out->steps, step);
    }
}
