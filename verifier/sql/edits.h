/* Changes to a text that are gathered in any order, and made at once. */
#ifndef LOCKSTEP_SQL_EDITS_H
#define LOCKSTEP_SQL_EDITS_H

#include "common/base/arena.h"

/* Two edits lie apart, or one within the other. Of two on the same run, the later goes around the earlier. */
struct text_edit {
    const char *start, *end; /* in the text; the run is not empty */
    const char *before, *after;
    bool removes; /* the run itself goes; no edit may lie within it */
};

struct text_edits {
    LIST_FIELDS(struct text_edit);
};

const char *edits_apply(struct arena *arena, const char *text, const struct text_edits *edits);

#endif
