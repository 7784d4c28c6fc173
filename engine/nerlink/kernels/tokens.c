/* What a text's characters tell of its tokens, whichever tokenizer cut them. */
#include "common.h"

static bool joins(u8 kind) { return (kind & STANDS_ALONE) == JOINS; }

/* A shape has three bits: starts upper-case, ends upper-case, and touches the token before. */
void shape_tokens(
    const u8 *kinds, i64 length, i64 count, i64 *starts, const i64 *ends, i64 *shapes, bool *begins_word
) {
    for (i64 token = 0, last = -1; token < count; token++) {
        i64 start = MIN(starts[token], length - 1), end = ends[token];
        /* Byte-level and SentencePiece vocabularies count the space before a word as part of it. */
        starts[token] = start += kinds[start] & IS_SPACE && end - start > 1;
        bool touches = token && start <= ends[token - 1];
        shapes[token] = !!(kinds[start] & IS_UPPER) + 2 * (end && kinds[end - 1] & IS_UPPER) + 4 * touches;
        begins_word[token] = false;
        if (end <= start || (kinds[start] & STANDS_ALONE) == SEPARATES) continue;
        bool begins = last < 0;
        for (i64 at = last; !begins && at < start; at++) begins = !joins(kinds[at]) || !joins(kinds[at + 1]);
        begins_word[token] = begins;
        last = end - 1;
    }
}
