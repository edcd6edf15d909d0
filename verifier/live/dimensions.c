/* Learning what each side's surrogates stand for. The dimension's two sides go through the diff engine, whose
 * canonical cells are alike just where its comparison calls them equal. */
#include "verifier/live/dimensions.h"

#include "verifier/live/watching.h"

struct reader {
    struct dimension_pair *pair;
    struct arena *arena;
    size_t surrogate; /* among the compared columns */
    const char *surrogate_name;
    bool has_read_all;
};

struct known_key {
    const struct value *cells;
    bool is_ambiguous;
};

/* A column of another type, or a file, may spell 7 as 7.0. */
static struct value without_zero_fraction(const struct value *cell)
{
    struct value whole = *cell;
    if (cell->kind == VALUE_NULL)
        return whole;
    size_t at = cell->size && cell->data[0] == '-';
    while (at < cell->size && is_digit(cell->data[at]))
        at++;
    if (!at || at == cell->size || cell->data[at] != '.')
        return whole;
    for (size_t i = at + 1; i < cell->size; i++)
        if (cell->data[i] != '0')
            return whole;
    whole.size = at;
    return whole;
}

static int planned(void *context, const struct diff_result *result, struct error *err)
{
    struct reader *reader = context;
    return diff_require_column(result, "surrogate", reader->surrogate_name, &reader->surrogate, err);
}

static void see_row(void *context, size_t worker, enum side side, const struct value *cells)
{
    struct reader *reader = context;
    struct live_dimension *dimension = &reader->pair->sides[side];
    struct value surrogate = without_zero_fraction(&cells[reader->surrogate]);
    size_t width = dimension->surrogates.key.count;
    (void)worker;
    if (surrogate.kind == VALUE_NULL)
        return;
    surrogates_add(&dimension->surrogates, &surrogate, cells);
    struct known_key *key =
        map_enter(reader->arena, &dimension->keys, surrogate.data, surrogate.size, sizeof *key);
    if (!key->cells)
        key->cells = cells_keep(reader->arena, cells, width);
    for (size_t i = 0; i < width; i++)
        key->is_ambiguous |= !value_equal(&key->cells[i], &cells[i]);
}

/* Stops the comparison, whose verdict is of no use. */
static int scanned(void *context, struct error *err)
{
    ((struct reader *)context)->has_read_all = true;
    return FAIL(err, NULL, "every row has been read");
}

/* Just its key and its surrogate, the second as it is spelled. */
static struct project reduced(const struct project *dimension, struct arena *arena)
{
    struct project part = *dimension;
    struct diff_rules *rules = &part.rules;
    const char *surrogate = dimension->result.surrogate;
    part.where = NULL;
    rules->key = rules->columns = rules->ignore = (struct strings){0};
    rules->abs = rules->rel = rules->types = part.result.through = (struct column_settings){0};
    LIST_EACH (name, &dimension->rules.key)
        strings_add_once(arena, &rules->key, *name);
    LIST_ADD(arena, &rules->columns, surrogate);
    LIST_EACH (type, &dimension->rules.types)
        LIST_ADD(arena, &rules->types, *type);
    LIST_ADD(arena, &rules->types, (struct column_setting){surrogate, "text"});
    LIST_EACH (name, &rules->key) {
        const struct project *further = result_through(dimension, *name);
        if (further)
            LIST_ADD(arena, &part.result.through, (struct column_setting){*name, further->result.name});
    }
    return part;
}

static struct dimension_pair *pair_of(const struct live_results *results, const struct project *dimension)
{
    const struct project *own = project_find_result(results->project, dimension->result.name);
    return &results->dimensions[own - results->project->results.items];
}

int live_results_read_dimension(struct live_results *results, const struct project *dimension,
                                struct error *err)
{
    struct dimension_pair *pair = pair_of(results, dimension);
    if (pair->state == DIMENSION_READ)
        return 0;
    if (pair->state == DIMENSION_BEING_READ)
        return FAIL(err, "Give it a key that does not hold its own surrogates.",
                    "the key of %s goes through itself", dimension->result.name);
    const struct project part = reduced(dimension, results->arena);
    struct reader reader = {pair, results->arena, .surrogate_name = dimension->result.surrogate};
    const struct diff_options options = {
        .rules = part.rules,
        .threads = 1,
        .watcher = {.planned = planned, .see_row = see_row, .scanned = scanned},
        .context = &reader};
    struct sides sides;
    struct diff_result unused;
    *pair = (struct dimension_pair){DIMENSION_BEING_READ};
    for (enum side side = 0; side < SIDES; side++)
        pair->sides[side].surrogates = (struct surrogates){results->arena, part.rules.key};
    if (live_results_resolve(results, &part, &sides, err) == 0 &&
        live_results_start(results, &part, &sides, err) == 0)
        diff_run(sides.inputs, &options, results->arena, &unused, err);
    sides_close(&sides);
    pair->state = reader.has_read_all ? DIMENSION_READ : DIMENSION_UNREAD;
    return reader.has_read_all ? 0 : FAIL_IN(err, "through %s", dimension->result.name);
}

int live_results_read_dimensions(struct live_results *results, const struct project *one, struct error *err)
{
    LIST_EACH (link, &one->result.through)
        if (live_results_read_dimension(results, result_through(one, link->column), err) != 0)
            return -1;
    return 0;
}

struct live_dimension *live_results_dimension(const struct live_results *results,
                                              const struct project *dimension, enum side side)
{
    return &pair_of(results, dimension)->sides[side];
}

struct value live_dimension_translate(const struct live_dimension *dimension, const struct value *surrogate,
                                      struct arena *arena)
{
    struct value whole = without_zero_fraction(surrogate);
    return surrogates_translate(&dimension->surrogates, &whole, arena);
}

const struct value *live_dimension_key(const struct live_dimension *dimension, const struct value *surrogate)
{
    if (surrogate->kind == VALUE_NULL)
        return NULL;
    struct value whole = without_zero_fraction(surrogate);
    const struct known_key *key = map_find(&dimension->keys, whole.data, whole.size);
    return key && !key->is_ambiguous ? key->cells : NULL;
}
