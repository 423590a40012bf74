#include "pipeline/record.h"

#include "otlp/wire.h"

/* The tags of a message's first and second field, when those are delimited. */
enum {
    FIRST_FIELD = 0x0A,
    SECOND_FIELD = 0x12
};

/* The first tag is also a line end, so the bytes must look like a request and unlike text. */
static bool starts_request(spb_str head) {
    uint64_t length;
    bool binary = false;
    for (size_t i = 0; i < head.len && i < 64; i++)
        binary |= (unsigned char)head.ptr[i] < ' ' && !spb_is_space(head.ptr[i]);
    return binary && spb_str_strip(&head, SPB_STR("\n")) && spb_take_varint(&head, &length) && head.len &&
           (head.ptr[0] == FIRST_FIELD || head.ptr[0] == SECOND_FIELD);
}

static bool is_wide_text(spb_str head) {
    if (spb_str_strip(&head, SPB_STR("\xFF\xFE")) || spb_str_strip(&head, SPB_STR("\xFE\xFF")) ||
        spb_str_strip(&head, SPB_STR("\0\0\xFE\xFF")) || (head.len >= 4 && (!head.ptr[0] || !head.ptr[1]))) {
        while (head.len && (!head.ptr[0] || spb_is_space(head.ptr[0]) || head.ptr[0] == '['))
            head = spb_str_from(head, 1);
        return head.len >= 2 && head.ptr[0] == '{' && !head.ptr[1];
    }
    return false;
}

static bool starts_json(spb_str head) {
    spb_str_strip(&head, SPB_STR("\xEF\xBB\xBF"));
    while (head.len && (spb_is_space(head.ptr[0]) || spb_is_one_of(head.ptr[0], "[\x1E")))
        head = spb_str_from(head, 1);
    return spb_str_strip(&head, SPB_STR("{")) &&
           (!spb_str_trim(head).len || spb_str_trim(head).ptr[0] == '"');
}

/* JSON Lines as `tail -c` or a log's rotation leaves them: the end of one record, and then another. */
static bool starts_with_cut_line(spb_str head) {
    spb_str first = spb_str_trim(spb_str_split(&head, '\n'));
    return spb_str_ends(first, SPB_STR("}")) && starts_json(head);
}

spb_framing spb_sniff(spb_str head) {
    static const spb_str other_packings[] = {SPB_STR_INIT("\xFD"
                                                          "7zXZ"),
                                             SPB_STR_INIT("BZh"), SPB_STR_INIT("7z\xBC\xAF"),
                                             SPB_STR_INIT("\x04\x22\x4D\x18"), SPB_STR_INIT("PAR1")};
    if (!spb_str_trim(head).len && head.len < 512)
        return SPB_FRAMING_EMPTY;
    if (starts_request(head))
        return SPB_FRAMING_PROTOBUF;
    if (head.len > 4 && (unsigned char)head.ptr[0] < 0x10 && starts_request(spb_str_from(head, 4)))
        return SPB_FRAMING_PREFIXED;
    if (starts_json(head))
        return SPB_FRAMING_JSON;
    for (size_t i = 0; i < SPB_COUNT(other_packings); i++)
        if (spb_str_starts(head, other_packings[i]))
            return SPB_FRAMING_OTHER_PACKING;
    if (starts_with_cut_line(head))
        return SPB_FRAMING_JSON;
    return is_wide_text(head) ? SPB_FRAMING_WIDE_TEXT : SPB_FRAMING_UNKNOWN;
}

spb_frame spb_frame_protobuf(spb_framing framing, spb_str *bytes, bool last) {
    spb_str body = *bytes;
    uint64_t length = 0;
    bool has_length = false;
    if (!bytes->len)
        return (spb_frame){.kind = last ? SPB_FRAME_END : SPB_FRAME_NEED_MORE};
    if (framing == SPB_FRAMING_PROTOBUF) {
        if (!spb_str_strip(&body, SPB_STR("\n")))
            return (spb_frame){.kind = SPB_FRAME_NOT_JSON};
        has_length = spb_take_varint(&body, &length);
        if (!has_length && body.len >= 10)
            return (spb_frame){.kind = SPB_FRAME_NOT_JSON};
    } else if ((has_length = body.len >= 4)) {
        for (int i = 0; i < 4; i++)
            length = length << 8 | (unsigned char)body.ptr[i];
        body = spb_str_from(body, 4);
    }
    if (has_length && length > SPB_MAX_RECORD_SIZE)
        return (spb_frame){.kind = SPB_FRAME_TOO_LARGE};
    if (!has_length || length > body.len)
        return (spb_frame){.kind = last ? SPB_FRAME_CUT_SHORT : SPB_FRAME_NEED_MORE};
    const char *start = framing == SPB_FRAMING_PROTOBUF ? bytes->ptr : body.ptr;
    *bytes = spb_str_from(body, length);
    return (spb_frame){.kind = SPB_FRAME_RECORD, .text = {start, (size_t)(body.ptr - start) + length}};
}
