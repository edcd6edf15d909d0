#include "verifier/test/rig/warehouse.h"

#include "common/base/text.h"
#include "connectors/scratch_name.h"
#include "verifier/dbt/writes.h"

static int check_statements(const struct rig *rig, const struct sql_statements *statements, struct error *err)
{
    LIST_EACH (statement, statements)
        if (rig->sandbox->ops->check_statement(rig->sandbox, statement->text, err) != 0)
            return FAIL_IN(err, "%s, line %zu", statement->file, statement->line);
    return 0;
}

static int check_sources(const struct rig *rig, struct error *err)
{
    LIST_EACH (source, &rig->project->sources) {
        const char *write = arena_printf(rig->arena, "DELETE FROM %s", source->name);
        if (rig->sandbox->ops->check_statement(rig->sandbox, write, err) != 0)
            return FAIL(err,
                        "Have the setup make it under a bare name, or in a schema whose name starts "
                        "with " SCRATCH_NAME "_.",
                        "the source %s is not in this test's scratch schemas, and the test would write to it",
                        source->name);
    }
    return 0;
}

static int require_consent(const struct project *project, enum consent kind, const char *what,
                           struct error *err)
{
    if (!what || project->consents[kind])
        return 0;
    error_set(err, NULL, "%s, and Lockstep cannot see what that writes", what);
    error_hint(err,
               "If it writes only to the scratch schemas, say so in the project file with consent: [%s].",
               consent_names[kind]);
    return -1;
}

static int check_dbt(const struct rig *rig, const struct dbt_spec *dbt, struct error *err)
{
    if (!dbt->target)
        return FAIL(err, "Name one of your own targets, as in dbt: {target: scratch}.",
                    "dbt has no profile for this sandbox");
    if (dbt_check_inside_scratch(dbt->graph, rig->sandbox->catalog, rig->arena, err) != 0 ||
        require_consent(rig->project, CONSENT_HOOKS, dbt_find_hook(dbt->graph, rig->arena), err) != 0)
        return -1;
    return require_consent(rig->project, CONSENT_MACROS, dbt_find_own_sql(dbt->graph, rig->arena), err);
}

static int check_job(const struct rig *rig, enum side side, struct error *err)
{
    const struct rig_job *job = &rig->jobs[side];
    const char *command = arena_printf(rig->arena, "the %s side is a command", side_names[side]);
    if (job->spec->command)
        return require_consent(rig->project, CONSENT_COMMANDS, command, err);
    return job->spec->dbt.select ? check_dbt(rig, &job->spec->dbt, err)
                                 : check_statements(rig, &job->statements, err);
}

int rig_check_stays_inside(const struct rig *rig, struct error *err)
{
    const struct job_spec *jobs = rig->project->jobs;
    if (!rig->sandbox->is_warehouse && (jobs[INCREMENTAL].dbt.target || jobs[REBUILD].dbt.target))
        return FAIL(err,
                    "Set sandbox to that warehouse's URL, with a sandbox_schema; or leave the target out.",
                    "dbt has a target of its own, which does not lead to this sandbox");
    if (!rig->sandbox->is_warehouse)
        return 0;
    if (check_statements(rig, &rig->setup, err) != 0 || check_sources(rig, err) != 0)
        return -1;
    return check_job(rig, INCREMENTAL, err) == 0 ? check_job(rig, REBUILD, err) : -1;
}
