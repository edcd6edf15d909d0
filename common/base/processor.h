/* Inner loops are built twice: for any processor, and for those of the last ten years. */
#ifndef LOCKSTEP_BASE_PROCESSOR_H
#define LOCKSTEP_BASE_PROCESSOR_H

#include "common/base/base.h"

#ifdef __x86_64__
#define WITH_AVX2 __attribute__((target("avx2,bmi,bmi2,lzcnt,popcnt,pclmul")))
#else
#define WITH_AVX2
#endif

/* True if a function that is marked so may be called. Every processor with BMI2 has LZCNT. */
static inline bool processor_has_avx2(void)
{
#ifdef __x86_64__
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi") &&
           __builtin_cpu_supports("bmi2") && __builtin_cpu_supports("popcnt") &&
           __builtin_cpu_supports("pclmul");
#else
    return false;
#endif
}

#endif
