/* Running the user's real job: to its end, until it is cut off, or with a second run in its midst. */
#ifndef LOCKSTEP_TEST_RIG_JOB_H
#define LOCKSTEP_TEST_RIG_JOB_H

#include "verifier/test/history/history.h"
#include "verifier/test/rig/rig.h"

enum interruption { UNINTERRUPTED, BY_CRASH, BY_OVERLAP };

struct job_request {
    enum side side;
    struct strings dates; /* one run for each; with none, one run without a date */
    enum interruption interruption;
    struct job_point point;
};

struct job_result {
    bool reached;    /* the crash or the overlap happened */
    bool incomplete; /* it crashed, or one of two overlapping runs lost to the other */
    const char *last_statement;
    const char *where_cut;               /* in words: "after writing a, before saving b" */
    size_t file_points;                  /* at which it could be cut off between two changes to files */
    size_t statements, commits, replies; /* that it got through: the first of SQL, the others of a program */
    const char *hidden_commits;          /* why it may have made commits at which it could not be cut off */
    bool escaped_clock;                  /* a program in it read the real clock */
    struct strings changed_files;        /* in its workspace */
};

enum effect job_run(struct rig *rig, const struct job_request *request, struct arena *arena,
                    struct job_result *result, struct error *err);

#endif
