# The packaged model's ranker. docs/training.md has the commands, and says what the two folders hold.
seed: 0
fitting: {epochs: 9, learning_rate: 3.0e-3}
min_confidence: 0.3

lessons:
  - name: wikipedia
    entities: $NERLINK_DATA/wikipedia/entities.jsonl.gz
    labelled: [$NERLINK_DATA/benchmarks/aida-train.jsonl.gz]
    corpora:
      # The encoder has learned these, so the small tier reads most of them.
      - {path: $NERLINK_DATA/benchmarks/aida-train.jsonl.gz, counts: labelled, small: 1, nil_weight: 1.8, views: 2, no_aliases: 0.2, short_names: 0.06}
      - {path: $NERLINK_DATA/benchmarks/aida-train.jsonl.gz, counts: labelled, views: 1, no_aliases: 0.2, short_names: 0.06, weight: 0.4, nil_weight: 2.5}
      - {path: everyday/news.jsonl, small: 0.7, nil_weight: 1.5, short_names: 0.06}
      - {path: everyday/tweets.jsonl, small: 0.7, nil_weight: 1.5}
      - {path: everyday/short.jsonl, small: 0.7, nil_weight: 1.5}
      - {path: everyday/names.jsonl, small: 0.7, nil_weight: 1.5}
      - {path: $NERLINK_DATA/wikipedia/linked-text-featured.jsonl.gz, spans: some, counts: in_kb, part: [0.97, 1], given: 0.6, short_names: 0.06}
      - {path: $NERLINK_DATA/wikipedia/linked-text-general.jsonl.gz, spans: some, counts: in_kb, part: [0.86, 1], given: 0.6, short_names: 0.06}
      - {path: $NERLINK_SIMULATED/wikipedia/linked.jsonl, spans: some, counts: in_kb, no_aliases: 0.05}
      - {path: $NERLINK_SIMULATED/wikipedia-odd/marked.jsonl, no_aliases: 0.05, hide_given: 0, misspelt: 0}
      - &namesakes {path: $NERLINK_SIMULATED/namesakes/marked.jsonl, small: 0.2, given: 0.15, hide_gold: 0.01, hide_given: 0, no_aliases: 0.04, misspelt: 0, excerpts: 0, weight: 1.5}
      - {<<: *namesakes, path: $NERLINK_SIMULATED/brands/marked.jsonl, lower_case: 0, upper_case: 0}
      - {<<: *namesakes, path: $NERLINK_SIMULATED/surnames/marked.jsonl}
      - {<<: *namesakes, path: $NERLINK_SIMULATED/titles/marked.jsonl, lower_case: 0, upper_case: 0}
      - &rivalled {<<: *namesakes, path: $NERLINK_SIMULATED/rivalled/marked.jsonl, views: 2, hide_gold: 0.45}
      - {<<: *rivalled, path: $NERLINK_SIMULATED/rivalled/linked.jsonl, spans: some, counts: in_kb}
      - {path: $NERLINK_DATA/english/gum-open-train.jsonl.gz, spans: some, views: 3, excerpts: 12, given: 0.5}
      - {path: $NERLINK_DATA/english/meantime-en.jsonl.gz, spans: some, views: 3}
      - {path: $NERLINK_DATA/english/mintaka-en.jsonl.gz, spans: none, part: [0, 0.4], given: 0.5}
      - {path: $NERLINK_DATA/english/conel-train.jsonl.gz, spans: none, given: 1}
      - &dev {path: $NERLINK_DATA/benchmarks/aida-testa.jsonl.gz, is_dev: true, given: 0, hide_gold: 0, hide_given: 0, no_aliases: 0, no_labels: 0, misspelt: 0, excerpts: 0, lower_case: 0, upper_case: 0}
      - {<<: *dev, no_aliases: 1, given: 1}
      - {<<: *dev, path: $NERLINK_DATA/english/gum-open-dev.jsonl.gz, spans: some, given: 1}
      - {<<: *dev, path: everyday/dev-news.jsonl}
      - {<<: *dev, path: everyday/dev-tweets.jsonl}

  - name: starter-namesakes
    entities: $NERLINK_SIMULATED/starter/entities.jsonl
    meanings: false
    corpora: [*namesakes, {<<: *namesakes, path: $NERLINK_SIMULATED/metonyms/marked.jsonl, weight: 4}]

  - name: abt-buy
    entities: $NERLINK_DATA/domains/abt-buy/entities.jsonl.gz
    corpora:
      - &strings {path: $NERLINK_DATA/domains/abt-buy/train.jsonl.gz, given: 1, views: 3, hide_gold: 0.15, hide_given: 0, no_aliases: 0.15, excerpts: 0, weight: 2}
      - &given {<<: *dev, path: $NERLINK_DATA/domains/abt-buy/dev.jsonl.gz, given: 1, weight: 3}
  - name: amazon-google
    entities: $NERLINK_DATA/domains/amazon-google/entities.jsonl.gz
    corpora:
      - {<<: *strings, path: $NERLINK_DATA/domains/amazon-google/train.jsonl.gz, views: 2, hide_gold: 0}
      - {<<: *given, path: $NERLINK_DATA/domains/amazon-google/dev.jsonl.gz}
  - name: ror
    entities: $NERLINK_DATA/domains/ror-affiliations/entities.jsonl.gz
    corpora:
      - {<<: *strings, path: $NERLINK_DATA/domains/ror-affiliations/train.jsonl.gz}
      - {<<: *given, path: $NERLINK_DATA/domains/ror-affiliations/dev.jsonl.gz}
  - name: esco-de
    entities: $NERLINK_DATA/domains/esco-occupations-de/entities.jsonl.gz
    corpora:
      - {<<: *strings, path: $NERLINK_DATA/domains/esco-occupations-de/dev.jsonl.gz, part: [0, 0.6], views: 2, hide_gold: 0}
      - {<<: *given, path: $NERLINK_DATA/domains/esco-occupations-de/dev.jsonl.gz, part: [0.6, 1], weight: 1}
  - name: esco-skills
    entities: $NERLINK_DATA/domains/esco-skills/entities.jsonl.gz
    corpora:
      - {<<: *given, path: $NERLINK_DATA/domains/esco-skills/dev.jsonl.gz, weight: 1}
  - name: lgl
    entities: $NERLINK_DATA/domains/geonames-lgl/entities.jsonl.gz
    corpora:
      - {path: $NERLINK_DATA/domains/geonames-lgl/train.jsonl.gz, views: 3, given: 0.5, no_aliases: 0.05, hide_gold: 0.04}
      - {<<: *dev, path: $NERLINK_DATA/domains/geonames-lgl/dev.jsonl.gz}
      - {<<: *given, path: $NERLINK_DATA/domains/geonames-lgl/dev.jsonl.gz}
  - name: ncbi-disease
    entities: $NERLINK_DATA/domains/ncbi-disease/entities.jsonl.gz
    corpora:
      - {<<: *dev, path: $NERLINK_DATA/domains/ncbi-disease/dev.jsonl.gz}
      - {<<: *given, path: $NERLINK_DATA/domains/ncbi-disease/dev.jsonl.gz}

simulated:
  - folders: $NERLINK_SIMULATED/*
    dev: [companies-3, shop-7, directory-*-3, lookalike-*-3]
    without_meanings: [starter*, famous-0, famous-1, shop-2]
    labelled: [labelled-*, ncbi-2, companies-5]
    weights: {ncbi-*: 4, esco-*: 2, shop-*: 1.3, directory-*: 1.5, lookalike-synonyms-*: 1, lookalike-*: 2}
    marked: {nil_weight: 0.8, small: 0.3, given: 0.2, hide_gold: 0.03, hide_given: 0.03, no_aliases: 0.04, lower_case: 0.08}
    linked: {spans: some, given: 0.3, hide_gold: 0.03, hide_given: 0.03, no_aliases: 0.04, lower_case: 0.08}
    strings: {nil_weight: 0.5, given: 0.9, hide_gold: 0, hide_given: 0.03, no_aliases: 0.04, excerpts: 0, misspelt: 0}
