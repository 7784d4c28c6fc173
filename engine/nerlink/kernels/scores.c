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
