/* Finds whether a short text repeats part of a long one, in time linear in both. */
#ifndef SPB_BASE_OVERLAP_H
#define SPB_BASE_OVERLAP_H

#include "base/str.h"

enum {
    SPB_OVERLAP_BYTES = 24
};

typedef struct spb_overlap {
    spb_str text;
    bool indexed;
    uint64_t filter[32]; /* A bit for each eight-byte word of the text, once `indexed`. */
} spb_overlap;

static inline void spb_overlap_init(spb_overlap *overlap, spb_str short_text) {
    overlap->text = short_text;
    overlap->indexed = false;
}

/* Whether the two texts share SPB_OVERLAP_BYTES in a row. */
bool spb_overlap_found(spb_overlap *overlap, spb_str long_text);

#endif
