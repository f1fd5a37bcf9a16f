# The paper's own 12M pairs (Schwenk 2014), already tokenised. The URL may be unavailable.
title: WMT'14, the paper's selection
paper_tokenization: true
tokenized: true
train:
  - source: &bitexts
      name: lium/bitexts.tgz
      url: http://www-lium.univ-lemans.fr/~schwenk/cslm_joint_paper/data/
      md5: 15861dbac4a52c8c75561d5027062d7d
      member: bitexts.selected/ccb2_pc30.en.gz
    target: {<<: *bitexts, member: bitexts.selected/ccb2_pc30.fr.gz}
  - source: {<<: *bitexts, member: bitexts.selected/crawl.en.gz}
    target: {<<: *bitexts, member: bitexts.selected/crawl.fr.gz}
  - source: {<<: *bitexts, member: bitexts.selected/dev08_11.en.gz}
    target: {<<: *bitexts, member: bitexts.selected/dev08_11.fr.gz}
  - source: {<<: *bitexts, member: bitexts.selected/ep7_pc45.en.gz}
    target: {<<: *bitexts, member: bitexts.selected/ep7_pc45.fr.gz}
  - source: {<<: *bitexts, member: bitexts.selected/nc9.en.gz}
    target: {<<: *bitexts, member: bitexts.selected/nc9.fr.gz}
  - source: {<<: *bitexts, member: bitexts.selected/un2000_pc34.en.gz}
    target: {<<: *bitexts, member: bitexts.selected/un2000_pc34.fr.gz}
valid:
  source: &dev
    name: lium/dev+test.tgz
    url: http://www-lium.univ-lemans.fr/~schwenk/cslm_joint_paper/data/
    md5: 7d7897317ddd8ba0ae5c5fa7248d3ff5
    member: dev/ntst1213.en
  target: {<<: *dev, member: dev/ntst1213.fr}
test:
  source: {<<: *dev, member: dev/ntst14.en}
  target: {<<: *dev, member: dev/ntst14.fr}
