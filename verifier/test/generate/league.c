/* Where the rebuild ranks rows and cuts the list off: a league of more rivals than any cut-off in the SQL. A
 * newcomer ties with each in turn, and then they drop out from one end. */
#include "verifier/test/generate/acts.h"
#include "verifier/test/history/bulk.h"

#include <stdlib.h>

#define SPARE_RIVALS 4
#define MOST_KINDS_OF_RIVAL 3
#define MOST_TIES_ON_A_SERVER 24

enum end { LOWEST_FIRST, HIGHEST_FIRST, ENDS };

struct league {
    struct generator *generator;
    size_t score; /* the field that they are ranked by */
    size_t rival; /* the field that tells them apart, or NOT_FOUND if each row is one */
    struct actor spare_parent;
};

static const struct link *parent_link_at(const struct source *source, size_t field)
{
    LIST_EACH (link, &source->links)
        if (link->parent && link->parent != source && link->fields.items[0] == field)
            return link;
    return NULL;
}

/* Which field names a rival is a guess, so each likely one gets a league. */
static struct indexes list_rival_fields(const struct source *source, struct arena *arena)
{
    struct indexes fields = {0};
    for (size_t i = 0; i < source->width && fields.count < MOST_KINDS_OF_RIVAL; i++) {
        const struct field *field = &source->fields[i];
        bool is_open_label =
            field->grouping && !field->is_link && (field_is_free_text(field) || field_is_number(field));
        if (parent_link_at(source, i) || is_open_label)
            LIST_ADD(arena, &fields, i);
    }
    LIST_ADD(arena, &fields, NOT_FOUND);
    return fields;
}

size_t count_league_parts(const struct model *model, const struct source *source, enum run_cost cost)
{
    struct arena arena = {0};
    bool has_amount = false;
    for (size_t i = 0; i < source->width; i++)
        has_amount |= field_is_amount(&source->fields[i]);
    bool is_ranked = model->clues.rebuild_ranks && model->hints.cutoffs[IN_REBUILD] && has_amount;
    size_t count = list_rival_fields(source, &arena).count * ENDS;
    arena_free(&arena);
    return is_ranked && cost != RUNS_A_PROGRAM && (source->allowed & ONLY(VOLUME)) ? count : 0;
}

static void send_rivals(struct league *league, struct actor like)
{
    struct generator *generator = league->generator;
    const size_t *cutoffs = generator->world->model->hints.cutoffs;
    struct bulk bulk = {.count = MAX_OF(cutoffs[IN_JOB], cutoffs[IN_REBUILD]) + SPARE_RIVALS};
    const struct link *link = parent_link_at(like.source, league->rival);
    if (link) {
        struct actor parent = actor_any(generator, link->parent);
        const struct live_row *own = world_parent(generator->world, link, like.cells);
        if (own)
            parent.cells = own->cells;
        league->spare_parent = act_insert_many(generator, parent, bulk);
    }
    bulk.spread = spread_bit(league->score) | spread_bit(league->rival);
    act_insert_many(generator, like, bulk);
    act_run(generator);
}

struct standing {
    int64_t score;
    size_t arrival;
    struct actor actor;
};

struct standings {
    LIST_FIELDS(struct standing);
};

static int compare_standings(const void *a, const void *b)
{
    const struct standing *first = a, *second = b;
    if (first->score != second->score)
        return first->score < second->score ? -1 : 1;
    return (first->arrival > second->arrival) - (first->arrival < second->arrival);
}

static struct standings list_standings(const struct league *league, enum end end)
{
    struct generator *generator = league->generator;
    const struct source *source = generator->at.source;
    struct standings standings = {0};
    int64_t score;
    LIST_EACH (row, &state_of(generator, source)->live)
        if (values_scaled(&source->fields[league->score], &row->cells[league->score], &score))
            LIST_ADD(
                generator->arena, &standings,
                (struct standing){end == LOWEST_FIRST ? score : -score, row->arrival, {source, row->cells}});
    if (standings.count)
        qsort(standings.items, standings.count, sizeof *standings.items, compare_standings);
    return standings;
}

static void tie_with(const struct league *league, struct actor rival)
{
    struct generator *generator = league->generator;
    const struct link *link = parent_link_at(rival.source, league->rival);
    struct value *cells = row_copy(generator->arena, rival.source, rival.cells);
    if (link && league->spare_parent.cells)
        link_point_at(link, cells, league->spare_parent.cells);
    else if (league->rival != NOT_FOUND)
        pick_value_of_copy(generator, rival.source, cells, league->rival, PICK_NEW);
    struct actor newcomer = act_insert(generator, (struct actor){rival.source, cells}, LATER_IF_NEED_BE);
    act_run(generator);
    if (act_delete(generator, &newcomer))
        act_run(generator);
}

/* Where rows are never deleted, it falls to the other end. */
static void drop_out(const struct league *league, struct actor rival, struct actor last)
{
    if (act_delete(league->generator, &rival) ||
        act_set(league->generator, &rival, league->score, last.cells[league->score]))
        act_run(league->generator);
}

void make_league(struct generator *generator)
{
    const struct source *source = generator->at.source;
    struct league league = {generator, pick_measure(generator, source),
                            list_rival_fields(source, generator->arena).items[generator->part / ENDS]};
    send_small_seed(generator);
    if (league.score == NOT_FOUND)
        return;
    enum end end = (enum end)(generator->part % ENDS);
    struct standings standings = list_standings(&league, end);
    if (!standings.count)
        return;
    send_rivals(&league, standings.items[random_below(&generator->random, standings.count)].actor);
    standings = list_standings(&league, end);
    size_t ties =
        generator->cost == RUNS_IN_PROCESS ? standings.count : MIN_OF(standings.count, MOST_TIES_ON_A_SERVER);
    for (size_t i = 0; i < ties; i++)
        tie_with(&league, standings.items[i].actor);
    for (size_t i = 0; i + 1 < standings.count; i++)
        drop_out(&league, standings.items[i].actor, standings.items[standings.count - 1].actor);
}
