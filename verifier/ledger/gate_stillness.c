/* The gate's condition that both results kept up with the sources. Two that have stopped are equal for ever.
 */
#include "verifier/ledger/progress.h"

enum watched { WATCH_INCREMENTAL, WATCH_REBUILD, WATCH_BOTH };

static bool has_moved(const struct interval *interval, enum watched watched)
{
    return (watched != WATCH_REBUILD && interval->side_moved[INCREMENTAL]) ||
           (watched != WATCH_INCREMENTAL && interval->side_moved[REBUILD]);
}

/* Runs that all found what is watched the same. */
struct spell {
    size_t newest;
    size_t sources_moved, sources_unseen; /* the oldest to find that they did, and that they may have */
    size_t moves;
    bool rebuild_reads_sources;
};

/* From *run back. Leaves that at the oldest. */
static int read_spell(struct progress *progress, enum watched watched, size_t *run, struct spell *out)
{
    const struct run_record *newest;
    if (clean_row_record(&progress->row, *run, &newest) != 0)
        return -1;
    *out = (struct spell){*run, NOT_FOUND, NOT_FOUND,
                          .rebuild_reads_sources = newest->comparison.rebuild_reads_sources};
    for (; *run + 1 < progress->count; ++*run) {
        struct interval interval;
        if (clean_row_interval(&progress->row, *run, &interval) != 0)
            return -1;
        if (!interval.is_told || has_moved(&interval, watched))
            break;
        out->moves += interval.sources == MOVED;
        if (interval.sources == MOVED)
            out->sources_moved = *run;
        if (interval.sources == MAY_HAVE_MOVED)
            out->sources_unseen = *run;
    }
    return 0;
}

static bool is_stall(const struct progress *progress, const struct spell *spell)
{
    /* A lone change that a fresh rebuild does not show has nothing to show. */
    if (spell->moves == 1 && spell->rebuild_reads_sources)
        return false;
    return progress_is_too_long(progress, spell->sources_moved, spell->newest);
}

/* Whether the runs from that one on would open the gate by their number and span. */
static bool are_enough(const struct progress *progress, size_t oldest)
{
    const struct gate_spec *rules = &progress->checklist->gate->project->gate;
    return oldest + 1 >= rules->runs && progress_time_since(progress, oldest) >= (int64_t)rules->days * DAY;
}

/* The oldest run to find the rebuild at its present point, and the sources perhaps past it; or NOT_FOUND. */
static int find_stopped_rebuild(struct progress *progress, size_t *out)
{
    const char *point = NULL;
    *out = NOT_FOUND;
    for (size_t run = 0; progress->checklist->gate->project->as_of && run < progress->count; run++) {
        const struct run_record *record;
        struct interval interval = {0};
        if (clean_row_record(&progress->row, run, &record) != 0)
            return -1;
        point = point ? point : arena_text(progress->checklist->arena, record->comparison.rebuild_as_of);
        if (!record_tells_progress(record) || !text_same(record->comparison.rebuild_as_of, point))
            break;
        enum rebuild_standing standing = record->comparison.rebuild_standing;
        if (standing == STANDING_UNKNOWN && run + 1 < progress->count &&
            clean_row_interval(&progress->row, run, &interval) != 0)
            return -1;
        if (standing == STANDING_BEHIND || interval.sources != STOOD_STILL)
            *out = run;
    }
    return 0;
}

/* These two fill in the finding and the remedy if there is a stall. */
static int find_present_stall(struct progress *progress, enum watched watched, struct condition *out)
{
    struct arena *arena = progress->checklist->arena;
    const char *result = watched == WATCH_REBUILD ? "the rebuild" : "the incremental result";
    struct spell spell;
    size_t run = 0;
    if (read_spell(progress, watched, &run, &spell) != 0)
        return -1;
    if (is_stall(progress, &spell)) {
        out->finding = arena_printf(arena, "the sources had changed by %s, and %s has not since",
                                    progress_first_found(progress, spell.sources_moved), result);
        out->remedy = "Check that the job and the rebuild still run.";
    } else if (progress_is_too_long(progress, spell.sources_unseen, 0)) {
        out->finding = arena_printf(
            arena, "%s has not changed for %s, and the runs could not tell if the sources did", result,
            duration_roughly(arena, progress_time_since(progress, spell.sources_unseen + 1)));
        out->remedy =
            "Check that the job and the rebuild still run. Leave out --skip-sources, and give each large "
            "source a loaded_at.";
    }
    return 0;
}

/* The rows that agree cannot change unless a side does, and the listing tells that without a record. Of
 * several results it does not tell which. */
static bool has_surely_moved(const struct progress *progress, size_t run)
{
    const struct run *runs = progress->runs;
    return !progress->checklist->result && run + 1 < progress->count &&
           runs_agreed_on_other_rows(&runs[run], &runs[run + 1]);
}

/* Among the runs that the gate needs. One side that was behind has been compared since, but two that both
 * stood still showed nothing. */
static int find_past_stall(struct progress *progress, struct condition *out)
{
    struct arena *arena = progress->checklist->arena;
    for (size_t run = 1; run < progress->count && !are_enough(progress, run - 1); run++) {
        struct spell spell;
        if (has_surely_moved(progress, run))
            continue;
        if (read_spell(progress, WATCH_BOTH, &run, &spell) != 0)
            return -1;
        if (!is_stall(progress, &spell))
            continue;
        out->finding = arena_printf(arena, "both stood still from %s to %s, while the sources changed",
                                    progress_first_found(progress, spell.sources_moved),
                                    instant_words(arena, progress->runs[spell.newest].at));
        out->remedy = "Keep `lockstep shadow` running: only the runs since that stall are evidence.";
        break;
    }
    return 0;
}

int check_stillness(struct progress *progress)
{
    struct checklist *checklist = progress->checklist;
    struct condition condition = {.title = "Both results kept up with the sources"};
    const struct run_record *last;
    size_t stopped;
    if (find_stopped_rebuild(progress, &stopped) != 0)
        return -1;
    if (progress_is_too_long(progress, stopped, 0)) {
        condition.finding =
            arena_printf(checklist->arena, "rebuild.as_of has stayed behind the sources since %s",
                         progress_first_found(progress, stopped));
        condition.remedy = "Check that the rebuild still runs. If it runs seldom, raise gate.max_lag.";
    }
    for (enum watched watched = 0; !condition.finding && watched < WATCH_BOTH; watched++)
        if (find_present_stall(progress, watched, &condition) != 0)
            return -1;
    if (!condition.finding && find_past_stall(progress, &condition) != 0)
        return -1;
    if (clean_row_record(&progress->row, 0, &last) != 0)
        return -1;
    condition.status = met_if(!condition.finding);
    if (!record_tells_progress(last)) {
        condition.finding = "the records do not tell";
        checklist_except(checklist, EXCEPTION_NOT_RECORDED, "lag and stillness",
                         "an older lockstep made the last shadow run, so a stalled pipeline would go unseen");
    } else if (!condition.finding) {
        condition.finding = "neither has stalled";
    }
    checklist_add_rule(checklist, RULE_STILLNESS, condition);
    return 0;
}
