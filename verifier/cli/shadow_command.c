#include "common/os/file.h"
#include "common/os/interrupt.h"
#include "verifier/cli/comparison.h"
#include "verifier/cli/recording.h"
#include "verifier/cli/several_projects.h"
#include "verifier/report/record/record.h"
#include "verifier/report/views/shadow_report.h"
#include "verifier/shadow/alert.h"

#define DEFAULT_TIMEOUT HOUR
#define DEFAULT_WAIT MINUTE

/* Every project once. */
struct round {
    const struct invocation *invocation;
    struct shadow_options options;
    struct progress progress;
    struct strings projects; /* a NULL is the one in this folder */
    struct strings recorded; /* each ledger and name so far */
};

static void on_progress(void *context, const struct diff_progress *state)
{
    comparison_show_progress(context, state);
}

static int read_options(const struct invocation *invocation, struct round *round, struct error *err)
{
    struct shadow_options *options = &round->options;
    uint64_t rechecks = option_text(invocation, "wait") ? 1 : 0, turns = 0;
    *round = (struct round){.invocation = invocation,
                            .options = {.diff = {.on_progress = on_progress, .context = &round->progress},
                                        .wait = DEFAULT_WAIT,
                                        .timeout = DEFAULT_TIMEOUT,
                                        .no_values = option_text(invocation, "no-values") != NULL,
                                        .skip_sources = option_text(invocation, "skip-sources") != NULL},
                            .progress = progress_start(invocation),
                            .projects = option_all(invocation, "file")};
    LIST_EACH (operand, &invocation->operands)
        LIST_ADD(invocation->arena, &round->projects, *operand);
    if (!round->projects.count)
        LIST_ADD(invocation->arena, &round->projects, NULL);
    if (comparison_read_engine(invocation, &options->diff, err) != 0 ||
        option_duration(invocation, "timeout", &options->timeout, err) != 0 ||
        option_duration(invocation, "settle", &options->settle.span, err) != 0 ||
        option_duration(invocation, "wait", &options->wait, err) != 0 ||
        option_count(invocation, "recheck", 0, &rechecks, err) != 0 ||
        option_count(invocation, "rotate", 1, &turns, err) != 0 ||
        option_check_output(invocation, "metrics", err) != 0)
        return -1;
    options->rechecks = rechecks;
    options->turns = turns;
    options->settle.column = option_text(invocation, "settle-by");
    if (options->settle.column && !options->settle.span)
        return FAIL(err, "Add it, as in --settle 15m.", "--settle-by needs --settle");
    bool makes_several_runs = round->projects.count > 1 || option_text(invocation, "every");
    return makes_several_runs ? recording_refuse_one_file(invocation, err) : 0;
}

/* They would count each other's runs. */
static int refuse_namesake(struct round *round, const struct recording *recording, struct error *err)
{
    struct arena *arena = round->invocation->arena;
    const char *place = arena_printf(arena, "%s\n%s", path_absolute(arena, ledger_path(recording->ledger)),
                                     recording->stamp.project);
    if (strings_find(&round->recorded, place) != NOT_FOUND)
        return FAIL(err, "Give each a name of its own.", "two projects named %s share a ledger",
                    recording->stamp.project);
    LIST_ADD(arena, &round->recorded, place);
    return 0;
}

static void send_alert(const struct project *project, struct ledger *ledger, const struct report *report)
{
    struct buffer text = {0};
    struct error err;
    report_render(report, FORMAT_JSON, false, &text);
    if (alert_send(project, ledger, record_decode(report->arena, report->json), buffer_text(&text), &err) !=
        0)
        terminal_warn_of(&err);
    buffer_free(&text);
}

/* `run` is NULL if it ended in an error. */
static int add_to_ledger(const struct project *project, const struct recording *recording,
                         const struct shadow_run *run, bool *alert_due, struct error *err)
{
    if (ledger_begin(recording->ledger, err) != 0 ||
        alert_record_run(project, recording->ledger, recording->record, alert_due, err) != 0)
        return -1;
    for (size_t i = 0; run && i < run->count; i++) {
        const struct shadow_result *result = &run->items[i];
        if (result->compared && ledger_keep_owed(recording->ledger, &recording->stamp,
                                                 result->project->result.name, &result->debt.keys, err) != 0)
            return -1;
    }
    return ledger_commit(recording->ledger, err);
}

/* The record may name more keys than the report is to show. True if it does. */
static bool cut_differences(struct shadow_run *run, size_t limit)
{
    bool is_cut = false;
    LIST_EACH (result, run) {
        is_cut |= result->diff.differences.count > limit;
        result->diff.differences.count = MIN_OF(result->diff.differences.count, limit);
    }
    return is_cut;
}

static int pass_on(const struct round *round, const struct recording *recording, int64_t *last_clean,
                   struct error *err)
{
    struct run_filter clean = {recording->stamp.project, RUN_SHADOW, .verdicts = VERDICT_BIT(VERDICT_CLEAN)};
    const struct run_record *record;
    if (ledger_latest(recording->ledger, clean, &record, err) != 0)
        return -1;
    if (record)
        instant_parse(record->at, last_clean);
    return recording_export(round->invocation, recording, err);
}

static int compare_and_record(struct round *round, const struct project *project, struct recording *recording,
                              struct report *report, int64_t *last_clean, struct error *err)
{
    struct arena *arena = round->invocation->arena;
    struct shadow_options options = round->options;
    struct shadow_run result;
    options.diff.limit = MAX_OF(options.diff.limit, RECORD_KEYS);
    options.stamp = &recording->stamp;
    options.ledger = recording->ledger;
    int status = shadow_run(project, &options, arena, &result, err);
    progress_clear(&round->progress);
    /* To be stopped is no evidence either way. */
    if (status != 0 && interrupt_signalled()) {
        shadow_run_free(&result);
        return -1;
    }
    if (status == 0) {
        terminal_warn(&result.warnings);
        report_of_shadow(report, arena, &result);
    } else {
        project_report_failure(round->invocation, project->name, report, err);
    }
    recording_take(recording, report);
    if (status == 0 && cut_differences(&result, round->options.diff.limit)) {
        report_free(report);
        report_of_shadow(report, arena, &result);
        report_stamp(report, &recording->stamp);
    }
    shadow_run_free(&result);
    bool alert_due;
    if (add_to_ledger(project, recording, status == 0 ? &result : NULL, &alert_due, err) != 0)
        return -1;
    if (alert_due)
        send_alert(project, recording->ledger, report);
    return pass_on(round, recording, last_clean, err);
}

/* One that failed to load may have no name yet. */
static const char *name_of(const struct project *project, const char *path)
{
    if (project->name)
        return project->name;
    return path ? path : PROJECT_FILE;
}

/* Whatever goes wrong ends up in the project's own report. */
static void run_project(struct round *round, const char *path, struct project_run *out, int64_t *last_clean)
{
    struct report *report = &out->report;
    struct arena *arena = round->invocation->arena;
    struct project *project = ARENA_NEW(arena, struct project);
    struct recording recording = {0};
    struct error err;
    *last_clean = NOT_KNOWN;
    if (interrupt_check(&err) != 0 ||
        project_load_noted(round->invocation, path, USE_LIVE, project, &err) != 0 ||
        (round->options.turns && rotation_check_project(project, &err) != 0) ||
        recording_open(round->invocation, project, RUN_SHADOW, &recording, &err) != 0 ||
        refuse_namesake(round, &recording, &err) != 0 ||
        compare_and_record(round, project, &recording, report, last_clean, &err) != 0)
        project_report_failure(round->invocation, name_of(project, path), report, &err);
    recording_close(&recording);
    out->name = name_of(project, path);
    json_put(report->json, "path", json_of_text(path ? path : PROJECT_FILE));
}

/* By its path, and by its turn if even that is given twice. */
static const char *place_of(const struct round *round, const struct project_run *runs, size_t index)
{
    const char *const *paths = round->projects.items;
    bool has_namesake = false;
    for (size_t i = 0; i < round->projects.count; i++) {
        if (i < index && text_same(paths[i], paths[index]))
            return arena_printf(round->invocation->arena, "%s, number %zu", paths[index], index + 1);
        has_namesake |= i != index && text_same(runs[i].name, runs[index].name);
    }
    return has_namesake ? paths[index] : NULL;
}

static int write_metrics(const char *path, const struct project_metrics *metrics, size_t count,
                         struct error *err)
{
    struct buffer text = {0};
    metrics_write(metrics, count, &text);
    int status = file_write(path, text.data, text.size, err);
    buffer_free(&text);
    return status;
}

static int run_round(const struct invocation *invocation, enum exit_status *verdict, struct error *err)
{
    struct round round;
    struct report whole = {0};
    if (read_options(invocation, &round, err) != 0)
        return -1;
    size_t count = round.projects.count;
    struct project_run *runs = ARENA_ARRAY(invocation->arena, struct project_run, count);
    struct project_metrics *metrics = ARENA_ARRAY(invocation->arena, struct project_metrics, count);
    for (size_t i = 0; i < count; i++) {
        run_project(&round, round.projects.items[i], &runs[i], &metrics[i].last_clean);
        metrics[i].run = record_decode(invocation->arena, runs[i].report.json);
    }
    for (size_t i = 0; i < count; i++)
        metrics[i].place = runs[i].place = place_of(&round, runs, i);
    if (count > 1)
        report_of_projects(&whole, invocation->arena, "lockstep shadow", runs, count);
    const struct report *report = count > 1 ? &whole : &runs->report;
    const char *metrics_path = option_text(invocation, "metrics");
    bool writes_metrics = option_may_write(invocation, metrics_path) && !interrupt_signalled();
    int status = writes_metrics ? write_metrics(metrics_path, metrics, count, err) : 0;
    /* A lone error has been told on standard error. */
    if (status == 0 && (count > 1 || report->status != EXIT_ERROR || invocation->format != FORMAT_TEXT ||
                        invocation->output))
        status = terminal_deliver(invocation, report, err);
    *verdict = report->status;
    report_free(&whole);
    for (size_t i = 0; i < count; i++)
        report_free(&runs[i].report);
    return status;
}

static int run(const struct invocation *invocation, struct report *report, struct error *err)
{
    int64_t every = 0;
    if (option_duration(invocation, "every", &every, err) != 0)
        return -1;
    if (option_text(invocation, "every") && !every)
        return option_invalid(invocation, "every", "a duration such as 15m", err);
    for (;;) {
        struct arena arena = {0};
        struct invocation own = *invocation;
        int64_t started = clock_elapsed();
        own.arena = &arena;
        int status = run_round(&own, &report->status, err);
        arena_free(&arena);
        /* A round that overran its turn waits for the next. */
        if (status != 0 || !every || interrupt_sleep(every - (clock_elapsed() - started) % every, err) != 0)
            return status;
    }
}

static const struct option_group lag_options = {
    "Lag",
    (const struct option[]){
        {"settle", 0, "DURATION", "leave out differing keys whose partition or event time is this recent"},
        {"settle-by", 0, "COLUMN", "a column of the result that holds times, whatever its name"},
        {"recheck", 0, "N", "look at the differing keys again, up to N times; those that heal are lag"},
        {"wait", 0, "DURATION", "before each recheck (default 1m)"},
        {0},
    }};

static const struct option_group running_options = {
    "Running",
    (const struct option[]){
        {"every", 0, "DURATION", "keep running, a round this often, until stopped"},
        {"rotate", 0, "N", "compare the Nth of the partitions that has waited longest, and the newest"},
        {"metrics", 0, "FILE", "write Prometheus text"},
        {"skip-sources", 0, NULL, "do not count what reached the sources, which saves a scan of each"},
        {0},
    }};

const struct command shadow_command = {
    .name = "shadow",
    .summary = "compare the live results, and record the run",
    .usage = "lockstep shadow [PROJECT...] [OPTIONS]",
    .examples = "lockstep shadow --settle 15m --recheck 3 --wait 1m\n"
                "lockstep shadow --rotate 7\n"
                "lockstep shadow revenue/ orders/ --every 1h --metrics lockstep.prom",
    .description =
        "Compares each project's incremental result with its rebuild in the live database, which it only\n"
        "reads, and adds the run to the ledger. A project is a project file or its folder. --timeout is\n"
        "for each look, and is 1h by default. Exits 0 if equal, 1 if different, and 3 if the rebuild is\n"
        "too old.",
    .groups = {&project_options, &lag_options, &running_options, &recording_options, &engine_options,
               &output_options},
    .run = run,
};
