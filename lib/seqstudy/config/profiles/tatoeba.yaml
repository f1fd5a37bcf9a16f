# Everyday sentences about people, like those of the paper's Figure 2. It trains the bundled model.
corpus:
  title: Tatoeba
  paper_tokenization: true
  train:
    table:
      name: tatoeba/fra-eng.zip
      url: https://raw.githubusercontent.com/modelexlab/data/adddaf33ac35572bcfeb421efec29435e7ea9332/
      sha256: 161c93f18da3a7e6df611ed961426613260de8af06ccf8c79c977afe5135ac44
      megabytes: 4
      member: fra-eng/fra.txt
text: {source_vocabulary: 3000, target_vocabulary: 3000, subwords: bpe}
model: {layers: 2, units: 384}
training:
  epochs: 8
  batch_size: 256
  batch_by_length: false
  learning_rate: 0.004
  adam_rate_ratio: 3
  max_timescale: 20
  dropout: 0.1
  weight_decay: 0.25
smt: {train: false}
experiments: {forward_seeds: 0, probes: people}
