/* All that the first ranking pass knows. */
#include "columns.h"

/* A large KB is far larger than the cache, and these loads can wait side by side. */
static void prefetch_rivals(const Kb *kb, Rivals rivals) {
    const Spellings *spellings = &kb->tables.spellings;
    for (i64 at = 0; at < rivals.count; at++) {
        i64 row = rivals.rows[at], name = spellings->name_bounds[row], detail = spellings->detail_bounds[row];
        i64 word = spellings->word_bounds[name];
        const void *starts[] = {
            spellings->trigrams + spellings->trigram_bounds[name],
            spellings->kinds + name,
            spellings->keys + name,
            spellings->core_keys + name,
            spellings->words.stems + word,
            spellings->words.heads + word,
            spellings->words.bigrams + word,
            spellings->words.letters + word,
            spellings->words.lengths + word,
            spellings->words.flags + word,
            spellings->details.stems + detail,
            spellings->details.flags + detail,
            kb->tables.name_keys + 4 * row,
        };
        for (size_t each = 0; each < sizeof starts / sizeof *starts; each++) __builtin_prefetch(starts[each]);
        prefetch_tokens(&kb->tables.tokens, row);
    }
}

void describe(
    const Setting *setting, const Group *group, const Pairs *pairs, const float *totals,
    const float *meanings, MentionColumns *of_mentions, PairColumns *of_pairs
) {
    static _Thread_local Mention scratch;
    Mention *mention = &scratch;
    mention->setting = setting;
    mention->group = group;
    i64 pair = 0;
    for (Range passage = {0}; passage.first < group->mentions.count; passage.first = passage.stop) {
        passage.stop = run_stop(group->mentions.passages, passage.first, group->mentions.count);
        mention->passage = passage;
        mark_context(mention, true, true);
        read_topic(mention);
        for (i64 number = passage.first; number < passage.stop; number++) {
            mention->number = number;
            Rivals rivals = {
                pair < pairs->count && pairs->owners[pair] == number
                    ? run_stop(pairs->owners, pair, pairs->count) - pair
                    : 0,
                pairs->rows + pair,
                (const void *)(pairs->evidence + pair * SOURCE_COUNT),
                (const void *)(pairs->shares + pair * COUNT_KINDS),
                (const void *)(pairs->products + pair * 2),
                of_pairs + pair,
            };
            pair += rivals.count;
            prefetch_rivals(&setting->kb, rivals);
            describe_mention(mention, totals + number * COUNT_KINDS, of_mentions + number);
            if (!rivals.count) continue;
            describe_evidence(mention, rivals, meanings ? meanings + number * setting->meaning_dim : NULL);
            mark_context(mention, false, true);
            describe_names(mention, rivals);
            describe_context(mention, rivals);
            describe_cued_rivals(mention, rivals);
            mark_context(mention, false, false);
        }
        mark_context(mention, true, false);
    }
}
