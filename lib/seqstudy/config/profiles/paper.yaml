# Both papers' published settings, for eight GPUs.
corpus: wmt14
text:
  source_vocabulary: 160000
  target_vocabulary: 80000
model:
  layers: 4
  units: 1000
training:
  recipe: paper
  epochs: 7.5
  batch_size: 128
checkpoint_minutes: 15
devices:
  strategy: layers
  needs_gpu: true
smt:
  train: false
experiments:
  reversed_seeds: 5
  forward_seeds: 1
  probes: people
characters:
  max_items: 1826099
  languages:
    en: {title: Wikipedia, format: wikiextractor}
    es:
      title: JRC-Acquis
      format: tei
      files:  # It has no published hash.
        name: jrc-acquis/jrc-es.tgz
        url: https://wt-public.emm4u.eu/Acquis/JRC-Acquis.3.0/corpus/
        member: "*/[12][0-9][0-9][0-9]/*.xml"  # skips the wrapper and header files
