/* A script while it is being written, and the pieces of SQL that its checks and its changes share. */
#ifndef LOCKSTEP_REPAIR_WRITER_H
#define LOCKSTEP_REPAIR_WRITER_H

#include "verifier/explain/repair/plan.h"

enum temporary { BEFORE, AFTER, KEYS, FIRSTS, GUARD, TEMPORARIES };

enum choice { ALL, KEY, IDENTIFYING, STEADY, CHECKED_AFTER, WRITABLE, SUPPLIED };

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

const char *writer_listed(const struct writer *writer, const char *prefix, enum choice choice);
const char *writer_exact_text_of(const struct writer *writer, const struct strings *names);
const char *writer_exact_text(const struct writer *writer, enum choice choice);
void writer_add_section(struct writer *writer, const char *comment);
const char *writer_by_index(const struct writer *writer);
const char *writer_is_listed(const struct writer *writer, const char *text, const char *step);
const char *writer_checks_passed(const struct writer *writer);

/* The checks that come before a table's changes, before deletes that wait for other tables, and after. */
void writer_add_guard(struct writer *writer, size_t listed_rows);
void writer_add_check_before_deletes(struct writer *writer);
void writer_add_last_check(struct writer *writer);
/* Once, when every table is done. */
void writer_add_verdict(struct writer *writer, size_t tables);

#endif
