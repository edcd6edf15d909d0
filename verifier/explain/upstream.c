/* Which differences follow from those of a result upstream.
 *
 * Lockstep need not know how one table is made from another. The rows that differ upstream are grouped by the
 * keys that they fall in below. A group follows from them if each amount that is off is off by just their
 * sum, and each other value that differs is theirs. That a result is upstream and wrong is not enough. */
#include "verifier/explain/chance.h"
#include "verifier/explain/upstream_rows.h"
#include "verifier/sql/words.h"

#include <math.h>

/* One key below, or all that agree in the columns that could be paired. */
struct group {
    struct key_list keys;
    struct {
        LIST_FIELDS(const struct upstream_row *);
    } rows;
    double *sums, *sizes; /* of each cell, signed and not; the last counts the rows */
    bool follows;
};

struct tracing {
    const struct wrong_keys *wrong;
    struct arena arena;
    struct upstream_rows rows;
    struct key_parts parts;
    struct map groups;
    size_t *summed;   /* for each measure: the cell that it is the sum of, or NOT_FOUND */
    bool *is_derived; /* for each column: it goes wrong only beside those rows, in a way that is not known */
};

static void add_to_group(const struct tracing *tracing, struct group *group, const struct upstream_row *row)
{
    size_t width = tracing->rows.names.count;
    for (size_t i = 0; i <= width; i++) {
        double amount = i == width;
        if (i < width && row->cells[i] && value_is_finite_number(row->cells[i]))
            amount = number_to_double(row->cells[i]->data, row->cells[i]->size);
        group->sums[i] += (row->side == INCREMENTAL ? 1 : -1) * row->copies * amount;
        group->sizes[i] += fabs(row->copies * amount);
    }
}

static void form_groups(struct tracing *tracing)
{
    size_t width = tracing->rows.names.count + 1;
    struct buffer spelled = {0};
    LIST_EACH (key, &tracing->wrong->keys) {
        if ((*key)->explained)
            continue;
        key_parts_spell_key(&tracing->parts, *key, &spelled);
        struct group *group =
            map_enter(&tracing->arena, &tracing->groups, buffer_text(&spelled), spelled.size, sizeof *group);
        LIST_ADD(&tracing->arena, &group->keys, *key);
        if (!group->sums) {
            group->sums = ARENA_ARRAY(&tracing->arena, double, 2 * width);
            group->sizes = group->sums + width;
        }
    }
    LIST_EACH (row, &tracing->rows) {
        if (!key_parts_spell_row(&tracing->parts, row, &spelled))
            continue;
        struct group *group = map_find(&tracing->groups, buffer_text(&spelled), spelled.size);
        if (!group)
            continue;
        LIST_ADD(&tracing->arena, &group->rows, row);
        add_to_group(tracing, group, row);
    }
    buffer_free(&spelled);
}

static bool is_off(const struct group *group, size_t measure)
{
    LIST_EACH (key, &group->keys)
        if (wrong_key_is_off(*key, measure))
            return true;
    return false;
}

/* Errors of both signs could hide another fault, which cancels in the sum. */
static bool adds_up(const struct group *group, size_t measure, size_t cell)
{
    double error = 0, slack = 1e-13 * group->sizes[cell];
    LIST_EACH (key, &group->keys) {
        if (wrong_key_is_off(*key, measure) && (*key)->error[measure] * group->sums[cell] <= 0)
            return false;
        error += (*key)->error[measure];
        slack += (*key)->slack[measure];
    }
    return fabs(error - group->sums[cell]) <= slack;
}

static size_t cell_summed_by(const struct tracing *tracing, size_t measure)
{
    const char *name = tracing->wrong->result->columns[tracing->wrong->measures.items[measure]].name;
    size_t best = NOT_FOUND, most = 0;
    for (size_t cell = 0; cell <= tracing->rows.names.count; cell++) {
        size_t matched = 0, tried = 0;
        LIST_EACH (entry, &tracing->groups) {
            const struct group *group = entry->value;
            if (!group->rows.count || !is_off(group, measure))
                continue;
            tried++;
            matched += adds_up(group, measure, cell);
        }
        bool has_its_name =
            cell < tracing->rows.names.count && text_same_name(tracing->rows.names.items[cell], name);
        if (matched > most && (has_its_name || 2 * matched > tried)) {
            most = matched;
            best = cell;
        }
    }
    return best;
}

static bool cells_differ(const struct wrong_keys *wrong, const struct wrong_key *key, size_t column)
{
    return wrong_key_is_pair(key) &&
           !wrong_keys_cells_agree(wrong, column, &key->rows[INCREMENTAL].items[0].cells[column],
                                   &wrong_key_row(key)[column]);
}

/* As an average or a maximum is. */
static bool is_derived(const struct tracing *tracing, size_t column)
{
    if (names_find(&tracing->rows.names, tracing->wrong->result->columns[column].name) != NOT_FOUND)
        return false;
    LIST_EACH (entry, &tracing->groups) {
        const struct group *group = entry->value;
        LIST_EACH (key, &group->keys)
            if (!group->rows.count && cells_differ(tracing->wrong, *key, column))
                return false;
    }
    return true;
}

static bool side_has(const struct group *group, enum side side, size_t cell, const struct value *value)
{
    LIST_EACH (row, &group->rows)
        if ((*row)->side == side && (*row)->cells[cell] && value_equal((*row)->cells[cell], value))
            return true;
    return false;
}

static bool has_whole_key(const struct tracing *tracing)
{
    return tracing->parts.count == tracing->wrong->result->key_count;
}

static bool is_copied(const struct tracing *tracing, const struct group *group, const struct wrong_key *key,
                      size_t column)
{
    const struct value *own = &key->rows[INCREMENTAL].items[0].cells[column],
                       *right = &wrong_key_row(key)[column];
    for (size_t cell = 0; has_whole_key(tracing) && cell < tracing->rows.names.count; cell++)
        if (side_has(group, INCREMENTAL, cell, own) && side_has(group, REBUILD, cell, right) &&
            !side_has(group, INCREMENTAL, cell, right))
            return true;
    return false;
}

/* What a group's differences were found to be. */
struct findings {
    size_t borne_out;
    double surprise;
    bool is_refuted;
};

static void check_amounts(const struct tracing *tracing, const struct group *group, struct findings *findings)
{
    const struct wrong_keys *wrong = tracing->wrong;
    for (size_t measure = 1; measure < wrong->measures.count; measure++) {
        size_t column = wrong->measures.items[measure], cell = tracing->summed[measure];
        if (!wrong_keys_is_amount(wrong, column) || !is_off(group, measure))
            continue;
        if (cell != NOT_FOUND && adds_up(group, measure, cell)) {
            findings->borne_out++;
            findings->surprise = fmax(findings->surprise, -log(chance_of_amount(group->sums[cell])));
        } else if (cell != NOT_FOUND || !tracing->is_derived[column]) {
            findings->is_refuted = true;
        }
    }
}

static void check_values(const struct tracing *tracing, const struct group *group,
                         const struct wrong_key *key, struct findings *findings)
{
    const struct wrong_keys *wrong = tracing->wrong;
    for (size_t column = wrong->result->key_count; column < wrong->result->column_count; column++) {
        if (wrong_keys_is_amount(wrong, column) || !cells_differ(wrong, key, column))
            continue;
        if (is_copied(tracing, group, key, column))
            findings->borne_out++;
        else if (!tracing->is_derived[column])
            findings->is_refuted = true;
    }
    /* A row with no amounts may still be there as much too often, or too seldom, as its rows upstream. */
    if (!wrong_key_is_pair(key) && has_whole_key(tracing) && wrong_key_is_off(key, 0))
        findings->borne_out += adds_up(group, 0, tracing->rows.names.count);
}

/* False if chance could account for the groups that fit. */
static bool judge_groups(struct tracing *tracing)
{
    double surprise = 0, fitting = 0, reached = 0;
    LIST_EACH (entry, &tracing->groups) {
        struct group *group = entry->value;
        struct findings findings = {0};
        if (!group->rows.count)
            continue;
        check_amounts(tracing, group, &findings);
        LIST_EACH (key, &group->keys)
            check_values(tracing, group, *key, &findings);
        group->follows = findings.borne_out && !findings.is_refuted;
        reached++;
        fitting += group->follows;
        if (group->follows)
            surprise +=
                findings.surprise - (has_whole_key(tracing) ? log(wrong_keys_share(tracing->wrong)) : 0);
    }
    bool leaves_nothing = has_whole_key(tracing) && fitting == reached;
    return leaves_nothing || surprise - log_choices(reached, fitting) > ONE_IN_A_HUNDRED;
}

static const char *evidence_for(const struct tracing *tracing, const struct key_list *keys, const char *from)
{
    const struct wrong_keys *wrong = tracing->wrong;
    struct strings grouping = {0}, unchecked = {0};
    struct buffer text = {0};
    LIST_EACH (part, &tracing->parts)
        LIST_ADD(wrong->arena, &grouping, wrong->result->columns[part->column].name);
    for (size_t measure = 1; measure < wrong->measures.count; measure++)
        if (tracing->summed[measure] == NOT_FOUND &&
            wrong_keys_is_amount(wrong, wrong->measures.items[measure]) &&
            is_off(&(struct group){*keys}, measure))
            LIST_ADD(wrong->arena, &unchecked, wrong->result->columns[wrong->measures.items[measure]].name);
    if (has_whole_key(tracing))
        buffer_add_text(&text, "key by key");
    else if (grouping.count)
        buffer_printf(&text, "summed by %s", strings_join(wrong->arena, &grouping, ", "));
    else
        buffer_add_text(&text, "in total");
    buffer_printf(&text, ", the difference is just what the wrong rows of %s come to", from);
    if (unchecked.count)
        buffer_printf(&text, "; %s is no sum of theirs, and could not be checked",
                      strings_join(wrong->arena, &unchecked, ", "));
    return arena_take(wrong->arena, &text);
}

static void add_diagnosis(const struct tracing *tracing, struct explanation *explanation,
                          const struct held_result *blamed)
{
    const char *name = blamed->explanation->project->result.name;
    struct key_list keys = {0};
    LIST_EACH (entry, &tracing->groups) {
        const struct group *group = entry->value;
        /* The result's own wrong rows come before those that only name a wrong row. */
        if (!group->follows || group->rows.items[0]->blamed != blamed)
            continue;
        LIST_EACH (key, &group->keys) {
            (*key)->is_inherited = true;
            LIST_ADD(tracing->wrong->arena, &keys, *key);
        }
    }
    if (keys.count)
        explanation_add(explanation, FAULT_UPSTREAM, &keys, evidence_for(tracing, &keys, name))->upstream =
            name;
}

static void trace_from(struct explanation *explanation, const struct held_result *base)
{
    const struct wrong_keys *wrong = &explanation->wrong;
    struct tracing tracing = {wrong};
    tracing.rows = upstream_rows_of(base, explanation->project, &tracing.arena);
    tracing.parts = key_parts_find(wrong, &tracing.rows, &tracing.arena);
    tracing.summed = ARENA_ARRAY(&tracing.arena, size_t, wrong->measures.count);
    tracing.is_derived = ARENA_ARRAY(&tracing.arena, bool, wrong->result->column_count);
    form_groups(&tracing);
    for (size_t measure = 1; measure < wrong->measures.count; measure++)
        tracing.summed[measure] = cell_summed_by(&tracing, measure);
    for (size_t column = 0; column < wrong->result->column_count; column++)
        tracing.is_derived[column] = is_derived(&tracing, column);
    if (judge_groups(&tracing))
        LIST_EACH (held, base->all)
            add_diagnosis(&tracing, explanation, *held);
    arena_free(&tracing.arena);
}

/* A side cannot have a row that names a member which its dimension lacks. */
static bool names_lone_member(const struct wrong_keys *wrong, const struct wrong_key *key, size_t column,
                              const struct held_result *dimension)
{
    for (size_t i = 0; i < wrong->result->column_count; i++)
        if (cells_differ(wrong, key, i) != (wrong_key_is_pair(key) && i == column))
            return false;
    for (enum side side = 0; side < SIDES; side++) {
        enum side other = side == REBUILD ? INCREMENTAL : REBUILD;
        bool is_one_row = key->counts[side] == 1 && key->counts[other] <= 1;
        if (is_one_row && held_result_lacks(dimension, other, &key->rows[side].items[0].cells[column]))
            return true;
    }
    return false;
}

static void trace_members(struct explanation *explanation, const struct held_result *dimension)
{
    const struct wrong_keys *wrong = &explanation->wrong;
    const char *name = dimension->explanation->project->result.name;
    LIST_EACH (link, &explanation->project->result.through) {
        size_t column = diff_find_column(wrong->result, link->column);
        struct key_list keys = {0};
        if (column == NOT_FOUND || !text_same(link->value, name))
            continue;
        LIST_EACH (key, &wrong->keys) {
            if ((*key)->explained || !names_lone_member(wrong, *key, column, dimension))
                continue;
            (*key)->is_inherited = true;
            LIST_ADD(wrong->arena, &keys, *key);
        }
        const char *evidence =
            arena_printf(wrong->arena, "%s names a row that only one side's %s has", link->column, name);
        if (keys.count)
            explanation_add(explanation, FAULT_UPSTREAM, &keys, evidence)->upstream = name;
    }
}

void find_inherited_keys(struct explanation *explanation, const struct held_results *above)
{
    LIST_EACH (held, above)
        trace_members(explanation, *held);
    /* The nearest first. */
    for (size_t i = above->count; i-- && !explanation->wrong.sampled;)
        if (is_upstream_of(above->items[i], explanation->project) &&
            wrong_keys_unexplained(&explanation->wrong).count)
            trace_from(explanation, above->items[i]);
}
