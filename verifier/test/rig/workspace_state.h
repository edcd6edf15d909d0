/* What the files of the workspace share. */
#ifndef LOCKSTEP_TEST_WORKSPACE_STATE_H
#define LOCKSTEP_TEST_WORKSPACE_STATE_H

#include "verifier/test/rig/workspace.h"
#include "verifier/test/rig/workspace_copy.h"
#include "verifier/test/rig/workspace_overlay.h"
#include "verifier/test/rig/workspace_watch.h"

#include <stdatomic.h>

enum method { BY_OVERLAY, BY_COPY };

struct workspace {
    struct arena arena;
    struct workspace_survey survey;
    enum method method;
    struct overlay overlay;
    struct copy copy;
    struct watch watch;
    atomic_bool entered;   /* since the last reset */
    atomic_bool unchecked; /* entered since the watch last looked */
};

/* True for a real path that starts absent, or that is on the way to one. */
bool workspace_hides(const struct workspace *workspace, const char *real);

#endif
