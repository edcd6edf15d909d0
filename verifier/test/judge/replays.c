/* A replay must not change the rebuild. If it does, both sides count twice, which no comparison of the two
 * would show.
 *
 * Columns that only carry load stamps or identities are exempt. To find those, the rebuild is run once more
 * with other values in every cell that the replay brought and that the source did not hold before: a column
 * that then differs follows such cells. */
#include "verifier/test/history/tally.h"
#include "verifier/test/judge/judge.h"

#include <stdlib.h>

#define FAR_IDENTITY 20000
/* It changes a stamp that has been cut to minutes, or to any finer unit. */
#define SMALL_SHIFT (MINUTE + SECOND + MILLISECOND + 1)
#define LARGE_SHIFT (366 * DAY + HOUR + SMALL_SHIFT)

struct replay_trial {
    struct judge *judge;
    const struct checkpoint *checkpoint;
    size_t result;
    const struct result_shape *shape;
    const struct rows *before, *after;
    struct arena arena;
    bool *carries_stamp; /* for each compared column */
};

/* The compared columns of a rebuild that carry no load stamp, under the names that reports use. */
static struct rows without_stamps(struct replay_trial *trial, const struct rows *rebuild)
{
    const struct result_shape *shape = trial->shape;
    struct rows kept = {.columns = ARENA_ARRAY(&trial->arena, struct column, shape->count + 1)};
    for (size_t row = 0; row < rebuild->count; row++)
        LIST_ADD(&trial->arena, &kept, ARENA_ARRAY(&trial->arena, struct value, shape->count + 1));
    for (size_t i = 0; i < shape->count; i++) {
        size_t position = shape->columns[i].position[REBUILD];
        if (trial->carries_stamp[i] || position >= rebuild->width)
            continue;
        for (size_t row = 0; row < rebuild->count; row++)
            kept.items[row][kept.width] = rebuild->items[row][position];
        kept.columns[kept.width] = rebuild->columns[position];
        kept.columns[kept.width++].name = shape->columns[i].name;
    }
    if (!kept.width) /* the number of rows still counts */
        kept.columns[kept.width++].name = "row";
    return kept;
}

static struct column_settings settings_kept(struct replay_trial *trial,
                                            const struct column_settings *settings)
{
    const struct result_shape *shape = trial->shape;
    struct column_settings kept = {0};
    LIST_EACH (setting, settings) {
        size_t in_rebuild = columns_find(trial->after->columns, trial->after->width, setting->column);
        for (size_t i = 0; i < shape->count; i++) {
            const struct compared_column *column = &shape->columns[i];
            bool is_meant =
                text_same_name(setting->column, column->name) || in_rebuild == column->position[REBUILD];
            if (is_meant && !trial->carries_stamp[i])
                LIST_ADD(&trial->arena, &kept, (struct column_setting){column->name, setting->value});
        }
    }
    return kept;
}

static int diff_rebuilds(struct replay_trial *trial, struct diff_result **out, struct error *err)
{
    const struct result_shape *shape = trial->shape;
    const struct diff_rules *own = &project_result(trial->judge->model->project, trial->result)->rules;
    struct rows after = without_stamps(trial, trial->after), before = without_stamps(trial, trial->before);
    struct diff_rules rules = {.abs = settings_kept(trial, &own->abs),
                               .rel = settings_kept(trial, &own->rel),
                               .types = settings_kept(trial, &own->types),
                               .empty_is_null = own->empty_is_null};
    for (size_t i = 0; i < shape->key_count; i++)
        if (!trial->carries_stamp[i])
            LIST_ADD(&trial->arena, &rules.key, shape->columns[i].name);
    return compare_rows(&(struct comparison){{&after, &before}, &rules}, &trial->arena, out, err);
}

static struct value restamped(struct arena *arena, const struct table_column *column, struct value cell,
                              int64_t shift)
{
    struct timestamp time;
    if (timestamp_parse(cell.data, cell.size, &time)) {
        int64_t later = timestamp_micros(&time) + shift;
        const char *text = time.separator ? timestamp_text(arena, later, time.separator, time.fraction_size)
                                          : date_text(arena, later);
        return value_of_text(arena_printf(arena, "%s%s", text, time.zone ? time.zone : ""));
    }
    char *end;
    int64_t number = strtoll(cell.data, &end, 10);
    if (end > cell.data && !*end && number < INT64_MAX - FAR_IDENTITY)
        return cell_of_number(arena, number + FAR_IDENTITY);
    return column && column->has_default ? VALUE_UNSET : cell; /* such as a random id, which is drawn again */
}

static void restamp_table(struct arena *arena, struct table_rows *table, const struct rows *before,
                          int64_t shift)
{
    struct rows *rows = &table->rows;
    for (size_t i = 0; i < MIN_OF(rows->width, before->width); i++) {
        const struct table_column *column = table_find_column(table->table, rows->columns[i].name);
        struct tally known = {0};
        LIST_EACH (row, before)
            tally_add(arena, &known, cells_hash(&(*row)[i], 1), 1);
        LIST_EACH (row, rows)
            if ((*row)[i].kind != VALUE_NULL && !tally_count(&known, cells_hash(&(*row)[i], 1)))
                (*row)[i] = restamped(arena, column, (*row)[i], shift);
    }
}

/* The rebuild as if the replay had come that much later. Sets *out to the real one if that cannot be made. */
static int rebuild_restamped(struct replay_trial *trial, int64_t shift, struct rows *out, struct error *err)
{
    const struct checkpoint *checkpoint = trial->checkpoint;
    struct oracle *oracle = &trial->judge->oracle;
    struct rebuild_input input = {table_set_copy(&trial->arena, &checkpoint->input.tables),
                                  checkpoint->input.date};
    LIST_EACH (table, &input.tables) {
        const struct table_rows *before = table_set_find(&checkpoint->before.tables, table->table->sql_name);
        if (before)
            restamp_table(&trial->arena, table, &before->rows, shift);
    }
    int64_t instant = rig_clock_now(&oracle->rig->clock) + MIN_OF(shift, SMALL_SHIFT);
    struct result_set results;
    enum effect effect = oracle_rebuild_at(oracle, &input, instant, &trial->arena, &results, err);
    *out = effect == EFFECT_DONE ? results.items[trial->result] : *trial->after;
    return effect == EFFECT_ERROR ? -1 : 0;
}

static bool differs_in(const struct replay_trial *trial, const struct rows *other, size_t column)
{
    const struct result_shape *shape = trial->shape;
    return compare_digest(shape, other, REBUILD, column) !=
           compare_digest(shape, trial->after, REBUILD, column);
}

/* Sets *out to NULL if the replay is not at fault. */
static int find_what_changed(struct replay_trial *trial, struct diff_result **out, struct error *err)
{
    struct rows other;
    if (rebuild_restamped(trial, SMALL_SHIFT, &other, err) != 0)
        return -1;
    for (size_t i = 0; other.count == trial->after->count && i < trial->shape->count; i++)
        trial->carries_stamp[i] = differs_in(trial, &other, i);
    if (diff_rebuilds(trial, out, err) != 0)
        return -1;
    bool is_expected = (*out)->equal;
    /* A rebuild that goes by the day of loading rightly changes when rows come again on another. */
    if (!is_expected && trial->checkpoint->batch_is_older) {
        if (rebuild_restamped(trial, LARGE_SHIFT, &other, err) != 0)
            return -1;
        is_expected = differs_in(trial, &other, ALL_COLUMNS);
    }
    if (is_expected)
        *out = NULL;
    return 0;
}

static int judge_result(struct replay_trial trial, struct error *err)
{
    struct judge *judge = trial.judge;
    struct diff_result *diff = NULL;
    if (!differs_in(&trial, trial.before, ALL_COLUMNS))
        return 0;
    trial.carries_stamp = ARENA_ARRAY(&trial.arena, bool, trial.shape->count);
    int status = find_what_changed(&trial, &diff, err);
    if (status == 0 && diff) {
        judge->verdict = (struct verdict){ENDING_FAILURE, trial.checkpoint->step, CAUSE_BOTH_COUNT_TWICE,
                                          trial.result, .diff = diff};
        arena_adopt(judge->arena, &trial.arena);
    }
    arena_free(&trial.arena);
    return status;
}

int judge_replay(struct judge *judge, const struct checkpoint *checkpoint, const struct result_set *before,
                 struct error *err)
{
    for (size_t i = 0; !judge->verdict.ending && i < before->count; i++) {
        struct replay_trial trial = {
            judge, checkpoint, i, &judge->shapes[i], &before->items[i], &judge->rebuild.set.items[i]};
        if (judge_result(trial, err) != 0)
            return -1;
    }
    return 0;
}
