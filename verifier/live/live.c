#include "verifier/live/live.h"

int live_side(const struct project *project, enum side side, struct sides_spec *out, struct error *err)
{
    const struct job_spec *job = &project->jobs[side];
    const char *relation = job_live_relation(job);
    out->folder = project->folder;
    out->where = project->where;
    if (!relation)
        return FAIL(err, "Give it a result, or under live what to read in production.",
                    "%s: %s names no result", project->path, side_names[side]);
    out->sides[side] = side_parse(job->database, relation);
    if (out->sides[side].kind != SIDE_FILE && (!job->database || !*job->database))
        return FAIL(err, "Add the live one, as in database: ${DATABASE_URL}.", "%s names no database",
                    project->path);
    return 0;
}

int live_sides(const struct project *project, struct sides_spec *out, struct error *err)
{
    *out = (struct sides_spec){0};
    return live_side(project, INCREMENTAL, out, err) == 0 ? live_side(project, REBUILD, out, err) : -1;
}

int live_connect_rebuild(const struct project *project, struct connection **out, struct error *err)
{
    const char *url = project->jobs[project->jobs[REBUILD].database ? REBUILD : INCREMENTAL].database;
    return connection_open(url ? url : "", project->folder, out, err);
}

static int check_columns(const struct live_source *source, struct error *err)
{
    const struct source_spec *spec = source->spec;
    for (size_t i = 0; i < ROLES + spec->key.count; i++) {
        const char *name = i < ROLES ? spec->roles[i] : spec->key.items[i - ROLES];
        if (name && !table_find_column(&source->table, name))
            return FAIL(err, "Mend the source's entry in the project file.", "it has no column named %s",
                        name);
    }
    return 0;
}

int live_source_open(const struct project *project, const struct source_spec *spec, enum side first,
                     struct arena *arena, struct live_source *out, struct error *err)
{
    const char *urls[] = {project->jobs[first].database, project->jobs[!first].database};
    *out = (struct live_source){.spec = spec, .arena = arena};
    error_set(err, "Add the live one, as in database: ${DATABASE_URL}.", "the project names no database");
    for (size_t i = 0; i < COUNT_OF(urls); i++) {
        if (!urls[i] || (i && text_same(urls[0], urls[1])))
            continue;
        live_source_close(out);
        out->side = i ? (enum side) !first : first;
        if (connection_open(urls[i], project->folder, &out->connection, err) == 0 &&
            connection_describe(out->connection, spec->name, arena, &out->table, err) == 0)
            return check_columns(out, err);
    }
    return -1;
}

void live_source_close(struct live_source *source)
{
    connection_close(source->connection);
    source->connection = NULL;
}

const char *live_source_name(const struct live_source *source, const char *column)
{
    const struct table_column *found = table_find_column(&source->table, column);
    return sql_quote_name(source->arena, source->connection->dialect, found ? found->name : column);
}

const char *live_source_names(const struct live_source *source, const struct strings *columns)
{
    struct strings quoted = {0};
    LIST_EACH (column, columns)
        LIST_ADD(source->arena, &quoted, live_source_name(source, *column));
    return strings_join(source->arena, &quoted, ", ");
}

const char *live_source_literal(const struct live_source *source, const char *column, const char *text)
{
    struct buffer literal = {0}, number = {0};
    const struct table_column *found = table_find_column(&source->table, column);
    struct value value = value_of_text(text);
    if (found && (found->type == TYPE_NUMBER || found->type == TYPE_AUTO) &&
        number_canonical(text, value.size, NUMBER_PLAIN, &number) &&
        number_is_finite(number.data, number.size))
        value = (struct value){number.data, number.size, VALUE_NUMBER};
    sql_add_value_for(&literal, source->connection->dialect, found, &value);
    buffer_free(&number);
    return arena_take(source->arena, &literal);
}
