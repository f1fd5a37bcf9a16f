# Europarl v7 cut by year, with validation and test pairs from 2011. These files have no public
# URL: data/README.md describes how they were built.
title: Europarl 2007-2010
paper_tokenization: true
train:
  - source: {name: europarl/europarl-2007.en.gz, sha256: fb33ca773fb32db796ab526ae9dcb998c1f9a18ed2cce9830a0744f0610a9617, megabytes: 7}
    target: {name: europarl/europarl-2007.fr.gz, sha256: 797429e8ec6eeda966b57857ae8b9655051fd3f9451f1c1b9ccba236d5e8071d, megabytes: 7}
  - source: {name: europarl/europarl-2008.en.gz, sha256: a55e7a67d20217c2c234029f492008fe95f4b207c28fed6b04a4b4fb640eaeef, megabytes: 7}
    target: {name: europarl/europarl-2008.fr.gz, sha256: 1bf0eb221a94c4508cfd4cb1043e37c0216a004c60dfc06dfb8aecb617e0ec85, megabytes: 7}
  - source: {name: europarl/europarl-2009.en.gz, sha256: 87101fd5447e0c8b6d0a007f65d18196fa1f19df9e77cb1ac0c109dce1993878, megabytes: 7}
    target: {name: europarl/europarl-2009.fr.gz, sha256: d98ae2e818928279f85af1ebfcade32a50662bf981205c123d701d82fc7fc89c, megabytes: 7}
  - source: {name: europarl/europarl-2010.en.gz, sha256: ed5993775895c44b05e3c0b86773ab4dcf31a290563bd3ccd310c44a55630be8, megabytes: 7}
    target: {name: europarl/europarl-2010.fr.gz, sha256: 22023df69fe36b087085fb8d288d46b8e6492d6b8748b92a26e1987261b86004, megabytes: 7}
valid:
  source: {name: europarl/valid.en.gz, sha256: 4291909db3ab10b19bc908fabee8cedc9972389c0299e24164fe863c814ef385}
  target: {name: europarl/valid.fr.gz, sha256: c5f97c9b45e1986a51a01c1972484ddf705e575d3a8dc83cc54f7d376fbe6a5c}
test:
  source: {name: europarl/test.en.gz, sha256: 258a2c23548908307509bd04792ae94d444a347191b4368ed37184ce72ad36f8}
  target: {name: europarl/test.fr.gz, sha256: 88b3ffad47fbb3d011b82d2e780d7d249392285f29d8a70ee882556bff3d9bc5}
other_tests:
  newstest2014:
    source: {name: wmt/newstest2014-fren-src.en.sgm, sha256: 5521ed9b1d07763c7e8d7ddfc0fda269cd114612a6283bd3836979ea4dd10a26}
    target: {name: wmt/newstest2014-fren-ref.fr.sgm, sha256: c57025c8a338c642fe3ad0206ddc75d258a5584e1d470b75f37af2fb666d7e93}
