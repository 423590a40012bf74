#include "otlp/decode.h"

spb_status spb_decode_request(spb_reading *reading, spb_str request) {
    (void)request;
    return spb_fail(reading->error, SPB_ERR_FORMAT, "this release does not read OTLP protobuf");
}
