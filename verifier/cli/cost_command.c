#include "common/base/secret.h"
#include "common/os/file.h"
#include "verifier/cli/comparison.h"
#include "verifier/cli/cost_breakeven.h"
#include "verifier/cli/project_options.h"
#include "verifier/cli/recording.h"
#include "verifier/report/views/cost_report.h"

#define JOBS_SHOWN_TO_PEOPLE 50

static const struct option_group measure_options = {
    "measure",
    (const struct option[]){
        {"job", 0, "NAME", "what to record it as (default: the table's name)"},
        {"key", 'k', "COL,COL", "the columns that name a row (default: the primary key, or the whole row)"},
        {"ignore", 0, "COL,COL", "load stamps and the like, which are no change"},
        {"partition", 0, "COL", "list the changes by this (default: the table's partition key, or a date)"},
        {"memory", 0, "SIZE", "spill to TMPDIR past this (default 512M)"},
        {"threads", 0, "N", "default: all processors"},
        {0},
    }};

static const struct option_group rank_options = {
    "rank", (const struct option[]){
                {"from", 0, "FILE", "rank a warehouse's job history, exported as CSV, and not the ledger"},
                {"by", 0, "COL", "any column of the file; or gap, written, changed, duration_s, wal_bytes"},
                {"job-column", 0, "COL", "the file's column of job names (default: found by its name)"},
                {"written-column", 0, "COL", "the same, for rows written"},
                {"changed-column", 0, "COL", "the same, for rows changed"},
                {"null", 0, "TEXT", "a cell spelled so has no value, as an empty one has"},
                {"delimiter", 0, "CHAR", "one character, or tab (default: detected)"},
                {"encoding", 0, "NAME", "any that iconv knows (default: detected)"},
                {"decimal", 0, "CHAR", "the decimal mark, . or , where a column does not settle it"},
                {"limit", 0, "N", "jobs to list, or 0 for all (default 50; all in JSON)"},
                {0},
            }};

/* No project is needed, but the ledger is that of one which is named. */
static const char *state_folder(const struct invocation *invocation)
{
    const char *file = option_text(invocation, "file");
    const char *folder = file && !path_is_folder(file) ? path_folder(invocation->arena, file) : file;
    return project_state_folder(invocation, &(struct project){.folder = folder});
}

static int read_request(const struct invocation *invocation, struct measure_request *out, struct error *err)
{
    static const char hint[] =
        "Write it as `lockstep cost measure URL TABLE -k KEY --job NAME -- COMMAND...`.";
    const struct strings *operands = &invocation->operands;
    struct diff_options options = {0};
    if (operands->count < 3)
        return FAIL(err, hint, "measure needs a URL, a table and a command");
    if (text_same(option_text(invocation, "job"), ""))
        return option_invalid(invocation, "job", "a name", err);
    if (comparison_read_options(invocation, &options, err) != 0)
        return -1;
    const char **command = ARENA_ARRAY(invocation->arena, const char *, operands->count - 1);
    for (size_t i = 2; i < operands->count; i++)
        command[i - 2] = operands->items[i];
    *out = (struct measure_request){.url = operands->items[0],
                                    .table = operands->items[1],
                                    .command = command,
                                    .key = options.rules.key,
                                    .ignore = options.rules.ignore,
                                    .partition = option_text(invocation, "partition"),
                                    .memory = options.memory,
                                    .threads = options.threads,
                                    .on_wait = option_text(invocation, "quiet") ? NULL : terminal_note};
    return connector_for(out->table) ? FAIL(err, hint, "measure takes one URL, and then a table") : 0;
}

static int measure(const struct invocation *invocation, struct report *report, struct error *err)
{
    struct measure_request request;
    struct measurement measurement;
    struct recording recording = {0};
    if (read_request(invocation, &request, err) != 0)
        return -1;
    const char *job = option_text(invocation, "job");
    /* Neither the URL nor the command is recorded, since either may hold a password. */
    struct project project = {.name = job ? job : request.table,
                              .folder = ".",
                              .rules = {.key = request.key, .ignore = request.ignore},
                              .jobs[INCREMENTAL].result = request.table};
    int status = -1;
    if (option_check_output(invocation, "record", err) != 0 ||
        run_stamp(&project, RUN_COST, invocation->arena, &recording.stamp, err) != 0 ||
        ledger_open(state_folder(invocation), LEDGER_WRITE, &recording.ledger, err) != 0 ||
        cost_measure(&request, invocation->arena, &measurement, err) != 0)
        goto done;
    terminal_warn(&measurement.warnings);
    report_of_measurement(report, invocation->arena, &measurement, &recording.stamp);
    recording.record = record_of_measurement(report);
    status = recording_save(invocation, &recording, err);
done:
    recording_close(&recording);
    return status;
}

static int rank_history_file(const struct invocation *invocation, struct ranking *out, struct error *err)
{
    struct diff_options options = {0};
    struct history_file file = {.path = option_text(invocation, "from"),
                                .by = option_text(invocation, "by"),
                                .job = option_text(invocation, "job-column"),
                                .written = option_text(invocation, "written-column"),
                                .changed = option_text(invocation, "changed-column")};
    if (comparison_read_files(invocation, &file.csv, err) != 0 ||
        comparison_read_options(invocation, &options, err) != 0)
        return -1;
    file.decimal_mark = options.rules.decimal_mark;
    return rank_file(&file, invocation->arena, out, err);
}

static int rank_measurements(const struct invocation *invocation, struct ranking *out, struct error *err)
{
    struct ledger *ledger;
    if (ledger_open(state_folder(invocation), LEDGER_READ, &ledger, err) != 0)
        return -1;
    int status = rank_ledger(ledger, option_text(invocation, "by"), invocation->arena, out, err);
    ledger_close(ledger);
    return status;
}

static int rank(const struct invocation *invocation, struct report *report, struct error *err)
{
    uint64_t limit = invocation->format == FORMAT_JSON ? 0 : JOBS_SHOWN_TO_PEOPLE;
    struct ranking ranking;
    if (invocation->operands.count)
        return FAIL(err, "Name a file with --from.", "rank takes no operand, but was given %s",
                    secret_hide(invocation->arena, invocation->operands.items[0]));
    if (option_count(invocation, "limit", 0, &limit, err) != 0)
        return -1;
    int status = option_text(invocation, "from") ? rank_history_file(invocation, &ranking, err)
                                                 : rank_measurements(invocation, &ranking, err);
    if (status != 0)
        return -1;
    terminal_warn(&ranking.warnings);
    report_of_ranking(report, invocation->arena, &ranking, limit);
    return 0;
}

/* The title of each one's options is its name. */
static const struct subcommand {
    const struct option_group *options;
    int (*run)(const struct invocation *invocation, struct report *report, struct error *err);
} subcommands[] = {
    {&measure_options, measure}, {&rank_options, rank}, {&breakeven_options, cost_breakeven_run}};

/* The group's options are only for the subcommand named `owner`. */
static int refuse_options_of(const struct invocation *invocation, const struct option_group *group,
                             const char *owner, struct error *err)
{
    const char *name = invocation->operands.items[0];
    for (const struct option *option = group->options; option->name && !text_same(name, owner); option++)
        if (option_text(invocation, option->name))
            return FAIL(err, "`lockstep cost --help` lists the options of each.",
                        "--%s is for cost %s, not cost %s", option->name, owner, name);
    return 0;
}

static int run(const struct invocation *invocation, struct report *report, struct error *err)
{
    const struct subcommand *chosen = NULL;
    struct invocation own = *invocation;
    for (size_t i = 0; own.operands.count && i < COUNT_OF(subcommands); i++)
        if (text_same(own.operands.items[0], subcommands[i].options->title))
            chosen = &subcommands[i];
    if (!chosen)
        return FAIL(err, "`lockstep cost --help` shows each.",
                    "cost must be followed by measure, rank or breakeven");
    for (size_t i = 0; i < COUNT_OF(subcommands); i++)
        if (refuse_options_of(invocation, subcommands[i].options, subcommands[i].options->title, err) != 0)
            return -1;
    if (refuse_options_of(invocation, &recording_options, measure_options.title, err) != 0)
        return -1;
    own.operands = (struct strings){own.operands.items + 1, own.operands.count - 1};
    return chosen->run(&own, report, err);
}

const struct command cost_command = {
    .name = "cost",
    .summary = "set rows written against rows changed, and find when incremental pays",
    .usage = "lockstep cost measure URL TABLE [-k COL,COL] [--job NAME] [OPTIONS] -- COMMAND...\n"
             "lockstep cost rank [--from FILE] [--by COL] [OPTIONS]\n"
             "lockstep cost breakeven --rows S --scan TIME --merge TIME [--fixed TIME] [--changed D]\n"
             "lockstep cost breakeven [PROJECT] [--rows S] [--changed D] [OPTIONS]",
    .examples = "lockstep cost measure \"$DATABASE_URL\" orders -k id --job nightly -- psql "
                "\"$DATABASE_URL\" -f job.sql\n"
                "lockstep cost rank --from jobs.csv --by total_bytes_billed\n"
                "lockstep cost breakeven --rows 500e6 --scan 2us --merge 40us --fixed 0 --changed 0.001",
    .description =
        "A job should cost in proportion to what changed, not to what exists.\n\n"
        "  measure     runs the command once, for real, and records the rows that it wrote and changed\n"
        "  rank        lists jobs by the gap between the two, biggest first\n"
        "  breakeven   finds the share of changed rows at which a rebuild becomes cheaper; with no\n"
        "              numbers, by timing the project's jobs in its sandbox",
    .groups = {&measure_options, &rank_options, &breakeven_options, &project_options, &recording_options,
               &output_options},
    .run = run,
};
