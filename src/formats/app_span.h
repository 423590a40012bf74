/* What the readers of applications' exports share when they describe one span. */
#ifndef SPB_FORMATS_APP_SPAN_H
#define SPB_FORMATS_APP_SPAN_H

#include "formats/tracer.h"
#include "genai/operations.h"
#include "genai/translation.h"
#include "genai/usage.h"

/* The text if it can be an identifier: short and without blanks. Else empty. */
spb_str spb_identifier(const spb_value *value);

/* Sets the operation, and makes the span's name its tool, agent or workflow name. A name that reads as a
 * sentence may be built from user input, so it stays a title, which the policy compares with the content. */
void spb_set_named_operation(spb_arena *arena, spb_span *span, spb_operation operation);

/* Adds the provider and the request's model, whose prefix may name the provider. Either may be empty. */
void spb_add_model(spb_arena *arena, spb_span *span, spb_str provider, spb_str model);

/* Adds the gen_ai.request.* settings. If the map holds more, such as instructions, it is also site.`name`. */
void spb_add_parameters(spb_arena *arena, spb_span *span, spb_str name, const spb_value *parameters);

/* Adds the id, model and finish reasons of a provider's response or of LangChain's metadata on one. */
void spb_add_response_facts(spb_arena *arena, spb_span *span, const spb_value *response);

/* Adds a span's input and output as content, under the keys of its operation. */
void spb_add_input_output(spb_arena *arena, spb_span *span, spb_operation operation, const spb_value *input,
                          const spb_value *output);

/* Stores write zeros for counts that they were not given, and for a model that they have no price for. */
void spb_add_known_usage(spb_arena *arena, spb_span *span, const spb_usage *usage);
void spb_add_known_cost(spb_arena *arena, spb_span *span, const spb_value *cost);

void spb_add_first_chunk(spb_arena *arena, spb_span *span, const spb_value *time);

/* site.`name` as metadata if the value is an identifier or a number, else as an unknown field. */
void spb_add_word(spb_arena *arena, spb_attrs *attrs, spb_str name, const spb_value *value);

/* site.`name` as an unknown field, which makes it content whatever its name. Empty values are left out. */
void spb_add_unknown(spb_arena *arena, spb_attrs *attrs, spb_str name, const spb_value *value);

/* The members of a record that spb_pick did not find, each as an unknown field. */
void spb_add_unpicked(spb_arena *arena, spb_attrs *attrs, const spb_value *record, const spb_value **found,
                      size_t found_count);

/* Each member as the unknown field site.metadata.KEY, so that --keep can free it alone. */
void spb_add_metadata(spb_arena *arena, spb_attrs *attrs, const spb_value *metadata);

#endif
