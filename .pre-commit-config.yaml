# The quick part of `make check`, with the project's own pinned tools. Install with `pre-commit install`.
repos:
  - repo: local
    hooks:
      - id: sizes
        name: no file over 1 MB
        entry: make sizes
        language: system
        pass_filenames: false
      - id: lint
        name: ruff
        entry: make lint
        language: system
        types_or: [python, pyi]
        pass_filenames: false
