#include "api/process.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/random.h>
#include <unistd.h>

#include "base/time.h"

unsigned spb_forks;

static pthread_once_t watch_once = PTHREAD_ONCE_INIT;
static bool watching;
static atomic_uint grpc_claim; /* The claimant's spb_forks plus one. */

/* Ids are the hashes of a counter that starts at 128 random bits. */
static _Thread_local struct {
    uint64_t key, counter;
    bool seeded;
} sequence;

static void enter_child(void) {
    spb_forks++;
    sequence.seeded = false;
}

static void watch(void) {
    watching = pthread_atfork(NULL, NULL, enter_child) == 0;
}

bool spb_watch_forks(void) {
    pthread_once(&watch_once, watch);
    return watching;
}

bool spb_claim_grpc(void) {
    unsigned earlier = 0;
    return atomic_compare_exchange_strong(&grpc_claim, &earlier, spb_forks + 1) || earlier == spb_forks + 1;
}

static void seed(void) {
    uint64_t random[2] = {0};
    /* The clock and the thread keep sequences apart where a sandbox forbids getrandom. */
    (void)!getrandom(random, sizeof random, 0);
    sequence.key = random[0] ^ (uint64_t)spb_now();
    sequence.counter = random[1] ^ (uint64_t)gettid() << 40;
    sequence.seeded = true;
}

spb_span_id spb_random_id(void) {
    if (!sequence.seeded)
        seed();
    spb_span_id id;
    do {
        const uint64_t words[] = {sequence.key, sequence.counter++};
        id = spb_hash((spb_str){(const char *)words, sizeof words}, 0);
    } while (!id);
    return id;
}

spb_context spb_child_context(const spb_context *parent) {
    spb_context child = *parent;
    if (!parent->span_id) {
        spb_store_big_endian(child.trace_id.bytes, spb_random_id());
        spb_store_big_endian(child.trace_id.bytes + 8, spb_random_id());
        child.flags = SPB_FLAG_SAMPLED | SPB_FLAG_RANDOM;
    }
    child.span_id = spb_random_id();
    return child;
}
