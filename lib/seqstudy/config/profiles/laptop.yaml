# The complete study on real text. Its small vocabularies and strong regularisation suit
# Multi30k's 29,000 pairs, so for another corpus start from the profile general.
extends: shared/real-text.yaml
text: {source_vocabulary: 3000, target_vocabulary: 3000, subwords: bpe}
model: {layers: 2, units: 384}
training:
  epochs: 14
  batch_by_length: false
  learning_rate: 0.004
  adam_rate_ratio: 3
  max_timescale: 20
  weight_decay: 0.8
attention_group:
  model: {layers: 1, units: 256}
  training:
    epochs: 12
    learning_rate: 0.004
    adam_rate_ratio: 2
    max_timescale: null
    dropout: 0.25
    weight_decay: 0.8
experiments:
  reversed_seeds: 5
  forward_seeds: 3
  attention_seeds: 3
  paper_recipe_seeds: 3
  max_depth: 4
  plain_rnn: true
  short_epochs: 6
  short_seeds: 3
  side_layers: 2
  side_units: 256
characters: {paper_seeds: 3, lstm_layers: 2, lstm_units: 512, lstm_epochs: 1.5}
