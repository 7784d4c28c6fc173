/* Describes one mention and its candidates. Where a KB lacks some evidence, its columns stay 0. */
#pragma once

#include "common.h"

#pragma GCC visibility push(hidden)

enum { MOST_ALIGNED = 64 };

/* What two names are compared by, word for word. */
typedef struct {
    u64 head, bigrams;
    u32 stem, letters;
    u16 flags;
    u8 length;
    float weight;
} NameWord;

typedef struct {
    i64 count;
    float whole_weight;
    NameWord words[MOST_ALIGNED];
} Name;

/* The marks of a token or a stem. A mention's own words are no context. */
enum { IN_PASSAGE = 1, NEAR = 2, BESIDE = 4, IN_MENTION = 8 };

typedef struct {
    const Setting *setting;
    const Group *group;
    i64 number;
    Range passage;
    float sport_in_text;
    Name name;
    u8 token_marks[SLOTS], stem_marks[SLOTS], has_trigram[1 << 16];
    u64 trigrams[MOST_TERMS];
} Mention;

/* One mention's part of `Pairs`. */
typedef struct {
    i64 count;
    const i64 *rows;
    const float (*evidence)[SOURCE_COUNT], (*shares)[COUNT_KINDS], (*products)[2];
    PairColumns *columns;
} Rivals;

/* Whether makers add this word to a model's name to name another model. */
static inline bool is_variant(const Setting *setting, u32 stem) {
    bool found = false;
    for (i64 at = 0; at < setting->variant_count; at++) found |= setting->variant_stems[at] == stem;
    return found;
}

/* Most sums are 0, and the logarithm is slow. */
static inline float damped(float sum) { return sum ? logf(1 + sum) : 0; }

void describe_mention(const Mention *mention, const float totals[COUNT_KINDS], MentionColumns *columns);
void describe_evidence(const Mention *mention, Rivals rivals, const float *meaning);

/* Of the mention's passage. */
void read_topic(Mention *mention);
void describe_cues(const Mention *mention, MentionColumns *columns);
void describe_cued_rivals(const Mention *mention, Rivals rivals);

void read_mention_name(Mention *mention);
void read_entity_name(const Spellings *spellings, i64 number, Name *name);
/* Also tells, from 0 to 1, how well the name has each of the mention's words. */
void align(
    const Setting *setting, const Name *mention, const Name *name, PairColumns *columns, float *matched
);
void describe_names(Mention *mention, Rivals rivals);

void mark_context(Mention *mention, bool of_passage, bool is_set);
void describe_name_beside(const Mention *mention, const Name *name, PairColumns *columns);
void describe_context(const Mention *mention, Rivals rivals);

#pragma GCC visibility pop
