/* Amounts that are all off by one factor, as when a tax is added or a unit changes.
 *
 * The table rounds what it stores, so each key allows a range of factors. The factor is the shortest number
 * in the most ranges, and counts only if it tells more about the errors than it takes to spell it. */
#include "verifier/explain/chance.h"
#include "verifier/explain/shapes.h"

#include <math.h>
#include <stdlib.h>

#define MOST_FACTORS 4
#define MOST_TRIES 8 /* of factors that chance could account for */
#define MOST_DIGITS 12
#define MOST_ROUNDING 0.02 /* of an error, where many rounded rows may have been summed */

struct ratio {
    struct wrong_key *key;
    double low, high;
    double error, allowance; /* in its first measure that is off */
};

struct ratios {
    LIST_FIELDS(struct ratio);
};

struct scaling {
    struct key_list keys;
    double low, high; /* the factors that fit them all */
};

struct scaler {
    const struct wrong_keys *wrong;
    struct arena arena;
    double *units; /* for each measure: the last decimal place that the incremental side uses */
};

static double unit_of(const struct wrong_keys *wrong, size_t column)
{
    size_t places = 0;
    LIST_EACH (key, &wrong->keys) {
        LIST_EACH (row, &(*key)->rows[INCREMENTAL]) {
            const struct value *cell = &row->cells[column];
            const char *point = cell->size ? memchr(cell->data, '.', cell->size) : NULL;
            if (point)
                places = MAX_OF(places, (size_t)(cell->data + cell->size - point - 1));
        }
    }
    return pow(10, -(double)places);
}

static bool differs_only_in_amounts(const struct wrong_keys *wrong, const struct wrong_key *key)
{
    for (size_t i = 0; i < wrong->result->column_count; i++) {
        const struct value *own = &key->rows[INCREMENTAL].items[0].cells[i], *right = &wrong_key_row(key)[i];
        if (wrong_keys_cells_agree(wrong, i, own, right))
            continue;
        if (!wrong_keys_is_amount(wrong, i) || own->kind == VALUE_NULL || right->kind == VALUE_NULL)
            return false;
    }
    return true;
}

/* False if no factor fits every measure that is off, give or take that many units. */
static bool ratio_of(const struct scaler *scaler, struct wrong_key *key, double units, struct ratio *out)
{
    *out = (struct ratio){key, -INFINITY, INFINITY};
    for (size_t i = 1; i < scaler->wrong->measures.count; i++) {
        double error = key->error[i], right = key->rebuilt[i], unit = scaler->units[i];
        if (!wrong_key_is_off(key, i))
            continue;
        if (right == 0 || right + error == 0)
            return false;
        double allowance =
            key->slack[i] + fmax(fmin(units, 1) * unit, fmin(units * unit, MOST_ROUNDING * fabs(error)));
        out->low = fmax(out->low, 1 + error / right - allowance / fabs(right));
        out->high = fmin(out->high, 1 + error / right + allowance / fabs(right));
        if (out->error == 0) {
            out->error = error;
            out->allowance = allowance;
        }
    }
    return out->error != 0 && isfinite(out->low) && isfinite(out->high) && out->low <= out->high;
}

static int by_size(const void *first, const void *second)
{
    double a = *(const double *)first, b = *(const double *)second;
    return (a > b) - (a < b);
}

static double in_most_ranges(struct arena *arena, const struct ratios *ratios)
{
    double *lows = ARENA_ARRAY(arena, double, 2 * ratios->count), *highs = lows + ratios->count, best = 0;
    for (size_t i = 0; i < ratios->count; i++) {
        lows[i] = ratios->items[i].low;
        highs[i] = ratios->items[i].high;
    }
    qsort(lows, ratios->count, sizeof *lows, by_size);
    qsort(highs, ratios->count, sizeof *highs, by_size);
    for (size_t opened = 0, closed = 0, most = 0; opened < ratios->count; opened++) {
        while (highs[closed] < lows[opened])
            closed++;
        if (opened + 1 - closed > most) {
            most = opened + 1 - closed;
            best = lows[opened];
        }
    }
    return best;
}

static double shortest_between(double low, double high)
{
    double middle = (low + high) / 2;
    for (int digits = 1; middle != 0 && digits < MOST_DIGITS; digits++) {
        double scale = pow(10, digits - 1 - floor(log10(fabs(middle)))),
               rounded = round(middle * scale) / scale;
        if (rounded >= low && rounded <= high)
            return rounded;
    }
    return middle;
}

/* What the amounts were divided by, if that is the shorter way to say it; else 0. */
static double divisor_of(const struct scaling *scaling)
{
    if (scaling->low <= 0 || scaling->high >= 1)
        return 0;
    double divisor = shortest_between(1 / scaling->high, 1 / scaling->low);
    return chance_of_amount(divisor) > chance_of_amount(shortest_between(scaling->low, scaling->high))
               ? divisor
               : 0;
}

/* Errors that are all alike fit a constant as well as a factor, so only their spread counts. */
static bool is_credible(const struct ratios *fitting, const struct scaling *scaling, size_t candidates)
{
    double least = INFINITY, most = -INFINITY, divisor = divisor_of(scaling);
    double surprise =
        log(chance_of_amount(divisor > 0 ? divisor : shortest_between(scaling->low, scaling->high)));
    surprise -= log_choices((double)candidates, (double)fitting->count);
    if (fitting->count == 1) {
        const struct ratio *only = fitting->items;
        double chance = fmax(2 * only->allowance / fabs(only->error), chance_of_amount(only->error));
        return surprise - log(chance) > ONE_IN_A_HUNDRED;
    }
    LIST_EACH (ratio, fitting) {
        least = fmin(least, ratio->error);
        most = fmax(most, ratio->error);
    }
    LIST_EACH (ratio, fitting)
        surprise += log(fmax(fmin(fabs(ratio->error), most - least) / (2 * ratio->allowance), 1));
    return surprise > ONE_IN_TEN_THOUSAND;
}

/* Moves the ratios that share the commonest factor to `fitting`. */
static struct scaling take_commonest(struct arena *arena, struct ratios *ratios, struct ratios *fitting)
{
    struct scaling scaling = {.low = -INFINITY, .high = INFINITY};
    double factor = in_most_ranges(arena, ratios);
    size_t kept = 0;
    LIST_EACH (ratio, ratios) {
        if (ratio->low > factor || ratio->high < factor) {
            ratios->items[kept++] = *ratio;
            continue;
        }
        LIST_ADD(arena, fitting, *ratio);
        scaling.low = fmax(scaling.low, ratio->low);
        scaling.high = fmin(scaling.high, ratio->high);
    }
    ratios->count = kept;
    return scaling;
}

/* It has no keys if chance could account for them. */
static struct scaling best_scaling(struct scaler *scaler, double units)
{
    const struct wrong_keys *wrong = scaler->wrong;
    struct ratios ratios = {0};
    LIST_EACH (key, &wrong->keys) {
        struct ratio ratio;
        if (!(*key)->explained && wrong_key_is_pair(*key) && differs_only_in_amounts(wrong, *key) &&
            ratio_of(scaler, *key, units, &ratio))
            LIST_ADD(&scaler->arena, &ratios, ratio);
    }
    size_t candidates = ratios.count;
    for (int tries = 0; ratios.count && tries < MOST_TRIES; tries++) {
        struct ratios fitting = {0};
        struct scaling scaling = take_commonest(&scaler->arena, &ratios, &fitting);
        if (!is_credible(&fitting, &scaling, candidates))
            continue;
        LIST_EACH (ratio, &fitting)
            LIST_ADD(wrong->arena, &scaling.keys, ratio->key);
        return scaling;
    }
    return (struct scaling){0};
}

static bool is_exact(const struct wrong_keys *wrong, const struct key_list *keys, double factor)
{
    LIST_EACH (key, keys)
        for (size_t i = 1; i < wrong->measures.count; i++)
            if (wrong_key_is_off(*key, i) &&
                fabs((*key)->error[i] - (factor - 1) * (*key)->rebuilt[i]) > (*key)->slack[i])
                return false;
    return true;
}

static void add_scaling(struct explanation *explanation, const struct scaling *scaling)
{
    const struct wrong_keys *wrong = &explanation->wrong;
    double divisor = divisor_of(scaling);
    double factor = divisor > 0 ? 1 / divisor : shortest_between(scaling->low, scaling->high);
    const char *names = names_of_wrong_measures(wrong, &scaling->keys);
    const char *rounding = is_exact(wrong, &scaling->keys, factor) ? "" : ", but for rounding";
    const char *evidence =
        divisor > 0
            ? arena_printf(wrong->arena, "the rebuild's %s divided by %.12g%s", names, divisor, rounding)
            : arena_printf(wrong->arena, "%.12g times the rebuild's %s%s", factor, names, rounding);
    explanation_add(explanation, FAULT_SCALED, &scaling->keys, evidence)->factor = factor;
}

/* Such keys are `doubled`. */
static bool is_whole_multiple(const struct wrong_keys *wrong, const struct scaling *scaling)
{
    double factor = shortest_between(scaling->low, scaling->high);
    return factor >= 2 && factor <= LARGEST_MULTIPLE && factor == round(factor) &&
           is_exact(wrong, &scaling->keys, factor);
}

void find_factors(struct explanation *explanation)
{
    /* Rounded once, cut short, or summed from rounded rows. */
    static const double units_allowed[] = {0.5, 1, 5, 50};
    const struct wrong_keys *wrong = &explanation->wrong;
    double *units = ARENA_ARRAY(wrong->arena, double, wrong->measures.count);
    for (size_t i = 1; i < wrong->measures.count; i++)
        units[i] = unit_of(wrong, wrong->measures.items[i]);
    for (int round = 0; round < MOST_FACTORS; round++) {
        struct scaling best = {0};
        for (size_t i = 0; i < COUNT_OF(units_allowed); i++) {
            struct scaler scaler = {wrong, .units = units};
            struct scaling scaling = best_scaling(&scaler, units_allowed[i]);
            arena_free(&scaler.arena);
            if (scaling.keys.count > best.keys.count)
                best = scaling;
        }
        if (!best.keys.count || is_whole_multiple(wrong, &best))
            return;
        add_scaling(explanation, &best);
    }
}
