# dslint asks git what is staged, because pre-commit passes no deleted files.
- id: dslint
  name: dslint
  description: Checks the staged state of detection datasets and specs. Builds dslint on first use.
  language: python
  entry: dslint --staged
  pass_filenames: false
  always_run: true
  verbose: true
  stages: [pre-commit, pre-merge-commit, manual]
  minimum_pre_commit_version: 3.2.0
- id: dslint-system
  name: dslint
  description: The same, with the dslint on the PATH.
  language: system
  entry: dslint --staged
  pass_filenames: false
  always_run: true
  verbose: true
  stages: [pre-commit, pre-merge-commit, manual]
  minimum_pre_commit_version: 3.2.0
