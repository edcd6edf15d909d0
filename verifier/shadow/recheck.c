/* Looking again at the keys that differed. One has healed only if it is then seen to agree. */
#include "verifier/diff/hints.h"
#include "verifier/live/watching.h"
#include "verifier/shadow/comparisons.h"
#include "verifier/shadow/remote_rows.h"

struct recheck {
    struct comparisons *comparisons;
    struct diff_result result;
    struct map suspects; /* that differ still */
    bool vanished;       /* some key is on neither side */
    bool counts_all;     /* a key that differs counts even if it is no suspect */
    bool vanished_kinds[KINDS];
    bool has_successor; /* a key of such a kind differs that is new, and may be the same wrong row */
    struct scratches scratches;
    struct engine *remote; /* if the rows that agree stayed in the engines */
};

static struct suspect *find_suspect(struct recheck *recheck, size_t worker, const struct value *cells)
{
    struct buffer *key = scratch_of(&recheck->scratches, worker);
    diff_spell_key(&recheck->result, cells, key);
    return map_find(&recheck->comparisons->suspects, key->data, key->size);
}

static int planned(void *context, const struct diff_result *result, struct error *err)
{
    const struct diff_result *first = &((struct recheck *)context)->comparisons->result->diff;
    bool same = result->column_count == first->column_count && result->key_count == first->key_count;
    for (size_t i = 0; same && i < result->column_count; i++)
        same = text_same(result->columns[i].name, first->columns[i].name) &&
               result->columns[i].type == first->columns[i].type;
    return same ? 0 : FAIL(err, "Run it again.", "the columns changed before the recheck");
}

static void stayed_remote(void *context, struct engine *engine)
{
    ((struct recheck *)context)->remote = engine;
}

static void see_row(void *context, size_t worker, enum side side, const struct value *cells)
{
    struct suspect *suspect = find_suspect(context, worker, cells);
    if (suspect)
        suspect->seen_again[side] = true;
}

/* As one does that is being reloaded. */
static bool has_lost_rows(const struct recheck *recheck, enum side side)
{
    const uint64_t *now = recheck->result.rows, *at_first = recheck->comparisons->result->diff.rows;
    bool is_shorter = now[side] < now[side == REBUILD ? INCREMENTAL : REBUILD];
    return is_shorter && (!now[side] || now[side] + recheck->comparisons->suspects.count < at_first[side]);
}

/* A suspect can go without having healed. Where the whole row is the key, a row that changes and stays wrong
 * has a new one; and a side that is being reloaded has lost its wrong keys with all the others. */
static int scanned(void *context, struct error *err)
{
    struct recheck *recheck = context;
    if (recheck->remote && remote_rows_find_suspects(recheck->comparisons, recheck->remote, err) != 0)
        return -1;
    LIST_EACH (entry, &recheck->comparisons->suspects) {
        const struct suspect *suspect = entry->value;
        bool has_vanished = !suspect->seen_again[INCREMENTAL] && !suspect->seen_again[REBUILD];
        recheck->vanished |= has_vanished;
        recheck->vanished_kinds[suspect->kind] |= has_vanished;
    }
    recheck->counts_all |=
        recheck->vanished && (recheck->result.whole_row_key || has_lost_rows(recheck, INCREMENTAL) ||
                              has_lost_rows(recheck, REBUILD));
    partitions_forget_differences(&recheck->comparisons->partitions);
    return 0;
}

static unsigned set_aside(void *context, size_t worker, const struct value *cells)
{
    struct recheck *recheck = context;
    if (find_suspect(recheck, worker, cells))
        return NOT_LEFT_OUT;
    bool counts = recheck->counts_all &&
                  !excuse_for(&recheck->comparisons->excuses, cells, scratch_of(&recheck->scratches, worker));
    return counts ? NOT_LEFT_OUT : LEFT_OUT_NOT_RECHECKED;
}

static int on_row(void *context, const struct diff_result *result, const struct diff_row *row,
                  struct error *err)
{
    struct recheck *recheck = context;
    (void)err;
    if (!row->set_aside)
        comparisons_add_difference(recheck->comparisons, &recheck->suspects, result, row,
                                   scratch_of(&recheck->scratches, 0));
    else if (recheck->vanished_kinds[row->kind] &&
             !excuse_for(&recheck->comparisons->excuses, row->cells, scratch_of(&recheck->scratches, 0)))
        recheck->has_successor |=
            !key_filter_has(&recheck->comparisons->first_keys, row_digest(row->cells, result->key_count));
    return 0;
}

/* Takes in at least the suspects' rows, and the same keys on both sides. Adds nothing if no column can. */
static void add_condition(const struct comparisons *comparisons, enum side side,
                          const struct dialect *dialect, struct buffer *out)
{
    for (size_t i = 0; i < comparisons->result->diff.key_count; i++) {
        bool usable = comparisons->findable[INCREMENTAL][i] && comparisons->findable[REBUILD][i];
        LIST_EACH (entry, &comparisons->suspects)
            usable &= ((const struct suspect *)entry->value)->key[i].kind != VALUE_NULL;
        if (!usable)
            continue;
        struct table_column column = {.type = comparisons->result->diff.columns[i].type};
        buffer_add_text(out, out->size ? " AND " : "");
        sql_add_name(out, dialect, comparisons->findable[side][i]);
        LIST_EACH (entry, &comparisons->suspects) {
            buffer_add_text(out, entry == comparisons->suspects.items ? " IN (" : ", ");
            sql_add_value_for(out, dialect, &column, &((const struct suspect *)entry->value)->key[i]);
        }
        buffer_add_char(out, ')');
    }
}

static bool narrow(const struct comparisons *comparisons, struct sides *sides)
{
    bool narrowed = false;
    for (enum side side = 0; side < SIDES && sides->connections[INCREMENTAL] && sides->connections[REBUILD];
         side++) {
        struct buffer condition = {0};
        add_condition(comparisons, side, sides->connections[side]->dialect, &condition);
        narrowed = condition.size;
        if (narrowed)
            sides->relations[side].query =
                query_where(comparisons->arena, sides->relations[side].query, buffer_text(&condition));
        buffer_free(&condition);
    }
    return narrowed;
}

/* Clears *narrowed if it reads everything after all. If the look before found a successor, every key counts.
 */
static int compare(struct comparisons *comparisons, bool *narrowed, struct recheck *recheck,
                   struct error *err)
{
    struct sides sides;
    struct diff_options options = comparisons_options(comparisons, recheck);
    options.watcher = (struct diff_watcher){planned, stayed_remote, see_row, scanned, set_aside};
    /* An engine could not be asked for suspects whose keys were not kept. */
    if (!comparisons->rows_are_remote && comparisons->suspects.count > MOST_NAMED_KEYS)
        options.strategy = STRATEGY_STREAM;
    options.on_row = on_row;
    *recheck = (struct recheck){.comparisons = comparisons, .counts_all = recheck->has_successor};
    struct live_results *live = &comparisons->snapshot->live;
    const struct project *one = comparisons->result->project;
    int status = live_results_resolve(live, one, &sides, err);
    if (status == 0)
        rotation_narrow(&comparisons->result->rotation, &sides, comparisons->arena);
    *narrowed = *narrowed && status == 0 && narrow(comparisons, &sides);
    if (status == 0)
        status = live_results_start(live, one, &sides, err) == 0
                     ? diff_run(sides.inputs, &options, comparisons->arena, &recheck->result, err)
                     : -1;
    sides_close(&sides);
    scratches_free(&recheck->scratches);
    return status;
}

/* What was equal only by inference still is, though the recheck may not have read it. */
static struct strings hints_after(struct arena *arena, const struct diff_result *first,
                                  const struct diff_result *again)
{
    struct strings hints = {0};
    /* Only all the rows show a renumbering. */
    LIST_EACH (hint, &again->hints)
        if (!text_starts(*hint, HINT_OF_RENUMBERING))
            LIST_ADD(arena, &hints, *hint);
    LIST_EACH (hint, &first->hints)
        if (text_starts(*hint, HINT_OF_RENUMBERING) && diff_wrong_keys(again))
            LIST_ADD(arena, &hints, *hint);
    LIST_EACH (hint, &first->hints)
        if (text_starts(*hint, HINT_OF_INFERENCE))
            strings_add_once(arena, &hints, *hint);
    return hints;
}

int compare_again(struct comparisons *comparisons, struct error *err)
{
    struct diff_result *diff = &comparisons->result->diff;
    struct recheck *recheck = ARENA_NEW(comparisons->arena, struct recheck);
    bool narrowed = comparisons->suspects.count <= MOST_NAMED_KEYS;
    int status = compare(comparisons, &narrowed, recheck, err);
    /* A key that the condition failed to find would pass for healed. */
    if (narrowed && (status != 0 || recheck->vanished)) {
        narrowed = false;
        if (status != 0 && snapshot_take(comparisons->snapshot, err) != 0) /* an error may have ended it */
            return -1;
        status = compare(comparisons, &narrowed, recheck, err);
    }
    if (status == 0 && recheck->has_successor)
        status = compare(comparisons, &narrowed, recheck, err);
    if (status != 0)
        return -1;
    const struct diff_result *again = &recheck->result;
    /* With both sides emptied, as for a reload, nothing was seen to agree. */
    if (!again->rows[INCREMENTAL] && !again->rows[REBUILD] && comparisons->result->agreed_rows)
        return 0;
    comparisons->suspects = recheck->suspects;
    for (enum diff_kind kind = 0; kind < KIND_TOLERATED; kind++)
        diff->keys[kind] = again->keys[kind];
    for (size_t i = 0; i < diff->column_count; i++) {
        diff->columns[i].changed = again->columns[i].changed;
        diff->columns[i].net = again->columns[i].net;
    }
    diff->differences = again->differences;
    diff->hints = hints_after(comparisons->arena, diff, again);
    diff->bytes_read += again->bytes_read;
    diff->equal = !diff_wrong_keys(diff) && !diff->only[INCREMENTAL].count && !diff->only[REBUILD].count;
    return 0;
}
