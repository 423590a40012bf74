/* OTLP protobuf to traces. */
#ifndef SPB_OTLP_DECODE_H
#define SPB_OTLP_DECODE_H

#include "formats/format.h"

/* Reads an ExportTraceServiceRequest into fragments, which borrow from its bytes. A span that is malformed
 * or has a bad id is a broken part; damage outside the spans fails the request. */
spb_status spb_decode_request(spb_reading *reading, spb_str request);

#endif
