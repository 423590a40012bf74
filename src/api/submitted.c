/* The dispatcher's reading of submitted records. Parts of a trace are joined across submissions. */
#include <stdlib.h>

#include "api/exporter.h"

static void lose_trace(spb_dispatcher *self, const spb_trace *trace) {
    int64_t spans = (int64_t)trace->span_count + trace->piece_count;
    self->round.counts[SPB_COUNT_RECORDED] += spans;
    self->round.counts[SPB_COUNT_DROPPED] += spans;
}

static void read_record(spb_exporter *exporter, const spb_record *record, spb_generation **fragments) {
    spb_dispatcher *self = &exporter->dispatcher;
    spb_problem problem;
    int64_t unreadable = self->worker.counters.n[SPB_N_RECORDS_UNREADABLE];
    spb_arena_reset(&self->worker.work.arena);
    spb_trace *trace = spb_worker_read(&self->worker, record, &problem);
    self->round.counts[SPB_COUNT_RECORDS_UNREADABLE] +=
        self->worker.counters.n[SPB_N_RECORDS_UNREADABLE] - unreadable;
    if (problem.error.status != SPB_OK && spb_may_complain(self))
        spb_say(&exporter->reporter, SPB_PROBLEM, "%s, line %llu: %s", problem.file,
                (unsigned long long)problem.line, problem.error.message);
    for (; trace; trace = trace->next) {
        if (!trace->fragment)
            spb_dispatch_trace(exporter, trace, 0);
        else if (!spb_generation_add(fragments, trace))
            lose_trace(self, trace);
    }
}

static void hand_to_assembler(spb_exporter *exporter, spb_generation **fragments) {
    spb_dispatcher *self = &exporter->dispatcher;
    if (*fragments && !spb_assembler_add(&self->assembler, *fragments))
        self->round.counts[SPB_COUNT_SUBMISSIONS_DROPPED]++;
    *fragments = NULL;
    spb_release_fragments(exporter, 0);
}

static bool read_submission(spb_exporter *exporter, const spb_submission *submission,
                            spb_generation **fragments) {
    spb_dispatcher *self = &exporter->dispatcher;
    const spb_raw_input input = {.name = "submitted JSON",
                                 .fd = -1,
                                 .size = (int64_t)submission->size,
                                 .modified = submission->arrival,
                                 .bytes = {submission->bytes, submission->size}};
    const spb_source_options options = {.input = &input};
    spb_source *source = spb_source_new(&options);
    spb_error error;
    bool ended = false;
    while (source && !ended &&
           spb_source_fill(source, &self->chunk, &self->worker.counters, &error) == SPB_OK) {
        for (uint32_t i = 0; i < self->chunk.count; i++)
            read_record(exporter, &self->chunk.records[i], fragments);
        ended = self->chunk.last;
        if (*fragments && (*fragments)->arena.reserved > self->assembler.window / 16)
            hand_to_assembler(exporter, fragments);
    }
    spb_source_free(source);
    return ended;
}

void spb_read_submissions(spb_exporter *exporter, spb_submission *submissions) {
    spb_round *round = &exporter->dispatcher.round;
    spb_generation *fragments = NULL;
    for (spb_submission *submission = submissions, *next; submission; submission = next) {
        next = submission->next;
        round->counts[SPB_COUNT_SUBMISSIONS_DROPPED] += !read_submission(exporter, submission, &fragments);
        round->freed.items++;
        round->freed.bytes += (int64_t)submission->size;
        free(submission);
        spb_queue_return_round(exporter, round);
    }
    hand_to_assembler(exporter, &fragments);
}

void spb_release_fragments(spb_exporter *exporter, int64_t born_before) {
    spb_dispatcher *self = &exporter->dispatcher;
    spb_arena *arena = &self->worker.work.arena;
    for (spb_generation *expired; (expired = spb_assembler_expire(&self->assembler, born_before));) {
        for (const spb_generation *generation = expired; generation; generation = generation->next) {
            for (const spb_part *part = generation->first; part; part = part->next_in_generation) {
                spb_arena_reset(arena);
                spb_trace *trace = spb_assemble(arena, part);
                if (trace)
                    spb_dispatch_trace(exporter, trace, 0);
                for (const spb_part *lost = part; !trace && part->last_part && lost; lost = lost->next_part)
                    lose_trace(self, lost->trace);
            }
        }
        spb_generations_free(expired);
    }
}
