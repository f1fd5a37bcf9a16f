# The official English-French data, of 40.8M pairs. The paper took 12M that others had selected as
# similar to news; these 12M are a filtered random sample, a deviation. Sizes are approximate.
title: WMT'14
paper_tokenization: true
max_pairs: 12000000
max_length_ratio: 2
train:
  - source: &europarl
      name: wmt13/training-parallel-europarl-v7.tgz
      url: https://www.statmt.org/wmt13/
      sha256: 0224c7c710c8a063dfd893b0cc0830202d61f4c75c17eb8e31836103d27d96e7
      megabytes: 660
      member: training/europarl-v7.fr-en.en
    target: {<<: *europarl, member: training/europarl-v7.fr-en.fr}
  - source: &crawl
      name: wmt13/training-parallel-commoncrawl.tgz
      url: https://www.statmt.org/wmt13/
      sha256: c7a74e2ea01ac6c920123108627e35278d4ccb5701e15428ffa34de86fa3a9e5
      megabytes: 920
      member: commoncrawl.fr-en.en
    target: {<<: *crawl, member: commoncrawl.fr-en.fr}
  - source: &un
      name: wmt13/training-parallel-un.tgz
      url: https://www.statmt.org/wmt13/
      sha256: 29141b5c1eba149a94f7a59d3b1a834b2e47fe0f8758d68dcd77a3d3f497ee47
      megabytes: 2400
      member: un/undoc.2000.fr-en.en
    target: {<<: *un, member: un/undoc.2000.fr-en.fr}
  - source: &commentary
      name: wmt14/training-parallel-nc-v9.tgz
      url: https://www.statmt.org/wmt14/
      sha256: cb8953f292298e6877ae433c98912b927cb0766b303f4540512ddd286c748485
      megabytes: 80
      member: training/news-commentary-v9.fr-en.en
    target: {<<: *commentary, member: training/news-commentary-v9.fr-en.fr}
  - source: &giga
      name: wmt10/training-giga-fren.tar
      url: https://www.statmt.org/wmt10/
      sha256: 3ff8319f6919393520559bfbc7ad6a747ec81b3abc7be9993b338d4b017b4d9a
      megabytes: 2600
      member: giga-fren.release2.fixed.en.gz
    target: {<<: *giga, member: giga-fren.release2.fixed.fr.gz}
valid:
  source: &valid
    name: wmt13/test.tgz
    url: https://www.statmt.org/wmt13/
    md5: 48eca5d02f637af44e85186847141f67
    megabytes: 2
    member: test/newstest2013-src.en.sgm
  target: {<<: *valid, member: test/newstest2013-src.fr.sgm}
test:
  source: &news
    name: wmt14/test-full.tgz
    url: https://www.statmt.org/wmt14/
    md5: a8cd784e006feb32ac6f3d9ec7eb389a
    megabytes: 3
    member: test-full/newstest2014-fren-src.en.sgm
  target: {<<: *news, member: test-full/newstest2014-fren-ref.fr.sgm}
