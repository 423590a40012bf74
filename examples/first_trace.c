/* cc first_trace.c $(pkg-config --cflags --libs spanbridge). The OTEL_* variables say where spans go. */
#include <spanbridge/spanbridge.h>
#include <stdio.h>

int main(void) {
    spb_exporter *exporter;
    char message[256];
    if (spb_exporter_open(NULL, &exporter, message, sizeof message) != SPB_OK)
        fprintf(stderr, "running without traces: %s\n", message);

    spb_step *run = spb_step_start(exporter, NULL, SPB_STEP_WORKFLOW, "support");
    spb_step *call = spb_step_start(exporter, run, SPB_STEP_MODEL, "openai/gpt-4.1");
    spb_step_set_input(call, "Where is my order?");
    spb_step_set_output(call, "It ships today.");
    spb_step_set_usage(call, 12, 5);
    spb_step_end(call);
    spb_step_end(run);

    return spb_exporter_close(exporter, 5000) == SPB_OK ? 0 : 1;
}
