/* Standard error, which carries progress and messages, and the state of standard output. */
#include <errno.h>
#include <stdarg.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

#include "cli.h"

static struct {
    char stage[128];
    size_t first, last; /* the counts when the stage began and when it last reported */
    double began, drawn;
    bool visible;
} progress;

static bool shows_notices;

static double seconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

void cli_clear_progress(void) {
    if (progress.visible)
        fputs("\r\033[K", stderr);
    progress.visible = false;
    fflush(stderr);
}

void cli_print_message(const char *text) {
    cli_clear_progress();
    fputs("efv: ", stderr);
    cli_put_text(stderr, text);
    fputc('\n', stderr);
}

void cli_notice(const char *format, ...) {
    char text[CLI_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    if (shows_notices)
        cli_print_message(text);
}

static void describe_time_left(double seconds, char *text, size_t size) {
    if (seconds < 90)
        snprintf(text, size, "  %.0f s left", ceil(seconds));
    else if (seconds < 90 * 60)
        snprintf(text, size, "  %.0f min left", seconds / 60);
    else
        snprintf(text, size, "  %.1f h left", seconds / 3600);
}

static void draw(size_t done, size_t total, double elapsed) {
    static const char full[] = "====================";
    const int length = (int)strlen(full);
    char left[32] = "", line[256];
    if (done > progress.first && done < total && elapsed > 0.5)
        describe_time_left(elapsed * (double)(total - done) / (double)(done - progress.first), left,
                           sizeof left);
    if (total)
        snprintf(line, sizeof line, "%s  [%-*.*s]  %zu/%zu%s", progress.stage, length,
                 (int)(length * MIN(done, total) / total), full, done, total, left);
    else
        snprintf(line, sizeof line, "%s  %zu", progress.stage, done);
    struct winsize window;
    const bool sized = ioctl(STDERR_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col > 0;
    fprintf(stderr, "\r%.*s\033[K", sized ? window.ws_col - 1 : 79, line);
    fflush(stderr);
    progress.visible = true;
}

static void show_progress(void *user, const char *stage, size_t done, size_t total) {
    (void)user;
    const double now = seconds_now();
    if (strncmp(stage, progress.stage, sizeof progress.stage - 1) != 0 || done < progress.last) {
        snprintf(progress.stage, sizeof progress.stage, "%s", stage);
        progress.first = done;
        progress.began = now;
    }
    progress.last = done;
    if (now - progress.drawn < 0.1)
        return;
    progress.drawn = now;
    draw(done, total, now - progress.began);
}

static void show_notice(void *user, const char *text) {
    (void)user;
    cli_print_message(text);
}

void cli_observe(efv_context *context) {
    const char *terminal = getenv("TERM");
    const bool live = isatty(STDERR_FILENO) && !(terminal && strcmp(terminal, "dumb") == 0);
    shows_notices = true;
    progress.drawn = seconds_now();
    efv_context_observe(context, &(efv_observer){live ? show_progress : NULL, show_notice, NULL});
}

const char *cli_stdout_fault(void) {
    static char fault[128];
    static bool failed;
    if (!failed && (failed = ferror(stdout)) && errno != EPIPE)
        snprintf(fault, sizeof fault, "cannot write standard output: %s", strerror(errno));
    return failed ? fault : NULL;
}
