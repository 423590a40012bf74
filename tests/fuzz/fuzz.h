/* The fuzz targets. One program holds them all; SPB_FUZZ_TARGET picks one. */
#ifndef SPB_TESTS_FUZZ_H
#define SPB_TESTS_FUZZ_H

#include <stdio.h>
#include <stdlib.h>

#include "json/workspace.h"

#define REQUIRE(condition)                                                                \
    do {                                                                                  \
        if (!(condition)) {                                                               \
            fprintf(stderr, "%s:%d: %s does not hold\n", __FILE__, __LINE__, #condition); \
            abort();                                                                      \
        }                                                                                 \
    } while (0)

/* Runs the input through the whole pipeline, under options that follow from its bytes, and checks that the
 * output decodes and is valid UTF-8. Without a format or a mapping file, records are recognised. */
void fuzz_pipeline(spb_str input, const char *format, const char *map_file);

/* Requires strict JSON, and so valid UTF-8. */
void fuzz_require_json(spb_str text);

/* The target that the name means is run on the input. Every format's name is a target too. */
void fuzz_run(const char *target, spb_str input);
void fuzz_list_targets(void);

#endif
