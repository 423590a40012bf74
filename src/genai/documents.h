/* Retrieved documents. */
#ifndef SPB_GENAI_DOCUMENTS_H
#define SPB_GENAI_DOCUMENTS_H

#include "genai/attrs.h"

/* Offers a retrieval's result as gen_ai.retrieval.documents, or else site.`fallback`. Also adds the arrays
 * of ids, scores and use, which hold no text, where the source gives them for every document. */
void spb_add_documents(spb_arena *arena, spb_span *span, spb_str fallback, const spb_value *documents);

/* False unless every document has the id and the score that the schema requires. */
bool spb_translate_documents(spb_arena *arena, const spb_value *source, spb_value *documents);

#endif
