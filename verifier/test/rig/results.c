#include "verifier/test/rig/results.h"

#include "verifier/diff/surrogates.h"
#include "verifier/test/model/model.h"
#include "verifier/test/rig/file_results.h"
#include "verifier/test/rig/observer.h"
#include "verifier/test/rig/tables.h"

struct reader {
    struct rig *rig;
    enum side side;
    struct connection *connection;
    struct arena *arena;
    struct error *err;
    struct surrogates *dimensions; /* for each result; filled for those with a surrogate */
};

/* Resolves it first, if it has never been read. */
static enum effect fetch(const struct reader *reader, const struct project *one, const char *where,
                         struct relation *relation, struct rows *out)
{
    struct rig *rig = reader->rig;
    struct relation found;
    if (!relation->query) {
        reader->connection->failure = FAILURE_STATEMENT;
        int status = relation_resolve(reader->connection, one->jobs[reader->side].result, one->folder, where,
                                      rig->arena, &found, reader->err);
        if (status != 0)
            return effect_of(reader->connection, status);
        *relation = found;
    }
    return rig_fetch(rig, reader->connection, relation->query, reader->arena, out, reader->err);
}

static int find_column(const struct reader *reader, const struct project *one, const struct rows *rows,
                       const char *name, size_t *out)
{
    name = result_column_on(one, reader->side, name);
    *out = columns_find(rows->columns, rows->width, name);
    if (*out != NOT_FOUND)
        return 0;
    return FAIL(reader->err, "Check its key, surrogate and through in the project file.",
                "it has no column named %s", name);
}

static const struct surrogates *surrogates_for(const struct reader *reader, const struct project *one,
                                               const char *column)
{
    const struct project *target = result_through(one, column);
    return target ? &reader->dimensions[target - one->result.siblings.items] : NULL;
}

/* So that a date names the row that its midnight does on the other side, and 7.00 the row that 7 does. */
static struct reading reading_of(const struct column *column)
{
    bool has_spellings = column->type == TYPE_NUMBER || column->type == TYPE_TIMESTAMP;
    return (struct reading){column->typing == TYPING_FIRM && has_spellings ? column->type : TYPE_TEXT};
}

static struct value read_number(const struct reader *reader, const struct column *column, struct value cell)
{
    struct reading reading = reading_of(column);
    return reading.type == TYPE_NUMBER ? cell_read_as(reader->arena, &reading, cell) : cell;
}

/* As the result's own comparison takes that part of its key. */
static struct value read_key_cell(const struct reader *reader, const struct project *one, const char *name,
                                  const struct column *column, struct value cell)
{
    const struct surrogates *further = surrogates_for(reader, one, name);
    struct reading reading = reading_of(column);
    struct error ignored; /* the comparison complains of it */
    if (further) {
        cell = read_number(reader, column, cell);
        return surrogates_translate(further, &cell, reader->arena);
    }
    LIST_EACH (type, &one->rules.types)
        if (text_same_name(type->column, name))
            value_type_parse(type->value, &reading.type, &ignored);
    reading.empty_is_null = one->rules.empty_is_null;
    bool is_as_spelled = reading.type == TYPE_TEXT && !reading.empty_is_null;
    return is_as_spelled ? cell : cell_read_as(reader->arena, &reading, cell);
}

/* A key may itself go through an earlier result. */
static int learn_surrogates(const struct reader *reader, const struct project *one, const struct rows *rows,
                            struct surrogates *out)
{
    const struct strings *key = &one->rules.key;
    size_t *positions = ARENA_ARRAY(reader->arena, size_t, key->count), surrogate;
    struct value *cells = ARENA_ARRAY(reader->arena, struct value, key->count);
    *out = (struct surrogates){reader->arena, *key};
    if (find_column(reader, one, rows, one->result.surrogate, &surrogate) != 0)
        return -1;
    for (size_t i = 0; i < key->count; i++)
        if (find_column(reader, one, rows, key->items[i], &positions[i]) != 0)
            return -1;
    LIST_EACH (row, rows) {
        struct value number = read_number(reader, &rows->columns[surrogate], (*row)[surrogate]);
        for (size_t i = 0; i < key->count; i++)
            cells[i] =
                read_key_cell(reader, one, key->items[i], &rows->columns[positions[i]], (*row)[positions[i]]);
        surrogates_add(out, &number, cells);
    }
    return 0;
}

static bool is_referred_to(const struct project *one)
{
    LIST_EACH (other, &one->result.siblings)
        LIST_EACH (link, &other->result.through)
            if (text_same(link->value, one->result.name))
                return true;
    return false;
}

static enum effect read_result(const struct reader *reader, size_t index, struct rows *out)
{
    const struct project *one = project_result(reader->rig->project, index);
    struct rig_result *result = &reader->rig->jobs[reader->side].results[index];
    enum effect effect =
        job_has_file_result(&one->jobs[reader->side])
            ? rig_read_file_result(reader->rig, reader->side, index, reader->arena, out, reader->err)
            : fetch(reader, one, one->where, &result->relation, out);
    if (effect != EFFECT_DONE || !is_referred_to(one) || !out->width)
        return effect;
    struct rows all = *out;
    if (one->where) /* others may refer to rows that are not compared */
        effect = fetch(reader, one, NULL, &result->unnarrowed, &all);
    if (effect == EFFECT_DONE && learn_surrogates(reader, one, &all, &reader->dimensions[index]) != 0)
        return EFFECT_ERROR;
    return effect;
}

static int translate(const struct reader *reader, const struct project *one, struct rows *rows)
{
    LIST_EACH (link, &one->result.through) {
        const struct surrogates *surrogates = surrogates_for(reader, one, link->column);
        size_t column;
        if (!rows->width) /* a file that is not there */
            break;
        if (find_column(reader, one, rows, link->column, &column) != 0)
            return -1;
        LIST_EACH (row, rows) {
            struct value number = read_number(reader, &rows->columns[column], (*row)[column]);
            (*row)[column] = surrogates_translate(surrogates, &number, reader->arena);
        }
        rows->columns[column] = (struct column){.name = rows->columns[column].name, .type = TYPE_TEXT};
    }
    return 0;
}

static enum effect fail_in(const struct reader *reader, size_t index, enum effect effect)
{
    const char *name = project_result(reader->rig->project, index)->result.name;
    if (name)
        error_place(reader->err, "results.%s.%s", name, side_names[reader->side]);
    else
        error_place(reader->err, "%s.result", side_names[reader->side]);
    return effect;
}

enum effect rig_read_results(struct rig *rig, enum side side, struct arena *arena, struct result_set *out,
                             struct error *err)
{
    size_t count = project_result_count(rig->project);
    struct connection *connection = rig_reading_session(rig, side, err);
    const struct reader reader = {rig,   side, connection,
                                  arena, err,  ARENA_ARRAY(arena, struct surrogates, count)};
    *out = (struct result_set){ARENA_ARRAY(arena, struct rows, count), count, count};
    if (!connection)
        return EFFECT_ERROR;
    for (size_t i = 0; i < count; i++) {
        enum effect effect = read_result(&reader, i, &out->items[i]);
        if (effect != EFFECT_DONE)
            return fail_in(&reader, i, effect);
    }
    for (size_t i = 0; i < count; i++)
        if (translate(&reader, project_result(rig->project, i), &out->items[i]) != 0)
            return fail_in(&reader, i, EFFECT_ERROR);
    for (size_t i = 0; rig->observer && side == INCREMENTAL && i < count; i++)
        rig->observer->see_surrogates(rig->observer, project_result(rig->project, i)->result.name,
                                      &reader.dimensions[i]);
    return EFFECT_DONE;
}

struct result_set result_set_copy(struct arena *arena, const struct result_set *set)
{
    struct result_set copy = {0};
    LIST_EACH (rows, set)
        LIST_ADD(arena, &copy, rows_copy(arena, rows));
    return copy;
}

bool result_sets_identical(const struct result_set *a, const struct result_set *b)
{
    for (size_t i = 0; a->count == b->count && i < a->count; i++)
        if (!rows_identical(&a->items[i], &b->items[i]))
            return false;
    return a->count == b->count;
}
