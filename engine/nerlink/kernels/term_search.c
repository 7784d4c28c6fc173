/* Candidates that share rare words, codes or runs of letters with a name. Its cost is bounded. */
#include "candidates.h"

/* A name's rarest terms are read first. Of a common term, the entities with the shortest names are. */
enum { ENTRIES_A_TERM = 400, ENTRIES_A_WORD = 250, MOST_ENTRIES = 2000, MOST_PASSED_OVER = 200000 };
enum { MOST_WORDS = 64, LONGEST_INNER_NAME = 8, MOST_NAMESAKES = 4 };
enum { FOUND_BY_WORDS = 16, FOUND_BY_LETTERS = 12, FOUND_BY_COLUMNS = 8 };
/* An entry, from the bottom: its row, whether only an alias has the term, and its weight's step. */
enum { ROW_BITS = 26, WEIGHT_STEPS = 32 };
static const float WEIGHT_RATIO = 0.9f, PAIR_WEIGHT = 0.35f, DETAIL_WEIGHT = 0.8f;

typedef struct {
    u64 terms[MOST_TERMS], order[2 * MOST_TERMS];
    struct {
        Range entries;
        float weight;
    } lists[2 * MOST_TERMS];
    i64 list_count;
    RowSet met;
    i32 scores[MOST_FOUND]; /* about the cosine; whole numbers sum the same in any order */
} Tally;

static void add_terms(Tally *tally, const Search *search, TermKind kind, float weight) {
    const Words *names = &search->group->names;
    const TermPostings *table = &search->setting->kb.tables.terms;
    i64 count = terms_of(names, members(names->bounds, search->mention), kind, tally->terms);
    count = sort_distinct(tally->terms, count);
    for (i64 at = 0; at < count; at++) {
        u64 least = tally->terms[at] << 32;
        Range entries = keys_between(table->keys, table->count, least, least | UINT32_MAX);
        if (!size_of(entries)) continue;
        tally->order[tally->list_count] = (u64)size_of(entries) << 32 | tally->list_count;
        tally->lists[tally->list_count].entries = entries;
        tally->lists[tally->list_count++].weight = weight;
    }
}

/* Adds to the scores of the entities under the terms that were added. */
static void read_entries(Tally *tally, const Search *search) {
    const Setting *setting = search->setting;
    i64 words = size_of(members(search->group->names.bounds, search->mention));
    i64 budget = MIN(ENTRIES_A_WORD * (words + 1), MOST_ENTRIES), passed_over = 0;
    sort_keys(tally->order, tally->list_count);
    for (i64 at = 0; at < tally->list_count && budget > 0; at++) {
        Range entries = tally->lists[(u32)tally->order[at]].entries;
        float rarity = MAX(logf((float)(setting->kb.count + 10) / (float)(size_of(entries) + 1)), 0.1f);
        float score = 256 * tally->lists[(u32)tally->order[at]].weight * rarity * rarity;
        i64 read = 0, step = 0;
        for (i64 place = entries.first; place < entries.stop && read < ENTRIES_A_TERM; place++) {
            u64 entry = setting->kb.tables.terms.keys[place];
            i32 row = entry & ((1 << ROW_BITS) - 1);
            if (!is_allowed(setting, row)) {
                if (++passed_over > MOST_PASSED_OVER) break;
                continue;
            }
            read++;
            if (!setting->uses_aliases && entry >> ROW_BITS & 1) continue;
            for (; step < (i64)(entry >> (ROW_BITS + 1) & (WEIGHT_STEPS - 1)); step++) score *= WEIGHT_RATIO;
            i64 known = tally->met.count, number = number_in(&tally->met, row);
            if (number >= 0)
                tally->scores[number] = (number == known ? 0 : tally->scores[number]) + (i32)score;
        }
        budget -= read;
    }
    tally->list_count = 0;
}

static void note_best(const Tally *tally, Search *search, int source, i64 most) {
    i32 highest = 0;
    for (i64 at = 0; at < tally->met.count; at++) RAISE(highest, tally->scores[at]);
    u64 best[FOUND_BY_WORDS];
    i64 kept = 0;
    for (i64 at = 0; at < tally->met.count; at++)
        if (tally->scores[at] >= (highest + 3) / 4)
            kept =
                keep_lowest(best, kept, most, (u64)(highest - tally->scores[at]) << 32 | tally->met.rows[at]);
    for (i64 rank = 0; rank < kept; rank++) note(search, (i32)(u32)best[rank], source, 1.0f / (1 + rank));
}

/* Such as an acronym in an address, whose one word would not stand out. */
static void note_names_inside(Search *search) {
    const Setting *setting = search->setting;
    const Postings *tables[] = {&setting->kb.tables.names, &setting->kb.tables.synonyms};
    const Word *words = search->group->names.records;
    Range whole = members(search->group->names.bounds, search->mention);
    for (i64 first = whole.first; first < MIN(whole.stop, whole.first + MOST_WORDS); first++) {
        if (!has_content(words + first)) continue;
        for (i64 size = 1; size <= LONGEST_INNER_NAME && size < size_of(whole) && first + size <= whole.stop;
             size++) {
            u64 key = key_of(words, (Range){first, first + size}, WHOLE_KEY);
            for (int each = 0; each <= setting->uses_aliases; each++) {
                Range entries = entries_of(tables[each], key);
                for (i64 place = entries.first, noted = 0; place < entries.stop && noted < MOST_NAMESAKES;
                     place++) {
                    if (!is_allowed(setting, tables[each]->rows[place])) continue;
                    note(search, tables[each]->rows[place], INNER_NAME, (float)size);
                    noted++;
                }
            }
        }
    }
}

void search_spellings(Search *search) {
    static _Thread_local Tally scratch;
    Tally *tally = &scratch;
    add_terms(tally, search, NAME_WORDS, 1);
    add_terms(tally, search, WORD_PAIRS, PAIR_WEIGHT);
    read_entries(tally, search);
    note_best(tally, search, WORDS, FOUND_BY_WORDS);

    add_terms(tally, search, DETAIL_WORDS, DETAIL_WEIGHT);
    read_entries(tally, search);
    note_best(tally, search, COLUMNS, FOUND_BY_COLUMNS);
    empty_set(&tally->met);

    add_terms(tally, search, FOURGRAMS, 1);
    read_entries(tally, search);
    note_best(tally, search, LETTERS, FOUND_BY_LETTERS);
    empty_set(&tally->met);

    note_names_inside(search);
}
