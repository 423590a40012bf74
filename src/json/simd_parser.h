/* The C face of simdjson. Only json/parse.c calls it. */
#ifndef SPB_JSON_SIMD_PARSER_H
#define SPB_JSON_SIMD_PARSER_H

#ifdef __cplusplus
extern "C" {
#endif

#include "model/value.h"

typedef enum spb_simd_result {
    SPB_SIMD_OK,
    SPB_SIMD_REFUSED,
    SPB_SIMD_TOO_DEEP,
    SPB_SIMD_NO_MEMORY
} spb_simd_result;

typedef struct spb_simd_parser spb_simd_parser;

spb_simd_parser *spb_simd_parser_new(void);
void spb_simd_parser_free(spb_simd_parser *parser);

/* Containers go on the arena; strings stay in the parser until its next use. Unless `padded`, the text
 * is copied first. */
spb_simd_result spb_simd_parse(spb_simd_parser *parser, spb_str text, bool padded, spb_arena *arena,
                               spb_value *value);

#ifdef __cplusplus
}
#endif
#endif
