#include "verifier/diff/plan.h"

#include "verifier/diff/column_pairs.h"

/* What the rules say of each column, by position on the incremental side. */
struct settings_by_column {
    const char **abs, **rel, **types, **date_formats;
};

struct planner {
    struct column_pairs pairs;
    struct settings_by_column settings;
    const struct diff_rules *rules;
    struct arena *arena;
    struct diff_result *result;
    struct error *err;
};

static size_t width(const struct planner *planner, enum side side)
{
    return column_pairs_width(&planner->pairs, side);
}

static int spread(const struct planner *planner, const char *role, const struct column_settings *settings,
                  const char ***out)
{
    const char **values = *out = ARENA_ARRAY(planner->arena, const char *, width(planner, INCREMENTAL));
    LIST_EACH (setting, settings) {
        struct named named = {{NOT_FOUND, NOT_FOUND}};
        if (setting->column && column_pairs_resolve(&planner->pairs, role, setting->column, &named) != 0)
            return -1;
        for (size_t i = 0; i < width(planner, INCREMENTAL); i++)
            if (setting->column ? i == named.position[INCREMENTAL] : !values[i])
                values[i] = setting->value;
    }
    return 0;
}

/* A project's tolerances are for all of its commands, of which one may be told to compare fewer columns. */
static int refuse_idle_tolerances(const struct planner *planner, const struct column_settings *tolerances)
{
    LIST_EACH (tolerance, tolerances) {
        struct named named;
        if (column_pairs_resolve(&planner->pairs, "a tolerance", tolerance->column, &named) != 0)
            return -1;
        if (column_pairs_compare(&planner->pairs, named.position[INCREMENTAL]))
            continue;
        bool one_sided = named.position[INCREMENTAL] == NOT_FOUND || named.position[REBUILD] == NOT_FOUND;
        const char *message = arena_printf(planner->arena, "%s has a tolerance, but is %s", tolerance->column,
                                           one_sided ? "on one side only" : "not compared");
        if (!planner->rules->from_project)
            return FAIL(planner->err,
                        one_sided ? "Pair it with --map, or drop its tolerance."
                                  : "Compare it, or drop its tolerance.",
                        "%s", message);
        strings_add_once(planner->arena, &planner->result->warnings, message);
    }
    return 0;
}

static int spread_all(struct planner *planner)
{
    const struct diff_rules *rules = planner->rules;
    struct settings_by_column *out = &planner->settings;
    if (spread(planner, "a tolerance", &rules->abs, &out->abs) != 0 ||
        spread(planner, "a tolerance", &rules->rel, &out->rel) != 0 ||
        spread(planner, "a type", &rules->types, &out->types) != 0 ||
        spread(planner, "a date format", &rules->date_formats, &out->date_formats) != 0 ||
        refuse_idle_tolerances(planner, &rules->abs) != 0)
        return -1;
    return refuse_idle_tolerances(planner, &rules->rel);
}

static bool is_tolerant(const struct planner *planner, size_t position)
{
    return planner->settings.abs[position] || planner->settings.rel[position];
}

static bool can_be_in_key(const struct planner *planner, size_t position)
{
    return column_pairs_compare(&planner->pairs, position) && !is_tolerant(planner, position);
}

static int take_named_key(const struct planner *planner, struct indexes *key)
{
    LIST_EACH (name, &planner->rules->key) {
        struct named named;
        if (column_pairs_resolve_on_both(&planner->pairs, "the key", *name, &named) != 0)
            return -1;
        size_t position = named.position[INCREMENTAL];
        if (!column_pairs_compare(&planner->pairs, position))
            return FAIL(planner->err, "Take it out of one or the other.", "%s is both in the key and ignored",
                        *name);
        if (is_tolerant(planner, position))
            return FAIL(planner->err, "Take it out of the key, or drop its tolerance.",
                        "%s is in the key, where no tolerance applies", *name);
        if (!indexes_contain(key, position))
            LIST_ADD(planner->arena, key, position);
    }
    return 0;
}

static struct indexes default_key(const struct planner *planner)
{
    struct indexes primary = column_pairs_primary_key(&planner->pairs, planner->rules), whole_row = {0};
    bool usable = primary.count > 0;
    LIST_EACH (position, &primary)
        usable &= can_be_in_key(planner, *position);
    if (usable)
        return primary;
    planner->result->whole_row_key = true;
    for (size_t i = 0; i < width(planner, INCREMENTAL); i++)
        if (can_be_in_key(planner, i))
            LIST_ADD(planner->arena, &whole_row, i);
    return whole_row;
}

static bool leaves_columns_out(const struct planner *planner)
{
    for (size_t i = 0; i < width(planner, INCREMENTAL); i++)
        if (planner->pairs.left_out[INCREMENTAL][i])
            return true;
    return false;
}

static int choose_key(const struct planner *planner, struct indexes *key)
{
    if (planner->rules->key.count)
        return take_named_key(planner, key);
    *key = default_key(planner);
    if (planner->result->whole_row_key && planner->rules->columns.count && leaves_columns_out(planner))
        LIST_ADD(planner->arena, &planner->result->warnings,
                 "there is no key beside the columns named, so values that two rows have swapped look equal; "
                 "name one with -k, or `key` in a project");
    return 0;
}

static int add_column(const struct planner *planner, size_t position, struct plan *plan)
{
    const struct settings_by_column *settings = &planner->settings;
    size_t index = plan->count++, partner = planner->pairs.partner[INCREMENTAL][position];
    const char *name = planner->pairs.columns[INCREMENTAL][position].name;
    const char *abs = settings->abs[position], *rel = settings->rel[position];
    struct tolerance *tolerance = abs || rel ? &plan->tolerances[index] : NULL;
    if ((abs && tolerance_set(tolerance, false, abs, planner->arena, planner->err) != 0) ||
        (rel && tolerance_set(tolerance, true, rel, planner->arena, planner->err) != 0))
        return FAIL_IN(planner->err, "column %s", name);
    if (tolerance)
        LIST_ADD(planner->arena, &plan->tolerant, index);
    plan->asked[index] =
        (struct column_rules){settings->types[position], settings->date_formats[position], tolerance};
    planner->result->columns[index] = (struct diff_column){
        .name = arena_text(planner->arena, name), .position = {position, partner}, .tolerance = tolerance};
    return 0;
}

static void list_one_sided_columns(const struct planner *planner, enum side side, struct plan *plan)
{
    const struct column_pairs *pairs = &planner->pairs;
    for (size_t i = 0; i < width(planner, side); i++) {
        const struct column *column = &pairs->columns[side][i];
        if (pairs->partner[side][i] != NOT_FOUND || pairs->left_out[side][i])
            continue;
        LIST_ADD(planner->arena, &planner->result->only[side], arena_text(planner->arena, column->name));
        plan->needs_whole_files |= column->unnamed && !column->survey.is_filled;
    }
}

static bool same_format(const struct cursor *a, const struct cursor *b)
{
    return a->format.delimiter == b->format.delimiter && a->format.width == b->format.width &&
           a->column_count == b->column_count && a->format.tagged == b->format.tagged &&
           a->format.packed == b->format.packed && text_same(a->format.null_text, b->format.null_text);
}

/* Two spellings of one value are worth a note wherever text may be more than the number that it spells. */
static unsigned char choose_watch(const struct column *pair[SIDES], enum side side,
                                  const struct column_rules *asked, const struct reading *reading,
                                  bool in_key)
{
    const struct column *own = pair[side];
    bool is_open = own->typing == TYPING_NONE && !own->survey.has_point && !own->survey.spellings;
    unsigned char watch = is_open ? WATCH_GROUPING : 0;
    if (reading->type == TYPE_AUTO)
        return watch | WATCH_ALL;
    if (reading->type != TYPE_NUMBER)
        return 0;
    if (asked->type || asked->tolerance || pair[INCREMENTAL]->type == pair[REBUILD]->type)
        return watch;
    if (in_key || pair[INCREMENTAL]->type == TYPE_TEXT || pair[REBUILD]->type == TYPE_TEXT)
        return watch | WATCH_ALL;
    return own->type == TYPE_NUMBER ? 0 : watch | WATCH_CODES;
}

static int plan_cell(const struct diff_input inputs[SIDES], const struct diff_rules *rules, size_t index,
                     struct arena *arena, struct plan *plan, struct diff_result *result, struct error *err)
{
    struct diff_column *column = &result->columns[index];
    const struct column *pair[SIDES] = {&inputs[INCREMENTAL].cursor->columns[column->position[INCREMENTAL]],
                                        &inputs[REBUILD].cursor->columns[column->position[REBUILD]]};
    int status = plan_readings(pair, &plan->asked[index], rules, arena, column->readings, result, err);
    plan->needs_whole_files |= status == READING_UNSETTLED;
    if (status != 0)
        return FAIL_IN(err, "column %s", column->name);

    bool in_key = index < plan->key_count && !result->whole_row_key;
    bool are_packed = inputs[INCREMENTAL].cursor->format.packed && inputs[REBUILD].cursor->format.packed;
    column->type = column->readings[INCREMENTAL].type;
    plan->numeric[index] = column->type == TYPE_NUMBER;
    for (enum side side = 0; side < SIDES; side++) {
        const struct reading *reading = &column->readings[side];
        plan->cells[side][index] = (struct planned_cell){
            .position = column->position[side],
            .simple = reading_is_simple(reading),
            .watch = choose_watch(pair, side, &plan->asked[index], reading, in_key),
            .hashes_integers = are_packed && column->type == TYPE_NUMBER,
            .in_file = pair[side]->typing == TYPING_NONE,
            .mark_is_open = pair[side]->survey.mark == MARK_OPEN && !rules->decimal_mark,
            .reading = *reading};
        plan->numeric[index] |= column->type == TYPE_AUTO && pair[side]->survey.has_numbers;
    }
    plan->has_json |= column->type == TYPE_JSON;
    plan->same_spelling &= column->position[INCREMENTAL] == column->position[REBUILD] &&
                           reading_same(&column->readings[INCREMENTAL], &column->readings[REBUILD]);
    return 0;
}

int plan_cells(const struct diff_input inputs[SIDES], const struct diff_rules *rules, struct arena *arena,
               struct plan *plan, struct diff_result *result, struct error *err)
{
    result->warnings.count = plan->warnings_before_cells;
    plan->same_spelling = plan->count == inputs[INCREMENTAL].cursor->column_count &&
                          same_format(inputs[INCREMENTAL].cursor, inputs[REBUILD].cursor);
    for (enum side side = 0; side < SIDES; side++)
        plan->cells[side] = ARENA_ARRAY(arena, struct planned_cell, plan->count);
    for (size_t i = 0; i < plan->count; i++)
        if (plan_cell(inputs, rules, i, arena, plan, result, err) != 0)
            return -1;
    return 0;
}

int plan_make(const struct diff_input inputs[SIDES], const struct diff_rules *rules, struct arena *arena,
              struct plan *plan, struct diff_result *result, struct error *err)
{
    struct planner planner = {
        .pairs = {inputs, arena, err}, .rules = rules, .arena = arena, .result = result, .err = err};
    struct indexes key = {0};
    size_t most = width(&planner, INCREMENTAL);
    *plan = (struct plan){.asked = ARENA_ARRAY(arena, struct column_rules, most),
                          .tolerances = ARENA_ARRAY(arena, struct tolerance, most),
                          .numeric = ARENA_ARRAY(arena, bool, most)};
    *result = (struct diff_result){
        .labels = {arena_text(arena, inputs[INCREMENTAL].label), arena_text(arena, inputs[REBUILD].label)},
        .columns = ARENA_ARRAY(arena, struct diff_column, most)};
    if (column_pairs_make(&planner.pairs, rules, &result->warnings) != 0 || spread_all(&planner) != 0 ||
        choose_key(&planner, &key) != 0)
        return -1;

    LIST_EACH (position, &key)
        if (add_column(&planner, *position, plan) != 0)
            return -1;
    for (size_t i = 0; i < most; i++)
        if (column_pairs_compare(&planner.pairs, i) && !indexes_contain(&key, i) &&
            add_column(&planner, i, plan) != 0)
            return -1;
    result->column_count = plan->count;
    result->key_count = plan->key_count = key.count;
    list_one_sided_columns(&planner, INCREMENTAL, plan);
    list_one_sided_columns(&planner, REBUILD, plan);
    plan->warnings_before_cells = result->warnings.count;
    return plan_cells(inputs, rules, arena, plan, result, err);
}
