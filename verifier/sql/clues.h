/* The constants in a project's SQL, wherever they stand, and the columns that it holds against each other.
 * Unlike a hint, a clue is not tied to one column: a threshold may be on a sum, and a count on a page. */
#ifndef LOCKSTEP_SQL_CLUES_H
#define LOCKSTEP_SQL_CLUES_H

#include "verifier/sql/hints.h"

#define LARGEST_COUNT ((size_t)10000)

struct named_number {
    const char *text;
    struct strings neighbours; /* the names that stand near it */
};

struct named_text {
    const char *text;
    struct strings neighbours; /* the names and the texts just before it */
};

/* A whole number that may count rows. */
struct row_count {
    size_t size;
    bool is_limit; /* it surely does */
    bool in_job, in_rebuild;
};

struct name_pair {
    const char *first, *second;
};

struct instants {
    LIST_FIELDS(int64_t);
};

struct sql_clues {
    /* Set these two, and leave the rest zero. */
    const struct dialect *dialect;
    struct arena *arena;

    struct {
        LIST_FIELDS(struct named_number);
    } numbers;
    struct {
        LIST_FIELDS(struct named_text);
    } texts;
    struct {
        LIST_FIELDS(struct row_count);
    } counts;
    struct {
        LIST_FIELDS(struct name_pair);
    } compared;
    struct instants dates;
    struct instants days_of_year; /* such as '04-06', as days of the year 2000 */
    struct instants times_of_day;
    struct strings zones;
    bool rebuild_ranks;
    size_t longest_cut; /* the greatest length at which it may cut a text off, or 0 */
};

/* Takes a script, or one statement of the setup. */
void sql_clues_add(struct sql_clues *clues, const char *sql, enum sql_origin origin);
/* Notes a text that may be a date, a time of day or a zone. */
void sql_clues_add_calendar(struct sql_clues *clues, const char *text);
bool sql_clues_compare(const struct sql_clues *clues, const char *one, const char *other);

/* Takes a cell, not NULL, of a table that the setup fills. A number that is held against something may be a
 * count. */
void sql_clues_add_setting(struct sql_clues *clues, const char *column, const struct value *value);

#endif
