#include "verifier/test/judge/judge.h"

#include "verifier/test/rig/observer.h"

struct judge judge_make(const struct model *model, struct rig *rig, struct arena *arena)
{
    size_t size = project_result_count(model->project) * sizeof *model->shapes;
    return (struct judge){model, {rig, arena}, arena, arena_copy(arena, model->shapes, size)};
}

void judge_free(struct judge *judge)
{
    arena_free(&judge->rebuild.arena);
    for (size_t i = 0; i < RESULTS_REMEMBERED; i++)
        arena_free(&judge->results[i].arena);
    LIST_EACH (checkpoint, &judge->waiting)
        arena_free(&checkpoint->arena);
}

void judge_end(struct judge *judge, enum ending ending, size_t step, const struct error *cause)
{
    judge->verdict = (struct verdict){.ending = ending,
                                      .step = step,
                                      .cause = CAUSE_JOB_FAILS,
                                      .error = arena_copy(judge->arena, cause, sizeof *cause)};
}

/* Makes judge->rebuild that of the input, or ends the history if the rebuild fails. */
static int rebuild_from(struct judge *judge, const struct checkpoint *checkpoint,
                        const struct rebuild_input *input, struct error *err)
{
    uint64_t key = rebuild_input_digest(input) + (uint64_t)checkpoint->passed;
    if (judge->rebuild.set.count && key == judge->rebuild_key)
        return 0;
    arena_free(&judge->rebuild.arena);
    judge->rebuild_key = key;
    enum effect effect =
        oracle_rebuild(&judge->oracle, input, &judge->rebuild.arena, &judge->rebuild.set, err);
    if (effect != EFFECT_DONE)
        judge->rebuild.set = (struct result_set){0};
    if (effect == EFFECT_FAULT)
        judge_end(judge, ENDING_NO_REBUILD, checkpoint->step, err);
    return effect == EFFECT_ERROR ? -1 : 0;
}

/* Only the rebuild as it really runs may show a job to be wrong. False if that is what was used. */
static bool stop_undoing(struct judge *judge)
{
    bool was_undoing = judge->oracle.undoes;
    judge->oracle.undoes = false;
    if (was_undoing)
        judge->rebuild.set = (struct result_set){0};
    return was_undoing;
}

/* For a file that has never been there, and so has no columns of its own. */
static const struct rows *no_rows_like(const struct project *one, enum side side, const struct rows *other,
                                       struct arena *arena)
{
    struct rows *rows = ARENA_NEW(arena, struct rows);
    *rows =
        (struct rows){arena_copy(arena, other->columns, other->width * sizeof *other->columns), other->width};
    for (size_t i = 0; i < rows->width; i++) {
        LIST_EACH (pair, &one->rules.map) {
            const char *names[SIDES] = {[INCREMENTAL] = pair->column, [REBUILD] = pair->value};
            if (text_same_name(other->columns[i].name, names[!side]))
                rows->columns[i].name = names[side];
        }
    }
    return rows;
}

/* Sets *out to NULL if the two are equal. */
static int compare_result(struct judge *judge, size_t index, const struct rows *incremental,
                          const struct rows *rebuild, struct diff_result **out, struct error *err)
{
    const struct project *one = project_result(judge->model->project, index);
    struct result_shape *shape = &judge->shapes[index];
    struct comparison comparison = {
        {incremental, rebuild}, &one->rules, judge->oracle.rig, index, .is_first = !shape->columns};
    struct arena arena = {0};
    *out = NULL;
    if (compare_is_plainly_equal(shape, incremental, rebuild) || (!incremental->width && !rebuild->width))
        return 0;
    for (enum side side = 0; side < SIDES; side++)
        if (!comparison.rows[side]->width)
            comparison.rows[side] = no_rows_like(one, side, comparison.rows[!side], &arena);
    int status = compare_rows(&comparison, &arena, out, err);
    if (status == 0)
        status = compare_learn_shape(*out, &comparison, judge->arena, shape, err);
    if (status != 0 && one->result.name)
        error_place(err, "results.%s", one->result.name);
    if (status == 0 && !(*out)->equal)
        arena_adopt(judge->arena, &arena);
    else
        *out = NULL;
    arena_free(&arena);
    return status;
}

struct first_wrong {
    struct diff_result *diff; /* NULL if all are equal */
    size_t result;
};

/* Those after the first wrong one are compared only if their columns are yet to be learnt. */
static int find_differences(struct judge *judge, const struct result_set *incremental,
                            const struct result_set *rebuild, struct first_wrong *out, struct error *err)
{
    *out = (struct first_wrong){0};
    for (size_t i = 0; i < rebuild->count; i++) {
        struct diff_result *diff;
        if (out->diff && judge->shapes[i].columns)
            continue;
        if (compare_result(judge, i, &incremental->items[i], &rebuild->items[i], &diff, err) != 0)
            return -1;
        if (diff && !out->diff)
            *out = (struct first_wrong){diff, i};
    }
    return 0;
}

/* A window may have moved on between the job's look at the clock and the rebuild's. So the job is right if it
 * agrees with the rebuild as of either the start of its run or now. */
static int allow_for_clock(struct judge *judge, const struct checkpoint *checkpoint,
                           struct first_wrong *wrong, struct error *err)
{
    int64_t instants[] = {checkpoint->run_started, rig_clock_now(&judge->oracle.rig->clock)};
    for (size_t i = 0; wrong->diff && judge->model->hints.reads_clock && i < COUNT_OF(instants); i++) {
        struct arena arena = {0};
        struct first_wrong other = *wrong;
        struct result_set rows;
        enum effect effect =
            oracle_rebuild_at(&judge->oracle, &checkpoint->input, instants[i], &arena, &rows, err);
        bool is_new = effect == EFFECT_DONE && !result_sets_identical(&rows, &judge->rebuild.set);
        if (is_new && find_differences(judge, &checkpoint->incremental, &rows, &other, err) != 0)
            effect = EFFECT_ERROR;
        arena_free(&arena);
        if (effect == EFFECT_ERROR)
            return -1;
        if (!other.diff)
            *wrong = other;
    }
    return 0;
}

static void note_rebuild(struct judge *judge, const struct checkpoint *checkpoint)
{
    hazard_set incidental = JOB_HAZARDS | ONLY(TOGETHER) | ONLY(NULL) | ONLY(LATE) | ONLY(TIE);
    hazard_set movers = checkpoint->hazards & ~incidental;
    uint64_t digest = 0;
    for (size_t i = 0; i < judge->rebuild.set.count; i++) {
        uint64_t own = compare_digest(&judge->shapes[i], &judge->rebuild.set.items[i], REBUILD, ALL_COLUMNS);
        if (own != judge->shapes[i].seed_digest)
            evidence_note_change(&judge->evidence, i);
        digest = 31 * digest + own;
    }
    judge->stood_still = judge->has_digest && digest == judge->last_digest;
    /* Where other changes came with it, any of those may have moved the rebuild. */
    if (judge->has_digest && !judge->stood_still && __builtin_popcount(movers) == 1)
        judge->evidence.moved_rebuild |= movers & EDIT_HAZARDS;

    judge->has_digest = true;
    judge->last_digest = digest;
}

static void remember_result(struct judge *judge, struct checkpoint *checkpoint)
{
    struct held_results *slot = &judge->results[judge->result_count++ % RESULTS_REMEMBERED];
    arena_free(&slot->arena);
    *slot = (struct held_results){checkpoint->incremental, checkpoint->arena};
    checkpoint->arena = (struct arena){0};
}

static bool straddles_midnight(const struct judge *judge, const struct checkpoint *checkpoint)
{
    const struct rig_clock *clock = &judge->oracle.rig->clock;
    return !clock->movable && judge->model->hints.reads_clock &&
           rig_clock_day_of(clock, checkpoint->run_started) != rig_clock_day_of(clock, rig_clock_now(clock));
}

static int compare_results(struct judge *judge, const struct checkpoint *checkpoint, struct error *err)
{
    struct first_wrong wrong;
    if (find_differences(judge, &checkpoint->incremental, &judge->rebuild.set, &wrong, err) != 0 ||
        allow_for_clock(judge, checkpoint, &wrong, err) != 0)
        return -1;
    if (wrong.diff && stop_undoing(judge)) {
        if (rebuild_from(judge, checkpoint, &checkpoint->input, err) != 0)
            return -1;
        return judge->verdict.ending ? 0 : compare_results(judge, checkpoint, err);
    }
    if (wrong.diff && straddles_midnight(judge, checkpoint)) {
        error_set(err, "Run it again.", "midnight came between the job and its rebuild");
        judge_end(judge, ENDING_ABANDONED, checkpoint->step, err);
        return 0;
    }
    judge->evidence.comparisons++;
    note_rebuild(judge, checkpoint);
    if (wrong.diff) {
        judge->verdict = (struct verdict){
            .ending = ENDING_FAILURE, .step = checkpoint->step, .result = wrong.result, .diff = wrong.diff};
        return judge_find_cause(judge, checkpoint, err);
    }
    for (enum hazard hazard = 0; hazard < HAZARDS; hazard++)
        judge->evidence.covered[hazard] += hazard_in(hazard, checkpoint->hazards);
    return 0;
}

static int judge_run(struct judge *judge, struct checkpoint *checkpoint, struct error *err)
{
    if (rebuild_from(judge, checkpoint, &checkpoint->input, err) != 0 ||
        (!judge->verdict.ending && compare_results(judge, checkpoint, err) != 0))
        return -1;
    /* Where the two agree, only the first comparison of all looks into it. */
    if (checkpoint->seeks_dependence && (judge->verdict.ending || !judge->model->shapes[0].columns)) {
        struct dependence_question question = {judge->model, judge->shapes, &checkpoint->input,
                                               &checkpoint->job_tables};
        if (independence_find(&judge->oracle, &question, judge->arena, &judge->dependence, err) != 0)
            return -1;
    }
    remember_result(judge, checkpoint);
    return 0;
}

int judge_peek(struct judge *judge, const struct checkpoint *checkpoint, bool *agree, struct error *err)
{
    struct first_wrong wrong = {0};
    if (rebuild_from(judge, checkpoint, &checkpoint->input, err) != 0 ||
        (!judge->verdict.ending &&
         find_differences(judge, &checkpoint->incremental, &judge->rebuild.set, &wrong, err) != 0))
        return -1;
    *agree = !wrong.diff;
    return 0;
}

/* Of the rebuild before a replay or an edit, and after it. */
static int judge_pair(struct judge *judge, struct checkpoint *checkpoint, struct error *err)
{
    if (rebuild_from(judge, checkpoint, &checkpoint->before, err) != 0)
        return -1;
    if (judge->verdict.ending)
        return 0;
    struct result_set before = result_set_copy(&checkpoint->arena, &judge->rebuild.set);
    if (rebuild_from(judge, checkpoint, &checkpoint->input, err) != 0)
        return -1;
    if (judge->verdict.ending)
        return 0;
    if (compare_digest_all(judge->shapes, &before, REBUILD) ==
        compare_digest_all(judge->shapes, &judge->rebuild.set, REBUILD))
        return 0;
    if (checkpoint->kind == AFTER_REPLAY)
        return stop_undoing(judge) ? judge_pair(judge, checkpoint, err)
                                   : judge_replay(judge, checkpoint, &before, err);
    judge->evidence.moved_rebuild |= checkpoint->hazards & EDIT_HAZARDS;
    return 0;
}

static int judge_now(struct judge *judge, struct checkpoint *checkpoint, struct error *err)
{
    int status = checkpoint->kind == AFTER_RUN ? judge_run(judge, checkpoint, err)
                                               : judge_pair(judge, checkpoint, err);
    arena_free(&checkpoint->arena);
    return status;
}

int judge_checkpoint(struct judge *judge, struct checkpoint *checkpoint, struct error *err)
{
    struct observer *observer = judge->oracle.rig->observer;
    if (observer && checkpoint->kind == AFTER_RUN)
        observer->see_comparison(observer);
    if (!rig_has_one_database(judge->oracle.rig))
        return judge_now(judge, checkpoint, err);
    checkpoint->input.tables = table_set_copy(&checkpoint->arena, &checkpoint->input.tables);
    LIST_ADD(judge->arena, &judge->waiting, *checkpoint);
    checkpoint->arena = (struct arena){0};
    return 0;
}

int judge_finish(struct judge *judge, struct error *err)
{
    /* A comparison that was put off comes before whatever has ended the history since. */
    struct verdict later = judge->verdict;
    judge->verdict = (struct verdict){0};
    LIST_EACH (checkpoint, &judge->waiting)
        if (!judge->verdict.ending && judge_now(judge, checkpoint, err) != 0)
            return -1;
    if (!judge->verdict.ending)
        judge->verdict = later;
    return 0;
}
