/* Whether to push down, which sides, and in how many buckets. */
#include "common/base/random.h"
#include "verifier/diff/pushdown.h"

#include <inttypes.h>
#include <stdio.h>

#define ROWS_WORTH_PUSHING 1000000
#define ROWS_PER_BUCKET 40
#define FEWEST_BUCKETS ((size_t)1 << 10)
#define ROWS_IF_UNKNOWN 2500000
#define ROWS_IF_UNKNOWN_ON_ONE_ENGINE 40000000 /* which sends no bucket that agrees */
#define MEMORY_PER_BUCKET 128                  /* a quarter of which it takes */

bool pushdown_is_wanted(const struct engine *engine)
{
    const struct diff_options *options = engine->options;
    bool wanted = options->strategy == STRATEGY_PUSHDOWN;
    if (options->strategy == STRATEGY_STREAM)
        return false;
    for (enum side side = 0; side < SIDES; side++) {
        const struct diff_input *input = &engine->inputs[side];
        const struct pushdown *means = pushdown_means(input);
        uint64_t *rows = &input->cursor->expected_rows;
        if (means && means->estimate_rows)
            *rows = means->estimate_rows(input->connection, input->query);
        wanted |= means && input->connection->is_far && (!*rows || *rows >= ROWS_WORTH_PUSHING);
    }
    return wanted;
}

static const char *general_obstacle(const struct engine *engine, enum side side)
{
    const struct diff_options *options = engine->options;
    const struct diff_input *input = &engine->inputs[side];
    if (input->connection && input->is_rewritten)
        return "its columns under `through` are translated here";
    if (!pushdown_means(input))
        return input->connection ? "only PostgreSQL and Trino hash rows themselves" : NULL;
    return options->rules.skip_empty_rows ? "--skip-empty-rows applies here, not in the engine" : NULL;
}

/* Cells that are delivered alike and read alike are equal, and the ordinary engine sees to the rest. That
 * will not do for a key, all of whose spellings must meet in one bucket. Nor is it worth trying on JSON from
 * two kinds of engine. */
static bool can_hash_as_delivered(const struct engine *engine, size_t column)
{
    const struct reading *reading = &engine->plan.cells[INCREMENTAL][column].reading;
    return column >= engine->plan.key_count &&
           reading_same(reading, &engine->plan.cells[REBUILD][column].reading) &&
           (reading->type == TYPE_TEXT ||
            (reading->type == TYPE_JSON &&
             pushdown_means(&engine->inputs[INCREMENTAL]) == pushdown_means(&engine->inputs[REBUILD])));
}

static bool is_loosened(const struct reading *reading)
{
    return reading->type == TYPE_TEXT && (reading->trim || reading->fold_case || reading->empty_is_null);
}

static struct common_text text_for(struct hashing *hashing, enum side side, size_t column, const char *name)
{
    const struct engine *engine = hashing->engine;
    const struct cursor *cursor = engine->inputs[side].cursor;
    const struct planned_cell *cell = &engine->plan.cells[side][column];
    enum value_type type = cell->reading.type, own = cursor->columns[cell->position].type;
    struct common_text text = {FORM_NONE};
    if (hashing->columns[column].as_delivered || (type == TYPE_TEXT && !is_loosened(&cell->reading)))
        text = pushdown_means(&engine->inputs[side])->text_of(cursor, cell->position, true);
    else if (type == own && type != TYPE_TEXT && type != TYPE_JSON &&
             cell->reading.spelling.kind == SPELLING_PLAIN)
        text = pushdown_means(&engine->inputs[side])->text_of(cursor, cell->position, false);
    if (text.form == FORM_NONE)
        hashing->obstacles[side] =
            is_loosened(&cell->reading)
                ? arena_printf(hashing->arena, "%s is in the key, and is not compared just as it is spelled",
                               name)
                : arena_printf(hashing->arena,
                               "%s is compared as %s, for which the engine has no exact common text", name,
                               value_type_name(type));
    return text;
}

static enum common_form widened(enum common_form form)
{
    return form == FORM_INTEGER ? FORM_DECIMAL : form;
}

static void choose_texts(struct hashing *hashing, const struct diff_result *result)
{
    const struct plan *plan = &hashing->engine->plan;
    for (size_t i = 0; i < plan->count; i++) {
        struct hashed_column *column = &hashing->columns[i];
        const struct reading *reading = &plan->cells[INCREMENTAL][i].reading;
        column->as_delivered = can_hash_as_delivered(hashing->engine, i);
        column->is_canonical = !column->as_delivered || (reading->type == TYPE_TEXT && !is_loosened(reading));
        LIST_ADD(hashing->arena, &hashing->all_columns, i);
        if (column->is_canonical)
            LIST_ADD(hashing->arena, &hashing->canonical_columns, i);
        for (enum side side = 0; side < SIDES; side++) {
            if (hashing->pushed[side])
                column->texts[side] = text_for(hashing, side, i, result->columns[i].name);
            hashing->pushed[side] = column->texts[side].form != FORM_NONE;
        }
    }
}

/* Where the two engines would give a column different forms, the rebuild is hashed here. */
static void choose_forms(struct hashing *hashing, const struct diff_result *result)
{
    size_t count = hashing->engine->plan.count;
    for (size_t i = 0; i < count && hashing->pushed[INCREMENTAL] && hashing->pushed[REBUILD]; i++) {
        const struct common_text *texts = hashing->columns[i].texts;
        if (widened(texts[INCREMENTAL].form) == widened(texts[REBUILD].form))
            continue;
        hashing->pushed[REBUILD] = false;
        hashing->obstacles[REBUILD] = arena_printf(
            hashing->arena, "the two types of %s have no exact common text", result->columns[i].name);
    }
    enum side deciding = hashing->pushed[INCREMENTAL] ? INCREMENTAL : REBUILD;
    for (size_t i = 0; i < count; i++)
        hashing->columns[i].form = widened(hashing->columns[i].texts[deciding].form);
}

/* The cheapest that every engine has. */
static enum text_hash choose_hash(const struct hashing *hashing)
{
    for (enum side side = 0; side < SIDES; side++)
        if (hashing->pushed[side] && !pushdown_means(&hashing->inputs[side])->hashes[HASH_XXHASH64])
            return HASH_MD5;
    return HASH_XXHASH64;
}

static bool is_prime(size_t number)
{
    for (size_t divisor = 2; divisor * divisor <= number; divisor++)
        if (number % divisor == 0)
            return false;
    return true;
}

struct bucketing pushdown_bucketing(const struct hashing *hashing, struct indexes columns, size_t count)
{
    struct bucketing bucketing = {columns, .is_integer = columns.count == 1, .count = count};
    while (!is_prime(bucketing.count))
        bucketing.count--;
    for (enum side side = 0; side < SIDES && bucketing.is_integer; side++)
        if (hashing->pushed[side])
            bucketing.is_integer = hashing->columns[columns.items[0]].texts[side].form == FORM_INTEGER;
    return bucketing;
}

/* Under another URL, the same SQL could name other tables or be shown other rows. */
bool pushdown_is_on_one_engine(const struct hashing *hashing)
{
    const struct diff_input *inputs = hashing->inputs;
    return hashing->pushed[INCREMENTAL] && hashing->pushed[REBUILD] && inputs[REBUILD].connection->url &&
           text_same(inputs[INCREMENTAL].connection->url, inputs[REBUILD].connection->url);
}

size_t pushdown_buckets_for(const struct engine *engine, uint64_t rows)
{
    size_t most = MIN_OF(MOST_BUCKETS, engine->memory / MEMORY_PER_BUCKET);
    return MAX_OF((size_t)MIN_OF(rows / ROWS_PER_BUCKET, most), FEWEST_BUCKETS);
}

static uint64_t expected_rows(const struct hashing *hashing)
{
    uint64_t rows = MAX_OF(hashing->inputs[INCREMENTAL].cursor->expected_rows,
                           hashing->inputs[REBUILD].cursor->expected_rows);
    if (rows)
        return rows;
    return pushdown_is_on_one_engine(hashing) ? ROWS_IF_UNKNOWN_ON_ONE_ENGINE : ROWS_IF_UNKNOWN;
}

void pushdown_choose(struct hashing *hashing, const struct diff_result *result)
{
    const struct engine *engine = hashing->engine;
    for (enum side side = 0; side < SIDES; side++) {
        if (!hashing->obstacles[side])
            hashing->obstacles[side] = general_obstacle(engine, side);
        hashing->pushed[side] = pushdown_means(&engine->inputs[side]) && !hashing->obstacles[side];
    }
    hashing->columns = ARENA_ARRAY(hashing->arena, struct hashed_column, engine->plan.count);
    choose_texts(hashing, result);
    choose_forms(hashing, result);
    const struct indexes key = {hashing->all_columns.items, engine->plan.key_count};
    hashing->by_key = pushdown_bucketing(hashing, key, pushdown_buckets_for(engine, expected_rows(hashing)));
    hashing->hash = choose_hash(hashing);
    hashing->takes_census =
        engine->options->wants_census && hashing->pushed[INCREMENTAL] && hashing->pushed[REBUILD];
    hashing->census_column = diff_find_column(result, engine->options->census_by);
    snprintf(hashing->salt, sizeof hashing->salt, "%016" PRIx64, random_fresh_seed());
}
