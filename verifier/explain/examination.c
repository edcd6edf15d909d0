#include "verifier/explain/examination.h"

#include "common/os/interrupt.h"
#include "verifier/diff/agreed_rows.h"
#include "verifier/explain/batches.h"
#include "verifier/explain/shapes.h"
#include "verifier/explain/where.h"

static int planned(void *context, const struct diff_result *result, struct error *err)
{
    struct examination *examination = context;
    const char *partition = examination->options.partition;
    return partition ? diff_require_column(result, "the partition", partition,
                                           &examination->explanation->partition, err)
                     : 0;
}

static int scanned(void *context, struct error *err)
{
    struct examination *examination = context;
    struct explanation *explanation = examination->explanation;
    explanation->comparison_took = clock_elapsed() - examination->started;
    return explanation->as_of
               ? trace_since_rebuild(&(struct tracer){examination->options.project, &explanation->diff,
                                                      examination->arena, &examination->newer},
                                     &examination->point, &explanation->limits, err)
               : 0;
}

static unsigned set_aside(void *context, size_t worker, const struct value *cells)
{
    struct examination *examination = context;
    return traces_cover(&examination->newer, cells, scratch_of(&examination->scratches, worker));
}

static int on_row(void *context, const struct diff_result *result, const struct diff_row *row,
                  struct error *err)
{
    struct examination *examination = context;
    const struct diff_options *own = &examination->options.diff;
    if (row->set_aside) {
        examination->explanation->left_out += row->starts_key;
        return 0;
    }
    wrong_keys_add_row(&examination->explanation->wrong, row);
    return own->on_row ? own->on_row(own->context, result, row, err) : 0;
}

static void on_progress(void *context, const struct diff_progress *progress)
{
    const struct diff_options *own = &((struct examination *)context)->options.diff;
    if (own->on_progress)
        own->on_progress(own->context, progress);
}

static int collect_for_repair(struct examination *examination, struct engine *engine, struct error *err)
{
    struct explanation *explanation = examination->explanation;
    if (!examination->newer.incomplete || !diff_wrong_keys(&explanation->diff))
        return repair_collect(examination->repair, engine, &explanation->wrong, err);
    error_set(
        err,
        "Mend that. Or run the rebuild again while the sources rest, and name the two sides as for diff.",
        "a repair could undo changes that are newer than the rebuild");
    error_detail(err, "%s", strings_join(examination->arena, &explanation->limits, "\n"));
    return -1;
}

static int look_at_right_rows(struct examination *examination, struct engine *engine, struct error *err)
{
    const struct wrong_keys *wrong = &examination->explanation->wrong;
    if (wrong->keys.count && survey_rebuild(engine, wrong, &examination->survey, err) != 0)
        return -1;
    examination->is_surveyed = true;
    return examination->held ? held_result_fill(examination->held, engine, err) : 0;
}

/* A difference is worth telling even if time runs out before its shape is known. */
static int ask_about_right_rows(struct examination *examination, struct engine *engine, struct error *err)
{
    struct explanation *explanation = examination->explanation;
    if (look_at_right_rows(examination, engine, err) == 0)
        return 0;
    if (!interrupt_pending() || interrupt_signalled() || !explanation->wrong.keys.count ||
        examination->repair)
        return -1;
    explanation->timed_out = true;
    LIST_ADD(
        examination->arena, &explanation->limits,
        "Time ran out while the engine was asked about the rows that agree, which the shapes rest on. The "
        "comparison is whole. Allow more time with --timeout.");
    return 0;
}

static int finished(void *context, struct engine *engine, struct error *err)
{
    struct examination *examination = context;
    struct wrong_keys *wrong = &examination->explanation->wrong;
    wrong_keys_finish(wrong, examination->options.project);
    if (examination->unrepairable && wrong->keys.count) {
        *err = *examination->unrepairable;
        return -1;
    }
    if (examination->repair && collect_for_repair(examination, engine, err) != 0)
        return -1;
    if (agreed_rows_are_remote(engine))
        return ask_about_right_rows(examination, engine, err);
    /* The verdict is in, and these passes ask no database, so --timeout lets them finish. */
    int64_t left = interrupt_lift_deadline();
    int status = look_at_right_rows(examination, engine, err);
    interrupt_after(left);
    return status;
}

int examination_read_point(const struct explain_options *options, struct arena *arena,
                           struct rebuild_point *out, struct error *err)
{
    if (!options->project)
        return 0;
    if (rebuild_point_read(options->project, arena, out, err) != 0)
        return -1;
    if (options->repair && options->project->as_of && !out->text)
        return FAIL(err, "Run the rebuild first.",
                    "rebuild.as_of gives nothing, so there is no rebuild to repair from");
    return 0;
}

/* One of several results may be a view, so long as it is right. */
static int open_repair(struct examination *examination, struct error *err)
{
    const struct explain_options *options = &examination->options;
    const struct repair_request request = {&options->sides, &options->diff.rules, options->trusted,
                                           options->live ? options->project : NULL, options->live};
    if (repair_open(&request, &examination->sides, examination->arena, &examination->repair, err) == 0)
        return 0;
    if (!options->live)
        return -1;
    examination->repair = NULL;
    examination->unrepairable = ARENA_NEW(examination->arena, struct error);
    *examination->unrepairable = *err;
    return 0;
}

static int open_sides(struct examination *examination, struct error *err)
{
    const struct explain_options *options = &examination->options;
    struct sides *sides = &examination->sides;
    int status = options->live ? live_results_resolve(options->live, options->project, sides, err)
                               : sides_resolve(&options->sides, examination->arena, sides, err);
    if (status != 0 || (options->repair && open_repair(examination, err) != 0))
        return -1;
    return options->live ? live_results_start(options->live, options->project, sides, err)
                         : sides_start(sides, err);
}

/* A connection can do nothing else while its cursor is open. One with no rows goes on describing the columns.
 */
static void free_connection(struct examination *examination, enum side side)
{
    struct cursor **cursor = &examination->sides.inputs[side].cursor;
    struct rows *columns = ARENA_NEW(examination->arena, struct rows);
    struct error impossible; /* no row is read */
    if (!examination->sides.connections[side])
        return;
    rows_collect_some(examination->arena, *cursor, 0, columns, &impossible);
    cursor_close(*cursor);
    *cursor = rows_cursor(columns);
}

int examination_compare(struct examination *examination, struct error *err)
{
    const struct explain_options *options = &examination->options;
    struct explanation *explanation = examination->explanation;
    struct diff_options own = options->diff;
    examination->started = clock_elapsed();
    *explanation = (struct explanation){.project = options->project,
                                        .partition = NOT_FOUND,
                                        .charted = NOT_FOUND,
                                        .as_of = examination->point.text,
                                        .limit = options->diff.limit,
                                        .no_values = options->no_values};
    own.watcher = (struct diff_watcher){.planned = planned,
                                        .scanned = scanned,
                                        .set_aside = explanation->as_of ? set_aside : NULL,
                                        .finished = finished};
    own.on_row = on_row;
    own.on_progress = on_progress;
    own.context = examination;
    /* The engine keeps to three quarters of the memory, and the wrong keys to the rest. */
    own.memory = own.memory ? own.memory : DIFF_DEFAULT_MEMORY;
    size_t quarter = own.memory / 4, taken = MIN_OF(examination->bytes_taken, quarter - quarter / 16);
    explanation->wrong = (struct wrong_keys){examination->arena, &explanation->diff, quarter - taken};
    own.memory -= quarter;
    if (open_sides(examination, err) != 0 ||
        diff_run(examination->sides.inputs, &own, examination->arena, &explanation->diff, err) != 0)
        return -1;
    sides_warn_if_identical(&examination->sides, examination->arena, &explanation->diff);
    for (enum side side = 0; side < SIDES; side++)
        free_connection(examination, side);
    return 0;
}

static void count_unexplained(struct explanation *explanation)
{
    struct arena *arena = explanation->wrong.arena;
    explanation->unexplained = diff_wrong_keys(&explanation->diff);
    LIST_EACH (key, &explanation->wrong.keys)
        explanation->unexplained -= (*key)->explained;
    if (explanation->wrong.sampled)
        LIST_ADD(arena, &explanation->limits,
                 arena_printf(arena, "Only a sample of %s fits in --memory. The others count as unexplained.",
                              text_counted(arena, explanation->wrong.keys.count, "wrong key")));
}

static int look_for_batches(struct examination *examination, struct error *err)
{
    struct explanation *explanation = examination->explanation;
    if (!wrong_keys_unexplained(&explanation->wrong).count ||
        find_batches(explanation, &examination->options, &examination->sides, err) == 0)
        return 0;
    if (interrupt_signalled())
        return -1;
    explanation->timed_out = true;
    LIST_ADD(
        examination->arena, &explanation->limits,
        "Time ran out in the search for batches, so these are the causes found so far. The comparison is "
        "whole. Allow more time with --timeout.");
    return 0;
}

int examination_find_causes(struct examination *examination, struct error *err)
{
    struct explanation *explanation = examination->explanation;
    if (!explanation->timed_out && look_for_batches(examination, err) != 0)
        return -1;
    if (explanation->wrong.keys.count && examination->is_surveyed) {
        find_shapes(explanation, &examination->survey, explanation->project);
        if (!explanation->no_values) {
            find_where(explanation, &examination->survey);
            explanation->totals = examination->survey.totals;
        }
    }
    count_unexplained(explanation);
    return 0;
}

void examination_close(struct examination *examination)
{
    sides_close(&examination->sides);
    scratches_free(&examination->scratches);
}
