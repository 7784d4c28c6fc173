/* Runs each mention's searches, and cuts its list. The sources take turns at filling it. */
#include "candidates.h"

enum { KEPT_OF_GUESSES = 10, FETCHED_AHEAD = 6 };
static const float SURE_CLASS = SURE_CLASS_PERCENT / 100.f;
/* What each table's evidence adds to an entity's fit. */
static const float CUT_BONUS[NEIGHBOUR] = {
    [COUNTED] = 4,     [LABELLED] = 5,   [FULLER_COUNTED] = 3, [SYNONYM] = 6, [OWN_NAME] = 5,
    [FULLER_NAME] = 5, [LOOSE_NAME] = 4, [FAMOUS] = 4,         [PHRASE] = 2,
};
/* The lengths of the sources' steps. */
static const float WHOLE_NAME_STEP = 0.25f, PART_STEP = 0.6f, INNER_NAME_STEP = 1.2f;
static const float SEARCH_STEPS[INNER_NAME] = {
    [NEIGHBOUR] = 2.0f, [WORDS] = 1.2f, [LETTERS] = 1.5f, [COLUMNS] = 1.8f, [MEANING] = 0.7f,
};
/* An outsider stands this far behind the best in the tables, and no search has found it. Such are half of an
 * encyclopedia's candidates, and they hardly ever win. The first few stay all the same. */
static const float OUTSIDERS_GAP = 10;
enum { KEPT_OF_OUTSIDERS = 8, KEPT_OF_GUESSED_OUTSIDERS = 4 };
#define NO_TURN 1e9f
#define DROPPED INFINITY

void note(Search *search, i32 row, int source, float value) {
    i64 known = search->found.count, number = number_in(&search->found, row);
    if (number < 0) return;
    if (number == known) search->candidates[number] = (Candidate){.turn = NO_TURN};
    RAISE(search->candidates[number].evidence[source], value);
}

static bool has_any(const Candidate *candidate, int sources) {
    for (int source = 0; source < sources; source++)
        if (candidate->evidence[source]) return true;
    return false;
}

static void note_neighbours(Search *search, const i64 *rows) {
    for (int rank = 0; rank < NEIGHBOURS && rows[rank] >= 0; rank++)
        if (is_allowed(search->setting, rows[rank]))
            note(search, (i32)rows[rank], NEIGHBOUR, 1.0f / (1 + rank));
}

/* An entity has several meanings, and is ranked by its nearest. */
static void note_meanings(Search *search, const i64 *hits) {
    const Setting *setting = search->setting;
    const i64 *bounds = setting->kb.tables.meanings.bounds;
    i64 rows[NEAR_MEANINGS], count = 0;
    for (int hit = 0; hit < NEAR_MEANINGS && hits[hit] >= 0; hit++) {
        if (!setting->uses_aliases && setting->kb.tables.meanings.kinds[hits[hit]] == ALIAS) continue;
        i64 row = 0, rank = 0;
        for (i64 size = setting->kb.count; size > 1; size -= size / 2)
            if (bounds[row + size / 2] <= hits[hit]) row += size / 2;
        while (rank < count && rows[rank] != row) rank++;
        if (rank < count || !is_allowed(setting, row)) continue;
        rows[count++] = row;
        note(search, (i32)row, MEANING, 1.0f / (1 + rank));
    }
}

/* For one mention. pipeline/class_rules.py says why the rule may be lifted. */
static void class_rule(
    const EntityClasses *classes, const bool *allowed, i64 count, const i64 *rows, const bool *matches_name,
    bool *stays
) {
    bool any_matches = false, any_passes = false, any_match_passes = false;
    for (i64 at = 0; at < count; at++) {
        stays[at] = allowed[classes->numbers[rows[at]]] || classes->confidences[rows[at]] < SURE_CLASS;
        any_matches |= matches_name[at];
        any_passes |= stays[at];
        any_match_passes |= stays[at] && matches_name[at];
    }
    if (!(any_matches ? any_match_passes : any_passes)) memset(stays, true, count);
}

void apply_class_rule(
    const EntityClasses *classes, i64 class_count, const bool *allowed, i64 count, const i64 *owners,
    const i64 *rows, const bool *matches_name, bool *stays
) {
    for (i64 first = 0, stop; first < count; first = stop) {
        stop = run_stop(owners, first, count);
        const bool *own = allowed + owners[first] * class_count;
        class_rule(classes, own, stop - first, rows + first, matches_name + first, stays + first);
    }
}

static void drop_other_classes(Search *search, const bool *allowed) {
    i64 *rows = search->class_rule.rows;
    bool *matches_name = search->class_rule.matches_name, *stays = search->class_rule.stays;
    for (i64 at = 0; at < search->found.count; at++) {
        rows[at] = search->found.rows[at];
        matches_name[at] = has_any(search->candidates + at, NEIGHBOUR);
    }
    class_rule(&search->setting->kb.classes, allowed, search->found.count, rows, matches_name, stays);
    for (i64 at = 0; at < search->found.count; at++)
        if (!stays[at]) search->candidates[at] = (Candidate){.turn = DROPPED};
}

static float standing_in_tables(const Search *search, i32 row, const float *evidence) {
    /* The most frequent, as in the paper, whose vectors are too costly to compute for all. */
    if (!search->setting->cuts_by_vectors) return evidence[COUNTED] + evidence[LABELLED] + evidence[OWN_NAME];
    float bonus = 0, counts = 1;
    for (int source = 0; source < NEIGHBOUR; source++)
        if (evidence[source]) RAISE(bonus, CUT_BONUS[source]);
    for (int source = 0; source < COUNT_KINDS; source++) counts *= 1 + evidence[source];
    return fit_of(search, row) + bonus + logf(counts);
}

static Candidate *candidate_in(Search *search, u64 key) {
    return search->candidates + number_in(&search->found, (i32)(u32)key);
}

static void take_turns(Search *search, u64 *order) {
    const i32 *rows = search->found.rows;
    i64 count = search->found.count, listed = 0;
    for (i64 at = 0; at < count; at++) {
        Candidate *candidate = search->candidates + at;
        for (int source = NEIGHBOUR; source < INNER_NAME; source++)
            if (candidate->evidence[source])
                candidate->turn = MIN(candidate->turn, SEARCH_STEPS[source] / candidate->evidence[source]);
        if (candidate->evidence[INNER_NAME])
            order[listed++] = falling(candidate->evidence[INNER_NAME], rows[at]);
    }
    sort_keys(order, listed);
    for (i64 rank = 0; rank < listed; rank++) {
        Candidate *candidate = candidate_in(search, order[rank]);
        candidate->turn = MIN(candidate->turn, INNER_NAME_STEP * (1 + rank));
    }
    listed = 0;
    float best = -INFINITY;
    for (i64 at = 0; at < count; at++) {
        if (at + FETCHED_AHEAD < count) prefetch_entity(search, rows[at + FETCHED_AHEAD]);
        Candidate *candidate = search->candidates + at;
        if (!has_any(candidate, NEIGHBOUR)) continue;
        candidate->standing = standing_in_tables(search, rows[at], candidate->evidence);
        order[listed++] = falling(candidate->standing, rows[at]);
        RAISE(best, candidate->standing);
    }
    sort_keys(order, listed);
    bool is_guess = !is_name(search->group->mentions.found_by[search->mention]);
    for (i64 rank = 0; rank < listed; rank++) {
        Candidate *candidate = candidate_in(search, order[rank]);
        bool is_outsider = candidate->turn == NO_TURN && candidate->standing < best - OUTSIDERS_GAP;
        float step = has_any(candidate, PHRASE) ? WHOLE_NAME_STEP : PART_STEP;
        candidate->turn = MIN(candidate->turn, step * rank);
        if (is_outsider && search->setting->drops_outsiders
            && rank >= (is_guess ? KEPT_OF_GUESSED_OUTSIDERS : KEPT_OF_OUTSIDERS))
            candidate->turn = DROPPED;
    }
}

/* The keys of the candidates that stay, in turn. */
static i64 cut_list(Search *search, u64 *order) {
    take_turns(search, order);
    i64 limit = search->setting->candidate_limit, kept = 0;
    if (!is_name(search->group->mentions.found_by[search->mention])) limit = MIN(limit, KEPT_OF_GUESSES);
    for (i64 at = 0; at < search->found.count; at++)
        if (search->candidates[at].turn != DROPPED)
            kept = keep_lowest(
                order, kept, limit, falling(-search->candidates[at].turn, search->found.rows[at])
            );
    return kept;
}

static void run_searches(Search *search, const Searches *searches, float totals[COUNT_KINDS]) {
    const Setting *setting = search->setting;
    i64 mention = search->mention;
    read_query(
        &search->query, search->group->mentions.vectors + mention * setting->vector_dim, setting->vector_dim
    );
    search_tables(search);
    if (searches->neighbours) note_neighbours(search, searches->neighbours + mention * NEIGHBOURS);
    if (searches->is_searched && searches->is_searched[mention]) search_spellings(search);
    if (searches->near_meanings) note_meanings(search, searches->near_meanings + mention * NEAR_MEANINGS);
    for (int kind = 0; kind < COUNT_KINDS; kind++) {
        totals[kind] = 0;
        for (i64 at = 0; at < search->found.count; at++)
            totals[kind] += search->candidates[at].evidence[kind];
    }
    if (searches->allowed_classes)
        drop_other_classes(search, searches->allowed_classes + mention * setting->kb.class_count);
}

static void mark_passage(Search *search, Range passage, u8 mark) {
    const Mentions *mentions = &search->group->mentions;
    const Texts *texts = &search->group->texts;
    Range tokens = around(
        mentions, passage, mentions->token_first, mentions->token_stop, texts->token_bounds, AROUND_PASSAGE
    );
    for (i64 at = tokens.first; at < tokens.stop; at++)
        search->in_passage[token_slot(texts->token_ids[at])] = mark;
}

i64 list_candidates(
    const Setting *setting, const Group *group, const Searches *searches, i64 *owners, i64 *rows,
    float *evidence, float *shares, float *totals
) {
    static _Thread_local struct {
        Search search;
        u64 order[MOST_FOUND];
    } scratch;
    Search *search = &scratch.search;
    search->setting = setting;
    search->group = group;
    i64 pair = 0;
    for (Range passage = {0}; passage.first < group->mentions.count; passage.first = passage.stop) {
        passage.stop = run_stop(group->mentions.passages, passage.first, group->mentions.count);
        mark_passage(search, passage, 1);
        for (search->mention = passage.first; search->mention < passage.stop; search->mention++) {
            float *total = totals + search->mention * COUNT_KINDS;
            run_searches(search, searches, total);
            for (i64 at = 0, kept = cut_list(search, scratch.order); at < kept; at++, pair++) {
                const float *found = candidate_in(search, scratch.order[at])->evidence;
                owners[pair] = search->mention;
                rows[pair] = (u32)scratch.order[at];
                memcpy(evidence + pair * SOURCE_COUNT, found, SOURCE_COUNT * sizeof *found);
                for (int kind = 0; kind < COUNT_KINDS; kind++)
                    shares[pair * COUNT_KINDS + kind] = found[kind] / (total[kind] + TINY);
            }
            empty_set(&search->found);
        }
        mark_passage(search, passage, 0);
    }
    return pair;
}
