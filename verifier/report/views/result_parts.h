/* The reports of a project's several results, as parts of one. */
#ifndef LOCKSTEP_REPORT_VIEWS_RESULT_PARTS_H
#define LOCKSTEP_REPORT_VIEWS_RESULT_PARTS_H

#include "verifier/report/document/report.h"

/* Whether people get its blocks. Programs get all of it either way. */
enum part_showing { PART_LISTED, PART_TOLD };

/* Adds its JSON to `results`, with that name. The two reports share an arena, and the part may then be freed.
 */
void report_add_part(struct report *report, const char *name, const struct report *part,
                     enum part_showing showing);
/* Adds up the parts' objects of counts of that name, if any has one. */
void report_sum_parts(struct report *report, const char *field);

struct named_report {
    const char *name;
    struct report report;
};

/* For `check` and `diff`: the gravest verdict, a line for each part, and then the parts, which it frees. */
void report_of_parts(struct report *report, struct arena *arena, const char *title,
                     struct named_report *parts, size_t count);

#endif
