#include "common/values/spelling.h"

#include "common/base/text.h"
#include "common/values/datetime.h"

#include <time.h>

/* The length of the thousands separator at `at`, or 0. */
static size_t group_mark(const char *at, const char *end, char mark)
{
    static const char *const others[] = {" ", "'", "\xc2\xa0", "\xe2\x80\xaf", "\xe2\x80\x99"};
    if (at == end || *at == mark)
        return at < end;
    if (*at == '.' || *at == ',')
        return 0;
    for (size_t i = 0; i < COUNT_OF(others); i++)
        if ((size_t)(end - at) >= strlen(others[i]) && memcmp(at, others[i], strlen(others[i])) == 0)
            return strlen(others[i]);
    return 0;
}

static size_t copy_digits(const char **at, const char *end, struct buffer *out)
{
    size_t count = 0;
    for (; *at < end && is_digit(**at); count++)
        buffer_add_char(out, *(*at)++);
    return count;
}

/* Narrows the text to leave out -7, 7-, (7) or a typographic minus, and returns true if it had one. */
static bool take_minus(const char **at, const char **end)
{
    static const char typographic[] = "\xe2\x88\x92";
    size_t size = (size_t)(*end - *at);
    if (size < 2)
        return false;
    bool brackets = **at == '(' && (*end)[-1] == ')';
    size_t before = **at == '-' || brackets;
    if (size > 3 && memcmp(*at, typographic, 3) == 0)
        before = 3;
    bool after = brackets || (!before && (*end)[-1] == '-');
    *at += before;
    *end -= after;
    return before || after;
}

static bool read_number(const char *at, const char *end, char group, char point, struct buffer *out)
{
    if (take_minus(&at, &end))
        buffer_add_char(out, '-');
    bool zero = at < end && *at == '0';
    size_t leading = copy_digits(&at, end, out);
    if (!leading || (zero && leading > 1))
        return false;
    for (size_t mark; (mark = group_mark(at, end, group));) {
        at += mark;
        if (zero || leading > 3 || copy_digits(&at, end, out) != 3)
            return false;
    }
    if (at < end && *at == point) {
        at++;
        buffer_add_char(out, '.');
        if (!copy_digits(&at, end, out))
            return false;
    }
    if (end - at > 2 && to_lower(*at) == 'e' && (at[1] == '-' || at[1] == '+')) {
        buffer_add(out, at, 2);
        at += 2;
        return copy_digits(&at, end, out) && at == end;
    }
    return at == end;
}

static bool take_number(const char **at, const char *end, size_t least, size_t most, int *value)
{
    size_t count = 0;
    for (*value = 0; *at < end && is_digit(**at) && count < most; count++)
        *value = *value * 10 + *(*at)++ - '0';
    return count >= least && !(*at < end && is_digit(**at));
}

static bool take_month_name(const char **at, const char *end, int *month)
{
    static const char *const names[] = {"january",   "february", "march",    "april",
                                        "may",       "june",     "july",     "august",
                                        "september", "october",  "november", "december"};
    size_t size = 0;
    while (*at + size < end && is_letter((*at)[size]))
        size++;
    for (int i = 0; i < 12; i++) {
        if ((size == 3 || size == strlen(names[i])) && strncasecmp(*at, names[i], size) == 0) {
            *month = i + 1;
            *at += size;
            return true;
        }
    }
    return false;
}

static bool take_any(const char **at, const char *end, const char *marks)
{
    const char *start = *at;
    while (*at < end && **at && strchr(marks, **at))
        ++*at;
    return *at > start;
}

static bool take_named_date(const char **at, const char *end, struct date *date)
{
    bool day_first = take_number(at, end, 1, 2, &date->day);
    if (day_first && !take_any(at, end, " -."))
        return false;
    if (!take_month_name(at, end, &date->month) || !take_any(at, end, " -.,"))
        return false;
    if (!day_first && !(take_number(at, end, 1, 2, &date->day) && take_any(at, end, " ,")))
        return false;
    return take_number(at, end, 4, 4, &date->year);
}

static bool take_numeric_date(const char **at, const char *end, enum spelling_kind kind, struct date *date)
{
    int *const orders[][3] = {{&date->day, &date->month, &date->year},
                              {&date->month, &date->day, &date->year},
                              {&date->year, &date->month, &date->day}};
    int *const *order = orders[kind - SPELLING_DAY_FIRST];
    char mark = 0;
    for (size_t i = 0; i < 3; i++) {
        if (i) {
            if (*at == end || !**at || !strchr("./-", **at) || (mark && **at != mark))
                return false;
            mark = *(*at)++;
        }
        bool is_year = order[i] == &date->year;
        if (!(is_year ? take_number(at, end, 4, 4, order[i]) : take_number(at, end, 1, 2, order[i])))
            return false;
    }
    return true;
}

/* A survey reads every date of a file, and printf would take most of its time. */
static void add_padded(struct buffer *out, const char *before, int value, size_t digits)
{
    buffer_add_text(out, before);
    char *room = buffer_room(out, digits);
    for (size_t i = digits; i--; value /= 10)
        room[i] = (char)('0' + value % 10);
    out->size += digits;
}

/* Adds " 14:05:00" for " 2:05 PM". A fraction or a zone is passed on as it is. */
static bool read_time(const char *at, const char *end, struct buffer *out)
{
    int hour;
    if (!take_any(&at, end, " ,T") || !take_number(&at, end, 1, 2, &hour) || at == end || *at != ':')
        return false;
    bool am = end - at > 2 && text_is_word(end - 2, 2, "am"),
         pm = end - at > 2 && text_is_word(end - 2, 2, "pm");
    if (am || pm) {
        if (hour < 1 || hour > 12)
            return false;
        hour = hour % 12 + (pm ? 12 : 0);
        end -= end[-3] == ' ' ? 3 : 2;
    }
    add_padded(out, " ", hour, 2);
    buffer_add(out, at, (size_t)(end - at));
    return true;
}

static bool read_date(const char *at, const char *end, enum spelling_kind kind, struct buffer *out)
{
    struct date date = {0};
    if (!(kind == SPELLING_NAMED_MONTH ? take_named_date(&at, end, &date)
                                       : take_numeric_date(&at, end, kind, &date)))
        return false;
    add_padded(out, "", date.year, 4);
    add_padded(out, "-", date.month, 2);
    add_padded(out, "-", date.day, 2);
    return at == end || read_time(at, end, out);
}

static bool read_pattern(const char *data, size_t size, const char *pattern, struct buffer *out)
{
    char text[128];
    struct tm parts = {.tm_mday = 1};
    if (size >= sizeof text)
        return false;
    memcpy(text, data, size);
    text[size] = '\0';
    if (strptime(text, pattern, &parts) != text + size)
        return false;
    long offset = parts.tm_gmtoff < 0 ? -parts.tm_gmtoff : parts.tm_gmtoff;
    buffer_printf(out, "%04d-%02d-%02d %02d:%02d:%02d%c%02ld:%02ld", parts.tm_year + 1900, parts.tm_mon + 1,
                  parts.tm_mday, parts.tm_hour, parts.tm_min, parts.tm_sec, parts.tm_gmtoff < 0 ? '-' : '+',
                  offset / 3600, offset / 60 % 60);
    return true;
}

static bool respell(const struct spelling *spelling, const char *data, size_t size, struct buffer *out)
{
    switch (spelling->kind) {
    case SPELLING_PLAIN:
        return false;
    case SPELLING_GROUPED:
        return read_number(data, data + size, ',', '.', out);
    case SPELLING_DECIMAL_COMMA:
        return read_number(data, data + size, '.', ',', out);
    case SPELLING_PATTERN:
        return read_pattern(data, size, spelling->pattern, out);
    default:
        return read_date(data, data + size, spelling->kind, out);
    }
}

bool spelling_read(const struct spelling *spelling, const char *data, size_t size, struct buffer *out)
{
    size_t start = out->size;
    struct timestamp timestamp;
    bool is_number = SPELLING_BIT(spelling->kind) & SPELLINGS_OF_NUMBERS;
    if (respell(spelling, data, size, out) &&
        (is_number || timestamp_parse(out->data + start, out->size - start, &timestamp)))
        return true;
    out->size = start;
    return false;
}

const char *spelling_name(const struct spelling *spelling)
{
    static const char *const names[] = {
        [SPELLING_PLAIN] = "plain values",
        [SPELLING_GROUPED] = "numbers with thousands separators or a minus of another kind",
        [SPELLING_DECIMAL_COMMA] = "numbers with a decimal comma",
        [SPELLING_DAY_FIRST] = "dates with the day first",
        [SPELLING_MONTH_FIRST] = "dates with the month first",
        [SPELLING_YEAR_FIRST] = "dates with the year first",
        [SPELLING_NAMED_MONTH] = "dates with the month by name",
        [SPELLING_PATTERN] = "dates in the format given",
    };
    return names[spelling->kind];
}

/* strptime reads some fields and then drops them, so that different times would come out the same. */
static bool drops_a_field(const char *pattern)
{
    bool half_day = false, twelve_hours = false;
    for (const char *at = pattern; (at = strchr(at, '%')); at++) {
        at += 1 + strspn(at + 1, "_-^#0123456789EO");
        if (!*at || strchr("ZGgVUW", *at))
            return true;
        half_day |= *at == 'p';
        twelve_hours |= *at == 'I' || *at == 'l';
    }
    return half_day && !twelve_hours;
}

bool spelling_from_date_format(const char *format, struct spelling *out)
{
    static const char *const orders[] = {"dmy", "mdy", "ymd", NULL};
    char letters[8] = "";
    size_t count = 0;
    /* The usual patterns are read by order, which also takes a time after the date. */
    bool by_order = !strchr(format, '%') || (strlen(format) == strlen("%d.%m.%Y") && strchr(format, 'Y') &&
                                             strchr("./-", format[2]) && format[5] == format[2]);
    for (const char *at = format; by_order && *at && *at != ' ' && count + 1 < sizeof letters; at++)
        if (is_letter(*at) && (!count || letters[count - 1] != to_lower(*at)))
            letters[count++] = to_lower(*at);
    size_t order = text_index(orders, letters);
    if (order != NOT_FOUND)
        *out = (struct spelling){.kind = (enum spelling_kind)(SPELLING_DAY_FIRST + order)};
    else
        *out = (struct spelling){.kind = SPELLING_PATTERN, .pattern = format};
    return order != NOT_FOUND || (strchr(format, '%') && !drops_a_field(format));
}
