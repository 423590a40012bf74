/* spanbridge formats, and spanbridge backends */
#include <stdio.h>

#include "base/time.h"
#include "cli/command.h"
#include "cli/console.h"
#include "export/backends.h"
#include "formats/format.h"
#include "view/columns.h"

static int list_formats(void) {
    spb_buffer out = {0};
    for (size_t i = 0; spb_format_at(i); i++)
        spb_buffer_printf(&out, "%-15s%s\n", spb_format_at(i)->name, spb_format_at(i)->description);
    return cli_print(&out);
}

static void add_text(cJSON *row, const char *heading, const char *text) {
    cJSON_AddStringToObject(row, heading, text ? text : "-");
}

static void add_amount(cJSON *row, const char *heading, int64_t amount, const char *unit) {
    char text[64];
    snprintf(text, sizeof text, "%lld%s", (long long)amount, unit);
    add_text(row, heading, amount ? text : NULL);
}

static int list_backends(void) {
    static const char *const protocols[] = {
        [SPB_HTTP_PROTOBUF] = "http/protobuf", [SPB_GRPC] = "grpc", [SPB_HTTP_JSON] = "http/json"};
    char age[SPB_TIME_TEXT];
    cJSON *rows = cJSON_CreateArray();
    const spb_backend *backend;
    for (size_t i = 0; rows && (backend = spb_backend_at(i)); i++) {
        cJSON *row = cJSON_CreateObject();
        cJSON_AddItemToArray(rows, row);
        add_text(row, "backend", backend->name);
        add_text(row, "protocol", protocols[backend->protocol]);
        add_text(row, "path", backend->path ? backend->path : "/v1/traces");
        add_text(row, "auth header", backend->auth);
        add_amount(row, "request", backend->request_bytes, " B");
        add_amount(row, "value", backend->value_length ? backend->value_length : backend->string_bytes,
                   backend->value_length ? " chars" : " B");
        add_text(row, "content", backend->content_form == SPB_FORM_STRUCTURED ? "structured" : "json-string");
        add_text(row, "oldest", backend->oldest ? spb_format_duration(age, backend->oldest) : NULL);
    }
    spb_buffer out = {0};
    spb_add_table(&out, rows, INT32_MAX);
    cJSON_Delete(rows);
    return cli_print(&out);
}

const cli_command cli_formats = {"formats",   "", "List the input formats.", NULL, {&cli_general_options},
                                 list_formats};
const cli_command cli_backends = {
    "backends",   "", "List what --backend knows of each backend.", NULL, {&cli_general_options},
    list_backends};
