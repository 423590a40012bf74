/* Images, sound, video and files, which every provider wraps differently. */
#include "genai/parts.h"

#define WRAPPERS \
    "image_url|input_audio|audio_url|video_url|inline_data|file_data|source|file|image|audio|video|document"
#define PAYLOADS "file_id|url|uri|file_uri|file_url|image_url|data|base64|bytes|file_data|image|path|content"

typedef struct media {
    spb_str type; /* The source's words for what it is. */
    spb_str mime_type;
    const spb_value *payload;
    bool is_file_id, is_path;
} media;

/* Descends through at most two wrappers, as in Bedrock's image.source.bytes. */
static bool find_payload(spb_translation *state, spb_object *object, media *found, int depth) {
    if (!found->mime_type.len)
        found->mime_type = spb_text(spb_take_text(object, "mime_type|media_type"));
    spb_object inner = {spb_peek(object->map, WRAPPERS), 0};
    if (inner.map->type == SPB_MAP && depth < 2) {
        if (!find_payload(state, &inner, found, depth + 1))
            return false;
        spb_place(object, inner.map);
        spb_take(&inner, "type");
        spb_leave_rest(state, &inner);
        return true;
    }
    found->payload = spb_take_text(object, PAYLOADS);
    found->is_file_id = found->payload == spb_get(object->map, "file_id");
    found->is_path = found->payload == spb_peek(object->map, "url|uri|file_uri|file_url|image_url|path");
    return found->payload->count > 0;
}

static spb_value modality(const media *found) {
    static const spb_str known[] = {SPB_STR_INIT("image"), SPB_STR_INIT("audio"), SPB_STR_INIT("video")};
    for (size_t i = 0; i < SPB_COUNT(known); i++)
        if (spb_str_istarts(found->mime_type, known[i]) || spb_str_icontains(found->type, known[i]))
            return spb_constant(known[i]);
    return SPB_CONSTANT("document");
}

static bool is_base64(spb_str text) {
    for (size_t i = 0; i < text.len; i++)
        if (!spb_is_alnum(text.ptr[i]) && !spb_is_one_of(text.ptr[i], "+/=-_\r\n"))
            return false;
    return true;
}

/* Takes "data:TYPE;base64," off the text. */
static bool strip_data_uri(spb_str *text, spb_str *mime_type) {
    spb_str rest = *text;
    if (!spb_str_strip(&rest, SPB_STR("data:")))
        return false;
    spb_str head = spb_str_split(&rest, ',');
    if (!spb_str_ends(head, SPB_STR(";base64")))
        return false;
    *mime_type = spb_str_split(&head, ';');
    *text = rest;
    return true;
}

/* For a part without a type, the key of its wrapper. */
static spb_str wrapper_name(const spb_value *part) {
    const spb_value *wrapper = spb_peek(part, WRAPPERS);
    for (uint32_t i = 0; wrapper->type == SPB_MAP && i < part->count; i++)
        if (spb_child(part, i) == wrapper)
            return part->as.members[i].key;
    return SPB_STR("");
}

spb_value spb_media_part(spb_translation *state, spb_object *object, spb_str type) {
    media found = {.type = type.len ? type : wrapper_name(object->map)};
    bool named = type.len ? spb_word_in(type, "image|image_url|input_image|audio|audio_url|input_audio|video|"
                                              "video_url|file|input_file|document|media|blob|uri")
                          : found.type.len > 0;
    /* Anthropic's plain-text documents have `data` that is not base64. */
    bool plain = spb_word_in(spb_text(spb_get(spb_get(object->map, "source"), "type")), "text");
    if (!named || !find_payload(state, object, &found, 0))
        return spb_null;
    spb_str payload = spb_text(found.payload);
    if (plain)
        return spb_text_part(state->arena, payload);
    bool blob = strip_data_uri(&payload, &found.mime_type) ||
                (!found.is_file_id && !found.is_path && is_base64(payload));
    spb_str part_type = blob ? SPB_STR("blob") : found.is_file_id ? SPB_STR("file") : SPB_STR("uri");
    spb_str key = blob ? SPB_STR("content") : found.is_file_id ? SPB_STR("file_id") : SPB_STR("uri");
    spb_member members[] = {
        SPB_MEMBER("type", spb_constant(part_type)),
        SPB_MEMBER("modality", modality(&found)),
        SPB_MEMBER("mime_type", found.mime_type.len ? spb_string(found.mime_type) : spb_null),
        {key, spb_string(payload)}};
    return spb_compact_map(state->arena, members, SPB_COUNT(members));
}
