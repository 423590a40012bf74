/* What one thread does with one batch: attempts, waits, halves and verdicts. */
#include "export/sender.h"

#include <libdeflate.h>
#include <stdio.h>

#include "base/thread.h"
#include "base/time.h"
#include "export/credentials.h"
#include "otlp/to_json.h"

#define FIRST_BACKOFF (200 * SPB_MILLISECOND)
#define LONGEST_BACKOFF (15 * SPB_SECOND)
#define USUAL_RETRY_FOR (5 * SPB_MINUTE)
/* An endpoint that has never answered is most likely wrong. */
#define RETRY_FOR_FIRST_ANSWER (10 * SPB_SECOND)
#define LONGEST_PERSISTENT_WAIT (15 * SPB_MINUTE)
#define COMPLAINT_INTERVAL (30 * SPB_SECOND)
#define ROTATION_GRACE SPB_SECOND

enum {
    GZIP_LEVEL = 1,
    MOST_REFUSALS_BEFORE_ACCEPTANCE = 200,
    MOST_WARNINGS = 10,
    CAUSE_TEXT = 600
};

/* The attempts at one batch. */
typedef struct errand {
    spb_batch *batch;
    spb_buffer *body;
    size_t plain_size; /* Before compression. */
    spb_reply reply;
    char cause[CAUSE_TEXT];
    int64_t first_failure, backoff, not_before;
    bool may_have_arrived, credentials_changed;
} errand;

void spb_sender_free(spb_sender *sender) {
    if (sender->connection)
        sender->delivery->transport->disconnect(sender->connection);
    libdeflate_free_compressor(sender->compressor);
    spb_buffer_free(&sender->json);
    spb_buffer_free(&sender->compressed);
    spb_arena_free(&sender->arena);
}

static bool make_plain_body(spb_sender *sender, errand *job) {
    job->body = &job->batch->bytes;
    if (sender->delivery->options->protocol == SPB_HTTP_JSON) {
        spb_buffer_clear(&sender->json);
        spb_request_to_json(&sender->json, spb_buffer_view(job->body), job->batch->signal);
        job->body = &sender->json;
    }
    job->plain_size = job->body->len;
    return sender->json.status == SPB_OK;
}

static bool compress_body(spb_sender *sender, errand *job) {
    if (sender->delivery->options->compression != SPB_GZIP)
        return true;
    if (!sender->compressor && !(sender->compressor = libdeflate_alloc_compressor(GZIP_LEVEL)))
        return false;
    size_t room = libdeflate_gzip_compress_bound(sender->compressor, job->body->len);
    spb_buffer_clear(&sender->compressed);
    char *out = spb_buffer_reserve(&sender->compressed, room);
    if (!out)
        return false;
    sender->compressed.len =
        libdeflate_gzip_compress(sender->compressor, job->body->data, job->body->len, out, room);
    job->body = &sender->compressed;
    return true;
}

/* The batch is about to be sent again, whole or in parts. The lock is held. */
static void count_repeat(spb_delivery *delivery, const errand *job) {
    if (job->reply.unanswered && job->batch->signal == SPB_TRACES)
        delivery->totals.possible_repeats += job->batch->count;
}

/* Waits for the errand's own delay, the backend's, the rate and a place in the window. False once stopped. */
static bool await_turn(spb_delivery *delivery, const errand *job) {
    const spb_export_options *options = delivery->options;
    pthread_mutex_lock(&delivery->lock);
    int64_t now;
    for (;;) {
        int64_t due = job->not_before > delivery->not_before ? job->not_before : delivery->not_before;
        now = spb_ticks();
        if (delivery->stopped || (now >= due && delivery->in_flight < delivery->window))
            break;
        spb_cond_wait_until(&delivery->turn_free, &delivery->lock, now < due ? due : SPB_FOREVER);
    }
    bool go = !delivery->stopped;
    if (go) {
        delivery->in_flight++;
        delivery->totals.requests++;
        delivery->totals.retries += job->first_failure != 0;
        count_repeat(delivery, job);
        if (options->rate > 0)
            delivery->not_before =
                now + (int64_t)((options->rate_in_requests ? 1 : job->batch->count) / options->rate * 1e9);
    }
    pthread_mutex_unlock(&delivery->lock);
    return go;
}

static void end_turn(spb_delivery *delivery, const spb_reply *reply, int64_t took) {
    const spb_export_options *options = delivery->options;
    pthread_mutex_lock(&delivery->lock);
    delivery->in_flight--;
    delivery->answered |= reply->from_backend || reply->timed_out;
    if (reply->outcome == SPB_RETRY) {
        delivery->window = (delivery->window + 1) / 2;
    } else if (reply->outcome == SPB_ACCEPTED) {
        delivery->last_acceptance = spb_ticks();
        delivery->proven = true;
        delivery->window +=
            delivery->window < options->concurrency && (!options->timeout || took < options->timeout / 4);
    }
    pthread_cond_broadcast(&delivery->turn_free);
    pthread_mutex_unlock(&delivery->lock);
}

static void note_in_flight(const spb_delivery *delivery, const errand *job, int sign) {
    if (delivery->observer.in_flight)
        delivery->observer.in_flight(delivery->observer.context, job->batch->signal,
                                     sign * (int64_t)job->batch->count);
}

/* A token file may be replaced just after the backend has stopped taking the old one. */
static bool credentials_rotate(spb_sender *sender, const spb_list *used) {
    spb_delivery *delivery = sender->delivery;
    const spb_export_options *options = delivery->options;
    spb_list current;
    spb_error ignored;
    for (int64_t until = spb_ticks() + ROTATION_GRACE;
         options->bearer_token_file || options->header_files.count;) {
        if (spb_gather_headers(options, &sender->arena, &current, &ignored) == SPB_OK &&
            !spb_same_headers(used, &current))
            return true;
        if (spb_ticks() > until || atomic_load(&delivery->cancelled))
            break;
        nanosleep(&(struct timespec){0, ROTATION_GRACE / 10}, NULL);
    }
    return false;
}

static void attempt(spb_sender *sender, errand *job) {
    spb_delivery *delivery = sender->delivery;
    spb_reply *reply = &job->reply;
    spb_list headers;
    spb_error error;
    int64_t start = spb_ticks();
    spb_arena_reset(&sender->arena);
    if (spb_gather_headers(delivery->options, &sender->arena, &headers, &error) != SPB_OK) {
        spb_set_reply(reply, SPB_RETRY, "%.190s", error.message);
    } else if (!sender->connection &&
               !(sender->connection = delivery->transport->connect(delivery->channel))) {
        spb_set_reply(reply, SPB_RETRY, "out of memory");
    } else {
        note_in_flight(delivery, job, 1);
        delivery->transport->call(
            sender->connection, &sender->arena,
            &(spb_request){job->batch->signal, job->body, &headers, &delivery->cancelled}, reply);
        /* An accepted batch stays counted until its observer has recorded it. */
        if (reply->unanswered || reply->outcome == SPB_ACCEPTED)
            job->may_have_arrived = true;
        else
            note_in_flight(delivery, job, -1);
        /* An answer that we lacked the memory to read may have rejected some of the batch. */
        if (sender->arena.failed) {
            spb_set_reply(reply, SPB_RETRY, "out of memory");
            reply->unanswered = true;
        }
        spb_scrub_message(reply->message, &headers, spb_buffer_view(&job->batch->bytes));
    }
    end_turn(delivery, reply, spb_ticks() - start);
    job->credentials_changed =
        reply->outcome == SPB_DENIED && !job->credentials_changed && credentials_rotate(sender, &headers);
    snprintf(job->cause, sizeof job->cause, "%s%s%s", reply->cause, reply->message[0] ? ": " : "",
             reply->message);
}

static const char *advice(const spb_delivery *delivery, const spb_reply *reply) {
    const char *hint = spb_target_hint(delivery->options, &delivery->target);
    if (reply->outcome == SPB_DENIED)
        return "; check the credentials (--header, --header-file, --bearer-token-file)";
    if (reply->outcome == SPB_MISDIRECTED && !hint[0] && !strchr(reply->cause, ';'))
        return "; check the endpoint's path and --protocol";
    return reply->outcome == SPB_MISDIRECTED || !delivery->answered ? hint : "";
}

/* Stops the whole delivery, and says why unless something else has stopped it. The lock is held. */
static void give_up(spb_delivery *delivery, const errand *job, const char *why) {
    if (!delivery->stopped)
        spb_say(&delivery->reporter, SPB_PROBLEM, "%s %s: %s%s", delivery->target.shown, why, job->cause,
                advice(delivery, &job->reply));
    delivery->stopped = true;
    pthread_cond_broadcast(&delivery->room_made);
    pthread_cond_broadcast(&delivery->turn_free);
}

/* Between the back-off and a quarter more, so that never less than a backend asked for. */
static int64_t next_wait(spb_sender *sender, errand *job) {
    int64_t grown = job->backoff ? job->backoff + job->backoff / 2 : FIRST_BACKOFF;
    sender->jitter = spb_hash((spb_str){(const char *)&sender->jitter, sizeof sender->jitter}, 0);
    job->backoff = grown > LONGEST_BACKOFF ? LONGEST_BACKOFF : grown;
    if (job->reply.delay > job->backoff)
        job->backoff = job->reply.delay;
    return job->backoff +
           (int64_t)(sender->jitter % (uint64_t)(job->backoff / (job->reply.delay > 0 ? 20 : 4) + 1));
}

static int64_t patience(const spb_delivery *delivery) {
    if (delivery->options->retry_for >= 0)
        return delivery->options->retry_for;
    return delivery->answered || delivery->proven ? USUAL_RETRY_FOR : RETRY_FOR_FIRST_ANSWER;
}

/* Sets when to try again, or stops the delivery if nothing has been accepted for too long. */
static void plan_retry(spb_sender *sender, errand *job) {
    spb_delivery *delivery = sender->delivery;
    char text[SPB_TIME_TEXT], why[160];
    int64_t now = spb_ticks(), wait = next_wait(sender, job);
    job->first_failure = job->first_failure ? job->first_failure : now;
    pthread_mutex_lock(&delivery->lock);
    int64_t since =
        job->first_failure > delivery->last_acceptance ? job->first_failure : delivery->last_acceptance;
    int64_t left =
        delivery->options->persistent ? LONGEST_PERSISTENT_WAIT : patience(delivery) - (now - since);
    job->not_before = now + (wait < left ? wait : left);
    if (job->reply.delay > 0 && job->reply.delay > left && !delivery->options->persistent) {
        snprintf(why, sizeof why, "asks for a wait of %s, which is past --retry-for",
                 spb_format_duration(text, job->reply.delay));
        give_up(delivery, job, why);
    } else if (left <= 0) {
        snprintf(why, sizeof why, "%s, and --retry-for (%s) is used up",
                 job->reply.unreachable ? "cannot be reached" : "keeps failing",
                 spb_format_duration(text, patience(delivery)));
        give_up(delivery, job, why);
    } else if (!delivery->stopped &&
               (!delivery->last_complaint || now - delivery->last_complaint > COMPLAINT_INTERVAL)) {
        delivery->last_complaint = now;
        spb_say(&delivery->reporter, SPB_WARNING, "%s %s: %s%s; retrying",
                job->reply.unreachable ? "cannot reach" : "no success at", delivery->target.shown, job->cause,
                advice(delivery, &job->reply));
    }
    /* A backend that names a delay means all requests, not just this one. */
    if (job->reply.delay > 0 && job->not_before > delivery->not_before)
        delivery->not_before = job->not_before;
    pthread_mutex_unlock(&delivery->lock);
}

static void settle(spb_delivery *delivery, errand *job, spb_fate fate, int64_t rejected) {
    bool noteworthy = rejected || (fate == SPB_FATE_ACCEPTED && job->reply.message[0]);
    pthread_mutex_lock(&delivery->lock);
    if (noteworthy && delivery->warnings++ < MOST_WARNINGS) {
        const char *items = job->batch->signal == SPB_TRACES ? "spans" : "log records";
        if (rejected)
            spb_say(&delivery->reporter, SPB_PROBLEM, "%lld of a request's %u %s rejected: %s",
                    (long long)rejected, job->batch->count, items, job->cause);
        else
            spb_say(&delivery->reporter, SPB_WARNING, "%s accepted a request with a warning: %s",
                    delivery->target.shown, job->reply.message);
    }
    pthread_mutex_unlock(&delivery->lock);
    spb_settle(delivery, job->batch,
               &(spb_settlement){fate, rejected, job->may_have_arrived, noteworthy ? job->cause : ""});
}

static void run_out_of_memory(spb_delivery *delivery, errand *job) {
    snprintf(job->cause, sizeof job->cause, "out of memory");
    pthread_mutex_lock(&delivery->lock);
    if (!delivery->options->persistent)
        give_up(delivery, job, "gets no more requests");
    pthread_mutex_unlock(&delivery->lock);
    settle(delivery, job, SPB_FATE_UNDELIVERED, 0);
}

static void deliver_halves(spb_sender *sender, errand *job) {
    uint32_t half = job->batch->count / 2;
    spb_batch *first = spb_batch_part(job->batch, 0, half),
              *second = spb_batch_part(job->batch, half, job->batch->count - half);
    if (!first || !second) {
        spb_batch_free(first);
        spb_batch_free(second);
        run_out_of_memory(sender->delivery, job);
        return;
    }
    pthread_mutex_lock(&sender->delivery->lock);
    count_repeat(sender->delivery, job);
    pthread_mutex_unlock(&sender->delivery->lock);
    spb_batch_free(job->batch);
    spb_sender_deliver(sender, first);
    spb_sender_deliver(sender, second);
}

static bool must_be_halved(spb_delivery *delivery, const errand *job) {
    const spb_export_options *options = delivery->options;
    pthread_mutex_lock(&delivery->lock);
    bool too_large = job->plain_size > delivery->largest_body && !delivery->stopped;
    pthread_mutex_unlock(&delivery->lock);
    return job->batch->count > 1 && (too_large || job->batch->count > options->batch_spans ||
                                     job->batch->bytes.len > (size_t)options->batch_bytes);
}

/* Learns from a refusal. False if the backend seems to refuse everything, which is no fault of this batch. */
static bool is_batch_at_fault(spb_delivery *delivery, const errand *job) {
    pthread_mutex_lock(&delivery->lock);
    if (job->reply.outcome == SPB_TOO_LARGE && job->batch->count > 1 &&
        job->plain_size <= delivery->largest_body)
        delivery->largest_body = job->plain_size - job->plain_size / 4;
    bool at_fault = job->reply.outcome != SPB_DENIED && job->reply.outcome != SPB_MISDIRECTED &&
                    (delivery->proven || delivery->options->persistent ||
                     ++delivery->refusals_before_acceptance < MOST_REFUSALS_BEFORE_ACCEPTANCE);
    /* Many trace backends take no logs, and that must not cost the spans. */
    at_fault |= job->batch->signal == SPB_LOGS && job->reply.outcome == SPB_MISDIRECTED;
    if (!at_fault && !delivery->options->persistent)
        give_up(delivery, job, "refuses every request");
    pthread_mutex_unlock(&delivery->lock);
    return at_fault;
}

/* A request that keeps timing out may be too much for the link or the backend. */
static bool keeps_timing_out(const errand *job, int timeouts) {
    return timeouts >= 3 && job->batch->count > 1 && job->plain_size > (64 << 10);
}

static void send_until_settled(spb_sender *sender, errand *job) {
    spb_delivery *delivery = sender->delivery;
    uint32_t count = job->batch->count;
    for (int timeouts = 0; await_turn(delivery, job);) {
        attempt(sender, job);
        const spb_reply *reply = &job->reply;
        timeouts += reply->timed_out;
        if (reply->outcome == SPB_ACCEPTED) {
            settle(delivery, job, SPB_FATE_ACCEPTED,
                   reply->rejected < 0       ? 0
                   : reply->rejected > count ? count
                                             : reply->rejected);
            return;
        }
        if (job->credentials_changed)
            continue;
        if (reply->outcome == SPB_RETRY ? keeps_timing_out(job, timeouts)
                                        : is_batch_at_fault(delivery, job)) {
            if (count > 1 && reply->outcome != SPB_REFUSED && reply->outcome != SPB_MISDIRECTED)
                deliver_halves(sender, job);
            else
                settle(delivery, job, SPB_FATE_REJECTED, count);
            return;
        }
        plan_retry(sender, job);
    }
    settle(delivery, job, SPB_FATE_UNDELIVERED, 0);
}

void spb_sender_deliver(spb_sender *sender, spb_batch *batch) {
    spb_delivery *delivery = sender->delivery;
    errand job = {.batch = batch};
    bool made = must_be_halved(delivery, &job) || make_plain_body(sender, &job);
    if (made && must_be_halved(delivery, &job)) {
        deliver_halves(sender, &job);
    } else if (made && job.plain_size > (size_t)delivery->options->max_request_bytes && batch->count == 1) {
        snprintf(job.cause, sizeof job.cause,
                 "it alone takes %zu bytes, which is more than --max-request-size", job.plain_size);
        settle(delivery, &job, SPB_FATE_REJECTED, 1);
    } else if (made && compress_body(sender, &job)) {
        send_until_settled(sender, &job);
    } else {
        run_out_of_memory(delivery, &job);
    }
}
