/* For how long time must pass before it changes nothing more.
 *
 * The SQL's own spans tell some of it. But a window may be the sum of two, or lie in a program. So the
 * rebuild is also given rows of today, and shown other days. A row may leave the result and come back, so the
 * search walks back from a far day until the result differs, and only then goes by halves to the first day on
 * which it has come to rest. */
#include "verifier/test/campaign/probes.h"
#include "verifier/test/campaign/trial.h"
#include "verifier/test/judge/compare.h"

#define LONGEST_WINDOW_DAYS 3700
/* A rebuild that still moves in so many days after the longest span never rests. */
#define DAYS_OF_REST 400
/* How many more runs than usual it is worth to cross a window that nothing else would. */
#define STRETCH 5
#define DIGEST_OF_FAILURE UINT64_MAX
/* Where no span is known, that of a month is passed, if it takes no more than so many runs. */
#define USUAL_SPAN (31 * DAY)
#define USUAL_RUNS 35
#define QUICK_SPAN (2 * DAY)

static int send_rows_of_today(struct probe *probe, struct rebuild_input *out)
{
    struct script script = {0};
    struct outcome outcome;
    LIST_ADD(&probe->arena, &script.steps, PLAIN_RUN);
    LIST_EACH (index, &probe->model->parents_first) {
        const struct source *source = &probe->model->sources[*index];
        struct script_step insert = {.source = source->spec->name, .at = LANDMARK_TODAY};
        for (int i = 0; i < 3; i++)
            LIST_ADD(&probe->arena, &script.steps, insert);
        for (size_t i = 0; i < source->width; i++) {
            insert.column = source->fields[i].name;
            if (source->fields[i].use == FIELD_DATA && source_field_is_in(source, i, FIELDS_DATE))
                LIST_ADD(&probe->arena, &script.steps, insert);
        }
    }
    struct trial trial = {{&script}, {.comparing = COMPARE_NEVER}, out, &probe->arena};
    int status = trial_play(probe->model, probe->rig, &trial, &outcome, probe->err);
    outcome_free(&outcome);
    return status;
}

struct survey_of_days {
    struct probe *probe;
    struct rebuild_input input;
    int64_t longest;  /* in days, of the spans that are looked for */
    uint64_t at_rest; /* the rebuild's digest, well after that */
};

static int digest_after(const struct survey_of_days *survey, int64_t days, uint64_t *out)
{
    struct probe *probe = survey->probe;
    struct arena arena = {0};
    struct result_set rows;
    enum effect effect =
        oracle_rebuild_at(&(struct oracle){probe->rig, &arena}, &survey->input,
                          rig_clock_now(&probe->rig->clock) + days * DAY, &arena, &rows, probe->err);
    *out =
        effect == EFFECT_DONE ? compare_digest_all(probe->model->shapes, &rows, REBUILD) : DIGEST_OF_FAILURE;
    arena_free(&arena);
    return effect == EFFECT_ERROR ? -1 : 0;
}

/* The steps are shorter near the present, and longer where a rebuild is costly. */
static int64_t day_to_try_before(const struct rig *rig, int64_t day)
{
    const struct job_spec *rebuild = rig->jobs[REBUILD].spec;
    if (job_is_program(rebuild) || (job_exists(rebuild) && !rig->sandbox->in_process))
        return day / 2;
    return day - 1 - day / 50;
}

/* 0 if the rebuild never moves. */
static int find_day_of_rest(const struct survey_of_days *survey, int64_t *out)
{
    int64_t moving = survey->longest + DAYS_OF_REST, resting = moving;
    uint64_t digest = survey->at_rest;
    while (digest == survey->at_rest && (resting = moving) > 0) {
        moving = day_to_try_before(survey->probe->rig, resting);
        if (digest_after(survey, moving, &digest) != 0)
            return -1;
    }
    while (resting - moving > 1) {
        int64_t middle = (moving + resting) / 2;
        if (digest_after(survey, middle, &digest) != 0)
            return -1;
        if (digest == survey->at_rest)
            resting = middle;
        else
            moving = middle;
    }
    *out = resting;
    return 0;
}

/* A rebuild that follows the day of the week or the month may only have seemed to rest. */
static int confirm_rest(const struct survey_of_days *survey, int64_t *day_of_rest)
{
    for (int64_t days = 0; days < DAYS_OF_REST && *day_of_rest <= survey->longest; days += 29) {
        uint64_t digest;
        if (digest_after(survey, survey->longest + days, &digest) != 0)
            return -1;
        if (digest != survey->at_rest)
            *day_of_rest = survey->longest + DAYS_OF_REST;
    }
    return 0;
}

static bool holds_later_dates(const struct source *source, const struct rows *rows, int64_t today)
{
    int64_t time;
    LIST_EACH (row, rows)
        for (size_t i = 0; i < MIN_OF(source->width, rows->width); i++)
            if (time_read(&source->fields[i].time, &(*row)[i], &time) && time > today + 2 * DAY)
                return true;
    return false;
}

/* What the rebuild's behaviour shows. */
struct horizon {
    bool moves;
    int64_t span;   /* until it rests; 0 if it never does, since it then shows its faults at once */
    bool is_window; /* and not the wait for a date in some row, which a nearer date stands in for */
};

static int look_far_ahead(struct survey_of_days *survey, int64_t longest)
{
    survey->longest = longest;
    return digest_after(survey, longest + DAYS_OF_REST, &survey->at_rest);
}

static int find_horizon(struct probe *probe, struct horizon *out)
{
    struct survey_of_days survey = {probe};
    int64_t day_of_rest;
    if (send_rows_of_today(probe, &survey.input) != 0)
        return -1;
    *out = (struct horizon){.is_window = true};
    EACH_SOURCE (source, probe->model) {
        const struct table_rows *table = table_set_find(&survey.input.tables, source->table.sql_name);
        if (table && holds_later_dates(source, &table->rows, probe->model->today))
            out->is_window = false;
    }
    if (out->is_window && look_far_ahead(&survey, LONGEST_WINDOW_DAYS) != 0)
        return -1;
    /* It may fail so far ahead, as where seconds are counted in 32 bits. */
    if ((!out->is_window || survey.at_rest == DIGEST_OF_FAILURE) &&
        look_far_ahead(&survey, LONGEST_SPAN / DAY) != 0)
        return -1;
    if (find_day_of_rest(&survey, &day_of_rest) != 0 ||
        (day_of_rest * DAY > LONGEST_SPAN && confirm_rest(&survey, &day_of_rest) != 0))
        return -1;
    out->moves = day_of_rest > 0;
    out->span = day_of_rest <= survey.longest ? day_of_rest * DAY : 0;
    return 0;
}

static int64_t most_scheduled_runs(const struct rig *rig)
{
    const struct job_spec *jobs = rig->project->jobs;
    if (jobs[INCREMENTAL].dbt.select || jobs[REBUILD].dbt.select)
        return 3;
    bool is_cheap = rig->sandbox->in_process && !either_side_is_program(rig->project);
    return is_cheap ? 2500 : 450;
}

static bool rows_may_come_as_late_as(const struct model *model, int64_t span)
{
    EACH_SOURCE (source, model) {
        int64_t bound = source->spec->within[HAZARD_LATE];
        if (source_has(source, ROLE_EVENT_TIME) && (source->allowed & ONLY(LATE)) &&
            (bound == UNBOUNDED || bound + DAY >= span))
            return true;
    }
    return false;
}

/* For a window that is longer than time may usually pass for. */
static void reach_for_window(struct model *model, int64_t window, struct arena *arena)
{
    if (rows_may_come_as_late_as(model, window))
        return;
    if (window < STRETCH * model->most_passing)
        model->most_passing = window + DAY;
    else
        model->uncrossed_window =
            arena_printf(arena, "no row can grow %s old: that takes too many runs, and none is sent so late",
                         duration_words(arena, window));
}

int probe_horizon(struct probe *probe, enum depth depth)
{
    struct model *model = probe->model;
    struct arena *arena = probe->rig->arena;
    struct horizon horizon = {0};
    int64_t every = model->project->jobs[INCREMENTAL].every;
    bool time_passes = model_possible_hazards(model) & CLOCK_HAZARDS;
    if (time_passes && !model->project->jobs[REBUILD].dbt.select && find_horizon(probe, &horizon) != 0)
        return -1;
    model->hints.reads_clock |= horizon.moves;
    model->longest_span = MAX_OF(model->hints.reads_clock ? model->hints.longest_span : 0, horizon.span);
    int64_t known = model->longest_span, usual = depth == DEPTH_QUICK ? QUICK_SPAN : USUAL_SPAN;
    if (known <= DAY)
        model->longest_span = MAX_OF(known, MIN_OF(usual, USUAL_RUNS * every));
    /* The job may have a span of its own, and a rebuild that never rests may have a window too. */
    if (model->hints.reads_clock && horizon.span <= DAY)
        model->longest_span = MAX_OF(model->longest_span, model->hints.doubtful_span);
    /* A schedule of centuries would overflow. */
    model->most_passing = MIN_OF(every, LONGEST_SPAN) * most_scheduled_runs(probe->rig);
    if (horizon.is_window && horizon.span > model->most_passing)
        reach_for_window(model, horizon.span, arena);
    if (time_passes && known >= model->most_passing)
        LIST_ADD(arena, &model->warnings,
                 arena_printf(arena,
                              "time passes for at most %s at a stretch, since the job runs every %s, but a "
                              "span of %s may matter: only rows that are sent late cross it",
                              duration_roughly(arena, model->most_passing), duration_words(arena, every),
                              duration_words(arena, known)));
    return 0;
}
