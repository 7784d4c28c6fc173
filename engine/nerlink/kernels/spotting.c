/* Searches texts for the KB's names and their parts. */
#include "common.h"

enum { MOST_WORDS = 16, MOST_WORDS_OF_PART = 10, MOST_UNKNOWN_WORDS = 3, MOST_UNTAGGED_WORDS = 2 };
enum { SHORTEST_WORD = 3, SHORTEST_MISSPELT = 5, FURTHEST_NEIGHBOUR = 3 };
static const float LEAST_BELIEF = 0.1f;

/* The tagger speaks for a word by its first token. A token's tags are outside, begin and inside. */
void tag_words(
    const i64 *word_bounds, const i64 *word_starts, i64 text_count, const i64 *token_bounds,
    const i64 *token_starts, const bool *begins_word, const float *token_tags, WordTags *tags
) {
    for (i64 text = 0; text < text_count; text++) {
        i64 token = token_bounds[text], lead = -1;
        for (i64 word = word_bounds[text]; word < word_bounds[text + 1]; word++) {
            i64 earlier = lead;
            for (; token < token_bounds[text + 1] && (lead < 0 || token_starts[token] <= word_starts[word]);
                 token++)
                if (begins_word[token]) lead = token;
            if (lead < 0) break;
            float begins = token_tags[3 * lead + 1], continues = token_tags[3 * lead + 2],
                  in_name = begins + continues;
            /* The tokenizer's word may be several of ours, as "XR200" is. */
            tags[word] =
                lead == earlier ? (WordTags){in_name, 0, in_name} : (WordTags){in_name, begins, continues};
        }
    }
}

typedef struct {
    const Setting *setting;
    const Words *words;
    const WordTags *tags;
    const bool *is_searched;
    i32 *spots; /* three numbers each: the first word, the stop, and NAME or PART */
    i64 count;
} Spotter;

static void add_spot(Spotter *spotter, Range range, i32 finder) {
    i32 *next = spotter->spots + 3 * spotter->count++;
    next[0] = (i32)range.first;
    next[1] = (i32)range.stop;
    next[2] = finder;
}

/* In a text, an ordinary word that is joined to a code is no part of it. */
static bool may_bound(const Words *words, i64 at) {
    if (may_cut(words, at)) return true;
    return words->records[at].flags & ORDINARY && words->records[at].length > 2;
}

static bool may_edge(const Word *word) {
    return !(word->flags & (JOINER | FUNCTION)) || word->flags & CAPITAL;
}

static bool is_known(const Spotter *spotter, const Word *word) {
    return rarity_of(&spotter->setting->kb.tables.spellings.word_rarities, stem_of(word)) < 1;
}

static bool is_filed(const Setting *setting, const Word *words, Range range, bool in_any_order) {
    const EntityTables *tables = &setting->kb.tables;
    u64 key = key_of(words, range, WHOLE_KEY);
    if (setting->has_outside_table) return most_under(&setting->outside_table, key) > 0;
    if (most_under(&tables->names, key) > 0) return true;
    const Postings *aliases[] = {&tables->counted.aliases, &tables->synonyms, &tables->labelled.aliases};
    for (int each = 0; each < 3 * setting->uses_aliases; each++)
        if (most_under(aliases[each], key) > 0) return true;
    Range core = core_of(words, range);
    float least = setting->uses_aliases ? OF_ALIAS : OF_OWN_NAME;
    return most_under(&tables->loose_names, key_of(words, core, STEMS_KEY)) >= least
        || (in_any_order && most_under(&tables->loose_names, key_of(words, core, UNORDERED_KEY)) >= least);
}

void are_names(const Setting *setting, const Words *names, i64 count, bool *found) {
    for (i64 at = 0; at < count; at++)
        found[at] = is_filed(setting, names->records, members(names->bounds, at), true);
}

/* Where the names that start at `first` could stop, the nearest first. */
static int possible_stops(const Spotter *spotter, i64 first, i64 stops[MOST_WORDS]) {
    const Words *words = spotter->words;
    /* In an encyclopedia every word is a title, so there the tagger must believe in one. */
    bool is_counted = spotter->setting->kb.tables.is_counted, has_substance = false;
    int count = 0, allowance = is_counted ? MOST_UNTAGGED_WORDS : MOST_UNKNOWN_WORDS;
    for (i64 last = first; last < first + MOST_WORDS; last++) {
        if (last > first && (words->gaps[last] == BREAK || !spotter->is_searched[last])) break;
        const Word *word = words->records + last;
        bool is_believed = spotter->tags[last].in_name > LEAST_BELIEF;
        if (!(is_counted ? is_believed : is_known(spotter, word)) && !allowance--) break;
        has_substance |= is_counted ? is_believed : has_content(word);
        if (has_substance && may_bound(words, last + 1) && (may_edge(word) || words->gaps[last] < HYPHEN))
            stops[count++] = last + 1;
    }
    return count;
}

/* Whole names. One inside a longer one is left out, unless the tagger found it. */
static void spot_names(Spotter *spotter, i64 tagged_count, const i64 *tagged_first, const i64 *tagged_stop) {
    const Words *words = spotter->words;
    i64 reach = 0, tagged = 0, stops[MOST_WORDS];
    for (i64 first = 0; first < words->count; first++) {
        if (!spotter->is_searched[first] || !may_bound(words, first) || !may_edge(words->records + first))
            continue;
        while (tagged < tagged_count && tagged_first[tagged] < first) tagged++;
        /* An encyclopedia has most pairs of words in some order: "a trip to Rome" is no "Rome Trip". */
        bool in_any_order =
            !spotter->setting->kb.tables.is_counted || spotter->tags[first].in_name > LEAST_BELIEF;
        for (int each = possible_stops(spotter, first, stops); each--;) {
            Range range = {first, stops[each]};
            bool is_tagged =
                tagged < tagged_count && tagged_first[tagged] == first && tagged_stop[tagged] == range.stop;
            if ((range.stop <= reach && !is_tagged)
                || !is_filed(spotter->setting, words->records, range, in_any_order))
                continue;
            add_spot(spotter, range, NAME);
            /* "Cancer, Breast" is a name, but hides neither of "lung cancer, breast cancer". */
            if (!memchr(words->gaps + first + 1, PAUSE, size_of(range) - 1)) RAISE(reach, range.stop);
        }
    }
}

static bool is_unusual(const Word *word) { return !(word->flags & (ORDINARY | NUMBER)); }

/* A slip, a legal form or a shortened word may stand beside any word of a name. */
static bool is_loose(const Spotter *spotter, const Word *word) {
    return word->flags & LEGAL_FORM
        || (is_unusual(word) && (word->length < SHORTEST_MISSPELT || !is_known(spotter, word)));
}

static bool are_linked(const Spotter *spotter, i64 left, i64 right, bool loosely) {
    const Words *words = spotter->words;
    const Word *one = words->records + left, *other = words->records + right;
    bool is_near = right - left <= FURTHEST_NEIGHBOUR;
    for (i64 at = left + 1; is_near && at <= right; at++) is_near = words->gaps[at] <= SPACE;
    if (loosely && right - left == 1) {
        /* The initial of "S. aureus" is followed by a full stop. */
        bool is_initial = one->length == 1 && one->flags & CAPITAL && words->gaps[right] == PAUSE;
        if ((is_initial || (is_near && is_loose(spotter, one))) && is_known(spotter, other)) return true;
        if (is_near && is_loose(spotter, other) && is_known(spotter, one)) return true;
    }
    if (!is_near || !may_bound(words, right)) return is_near;
    const TermPostings *terms = &spotter->setting->kb.tables.terms;
    u64 term = pair_term(one, other);
    i64 place = lower_bound(terms->keys, terms->count, term << 32);
    return place < terms->count && terms->keys[place] >> 32 == term;
}

static void add_part(Spotter *spotter, i64 first, i64 last) {
    const Words *words = spotter->words;
    if (last - first >= MOST_WORDS_OF_PART || !may_bound(words, first) || !may_bound(words, last + 1)) return;
    for (const Word *word = words->records + first; word <= words->records + last; word++) {
        bool is_rare = (is_unusual(word) || word->flags & CAPITAL) && word->length >= SHORTEST_WORD;
        if (!(word->flags & (NUMBER | LEGAL_FORM)) && (last > first || is_rare) && is_known(spotter, word)) {
            add_spot(spotter, (Range){first, last + 1}, PART);
            return;
        }
    }
}

/* Runs of words in which each two neighbours stand together in some name. */
static void spot_parts(Spotter *spotter, bool loosely) {
    const Words *words = spotter->words;
    i64 first = -1, second = -1, before_last = -1, last = -1;
    for (i64 at = 0; at <= words->count; at++) {
        bool is_end = at == words->count;
        if (!is_end
            && !(spotter->is_searched[at] && (has_content(words->records + at) || words->in_code[at])))
            continue;
        if (!is_end && last >= 0 && are_linked(spotter, last, at, loosely)) {
            if (last == first) second = at;
            before_last = last;
            last = at;
            continue;
        }
        if (last >= 0) add_part(spotter, first, last);
        if (last > first) { /* it may have strayed into another name */
            add_part(spotter, second, last);
            add_part(spotter, first, before_last);
        }
        first = last = at;
    }
}

i64 spot(
    const Setting *setting, const Texts *texts, const bool *is_searched, i64 tagged_count,
    const i64 *tagged_first, const i64 *tagged_stop, i32 *spots
) {
    Spotter spotter = {setting, &texts->words, texts->word_tags, is_searched, spots, 0};
    spot_names(&spotter, tagged_count, tagged_first, tagged_stop);
    if (!setting->kb.tables.is_counted && !setting->keeps_to_tables) {
        spot_parts(&spotter, false);
        spot_parts(&spotter, true);
    }
    return spotter.count;
}
