#include "verifier/test/campaign/safe_distance.h"

/* The least of the finding's boundaries in that source, for that hazard or else for any; or UNBOUNDED. */
static int64_t bound_for(const struct finding *finding, const struct source *source, enum hazard hazard)
{
    int64_t own = INT64_MAX, any = INT64_MAX;
    LIST_EACH (symptom, finding) {
        const struct boundary *boundary = &symptom->boundary;
        if (!boundary->known || boundary->source != source)
            continue;
        any = MIN_OF(any, boundary->safe_days);
        if (boundary->hazard == hazard)
            own = MIN_OF(own, boundary->safe_days);
    }
    int64_t days = own == INT64_MAX ? any : own;
    return days == INT64_MAX ? UNBOUNDED : days * DAY;
}

/* A replay has no boundary of its own, but may bring an old row up again. */
static const struct source_spec *tightened_spec(struct arena *arena, const struct finding *finding,
                                                const struct source *source)
{
    struct source_spec *spec = arena_copy(arena, source->spec, sizeof *spec);
    for (enum hazard hazard = 0; hazard < HAZARDS; hazard++) {
        int64_t bound = bound_for(finding, source, hazard), *within = &spec->within[hazard];
        bool is_bounded = hazard_in(hazard, DISTANT_HAZARDS | (finding->hazards & ONLY(REPLAY)));
        if (is_bounded && bound != UNBOUNDED && (*within == UNBOUNDED || bound < *within))
            *within = bound;
    }
    return spec;
}

static const struct model *tightened_model(struct arena *arena, const struct finding *finding,
                                           const struct model *original)
{
    struct model *model = arena_copy(arena, original, sizeof *model);
    model->sources = arena_copy(arena, original->sources, original->count * sizeof *original->sources);
    for (struct source *source = model->sources; source < model->sources + model->count; source++) {
        source->spec = tightened_spec(arena, finding, &original->sources[source->index]);
        if (source->links.count)
            source->links.items =
                arena_copy(arena, source->links.items, source->links.count * sizeof *source->links.items);
        LIST_EACH (link, &source->links)
            if (link->parent)
                link->parent = &model->sources[link->parent->index];
    }
    return model;
}

/* Other bugs would only show themselves again. What the finding itself is blamed on is never left out. */
static hazard_set hazards_of_others(const struct test_result *result, const struct finding *finding)
{
    hazard_set others = 0;
    LIST_EACH (other, &result->findings)
        LIST_EACH (symptom, other)
            others |= HAZARD_BIT(hazard_to_blame(symptom->hazards));
    return others & ~finding->hazards & ~ONLY(INSERT);
}

/* Scenarios of other days have models of their own, whose sandboxes are gone. */
static bool has_boundary_in(struct finding *finding, const struct model *model)
{
    bool found = false;
    LIST_EACH (symptom, finding) {
        symptom->boundary.known &= symptom->model == model;
        found |= symptom->boundary.known;
    }
    return found;
}

/* Of two for one hazard, only the nearer has been searched within. */
static void keep_searched(struct finding *finding, bool is_clear)
{
    LIST_EACH (symptom, finding) {
        struct boundary *boundary = &symptom->boundary;
        if (boundary->known)
            boundary->known = is_clear && boundary->safe_days * DAY ==
                                              bound_for(finding, boundary->source, boundary->hazard);
    }
}

void safe_distances_drop(struct test_result *result)
{
    LIST_EACH (finding, &result->findings)
        keep_searched(finding, false);
}

int safe_distances_confirm(struct campaign *campaign)
{
    LIST_EACH (finding, &campaign->result->findings) {
        struct outcome outcome;
        if (!has_boundary_in(finding, campaign->stage.model))
            continue;
        campaign_show_progress(campaign, "searching within a bound", 0, 0);
        int status =
            campaign_seek_failure(campaign, tightened_model(campaign->arena, finding, campaign->stage.model),
                                  hazards_of_others(campaign->result, finding), &outcome);
        keep_searched(finding, status == 0 && outcome.verdict.ending != ENDING_FAILURE);
        outcome_free(&outcome);
        if (status < 0)
            return -1;
    }
    return 0;
}
