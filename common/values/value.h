/* Values, and the canonical form in which they are compared.
 *
 * Two values are equal exactly when their canonical kinds and bytes are. Each is put in that form on its
 * own, by a rule fixed for its column beforehand, so equality is transitive and rows can be hashed. */
#ifndef LOCKSTEP_VALUES_VALUE_H
#define LOCKSTEP_VALUES_VALUE_H

#include "common/base/error.h"
#include "common/values/datetime.h"
#include "common/values/number.h"
#include "common/values/spelling.h"

/* What a value is. Connectors deliver NULL, NUMBER, TEXT and BYTES; the rest come from reading text. */
enum value_kind {
    VALUE_NULL,
    VALUE_NUMBER,
    VALUE_TEXT,
    VALUE_BYTES, /* held as lower-case hex */
    VALUE_BOOLEAN,
    VALUE_TIMESTAMP,
    VALUE_TIME,
    VALUE_JSON,
};

struct value {
    const char *data;
    size_t size;
    enum value_kind kind;
    bool unset; /* in a row to be written: the column is left out. The kind is NULL. */
};

/* What a column is declared to hold, or is compared as. */
enum value_type {
    TYPE_AUTO, /* undeclared: a plain number or an ISO date or time is taken as one */
    TYPE_TEXT,
    TYPE_NUMBER,
    TYPE_BOOLEAN,
    TYPE_TIMESTAMP,
    TYPE_TIME,
    TYPE_JSON,
    TYPE_BYTES,
    TYPE_UUID,
    TYPE_STORED, /* each value keeps the kind that the engine gave it */
};

/* How one side's cells in one column become canonical. */
struct reading {
    enum value_type type;
    struct spelling spelling;
    unsigned char float_bytes; /* 4 or 8 where cells stand for floats; else 0 */
    bool stored_float;         /* this side's engine printed them from floats */
    bool bare_hex;             /* bytes may be hex with no \x in front */
    bool keeps_codes;          /* 007 is text, even as a number's type is read */
    bool guessed;              /* the cells allow another spelling, and no option chose this one */
    bool trim;
    bool fold_case;
    bool empty_is_null;
};

bool reading_same(const struct reading *a, const struct reading *b);
/* True if short_value_canonical may be used. */
bool reading_is_simple(const struct reading *reading);

/* Working memory for value_canonical. A zeroed struct is ready. */
struct value_scratch {
    struct buffer respelled, canonical;
};

void value_scratch_free(struct value_scratch *scratch);

/* Makes *value canonical. It may then point into scratch, until that is next used. What does not parse
 * as the type stays text. Fails only past a limit. */
int value_canonical(const struct reading *reading, struct value *value, struct value_scratch *scratch,
                    struct error *err);

static inline bool value_equal(const struct value *a, const struct value *b)
{
    return a->kind == b->kind && a->size == b->size && (!a->size || memcmp(a->data, b->data, a->size) == 0);
}

static inline bool value_is_finite_number(const struct value *value)
{
    return value->kind == VALUE_NUMBER && number_is_finite(value->data, value->size);
}

/* A copy whose data ends in a NUL; that of NULL has no data. */
struct value value_copy(struct arena *arena, const struct value *value);
/* Text that is borrowed, or NULL for a null pointer. */
struct value value_of_text(const char *text);

/* Adds bytes that order canonical values as a person expects, none being a prefix of another. */
void value_order_key(const struct value *value, struct buffer *out);

const char *value_type_name(enum value_type type);
/* Takes the names above, and the usual SQL ones such as "integer" and "date". */
int value_type_parse(const char *name, enum value_type *type, struct error *err);

#endif
