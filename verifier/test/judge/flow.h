/* Which tables each statement of a SQL job reads and writes, as far as its words tell. */
#ifndef LOCKSTEP_TEST_JUDGE_FLOW_H
#define LOCKSTEP_TEST_JUDGE_FLOW_H

#include "verifier/test/rig/rig.h"

/* One that the job writes. */
struct flow_table {
    const char *sql_name, *name; /* the second without its schema and quotes */
    bool is_scratch;             /* each run makes it anew, or empties it */
    bool is_in_result;           /* the result is this table, or a query that names it */
    bool was_found_right;        /* it is another result, which was compared whole and before this one */
};

struct flow_statement {
    const struct sql_statement *statement;
    struct indexes reads, writes; /* of the flow's tables */
    bool reads_sources;           /* or any other table that the job does not write */
    bool fills;                   /* it may add rows or change them */
    bool deletes;
};

struct flow {
    struct {
        LIST_FIELDS(struct flow_table);
    } tables;
    struct {
        LIST_FIELDS(struct flow_statement);
    } statements;
    bool is_opaque; /* a procedure, or a view that the job makes, hides part of it */
};

/* As it bears on one result. */
struct flow flow_of_job(struct arena *arena, const struct rig *rig, size_t result);

#endif
