/* A private view of the project's folder, for commands under test. They read the project's files in it, and
 * what they write, rename or remove there is the workspace's own.
 *
 * It takes in the project's folder, the repository around it, and what links in those lead to. It is an
 * overlay where the system allows one, and otherwise a copy; LOCKSTEP_WORKSPACE=overlay or copy chooses.
 * Temporary folders, sockets and the databases that this process has open stay real, so open it after the
 * sandbox. */
#ifndef LOCKSTEP_TEST_RIG_WORKSPACE_H
#define LOCKSTEP_TEST_RIG_WORKSPACE_H

#include "common/os/process.h"
#include "common/os/write_trace.h"

struct workspace;

/* The hidden paths, from the project's folder, start absent whatever is really there. */
int workspace_open(const char *project_folder, const struct strings *hidden, struct workspace **out,
                   struct error *err);
/* Makes the process run in it, until the next reset. Two overlapping runs may call this from two threads,
 * and share the files. */
int workspace_enter(struct workspace *workspace, struct process_spec *spec, struct arena *arena,
                    struct error *err);
/* Adds, once each and sorted, the paths (relative to the project's folder) that commands have made, changed
 * or removed since the last reset; hidden ones, and caches such as __pycache__, are left out. Fails if the
 * user's real files were changed. */
int workspace_list_changes(struct workspace *workspace, struct arena *arena, struct strings *out,
                           struct error *err);
/* Makes it look like the project's folder again. Cheap when nothing changed. */
int workspace_reset(struct workspace *workspace, struct error *err);
/* These three give paths by which this process reaches the workspace, until the next reset. */
const char *workspace_project_folder(const struct workspace *workspace, struct arena *arena);
/* Only for reading. */
const char *workspace_locate(const struct workspace *workspace, const char *path, struct arena *arena);
/* The path must be a hidden one. What is written in *out is then surely the workspace's own. */
int workspace_make_folder(struct workspace *workspace, const char *path, struct arena *arena,
                          const char **out, struct error *err);

/* These two take a path as a command sees it. */
enum change_standing workspace_judge_change(const struct workspace *workspace, const char *path);
/* From the project's folder. */
const char *workspace_name_change(const struct workspace *workspace, const char *path, struct arena *arena);

/* Accepts NULL. */
void workspace_close(struct workspace *workspace);

#endif
