#include "verifier/shadow/periods.h"

#include "verifier/sql/words.h"

#define QUARTER_STARTS (1U << 1 | 1U << 4 | 1U << 7 | 1U << 10)

struct moment {
    int64_t start;
    int months; /* that its spelling says it lasts */
    bool week;
    bool is_bare_number;
};

static int64_t digits_at(const char *data, size_t count)
{
    int64_t number = 0;
    for (size_t i = 0; i < count; i++) {
        if (!is_digit(data[i]))
            return -1;
        number = number * 10 + (data[i] - '0');
    }
    return number;
}

static bool start_on(int64_t year, int64_t month, int64_t day, int months, struct moment *out)
{
    struct date date = {(int)year, (int)month, (int)day};
    if (year < 1900 || !date_is_valid(date))
        return false;
    *out = (struct moment){date_to_days(date) * DAY, months};
    return true;
}

/* 2025, 202503, 20250304, 2025030410, or a count of seconds, milliseconds or microseconds since 1970. */
static bool read_digits(const char *data, size_t size, struct moment *out)
{
    int64_t number = size <= 16 ? digits_at(data, size) : -1;
    if (number < 0 || size < 4)
        return false;
    int64_t year = digits_at(data, 4);
    if (size == 4)
        return start_on(year, 1, 1, 12, out);
    if (size == 6)
        return start_on(year, number % 100, 1, 1, out);
    if (size == 8)
        return start_on(year, number / 100 % 100, number % 100, 0, out);
    if (size == 10 && year >= 2000 && number % 100 < 24 && read_digits(data, 8, out)) {
        out->start += number % 100 * HOUR;
        return true;
    }
    if (size == 9 || size == 10)
        *out = (struct moment){number * SECOND};
    else if (size == 13)
        *out = (struct moment){number * MILLISECOND};
    else if (size == 16)
        *out = (struct moment){number};
    else
        return false;
    return true;
}

static int weekday_of(int64_t days)
{
    return (int)((days % 7 + 10) % 7); /* Monday is 0 */
}

/* 2025-03, 2025/03, 2025-Q1 or 2025-W10. */
static bool read_named_period(const char *data, size_t size, struct moment *out)
{
    if (size < 6 || size > 8)
        return false;
    size_t at = data[4] == '-' || data[4] == '/' || data[4] == ' ' ? 5 : 4;
    char unit = to_lower(data[at]);
    at += unit == 'q' || unit == 'w';
    int64_t year = digits_at(data, 4), number = at > 4 ? digits_at(data + at, size - at) : -1;
    if (unit == 'q')
        return start_on(year, number * 3 - 2, 1, 3, out);
    if (unit != 'w')
        return start_on(year, number, 1, 1, out);
    if (number < 0 || number > 53 || !start_on(year, 1, 4, 0, out))
        return false;
    out->start += ((number - 1) * 7 - weekday_of(out->start / DAY)) * DAY;
    out->week = true;
    return true;
}

static bool read_moment(const struct value *value, struct moment *out)
{
    struct timestamp time;
    if (value->kind != VALUE_TIMESTAMP && value->kind != VALUE_TEXT && value->kind != VALUE_NUMBER)
        return false;
    if (read_digits(value->data, value->size, out)) {
        out->is_bare_number = true;
        return true;
    }
    if (!timestamp_parse(value->data, value->size, &time))
        return read_named_period(value->data, value->size, out);
    *out = (struct moment){timestamp_micros(&time) - time.offset * SECOND};
    return true;
}

/* A day that was cut in another zone starts some hours off midnight. */
static int64_t nearest_day(int64_t instant)
{
    return time_floor(instant + DAY / 2, DAY) / DAY;
}

void periods_note(struct periods *periods, const struct value *value)
{
    struct moment moment;
    if (periods->not_times || !read_moment(value, &moment)) {
        periods->not_times |= value->kind != VALUE_NULL && value->kind != VALUE_TIMESTAMP;
        return;
    }
    struct date date = date_from_days(nearest_day(moment.start));
    size_t digits = moment.is_bare_number ? value->size : 0;
    periods_merge(periods,
                  &(struct periods){.any = true,
                                    .fewest_digits = digits,
                                    .most_digits = digits,
                                    .within_minutes = moment.start % MINUTE != 0,
                                    .within_hours = moment.start % HOUR != 0,
                                    .hours = 1U << (moment.start - time_floor(moment.start, DAY)) / HOUR,
                                    .days = 1U << date.day,
                                    .months = 1U << date.month,
                                    .weekdays = 1U << weekday_of(nearest_day(moment.start)),
                                    .spelled_months = moment.months,
                                    .spelled_weeks = moment.week,
                                    .earliest = moment.start,
                                    .latest = moment.start});
}

void periods_merge(struct periods *into, const struct periods *from)
{
    if (from->any) {
        into->earliest = into->any ? MIN_OF(into->earliest, from->earliest) : from->earliest;
        into->latest = into->any ? MAX_OF(into->latest, from->latest) : from->latest;
    }
    into->any |= from->any;
    into->not_times |= from->not_times;
    if (from->fewest_digits && (!into->fewest_digits || from->fewest_digits < into->fewest_digits))
        into->fewest_digits = from->fewest_digits;
    into->most_digits = MAX_OF(into->most_digits, from->most_digits);
    into->within_minutes |= from->within_minutes;
    into->within_hours |= from->within_hours;
    into->hours |= from->hours;
    into->days |= from->days;
    into->months |= from->months;
    into->weekdays |= from->weekdays;
    into->spelled_months = MAX_OF(into->spelled_months, from->spelled_months);
    into->spelled_weeks |= from->spelled_weeks;
}

static bool numbers_are_times(const struct periods *periods)
{
    const size_t day_digits = strlen("20250304");
    int64_t range = periods->latest - periods->earliest;
    if (periods->is_named_as_time)
        return true;
    if (periods->fewest_digits < day_digits)
        return false;
    if (periods->is_event_time)
        return true;
    /* Numbers that merely count up would run into a day 32, and would not all fall on a minute. */
    return periods->most_digits == day_digits ? range > 31 * DAY
                                              : !periods->within_minutes && range > DAY / 2;
}

bool periods_are_times(const struct periods *periods)
{
    return periods->any && !periods->not_times && (!periods->most_digits || numbers_are_times(periods));
}

static bool is_unit_of_time(const char *word)
{
    static const char *const endings[] = {"year", "month", "date", "day"}, *const lookalikes[] = {
                                                                               "update", "idate", "mandate"};
    for (size_t i = 0; i < COUNT_OF(lookalikes); i++)
        if (text_ends(word, lookalikes[i]))
            return false;
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        if (text_ends(word, endings[i]))
            return true;
    return text_mentions(word, "yyyy") ||
           word_among(word, "yr fy ym ymd mon mth quarter qtr week wk dt ds hour time "
                            "timestamp datetime datekey dateid ts epoch unixtime period");
}

/* At what is no letter, and before a capital. */
static struct strings split_words(struct arena *arena, const char *name)
{
    struct strings words = {0};
    const char *start = name;
    for (const char *at = name; *at; at++) {
        bool capital_follows = to_lower(*at) == *at && to_lower(at[1]) != at[1];
        if (is_letter(*at) && (!is_letter(at[1]) || capital_follows))
            LIST_ADD(arena, &words, arena_copy(arena, start, (size_t)(at + 1 - start)));
        if (!is_letter(*at) || capital_follows)
            start = at + 1;
    }
    return words;
}

static bool words_tell_time(const char *const *words, size_t count)
{
    const char *last = words[count - 1];
    if (is_unit_of_time(last))
        return true;
    if (count == 1)
        return false;
    if (word_among(last, "id key sk no num number int start end utc local s ms us sec secs seconds millis"))
        return is_unit_of_time(words[count - 2]);
    bool is_as_date_sold = word_among(words[0], "year month date") && !word_among(last, "code");
    return is_as_date_sold || word_among(last, "at on");
}

bool periods_name_tells_time(const char *name)
{
    struct arena arena = {0};
    struct strings words = split_words(&arena, name);
    bool tells = words.count && words_tell_time(words.items, words.count);
    arena_free(&arena);
    return tells;
}

static int months_in_period(const struct periods *periods)
{
    int64_t range = periods->latest - periods->earliest;
    if (periods->spelled_months || periods->days != 1U << 1)
        return periods->spelled_months;
    if (periods->months == 1U << 1 && range >= 365 * DAY)
        return 12;
    return !(periods->months & ~QUARTER_STARTS) && range >= 180 * DAY ? 3 : 1;
}

bool periods_span(const struct periods *periods, bool partition, const struct value *value, int64_t *start,
                  int64_t *end)
{
    struct moment moment;
    if (!periods_are_times(periods) || !read_moment(value, &moment))
        return false;
    *start = *end = moment.start;
    /* Summer time gives the start of a day two different hours. */
    bool days =
        !periods->within_hours && (partition ? __builtin_popcount(periods->hours) <= 2 : periods->hours == 1);
    int months = 0;
    if (days)
        months = partition ? months_in_period(periods) : periods->spelled_months;
    bool weeks = periods->spelled_weeks || (partition && __builtin_popcount(periods->weekdays) == 1 &&
                                            periods->latest - periods->earliest >= 14 * DAY);
    if (months) {
        struct date date = date_from_days(nearest_day(moment.start));
        int month = date.month - 1 + months;
        *end += (date_to_days((struct date){date.year + month / 12, month % 12 + 1, 1}) -
                 nearest_day(moment.start)) *
                DAY;
    } else if (days) {
        *end += weeks ? 7 * DAY : DAY;
    } else if (partition && !periods->within_hours) {
        *end += HOUR;
    }
    return true;
}
