#include "common/values/datetime.h"

#include "common/base/text.h"

#include <inttypes.h>

#define DAY_SECONDS 86400
#define DAYS_IN_400_YEARS 146097
#define DAYS_FROM_YEAR_1_TO_1970 719162

static bool is_leap(int year)
{
    return year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
}

int date_month_length(int year, int month)
{
    static const unsigned char lengths[] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    return lengths[month - 1] + (month == 2 && is_leap(year));
}

bool date_is_valid(struct date date)
{
    return date.month >= 1 && date.month <= 12 && date.day >= 1 &&
           (date.day <= 28 || date.day <= date_month_length(date.year, date.month));
}

static int64_t days_before_year(int year)
{
    int64_t past = year - 1;
    return past * 365 + time_floor(past, 4) / 4 - time_floor(past, 100) / 100 + time_floor(past, 400) / 400 -
           DAYS_FROM_YEAR_1_TO_1970;
}

int64_t date_to_days(struct date date)
{
    static const short before_month[] = {0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334};
    return days_before_year(date.year) + before_month[date.month - 1] +
           (date.month > 2 && is_leap(date.year)) + date.day - 1;
}

/* Years are counted from March, so that a leap day comes last, and months follow one pattern of 153 days. */
struct date date_from_days(int64_t days)
{
    enum { DAYS_FROM_MARCH_OF_YEAR_0 = 719468, DAYS_IN_4_YEARS = 1461 };
    int64_t since_march = days + DAYS_FROM_MARCH_OF_YEAR_0;
    int64_t cycle_start = time_floor(since_march, DAYS_IN_400_YEARS);
    unsigned in_cycle = 4 * (unsigned)(since_march - cycle_start) + 3;
    unsigned in_century = in_cycle % DAYS_IN_400_YEARS | 3;
    unsigned year = in_cycle / DAYS_IN_400_YEARS * 100 + in_century / DAYS_IN_4_YEARS;
    unsigned in_year = 5 * (in_century % DAYS_IN_4_YEARS / 4) + 2;
    int month = (int)(in_year / 153) + 3;
    bool is_next_year = month > 12;
    return (struct date){(int)(cycle_start / DAYS_IN_400_YEARS * 400 + year) + is_next_year,
                         is_next_year ? month - 12 : month, (int)(in_year % 153 / 5) + 1};
}

/* The number that two digits spell, or a negative one. */
static inline int two_digits(const char *at)
{
    return is_digit(at[0]) && is_digit(at[1]) ? (at[0] - '0') * 10 + at[1] - '0' : -10000;
}

struct scanner {
    const char *at, *end;
};

static bool take(struct scanner *scanner, char c)
{
    bool found = scanner->at < scanner->end && *scanner->at == c;
    scanner->at += found;
    return found;
}

static bool take_two(struct scanner *scanner, int most, int *value)
{
    if (scanner->end - scanner->at < 2 || (*value = two_digits(scanner->at)) < 0 || *value > most)
        return false;
    scanner->at += 2;
    return true;
}

static bool take_date(struct scanner *scanner, struct date *date)
{
    int century, rest;
    if (!take_two(scanner, 99, &century) || !take_two(scanner, 99, &rest))
        return false;
    date->year = century * 100 + rest;
    /* The last hours of 9999 in UTC fall in 10000 further east. */
    if (date->year >= 1000 && scanner->at < scanner->end && is_digit(*scanner->at))
        date->year = date->year * 10 + *scanner->at++ - '0';
    return take(scanner, '-') && take_two(scanner, 12, &date->month) && take(scanner, '-') &&
           take_two(scanner, 31, &date->day);
}

static bool take_time(struct scanner *scanner, struct timestamp *out)
{
    int hour, minute, second = 0;
    if (!take_two(scanner, 23, &hour) || !take(scanner, ':') || !take_two(scanner, 59, &minute))
        return false;
    if (take(scanner, ':')) {
        if (!take_two(scanner, 59, &second))
            return false;
        if (take(scanner, '.')) {
            out->fraction = scanner->at;
            while (scanner->at < scanner->end && is_digit(*scanner->at))
                scanner->at++;
            if (!(out->fraction_size = (size_t)(scanner->at - out->fraction)))
                return false;
        }
    }
    out->seconds += hour * 3600 + minute * 60 + second;
    return true;
}

static bool take_zone(struct scanner *scanner, struct timestamp *out)
{
    out->zone = scanner->at;
    take(scanner, ' ');
    size_t size = (size_t)(scanner->end - scanner->at);
    if (text_is_word(scanner->at, size, "Z") || text_is_word(scanner->at, size, "UTC") ||
        text_is_word(scanner->at, size, "GMT"))
        return true;
    int sign = take(scanner, '-') ? -1 : take(scanner, '+'), part;
    if (!sign || !take_two(scanner, 23, &part))
        return false;
    out->offset = sign * part * 3600;
    for (int unit = 60; unit && scanner->at < scanner->end; unit /= 60) {
        take(scanner, ':');
        if (!take_two(scanner, 59, &part))
            return false;
        out->offset += sign * part * unit;
    }
    return scanner->at == scanner->end;
}

bool timestamp_parse(const char *data, size_t size, struct timestamp *out)
{
    *out = (struct timestamp){0};
    bool before_christ = size > 3 && memcmp(data + size - 3, " BC", 3) == 0;
    struct scanner scanner = {data, data + size - (before_christ ? 3 : 0)};
    struct date date;
    if (!take_date(&scanner, &date) || date.year == 0)
        return false;
    date.year = before_christ ? 1 - date.year : date.year;
    if (!date_is_valid(date))
        return false;
    out->seconds = date_to_days(date) * DAY_SECONDS;
    if (scanner.at == scanner.end)
        return true;
    out->separator = *scanner.at++;
    if ((out->separator != ' ' && out->separator != 'T') || !take_time(&scanner, out))
        return false;
    return scanner.at == scanner.end || take_zone(&scanner, out);
}

int64_t timestamp_micros(const struct timestamp *timestamp)
{
    int64_t micros = timestamp->seconds;
    for (size_t i = 0; i < 6; i++)
        micros = micros * 10 + (i < timestamp->fraction_size ? timestamp->fraction[i] - '0' : 0);
    return micros;
}

size_t timestamp_canonical_prefix(const char *data, size_t size)
{
    if ((size != 10 && size != 19) || data[4] != '-' || data[7] != '-')
        return 0;
    struct date date = {two_digits(data) * 100 + two_digits(data + 2), two_digits(data + 5),
                        two_digits(data + 8)};
    if (date.year < 1 || !date_is_valid(date))
        return 0;
    if (size == 10)
        return size;
    unsigned hour = (unsigned)two_digits(data + 11), minute = (unsigned)two_digits(data + 14),
             second = (unsigned)two_digits(data + 17);
    if (data[10] != ' ' || data[13] != ':' || data[16] != ':' || hour > 23 || minute > 59 || second > 59)
        return 0;
    return hour | minute | second ? size : 10;
}

static void add_two(struct buffer *out, char before, int value)
{
    char *room = buffer_room(out, 3);
    if (before)
        *room++ = before;
    *room++ = (char)('0' + value / 10);
    *room++ = (char)('0' + value % 10);
    out->size = (size_t)(room - out->data);
}

static void add_date(struct buffer *out, struct date date)
{
    int year = date.year < 1 ? 1 - date.year : date.year;
    if (year > 9999)
        buffer_printf(out, "%d", year / 10000);
    add_two(out, 0, year / 100 % 100);
    add_two(out, 0, year % 100);
    add_two(out, '-', date.month);
    add_two(out, '-', date.day);
}

static void add_time(struct buffer *out, char before, int seconds, const char *fraction, size_t fraction_size)
{
    add_two(out, before, seconds / 3600);
    add_two(out, ':', seconds / 60 % 60);
    add_two(out, ':', seconds % 60);
    if (fraction_size) {
        buffer_add_char(out, '.');
        buffer_add(out, fraction, fraction_size);
    }
}

static size_t significant_fraction(const struct timestamp *timestamp)
{
    size_t size = timestamp->fraction_size;
    while (size && timestamp->fraction[size - 1] == '0')
        size--;
    return size;
}

bool timestamp_canonical(const char *data, size_t size, struct buffer *out)
{
    struct timestamp timestamp;
    if (!timestamp_parse(data, size, &timestamp))
        return false;
    int64_t utc = timestamp.seconds - timestamp.offset, midnight = time_floor(utc, DAY_SECONDS);
    struct date date = date_from_days(midnight / DAY_SECONDS);
    size_t fraction_size = significant_fraction(&timestamp);
    add_date(out, date);
    if (utc != midnight || fraction_size)
        add_time(out, ' ', (int)(utc - midnight), timestamp.fraction, fraction_size);
    if (date.year < 1)
        buffer_add_text(out, " BC");
    return true;
}

bool time_parse(const char *data, size_t size, struct timestamp *out)
{
    struct scanner scanner = {data, data + size};
    *out = (struct timestamp){0};
    return take_time(&scanner, out) && scanner.at == scanner.end;
}

bool time_canonical(const char *data, size_t size, struct buffer *out)
{
    struct timestamp time;
    if (!time_parse(data, size, &time))
        return false;
    add_time(out, 0, (int)time.seconds, time.fraction, significant_fraction(&time));
    return true;
}

const char *date_text(struct arena *arena, int64_t micros)
{
    struct buffer text = {0};
    add_date(&text, date_from_days(time_floor(micros, DAY) / DAY));
    return arena_take(arena, &text);
}

const char *timestamp_text(struct arena *arena, int64_t micros, char separator, size_t fraction_digits)
{
    struct buffer text = {0};
    int64_t of_day = micros - time_floor(micros, DAY);
    const char *fraction = arena_printf(arena, "%06" PRId64 "000", of_day % SECOND);
    buffer_add_text(&text, date_text(arena, micros));
    add_time(&text, separator, (int)(of_day / SECOND), fraction, MIN_OF(fraction_digits, 9));
    return arena_take(arena, &text);
}

bool instant_parse(const char *text, int64_t *micros)
{
    struct timestamp time;
    if (!text || !timestamp_parse(text, strlen(text), &time))
        return false;
    *micros = timestamp_micros(&time) - time.offset * SECOND;
    return true;
}

const char *instant_text(struct arena *arena, int64_t micros)
{
    return arena_printf(arena, "%sZ", timestamp_text(arena, micros, 'T', micros % SECOND ? 6 : 0));
}

const char *instant_words(struct arena *arena, int64_t micros)
{
    return arena_printf(arena, "%s UTC", timestamp_text(arena, micros, ' ', 0));
}
