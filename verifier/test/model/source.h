/* A source as its sender sees it: the project's declaration, joined with the sandbox's catalog and the seed.
 * A row is an array of values, one for each field, and is never changed once made. */
#ifndef LOCKSTEP_TEST_MODEL_SOURCE_H
#define LOCKSTEP_TEST_MODEL_SOURCE_H

#include "connectors/catalog.h"
#include "verifier/project/project.h"

#define NO_TIME INT64_MIN
#define VALUE_UNSET ((struct value){.unset = true})

enum field_use {
    FIELD_DATA,
    FIELD_DEFAULT, /* left to its default, unless a scenario sets it */
    FIELD_STAMP,   /* has a role that the sender fills */
    FIELD_ENGINE,  /* identity or generated: never written */
};

enum time_form {
    NOT_A_TIME,
    TIME_ISO,
    TIME_EPOCH,
    TIME_COMPACT, /* 20250304 */
    TIME_COUNTER, /* one a day */
};

/* How a field spells times. They are handled as microseconds on the field's own clock. */
struct time_style {
    enum time_form form;
    int64_t unit; /* the smallest step that is made */
    int64_t epoch_unit;
    bool nanoseconds; /* three more digits follow the microseconds */
    char separator;   /* 0 for a bare date */
    size_t fraction_digits;
    const char *zone; /* as written after each time, or NULL */
    int64_t offset;
    const char *session_zone; /* of a time written without one, in a column of instants */
};

struct values {
    LIST_FIELDS(struct value);
};

struct field_place {
    size_t source, field;
};

struct field {
    const char *name;
    const struct table_column *column;
    enum field_use use;
    enum value_type type;
    bool is_key, is_unique, is_link;
    bool is_referred; /* by a link, so its values must be known */
    bool grouping;    /* changing it moves the row to another group or period */
    struct time_style time;
    struct values pool;
    size_t seen;        /* the pool's first values are from the seed or the SQL; the rest are made up */
    size_t edge_values; /* and this many of its last are from edge_values_of */
    /* Numbers, times 10 to the scale. */
    int scale;
    int64_t step, least, most;
    struct {
        LIST_FIELDS(int64_t);
    } thresholds; /* numbers in the SQL that it, or a sum of it, may be held against */
    struct {
        LIST_FIELDS(struct field_place);
    } joined_to;    /* fields that the SQL may join it to, though no reference says so */
    char delimiter; /* between the items of a list, or 0 */
};

/* False too for numbers that are too large to do sums with. */
static inline bool field_is_number(const struct field *field)
{
    return field->step != 0;
}

/* The fields that a change of some kind may set. */
enum field_set {
    FIELDS_ANY,
    FIELDS_VALUE,
    FIELDS_GROUPING,
    FIELDS_NULLABLE,
    FIELDS_CHOICE,       /* with few values, each of which may matter */
    FIELDS_DATE,         /* other than the event time */
    FIELDS_NULLABLE_KEY, /* a key that is NULL as a whole names nothing, so only parts of a longer one */
};

struct row_list {
    LIST_FIELDS(const struct value *);
};

/* Fields that refer to a row of another source, or of a table that never changes. */
struct link {
    struct indexes fields;
    const struct source *parent;
    struct indexes parent_fields;
    struct row_list choices; /* without a parent: a value for each of `fields` */
    bool enforced;
};

struct source {
    const struct source_spec *spec;
    size_t index;
    struct table table;
    struct field *fields;
    size_t width;
    struct indexes key; /* with none declared, every data field */
    bool keyless;
    size_t roles[ROLES]; /* or NOT_FOUND */
    struct {
        LIST_FIELDS(struct link);
    } links;
    struct row_list seed;
    int64_t seed_newest;  /* event time, or NO_TIME */
    int64_t present;      /* as the clock starts, a later event time is in the future */
    bool on_calendar;     /* its event times are those of the sandbox's clock */
    hazard_set delivered; /* what its delivery can express */
    hazard_set allowed;   /* of those, what its sender does */
};

static inline bool source_has(const struct source *source, enum role role)
{
    return source->roles[role] != NOT_FOUND;
}

static inline const struct time_style *source_time_style(const struct source *source)
{
    return &source->fields[source->roles[ROLE_EVENT_TIME]].time;
}

/* NOT_FOUND if there is none of that name. */
size_t source_find_field(const struct source *source, const char *name);
/* The same, but fails naming the nearest. */
int source_require_field(const struct source *source, const char *name, size_t *out, struct error *err);
bool source_field_is_in(const struct source *source, size_t index, enum field_set set);
size_t source_count_fields(const struct source *source, enum field_set set);

enum link_kind { LINK_ANY, LINK_UNENFORCED };
/* A link to a source, taking them in turn; or NULL. */
const struct link *source_parent_link(const struct source *source, size_t turn, enum link_kind kind);

hazard_set source_delivered_hazards(const struct source *source);
/* Why the source's columns leave no room for the hazard, or NULL if they do. */
const char *source_obstacle(const struct source *source, enum hazard hazard);

#endif
