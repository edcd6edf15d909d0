#include "verifier/cli/cost_breakeven.h"

#include "common/base/secret.h"
#include "verifier/cli/project_options.h"
#include "verifier/cli/recording.h"
#include "verifier/cli/terminal.h"
#include "verifier/cost/savings.h"
#include "verifier/report/views/cost_report.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define DEFAULT_BUDGET (30 * SECOND)
#define MOST_ROWS 1e18
#define MOST_TIMED_ROWS 2e6
#define MOST_SECONDS 1e12
#define LEAST_SECONDS 1e-18

const struct option_group breakeven_options = {
    "breakeven",
    (const struct option[]){
        {"rows", 0, "S", "rows in the table, such as 500e6 or 500M"},
        {"scan", 0, "TIME", "what a rebuild takes for each row, such as 2us"},
        {"merge", 0, "TIME", "what an incremental run takes for each changed row"},
        {"fixed", 0, "TIME", "what it takes however little changed (default 0)"},
        {"changed", 0, "D", "the share of rows that change between runs, such as 0.001 or 0.1%"},
        {"sandbox", 0, "WHERE", "where to time a project: sqlite, duckdb, postgres or a URL"},
        {"sizes", 0, "N,N,N", "rows to time it on (default: doubling from 1,000 to 64,000)"},
        {"budget", 0, "DURATION", "after three sizes, time only those that fit in this (default 30s)"},
        {0},
    }};

struct unit {
    const char *name;
    double size;
};

struct quantity {
    const struct unit *units; /* ends with one that has no name */
    double least, most;
    bool may_be_zero;
    const char *wanted;
};

static const struct unit count_units[] = {{"", 1},    {"k", 1e3}, {"K", 1e3}, {"m", 1e6}, {"M", 1e6},
                                          {"b", 1e9}, {"B", 1e9}, {"G", 1e9}, {0}};
static const struct unit time_units[] = {{"", 1},      {"ns", 1e-9}, {"us", 1e-6}, {"µs", 1e-6},
                                         {"μs", 1e-6}, {"ms", 1e-3}, {"s", 1},     {"m", 60},
                                         {"min", 60},  {"h", 3600},  {0}};
static const struct unit share_units[] = {{"", 1}, {"%", 0.01}, {0}};

static const struct quantity
    row_count = {count_units, 1, MOST_ROWS, false, "a number of rows from 1 up, such as 500e6"},
    timed_rows = {count_units, SMALLEST_SIZE, MOST_TIMED_ROWS, false,
                  "three or more rising sizes, from 100 to 2M rows, such as 10k,20k,40k"},
    time_per_row = {time_units, LEAST_SECONDS, MOST_SECONDS, false,
                    "a time above 0, such as 2us; the units are ns, us, ms, s, m and h"},
    time_per_run = {time_units, LEAST_SECONDS, MOST_SECONDS, true, "a time such as 0, 500ms or 30s"},
    share = {share_units, 0, 1, true, "a share from 0 to 1, such as 0.05, or 5%"};

static bool parse_quantity(struct arena *arena, const char *text, const struct quantity *kind, double *out)
{
    struct buffer plain = {0};
    int64_t micros;
    char *end;
    if (kind->units != count_units ||
        !spelling_read(&(struct spelling){SPELLING_GROUPED}, text, strlen(text), &plain))
        for (const char *at = text; *at; at++)
            if (*at != '_')
                buffer_add_char(&plain, *at);
    const char *digits = arena_take(arena, &plain);
    if ((!is_digit(*digits) && *digits != '.') || strpbrk(digits, "xX"))
        return false;
    double number = strtod(digits, &end);
    const struct unit *unit = kind->units;
    while (unit->name && !text_same(unit->name, end + (*end == ' ')))
        unit++;
    if (unit->name && end != digits)
        *out = number * unit->size;
    else if (kind->units == time_units && duration_parse(text, &micros)) /* 1h30m */
        *out = (double)micros / SECOND;
    else
        return false;
    return (*out >= kind->least && *out <= kind->most) || (*out == 0 && kind->may_be_zero);
}

/* Sets *out to NAN if the option was not given. */
static int option_quantity(const struct invocation *invocation, const char *name, const struct quantity *kind,
                           double *out, struct error *err)
{
    const char *text = option_text(invocation, name);
    *out = NAN;
    return !text || parse_quantity(invocation->arena, text, kind, out)
               ? 0
               : option_invalid(invocation, name, kind->wanted, err);
}

static int read_sizes(const struct invocation *invocation, struct indexes *out, struct error *err)
{
    struct strings sizes = option_list(invocation, "sizes");
    double previous = 0, size;
    LIST_EACH (text, &sizes) {
        if (!parse_quantity(invocation->arena, *text, &timed_rows, &size) || size <= previous)
            return option_invalid(invocation, "sizes", timed_rows.wanted, err);
        LIST_ADD(invocation->arena, out, (size_t)size);
        previous = size;
    }
    return option_text(invocation, "sizes") && out->count < FEWEST_SIZES
               ? option_invalid(invocation, "sizes", timed_rows.wanted, err)
               : 0;
}

static void on_progress(void *context, double done, size_t rows)
{
    char detail[48];
    if (!progress_due(context, "timing"))
        return;
    snprintf(detail, sizeof detail, "%zu rows", rows);
    progress_draw(context, done, detail);
}

/* For the gate's page. The timings are worth having even where the ledger cannot be written. */
static void keep_fit(const struct invocation *invocation, const struct project *project,
                     const struct report *report)
{
    struct report copy = {.arena = invocation->arena, .json = json_deep_copy(report->json)};
    struct recording recording;
    struct error why;
    int status = recording_open(invocation, project, RUN_COST, &recording, &why);
    if (status == 0 && copy.json) {
        recording.stamp.project = savings_job_name(invocation->arena, project);
        json_object_del(copy.json, "fit");
        recording_take(&recording, &copy);
        status = ledger_add(recording.ledger, recording.record, &why);
    }
    if (status < 0) {
        const char *warning =
            arena_printf(invocation->arena, "the timings were not recorded: %s", why.message);
        terminal_warn(&(struct strings){&warning, 1});
    }
    recording_close(&recording);
    json_decref(copy.json);
}

/* Whatever was given stands, and the rest is fitted. */
static int fit_project(const struct invocation *invocation, const struct cost_model *given, double changed,
                       struct report *report, struct error *err)
{
    struct arena *arena = invocation->arena;
    struct progress progress = progress_start(invocation);
    struct timing_options options = {.sandbox = option_text(invocation, "sandbox"),
                                     .budget = option_text(invocation, "sizes") ? 365 * DAY : DEFAULT_BUDGET,
                                     .on_progress = on_progress,
                                     .context = &progress};
    struct project project;
    struct timings timings;
    struct fit fit;
    if (read_sizes(invocation, &options.sizes, err) != 0 ||
        option_duration(invocation, "budget", &options.budget, err) != 0 ||
        project_load_named(invocation, USE_SANDBOX | (options.sandbox ? 0 : USE_OWN_SANDBOX), &project,
                           err) != 0)
        return -1;
    int status = timings_take(&project, &options, arena, &timings, err);
    progress_clear(&progress);
    if (status != 0)
        return -1;
    fit_timings(&timings, arena, &fit);
    struct cost_model model = fit_model(&fit, isnan(given->rows) ? (double)fit.largest : given->rows);
    model.fixed = isnan(given->fixed) ? model.fixed : given->fixed;
    terminal_warn(&fit.warnings);
    report_of_breakeven(report, arena, &model, changed, &fit);
    if (fit.conclusive)
        keep_fit(invocation, &project, report);
    return 0;
}

static const char *missing_option(const struct cost_model *model)
{
    if (isnan(model->rows))
        return "rows";
    if (isnan(model->scan))
        return "scan";
    return isnan(model->merge) ? "merge" : NULL;
}

int cost_breakeven_run(const struct invocation *invocation, struct report *report, struct error *err)
{
    struct cost_model model;
    double changed;
    if (option_quantity(invocation, "rows", &row_count, &model.rows, err) != 0 ||
        option_quantity(invocation, "scan", &time_per_row, &model.scan, err) != 0 ||
        option_quantity(invocation, "merge", &time_per_row, &model.merge, err) != 0 ||
        option_quantity(invocation, "fixed", &time_per_run, &model.fixed, err) != 0 ||
        option_quantity(invocation, "changed", &share, &changed, err) != 0)
        return -1;
    bool has_project = invocation->operands.count || option_text(invocation, "file") ||
                       project_file_in(".", invocation->arena);
    if (has_project && isnan(model.scan) && isnan(model.merge))
        return fit_project(invocation, &model, changed, report, err);
    const char *missing = missing_option(&model);
    if (missing)
        return FAIL(err,
                    "Give --rows, --scan and --merge; or a project, with neither --scan nor --merge, to time "
                    "its jobs.",
                    "breakeven needs --%s", missing);
    if (invocation->operands.count)
        return FAIL(err, "Give the numbers or a project, not both.",
                    "with --scan and --merge, %s would not be timed",
                    secret_hide(invocation->arena, invocation->operands.items[0]));
    model.fixed = isnan(model.fixed) ? 0 : model.fixed;
    report_of_breakeven(report, invocation->arena, &model, changed, NULL);
    return 0;
}
