/* The result of a comparison, in every format. */
#ifndef LOCKSTEP_REPORT_VIEWS_DIFF_REPORT_H
#define LOCKSTEP_REPORT_VIEWS_DIFF_REPORT_H

#include "common/os/file.h"
#include "verifier/diff/partitions.h"
#include "verifier/report/document/report.h"

void report_of_diff(struct report *report, struct arena *arena, const struct diff_result *result);

/* The parts, for reports that hold a comparison. `names` are what to call the two sides. */
void diff_to_json(const struct diff_result *result, json_t *object);
/* Of the first `count` columns. */
json_t *json_of_row(const struct diff_result *result, const struct value *cells, size_t count);
/* One JUnit case, told by all the blocks so far. */
void report_diff_case(struct report *report, const struct diff_result *result, const char *verdict);
const char *diff_verdict_line(struct arena *arena, const struct diff_result *result);
void report_start_comparison(struct report *report, struct arena *arena, const char *title,
                             const struct diff_result *result);
void report_diff_sides(struct report *report, const struct diff_result *result);
/* All that follows the sides. */
void report_diff_details(struct report *report, const struct diff_result *result,
                         const char *how_to_see_more);
void report_diff_partitions(struct report *report, const struct diff_result *result);
void report_diff_columns(struct report *report, const struct diff_result *result);
void report_diff_rows(struct report *report, const struct diff_result *result,
                      const char *const names[SIDES]);
/* "region = north, month = 2025-03" */
const char *diff_key_text(struct arena *arena, const struct diff_result *result, const struct value *cells);
/* "+4550" */
const char *signed_text(struct arena *arena, const char *number);

/* Every differing row, as CSV. Open the draft, and leave the rest zero. */
struct rows_file {
    struct draft draft;
    struct buffer pending;
    bool started;
};

int rows_file_add(struct rows_file *file, const struct diff_result *result, const struct diff_row *row,
                  struct error *err);
int rows_file_finish(struct rows_file *file, const struct diff_result *result, struct error *err);
void rows_file_close(struct rows_file *file);

#endif
