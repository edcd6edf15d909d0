/* Shapes that the columns of times show: a missing tail, older versions, and a constant shift. */
#include "verifier/diff/encode.h"
#include "verifier/explain/chance.h"
#include "verifier/explain/shapes.h"

#include <math.h>
#include <stdlib.h>

#define SMALLEST_SHIFT (15 * MINUTE)
#define LARGEST_SHIFT (15 * HOUR)
#define MOST_SHIFTS 3 /* summer time makes two */
#define MOST_ROWS_ALIKE ((size_t)32)
#define TIMES_THAT_SHIFT ((size_t)64)

/* It lacks something, and has nothing too much. */
static bool falls_short(const struct wrong_keys *wrong, const struct wrong_key *key)
{
    bool less = false;
    for (size_t i = 0; i < wrong->measures.count; i++) {
        if (key->error[i] > key->slack[i])
            return key->kind == KIND_MISSING;
        less |= key->error[i] < -key->slack[i];
    }
    return less;
}

/* How the key's oldest row that the incremental result lacks stands to `time`; negative if there is none. */
static int compare_lacking(const struct wrong_keys *wrong, const struct wrong_key *key,
                           const struct time_column *time)
{
    int order = 2;
    LIST_EACH (row, &key->rows[REBUILD]) {
        bool had = false;
        for (size_t i = 0; i < MIN_OF(key->rows[INCREMENTAL].count, MOST_ROWS_ALIKE); i++)
            had |= wrong_keys_rows_agree(wrong, row->cells, key->rows[INCREMENTAL].items[i].cells);
        const struct value *cell = &row->cells[time->column];
        int own = looks_like_time(cell) ? time_compare(cell, &time->newest) : -1;
        order = had ? order : MIN_OF(order, (own > 0) - (own < 0));
    }
    return order == 2 ? -1 : order;
}

static double share_at_or_after(const struct row_sample *sample, const struct time_column *time)
{
    double rows = 0.5;
    LIST_EACH (row, sample)
        rows +=
            looks_like_time(&(*row)[time->column]) && time_compare(&(*row)[time->column], &time->newest) >= 0;
    return rows / ((double)sample->count + 1);
}

/* The keys newer than all that the incremental result has, and those at its very edge that fall short. */
static struct key_list tail_by(const struct wrong_keys *wrong, const struct survey *survey,
                               const struct time_column *time)
{
    struct key_list tail = {0};
    double beyond = 0, missing_beyond = 0, older = 0;
    LIST_EACH (key, &wrong->keys) {
        int order = (*key)->explained ? -1 : compare_lacking(wrong, *key, time);
        if (order > 0 || (order == 0 && falls_short(wrong, *key)))
            LIST_ADD(wrong->arena, &tail, *key);
        beyond += order > 0;
        missing_beyond += order > 0 && (*key)->kind == KIND_MISSING;
        older += order < 0 && !(*key)->explained && falls_short(wrong, *key);
    }
    double count = (double)tail.count, rows = (double)wrong->result->rows[REBUILD];
    bool sure = missing_beyond > 0
                    ? older == 0 || (beyond > 1 && beyond * log(rows / older) > ONE_IN_A_THOUSAND)
                    : beyond == 0 && older == 0 &&
                          surprise_of_hits(count, count, share_at_or_after(&survey->sample, time)) >
                              ONE_IN_A_THOUSAND;
    tail.count = sure ? tail.count : 0;
    return tail;
}

void find_tail(struct explanation *explanation, const struct survey *survey)
{
    const struct wrong_keys *wrong = &explanation->wrong;
    struct key_list best = {0};
    const char *column = NULL;
    LIST_EACH (time, &survey->times) {
        struct key_list tail = time->newest.size ? tail_by(wrong, survey, time) : (struct key_list){0};
        column = tail.count > best.count ? wrong->result->columns[time->column].name : column;
        best = tail.count > best.count ? tail : best;
    }
    if (column)
        explanation_add(explanation, FAULT_TAIL, &best,
                        arena_printf(wrong->arena,
                                     "only the newest by %s are missing: lag, or a stuck watermark", column));
}

static bool is_version(const struct project *project, const char *name, bool is_time)
{
    static const char *const of_times[] = {"updat",  "modif", "chang",      "load",
                                           "ingest", "sync",  "valid_from", NULL},
                             *const of_numbers[] = {"version", "revision", "change_id", "lsn", NULL};
    for (const char *const *part = is_time ? of_times : of_numbers; *part; part++)
        if (text_mentions(name, *part))
            return true;
    for (size_t i = 0; project && i < project->sources.count; i++)
        for (enum role role = ROLE_LOADED_AT; role <= ROLE_BATCH; role++)
            if (project->sources.items[i].roles[role] &&
                text_same_name(project->sources.items[i].roles[role], name))
                return true;
    return false;
}

/* Negative if the incremental row's is the earlier. */
static int compare_versions(const struct wrong_key *key, size_t column)
{
    const struct value *a = &key->rows[INCREMENTAL].items[0].cells[column], *b = &wrong_key_row(key)[column];
    if (looks_like_time(a) && looks_like_time(b))
        return time_compare(a, b);
    if (!value_is_finite_number(a) || !value_is_finite_number(b))
        return 0;
    double x = number_to_double(a->data, a->size), y = number_to_double(b->data, b->size);
    return (x > y) - (x < y);
}

static size_t count_wrong_cells(const struct wrong_keys *wrong, const struct wrong_key *key)
{
    size_t count = 0;
    for (size_t i = 0; i < wrong->result->column_count; i++)
        count += !wrong_keys_cells_agree(wrong, i, &key->rows[INCREMENTAL].items[0].cells[i],
                                         &wrong_key_row(key)[i]);
    return count;
}

/* A column tells versions apart if its name or role says so. So does a time that is only ever behind, in rows
 * that differ in more than it. */
void find_stale_rows(struct explanation *explanation, const struct survey *survey,
                     const struct project *project)
{
    const struct wrong_keys *wrong = &explanation->wrong;
    for (size_t column = wrong->result->key_count; column < wrong->result->column_count; column++) {
        const char *name = wrong->result->columns[column].name;
        bool is_time = survey_is_time(survey, column), named = is_version(project, name, is_time);
        struct key_list older = {0};
        size_t newer = 0;
        for (size_t i = 0; (named || is_time) && i < wrong->keys.count; i++) {
            struct wrong_key *key = wrong->keys.items[i];
            int order = key->explained || !wrong_key_is_pair(key) ? 0 : compare_versions(key, column);
            if (order < 0 && (named || count_wrong_cells(wrong, key) > 1))
                LIST_ADD(wrong->arena, &older, key);
            newer += order > 0;
        }
        if (named ? newer <= older.count / 4 : !newer)
            explanation_add(explanation, FAULT_STALE, &older,
                            arena_printf(wrong->arena, "the incremental row has an earlier %s", name));
    }
}

/* The columns, by their place among the survey's times, that are ahead by one offset. */
struct shift {
    int64_t offset;
    uint64_t columns;
};

struct rows_alike {
    LIST_FIELDS(const struct value *);
};

/* The same for two rows if they are equal once the second is shifted; with no shift, but for their times. */
static uint64_t hash_row(const struct wrong_keys *wrong, const struct survey *survey,
                         const struct value *cells, const struct shift *shift, enum side side)
{
    uint64_t hash = 0;
    size_t time = 0;
    for (size_t i = 0; i < wrong->result->column_count; i++) {
        int64_t micros;
        bool is_time = time < survey->times.count && survey->times.items[time].column == i;
        if (is_time && shift && time < TIMES_THAT_SHIFT && shift->columns >> time & 1 &&
            instant_parse(cells[i].data, &micros)) {
            micros += side == REBUILD ? shift->offset : 0;
            hash = key_hash_add(hash, &(struct value){(const char *)&micros, sizeof micros, VALUE_BYTES});
        } else if (!is_time || shift) {
            hash = key_hash_add(hash, &cells[i]);
        }
        time += is_time;
    }
    return hash;
}

/* A zeroed one if the times do not differ by one such offset. */
static struct shift shift_between(const struct survey *survey, const struct value *own,
                                  const struct value *right)
{
    struct shift shift = {0};
    for (size_t i = 0; i < survey->times.count; i++) {
        const struct value *a = &own[survey->times.items[i].column],
                           *b = &right[survey->times.items[i].column];
        int64_t x, y;
        if (value_equal(a, b))
            continue;
        if (i >= TIMES_THAT_SHIFT || !instant_parse(a->data, &x) || !instant_parse(b->data, &y) || x == y ||
            (x - y) % SMALLEST_SHIFT || llabs(x - y) > LARGEST_SHIFT ||
            (shift.offset && shift.offset != x - y))
            return (struct shift){0};
        shift = (struct shift){x - y, shift.columns | (uint64_t)1 << i};
    }
    return shift;
}

/* The commonest shift between rows that are alike but for their times, if it fits a good part of them. */
static struct shift commonest_shift(const struct wrong_keys *wrong, const struct survey *survey,
                                    const struct key_list *open, struct arena *arena)
{
    struct map alike = {0}, votes = {0};
    struct shift best = {0};
    size_t most = 0, voters = 0;
    for (enum side side = SIDES; side--;) {
        LIST_EACH (key, open) {
            LIST_EACH (row, &(*key)->rows[side]) {
                uint64_t hash = hash_row(wrong, survey, row->cells, NULL, side);
                struct rows_alike *rows =
                    map_enter(arena, &alike, (const char *)&hash, sizeof hash, sizeof *rows);
                if (side == REBUILD && rows->count < MOST_ROWS_ALIKE)
                    LIST_ADD(arena, rows, row->cells);
                bool voted = false;
                for (size_t i = 0; side == INCREMENTAL && i < rows->count; i++) {
                    struct shift shift = shift_between(survey, row->cells, rows->items[i]);
                    size_t *count =
                        map_enter(arena, &votes, (const char *)&shift, sizeof shift, sizeof *count);
                    voted |= shift.offset || rows->count < MOST_ROWS_ALIKE;
                    if (shift.offset && ++*count > most)
                        best = shift, most = *count;
                }
                voters += voted;
            }
        }
    }
    return most == voters || (most > 2 && most * 4 > voters) ? best : (struct shift){0};
}

/* The keys all of whose rows are on the other side, shifted. */
static struct key_list keys_shifted(const struct wrong_keys *wrong, const struct survey *survey,
                                    const struct key_list *open, const struct shift *shift,
                                    struct arena *arena)
{
    struct map rows[SIDES] = {{0}};
    struct key_list shifted = {0};
    for (int looking = 0; looking < 2; looking++) {
        LIST_EACH (key, open) {
            bool found = looking;
            for (enum side side = 0; side < SIDES; side++) {
                LIST_EACH (row, &(*key)->rows[side]) {
                    uint64_t hash = hash_row(wrong, survey, row->cells, shift, side) + row->copies;
                    if (looking)
                        found &= map_find(&rows[!side], (const char *)&hash, sizeof hash) != NULL;
                    else
                        map_enter(arena, &rows[side], (const char *)&hash, sizeof hash, 0);
                }
            }
            if (found)
                LIST_ADD(wrong->arena, &shifted, *key);
        }
    }
    return shifted;
}

static const char *describe_shift(const struct wrong_keys *wrong, const struct survey *survey,
                                  struct shift shift)
{
    struct strings names = {0};
    for (size_t i = 0; i < MIN_OF(survey->times.count, TIMES_THAT_SHIFT); i++)
        if (shift.columns >> i & 1)
            LIST_ADD(wrong->arena, &names, wrong->result->columns[survey->times.items[i].column].name);
    return arena_printf(wrong->arena, "%s %s the rebuild's %s",
                        duration_roughly(wrong->arena, llabs(shift.offset)),
                        shift.offset > 0 ? "ahead of" : "behind", strings_join(wrong->arena, &names, ", "));
}

void find_time_shifts(struct explanation *explanation, const struct survey *survey)
{
    const struct wrong_keys *wrong = &explanation->wrong;
    bool found = survey->times.count;
    for (int round = 0; found && round < MOST_SHIFTS; round++) {
        struct arena arena = {0};
        struct key_list open = wrong_keys_unexplained(wrong);
        struct shift shift = commonest_shift(wrong, survey, &open, &arena);
        struct key_list keys =
            shift.offset ? keys_shifted(wrong, survey, &open, &shift, &arena) : (struct key_list){0};
        arena_free(&arena);
        found = explanation_add(explanation, FAULT_TIME_SHIFT, &keys, describe_shift(wrong, survey, shift));
    }
}
