/* Running the project's own checks on the job's results. */
#include "verifier/checks/checks.h"
#include "verifier/test/judge/judge.h"
#include "verifier/test/rig/file_results.h"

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

static int check_table(struct rig *rig, size_t index, struct arena *arena, struct checks *out,
                       struct error *err)
{
    struct connection *connection = rig_session(rig, SESSION_SENDER, err);
    if (!connection)
        return -1;
    connection->deadline = clock_elapsed() + rig->jobs[INCREMENTAL].spec->timeout;
    int status = checks_run(&(struct check_options){project_result(rig->project, index)}, connection,
                            &rig->jobs[INCREMENTAL].results[index].relation, arena, out, err);
    connection->deadline = 0;
    return status;
}

static int check_files(struct rig *rig, size_t index, struct arena *arena, struct checks *out,
                       struct error *err)
{
    struct rows rows;
    if (rig_read_file_result(rig, INCREMENTAL, index, arena, &rows, err) != EFFECT_DONE)
        return -1;
    if (!rows.width)
        return 0;
    struct diff_input input = {rows_cursor(&rows), rig->jobs[INCREMENTAL].results[index].relation.label};
    int status = checks_run_on_rows(&(struct check_options){project_result(rig->project, index)}, &input,
                                    arena, out, err);
    cursor_close(input.cursor);
    clock_use_zone(rig->project->timezone); /* the database that they were loaded into had another */
    return status;
}

static int check_result(struct judge *judge, size_t index, size_t step, struct error *err)
{
    struct rig *rig = judge->oracle.rig;
    const struct project *one = project_result(rig->project, index);
    if (!one->checks.count)
        return 0;
    struct arena arena = {0};
    struct checks checks = {0};
    int status = job_has_file_result(&one->jobs[INCREMENTAL]) ? check_files(rig, index, &arena, &checks, err)
                                                              : check_table(rig, index, &arena, &checks, err);
    if (status == 0)
        status = take_checks(judge, &checks, step, err);
    if (judge->verdict.ending)
        judge->verdict.result = index;
    arena_free(&arena);
    return status;
}

int judge_checks(struct judge *judge, size_t step, struct error *err)
{
    for (size_t i = 0; !judge->verdict.ending && i < project_result_count(judge->model->project); i++)
        if (check_result(judge, i, step, err) != 0)
            return -1;
    return 0;
}
