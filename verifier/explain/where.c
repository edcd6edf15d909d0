#include "verifier/explain/where.h"

#include "common/values/decimal.h"
#include "verifier/explain/chance.h"

#include <math.h>
#include <stdlib.h>

#define LOW_CARDINALITY ((size_t)200)
#define MOST_VALUES 3
#define MOST_CLUSTERS ((size_t)4)
#define LEAST_LIFT 1.8
#define MOST_CHARTED ((size_t)40)

struct bin {
    struct value value;
    double keys, rows;
    struct decimal net;
};

/* The values of one column in order, a time standing for its day. */
struct histogram {
    size_t column;
    bool is_time;
    struct map bins;
    double keys, rows;
    struct arena arena;
    struct buffer spelled;
};

static struct bin *bin_of(struct histogram *histogram, const struct value *cells)
{
    struct value value = cells[histogram->column];
    value.size = looks_like_time(&value) ? MIN_OF(value.size, strlen("2025-03-04")) : value.size;
    histogram->spelled.size = 0;
    value_order_key(&value, &histogram->spelled);
    struct bin *bin = map_enter(&histogram->arena, &histogram->bins, histogram->spelled.data,
                                histogram->spelled.size, sizeof *bin);
    bin->value = value;
    return bin;
}

static struct bin *bin_at(const struct histogram *histogram, size_t at)
{
    return histogram->bins.items[at].value;
}

static void free_histogram(struct histogram *histogram)
{
    LIST_EACH (entry, &histogram->bins)
        decimal_free(&((struct bin *)entry->value)->net);
    arena_free(&histogram->arena);
    buffer_free(&histogram->spelled);
}

/* False once it has more than `most` values. Extra rows count among all rows. */
static bool fill(struct histogram *histogram, const struct wrong_keys *wrong, const struct row_sample *sample,
                 size_t most)
{
    for (size_t i = 0; i < sample->count && histogram->bins.count <= most; i++)
        bin_of(histogram, sample->items[i])->rows += 1 / sample->share;
    histogram->rows = (double)sample->count / sample->share;
    for (size_t i = 0; i < wrong->keys.count && histogram->bins.count <= most; i++) {
        const struct wrong_key *key = wrong->keys.items[i];
        struct bin *bin = bin_of(histogram, wrong_key_row(key));
        double extra = key->kind == KIND_EXTRA ? (double)key->counts[INCREMENTAL] : 0;
        bin->keys++;
        bin->rows += extra;
        histogram->keys++;
        histogram->rows += extra;
    }
    /* The sample may have missed a value, but a wrong key is a row too. */
    LIST_EACH (entry, &histogram->bins) {
        struct bin *bin = entry->value;
        bin->rows = fmax(bin->rows, bin->keys);
    }
    map_sort(&histogram->bins);
    return histogram->bins.count <= most;
}

/* 0 unless most of the wrong keys are there, which is more than its share. */
static double weigh(const struct histogram *histogram, double keys, double rows, double choices)
{
    double share = fmin(rows / histogram->rows, 1),
           surprise = surprise_of_hits(keys, histogram->keys, share) - choices;
    return keys >= histogram->keys / 2 && keys / histogram->keys >= LEAST_LIFT * share && surprise > 1
               ? surprise
               : 0;
}

struct weighed {
    struct cluster cluster;
    double weight;
};

static void settle(struct weighed *best, const struct histogram *histogram, double keys, double rows,
                   double weight)
{
    best->weight = weight;
    best->cluster.column = histogram->column;
    best->cluster.keys = (uint64_t)keys;
    best->cluster.share_of_wrong = keys / histogram->keys;
    best->cluster.share_of_rows = fmin(rows / histogram->rows, 1);
}

static struct weighed best_values(const struct histogram *histogram, struct arena *arena)
{
    struct weighed best = {0};
    size_t chosen[MOST_VALUES] = {0}, count = histogram->bins.count;
    double keys = 0, rows = 0;
    for (size_t size = 0; size < MIN_OF(MOST_VALUES, count); size++) {
        double most = -INFINITY;
        for (size_t i = 0; i < count; i++) {
            double excess =
                bin_at(histogram, i)->keys - bin_at(histogram, i)->rows / histogram->rows * histogram->keys;
            if (excess > most && !indexes_contain(&(struct indexes){chosen, size}, i))
                most = excess, chosen[size] = i;
        }
        keys += bin_at(histogram, chosen[size])->keys;
        rows += bin_at(histogram, chosen[size])->rows;
        double weight = weigh(histogram, keys, rows, log_choices((double)count, (double)size + 1));
        /* One more value must tell clearly more. */
        if (weight <= best.weight * 1.25)
            continue;
        settle(&best, histogram, keys, rows, weight);
        for (size_t i = best.cluster.values.count; i <= size; i++)
            LIST_ADD(arena, &best.cluster.values, bin_at(histogram, chosen[i])->value);
    }
    return best;
}

/* The run of days with the most wrong keys beyond twice its share, by Kadane's method. */
static struct weighed best_range(const struct histogram *histogram, struct arena *arena)
{
    struct weighed best = {.cluster.is_range = true};
    size_t start = 0, first = 0, last = 0;
    double excess = 0, most = 0, keys = 0, rows = 0;
    for (size_t i = 0; i < histogram->bins.count; i++) {
        const struct bin *bin = bin_at(histogram, i);
        if (excess <= 0 || !looks_like_time(&bin_at(histogram, start)->value))
            excess = 0, start = i;
        excess += bin->keys / histogram->keys - LEAST_LIFT * bin->rows / histogram->rows;
        if (excess > most && looks_like_time(&bin->value))
            most = excess, first = start, last = i;
    }
    for (size_t i = first; most > 0 && i <= last; i++) {
        keys += bin_at(histogram, i)->keys;
        rows += bin_at(histogram, i)->rows;
    }
    if (first == last)
        return best;
    settle(&best, histogram, keys, rows,
           weigh(histogram, keys, rows, log_choices((double)histogram->bins.count, 2)));
    LIST_ADD(arena, &best.cluster.values, bin_at(histogram, first)->value);
    LIST_ADD(arena, &best.cluster.values, bin_at(histogram, last)->value);
    return best;
}

static int heaviest_first(const void *first, const void *second)
{
    const struct weighed *a = first, *b = second;
    return a->weight != b->weight
               ? (a->weight < b->weight) - (a->weight > b->weight)
               : (a->cluster.column > b->cluster.column) - (a->cluster.column < b->cluster.column);
}

/* The measure that is wrong in most keys; of two, the one that is wrong by more. */
static size_t column_to_chart(const struct wrong_keys *wrong)
{
    size_t best = NOT_FOUND;
    double most_keys = 0, most_error = 0;
    for (size_t i = 1; i < wrong->measures.count; i++) {
        double keys = 0, error = 0;
        if (wrong->is_identifier[wrong->measures.items[i]])
            continue;
        LIST_EACH (key, &wrong->keys) {
            keys += (*key)->error[i] != 0;
            error += fabs((*key)->error[i]);
        }
        if (keys > most_keys || (keys == most_keys && error > most_error))
            most_keys = keys, most_error = error, best = wrong->measures.items[i];
    }
    return best;
}

static void add_up_errors(struct explanation *explanation)
{
    const struct wrong_keys *wrong = &explanation->wrong;
    struct histogram histogram = {explanation->partition};
    size_t charted = explanation->charted = column_to_chart(wrong);
    LIST_EACH (key, &wrong->keys) {
        const struct bin *counted = NULL;
        for (enum side side = 0; side < SIDES; side++) {
            LIST_EACH (row, &(*key)->rows[side]) {
                struct bin *bin = bin_of(&histogram, row->cells);
                bin->keys += bin != counted;
                counted = bin;
                for (uint64_t i = 0; charted != NOT_FOUND && row->cells[charted].size && i < row->copies; i++)
                    decimal_add_text(&bin->net, row->cells[charted].data, row->cells[charted].size,
                                     side == INCREMENTAL ? 1 : -1);
            }
        }
    }
    map_sort(&histogram.bins);
    LIST_EACH (entry, &histogram.bins) {
        struct bin *bin = entry->value;
        struct buffer net = {0};
        if (charted != NOT_FOUND)
            decimal_print(&bin->net, &net);
        LIST_ADD(wrong->arena, &explanation->errors,
                 (struct partition_error){bin->value, (uint64_t)bin->keys,
                                          charted == NOT_FOUND ? NULL : arena_take(wrong->arena, &net)});
    }
    free_histogram(&histogram);
}

void find_where(struct explanation *explanation, const struct survey *survey)
{
    const struct wrong_keys *wrong = &explanation->wrong;
    size_t count = wrong->result->column_count, fallback = NOT_FOUND;
    struct weighed *found = ARENA_ARRAY(wrong->arena, struct weighed, count);
    for (size_t column = 0; column < count; column++) {
        struct histogram histogram = {column, survey_is_time(survey, column)};
        bool in_key = column < wrong->result->key_count && !wrong->result->whole_row_key;
        const struct diff_column *compared = &wrong->result->columns[column];
        /* An amount that is wrong is the symptom, not the place. */
        if (compared->net && compared->changed && column != explanation->partition)
            continue;
        if (fill(&histogram, wrong, &survey->sample,
                 in_key || histogram.is_time || column == explanation->partition ? SIZE_MAX
                                                                                 : LOW_CARDINALITY)) {
            struct weighed range =
                histogram.is_time ? best_range(&histogram, wrong->arena) : (struct weighed){0};
            found[column] = best_values(&histogram, wrong->arena);
            if (range.weight > 0 &&
                (range.weight > found[column].weight || found[column].cluster.values.count > 1))
                found[column] = range;
            if (in_key && histogram.bins.count <= MOST_CHARTED &&
                (fallback == NOT_FOUND || histogram.is_time))
                fallback = column;
        }
        free_histogram(&histogram);
    }
    qsort(found, count, sizeof *found, heaviest_first);
    for (size_t i = 0; i < MIN_OF(count, MOST_CLUSTERS) && found[i].weight > 0; i++)
        LIST_ADD(wrong->arena, &explanation->clusters, found[i].cluster);
    explanation->shares_estimated = survey->sample.share < 1 || wrong->sampled;
    if (explanation->partition == NOT_FOUND)
        explanation->partition = found[0].weight > 0 ? found[0].cluster.column : fallback;
    if (explanation->partition != NOT_FOUND && !wrong->sampled)
        add_up_errors(explanation);
}
