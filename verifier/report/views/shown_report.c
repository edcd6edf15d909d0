#include "verifier/report/views/shown_report.h"

/* The JSON has them all. */
#define MOST_ROWS ((size_t)40)
#define MOST_PLACES_NAMED ((size_t)5)

static json_t *push_place(json_t *list, const char *file, size_t line, const char *text)
{
    json_t *entry = json_push(list, json_object());
    json_put(entry, "file", json_of_text(file));
    json_put(entry, "line", json_of_count(line));
    json_put(entry, "text", json_of_text(text));
    return entry;
}

static void put_reach(json_t *object, const struct reach *reach)
{
    json_put(object, "goals", json_of_count(reach->goals));
    json_put(object, "reached", json_of_count(reach->goals - reach->unreached.count));
    json_t *unreached = json_put(object, "unreached", json_array());
    LIST_EACH (each, &reach->unreached) {
        json_t *entry = push_place(unreached, each->point->file, each->point->line, each->point->text);
        json_put(entry, "needs", json_of_text(goal_name(each->point, each->goal)));
    }
    json_t *unwatched = json_put(object, "unwatched", json_array());
    LIST_EACH (place, &reach->unwatched)
        push_place(unwatched, place->file, place->line, place->text);
    json_put(object, "gap", json_of_text(reach->gap));
}

static void put_strength(json_t *object, const struct strength *strength)
{
    json_put(object, "mutants", json_of_count(strength->mutants));
    json_put(object, "caught", json_of_count(strength->mutants - strength->survivors.count));
    json_t *survivors = json_put(object, "survivors", json_array());
    LIST_EACH (survivor, &strength->survivors) {
        json_t *entry = push_place(survivors, survivor->file, survivor->line, survivor->text);
        json_put(entry, "change", json_of_text(survivor->change));
        json_put(entry, "cut_short", json_boolean(survivor->was_cut_short));
    }
    json_put(object, "invalid", json_of_count(strength->invalid));
    json_put(object, "untried", json_of_count(strength->untried));
    json_put(object, "gap", json_of_text(strength->gap));
}

static void add_row(struct report *report, struct block *table, const char *file, size_t line,
                    const char *text, const char *remark)
{
    struct report_row *row = report_row(report, table);
    report_cell(report, row, TONE_QUIET, arena_printf(report->arena, "%s:%zu", file, line));
    report_cell(report, row, TONE_DOUBT, remark);
    report_cell(report, row, TONE_PLAIN, text);
}

static void say_how_many_more(struct report *report, size_t more)
{
    if (more)
        report_say(report, BLOCK_PARAGRAPH, TONE_QUIET, "And %s more; --format json lists them all.",
                   text_count(report->arena, more));
}

/* A row for each point, with all that it lacks. */
static void add_unreached(struct report *report, const struct reach *reach)
{
    struct block *table = report_table(report, BLOCK_TABLE, "where\tnever seen\tSQL");
    size_t next = 0;
    for (size_t rows = 0; rows < MOST_ROWS && next < reach->unreached.count; rows++) {
        const struct watch_point *point = reach->unreached.items[next].point;
        struct strings needs = {0};
        for (; next < reach->unreached.count && reach->unreached.items[next].point == point; next++)
            LIST_ADD(report->arena, &needs, goal_name(point, reach->unreached.items[next].goal));
        add_row(report, table, point->file, point->line, point->text,
                strings_join(report->arena, &needs, ", "));
    }
    say_how_many_more(report, reach->unreached.count - next);
}

static void add_unwatched(struct report *report, const struct unwatched_places *places)
{
    struct strings named = {0};
    LIST_EACH (place, places)
        strings_add_once(report->arena, &named,
                         arena_printf(report->arena, "%s:%zu", place->file, place->line));
    bool has_more = named.count > MOST_PLACES_NAMED;
    named.count = MIN_OF(named.count, MOST_PLACES_NAMED);
    report_say(report, BLOCK_PARAGRAPH, TONE_DOUBT,
               "Not counted: %s in the SQL that could not be watched, at %s%s.",
               text_counted(report->arena, places->count, "place"), strings_join(report->arena, &named, ", "),
               has_more ? " and elsewhere" : "");
}

static void add_reach(struct report *report, const struct reach *reach)
{
    struct arena *arena = report->arena;
    if (!reach->goals) {
        report_say(report, BLOCK_PARAGRAPH, TONE_QUIET, "Reach was not measured: %s.", reach->gap);
        return;
    }
    report_say(report, BLOCK_HEADING, TONE_PLAIN, "Reached %s of %s in the SQL",
               text_count(arena, reach->goals - reach->unreached.count),
               text_counted(arena, reach->goals, "goal"));
    if (reach->gap)
        report_say(report, BLOCK_PARAGRAPH, TONE_DOUBT, "Mind that %s.", reach->gap);
    if (reach->unreached.count) {
        report_say(
            report, BLOCK_PARAGRAPH, TONE_PLAIN,
            "A bug that needs one of these may have gone unseen. If it can happen, add a seed row or a "
            "scenario that brings it about.");
        add_unreached(report, reach);
    }
    if (reach->unwatched.count)
        add_unwatched(report, &reach->unwatched);
}

static void add_survivors(struct report *report, const struct strength *strength)
{
    size_t shown = MIN_OF(strength->survivors.count, MOST_ROWS);
    report_say(
        report, BLOCK_PARAGRAPH, TONE_PLAIN,
        "With any one of these changes, the job still passed. Either it changes no result, or the test "
        "would miss such a bug.");
    struct block *table = report_table(report, BLOCK_TABLE, "where\tchange\tSQL");
    for (const struct survivor *each = strength->survivors.items; each < strength->survivors.items + shown;
         each++)
        add_row(report, table, each->file, each->line, each->text,
                each->was_cut_short
                    ? arena_printf(report->arena, "%s (not every history played)", each->change)
                    : each->change);
    say_how_many_more(report, strength->survivors.count - shown);
}

static void add_strength(struct report *report, const struct strength *strength)
{
    struct arena *arena = report->arena;
    if (!strength->mutants) {
        report_say(report, BLOCK_PARAGRAPH, TONE_DOUBT, "Strength was not measured: %s.", strength->gap);
        return;
    }
    report_say(report, BLOCK_HEADING, TONE_PLAIN, "Caught %s of %s made on purpose",
               text_count(arena, strength->mutants - strength->survivors.count),
               text_counted(arena, strength->mutants, "fault"));
    if (strength->gap)
        report_say(report, BLOCK_PARAGRAPH, TONE_DOUBT, "Mind that %s.", strength->gap);
    if (strength->survivors.count)
        add_survivors(report, strength);
    if (strength->invalid)
        report_say(report, BLOCK_PARAGRAPH, TONE_QUIET,
                   "Not counted: %s with which the job could not run on the seed.",
                   text_counted(arena, strength->invalid, "change"));
    if (strength->untried)
        report_say(report, BLOCK_PARAGRAPH, TONE_DOUBT, "Not tried: %s, for lack of time.",
                   text_counted(arena, strength->untried, "more change"));
}

void report_what_was_shown(struct report *report, const struct test_result *result)
{
    put_reach(json_put(report->json, "reach", json_object()), &result->reach);
    /* A failure cuts the search short, and is the news. */
    if (result->verdict != TEST_FAIL && !result->named_scenarios)
        add_reach(report, &result->reach);
    if (!result->strength.was_asked)
        return;
    put_strength(json_put(report->json, "strength", json_object()), &result->strength);
    add_strength(report, &result->strength);
}
