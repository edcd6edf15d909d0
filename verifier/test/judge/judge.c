#include "verifier/test/judge/judge.h"

#include "verifier/checks/checks.h"
#include "verifier/test/rig/observer.h"

struct judge judge_make(const struct model *model, struct rig *rig, struct arena *arena)
{
    return (struct judge){model, {rig, arena}, arena, model->result};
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
    if (judge->rebuild.rows.columns && key == judge->rebuild_key)
        return 0;
    arena_free(&judge->rebuild.arena);
    judge->rebuild_key = key;
    enum effect effect =
        oracle_rebuild(&judge->oracle, input, &judge->rebuild.arena, &judge->rebuild.rows, err);
    if (effect != EFFECT_DONE)
        judge->rebuild.rows = (struct rows){0};
    if (effect == EFFECT_FAULT)
        judge_end(judge, ENDING_NO_REBUILD, checkpoint->step, err);
    return effect == EFFECT_ERROR ? -1 : 0;
}

/* Sets *out to NULL if the two are equal. */
static int find_differences(struct judge *judge, const struct rows *incremental, const struct rows *rebuild,
                            struct diff_result **out, struct error *err)
{
    struct comparison comparison = {{incremental, rebuild},
                                    &judge->model->project->rules,
                                    judge->oracle.rig,
                                    .is_first = !judge->shape.columns};
    struct arena arena = {0};
    *out = NULL;
    if (compare_is_plainly_equal(&judge->shape, incremental, rebuild))
        return 0;
    int status = compare_rows(&comparison, &arena, out, err);
    if (status == 0)
        status = compare_learn_shape(*out, &comparison, judge->arena, &judge->shape, err);
    if (status == 0 && !(*out)->equal)
        arena_adopt(judge->arena, &arena);
    else
        *out = NULL;
    arena_free(&arena);
    return status;
}

/* A window may have moved on between the job's look at the clock and the rebuild's. So the job is right if it
 * agrees with the rebuild as of either the start of its run or now. */
static int allow_for_clock(struct judge *judge, const struct checkpoint *checkpoint,
                           struct diff_result **diff, struct error *err)
{
    int64_t instants[] = {checkpoint->run_started, rig_clock_now(&judge->oracle.rig->clock)};
    for (size_t i = 0; *diff && judge->model->hints.reads_clock && i < COUNT_OF(instants); i++) {
        struct arena arena = {0};
        struct diff_result *other = *diff;
        struct rows rows;
        enum effect effect =
            oracle_rebuild_at(&judge->oracle, &checkpoint->input, instants[i], &arena, &rows, err);
        bool is_new = effect == EFFECT_DONE && !rows_identical(&rows, &judge->rebuild.rows);
        if (is_new && find_differences(judge, &checkpoint->incremental, &rows, &other, err) != 0)
            effect = EFFECT_ERROR;
        arena_free(&arena);
        if (effect == EFFECT_ERROR)
            return -1;
        if (!other)
            *diff = NULL;
    }
    return 0;
}

static void note_rebuild(struct judge *judge, const struct checkpoint *checkpoint)
{
    hazard_set incidental = JOB_HAZARDS | ONLY(TOGETHER) | ONLY(NULL) | ONLY(LATE) | ONLY(TIE);
    hazard_set movers = checkpoint->hazards & ~incidental;
    uint64_t digest = compare_digest(&judge->shape, &judge->rebuild.rows, REBUILD, ALL_COLUMNS);
    judge->stood_still = judge->has_digest && digest == judge->last_digest;
    /* Where other changes came with it, any of those may have moved the rebuild. */
    if (judge->has_digest && !judge->stood_still && __builtin_popcount(movers) == 1)
        judge->evidence.moved_rebuild |= movers & EDIT_HAZARDS;
    judge->evidence.rebuild_changed |= digest != judge->model->seed_digest;
    judge->has_digest = true;
    judge->last_digest = digest;
}

static void remember_result(struct judge *judge, struct checkpoint *checkpoint)
{
    struct held_rows *slot = &judge->results[judge->result_count++ % RESULTS_REMEMBERED];
    arena_free(&slot->arena);
    *slot = (struct held_rows){checkpoint->incremental, checkpoint->arena};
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
    struct diff_result *diff;
    if (find_differences(judge, &checkpoint->incremental, &judge->rebuild.rows, &diff, err) != 0 ||
        allow_for_clock(judge, checkpoint, &diff, err) != 0)
        return -1;
    if (diff && straddles_midnight(judge, checkpoint)) {
        error_set(err, "Run it again.", "midnight came between the job and its rebuild");
        judge_end(judge, ENDING_ABANDONED, checkpoint->step, err);
        return 0;
    }
    judge->evidence.comparisons++;
    note_rebuild(judge, checkpoint);
    if (diff) {
        judge->verdict = (struct verdict){.ending = ENDING_FAILURE, .step = checkpoint->step, .diff = diff};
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
    if (checkpoint->seeks_dependence && (judge->verdict.ending || !judge->model->result.columns)) {
        struct dependence_question question = {judge->model, &judge->shape, &checkpoint->input,
                                               &checkpoint->job_tables};
        if (independence_find(&judge->oracle, &question, judge->arena, &judge->dependence, err) != 0)
            return -1;
    }
    remember_result(judge, checkpoint);
    return 0;
}

int judge_peek(struct judge *judge, const struct checkpoint *checkpoint, bool *agree, struct error *err)
{
    struct diff_result *diff = NULL;
    if (rebuild_from(judge, checkpoint, &checkpoint->input, err) != 0 ||
        (!judge->verdict.ending &&
         find_differences(judge, &checkpoint->incremental, &judge->rebuild.rows, &diff, err) != 0))
        return -1;
    *agree = !diff;
    return 0;
}

/* Of the rebuild before a replay or an edit, and after it. */
static int judge_pair(struct judge *judge, struct checkpoint *checkpoint, struct error *err)
{
    if (rebuild_from(judge, checkpoint, &checkpoint->before, err) != 0 || judge->verdict.ending)
        return judge->verdict.ending ? 0 : -1;
    struct rows before = rows_copy(&checkpoint->arena, &judge->rebuild.rows);
    if (rebuild_from(judge, checkpoint, &checkpoint->input, err) != 0 || judge->verdict.ending)
        return judge->verdict.ending ? 0 : -1;
    if (compare_digest(&judge->shape, &before, REBUILD, ALL_COLUMNS) ==
        compare_digest(&judge->shape, &judge->rebuild.rows, REBUILD, ALL_COLUMNS))
        return 0;
    if (checkpoint->kind == AFTER_REPLAY)
        return judge_replay(judge, checkpoint, &before, err);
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

static const char *first_offender(struct arena *arena, const struct rows *rows)
{
    struct strings cells = {0};
    for (size_t i = 0; rows->count && i < rows->width; i++) {
        const char *text = rows_text(rows, 0, i);
        LIST_ADD(arena, &cells, arena_printf(arena, "%s = %s", rows->columns[i].name, text ? text : "NULL"));
    }
    return strings_join(arena, &cells, ", ");
}

static int take_checks(struct judge *judge, const struct checks *checks, size_t step, struct error *err)
{
    LIST_EACH (check, checks) {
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
    return 0;
}

int judge_checks(struct judge *judge, size_t step, struct error *err)
{
    struct rig *rig = judge->oracle.rig;
    if (judge->verdict.ending || !rig->project->checks.count)
        return 0;
    struct connection *connection = rig_session(rig, SESSION_SENDER, err);
    struct arena arena = {0};
    struct checks checks;
    if (!connection)
        return -1;
    connection->deadline = clock_elapsed() + rig->jobs[INCREMENTAL].spec->timeout;
    int status = checks_run(&(struct check_options){rig->project}, connection, &rig->jobs[INCREMENTAL].result,
                            &arena, &checks, err);
    connection->deadline = 0;
    if (status == 0)
        status = take_checks(judge, &checks, step, err);
    arena_free(&arena);
    return status;
}
