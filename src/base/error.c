#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>

void spb_error_set(spb_error *error, spb_status status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
    error->status = status;
}

void spb_say(const spb_reporter *reporter, spb_level level, const char *format, ...) {
    if (!reporter->say)
        return;
    char text[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    reporter->say(reporter->context, level, text);
}
