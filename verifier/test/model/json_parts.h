/* Where the members and elements of a JSON document lie in its text. Jansson would respell the rest of it. */
#ifndef LOCKSTEP_TEST_MODEL_JSON_PARTS_H
#define LOCKSTEP_TEST_MODEL_JSON_PARTS_H

#include "common/values/value.h"

struct json_part {
    const char *name; /* of the member, or of the nearest above an element */
    const char *path; /* the names from the top down */
    size_t start;     /* with its name */
    size_t value, end;
    bool is_element;
};

struct json_parts {
    LIST_FIELDS(struct json_part);
};

/* None, unless the value is a valid object or array. */
struct json_parts json_parts_of(struct arena *arena, const struct value *document);

#endif
