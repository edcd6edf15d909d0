/* A script while it is being written, and the pieces of SQL that its checks and its changes share. */
#ifndef LOCKSTEP_REPAIR_WRITER_H
#define LOCKSTEP_REPAIR_WRITER_H

#include "verifier/explain/repair/plan.h"

/* The script's temporary tables. */
enum temporary {
    BEFORE, /* the rows of the wrong keys, as they were read */
    AFTER,  /* as they should be */
    KEYS,   /* the exact texts of those keys */
    FIRSTS, /* their values in the first column of the primary key */
    GUARD,  /* a row for each check that has passed */
    TEMPORARIES,
};

/* Sets of the table's columns. */
enum choice {
    ALL,
    KEY,
    IDENTIFYING,   /* by which any row is found */
    STEADY,        /* by which a row is found for an update */
    CHECKED_AFTER, /* which must match the rebuild in the end */
    WRITABLE,
    SUPPLIED, /* which a new row gets a value for */
};

struct writer {
    const struct repair *repair;
    const struct script_dialect *script;
    struct arena *arena;
    const char *table, *temporaries[TEMPORARIES];
    const struct repair_column *first; /* of the primary key, if an index can serve; else NULL */
    size_t checks;
    bool has_guard;
    struct buffer out;
};

/* The columns' names for SQL, each after the prefix. */
const char *writer_listed(const struct writer *writer, const char *prefix, enum choice choice);
/* An expression that is the same only for rows that are equal in those columns. */
const char *writer_exact_text_of(const struct writer *writer, const struct strings *names);
const char *writer_exact_text(const struct writer *writer, enum choice choice);
void writer_add_section(struct writer *writer, const char *comment);
/* The start of a condition on the table's rows, which lets an index narrow them; or nothing. */
const char *writer_by_index(const struct writer *writer);
/* The condition that a row has the exact text of one that was read, and is marked with that step. */
const char *writer_is_listed(const struct writer *writer, const char *text, const char *step);
/* The condition that every check so far has left its row. */
const char *writer_checks_passed(const struct writer *writer);

/* The checks that come before a table's changes, before deletes that wait for other tables, and after. */
void writer_add_guard(struct writer *writer, size_t listed_rows);
void writer_add_check_before_deletes(struct writer *writer);
void writer_add_last_check(struct writer *writer);
/* Once, when every table is done. */
void writer_add_verdict(struct writer *writer, size_t tables);

#endif
