/* Equal rows cannot simply cancel: within 1, {1, 2} pairs with {2, 3} only if 2 is not paired with 2.
 *
 * With one tolerant column, sorting both sides and pairing in order finds a pairing if there is any,
 * since the values within reach of x form an interval whose ends rise with x. With several, the rows are
 * first cut into clusters, column by column, wherever neighbouring values are out of reach: no pair can
 * cross such a gap. Pairing in order settles nearly every cluster, and matching.c the rest. All sorting
 * can spill, so a key with millions of rows stays within the memory cap. */
#include "verifier/diff/pairing.h"

#include "common/base/memory.h"
#include "common/os/interrupt.h"
#include "common/os/sorter.h"

/* Further tolerant columns are not used to cut clusters, only to check pairs. */
#define MOST_LEVELS 4

struct level {
    struct sorter *sorter;
    struct buffer previous;
};

/* An entry in a sorter is: the exact cells (first level only), the order key, the tolerant cells, then this.
 */
struct trailer {
    uint32_t exact_size, cells_size;
    uint32_t side;
};

struct entry {
    const char *exact, *cells;
    struct trailer sizes;
};

struct pairing {
    const struct plan *plan;
    size_t width, level_count, memory;
    const struct tolerance **tolerances;
    struct value *cells, *pair[SIDES];
    struct buffer scratch, exact, tolerant;
    struct level levels[MOST_LEVELS];
    /* The cluster that is left after the last level. */
    struct sorter *cluster[SIDES];
    uint64_t cluster_rows[SIDES], cluster_bytes;
    bool failed, undecided;
};

struct pairing *pairing_new(const struct plan *plan, size_t memory)
{
    struct pairing *pairing = memory_zeroed(1, sizeof *pairing);
    size_t width = plan->tolerant.count;
    *pairing = (struct pairing){
        .plan = plan,
        .width = width,
        .level_count = MIN_OF(width, MOST_LEVELS),
        .memory = memory,
        .tolerances = (const struct tolerance **)memory_zeroed(width, sizeof(void *)),
        .cells = memory_zeroed(plan->count + 2 * width, sizeof(struct value)),
    };
    size_t share = memory / (pairing->level_count + SIDES);
    for (size_t i = 0; i < width; i++)
        pairing->tolerances[i] = &plan->tolerances[plan->tolerant.items[i]];
    for (size_t i = 0; i < pairing->level_count; i++)
        pairing->levels[i].sorter = sorter_new(1, share);
    for (enum side side = 0; side < SIDES; side++) {
        pairing->cluster[side] = sorter_new(1, share);
        pairing->pair[side] = pairing->cells + plan->count + side * width;
    }
    return pairing;
}

void pairing_free(struct pairing *pairing)
{
    if (!pairing)
        return;
    for (size_t i = 0; i < pairing->level_count; i++) {
        sorter_free(pairing->levels[i].sorter);
        buffer_free(&pairing->levels[i].previous);
    }
    sorter_free(pairing->cluster[INCREMENTAL]);
    sorter_free(pairing->cluster[REBUILD]);
    buffer_free(&pairing->scratch);
    buffer_free(&pairing->exact);
    buffer_free(&pairing->tolerant);
    free((void *)pairing->tolerances);
    free(pairing->cells);
    free(pairing);
}

static struct entry read_entry(const char *data, size_t size)
{
    struct entry entry = {.exact = data};
    memcpy(&entry.sizes, data + size - sizeof entry.sizes, sizeof entry.sizes);
    entry.cells = data + size - sizeof entry.sizes - entry.sizes.cells_size;
    return entry;
}

static struct value cell_of(const struct entry *entry, size_t column)
{
    struct value cell;
    const char *at = decode_cell(entry->cells, &cell);
    while (column--)
        at = decode_cell(at, &cell);
    return cell;
}

/* Adds the entry to a level, or past the last one to the cluster, which is ordered by every column. */
static int add_entry(struct pairing *pairing, size_t level, const struct entry *entry, struct error *err)
{
    struct buffer *out = &pairing->scratch;
    struct trailer sizes = {level ? 0 : entry->sizes.exact_size, entry->sizes.cells_size, entry->sizes.side};
    bool last = level == pairing->level_count;
    out->size = 0;
    buffer_add(out, entry->exact, sizes.exact_size);
    const char *at = entry->cells;
    for (size_t i = 0; i < pairing->width; i++) {
        struct value cell;
        at = decode_cell(at, &cell);
        if (last || i == level)
            value_order_key(&cell, out);
    }
    buffer_add(out, entry->cells, sizes.cells_size);
    buffer_add(out, &sizes, sizeof sizes);
    pairing->cluster_rows[sizes.side] += last;
    pairing->cluster_bytes += last ? sizes.cells_size + pairing->width * sizeof(struct value) + 32 : 0;
    return sorter_add(last ? pairing->cluster[sizes.side] : pairing->levels[level].sorter, 0, out->data,
                      out->size, err);
}

static int pair_in_order(struct pairing *pairing, bool *paired, struct error *err)
{
    struct sorter_reader *readers[SIDES] = {sorter_read(pairing->cluster[INCREMENTAL]),
                                            sorter_read(pairing->cluster[REBUILD])};
    int status = 0;
    *paired = true;
    for (uint64_t row = 0; status == 0 && *paired && row < pairing->cluster_rows[INCREMENTAL]; row++) {
        for (enum side side = 0; status == 0 && side < SIDES; side++) {
            const char *data;
            size_t size;
            if (sorter_next(readers[side], &data, &size, err) > 0)
                decode_cells(read_entry(data, size).cells, pairing->pair[side], pairing->width);
            else
                status = -1;
        }
        for (size_t i = 0; status == 0 && i < pairing->width; i++)
            *paired &= tolerance_allows(pairing->tolerances[i], &pairing->pair[INCREMENTAL][i],
                                        &pairing->pair[REBUILD][i]);
    }
    sorter_reader_free(readers[INCREMENTAL]);
    sorter_reader_free(readers[REBUILD]);
    return status;
}

static int pair_by_matching(struct pairing *pairing, struct error *err)
{
    struct arena arena = {0};
    struct matching_problem problem = {.count = pairing->cluster_rows[INCREMENTAL],
                                       .width = pairing->width,
                                       .tolerances = pairing->tolerances};
    int step = 0;
    for (enum side side = 0; step == 0 && side < SIDES; side++) {
        struct sorter_reader *reader = sorter_read(pairing->cluster[side]);
        struct value *cells = ARENA_ARRAY(&arena, struct value, problem.count * problem.width);
        const char *data;
        size_t size;
        for (problem.cells[side] = cells; (step = sorter_next(reader, &data, &size, err)) > 0;
             cells += problem.width) {
            struct entry entry = read_entry(data, size);
            decode_cells(arena_copy(&arena, entry.cells, entry.sizes.cells_size), cells, problem.width);
        }
        sorter_reader_free(reader);
    }
    enum matching_outcome outcome = step == 0 ? matching_find(&problem) : MATCHING_NONE;
    pairing->failed |= outcome == MATCHING_NONE;
    pairing->undecided |= outcome == MATCHING_TOO_HARD;
    arena_free(&arena);
    return step;
}

static int settle_cluster(struct pairing *pairing, struct error *err)
{
    bool paired = false, even = pairing->cluster_rows[INCREMENTAL] == pairing->cluster_rows[REBUILD];
    sorter_seal(pairing->cluster[INCREMENTAL], 0);
    sorter_seal(pairing->cluster[REBUILD], 0);
    int status = even ? pair_in_order(pairing, &paired, err) : 0;
    if (status == 0 && !paired) {
        if (!even || pairing->width == 1 || pairing->cluster_rows[INCREMENTAL] == 1)
            pairing->failed = true;
        else if (pairing->cluster_bytes > MAX_OF(2 * pairing->memory, 4 * MIB))
            pairing->undecided = true;
        else
            status = pair_by_matching(pairing, err);
    }
    for (enum side side = 0; side < SIDES; side++) {
        sorter_clear(pairing->cluster[side]);
        pairing->cluster_rows[side] = 0;
    }
    pairing->cluster_bytes = 0;
    return status;
}

static bool within_reach(const struct pairing *pairing, size_t level, const struct entry *a,
                         const struct entry *b)
{
    struct value first = cell_of(a, level), second = cell_of(b, level);
    return bytes_compare(a->exact, a->sizes.exact_size, b->exact, b->sizes.exact_size) == 0 &&
           tolerance_allows(pairing->tolerances[level], &first, &second);
}

/* Passes each cluster of this level's rows on to the next level, and settles it there. */
static int settle_level(struct pairing *pairing, size_t index, struct error *err)
{
    if (index == pairing->level_count)
        return settle_cluster(pairing, err);
    struct level *level = &pairing->levels[index];
    sorter_seal(level->sorter, 0);
    struct sorter_reader *reader = sorter_read(level->sorter);
    const char *data;
    size_t size;
    int step;
    level->previous.size = 0;
    while ((step = sorter_next(reader, &data, &size, err)) > 0) {
        struct entry entry = read_entry(data, size);
        if (level->previous.size) {
            struct entry previous = read_entry(level->previous.data, level->previous.size);
            if (!within_reach(pairing, index, &previous, &entry) &&
                ((step = settle_level(pairing, index + 1, err)) != 0 || pairing->failed))
                break;
        }
        if ((step = add_entry(pairing, index + 1, &entry, err)) != 0)
            break;
        level->previous.size = 0;
        buffer_add(&level->previous, data, size);
    }
    sorter_reader_free(reader);
    sorter_clear(level->sorter);
    if (step < 0 || interrupt_check(err) != 0)
        return -1;
    return pairing->failed ? 0 : settle_level(pairing, index + 1, err);
}

static int add_row(struct pairing *pairing, const struct kept_row *row, struct error *err)
{
    const struct plan *plan = pairing->plan;
    const char *at = decode_cells(row->cells, pairing->cells, plan->key_count);
    pairing->exact.size = pairing->tolerant.size = 0;
    for (size_t i = plan->key_count; i < plan->count; i++) {
        const char *end = decode_cell(at, &pairing->cells[i]);
        buffer_add(tolerance_is_set(&plan->tolerances[i]) ? &pairing->tolerant : &pairing->exact, at,
                   (size_t)(end - at));
        at = end;
    }
    struct entry entry = {buffer_text(&pairing->exact),
                          buffer_text(&pairing->tolerant),
                          {(uint32_t)pairing->exact.size, (uint32_t)pairing->tolerant.size, row->side}};
    return add_entry(pairing, 0, &entry, err);
}

int pairing_check(struct pairing *pairing, const struct group *group, bool *paired, struct error *err)
{
    struct group_reader reader = group_read(group);
    struct kept_row row;
    int step;
    while ((step = group_next(&reader, &row, err)) > 0 && (step = add_row(pairing, &row, err)) == 0)
        continue;
    group_reader_free(&reader);
    pairing->failed = pairing->undecided = false;
    if (step < 0 || settle_level(pairing, 0, err) != 0)
        return -1;
    *paired = !pairing->failed;
    if (pairing->undecided && !pairing->failed)
        return FAIL(err, "Add columns to the key, tighten the tolerances, or allow more with --memory.",
                    "one key has too many rows close together in several tolerant columns to tell whether "
                    "they pair off");
    return 0;
}
