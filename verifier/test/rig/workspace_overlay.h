/* A workspace as overlays, mounted over the real folders where only its commands see them. */
#ifndef LOCKSTEP_TEST_RIG_WORKSPACE_OVERLAY_H
#define LOCKSTEP_TEST_RIG_WORKSPACE_OVERLAY_H

#include "common/os/mounts.h"
#include "common/os/private_folder.h"
#include "verifier/test/rig/workspace_survey.h"

/* A zeroed struct is closed. */
struct overlay {
    struct private_folder folder;
    struct mounts mounts;
    struct strings hidden; /* those that are really there */
    struct mount_space space;
};

/* Fails where the system or the project does not allow one. Close it on failure too. */
int overlay_open(struct overlay *overlay, const struct workspace_survey *survey, struct arena *arena,
                 struct error *err);
/* Adds real paths. */
void overlay_list_changes(const struct overlay *overlay, struct arena *arena, struct strings *out);
int overlay_reset(struct overlay *overlay, struct error *err);
void overlay_close(struct overlay *overlay);

#endif
