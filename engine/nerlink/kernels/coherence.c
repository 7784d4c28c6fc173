/* What the second ranking pass knows: how each good candidate fits the other mentions' likely answers. */
#include "common.h"

/* A passage's shortlists together are shorter than MOST_BELIEFS. */
enum {
    MOST_MENTIONS = 2 * PASSAGE_MENTIONS + 2,
    MOST_BELIEFS = 1024,
    TIE_COUNT = sizeof(Ties) / sizeof(float)
};
/* A word in more of the answers' descriptions tells little, and its pairs would cost much. */
enum { MOST_SHARERS = 24 };
/* Two first names alone each look like NIL, so their best candidates must be heard even then. */
static const float LEAST_BELIEF = 0.06f, HEARD_OF_NIL = 0.5f;

/* Of the likely answers, in a list for each token. */
typedef struct {
    u32 token;
    u16 answer, next;
    bool is_described;
} Use;

typedef struct {
    const Setting *setting;
    const Mentions *mentions;
    const u64 *core_keys;
    const float *nil;
    Range range;

    /* By mention, from the passage's first. */
    float numbers[MOST_MENTIONS], repeats[MOST_MENTIONS], surest[MOST_MENTIONS];
    i64 belief_bounds[MOST_MENTIONS + 1];
    struct {
        u16 answer;
        float strength;
    } beliefs[MOST_BELIEFS];

    /* The entities that some mention may well mean. */
    i64 answer_count, use_count;
    i64 rows[MOST_BELIEFS];
    float name_weights[MOST_BELIEFS];
    Use uses[MOST_BELIEFS * ENTITY_WIDTH + 1];
    u16 first_use[SLOTS], sharers[SLOTS];
} Passage;

/* What the other mentions say of each likely answer, as one mention hears it. */
typedef struct {
    float all, near, of_repeats, of_outer, of_inner;
} Votes;

static bool are_apart(const Mentions *mentions, i64 one, i64 other) {
    return mentions->starts[one] >= mentions->ends[other] || mentions->ends[one] <= mentions->starts[other];
}

static bool is_within(const Mentions *mentions, i64 inner, i64 outer) {
    return mentions->starts[outer] <= mentions->starts[inner]
        && mentions->ends[inner] <= mentions->ends[outer];
}

static void gather_beliefs(Passage *passage, const Shortlist *shortlist, i64 pair) {
    const Mentions *mentions = passage->mentions;
    i64 count = 0;
    float number = 0;
    passage->answer_count = 0;
    for (i64 mention = passage->range.first, own = 0; mention < passage->range.stop; mention++, own++) {
        float nil = passage->nil[mention], named = is_name(mentions->found_by[mention]);
        passage->numbers[own] = number += MAX(named, 1 - nil);
        passage->repeats[own] = passage->surest[own] = 0;
        for (i64 other = passage->range.first; other < passage->range.stop; other++)
            passage->repeats[own] += passage->core_keys[other] == passage->core_keys[mention]
                && are_apart(mentions, mention, other);
        for (; pair < shortlist->count && shortlist->owners[pair] == mention; pair++) {
            RAISE(passage->surest[own], shortlist->probabilities[pair]);
            float strength =
                shortlist->probabilities[pair] * (1 + HEARD_OF_NIL * named * nil / (1.05f - nil));
            if (strength <= LEAST_BELIEF || count == MOST_BELIEFS) continue;
            i64 answer = 0;
            while (answer < passage->answer_count && passage->rows[answer] != shortlist->rows[pair]) answer++;
            if (answer == passage->answer_count)
                passage->rows[passage->answer_count++] = shortlist->rows[pair];
            passage->beliefs[count].answer = (u16)answer;
            passage->beliefs[count++].strength = strength;
        }
        passage->belief_bounds[own + 1] = count;
    }
}

static void index_tokens(Passage *passage) {
    const Setting *setting = passage->setting;
    passage->use_count = 0;
    for (i64 answer = 0; answer < passage->answer_count; answer++) {
        u32 tokens[ENTITY_WIDTH];
        read_tokens(&setting->kb.tables.tokens, passage->rows[answer], tokens);
        passage->name_weights[answer] = 0.1f;
        for (int column = 0; column < ENTITY_WIDTH; column++) {
            if (!tokens[column]) continue;
            float weight = setting->token_weights[tokens[column]];
            if (column < NAME_WIDTH)
                passage->name_weights[answer] += weight * weight;
            else
                passage->sharers[token_slot(tokens[column])]++;
            passage->uses[++passage->use_count] = (Use){tokens[column], (u16)answer, 0, column >= NAME_WIDTH};
        }
    }
    for (i64 at = 1; at <= passage->use_count; at++) {
        Use *use = passage->uses + at;
        u32 slot = token_slot(use->token);
        if (use->is_described && passage->answer_count > MOST_SHARERS
            && passage->sharers[slot] > MOST_SHARERS)
            continue;
        use->next = passage->first_use[slot];
        passage->first_use[slot] = (u16)at;
    }
}

static void forget_tokens(Passage *passage) {
    for (i64 at = 1; at <= passage->use_count; at++)
        passage->first_use[token_slot(passage->uses[at].token)] =
            passage->sharers[token_slot(passage->uses[at].token)] = 0;
}

/* Words in both names ("cricket team"), in a name and the other's description, or in both descriptions.
 * A description that names another entity stands in for the link graph, which a KB need not have. */
static void tie_by_words(const Passage *passage, i64 mention, i64 row, Ties *ties) {
    const i64 *written = passage->mentions->name_tokens + mention * NAME_WIDTH;
    u32 tokens[ENTITY_WIDTH];
    read_tokens(&passage->setting->kb.tables.tokens, row, tokens);
    float name_weight = 0.1f;
    for (int column = 0; column < ENTITY_WIDTH; column++) {
        u16 at = passage->first_use[token_slot(tokens[column])];
        bool is_skipped = !tokens[column] || (!at && column >= NAME_WIDTH);
        for (int each = 0; each < NAME_WIDTH && written[each] && !is_skipped; each++)
            is_skipped = written[each] == tokens[column];
        if (is_skipped) continue;
        float weight = passage->setting->token_weights[tokens[column]];
        weight *= weight;
        if (column < NAME_WIDTH) name_weight += weight;
        for (; at; at = passage->uses[at].next) {
            Ties *own = ties + passage->uses[at].answer;
            if (column < NAME_WIDTH)
                *(passage->uses[at].is_described ? &own->name_in_theirs : &own->names) += weight;
            else
                *(passage->uses[at].is_described ? &own->descriptions : &own->theirs_in_description) +=
                    weight;
        }
    }
    for (i64 answer = 0; answer < passage->answer_count; answer++) {
        Ties *own = ties + answer;
        own->names = sqrtf(own->names);
        own->descriptions = sqrtf(own->descriptions);
        /* Of a name, the share that is found matters. */
        own->name_in_theirs = sqrtf(own->name_in_theirs / name_weight);
        own->theirs_in_description = sqrtf(own->theirs_in_description / passage->name_weights[answer]);
    }
}

static void tie(const Passage *passage, i64 mention, i64 row, Ties *ties) {
    const Setting *setting = passage->setting;
    const Kb *kb = &setting->kb;
    i64 dim = setting->vector_dim, split = setting->name_dim;
    Query query;
    query.scale = kb->vectors.scales[row];
    for (i64 at = 0; at < dim; at++) query.codes[at] = kb->vectors.codes[row * dim + at];
    for (i64 answer = 0; answer < passage->answer_count; answer++) {
        i64 other = passage->rows[answer];
        ties[answer] = (Ties){
            .context = product(&query, &kb->vectors, dim, other, split, dim),
            .name = product(&query, &kb->vectors, dim, other, 0, split),
            .class = setting->ranks_by_class && kb->classes.numbers[row] == kb->classes.numbers[other],
        };
    }
    tie_by_words(passage, mention, row, ties);
}

/* Also fills the columns that all of the mention's candidates share. */
static void hear_others(const Passage *passage, i64 mention, Votes *votes, ContextColumns *columns) {
    const Mentions *mentions = passage->mentions;
    __auto_type shared = &columns->document;
    i64 own = mention - passage->range.first;
    float other_names = 0, alike = 0;
    memset(votes, 0, passage->answer_count * sizeof *votes);
    for (i64 other = passage->range.first, its = 0; other < passage->range.stop; other++, its++) {
        if (other == mention) continue;
        Votes heard = {0};
        if (!are_apart(mentions, mention, other)) {
            heard.of_outer = is_within(mentions, mention, other);
            heard.of_inner = is_within(mentions, other, mention);
            float *linked = heard.of_outer ? &shared->outer_linked
                : heard.of_inner           ? &shared->inner_linked
                                           : &shared->crossing_linked;
            RAISE(*linked, passage->surest[its]);
        } else if (passage->core_keys[other] == passage->core_keys[mention]) {
            heard.of_repeats = 1 / (passage->repeats[own] + TINY);
            shared->repeats_nil += heard.of_repeats * passage->nil[other];
        } else {
            heard.all = 1 / (passage->repeats[its] + 1); /* a repeated name has one vote in all */
            heard.near = expf(-fabsf(passage->numbers[own] - passage->numbers[its]) / 2);
            if (is_name(mentions->found_by[other])) {
                float likeness = class_likeness(mentions, passage->setting->kb.class_count, mention, other);
                other_names++;
                alike += likeness;
                shared->others_nil += passage->nil[other];
                shared->linked_of_kind += likeness * (1 - passage->nil[other]);
            }
        }
        for (i64 at = passage->belief_bounds[its]; at < passage->belief_bounds[its + 1]; at++) {
            Votes *sum = votes + passage->beliefs[at].answer;
            float strength = passage->beliefs[at].strength;
            sum->all += heard.all * strength;
            sum->near += heard.near * strength;
            sum->of_repeats += heard.of_repeats * strength;
            sum->of_outer += heard.of_outer * strength;
            sum->of_inner += heard.of_inner * strength;
        }
    }
    shared->repeats = logf(1 + passage->repeats[own]) / 2;
    shared->others_nil /= other_names + 1;
    shared->linked_of_kind /= alike + 0.5f;
}

static void describe_shortlist(
    const Passage *passage, i64 mention, const i64 *rows, i64 count, ContextColumns *columns
) {
    static _Thread_local struct {
        Votes votes[MOST_BELIEFS];
        Ties ties[MOST_BELIEFS];
    } scratch;
    Votes *votes = scratch.votes;
    Ties *ties = scratch.ties;
    ContextColumns shared = {0};
    hear_others(passage, mention, votes, &shared);
    float all = 0, near = 0;
    for (i64 answer = 0; answer < passage->answer_count; answer++) {
        all += votes[answer].all;
        near += votes[answer].near;
    }
    shared.document.votes = logf(1 + all) / 3;
    for (i64 at = 0; at < count; at++) {
        columns[at] = shared;
        __auto_type own = &columns[at].document;
        float means[TIE_COUNT] = {0}, nears[TIE_COUNT] = {0}, mosts[TIE_COUNT] = {0};
        tie(passage, mention, rows[at], ties);
        for (i64 answer = 0; answer < passage->answer_count; answer++) {
            Votes heard = votes[answer];
            float strongest = MIN(heard.all, 1), values[TIE_COUNT];
            float mean_share = 2 * heard.all / (all + 0.3f), near_share = 2 * heard.near / (near + 0.3f);
            memcpy(values, ties + answer, sizeof values);
            for (int each = 0; each < TIE_COUNT; each++) {
                means[each] += values[each] * mean_share;
                nears[each] += values[each] * near_share;
                RAISE(mosts[each], values[each] * strongest);
            }
            if (passage->rows[answer] != rows[at]) continue;
            own->chosen_by_others = strongest;
            own->chosen_by_repeats = heard.of_repeats;
            own->chosen_by_outer = heard.of_outer;
            own->chosen_by_inner = heard.of_inner;
        }
        memcpy(&own->mean, means, sizeof means);
        memcpy(&own->near, nears, sizeof nears);
        memcpy(&own->most, mosts, sizeof mosts);
    }
    BELOW_BEST(columns, count, document.mean.context, document.mean_context_gap, 2);
    BELOW_BEST(columns, count, document.near.context, document.near_context_gap, 2);
    BELOW_BEST(columns, count, document.mean.descriptions, document.mean_descriptions_gap, 2);
}

void describe_verdicts(const Shortlist *shortlist, const float *nil, ContextColumns *columns) {
    for (i64 pair = 0; pair < shortlist->count; pair++) {
        float own = shortlist->probabilities[pair], none = nil[shortlist->owners[pair]];
        columns[pair].first = (Verdict){own, none, logf(own + 1e-5f) / 5, logf(none + 1e-5f) / 5};
    }
}

/* Also records the first answers, for the later passages. */
void describe_coherence(
    const Setting *setting, const Mentions *mentions, const u64 *core_keys, i64 first_mention,
    const Shortlist *shortlist, const float *nil, FirstAnswers *answers, ContextColumns *columns
) {
    static _Thread_local Passage scratch;
    Passage *passage = &scratch;
    passage->setting = setting;
    passage->mentions = mentions;
    passage->core_keys = core_keys;
    passage->nil = nil;
    memcpy(answers->nil_probabilities + first_mention, nil, mentions->count * sizeof *nil);
    for (i64 pair = shortlist->count; pair--;) { /* the best comes first, and so is written last */
        answers->rows[first_mention + shortlist->owners[pair]] = shortlist->rows[pair];
        answers->probabilities[first_mention + shortlist->owners[pair]] = shortlist->probabilities[pair];
    }
    i64 pair = 0;
    for (Range range = {0}; range.first < mentions->count; range.first = range.stop) {
        range.stop =
            run_stop(mentions->passages, range.first, MIN(mentions->count, range.first + MOST_MENTIONS));
        passage->range = range;
        gather_beliefs(passage, shortlist, pair);
        index_tokens(passage);
        while (pair < shortlist->count && shortlist->owners[pair] < range.stop) {
            i64 mention = shortlist->owners[pair], stop = run_stop(shortlist->owners, pair, shortlist->count);
            i64 fuller = mentions->fuller[mention];
            describe_shortlist(passage, mention, shortlist->rows + pair, stop - pair, columns + pair);
            /* A later passage has not been ranked when the text is alone, so it must not count in a batch
             * either. */
            for (; pair < stop && fuller >= 0 && fuller < first_mention + range.stop; pair++) {
                bool is_chosen = shortlist->rows[pair] == answers->rows[fuller];
                columns[pair].document.chosen_by_fuller = is_chosen ? answers->probabilities[fuller] : 0;
                columns[pair].document.fuller_nil = answers->nil_probabilities[fuller];
            }
            pair = stop;
        }
        forget_tokens(passage);
    }
    describe_verdicts(shortlist, nil, columns);
}
