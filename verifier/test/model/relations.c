#include "verifier/test/model/relations.h"

#include "verifier/sql/words.h"
#include "verifier/test/model/inner_values.h"
#include "verifier/test/model/values.h"

#include <stdlib.h>

/* How many times the seed's largest value a threshold may be: where the SQL names the column beside it, and
 * where it does not. */
#define NAMED_STRETCH 5000
#define UNNAMED_STRETCH 100
/* A number that the rebuild shares is a rule of the business, and above this hardly one about rows. */
#define LARGEST_SHARED_COUNT 200
#define MOST_LOOKUP_ROWS 40

static void learn_thresholds(const struct model_builder *builder, struct field *field)
{
    LIST_EACH (number, &builder->model->clues.numbers) {
        struct value value =
            field_read(builder->arena, &(struct field){.type = TYPE_NUMBER}, value_of_text(number->text));
        bool is_named = names_find(&number->neighbours, field->name) != NOT_FOUND;
        int64_t scaled, largest = MAX_OF(llabs(field->least), llabs(field->most));
        if (!values_scaled(field, &value, &scaled) || scaled <= field->step)
            continue;
        scaled -= scaled % field->step;
        if (scaled / (is_named ? NAMED_STRETCH : UNNAMED_STRETCH) > largest)
            continue;
        /* A small number beside a large amount is a factor or a rank. */
        if (scaled >= field->least / (is_named ? 100 : 4))
            LIST_ADD(builder->arena, &field->thresholds, scaled);
    }
}

static bool are_of_one_kind(const struct field *a, const struct field *b)
{
    if (a->time.form || b->time.form)
        return a->time.form && b->time.form;
    if (field_is_number(a) || field_is_number(b))
        return field_is_number(a) && field_is_number(b);
    return a->pool.items[0].kind == b->pool.items[0].kind;
}

static bool share_a_text(const struct field *a, const struct field *b)
{
    for (size_t i = 0; i < a->seen; i++)
        for (size_t k = 0; k < b->seen; k++)
            if (a->pool.items[i].kind == VALUE_TEXT && !a->time.form &&
                value_equal(&a->pool.items[i], &b->pool.items[k]))
                return true;
    return false;
}

static bool may_be_joined(const struct model *model, struct field_place one, struct field_place other)
{
    const struct source *first = &model->sources[one.source], *second = &model->sources[other.source];
    const struct field *a = &first->fields[one.field], *b = &second->fields[other.field];
    if (a == b || b->use != FIELD_DATA || a->is_link || !are_of_one_kind(a, b))
        return false;
    if (sql_clues_compare(&model->clues, a->name, b->name))
        return true;
    bool are_seeded = first->spec->seed && second->spec->seed;
    return first != second && (text_same_name(a->name, b->name) || (are_seeded && share_a_text(a, b)));
}

static void learn_joins(const struct model_builder *builder, struct field_place place, struct field *field)
{
    EACH_SOURCE (other, builder->model)
        for (size_t i = 0; i < other->width; i++)
            if (may_be_joined(builder->model, place, (struct field_place){other->index, i}))
                LIST_ADD(builder->arena, &field->joined_to, (struct field_place){other->index, i});
}

static bool is_looked_up_in(const struct model *model, const struct field *field, const char *column)
{
    return !field->is_key && !field->is_unique && !field->is_link && !field->time.form &&
           sql_clues_compare(&model->clues, field->name, column);
}

/* A table that the setup fills, such as one of rates, knows values that the seed may lack. */
static void learn_from_lookup(const struct model_builder *builder, const struct rows *rows)
{
    for (size_t column = 0; column < rows->width; column++) {
        LIST_EACH (row, rows)
            if ((*row)[column].kind != VALUE_NULL)
                sql_clues_add_setting(&builder->model->clues, rows->columns[column].name, &(*row)[column]);
        EACH_SOURCE (source, builder->model) {
            for (struct field *field = source->fields; field < source->fields + source->width; field++) {
                if (field->use != FIELD_DATA || field_is_number(field) ||
                    !is_looked_up_in(builder->model, field, rows->columns[column].name))
                    continue;
                LIST_EACH (row, rows)
                    if ((*row)[column].kind == VALUE_TEXT && (*row)[column].size)
                        values_add_edge(builder->arena, field, (*row)[column]);
            }
        }
    }
}

static int learn_from_lookups(const struct model_builder *builder)
{
    struct connection *connection = builder->connection;
    struct strings names = {0};
    if (connection->ops->list_tables(connection, builder->arena, &names, builder->err) != 0)
        return -1;
    LIST_EACH (name, &names) {
        struct table table;
        struct rows rows;
        int status = connection_describe(connection, *name, builder->arena, &table, builder->err);
        if (status == 0 && (table.is_view || model_source_of_table(builder->model, &table)))
            continue;
        if (status == 0) {
            const char *all = arena_printf(builder->arena, "SELECT * FROM %s", table.sql_name);
            status = connection_fetch(
                connection, sql_first_rows(builder->arena, connection->dialect, all, MOST_LOOKUP_ROWS),
                builder->arena, &rows, builder->err);
        }
        if (status == 0)
            learn_from_lookup(builder, &rows);
        else if (connection->failure == FAILURE_LINK) /* one that cannot be read yet has nothing to tell */
            return -1;
    }
    return 0;
}

static int compare_descending(const void *a, const void *b)
{
    size_t first = *(const size_t *)a, second = *(const size_t *)b;
    return (first < second) - (first > second);
}

static void learn_counts(const struct model_builder *builder)
{
    struct model *model = builder->model;
    LIST_EACH (count, &model->clues.counts) {
        bool may_count_rows = count->is_limit || !count->in_rebuild || count->size <= LARGEST_SHARED_COUNT;
        if (!count->in_job || !may_count_rows)
            continue;
        if (count->size <= LARGEST_COUNT)
            LIST_ADD(builder->arena, &model->counts, count->size);
        else if (count->is_limit)
            LIST_ADD(builder->arena, &model->warnings,
                     arena_printf(
                         builder->arena,
                         "the job has a limit of %s rows, and no batch is sent of more than about %s",
                         text_count(builder->arena, count->size), text_count(builder->arena, LARGEST_COUNT)));
        if (!count->in_rebuild && (!model->page || count->size < model->page))
            model->page = count->size;
    }
    if (model->counts.count)
        qsort(model->counts.items, model->counts.count, sizeof *model->counts.items, compare_descending);
}

static void learn_field(const struct model_builder *builder, struct field_place place)
{
    struct model *model = builder->model;
    struct field *field = &model->sources[place.source].fields[place.field];
    if (field_is_amount(field))
        learn_thresholds(builder, field);
    learn_joins(builder, place, field);
    field->delimiter = inner_find_delimiter(&model->clues, field);
    for (size_t i = 0; i < field->seen && !field->time.form; i++) /* a column may name each row's zone */
        if (field->pool.items[i].kind == VALUE_TEXT && is_letter(*field->pool.items[i].data))
            sql_clues_add_calendar(&model->clues, field->pool.items[i].data);
}

int relations_learn(const struct model_builder *builder)
{
    if (learn_from_lookups(builder) != 0)
        return -1;
    EACH_SOURCE (source, builder->model)
        for (size_t i = 0; i < source->width; i++)
            if (source->fields[i].use == FIELD_DATA)
                learn_field(builder, (struct field_place){source->index, i});
    learn_counts(builder);
    return 0;
}
