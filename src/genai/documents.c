#include "genai/documents.h"

#include "genai/translation.h"

enum {
    DOC,
    CHUNK,
    SCORE,
    TOKENS,
    USED,
    ID,
    FIELD_COUNT
};
static const spb_str field_names[FIELD_COUNT] = {SPB_STR_INIT("doc"),   SPB_STR_INIT("chunk"),
                                                 SPB_STR_INIT("score"), SPB_STR_INIT("tokens"),
                                                 SPB_STR_INIT("used"),  SPB_STR_INIT("id")};

/* Some applications put the passage itself where its id belongs. */
static bool reads_as_id(spb_str text) {
    size_t blanks = 0;
    for (size_t i = 0; i < text.len; i++)
        blanks += spb_is_space(text.ptr[i]);
    return text.len > 0 && text.len <= 128 && blanks <= 2;
}

/* Frameworks and vector stores have other names for both, and LangChain keeps them in `metadata`. */
static void pick_fields(const spb_value *document, const spb_value **fields) {
    spb_pick(document, field_names, FIELD_COUNT, fields);
    if (fields[ID]->type == SPB_NULL && fields[DOC]->type == SPB_NULL) {
        const char *names = "id|document.id|document_id|doc_id|id_|_id|node_id";
        fields[ID] =
            spb_either(spb_peek(document, names), spb_peek(spb_peek(document, "metadata|node"), names));
    }
    if (fields[SCORE]->type == SPB_NULL) {
        const char *names = "score|document.score|relevance_score|similarity|_score";
        fields[SCORE] = spb_either(spb_peek(document, names), spb_peek(spb_get(document, "metadata"), names));
    }
}

/* Empty if the document has none. */
static spb_str document_id(spb_arena *arena, const spb_value **fields) {
    spb_str id = spb_as_text(arena, fields[ID]);
    if (id.len)
        return id;
    id = spb_as_text(arena, fields[DOC]);
    spb_str chunk = spb_as_text(arena, fields[CHUNK]);
    if (!reads_as_id(id))
        return SPB_STR("");
    return reads_as_id(chunk) && !memchr(chunk.ptr, ' ', chunk.len)
               ? spb_arena_join(arena, id, SPB_STR("#"), chunk)
               : id;
}

void spb_add_documents(spb_arena *arena, spb_span *span, spb_str fallback, const spb_value *documents) {
    spb_offer(arena, &span->attrs, SPB_KEY_DOCUMENTS, fallback, documents);
    uint32_t count = spb_item_count(documents);
    spb_value *ids = SPB_NEW_ARRAY(arena, spb_value, count), *scores = SPB_NEW_ARRAY(arena, spb_value, count),
              *used = SPB_NEW_ARRAY(arena, spb_value, count);
    if (!ids || !scores || !used || documents->type != SPB_ARRAY)
        return;
    bool all_ids = true, all_scores = true, all_used = true;
    for (uint32_t i = 0; i < count; i++) {
        const spb_value *fields[FIELD_COUNT];
        pick_fields(&documents->as.items[i], fields);
        ids[i] = spb_string(document_id(arena, fields));
        scores[i] = spb_double(0);
        used[i] = spb_bool(false);
        all_ids &= reads_as_id(spb_text(&ids[i]));
        all_scores &= spb_as_double(fields[SCORE], &scores[i].as.real);
        all_used &= spb_as_bool(fields[USED], &used[i].as.boolean);
    }
    if (all_ids)
        spb_add(arena, &span->attrs, SPB_KEY_SITE_RETRIEVAL_IDS, spb_array(ids, count));
    if (all_scores)
        spb_add(arena, &span->attrs, SPB_KEY_SITE_RETRIEVAL_SCORES, spb_array(scores, count));
    if (all_used)
        spb_add(arena, &span->attrs, SPB_KEY_SITE_RETRIEVAL_USED, spb_array(used, count));
}

static bool translate_document(spb_arena *arena, const spb_value *source, spb_value *document) {
    const spb_value *fields[FIELD_COUNT];
    pick_fields(source, fields);
    spb_str id = document_id(arena, fields);
    spb_member *members = SPB_NEW_ARRAY(arena, spb_member, spb_member_count(source) + 2);
    double score;
    if (!members || !id.len || !spb_as_double(fields[SCORE], &score))
        return false;
    uint32_t count = 0;
    members[count++] = (spb_member){field_names[ID], spb_string(id)};
    members[count++] = (spb_member){field_names[SCORE], spb_double(score)};
    bool doc_in_id = spb_is_missing(fields[ID]),
         chunk_in_id = doc_in_id && id.len > spb_as_text(arena, fields[DOC]).len;
    for (uint32_t i = 0; i < source->count; i++) {
        const spb_value *value = &source->as.members[i].value;
        spb_member member = source->as.members[i];
        int64_t tokens;
        bool used;
        if (spb_str_eq(member.key, field_names[ID]) || spb_str_eq(member.key, field_names[SCORE]) ||
            value == fields[ID] || value == fields[SCORE] || (value == fields[DOC] && doc_in_id) ||
            (value == fields[CHUNK] && chunk_in_id))
            continue;
        if (value == fields[TOKENS] && spb_as_int(value, &tokens))
            member = (spb_member){field_names[TOKENS], spb_int(tokens)};
        else if (value == fields[USED] && spb_as_bool(value, &used))
            member = (spb_member){field_names[USED], spb_bool(used)};
        members[count++] = member;
    }
    *document = spb_map(members, count);
    return true;
}

bool spb_translate_documents(spb_arena *arena, const spb_value *source, spb_value *documents) {
    if (source->type == SPB_MAP && source->count == 1) /* As in {"documents": [...]}. */
        source = spb_child(source, 0);
    *documents = source->type == SPB_ARRAY ? spb_container_clone(arena, source) : spb_null;
    for (uint32_t i = 0; i < documents->count; i++)
        if (!translate_document(arena, &source->as.items[i], spb_writable_child(documents, i)))
            return false;
    return documents->type == SPB_ARRAY;
}
