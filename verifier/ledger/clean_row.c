#include "verifier/ledger/clean_row.h"

void clean_row_free(struct clean_row *row)
{
    for (size_t i = 0; i < COUNT_OF(row->held); i++)
        held_record_free(&row->held[i]);
}

const struct run_record *record_for(const struct checklist *checklist, const struct run_record *whole)
{
    const struct run_record *own = record_result(whole, checklist->result);
    return own ? own : record_decode(checklist->arena, NULL);
}

bool record_is_fed_by(const struct run_record *record, const struct source_spec *source)
{
    const struct strings *fed_by = &record->comparison.fed_by;
    return !fed_by->count || strings_find(fed_by, source->name) != NOT_FOUND;
}

int clean_row_record(struct clean_row *row, size_t run, const struct run_record **out)
{
    const struct checklist *checklist = row->checklist;
    const struct run *wanted = &row->runs[run];
    struct held_record *held = &row->held[run < RECORDS_KEPT ? run : RECORDS_KEPT + run % 2];
    bool is_held = held->record && text_same(held->record->id, wanted->id);
    if (!is_held && ledger_read(checklist->ledger, wanted, held, checklist->err) != 0)
        return -1;
    *out = record_for(checklist, held->record);
    return 0;
}

/* Such a digest has the name of its hash in front, as in "md5:". */
static bool was_made_by_engine(const char *state)
{
    return strchr(state, ':') != NULL;
}

static enum movement movement_of_source(const struct source_counts *now, const struct source_counts *then)
{
    if (!now || !then || !now->state || !then->state)
        return MAY_HAVE_MOVED;
    if (was_made_by_engine(now->state) == was_made_by_engine(then->state))
        return text_same(now->state, then->state) ? STOOD_STILL : MOVED;
    /* Where a source has no count of changes, its rows are its changes. */
    enum total changes = now->totals[TOTAL_CHANGES] == NOT_KNOWN ? TOTAL_ROWS : TOTAL_CHANGES;
    return now->totals[changes] == then->totals[changes] ? MAY_HAVE_MOVED : MOVED;
}

enum movement movement_of_sources(const struct project *project, const struct run_record *newer,
                                  const struct run_record *older)
{
    enum movement movement = project->sources.count ? STOOD_STILL : MAY_HAVE_MOVED;
    LIST_EACH (spec, &project->sources) {
        if (!record_is_fed_by(newer, spec))
            continue;
        enum movement own =
            movement_of_source(record_source(newer, spec->name), record_source(older, spec->name));
        if (own == MOVED)
            return MOVED;
        if (own == MAY_HAVE_MOVED)
            movement = MAY_HAVE_MOVED;
    }
    return movement;
}

/* A key that differed then and is not left out now has agreed, since the run is clean. */
static bool paid_a_debt(const struct run_record *newer, const struct run_record *older)
{
    const struct recorded_debt *now = &newer->comparison.owed, *then = &older->comparison.owed;
    if (now->paid != NOT_KNOWN)
        return now->paid > 0;
    struct arena arena = {0};
    struct owed_keys still_owed = owed_from_text(&arena, then->key_digests);
    struct owed_keys owed_now = owed_from_text(&arena, now->key_digests);
    size_t at_first = still_owed.count;
    if (owed_now.is_known)
        owed_keep_shared(&still_owed, &owed_now);
    arena_free(&arena);
    return now->keys < then->keys || still_owed.count < at_first;
}

static bool agreed_on_other_rows(const struct recorded_comparison *now,
                                 const struct recorded_comparison *then)
{
    if (!text_same(now->digest_kind, then->digest_kind))
        return now->agreed_rows != then->agreed_rows;
    return !text_same(now->agreed_digest, then->agreed_digest);
}

static int64_t rows_of_side(const struct recorded_comparison *comparison, enum side side)
{
    LIST_EACH (count, &comparison->rows)
        if (text_same(count->name, side_names[side]))
            return count->count;
    return NOT_KNOWN;
}

static bool side_has_moved(const struct recorded_comparison *now, const struct recorded_comparison *then,
                           enum side side)
{
    if (!text_same(now->digest_kind, then->digest_kind))
        return rows_of_side(now, side) != rows_of_side(then, side);
    return !text_same(now->digests[side], then->digests[side]);
}

/* Against the nearest earlier run in which any row agreed. Of several results, only the run before is asked.
 */
static bool agreed_rows_differ(const struct clean_row *row, size_t run, const struct recorded_comparison *now,
                               const struct recorded_comparison *then)
{
    const struct run *runs = row->runs;
    if (row->checklist->result)
        return now->agreed_rows && then->agreed_rows && agreed_on_other_rows(now, then);
    for (size_t before = run + 1; runs[run].agreed_rows && before < row->checklist->gate->clean_runs;
         before++)
        if (runs[before].agreed_rows)
            return runs_agreed_on_other_rows(&runs[run], &runs[before]);
    return false;
}

int clean_row_interval(struct clean_row *row, size_t run, struct interval *out)
{
    const struct gate *gate = row->checklist->gate;
    const struct run_record *newer, *older;
    if (clean_row_record(row, run, &newer) != 0 || clean_row_record(row, run + 1, &older) != 0)
        return -1;
    *out = (struct interval){record_tells_progress(newer) && record_tells_progress(older),
                             agreed_rows_differ(row, run, &newer->comparison, &older->comparison)};
    if (!out->is_told)
        return 0;
    /* The agreed rows also change when a key merely joins those that are left out. */
    bool same_left_out = text_same(newer->comparison.owed.digest, older->comparison.owed.digest);
    out->has_agreed_change &= same_left_out || newer->comparison.agreed_rows > older->comparison.agreed_rows;
    out->has_agreed_change |= newer->comparison.lagging > 0 || paid_a_debt(newer, older);
    for (enum side side = 0; side < SIDES; side++)
        out->side_moved[side] = side_has_moved(&newer->comparison, &older->comparison, side);
    out->sources = movement_of_sources(gate->project, newer, older);
    return 0;
}

/* The keys that every run so far has left out. */
struct survivors {
    struct owed_keys keys;
    bool is_carried; /* each of those runs took over the list of the one before, so `since` is exact */
    int64_t since;
    struct arena arena;
};

static bool some_survive(struct survivors *survivors, const struct run_record *newer,
                         const struct run_record *older, int64_t older_at)
{
    const struct recorded_debt *then = &older->comparison.owed;
    survivors->is_carried &= text_same(newer->comparison.owed.after, older->id);
    if (then->keys <= 0 || (survivors->is_carried && older_at < survivors->since))
        return false;
    if (!survivors->keys.is_known) {
        survivors->keys = owed_from_text(&survivors->arena, then->key_digests);
        return true;
    }
    struct arena scratch = {0};
    struct owed_keys owed_then = owed_from_text(&scratch, then->key_digests);
    if (owed_then.is_known)
        owed_keep_shared(&survivors->keys, &owed_then);
    arena_free(&scratch);
    return survivors->keys.count > 0;
}

int clean_row_count_owing(struct clean_row *row, size_t *out)
{
    const struct gate *gate = row->checklist->gate;
    const struct run_record *newer, *older;
    struct survivors survivors = {0};
    *out = 0;
    if (clean_row_record(row, 0, &newer) != 0)
        return -1;
    if (newer->comparison.owed.keys <= 0)
        return 0;
    survivors.keys = owed_from_text(&survivors.arena, newer->comparison.owed.key_digests);
    survivors.is_carried = instant_parse(newer->comparison.owed.since, &survivors.since);
    int status = 0;
    for (*out = 1; *out < gate->clean_runs; ++*out, newer = older) {
        status = clean_row_record(row, *out, &older);
        if (status != 0 || !some_survive(&survivors, newer, older, row->runs[*out].at))
            break;
    }
    arena_free(&survivors.arena);
    return status;
}
