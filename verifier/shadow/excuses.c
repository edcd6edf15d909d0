#include "verifier/shadow/excuses.h"

/* A partition of times says which rows are recent. Without one, the sources may. */
static int find_recent(struct excuses *excuses, struct shadow_result *shadow, struct arena *arena,
                       struct error *err)
{
    struct settling *settling = &excuses->settling;
    if (settling_finish(settling))
        return 0;
    struct tracer tracer = {shadow->project, &shadow->diff, arena, &excuses->recent};
    if (trace_recent_events(&tracer, settling->cutoff, settling->horizon, err) != 0)
        return -1;
    if (excuses->recent.count)
        return 0;
    shadow->has_no_time = true;
    return shadow->project->result.name ? 0 : excuses_lack_time(excuses, arena, err);
}

int excuses_lack_time(const struct excuses *excuses, struct arena *arena, struct error *err)
{
    const struct settling *settling = &excuses->settling;
    error_set(err,
              "Set partition to a column of dates or periods, or give a source an event_time and an affects "
              "query, or "
              "use --recheck instead.",
              "--settle has no time to go by");
    if (settling->bare_numbers)
        error_hint(err,
                   "%s holds bare numbers, which may be ids. If they are times, add --settle-by %s; if not, "
                   "use --recheck.",
                   settling->bare_numbers, text_for_shell(arena, settling->bare_numbers));
    return -1;
}

int excuses_gather(struct excuses *excuses, struct shadow_result *shadow, struct arena *arena,
                   struct error *err)
{
    struct tracer tracer = {shadow->project, &shadow->diff, arena, &excuses->changed};
    if (shadow->options->settle.span && find_recent(excuses, shadow, arena, err) != 0)
        return -1;
    if (!shadow->rebuild.text)
        return 0;
    if (trace_since_rebuild(&tracer, &shadow->rebuild, &shadow->untraced, err) != 0)
        return -1;
    if (excuses->changed.has_rows)
        shadow->rebuild_standing = STANDING_BEHIND;
    else if (!excuses->changed.has_unplaced_source)
        shadow->rebuild_standing = STANDING_CURRENT;
    return 0;
}

enum left_out_reason excuse_for(const struct excuses *excuses, const struct value *cells,
                                struct buffer *scratch)
{
    if (traces_cover(&excuses->changed, cells, scratch))
        return LEFT_OUT_CHANGED_SINCE_REBUILD;
    if (settling_is_recent(&excuses->settling, cells) || traces_cover(&excuses->recent, cells, scratch))
        return LEFT_OUT_UNSETTLED;
    return NOT_LEFT_OUT;
}

static void add_columns(const struct indexes *columns, struct arena *arena, struct indexes *out)
{
    LIST_EACH (column, columns)
        if (!indexes_contain(out, *column))
            LIST_ADD(arena, out, *column);
}

struct indexes excuses_columns(const struct excuses *excuses, struct arena *arena)
{
    struct indexes columns = {0};
    add_columns(&excuses->settling.columns, arena, &columns);
    LIST_EACH (trace, &excuses->recent)
        add_columns(&trace->columns, arena, &columns);
    LIST_EACH (trace, &excuses->changed)
        add_columns(&trace->columns, arena, &columns);
    return columns;
}
