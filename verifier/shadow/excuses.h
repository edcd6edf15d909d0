/* Why a row that differs may be lag: it is too recent for the job, or newer than the rebuild. */
#ifndef LOCKSTEP_SHADOW_EXCUSES_H
#define LOCKSTEP_SHADOW_EXCUSES_H

#include "verifier/shadow/shadow.h"

struct excuses {
    struct settling settling;
    struct traces recent, changed;
};

/* Once every row has been read, and noted for settling. */
int excuses_gather(struct excuses *excuses, struct shadow_result *shadow, struct arena *arena,
                   struct error *err);
enum left_out_reason excuse_for(const struct excuses *excuses, const struct value *cells,
                                struct buffer *scratch);
/* The columns of the result that any excuse goes by. */
struct indexes excuses_columns(const struct excuses *excuses, struct arena *arena);

/* The failure of --settle where there is no time to go by. */
int excuses_lack_time(const struct excuses *excuses, struct arena *arena, struct error *err);

#endif
