# Long sentences: both source orders, trained on Europarl and tested on Europarl and on news.
corpus:
  title: Europarl v7
  paper_tokenization: true
  max_pairs: 500000
  train:
    source: &europarl
      name: wmt13/training-parallel-europarl-v7.tgz
      url: https://www.statmt.org/wmt13/
      sha256: 0224c7c710c8a063dfd893b0cc0830202d61f4c75c17eb8e31836103d27d96e7
      megabytes: 660
      member: training/europarl-v7.fr-en.en
    target: {<<: *europarl, member: training/europarl-v7.fr-en.fr}
  other_tests:
    newstest2014:
      source: &news
        name: wmt14/test-full.tgz
        url: https://www.statmt.org/wmt14/
        md5: a8cd784e006feb32ac6f3d9ec7eb389a
        megabytes: 3
        member: test-full/newstest2014-fren-src.en.sgm
      target: {<<: *news, member: test-full/newstest2014-fren-ref.fr.sgm}
text: {source_vocabulary: 4000, target_vocabulary: 4000, subwords: bpe, max_training_words: 100}
model: {layers: 2, units: 320}
training:
  epochs: 1.5
  batch_by_length: false
  learning_rate: 0.004
  adam_rate_ratio: 3
  max_timescale: 50
  dropout: 0
  weight_decay: 0.05
smt: {sample_pairs: 60000, nbest: 10}  # the control for A10
attention_group: {model: {layers: 1}}
experiments: {reversed_seeds: 3, forward_seeds: 3, attention_seeds: 1}
