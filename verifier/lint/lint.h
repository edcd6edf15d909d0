/* Reads a job's SQL for the faults that incremental jobs are known for, without running it. */
#ifndef LOCKSTEP_LINT_H
#define LOCKSTEP_LINT_H

#include "verifier/project/project.h"
#include "verifier/sql/script.h"

struct lint_job;

struct lint_rule {
    const char *name, *summary;
    bool warns; /* unless a finding shows a wrong result */
    void (*check)(struct lint_job *job);
};

/* Ends with one that has no name. */
extern const struct lint_rule lint_rules[];

/* In place of a hazard, for a finding that shows no wrong result. */
#define ONLY_A_WARNING HAZARDS

struct lint_finding {
    const struct lint_rule *rule;
    const char *file;
    size_t line, statement_line;
    enum hazard hazard; /* that proves a wrong result, or ONLY_A_WARNING */
    const char *reason, *advice, *rewrite;
};

struct lint_findings {
    LIST_FIELDS(struct lint_finding);
};

enum upkeep { UPKEEP_CHEAP, UPKEEP_MIDDLE, UPKEEP_EXPENSIVE };

/* One thing that the rebuild does, and what a job must keep to follow it. */
struct upkeep_part {
    enum upkeep upkeep;
    const char *operation, *keep, *file;
    size_t line;
};

struct lint_result {
    struct strings files, notes;
    size_t statements;
    struct lint_findings findings, silenced;
    struct {
        LIST_FIELDS(struct sql_gap);
    } gaps;
    struct {
        LIST_FIELDS(struct upkeep_part);
    } rebuild; /* the dearest first; empty if there is no query to class */
};

struct lint_request {
    const struct project *project; /* or NULL */
    struct strings files;          /* each a job of its own; none: the project's job */
    struct strings schemas;
    struct column_settings partitions; /* from a table's name to its column */
};

int lint_run(const struct lint_request *request, struct arena *arena, struct lint_result *out,
             struct error *err);

#endif
