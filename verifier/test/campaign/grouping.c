#include "verifier/sql/words.h"
#include "verifier/test/campaign/probes.h"
#include "verifier/test/judge/compare.h"
#include "verifier/test/model/values.h"

static bool is_key_or_partition(const struct project *project, const char *column)
{
    EACH_RESULT (each, project)
        if ((each->partition && text_same_name(each->partition, column)) ||
            names_find(&each->rules.key, column) != NOT_FOUND)
            return true;
    return false;
}

void grouping_guess(struct model *model)
{
    EACH_SOURCE (source, model) {
        for (size_t i = 0; i < source->width; i++) {
            struct field *field = &source->fields[i];
            field->grouping = i == source->roles[ROLE_EVENT_TIME] || field->is_link ||
                              is_key_or_partition(model->project, field->name);
            /* A key of one column cannot be shared, so it makes no group. */
            field->grouping &= field->use == FIELD_DATA && !(field->is_key && source->key.count == 1);
        }
    }
}

/* The rebuild's key and partition. */
static struct indexes group_positions(const struct model *model, size_t result, struct arena *arena)
{
    const char *partition = project_result(model->project, result)->partition;
    const struct result_shape *shape = &model->shapes[result];
    struct indexes positions = {0};
    for (size_t i = 0; i < shape->count; i++) {
        const struct compared_column *column = &shape->columns[i];
        if (i < shape->key_count || (partition && text_same_name(column->name, partition)))
            LIST_ADD(arena, &positions, column->position[REBUILD]);
    }
    return positions;
}

/* A row for each group of each result, with a hash of what names it. It has no width if no result has groups.
 */
static enum effect find_groups(struct probe *probe, const struct rebuild_input *input, struct arena *arena,
                               struct rows *out)
{
    static struct column group = {.name = "group", .type = TYPE_NUMBER};
    struct result_set rebuild;
    enum effect effect =
        oracle_rebuild(&(struct oracle){probe->rig, arena}, input, arena, &rebuild, probe->err);
    *out = (struct rows){&group};
    for (size_t result = 0; effect == EFFECT_DONE && result < rebuild.count; result++) {
        struct indexes positions = group_positions(probe->model, result, arena);
        if (rebuild.items[result].width != probe->model->shapes[result].widths[REBUILD])
            return EFFECT_FAULT;
        if (!positions.count)
            continue;
        out->width = 1;
        LIST_EACH (row, &rebuild.items[result]) {
            uint64_t hash = result;
            LIST_EACH (position, &positions)
                hash = signal_hash(hash, cells_hash(&(*row)[*position], 1));
            struct value *cell = ARENA_NEW(arena, struct value);
            *cell = cell_of_number(arena, (int64_t)(hash >> 1));
            LIST_ADD(arena, out, cell);
        }
    }
    return effect;
}

/* Returns 1 if, from one value in every row to the next, groups both appear and go; a filter does only one of
 * the two. Otherwise 0, or -1. */
static int makes_new_groups(struct probe *probe, const struct source *source, size_t index,
                            struct rows before, struct arena *arena)
{
    enum { FAR_SERIAL = 400, KNOWN_VALUES_TRIED = 2 };
    const struct field *field = &source->fields[index];
    struct rebuild_input input = {table_set_copy(arena, &probe->seed.tables), probe->seed.date};
    struct table_rows *table = table_set_find(&input.tables, source->table.sql_name);
    size_t column = table ? columns_find(table->rows.columns, table->rows.width, field->name) : NOT_FOUND;
    for (size_t i = 0; column != NOT_FOUND && i <= MIN_OF(field->pool.count, KNOWN_VALUES_TRIED); i++) {
        struct value value = i ? field->pool.items[i - 1] : values_fresh(arena, field, FAR_SERIAL);
        struct diff_result *diff;
        struct rows after;
        LIST_EACH (row, &table->rows)
            (*row)[column] = value;
        enum effect effect = find_groups(probe, &input, arena, &after);
        if (effect == EFFECT_FAULT)
            continue;
        if (effect == EFFECT_ERROR ||
            compare_rows(&(struct comparison){{&after, &before}, &(struct diff_rules){.key = {0}}}, arena,
                         &diff, probe->err) != 0)
            return -1;
        if (diff->keys[KIND_EXTRA] && diff->keys[KIND_MISSING])
            return 1;
        before = after;
    }
    return 0;
}

/* True if the project treats a move and a correction differently. */
static bool tells_edits_apart(const struct source *source)
{
    const int64_t *within = source->spec->within;
    hazard_set edits = source->allowed & UPDATE_HAZARDS;
    return edits && (edits != UPDATE_HAZARDS || within[HAZARD_CORRECT] != within[HAZARD_MOVE]);
}

static int probe_source(struct probe *probe, const struct source *source, const struct rows *groups)
{
    for (size_t i = 0; i < source->width; i++) {
        struct field *field = &source->fields[i];
        struct arena arena = {0};
        if (field->use != FIELD_DATA || field->grouping || field->is_key || field->is_unique)
            continue;
        /* With no key, the rebuild shows no groups, and any label could be one. */
        bool is_taken_for_group =
            tells_edits_apart(source) && !(source->allowed & ONLY(MOVE)) && !field_is_number(field);
        int moves = groups->width ? makes_new_groups(probe, source, i, *groups, &arena) : is_taken_for_group;
        arena_free(&arena);
        if (moves < 0)
            return -1;
        field->grouping = moves;
    }
    return 0;
}

int probe_grouping(struct probe *probe)
{
    struct rows groups = {0};
    EACH_SOURCE (source, probe->model) {
        /* A rebuild that is run costs too much to be asked only for better labels. */
        if (job_exists(probe->rig->jobs[REBUILD].spec) && !tells_edits_apart(source))
            continue;
        enum effect effect =
            groups.columns ? EFFECT_DONE : find_groups(probe, &probe->seed, &probe->arena, &groups);
        if (effect != EFFECT_DONE)
            return effect == EFFECT_ERROR ? -1 : 0;
        if (probe_source(probe, source, &groups) != 0)
            return -1;
    }
    return 0;
}
