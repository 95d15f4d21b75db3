# From the clone's top folder: conda env create -f environment.yml && conda activate fldp
# pyproject.toml lists the dependencies, and requirements.lock pins them.
name: fldp
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.14
  - pip
  - pip:
      - -c requirements.lock
      - -e .[lab]
