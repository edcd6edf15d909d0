/* What evidence was gathered for. Recorded runs count only while the project has their fingerprint, so how it
 * is worked out must stay the same in every release. */
#ifndef LOCKSTEP_PROJECT_FINGERPRINT_H
#define LOCKSTEP_PROJECT_FINGERPRINT_H

#include "verifier/project/project.h"

enum project_part { PART_JOB, PART_REBUILD, PART_SETUP, PART_SOURCES, PART_COMPARISON, PARTS };
extern const char *const project_part_names[PARTS];

/* In hex. In a record, any may be NULL. */
struct part_hashes {
    const char *whole, *parts[PARTS];
};

/* A run counts if either of the two is the same. */
struct project_fingerprint {
    struct part_hashes exact; /* of files as they are */
    struct part_hashes code;  /* of SQL without its comments and layout */
    /* As code, but of the files that dbt's graph needs. NULL unless it is known. Where two runs both have
     * one, it alone decides. */
    const char *graph;
    struct strings unread; /* files that it should cover, and that cannot be read */
};

/* The same wherever the project's folder is, and whichever line endings its files have. */
void project_fingerprint(const struct project *project, struct arena *arena, struct project_fingerprint *out);

/* Leaves out each carriage return, which a checkout may add. False if it cannot be read. */
bool fingerprint_file(const char *path, uint64_t *hash);
bool fingerprints_match(const struct project_fingerprint *a, const struct project_fingerprint *b);
bool fingerprints_share_part(const struct project_fingerprint *a, const struct project_fingerprint *b,
                             enum project_part part);

#endif
