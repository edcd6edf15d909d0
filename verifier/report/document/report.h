/* A command's result, ready for any format. Each command fills in three views of it: blocks for people
 * (text, Markdown, HTML), a JSON object for programs, and cases for JUnit. */
#ifndef LOCKSTEP_REPORT_DOCUMENT_REPORT_H
#define LOCKSTEP_REPORT_DOCUMENT_REPORT_H

#include "common/base/error.h"
#include "common/values/value.h"

#include <jansson.h>

enum exit_status { EXIT_PASSED, EXIT_FAILED, EXIT_ERROR, EXIT_INCONCLUSIVE };

enum tone { TONE_PLAIN, TONE_GOOD, TONE_BAD, TONE_DOUBT, TONE_QUIET, TONE_MARKED };

struct report_cell {
    const char *text; /* NULL is blank */
    enum tone tone;
    bool number; /* aligned to the right */
};

struct report_row {
    LIST_FIELDS(struct report_cell);
    bool continues; /* belongs with the row above */
    /* Of a board, and shown only where the format can. Either may be NULL. */
    const char *subtitle;
    const struct block *timeline;
};

enum block_kind {
    BLOCK_VERDICT,
    BLOCK_HEADING,
    BLOCK_PARAGRAPH,
    BLOCK_CODE,
    BLOCK_TABLE,    /* its first row is the header */
    BLOCK_STEPS,    /* a row's first cell is the step, and any others are lines under it */
    BLOCK_BARS,     /* a table whose second column is also drawn, where the format can */
    BLOCK_TIMELINE, /* a row for each run, the oldest first: its time, in the tone of its verdict; its keys
                       that differ; its verdict */
    BLOCK_BOARD,    /* a table whose rows are cards, where the format can: a title, a verdict, facts, and last
                       a sentence */
};

struct block {
    enum block_kind kind;
    enum tone tone;
    const char *text;
    const char *caption; /* of a timeline */
    bool opens_part;     /* a heading that was the verdict of a report of its own */
    /* Of a table: drawn above it, where the format can. */
    const struct plot *plot;
    LIST_FIELDS(struct report_row *);
};

enum case_outcome { CASE_PASSED, CASE_FAILED, CASE_SKIPPED, CASE_ERROR };

struct report_case {
    const char *name;
    enum case_outcome outcome;
    const char *message;
    size_t first_block, end_block; /* that tell the story */
};

/* What a page that is passed around must say of itself. */
struct report_origin {
    struct strings databases; /* without their secrets */
    const char *time;
};

/* Text that is put in it is borrowed, so it should live in its arena. */
struct report {
    struct arena *arena;
    const char *title, *verdict;
    enum exit_status status;
    json_t *json;
    struct report_origin origin;
    struct {
        LIST_FIELDS(struct block *);
    } blocks;
    struct {
        LIST_FIELDS(struct report_case);
    } cases;
};

/* Starts the JSON with its format and verdict. */
void report_start(struct report *report, struct arena *arena, const char *title, const char *verdict,
                  enum exit_status status);
void report_free(struct report *report);
/* The JSON of every report whose status is EXIT_ERROR needs this. `detail` and `hint` may be empty. */
void report_put_error(struct report *report, const char *message, const char *detail, const char *hint);
void report_of_error(struct report *report, struct arena *arena, const char *title, const struct error *err);

PRINTF_LIKE(4, 5)
void report_say(struct report *report, enum block_kind kind, enum tone tone, const char *format, ...);
/* `header` is the names of the columns with a tab between, or NULL. */
NEVER_NULL struct block *report_table(struct report *report, enum block_kind kind, const char *header);
NEVER_NULL struct report_row *report_row(struct report *report, struct block *table);
void report_cell(struct report *report, struct report_row *row, enum tone tone, const char *text);
void report_number(struct report *report, struct report_row *row, enum tone tone, const char *text);

/* For a chart with room for `most` rows: true for each of the largest sizes, the earlier of two equal first.
 */
NEVER_NULL const bool *report_choose_largest(struct arena *arena, const double *sizes, size_t count,
                                             size_t most);

/* A value for a person: NULL, "NULL" and "" look different, and a long one is cut around byte `focus`. */
const char *report_value(struct arena *arena, const struct value *value, size_t focus);
enum line_breaks { BREAKS_SPELLED, BREAKS_KEPT }; /* tabs too */
/* Adds text with control characters and invalid bytes spelled out, so that it can do nothing but be read. */
void report_add_visible(struct buffer *out, const char *data, size_t size, enum line_breaks breaks);

/* These never return NULL. Invalid bytes become \xNN. */
json_t *json_of_text(const char *text);
json_t *json_of_value(const struct value *value);
json_t *json_of_count(uint64_t count);
/* A count that is NOT_KNOWN, or otherwise negative, becomes null. */
json_t *json_of_known(int64_t count);
json_t *json_of_strings(const struct strings *strings);
/* Takes the value, and returns it borrowed. */
json_t *json_put(json_t *object, const char *name, json_t *value);
json_t *json_push(json_t *array, json_t *value);

#endif
