#include "verifier/lint/rules.h"

const struct lint_rule lint_rules[] = {
    {"merge-no-partition",
     "A MERGE does not bound the target's partition column, so it reads the whole table.", true,
     check_merge_no_partition},
    {"partition-in-match", "The partition column is part of the match, so a row that moves is stored twice.",
     false, check_partition_in_match},
    {"target-window", "Only a window of the target is searched, so an old row that changes is stored twice.",
     false, check_target_window},
    {"not-in", "NOT IN over a subquery is slow, and wrong beside a NULL.", true, check_not_in},
    {"nullable-match", "A merge or anti-join compares a nullable column with =.", false,
     check_nullable_match},
    {"event-time-watermark", "Only rows past the newest stored event time are read, so late ones are lost.",
     false, check_event_time_watermark},
    {"noop-update", "An UPDATE or upsert does not skip unchanged rows.", true, check_noop_update},
    {"additive-no-transaction", "Totals are added to, and the position saved, in separate commits.", false,
     check_additive_no_transaction},
    {0},
};
