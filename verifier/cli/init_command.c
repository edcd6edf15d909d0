#include "common/base/text.h"
#include "connectors/connector.h"
#include "verifier/cli/command.h"
#include "verifier/init/init.h"

static void add_tables(struct report *report, const struct init_result *result)
{
    json_t *list = json_put(report->json, "tables", json_array());
    struct block *block = report_table(report, BLOCK_TABLE, "table\ttaken for\t");
    LIST_EACH (table, &result->tables) {
        json_t *item = json_push(list, json_object());
        struct report_row *row = report_row(report, block);
        json_put(item, "name", json_of_text(table->name));
        json_put(item, "part", json_of_text(table->part));
        report_cell(report, row, TONE_PLAIN, table->name);
        report_cell(report, row, TONE_PLAIN, table->part);
        report_cell(report, row, TONE_PLAIN, table->detail);
    }
}

static void report_of_init(struct report *report, struct arena *arena, const struct init_result *result)
{
    report_start(report, arena, "lockstep init", "pass", EXIT_PASSED);
    json_put(report->json, "files", json_of_strings(&result->files));
    json_put(report->json, "sources", json_of_strings(&result->sources));
    json_put(report->json, "results", json_of_strings(&result->results));
    json_put(report->json, "routines", json_of_strings(&result->routines));
    json_put(report->json, "notes", json_of_strings(&result->notes));
    report_say(report, BLOCK_VERDICT, TONE_GOOD, "Wrote %s", strings_join(arena, &result->files, ", "));
    add_tables(report, result);
    if (!result->sources.count)
        report_say(report, BLOCK_PARAGRAPH, TONE_PLAIN,
                   "No source could be guessed; name them with --source.");
    if (result->routines.count)
        report_say(report, BLOCK_PARAGRAPH, TONE_PLAIN, "Routines: %s",
                   strings_join(arena, &result->routines, ", "));
    LIST_EACH (note, &result->notes)
        report_say(report, BLOCK_PARAGRAPH, TONE_PLAIN, "%s", *note);
    const char *filling = result->to_fill.count ? arena_printf(arena, "fill in %s, ",
                                                               strings_join(arena, &result->to_fill, " and "))
                                                : "";
    report_say(report, BLOCK_PARAGRAPH, TONE_PLAIN,
               "Next: %scheck each guess, switch on each `never` and `within` that the sender promises, and "
               "run `lockstep test`.",
               filling);
}

static int read_dbt_operands(const struct invocation *invocation, struct init_options *options,
                             struct error *err)
{
    static const char *const not_for_dbt[] = {"job", "rebuild", "source"};
    for (size_t i = 0; i < COUNT_OF(not_for_dbt); i++)
        if (option_text(invocation, not_for_dbt[i]))
            return FAIL(err, "Leave it out: dbt's manifest tells that.", "--%s does not go with --dbt",
                        not_for_dbt[i]);
    if (options->sandbox && !text_same(options->sandbox, "duckdb") &&
        !text_same(options->sandbox, "postgres"))
        return option_invalid(invocation, "sandbox", "duckdb or postgres", err);
    LIST_EACH (operand, &invocation->operands) {
        if (connector_for(*operand))
            options->url = *operand;
        else
            LIST_ADD(invocation->arena, &options->tables, *operand);
    }
    if (options->seed_rows && !options->url)
        return FAIL(err, "Give the live database's URL too.", "--seed-rows has no database to copy from");
    return 0;
}

static int read_operands(const struct invocation *invocation, struct init_options *options, struct error *err)
{
    const struct strings *operands = &invocation->operands;
    if (options->is_dbt)
        return read_dbt_operands(invocation, options, err);
    if (options->sandbox)
        return FAIL(err, "Leave it out: the sandbox is of the live database's engine.",
                    "--sandbox goes only with --dbt");
    if (operands->count < (option_text(invocation, "job") ? 1 : 2))
        return FAIL(err, "For example: lockstep init postgresql://localhost/shop --job nightly",
                    "init takes a URL, and the job or the table that it keeps");
    options->url = operands->items[0];
    options->tables = (struct strings){operands->items + 1, operands->count - 1};
    return 0;
}

static int run(const struct invocation *invocation, struct report *report, struct error *err)
{
    const char *path = option_text(invocation, "file");
    struct init_result result;
    uint64_t seed_rows = 0;
    if (option_count(invocation, "seed-rows", 1, &seed_rows, err) != 0)
        return -1;
    struct init_options options = {
        .is_dbt = option_text(invocation, "dbt") != NULL,
        .sandbox = option_text(invocation, "sandbox"),
        .jobs =
            {[INCREMENTAL] = option_all(invocation, "job"), [REBUILD] = option_all(invocation, "rebuild")},
        .path = path ? path : PROJECT_FILE,
        .sources = option_all(invocation, "source"),
        .seed_rows = seed_rows,
    };
    if (read_operands(invocation, &options, err) != 0 ||
        project_init(&options, invocation->arena, &result, err) != 0)
        return -1;
    report_of_init(report, invocation->arena, &result);
    return 0;
}

static const struct option_group init_options = {
    "Writing the project",
    (const struct option[]){
        {"job", 0, "FILE|ROUTINE",
         "the incremental job: a SQL file, a procedure or a function; may be repeated"},
        {"rebuild", 0, "FILE|ROUTINE", "the same for the full rebuild, or a view (default: looked for)"},
        {"dbt", 0, NULL,
         "the job is the dbt project in this folder (default: all its incremental models and snapshots)"},
        {"sandbox", 0, "ENGINE", "with --dbt: duckdb or postgres (default: that of its profile)",
         "duckdb postgres"},
        {"file", 'f', "FILE",
         "the project file to write (default: " PROJECT_FILE "); the rest goes beside it"},
        {"source", 0, "TABLE", "a table that feeds the result; repeat it for each (default: found)"},
        {"seed-rows", 0, "N", "copy this many real rows from each source as its seed (default: none)"},
        {0},
    }};

const struct command init_command = {
    .name = "init",
    .summary = "write a project for a job, from its live database or its dbt project",
    .usage = "lockstep init URL [TABLE…] --job FILE|ROUTINE [--rebuild FILE|ROUTINE] [OPTIONS]\n"
             "lockstep init URL TABLE… [OPTIONS]\n"
             "lockstep init --dbt [SELECT] [URL] [OPTIONS]",
    .examples = "lockstep init postgresql://localhost/shop --job nightly\n"
                "lockstep init sqlite:shop.db monthly_revenue --source sale_changes --seed-rows 20",
    .description = "Finds the tables that the job reads and writes, and writes a commented project file and "
                   "a setup with all\n"
                   "that they need. It only reads the database, samples at most 5,000 rows of a table, marks "
                   "each guess as\n"
                   "one, and overwrites nothing.",
    .groups = {&init_options, &output_options},
    .run = run,
};
