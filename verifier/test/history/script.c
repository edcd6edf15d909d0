#include "verifier/test/history/script.h"

#include <stdlib.h>

#define FORMAT_VERSION 1
#define MOST_REPEATS 10000
#define MOST_IN_BULK 1000000
#define LONGEST_SPREAD (36525 * DAY)

static const char *const action_names[] = {"", "run", "seed", "load", "sql", "repeat", "wait", NULL};
static const char *const row_names[] = {"any",    "same",   "sibling",  "highest", "lowest", "newest",
                                        "oldest", "latest", "earliest", "alone",   "edge",   NULL};
static const char *const value_names[] = {"any",   "same",     "new",     "other", "previous", "higher",
                                          "lower", "opposite", "nothing", "all",   "lone",     NULL};
static const char *const loop_names[] = {"time", "value",        "grouping",  "nullable", "column", "choice",
                                         "date", "nullable_key", "statement", "rank",     NULL};

static int parse_steps(const struct node *list, struct arena *arena, const char *date_parameter,
                       struct script_steps *out, struct error *err);

/* In the order of enum distance_kind, from BY_NOTHING on. */
static const char *const distance_names[] = {"nothing", "limit",       "all", "parent",
                                             "longest", "retry_limit", NULL};

enum distance_use { OF_A_CHANGE, OF_THE_CLOCK };

static int parse_distance(const struct node *node, const char *what, enum distance_use use,
                          struct script_step *step, struct error *err)
{
    if (!node || node_expect(node, NODE_TEXT, what, err) != 0)
        return node ? -1 : 0;
    char *unit;
    long amount = strtol(node->text, &unit, 10);
    size_t word = text_index(distance_names, node->text);
    if (word != NOT_FOUND && (use == OF_A_CHANGE || BY_NOTHING + word == BY_LONGEST)) {
        step->by = (enum distance_kind)(BY_NOTHING + word);
    } else if (amount > 0 && amount < 1000 && (text_same(unit, "mo") || text_same(unit, "y"))) {
        step->by = BY_MONTHS;
        step->distance = *unit == 'y' ? amount * 12 : amount;
    } else {
        step->by = BY_SPAN;
        return node_parse_duration(node, node->text, what, &step->distance, err);
    }
    return 0;
}

/* `wait: 3d`, `time: {for: 30d}` or `time: {until: month_start}`. */
static int parse_passing(const struct node *arguments, struct script_step *step, struct error *err)
{
    static const char *const keys[] = {"for", "until", NULL};
    const char *what = step->node->text;
    size_t until = LANDMARK_ANY;
    if (arguments && arguments->kind == NODE_TEXT)
        return parse_distance(arguments, what, OF_THE_CLOCK, step, err);
    if (node_expect_keys(arguments, what, keys, err) != 0 ||
        node_read_choice(arguments, "until", landmark_names, &until, err) != 0 ||
        parse_distance(node_get(arguments, "for"), "for", OF_THE_CLOCK, step, err) != 0)
        return -1;
    step->at = (enum landmark)until;
    if (step->at && step->by)
        return FAIL_AT(step->node, err, "Keep one of them.", "%s has both for and until", what);
    return 0;
}

static int parse_bulk(const struct node *arguments, struct script_step *step, struct error *err)
{
    struct bulk *bulk = &step->bulk;
    size_t times = 0;
    const char *apart = NULL;
    step->spread = node_get(arguments, "spread");
    if (node_read_count(arguments, "rows", 1, &bulk->count, err) != 0 ||
        node_read_count(arguments, "times", 1, &times, err) != 0 ||
        node_read_count(arguments, "per_run", 1, &bulk->per_run, err) != 0 ||
        node_expect(step->spread, NODE_LIST, "spread", err) != 0 ||
        node_read_text(arguments, "apart", &apart, err) != 0 ||
        (apart && node_parse_duration(step->node, apart, "apart", &bulk->apart, err) != 0))
        return -1;
    if (apart &&
        (!step->spread || (double)bulk->apart * (double)MAX_OF(bulk->count, times) > (double)LONGEST_SPREAD))
        return FAIL_AT(step->node, err, "Write insert: {rows: 60, spread: [seen_at], apart: 30m}.",
                       "apart needs spread, and all the changes must lie within 100 years");
    bool is_edit = hazard_in(step->hazard, UPDATE_HAZARDS);
    bool takes_rows =
        is_edit || hazard_in(step->hazard, ONLY(INSERT) | ONLY(DELETE) | ONLY(VOLUME) | ONLY(LATE));
    if (bulk->count && (times || !takes_rows || step->key))
        return FAIL_AT(
            step->node, err,
            "Write insert: {rows: 600}; a correction or a delete takes the rows that arrived last.",
            "rows goes with insert, late, correct, move and delete, and not with key or times");
    if (times && !is_edit)
        return FAIL_AT(step->node, err, "Write correct: {key: 1, times: 60}, or use repeat.",
                       "times goes with correct and move");
    if (bulk->count || step->hazard == HAZARD_VOLUME)
        bulk->kind = BULK_ROWS;
    if (times)
        *bulk = (struct bulk){BULK_TIMES, times, .apart = bulk->apart, .per_run = bulk->per_run};
    if (!bulk->kind && (bulk->per_run || step->spread))
        return FAIL_AT(step->node, err, "Add rows or times.",
                       "per_run and spread are for a step of many changes");
    if (bulk->count > MOST_IN_BULK || (bulk->kind && node_get(arguments, "hold")))
        return FAIL_AT(step->node, err, "Use several steps.",
                       "a step makes at most %d changes, and only one can be held back", MOST_IN_BULK);
    return 0;
}

static int parse_change(const struct node *arguments, struct script_step *step, struct error *err)
{
    static const char *const keys[] = {"source", "key",  "set",   "row",     "column", "value", "at", "by",
                                       "hold",   "rows", "times", "per_run", "spread", "apart", NULL};
    size_t row = 0, value = 0, at = 0, hold = 0;
    step->key = node_get(arguments, "key");
    step->set = node_get(arguments, "set");
    if (node_expect_keys(arguments, hazard_names[step->hazard], keys, err) != 0 ||
        node_expect(step->set, NODE_MAP, "set", err) != 0 ||
        node_read_text(arguments, "source", &step->source, err) != 0 ||
        node_read_text(arguments, "column", &step->column, err) != 0 ||
        node_read_choice(arguments, "row", row_names, &row, err) != 0 ||
        node_read_choice(arguments, "value", value_names, &value, err) != 0 ||
        node_read_choice(arguments, "at", landmark_names, &at, err) != 0 ||
        node_read_choice(arguments, "hold", hold_names, &hold, err) != 0 ||
        parse_bulk(arguments, step, err) != 0)
        return -1;
    step->row = (enum row_pick)row;
    step->value = (enum value_pick)value;
    step->at = (enum landmark)at;
    step->hold = (enum hold)hold;
    return parse_distance(node_get(arguments, "by"), "by", OF_A_CHANGE, step, err);
}

static int parse_replay(const struct node *arguments, struct script_step *step, struct error *err)
{
    static const char *const keys[] = {"source", "batch", NULL};
    const char *batch = "";
    if (node_expect_keys(arguments, hazard_names[step->hazard], keys, err) != 0 ||
        node_read_text(arguments, "source", &step->source, err) != 0 ||
        node_read_text(arguments, "batch", &batch, err) != 0)
        return -1;
    static const char *const ordinals[] = {"first", "second", NULL};
    if (!node_get(arguments, "batch"))
        return 0;
    if (text_same(batch, "last")) {
        step->which = BATCH_LAST;
        return 0;
    }
    if (text_index(ordinals, batch) != NOT_FOUND) {
        step->which = BATCH_OF_SOURCE;
        step->batch = text_index(ordinals, batch) + 1;
        return 0;
    }
    step->which = BATCH_NUMBERED;
    if (node_read_count(arguments, "batch", 1, &step->batch, err) == 0)
        return 0;
    error_hint(err, "Give first, last, or a number from 1 up.");
    return -1;
}

static int parse_point(const struct node *arguments, struct script_step *step, struct error *err)
{
    struct job_point *point = &step->point;
    size_t during = 0;
    if (node_read_count(arguments, "after", 1, &point->statement, err) != 0 ||
        node_read_count(arguments, "during", 1, &during, err) != 0 ||
        node_read_count(arguments, "commit", 1, &point->commit, err) != 0)
        return -1;
    if (point->commit && !during)
        return FAIL_AT(step->node, err, "Write crash: {during: 1, commit: 2}.",
                       "commit counts within a statement, and none is named");
    if (during)
        *point =
            (struct job_point){MOMENT_DURING, during, MAX_OF(point->commit, step->hazard == HAZARD_CRASH)};
    else if (point->statement)
        point->moment = MOMENT_AFTER;
    return 0;
}

static int parse_run(const struct node *arguments, const char *date_parameter, struct script_step *step,
                     struct error *err)
{
    const char *date_key = date_parameter ? date_parameter : "ds";
    const char *const run_keys[] = {"ds", date_key, NULL},
                      *const overlap_keys[] = {"ds", date_key, "after", "during", NULL},
                      *const crash_keys[] = {"ds", date_key, "after", "during", "commit", NULL};
    const char *const *keys = run_keys;
    if (step->hazard == HAZARD_OVERLAP)
        keys = overlap_keys;
    if (step->hazard == HAZARD_CRASH)
        keys = crash_keys;
    if (node_expect_keys(arguments, step->node->text, keys, err) != 0 ||
        node_read_text(arguments, "ds", &step->text, err) != 0 ||
        node_read_text(arguments, date_key, &step->text, err) != 0 || parse_point(arguments, step, err) != 0)
        return -1;
    return node_expect_date(arguments, step->text, "the run date", err);
}

static int parse_repeat(const struct node *arguments, struct arena *arena, const char *date_parameter,
                        struct script_step *step, struct error *err)
{
    static const char *const keys[] = {"times", "each", "steps", NULL};
    size_t each = EACH_TIME;
    if (node_expect_keys(arguments, "repeat", keys, err) != 0 ||
        node_read_count(arguments, "times", 1, &step->times, err) != 0 ||
        node_read_choice(arguments, "each", loop_names, &each, err) != 0)
        return -1;
    step->each = (enum loop)each;
    if (!node_get(arguments, "steps") || (each == EACH_TIME && !step->times) || step->times > MOST_REPEATS)
        return FAIL_AT(step->node, err, "Write repeat: {times: 3, steps: [delete, run]}.",
                       "repeat needs steps, and each or from 1 to %d times", MOST_REPEATS);
    return parse_steps(node_get(arguments, "steps"), arena, date_parameter, &step->body, err);
}

static int parse_arguments(const struct node *arguments, struct arena *arena, const char *date_parameter,
                           struct script_step *step, struct error *err)
{
    static const char *const load_keys[] = {"source", "file", NULL};
    switch (step->action) {
    case ACTION_RUN:
        return parse_run(arguments, date_parameter, step, err);
    case ACTION_SEED:
        step->set = arguments;
        return node_expect(arguments, NODE_MAP, "seed", err);
    case ACTION_LOAD:
        if (node_expect_keys(arguments, "load", load_keys, err) != 0 ||
            node_read_text(arguments, "source", &step->source, err) != 0 ||
            node_read_text(arguments, "file", &step->text, err) != 0)
            return -1;
        return step->text ? 0
                          : FAIL_AT(step->node, err, "Write load: {source: NAME, file: snapshot.csv}.",
                                    "load has no file");
    case ACTION_SQL:
        step->text = arguments ? arguments->text : NULL;
        return arguments ? node_expect(arguments, NODE_TEXT, "sql", err)
                         : FAIL_AT(step->node, err, "Write sql: UPDATE ….", "sql has no statement");
    case ACTION_REPEAT:
        return parse_repeat(arguments, arena, date_parameter, step, err);
    case ACTION_WAIT:
        return parse_passing(arguments, step, err);
    default:
        if (hazard_in(step->hazard, JOB_HAZARDS))
            return parse_run(arguments, date_parameter, step, err);
        if (hazard_in(step->hazard, CLOCK_HAZARDS))
            return parse_passing(arguments, step, err);
        return step->hazard == HAZARD_REPLAY || step->hazard == HAZARD_RESNAPSHOT
                   ? parse_replay(arguments, step, err)
                   : parse_change(arguments, step, err);
    }
}

static int parse_step(const struct node *node, struct arena *arena, const char *date_parameter,
                      struct script_step *step, struct error *err)
{
    const char *names[HAZARDS + COUNT_OF(action_names)];
    size_t index;
    memcpy((void *)names, (const void *)hazard_names, HAZARDS * sizeof *names);
    memcpy((void *)(names + HAZARDS), (const void *)(action_names + 1),
           (COUNT_OF(action_names) - 1) * sizeof *names);
    if (node->kind == NODE_LIST || (node->kind == NODE_MAP && node->count != 1))
        return FAIL_AT(node, err,
                       "Write `- run`, or `- correct: {…}` with its settings indented or in braces.",
                       "a step is one word, or one word with its settings");
    const struct node *word = node, *arguments = NULL;
    if (node->kind == NODE_MAP) {
        word = node->items[0].key;
        arguments = node->items[0].value;
    }
    if (node_choose(word, word->text, "a step", names, &index, err) != 0)
        return -1;
    *step = (struct script_step){
        .node = word, .hazard = (enum hazard)MIN_OF(index, NO_HAZARD), .sets_one_column = true};
    if (index >= HAZARDS)
        step->action = (enum action)(index - HAZARDS + 1);
    return parse_arguments(node_is_null(arguments) ? NULL : arguments, arena, date_parameter, step, err);
}

static int parse_steps(const struct node *list, struct arena *arena, const char *date_parameter,
                       struct script_steps *out, struct error *err)
{
    if (node_expect(list, NODE_LIST, "steps", err) != 0)
        return -1;
    LIST_EACH (entry, list) {
        struct script_step step;
        if (parse_step(entry->value, arena, date_parameter, &step, err) != 0)
            return -1;
        LIST_ADD(arena, out, step);
    }
    return 0;
}

/* Every release has named them so, as in "lost change after crash". */
static bool is_name_of_finding(const char *name)
{
    for (enum cause cause = 0; cause < CAUSES; cause++)
        if (text_starts(name, cause_names[cause]) &&
            text_starts(name + strlen(cause_names[cause]), " after "))
            return true;
    return false;
}

int script_parse(const struct node *root, const char *date_parameter, struct arena *arena, struct script *out,
                 struct error *err)
{
    static const char *const keys[] = {"version",  "name",   "steps",     "send",
                                       "recorded", "hazard", "essential", NULL};
    static const char *const sendings[] = {"rows", "statements", NULL};
    size_t sending = 0, hazard = NO_HAZARD;
    *out = (struct script){.origin = SCRIPT_USER, .name = root->file, .path = root->file};
    if (node_expect_version(root, "a scenario", FORMAT_VERSION, err) != 0)
        return -1;
    if (node_get(root, "sources"))
        return FAIL_AT(root, err, "Name a project file with -f.", "this is a project file, not a scenario");
    if (node_expect_keys(root, "a scenario", keys, err) != 0 ||
        node_read_text(root, "name", &out->name, err) != 0 ||
        node_read_choice(root, "send", sendings, &sending, err) != 0 ||
        node_read_text(root, "recorded", &out->recorded, err) != 0 ||
        node_expect_date(node_get(root, "recorded"), out->recorded, "recorded", err) != 0 ||
        node_read_flag(root, "essential", &out->essential, err) != 0)
        return -1;
    const struct node *named = node_find(root, "hazard");
    if (named && node_choose(named, named->text, "hazard", hazard_names, &hazard, err) != 0)
        return -1;
    out->is_saved = is_name_of_finding(out->name);
    out->sending = (enum sending)sending;
    out->hazard = (enum hazard)hazard;
    const struct node *steps = node_get(root, "steps");
    if (!steps || (steps->kind == NODE_LIST && !steps->count))
        return FAIL_AT(root, err, "List them under steps, as in steps: [run, correct, run].",
                       "the scenario has no steps");
    return parse_steps(steps, arena, date_parameter, &out->steps, err);
}

bool loop_fields(enum loop loop, enum field_set *out)
{
    static const enum field_set sets[] = {[EACH_VALUE] = FIELDS_VALUE,
                                          [EACH_GROUPING] = FIELDS_GROUPING,
                                          [EACH_NULLABLE] = FIELDS_NULLABLE,
                                          [EACH_COLUMN] = FIELDS_ANY,
                                          [EACH_CHOICE] = FIELDS_CHOICE,
                                          [EACH_DATE] = FIELDS_DATE,
                                          [EACH_NULLABLE_KEY] = FIELDS_NULLABLE_KEY};
    if (loop == EACH_TIME || loop >= COUNT_OF(sets))
        return false;
    *out = sets[loop];
    return true;
}

hazard_set script_named_hazards(const struct script_steps *steps)
{
    hazard_set named = 0;
    LIST_EACH (step, steps) {
        if (step->action == ACTION_HAZARD)
            named |= HAZARD_BIT(step->hazard);
        named |= hazards_of_hold(step->hold);
        if (step->bulk.kind)
            named |= ONLY(VOLUME);
        named |= script_named_hazards(&step->body);
    }
    return named;
}
