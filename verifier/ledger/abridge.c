#include "verifier/ledger/abridge.h"

/* The quote that closes the string which opens at `at`, or NULL. */
static const char *string_end(const char *at)
{
    for (at++; *at && *at != '"'; at++)
        at += *at == '\\' && at[1];
    return *at ? at : NULL;
}

/* The bracket that closes the list whose first item is at `at`, or NULL. */
static const char *list_end(const char *at)
{
    for (size_t depth = 1; *at; at++) {
        if (*at == '"' && !(at = string_end(at)))
            return NULL;
        depth += *at == '[';
        if (*at == ']' && --depth == 0)
            return at;
    }
    return NULL;
}

void record_abridge(const char *json, struct buffer *out)
{
    /* No string can hold this, since its quotes would be escaped. */
    static const char opening[] = ",\"partitions\":[";
    for (const char *found; (found = strstr(json, opening));) {
        const char *first = found + strlen(opening), *end = list_end(first);
        if (!end)
            break; /* the parser will say so */
        buffer_add(out, json, (size_t)(first - json));
        json = end;
    }
    buffer_add_text(out, json);
}
