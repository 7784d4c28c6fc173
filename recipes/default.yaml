# The packaged model. NERLINK_DATA is the folder of corpora that docs/training.md describes.
seed: 0
encoder: sentence-transformers/all-MiniLM-L6-v2
entities: $NERLINK_DATA/wikipedia/entities.jsonl.gz
dropout: 0.0
save_steps: 500

sources:
  aida:
    path: $NERLINK_DATA/benchmarks/aida-train.jsonl.gz
    counts: labelled
    held_out: 0.3
  featured:
    path: $NERLINK_DATA/wikipedia/linked-text-featured.jsonl.gz
    spans: some
    counts: in_kb
    held_out: 0.02
    repeat_links: true
    keep: 0.5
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
  everyday:
    path: everyday/names.jsonl
    held_out: 0.3
  terms:
    path: everyday/terms.jsonl
    spans: some

dev:
  - path: $NERLINK_DATA/benchmarks/aida-testa.jsonl.gz
  - path: everyday/dev.jsonl
    spans: some

stages:
  - name: wikipedia
    mix: {featured: 1, general: 1, aida: 1, fewnerd: 1, crossner: 1, everyday: 2, terms: 2}
    learning_rate: 2.0e-4
    head_learning_rate: 2.0e-3
  - name: news
    mix: {aida: 1, everyday: 1, terms: 1, general: 0.06, featured: 0.01, fewnerd: 0.05}
    learning_rate: 1.0e-4

ranker:
  mix: {aida: 4, everyday: 4, general: 2, featured: 1}

final_stages:
  - name: all
    mix: {aida: 1, everyday: 1, terms: 1, general: 0.06, featured: 0.01, fewnerd: 0.05}
    epochs: 2
    learning_rate: 8.0e-5
    head_learning_rate: 5.0e-4
