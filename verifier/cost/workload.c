#include "verifier/cost/workload.h"

#include "common/base/map.h"
#include "common/os/interrupt.h"
#include "verifier/test/model/values.h"
#include "verifier/test/rig/delivery.h"

#include <stdlib.h>

#define ROWS_PER_DAY 500
#define ROWS_PER_SEND ((size_t)2000)
#define ROWS_PER_PARENT 10
#define ATTEMPTS 20

/* What one source has been sent. */
struct stock {
    const struct source *source;
    double share; /* of all rows */
    struct row_list live;
    struct map keys;
    size_t serial, loaded;
    size_t measure; /* the field that a correction changes, or NOT_FOUND */
};

static bool is_parent(const struct model *model, const struct source *source)
{
    EACH_SOURCE (other, model)
        LIST_EACH (link, &other->links)
            if (link->parent == source && other != source)
                return true;
    return false;
}

/* How many rows it gets, beside the other sources. */
static double weight_of(const struct model *model, const struct source *source)
{
    if (!source->seed.count)
        return 0;
    return is_parent(model, source) ? 1 : ROWS_PER_PARENT;
}

static size_t correctable_field(const struct source *source)
{
    size_t found = NOT_FOUND;
    bool indexed = source->spec->delivery != DELIVERY_IN_PLACE;
    LIST_EACH (key, &source->table.unique_keys)
        indexed |=
            source->key.count && strings_find(key, source->fields[source->key.items[0]].name) != NOT_FOUND;
    /* Without an index, sending corrections would take longer than all the rest. */
    if (!indexed || source->keyless || !(source->allowed & ONLY(CORRECT)) ||
        source->spec->within[HAZARD_CORRECT] != UNBOUNDED)
        return NOT_FOUND;
    for (size_t i = 0; i < source->width; i++) {
        const struct field *field = &source->fields[i];
        if (field->use == FIELD_DATA && !field->is_key && !field->is_unique && !field->grouping &&
            !field->time.form && field->pool.count > 1 && (found == NOT_FOUND || field->step))
            found = i;
    }
    return found;
}

static void refer(struct workload *workload, const struct link *link, struct value *row)
{
    const struct row_list *parents =
        link->parent ? &workload->stocks[link->parent->index].live : &link->choices;
    if (!parents->count)
        return;
    const struct value *parent = parents->items[random_below(&workload->random, parents->count)];
    for (size_t i = 0; i < link->fields.count; i++)
        row[link->fields.items[i]] = parent[link->parent ? link->parent_fields.items[i] : i];
}

static const struct value *make_row(struct workload *workload, struct stock *stock, int64_t age)
{
    const struct source *source = stock->source;
    size_t serial = ++stock->serial, event_time = source->roles[ROLE_EVENT_TIME];
    struct value *row = row_copy(&workload->arena, source,
                                 source->seed.items[random_below(&workload->random, source->seed.count)]);
    for (size_t i = 0; i < source->width; i++) {
        const struct field *field = &source->fields[i];
        if (i == event_time && field->time.form)
            row[i] = time_spell(&workload->arena, &field->time,
                                time_floor(source->present - age, field->time.unit));
        else if (field->use <= FIELD_DEFAULT && !field->is_link && !row[i].unset &&
                 (field->is_unique || (field->is_key && !source->keyless)))
            row[i] = values_fresh(&workload->arena, field, serial);
    }
    LIST_EACH (link, &source->links)
        refer(workload, link, row);
    return row;
}

/* NULL if the source has run out of keys. */
static const struct value *new_row(struct workload *workload, struct stock *stock, int64_t age)
{
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        const struct value *row = make_row(workload, stock, age);
        uint64_t hash = stock->source->keyless ? stock->serial : row_key_hash(stock->source, row);
        bool *used =
            map_enter(&workload->arena, &stock->keys, (const char *)&hash, sizeof hash, sizeof *used);
        if (!*used) {
            *used = true;
            return row;
        }
    }
    return NULL;
}

/* A job that rereads the last hour's loads must not find the whole table there. */
static void backdate(struct workload *workload, struct write *write, int64_t age)
{
    size_t field = write->source->roles[ROLE_LOADED_AT];
    int64_t stamp;
    if (field == NOT_FOUND || write->cells[field].kind == VALUE_NUMBER ||
        !instant_parse(write->cells[field].data, &stamp))
        return;
    struct value *cells = row_copy(&workload->arena, write->source, write->cells);
    cells[field].data = timestamp_text(&workload->arena, stamp - age, ' ', 6);
    cells[field].size = strlen(cells[field].data);
    write->cells = cells;
}

static void express(struct workload *workload, struct step *step, int64_t age, struct writes *out)
{
    const struct source *source = step->source;
    int64_t time;
    step->batch = workload->batch;
    struct writes writes = sender_express(&workload->sender, step);
    sender_stamp_alike(&workload->sender, &writes);
    LIST_EACH (write, &writes) {
        if (age)
            backdate(workload, write, age);
        LIST_ADD(&workload->arena, out, *write);
    }
    if (!workload->rig->jobs[INCREMENTAL].spec->run_dates || !row_event_time(source, step->after, &time))
        return;
    int64_t day = time_local_day(workload->model, &source->fields[source->roles[ROLE_EVENT_TIME]].time, time);
    workload->newest_day = MAX_OF(workload->newest_day, day);
    strings_add_once(&workload->arena, &workload->days, date_text(&workload->arena, day));
}

static enum effect send_writes(struct workload *workload, struct writes *writes, struct error *err)
{
    struct arena scratch = {0};
    struct connection *connection = rig_session(workload->rig, SESSION_SENDER, err);
    if (!connection || interrupt_check(err) != 0)
        return EFFECT_ERROR;
    struct parcel parcel = {delivery_statements(workload->model->dialect, writes, SEND_STATEMENTS, &scratch)};
    int64_t started = clock_elapsed();
    enum effect effect = delivery_send(workload->rig, connection, &parcel, err);
    workload->sending_time += clock_elapsed() - started;
    writes->count = 0;
    arena_free(&scratch);
    return effect;
}

/* History fills the days up to yesterday, and what comes after it falls within the last one. */
static enum effect insert_rows(struct workload *workload, struct stock *stock, size_t count, bool is_history,
                               struct error *err)
{
    const struct source *source = stock->source;
    struct writes writes = {0};
    enum effect effect = EFFECT_DONE;
    for (size_t i = 0; effect == EFFECT_DONE && i < count; i++) {
        int64_t age = is_history
                          ? DAY + (int64_t)(count - i) * (DAY / ROWS_PER_DAY)
                          : MAX_OF(HOUR - (int64_t)(stock->live.count - stock->loaded) * (SECOND / 10), 0);
        const struct value *row = new_row(workload, stock, age);
        if (!row) {
            error_set(err, "Give its key a column that can take new values, or give the numbers yourself.",
                      "no more keys can be made up for %s", source->spec->name);
            return EFFECT_REFUSED;
        }
        LIST_ADD(&workload->arena, &stock->live, row);
        workload->rows++;
        express(workload, &(struct step){STEP_INSERT, source, .set = row, .after = row}, is_history ? age : 0,
                &writes);
        if (writes.count >= ROWS_PER_SEND || i + 1 == count)
            effect = send_writes(workload, &writes, err);
    }
    if (effect == EFFECT_REFUSED)
        error_place(err, "%s refuses rows made from its seed", source->spec->name);
    return effect;
}

/* Of the newest rows. */
static enum effect correct_rows(struct workload *workload, struct stock *stock, size_t count,
                                struct error *err)
{
    const struct source *source = stock->source;
    const struct field *field = &source->fields[stock->measure];
    const struct value **rows = stock->live.items + stock->live.count - count;
    struct row_list corrected = {0};
    struct writes writes = {0};
    for (size_t i = 0; i < count; i++) {
        struct value *after = row_copy(&workload->arena, source, rows[i]),
                     *set = row_blank(&workload->arena, source);
        size_t choice = random_below(&workload->random, field->pool.count);
        choice += cells_same(field, &field->pool.items[choice], &after[stock->measure]);
        after[stock->measure] = set[stock->measure] = field->pool.items[choice % field->pool.count];
        express(workload,
                &(struct step){STEP_UPDATE, source, rows[i], set, .before = rows[i], .after = after}, 0,
                &writes);
        LIST_ADD(&workload->arena, &corrected, after);
    }
    enum effect effect = send_writes(workload, &writes, err);
    for (size_t i = 0; effect == EFFECT_DONE && i < count; i++)
        rows[i] = corrected.items[i];
    return effect;
}

static enum effect change_source(struct workload *workload, struct stock *stock, size_t count,
                                 struct error *err)
{
    size_t corrections = stock->measure == NOT_FOUND ? 0 : MIN_OF(count / 2, stock->live.count);
    enum effect effect = corrections ? correct_rows(workload, stock, corrections, err) : EFFECT_DONE;
    if (effect == EFFECT_REFUSED) { /* a constraint ties that field to others */
        stock->measure = NOT_FOUND;
        corrections = 0;
    } else if (effect != EFFECT_DONE) {
        return effect;
    }
    return insert_rows(workload, stock, count - corrections, false, err);
}

static enum effect send_batch(struct workload *workload, size_t total, bool is_history, struct error *err)
{
    const struct model *model = workload->model;
    enum effect effect = EFFECT_DONE;
    double due = 0.5; /* so that each count is rounded, and they add up to the total */
    size_t sent = 0;
    workload->days = (struct strings){0};
    workload->sending_time = 0;
    workload->batch++;
    sender_new_stamps(&workload->sender);
    for (size_t i = 0; effect == EFFECT_DONE && i < model->count; i++) {
        struct stock *stock = &workload->stocks[model->parents_first.items[i]];
        due += stock->share * (double)total;
        size_t count = (size_t)due - sent;
        sent += count;
        effect = is_history ? insert_rows(workload, stock, count, true, err)
                            : change_source(workload, stock, count, err);
        stock->loaded = is_history ? stock->live.count : stock->loaded;
    }

    return effect;
}

enum effect workload_load(struct workload *workload, const struct model *model, struct rig *rig, size_t rows,
                          struct error *err)
{
    double total = 0;
    *workload = (struct workload){.model = model, .rig = rig, .random = {1}, .newest_day = NO_TIME};
    workload->stocks = ARENA_ARRAY(&workload->arena, struct stock, model->count);
    for (size_t i = 0; i < model->count; i++) {
        const struct source *source = &model->sources[i];
        workload->stocks[i] = (struct stock){
            .source = source, .share = weight_of(model, source), .measure = correctable_field(source)};
        total += workload->stocks[i].share;
    }
    if (total == 0)
        return FAIL(err, "Give a source a seed with a few real-looking rows.",
                    "the seeds have no rows to copy");
    for (size_t i = 0; i < model->count; i++)
        workload->stocks[i].share /= total;
    workload->sender = sender_make(model, &rig->clock, &workload->arena);
    return rig_reset(rig, err) == 0 ? send_batch(workload, rows, true, err) : EFFECT_ERROR;
}

enum effect workload_change(struct workload *workload, size_t changes, struct error *err)
{
    return send_batch(workload, changes, false, err);
}

static int compare_days(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

struct strings workload_run_dates(struct workload *workload, enum side side)
{
    enum run_dates kind = workload->rig->jobs[INCREMENTAL].spec->run_dates;
    struct strings dates = {0};
    if (kind == DATES_CHANGED && side == INCREMENTAL && workload->days.count) {
        qsort((void *)workload->days.items, workload->days.count, sizeof *workload->days.items, compare_days);
        return workload->days;
    }
    int64_t day = workload->newest_day == NO_TIME ? workload->model->today : workload->newest_day;
    LIST_ADD(&workload->arena, &dates, kind ? date_text(&workload->arena, day) : NULL);
    return dates;
}

void workload_free(struct workload *workload)
{
    arena_free(&workload->arena);
    *workload = (struct workload){0};
}
