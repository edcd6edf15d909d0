/* Putting the probes in. What a probe repeats is the user's own text, without the probes within it. */
#include "verifier/test/reach/probing.h"

#include "verifier/sql/edits.h"

/* The probes of one piece. */
struct prober {
    const struct outline *outline;
    const char *prefix;
    struct arena *arena;
    struct text_edits edits;
    struct strings *join_tests; /* for each query: they share its WHERE */
};

static const char *text_of(const struct prober *prober, struct token_span span)
{
    return tokens_text(prober->arena, &prober->outline->tokens, span);
}

static void add_edit(struct prober *prober, struct token_span span, struct text_edit edit)
{
    edit.start = tokens_start(&prober->outline->tokens, span);
    edit.end = tokens_end(&prober->outline->tokens, span);
    LIST_ADD(prober->arena, &prober->edits, edit);
}

static void wrap(struct prober *prober, struct token_span span, const char *before, const char *after)
{
    add_edit(prober, span, (struct text_edit){.before = before, .after = after});
}

static const struct outline_query *query_of(const struct prober *prober, const struct site *site)
{
    return &prober->outline->queries.items[site->query];
}

static const char *count_probe(const struct prober *prober, const struct placement *placement,
                               const char *rows, const char *against)
{
    return arena_printf(prober->arena, "%scount(%zu, %s, %s)", prober->prefix, placement->point, rows,
                        against);
}

/* Adds a test to a WHERE or a HAVING, or makes that clause after the span before it. */
static void add_test(struct prober *prober, const char *word, struct token_span clause,
                     struct token_span before, const char *test)
{
    if (span_is_empty(clause))
        wrap(prober, before, "", arena_printf(prober->arena, " %s %s ", word, test));
    else if (text_same(word, "HAVING")) /* every group is to be counted, but only the rows that pass WHERE */
        wrap(prober, clause, arena_printf(prober->arena, " %s AND (", test), ") ");
    else
        wrap(prober, clause, " (", arena_printf(prober->arena, ") AND %s ", test));
}

static void probe_condition(struct prober *prober, const struct placement *placement)
{
    const struct site *site = placement->site;
    struct arena *arena = prober->arena;
    const char *left = text_of(prober, site->left), *right = text_of(prober, site->right);
    const char *opening = arena_printf(arena, " %s%s(%zu, ", prober->prefix,
                                       placement->measures ? "comparison" : "condition", placement->point);
    const char *closing = placement->measures ? arena_printf(arena, ", %s, %s) ", left, right) : ") ";
    if (site->kind == SITE_CHOICE) /* the operand itself if it matches, and otherwise NULL */
        wrap(prober, site->span, arena_printf(arena, " (CASE WHEN%s(%s) = (", opening, left),
             arena_printf(arena, ")) THEN %s END) ", left));
    else if (site->kind == SITE_CLAMP) /* a branch that is never taken */
        wrap(prober, site->span,
             arena_printf(arena, " (CASE WHEN CAST(%s(%s) > (%s)%sAS integer) = 2 THEN NULL ELSE ", opening,
                          left, right, closing),
             " END) ");
    else
        wrap(prober, site->span, opening, closing);
}

/* The names of a USING list mean the left side's columns only where the right side's go by others. */
static const char *matches_by_name(const struct prober *prober, const struct site *join)
{
    struct token_span label = query_of(prober, join)->tables.items[0].label;
    const char *qualifier = join->table == 1 && !span_is_empty(label)
                                ? arena_printf(prober->arena, "%s.", text_of(prober, label))
                                : "";
    struct strings columns = {0}, tests = {0};
    struct arena *arena = prober->arena;
    for (size_t i = join->right.first; i < join->right.end; i += 2) {
        const char *name = text_of(prober, (struct token_span){i, i + 1});
        LIST_ADD(arena, &columns, arena_printf(arena, "%s AS lockstep_%zu", name, i));
        LIST_ADD(arena, &tests, arena_printf(arena, "%s%s = lockstep_%zu", qualifier, name, i));
    }
    return arena_printf(arena, "(SELECT %s FROM %s) lockstep_joined WHERE %s",
                        strings_join(arena, &columns, ", "), text_of(prober, join->left),
                        strings_join(arena, &tests, " AND "));
}

/* An inner join would drop a row without a match before the probe saw it. So it becomes a left join, and the
 * probe drops that row. Behind another table, SQLite works out a joined subquery once, not for each row. */
static void probe_join(struct prober *prober, const struct placement *placement)
{
    const struct site *join = placement->site;
    const struct outline_query *query = query_of(prober, join);
    struct arena *arena = prober->arena;
    bool is_made_left = join->join == JOIN_INNER && query->has_plain_joins && !query->locks_rows;
    const char *matches = join->has_using ? matches_by_name(prober, join)
                                          : arena_printf(arena, "%s WHERE %s", text_of(prober, join->left),
                                                         text_of(prober, join->right));
    const char *rows = arena_printf(
        arena, "(SELECT count(*) FROM (SELECT 1 AS lockstep_one) lockstep_first CROSS JOIN %s)", matches);
    if (is_made_left)
        add_edit(prober, (struct token_span){join->span.first, join->word + 1},
                 (struct text_edit){.before = "LEFT JOIN", .after = "", .removes = true});
    const char *test =
        arena_printf(arena, "%s >= %d", count_probe(prober, placement, rows, "1"), is_made_left);
    LIST_ADD(arena, &prober->join_tests[join->query], test);
}

static void probe_group(struct prober *prober, const struct placement *placement)
{
    const struct site *site = placement->site;
    add_test(prober, "HAVING", query_of(prober, site)->having, site->span,
             arena_printf(prober->arena, "%s >= 0", count_probe(prober, placement, "count(*)", "1")));
}

/* By one more key to sort on, where a window may stand there; otherwise by running the query once more. */
static void probe_limit(struct prober *prober, const struct placement *placement)
{
    const struct site *site = placement->site;
    const struct outline_query *query = query_of(prober, site);
    struct arena *arena = prober->arena;
    const char *count = text_of(prober, site->right), *body = text_of(prober, site->left);
    if (!span_is_empty(query->order) && !query->is_distinct && !query->is_compound && !query->locks_rows) {
        wrap(prober, query->order, "",
             arena_printf(arena, ", %s ", count_probe(prober, placement, "count(*) OVER ()", count)));
        return;
    }
    if (!span_is_empty(query->into) && span_holds(site->left, query->into))
        body = arena_printf(arena, "%s %s",
                            text_of(prober, (struct token_span){site->left.first, query->into.first}),
                            text_of(prober, (struct token_span){query->into.end, site->left.end}));
    const char *rows = arena_printf(arena, "(SELECT count(*) FROM (%s) lockstep_unlimited)", body);
    wrap(prober, site->right,
         arena_printf(arena, " (CASE WHEN %s >= 0 THEN ", count_probe(prober, placement, rows, count)),
         " END) ");
}

static void probe_write(struct prober *prober, const struct placement *placement)
{
    const struct site *site = placement->site;
    struct arena *arena = prober->arena;
    if (site->host == HOST_TRIGGER)
        wrap(prober, site->span, "",
             arena_printf(arena, "; SELECT %s", count_probe(prober, placement, "changes()", "1")));
    else if (site->host == HOST_PLPGSQL) /* PERFORM would change FOUND and ROW_COUNT */
        wrap(prober, site->span, "",
             arena_printf(arena, "; IF %s = 0 THEN END IF",
                          count_probe(prober, placement, "FOUND::int", "1")));
}

static void probe_site(struct prober *prober, const struct placement *placement)
{
    enum site_kind kind = placement->site->kind;
    if (kind == SITE_JOIN)
        probe_join(prober, placement);
    else if (kind == SITE_GROUP)
        probe_group(prober, placement);
    else if (kind == SITE_LIMIT)
        probe_limit(prober, placement);
    else if (kind == SITE_WRITE)
        probe_write(prober, placement);
    else
        probe_condition(prober, placement);
}

/* NULL if it has no probes. */
static const char *probe_piece(const struct probe_plan *plan, const struct piece *piece, const bool *is_on,
                               struct prober prober)
{
    const struct outline *outline = prober.outline = &piece->outline;
    prober.join_tests = ARENA_ARRAY(prober.arena, struct strings, outline->queries.count);
    /* Backwards, so that of two sites on one span the inner is wrapped first. */
    for (size_t i = plan->placements.count; i-- > 0;)
        if (plan->placements.items[i].piece == piece && is_on[plan->placements.items[i].point])
            probe_site(&prober, &plan->placements.items[i]);
    for (size_t i = 0; i < outline->queries.count; i++)
        if (prober.join_tests[i].count)
            add_test(&prober, "WHERE", outline->queries.items[i].where, outline->queries.items[i].from,
                     strings_join(prober.arena, &prober.join_tests[i], " AND "));
    return prober.edits.count ? edits_apply(prober.arena, piece->text, &prober.edits) : NULL;
}

/* The rig counts the rows of a run's own statements. */
static size_t *find_statement_points(const struct probe_plan *plan, const bool *is_on, enum side side,
                                     struct arena *arena)
{
    size_t count = plan->pieces->plain.runs[side].count, *points = ARENA_ARRAY(arena, size_t, count);
    for (size_t i = 0; i < count; i++)
        points[i] = NOT_FOUND;
    LIST_EACH (placement, &plan->placements) {
        const struct piece *piece = placement->piece;
        if (is_on[placement->point] && piece->role == PIECE_OF_RUN && piece->side == side &&
            placement->site->kind == SITE_WRITE && placement->site->host == HOST_SCRIPT)
            points[piece->index] = placement->point;
    }
    return points;
}

struct rig_sql probe_plan_apply(const struct probe_plan *plan, const bool *is_on, const char *prefix,
                                struct arena *arena)
{
    const struct pieces *pieces = plan->pieces;
    const char **texts = ARENA_ARRAY(arena, const char *, pieces->count);
    for (size_t i = 0; i < pieces->count; i++)
        texts[i] =
            probe_piece(plan, &pieces->items[i], is_on, (struct prober){.prefix = prefix, .arena = arena});
    struct rig_sql sql = pieces_rewrite(pieces, texts, arena);
    sql.points = &plan->points;
    for (enum side side = 0; side < SIDES; side++)
        sql.statement_points[side] = find_statement_points(plan, is_on, side, arena);
    return sql;
}
