#include "verifier/report/views/result_parts.h"

#include "common/base/memory.h"
#include "verifier/report/views/projects_report.h"

static void add_part_json(struct report *report, const char *name, const struct report *part)
{
    json_t *results = json_object_get(report->json, "results");
    json_t *entry =
        json_push(results ? results : json_put(report->json, "results", json_array()), json_object());
    json_put(entry, "name", json_of_text(name));
    if (json_object_update_missing(entry, part->json) != 0)
        memory_exhausted();
    json_t *error = json_object_get(part->json, "error");
    if (error && report->status == EXIT_ERROR && !json_object_get(report->json, "error"))
        json_put(report->json, "error", json_incref(error));
}

void report_add_part(struct report *report, const char *name, const struct report *part,
                     enum part_showing showing)
{
    struct arena *arena = report->arena;
    size_t offset = report->blocks.count;
    add_part_json(report, name, part);
    for (size_t i = 0; showing == PART_TOLD && i < part->blocks.count; i++) {
        struct block *block = arena_copy(arena, part->blocks.items[i], sizeof *block);
        if (block->kind == BLOCK_VERDICT) {
            block->kind = BLOCK_HEADING;
            if (!strstr(block->text, name))
                block->text = arena_printf(arena, "%s in %s", block->text, name);
        }
        LIST_ADD(arena, &report->blocks, block);
    }
    LIST_EACH (one, &part->cases) {
        struct report_case copy = *one;
        if (!text_starts(one->name, arena_printf(arena, "%s equals ", name)))
            copy.name = arena_printf(arena, "%s: %s", name, one->name);
        copy.first_block = MIN_OF(offset + one->first_block, report->blocks.count);
        copy.end_block = MIN_OF(offset + one->end_block, report->blocks.count);
        LIST_ADD(arena, &report->cases, copy);
    }
}

void report_sum_parts(struct report *report, const char *field)
{
    const json_t *results = json_object_get(report->json, "results");
    json_t *sums = NULL;
    for (size_t i = 0; i < json_array_size(results); i++) {
        json_t *counts = json_object_get(json_array_get(results, i), field);
        for (void *at = json_object_iter(counts); at; at = json_object_iter_next(counts, at)) {
            const char *name = json_object_iter_key(at);
            if (!sums)
                sums = json_put(report->json, field, json_object());
            json_int_t sum = json_integer_value(json_object_get(sums, name)) +
                             json_integer_value(json_object_iter_value(at));
            json_put(sums, name, json_of_known(sum));
        }
    }
}

void report_of_parts(struct report *report, struct arena *arena, const char *title,
                     struct named_report *parts, size_t count)
{
    const struct named_report *gravest = parts, *wrong = NULL;
    size_t alike = 0;
    for (const struct named_report *part = parts; part < parts + count; part++) {
        if (exit_gravity(part->report.status) > exit_gravity(gravest->report.status))
            gravest = part;
        if (!wrong && part->report.status == EXIT_FAILED)
            wrong = part;
    }
    for (size_t i = 0; i < count; i++)
        alike += parts[i].report.status == gravest->report.status;
    report_start(report, arena, title, gravest->report.verdict, gravest->report.status);
    json_put(report->json, "first_wrong", json_of_text(wrong ? wrong->name : NULL));
    const char *first_wrong = wrong ? arena_printf(arena, "; the first wrong one is %s", wrong->name) : "";
    report_say(report, BLOCK_VERDICT, exit_tone(report->status), "%s: %zu of %s%s",
               verdict_in_capitals(report), alike, text_counted(arena, count, "result"), first_wrong);
    struct block *table = report_table(report, BLOCK_TABLE, "result\tverdict");
    for (struct named_report *part = parts; part < parts + count; part++) {
        struct report_row *row = report_row(report, table);
        report_cell(report, row, TONE_PLAIN, part->name);
        report_cell(report, row, exit_tone(part->report.status), part->report.verdict);
        report_add_part(report, part->name, &part->report, PART_TOLD);
        report_free(&part->report);
    }
}
