/* Stepping through JSON in place. Jansson would round its numbers, and allocate for every cell. */
#ifndef LOCKSTEP_VALUES_JSON_SCAN_H
#define LOCKSTEP_VALUES_JSON_SCAN_H

#include "common/base/text.h"

/* A run of JSON, or of text. */
struct scan {
    const char *at, *end;
};

static inline size_t scan_size(struct scan scan)
{
    return (size_t)(scan.end - scan.at);
}

/* The next byte that is not white space, or NUL at the end. */
static inline char scan_peek(struct scan *scan)
{
    while (scan->at < scan->end && is_space(*scan->at))
        scan->at++;
    return (char)(scan->at < scan->end ? *scan->at : '\0');
}

static inline bool scan_take(struct scan *scan, char c)
{
    bool found = scan_peek(scan) == c;
    scan->at += found;
    return found;
}

/* These three move past what they read, or return false. */

/* A number, true, false or null. */
bool scan_word(struct scan *scan, struct scan *word);
/* *text lies in the JSON or, if it had escapes, in `unescaped`. */
bool scan_string(struct scan *scan, struct buffer *unescaped, struct scan *text);
/* Any value. Inside it, only quotes and the count of brackets are checked. */
bool scan_value(struct scan *scan, struct scan *value);

#endif
