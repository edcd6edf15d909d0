/* Each of these looks at a whole job, and calls job_find. */
#ifndef LOCKSTEP_LINT_RULES_H
#define LOCKSTEP_LINT_RULES_H

#include "verifier/lint/conditions.h"

void check_merge_no_partition(struct lint_job *job);
void check_partition_in_match(struct lint_job *job);
void check_target_window(struct lint_job *job);
void check_not_in(struct lint_job *job);
void check_nullable_match(struct lint_job *job);
void check_event_time_watermark(struct lint_job *job);
void check_noop_update(struct lint_job *job);
void check_additive_no_transaction(struct lint_job *job);
void check_partial_aggregate(struct lint_job *job);
void check_append_overlap(struct lint_job *job);
void check_empty_watermark(struct lint_job *job);

/* Where no project gives a column its role, only its name can. */
bool is_named_for_events(const char *column);
/* True for an UPDATE or upsert that records how far the job has read. */
bool saves_position(struct lint_job *job, const struct tree *write);
/* The column to which a SET list adds, or NULL. `owner` holds the list, in `write`. */
const char *added_column(struct lint_job *job, const struct tree *write, const struct tree *owner);

#endif
