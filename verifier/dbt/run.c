#include "verifier/dbt/run.h"

#include "common/base/text.h"
#include "common/os/file.h"
#include "common/os/process.h"
#include "verifier/dbt/profile.h"
#include "verifier/yaml/node.h"

#include <unistd.h>

static const char *find_program(const struct dbt_home *home, struct arena *arena)
{
    const struct dbt_spec *dbt = home->spec;
    if (!strchr(dbt->program, '/'))
        return process_find(arena, dbt->program);
    /* Not resolved through links: a virtual environment is found by where its program seems to be. */
    const char *path = path_join(arena, path_absolute(arena, home->project_folder), dbt->program);
    return access(path, X_OK) == 0 ? path : NULL;
}

int dbt_prepare(struct dbt_home *home, const char *sandbox, struct arena *arena, struct error *err)
{
    const struct dbt_spec *dbt = home->spec;
    const char *folder = path_join(arena, home->project_folder, dbt->project_dir), *profile;
    if (!file_exists(path_join(arena, folder, DBT_SETTINGS_FILE)))
        return FAIL(err, "Name the dbt project's folder, as in dbt: {select: MODEL, project_dir: FOLDER}.",
                    "there is no %s", path_join(arena, folder, DBT_SETTINGS_FILE));
    if (dbt_profile_text(dbt, folder, sandbox, arena, &profile, err) != 0)
        return -1;
    home->program = find_program(home, arena);
    if (!home->program)
        return FAIL(err,
                    "Install dbt-core with dbt-postgres or dbt-duckdb, or name the program, as in "
                    "dbt: {program: .venv/bin/dbt}.",
                    "%s was not found", dbt->program);
    if (folder_make(home->own_folder, err) != 0)
        return -1;
    return file_write(path_join(arena, home->own_folder, "profiles.yml"), profile, strlen(profile), err);
}

static const char *variables(const struct dbt_spec *dbt, struct column_setting date, struct arena *arena)
{
    struct buffer text = {0};
    buffer_add_char(&text, '{');
    LIST_EACH (variable, &dbt->vars) {
        yaml_add_text(&text, variable->column, strlen(variable->column));
        buffer_add_text(&text, ": ");
        yaml_add_text(&text, variable->value, strlen(variable->value));
        buffer_add_text(&text, ", ");
    }
    if (date.column && date.value)
        buffer_printf(&text, "%s: \"%s\"", date.column, date.value);
    buffer_add_char(&text, '}');
    return arena_take(arena, &text);
}

struct strings dbt_settings(const struct dbt_home *home, struct column_setting date, struct arena *arena)
{
    const char *folder = home->own_folder;
    const struct {
        const char *flag, *value;
    } options[] = {{"--project-dir", home->spec->project_dir},
                   {"--profiles-dir", folder},
                   {"--profile", DBT_PROFILE},
                   {"--target", dbt_profile_target(home->spec)},
                   {"--target-path", path_join(arena, folder, "target")},
                   {"--log-path", path_join(arena, folder, "logs")},
                   {"--vars", variables(home->spec, date, arena)}};
    struct strings arguments = {0};
    for (size_t i = 0; i < COUNT_OF(options); i++) {
        LIST_ADD(arena, &arguments, options[i].flag);
        LIST_ADD(arena, &arguments, options[i].value);
    }
    return arguments;
}

/* To dbt an empty variable is none, and unlike one that is unset, a .env file does not fill it in. */
void dbt_add_variables(struct arena *arena, struct strings *environment)
{
    static const char *const settings[] = {
        /* These would change what a run builds, or where it reads. */
        "FULL_REFRESH=", "EMPTY=", "SAMPLE=", "EVENT_TIME_START=", "EVENT_TIME_END=", "RESOURCE_TYPES=",
        "EXCLUDE_RESOURCE_TYPES=", "DEFER=", "DEFER_TO_STATE=", "DEFER_STATE=", "STATE=",
        "ARTIFACT_STATE_PATH=", "FAVOR_STATE=", "FAVOR_STATE_MODE=", "PARTIAL_PARSE_FILE_PATH=",
        "SINGLE_THREADED=",
        /* Nothing leaves the machine, and nothing is written that nobody reads. */
        "SEND_ANONYMOUS_USAGE_STATS=false", "UPLOAD_TO_ARTIFACTS_INGEST_API=", "WRITE_JSON=false",
        "LOG_LEVEL_FILE=none", "LOG_LEVEL=info", "LOG_FORMAT=text", "USE_COLORS=false",
        /* Its parser starts threads, after which a fork can hang. */
        "STATIC_PARSER=false"};
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        LIST_ADD(arena, environment, arena_printf(arena, "DBT_%s", settings[i]));
        LIST_ADD(arena, environment, arena_printf(arena, "DBT_ENGINE_%s", settings[i]));
    }
    LIST_ADD(arena, environment, "DO_NOT_TRACK=1");
}

/* A name alone would also select a folder or a package of that name. */
const char *dbt_selector(struct arena *arena, const struct dbt_node *node)
{
    char *file = arena_text(arena, path_name(node->file));
    for (char *c = file; *c; c++)
        if (strchr(" ,+[]", *c))
            *c = '?';
    return arena_printf(arena, "fqn:%s,file:%s,package:%s", node->name, file, node->package);
}

void dbt_add_built_kinds(struct arena *arena, struct strings *arguments)
{
    for (enum dbt_kind kind = DBT_MODEL; kind <= DBT_SNAPSHOT; kind++) {
        LIST_ADD(arena, arguments, "--resource-type");
        LIST_ADD(arena, arguments, dbt_kind_names[kind]);
    }
}
