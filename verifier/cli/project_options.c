#include "verifier/cli/project_options.h"

#include "common/file.h"

const struct option_group project_options = {
    "Project",
    (const struct option[]){
        {"file", 'f', "FILE", "the project file (default: " PROJECT_FILE ")"},
        {"state", 0, "DIR", "where lockstep keeps its files (default: .lockstep beside the project file)"},
        {0},
    }};

const char *project_state_folder(const struct invocation *invocation, const struct project *project)
{
    const char *state = option_text(invocation, "state");
    return state && *state ? state : path_join(invocation->arena, project->folder, ".lockstep");
}
