# The same packages as `make` installs. From this folder: conda env create -f environment.yml
name: seqstudy
channels:
  - conda-forge
dependencies:
  - python=3.11
  - pip
  - pip:
      - --requirement requirements.lock
      - --editable .
