# NER4EL's architecture at a size that a CPU can train, with a detector for raw text.
encoder: sentence-transformers/all-MiniLM-L6-v2
entities: $NERLINK_DATA/wikipedia/entities.jsonl.gz
model: {architecture: marked, classifier: separate, candidate_limit: 10}
techniques: {representation: true, negative_sampling: true, decoding: soft, ranker_features: false}

dropout: 0.0
batch_mentions: 12
hard_negatives: 4
random_negatives: 4
save_steps: 150
dev_documents: 30

sources:
  aida: {path: $NERLINK_DATA/benchmarks/aida-train.jsonl.gz, counts: labelled}
dev:
  - path: $NERLINK_DATA/benchmarks/aida-testa.jsonl.gz

stages:
  - name: aida
    mix: {aida: 1}
    max_steps: 450
    learning_rate: 1.0e-4
    head_learning_rate: 3.0e-3
