/* Failures with a cause, and messages for whoever runs the library. */
#ifndef SPB_BASE_ERROR_H
#define SPB_BASE_ERROR_H

#include <spanbridge/status.h>

#define SPB_PRINTF(format_at, first_at) __attribute__((format(printf, format_at, first_at)))

/* The message says what to do, and never quotes content or a header's value. */
typedef struct spb_error {
    spb_status status;
    char message[640];
} spb_error;

void spb_error_set(spb_error *error, spb_status status, const char *format, ...) SPB_PRINTF(3, 4);

/* Fills error and gives status. A macro, so that analysers see which status comes back. */
#define spb_fail(error, status, ...) (spb_error_set((error), (status), __VA_ARGS__), (spb_status)(status))
#define spb_fail_memory(error) spb_fail((error), SPB_ERR_MEMORY, "out of memory")

/* Returns from the calling function unless the call succeeds. */
#define SPB_TRY(call)                   \
    do {                                \
        spb_status try_status = (call); \
        if (try_status != SPB_OK)       \
            return try_status;          \
    } while (0)

typedef enum spb_level {
    SPB_NOTE,
    SPB_WARNING,
    SPB_PROBLEM
} spb_level;

/* The library never prints; it calls this, from any thread. The text may hold file names and keys,
 * so the receiver makes it safe for where it goes. A NULL function discards. */
typedef struct spb_reporter {
    void (*say)(void *context, spb_level level, const char *text);
    void *context;
} spb_reporter;

void spb_say(const spb_reporter *reporter, spb_level level, const char *format, ...) SPB_PRINTF(3, 4);

#endif
