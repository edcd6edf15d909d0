/* The probes, as functions of this process. */
#include "connectors/duckdb/internal.h"
#include "connectors/duckdb/types.h"

#include <assert.h>

enum { NUMBER, HOLDS, LEFT, RIGHT, MOST_ARGUMENTS };
enum { ROWS = HOLDS, AGAINST };

struct arguments {
    struct arena arena;
    struct type_tree types[MOST_ARGUMENTS];
    struct vector vectors[MOST_ARGUMENTS];
    size_t count, rows;
};

static void open_arguments(struct duck_chunk *input, struct arguments *out)
{
    *out = (struct arguments){.count = duck.data_chunk_get_column_count(input),
                              .rows = duck.data_chunk_get_size(input)};
    for (size_t i = 0; i < out->count; i++) {
        struct duck_vector *vector = duck.data_chunk_get_vector(input, i);
        out->types[i] = type_tree_take(duck.vector_get_column_type(vector), &out->arena);
        if (out->types[i].is_readable)
            out->vectors[i] = vector_open(vector, &out->types[i], &out->arena);
    }
    assert(out->count > HOLDS); /* every probe is declared with at least two */
}

/* NULL for a value that cannot be measured. */
static struct value operand(struct arguments *arguments, size_t index, size_t row)
{
    struct buffer cell = {0};
    char spelled[PACKED_LONGEST_TEXT], *room = spelled;
    if (!arguments->types[index].is_readable)
        return (struct value){0};
    vector_pack(&arguments->vectors[index], row, &cell);
    struct value value = packed_read(cell.data, &room);
    value = value_copy(&arguments->arena, &value);
    buffer_free(&cell);
    return value;
}

static size_t probe_number(const struct arguments *arguments, size_t row)
{
    return (size_t)((const int64_t *)arguments->vectors[NUMBER].data)[row];
}

/* Gives back the second argument, whose values are of that size. */
static void pass_on(const struct arguments *arguments, size_t size, struct duck_vector *output)
{
    const struct vector *input = &arguments->vectors[HOLDS];
    memcpy(duck.vector_get_data(output), input->data, arguments->rows * size);
    if (!input->validity)
        return;
    duck.vector_ensure_validity_writable(output);
    memcpy(duck.vector_get_validity(output), input->validity, (arguments->rows + 63) / 64 * sizeof(uint64_t));
}

static void probe_condition(struct duck_call *context, struct duck_chunk *input, struct duck_vector *output)
{
    struct arguments arguments;
    open_arguments(input, &arguments);
    pass_on(&arguments, sizeof(bool), output);
    for (size_t row = 0; row < arguments.rows; row++) {
        const struct vector *holds = &arguments.vectors[HOLDS];
        struct probe_call call = {probe_number(&arguments, row), TRUTH_NULL};
        if (!vector_is_null(holds, row))
            call.truth = ((const uint8_t *)holds->data)[row] ? TRUTH_TRUE : TRUTH_FALSE;
        if (arguments.count > RIGHT)
            probe_measure(operand(&arguments, LEFT, row), operand(&arguments, RIGHT, row), &call);
        probe_tally_note(duck.scalar_function_get_extra_info(context), &call);
    }
    arena_free(&arguments.arena);
}

static void probe_count(struct duck_call *context, struct duck_chunk *input, struct duck_vector *output)
{
    struct arguments arguments;
    open_arguments(input, &arguments);
    pass_on(&arguments, sizeof(int64_t), output);
    const struct vector *rows = &arguments.vectors[ROWS], *against = &arguments.vectors[AGAINST];
    for (size_t row = 0; row < arguments.rows; row++)
        if (!vector_is_null(rows, row) && !vector_is_null(against, row))
            probe_tally_note_count(duck.scalar_function_get_extra_info(context),
                                   probe_number(&arguments, row), (double)((const int64_t *)rows->data)[row],
                                   ((const double *)against->data)[row]);
    arena_free(&arguments.arena);
}

struct probe {
    const char *name;
    duck_scalar *function;
    enum duck_type_id parameters[MOST_ARGUMENTS];
};

/* Volatile, or DuckDB would work them out ahead of the branch that they stand in. */
static int add_probe(struct session *session, const struct probe *probe, struct probe_tally *tally)
{
    struct duck_function *function = duck.create_scalar_function();
    duck.scalar_function_set_name(function, probe->name);
    for (size_t i = 0; i < MOST_ARGUMENTS && probe->parameters[i]; i++) {
        struct duck_type *type = duck.create_logical_type(probe->parameters[i]);
        duck.scalar_function_add_parameter(function, type);
        if (i == HOLDS)
            duck.scalar_function_set_return_type(function, type);
        duck.destroy_logical_type(&type);
    }
    duck.scalar_function_set_special_handling(function); /* it is called for NULL too */
    duck.scalar_function_set_volatile(function);
    duck.scalar_function_set_extra_info(function, tally, NULL);
    duck.scalar_function_set_function(function, probe->function);
    int status = duck.register_scalar_function(session->handle, function);
    duck.destroy_scalar_function(&function);
    return status;
}

int duck_add_probes(struct session *session, struct probe_tally *tally, struct error *err)
{
    static const struct probe probes[] = {
        {PROBE_PREFIX "condition", probe_condition, {DUCK_INT64, DUCK_BOOLEAN}},
        {PROBE_PREFIX "comparison", probe_condition, {DUCK_INT64, DUCK_BOOLEAN, DUCK_ANY, DUCK_ANY}},
        {PROBE_PREFIX "count", probe_count, {DUCK_INT64, DUCK_INT64, DUCK_DOUBLE}},
    };
    for (size_t i = 0; i < COUNT_OF(probes); i++)
        if (add_probe(session, &probes[i], tally) != 0)
            return FAIL(err, "Check that there is memory to spare.", "DuckDB refuses the function %s",
                        probes[i].name);
    return 0;
}
