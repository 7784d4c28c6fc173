/* How a mention is spelled beside an entity's names, and beside the nearest of them. */
#include "columns.h"

/* The columns of `name_keys`. */
enum { FULL_KEY, BASE_KEY, CORE_KEY, ACRONYM_KEY, NAME_KEY_COUNT };

static float trigram_weight(const Spellings *spellings, u32 trigram) {
    float rarity = rarity_at(&spellings->trigram_rarities, trigram);
    return rarity * rarity;
}

/* By trigrams, weighed by their rarity. Returns the place of the nearest name among the KB's. */
static i64 describe_letters(const Mention *mention, float our_sum, i64 row, PairColumns *columns) {
    const Spellings *spellings = &mention->setting->kb.tables.spellings;
    __auto_type own = &columns->name;
    Range names = members(spellings->name_bounds, row);
    i64 nearest = names.first, count = 0;
    float best = -1;
    for (i64 name = names.first; name < names.stop; name++) {
        if (spellings->kinds[name] == ALIAS && !mention->setting->uses_aliases) continue;
        float shared = 0, their_sum = TINY;
        for (i64 at = spellings->trigram_bounds[name]; at < spellings->trigram_bounds[name + 1]; at++) {
            float weight = trigram_weight(spellings, spellings->trigrams[at]);
            their_sum += weight;
            shared += weight * mention->has_trigram[spellings->trigrams[at]];
        }
        float cosine = shared / sqrtf(our_sum * their_sum);
        float nearness = cosine + (spellings->core_keys[name] == mention->group->core_keys[mention->number]);
        if (nearness > best + 1e-5f) {
            best = nearness;
            nearest = name;
            own->cosine = cosine;
            own->letters_of_mention = shared / our_sum;
            own->letters_of_name = shared / their_sum;
        }
        if (spellings->kinds[name] == OWN) own->own_cosine = cosine;
        own->mean_cosine += cosine;
        RAISE(own->letters_of_any_name, shared / their_sum);
        count++;
    }
    own->mean_cosine /= count;
    own->names = damped(count - 1.0f) / 2;
    return nearest;
}

static void describe_keys(
    const Mention *mention, i64 row, i64 nearest, const float *evidence, PairColumns *columns
) {
    const EntityTables *tables = &mention->setting->kb.tables;
    const Group *group = mention->group;
    const u64 *theirs = tables->name_keys + row * NAME_KEY_COUNT;
    u64 key = group->keys[mention->number];
    u8 kind = tables->spellings.kinds[nearest];
    __auto_type own = &columns->name;
    own->is_full = theirs[FULL_KEY] == key;
    own->is_base = theirs[BASE_KEY] == key;
    own->is_core = theirs[CORE_KEY] == group->core_keys[mention->number];
    own->is_initials = theirs[ACRONYM_KEY] == key;
    own->is_fuller_core = theirs[CORE_KEY] == group->mentions.fuller_core_keys[mention->number];
    own->is_fuller = evidence[FULLER_NAME];
    own->is_famous = evidence[FAMOUS];
    own->is_famous_as_such = evidence[FAMOUS]
        && theirs[CORE_KEY] == group->famous.keys[group->famous_rows[mention->number] * FAMOUS_KEY_COUNT];
    own->is_famous_in_full =
        evidence[FAMOUS] && theirs[FULL_KEY] == group->famous.full_keys[group->famous_rows[mention->number]];
    own->is_synonym = evidence[SYNONYM];
    own->is_loosely = evidence[LOOSE_NAME];
    own->is_phrase = evidence[PHRASE];
    own->is_nearest = tables->spellings.keys[nearest] == key;
    own->nearest_is_base = kind == BASE;
    own->nearest_is_alias = kind == ALIAS;
    own->nearest_is_item_number = kind == ITEM_NUMBER;
    own->nearest_is_gloss = kind == GLOSS;
    own->words_inside = damped(evidence[INNER_NAME]);
    own->rank_by_words = evidence[WORDS];
    own->rank_by_letters = evidence[LETTERS];
    columns->description.rank_by_columns = evidence[COLUMNS];
}

/* A bit for each of the mention's words that has this stem. */
static u64 places_of(const Mention *mention, u32 stem) {
    u64 places = 0;
    if (mention->stem_marks[stem_slot(stem)] & IN_MENTION)
        for (i64 at = 0; at < mention->name.count; at++)
            places |= (u64)(mention->name.words[at].stem == stem) << at;
    return places;
}

/* What the nearest name leaves of the mention may be in the entity's other names, or in its columns. */
static void describe_elsewhere(const Mention *mention, i64 row, const float *matched, PairColumns *columns) {
    const Spellings *spellings = &mention->setting->kb.tables.spellings;
    u64 in_names = 0, in_details = 0, in_columns = 0;
    if (mention->setting->uses_aliases) {
        Range names = members(spellings->name_bounds, row);
        for (i64 at = spellings->word_bounds[names.first]; at < spellings->word_bounds[names.stop]; at++)
            in_names |= places_of(mention, spellings->words.stems[at]);
    }
    for (i64 at = spellings->detail_bounds[row]; at < spellings->detail_bounds[row + 1]; at++) {
        u64 places = places_of(mention, spellings->details.stems[at]);
        in_details |= places;
        if (places && spellings->details.flags[at] & IN_COLUMN) in_columns |= places;
    }
    float rest = 0, rest_in_columns = 0;
    for (i64 at = 0; at < mention->name.count; at++) {
        const NameWord *word = mention->name.words + at;
        float share = word->weight / mention->name.whole_weight, is_detail = in_details >> at & 1;
        float named = in_names >> at & 1 ? 1 : matched[at], anywhere = MAX(named, is_detail);
        columns->name.mention_in_names += named * share;
        columns->name.mention_anywhere += anywhere * share;
        RAISE(columns->name.rarest_nowhere, (1 - anywhere) * word->weight);
        if (word->flags & NUMBER) RAISE(columns->name.number_nowhere, 1 - anywhere);
        columns->description.of_mention += is_detail * share;
        rest += is_detail * (1 - matched[at]) * word->weight;
        rest_in_columns += (in_columns >> at & 1) * (1 - matched[at]);
    }
    columns->description.rest_of_mention = damped(rest);
    columns->description.columns_in_mention = damped(rest_in_columns);
}

static void compare_rivals(Rivals rivals) {
    PairColumns *columns = rivals.columns;
    float namesakes = 0, longest_inside = 0;
    for (i64 at = 0; at < rivals.count; at++) {
        namesakes += rivals.evidence[at][OWN_NAME] || rivals.evidence[at][SYNONYM];
        RAISE(longest_inside, rivals.evidence[at][INNER_NAME]);
    }
    namesakes = damped(namesakes) / 2;
    for (i64 at = 0; at < rivals.count; at++) {
        columns[at].name.namesakes = namesakes;
        columns[at].name.is_longest_inside =
            longest_inside && rivals.evidence[at][INNER_NAME] == longest_inside;
    }
    BELOW_BEST(columns, rivals.count, name.cosine, name.cosine_gap, 2);
    BELOW_BEST(columns, rivals.count, name.mention.alike, name.mention_alike_gap, 2);
    BELOW_BEST(columns, rivals.count, name.own.alike, name.own_alike_gap, 2);
    BELOW_BEST(columns, rivals.count, name.own.same_weight, name.own_same_weight_gap, 2);
    BELOW_BEST(columns, rivals.count, name.mention_anywhere, name.mention_anywhere_gap, 2);
    BELOW_BEST(columns, rivals.count, name.own.same_code, name.own_same_code_gap, 2);
}

void describe_names(Mention *mention, Rivals rivals) {
    const Spellings *spellings = &mention->setting->kb.tables.spellings;
    const Words *names = &mention->group->names;
    i64 trigram_count = terms_of(names, members(names->bounds, mention->number), TRIGRAMS, mention->trigrams);
    float our_sum = TINY, matched[MOST_ALIGNED];
    for (i64 at = 0; at < trigram_count; at++) {
        mention->has_trigram[mention->trigrams[at]] = 1;
        our_sum += trigram_weight(spellings, (u32)mention->trigrams[at]);
    }
    read_mention_name(mention);
    for (i64 at = 0; at < rivals.count; at++) {
        PairColumns *columns = rivals.columns + at;
        i64 row = rivals.rows[at], nearest = describe_letters(mention, our_sum, row, columns);
        Name name;
        read_entity_name(spellings, nearest, &name);
        align(mention->setting, &mention->name, &name, columns, matched);
        describe_keys(mention, row, nearest, rivals.evidence[at], columns);
        describe_elsewhere(mention, row, matched, columns);
        describe_name_beside(mention, &name, columns);
    }
    compare_rivals(rivals);
    for (i64 at = 0; at < trigram_count; at++) mention->has_trigram[mention->trigrams[at]] = 0;
}
