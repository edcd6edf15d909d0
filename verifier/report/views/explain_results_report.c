/* `lockstep explain` on several results: a line for each, and then in full those with a fault of their own.
 */
#include "verifier/report/views/diff_report.h"
#include "verifier/report/views/explain_report.h"

#define CAUSES_IN_A_LINE ((size_t)3)

static const char *name_of(const struct explanation *explanation)
{
    return explanation->project->result.name;
}

static uint64_t count_inherited(const struct explanation *explanation)
{
    uint64_t keys = 0;
    LIST_EACH (key, &explanation->wrong.keys)
        keys += (*key)->is_inherited;
    return keys;
}

static bool has_own_fault(const struct explanation *explanation)
{
    uint64_t inherited = count_inherited(explanation);
    return !explanation->diff.equal &&
           (!inherited || inherited < diff_wrong_keys(&explanation->diff) ||
            explanation->diff.only[INCREMENTAL].count || explanation->diff.only[REBUILD].count);
}

static const char *causes_in_a_line(struct arena *arena, const struct explanation *explanation)
{
    struct strings parts = {0};
    size_t count = explanation->diagnoses.count;
    if (!diff_wrong_keys(&explanation->diff))
        return explanation->diff.equal ? NULL : "the columns are not the same";
    if (count == 1 && !explanation->unexplained)
        return diagnosis_headline(arena, explanation->diagnoses.items[0]);
    for (size_t i = 0; i < MIN_OF(count, CAUSES_IN_A_LINE); i++) {
        const struct diagnosis *diagnosis = explanation->diagnoses.items[i];
        LIST_ADD(arena, &parts,
                 arena_printf(arena, "%s (%s)", diagnosis_headline(arena, diagnosis),
                              text_count(arena, diagnosis->keys.count)));
    }
    if (count > CAUSES_IN_A_LINE)
        LIST_ADD(arena, &parts, text_counted(arena, count - CAUSES_IN_A_LINE, "more cause"));
    if (explanation->unexplained)
        LIST_ADD(arena, &parts,
                 arena_printf(arena, "unexplained (%s)", text_count(arena, explanation->unexplained)));
    return strings_join(arena, &parts, "; ");
}

static const struct explanation *first_wrong_of(const struct explanations *explanations)
{
    LIST_EACH (each, explanations)
        if (!(*each)->diff.equal)
            return *each;
    return NULL;
}

static const char *verdict_of(struct arena *arena, const struct explanations *explanations)
{
    const struct explanation *first = first_wrong_of(explanations);
    uint64_t wrong = 0, left_out = 0;
    LIST_EACH (each, explanations) {
        wrong += !(*each)->diff.equal;
        left_out += (*each)->left_out;
    }
    const char *all = explanations->count == 1 ? name_of(explanations->items[0])
                                               : text_counted(arena, explanations->count, "result");
    if (!first && left_out)
        return arena_printf(arena, "EQUAL: %s, but for %s left out", all,
                            text_counted(arena, left_out, "key"));
    if (!first)
        return arena_printf(arena, "EQUAL: %s", all);
    if (wrong == 1)
        return arena_printf(arena, "DIFFERENT: %s: %s", name_of(first), causes_in_a_line(arena, first));
    return arena_printf(arena, "DIFFERENT: %s of %s, and first %s: %s", text_count(arena, wrong), all,
                        name_of(first), causes_in_a_line(arena, first));
}

static void add_overview(struct report *report, const struct explanations *explanations)
{
    struct arena *arena = report->arena;
    struct block *table = report_table(report, BLOCK_TABLE, "result\tverdict\tkeys that differ\twhy");
    LIST_EACH (each, explanations) {
        const struct diff_result *result = &(*each)->diff;
        struct report_row *row = report_row(report, table);
        report_cell(report, row, TONE_PLAIN, name_of(*each));
        if (result->equal)
            report_cell(report, row, TONE_GOOD, "equal");
        else
            report_cell(report, row, TONE_BAD, "different");
        report_number(report, row, TONE_PLAIN, text_count(arena, diff_wrong_keys(result)));
        report_cell(report, row, has_own_fault(*each) ? TONE_PLAIN : TONE_QUIET,
                    causes_in_a_line(arena, *each));
    }
    if (explanations->not_compared.count)
        report_say(report, BLOCK_PARAGRAPH, TONE_DOUBT,
                   "Time ran out before %s could be compared. Allow more with --timeout.",
                   strings_join(arena, &explanations->not_compared, ", "));
    if (explanations->wrong_upstream.count)
        report_say(report, BLOCK_PARAGRAPH, TONE_DOUBT,
                   "Different upstream: %s. Leave out --result to start there.",
                   strings_join(arena, &explanations->wrong_upstream, ", "));
}

static void add_section(struct report *report, const struct report *part, const char *name)
{
    LIST_EACH (each, &part->blocks) {
        struct block *block = *each;
        if (block->kind == BLOCK_VERDICT) {
            report_say(report, BLOCK_HEADING, TONE_PLAIN, "%s", name);
            block->kind = BLOCK_PARAGRAPH;
        } else if (block->kind == BLOCK_HEADING) {
            block->text =
                arena_printf(report->arena, "%s: %c%s", name, to_lower(*block->text), block->text + 1);
        }
        LIST_ADD(report->arena, &report->blocks, block);
    }
}

static json_t *json_of_followed(struct arena *arena, const struct explanation *explanation)
{
    struct strings names = {0};
    LIST_EACH (diagnosis, &explanation->diagnoses)
        if ((*diagnosis)->upstream)
            strings_add_once(arena, &names, (*diagnosis)->upstream);
    return json_of_strings(&names);
}

static void add_result(struct report *report, const struct explanations *explanations,
                       const struct explanation *explanation, const struct onset *onset)
{
    struct report part = {0};
    size_t first_block = report->blocks.count;
    report_of_explanation(
        &part, report->arena, explanation, onset,
        explanation->repair.script ? json_string_value(json_object_get(report->json, "repair")) : NULL);
    if (explanations->count == 1 || has_own_fault(explanation))
        add_section(report, &part, name_of(explanation));
    json_t *entry = json_push(json_object_get(report->json, "results"), json_object());
    json_put(entry, "name", json_of_text(name_of(explanation)));
    json_put(entry, "follows_from", json_of_followed(report->arena, explanation));
    json_object_update(entry, part.json);
    LIST_ADD(report->arena, &report->cases,
             (struct report_case){name_of(explanation), part.cases.items[0].outcome,
                                  part.cases.items[0].message, first_block, report->blocks.count});
    report_free(&part);
}

static void add_next_steps(struct report *report, const struct explanations *explanations,
                           const char *repair_path)
{
    uint64_t keys = 0;
    bool any_follows = false;
    LIST_EACH (each, explanations) {
        keys += (*each)->wrong.keys.count;
        any_follows |= !(*each)->diff.equal && !has_own_fault(*each);
    }
    report_say(report, BLOCK_HEADING, TONE_PLAIN, "What now");
    if (repair_path)
        report_repair(report, &explanations->repair, keys, repair_path);
    else
        report_say(report, BLOCK_PARAGRAPH, TONE_PLAIN,
                   "--repair FILE writes one script that repairs the tables, in order.");
    LIST_EACH (each, explanations)
        if ((*each)->repair.alarm)
            report_say(report, BLOCK_PARAGRAPH, TONE_BAD, "%s.", (*each)->repair.alarm);
    if (any_follows && explanations->count > 1)
        report_say(report, BLOCK_PARAGRAPH, TONE_PLAIN,
                   "--result NAME shows a result that only follows from another.");
}

void report_of_explanations(struct report *report, struct arena *arena,
                            const struct explanations *explanations, const struct onset *onsets,
                            const char *repair_path)
{
    const struct explanation *first = first_wrong_of(explanations);
    bool timed_out = explanations->not_compared.count > 0;
    LIST_EACH (each, explanations)
        timed_out |= (*each)->timed_out;
    report_start_comparison(report, arena, "lockstep explain",
                            first ? &first->diff : &explanations->items[0]->diff);
    json_put(report->json, "first_wrong", json_of_text(first ? name_of(first) : NULL));
    json_put(report->json, "results", json_array());
    json_put(report->json, "wrong_upstream", json_of_strings(&explanations->wrong_upstream));
    json_put(report->json, "not_compared", json_of_strings(&explanations->not_compared));
    json_put(report->json, "timed_out", json_boolean(timed_out));
    json_put(report->json, "repair", json_of_text(repair_path));
    json_put(report->json, "repair_rows", json_of_repair_rows(&explanations->repair));

    report_say(report, BLOCK_VERDICT, first ? TONE_BAD : TONE_GOOD, "%s", verdict_of(arena, explanations));
    add_overview(report, explanations);
    for (size_t i = 0; i < explanations->count; i++)
        add_result(report, explanations, explanations->items[i], onsets ? &onsets[i] : NULL);
    if (first)
        add_next_steps(report, explanations, repair_path);
}
