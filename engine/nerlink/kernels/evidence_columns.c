/* Priors, vectors, meanings and classes. */
#include "columns.h"

static const float MOST_POPULARITY_GAP = 8;

static bool is_popular_namesake(const Kb *kb, Rivals rivals, i64 at) {
    const float *evidence = rivals.evidence[at];
    return (evidence[OWN_NAME] || evidence[SYNONYM] || evidence[LOOSE_NAME])
        && kb->tables.popularity.fame[rivals.rows[at]] > 0;
}

/* How far each namesake is ahead of the next, or behind the best. `column` is an offset. */
static void describe_lead(const Kb *kb, Rivals rivals, const float *values, size_t column) {
    float best = 0, second = 0;
    for (i64 at = 0; at < rivals.count; at++) {
        float value = values[rivals.rows[at]];
        if (!is_popular_namesake(kb, rivals, at) || value == best) continue;
        RAISE(second, MIN(value, best));
        RAISE(best, value);
    }
    for (i64 at = 0; at < rivals.count; at++) {
        if (!is_popular_namesake(kb, rivals, at)) continue;
        float value = values[rivals.rows[at]],
              lead = value != best ? value - best
            : second > 0           ? value - second
                                   : 0;
        *(float *)((char *)(rivals.columns + at) + column) =
            clip(lead, -MOST_POPULARITY_GAP, MOST_POPULARITY_GAP) / 3;
    }
}

static void describe_priors(const Setting *setting, Rivals rivals) {
    const EntityTables *tables = &setting->kb.tables;
    for (i64 at = 0; at < rivals.count; at++) {
        __auto_type prior = &rivals.columns[at].prior;
        prior->counted_share = rivals.shares[at][COUNTED];
        prior->labelled_share = rivals.shares[at][LABELLED];
        prior->fuller_share = rivals.shares[at][FULLER_COUNTED];
        prior->counted = damped(rivals.evidence[at][COUNTED]) / 4;
        prior->labelled = damped(rivals.evidence[at][LABELLED]) / 4;
        prior->fuller = damped(rivals.evidence[at][FULLER_COUNTED]) / 4;
        if (!setting->uses_aliases) continue;
        prior->counted_of_entity = damped(tables->counted.totals[rivals.rows[at]]) / 4;
        prior->labelled_of_entity = damped(tables->labelled.totals[rivals.rows[at]]) / 4;
        prior->fame = tables->popularity.fame[rivals.rows[at]] / 4;
        prior->has_fame = prior->fame > 0;
    }
    if (!setting->uses_aliases) return;
    describe_lead(&setting->kb, rivals, tables->popularity.fame, offsetof(PairColumns, prior.fame_lead));
    describe_lead(
        &setting->kb, rivals, tables->popularity.logs, offsetof(PairColumns, prior.popularity_lead)
    );
}

static float length_of(const float *vector, i64 dim) {
    float sum = 0;
    for (i64 at = 0; at < dim; at++) sum += vector[at] * vector[at];
    return sqrtf(sum);
}

static void describe_vectors(const Setting *setting, const float *vector, Rivals rivals) {
    PairColumns *columns = rivals.columns;
    float of_name = length_of(vector, setting->name_dim) + TINY, all_odds = 0;
    float of_context = length_of(vector + setting->name_dim, setting->vector_dim - setting->name_dim) + TINY;
    for (i64 at = 0; at < rivals.count; at++) {
        columns[at].vector.name = rivals.products[at][0] / of_name;
        columns[at].vector.context = 2 * rivals.products[at][1] / of_context;
        columns[at].vector.whole = 2 * (rivals.products[at][0] + rivals.products[at][1]);
    }
    BELOW_BEST(columns, rivals.count, vector.context, vector.context_gap, 1);
    BELOW_BEST(columns, rivals.count, vector.whole, vector.gap, 2);
    for (i64 at = 0; at < rivals.count; at++)
        all_odds += columns[at].vector.odds = expf(setting->similarity_scale * columns[at].vector.gap / 4);
    for (i64 at = 0; at < rivals.count; at++) columns[at].vector.share = columns[at].vector.odds / all_odds;
}

static void describe_meanings(const Setting *setting, const float *meaning, Rivals rivals) {
    __auto_type stored = &setting->kb.tables.meanings;
    PairColumns *columns = rivals.columns;
    i64 dim = setting->meaning_dim;
    if (length_of(meaning, dim) == 0) return;
    Query query;
    read_query(&query, meaning, dim);
    for (i64 at = 0; at < rivals.count; at++) {
        __auto_type own = &columns[at].meaning;
        Range vectors = members(stored->bounds, rivals.rows[at]);
        i64 names = 0, glosses = 0;
        for (i64 vector = vectors.first; vector < vectors.stop; vector++) {
            u8 kind = stored->kinds[vector];
            if (kind == ALIAS && !setting->uses_aliases) continue;
            float cosine = product(&query, &stored->vectors, dim, vector, 0, dim);
            if (kind == GLOSS) {
                own->described += cosine;
                glosses++;
                continue;
            }
            if (kind == OWN) RAISE(own->own, cosine);
            RAISE(own->best, cosine);
            own->mean += cosine;
            names++;
        }
        own->known = names > 0;
        own->mean /= MAX(names, 1);
        if (!glosses) own->described = own->own;
        own->rank = rivals.evidence[at][MEANING];
    }
    BELOW_BEST(columns, rivals.count, meaning.best, meaning.best_gap, 4);
    BELOW_BEST(columns, rivals.count, meaning.mean, meaning.mean_gap, 4);
    BELOW_BEST(columns, rivals.count, meaning.described, meaning.described_gap, 4);
    for (i64 at = 0; at < rivals.count; at++) {
        __auto_type own = &columns[at].meaning;
        if (!own->known) own->best_gap = own->mean_gap = own->described_gap = 0;
    }
}

static void describe_classes(const Kb *kb, const float *probabilities, Rivals rivals) {
    for (i64 at = 0; at < rivals.count; at++) {
        __auto_type own = &rivals.columns[at].class;
        i16 number = kb->classes.numbers[rivals.rows[at]];
        own->fit = probabilities[number];
        own->log_fit = logf(own->fit + 1e-4f) / 5;
        own->sureness = kb->classes.confidences[rivals.rows[at]];
        own->is_PER = kb->class_kinds[number] == OF_PER;
        own->is_ORG = kb->class_kinds[number] == OF_ORG;
        own->is_LOC = kb->class_kinds[number] == OF_LOC;
        own->is_MEDIA = kb->class_kinds[number] == OF_MEDIA;
    }
}

void describe_evidence(const Mention *mention, Rivals rivals, const float *meaning) {
    const Setting *setting = mention->setting;
    const Mentions *mentions = &mention->group->mentions;
    describe_priors(setting, rivals);
    describe_vectors(setting, mentions->vectors + mention->number * setting->vector_dim, rivals);
    if (meaning) describe_meanings(setting, meaning, rivals);
    if (setting->ranks_by_class)
        describe_classes(
            &setting->kb, mentions->class_probabilities + mention->number * setting->kb.class_count, rivals
        );
}
