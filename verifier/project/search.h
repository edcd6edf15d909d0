/* Finding the project files below a folder. */
#ifndef LOCKSTEP_PROJECT_SEARCH_H
#define LOCKSTEP_PROJECT_SEARCH_H

#include "common/base/map.h"
#include "verifier/project/project.h"

struct found_project {
    const char *path;            /* of the file, or of a folder that cannot be read */
    const struct error *trouble; /* why it cannot even be loaded, or NULL */
};

/* A zeroed struct has found nothing. No file is in it twice, however it was reached. */
struct found_projects {
    LIST_FIELDS(struct found_project);
    struct strings fragments; /* files that would pass for projects, but that others include */
    struct map known;
};

/* Adds a file as it is, or the project file of a folder. */
void projects_add_named(const char *path, struct arena *arena, struct found_projects *out);
/* Adds all that are below the folders, in the order of their paths. Fails if a folder has none. */
int projects_search(const struct strings *folders, struct arena *arena, struct found_projects *out,
                    struct error *err);

bool path_is_folder(const char *path);
bool path_is_yaml(const char *path);
/* The project file that a folder has under a usual name, or NULL. */
const char *project_file_in(const char *folder, struct arena *arena);
/* False if it has no project file, or one with only settings for others to include. */
bool folder_is_project(const char *folder);
/* By its name or by its keys. It may still have mistakes. */
bool file_is_project(const char *path);

#endif
