/* api_ours ENDPOINT PROTOCOL TRACES: the workload through spanbridge's C API. */
#include <spanbridge/spanbridge.h>
#include <stdlib.h>
#include <string.h>

#include "workload.h"

static void record_trace(spb_exporter *exporter, long number) {
    static const char *const reasons[] = {"stop"};
    spb_step *root = spb_step_start(exporter, NULL, SPB_STEP_WORKFLOW, WORKFLOW);
    for (int i = 0; i < CALLS; i++) {
        spb_step *call = spb_step_start(exporter, root, SPB_STEP_MODEL, PROVIDER "/" MODEL);
        spb_step_set_double(call, "gen_ai.request.temperature", 0.2);
        spb_step_set_int(call, "gen_ai.request.max_tokens", 1024);
        spb_step_set_text(call, "gen_ai.response.model", RESPONSE_MODEL);
        spb_step_set_text(call, "gen_ai.response.id", RESPONSE_ID);
        spb_step_set_texts(call, "gen_ai.response.finish_reasons", reasons, 1);
        spb_step_set_usage(call, 200 + number % 3000, 20 + i);
        spb_step_end(call);
    }
    spb_step_end(root);
}

int main(int count, char **arguments) {
    spb_exporter *exporter;
    if (count != 4)
        return 2;
    spb_config *config = spb_config_new();
    spb_config_set_endpoint(config, arguments[1]);
    spb_config_set_protocol(config,
                            strcmp(arguments[2], "grpc") ? SPB_PROTOCOL_HTTP_PROTOBUF : SPB_PROTOCOL_GRPC);
    spb_config_set_service_name(config, "bench");
    if (!config || spb_exporter_open(config, &exporter, NULL, 0) != SPB_OK)
        return 2;
    spb_config_free(config);
    for (long i = 1, traces = strtol(arguments[3], NULL, 10); i <= traces; i++) {
        record_trace(exporter, i);
        if (i % TRACES_A_FLUSH == 0)
            spb_exporter_flush(exporter, -1);
    }
    return spb_exporter_close(exporter, -1) != SPB_OK;
}
