/* Times and durations, both in nanoseconds. Times count from the Unix epoch, and 0 means "not known". */
#ifndef SPB_BASE_TIME_H
#define SPB_BASE_TIME_H

#include "base/str.h"

#define SPB_MICROSECOND INT64_C(1000)
#define SPB_MILLISECOND INT64_C(1000000)
#define SPB_SECOND INT64_C(1000000000)
#define SPB_MINUTE (60 * SPB_SECOND)
#define SPB_HOUR (60 * SPB_MINUTE)
#define SPB_DAY (24 * SPB_HOUR)
#define SPB_FOREVER INT64_MAX

enum {
    SPB_TIME_TEXT = 48
};

int64_t spb_now(void);
/* A clock that never steps. Deadlines are read on it. */
int64_t spb_ticks(void);

/* Year-first dates with any offset or none (UTC), dates that name their month, and epoch numbers.
 * Refuses what could be read two ways, such as 01/02/2026, and years outside 1970 to 2261. */
bool spb_parse_time(spb_str text, int64_t *time);

/* An epoch number in seconds, milli-, micro- or nanoseconds; its size tells which. */
bool spb_time_from_epoch(int64_t number, int64_t *time);
bool spb_time_from_epoch_double(double number, int64_t *time);

/* "250ms", "1.5s", "90d", "1h30m". A bare number is in seconds. */
bool spb_parse_duration(spb_str text, int64_t *duration);

/* RFC 3339 in UTC, with as many decimals as it takes. These end `out` with a NUL and give it back. */
const char *spb_format_time(char out[SPB_TIME_TEXT], int64_t time);
/* Three or so digits and a unit, for people. */
const char *spb_format_duration(char out[SPB_TIME_TEXT], int64_t duration);

#endif
