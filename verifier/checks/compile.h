/* Checks as SQL. */
#ifndef LOCKSTEP_CHECKS_COMPILE_H
#define LOCKSTEP_CHECKS_COMPILE_H

#include "verifier/checks/checks.h"

/* What is checked. */
struct subject {
    const struct check_options *options;
    struct connection *connection;
    struct arena *arena;
    const char *from;  /* a query in parentheses, and its name */
    struct rows shape; /* its columns */
    struct strings slow_functions;
};

struct compiled {
    struct check_result *result;
    const char *from;           /* the subject's, or a query of its own for the rows at fault */
    struct strings aggregates;  /* the first counts the violations, but for a drift */
    const char *violation;      /* the condition on a row at fault, where that is all it takes */
    const char *probe;          /* a constant that fails if the check would on any row */
    const char *offenders;      /* or a query for what is at fault */
    const struct value *values; /* of the aggregates, once they are known */
};

/* A check that cannot be written gets its error. */
void check_compile(const struct subject *subject, struct check_result *result, struct compiled *out);
void check_set_error(const struct subject *subject, struct check_result *result, const struct error *cause);

/* drift.c */
void drift_add_aggregates(const struct subject *subject, const struct column *column, const char *name,
                          struct strings *out);
int drift_judge(const struct subject *subject, const struct compiled *check, const char *label,
                struct error *err);

/* offenders.c: a few rows for each check that failed. Returns the queries that it ran. */
size_t find_offenders(const struct subject *subject, const struct compiled *checks, size_t count);

#define EVERY_ROW SIZE_MAX

/* Fetches at most that many rows. After a failure the connection is usable, unless it is lost. */
int subject_fetch(const struct subject *subject, const char *sql, size_t most, struct rows *out,
                  struct error *err);

#endif
