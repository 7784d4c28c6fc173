# NER4EL's architecture at a size that a CPU can train. `nerlink ablate-classes` tests the paper's claim with it.
encoder: sentence-transformers/all-MiniLM-L6-v2
entities: $NERLINK_DATA/wikipedia/entities.jsonl.gz
model:
  architecture: marked
  classifier: separate
  classifier_encoder: default  # the packaged encoder, which knows the classes already
  context_tokens: 40
  entity_tokens: 32
  candidate_limit: 10
techniques: {representation: true, negative_sampling: true, decoding: soft, ranker_features: false}

dropout: 0.0
lower_case: 0
upper_case: 0
batch_mentions: 20
hard_negatives: 5
random_negatives: 8
save_steps: 200
dev_documents: 72

# The paper links given mentions only. `spans: all` would also train a detector, for raw text.
sources:
  aida: {path: $NERLINK_DATA/benchmarks/aida-train.jsonl.gz, spans: none, counts: labelled}
  wikipedia: {path: $NERLINK_DATA/wikipedia/linked-text-general.jsonl.gz, spans: none}
dev:
  - {path: $NERLINK_DATA/benchmarks/aida-testa.jsonl.gz, spans: none}

stages:
  - name: linker
    learns: links
    mix: {aida: 1}
    learning_rate: 1.0e-4
    head_learning_rate: 3.0e-3
  - name: classifier
    learns: classes
    mix: {aida: 1, wikipedia: 0.05}
    learning_rate: 6.0e-5
    head_learning_rate: 3.0e-3
