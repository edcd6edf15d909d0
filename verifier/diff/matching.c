/* Bipartite matching by augmenting paths, found breadth first. A row's candidates are a window of the
 * other side, since both are sorted by one column. */
#include "common/base/memory.h"
#include "common/os/interrupt.h"
#include "verifier/diff/pairing.h"

#define LEAST_EFFORT 50000000
#define EFFORT_PER_ROW 200

struct row_state {
    size_t first, end; /* of an incremental row: its window */
    size_t partner[SIDES];
    size_t reached_from, reached_in; /* of a rebuild row: in which search */
};

struct search {
    const struct matching_problem *problem;
    struct row_state *rows;
    size_t *queue;
    uint64_t effort_left;
};

static bool cell_fits(const struct matching_problem *problem, size_t incremental, size_t rebuild,
                      size_t column)
{
    return tolerance_allows(problem->tolerances[column],
                            &problem->cells[INCREMENTAL][incremental * problem->width + column],
                            &problem->cells[REBUILD][rebuild * problem->width + column]);
}

static bool row_fits(const struct matching_problem *problem, size_t incremental, size_t rebuild)
{
    for (size_t column = problem->width; column--;)
        if (!cell_fits(problem, incremental, rebuild, column))
            return false;
    return true;
}

/* If any matching exists, rows of the same rank fit in the leading column, so each window holds that rank. */
static bool find_windows(struct search *search)
{
    const struct matching_problem *problem = search->problem;
    size_t first = 0, end = 0;
    for (size_t row = 0; row < problem->count; row++) {
        if (!cell_fits(problem, row, row, 0))
            return false;
        while (!cell_fits(problem, row, first, 0))
            first++;
        for (end = MAX_OF(end, row + 1); end < problem->count && cell_fits(problem, row, end, 0);)
            end++;
        search->rows[row] = (struct row_state){first, end, {NOT_FOUND, NOT_FOUND}, NOT_FOUND, NOT_FOUND};
    }
    return true;
}

static void flip_path(struct row_state *rows, size_t rebuild)
{
    while (rebuild != NOT_FOUND) {
        size_t incremental = rows[rebuild].reached_from, given_up = rows[incremental].partner[INCREMENTAL];
        rows[incremental].partner[INCREMENTAL] = rebuild;
        rows[rebuild].partner[REBUILD] = incremental;
        rebuild = given_up;
    }
}

static enum matching_outcome augment(struct search *search, size_t start, size_t first_free)
{
    struct row_state *rows = search->rows;
    size_t queued = 0;
    search->queue[queued++] = start;
    for (size_t next = 0; next < queued; next++) {
        size_t row = search->queue[next];
        /* Free candidates first: nearly always one of them fits. */
        for (int taken = 0; taken < 2; taken++) {
            for (size_t other = MAX_OF(rows[row].first, taken ? 0 : first_free); other < rows[row].end;
                 other++) {
                if (!search->effort_left-- || (search->effort_left % 65536 == 0 && interrupt_pending()))
                    return MATCHING_TOO_HARD;
                if ((rows[other].partner[REBUILD] != NOT_FOUND) != taken || rows[other].reached_in == start ||
                    !row_fits(search->problem, row, other))
                    continue;
                rows[other].reached_in = start;
                rows[other].reached_from = row;
                if (!taken) {
                    flip_path(rows, other);
                    return MATCHING_FOUND;
                }
                search->queue[queued++] = rows[other].partner[REBUILD];
            }
        }
    }
    return MATCHING_NONE;
}

enum matching_outcome matching_find(const struct matching_problem *problem)
{
    struct search search = {problem, memory_zeroed(problem->count, sizeof *search.rows),
                            memory_zeroed(problem->count + 1, sizeof(size_t)),
                            LEAST_EFFORT + EFFORT_PER_ROW * problem->count};
    enum matching_outcome outcome = find_windows(&search) ? MATCHING_FOUND : MATCHING_NONE;
    for (size_t row = 0, first_free = 0; outcome == MATCHING_FOUND && row < problem->count; row++) {
        while (search.rows[first_free].partner[REBUILD] != NOT_FOUND)
            first_free++;
        outcome = augment(&search, row, first_free);
    }
    free(search.rows);
    free(search.queue);
    return outcome;
}
