/* Choosing one comparison type for a pair of columns, and a spelling for each side. */
#include "verifier/diff/plan.h"

static enum value_type common_type(const struct column *a, const struct column *b)
{
    bool both_loose = a->typing == TYPING_LOOSE && b->typing == TYPING_LOOSE;
    if (a->type == b->type)
        return both_loose && (a->type == TYPE_AUTO || a->type == TYPE_BYTES) ? TYPE_STORED : a->type;
    if (a->type > b->type) {
        const struct column *swapped = a;
        a = b;
        b = swapped;
    }
    if (a->type == TYPE_AUTO)
        return b->type;
    /* Text that an engine insists on may hold 007, which is not the number 7. */
    if (a->type == TYPE_TEXT)
        return a->typing == TYPING_FIRM && b->type == TYPE_NUMBER ? TYPE_AUTO : b->type;
    return a->type == TYPE_NUMBER && b->type == TYPE_BOOLEAN ? TYPE_BOOLEAN : TYPE_AUTO;
}

static int choose_type(const struct column *pair[SIDES], const struct column_rules *asked,
                       enum value_type *type, struct error *err)
{
    const struct tolerance *tolerance = asked->tolerance;
    *type = common_type(pair[INCREMENTAL], pair[REBUILD]);
    if (asked->type && value_type_parse(asked->type, type, err) != 0)
        return -1;
    if (!tolerance)
        return 0;
    /* SQLite stores a time as text. */
    if (!asked->type && (*type == TYPE_TEXT || (*type == TYPE_STORED && tolerance->has_span)))
        *type = TYPE_AUTO;
    if (*type == TYPE_AUTO || *type == TYPE_STORED) /* the cells will tell */
        return 0;
    struct column_contents contents = {.numbers = *type == TYPE_NUMBER,
                                       .times = *type == TYPE_TIMESTAMP || *type == TYPE_TIME};
    return tolerance_check_fit(tolerance, contents, err);
}

static unsigned candidates(const struct column *column, enum value_type type)
{
    unsigned spellings = column->survey.spellings;
    if (type == TYPE_NUMBER)
        return spellings & SPELLINGS_OF_NUMBERS;
    if (type == TYPE_TIMESTAMP)
        return spellings & ~SPELLINGS_OF_NUMBERS;
    return type == TYPE_AUTO ? spellings : 0;
}

/* One side of one column of the result, while it is decided how its cells are read. */
struct side_typing {
    enum side side;
    const struct column *own, *other;
    const struct column_rules *asked;
    const struct diff_rules *rules;
    struct arena *arena;
    struct diff_result *result;
};

static int ambiguous(const struct side_typing *typing, struct error *err)
{
    const struct column_survey *survey = &typing->own->survey;
    bool number = survey->mark != MARK_SETTLED;
    const char *hint = number ? "Say which is the decimal mark: --decimal . or --decimal ,"
                              : "Say which: --date-format dmy or --date-format mdy.";
    const char *doubt = number ? "a decimal mark or a thousands separator" : "the day or the month first";
    error_set(err, hint, "%s side (%s): nothing in it settles whether \"%s\" has %s",
              side_names[typing->side], typing->result->labels[typing->side], survey->example, doubt);
    if (typing->rules->from_project)
        error_detail(err, "The project file's key for that is `%s`.", number ? "decimal" : "date_format");
    return READING_UNSETTLED;
}

static void take_spelling(struct reading *reading, unsigned kinds)
{
    reading->spelling.kind = kinds ? (enum spelling_kind)__builtin_ctz(kinds) : SPELLING_PLAIN;
}

/* One --decimal serves both sides, so it is not forced on a file when it can be meant for the other. */
static bool given_mark_applies(const struct side_typing *typing)
{
    const struct column_survey *own = &typing->own->survey, *other = &typing->other->survey;
    if (!typing->rules->decimal_mark)
        return false;
    if (own->is_mixed)
        return typing->other->type == TYPE_NUMBER ||
               (own->delimiter == ';' && typing->other->survey.has_numbers);
    if (own->mark == MARK_SETTLED)
        return false;
    if (typing->other->typing != TYPING_NONE)
        return true;
    if (own->mark != MARK_OPEN)
        return false;
    return own->has_comma || own->delimiter == ';' || !other->has_comma;
}

/* True if a thousands separator is as likely as a decimal mark, and it matters which. */
static bool mark_must_be_given(const struct side_typing *typing)
{
    const struct column_survey *own = &typing->own->survey, *other = &typing->other->survey;
    if (typing->other->is_integer)
        return true;
    if (typing->other->typing != TYPING_NONE)
        return own->delimiter == ';' && own->has_point;
    bool faces_whole_numbers = other->has_numbers && !other->has_point && !other->has_comma;
    return faces_whole_numbers && own->delimiter != ',';
}

/* Two files with one delimiter most likely come from one program. */
static bool follows_other_file(const struct side_typing *typing)
{
    const struct column_survey *own = &typing->own->survey, *other = &typing->other->survey;
    if (own->delimiter != other->delimiter ||
        __builtin_popcount(other->spellings & SPELLINGS_OF_NUMBERS) != 1)
        return false;
    if (other->mark != MARK_OPEN && other->spellings == SPELLING_BIT(SPELLING_DECIMAL_COMMA))
        return true;
    return (own->has_point && other->has_point) || (own->has_comma && other->has_comma);
}

/* Without something of that type opposite, comparing it as text is exact and needs no guess. */
static bool must_be_read(const struct side_typing *typing, enum value_type type)
{
    const struct column *other = typing->other;
    unsigned kinds = candidates(typing->own, type), opposite = candidates(other, type);
    if (type != TYPE_AUTO || typing->asked->tolerance || other->typing != TYPING_NONE)
        return true;
    if (opposite)
        return opposite != kinds;
    return kinds & SPELLINGS_OF_NUMBERS ? other->survey.has_numbers : other->survey.has_dates;
}

/* Chooses among the spellings that the survey left. */
static int settle(const struct side_typing *typing, struct reading *reading, struct error *err)
{
    const struct column_survey *own = &typing->own->survey;
    unsigned kinds = candidates(typing->own, reading->type),
             shared = kinds & candidates(typing->other, reading->type);
    bool needed = must_be_read(typing, reading->type);
    if (__builtin_popcount(kinds) <= 1) {
        if (own->expected || needed || typing->other->survey.expected)
            take_spelling(reading, kinds);
        return 0;
    }
    if (__builtin_popcount(shared) == 1) {
        take_spelling(reading, shared);
        reading->guessed = true;
        return 0;
    }
    return needed ? ambiguous(typing, err) : 0;
}

/* The same, for a column that may hold numbers whose decimal mark is in doubt. */
static int settle_mark(const struct side_typing *typing, struct reading *reading, struct error *err)
{
    const struct column_survey *own = &typing->own->survey;
    unsigned with_comma = SPELLING_BIT(SPELLING_DECIMAL_COMMA);
    unsigned with_point = own->spellings || own->is_mixed ? SPELLING_BIT(SPELLING_GROUPED) : 0;
    if (given_mark_applies(typing)) {
        take_spelling(reading, typing->rules->decimal_mark == ',' ? with_comma : with_point);
        return 0;
    }
    if (own->mark != MARK_OPEN)
        return settle(typing, reading, err);
    if (mark_must_be_given(typing))
        return ambiguous(typing, err);
    reading->guessed = own->by_custom;
    if (follows_other_file(typing) && typing->other->survey.spellings != own->spellings) {
        take_spelling(reading, typing->other->survey.spellings == with_comma ? with_comma : with_point);
        reading->guessed = true;
        return 0;
    }
    return settle(typing, reading, err);
}

static void warn_of_spelling(const struct side_typing *typing, const struct reading *reading)
{
    const struct column *own = typing->own;
    bool plain = reading->spelling.kind == SPELLING_PLAIN;
    if (own->survey.is_mixed)
        return;
    if (plain && (!reading->guessed || typing->other->survey.mark == MARK_OPEN))
        return;
    bool open_mark = reading->guessed && own->survey.mark == MARK_OPEN;
    const char *spelling = plain ? "numbers with a decimal point" : spelling_name(&reading->spelling);
    LIST_ADD(typing->arena, &typing->result->warnings,
             arena_printf(typing->arena, "%s: column %s is read as %s%s, such as \"%s\"",
                          typing->result->labels[typing->side], own->name, spelling,
                          open_mark ? " (a guess, which --decimal overrides)" : "", own->survey.example));
}

/* A format given for every column is not for those that plainly hold something else. */
static bool date_format_applies(const struct column *own, const struct spelling *given, enum value_type type)
{
    unsigned spellings = own->survey.spellings;
    if ((type != TYPE_AUTO && type != TYPE_TIMESTAMP) || (spellings & SPELLINGS_OF_NUMBERS) ||
        own->survey.mark != MARK_SETTLED)
        return false;
    return given->kind == SPELLING_PATTERN || !spellings || (spellings & SPELLING_BIT(given->kind));
}

static int choose_spelling(const struct side_typing *typing, struct reading *reading, struct error *err)
{
    const struct column *own = typing->own;
    const char *date_format = typing->asked->date_format;
    struct spelling given = {0};
    if (date_format && !spelling_from_date_format(date_format, &given))
        return FAIL(err,
                    "Give dmy, mdy, ymd, or a strptime pattern such as %d.%m.%y, with no %Z, no week, and %p "
                    "only beside %I.",
                    "\"%s\" is not a date format", date_format);
    if (own->typing == TYPING_FIRM)
        return 0;
    if (date_format && date_format_applies(own, &given, reading->type)) {
        reading->spelling = given;
        return 0;
    }
    bool numeric = reading->type == TYPE_AUTO || reading->type == TYPE_NUMBER;
    int status = numeric ? settle_mark(typing, reading, err) : settle(typing, reading, err);
    if (status == 0)
        warn_of_spelling(typing, reading);
    return status;
}

/* A stray cell keeps a file's column from having a spelling, and is a difference in any case. The cells
 * around it should still equal the same text in the other file. */
static void share_spelling(const struct column *pair[SIDES], enum side side, struct reading readings[SIDES])
{
    const struct column_survey *own = &pair[side]->survey, *other = &pair[!side]->survey;
    enum spelling_kind kind = readings[!side].spelling.kind;
    if (!own->is_mixed || other->is_mixed || readings[side].spelling.kind != SPELLING_PLAIN ||
        kind == SPELLING_PLAIN)
        return;
    if (kind == SPELLING_DECIMAL_COMMA && own->delimiter != other->delimiter)
        return;
    readings[side].spelling = readings[!side].spelling;
    readings[side].guessed = true;
}

/* A column of text, or a file, may hold codes. An expression such as strftime('%m') is more likely a number.
 */
static bool keeps_codes(const struct column *own, const struct column_rules *asked, enum value_type type)
{
    bool is_text = own->typing == TYPING_NONE || own->type == TYPE_TEXT;
    return type == TYPE_NUMBER && is_text && !asked->type && !asked->tolerance;
}

int plan_readings(const struct column *pair[SIDES], const struct column_rules *asked,
                  const struct diff_rules *rules, struct arena *arena, struct reading readings[SIDES],
                  struct diff_result *result, struct error *err)
{

    enum value_type type;
    if (choose_type(pair, asked, &type, err) != 0)
        return -1;
    for (enum side side = 0; side < SIDES; side++) {
        const struct column *own = pair[side];
        /* An engine with loose types hands over its floats in their shortest form already. */
        bool stored = own->float_bytes && own->typing == TYPING_FIRM;
        bool spelled = own->typing == TYPING_NONE || (own->typing == TYPING_LOOSE && own->type == TYPE_TEXT);
        bool numeric = type == TYPE_NUMBER || type == TYPE_AUTO;
        readings[side] = (struct reading){
            .type = type,
            .keeps_codes = keeps_codes(own, asked, type),
            .stored_float = numeric && stored,
            .bare_hex = type == TYPE_BYTES && own->typing == TYPING_NONE,
            .trim = rules->trim,
            .fold_case = rules->ignore_case,
            .empty_is_null = rules->empty_is_null,
        };
        if (numeric && stored)
            readings[side].float_bytes = own->float_bytes;
        else if (numeric && spelled)
            readings[side].float_bytes = pair[!side]->float_bytes;
        const struct side_typing typing = {side, own, pair[!side], asked, rules, arena, result};
        int status = choose_spelling(&typing, &readings[side], err);
        if (status != 0)
            return status;
    }
    share_spelling(pair, INCREMENTAL, readings);
    share_spelling(pair, REBUILD, readings);
    return 0;
}
