#include "common/os/file.h"
#include "verifier/test/model/clock_columns.h"
#include "verifier/test/model/edges.h"
#include "verifier/test/model/relations.h"
#include "verifier/test/model/values.h"

#include <stdlib.h>

/* For event times that are not on the calendar, "now" is as good as never. */
#define FAR_AHEAD (4000 * DAY)

const struct source *model_find_source(const struct model *model, const char *name)
{
    EACH_SOURCE (source, model)
        if (text_same(source->spec->name, name))
            return source;
    EACH_SOURCE (source, model)
        if (text_same_name(source->spec->name, name) || text_same(source->table.sql_name, name))
            return source;
    return NULL;
}

const struct source *model_source_of_table(const struct model *model, const struct table *table)
{
    EACH_SOURCE (source, model)
        if (text_same(source->table.identity, table->identity))
            return source;
    return NULL;
}

hazard_set model_job_hazards(const struct model *model, hazard_set opted_in)
{
    const struct project *project = model->project;
    hazard_set wanted = project->also | opted_in;
    wanted |= model->may_read_clock ? DEFAULT_HAZARDS : DEFAULT_HAZARDS & ~CLOCK_HAZARDS;
    /* A result that triggers keep has no runs, but days go by for it too. */
    hazard_set meaningful =
        job_exists(&project->jobs[INCREMENTAL]) ? JOB_HAZARDS | CLOCK_HAZARDS : ONLY(TIME);
    return wanted & meaningful & ~project->never;
}

hazard_set model_possible_hazards(const struct model *model)
{
    hazard_set possible = model_job_hazards(model, 0);
    for (enum hazard hazard = 0; hazard < HAZARDS; hazard++) {
        EACH_SOURCE (source, model)
            if (hazard_in(hazard, source->allowed) && !source_obstacle(source, hazard))
                possible |= HAZARD_BIT(hazard);
        if (model->beyond_rig[hazard])
            possible &= ~HAZARD_BIT(hazard);
    }
    return possible;
}

static const struct value *first_in_seed(const struct source *source, size_t field)
{
    LIST_EACH (row, &source->seed)
        if ((*row)[field].kind != VALUE_NULL)
            return &(*row)[field];
    return NULL;
}

static int read_seed(const struct model_builder *builder, struct source *source)
{
    const struct project *project = builder->model->project;
    struct file_rows file = {.present = ARENA_ARRAY(builder->arena, bool, source->width)};
    if (source->spec->seed &&
        rows_file_read(source, path_join(builder->arena, project->folder, source->spec->seed), ROWS_SEED,
                       builder->arena, &file, builder->err) != 0)
        return -1;
    source->seed = file.rows;
    LIST_EACH (notice, &file.notices)
        LIST_ADD(builder->arena, &builder->model->warnings, *notice);
    for (size_t i = 0; i < source->width; i++) {
        struct field *field = &source->fields[i];
        bool is_event_time = i == source->roles[ROLE_EVENT_TIME];
        if (field->use != FIELD_DATA)
            continue;
        if (!file.present[i] && field->column->has_default && !field->column->identity && !field->is_key &&
            !field->is_link && !field->is_referred && !is_event_time) {
            field->use = FIELD_DEFAULT;
            builder->model->sees_statements |= field->type == TYPE_TIMESTAMP; /* now() is per statement */
        }
        const struct value *example = first_in_seed(source, i);
        int64_t time;
        time_learn_style(field, example, is_event_time, project->timezone);
        if (is_event_time && example && !time_read(&field->time, example, &time))
            return FAIL(
                builder->err, "Write event times as 2025-12-31, 2025-12-31 23:59:59 or a whole number.",
                "the event time of %s, \"%s\", is not a date or a time", source->spec->name, example->data);
    }
    for (size_t i = 0; i < source->width; i++)
        if (source->fields[i].use == FIELD_DATA || source->fields[i].use == FIELD_STAMP)
            return 0;
    return FAIL(builder->err, "Give it a seed with the columns that its sender fills.",
                "every column of %s is left to its default", source->spec->name);
}

/* Moves every time by whole days. Today's events are squeezed into its first minutes, which are surely past.
 */
static void shift_seed(const struct model *model, struct source *source, struct arena *arena)
{
    size_t event = source->roles[ROLE_EVENT_TIME];
    int64_t shift = model->today - time_local_day(model, &source->fields[event].time, source->seed_newest),
            time;
    LIST_EACH (row, &source->seed) {
        struct value *shifted = row_copy(arena, source, *row);
        for (size_t i = 0; i < source->width; i++) {
            const struct time_style *style = &source->fields[i].time;
            int64_t midnight = time_from_local(model, style, model->today);
            if (!time_read(style, &shifted[i], &time))
                continue;
            time += shift;
            if (i == event && time > midnight)
                time = midnight + time_floor((time - midnight) / (24 * 60), style->unit);
            shifted[i] = time_spell(arena, style, time);
        }
        *row = shifted;
    }
}

static void find_seed_newest(struct source *source)
{
    int64_t time;
    source->seed_newest = NO_TIME;
    LIST_EACH (row, &source->seed)
        if (row_event_time(source, *row, &time))
            source->seed_newest = MAX_OF(source->seed_newest, time);
}

void model_place_in_time(const struct model *model, struct source *source, struct arena *arena)
{
    find_seed_newest(source);
    if (!source_has(source, ROLE_EVENT_TIME))
        return;
    const struct time_style *style = source_time_style(source);
    if (source->spec->relative_dates && source->seed_newest != NO_TIME) {
        shift_seed(model, source, arena);
        find_seed_newest(source);
    }
    /* Even on the real clock, histories must come out the same all day. */
    int64_t local_now = model->now + clock_zone_offset(model->project->timezone, model->now);
    int64_t local_present = MIN_OF(model->today + CLOCK_STARTS_AT, local_now);
    source->present = time_floor(time_from_local(model, style, local_present), style->unit);
    bool seed_is_ahead = source->seed_newest > source->present && !source->spec->relative_dates;
    source->on_calendar = style->form != TIME_COUNTER && !seed_is_ahead;
    if (!source->on_calendar)
        source->present = MAX_OF(source->seed_newest, 0) + FAR_AHEAD;
    source->present = MAX_OF(source->present, source->seed_newest);
}

static void add_in_order(const struct model_builder *builder, const struct source *source, bool *visited)
{
    if (visited[source->index])
        return;
    visited[source->index] = true;
    LIST_EACH (link, &source->links)
        if (link->parent)
            add_in_order(builder, link->parent, visited);
    LIST_ADD(builder->arena, &builder->model->parents_first, source->index);
}

static int each_source(const struct model_builder *builder,
                       int (*build)(const struct model_builder *, struct source *))
{
    for (struct source *source = builder->model->sources;
         source < builder->model->sources + builder->model->count; source++)
        if (build(builder, source) != 0)
            return FAIL_IN(builder->err, "%s, line %zu", source->spec->node->file, source->spec->node->line);
    return 0;
}

static void read_hints(struct model *model, const struct model_inputs *inputs, struct arena *arena)
{
    struct sql_hints *hints = &model->hints;
    *hints = (struct sql_hints){.dialect = model->dialect, .arena = arena};
    EACH_SOURCE (source, model)
        for (size_t i = 0; i < source->width; i++)
            LIST_ADD(arena, &hints->columns, source->fields[i].name);
    LIST_EACH (statement, inputs->setup)
        sql_hints_add(hints, statement->text, IN_SETUP);
    sql_hints_add(hints, inputs->job_sql[INCREMENTAL], IN_JOB);
    sql_hints_add(hints, inputs->job_sql[REBUILD], IN_REBUILD);
    for (enum side side = 0; side < SIDES; side++)
        hints->reads_clock |= reads_clock_from_column(model, inputs->job_sql[side], arena);
    const struct job_spec *jobs = model->project->jobs;
    model->may_read_clock = hints->reads_clock || jobs[INCREMENTAL].command || jobs[REBUILD].command;
    model->sees_statements |= hints->has_triggers;
}

static void read_clues(struct model *model, const struct model_inputs *inputs, struct arena *arena)
{
    struct sql_clues *clues = &model->clues;
    *clues = (struct sql_clues){model->dialect, arena};
    if (model->project->timezone)
        sql_clues_add_calendar(clues, model->project->timezone);
    sql_clues_add(clues, inputs->job_sql[INCREMENTAL], IN_JOB);
    sql_clues_add(clues, inputs->job_sql[REBUILD], IN_REBUILD);
    LIST_EACH (statement, inputs->setup)
        sql_clues_add(clues, statement->text, IN_SETUP);
}

static int add_listed_values(const struct model_builder *builder, struct source *source)
{
    LIST_EACH (listed, &source->spec->values) {
        size_t index;
        if (source_require_field(source, listed->column, &index, builder->err) != 0)
            return -1;
        struct field *field = &source->fields[index];
        struct value value = field_read(builder->arena, field, value_of_text(listed->value));
        if (field->use != FIELD_DATA || field->is_link || field->is_unique ||
            (field->is_key && source->key.count == 1))
            return FAIL(
                builder->err, "List values for a column that holds plain data, and that the seed has.",
                "no values can be listed for %s of %s: they are keys, or the sender does not choose them",
                field->name, source->spec->name);
        bool is_too_long =
            field->column->length && utf8_length(value.data, value.size) > field->column->length;
        if (is_too_long || (field->type == TYPE_NUMBER && value.kind != VALUE_NUMBER))
            return FAIL(builder->err, "Take it out of values.", "%s of %s cannot hold \"%s\"", field->name,
                        source->spec->name, listed->value);
        values_add_edge(builder->arena, field, value);
    }
    return 0;
}

/* From 2008 to 2049, in seconds or in milliseconds. */
static bool looks_like_epoch(const struct value *cell)
{
    double number = cell->kind == VALUE_NUMBER ? strtod(cell->data, NULL) : 0;
    return (number > 1.2e9 && number < 2.5e9) || (number > 1.2e12 && number < 2.5e12);
}

/* No type marks an expiry that is kept as a number. Where the clock is read, one that looks like a time must
 * be treated as one, or the clock would never reach it. */
static void find_epoch_fields(const struct model *model, struct source *source)
{
    for (size_t i = 0; i < source->width; i++) {
        struct field *field = &source->fields[i];
        const struct value *example = first_in_seed(source, i);
        bool is_time =
            example && field->use == FIELD_DATA && !field->is_key && !field->is_unique && !field->is_link;
        LIST_EACH (row, &source->seed)
            is_time &= (*row)[i].kind == VALUE_NULL || looks_like_epoch(&(*row)[i]);
        if (is_time)
            time_learn_style(field, example, true, model->project->timezone);
    }
}

int model_build(const struct model_inputs *inputs, struct arena *arena, struct model *out, struct error *err)
{
    const struct project *project = inputs->project;
    struct model_builder builder = {out, inputs->connection, arena, err};
    *out = (struct model){
        .project = project,
        /* The model outlives the sandbox, in reports. */
        .dialect = arena_copy(arena, inputs->connection->dialect, sizeof(struct dialect)),
        .count = project->sources.count,
        .sources = ARENA_ARRAY(arena, struct source, project->sources.count),
        .now = inputs->now,
        .today = time_floor(inputs->now + clock_zone_offset(project->timezone, inputs->now), DAY),
    };
    for (size_t i = 0; i < out->count; i++)
        out->sources[i] = (struct source){.spec = &project->sources.items[i], .index = i};
    if (each_source(&builder, describe_source) != 0 || each_source(&builder, describe_links) != 0 ||
        each_source(&builder, read_seed) != 0)
        return -1;
    read_hints(out, inputs, arena);
    read_clues(out, inputs, arena);

    bool *visited = ARENA_ARRAY(arena, bool, out->count);
    for (struct source *source = out->sources; source < out->sources + out->count; source++) {
        if (out->may_read_clock)
            find_epoch_fields(out, source);
        model_place_in_time(out, source, arena);
        for (size_t i = 0; i < source->width; i++)
            if (source->fields[i].use == FIELD_DATA || source->fields[i].is_referred)
                values_learn(out, source, i, arena);
        source->delivered = source_delivered_hazards(source);
        source->allowed = (DEFAULT_HAZARDS | source->spec->also) & ~source->spec->never & source->delivered;
        add_in_order(&builder, source, visited);
    }
    if (each_source(&builder, add_listed_values) != 0 || relations_learn(&builder) != 0)
        return -1;
    edges_learn(out, arena);
    return 0;
}
