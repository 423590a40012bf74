#include "cli/watch.h"

#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/thread.h"
#include "base/time.h"
#include "base/walk.h"
#include "cli/console.h"

#define TICK (250 * SPB_MILLISECOND)
#define WAKE_SIGNAL SIGURG /* Ignored by default, so a stray one is harmless. */

enum {
    BAR_WIDTH = 24,
    TICKS_BEFORE_DRAWING = 2
};

/* 0 if an input is a stream. */
static int64_t total_size(cli_watch *watch) {
    spb_walk walk = {.roots = watch->inputs};
    spb_walked file;
    spb_error ignored;
    struct stat info;
    int64_t total = 0;
    while (total >= 0 && !atomic_load(&watch->over) && spb_walk_next(&walk, &file, &ignored) == SPB_OK &&
           file.path) {
        if (stat(file.path, &info) == 0 && S_ISREG(info.st_mode))
            total += info.st_size;
        else if (file.named)
            total = -1;
    }
    spb_walk_free(&walk);
    return total < 0 ? 0 : total;
}

static void draw(int64_t done, int64_t total, int64_t elapsed) {
    char line[160], bar[BAR_WIDTH + 1] = {0}, left[SPB_TIME_TEXT];
    double rate = (double)done / 1e6 / ((double)elapsed / 1e9),
           share = total > done ? (double)done / (double)total : 1;
    for (int i = 0; i < BAR_WIDTH; i++)
        bar[i] = i < (int)(share * BAR_WIDTH) ? '#' : '-';
    if (!total || !done)
        snprintf(line, sizeof line, "%.0f MB read, %.0f MB/s", (double)done / 1e6, rate);
    else
        snprintf(line, sizeof line, "[%s] %3.0f%% of %.0f MB, %.0f MB/s, %s left", bar, share * 100,
                 (double)total / 1e6, rate,
                 spb_format_duration(
                     left, (int64_t)((double)elapsed * (1 - share) / (share > 1e-4 ? share : 1e-4))));
    cli_show_progress(line);
}

static sigset_t watched_signals(const cli_watch *watch) {
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, WAKE_SIGNAL);
    if (watch->on_interrupt) {
        sigaddset(&signals, SIGINT);
        sigaddset(&signals, SIGTERM);
    }
    return signals;
}

static void *keep_watch(void *opaque) {
    cli_watch *watch = opaque;
    sigset_t signals = watched_signals(watch);
    int64_t start = spb_ticks(), total = -1;
    while (!atomic_load(&watch->over)) {
        int caught = sigtimedwait(&signals, NULL, &(struct timespec){0, TICK});
        if (caught == SIGINT || caught == SIGTERM) {
            if (atomic_exchange(&watch->interrupted, true))
                _exit(128 + caught);
            watch->on_interrupt(watch->context);
        } else if (caught < 0 && watch->draw && spb_ticks() - start >= TICKS_BEFORE_DRAWING * TICK) {
            total = total < 0 ? total_size(watch) : total;
            draw(atomic_load(&watch->consumed), total, spb_ticks() - start);
        }
    }
    cli_show_progress("");
    return NULL;
}

void cli_watch_start(cli_watch *watch) {
    sigset_t signals = watched_signals(watch);
    watch->started =
        (watch->draw || watch->on_interrupt) && spb_start_thread(&watch->thread, keep_watch, watch);
    if (watch->started)
        pthread_sigmask(SIG_BLOCK, &signals, NULL);
}

void cli_watch_stop(cli_watch *watch) {
    if (!watch->started)
        return;
    atomic_store(&watch->over, true);
    pthread_kill(watch->thread, WAKE_SIGNAL);
    pthread_join(watch->thread, NULL);
    watch->started = false;
}
