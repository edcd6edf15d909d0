#include "verifier/report/views/projects_report.h"

#include "common/base/text.h"

#include <stdlib.h>

static const struct {
    int gravity;
    enum tone tone;
} grades[] = {[EXIT_PASSED] = {0, TONE_GOOD},
              [EXIT_INCONCLUSIVE] = {1, TONE_DOUBT},
              [EXIT_FAILED] = {2, TONE_BAD},
              [EXIT_ERROR] = {3, TONE_DOUBT}};

int exit_gravity(enum exit_status status)
{
    return grades[status].gravity;
}

enum tone exit_tone(enum exit_status status)
{
    return grades[status].tone;
}

const char *verdict_in_capitals(const struct report *report)
{
    char *verdict = arena_text(report->arena, report->verdict);
    for (char *c = verdict; *c; c++)
        *c = (char)(*c - 'a' + 'A');
    return verdict;
}

static int gravest_first(const void *first, const void *second)
{
    const struct project_run *a = *(const struct project_run *const *)first,
                             *b = *(const struct project_run *const *)second;
    int order = grades[b->report.status].gravity - grades[a->report.status].gravity;
    return order ? order : (a > b) - (a < b);
}

static const char *with_place(struct arena *arena, const char *text, const struct project_run *part)
{
    return part->place ? arena_printf(arena, "%s (%s)", text, part->place) : text;
}

static void add_headline(struct report *report, const struct project_run *const *parts, size_t count)
{
    struct arena *arena = report->arena;
    size_t alike = 0;
    for (size_t i = 0; i < count; i++)
        alike += text_same(parts[i]->report.verdict, report->verdict);
    report_say(report, BLOCK_VERDICT, grades[report->status].tone, "%s: %zu of %zu projects",
               verdict_in_capitals(report), alike, count);
    struct block *table = report_table(report, BLOCK_TABLE, "project\tverdict");
    for (size_t i = 0; i < count; i++) {
        struct report_row *row = report_row(report, table);
        report_cell(report, row, TONE_PLAIN, with_place(arena, parts[i]->name, parts[i]));
        report_cell(report, row, grades[parts[i]->report.status].tone, parts[i]->report.verdict);
    }
}

static void add_part(struct report *report, const struct project_run *part)
{
    struct arena *arena = report->arena;
    size_t offset = report->blocks.count;
    LIST_EACH (each, &part->report.blocks) {
        struct block *block = arena_copy(arena, *each, sizeof **each);
        if (block->kind == BLOCK_VERDICT) {
            block->kind = BLOCK_HEADING;
            block->opens_part = true;
            block->text = with_place(arena, block->text, part);
        }
        LIST_ADD(arena, &report->blocks, block);
    }
    LIST_EACH (one, &part->report.cases) {
        /* Two projects may have a check of one name. */
        bool names_project = one == part->report.cases.items;
        const char *name = names_project ? one->name : arena_printf(arena, "%s: %s", part->name, one->name);
        LIST_ADD(arena, &report->cases,
                 (struct report_case){with_place(arena, name, part), one->outcome, one->message,
                                      offset + one->first_block, offset + one->end_block});
    }
}

void report_of_projects(struct report *report, struct arena *arena, const char *title,
                        const struct project_run *parts, size_t count)
{
    const struct project_run **order = ARENA_ARRAY(arena, const struct project_run *, count);
    for (size_t i = 0; i < count; i++)
        order[i] = &parts[i];
    qsort((void *)order, count, sizeof *order, gravest_first);
    const struct report *gravest = &order[0]->report;
    report_start(report, arena, title, gravest->verdict, gravest->status);
    if (gravest->status == EXIT_ERROR)
        json_put(report->json, "error", json_incref(json_object_get(gravest->json, "error")));
    json_t *projects = json_put(report->json, "projects", json_array());
    add_headline(report, order, count);
    for (size_t i = 0; i < count; i++) {
        json_push(projects, json_incref(parts[i].report.json)); /* in the order given */
        add_part(report, order[i]);
    }
}

void report_fragments(struct report *report, const struct strings *paths)
{
    json_put(report->json, "included", json_of_strings(paths));
    if (paths->count)
        report_say(report, BLOCK_PARAGRAPH, TONE_QUIET,
                   "Not counted as projects, since others include them: %s.",
                   strings_join(report->arena, paths, ", "));
}
