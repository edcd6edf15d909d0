/* DuckDB reads the time through C++'s system_clock::now. The program exports a function of that name, which
 * the loader prefers to the C++ library's. So every way to ask SQL for the time is covered, in stored views
 * and defaults too, and the database holds nothing of lockstep's. */
#include "common/os/clock.h"
#include "connectors/duckdb/internal.h"

static _Thread_local const struct moved_clock *shown;

void clock_show_to_duckdb(const struct moved_clock *clock)
{
    shown = clock;
}

/* In nanoseconds since 1970. The name is also in meson.build. */
int64_t system_clock_now(void) __asm__("_ZNSt6chrono3_V212system_clock3nowEv");

int64_t system_clock_now(void)
{
    return 1000 * (shown ? moved_clock_read(shown) : clock_now());
}
