/* What the gRPC client and server share. Only for builds with SPB_WITH_GRPC. */
#ifndef SPB_EXPORT_GRPC_H
#define SPB_EXPORT_GRPC_H

#include <grpc/slice.h>

#include "base/str.h"

#define SPB_GRPC_TRACES_METHOD "/opentelemetry.proto.collector.trace.v1.TraceService/Export"

/* grpc_init, with gRPC's own log silenced unless GRPC_VERBOSITY asks for it. Pair it with grpc_shutdown. */
void spb_grpc_start(void);

/* Borrows from the slice, which for a short one means from the variable itself. */
spb_str spb_grpc_slice_text(const grpc_slice *slice);

#endif
