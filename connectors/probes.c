#include "connectors/probes.h"

#include "common/os/clock.h"
#include "common/values/datetime.h"

#include <math.h>
#include <stdlib.h>

struct probe_tally *probe_tally_new(struct arena *arena, size_t count)
{
    struct probe_tally *tally = ARENA_NEW(arena, struct probe_tally);
    *tally = (struct probe_tally){PTHREAD_MUTEX_INITIALIZER, ARENA_ARRAY(arena, struct probe_reading, count),
                                  count};
    return tally;
}

/* A column of numbers may be compared with text that spells one. */
static bool read_number(struct value value, double *out)
{
    char *end = NULL;
    if (value.kind != VALUE_NUMBER && value.kind != VALUE_TEXT)
        return false;
    *out = strtod(value.data, &end);
    return end != value.data && !*end;
}

void probe_measure(struct value left, struct value right, struct probe_call *call)
{
    bool are_text = left.kind == VALUE_TEXT && right.kind == VALUE_TEXT;
    int64_t times[2];
    double numbers[2];
    call->are_equal = are_text && value_equal(&left, &right);
    if (are_text && instant_parse(left.data, &times[0]) && instant_parse(right.data, &times[1])) {
        call->of_times = true;
        call->difference = (double)(times[0] - times[1]);
        call->has_fraction = times[0] % SECOND || times[1] % SECOND;
    } else if (read_number(left, &numbers[0]) && read_number(right, &numbers[1])) {
        call->difference = numbers[0] - numbers[1];
        call->are_equal |= !are_text && call->difference == 0;
    }
}

double nearer_to_zero(double a, double b)
{
    return a == 0 || (b != 0 && fabs(b) < fabs(a)) ? b : a;
}

/* A time with a fraction was read from a running clock, and differs a little each time a history is played.
 */
static double steady_difference(const struct probe_call *call)
{
    if (!isfinite(call->difference))
        return 0;
    if (!call->has_fraction || call->difference == 0)
        return call->difference;
    double minutes = round(fabs(call->difference) / (double)MINUTE);
    return copysign(fmax(minutes * (double)MINUTE, (double)SECOND), call->difference);
}

void probe_tally_note(struct probe_tally *tally, const struct probe_call *call)
{
    if (call->number >= tally->count)
        return;
    double difference = steady_difference(call);
    pthread_mutex_lock(&tally->lock);
    struct probe_reading *reading = &tally->readings[call->number];
    reading->truths[call->truth] = true;
    reading->were_equal |= call->are_equal;
    reading->of_times |= call->of_times;
    if (difference > 0)
        reading->above = nearer_to_zero(reading->above, difference);
    else if (difference < 0)
        reading->below = nearer_to_zero(reading->below, difference);
    pthread_mutex_unlock(&tally->lock);
}

void probe_tally_note_count(struct probe_tally *tally, size_t number, double rows, double against)
{
    probe_tally_note(tally, &(struct probe_call){number, TRUTH_TRUE, rows == against, rows - against});
}

struct probe_reading *probe_tally_swap(struct probe_tally *tally, struct probe_reading *others)
{
    pthread_mutex_lock(&tally->lock);
    struct probe_reading *readings = tally->readings;
    tally->readings = others;
    pthread_mutex_unlock(&tally->lock);
    return readings;
}
