#include "verifier/test/campaign/corpus.h"

#include <math.h>

#define FRESH_PERCENT 35
#define STEERING_PERCENT 20
#define CANDIDATES 6
#define MISSES_KEPT 8
/* Beyond this, each step of a history makes it a costlier start. */
#define USUAL_LENGTH 20

struct feature {
    struct lead lead;
    size_t length;   /* of that history, without its seed */
    size_t uses;     /* by histories that reached it, and by mutations of its own */
    double distance; /* for a comparison's nearest miss */
};

struct comparison_point {
    struct lead misses[MISSES_KEPT];
    size_t miss_count, uses;
};

/* An outcome that is being taken in. */
struct intake {
    struct corpus *corpus;
    const struct history *history;
    size_t seed_rows;
    struct shelved shelved; /* once something needs it */
    bool is_news;
};

static struct lead lead_to(struct intake *intake, size_t step)
{
    if (!intake->shelved.size)
        intake->shelved = shelf_put(&intake->corpus->shelf, intake->history);
    return (struct lead){intake->shelved, step + 1};
}

static size_t length_to(const struct intake *intake, size_t step)
{
    return step + 1 - MIN_OF(step, intake->seed_rows);
}

static struct feature *feature_of(struct corpus *corpus, uint64_t hash)
{
    return map_enter(&corpus->arena, &corpus->features, (const char *)&hash, sizeof hash,
                     sizeof(struct feature));
}

/* True if it is new. */
static bool note_feature(struct intake *intake, uint64_t hash, size_t step)
{
    struct feature *feature = feature_of(intake->corpus, hash);
    size_t length = length_to(intake, step);
    /* A history of a step or two leaves a mutation little to work on. */
    if (!feature->uses || (length < feature->length && feature->length > USUAL_LENGTH / 2)) {
        feature->lead = lead_to(intake, step);
        feature->length = length;
    }
    return !feature->uses++;
}

/* What the run at that step had to deal with, a bit for each kind of step. */
static unsigned kinds_before(const struct history *history, size_t step)
{
    unsigned kinds = 0;
    for (size_t i = MIN_OF(step, history->count); i-- && history->items[i].kind != STEP_RUN;)
        kinds |= 1U << history->items[i].kind;
    return kinds;
}

static void note_miss(struct intake *intake, const struct sighting *sighting, double distance,
                      struct random *random)
{
    struct corpus *corpus = intake->corpus;
    struct comparison_point *point =
        map_enter(&corpus->arena, &corpus->comparisons, (const char *)&sighting->point,
                  sizeof sighting->point, sizeof *point);
    struct feature *nearest = feature_of(corpus, signal_hash(~(uint64_t)sighting->point, distance > 0));
    size_t length = length_to(intake, sighting->step);
    point->uses += (sighting->seen & GOAL_BIT(GOAL_BOUNDARY)) != 0;
    bool is_nearest = !nearest->uses || fabs(distance) < nearest->distance;
    if (is_nearest)
        *nearest = (struct feature){lead_to(intake, sighting->step), length, 1, fabs(distance)};
    else
        nearest->uses += fabs(distance) == nearest->distance;
    bool is_sampled =
        length <= 2 * USUAL_LENGTH && (point->miss_count < MISSES_KEPT || !random_below(random, 200));
    if (!is_nearest && !is_sampled)
        return;
    struct lead *slot = &point->misses[point->miss_count++ % MISSES_KEPT];
    *slot = lead_to(intake, sighting->step);
    slot->miss = (struct miss){distance, sighting->of_times};
}

static void note_sighting(struct intake *intake, const struct sighting *sighting, struct random *random)
{
    unsigned kinds = kinds_before(intake->history, sighting->step);
    for (enum goal goal = 0; goal < GOALS; goal++) {
        uint64_t hash = signal_hash(sighting->point, goal);
        if (!(sighting->seen & GOAL_BIT(goal)))
            continue;
        intake->is_news |= note_feature(intake, hash, sighting->step);
        if (__builtin_popcount(kinds) == 1)
            intake->is_news |= note_feature(intake, signal_hash(hash, kinds), sighting->step);
    }
    /* That a condition held for no row of a run, or for all, is more than that it held. */
    note_feature(intake,
                 signal_hash(signal_hash(sighting->point, GOALS + sighting->seen), kinds & 1U << STEP_CRASH),
                 sighting->step);
    if (sighting->above != 0)
        note_miss(intake, sighting, sighting->above, random);
    if (sighting->below != 0)
        note_miss(intake, sighting, sighting->below, random);
}

bool corpus_add(struct corpus *corpus, const struct outcome *outcome, struct random *random)
{
    struct intake intake = {corpus, &outcome->played};
    LIST_EACH (step, &outcome->played)
        intake.seed_rows += step->in_seed;
    LIST_EACH (signal, &outcome->signals)
        intake.is_news |= note_feature(&intake, signal->hash, signal->step);
    LIST_EACH (sighting, &outcome->sightings)
        note_sighting(&intake, sighting, random);
    return intake.is_news;
}

static void *any_of(const struct map *map, struct random *random)
{
    return map->items[random_below(random, map->count)].value;
}

/* The boundary that has been met, and aimed at, least. */
static struct lead pick_miss(struct corpus *corpus, struct random *random)
{
    struct comparison_point *best = any_of(&corpus->comparisons, random);
    for (int i = 1; i < CANDIDATES / 2; i++) {
        struct comparison_point *candidate = any_of(&corpus->comparisons, random);
        best = candidate->uses < best->uses ? candidate : best;
    }
    best->uses++;
    return best->misses[random_below(random, MIN_OF(best->miss_count, MISSES_KEPT))];
}

static size_t weighted_uses(const struct feature *feature)
{
    return feature->uses * (1 + feature->length / USUAL_LENGTH);
}

static struct lead pick_rare_feature(struct corpus *corpus, struct random *random)
{
    size_t candidates = CANDIDATES + random_below(random, corpus->features.count / CANDIDATES);
    struct feature *best = any_of(&corpus->features, random);
    while (candidates--) {
        struct feature *candidate = any_of(&corpus->features, random);
        best = weighted_uses(candidate) < weighted_uses(best) ? candidate : best;
    }
    best->uses += 2;
    return best->lead;
}

struct lead corpus_pick(struct corpus *corpus, struct random *random)
{
    size_t draw = random_below(random, 100);
    if (draw < FRESH_PERCENT || !corpus->features.count)
        return (struct lead){0};
    if (draw < FRESH_PERCENT + STEERING_PERCENT && corpus->comparisons.count)
        return pick_miss(corpus, random);
    return pick_rare_feature(corpus, random);
}

void corpus_free(struct corpus *corpus)
{
    shelf_close(&corpus->shelf);
    arena_free(&corpus->arena);
}
