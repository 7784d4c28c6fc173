/* Words in their texts, and the keys and terms of ranges of them. */
#include "common.h"

enum { MOST_LEGAL_FORMS = 4, FURTHEST_PAIR = 3, EDGE = 1 };

/* `starts` comes in as the length of the gap before each word. */
void settle_words(
    const Word *words, const i64 *bounds, i64 text_count, i64 *starts, u8 *gaps, bool *in_code
) {
    for (i64 text = 0; text < text_count; text++) {
        gaps[bounds[text]] = BREAK;
        for (i64 at = bounds[text] + 1; at < bounds[text + 1]; at++) {
            const Word *before = words + at - 1;
            starts[at] += starts[at - 1] + before->characters;
            /* The full stop of "St. Louis" or "J. Smith" ends no sentence. */
            bool is_short = (before->length <= 2 || before->flags & LEGAL_FORM) && !(before->flags & NUMBER);
            if (gaps[at] == FULL_STOP) gaps[at] = is_short ? PAUSE : BREAK;
        }
    }
    for (i64 first = 0, stop; first < bounds[text_count]; first = stop) {
        u16 flags = words[first].flags;
        for (stop = first + 1; gaps[stop] <= HYPHEN; stop++) flags |= words[stop].flags;
        memset(in_code + first, stop - first > 1 && flags & NUMBER, stop - first);
    }
}

u64 shift_of(u8 length) {
    u64 shift = 1;
    for (u64 power = HASH_BASE; length; length >>= 1, power *= power)
        if (length & 1) shift *= power;
    return shift;
}

u64 key_of(const Word *words, Range range, KeyKind kind) {
    u64 hash = 0, shift = 1;
    i64 counted = 0;
    for (const Word *word = words + range.first; word < words + range.stop; word++) {
        if (kind == WHOLE_KEY || kind == STEMS_KEY) {
            hash += shift * (kind == WHOLE_KEY ? word->hash : word->stem_hash);
            shift *= shift_of(kind == WHOLE_KEY ? word->length : word->stem_length);
        } else if (!(word->flags & JOINER)) {
            hash += kind == UNORDERED_KEY ? mixed(word->stem_hash) : shift * word->initial;
            shift *= shift_of(1);
            counted++;
        }
    }
    if (kind == UNORDERED_KEY) return hash ? hash : key_of(words, range, STEMS_KEY);
    return kind == INITIALS_KEY && counted < 2 ? 0 : mixed(hash);
}

Range core_of(const Word *words, Range range) {
    if (size_of(range) > 1 && words[range.first].flags & OPENER) range.first++;
    for (int dropped = 0; dropped < MOST_LEGAL_FORMS; dropped++)
        if (size_of(range) > 1 && words[range.stop - 1].flags & (LEGAL_FORM | JOINER)) range.stop--;
    return range;
}

void range_keys(const Word *words, KeyKind kind, i64 count, const i64 *first, const i64 *stop, u64 *keys) {
    for (i64 at = 0; at < count; at++) keys[at] = key_of(words, (Range){first[at], stop[at]}, kind);
}

void narrow_to_cores(const Word *words, i64 count, i64 *first, i64 *stop) {
    for (i64 at = 0; at < count; at++) {
        Range core = core_of(words, (Range){first[at], stop[at]});
        first[at] = core.first;
        stop[at] = core.stop;
    }
}

void mark_cuts(const Words *words, i64 count, bool *are_cuts) {
    for (i64 at = 0; at < count; at++) are_cuts[at] = may_cut(words, at);
}

void mark_content(const Word *words, i64 count, bool *is_content) {
    for (i64 at = 0; at < count; at++) is_content[at] = has_content(words + at);
}

void stem_terms(TermKind kind, i64 count, const u32 *stems, u32 *terms) {
    for (i64 at = 0; at < count; at++) terms[at] = term_of(stems[at], kind);
}

static i64 add_term(u64 *terms, i64 count, u32 term) {
    if (count < MOST_TERMS) terms[count++] = term;
    return count;
}

/* With the parts of a code or of a hyphenated word also joined, since others write them so. */
static i64 word_terms(const Words *words, Range range, TermKind kind, u64 *terms) {
    i64 count = 0;
    for (i64 at = range.first; at < range.stop; at++) {
        const Word *word = words->records + at;
        u8 gap = words->gaps[at + 1];
        if (has_content(word)) count = add_term(terms, count, term_of(stem_of(word), kind));
        if (gap <= HYPHEN || (gap < BREAK && word[1].flags & NUMBER)) {
            u32 joined = stem_of(word) + (u32)shift_of(word->stem_length) * stem_of(word + 1);
            count = add_term(terms, count, term_of(joined, kind));
        }
    }
    return count;
}

/* Of words that stand near each other. A pair is rare even where both words are common. */
static i64 pair_terms(const Word *words, Range range, u64 *terms) {
    const Word *before[FURTHEST_PAIR] = {0};
    i64 count = 0, seen = 0;
    for (const Word *word = words + range.first; word < words + range.stop; word++) {
        if (!has_content(word)) continue;
        for (int each = 0; each < FURTHEST_PAIR; each++)
            if (before[each]) count = add_term(terms, count, pair_term(before[each], word));
        before[seen++ % FURTHEST_PAIR] = word;
    }
    return count;
}

static i64 gram_terms(const Word *words, Range range, TermKind kind, bool is_spaced, u64 *terms, i64 count) {
    u32 gram = EDGE, seen = 1, size = kind == FOURGRAMS ? 4 : 3;
    for (i64 at = range.first; at < range.stop; at++) {
        int length = MIN(words[at].stem_length, SPELLED_LETTERS);
        bool has_edge = is_spaced ? length > 0 : at == range.stop - 1;
        for (int place = 0; place < length + has_edge; place++) {
            u8 letter = place < length ? words[at].spelling[place] : EDGE;
            if (!letter) continue;
            gram = gram << 8 | letter;
            if (++seen < size) continue;
            u32 term = kind == FOURGRAMS ? term_of(gram, kind) : (gram & 0xFFFFFF) * 2654435761u >> 16;
            count = add_term(terms, count, term);
        }
    }
    return count;
}

i64 terms_of(const Words *words, Range range, TermKind kind, u64 terms[MOST_TERMS]) {
    if (kind == NAME_WORDS || kind == DETAIL_WORDS) return word_terms(words, range, kind, terms);
    if (kind == WORD_PAIRS) return pair_terms(words->records, range, terms);
    i64 count = gram_terms(words->records, range, kind, false, terms, 0);
    if (kind == FOURGRAMS) return count;
    return sort_distinct(terms, gram_terms(words->records, range, kind, true, terms, count));
}

i64 list_terms(const Words *words, i64 text_count, TermKind kind, i64 *owners, u32 *terms) {
    static _Thread_local u64 found[MOST_TERMS];
    i64 total = 0;
    for (i64 text = 0; text < text_count; text++) {
        i64 count = terms_of(words, members(words->bounds, text), kind, found);
        for (i64 at = 0; at < count; at++, total++) {
            owners[total] = text;
            terms[total] = (u32)found[at];
        }
    }
    return total;
}
