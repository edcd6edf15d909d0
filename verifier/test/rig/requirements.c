#include "verifier/test/rig/requirements.h"

#include "verifier/test/rig/live_guard.h"

static const char *first_missing_key(const struct project *project, const char *sandbox)
{
    if (!sandbox)
        return "sandbox";
    if (!project->setup.count && !text_same(sandbox, "files"))
        return "setup";
    if (!project_result(project, 0)->jobs[INCREMENTAL].result)
        return "incremental.result";
    if (!project_result(project, 0)->jobs[REBUILD].result)
        return "rebuild.result";
    return project->sources.count ? NULL : "sources";
}

int rig_check_project(const struct project *project, const char *sandbox, struct error *err)
{
    const char *missing = first_missing_key(project, sandbox);
    if (missing)
        return FAIL(err, "Add it; `lockstep init` writes a project file with every key explained.",
                    "%s has no %s, which a test needs", project->path, missing);
    bool dated = false;
    LIST_EACH (source, &project->sources)
        dated |= source->roles[ROLE_EVENT_TIME] != NULL;
    if (project->jobs[INCREMENTAL].run_dates && !dated)
        return FAIL(err, "Name a source's event_time column.",
                    "%s: run dates come from event times, and no source has one", project->path);
    return live_guard_check_commands(project, err);
}

int rig_check_files(const struct rig *rig, struct error *err)
{
    const struct project *project = rig->project;
    bool has_program = job_is_program(&project->jobs[INCREMENTAL]), only_files = rig->sandbox->has_only_files;
    if (only_files && !project->jobs[INCREMENTAL].command)
        return FAIL(err, "Write incremental: {command: python3 job.py, result: out/totals}.",
                    "%s: a job on files must be a command", project->path);
    LIST_EACH (source, &project->sources) {
        if (only_files && !source->folder)
            return FAIL(err, "Say where its files arrive, as in folder: landing/orders.",
                        "%s: the source %s has no folder", project->path, source->name);
        if (source->folder && !has_program)
            return FAIL(err, "Run the job as a command, or take the folder out.",
                        "%s: the source %s arrives as files, which only a command can read", project->path,
                        source->name);
    }
    EACH_RESULT (each, project) {
        for (enum side side = 0; side < SIDES; side++) {
            if (!job_has_file_result(&each->jobs[side]))
                continue;
            if (!job_is_program(&project->jobs[side]))
                return FAIL(err, "Give it a command that writes the file.",
                            "%s: the %s result is a file, and nothing on that side writes it", project->path,
                            side_names[side]);
            if (each->where)
                return FAIL(err, "Filter the rows in the commands.",
                            "%s: where is SQL, and cannot filter a file", project->path);
        }
    }
    return 0;
}
