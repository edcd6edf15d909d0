/* The time of day, elapsed time and spans of time, all in microseconds. */
#ifndef LOCKSTEP_OS_CLOCK_H
#define LOCKSTEP_OS_CLOCK_H

#include "common/base/arena.h"

#define MILLISECOND ((int64_t)1000)
#define SECOND (1000 * MILLISECOND)
#define MINUTE (60 * SECOND)
#define HOUR (60 * MINUTE)
#define DAY (24 * HOUR)

/* Since 1970, in UTC. */
int64_t clock_now(void);
/* Since some fixed moment; never goes back. */
int64_t clock_elapsed(void);
void clock_sleep(int64_t micros);
/* File times move in steps of a few milliseconds. Waits until one would be later than this moment. */
void clock_await_new_file_time(void);
/* Waits until clock_now() is at least `instant`. */
void clock_wait_until(int64_t instant);

bool clock_zone_exists(const char *zone);
/* Sets the process's own zone; NULL is the system's. */
void clock_use_zone(const char *zone);
/* What to add to a UTC instant to get the wall-clock time in an IANA zone. Not for use from threads. */
int64_t clock_zone_offset(const char *zone, int64_t instant);
/* The instant at which the zone's clocks show that time. One that they skip counts on from the gap's end. */
int64_t clock_from_local(const char *zone, int64_t local);

/* Reads "90s", "1.5h", "1h30m" and the like; the units are us, ms, s, m, h, d and w. */
bool duration_parse(const char *text, int64_t *micros);
/* "3 days", "1 second" */
const char *duration_words(struct arena *arena, int64_t micros);
/* The same, rounded down to what a person cares about: "2 days 5 hours". */
const char *duration_roughly(struct arena *arena, int64_t micros);

#endif
