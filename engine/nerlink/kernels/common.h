/* Helpers that several kernels use. No kernel allocates: scratch space is bounded, and each thread's own. */
#pragma once

#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "interface.h"

#pragma GCC visibility push(hidden)

#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define RAISE(most, value) ((most) = MAX(most, value))
#define TINY 1e-6f

/* Sets the column `gap` of each row to how far its `column` is below the best, times `factor`. */
#define BELOW_BEST(rows, count, column, gap, factor)                                                  \
    do {                                                                                              \
        float best_ = -INFINITY;                                                                      \
        for (i64 i_ = 0; i_ < (count); i_++) RAISE(best_, (rows)[i_].column);                         \
        for (i64 i_ = 0; i_ < (count); i_++) (rows)[i_].gap = (factor) * ((rows)[i_].column - best_); \
    } while (0)

typedef struct {
    i64 first, stop;
} Range;

static inline i64 size_of(Range range) { return range.stop - range.first; }
static inline Range members(const i64 *bounds, i64 owner) {
    return (Range){bounds[owner], bounds[owner + 1]};
}
static inline float clip(float value, float least, float most) { return MIN(MAX(value, least), most); }

/* Where the run of equal values that starts at `first` stops. */
static inline i64 run_stop(const i64 *values, i64 first, i64 count) {
    i64 stop = first;
    while (stop < count && values[stop] == values[first]) stop++;
    return stop;
}

/* ---- Hashes (words.c) ---- */

/* Spread evenly over 64 bits, which searching by interpolation and hash tables need. */
static inline u64 mixed(u64 hash) {
    hash = (hash ^ hash >> 29) * 0xBF58476D1CE4E5B9u;
    hash = (hash ^ hash >> 29) * 0x94D049BB133111EBu;
    return hash ^ hash >> 32;
}

static inline u32 term_of(u32 hash, TermKind kind) { return (u32)mixed(hash | (u64)kind << 40); }
static inline u32 stem_of(const Word *word) { return (u32)word->stem_hash; }

/* In either order. */
static inline u32 pair_term(const Word *one, const Word *other) {
    return term_of(term_of(stem_of(one), NAME_WORDS) + term_of(stem_of(other), NAME_WORDS), WORD_PAIRS);
}

/* A single letter is a type or a size, as in "vitamin A". */
static inline bool has_content(const Word *word) {
    return !(word->flags & JOINER) && !(word->flags & FUNCTION && !(word->flags & UPPER) && word->length > 1);
}

/* Whether a name may start at a word, or stop before it. "XR-200" is not in "XR-200B". */
static inline bool may_cut(const Words *words, i64 at) {
    return words->gaps[at] > HYPHEN || !words->in_code[at];
}

/* What a hash is multiplied by when `length` letters come before it. */
u64 shift_of(u8 length);
u64 key_of(const Word *words, Range range, KeyKind kind);
Range core_of(const Word *words, Range range);

/* No name of 1,000 characters has more, unless Unicode unfolds it. */
enum { MOST_TERMS = 4096 };
i64 terms_of(const Words *words, Range range, TermKind kind, u64 terms[MOST_TERMS]);

/* ---- Sorting and searching (sorted.c) ---- */

void sort_keys(u64 *keys, i64 count);
/* Also drops repeats, and returns how many are left. */
i64 sort_distinct(u64 *keys, i64 count);
/* The first place whose key is not less. Quick where the keys are hashes. */
i64 lower_bound(const u64 *keys, i64 count, u64 key);
/* The places of the keys from `least` to `most`. */
Range keys_between(const u64 *keys, i64 count, u64 least, u64 most);

static inline Range entries_of(const Postings *table, u64 key) {
    return keys_between(table->keys, table->count, key, key);
}

/* The key's highest count, or 0. */
static inline float most_under(const Postings *table, u64 key) {
    i64 place = lower_bound(table->keys, table->count, key);
    return place < table->count && table->keys[place] == key ? table->counts[place] : 0;
}

/* A key that sorts by falling score, and then by the number in its lower half. */
static inline u64 falling(float score, u32 number) {
    u32 bits;
    score += 0.0f; /* no minus zero */
    memcpy(&bits, &score, sizeof bits);
    return (u64)(bits >> 31 ? bits : ~bits & 0x7FFFFFFF) << 32 | number;
}

/* Keeps the `most` lowest keys in order, and returns their new count. */
static inline i64 keep_lowest(u64 *kept, i64 count, i64 most, u64 key) {
    if (count == most && (most == 0 || key >= kept[most - 1])) return count;
    i64 place = count == most ? most - 1 : count++;
    for (; place > 0 && kept[place - 1] > key; place--) kept[place] = kept[place - 1];
    kept[place] = key;
    return count;
}

/* ---- The KB's entities (entities.c) ---- */

/* In whole numbers, whose sums are exact in any order, and so the same on every CPU. */
typedef struct {
    float scale;
    i16 codes[MAX_VECTOR_DIM];
} Query;

void read_query(Query *query, const float *vector, i64 dim);
i32 dot(const i16 *ours, const i8 *theirs, i64 count);

/* Of the dimensions from `first` to `stop`. */
static inline float product(
    const Query *query, const Vectors *vectors, i64 dim, i64 row, i64 first, i64 stop
) {
    i32 sum = dot(query->codes + first, vectors->codes + row * dim + first, stop - first);
    return (float)sum * query->scale * vectors->scales[row];
}

static inline void prefetch_vector(const Vectors *vectors, i64 dim, i64 row) {
    for (i64 at = 0; at < dim + 63; at += 64) __builtin_prefetch(vectors->codes + row * dim + at);
    __builtin_prefetch(vectors->scales + row);
}

/* 0 is padding. */
void read_tokens(const EntityTokens *tokens, i64 row, u32 ids[ENTITY_WIDTH]);
void prefetch_tokens(const EntityTokens *tokens, i64 row);

static inline float rarity_at(const Rarities *rarities, u32 hash) {
    /* A float16 that is not negative has a float32's bits, but for the exponent's bias. */
    u32 bits = (u32)rarities->values[hash & (rarities->count - 1)].bits << 13;
    float value;
    memcpy(&value, &bits, sizeof value);
    return value * 0x1p112f;
}

static inline float rarity_of(const Rarities *rarities, u32 stem) {
    return rarity_at(rarities, term_of(stem, NAME_WORDS));
}

static inline bool is_allowed(const Setting *setting, i64 row) {
    return !setting->allowed || setting->allowed[row];
}

/* ---- Mentions ---- */

/* Those that are answered even with no entity, and make up a text's context. */
static inline bool is_name(i64 found_by) { return found_by & (GIVEN | TAGGER); }

static inline float class_likeness(const Mentions *mentions, i64 class_count, i64 one, i64 other) {
    const float *probabilities = mentions->class_probabilities;
    float sum = 0;
    for (i64 at = 0; at < class_count; at++)
        sum += probabilities[one * class_count + at] * probabilities[other * class_count + at];
    return sum;
}

/* Tables of marks have a slot for each token or stem. Whoever sets a mark clears it again. */
enum { SLOTS = 1 << 18, AROUND_PASSAGE = 400 };
static inline u32 token_slot(i64 id) { return id & (SLOTS - 1); }
static inline u32 stem_slot(u32 stem) { return stem * 2654435761u >> 14; }

/* The tokens or words of some mentions of one text, and `reach` more on either side. */
static inline Range around(
    const Mentions *mentions, Range some, const i64 *first, const i64 *stop, const i64 *text_bounds, i64 reach
) {
    Range text = members(text_bounds, mentions->documents[some.first]);
    i64 last = 0;
    for (i64 number = some.first; number < some.stop; number++) RAISE(last, stop[number]);
    return (Range){MAX(MIN(first[some.first], text.stop) - reach, text.first), MIN(last + reach, text.stop)};
}

#pragma GCC visibility pop
