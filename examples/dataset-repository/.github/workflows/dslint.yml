name: dslint
on: [push, pull_request]
permissions:
  contents: read
jobs:
  dslint:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
        with:
          path: data
      # Set the repository variable DSKIT_REPOSITORY to OWNER/NAME of your copy of dskit.
      - uses: actions/checkout@v4
        with:
          repository: ${{ vars.DSKIT_REPOSITORY }}
          path: dskit
      - uses: actions/cache@v4
        with:
          path: ~/.cache/ccache
          key: dslint-${{ hashFiles('dskit/**') }}
      # With which dskit/dev installs GCC 16 and CMake 4.4.
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: dskit/dev build dslint
      # The images stay with DVC or Git LFS; everything else is checked.
      - run: ../dskit/build/bin/dslint --allow-absent --format github
        working-directory: data
