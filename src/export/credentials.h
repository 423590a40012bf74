/* The headers of a request, and keeping their values out of messages. */
#ifndef SPB_EXPORT_CREDENTIALS_H
#define SPB_EXPORT_CREDENTIALS_H

#include "base/buffer.h"
#include "export/options.h"

/* Gives the headers with lower-case names, each once. Files are read on every call, so a rotated token is
 * used at once. Fails for a header that the protocol cannot carry. */
spb_status spb_gather_headers(const spb_export_options *options, spb_arena *arena, spb_list *headers,
                              spb_error *error);

/* A pipe, as in --bearer-token-file <(command), can be read only once. This turns each into a plain header.
 */
spb_status spb_read_piped_headers(spb_export_options *options, spb_arena *arena, spb_error *error);

bool spb_same_headers(const spb_list *a, const spb_list *b);

/* Whether a header says where data goes, such as a project's name, and is no credential. */
bool spb_is_routing_header(spb_str name);

/* Backends quote what they were sent. This stars out, in place, the headers' values, sensitive data, and
 * whatever the message repeats of `request`. */
void spb_scrub_message(char *message, const spb_list *headers, spb_str request);

#endif
