#include "common/os/file.h"
#include "verifier/cli/project_options.h"
#include "verifier/report/views/lint_report.h"
#include "verifier/sql/parser.h"

#include <sys/stat.h>

static const struct option_group lint_options = {
    "Lint", (const struct option[]){
                {"file", 'f', "FILE", "the project file (default: " PROJECT_FILE ", if there is one)"},
                {"partition", 0, "TABLE=COL", "the column that a table is partitioned by; may be repeated"},
                {"schema", 0, "FILE", "CREATE TABLE statements, to know what can be NULL; may be repeated"},
                {"strict", 0, NULL, "exit 1 on a warning too"},
                {0},
            }};

static int read_partitions(const struct invocation *invocation, struct column_settings *out,
                           struct error *err)
{
    struct strings given = option_list(invocation, "partition");
    LIST_EACH (text, &given) {
        const char *sign = strchr(*text, '=');
        if (!sign || sign == *text || !sign[1])
            return FAIL(err, "Give a table and its column, as in --partition order_facts=order_date.",
                        "--partition cannot be \"%s\"", *text);
        const char *column = sign + 1 + strspn(sign + 1, "\"`");
        LIST_ADD(invocation->arena, out,
                 (struct column_setting){arena_copy(invocation->arena, *text, (size_t)(sign - *text)),
                                         arena_copy(invocation->arena, column, strcspn(column, "\"`"))});
    }
    return 0;
}

/* dbt keeps copies of a project's models in it, and its packages. */
static bool is_made_by_dbt(struct arena *arena, const char *folder, const char *path)
{
    if (!file_exists(path_join(arena, folder, "dbt_project.yml")))
        return false;
    const char *within = path_relative(arena, path_absolute(arena, path), path_absolute(arena, folder));
    return text_starts(within, "target/") || text_starts(within, "dbt_packages/");
}

/* An operand is a SQL file, a folder of them, or a project. */
static int read_operands(const struct invocation *invocation, const char **project, struct strings *files,
                         struct error *err)
{
    struct arena *arena = invocation->arena;
    LIST_EACH (operand, &invocation->operands) {
        struct strings found = {0};
        bool folder = path_is_folder(*operand);
        size_t before = files->count;
        if (folder ? project_file_in(*operand, arena) != NULL : path_is_yaml(*operand)) {
            if (*project)
                return FAIL(err, "Run it once for each.", "lint takes one project");
            *project = *operand;
        } else if (!folder) {
            strings_add_once(arena, files, *operand);
        } else {
            watched_files(&(struct project){.folder = "."}, *operand, arena, &found);
            LIST_EACH (path, &found)
                if (text_ends(*path, ".sql") && !is_made_by_dbt(arena, *operand, *path))
                    LIST_ADD(arena, files, *path);
            if (files->count == before)
                return FAIL(err, "Name SQL files, or a project's folder.", "%s holds no .sql file", *operand);
        }
    }
    return 0;
}

static int run(const struct invocation *invocation, struct report *report, struct error *err)
{
    struct lint_request request = {.schemas = option_all(invocation, "schema")};
    struct lint_result result;
    const char *path = option_text(invocation, "file");
    if (parser_require(err) != 0 || read_partitions(invocation, &request.partitions, err) != 0 ||
        read_operands(invocation, &path, &request.files, err) != 0)
        return -1;
    bool has_project = path || project_file_in(".", invocation->arena);
    if (!has_project && !request.files.count)
        return FAIL(err, "Name SQL files, or a project with -f.",
                    "there is no " PROJECT_FILE " here, and no file was named");
    if (has_project) {
        struct project *project = ARENA_NEW(invocation->arena, struct project);
        if (project_load_noted(invocation, path, USE_FINGERPRINT, project, err) != 0)
            return -1;
        request.project = project;
    }
    if (lint_run(&request, invocation->arena, &result, err) != 0)
        return -1;
    report_of_lint(report, invocation->arena, &result, option_text(invocation, "strict") != NULL);
    return 0;
}

const struct command lint_command = {
    .name = "lint",
    .summary = "read a job's SQL for known faults, without running it",
    .usage = "lockstep lint [FILE…] [OPTIONS]",
    .examples = "lockstep lint\n"
                "lockstep lint merge.sql --partition order_facts=order_date\n"
                "lockstep lint models/ --schema schema.sql --format github",
    .description =
        "With no file, reads the project's job and classes its rebuild query. Exits 1 on an error, and\n"
        "otherwise 3 if a statement could not be analysed.\n\n"
        "Errors:   partition-in-match, target-window, nullable-match, event-time-watermark,\n"
        "          additive-no-transaction, partial-aggregate, append-overlap, and not-in where an\n"
        "          operand can be NULL\n"
        "Warnings: merge-no-partition, noop-update, empty-watermark, not-in\n\n"
        "`-- lockstep: ignore RULE`, before or in a statement, silences that rule there.",
    .groups = {&lint_options, &annotating_output_options},
    .run = run,
};
