/* Conditions in one form, however they were spelled, and the places where rows are matched by one. */
#ifndef LOCKSTEP_LINT_CONDITIONS_H
#define LOCKSTEP_LINT_CONDITIONS_H

#include "verifier/lint/lineage.h"

enum comparator { IS_EQUAL, IS_SAME /* NULLs too */, IS_AMONG, IS_ABOVE, IS_BELOW, IS_DIFFERENT };

struct comparison {
    const struct tree *at, *left, *right;
    enum comparator comparator;
    bool strict; /* > or < */
};

struct comparisons {
    LIST_FIELDS(struct comparison);
};

/* Adds the parts of a condition that must all hold. */
void add_conjuncts(struct lint_job *job, const struct tree *condition, struct trees *out);
/* Adds what one test says: BETWEEN as two bounds, rows column by column, and NOT applied. Each comparison but
 * IS_AMONG comes in both directions, so that a rule need look only on the left. */
void add_comparisons(struct lint_job *job, const struct tree *test, struct comparisons *out);
/* True if it stands under an odd number of NOTs. */
bool is_negated(const struct tree *test);
const struct tree *without_casts(const struct tree *expression);
/* True if a macro or a variable is the condition, or one of those that AND, OR and NOT make it of. */
bool has_opaque_test(const struct tree *condition);

/* A MERGE, an anti-join, or a DELETE by a join: a search for each incoming row among stored ones. */
struct match {
    const struct tree *at;
    const char *name;      /* for messages */
    struct trees stored;   /* items */
    struct trees tests;    /* that must all hold */
    struct trees arriving; /* the items on the other side of USING */
    struct strings using;
};

/* False if the node is no match. */
bool match_at(struct lint_job *job, const struct tree *node, struct match *out);
/* True if the comparison has a stored column on its left, and only the incoming row's on its right. */
bool match_relates(struct lint_job *job, const struct match *match, const struct comparison *comparison);

#endif
