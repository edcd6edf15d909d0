#include "verifier/scenario/judge.h"

#include "verifier/checks/checks.h"
#include "verifier/diff/encode.h"

#include <stdlib.h>

#define DIFFERENCES_KEPT 10

int judge_diff(const struct rows *incremental, const struct rows *rebuild, const struct diff_rules *rules,
               const struct harness *harness, struct arena *arena, struct diff_result **out,
               struct error *err)
{
    struct diff_input inputs[SIDES] = {{rows_cursor(incremental), "the job's result"},
                                       {rows_cursor(rebuild), "the rebuild"}};
    if (harness) {
        inputs[INCREMENTAL].label = harness->results[INCREMENTAL].label;
        inputs[INCREMENTAL].primary_key = harness->results[INCREMENTAL].table.primary_key;
        inputs[REBUILD].label = harness->results[REBUILD].label;
    }
    *out = ARENA_NEW(arena, struct diff_result);
    int status =
        diff_run(inputs, &(struct diff_options){.rules = *rules, .limit = DIFFERENCES_KEPT, .threads = 1},
                 arena, *out, err);
    cursor_close(inputs[INCREMENTAL].cursor);
    cursor_close(inputs[REBUILD].cursor);
    return status;
}

void judge_end(struct judge *judge, enum ending ending, size_t step, const struct error *cause)
{
    judge->verdict = (struct verdict){.ending = ending,
                                      .step = step,
                                      .cause = CAUSE_JOB_FAILS,
                                      .error = arena_copy(judge->arena, cause, sizeof *cause)};
}

/* Of one column, or of the compared ones together. The order of the rows does not matter. */
static uint64_t digest(const struct harness *harness, const struct rows *rows, enum side side, size_t only)
{
    uint64_t sum = rows->count;
    LIST_EACH (row, rows) {
        uint64_t hash = 0;
        for (size_t i = 0; i < harness->compared_count; i++) {
            size_t position = harness->compared[i].position[side];
            if ((only == NOT_FOUND || i == only) && position < rows->width)
                hash = (*row)[position].kind == VALUE_NULL ? hash * 3 + 1
                                                           : key_hash_add(hash, &(*row)[position]);
        }
        sum += hash;
    }
    return sum;
}

/* Sets *out to NULL, and ends the history, if the rebuild fails. */
static int rebuild_at(struct judge *judge, const struct checkpoint *checkpoint, size_t sent, bool afresh,
                      const struct rows **out, struct error *err)
{
    struct rebuild_request request = checkpoint->rebuild;
    struct known_rebuild known = {.sent = request.sent.count = sent};
    *out = NULL;
    for (size_t i = judge->rebuilds.count; !afresh && i-- && !*out;)
        if (judge->rebuilds.items[i].sent == sent)
            *out = &judge->rebuilds.items[i].rows;
    if (*out)
        return 0;
    enum outcome outcome = harness_rebuild(judge->harness, &request, judge->arena, &known.rows, err);
    if (outcome == OUTCOME_DONE) {
        LIST_ADD(judge->arena, &judge->rebuilds, known);
        *out = &judge->rebuilds.items[judge->rebuilds.count - 1].rows;
    } else if (outcome != OUTCOME_ERROR) {
        judge_end(judge, ENDING_NO_REBUILD, checkpoint->step, err);
    }
    return outcome == OUTCOME_ERROR ? -1 : 0;
}

/* A query costs little and may read what the job wrote; a rebuild that is run costs much. */
static bool rebuild_is_query(const struct judge *judge)
{
    return !job_exists(judge->harness->jobs[REBUILD].spec);
}

static int learn_columns(struct harness *harness, const struct diff_result *diff, struct error *err)
{
    for (enum side side = 0; side < SIDES; side++)
        if (diff->only[side].count)
            return FAIL(err, "List such columns under `ignore`, or pair them under `map`.",
                        "only the %s result (%s) has the column %s", side_names[side], diff->labels[side],
                        strings_join(harness->arena, &diff->only[side], ", "));
    if (harness->compared)
        return 0;
    harness->compared = arena_copy(harness->arena, diff->columns, diff->column_count * sizeof *diff->columns);
    harness->compared_count = diff->column_count;
    harness->key_count = diff->whole_row_key ? 0 : diff->key_count;
    harness->carries_stamp = ARENA_ARRAY(harness->arena, bool, diff->column_count);
    for (size_t i = 0; i < diff->column_count; i++)
        harness->compared[i].name = arena_text(harness->arena, diff->columns[i].name);
    return 0;
}

static bool holds_row(const struct diff_result *diff, const struct value *wanted)
{
    LIST_EACH (difference, &diff->differences) {
        LIST_EACH (row, &difference->rows[INCREMENTAL]) {
            size_t same = 0;
            while (same < diff->column_count && value_equal(&(*row)[same], &wanted[same]))
                same++;
            if (same == diff->column_count)
                return true;
        }
    }
    return false;
}

/* Whether the first wrong row was right at some earlier run. */
static int was_once_right(struct judge *judge, const struct rows *rebuild, bool *once_right,
                          struct error *err)
{
    const struct value *wrong = NULL;
    LIST_EACH (difference, &judge->verdict.diff->differences)
        if (!wrong && difference->kind == KIND_CHANGED)
            wrong = difference->rows[INCREMENTAL].items[0];
    *once_right = false;
    for (size_t i = 0; wrong && i < judge->judged && !*once_right; i++) {
        const struct checkpoint *earlier = &judge->checkpoints.items[i];
        struct diff_result *diff;
        if (earlier->replayed)
            continue;
        if (judge_diff(&earlier->incremental, rebuild, &judge->harness->project->rules, judge->harness,
                       judge->arena, &diff, err) != 0)
            return -1;
        *once_right = holds_row(diff, wrong);
    }
    return 0;
}

/* True if every numeric error takes a value further from zero. */
static bool errs_high(const struct diff_result *diff)
{
    size_t high = 0, low = 0;
    LIST_EACH (difference, &diff->differences) {
        for (size_t i = diff->key_count; difference->kind == KIND_CHANGED && i < diff->column_count; i++) {
            const struct value *own = &difference->rows[INCREMENTAL].items[0][i],
                               *right = &difference->rows[REBUILD].items[0][i];
            if (value_equal(own, right) || !value_is_finite_number(own) || !value_is_finite_number(right))
                continue;
            double a = number_to_double(own->data, own->size), b = number_to_double(right->data, right->size);
            *(a * a > b * b ? &high : &low) += 1;
        }
    }
    return high && !low;
}

static enum cause cause_of(const struct verdict *verdict, const struct checkpoint *checkpoint,
                           bool once_right)
{
    const uint64_t *keys = verdict->diff->keys;
    bool repeated = checkpoint->hazards & (ONLY(REPLAY) | ONLY(RESNAPSHOT) | ONLY(REORDER) | JOB_HAZARDS);
    if (keys[KIND_DUPLICATED])
        return CAUSE_DOUBLE_COUNTING;
    if (!keys[KIND_CHANGED])
        return !keys[KIND_EXTRA]    ? CAUSE_LOST_CHANGE
               : keys[KIND_MISSING] ? CAUSE_STALE_VALUE
                                    : CAUSE_LEFTOVER_ROW;
    if (once_right)
        return (checkpoint->hazards & ONLY(CRASH)) || (!repeated && checkpoint->last_change != STEP_UPDATE)
                   ? CAUSE_LOST_CHANGE
                   : CAUSE_STALE_VALUE;
    if (errs_high(verdict->diff) || (repeated && !verdict->ignored))
        return CAUSE_DOUBLE_COUNTING;
    return checkpoint->last_change == STEP_INSERT && !(checkpoint->hazards & ONLY(NULL)) ? CAUSE_LOST_CHANGE
                                                                                         : CAUSE_STALE_VALUE;
}

static int judge_run(struct judge *judge, const struct checkpoint *checkpoint, struct error *err)
{
    struct harness *harness = judge->harness;
    const struct rows *rebuild, *earlier = &(struct rows){0};
    struct diff_result *diff;
    bool once_right;
    if (rebuild_at(judge, checkpoint, checkpoint->rebuild.sent.count, rebuild_is_query(judge), &rebuild,
                   err) != 0 ||
        !rebuild)
        return judge->verdict.ending ? 0 : -1;
    if (judge_diff(&checkpoint->incremental, rebuild, &harness->project->rules, harness, judge->arena, &diff,
                   err) != 0 ||
        learn_columns(harness, diff, err) != 0)
        return -1;
    judge->comparisons++;
    LIST_ADD(judge->arena, &judge->rebuild_digests, digest(harness, rebuild, REBUILD, NOT_FOUND));
    for (enum hazard hazard = 0; diff->equal && hazard < HAZARDS; hazard++)
        judge->covered[hazard] += (checkpoint->hazards & HAZARD_BIT(hazard)) != 0;
    if (diff->equal)
        return 0;

    for (size_t i = 0; i < judge->judged; i++)
        earlier = judge->checkpoints.items[i].replayed ? earlier : &judge->checkpoints.items[i].incremental;
    judge->verdict =
        (struct verdict){.ending = ENDING_FAILURE,
                         .step = checkpoint->step,
                         .diff = diff,
                         .ignored = digest(harness, earlier, INCREMENTAL, NOT_FOUND) ==
                                    digest(harness, &checkpoint->incremental, INCREMENTAL, NOT_FOUND)};
    if (was_once_right(judge, rebuild, &once_right, err) != 0)
        return -1;
    judge->verdict.cause = cause_of(&judge->verdict, checkpoint, once_right);
    return 0;
}

/* The compared columns of a rebuild that carry no load stamp, under the names that reports use. */
static struct rows without_stamps(const struct judge *judge, const struct rows *rebuild)
{
    const struct harness *harness = judge->harness;
    struct rows kept = {.columns = ARENA_ARRAY(judge->arena, struct column, harness->compared_count + 1)};
    for (size_t row = 0; row < rebuild->count; row++)
        LIST_ADD(judge->arena, &kept, ARENA_ARRAY(judge->arena, struct value, harness->compared_count + 1));
    for (size_t i = 0; i < harness->compared_count; i++) {
        size_t position = harness->compared[i].position[REBUILD];
        if (harness->carries_stamp[i] || position >= rebuild->width)
            continue;
        for (size_t row = 0; row < rebuild->count; row++)
            kept.items[row][kept.width] = rebuild->items[row][position];
        kept.columns[kept.width] = rebuild->columns[position];
        kept.columns[kept.width++].name = harness->compared[i].name;
    }
    if (!kept.width) /* the number of rows still counts */
        kept.columns[kept.width++].name = "row";
    return kept;
}

static void carry_settings(const struct judge *judge, const struct rows *rebuild,
                           const struct column_settings *from, struct column_settings *to)
{
    const struct harness *harness = judge->harness;
    LIST_EACH (setting, from)
        for (size_t i = 0; i < harness->compared_count; i++)
            if (!harness->carries_stamp[i] &&
                (text_same_name(setting->column, harness->compared[i].name) ||
                 columns_find(rebuild->columns, rebuild->width, setting->column) ==
                     harness->compared[i].position[REBUILD]))
                LIST_ADD(judge->arena, to,
                         (struct column_setting){harness->compared[i].name, setting->value});
}

static int diff_rebuilds(const struct judge *judge, const struct rows *after, const struct rows *before,
                         struct diff_result **out, struct error *err)
{
    const struct harness *harness = judge->harness;
    struct rows first = without_stamps(judge, after), second = without_stamps(judge, before);
    struct diff_rules rules = {.empty_is_null = harness->project->rules.empty_is_null};
    for (size_t i = 0; i < harness->key_count; i++)
        if (!harness->carries_stamp[i])
            LIST_ADD(judge->arena, &rules.key, harness->compared[i].name);
    carry_settings(judge, after, &harness->project->rules.abs, &rules.abs);
    carry_settings(judge, after, &harness->project->rules.rel, &rules.rel);
    carry_settings(judge, after, &harness->project->rules.types, &rules.types);
    return judge_diff(&first, &second, &rules, NULL, judge->arena, out, err);
}

/* Makes the same replay twice from one state, with different stamps and identities. A column that then
 * differs only carries those. */
static int find_stamp_columns(struct judge *judge, const struct checkpoint *checkpoint, int64_t apart,
                              struct error *err)
{
    struct harness *harness = judge->harness;
    struct rows trials[2];
    for (size_t trial = 0; trial < COUNT_OF(trials); trial++) {
        struct rebuild_request request = checkpoint->rebuild;
        struct writes writes = {0};
        clock_sleep(trial ? apart : 0);
        sender_new_stamps(judge->sender);
        sender_repeat(judge->sender, checkpoint->replayed, checkpoint->batch, &writes);
        sender_stamp(judge->sender, &writes, 0);
        if (trial)
            sender_skip_identities(judge->sender, &writes);
        writes_to_sql(harness->model.dialect, &writes, false, judge->arena, &request.trial);
        enum outcome outcome = harness_rebuild(harness, &request, judge->arena, &trials[trial], err);
        if (outcome != OUTCOME_DONE)
            return outcome == OUTCOME_ERROR ? -1 : 0;
    }
    sender_new_stamps(judge->sender);
    for (size_t i = 0; trials[0].count == trials[1].count && i < harness->compared_count; i++)
        harness->carries_stamp[i] |=
            digest(harness, &trials[0], REBUILD, i) != digest(harness, &trials[1], REBUILD, i);
    return 0;
}

/* A stamp that the rebuild has cut to whole seconds shows only once the clock has moved on that far. */
static bool differs_only_in_times(const struct diff_result *diff)
{
    LIST_EACH (difference, &diff->differences) {
        for (enum side side = 0; side < SIDES; side++) {
            LIST_EACH (row, &difference->rows[side]) {
                bool recent = false;
                for (size_t i = 0; i < diff->column_count; i++) {
                    struct timestamp time;
                    recent |= (diff->columns[i].changed || i < diff->key_count) &&
                              (*row)[i].kind != VALUE_NULL &&
                              timestamp_parse((*row)[i].data, (*row)[i].size, &time) && time.separator &&
                              llabs(timestamp_micros(&time) - clock_now()) < DAY;
                }
                if (!recent)
                    return false;
            }
        }
    }
    return true;
}

static int judge_replay(struct judge *judge, const struct checkpoint *checkpoint, struct error *err)
{
    const struct rows *before, *after = NULL;
    struct diff_result *diff;
    if (rebuild_at(judge, checkpoint, checkpoint->sent_before, false, &before, err) != 0 ||
        (before && rebuild_at(judge, checkpoint, checkpoint->rebuild.sent.count, true, &after, err) != 0))
        return -1;
    if (!before || !after)
        return 0;
    if (diff_rebuilds(judge, after, before, &diff, err) != 0)
        return -1;
    for (int attempt = 0; !diff->equal && (attempt == 0 || (attempt == 1 && differs_only_in_times(diff)));
         attempt++)
        if (find_stamp_columns(judge, checkpoint, attempt * SECOND, err) != 0 ||
            diff_rebuilds(judge, after, before, &diff, err) != 0)
            return -1;
    if (!diff->equal)
        judge->verdict = (struct verdict){.ending = ENDING_FAILURE,
                                          .step = checkpoint->step,
                                          .cause = CAUSE_BOTH_COUNT_TWICE,
                                          .diff = diff};
    return 0;
}

static int judge_pending(struct judge *judge, struct error *err)
{
    while (!judge->verdict.ending && judge->judged < judge->checkpoints.count) {
        const struct checkpoint *checkpoint = &judge->checkpoints.items[judge->judged];
        if ((checkpoint->replayed ? judge_replay(judge, checkpoint, err)
                                  : judge_run(judge, checkpoint, err)) != 0)
            return -1;
        judge->judged++;
    }
    return 0;
}

int judge_before_replay(struct judge *judge, const struct checkpoint *checkpoint, struct error *err)
{
    const struct rows *ignored;
    return harness_rebuilds_in_place(judge->harness) ? 0
                                                     : rebuild_at(judge, checkpoint, checkpoint->sent_before,
                                                                  rebuild_is_query(judge), &ignored, err);
}

int judge_checkpoint(struct judge *judge, const struct checkpoint *checkpoint, struct error *err)
{
    LIST_ADD(judge->arena, &judge->checkpoints, *checkpoint);
    return harness_rebuilds_in_place(judge->harness) ? 0 : judge_pending(judge, err);
}

static const char *first_offender(struct arena *arena, const struct rows *rows)
{
    struct strings cells = {0};
    for (size_t i = 0; rows->count && i < rows->width; i++)
        LIST_ADD(arena, &cells,
                 arena_printf(arena, "%s = %s", rows->columns[i].name,
                              rows_text(rows, 0, i) ? rows_text(rows, 0, i) : "NULL"));
    return strings_join(arena, &cells, ", ");
}

int judge_checks(struct judge *judge, size_t step, struct error *err)
{
    struct harness *harness = judge->harness;
    struct checks checks;
    if (judge->verdict.ending || !harness->project->checks.count)
        return 0;
    if (harness_connect(harness, err) != 0)
        return -1;
    harness->sender->deadline = clock_elapsed() + harness->jobs[INCREMENTAL].spec->timeout;
    int status = checks_run(&(struct check_options){harness->project}, harness->sender,
                            &harness->results[INCREMENTAL], judge->arena, &checks, err);
    harness->sender->deadline = 0;
    for (size_t i = 0; status == 0 && i < checks.count; i++) {
        const struct check_result *check = &checks.items[i];
        struct error failure;
        if (check->status == CHECK_ERROR)
            return FAIL(err, "Mend it in the project file.", "the check \"%s\" cannot run: %s",
                        check->spec->name, check->message);
        if (check->status == CHECK_PASSED || judge->verdict.ending)
            continue;
        error_set(&failure, NULL, "the check \"%s\"", check->spec->name);
        error_detail(&failure, "%s", first_offender(judge->arena, &check->examples));
        judge_end(judge, ENDING_FAILURE, step, &failure);
        judge->verdict.cause = CAUSE_CHECK_FAILS;
    }
    return status;
}

int judge_finish(struct judge *judge, struct error *err)
{
    /* A comparison that was put off comes before whatever has ended the history since. */
    struct verdict later = judge->verdict;
    if (judge->judged == judge->checkpoints.count || !harness_rebuilds_in_place(judge->harness))
        return 0;
    judge->verdict = (struct verdict){0};
    int status = judge_pending(judge, err);
    judge->verdict = judge->verdict.ending ? judge->verdict : later;
    return status;
}
