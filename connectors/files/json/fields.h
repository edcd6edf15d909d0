/* The fields of JSON objects, as columns and cells. */
#ifndef LOCKSTEP_FILES_JSON_FIELDS_H
#define LOCKSTEP_FILES_JSON_FIELDS_H

#include "common/base/map.h"
#include "common/values/json_scan.h"
#include "connectors/cursor.h"

struct field_facts {
    size_t place;
    unsigned kinds; /* of its values, a bit for each */
    size_t parts;   /* that have it */
    size_t last_part;
};

struct fields {
    struct map by_name; /* of struct field_facts, in the order of their first use */
    struct arena *arena;
};

/* Working memory for one thread. A zeroed struct is ready. */
struct field_scratch {
    struct buffer name, text, values;
    struct value_scratch canonical;
};

void field_scratch_free(struct field_scratch *scratch);

/* The objects of one part must come together. */
int fields_learn(struct fields *fields, struct scan object, size_t part, struct field_scratch *scratch,
                 struct error *err);
struct column fields_column(const struct fields *fields, size_t place);
/* Adds a packed cell for each field that has been learnt. */
int fields_pack(const struct fields *fields, struct scan object, struct field_scratch *scratch,
                struct buffer *out, struct error *err);

#endif
