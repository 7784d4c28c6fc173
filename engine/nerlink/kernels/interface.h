// clang-format off
/* All that Python and C share. cffi reads this file too, so it has no directives.
 *
 * A struct is filled from the Python object's attributes of the same names, and `count` from its length.
 * The docstrings there say what the fields mean. Python allocates every output.
 */

typedef uint8_t u8;
typedef uint16_t u16;
typedef uint32_t u32;
typedef uint64_t u64;
typedef int8_t i8;
typedef int16_t i16;
typedef int32_t i32;
typedef int64_t i64;
typedef struct { u16 bits; } half;

/* ---- Words ---- */

/* The flags of a word; from IN_CODE on, of a word in its name. */
enum {
    ORDINARY = 1, FUNCTION = 2, JOINER = 4, OPENER = 8, LEGAL_FORM = 16, NUMBER = 32, CAPITAL = 64,
    UPPER = 128, IN_CODE = 256, AFTER_PAUSE = 512, COMMON_NOUN = 1024, FIRST_IN_ENTITY = 2048,
    IN_COLUMN = 4096
};
/* Its cues. THING marks the last word of a noun for a thing. Its `noun` is a class, from 1. */
enum { DATE = 1, OWNER = 2, PRIVATE = 4, ASSOCIATE = 8, SPORT = 16, ARTICLE = 32, THING = 64 };
enum { PERSON_NOUN = 1 };
/* What stands between a word and the one before it. `settle_words` makes a FULL_STOP one of the others. */
enum { TOUCH, HYPHEN, SPACE, PAUSE, BREAK, FULL_STOP };
enum { SPELLED_LETTERS = 32, FIRST_LETTER_SHIFT = 26 };
/* A text's hash is a polynomial in this, so that the hash of joined words follows from theirs. */
#define HASH_BASE 0x9E3779B97F4A7C15u
typedef enum { WHOLE_KEY, STEMS_KEY, UNORDERED_KEY, INITIALS_KEY } KeyKind;
typedef enum { NAME_WORDS, DETAIL_WORDS, WORD_PAIRS, FOURGRAMS, TRIGRAMS } TermKind;

typedef struct {
    u64 hash, stem_hash, initial, bigrams;
    u8 spelling[SPELLED_LETTERS];
    u32 letters, characters;
    u16 flags;
    u8 length, stem_length, cues, noun, padding[2];
} Word;

typedef struct {
    i64 count;
    const Word *records;
    const i64 *bounds;
    const u8 *gaps;
    const _Bool *in_code;
} Words;

void settle_words(const Word *words, const i64 *bounds, i64 text_count, i64 *starts, u8 *gaps, _Bool *in_code);
void range_keys(const Word *words, KeyKind kind, i64 count, const i64 *first, const i64 *stop, u64 *keys);
void narrow_to_cores(const Word *words, i64 count, i64 *first, i64 *stop);
void mark_cuts(const Words *words, i64 count, _Bool *are_cuts);
void mark_content(const Word *words, i64 count, _Bool *is_content);
void stem_terms(TermKind kind, i64 count, const u32 *stems, u32 *terms);
i64 list_terms(const Words *words, i64 text_count, TermKind kind, i64 *owners, u32 *terms);

/* ---- Tokens ---- */

/* A character's kind: how many words it makes of "a?a", and two bits above that. */
enum { JOINS = 1, SEPARATES = 2, STANDS_ALONE = 3, IS_SPACE = 4, IS_UPPER = 8 };

void shape_tokens(const u8 *kinds, i64 length, i64 count, i64 *starts, const i64 *ends, i64 *shapes, _Bool *begins_word);

/* ---- The knowledge base ---- */

enum { OWN, BASE, ALIAS, ITEM_NUMBER, GLOSS };
/* The counts in `loose_names`. */
enum { OF_ALIAS = 1, OF_OWN_NAME = 2 };
/* Where the parts of an entity's row of tokens end. */
enum { NAME_WIDTH = 12, QUALIFIER_STOP = 18, ENTITY_WIDTH = 56 };
enum { SURE_CLASS_PERCENT = 80 };
enum { MAX_ENTITIES_PER_KEY = 1024, MAX_VECTOR_DIM = 2048 };

typedef struct { i64 count; const u64 *keys; const i32 *rows; const float *counts; } Postings;
typedef struct { i64 count; const u64 *keys; } TermPostings;
typedef struct { const i8 *codes; const float *scales; } Vectors;
typedef struct { i64 count; const half *values; } Rarities;
/* `masks` and `starts` are those of sparse rows, or NULL. */
typedef struct { const void *values; i64 value_bytes; const u8 *masks; const i64 *starts; } EntityTokens;
typedef struct { const i16 *numbers; const float *confidences; } EntityClasses;

typedef struct {
    const i64 *name_bounds, *word_bounds, *trigram_bounds, *detail_bounds;
    const u8 *kinds;
    const u64 *keys, *core_keys;
    struct {
        const u32 *stems, *letters;
        const u64 *heads, *bigrams;
        const u8 *lengths;
        const u16 *flags;
    } words;
    const u16 *trigrams;
    struct { const u32 *stems, *letters; const u16 *flags; } details;
    Rarities word_rarities, trigram_rarities, detail_rarities;
} Spellings;

typedef struct { Postings aliases; const float *totals; } Priors;

typedef struct {
    EntityTokens tokens;
    const u64 *name_keys;
    Postings names, synonyms, loose_names, phrases;
    TermPostings terms;
    Spellings spellings;
    struct { const i64 *bounds; const u8 *kinds; Vectors vectors; } meanings;
    Priors counted, labelled;
    struct { const float *logs, *fame; } popularity;
    _Bool is_counted, has_popularity;
} EntityTables;

/* Names of the first four are shortened, and told from ordinary words, each in their own way. */
enum { OF_PER, OF_ORG, OF_LOC, OF_MEDIA, OF_TIME, OF_AMOUNTS, OF_OTHERS };

typedef struct {
    i64 count, class_count;
    EntityTables tables;
    EntityClasses classes;
    Vectors vectors;
    const float *class_shares;
    const u8 *class_kinds, *class_nouns;
} Kb;

void find_first_rows(const Postings *table, i64 count, const u64 *keys, i64 none, i64 *rows);
i64 group_queries(i64 count, i64 dim, const float *queries, const i64 *groups, i64 *scanned, i64 *scan_of);
void rescore(
    const Vectors *vectors, i64 dim, i64 count, const float *queries, i64 hit_count, const i64 *hits,
    i64 kept_count, i64 *kept
);

/* ---- A batch ---- */

typedef struct {
    Kb kb;
    _Bool uses_aliases, keeps_to_tables, has_outside_table, ranks_by_class;
    _Bool cuts_by_vectors, drops_outsiders;
    Postings outside_table;
    const _Bool *allowed; /* or NULL */
    i64 searched_entities, vector_dim, name_dim, meaning_dim, candidate_limit;
    float similarity_scale;
    const float *token_weights;
    i64 variant_count;
    const u32 *variant_stems;
} Setting;

typedef struct { float in_name, begins, continues; } WordTags;

typedef struct {
    Words words;
    const i64 *token_ids, *token_bounds;
    const WordTags *word_tags;
} Texts;

enum { GIVEN = 1, TAGGER = 2, HUNCH = 4, NAME = 8, PART = 16, ABBREVIATION = 32, SHARED_HEAD = 64, NOUN = 128 };
/* DEFINED is an abbreviation that is read as its long form. Its fuller keys are those of the short one. */
enum { NO_FULLER, FULLER_STARTS_SO, FULLER_ENDS_SO, FULLER_HAS_INITIALS, DEFINED };
enum { SHORTENING_COUNT = 7, MOST_SPOTS_A_WORD = 20 };
/* Mentions of a passage are compared in pairs, so this bound keeps a long document's cost linear. */
enum { PASSAGE_MENTIONS = 96 };

typedef struct {
    i64 count;
    const i64 *starts, *ends, *found_by, *documents;
    i64 *passages;
    const i64 *token_first, *token_stop, *word_first, *word_stop, *name_tokens;
    const float *vectors, *class_probabilities;
    i64 *fuller, *fuller_kinds;
    u64 *fuller_keys, *fuller_core_keys;
    float *fuller_class_fit;
} Mentions;

enum { FAMOUS_KEY_COUNT = 3 };

typedef struct {
    const float *popularity;
    const i64 *classes;
    const u64 *keys, *full_keys;
    const _Bool *has_qualifier;
} Famous;

typedef struct {
    Texts texts;
    Mentions mentions;
    Words names;
    const u64 *keys, *core_keys;
    Famous famous;
    const i64 *famous_rows;
} Group;

void tag_words(
    const i64 *word_bounds, const i64 *word_starts, i64 text_count, const i64 *token_bounds,
    const i64 *token_starts, const _Bool *begins_word, const float *token_tags, WordTags *tags
);
i64 spot(
    const Setting *setting, const Texts *texts, const _Bool *is_searched, i64 tagged_count,
    const i64 *tagged_first, const i64 *tagged_stop, i32 *spots
);
void are_names(const Setting *setting, const Words *names, i64 count, _Bool *found);
void shorten_names(const Words *names, i64 count, u64 *keys, u64 *core_keys, u64 *shortenings);
void find_fuller(
    const Mentions *mentions, i64 class_count, const _Bool *is_defined, const u64 *keys, const u64 *core_keys,
    const u64 *shortenings, u64 *scratch
);
void cut_passages(const Mentions *mentions);

/* ---- Candidates ---- */

/* The columns of a pair's evidence. Three counts; six flags; five searches with 1 / (1 + rank); and the
 * number of words of a whole name that stands inside the mention. */
enum {
    COUNTED, LABELLED, FULLER_COUNTED, SYNONYM, OWN_NAME, FULLER_NAME, LOOSE_NAME, FAMOUS, PHRASE,
    NEIGHBOUR, WORDS, LETTERS, COLUMNS, MEANING, INNER_NAME, SOURCE_COUNT
};
enum { COUNT_KINDS = 3, NEIGHBOURS = 16, NEAR_MEANINGS = 64 };

/* For each mention. Any may be NULL, and rows of FAISS's hits are filled out with -1. */
typedef struct {
    const _Bool *is_searched, *allowed_classes;
    const i64 *neighbours, *near_meanings;
} Searches;

typedef struct {
    i64 count;
    const i64 *owners, *rows;
    const float *evidence, *shares, *products;
} Pairs;

void find_doubtful(const Setting *setting, const Group *group, _Bool *in_doubt);
i64 list_candidates(
    const Setting *setting, const Group *group, const Searches *searches, i64 *owners, i64 *rows,
    float *evidence, float *shares, float *totals
);
void multiply_vectors(
    const Setting *setting, const float *vectors, i64 count, const i64 *owners, const i64 *rows,
    float *products
);
void apply_class_rule(
    const EntityClasses *classes, i64 class_count, const _Bool *allowed, i64 count, const i64 *owners,
    const i64 *rows, const _Bool *matches_name, _Bool *stays
);

/* ---- The ranker's columns. A model knows them by name: `name.mention_same` is name.mention.same. ---- */

typedef struct { float before, after; } Sides;
typedef struct { float tagger, name, part; } Finders;

typedef struct {
    struct {
        float is_one_word, words, letters, upper, capitalised, last_capitalised, ordinary, function_words;
        float numbers, has_code, has_legal_form, pauses, unknown_words, rarest_word, rarest_token;
        float tokens_a_word, fuller_starts, fuller_ends, fuller_has_initials, fuller_is_defined;
        float fame, famous_has_qualifier, is_famous_date, counted, labelled, fuller;
        struct {
            float held, log_held, sureness, of_fuller, of_dates, of_PER, of_ORG, of_LOC, of_MEDIA;
            float famous_held, famous_fit;
        } class;
        float is_alone, text_words, capitals_around, upper_around, ordinary_around, numbers_around;
        float date_words, owner_beside, private_before, private_after, private_around, role_before;
        float sport_around, sport_in_text, has_capitals_elsewhere;
    } mention;
    struct { float size, proper_names, largest_class, has_counts, has_labels, has_popularity; } kb;
    struct {
        float opens_sentence, article_before, noun_after;
        Sides variant, glued, capital, number, function_word, rare_word, name;
        Finders inside, holds, crosses;
        float by_given, by_tagger, by_hunch, by_name, by_part, by_shared_head, by_noun;
        float mean, log_mean, log_doubt, most, least, begins, begins_again, goes_on, whole, log_whole;
    } detection;
} MentionColumns;

/* What the mention has of the name, or the name of the mention, and what is left over. */
typedef struct {
    float same, alike, misspelt, shortened, compounded, same_weight, rarest_same, left_weight, rarest_left;
    float all_same, left_ordinary, left_other, ordinary_for_another, left_variant, left_short, left_number;
    float left_code, same_number, same_code, first, last, left_legal_form;
} SideColumns;

typedef struct { float in_text, near, beside; } Reaches;

typedef struct {
    struct {
        float counted_share, counted, labelled_share, labelled, fuller_share, fuller;
        float counted_of_entity, labelled_of_entity, fame_lead, popularity_lead, fame, has_fame;
    } prior;
    struct {
        float cosine, own_cosine, mean_cosine, letters_of_mention, letters_of_name, letters_of_any_name, names;
        float in_order, words_in_order, opens_part, closes_part, place;
        float words, ordinary, capitalised, last_capitalised, upper, same_upper, has_pause, common_noun;
        float is_full, is_base, is_core, is_initials, is_fuller_core, is_fuller, is_famous, is_famous_as_such;
        float is_synonym, is_loosely, is_phrase, is_nearest, nearest_is_base, nearest_is_alias;
        float nearest_is_item_number, nearest_is_gloss, namesakes, words_inside, is_longest_inside;
        float is_famous_in_full, follows_joiner, rank_by_words, rank_by_letters;
        SideColumns mention, own;
        float mention_in_names, mention_anywhere, rarest_nowhere, number_nowhere;
        float cosine_gap, mention_alike_gap, own_alike_gap, own_same_weight_gap, mention_anywhere_gap;
        float own_same_code_gap, has_qualifier, token_weight;
    } name;
    struct { float name, context, context_gap, whole, gap, odds, share; } vector;
    struct { float known, best, own, mean, described, best_gap, mean_gap, described_gap, rank; } meaning;
    struct {
        float of_mention, rest_of_mention, columns_in_mention, rank_by_columns;
        float name_in_text, name_near, qualifier_in_text, qualifier_near, tokens_in_text, tokens_near;
        float name_beside, abbreviated_after;
        Reaches words, names;
        float words_in_text_gap, words_near_gap, words_beside_gap;
    } description;
    struct { float fit, log_fit, sureness, is_PER, is_ORG, is_LOC, is_MEDIA, of_noun_beside; } class;
} PairColumns;

/* What the first pass made of a pair, and of its mention's NIL. */
typedef struct { float own, nil, log_own, log_nil; } Verdict;

/* Between a candidate and another mention's likely answer. */
typedef struct { float context, name, class, names, name_in_theirs, theirs_in_description, descriptions; } Ties;

typedef struct {
    struct {
        float chosen_by_others, chosen_by_repeats, chosen_by_outer, chosen_by_inner;
        Ties mean, near, most;
        float repeats_nil, repeats, votes, others_nil;
        float outer_linked, inner_linked, crossing_linked, linked_of_kind;
        float chosen_by_fuller, fuller_nil, mean_context_gap, near_context_gap, mean_descriptions_gap;
    } document;
    Verdict first;
} ContextColumns;

typedef struct { i64 count; const i64 *owners, *rows; const float *probabilities; } Shortlist;
typedef struct { i64 *rows; float *probabilities, *nil_probabilities; } FirstAnswers;

/* The outputs must be 0. `meanings` may be NULL. */
void describe(
    const Setting *setting, const Group *group, const Pairs *pairs, const float *totals, const float *meanings,
    MentionColumns *of_mentions, PairColumns *of_pairs
);
void describe_coherence(
    const Setting *setting, const Mentions *mentions, const u64 *core_keys, i64 first_mention,
    const Shortlist *shortlist, const float *nil, FirstAnswers *answers, ContextColumns *columns
);
void describe_verdicts(const Shortlist *shortlist, const float *nil, ContextColumns *columns);

/* ---- Scores ---- */

void weigh_logits(
    i64 count, const i64 *owners, const float *logits, i64 mention_count, const float *nil_logits,
    float *probabilities, float *nil
);
void fill_slots(i64 count, const i64 *owners, i64 width, i64 *slots);
i64 longest_run(i64 count, const i64 *owners);
i64 best_of_each(i64 count, const i64 *owners, const float *scores, const i64 *sizes, i64 *places);
i64 choose_mentions(
    const Mentions *mentions, const _Bool *has_given, i64 count, const i64 *owners, const float *confidences,
    const float *nil, float least, _Bool *is_taken, i64 *chosen
);

/* ---- Rows ---- */

/* `sums` must be 0. */
void sum_rows(const float *rows, i64 width, i64 count, const i64 *first, const i64 *stop, float *sums);
_Bool are_finite(i64 count, const float *values);
