#include "verifier/project/databases.h"

#include "common/base/secret.h"

static const char *as_written(const struct project *project, enum side side)
{
    const struct node *own = node_get(node_get(project->root, side_names[side]), "database");
    const struct node *node = own ? own : node_get(project->root, "database");
    return node ? node->text : NULL;
}

struct strings project_databases(const struct project *project, struct arena *arena)
{
    struct strings names = {0};
    for (enum side side = 0; side < SIDES; side++) {
        const char *url = project->jobs[side].database;
        url = url ? url : as_written(project, side);
        if (url && *url)
            strings_add_once(arena, &names, secret_hide(arena, url));
    }
    return names;
}
