/* What the files of this folder share: the plan of a repair, and the checks that it must pass. */
#ifndef LOCKSTEP_REPAIR_PLAN_H
#define LOCKSTEP_REPAIR_PLAN_H

#include "connectors/write_effects.h"
#include "verifier/explain/repair/repair.h"

struct stored_row {
    struct value *original;        /* each column of the side's cursor */
    const struct value *canonical; /* each compared column */
    bool is_referred_to;
};

struct stored_rows {
    LIST_FIELDS(struct stored_row);
};

enum repair_step { STEP_KEEP, STEP_UPDATE, STEP_DELETE, STEP_INSERT, REPAIR_STEPS };

/* What the engine sees happen. */
struct events {
    bool inserts, updates, deletes;
};

/* One row of a wrong key. */
struct repair_row {
    enum repair_step step;
    const struct stored_row *old;   /* NULL if it is inserted */
    const struct stored_row *right; /* NULL if it is deleted */
    size_t key;
    size_t place_among_new; /* from 1, if it is inserted */
    bool put_back; /* it is kept or updated by being deleted and inserted, with all its other values */
};

/* One column of the table. */
struct repair_column {
    const struct written_column *declared;
    const char *name;        /* quoted */
    size_t positions[SIDES]; /* in each side's cursor, or NOT_FOUND */
    size_t compared;         /* its place in the result, or NOT_FOUND */
    bool in_key;
    bool supplied;      /* a new row gets a value, rather than the default */
    bool updated;       /* in some row */
    bool is_counted_on; /* a surrogate with no default: a new row gets the next after the highest */
    const struct project *through;     /* the result whose surrogates it holds, or NULL */
    const char *dimension, *surrogate; /* of that result, as SQL names them */
    struct map members;                /* by the translations in wrong keys */
};

/* Whether the engine makes up a parent's keys. */
enum numbering { NUMBERING_NONE, NUMBERING_POSSIBLE, NUMBERING_SURE, NUMBERING_UNSEEN };

/* A foreign key of the table whose numbers the rebuild may not share. */
struct doubtful_link {
    const char *column;
    const char *parent_column, *other_parent_column;
    const struct write_effects *parent;
    const struct write_effects *other_parent; /* the rebuild's own; NULL if it is unknown */
    enum numbering numbering;
    size_t compared;   /* the column's place in the result, or NOT_FOUND */
    struct map values; /* that wrong keys hold, each a struct linked_value */
};

/* A foreign key to the table that the plan could break. */
struct guarded_link {
    const struct link *link;
    struct map referred; /* for each old row's cells in its columns, whether a row refers to them */
    struct map released; /* those of them whose referring rows the same script takes away first */
};

struct repair {
    struct repair_request request;
    struct arena *arena;
    struct sides *sides;
    const struct dialect *dialect;
    struct write_effects table;
    size_t declared_children;            /* the rest are implied by `through` */
    const struct repair_parts *together; /* all that the script repairs; NULL for a project of one */
    struct {
        LIST_FIELDS(struct doubtful_link);
    } doubts;

    const struct wrong_keys *wrong;
    uint64_t left_out;
    struct stored_rows (*stored)[SIDES]; /* for each wrong key */
    struct {
        LIST_FIELDS(struct repair_column);
    } columns;

    struct {
        LIST_FIELDS(struct repair_row);
    } rows; /* in the order of their keys */
    size_t steps[REPAIR_STEPS], put_back, updated_in_place;
    size_t unsure_keys;   /* in which it is not certain which old row a new one stands for */
    bool has_crowded_key; /* with several old rows, which only their ignored columns may tell apart */
    struct {
        LIST_FIELDS(struct guarded_link);
    } guarded;
    bool deletes_last;    /* once the tables that refer to it are repaired */
    size_t triggers_seen; /* for the statements that it has */
    struct written_repair written;
};

/* A column by its name in the catalog; NULL if SELECT * lacks it. */
const struct repair_column *repair_find_column(const struct repair *repair, const char *name);
/* How a side's cursor described the column, which that side must have. */
const struct column *repair_source_column(const struct repair *repair, const struct repair_column *column,
                                          enum side side);
bool repair_trusts(const struct repair *repair, const char *name);
/* "a", "b" for SQL, each after the prefix. */
const char *repair_quote_names(const struct repair *repair, const char *prefix, const struct strings *names);
/* Adds a cell to bytes that are the same only for the same cells. */
void repair_add_cell(struct buffer *out, const struct value *cell);

/* True if the row is updated in that column. */
bool row_changes(const struct repair_row *row, const struct repair_column *column);
bool row_changes_any(const struct repair *repair, const struct repair_row *row, const struct strings *names);
/* True if the row takes the rebuild's value in that column. */
bool row_takes(const struct repair_row *row, const struct repair_column *column);
/* True if the engine sees the row deleted, for good or not. */
bool row_is_removed(const struct repair *repair, const struct repair_row *row);
/* True if the script finds a row by that column: any row, or one that it updates in place. */
bool column_identifies(const struct repair *repair, const struct repair_column *column);
bool column_is_steady(const struct repair *repair, const struct repair_column *column);

struct events repair_events(const struct repair *repair);

/* Decides what becomes of each row; it may be done again. */
void repair_pair_rows(struct repair *repair);
void repair_choose_statements(struct repair *repair);

/* The value that is written for the rebuild's cell. */
const struct value *repair_right_cell(const struct repair *repair, const struct repair_column *column,
                                      const struct stored_row *right);
const char *repair_literal(const struct repair *repair, const struct column *column,
                           const struct value *cell);
const char *repair_right_literal(const struct repair *repair, const struct repair_column *column,
                                 const struct stored_row *right);
/* A row's literals, each after a comma. */
void repair_add_old_row(struct buffer *out, const struct repair *repair, const struct repair_row *row);
void repair_add_new_row(struct buffer *out, const struct repair *repair, const struct repair_row *row);

/* A condition on the table's rows: that one of the child's refers to it. */
const char *repair_is_referred_to(const struct repair *repair, const struct link *child);
bool repair_link_leads_to(const struct repair *repair, const struct link *link, const struct relation *table);
/* Marks the old rows that others refer to, where the plan would remove them or change what they are known by.
 */
int repair_find_references(struct repair *repair, struct error *err);

int repair_find_doubtful_links(struct repair *repair, struct error *err);
/* Call the first before the rebuild's rows are gone over, and the second for each that has no wrong key. */
void repair_note_linked_values(struct repair *repair);
void repair_confirm_linked_values(const struct repair *repair, const struct value *canonical);

/* Adds the columns that go through this result to its children, where no foreign key says so. */
int repair_add_implied_children(struct repair *repair, struct error *err);
/* Gives the old rows their own numbers again, in place of the translations that were compared. */
int repair_restore_surrogates(struct repair *repair, struct error *err);
/* Once every table is planned, and its dimensions have been checked so. */
int repair_check_lookups(struct repair *repair, struct error *err);
/* SQL for the live surrogate of what the rebuild's names, which is not NULL. It gives NULL unless there is
 * one. */
const char *repair_lookup(const struct repair *repair, const struct repair_column *column,
                          const struct value *translation);

/* Each refuses, or adds its warnings. */
int repair_check_condition(struct repair *repair, struct error *err);
int repair_check_spellings(struct repair *repair, struct error *err);
int repair_check_own_surrogate(struct repair *repair, struct error *err);
int repair_check_values(struct repair *repair, struct error *err);
int repair_check_made_up_keys(struct repair *repair, struct error *err);
int repair_check_references(struct repair *repair, struct error *err);
int repair_check_reactions(struct repair *repair, struct error *err);

/* Plans it, and makes those checks. */
int repair_plan_safely(struct repair *repair, struct error *err);
const char *repair_script(const struct repair_parts *parts, struct arena *arena);

#endif
