# The packaged model. NERLINK_DATA is the folder of corpora that docs/training.md describes.
seed: 0
encoder: sentence-transformers/all-MiniLM-L6-v2
model: {small_layers: 2}
entities: $NERLINK_DATA/wikipedia/entities.jsonl.gz
dropout: 0.0
short_names: 0.2
save_steps: 500

sources:
  aida:
    path: $NERLINK_DATA/benchmarks/aida-train.jsonl.gz
    counts: labelled
    folded: true
  featured:
    path: $NERLINK_DATA/wikipedia/linked-text-featured.jsonl.gz
    spans: some
    counts: in_kb
    held_out: 0.02
    repeat_links: true
    keep: 0.7
    rarity: 0.1
  general:
    path: $NERLINK_DATA/wikipedia/linked-text-general.jsonl.gz
    spans: some
    counts: in_kb
    held_out: 0.12
    repeat_links: true
    keep: 0.85
  fewnerd:
    path: $NERLINK_DATA/ner/fewnerd-partial-train.jsonl.gz
    spans: none
    keep: 0.25
    rarity: 0.8
  crossner:
    path: $NERLINK_DATA/ner/crossner-train.jsonl.gz
    spans: some
  everyday: {path: everyday/names.jsonl, folded: true}
  terms: {path: everyday/terms.jsonl, spans: some}
  news: {path: everyday/news.jsonl, folded: true}
  tweets: {path: everyday/tweets.jsonl, folded: true}
  short: {path: everyday/short.jsonl, folded: true}

dev:
  - path: $NERLINK_DATA/benchmarks/aida-testa.jsonl.gz
  - {path: everyday/dev.jsonl, spans: some}
  - path: everyday/dev-news.jsonl
  - path: everyday/dev-tweets.jsonl
  - path: everyday/dev-short.jsonl

stages:
  - name: wikipedia
    mix: {featured: 1.1, general: 1.4, fewnerd: 1.2, crossner: 1.3, terms: 2}
    learning_rate: 2.0e-4
    head_learning_rate: 2.0e-3

folds: 2
fold_stage:
  name: fold
  mix: {aida: 2, news: 2, tweets: 2, short: 2, everyday: 2, terms: 2, general: 0.05, featured: 0.01, fewnerd: 0.05}
  learning_rate: 1.2e-4

ranker:
  mix: {aida: 4, news: 2, tweets: 2, short: 2, everyday: 3, general: 2, featured: 1}
  epochs: 8
  hide_gold: 0.07

final_stages:
  - name: all
    mix: {aida: 2, news: 1, tweets: 2, short: 2, everyday: 2, terms: 2, general: 0.08, featured: 0.015, fewnerd: 0.1}
    learning_rate: 8.0e-5
    head_learning_rate: 5.0e-4
