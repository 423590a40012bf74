/* --print: gathers the parts of each trace, and draws it once it is complete or has paused. Thread-safe. */
#ifndef SPB_SERVE_PRINTER_H
#define SPB_SERVE_PRINTER_H

#include "serve/bridge.h"

typedef struct serve_printer serve_printer;

/* Close it after a failure too. */
spb_status serve_printer_open(serve_bridge *bridge, serve_printer **printer, spb_error *error);
void serve_printer_close(serve_printer *printer);

/* Copies the part. `error` is set only on failure. */
void serve_printer_add(serve_printer *printer, const spb_trace *part, spb_error *error);

/* Draws the traces that have paused, or all. */
void serve_printer_tick(serve_printer *printer, bool all);

void serve_printer_report(serve_printer *printer, spb_run_result *result);

#endif
