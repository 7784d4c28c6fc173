/* Compares the scores of each mention's pairs. */
#include "common.h"

/* The softmax over a mention's pairs and NIL. */
void weigh_logits(
    i64 count, const i64 *owners, const float *logits, i64 mention_count, const float *nil_logits,
    float *probabilities, float *nil
) {
    for (i64 mention = 0, first = 0; mention < mention_count; mention++) {
        i64 stop = first < count && owners[first] == mention ? run_stop(owners, first, count) : first;
        float top = nil_logits[mention];
        for (i64 at = first; at < stop; at++) RAISE(top, logits[at]);
        float total = nil[mention] = expf(nil_logits[mention] - top);
        for (i64 at = first; at < stop; at++) total += probabilities[at] = expf(logits[at] - top);
        for (; first < stop; first++) probabilities[first] /= total;
        nil[mention] /= total;
    }
}

i64 longest_run(i64 count, const i64 *owners) {
    i64 longest = 1;
    for (i64 first = 0, stop; first < count; first = stop) {
        stop = run_stop(owners, first, count);
        RAISE(longest, stop - first);
    }
    return longest;
}

/* Each owner's row of `slots` gets the numbers of its pairs, from 1. */
void fill_slots(i64 count, const i64 *owners, i64 width, i64 *slots) {
    for (i64 pair = 0, rank = 0; pair < count; pair++) {
        rank = pair && owners[pair] == owners[pair - 1] ? rank + 1 : 0;
        slots[owners[pair] * width + rank] = pair + 1;
    }
}

/* The places of each owner's `sizes` highest scores, best first. Ties keep their order. */
i64 best_of_each(i64 count, const i64 *owners, const float *scores, const i64 *sizes, i64 *places) {
    i64 total = 0;
    for (i64 first = 0, stop; first < count; first = stop) {
        stop = run_stop(owners, first, count);
        u64 *best = (u64 *)places + total;
        i64 kept = 0;
        for (i64 at = first; at < stop; at++)
            kept = keep_lowest(best, kept, sizes[owners[at]], falling(scores[at], (u32)at));
        for (i64 at = 0; at < kept; at++) best[at] = (u32)best[at];
        total += kept;
    }
    return total;
}

/* In order, the mentions of texts without given spans that are answered. Of those that overlap, the surest
 * stays. The pairs are each mention's best, best first. `is_taken` is false for each character. */
i64 choose_mentions(
    const Mentions *mentions, const bool *has_given, i64 count, const i64 *owners, const float *confidences,
    const float *nil, float least, bool *is_taken, i64 *chosen
) {
    u64 *order = (u64 *)chosen;
    i64 listed = 0, kept = 0;
    for (i64 mention = 0, pair = 0; mention < mentions->count; mention++) {
        while (pair < count && owners[pair] < mention) pair++;
        bool is_linked = pair < count && owners[pair] == mention && confidences[pair] >= least;
        bool is_tagged = mentions->found_by[mention] & TAGGER;
        /* Namesakes that share the confidence make a mention too, though none of them is linked. */
        if (has_given[mentions->documents[mention]] || !(is_linked || is_tagged || nil[mention] < 0.5f))
            continue;
        float worth = is_linked ? 2 + confidences[pair] : MAX(1 - nil[mention], 0.5f * is_tagged);
        order[listed++] = falling(worth, (u32)mention);
    }
    sort_keys(order, listed);
    for (i64 at = 0; at < listed; at++) {
        u32 mention = (u32)order[at];
        i64 start = mentions->starts[mention], length = mentions->ends[mention] - start;
        if (memchr(is_taken + start, true, length)) continue;
        memset(is_taken + start, true, length);
        order[kept++] = mention;
    }
    sort_keys(order, kept);
    return kept;
}
