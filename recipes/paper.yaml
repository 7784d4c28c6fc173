# NER4EL as published, with its best combination of techniques (R + NS + CD). It needs a GPU.
# The paper does not give the batch size or the number of negatives.
encoder: google-bert/bert-large-uncased
entities: $NERLINK_DATA/wikipedia/entities.jsonl.gz
model:
  architecture: marked
  classifier: separate
  classifier_encoder: google-bert/bert-base-uncased
  shared_entity_encoder: true
  context_tokens: 64
  entity_tokens: 128
  candidate_limit: 40
techniques: {representation: true, negative_sampling: true, decoding: soft, ranker_features: false}

train_token_embeddings: true
batch_mentions: 2
hard_negatives: 8
random_negatives: 4
lower_case: 0
upper_case: 0
drop_descriptions: 0

# The paper links given mentions only. `spans: all` would also train a detector, for raw text.
sources:
  aida: {path: $NERLINK_DATA/benchmarks/aida-train.jsonl.gz, spans: none, counts: labelled}
dev:
  - {path: $NERLINK_DATA/benchmarks/aida-testa.jsonl.gz, spans: none}

stages:
  - name: aida
    mix: {aida: 1}
    epochs: 30
    patience: 5
    learning_rate: 1.0e-5
    head_learning_rate: 1.0e-5
    schedule: constant
