/* What a command has left in its workspace. */
#ifndef LOCKSTEP_TEST_FILE_RESULTS_H
#define LOCKSTEP_TEST_FILE_RESULTS_H

#include "verifier/test/rig/rig.h"

/* Of one of the project's results, on that side. One that is absent has no rows, and no columns until some
 * have been seen. One that cannot be read is the command's fault. */
enum effect rig_read_file_result(struct rig *rig, enum side side, size_t index, struct arena *arena,
                                 struct rows *out, struct error *err);

/* Of the contents of the job's files at that path, whatever their names. */
uint64_t rig_digest_files(struct rig *rig, const char *path);

#endif
