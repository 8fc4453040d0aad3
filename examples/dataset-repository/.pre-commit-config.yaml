repos:
  - repo: ../dskit  # The path or URL of your clone of dskit.
    rev: main       # `pre-commit autoupdate` pins it.
    hooks:
      - id: dslint
