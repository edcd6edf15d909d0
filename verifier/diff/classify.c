/* Comparing the kept rows key by key: the kind of each difference, and the error in each column. */
#include "common/base/memory.h"
#include "common/os/interrupt.h"
#include "common/os/workers.h"
#include "common/values/running_total.h"
#include "verifier/diff/engine.h"
#include "verifier/diff/hints.h"
#include "verifier/diff/listing.h"
#include "verifier/diff/pairing.h"
#include "verifier/diff/renumbering.h"
#include "verifier/diff/samples.h"

#define ROWS_BETWEEN_CHECKS 16384
#define NO_DIFFERENCE KINDS

struct column_tally {
    uint64_t changed;
    struct running_total net;
    int64_t not_finite[3]; /* NaN and the infinities: how many more the incremental side has */
    bool numeric, inferred;
    bool numeric_in_group; /* which counts only if the group differs: others are fetched by chance */
    /* Signed sums over the current group. */
    uint64_t value_sum, respelled_sum;
    uint64_t respelled_rows_sum; /* in which a spelling cancels only in a row with the same values */
};

struct tally {
    struct engine *engine;
    size_t worker;
    size_t first_summed; /* the key has no net, unless it is the whole row */
    uint64_t keys[KINDS];
    struct column_tally *columns;
    struct imbalance *imbalances; /* NULL unless the sides may be renumbered */
    struct value *cells[SIDES];
    struct group group;
    struct pairing *pairing;
    struct hints *hints;
    struct samples *samples;
    struct buffer order;
    struct tally *aside; /* what is counted there is dropped */
    char keep_apart[64]; /* threads must not share a cache line */
};

struct classifier {
    struct kept_rows *kept;
    uint64_t kept_count;
    struct tally *tallies;
    struct sorter *listing; /* for on_row */
};

/* NaN, Infinity and -Infinity, in that order. */
static size_t not_finite_index(const struct value *cell)
{
    if (*cell->data == 'N')
        return 0;
    return *cell->data == 'I' ? 1 : 2;
}

/* False if the cell is no number. */
ALWAYS_INLINE bool add_to_net(struct column_tally *column, const struct value *cell, enum side side)
{
    int sign = side == INCREMENTAL ? 1 : -1;
    if (cell->kind != VALUE_NUMBER)
        return false;
    if (number_is_finite(cell->data, cell->size))
        running_total_add(&column->net, cell, sign);
    else
        column->not_finite[not_finite_index(cell)] += sign;
    return true;
}

static bool add_respellings(struct tally *tally, const struct kept_row *row, uint64_t row_hash)
{
    for (size_t i = 0; i < row->respelling_count; i++) {
        struct respelling respelling;
        memcpy(&respelling, row->respellings + i * sizeof respelling, sizeof respelling);
        uint64_t term = row->side == INCREMENTAL ? respelling.text_hash : 0 - (uint64_t)respelling.text_hash;
        tally->columns[respelling.column].respelled_sum += term;
        tally->columns[respelling.column].respelled_rows_sum += term * (row_hash | 1);
    }
    return row->respelling_count > 0;
}

/* A column whose values agree while its spellings do not was decided by reading them. */
static void close_sums(struct tally *tally, enum diff_kind kind)
{
    bool rows_differ = kind == KIND_CHANGED;
    for (struct column_tally *column = tally->columns; column < tally->columns + tally->engine->plan.count;
         column++) {
        column->numeric |= column->numeric_in_group && kind != NO_DIFFERENCE;
        column->numeric_in_group = false;
        column->changed += rows_differ && column->value_sum;
        column->inferred |=
            !column->value_sum && (rows_differ ? column->respelled_sum : column->respelled_rows_sum);
        column->value_sum = column->respelled_sum = column->respelled_rows_sum = 0;
    }
}

static uint64_t hash_exact_cells(const struct engine *engine, const struct value *cells)
{
    uint64_t hash = engine->seed;
    for (size_t i = 0; i < engine->plan.count; i++)
        if (!tolerance_is_set(&engine->plan.tolerances[i]))
            hash = key_hash_add(hash, &cells[i]);
    return hash;
}

ALWAYS_INLINE void note_imbalance(struct tally *tally, size_t column, const struct value *cell,
                                  enum side side)
{
    if (tally->imbalances)
        imbalance_add(&tally->imbalances[column], cell, side);
}

/* The commonest group by far: one row on each side. */
static enum diff_kind classify_pair(struct tally *tally, struct error *err)
{
    const struct plan *plan = &tally->engine->plan;
    struct group_reader reader = group_read(&tally->group);
    struct kept_row rows[2] = {0};
    group_next(&reader, &rows[0], err);
    group_next(&reader, &rows[1], err);
    bool respelled = add_respellings(tally, &rows[0], 1);
    respelled |= add_respellings(tally, &rows[1], 1);
    enum diff_kind kind = NO_DIFFERENCE;
    if (bytes_compare(rows[0].cells, rows[0].size, rows[1].cells, rows[1].size) != 0) {
        kind = KIND_TOLERATED;
        decode_cells(rows[0].cells, tally->cells[rows[0].side], plan->count);
        decode_cells(rows[1].cells, tally->cells[rows[1].side], plan->count);
    }
    for (size_t i = plan->key_count; kind != NO_DIFFERENCE && i < plan->count; i++) {
        const struct value *a = &tally->cells[INCREMENTAL][i], *b = &tally->cells[REBUILD][i];
        struct column_tally *column = &tally->columns[i];
        if (short_values_equal(a, b))
            continue;
        column->respelled_rows_sum = 0;
        column->numeric |= add_to_net(column, a, INCREMENTAL);
        column->numeric |= add_to_net(column, b, REBUILD);
        if (!plan->tolerant.count || !tolerance_allows(&plan->tolerances[i], a, b)) {
            kind = KIND_CHANGED;
            column->changed++;
            hints_note_cells(tally->hints, i, a, b);
            note_imbalance(tally, i, a, INCREMENTAL);
            note_imbalance(tally, i, b, REBUILD);
        }
    }
    if (respelled)
        close_sums(tally, NO_DIFFERENCE); /* the cells that differ have been counted */
    return kind;
}

static int sum_rows(struct tally *tally, struct error *err)
{
    const struct plan *plan = &tally->engine->plan;
    const uint64_t *counts = tally->group.counts;
    bool lone = !counts[INCREMENTAL] || !counts[REBUILD], even = counts[INCREMENTAL] == counts[REBUILD];
    struct group_reader reader = group_read(&tally->group);
    struct value *cells = tally->cells[INCREMENTAL];
    struct kept_row row;
    int step;
    while ((step = group_next(&reader, &row, err)) > 0) {
        decode_cells(row.cells, cells, plan->count);
        if (lone)
            hints_note_lone_row(tally->hints, &row, cells);
        for (size_t i = 0; tally->imbalances && i < plan->count; i++)
            note_imbalance(tally, i, &cells[i], row.side);
        if (even && row.respelling_count)
            add_respellings(tally, &row, hash_exact_cells(tally->engine, cells));
        for (size_t i = tally->first_summed; i < plan->count; i++) {
            uint64_t hash = even ? key_hash_add(tally->engine->seed, &cells[i]) : 0;
            struct column_tally *column = &tally->columns[i];
            column->value_sum += row.side == INCREMENTAL ? hash : 0 - hash;
            if (add_to_net(column, &cells[i], row.side))
                *(even ? &column->numeric_in_group : &column->numeric) = true;
        }
    }
    group_reader_free(&reader);
    return step;
}

static bool is_matched(void *context, const struct buffer *cells, const uint64_t counts[SIDES])
{
    (void)cells;
    return *(bool *)context = counts[INCREMENTAL] == counts[REBUILD];
}

/* For a key with more rows on one side than on the other. */
static enum diff_kind kind_by_counts(uint64_t incremental, uint64_t rebuild)
{
    if (!rebuild)
        return KIND_EXTRA;
    return incremental < rebuild ? KIND_MISSING : KIND_DUPLICATED;
}

static int classify(struct tally *tally, enum diff_kind *kind, struct error *err)
{
    const struct engine *engine = tally->engine;
    uint64_t incremental = tally->group.counts[INCREMENTAL], rebuild = tally->group.counts[REBUILD];
    if (incremental == 1 && rebuild == 1) {
        *kind = classify_pair(tally, err);
        return 0;
    }
    if (sum_rows(tally, err) != 0)
        return -1;
    if (incremental != rebuild) {
        *kind = kind_by_counts(incremental, rebuild);
        return 0;
    }
    bool same = false, paired = false;
    if (group_each_distinct(&tally->group, is_matched, &same, err) != 0)
        return -1;
    if (!same && engine->plan.tolerant.count) {
        if (!tally->pairing)
            tally->pairing = pairing_new(&engine->plan, engine->memory / 8);
        if (pairing_check(tally->pairing, &tally->group, &paired, err) != 0)
            return -1;
    }
    if (same)
        *kind = NO_DIFFERENCE;
    else
        *kind = paired ? KIND_TOLERATED : KIND_CHANGED;
    close_sums(tally, *kind);
    return 0;
}

static int classify_or_set_aside(struct tally *tally, enum diff_kind *kind, unsigned *reason,
                                 struct error *err)
{
    const struct diff_options *options = tally->engine->options;
    struct group_reader reader = group_read(&tally->group);
    struct kept_row row;
    int step = 0;
    while (tally->aside && !*reason && (step = group_next(&reader, &row, err)) > 0) {
        decode_cells(row.cells, tally->cells[INCREMENTAL], tally->engine->plan.count);
        *reason = options->watcher.set_aside(options->context, tally->worker, tally->cells[INCREMENTAL]);
    }
    group_reader_free(&reader);
    if (step < 0 || !*reason || !tally->aside)
        return step < 0 ? -1 : classify(tally, kind, err);
    tally->aside->group = tally->group;
    int status = classify(tally->aside, kind, err);
    tally->aside->group = (struct group){0};
    return status;
}

static int finish_group(struct tally *tally, struct sorter *listing, struct error *err)
{
    enum diff_kind kind;
    unsigned reason = 0;
    if (classify_or_set_aside(tally, &kind, &reason, err) != 0)
        return -1;
    if (kind == NO_DIFFERENCE)
        return 0;
    tally->keys[kind] += !reason;
    tally->order.size = 0;
    const char *at = tally->group.key.data + KEPT_HEADER;
    for (size_t i = 0; i < tally->engine->plan.key_count; i++) {
        struct value cell;
        at = decode_cell(at, &cell);
        value_order_key(&cell, &tally->order);
    }
    if (!reason && samples_offer(tally->samples, kind, &tally->order, &tally->group, err) != 0)
        return -1;
    return listing && kind != KIND_TOLERATED
               ? listing_add(listing, tally->worker, &tally->order, &tally->group, kind, reason, err)
               : 0;
}

static int classify_share(void *context, size_t worker, struct error *err)
{
    struct classifier *classifier = context;
    struct tally *tally = &classifier->tallies[worker];
    struct engine *engine = tally->engine;
    struct kept_reader reader = {classifier->kept};
    const char *data;
    size_t size;
    uint64_t rows = 0;
    int step;
    while ((step = kept_rows_next(&reader, &data, &size, err)) > 0) {
        if (!rows || !group_owns(&tally->group, data, size)) {
            if (rows && (step = finish_group(tally, classifier->listing, err)) != 0)
                break;
            group_restart(&tally->group, data, engine->plan.key_count);
        }
        if ((step = group_add(&tally->group, data, size, err)) != 0)
            break;
        if (++rows % ROWS_BETWEEN_CHECKS == 0) {
            engine_progress(engine, worker, "comparing",
                            (double)(rows * engine->threads) / (double)classifier->kept_count);
            if ((step = interrupt_check(err)) != 0 || engine->failed)
                break;
        }
    }
    kept_reader_free(&reader);
    if (step == 0 && rows && !engine->failed)
        step = finish_group(tally, classifier->listing, err);
    if (step == 0 && classifier->listing)
        sorter_seal(classifier->listing, worker);
    return step;
}

static void merge_tallies(struct tally *into, struct tally *from)
{
    for (enum diff_kind kind = 0; kind < KINDS; kind++)
        into->keys[kind] += from->keys[kind];
    for (size_t i = 0; i < into->engine->plan.count; i++) {
        struct column_tally *column = &into->columns[i], *other = &from->columns[i];
        column->changed += other->changed;
        if (into->imbalances)
            into->imbalances[i].sum += from->imbalances[i].sum;
        column->numeric |= other->numeric;
        column->inferred |= other->inferred;
        decimal_add(&column->net.settled, running_total_settle(&other->net), 1);
        for (size_t j = 0; j < COUNT_OF(column->not_finite); j++)
            column->not_finite[j] += other->not_finite[j];
    }
    hints_merge(into->hints, from->hints);
    samples_merge(into->samples, from->samples);
}

static void write_result(struct tally *tally, struct arena *arena, struct diff_result *result)
{
    const struct engine *engine = tally->engine;
    memcpy(result->keys, tally->keys, sizeof result->keys);
    for (size_t i = 0; i < result->column_count; i++) {
        struct column_tally *column = &tally->columns[i];
        result->columns[i].changed = column->changed;
        result->columns[i].inferred = column->inferred || engine->respelled[i];
        if (i >= tally->first_summed && (column->numeric || engine->plan.numeric[i]) &&
            !(column->not_finite[0] || column->not_finite[1] || column->not_finite[2])) {
            struct buffer net = {0};
            decimal_print(running_total_settle(&column->net), &net);
            result->columns[i].net = arena_take(arena, &net);
        }
    }
    result->equal =
        !diff_wrong_keys(result) && !result->only[INCREMENTAL].count && !result->only[REBUILD].count;
    hints_write(tally->hints, &engine->options->rules, arena, result);
    samples_write(tally->samples, arena, result);
}

static void start_tally(struct tally *tally, struct engine *engine, size_t worker, bool whole_row_key)
{
    const struct plan *plan = &engine->plan;
    *tally = (struct tally){
        .engine = engine,
        .worker = worker,
        .first_summed = whole_row_key ? 0 : plan->key_count,
        .columns = memory_zeroed(plan->count + 1, sizeof *tally->columns),
        .cells = {memory_zeroed(2 * plan->count + 4, sizeof(struct value))},
        .group.memory_cap = engine->memory / 64 / MAX_OF(engine->threads, 1),
        .hints = hints_new(plan),
        .samples = samples_new(engine->options->limit),
    };
    if (renumbering_is_possible(engine))
        tally->imbalances = memory_zeroed(plan->count, sizeof *tally->imbalances);
    tally->cells[REBUILD] = tally->cells[INCREMENTAL] + plan->count;
}

static void free_tally(struct tally *tally)
{
    for (size_t i = 0; i < tally->engine->plan.count; i++)
        decimal_free(&tally->columns[i].net.settled);
    free(tally->columns);
    free(tally->imbalances);
    free(tally->cells[INCREMENTAL]);
    group_free(&tally->group);
    pairing_free(tally->pairing);
    hints_free(tally->hints);
    samples_free(tally->samples);
    buffer_free(&tally->order);
}

int compare_groups(struct engine *engine, struct kept_rows *kept, uint64_t kept_count, struct arena *arena,
                   struct diff_result *result, struct error *err)
{
    size_t tally_count = engine->threads * (engine->options->watcher.set_aside ? 2 : 1);
    struct classifier classifier = {kept, kept_count, memory_zeroed(tally_count, sizeof(struct tally)),
                                    engine->options->on_row ? sorter_new(engine->threads, engine->memory / 8)
                                                            : NULL};
    for (size_t i = 0; i < tally_count; i++) {
        start_tally(&classifier.tallies[i], engine, i, result->whole_row_key);
        if (i >= engine->threads)
            classifier.tallies[i - engine->threads].aside = &classifier.tallies[i];
    }
    int status =
        kept_count
            ? workers_run(&(struct crew){engine->threads, classify_share, NULL, &classifier, &engine->failed},
                          err)
            : 0;
    for (size_t i = 1; status == 0 && i < engine->threads; i++)
        merge_tallies(&classifier.tallies[0], &classifier.tallies[i]);
    if (status == 0)
        write_result(&classifier.tallies[0], arena, result);
    if (status == 0)
        status = renumbering_hint(engine, classifier.tallies[0].imbalances, arena, result, err);
    if (status == 0 && classifier.listing)
        status = listing_deliver(classifier.listing, engine->options, result, err);
    for (size_t i = 0; i < tally_count; i++)
        free_tally(&classifier.tallies[i]);
    free(classifier.tallies);
    sorter_free(classifier.listing);
    return status;
}
