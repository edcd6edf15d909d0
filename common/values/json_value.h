/* The canonical form of a JSON value: no white space, members sorted by name, one spelling for each
 * string, and exact numbers. Jansson cannot serve here, because it reads numbers into doubles. */
#ifndef LOCKSTEP_VALUES_JSON_VALUE_H
#define LOCKSTEP_VALUES_JSON_VALUE_H

#include "common/base/buffer.h"

enum json_outcome { JSON_VALUE_OK, JSON_VALUE_INVALID, JSON_VALUE_TOO_DEEP };

/* Adds to out only on JSON_VALUE_OK. Of two members with one name the last counts, as in most engines. */
enum json_outcome json_value_canonical(const char *data, size_t size, struct buffer *out);
/* Adds text as a string, in canonical form. */
void json_add_string(struct buffer *out, const char *data, size_t size);

/* Moves past the escape in a string that starts at *at. Half a pair comes back as a surrogate. */
bool json_take_escape(const char **at, const char *end, uint32_t *point);

#endif
