#include "pipeline/writing.h"

#include <libdeflate.h>
#include <zstd.h>

#include "base/file.h"
#include "otlp/encode.h"
#include "otlp/to_json.h"

enum {
    GZIP_LEVEL = 4,
    ZSTD_LEVEL = 3
};

typedef struct lane {
    spb_buffer text, packed;
    struct libdeflate_compressor *gzip;
    ZSTD_CCtx *zstd;
} lane;

void spb_render_otlp_json(void *context, spb_workspace *work, const spb_cleared *cleared, spb_buffer *out) {
    const spb_settings *settings = context;
    for (int signal = SPB_TRACES; signal <= (settings->events_as_logs ? SPB_LOGS : SPB_TRACES); signal++) {
        spb_buffer_clear(&work->scratch);
        uint32_t count = spb_encode(&work->scratch, cleared, (spb_signal)signal);
        work->arena.failed |= work->scratch.status != SPB_OK;
        if (count && !work->arena.failed) {
            spb_request_to_json(out, spb_buffer_view(&work->scratch), (spb_signal)signal);
            spb_buffer_add_char(out, '\n');
        }
    }
}

static spb_status take(void *context, void *opaque, spb_workspace *work, const spb_cleared *cleared,
                       spb_error *error) {
    const spb_writing *writing = context;
    lane *own = opaque;
    writing->render(writing->context, work, cleared, &own->text);
    return work->arena.failed ? spb_fail_memory(error) : spb_buffer_check(&own->text, error);
}

/* Each chunk is a gzip member or a zstd frame of its own; both formats allow a row of those. */
static spb_status seal(void *context, void *opaque, spb_error *error) {
    spb_packing packing = ((const spb_writing *)context)->packing;
    lane *own = opaque;
    if (packing == SPB_PLAIN || !own->text.len)
        return SPB_OK;
    size_t room = own->text.len + own->text.len / 64 + 1024, size = 0;
    char *out = spb_buffer_reserve(&own->packed, room);
    if (out && packing == SPB_PACK_GZIP &&
        (own->gzip || (own->gzip = libdeflate_alloc_compressor(GZIP_LEVEL))))
        size = libdeflate_gzip_compress(own->gzip, own->text.data, own->text.len, out, room);
    if (out && packing == SPB_PACK_ZSTD && (own->zstd || (own->zstd = ZSTD_createCCtx())))
        size = ZSTD_compressCCtx(own->zstd, out, room, own->text.data, own->text.len, ZSTD_LEVEL);
    if (!size || ZSTD_isError(size))
        return spb_fail_memory(error);
    own->packed.len = size;
    return SPB_OK;
}

static spb_status commit(void *context, void *opaque, spb_error *error) {
    const spb_writing *writing = context;
    lane *own = opaque;
    spb_str bytes = spb_buffer_view(writing->packing == SPB_PLAIN ? &own->text : &own->packed);
    own->text.len = own->packed.len = 0;
    return spb_write_all(writing->fd, writing->name, bytes, error);
}

static void close_lane(void *context, void *opaque) {
    lane *own = opaque;
    (void)context;
    spb_buffer_free(&own->text);
    spb_buffer_free(&own->packed);
    libdeflate_free_compressor(own->gzip);
    ZSTD_freeCCtx(own->zstd);
}

spb_sink spb_writing_sink(spb_writing *writing) {
    return (spb_sink){.context = writing,
                      .lane_size = sizeof(lane),
                      .take = take,
                      .seal = seal,
                      .commit = commit,
                      .close_lane = close_lane};
}
