/* Choosing the points. */
#include "verifier/test/reach/goals.h"
#include "verifier/test/reach/probing.h"

#define VOLATILE_WORDS                                                                                       \
    "random randomblob nextval setval gen_random_uuid uuid_generate_v4 raise set_config pg_sleep insert "    \
    "delete pg_try_advisory_lock pg_try_advisory_xact_lock"

/* False if to evaluate it once more might do something, or give another value. */
static bool can_repeat(const struct pieces *pieces, const struct sql_tokens *tokens, struct token_span span)
{
    LIST_EACH (piece, pieces)
        if (piece->outline.is_volatile && tokens_mention_name(tokens, span, piece->outline.name))
            return false;
    return !tokens_mention(tokens, span, VOLATILE_WORDS);
}

/* A recursive query may name itself only once. */
static bool names_own_query(const struct outline *outline, struct token_span span)
{
    LIST_EACH (named, &outline->names)
        if (named->is_local && span_holds(named->span, span) &&
            tokens_mention_name(&outline->tokens, span, named->name))
            return true;
    return false;
}

static bool can_probe(const struct pieces *pieces, const struct outline *outline, const struct site *site)
{
    struct token_span both = {site->left.first, site->right.end};
    switch (site->kind) {
    case SITE_CHOICE:
        return can_repeat(pieces, &outline->tokens, site->left);
    case SITE_CLAMP:
    case SITE_UPPER_END:
        return can_repeat(pieces, &outline->tokens, site->span);
    case SITE_JOIN:
    case SITE_LIMIT:
        return can_repeat(pieces, &outline->tokens, both);
    case SITE_WRITE:
        return site->host != HOST_SQL_ROUTINE; /* its last statement gives the result */
    default:
        return true;
    }
}

/* It is no loss to the user: the conditions within the query are watched. */
static bool is_part_of_recursion(const struct outline *outline, const struct site *site)
{
    return (site->kind == SITE_JOIN || site->kind == SITE_LIMIT) && names_own_query(outline, site->left);
}

static bool is_number(const struct outline *outline, struct token_span span)
{
    return outline_is_constant(outline, span) && tokens_at(&outline->tokens, span.end - 1).kind == SQL_NUMBER;
}

static bool is_measured(const struct pieces *pieces, const struct outline *outline, const struct site *site)
{
    if (site->kind == SITE_TEST || site->kind == SITE_CHOICE || !site_is_condition(site) ||
        compares_rows(&outline->tokens, site) || !can_repeat(pieces, &outline->tokens, site->span))
        return false;
    return site_is_ordering(outline, site) || is_number(outline, site->left) ||
           is_number(outline, site->right);
}

static enum point_kind kind_of(const struct placement *placement)
{
    switch (placement->site->kind) {
    case SITE_JOIN:
        return POINT_JOIN;
    case SITE_GROUP:
        return POINT_GROUP;
    case SITE_LIMIT:
        return POINT_LIMIT;
    case SITE_WRITE:
        return POINT_STATEMENT;
    default:
        return placement->measures ? POINT_COMPARISON : POINT_CONDITION;
    }
}

static enum point_owner owner_of(const struct piece *piece)
{
    if (piece->role == PIECE_OF_SETUP)
        return OWNER_SETUP;
    return piece->side == INCREMENTAL ? OWNER_JOB : OWNER_REBUILD;
}

static bool is_about_large_count(const struct placement *placement)
{
    const struct outline *outline = &placement->piece->outline;
    const struct site *site = placement->site;
    if (site->kind == SITE_LIMIT && !outline_is_constant(outline, site->right))
        return true;
    if (site->kind == SITE_LIMIT)
        return mentions_large_count(&outline->tokens, site->right);
    return placement->measures && mentions_large_count(&outline->tokens, site->span);
}

static const char *boundary_name(enum site_kind kind)
{
    if (kind == SITE_LOWER_END)
        return "lower boundary";
    return kind == SITE_UPPER_END ? "upper boundary" : "boundary";
}

static size_t first_token(const struct site *site)
{
    return site->kind == SITE_WRITE ? site->word : site->span.first;
}

static struct watch_point make_point(const struct placement *placement, goal_set goals, struct arena *arena)
{
    const struct piece *piece = placement->piece;
    const struct site *site = placement->site;
    return (struct watch_point){
        .kind = kind_of(placement),
        .owner = owner_of(piece),
        .file = piece->file,
        .line = piece_line_of(piece, first_token(site)),
        .text = piece_describe(piece, site, arena),
        .goals = placement->measures ? goals : goals & ~GOAL_BIT(GOAL_BOUNDARY),
        .is_about_large_count = is_about_large_count(placement),
        .boundary_name = boundary_name(site->kind),
        .reads_clock = mentions_clock(&piece->outline.tokens, site->span),
    };
}

static bool are_alike(const struct sql_tokens *tokens, const struct site *a, const struct site *b)
{
    bool come_after_grouping = (a->clause == CLAUSE_OTHER || a->clause == CLAUSE_KEY) &&
                               (b->clause == CLAUSE_OTHER || b->clause == CLAUSE_KEY);
    return come_after_grouping && site_is_condition(a) && a->kind == b->kind && a->query == b->query &&
           tokens_same(tokens, a->span, b->span) && tokens_same(tokens, a->left, b->left);
}

/* PostgreSQL knows an expression of GROUP BY or DISTINCT again by its spelling, the probes' numbers included.
 */
static size_t point_to_share(const struct probe_plan *plan, const struct piece *piece,
                             const struct site *site)
{
    const struct sql_tokens *tokens = &piece->outline.tokens;
    bool is_key = false;
    LIST_EACH (other, &piece->outline.sites)
        is_key |= other->clause == CLAUSE_KEY && are_alike(tokens, site, other);
    LIST_EACH (earlier, &plan->placements)
        if (is_key && earlier->piece == piece && are_alike(tokens, site, earlier->site))
            return earlier->point;
    return NOT_FOUND;
}

/* An outside program runs the setup's views and triggers in sessions that have no probes. */
static bool is_out_of_sight(const struct project *project, const struct piece *piece)
{
    return piece->role == PIECE_OF_SETUP && either_side_is_program(project);
}

static void plan_site(struct probe_plan *plan, const struct piece *piece, const struct site *site,
                      struct arena *arena)
{
    const struct pieces *pieces = plan->pieces;
    const struct outline *outline = &piece->outline;
    struct arena scratch = {0};
    goal_set goals = is_part_of_recursion(outline, site) ? 0 : goals_of(pieces, piece, site, &scratch);
    arena_free(&scratch);
    if (!goals && site->kind != SITE_HIDDEN)
        return;
    if (!goals || !can_probe(pieces, outline, site) || is_out_of_sight(pieces->model->project, piece)) {
        struct unwatched_place place = {piece->file, piece_line_of(piece, first_token(site)),
                                        piece_describe(piece, site, arena)};
        LIST_ADD(arena, &plan->unwatched, place);
        return;
    }
    struct placement placement = {piece, site, point_to_share(plan, piece, site),
                                  is_measured(pieces, outline, site)};
    if (placement.point == NOT_FOUND) {
        placement.point = plan->points.count;
        LIST_ADD(arena, &plan->points, make_point(&placement, goals, arena));
    }
    LIST_ADD(arena, &plan->placements, placement);
}

struct probe_plan probe_plan_make(const struct pieces *pieces, struct arena *arena)
{
    struct probe_plan plan = {pieces};
    LIST_EACH (piece, pieces)
        LIST_EACH (site, &piece->outline.sites)
            if ((piece->serves[INCREMENTAL] || piece->serves[REBUILD]) && piece_owns(piece, site))
                plan_site(&plan, piece, site, arena);
    return plan;
}
