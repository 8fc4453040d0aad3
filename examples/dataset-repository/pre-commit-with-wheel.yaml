# In place of .pre-commit-config.yaml, where there is no GCC 16.
repos:
  - repo: local
    hooks:
      - id: dslint
        name: dslint
        language: python
        # The absolute path or the URL of the wheel from `./dev package`.
        additional_dependencies: [/PATH/TO/dskit-0.1.0-py3-none-manylinux_2_35_x86_64.whl]
        entry: dslint --staged
        pass_filenames: false
        always_run: true
        verbose: true
