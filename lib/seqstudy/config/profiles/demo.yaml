# Every experiment at a small scale, on generated text. It runs offline.
corpus:
  title: Generated grammar
  generated_pairs: 6000
text:
  source_vocabulary: 200
  target_vocabulary: 200
model:
  layers: 1
  units: 64
training:
  epochs: 6
  batch_size: 64
  learning_rate: 0.015
  dropout: 0
smt:
  nbest: 100
  tuning_rounds: 2
experiments:
  probes: grammar
  reversed_seeds: 5
  forward_seeds: 1
  attention_seeds: 1
  paper_recipe_seeds: 1
  paper_recipe_epochs: 4
  max_depth: 3
  plain_rnn: true
  short_epochs: 2
  timed_steps: 5
characters:
  languages:
    en: {title: Generated grammar, format: generated}
    es: {title: Generated grammar, format: generated}
  max_items: 1500
  paper_units: [30, 50]
  tanh_units: 50
  lstm_units: 48
  epochs: 2
  batch_size: 32
  learning_rate: 0.01
