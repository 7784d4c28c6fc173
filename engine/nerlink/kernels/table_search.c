/* Candidates that are filed under a mention's keys: aliases, names, fuller names and parts of names. */
#include "candidates.h"

enum { KEPT_OF_SHARED_KEY = 24, SETTLING_COUNT = 5, FETCHED_AHEAD = 6 };
/* Rivals have much the same name, so the cosine of names counts for less than that of contexts. */
static const float NAME_WEIGHT = 0.5f, FAME_WEIGHT = 1.7f, DESCRIPTION_WEIGHT = 7.0f;
static const float SETTLING_COSINE = 0.72f;

/* Fame, and a description's rare words in the text, single out one of a thousand Joneses. */
float fit_of(const Search *search, i32 row) {
    const Setting *setting = search->setting;
    const Kb *kb = &setting->kb;
    i64 dim = setting->vector_dim, split = setting->name_dim;
    float cosine = NAME_WEIGHT * product(&search->query, &kb->vectors, dim, row, 0, split)
        + product(&search->query, &kb->vectors, dim, row, split, dim);
    u32 tokens[ENTITY_WIDTH];
    read_tokens(&kb->tables.tokens, row, tokens);
    float shared = 0, fame = 0;
    for (int column = NAME_WIDTH; column < ENTITY_WIDTH; column++) {
        if (!search->in_passage[token_slot(tokens[column])]) continue;
        float weight = setting->token_weights[tokens[column]];
        shared += weight * weight * weight * weight;
    }
    if (setting->uses_aliases) {
        float links = kb->tables.counted.totals[row];
        fame = (links ? logf(1 + links) : 0) + 0.6f * kb->tables.popularity.fame[row];
    }
    return setting->similarity_scale * cosine + DESCRIPTION_WEIGHT * sqrtf(shared) + FAME_WEIGHT * fame;
}

void prefetch_entity(const Search *search, i32 row) {
    const Kb *kb = &search->setting->kb;
    prefetch_vector(&kb->vectors, search->setting->vector_dim, row);
    prefetch_tokens(&kb->tables.tokens, row);
    __builtin_prefetch(kb->tables.counted.totals + row);
    __builtin_prefetch(kb->tables.popularity.fame + row);
}

/* The places of a key's usable entries, the highest counts first. */
static i64 usable(const Setting *setting, const Postings *table, u64 key, float least, i64 *places) {
    Range entries = entries_of(table, key);
    i64 count = 0;
    for (i64 place = entries.first; place < entries.stop && count < MAX_ENTITIES_PER_KEY; place++)
        if (table->counts[place] >= least && is_allowed(setting, table->rows[place])) places[count++] = place;
    return count;
}

/* By the name as it is read, or failing that by its other form. */
static i64 aliases_of(const Setting *setting, const Postings *table, const u64 keys[2], i64 *places) {
    return usable(setting, table, most_under(table, keys[0]) > 0 ? keys[0] : keys[1], 0, places);
}

static void note_aliases(Search *search, int source, const Postings *table, const u64 keys[2]) {
    i64 places[MAX_ENTITIES_PER_KEY], count = aliases_of(search->setting, table, keys, places);
    for (i64 at = 0; at < count; at++)
        note(search, table->rows[places[at]], source, table->counts[places[at]]);
}

/* The entities under the keys; of a key that many share, those that fit best. */
static void note_closest(
    Search *search, int source, const Postings *table, const u64 *keys, int key_count, float least
) {
    for (int each = 0; each < key_count; each++) {
        if (each && keys[each] == keys[0]) continue;
        i64 places[MAX_ENTITIES_PER_KEY], count = usable(search->setting, table, keys[each], least, places);
        u64 best[KEPT_OF_SHARED_KEY];
        i64 kept = 0;
        for (i64 at = 0; at < count; at++) {
            float fit = 0;
            if (count > KEPT_OF_SHARED_KEY && search->setting->cuts_by_vectors) {
                if (at + FETCHED_AHEAD < count)
                    prefetch_entity(search, table->rows[places[at + FETCHED_AHEAD]]);
                fit = fit_of(search, table->rows[places[at]]);
            }
            kept = keep_lowest(best, kept, KEPT_OF_SHARED_KEY, falling(fit, (u32)at));
        }
        for (i64 at = 0; at < kept; at++) note(search, table->rows[places[(u32)best[at]]], source, 1);
    }
}

typedef struct {
    u64 own[2], written[2], fuller[2];
} Keys;

static Keys keys_of(const Group *group, i64 mention) {
    const Mentions *mentions = &group->mentions;
    u64 key = group->keys[mention], core = group->core_keys[mention], fuller = mentions->fuller_keys[mention];
    return (Keys){
        {key, core},
        {key, mentions->fuller_kinds[mention] == DEFINED ? fuller : core},
        {fuller, mentions->fuller_core_keys[mention]},
    };
}

void search_tables(Search *search) {
    const Setting *setting = search->setting;
    const EntityTables *tables = &setting->kb.tables;
    const Group *group = search->group;
    Keys keys = keys_of(group, search->mention);
    if (setting->has_outside_table) {
        note_aliases(search, COUNTED, &setting->outside_table, keys.own);
        note_aliases(search, FULLER_COUNTED, &setting->outside_table, keys.fuller);
        return;
    }
    note_closest(search, OWN_NAME, &tables->names, keys.own, 2, 0);
    if (setting->uses_aliases) {
        note_aliases(search, COUNTED, &tables->counted.aliases, keys.written);
        note_aliases(search, LABELLED, &tables->labelled.aliases, keys.written);
        note_closest(search, SYNONYM, &tables->synonyms, keys.own, 2, 0);
    }
    if (setting->keeps_to_tables) return;

    if (group->mentions.fuller_kinds[search->mention] != NO_FULLER) {
        note_closest(search, FULLER_NAME, &tables->names, keys.fuller, 2, 0);
        if (setting->uses_aliases) {
            note_aliases(search, FULLER_COUNTED, &tables->counted.aliases, keys.fuller);
            note_closest(search, FULLER_NAME, &tables->synonyms, keys.fuller, 2, 0);
        }
    }
    const Word *words = group->names.records;
    Range core = core_of(words, members(group->names.bounds, search->mention));
    u64 loose[] = {key_of(words, core, STEMS_KEY), key_of(words, core, UNORDERED_KEY)};
    note_closest(search, LOOSE_NAME, &tables->loose_names, loose, 2, setting->uses_aliases ? 0 : OF_OWN_NAME);
    const u64 *famous = group->famous.keys + group->famous_rows[search->mention] * FAMOUS_KEY_COUNT;
    if (setting->uses_aliases) note_closest(search, FAMOUS, &tables->names, famous, FAMOUS_KEY_COUNT, 0);
    note_closest(search, PHRASE, &tables->phrases, keys.own + 1, 1, 0);
}

static bool is_settled(const Setting *setting, const Group *group, i64 mention) {
    const EntityTables *tables = &setting->kb.tables;
    Keys keys = keys_of(group, mention);
    i64 places[MAX_ENTITIES_PER_KEY], dim = setting->vector_dim;
    float support = 0;
    const Postings *counted[] = {&tables->counted.aliases, &tables->labelled.aliases};
    for (int each = 0; each < 2 * setting->uses_aliases; each++)
        for (i64 at = aliases_of(setting, counted[each], keys.written, places); at--;)
            support += counted[each]->counts[places[at]];
    if (support >= SETTLING_COUNT) return true;

    Query query;
    read_query(&query, group->mentions.vectors + mention * dim, dim);
    bool trusts_fuller = group->mentions.fuller_class_fit[mention] > 0.5f;
    for (int each = 0; each < 2; each++) {
        if (trusts_fuller && usable(setting, &tables->names, keys.fuller[each], 0, places)) return true;
        if (trusts_fuller && setting->uses_aliases
            && usable(setting, &tables->synonyms, keys.fuller[each], 0, places))
            return true;
        if (each && keys.own[1] == keys.own[0]) continue;
        for (i64 at = usable(setting, &tables->names, keys.own[each], 0, places); at--;)
            if (product(&query, &setting->kb.vectors, dim, tables->names.rows[places[at]], 0, dim)
                > SETTLING_COSINE)
                return true;
    }
    return false;
}

/* The names that the tables leave in doubt. A large KB's other searches cost more than ranking. */
void find_doubtful(const Setting *setting, const Group *group, bool *in_doubt) {
    for (i64 mention = 0; mention < group->mentions.count; mention++)
        in_doubt[mention] =
            is_name(group->mentions.found_by[mention]) && !is_settled(setting, group, mention);
}
