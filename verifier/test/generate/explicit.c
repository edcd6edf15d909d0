/* The parts of a script that are spelled out: names, values and seeds. */
#include "verifier/test/generate/generator.h"
#include "verifier/test/history/bulk.h"

/* A date this close to the day of recording was chosen for being so. */
#define NEAR_RECORDING (62 * DAY)

static int find_source(struct generator *generator, const struct node *node, const char *name,
                       const struct source **out)
{
    const struct model *model = generator->world->model;
    struct strings names = {0};
    *out = model_find_source(model, name);
    if (*out)
        return 0;
    EACH_SOURCE (source, model)
        LIST_ADD(generator->arena, &names, source->spec->name);
    const char *hint =
        arena_printf(generator->arena, "Its sources are %s.", strings_join(generator->arena, &names, ", "));
    return FAIL_AT(node, generator->err, hint, "the project has no source named %s", name);
}

static bool has_fields(const struct source *source, const struct node *map)
{
    for (size_t i = 0; map && i < map->count; i++)
        if (map->items[i].key && source_find_field(source, map->items[i].key->text) == NOT_FOUND)
            return false;
    return true;
}

/* The columns that a step names may leave only one source. */
static const struct source *source_with_columns(const struct model *model, const struct script_step *step)
{
    EACH_SOURCE (source, model)
        if (has_fields(source, step->key) && has_fields(source, step->set) &&
            (!step->column || source_find_field(source, step->column) != NOT_FOUND))
            return source;
    return &model->sources[0];
}

int read_source(struct generator *generator, const struct script_step *step, const struct source **out)
{
    const struct model *model = generator->world->model;
    if (step->source)
        return find_source(generator, step->node, step->source, out);
    *out = generator->at.source;
    if (!*out && (step->key || step->set || step->column || model->count == 1))
        *out = source_with_columns(model, step);
    return 0;
}

static int64_t midnight_of(const char *date)
{
    int64_t midnight = 0;
    instant_parse(date, &midnight);
    return midnight;
}

static int64_t calendar_shift(const struct generator *generator, const struct source *source, int64_t time)
{
    if (!generator->script->recorded)
        return 0;
    int64_t recorded = midnight_of(generator->script->recorded);
    bool follows =
        source->spec->relative_dates || (time > source->seed_newest && time > recorded - NEAR_RECORDING);
    return follows ? generator->world->model->today - recorded : 0;
}

const char *read_run_date(struct generator *generator, const char *date)
{
    EACH_SOURCE (source, generator->world->model)
        if (date && source_has(source, ROLE_EVENT_TIME))
            return date_text(generator->arena,
                             midnight_of(date) + calendar_shift(generator, source, midnight_of(date)));
    return date;
}

static struct value read_cell(struct generator *generator, const struct source *source, size_t index,
                              const struct node *node)
{
    const struct field *field = &source->fields[index];
    struct value value =
        field_read(generator->arena, field, value_of_text(node_is_null(node) ? NULL : node->text));
    bool may_follow_calendar = index == source->roles[ROLE_EVENT_TIME] || source->spec->relative_dates;
    int64_t time;
    if (!may_follow_calendar || !time_read(&field->time, &value, &time))
        return value;
    int64_t shift = calendar_shift(generator, source, time);
    return shift ? time_spell(generator->arena, &field->time, time + shift) : value;
}

int read_cells(struct generator *generator, const struct source *source, const struct node *map,
               const struct value **out)
{
    struct error *err = generator->err;
    *out = NULL;
    if (!map || node_expect(map, NODE_MAP, "a row", err) != 0)
        return map ? -1 : 0;
    struct value *row = row_blank(generator->arena, source);
    LIST_EACH (entry, map) {
        size_t index;
        if (source_require_field(source, entry->key->text, &index, err) != 0)
            return FAIL_IN(err, "%s, line %zu", map->file, entry->key->line);
        if (node_expect(entry->value, NODE_TEXT, entry->key->text, err) != 0)
            return -1;
        enum field_use use = source->fields[index].use;
        if (use == FIELD_STAMP || use == FIELD_ENGINE)
            return FAIL_AT(entry->key, err, "Leave it out.", "%s is filled by %s", entry->key->text,
                           use == FIELD_STAMP ? "lockstep" : "the engine");
        row[index] = read_cell(generator, source, index, entry->value);
    }
    *out = row;
    return 0;
}

int read_key(struct generator *generator, const struct source *source, const struct node *node,
             const struct value **out)
{
    *out = NULL;
    if (!node)
        return 0;
    if (node->kind == NODE_TEXT && source->key.count == 1) {
        struct value *row = row_blank(generator->arena, source);
        row[source->key.items[0]] = read_cell(generator, source, source->key.items[0], node);
        *out = row;
        return 0;
    }
    if (node_expect(node, NODE_MAP, "key", generator->err) != 0 ||
        read_cells(generator, source, node, out) != 0)
        return -1;
    for (size_t i = 0; *out && i < source->width; i++) {
        bool in_key = indexes_contain(&source->key, i), given = !(*out)[i].unset;
        if (given && !in_key)
            return FAIL_AT(node, generator->err,
                           "Name a row by the source's key, and put other values under set.",
                           "%s is not in the key of %s", source->fields[i].name, source->spec->name);
        if (in_key && !given && !source->keyless)
            return FAIL_AT(node, generator->err, "Give every column of the source's key.", "the key lacks %s",
                           source->fields[i].name);
    }
    return 0;
}

int read_spread(struct generator *generator, const struct source *source, const struct node *list,
                uint64_t *out)
{
    for (size_t i = 0; list && i < list->count; i++) {
        const struct node *name = list->items[i].value;
        size_t index;
        if (node_expect(name, NODE_TEXT, "a column of spread", generator->err) != 0)
            return -1;
        if (source_require_field(source, name->text, &index, generator->err) != 0)
            return FAIL_IN(generator->err, "%s, line %zu", name->file, name->line);
        if (source->fields[index].use != FIELD_DATA || !spread_bit(index))
            return FAIL_AT(name, generator->err,
                           "Name a column that the seed has, among the table's first 64.",
                           "%s cannot be spread", name->text);
        *out |= spread_bit(index);
    }
    return 0;
}

enum step_fate send_listed_seed(struct generator *generator, const struct node *by_source)
{
    LIST_EACH (entry, by_source) {
        struct step step = {.kind = STEP_INSERT, .in_seed = true, .allowed = ALL_HAZARDS};
        if (find_source(generator, entry->key, entry->key->text, &step.source) != 0 ||
            node_expect(entry->value, NODE_LIST, "a source's seed", generator->err) != 0)
            return FATE_ERROR;
        LIST_EACH (row, entry->value) {
            if (read_cells(generator, step.source, row->value, &step.set) != 0)
                return FATE_ERROR;
            enum step_fate fate = offer_step(generator, &step);
            if (fate != FATE_DONE)
                return fate;
        }
    }
    return FATE_DONE;
}
