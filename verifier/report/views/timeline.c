/* A project's shadow runs as a row of marks. */
#include "verifier/report/views/ledger_report.h"
#include "verifier/report/views/projects_report.h"

#define MOST_MARKS ((size_t)60)

enum tone outcome_tone(enum run_verdict outcome)
{
    return exit_tone((enum exit_status)outcome);
}

static bool is_worse(const struct run *run, const struct run *other)
{
    if (run->outcome != VERDICT_WRONG)
        return run->outcome != VERDICT_CLEAN && other->outcome == VERDICT_CLEAN;
    return other->outcome != VERDICT_WRONG || run->wrong_keys > other->wrong_keys;
}

/* In a long history a mark stands for several runs, and shows the worst. */
void report_timeline(struct report *report, const struct runs *shadow_runs)
{
    static const char *const words[VERDICTS] = {"equal", "different", "error", "inconclusive"};
    struct arena *arena = report->arena;
    size_t count = shadow_runs->count, each = (count + MOST_MARKS - 1) / MOST_MARKS;
    if (!count)
        return;
    struct block *timeline = report_table(report, BLOCK_TIMELINE, NULL);
    for (size_t end = count; end;) {
        size_t start = (end - 1) / each * each;
        const struct run *worst = &shadow_runs->items[start];
        for (const struct run *run = worst; run < shadow_runs->items + end; run++)
            if (is_worse(run, worst))
                worst = run;
        struct report_row *row = report_row(report, timeline);
        report_cell(report, row, outcome_tone(worst->outcome), instant_words(arena, worst->at));
        report_number(report, row, TONE_PLAIN, text_count(arena, (uint64_t)worst->wrong_keys));
        report_cell(report, row, TONE_PLAIN,
                    worst->comparison == worst->outcome ? words[worst->outcome] : "fail");
        end = start;
    }
    timeline->caption = arena_printf(
        arena, "%s, %s to %s%s", text_counted(arena, count, "shadow run"),
        date_text(arena, shadow_runs->items[count - 1].at), date_text(arena, shadow_runs->items[0].at),
        each > 1 ? arena_printf(arena, "; a mark is the worst of %zu", each) : "");
}

const struct block *timeline_of_runs(struct arena *arena, const struct runs *shadow_runs)
{
    struct report scratch = {arena};
    report_timeline(&scratch, shadow_runs);
    return scratch.blocks.count ? scratch.blocks.items[0] : NULL;
}
