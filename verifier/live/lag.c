#include "verifier/live/lag.h"

/* The column of the answer that is named after the source, or else the first that is named after none.
 * Another source's position says nothing of this one's, so there may be none: NOT_FOUND. */
static size_t answer_column(const struct project *project, const struct rebuild_point *point,
                            const struct source_spec *source)
{
    const struct rows *answer = &point->answer;
    if (project->result.name) /* it may list only the sources that feed it */
        project = project->result.siblings.items;
    size_t column = columns_find(answer->columns, answer->width, source->name);
    for (size_t i = 0; column == NOT_FOUND && i < answer->width; i++) {
        bool taken = false;
        LIST_EACH (other, &project->sources)
            taken |= columns_find(answer->columns, answer->width, other->name) == i;
        column = taken ? NOT_FOUND : i;
    }
    return column;
}

/* The source's column that `text` is a value of, or NULL. `label` is what the answer calls it. */
static const char *position_column(const struct live_source *source, const char *label, const char *text)
{
    static const enum role roles[] = {ROLE_CHANGE_ID, ROLE_LOADED_AT, ROLE_BATCH};
    const char *const *names = source->spec->roles;
    int64_t ignored;
    for (size_t i = 0; i < COUNT_OF(roles); i++)
        if (names[roles[i]] && text_same_name(label, names[roles[i]]))
            return names[roles[i]];
    if (instant_parse(text, &ignored))
        return names[ROLE_LOADED_AT];
    for (size_t i = 0; i < COUNT_OF(roles); i++) {
        const struct table_column *column = table_find_column(&source->table, names[roles[i]]);
        if (column && column->type != TYPE_TIMESTAMP &&
            (roles[i] != ROLE_LOADED_AT || column->type != TYPE_TEXT))
            return column->name;
    }
    return NULL;
}

/* How far into one source the rebuild reaches. */
struct position {
    const char *column; /* quoted; NULL if the point says nothing of this source */
    const char *literal;
};

static struct position position_in(const struct project *project, const struct rebuild_point *point,
                                   const struct live_source *source)
{
    size_t at = answer_column(project, point, source->spec);
    const char *text = at == NOT_FOUND ? NULL : rows_text(&point->answer, 0, at);
    const char *column = text ? position_column(source, point->answer.columns[at].name, text) : NULL;
    if (!column)
        return (struct position){0};
    return (struct position){live_source_name(source, column), live_source_literal(source, column, text)};
}

/* A point that is a number is as old as the last row that it takes in. */
static int date_by_source(const struct project *project, const struct source_spec *spec, struct arena *arena,
                          struct rebuild_point *point, struct error *err)
{
    struct live_source source;
    struct rows rows = {0};
    int64_t loaded;
    int status = live_source_open(project, spec, REBUILD, arena, &source, err);
    struct position position = status == 0 ? position_in(project, point, &source) : (struct position){0};
    if (position.column)
        status = connection_fetch(source.connection,
                                  arena_printf(arena, "SELECT max(%s) FROM %s WHERE %s <= %s",
                                               live_source_name(&source, spec->roles[ROLE_LOADED_AT]),
                                               source.table.sql_name, position.column, position.literal),
                                  arena, &rows, err);
    live_source_close(&source);
    if (status == 0 && instant_parse(rows_text(&rows, 0, 0), &loaded)) {
        point->built_at = point->dated ? MAX_OF(point->built_at, loaded) : loaded;
        point->dated = true;
    }
    return status == 0 ? 0 : FAIL_IN(err, "the source %s", spec->name);
}

int rebuild_point_read(const struct project *project, struct arena *arena, struct rebuild_point *out,
                       struct error *err)
{
    struct connection *connection = NULL;
    struct relation relation;
    *out = (struct rebuild_point){0};
    if (!project->as_of)
        return 0;
    bool read =
        live_connect_rebuild(project, &connection, err) == 0 &&
        relation_resolve(connection, project->as_of, project->folder, NULL, arena, &relation, err) == 0 &&
        connection_fetch(connection, relation.query, arena, &out->answer, err) == 0;
    connection_close(connection);
    if (!read)
        return FAIL_IN(err, "rebuild.as_of");
    if (out->answer.count > 1)
        return FAIL(err, "Make it give one, as SELECT max(…) does.", "rebuild.as_of gives %zu rows",
                    out->answer.count);
    out->text = rows_text(&out->answer, 0, 0);
    out->dated = instant_parse(out->text, &out->built_at);
    bool wanted = out->text && !out->dated && project->rebuild_max_age;
    LIST_EACH (source, &project->sources)
        if (wanted && source->roles[ROLE_LOADED_AT] && date_by_source(project, source, arena, out, err) != 0)
            return -1;
    return 0;
}

static int trace_changes(const struct tracer *tracer, const struct rebuild_point *point,
                         const struct live_source *source, struct strings *untraced, struct error *err)
{
    struct arena *arena = source->arena;
    const struct source_spec *spec = source->spec;
    struct position position = position_in(tracer->project, point, source);
    struct rows rows;
    if (!position.column) {
        tracer->traces->incomplete = tracer->traces->has_unplaced_source = true;
        LIST_ADD(arena, untraced,
                 arena_printf(arena,
                              "as_of gives no loaded_at or change_id of %s, so its changes since the rebuild "
                              "count as differences.",
                              spec->name));
        return 0;
    }
    const char *condition = arena_printf(arena, "%s > %s", position.column, position.literal);
    int traced = traces_add(tracer, source, condition, position.literal, err);
    bool loses_rows = !(spec->never & ONLY(DELETE)) && !spec->roles[ROLE_DELETED],
         loses_groups = !(spec->never & ONLY(MOVE)) && spec->key.count &&
                        diff_find_column(tracer->result, spec->key.items[0]) == NOT_FOUND;
    bool loses_keys = traced >= 0 && spec->delivery == DELIVERY_IN_PLACE && (loses_rows || loses_groups);
    tracer->traces->incomplete |= loses_keys;
    if (loses_keys)
        LIST_ADD(arena, untraced,
                 arena_printf(arena,
                              "%s is changed in place, so a row that has left a key since the rebuild cannot "
                              "be traced to it, and may be what differs.",
                              spec->name));
    if (traced != 0)
        return MIN_OF(traced, 0);
    if (connection_fetch(
            source->connection,
            arena_printf(arena, "SELECT count(*) FROM %s WHERE %s", source->table.sql_name, condition), arena,
            &rows, err) != 0)
        return -1;
    uint64_t newer = (uint64_t)rows_integer(&rows, 0, 0);
    tracer->traces->incomplete |= newer > 0;
    tracer->traces->has_rows |= newer > 0;
    if (newer)
        LIST_ADD(arena, untraced,
                 arena_printf(arena,
                              "%s has %s newer than the rebuild, which cannot be traced to keys and may be "
                              "what differs. Give that source an affects query.",
                              spec->name, text_counted(arena, newer, "row")));
    return 0;
}

int trace_since_rebuild(const struct tracer *tracer, const struct rebuild_point *point,
                        struct strings *untraced, struct error *err)
{
    tracer->traces->incomplete |= !tracer->project->sources.count;
    tracer->traces->has_unplaced_source |= !tracer->project->sources.count;
    if (!tracer->project->sources.count)
        LIST_ADD(tracer->arena, untraced,
                 "The project lists no sources, so changes since the rebuild count as differences.");
    LIST_EACH (spec, &tracer->project->sources) {
        struct live_source source;
        int status = live_source_open(tracer->project, spec, INCREMENTAL, tracer->arena, &source, err) == 0
                         ? trace_changes(tracer, point, &source, untraced, err)
                         : -1;
        live_source_close(&source);
        if (status != 0)
            return FAIL_IN(err, "the source %s", spec->name);
    }
    return 0;
}

/* Where the column holds dates, the whole of the first day is taken in. */
static int trace_events(const struct tracer *tracer, const struct live_source *source, int64_t after,
                        int64_t until, struct error *err)
{
    struct arena *arena = source->arena;
    const struct table_column *column =
        table_find_column(&source->table, source->spec->roles[ROLE_EVENT_TIME]);
    if (!column || column->type == TYPE_NUMBER)
        return 0;
    const char *name = live_source_name(source, column->name);
    const char *zone = column->zoned && !source->connection->dialect->local_literals ? "+00" : "";
    const char *bound = live_source_literal(
        source, column->name, arena_printf(arena, "%s%s", timestamp_text(arena, after, ' ', 0), zone));
    const char *condition =
        arena_printf(arena, "(%s >= %s OR %s = %s) AND %s < %s", name, bound, name,
                     live_source_literal(source, column->name, date_text(arena, after)), name,
                     live_source_literal(source, column->name, date_text(arena, until + DAY)));
    return traces_add(tracer, source, condition, bound, err) < 0 ? -1 : 0;
}

int trace_recent_events(const struct tracer *tracer, int64_t after, int64_t until, struct error *err)
{
    LIST_EACH (spec, &tracer->project->sources) {
        struct live_source source;
        if (!spec->roles[ROLE_EVENT_TIME] ||
            diff_find_column(tracer->result, spec->roles[ROLE_EVENT_TIME]) != NOT_FOUND)
            continue;
        int status = live_source_open(tracer->project, spec, INCREMENTAL, tracer->arena, &source, err) == 0
                         ? trace_events(tracer, &source, after, until, err)
                         : -1;
        live_source_close(&source);
        if (status != 0)
            return FAIL_IN(err, "the source %s", spec->name);
    }
    return 0;
}
