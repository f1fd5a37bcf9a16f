# Every notebook on real data, with a few small models.
extends: shared/real-text.yaml
model:
  layers: 2
  units: 256
training:
  epochs: 4
  dropout: 0.1
smt:
  nbest: 100
experiments:
  reversed_seeds: 3
  attention_seeds: 1
  timed_steps: 4
characters:
  max_items: 10000
  paper_units: []
  tanh_units: 300
  lstm_units: 0
  batch_size: 64
