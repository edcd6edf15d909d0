#include "verifier/init/guess.h"

#include "verifier/init/names.h"
#include "verifier/sql/words.h"

#include <stdlib.h>

#define MOST_LABELS 8

struct guesser {
    struct arena *arena;
    const struct live_table *live;
    const struct table *table;
    const struct sample *sample;
    const char *subject;
    struct source_guess guess;
};

static size_t count_distinct(const struct guesser *guesser, const char *column)
{
    return sample_distinct(guesser->sample, &(struct strings){&column, 1});
}

static bool is_arrival_stamp(const struct table_column *column)
{
    return column_holds_times(column) &&
           name_has(column->name, "loaded load ingested ingest ingestion synced sync extracted imported "
                                  "landed inserted batched");
}

static bool is_load_stamp(const struct table_column *column)
{
    return is_arrival_stamp(column) ||
           name_is(column->name, "received_at last_modified last_updated last_update fivetran_synced") ||
           (column_holds_times(column) && name_has(column->name, "updated modified changed"));
}

enum role guess_role(const struct table_column *column)
{
    static const char *const names[ROLES] = {
        [ROLE_CHANGE_ID] =
            ("change_id change_no lsn seq seq_no sequence offset version version_id change_seq row_version"),
        [ROLE_BATCH] = "batch batch_id batch_no load_id load_no run_id",
        [ROLE_WEIGHT] = "weight sign diff multiplicity",
        [ROLE_DELETED] =
            ("deleted is_deleted deleted_at deleted_flag fivetran_deleted withdrawn erased removed "
             "is_removed tombstone"),
        [ROLE_OP] = "op operation op_type cdc_op change_type",
    };
    if (is_load_stamp(column) && !column->date_only)
        return ROLE_LOADED_AT;
    for (enum role role = ROLE_CHANGE_ID; role < ROLES; role++) {
        bool fits =
            role != ROLE_WEIGHT || (column->type == TYPE_NUMBER && column->scale == 0 && !column->nullable);
        if (fits && name_is(column->name, names[role]))
            return role;
    }
    return column_holds_times(column) ? ROLE_EVENT_TIME : ROLES;
}

static bool holds_only(const struct guesser *guesser, const char *column, const char *allowed)
{
    struct strings values = sample_values(guesser->sample, column, MOST_LABELS, guesser->arena);
    LIST_EACH (value, &values)
        if (!word_among(*value, allowed))
            return false;
    return true;
}

/* False if the column holds something that is no kind of change. */
static bool read_operations(struct guesser *guesser, const char *column)
{
    static const char *const spellings[OPERATIONS] = {"c i a insert inserted create created add new upsert",
                                                      "u m update updated modify",
                                                      "d x delete deleted remove", "r read snapshot"};
    struct strings values = sample_values(guesser->sample, column, MOST_LABELS, guesser->arena);
    LIST_EACH (value, &values) {
        enum operation operation = 0;
        while (operation < OPERATIONS && !word_among(*value, spellings[operation]))
            operation++;
        if (operation == OPERATIONS)
            return false;
        guesser->guess.operation_labels[operation] = *value;
    }
    return true;
}

/* A parcel has a weight too, and the lines of an order a seq. */
static bool sample_allows(struct guesser *guesser, const char *column, enum role role)
{
    if (role == ROLE_WEIGHT)
        return holds_only(guesser, column, "1 -1");
    if (role == ROLE_OP)
        return read_operations(guesser, column);
    if (role == ROLE_CHANGE_ID && name_has(column, "seq sequence"))
        return 2 * count_distinct(guesser, column) >= guesser->sample->rows.count;
    return true;
}

/* Of several for one role, the best has the highest. */
static int rank(const struct table_column *column, enum role role)
{
    if (role == ROLE_LOADED_AT)
        return name_has(column->name, "inserted") ? -1 : is_arrival_stamp(column);
    if (role == ROLE_EVENT_TIME)
        return 2 * !name_has(column->name, "birth born due expires expiry end until to") + !column->nullable +
               name_is(column->name, "timestamp event_time event_timestamp event_at occurred_at");
    return 0;
}

static void guess_roles(struct guesser *guesser)
{
    const char **roles = guesser->guess.roles;
    LIST_EACH (column, &guesser->table->columns) {
        enum role role = guess_role(column);
        if (role == ROLES || column->generated)
            continue;
        const struct table_column *rival = table_find_column(guesser->table, roles[role]);
        if ((!rival || rank(column, role) > rank(rival, role)) && sample_allows(guesser, column->name, role))
            roles[role] = column->name;
    }
    for (enum role hinted = 0; hinted < ROLES; hinted++) {
        const char *column = guesser->live->hints.roles[hinted];
        for (enum role role = 0; column && role < ROLES; role++)
            roles[role] = text_same(roles[role], column) ? NULL : roles[role];
        roles[hinted] = column ? column : roles[hinted];
    }
}

static bool has_role(const struct guesser *guesser, const char *column)
{
    for (enum role role = ROLE_LOADED_AT; role < ROLES; role++)
        if (text_same(guesser->guess.roles[role], column))
            return true;
    return false;
}

/* True if the engine fills it in, with one value for many rows, and never before the event. An event time
 * that is taken for a load stamp would hide late rows, so nothing less will do. */
static bool acts_as_load_stamp(const struct guesser *guesser, const struct table_column *column,
                               const char *event)
{
    const char *name = column->name;
    int64_t stamp, happened;
    if (column->type != TYPE_TIMESTAMP || column->date_only || !column->has_default || text_same(name, event))
        return false;
    for (size_t row = 0; row < guesser->sample->rows.count; row++) {
        const char *stamp_text = sample_text(guesser->sample, row, name),
                   *event_text = sample_text(guesser->sample, row, event);
        if (!stamp_text || !instant_parse(stamp_text, &stamp))
            return false;
        if (event_text && instant_parse(event_text, &happened) && happened > stamp + DAY)
            return false;
    }
    return 2 * count_distinct(guesser, name) < guesser->sample->rows.count;
}

/* A test renews the stamp of a row that changes in place. If production does not, a job that misses every
 * correction would pass. */
static void settle_load_stamp(struct guesser *guesser)
{
    const char **roles = guesser->guess.roles;
    if (guesser->guess.delivery == DELIVERY_IN_PLACE) {
        if (roles[ROLE_LOADED_AT] && name_has(roles[ROLE_LOADED_AT], "inserted"))
            roles[ROLE_LOADED_AT] = NULL;
        return;
    }
    LIST_EACH (column, &guesser->table->columns)
        if (!roles[ROLE_LOADED_AT] && roles[ROLE_EVENT_TIME] &&
            acts_as_load_stamp(guesser, column, roles[ROLE_EVENT_TIME]))
            roles[ROLE_LOADED_AT] = column->name;
}

static bool may_identify(const struct guesser *guesser, const struct table_column *column)
{
    return column_is_identifier(column) && !has_role(guesser, column->name) && !column->identity &&
           !column->generated;
}

/* order_id in order_changes, or NULL. */
static const char *subject_column(const struct guesser *guesser)
{
    LIST_EACH (column, &guesser->table->columns)
        if (may_identify(guesser, column) && name_identifies(column->name, guesser->subject))
            return column->name;
    return NULL;
}

static bool is_named_for_changes(const struct guesser *guesser)
{
    return name_ends(guesser->live->bare, "changes versions history cdc updates") ||
           guesser->guess.roles[ROLE_OP];
}

/* True if the column numbers the entries of a log; the thing that they are about has another key. */
static bool numbers_entries(const struct guesser *guesser, const struct table_column *column)
{
    return column->identity &&
           (!column_is_identifier(column) || (is_named_for_changes(guesser) && subject_column(guesser)));
}

static bool has_identity(const struct table *table, const struct strings *key)
{
    LIST_EACH (column, &table->columns)
        if (column->identity && strings_find(key, column->name) != NOT_FOUND)
            return true;
    return false;
}

/* Takes the key from a constraint. Returns true if that lets the key repeat, or there is none. */
static bool take_declared_key(struct guesser *guesser)
{
    const struct table *table = guesser->table;
    const struct strings *declared = table->primary_key.count || !table->unique_keys.count
                                         ? &table->primary_key
                                         : table->unique_keys.items;
    bool is_log = !declared->count;
    LIST_EACH (column, &table->columns) {
        if (strings_find(declared, column->name) == NOT_FOUND)
            continue;
        bool is_entry = numbers_entries(guesser, column);
        if (is_entry && !guesser->guess.roles[ROLE_CHANGE_ID] && is_named_for_changes(guesser))
            guesser->guess.roles[ROLE_CHANGE_ID] = column->name;
        /* A partitioned table must have its date in the key, though its own number would do. */
        bool is_needless = column_holds_times(column) && has_identity(table, declared);
        if (is_entry || has_role(guesser, column->name))
            is_log = true;
        else if (!is_needless)
            LIST_ADD(guesser->arena, &guesser->guess.key, column->name);
    }
    return is_log;
}

/* Rows that differ in more than how they arrived. */
static size_t count_messages(const struct guesser *guesser)
{
    struct strings content = {0};
    LIST_EACH (column, &guesser->table->columns)
        if (!column->identity && !text_same(column->name, guesser->guess.roles[ROLE_LOADED_AT]) &&
            !text_same(column->name, guesser->guess.roles[ROLE_BATCH]))
            LIST_ADD(guesser->arena, &content, column->name);
    return sample_distinct(guesser->sample, &content);
}

static bool marks_changes(const struct guesser *guesser)
{
    const char *const *roles = guesser->guess.roles;
    return roles[ROLE_CHANGE_ID] || roles[ROLE_DELETED] || roles[ROLE_OP] || roles[ROLE_WEIGHT];
}

static void guess_key_of_log(struct guesser *guesser)
{
    struct strings *key = &guesser->guess.key, candidates = {0};
    const char *subject = subject_column(guesser);
    size_t messages = count_messages(guesser);
    if (subject)
        LIST_ADD(guesser->arena, &candidates, subject);
    LIST_EACH (column, &guesser->table->columns)
        if (may_identify(guesser, column))
            strings_add_once(guesser->arena, &candidates, column->name);
    if (!candidates.count)
        return;
    bool repeats = marks_changes(guesser) || is_named_for_changes(guesser);
    LIST_EACH (name, &candidates) {
        if (!repeats && count_distinct(guesser, *name) == messages) {
            LIST_ADD(guesser->arena, key, *name);
            return;
        }
    }
    const char *line = NULL;
    LIST_EACH (column, &guesser->table->columns)
        if (name_is(column->name, "line line_no line_nr line_number line_id item_no seq") &&
            !has_role(guesser, column->name))
            line = column->name;
    if (repeats || subject || line || name_is(candidates.items[0], "id"))
        LIST_ADD(guesser->arena, key, candidates.items[0]);
    if (line)
        strings_add_once(guesser->arena, key, line);
}

static void deliver(struct source_guess *guess, enum delivery delivery, const char *why)
{
    guess->delivery = delivery;
    guess->why = why;
}

static void guess_delivery(struct guesser *guesser, bool is_log)
{
    struct source_guess *guess = &guesser->guess;
    const char **roles = guess->roles;
    if (!is_log)
        deliver(guess, DELIVERY_IN_PLACE, "it has a primary key of its own");
    else if (guesser->live->hints.changes_in_place && guess->key.count && !roles[ROLE_OP] &&
             !roles[ROLE_CHANGE_ID])
        deliver(guess, DELIVERY_IN_PLACE, "a snapshot follows it");
    else if (roles[ROLE_WEIGHT])
        deliver(guess, DELIVERY_SIGNED, "it has a weight");
    else if (guess->key.count && marks_changes(guesser))
        deliver(guess, DELIVERY_VERSIONS, "its key can repeat, and it marks changes");
    else if (guess->key.count && sample_distinct(guesser->sample, &guess->key) < count_messages(guesser))
        deliver(guess, DELIVERY_VERSIONS, "a key was seen again with other values");
    else if (guess->key.count && is_named_for_changes(guesser))
        deliver(guess, DELIVERY_VERSIONS, "its name speaks of changes");
    else if (guess->key.count && !roles[ROLE_BATCH] && roles[ROLE_LOADED_AT] &&
             name_has(roles[ROLE_LOADED_AT], "updated modified"))
        deliver(guess, DELIVERY_IN_PLACE, "its rows say when they were last changed");
    else
        deliver(guess, DELIVERY_APPEND, "nothing in it marks a correction, so none is tested");
    roles[ROLE_WEIGHT] = guess->delivery == DELIVERY_SIGNED ? roles[ROLE_WEIGHT] : NULL;
    roles[ROLE_DELETED] = guess->delivery <= DELIVERY_VERSIONS ? roles[ROLE_DELETED] : NULL;
    roles[ROLE_OP] = guess->delivery == DELIVERY_VERSIONS ? roles[ROLE_OP] : NULL;
}

struct arrival {
    int64_t order, event;
    size_t row;
};

static int by_order(const void *left, const void *right)
{
    const struct arrival *a = left, *b = right;
    return (a->order > b->order) - (a->order < b->order);
}

static bool read_order(const char *text, int64_t *out)
{
    char *end;
    if (instant_parse(text, out))
        return true;
    *out = strtoll(text, &end, 10);
    return end != text && !*end;
}

/* Only a key's first row can be late; the others are corrections and replays. */
static bool is_first_of_key(const struct guesser *guesser, size_t row, struct map *seen)
{
    struct buffer key = {0};
    size_t before = seen->count;
    LIST_EACH (name, &guesser->guess.key) {
        const char *text = sample_text(guesser->sample, row, *name);
        buffer_printf(&key, "%s\n", text ? text : "");
    }
    map_enter(guesser->arena, seen, buffer_text(&key), key.size, 1);
    buffer_free(&key);
    return seen->count > before || !guesser->guess.key.count;
}

static int64_t measure_lateness(const struct guesser *guesser)
{
    const char *const *roles = guesser->guess.roles, *ordering = NULL;
    for (enum role role = ROLE_LOADED_AT; role <= ROLE_BATCH && !ordering; role++)
        ordering = roles[role];
    struct arrival *arrivals = ARENA_ARRAY(guesser->arena, struct arrival, guesser->sample->rows.count + 1);
    size_t count = 0;
    for (size_t row = 0; row < guesser->sample->rows.count; row++) {
        const char *order = sample_text(guesser->sample, row, ordering),
                   *event = sample_text(guesser->sample, row, roles[ROLE_EVENT_TIME]);
        arrivals[count].row = row;
        if (order && event && read_order(order, &arrivals[count].order) &&
            instant_parse(event, &arrivals[count].event))
            count++;
    }
    qsort(arrivals, count, sizeof *arrivals, by_order);
    if (!count || arrivals[0].order == arrivals[count - 1].order)
        return UNBOUNDED;
    /* The first arrival may be a load of all history. After it, a row is held against its own batch too. */
    struct map seen = {0};
    int64_t newest = arrivals[0].event, lateness = 0;
    for (size_t i = 0, end = 0; i < count; i++) {
        for (; end < count && arrivals[end].order == arrivals[i].order; end++)
            newest = MAX_OF(newest, arrivals[end].event);
        if (is_first_of_key(guesser, arrivals[i].row, &seen) && arrivals[i].order != arrivals[0].order)
            lateness = MAX_OF(lateness, newest - arrivals[i].event);
    }
    return lateness;
}

struct source_guess guess_source(struct inventory *inventory, struct live_table *table)
{
    struct guesser guesser = {inventory->arena, table, &table->table, sample_of(inventory, table),
                              name_subject(inventory->arena, table->bare)};
    guess_roles(&guesser);
    bool is_log = take_declared_key(&guesser);
    if (!guesser.guess.key.count)
        guess_key_of_log(&guesser);
    guess_delivery(&guesser, is_log);
    settle_load_stamp(&guesser);
    guesser.guess.lateness = measure_lateness(&guesser);
    return guesser.guess;
}

int guess_feeds(const struct live_table *candidate, const struct table *result)
{
    const struct table *table = &candidate->table;
    int score = 0;
    size_t shared = 0;
    if (mentions_any(candidate->name, "progress watermark applied checkpoint migration position job_state"))
        return 0;
    LIST_EACH (column, &table->columns) {
        LIST_EACH (wanted, &result->columns)
            shared += text_same_name(column->name, wanted->name) ||
                      (strlen(column->name) > 3 && text_ends(wanted->name, column->name));
        score += guess_role(column) != ROLES;
    }
    /* A table with nothing but the result's columns is another copy of it. */
    if (table->is_view || table->columns.count < 2 ||
        (shared == table->columns.count && shared == result->columns.count && !table->primary_key.count))
        return 0;
    return shared ? score + 2 * (int)shared : score > 0;
}
