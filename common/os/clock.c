#include "common/os/clock.h"

#include "common/base/memory.h"
#include "common/base/text.h"

#include <stdio.h>
#include <sys/stat.h>
#include <time.h>

static int64_t read_clock(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * SECOND + now.tv_nsec / 1000;
}

int64_t clock_now(void)
{
    return read_clock(CLOCK_REALTIME);
}

int64_t clock_elapsed(void)
{
    return read_clock(CLOCK_MONOTONIC);
}

void clock_sleep(int64_t micros)
{
    struct timespec span = {.tv_sec = micros / SECOND, .tv_nsec = micros % SECOND * 1000};
    nanosleep(&span, NULL);
}

void clock_await_new_file_time(void)
{
    int64_t now = clock_now();
    while (read_clock(CLOCK_REALTIME_COARSE) <= now)
        clock_sleep(MILLISECOND / 2);
}

void clock_wait_until(int64_t instant)
{
    for (int64_t left; (left = instant - clock_now()) > 0;)
        if (left > 100) /* the scheduler cannot sleep for less */
            clock_sleep(left);
}

bool clock_zone_exists(const char *zone)
{
    const char *folder = getenv("TZDIR");
    char path[512];
    struct stat status;
    snprintf(path, sizeof path, "%s/%s", folder ? folder : "/usr/share/zoneinfo", zone);
    return strcmp(zone, "UTC") == 0 ||
           (!strstr(zone, "..") && stat(path, &status) == 0 && S_ISREG(status.st_mode));
}

void clock_use_zone(const char *zone)
{
    if (zone)
        setenv("TZ", zone, 1);
    else
        unsetenv("TZ");
    tzset();
}

int64_t clock_zone_offset(const char *zone, int64_t instant)
{
    if (!zone || strcmp(zone, "UTC") == 0)
        return 0;
    const char *current = getenv("TZ");
    char *before = current ? memory_copy_text(current) : NULL;
    time_t seconds = instant / SECOND;
    struct tm local = {0};
    clock_use_zone(zone);
    localtime_r(&seconds, &local);
    clock_use_zone(before);
    free(before);
    return local.tm_gmtoff * SECOND;
}

static const struct {
    const char *symbol;
    const char *word;
    int64_t micros;
} units[] = {
    {"w", NULL, 7 * DAY},
    {"d", "day", DAY},
    {"h", "hour", HOUR},
    {"m", "minute", MINUTE},
    {"min", NULL, MINUTE},
    {"s", "second", SECOND},
    {"ms", "millisecond", MILLISECOND},
    {"us", "microsecond", 1},
};

bool duration_parse(const char *text, int64_t *micros)
{
    double total = 0;
    *micros = 0;
    if (strcmp(text, "0") == 0)
        return true;
    do {
        char *unit;
        double amount = strtod(text, &unit);
        size_t size = 0, found = NOT_FOUND;
        while (is_letter(unit[size]))
            size++;
        for (size_t i = 0; i < COUNT_OF(units); i++)
            if (text_is_word(unit, size, units[i].symbol))
                found = i;
        if (!is_digit(*text) || found == NOT_FOUND)
            return false;
        total += amount * (double)units[found].micros;
        text = unit + size;
    } while (*text);
    if (total > (double)(36500 * DAY))
        return false;
    *micros = (int64_t)(total + 0.25); /* 0.29s is a hair under 290000 as a double */
    return true;
}

const char *duration_words(struct arena *arena, int64_t micros)
{
    for (size_t i = 0; i < COUNT_OF(units); i++)
        if (units[i].word && micros % units[i].micros == 0)
            return text_counted(arena, (uint64_t)(micros / units[i].micros), units[i].word);
    return "";
}

static int64_t largest_unit_in(int64_t micros)
{
    if (micros >= DAY)
        return DAY;
    if (micros >= HOUR)
        return HOUR;
    return micros >= MINUTE ? MINUTE : SECOND;
}

const char *duration_roughly(struct arena *arena, int64_t micros)
{
    int64_t unit = largest_unit_in(micros), next = largest_unit_in(unit - 1);
    int64_t rest = unit >= HOUR ? micros % unit / next * next : 0;
    if (micros < SECOND)
        return "less than a second";
    const char *whole = duration_words(arena, micros / unit * unit);
    return rest ? arena_printf(arena, "%s %s", whole, duration_words(arena, rest)) : whole;
}

int64_t clock_from_local(const char *zone, int64_t local)
{
    int64_t instant = local - clock_zone_offset(zone, local - clock_zone_offset(zone, local));
    int64_t shown = instant + clock_zone_offset(zone, instant);
    return shown < local ? instant + (local - shown) : instant;
}
