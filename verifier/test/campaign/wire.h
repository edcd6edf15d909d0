/* An outcome as bytes, to go from a worker to its parent. The two are one program, and the worker was forked
 * after the model was made, so a pointer into the model means the same to both. */
#ifndef LOCKSTEP_TEST_CAMPAIGN_WIRE_H
#define LOCKSTEP_TEST_CAMPAIGN_WIRE_H

#include "verifier/test/play.h"

/* `failure` is NULL unless the play could not go on. Of a difference, only its mark and a sentence are kept:
 * playing the history again shows the rows. */
void wire_pack(const struct outcome *outcome, const struct error *failure, struct buffer *out);
/* Fails with the error that was packed. Free the outcome then too. */
int wire_unpack(const struct buffer *bytes, struct outcome *out, struct error *err);

void wire_pack_history(const struct history *history, struct buffer *out);
struct history wire_unpack_history(const struct buffer *bytes, struct arena *arena);

#endif
