/* Compares a mention and a name word by word: what each has of the other, and what is left over. */
#include "columns.h"

enum { MOST_JOINED = 3, LONGEST_ABBREVIATION = 5 };
static const float LIGHT_WORD = 0.25f;

/* From 0 to 1: how well the other side has a word. */
typedef struct {
    float same, misspelt, shortened, compounded;
} Match;

static bool is_light(const NameWord *word) {
    return word->flags & (FUNCTION | JOINER | LEGAL_FORM) && !(word->flags & IN_CODE);
}

static void weigh(const Spellings *spellings, Name *name) {
    name->whole_weight = TINY;
    for (NameWord *word = name->words; word < name->words + name->count; word++) {
        word->weight = rarity_of(&spellings->word_rarities, word->stem) * (is_light(word) ? LIGHT_WORD : 1);
        name->whole_weight += word->weight;
    }
}

void read_mention_name(Mention *mention) {
    const Words *names = &mention->group->names;
    Range range = members(names->bounds, mention->number);
    Name *name = &mention->name;
    name->count = MIN(size_of(range), MOST_ALIGNED);
    for (i64 at = 0, place = range.first; at < name->count; at++, place++) {
        const Word *word = names->records + place;
        u16 flags = word->flags | (names->in_code[place] ? IN_CODE : 0)
            | (names->gaps[place] >= PAUSE ? AFTER_PAUSE : 0);
        name->words[at] =
            (NameWord){0, word->bigrams, stem_of(word), word->letters, flags, word->stem_length, 0};
        memcpy(&name->words[at].head, word->spelling, sizeof(u64));
    }
    weigh(&mention->setting->kb.tables.spellings, name);
}

void read_entity_name(const Spellings *spellings, i64 number, Name *name) {
    __auto_type words = &spellings->words;
    Range range = members(spellings->word_bounds, number);
    name->count = MIN(size_of(range), MOST_ALIGNED);
    for (i64 at = 0, place = range.first; at < name->count; at++, place++)
        name->words[at] = (NameWord){
            words->heads[place],
            words->bigrams[place],
            words->stems[place],
            words->letters[place],
            words->flags[place],
            words->lengths[place],
            0,
        };
    weigh(spellings, name);
}

/* The words that the other side has, also written as one: "power bank" is "powerbank", "KX-TG" is "KXTG". */
static void match_same(const Name *split, Match *of_split, const Name *whole, Match *of_whole) {
    for (i64 first = 0; first < split->count; first++) {
        u32 stem = 0, shift = 1;
        for (i64 last = first; last < MIN(first + MOST_JOINED, split->count); last++) {
            stem += shift * split->words[last].stem;
            shift *= (u32)shift_of(split->words[last].length);
            for (i64 other = 0; other < whole->count; other++) {
                if (whole->words[other].stem != stem) continue;
                of_whole[other].same = 1;
                for (i64 at = first; at <= last; at++) of_split[at].same = 1;
            }
        }
    }
}

/* Whether one word is the other misspelt, shortened, or inside a compound. */
static Match likeness(const NameWord *one, const NameWord *other) {
    Match match = {0};
    if ((one->flags | other->flags) & NUMBER) return match;
    const NameWord *shorter = one->length < other->length ? one : other,
                   *longer = shorter == one ? other : one;
    if (shorter->length > 3) {
        float shared = (float)__builtin_popcountll(one->bigrams & other->bigrams);
        float ours = (float)__builtin_popcountll(one->bigrams),
              theirs = (float)__builtin_popcountll(other->bigrams);
        if (longer->length - shorter->length < 2)
            match.misspelt = clip((2 * shared / (ours + theirs) - 0.35f) / 0.55f, 0, 0.95f);
        match.compounded = clip((shared / MIN(ours, theirs) - 0.55f) / 0.35f, 0, 1);
    }
    u64 differing = one->head ^ other->head;
    int prefix = MIN(differing ? __builtin_ctzll(differing) / 8 : 8, shorter->length);
    bool has_its_letters = (longer->letters & shorter->letters) == shorter->letters
        && (one->letters ^ other->letters) >> FIRST_LETTER_SHIFT == 0;
    if (prefix > 3) match.shortened = prefix / 9.0f;
    if (has_its_letters && shorter->length <= LONGEST_ABBREVIATION && longer->length > shorter->length
        && !(shorter->flags & ORDINARY))
        RAISE(match.shortened, 0.7f);
    if (prefix > 2 && prefix == MIN(shorter->length, 8)) match.shortened = 1;
    return match;
}

static void improve(Match *match, Match found) {
    RAISE(match->misspelt, found.misspelt);
    RAISE(match->shortened, found.shortened);
    RAISE(match->compounded, found.compounded);
}

static float best_of(Match match) {
    return MAX(MAX(match.same, match.misspelt), MAX(0.8f * match.shortened, 0.6f * match.compounded));
}

static void describe_side(
    const Setting *setting, const Name *side, const Match *matches, SideColumns *columns
) {
    columns->all_same = 1;
    for (i64 at = 0; at < side->count; at++) {
        const NameWord *word = side->words + at;
        float best = best_of(matches[at]), left = 1 - best, weight = word->weight,
              share = weight / side->whole_weight;
        bool is_number = word->flags & NUMBER, in_code = word->flags & IN_CODE,
             is_ordinary = word->flags & ORDINARY;
        bool is_heavy = !is_light(word);
        columns->alike += best * share;
        if (matches[at].same) {
            columns->same += share;
            columns->same_weight += weight;
            columns->same_code += in_code * weight;
            RAISE(columns->rarest_same, weight);
            RAISE(columns->same_number, is_number * weight);
            continue;
        }
        RAISE(columns->misspelt, matches[at].misspelt);
        RAISE(columns->shortened, matches[at].shortened);
        columns->compounded += matches[at].compounded * share;
        columns->left_weight += left * weight;
        RAISE(columns->rarest_left, left * weight);
        columns->left_ordinary += left * (is_ordinary && is_heavy);
        columns->left_other += left * !(is_ordinary || is_number);
        columns->left_code += in_code;
        RAISE(columns->ordinary_for_another, best * is_ordinary);
        if (is_heavy) columns->all_same = 0;
        if (is_variant(setting, word->stem)) columns->left_variant = 1;
        if (is_heavy && !is_number && word->length <= 3) columns->left_short = 1;
        if (is_number) columns->left_number = 1;
        if (word->flags & LEGAL_FORM) columns->left_legal_form = 1;
    }
    float *sums[] = {
        &columns->same_weight,   &columns->same_code,  &columns->left_weight,
        &columns->left_ordinary, &columns->left_other, &columns->left_code,
    };
    for (size_t each = 0; each < sizeof sums / sizeof *sums; each++) *sums[each] = damped(*sums[each]);
    columns->first = best_of(matches[0]);
    columns->last = best_of(matches[side->count - 1]);
}

/* From the places of the equal words: whether the name stands in the mention as it is, and by itself. */
static void describe_order(const Name *mention, const Name *name, PairColumns *columns) {
    const NameWord *ours = mention->words, *theirs = name->words;
    float in_order = 0;
    for (i64 at = 0; at < name->count; at++) {
        bool follows = false;
        for (i64 place = 0; place < mention->count; place++) {
            if (ours[place].stem != theirs[at].stem) continue;
            follows |= at && place && ours[place - 1].stem == theirs[at - 1].stem;
            bool closes = place + 1 == mention->count || ours[place + 1].flags & AFTER_PAUSE;
            if (at == 0 && ours[place].flags & AFTER_PAUSE) columns->name.opens_part = 1;
            if (at == name->count - 1 && closes) columns->name.closes_part = 1;
            RAISE(columns->name.place, (place + 1.0f) / mention->count);
        }
        in_order += follows;
    }
    columns->name.in_order = in_order / MAX(name->count - 1, 1);
    columns->name.words_in_order = damped(in_order);
}

/* How the KB writes the name. */
static void describe_style(const Name *name, const Match *matches, PairColumns *columns) {
    __auto_type own = &columns->name;
    for (i64 at = 0; at < name->count; at++) {
        u16 flags = name->words[at].flags;
        float share = name->words[at].weight / name->whole_weight;
        own->ordinary += flags & ORDINARY ? share : 0;
        own->capitalised += flags & CAPITAL ? share : 0;
        own->upper += flags & UPPER ? share : 0;
        own->common_noun += flags & COMMON_NOUN ? share : 0;
        if (flags & UPPER && matches[at].same) own->same_upper = 1;
        if (at && flags & AFTER_PAUSE) own->has_pause = 1;
    }
    own->words = damped((float)name->count);
    own->last_capitalised = !!(name->words[name->count - 1].flags & CAPITAL);
}

void align(
    const Setting *setting, const Name *mention, const Name *name, PairColumns *columns, float *matched
) {
    Match ours[MOST_ALIGNED], theirs[MOST_ALIGNED];
    memset(ours, 0, mention->count * sizeof *ours);
    memset(theirs, 0, name->count * sizeof *theirs);
    match_same(mention, ours, name, theirs);
    match_same(name, theirs, mention, ours);
    for (i64 place = 0; place < mention->count; place++) {
        for (i64 at = 0; at < name->count && !ours[place].same; at++) {
            if (theirs[at].same) continue;
            Match found = likeness(mention->words + place, name->words + at);
            improve(ours + place, found);
            improve(theirs + at, found);
        }
        matched[place] = best_of(ours[place]);
    }
    describe_side(setting, mention, ours, &columns->name.mention);
    describe_side(setting, name, theirs, &columns->name.own);
    describe_order(mention, name, columns);
    describe_style(name, theirs, columns);
}
