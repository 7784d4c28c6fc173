/* What is the same for all of a mention's candidates: its shape, who found it, and the KB as a whole. */
#include "columns.h"

enum { MOST_WORDS = 32, CASE_WORDS = 8, LONGEST_TEXT = 800 };

static void describe_shape(const Mention *mention, MentionColumns *columns) {
    const Setting *setting = mention->setting;
    const Words *names = &mention->group->names;
    Range range = members(names->bounds, mention->number);
    float size = (float)size_of(range), letters = 0, pauses = 0, tokens = 0;
    __auto_type own = &columns->mention;
    for (i64 at = range.first; at < range.stop; at++) {
        const Word *word = names->records + at;
        float rarity = rarity_of(&setting->kb.tables.spellings.word_rarities, stem_of(word));
        letters += word->length;
        pauses += names->gaps[at] >= PAUSE;
        own->upper += !!(word->flags & UPPER) / size;
        own->capitalised += !!(word->flags & CAPITAL) / size;
        own->ordinary += !!(word->flags & ORDINARY) / size;
        own->function_words += !!(word->flags & FUNCTION) / size;
        own->numbers += !!(word->flags & NUMBER) / size;
        own->unknown_words += (rarity == 1) / size;
        if (names->in_code[at]) own->has_code = 1;
        if (word->flags & LEGAL_FORM) own->has_legal_form = 1;
        if (rarity < 1) RAISE(own->rarest_word, rarity);
    }
    const i64 *ids = mention->group->mentions.name_tokens + mention->number * NAME_WIDTH;
    for (int column = 0; column < NAME_WIDTH; column++) {
        tokens += ids[column] != 0;
        RAISE(own->rarest_token, setting->token_weights[ids[column]]);
    }
    own->is_one_word = size == 1;
    own->words = damped(size);
    own->letters = damped(letters) / 2;
    own->last_capitalised = !!(names->records[range.stop - 1].flags & CAPITAL);
    own->pauses = logf(pauses);
    own->tokens_a_word = tokens / size / 2;
    i64 kind = mention->group->mentions.fuller_kinds[mention->number];
    own->fuller_starts = kind == FULLER_STARTS_SO;
    own->fuller_ends = kind == FULLER_ENDS_SO;
    own->fuller_has_initials = kind == FULLER_HAS_INITIALS;
    own->fuller_is_defined = kind == DEFINED;
}

static void describe_kb(const Setting *setting, MentionColumns *columns) {
    const Kb *kb = &setting->kb;
    for (i64 number = 0; number < kb->class_count; number++) {
        if (kb->class_kinds[number] <= OF_MEDIA) columns->kb.proper_names += kb->class_shares[number];
        RAISE(columns->kb.largest_class, kb->class_shares[number]);
    }
    columns->kb.size = logf((float)MAX(setting->searched_entities, 1)) / 8;
    columns->kb.has_counts = setting->uses_aliases && kb->tables.counted.aliases.count;
    columns->kb.has_labels = setting->uses_aliases && kb->tables.labelled.aliases.count;
    columns->kb.has_popularity = setting->uses_aliases && kb->tables.has_popularity;
}

static void describe_class(const Mention *mention, MentionColumns *columns) {
    const Kb *kb = &mention->setting->kb;
    const Group *group = mention->group;
    const float *probabilities = group->mentions.class_probabilities + mention->number * kb->class_count;
    i64 famous =
        mention->setting->uses_aliases ? group->famous.classes[group->famous_rows[mention->number]] : -1;
    columns->mention.is_famous_date = famous >= 0 && kb->class_kinds[famous] == OF_TIME;
    if (!mention->setting->ranks_by_class) return;
    __auto_type own = &columns->mention.class;
    float of_kind[OF_OTHERS + 1] = {0};
    for (i64 number = 0; number < kb->class_count; number++) {
        own->held += probabilities[number] * kb->class_shares[number];
        RAISE(own->sureness, probabilities[number]);
        of_kind[kb->class_kinds[number]] += probabilities[number];
    }
    own->log_held = logf(own->held + 1e-4f) / 5;
    own->of_fuller = group->mentions.fuller_class_fit[mention->number];
    own->of_dates = of_kind[OF_TIME] + of_kind[OF_AMOUNTS];
    own->of_PER = of_kind[OF_PER];
    own->of_ORG = of_kind[OF_ORG];
    own->of_LOC = of_kind[OF_LOC];
    own->of_MEDIA = of_kind[OF_MEDIA];
    if (famous < 0) return;
    own->famous_held = kb->class_shares[famous];
    own->famous_fit = probabilities[famous];
}

static void describe_surroundings(const Mention *mention, MentionColumns *columns) {
    const Mentions *mentions = &mention->group->mentions;
    const Words *words = &mention->group->texts.words;
    i64 number = mention->number, first = mentions->word_first[number], stop = mentions->word_stop[number];
    Range near = around(
        mentions, (Range){number, number + 1}, mentions->word_first, mentions->word_stop, words->bounds,
        CASE_WORDS
    );
    float count = (float)(size_of(near) - (stop - first)), share = 1 / (count + TINY);
    for (i64 at = near.first; at < near.stop; at++) {
        if (at >= first && at < stop) continue;
        columns->mention.capitals_around += words->records[at].flags & CAPITAL ? share : 0;
        columns->mention.upper_around += words->records[at].flags & UPPER ? share : 0;
        columns->mention.ordinary_around += words->records[at].flags & ORDINARY ? share : 0;
        columns->mention.numbers_around += !!(words->records[at].flags & NUMBER);
    }
    columns->mention.numbers_around = damped(columns->mention.numbers_around);
    i64 text_words = size_of(members(words->bounds, mentions->documents[number]));
    columns->mention.is_alone = count == 0;
    columns->mention.text_words = damped((float)MIN(text_words, LONGEST_TEXT)) / 5;
    columns->detection.opens_sentence = words->gaps[first] == BREAK;

    for (int is_after = 0; is_after < 2; is_after++) {
        u8 gap = words->gaps[is_after ? stop : first];
        if (gap > SPACE) continue;
        i64 place = is_after ? stop : first - 1;
        u16 flags = words->records[place].flags;
#define SIDE(column) *(is_after ? &columns->detection.column.after : &columns->detection.column.before)
        SIDE(variant) = is_variant(mention->setting, stem_of(words->records + place));
        SIDE(glued) = gap <= HYPHEN;
        SIDE(capital) = !!(flags & CAPITAL);
        SIDE(number) = !!(flags & NUMBER);
        SIDE(function_word) = !!(flags & FUNCTION);
        SIDE(rare_word) = !(flags & (ORDINARY | NUMBER));
        SIDE(name) = mention->group->texts.word_tags[place].in_name;
    }
}

static void damp(Finders *finders) {
    *finders = (Finders){damped(finders->tagger), damped(finders->name), damped(finders->part)};
}

/* With the other proposals of its passage. */
static void describe_overlaps(const Mention *mention, MentionColumns *columns) {
    const Mentions *mentions = &mention->group->mentions;
    i64 start = mentions->starts[mention->number], end = mentions->ends[mention->number];
    __auto_type own = &columns->detection;
    for (i64 other = mention->passage.first; other < mention->passage.stop; other++) {
        i64 its_start = mentions->starts[other], its_end = mentions->ends[other],
            found_by = mentions->found_by[other];
        if (other == mention->number || start >= its_end || its_start >= end) continue;
        Finders *counts = its_start <= start && end <= its_end ? &own->inside
            : start <= its_start && its_end <= end             ? &own->holds
                                                               : &own->crosses;
        counts->tagger += !!(found_by & TAGGER);
        counts->name += !!(found_by & NAME);
        counts->part += !!(found_by & PART);
    }
    damp(&own->inside);
    damp(&own->holds);
    damp(&own->crosses);
}

static void describe_detection(const Mention *mention, MentionColumns *columns) {
    const Mentions *mentions = &mention->group->mentions;
    const Texts *texts = &mention->group->texts;
    i64 first = mentions->word_first[mention->number], stop = mentions->word_stop[mention->number];
    i64 found_by = mentions->found_by[mention->number], size = MIN(stop - first, MOST_WORDS);
    __auto_type own = &columns->detection;
    own->by_given = !!(found_by & GIVEN);
    own->by_tagger = !!(found_by & TAGGER);
    own->by_hunch = !!(found_by & HUNCH);
    own->by_name = !!(found_by & NAME);
    own->by_part = !!(found_by & PART);
    own->by_shared_head = !!(found_by & SHARED_HEAD);
    own->by_noun = !!(found_by & NOUN);
    own->goes_on = texts->words.gaps[stop] < BREAK ? texts->word_tags[stop].continues : 0;
    own->least = 1;
    float whole = logf(1 - own->goes_on + 1e-4f);
    for (i64 at = first; at < first + size; at++) {
        WordTags tags = texts->word_tags[at];
        whole += logf((at == first ? tags.begins : tags.continues) + 1e-4f);
        own->mean += tags.in_name / size;
        RAISE(own->most, tags.in_name);
        own->least = MIN(own->least, tags.in_name);
        if (at == first)
            own->begins = tags.begins;
        else
            RAISE(own->begins_again, tags.begins);
    }
    RAISE(whole, -10);
    own->log_mean = logf(own->mean + 1e-4f) / 5;
    own->log_doubt = logf(1 - own->mean + 1e-4f) / 5;
    own->whole = expf(whole);
    own->log_whole = whole / 5;
}

void describe_mention(const Mention *mention, const float totals[COUNT_KINDS], MentionColumns *columns) {
    describe_shape(mention, columns);
    describe_kb(mention->setting, columns);
    describe_class(mention, columns);
    describe_surroundings(mention, columns);
    describe_overlaps(mention, columns);
    describe_detection(mention, columns);
    describe_cues(mention, columns);
    columns->mention.famous_has_qualifier = mention->setting->uses_aliases
        && mention->group->famous.has_qualifier[mention->group->famous_rows[mention->number]];
    columns->mention.fame = mention->setting->uses_aliases
        * mention->group->famous.popularity[mention->group->famous_rows[mention->number]];
    columns->mention.counted = damped(totals[COUNTED]) / 4;
    columns->mention.labelled = damped(totals[LABELLED]) / 4;
    columns->mention.fuller = damped(totals[FULLER_COUNTED]) / 4;
}
