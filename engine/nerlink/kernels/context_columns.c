/* How many of an entity's words, other than the mention's own, stand in the text or near the mention.
 *
 * No column says whether an entity has a description: in a benchmark KB that gives the answer away.
 */
#include "columns.h"

enum { NEAR_TOKENS = 12, NEAR_WORDS = 12, WORDS_BESIDE = 2, LONGEST_ABBREVIATION = 5 };

static void put(u8 *marks, u8 mark, bool is_set) { *marks = is_set ? *marks | mark : *marks & ~mark; }

/* Within `reach` of some mentions. Only a passage's mark covers the mentions themselves. */
static void mark_tokens(Mention *mention, Range some, i64 reach, u8 mark, bool is_set) {
    const Mentions *mentions = &mention->group->mentions;
    const Texts *texts = &mention->group->texts;
    Range range =
        around(mentions, some, mentions->token_first, mentions->token_stop, texts->token_bounds, reach);
    for (i64 at = range.first; at < range.stop; at++)
        if (mark == IN_PASSAGE || at < mentions->token_first[some.first]
            || at >= mentions->token_stop[some.first])
            put(mention->token_marks + token_slot(texts->token_ids[at]), mark, is_set);
}

static void mark_stems(Mention *mention, Range some, i64 reach, u8 mark, bool is_set) {
    const Mentions *mentions = &mention->group->mentions;
    const Words *words = &mention->group->texts.words;
    Range range = around(mentions, some, mentions->word_first, mentions->word_stop, words->bounds, reach);
    for (i64 at = range.first; at < range.stop; at++)
        if (mark == IN_PASSAGE || at < mentions->word_first[some.first]
            || at >= mentions->word_stop[some.first])
            put(mention->stem_marks + stem_slot(stem_of(words->records + at)), mark, is_set);
}

/* Sets or clears the marks of the passage, or those of the mention. */
void mark_context(Mention *mention, bool of_passage, bool is_set) {
    if (of_passage) {
        mark_tokens(mention, mention->passage, AROUND_PASSAGE, IN_PASSAGE, is_set);
        mark_stems(mention, mention->passage, AROUND_PASSAGE, IN_PASSAGE, is_set);
        return;
    }
    Range alone = {mention->number, mention->number + 1};
    mark_tokens(mention, alone, NEAR_TOKENS, NEAR, is_set);
    mark_stems(mention, alone, NEAR_WORDS, NEAR, is_set);
    mark_stems(mention, alone, WORDS_BESIDE, BESIDE, is_set);
    const Words *names = &mention->group->names;
    const i64 *ids = mention->group->mentions.name_tokens + mention->number * NAME_WIDTH;
    for (int column = 0; column < NAME_WIDTH; column++)
        put(mention->token_marks + token_slot(ids[column]), IN_MENTION, is_set);
    for (i64 at = names->bounds[mention->number]; at < names->bounds[mention->number + 1]; at++)
        put(mention->stem_marks + stem_slot(stem_of(names->records + at)), IN_MENTION, is_set);
}

static u8 closeness(u8 marks) { return marks & IN_MENTION ? 0 : marks; }

/* By the model's tokens, whose rarity in general text even a tiny KB can use. */
static void describe_tokens(const Mention *mention, i64 row, PairColumns *columns) {
    enum { OF_NAME, OF_QUALIFIER, OF_KEYWORDS };
    float whole[3] = {0}, in_text[3] = {0}, near[3] = {0};
    u32 tokens[ENTITY_WIDTH];
    read_tokens(&mention->setting->kb.tables.tokens, row, tokens);
    for (int column = 0; column < ENTITY_WIDTH; column++) {
        if (!tokens[column]) continue;
        int part = column < NAME_WIDTH ? OF_NAME : column < QUALIFIER_STOP ? OF_QUALIFIER : OF_KEYWORDS;
        u8 marks = closeness(mention->token_marks[token_slot(tokens[column])]);
        if (part == OF_KEYWORDS && !marks) continue;
        float weight = mention->setting->token_weights[tokens[column]];
        whole[part] += weight;
        in_text[part] += marks ? weight : 0;
        near[part] += marks & NEAR ? weight : 0;
    }
    columns->name.has_qualifier = whole[OF_QUALIFIER] > 0;
    columns->name.token_weight = damped(whole[OF_NAME]);
    __auto_type own = &columns->description;
    own->name_in_text = in_text[OF_NAME];
    own->name_near = near[OF_NAME];
    own->qualifier_in_text = in_text[OF_QUALIFIER] / (whole[OF_QUALIFIER] + TINY);
    own->qualifier_near = near[OF_QUALIFIER] / (whole[OF_QUALIFIER] + TINY);
    own->tokens_in_text = damped(in_text[OF_KEYWORDS]);
    own->tokens_near = damped(near[OF_KEYWORDS]);
}

void describe_name_beside(const Mention *mention, const Name *name, PairColumns *columns) {
    for (const NameWord *word = name->words; word < name->words + name->count; word++)
        if (closeness(mention->stem_marks[stem_slot(word->stem)]) & BESIDE && !(word->flags & FUNCTION))
            columns->description.name_beside +=
                rarity_of(&mention->setting->kb.tables.spellings.word_rarities, word->stem);
}

/* By stems, weighed by their rarity in this KB. */
static void describe_words(const Mention *mention, i64 row, PairColumns *columns) {
    const Spellings *spellings = &mention->setting->kb.tables.spellings;
    Reaches words = {0}, *names = &columns->description.names;
    for (i64 at = spellings->detail_bounds[row]; at < spellings->detail_bounds[row + 1]; at++) {
        u8 marks = closeness(mention->stem_marks[stem_slot(spellings->details.stems[at])]);
        if (!marks) continue;
        float rarity = rarity_of(&spellings->detail_rarities, spellings->details.stems[at]);
        /* A name among an entity's details, such as its region or its maker, tells more than its other words.
         */
        float as_name = spellings->details.flags[at] & (CAPITAL | IN_COLUMN) ? 0.5f + rarity : 0;
        words.in_text += rarity * rarity;
        RAISE(names->in_text, as_name);
        if (!(marks & NEAR)) continue;
        words.near += rarity * rarity;
        RAISE(names->near, as_name);
        if (!(marks & BESIDE)) continue;
        words.beside += rarity * rarity;
        RAISE(names->beside, as_name);
    }
    columns->description.words = (Reaches){damped(words.in_text), damped(words.near), damped(words.beside)};
}

/* The letters of a short word that is set off after the name, as in "Paris, TX"; or 0. */
static u32 letters_after(const Mention *mention) {
    const Words *names = &mention->group->names, *words = &mention->group->texts.words;
    i64 last = names->bounds[mention->number + 1] - 1,
        next = mention->group->mentions.word_stop[mention->number];
    const Word *follower = names->records + last;
    if (names->gaps[last] != PAUSE) {
        if (words->gaps[next] == BREAK) return 0;
        follower = words->records + next;
        if (words->gaps[next] != PAUSE && !(follower->flags & UPPER)) return 0;
    }
    bool is_short = follower->length > 1 && follower->length <= LONGEST_ABBREVIATION;
    return is_short && follower->flags & CAPITAL ? follower->letters : 0;
}

static bool may_stand_for_detail(const Spellings *spellings, i64 row, u32 ours) {
    for (i64 at = spellings->detail_bounds[row]; at < spellings->detail_bounds[row + 1]; at++) {
        u32 theirs = spellings->details.letters[at];
        if ((ours & theirs) == ours && (ours ^ theirs) >> FIRST_LETTER_SHIFT == 0
            && spellings->details.flags[at] & CAPITAL)
            return true;
    }
    return false;
}

void describe_context(const Mention *mention, Rivals rivals) {
    const Spellings *spellings = &mention->setting->kb.tables.spellings;
    PairColumns *columns = rivals.columns;
    u32 letters = letters_after(mention);
    for (i64 at = 0; at < rivals.count; at++) {
        describe_tokens(mention, rivals.rows[at], columns + at);
        describe_words(mention, rivals.rows[at], columns + at);
        if (letters)
            columns[at].description.abbreviated_after =
                may_stand_for_detail(spellings, rivals.rows[at], letters) ? 1 : -0.5f;
    }
    BELOW_BEST(columns, rivals.count, description.words.in_text, description.words_in_text_gap, 1);
    BELOW_BEST(columns, rivals.count, description.words.near, description.words_near_gap, 1);
    BELOW_BEST(columns, rivals.count, description.words.beside, description.words_beside_gap, 1);
}
