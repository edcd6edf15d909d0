#include "verifier/explain/contributions.h"

#include "common/os/interrupt.h"
#include "verifier/diff/partitions.h"
#include "verifier/sql/tables.h"

#include <math.h>

#define MOST_BATCHES 200000
#define MOST_TERMS 2000000
#define MOST_ROWS_SPLIT 100000
#define BATCHES_IN_ONE_QUERY 64
#define SLICE_ROWS "SELECT * FROM " SLICE_NAME

struct reader {
    struct contributions *contributions;
    const struct wrong_keys *wrong;
    struct map by_label;
    struct batch *batch; /* that the rows come from, unless they say */
    size_t terms, rows;
    size_t most_branches;
    struct key_state {
        const struct batch *last; /* to have reached it */
        size_t term;
        size_t gave[SIDES]; /* 0, or one more than the place of a batch that gives that side's row */
    } * keys;
    double *without_source;
    bool base_has_amounts;
};

static struct batch *new_batch(const struct reader *reader, const char *label)
{
    struct arena *arena = reader->wrong->arena;
    struct batch *batch = ARENA_NEW(arena, struct batch);
    size_t width = reader->wrong->measures.count;
    *batch = (struct batch){reader->contributions->source, reader->contributions->batches.count, label,
                            .right_keys = ARENA_ARRAY(arena, double, width),
                            .right_sums = ARENA_ARRAY(arena, double, width)};
    return batch;
}

static int list_batches(struct reader *reader, struct error *err)
{
    struct contributions *contributions = reader->contributions;
    const struct batched_source *source = contributions->source;
    struct arena *arena = reader->wrong->arena;
    struct cursor *cursor = NULL;
    const struct value *row;
    int step = connection_query(contributions->rebuilds->connection,
                                arena_printf(arena, "SELECT %s FROM %s GROUP BY %s ORDER BY 1",
                                             source->quoted_column, source->live.table.sql_name,
                                             source->quoted_column),
                                &cursor, err) == 0
                   ? CURSOR_ROW
                   : CURSOR_ERROR;
    while (step == CURSOR_ROW && contributions->batches.count <= MOST_BATCHES &&
           (step = cursor_next(cursor, &row, err)) == CURSOR_ROW) {
        struct batch *batch = new_batch(reader, value_copy(arena, row).data);
        *(size_t *)map_enter(arena, &reader->by_label, row->data, row->size, sizeof(size_t)) = batch->place;
        LIST_ADD(arena, &contributions->batches, batch);
    }
    cursor_close(cursor);
    if (step == CURSOR_ROW)
        contributions->obstacle =
            arena_printf(arena, "%s has more than %s values. Give the source a batch column", source->column,
                         text_count(arena, MOST_BATCHES));
    return MIN_OF(step, 0);
}

static void take_base(void *context, const struct value *slice, const struct value *cells,
                      const struct wrong_key *key, const struct buffer *spelled_key)
{
    struct reader *reader = context;
    size_t width = reader->wrong->measures.count;
    double *base = map_enter(reader->wrong->arena, &reader->contributions->base, spelled_key->data,
                             spelled_key->size, width * sizeof *base);
    (void)slice;
    for (size_t i = 0; i < width; i++) {
        double amount = wrong_keys_amount(reader->wrong, cells, i);
        base[i] += amount;
        reader->base_has_amounts |= amount != 0 && (i > 0 || width == 1);
        if (key && !reader->contributions->others_hidden)
            reader->without_source[key->index * width + i] += amount;
    }
}

static double amount_beyond_base(const struct contributions *contributions, const struct value *cells,
                                 const struct buffer *spelled_key, size_t measure)
{
    const double *base = map_find(&contributions->base, spelled_key->data, spelled_key->size);
    return wrong_keys_amount(&contributions->rebuilds->explanation->wrong, cells, measure) -
           (base ? base[measure] : 0);
}

static void take_row(void *context, const struct value *slice, const struct value *cells,
                     const struct wrong_key *key, const struct buffer *spelled_key)
{
    struct reader *reader = context;
    const struct wrong_keys *wrong = reader->wrong;
    const size_t *place = slice ? map_find(&reader->by_label, slice->data, slice->size) : NULL;
    struct batch *batch = place ? reader->contributions->batches.items[*place] : reader->batch;
    reader->rows++;
    if (!batch || reader->terms > MOST_TERMS) /* it has only just arrived */
        return;
    if (!key) {
        double weight = 1 + (double)row_digest(cells, wrong->result->key_count) / (double)UINT64_MAX;
        for (size_t i = 0; i < wrong->measures.count; i++) {
            double amount = amount_beyond_base(reader->contributions, cells, spelled_key, i);
            batch->right_keys[i] += fabs(amount) > 1e-9;
            batch->right_sums[i] += weight * amount;
        }
        return;
    }
    struct key_state *state = &reader->keys[key->index];
    bool first = state->last != batch;
    if (first) {
        state->last = batch;
        state->term = batch->terms.count;
        reader->terms++;
        LIST_ADD(wrong->arena, &batch->terms,
                 (struct term){key, ARENA_ARRAY(wrong->arena, double, wrong->measures.count)});
    }
    for (size_t i = 0; i < wrong->measures.count; i++)
        batch->terms.items[state->term].amounts[i] +=
            first ? amount_beyond_base(reader->contributions, cells, spelled_key, i)
                  : wrong_keys_amount(wrong, cells, i);
    for (enum side side = 0; batch->place != NOT_FOUND && wrong_key_is_pair(key) && side < SIDES; side++)
        if (wrong_keys_rows_agree(wrong, cells, key->rows[side].items[0].cells) &&
            (side == REBUILD || !state->gave[side]))
            state->gave[side] = batch->place + 1;
}

/* Sets what stands for the sources. Where the rebuild adds up several, each slice would run the others whole.
 */
static void stand_in(const struct contributions *contributions, const char *rows)
{
    LIST_EACH (source, &contributions->rebuilds->sources) {
        if (*source == contributions->source)
            (*source)->rows = rows;
        else
            (*source)->rows = contributions->others_hidden ? rows_where(*source, "1 = 0") : NULL;
    }
}

static int run_on(struct reader *reader, const char *condition, rebuilt_row_taker *take, struct error *err)
{
    struct contributions *contributions = reader->contributions;
    stand_in(contributions, rows_where(contributions->source, condition));
    return rebuilds_run(contributions->rebuilds, contributions->query, NULL, take, reader, err);
}

static const char *compare_with(const struct batch *batch, const char *operator)
{
    const struct batched_source *source = batch->source;
    return !batch->label ? arena_printf(source->live.arena, "%s IS NULL", source->quoted_column)
                         : arena_printf(source->live.arena, "%s %s %s", source->quoted_column, operator,
                                        live_source_literal(&source->live, source->column, batch->label));
}

/* One statement runs the rebuild on each of these batches alone. None of them is NULL.
 * Returns 1 if the engine may have found that too large, and fewer should be tried. */
static int run_on_each(struct reader *reader, size_t first, size_t end, struct error *err)
{
    struct contributions *contributions = reader->contributions;
    const struct connection *connection = contributions->rebuilds->connection;
    size_t rows = reader->rows;
    struct buffer query = {0};
    for (size_t i = first; i < end; i++) {
        const struct batch *batch = contributions->batches.items[i];
        stand_in(contributions, rows_where(contributions->source, compare_with(batch, "=")));
        buffer_add_text(&query, i == first ? "SELECT " : " UNION ALL SELECT ");
        sql_add_string(&query, connection->dialect, batch->label, strlen(batch->label));
        buffer_printf(&query, " AS lockstep_name, result.* FROM (%s\n) result",
                      rebuilds_rewrite(contributions->rebuilds, contributions->query));
    }
    reader->batch = NULL;
    if (rebuilds_run_labelled(contributions->rebuilds, arena_take(reader->wrong->arena, &query), take_row,
                              reader, err) == 0)
        return 0;
    reader->most_branches = (end - first + 1) / 2;
    return connection->dialect->most_branches && connection->failure == FAILURE_STATEMENT &&
                   reader->rows == rows
               ? 1
               : -1;
}

static int halve(struct reader *reader, size_t first, size_t end, size_t last_query, struct error *err)
{
    struct contributions *contributions = reader->contributions;
    struct batch **batches = contributions->batches.items;
    struct arena *arena = reader->wrong->arena;
    if (first == end || contributions->obstacle)
        return 0;
    if (contributions->rebuilds->explanation->rebuild_queries >= last_query) {
        contributions->obstacle = "too many batches reach the wrong keys to try each. Raise --max-queries";
        return 0;
    }
    /* NULL comes first or last, and is in no range. */
    bool has_null = !batches[first]->label || !batches[end - 1]->label;
    bool may_matter = end - first == contributions->batches.count || has_null;
    if (end - first > 1 && end - first <= reader->most_branches && !has_null) {
        int status = run_on_each(reader, first, end, err);
        if (status <= 0)
            return status;
        may_matter = true;
    }
    if (end - first == 1 || !may_matter) {
        struct batch *batch = reader->batch = end - first == 1 ? batches[first] : new_batch(reader, NULL);
        size_t terms = reader->terms;
        batch->place = end - first == 1 ? first : NOT_FOUND;
        if (run_on(reader,
                   end - first == 1 ? compare_with(batch, "=")
                                    : arena_printf(arena, "%s AND %s", compare_with(batches[first], ">="),
                                                   compare_with(batches[end - 1], "<=")),
                   take_row, err) != 0)
            return -1;
        may_matter = end - first > 1 && reader->terms > terms;
        reader->terms = may_matter ? terms : reader->terms;
    }
    size_t middle = first + (end - first) / 2;
    return !may_matter || (halve(reader, first, middle, last_query, err) == 0 &&
                           halve(reader, middle, end, last_query, err) == 0)
               ? 0
               : -1;
}

static int read_base(struct reader *reader, struct error *err)
{
    struct contributions *contributions = reader->contributions;
    if (run_on(reader, "1 = 0", take_base, err) != 0)
        return -1;
    if (!reader->base_has_amounts || contributions->keeps_others ||
        contributions->rebuilds->sources.count == 1)
        return 0;
    contributions->others_hidden = true;
    contributions->base = (struct map){0};
    return run_on(reader, "1 = 0", take_base, err);
}

static int measure_with(struct contributions *out, size_t most_queries, struct error *err)
{
    struct rebuilds *rebuilds = out->rebuilds;
    const struct wrong_keys *wrong = &rebuilds->explanation->wrong;
    struct reader reader = {
        out, wrong, .keys = ARENA_ARRAY(wrong->arena, struct key_state, wrong->keys.count),
        .without_source = ARENA_ARRAY(wrong->arena, double, wrong->keys.count * wrong->measures.count)};
    size_t most_branches = rebuilds->connection->dialect->most_branches;
    reader.most_branches = most_branches ? most_branches : BATCHES_IN_ONE_QUERY;
    struct slicing slicing = {out->source->live.table.sql_name, "1 = 1", out->source->quoted_column};
    if (list_batches(&reader, err) != 0 || (!out->obstacle && read_base(&reader, err) != 0))
        return -1;
    stand_in(out, SLICE_ROWS);
    if (!out->obstacle && (rebuilds->connection->ops->query_slices
                               ? rebuilds_run(rebuilds, out->query, &slicing, take_row, &reader, err)
                               : halve(&reader, 0, out->batches.count, most_queries, err)) != 0)
        return -1;
    if (reader.terms > MOST_TERMS)
        out->obstacle = "too many batches reach too many wrong keys. Narrow the comparison with --where";
    if (out->obstacle)
        return 0;
    LIST_EACH (key, &wrong->keys) {
        const size_t *gave = reader.keys[(*key)->index].gave;
        if (out->source->live.spec->delivery == DELIVERY_VERSIONS && gave[INCREMENTAL] &&
            gave[INCREMENTAL] < gave[REBUILD])
            LIST_ADD(wrong->arena, &out->stale, *key);
    }
    contributions_judge(out, reader.without_source);
    return 0;
}

static size_t count_wrong_measures_that_add_up(const struct contributions *contributions)
{
    const struct wrong_keys *wrong = &contributions->rebuilds->explanation->wrong;
    size_t count = 0;
    for (size_t i = 0; !contributions->obstacle && i < wrong->measures.count; i++) {
        bool is_off = false;
        LIST_EACH (key, &wrong->keys)
            is_off |= wrong_key_is_off(*key, i);
        count += is_off && contributions->adds_up[i];
    }
    return count;
}

/* Hiding the other sources is cheaper, but leaves no rows where they are joined to this one. */
static int measure_either_way(struct contributions *out, size_t most_queries, struct error *err)
{
    struct contributions beside_others = {out->rebuilds, out->source, out->query, .keeps_others = true};
    if (measure_with(out, most_queries, err) != 0)
        return -1;
    if (!out->others_hidden || out->obstacle || !rebuilds_may_join(out->rebuilds))
        return 0;
    if (measure_with(&beside_others, most_queries, err) != 0)
        return -1;
    if (count_wrong_measures_that_add_up(&beside_others) > count_wrong_measures_that_add_up(out))
        *out = beside_others;
    return 0;
}

int contributions_measure(struct contributions *out, struct rebuilds *rebuilds, struct batched_source *source,
                          size_t most_queries, struct error *err)
{
    const char *unfiltered =
        sql_without_having(source->live.arena, rebuilds->connection->dialect, rebuilds->query);
    *out = (struct contributions){rebuilds, source, unfiltered};
    if (measure_either_way(out, most_queries, err) == 0)
        return 0;
    /* The HAVING may have been there to keep a division safe. */
    if (text_same(unfiltered, rebuilds->query) || interrupt_pending() ||
        rebuilds_reconnect(rebuilds, err) != 0)
        return -1;
    *out = (struct contributions){rebuilds, source, rebuilds->query};
    return measure_either_way(out, most_queries, err);
}

struct splitter {
    const struct contributions *contributions;
    struct term **terms; /* by key */
    size_t rows;
};

static void take_single_row(void *context, const struct value *slice, const struct value *cells,
                            const struct wrong_key *key, const struct buffer *spelled_key)
{
    struct splitter *splitter = context;
    const struct wrong_keys *wrong = &splitter->contributions->rebuilds->explanation->wrong;
    struct term *term = key ? splitter->terms[key->index] : NULL;
    (void)slice;
    if (!term || ++splitter->rows > MOST_ROWS_SPLIT)
        return;
    double *amounts = ARENA_ARRAY(wrong->arena, double, wrong->measures.count);
    bool any = false;
    for (size_t i = 0; i < wrong->measures.count; i++) {
        amounts[i] = amount_beyond_base(splitter->contributions, cells, spelled_key, i);
        any |= amounts[i] != 0;
    }
    if (any)
        LIST_ADD(wrong->arena, &term->rows, amounts);
}

int batch_split(const struct contributions *contributions, struct batch *batch, struct error *err)
{
    struct rebuilds *rebuilds = contributions->rebuilds;
    const struct wrong_keys *wrong = &rebuilds->explanation->wrong;
    const struct live_source *live = &batch->source->live;
    const char *change_id = live->spec->roles[ROLE_CHANGE_ID];
    struct splitter splitter = {contributions, ARENA_ARRAY(wrong->arena, struct term *, wrong->keys.count)};
    struct slicing slicing = {
        live->table.sql_name, compare_with(batch, "="),
        .order =
            change_id ? arena_printf(wrong->arena, "ORDER BY %s", live_source_name(live, change_id)) : ""};
    if (batch->split || !rebuilds->connection->ops->query_slices)
        return 0;
    batch->split = true;
    LIST_EACH (term, &batch->terms)
        splitter.terms[term->key->index] = term;
    stand_in(contributions, SLICE_ROWS);
    return rebuilds_run(rebuilds, contributions->query, &slicing, take_single_row, &splitter, err);
}
