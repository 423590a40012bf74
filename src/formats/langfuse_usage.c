/* Langfuse means each key of usageDetails as a bucket of its own, so `input` leaves out what is cached and
 * `output` what is under output_*. Not every SDK subtracted, which a total that lacks the buckets shows. */
#include "base/number.h"
#include "formats/langfuse.h"
#include "model/coerce.h"

/* Each pair is for the input and the output. */
typedef struct buckets {
    int64_t known[2];    /* Media and reasoning. */
    int64_t unknown[2];  /* Such as service tiers. These count only if the total bears them out. */
    int64_t timed_cache; /* Writes to the cache, which may be listed by how long they last. */
} buckets;

static void raise_to(int64_t *count, int64_t number) {
    *count = number > *count ? number : *count;
}

static bool says(spb_str key, const char *word) {
    return spb_str_icontains(key, spb_cstr(word));
}

static void sort_bucket(spb_str key, int64_t number, buckets *sums, int64_t *n) {
    bool output = spb_str_starts(key, SPB_STR("output_")), reasoning = says(key, "reasoning");
    if (reasoning)
        raise_to(&n[SPB_USED_REASONING], number);
    if (says(key, "cache") && !says(key, "miss")) {
        bool written = says(key, "creat") || says(key, "write");
        if (written && (says(key, "5m") || says(key, "1h")))
            number = sums->timed_cache = spb_add_capped(sums->timed_cache, number);
        raise_to(&n[written ? SPB_USED_CACHE_CREATION : SPB_USED_CACHE_READ], number);
    } else if (output || spb_str_starts(key, SPB_STR("input_"))) {
        int64_t *pair =
            says(key, "audio") || says(key, "image") || (output && reasoning) ? sums->known : sums->unknown;
        pair[output] = spb_add_capped(pair[output], number);
    }
}

static int64_t beyond_total(const int64_t *n) {
    return n[SPB_USED_TOTAL] < 0 ? -1
                                 : n[SPB_USED_TOTAL] - spb_add_capped(n[SPB_USED_INPUT], n[SPB_USED_OUTPUT]);
}

void spb_add_langfuse_buckets(const spb_value *details, int64_t original_input, spb_usage *usage) {
    int64_t *n = usage->n, number;
    buckets sums = {0};
    for (uint32_t i = 0; i < details->count; i++)
        if (details->as.members[i].key.len > sizeof "output" && spb_as_int(spb_child(details, i), &number) &&
            number >= 0)
            sort_bucket(details->as.members[i].key, number, &sums, n);
    if (n[SPB_USED_INPUT] < 0 || n[SPB_USED_OUTPUT] < 0 || !spb_has(details, "input"))
        return;
    int64_t more_input = spb_add_capped(sums.known[0], spb_cached_tokens(usage)), more_output = sums.known[1],
            beyond = beyond_total(n);
    bool counted_whole = original_input == n[SPB_USED_INPUT];
    bool input_whole = (counted_whole || beyond == 0 || (beyond == more_output && beyond != more_input)) &&
                       more_input <= n[SPB_USED_INPUT];
    bool output_whole = (beyond == 0 || beyond == more_input) && more_output <= n[SPB_USED_OUTPUT];
    n[SPB_USED_INPUT] = spb_add_capped(n[SPB_USED_INPUT], input_whole ? 0 : more_input);
    n[SPB_USED_OUTPUT] = spb_add_capped(n[SPB_USED_OUTPUT], output_whole ? 0 : more_output);
    if (!counted_whole && beyond_total(n) == spb_add_capped(sums.unknown[0], sums.unknown[1])) {
        n[SPB_USED_INPUT] += sums.unknown[0];
        n[SPB_USED_OUTPUT] += sums.unknown[1];
    }
    n[SPB_USED_TOTAL] = -1;
    usage->cache_apart = false;
}
