#include "verifier/explain/chance.h"

#include <math.h>

#define DIGITS_THAT_COUNT 9

double chance_of_amount(double amount)
{
    if (amount == 0 || !isfinite(amount))
        return 1;
    double digits = round(fabs(amount) / pow(10, floor(log10(fabs(amount))) + 1 - DIGITS_THAT_COUNT));
    while (digits > 0 && fmod(digits, 10) == 0)
        digits /= 10;
    return 0.5 / fmax(digits, 1);
}

double log_choices(double all, double some)
{
    return lgamma(all + 1) - lgamma(some + 1) - lgamma(all - some + 1);
}

/* Chernoff's bound. */
double surprise_of_hits(double hits, double tries, double chance)
{
    if (hits <= chance * tries)
        return 0;
    double misses = tries - hits;
    return hits * log(hits / tries / chance) + (misses > 0 ? misses * log(misses / tries / (1 - chance)) : 0);
}
