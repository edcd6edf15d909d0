/* What evidence was gathered for. Recorded runs count only while the project has their fingerprint, so how it
 * is worked out must stay the same in every release. */
#ifndef LOCKSTEP_PROJECT_FINGERPRINT_H
#define LOCKSTEP_PROJECT_FINGERPRINT_H

#include "verifier/project/project.h"

enum project_part { PART_JOB, PART_REBUILD, PART_SETUP, PART_SOURCES, PART_COMPARISON, PARTS };
extern const char *const project_part_names[PARTS];

struct project_fingerprint {
    const char *whole, *parts[PARTS]; /* in hex */
    struct strings unread;            /* files that it should cover, and that cannot be read */
};

/* The same wherever the project's folder is, and whichever line endings its files have. */
void project_fingerprint(const struct project *project, struct arena *arena, struct project_fingerprint *out);

#endif
