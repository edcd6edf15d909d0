#include "verifier/test/model/times.h"

#include <inttypes.h>
#include <stdlib.h>

/* Keeps every time, and any sum of two, within 64 bits. */
#define FARTHEST ((int64_t)1 << 60)

const char *const landmark_names[] = {"any",        "next",      "day_end",     "midnight",  "evening",
                                      "night",      "month_end", "month_start", "half_year", "year_end",
                                      "year_start", "today",     "tomorrow",    "horizon",   NULL};

static struct date compact_date(int64_t number)
{
    return (struct date){(int)(number / 10000 % 10000), (int)(number / 100 % 100), (int)(number % 100)};
}

/* Of the seed's value, or else a guess from the column's size. */
static size_t count_digits(const struct value *example, const struct table_column *column)
{
    if (example)
        return strspn(example->data, "0123456789");
    return column->whole_digits && column->whole_digits < 9 ? 1 : 10;
}

static int64_t epoch_unit_for(size_t digits)
{
    if (digits < 12)
        return SECOND;
    return digits < 15 ? MILLISECOND : 1;
}

static void learn_number_style(struct time_style *style, const struct value *example,
                               const struct table_column *column)
{
    size_t digits = count_digits(example, column);
    if (example && digits == 8 && strchr("12", *example->data) &&
        date_is_valid(compact_date(strtoll(example->data, NULL, 10))))
        *style = (struct time_style){.form = TIME_COMPACT, .unit = DAY};
    else if (digits < 7)
        *style = (struct time_style){.form = TIME_COUNTER, .unit = DAY, .epoch_unit = DAY};
    else
        *style = (struct time_style){.form = TIME_EPOCH,
                                     .unit = SECOND,
                                     .epoch_unit = epoch_unit_for(digits),
                                     .nanoseconds = digits >= 18};
}

void time_learn_style(struct field *field, const struct value *example, bool is_surely_time,
                      const char *session_zone)
{
    const struct table_column *column = field->column;
    struct time_style *style = &field->time;
    bool holds_time = !column->date_only && (field->type != TYPE_TEXT || !column->length ||
                                             column->length >= strlen("2025-03-04 10:30:00"));
    struct timestamp parsed = {.separator = holds_time ? ' ' : 0};
    bool is_number =
        example ? example->kind == VALUE_NUMBER || number_canonical_prefix(example->data, example->size)
                : field->type == TYPE_NUMBER;
    if (is_number) {
        if (is_surely_time)
            learn_number_style(style, example, column);
        return;
    }
    if (example ? !timestamp_parse(example->data, example->size, &parsed)
                : field->type != TYPE_TIMESTAMP && !is_surely_time)
        return;
    *style = (struct time_style){.form = TIME_ISO,
                                 .separator = parsed.separator,
                                 .fraction_digits = parsed.fraction_size,
                                 .zone = parsed.zone,
                                 .offset = parsed.offset * SECOND};
    /* An engine with a real timestamp type takes times of day, whatever the seed happens to show. */
    if (!style->separator && field->type == TYPE_TIMESTAMP && !column->date_only &&
        column->scale != SCALE_FREE)
        style->separator = ' ';
    if (column->zoned) {
        style->session_zone = session_zone;
        style->zone = style->zone ? style->zone : "+00";
    }
    style->unit = style->separator && !(column->date_only && column->scale != SCALE_FREE) ? SECOND : DAY;
}

bool time_read(const struct time_style *style, const struct value *value, int64_t *time)
{
    struct timestamp parsed;
    if (value->kind == VALUE_NULL || style->form == NOT_A_TIME)
        return false;
    if (style->form == TIME_ISO) {
        if (!timestamp_parse(value->data, value->size, &parsed))
            return false;
        *time = timestamp_micros(&parsed);
        if (parsed.zone && style->zone)
            *time += style->offset - parsed.offset * SECOND;
        else if (style->session_zone)
            *time += style->offset - clock_zone_offset(style->session_zone,
                                                       *time - clock_zone_offset(style->session_zone, *time));
        return true;
    }
    int64_t number = strtoll(value->data, NULL, 10);
    if (!number_canonical_prefix(value->data, value->size) || number == INT64_MAX || number == INT64_MIN)
        return false;
    number /= style->nanoseconds ? 1000 : 1;
    if (style->form != TIME_COMPACT)
        return !__builtin_mul_overflow(number, style->epoch_unit, time) && -FARTHEST < *time &&
               *time < FARTHEST;
    struct date date = compact_date(number);
    if (!date_is_valid(date))
        return false;
    *time = date_to_days(date) * DAY;
    return true;
}

struct value time_spell(struct arena *arena, const struct time_style *style, int64_t time)
{
    if (style->form == TIME_ISO && !style->separator)
        return value_of_text(date_text(arena, time));
    if (style->form == TIME_ISO) {
        const char *text = timestamp_text(arena, time, style->separator, style->fraction_digits);
        return value_of_text(arena_printf(arena, "%s%s", text, style->zone ? style->zone : ""));
    }
    struct date date = date_from_days(time_floor(time, DAY) / DAY);
    int64_t number = style->form == TIME_COMPACT ? date.year * 10000 + date.month * 100 + date.day
                                                 : time / style->epoch_unit;
    struct value value = value_of_text(
        arena_printf(arena, "%" PRId64 "%s", number, style->nanoseconds && number ? "000" : ""));
    value.kind = VALUE_NUMBER;
    return value;
}

static bool is_instant(const struct time_style *style)
{
    return style->zone || style->form == TIME_EPOCH;
}

static int64_t to_local(const struct model *model, const struct time_style *style, int64_t time)
{
    return is_instant(style)
               ? time - style->offset + clock_zone_offset(model->project->timezone, time - style->offset)
               : time;
}

int64_t time_local_day(const struct model *model, const struct time_style *style, int64_t time)
{
    return time_floor(to_local(model, style, time), DAY);
}

int64_t time_from_local(const struct model *model, const struct time_style *style, int64_t local)
{
    const char *zone = model->project->timezone;
    return is_instant(style) ? clock_from_local(zone, local) + style->offset : local;
}

int64_t time_add_months(int64_t time, int months)
{
    int64_t midnight = time_floor(time, DAY);
    struct date date = date_from_days(midnight / DAY);
    int month = date.year * 12 + date.month - 1 + months;
    struct date moved = {month / 12, month % 12 + 1, date.day};
    moved.day = MIN_OF(moved.day, date_month_length(moved.year, moved.month));
    return date_to_days(moved) * DAY + (time - midnight);
}

int64_t time_month_start(int64_t time)
{
    int64_t midnight = time_floor(time, DAY);
    return midnight - (date_from_days(midnight / DAY).day - 1) * DAY;
}

static int64_t next_year_start(int64_t time)
{
    return time_add_months(time_month_start(time), 13 - date_from_days(time_floor(time, DAY) / DAY).month);
}

static int64_t next_time_of_day(int64_t after, int64_t of_day)
{
    int64_t time = time_floor(after, DAY) + of_day;
    return time > after ? time : time + DAY;
}

int64_t time_local_landmark(struct calendar calendar, int64_t after, int64_t unit, enum landmark landmark)
{
    switch (landmark) {
    case LANDMARK_DAY_END:
        return next_time_of_day(after, DAY - unit);
    case LANDMARK_MIDNIGHT:
        return next_time_of_day(after, 0);
    case LANDMARK_EVENING:
        return next_time_of_day(after, DAY - 30 * MINUTE);
    case LANDMARK_NIGHT:
        return next_time_of_day(after, 30 * MINUTE);
    case LANDMARK_MONTH_END:
        return time_add_months(time_month_start(after + unit), 1) - unit;
    case LANDMARK_MONTH_START:
        return time_add_months(time_month_start(after), 1);
    case LANDMARK_HALF_YEAR:
        return time_add_months(after, 6);
    case LANDMARK_YEAR_END:
        return next_year_start(after + unit) - unit;
    case LANDMARK_YEAR_START:
        return next_year_start(after);
    case LANDMARK_TODAY:
        return calendar.today;
    case LANDMARK_TOMORROW:
        return calendar.today + DAY;
    case LANDMARK_HORIZON:
        return calendar.today + time_floor(calendar.model->longest_span, DAY) + 2 * DAY;
    default:
        return after + unit;
    }
}

/* A span that the SQL mentions, or one unit to either side of it. */
static int64_t mentioned_span(const struct model *model, const struct time_style *style,
                              struct random *random)
{
    static const int sides[] = {0, 0, -1, 1};
    return model->hints.spans.items[random_below(random, model->hints.spans.count)] +
           RANDOM_OF(random, sides) * style->unit;
}

int64_t time_after(struct calendar calendar, const struct time_style *style, int64_t after,
                   enum landmark landmark, struct random *random)
{
    static const enum landmark edges[] = {
        LANDMARK_DAY_END, LANDMARK_DAY_END, LANDMARK_MIDNIGHT,  LANDMARK_MIDNIGHT,    LANDMARK_MIDNIGHT,
        LANDMARK_EVENING, LANDMARK_NIGHT,   LANDMARK_MONTH_END, LANDMARK_MONTH_START, LANDMARK_TODAY};
    static const int64_t gaps[] = {SECOND,   SECOND, MINUTE, 10 * MINUTE, HOUR,
                                   5 * HOUR, DAY,    DAY,    2 * DAY,     9 * DAY};
    const struct model *model = calendar.model;
    int64_t time;
    if (landmark == LANDMARK_ANY && random_percent(random, 25))
        landmark = RANDOM_OF(random, edges);
    if (landmark != LANDMARK_ANY && style->form != TIME_COUNTER)
        time = time_from_local(
            model, style,
            time_local_landmark(calendar, to_local(model, style, after), style->unit, landmark));
    else
        time = after + (model->hints.spans.count && random_percent(random, 35)
                            ? mentioned_span(model, style, random)
                            : RANDOM_OF(random, gaps));
    return time_floor(MAX_OF(time, after + style->unit), style->unit);
}

int64_t time_distance(const struct model *model, const struct time_style *style, int64_t limit,
                      struct random *random)
{
    static const int64_t distances[] = {SECOND,  10 * MINUTE, 3 * HOUR, DAY,      DAY,      2 * DAY,
                                        4 * DAY, 8 * DAY,     31 * DAY, 31 * DAY, 366 * DAY};
    int64_t distance = model->hints.spans.count && random_percent(random, 25)
                           ? mentioned_span(model, style, random)
                           : RANDOM_OF(random, distances);
    distance = MAX_OF(time_floor(distance, style->unit), style->unit);
    return limit != UNBOUNDED && distance > limit ? time_floor(limit, style->unit) : distance;
}
