#include "verifier/test/rig/cuts.h"

#include "common/base/text.h"
#include "common/os/file.h"
#include "common/os/write_trace.h"

bool rig_cuts_beside_commits(const struct rig *rig)
{
    return !rig->sandbox->commits_by_files && rig->jobs[INCREMENTAL].workspace && rig->own_files.count;
}

static const struct workspace *workspace_of(const struct job_run *run)
{
    return run->rig->jobs[run->request->side].workspace;
}

static bool is_in_database(const struct job_run *run, const char *path)
{
    const char *folder = run->rig->sandbox->traced_folder;
    return folder && path_within(path, folder);
}

static enum change_standing judge_path(void *context, const char *path)
{
    const struct job_run *run = context;
    return is_in_database(run, path) ? CHANGE_COUNTED : workspace_judge_change(workspace_of(run), path);
}

struct write_trace *cuts_plan(struct job_run *run)
{
    const struct job_request *request = run->request;
    bool by_files = run->rig->sandbox->commits_by_files;
    if (!by_files && !rig_cuts_beside_commits(run->rig))
        return NULL;
    struct write_trace *trace = ARENA_NEW(run->arena, struct write_trace);
    *trace = (struct write_trace){judge_path, run_start_rival_in_pause, run,
                                  .cut_moment = by_files ? CUT_BEFORE_NEXT : CUT_AT_ONCE};
    size_t point =
        run_left_of(by_files ? request->point.statement : request->point.commit, run->result->file_points);
    if (request->interruption == BY_CRASH)
        trace->cut_after = point;
    if (request->interruption == BY_OVERLAP && by_files)
        trace->pause_after = point;
    return trace;
}

static const char *change_words(const struct job_run *run, const struct file_change *change)
{
    static const char *const verbs[] = {[CHANGE_WRITE] = "writing",
                                        [CHANGE_PLACE] = "saving",
                                        [CHANGE_REMOVE] = "removing",
                                        [CHANGE_MAKE_FOLDER] = "making the folder",
                                        [CHANGE_MAP] = "writing"};
    const char *name = is_in_database(run, change->path)
                           ? path_name(change->path)
                           : workspace_name_change(workspace_of(run), change->path, run->arena);
    return arena_printf(run->arena, "%s %s", verbs[change->kind], name);
}

static const char *cut_words(const struct job_run *run, const struct write_trace *trace)
{
    const char *last = change_words(run, &trace->last);
    if (!trace->next.kind)
        return arena_printf(run->arena, "just after %s", last);
    const char *next = change_words(run, &trace->next);
    if (text_same(last, next))
        return arena_printf(run->arena, "while %s", last);
    return arena_printf(run->arena, "after %s, before %s", last, next);
}

int cuts_take(struct job_run *run, const struct write_trace *trace, struct error *err)
{
    struct job_result *result = run->result;
    if (trace->was_forbidden)
        return FAIL(
            err,
            "Give it paths from the project's folder. On this system, a path from / leads to the real files.",
            "the %s command was about to change %s, which is a real file, so it was stopped",
            side_names[run->request->side], trace->next.path);
    result->file_points += trace->points;
    if (run->rig->sandbox->commits_by_files) {
        result->commits = result->file_points;
        result->replies = 2 * result->file_points;
    }
    if (trace->blind_spot)
        result->hidden_commits = trace->blind_spot;
    if (trace->is_cut)
        result->where_cut = cut_words(run, trace);
    return 0;
}
