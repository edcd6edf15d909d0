#include "verifier/report/views/status_report.h"

#include "common/os/file.h"
#include "common/values/datetime.h"
#include "verifier/project/databases.h"
#include "verifier/report/views/ledger_report.h"
#include "verifier/report/views/projects_report.h"

#include <stdlib.h>

static const struct {
    const char *verdict; /* as `gate` gives it */
    const char *gate, *tally;
    enum tone tone;
    enum case_outcome outcome;
} grades[] = {[EXIT_PASSED] = {"pass", "open", "open", TONE_GOOD, CASE_PASSED},
              [EXIT_FAILED] = {"fail", "FAILING", "failing", TONE_BAD, CASE_FAILED},
              [EXIT_ERROR] = {"error", "ERROR", "unreadable", TONE_BAD, CASE_ERROR},
              [EXIT_INCONCLUSIVE] = {"inconclusive", "closed", "short of evidence", TONE_DOUBT, CASE_ERROR}};

static enum exit_status status_of(const struct project_status *one)
{
    return one->trouble ? EXIT_ERROR : (enum exit_status)one->standing.gate.outcome;
}

static const char *name_of(const struct project_status *one)
{
    return one->project.name ? one->project.name : one->path;
}

static const char *test_verdict(const struct last_run *run)
{
    return grades[run->outcome].verdict;
}

static const char *shadow_verdict(const struct last_run *run)
{
    if (run->outcome == VERDICT_CLEAN)
        return "equal";
    return run->differs ? "different" : grades[run->outcome].verdict;
}

static const char *next_step(struct arena *arena, const struct project_status *one)
{
    if (!one->trouble)
        return one->standing.next_step;
    return arena_printf(arena, "%s.%s%s", one->trouble->message, *one->trouble->hint ? " " : "",
                        one->trouble->hint);
}

static json_t *json_of_last(struct arena *arena, const struct last_run *run, const char *verdict)
{
    json_t *object = json_object();
    json_put(object, "verdict", json_of_text(verdict));
    json_put(object, "at", json_of_text(instant_text(arena, run->at)));
    json_put(object, "current", json_boolean(run->is_current));
    return object;
}

static void put_last_runs(json_t *object, struct arena *arena, const struct standing *standing)
{
    const struct last_run *test = &standing->test, *shadow = &standing->shadow;
    if (test->exists) {
        json_t *last = json_put(object, "last_test", json_of_last(arena, test, test_verdict(test)));
        json_put(last, "partial", json_boolean(test->is_partial));
    }
    if (shadow->exists) {
        json_t *last = json_put(object, "last_shadow", json_of_last(arena, shadow, shadow_verdict(shadow)));
        json_put(last, "wrong_keys", json_of_known(shadow->wrong_keys));
        json_put(last, "first_wrong", json_of_text(shadow->first_wrong));
    }
    json_put(object, "rotates", json_boolean(standing->rotates));
    if (standing->gate.oldest_comparison != NOT_KNOWN)
        json_put(object, "oldest_comparison",
                 json_of_text(instant_text(arena, standing->gate.oldest_comparison)));
}

static json_t *json_of_project(struct arena *arena, const struct project_status *one)
{
    static const char *const unknowns[] = {"last_test",         "last_shadow", "rotates",
                                           "oldest_comparison", "clean_runs",  "days"};
    const struct gate *gate = &one->standing.gate;
    json_t *object = json_object();
    json_put(object, "project", json_of_text(name_of(one)));
    json_put(object, "path", json_of_text(one->path));
    json_put(object, "owner", json_of_text(one->project.owner));
    json_put(object, "verdict", json_of_text(grades[status_of(one)].verdict));
    for (size_t i = 0; i < COUNT_OF(unknowns); i++)
        json_put(object, unknowns[i], json_null());
    json_t *unmet = json_put(object, "unmet", json_array());
    json_put(object, "next", json_of_text(next_step(arena, one)));
    if (one->trouble) {
        report_put_error(&(struct report){.json = object}, one->trouble->message, one->trouble->detail,
                         one->trouble->hint);
        return object;
    }
    put_last_runs(object, arena, &one->standing);
    json_put(object, "clean_runs", json_of_count(gate->clean_runs));
    json_put(object, "days", json_real((double)gate->span / DAY));
    LIST_EACH (condition, &gate->conditions)
        if (condition->status != CONDITION_MET)
            json_push(unmet, json_of_text(condition->name));
    return object;
}

/* "5h ago", short enough for a column. */
static const char *age_words(struct arena *arena, int64_t now, int64_t at)
{
    int64_t age = now - at;
    if (age < -HOUR)
        return arena_printf(arena, "dated %s", date_text(arena, at));
    if (age < MINUTE)
        return "just now";
    if (age < HOUR)
        return arena_printf(arena, "%lldm ago", (long long)(age / MINUTE));
    if (age < 2 * DAY)
        return arena_printf(arena, "%lldh ago", (long long)(age / HOUR));
    return arena_printf(arena, "%lldd ago", (long long)(age / DAY));
}

/* A pass that the gate does not count must not look like one that it does. */
static void add_last_run(struct report *report, struct report_row *row, const struct standing *standing,
                         const struct last_run *run, const char *verdict)
{
    const char *caveat = "";
    if (!run->exists) {
        report_cell(report, row, TONE_QUIET, "never");
        return;
    }
    if (!run->is_current)
        caveat = " (outdated)";
    else if (run->is_partial && run->outcome == VERDICT_CLEAN)
        caveat = " (partial)";
    report_cell(report, row, *caveat ? TONE_DOUBT : grades[run->outcome].tone,
                arena_printf(report->arena, "%s %s%s", verdict,
                             age_words(report->arena, standing->now, run->at), caveat));
}

static const char *days_words(struct arena *arena, const struct gate *gate)
{
    size_t days = (size_t)(gate->span / DAY), wanted = gate->project->gate.days;
    return days < wanted ? arena_printf(arena, "%zu of %zu", days, wanted) : text_count(arena, days);
}

static const char *oldest_words(struct arena *arena, const struct standing *standing)
{
    if (!standing->rotates)
        return NULL;
    if (standing->gate.oldest_comparison == NOT_KNOWN)
        return "some never";
    return age_words(arena, standing->now, standing->gate.oldest_comparison);
}

/* Where it is, and its name too if that is not its folder's. */
static const char *title_of(struct arena *arena, const struct project_status *one)
{
    bool has_usual_name = text_same(path_name(one->path), PROJECT_FILE);
    const char *place = has_usual_name ? path_folder(arena, one->path) : one->path, *name = one->project.name;
    if (!name || text_same(path_name(place), name))
        return place;
    return text_same(place, ".") ? name : arena_printf(arena, "%s (%s)", name, place);
}

static const char *subtitle_of(struct arena *arena, const struct project_status *one)
{
    struct strings databases = one->standing.shadow.databases;
    if (!databases.count)
        databases = project_databases(&one->project, arena);
    return databases.count ? strings_join(arena, &databases, " and ") : NULL;
}

static void add_evidence(struct report *report, struct report_row *row, const struct project_status *one,
                         bool shows_oldest)
{
    struct arena *arena = report->arena;
    const struct standing *standing = &one->standing;
    add_last_run(report, row, standing, &standing->test, test_verdict(&standing->test));
    add_last_run(report, row, standing, &standing->shadow, shadow_verdict(&standing->shadow));
    report_number(report, row, TONE_PLAIN, days_words(arena, &standing->gate));
    if (shows_oldest)
        report_cell(report, row, TONE_PLAIN, oldest_words(arena, standing));
    row->subtitle = subtitle_of(arena, one);
    row->timeline = timeline_of_runs(arena, &standing->gate.shadow_runs);
}

static void add_line(struct report *report, struct block *board, const struct project_status *one,
                     bool shows_oldest)
{
    struct arena *arena = report->arena;
    struct report_row *row = report_row(report, board);
    const char *title = title_of(arena, one), *step = next_step(arena, one);
    enum exit_status status = status_of(one);
    report_cell(report, row, TONE_PLAIN, title);
    report_cell(report, row, grades[status].tone, grades[status].gate);
    report_cell(report, row, TONE_PLAIN, one->project.owner);
    if (!one->trouble)
        add_evidence(report, row, one, shows_oldest);
    while (row->count + 1 < board->items[0]->count)
        report_cell(report, row, TONE_PLAIN, NULL);
    report_cell(report, row, TONE_PLAIN, step);
    LIST_ADD(arena, &report->cases, (struct report_case){title, grades[status].outcome, step});
}

static bool is_wrong_live(const struct project_status *one)
{
    return one->standing.shadow.is_current && one->standing.shadow.outcome == VERDICT_WRONG;
}

static int worst_first(const void *first, const void *second)
{
    const struct project_status *a = *(const struct project_status *const *)first,
                                *b = *(const struct project_status *const *)second;
    int order = exit_gravity(status_of(b)) - exit_gravity(status_of(a));
    if (!order)
        order = is_wrong_live(b) - is_wrong_live(a);
    return order ? order : (a > b) - (a < b);
}

static void add_headline(struct report *report, const struct project_status *const *order, size_t count)
{
    struct arena *arena = report->arena;
    struct strings tallies = {0};
    for (size_t start = 0, end = 0; start < count; start = end) {
        enum exit_status status = status_of(order[start]);
        while (end < count && status_of(order[end]) == status)
            end++;
        LIST_ADD(arena, &tallies, arena_printf(arena, "%zu %s", end - start, grades[status].tally));
    }
    report_say(report, BLOCK_VERDICT, grades[report->status].tone, "%s: %s",
               text_counted(arena, count, "project"), strings_join(arena, &tallies, ", "));
}

void report_of_status(struct report *report, struct arena *arena, const struct project_status *projects,
                      size_t count)
{
    const struct project_status **order = ARENA_ARRAY(arena, const struct project_status *, count);
    bool shows_oldest = false;
    for (size_t i = 0; i < count; i++) {
        order[i] = &projects[i];
        shows_oldest |= projects[i].standing.rotates;
    }
    qsort((void *)order, count, sizeof *order, worst_first);
    const struct project_status *worst = order[0];
    report_start(report, arena, "lockstep status", grades[status_of(worst)].verdict, status_of(worst));
    if (worst->trouble)
        report_put_error(report, worst->trouble->message, worst->trouble->detail, worst->trouble->hint);
    add_headline(report, order, count);
    json_t *list = json_put(report->json, "projects", json_array());
    struct block *board = report_table(
        report, BLOCK_BOARD,
        arena_printf(arena, "project\tgate\towner\tlast test\tlast shadow run\tclean days%s\tnext",
                     shows_oldest ? "\toldest comparison" : ""));
    for (size_t i = 0; i < count; i++) {
        json_push(list, json_of_project(arena, &projects[i]));
        add_line(report, board, order[i], shows_oldest);
    }
}
