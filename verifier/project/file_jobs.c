/* What the project file says of jobs that read and write files. */
#include "common/base/text.h"
#include "common/os/file.h"
#include "verifier/diff/side.h"
#include "verifier/project/loader.h"

#define FILES_SANDBOX "files"

int load_landing(const struct loader *loader, const struct node *node, struct source_spec *source)
{
    size_t format = WRITTEN_CSV;
    if (load_text(loader, node, "folder", USE_SANDBOX, &source->folder) != 0 ||
        load_choice(loader, node, "format", written_format_names, &format) != 0)
        return -1;
    source->format = (enum written_format)format;
    if (node_get(node, "format") && !node_get(node, "folder"))
        return FAIL_AT(node, loader->err, "Say where its files arrive, as in folder: landing/orders.",
                       "%s has a format, and no folder", source->name);
    return 0;
}

/* Elsewhere a bare name is a table's. */
const char *result_as_side(const struct loader *loader, const struct project *project,
                           const struct job_spec *job)
{
    const char *result = job->result;
    bool is_folder = result && text_same(project->sandbox, FILES_SANDBOX) && job->command &&
                     side_parse(NULL, result).kind == SIDE_TABLE;
    return is_folder ? arena_printf(loader->arena, "%s/", result) : result;
}

bool job_has_file_result(const struct job_spec *job)
{
    return job->result && side_parse(NULL, job->result).kind == SIDE_FILE;
}

/* Of a pattern, the folder that it starts from. */
static const char *fixed_part(struct arena *arena, const char *path)
{
    while (strpbrk(path, "*?["))
        path = path_folder(arena, path);
    return path;
}

struct strings project_written_files(const struct project *project, struct arena *arena)
{
    struct strings paths = {0};
    EACH_RESULT (each, project)
        for (enum side side = 0; side < SIDES; side++)
            if (job_has_file_result(&each->jobs[side]))
                strings_add_once(arena, &paths, fixed_part(arena, each->jobs[side].result));
    LIST_EACH (path, &project->state)
        strings_add_once(arena, &paths, *path);
    return paths;
}
