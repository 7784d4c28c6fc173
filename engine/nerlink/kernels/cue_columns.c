/* What ordinary words tell: whose name it is, what the text is about, and what kind of thing stands beside.
 */
#include "columns.h"

enum { NEAR_WORDS = 8 };

static float count_cues(const Word *words, Range range, u8 cue) {
    i64 count = 0;
    for (i64 at = range.first; at < range.stop; at++) count += !!(words[at].cues & cue);
    return (float)count;
}

static Range own_words(const Mention *mention) {
    const Mentions *mentions = &mention->group->mentions;
    return (Range){mentions->word_first[mention->number], mentions->word_stop[mention->number]};
}

/* Among so many words before the mention and so many after it. */
static float count_around(const Mention *mention, u8 cue, i64 before, i64 after) {
    const Words *words = &mention->group->texts.words;
    Range own = own_words(mention);
    Range text = members(words->bounds, mention->group->mentions.documents[mention->number]);
    return count_cues(words->records, (Range){MAX(own.first - before, text.first), own.first}, cue)
        + count_cues(words->records, (Range){own.stop, MIN(own.stop + after, text.stop)}, cue);
}

/* "My old friend" counts, and "his friend" does not. */
static float count_private(const Mention *mention, i64 before, i64 after) {
    bool is_own = count_around(mention, OWNER, before ? before + 2 : 0, after);
    return count_around(mention, is_own ? PRIVATE | ASSOCIATE : PRIVATE, before, after);
}

static u8 noun_before(const Mention *mention) {
    const Words *words = &mention->group->texts.words;
    i64 first = own_words(mention).first;
    return words->gaps[first] <= PAUSE ? words->records[first - 1].noun : 0;
}

static u8 noun_after(const Mention *mention) {
    const Words *words = &mention->group->texts.words;
    i64 stop = own_words(mention).stop;
    return words->gaps[stop] <= SPACE && !(words->records[stop].flags & CAPITAL) ? words->records[stop].noun
                                                                                 : 0;
}

static bool ends_with_capital(const Words *names, i64 number) {
    return names->records[names->bounds[number + 1] - 1].flags & CAPITAL;
}

/* A writer who gives a name its capitals once does not mean it by the same words without them. */
static bool has_capitals_elsewhere(const Mention *mention) {
    const Group *group = mention->group;
    if (ends_with_capital(&group->names, mention->number)) return false;
    for (i64 other = mention->passage.first; other < mention->passage.stop; other++)
        if (group->core_keys[other] == group->core_keys[mention->number]
            && ends_with_capital(&group->names, other))
            return true;
    return false;
}

void read_topic(Mention *mention) {
    const Mentions *mentions = &mention->group->mentions;
    const Words *words = &mention->group->texts.words;
    Range range = around(
        mentions, mention->passage, mentions->word_first, mentions->word_stop, words->bounds, AROUND_PASSAGE
    );
    mention->sport_in_text = damped(count_cues(words->records, range, SPORT)) / 2;
}

void describe_cues(const Mention *mention, MentionColumns *columns) {
    Range own = own_words(mention);
    __auto_type cued = &columns->mention;
    cued->date_words = count_cues(mention->group->texts.words.records, own, DATE) / MAX(size_of(own), 1);
    cued->owner_beside = count_around(mention, OWNER, 3, 1) > 0;
    cued->private_before = count_private(mention, 1, 0) > 0;
    cued->private_after = count_private(mention, 0, 2) > 0;
    cued->private_around = damped(count_private(mention, NEAR_WORDS, NEAR_WORDS));
    cued->sport_around = damped(count_around(mention, SPORT, NEAR_WORDS, NEAR_WORDS));
    cued->sport_in_text = mention->sport_in_text;
    cued->has_capitals_elsewhere = has_capitals_elsewhere(mention);
    cued->role_before = noun_before(mention) == PERSON_NOUN;
    columns->detection.article_before = count_around(mention, ARTICLE, 1, 0);
    columns->detection.noun_after = noun_after(mention) > 0;
}

/* As the mention "Power BI" does in the name "Bing for Power BI", which is something else. */
static bool follows_joiner(const Spellings *spellings, i64 row, u32 first_stem) {
    Range name = members(spellings->word_bounds, spellings->name_bounds[row]);
    for (i64 at = name.first + 2; at < name.stop; at++)
        if (spellings->words.stems[at] == first_stem && spellings->words.flags[at - 1] & JOINER) return true;
    return false;
}

void describe_cued_rivals(const Mention *mention, Rivals rivals) {
    const Kb *kb = &mention->setting->kb;
    const Words *names = &mention->group->names;
    u32 first_stem = stem_of(names->records + names->bounds[mention->number]);
    u8 noun = noun_after(mention) ?: noun_before(mention);
    for (i64 at = 0; at < rivals.count; at++) {
        i64 row = rivals.rows[at];
        rivals.columns[at].name.follows_joiner = follows_joiner(&kb->tables.spellings, row, first_stem);
        if (noun && mention->setting->ranks_by_class)
            rivals.columns[at].class.of_noun_beside =
                kb->class_nouns[kb->classes.numbers[row]] == noun ? 1 : -0.5f;
    }
}
