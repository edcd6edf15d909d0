#include "verifier/test/campaign/campaign.h"

int watching_open_rig(struct campaign *campaign, enum watch_level level, struct rig *out)
{
    (void)campaign;
    (void)level;
    *out = (struct rig){0};
    return 0;
}

size_t watching_add(struct watching *watching, const struct outcome *outcome)
{
    size_t first_reached = 0;
    LIST_EACH (sighting, &outcome->sightings) {
        goal_set new_goals = sighting->seen & watching_unreached(watching, sighting->point);
        first_reached += (size_t)__builtin_popcount(new_goals);
        watching->reached[sighting->point] |= sighting->seen;
    }
    return first_reached;
}
