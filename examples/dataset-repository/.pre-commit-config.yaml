repos:
  - repo: ../dskit  # The path or URL of your clone of dskit.
    rev: v0.1.0     # A tag or commit of it.
    hooks:
      - id: dslint
