#include "common/os/file.h"
#include "verifier/project/loader.h"
#include "verifier/project/search.h"

#define SQL_TIMEOUT (60 * SECOND)
#define PROGRAM_TIMEOUT (5 * MINUTE)

static int load_dbt(const struct loader *loader, const struct node *node, struct dbt_spec *dbt)
{
    static const char *const keys[] = {"select",       "project_dir", "schema", "vars", "program",
                                       "full_refresh", "target",      "warm",   NULL};
    struct strings models = {0};
    *dbt = DBT_DEFAULTS;
    if (node_expect_keys(node, "dbt", keys, loader->err) != 0 ||
        load_list(loader, node, "select", USE_ALWAYS, &models) != 0 ||
        load_text(loader, node, "project_dir", USE_ALWAYS, &dbt->project_dir) != 0 ||
        load_text(loader, node, "schema", USE_SANDBOX, &dbt->schema) != 0 ||
        load_text(loader, node, "program", USE_SANDBOX, &dbt->program) != 0 ||
        load_text(loader, node, "target", USE_SANDBOX, &dbt->target) != 0 ||
        load_settings(loader, node, "vars", &dbt->vars) != 0 ||
        node_read_flag(node, "warm", &dbt->warm, loader->err) != 0 ||
        node_read_flag(node, "full_refresh", &dbt->full_refresh, loader->err) != 0)
        return -1;
    if (!models.count)
        return FAIL_AT(node, loader->err, "Name the model, as in dbt: {select: fct_orders}.",
                       "dbt has no select");
    dbt->select = strings_join(loader->arena, &models, " ");
    return 0;
}

static int load_parameter(const struct loader *loader, const struct node *params, struct job_spec *job)
{
    static const char *const choices[] = {"changed_days", "today", NULL};
    size_t choice = 0;
    if (node_expect(params, NODE_MAP, "params", loader->err) != 0)
        return -1;
    const char *name = params->count == 1 ? params->items[0].key->text : "";
    bool valid = is_letter(*name);
    for (const char *c = name; *c; c++)
        valid &= is_letter(*c) || is_digit(*c) || *c == '_';
    if (!valid)
        return FAIL_AT(params, loader->err, "Write params: {ds: changed_days} or {ds: today}.",
                       "params must name one run date");
    if (load_choice(loader, params, name, choices, &choice) != 0)
        return -1;
    job->date_parameter = name;
    job->run_dates = choice == 0 ? DATES_CHANGED : DATES_NEWEST;
    return 0;
}

static int load_schedule(const struct loader *loader, const struct node *node, struct job_spec *job)
{
    job->every = DEFAULT_SCHEDULE;
    if (load_duration(loader, node, "every", &job->every) != 0 ||
        node_read_flag(node, "drain", &job->drains, loader->err) != 0)
        return -1;
    if (job->every < SECOND)
        return FAIL_AT(node_get(node, "every"), loader->err, "Say how often the job runs, as in every: 1h.",
                       "every is less than a second");
    return 0;
}

int load_relations(const struct loader *loader, const struct node *map, struct job_spec *job)
{
    job->result_node = node_get(map, "result");
    job->live_node = node_get(map, "live");
    if (load_text(loader, map, "live", USE_LIVE, &job->live) != 0)
        return -1;
    return load_text(loader, map, "result", job->live ? USE_SANDBOX : USE_ALWAYS, &job->result);
}

static int load_job(const struct loader *loader, struct project *project, enum side side)
{
    static const char *const keys[SIDES][12] = {
        {"run", "command", "dbt", "timeout", "result", "live", "database", "params", "every", "drain", NULL},
        {"run", "command", "dbt", "timeout", "result", "live", "database", "as_of", "max_age", "trusts",
         NULL},
    };
    const struct node *node = node_get(project->root, side_names[side]), *dbt = node_get(node, "dbt"),
                      *params = node_get(node, "params");
    struct job_spec *job = &project->jobs[side];
    /* A command's variables are left to its shell, which sees the sandbox's. */
    if (node_expect_keys(node, side_names[side], keys[side], loader->err) != 0 ||
        load_list(loader, node, "run", USE_SANDBOX | USE_FINGERPRINT, &job->run) != 0 ||
        node_read_text(node, "command", &job->command, loader->err) != 0 ||
        (dbt && load_dbt(loader, dbt, &job->dbt) != 0) ||
        (params && load_parameter(loader, params, job) != 0) || load_schedule(loader, node, job) != 0 ||
        load_names(loader, node, "trusts", &job->trusts) != 0 || load_relations(loader, node, job) != 0 ||
        load_text(loader, node_get(node, "database") ? node : project->root, "database", USE_LIVE,
                  &job->database) != 0)
        return -1;
    if ((job->run.count > 0) + (job->command != NULL) + (dbt != NULL) > 1)
        return FAIL_AT(node, loader->err, "Keep one of them.", "%s has more than one of run, command and dbt",
                       side_names[side]);

    const struct job_spec *incremental = &project->jobs[INCREMENTAL];
    if (side == REBUILD && incremental->dbt.select && !job_exists(job) &&
        (!job->result || text_same(job->result, incremental->result))) {
        job->dbt = incremental->dbt;
        job->dbt.full_refresh = job->dbt.mirrors_job = true;
        job->result = incremental->result;
    }
    if (!job->result && job->dbt.select && !strpbrk(job->dbt.select, " +:*@,/"))
        job->result = arena_printf(loader->arena, "%s.%s", job->dbt.schema, job->dbt.select);
    job->result = result_as_side(loader, project, job);
    job->timeout = job_is_program(job) ? PROGRAM_TIMEOUT : SQL_TIMEOUT;
    if (load_duration(loader, project->root, "timeout", &job->timeout) != 0)
        return -1;
    return load_duration(loader, node, "timeout", &job->timeout);
}

static int load_acceptance(const struct loader *loader, const struct node *node, struct acceptance *out)
{
    static const char *const keys[] = {"hazard", "cause", "reason", "expires", NULL};
    hazard_set hazards = 0;
    size_t cause = CAUSES;
    if (node_expect_keys(node, "an item of accept", keys, loader->err) != 0 ||
        load_hazards(loader, node, "hazard", &hazards) != 0 ||
        load_choice(loader, node, "cause", cause_names, &cause) != 0 ||
        load_text(loader, node, "reason", USE_ALWAYS, &out->reason) != 0 ||
        load_text(loader, node, "expires", USE_ALWAYS, &out->expires) != 0)
        return -1;
    if (__builtin_popcount(hazards) != 1 || !out->reason || !*out->reason || !out->expires)
        return FAIL_AT(node, loader->err,
                       "Write {hazard: late, cause: lost change, reason: WHY, expires: YYYY-MM-DD}.",
                       "an accepted finding needs one hazard, a reason and a date when it expires");
    if (node_expect_date(node_get(node, "expires"), out->expires, "expires", loader->err) != 0)
        return -1;
    out->hazard = (enum hazard)__builtin_ctz(hazards);
    out->cause = (enum cause)cause;
    return 0;
}

static int load_accepted(const struct loader *loader, struct project *project)
{
    const struct node *list = node_get(project->root, "accept");
    if (!list)
        return 0;
    if (node_expect(list, NODE_LIST, "accept", loader->err) != 0)
        return -1;
    LIST_EACH (entry, list) {
        struct acceptance acceptance = {0};
        if (load_acceptance(loader, entry->value, &acceptance) != 0)
            return -1;
        LIST_ADD(loader->arena, &project->accepted, acceptance);
    }
    return 0;
}

const char *const consent_names[CONSENTS + 1] = {"hooks", "commands", "routines", "macros"};

static int load_consents(const struct loader *loader, struct project *project)
{
    struct strings names = {0};
    if (load_names(loader, project->root, "consent", &names) != 0)
        return -1;
    LIST_EACH (name, &names) {
        size_t kind;
        if (node_choose(node_get(project->root, "consent"), *name, "consent", consent_names, &kind,
                        loader->err) != 0)
            return -1;
        project->consents[kind] = true;
    }
    return 0;
}

static int load_root(const struct loader *loader, struct project *project)
{
    static const char *const keys[] = {
        "version",   "name",      "database",    "sandbox", "setup",          "timezone", "timeout",
        "key",       "columns",   "ignore",      "map",     "where",          "types",    "empty_is_null",
        "partition", "tolerance", "incremental", "rebuild", "sources",        "never",    "also",
        "accept",    "gate",      "checks",      "watch",   "on_difference",  "decimal",  "date_format",
        "include",   "owner",     "results",     "state",   "sandbox_schema", "consent",  NULL};
    const struct node *root = project->root;
    if (node_expect_keys(root, "the project", keys, loader->err) != 0 ||
        load_text(loader, root, "name", USE_ALWAYS | USE_NAME, &project->name) != 0 ||
        load_text(loader, root, "owner", 0, &project->owner) != 0 ||
        load_text(loader, root, "sandbox", USE_OWN_SANDBOX, &project->sandbox) != 0 ||
        load_text(loader, root, "sandbox_schema", USE_SANDBOX, &project->sandbox_schema) != 0 ||
        load_consents(loader, project) != 0 ||
        load_list(loader, root, "setup", USE_SANDBOX | USE_FINGERPRINT, &project->setup) != 0 ||
        load_list(loader, root, "state", USE_SANDBOX, &project->state) != 0 ||
        load_text(loader, root, "timezone", USE_ALWAYS, &project->timezone) != 0 ||
        load_comparison(loader, root, project) != 0 || load_job(loader, project, INCREMENTAL) != 0 ||
        load_job(loader, project, REBUILD) != 0 ||
        load_hazards(loader, root, "never", &project->never) != 0 ||
        load_hazards(loader, root, "also", &project->also) != 0 || load_sources(loader, project) != 0 ||
        load_accepted(loader, project) != 0 || load_operations(loader, project) != 0 ||
        load_checks(loader, root, project) != 0)
        return -1;
    if (!clock_zone_exists(project->timezone))
        return FAIL_AT(node_get(root, "timezone"), loader->err,
                       "Give an IANA name such as Europe/Berlin, and check that tzdata is installed.",
                       "the time zone %s is not known", project->timezone);
    return load_results(loader, project);
}

int project_load(const char *path, unsigned uses, struct arena *arena, struct project *out, struct error *err)
{
    if (!path || path_is_folder(path)) {
        const char *folder = path ? path : ".", *file = project_file_in(folder, arena);
        path = file ? file : path_join(arena, folder, PROJECT_FILE);
    }
    if (!file_exists(path))
        return FAIL(err, "Name the project file with -f, or write one with `lockstep init URL TABLE`.",
                    "there is no project file %s", path);
    *out = (struct project){.path = path, .folder = path_folder(arena, path), .timezone = "UTC"};
    out->name = path_name(path_absolute(arena, out->folder));
    const struct loader loader = {arena, uses, err, path};
    return load_with_includes(&loader, &out->root) == 0 ? load_root(&loader, out) : -1;
}

void project_narrow(struct project *project, const char *where, struct arena *arena)
{
    LIST_EACH (each, &project->results)
        project_narrow(each, where, arena);
    if (where)
        project->where =
            project->where ? arena_printf(arena, "(%s\n) AND (%s\n)", project->where, where) : where;
}
