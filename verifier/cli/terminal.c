#include "verifier/cli/terminal.h"

#include "common/os/file.h"
#include "common/values/datetime.h"
#include "verifier/ledger/run.h"

#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define FIRST_DRAW (150 * MILLISECOND)
#define REDRAW (100 * MILLISECOND)
#define BAR_WIDTH ((size_t)20)

static bool is_capable_terminal(int fd)
{
    return isatty(fd) && !text_same(getenv("TERM"), "dumb");
}

int terminal_print(const struct buffer *text, struct error *err)
{
    if (file_write_all(STDOUT_FILENO, text->data, text->size) != 0)
        return FAIL_SYSTEM(err, "Check where standard output leads.", "cannot write the report");
    return 0;
}

static const char *time_of_writing(struct arena *arena)
{
    struct error ignored; /* a command that needs the clock has said so */
    int64_t now;
    if (run_clock_is_injected() && run_clock(&now, &ignored) == 0)
        return arena_printf(arena, "%s, by LOCKSTEP_NOW", instant_words(arena, now));
    return instant_words(arena, clock_now());
}

int terminal_deliver(const struct invocation *invocation, const struct report *report, struct error *err)
{
    const char *no_colour = getenv("NO_COLOR");
    const char *path = option_may_write(invocation, invocation->output) ? invocation->output : NULL;
    bool colour = !path && is_capable_terminal(STDOUT_FILENO) && !(no_colour && *no_colour);
    struct buffer text = {0};
    struct report with_origin = *report;
    with_origin.origin =
        (struct report_origin){invocation->discoveries->databases, time_of_writing(invocation->arena)};
    report_render(&with_origin, invocation->format, colour, &text);
    int status = path ? file_write(path, text.data, text.size, err) : terminal_print(&text, err);
    buffer_free(&text);
    return status;
}

static void say(const char *prefix, const char *text)
{
    struct buffer lines = {0};
    for (bool first = true; *text; first = false) {
        size_t size = strcspn(text, "\n");
        buffer_add_text(&lines, first ? prefix : "  ");
        report_add_visible(&lines, text, size, BREAKS_KEPT);
        buffer_add_char(&lines, '\n');
        text += size + (text[size] == '\n');
    }
    file_write_all(STDERR_FILENO, lines.data, lines.size);
    buffer_free(&lines);
}

void terminal_note(const char *text)
{
    say("lockstep: ", text);
}

void terminal_warn(const struct strings *warnings)
{
    LIST_EACH (warning, warnings)
        say("lockstep: warning: ", *warning);
}

static void say_error(const char *prefix, const struct error *err)
{
    say(prefix, err->message);
    say("  ", err->detail);
    say("  ", err->hint);
}

void terminal_warn_of(const struct error *err)
{
    say_error("lockstep: warning: ", err);
}

void terminal_complain(const struct error *err)
{
    say_error("lockstep: error: ", err);
}

struct progress progress_start(const struct invocation *invocation)
{
    int64_t now = clock_elapsed();
    return (struct progress){.enabled =
                                 is_capable_terminal(STDERR_FILENO) && !option_text(invocation, "quiet"),
                             .started = now,
                             .phase_started = now};
}

bool progress_due(struct progress *progress, const char *phase)
{
    if (!progress->enabled)
        return false;
    int64_t now = clock_elapsed();
    if (progress->phase && !text_same(phase, progress->phase))
        progress->phase_started = now;
    progress->phase = phase;
    return now - progress->started >= FIRST_DRAW && now - progress->last_drawn >= REDRAW;
}

void progress_draw(struct progress *progress, double done, const char *detail)
{
    struct buffer line = {0};
    struct winsize window = {0};
    progress->last_drawn = clock_elapsed();
    progress->drawn = true;
    buffer_printf(&line, "\r%s ", progress->phase);
    if (done >= 0) {
        done = MIN_OF(done, 0.99);
        size_t filled = (size_t)(done * BAR_WIDTH);
        buffer_add_char(&line, '[');
        buffer_repeat(&line, '#', filled);
        buffer_repeat(&line, '.', BAR_WIDTH - filled);
        buffer_printf(&line, "] %2.0f%% ", done * 100);
    }
    buffer_add_text(&line, detail);
    if (done > 0.01) {
        long left =
            (long)((double)(progress->last_drawn - progress->phase_started) * (1 - done) / done / SECOND) + 1;
        buffer_printf(&line, ", %ld:%02ld left", left / 60, left % 60);
    }
    if (ioctl(STDERR_FILENO, TIOCGWINSZ, &window) == 0 &&
        window.ws_col) /* a wrapped line cannot be drawn over */
        line.size = MIN_OF(line.size, window.ws_col);
    buffer_add_text(&line, "\033[K");
    file_write_all(STDERR_FILENO, line.data, line.size);
    buffer_free(&line);
}

void progress_clear(struct progress *progress)
{
    if (progress->drawn)
        file_write_all(STDERR_FILENO, "\r\033[K", 4);
    progress->drawn = false;
}
