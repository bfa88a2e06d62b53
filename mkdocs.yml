site_name: pbaexact
theme: readthedocs
strict: true
exclude_docs: "*.py"
validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn
markdown_extensions: [tables, fenced_code]
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_style: numpy
            docstring_options: {warn_missing_types: false}
            filters: ["!^_", "!^(snapshots|from_arguments|from_decoded|read_goal|engine|of)$"]
            inherited_members: true
            show_bases: false
            show_root_heading: true
            show_source: false
nav:
  - index.md
  - Searches:
      - bisect.md
      - integers.md
      - graphs.md
      - find_root.md
      - boundaries.md
      - promises.md
      - parallel.md
      - state-files.md
  - Commands:
      - git.md
      - cli.md
  - Research:
      - search.md
      - compare.md
      - studies.md
      - paper.md
      - own-claims.md
  - Worked examples:
      - constant.md
      - lemma.md
      - regression-test.md
  - benchmarks.md
  - reference.md
  - Methods:
      - method/core.md
      - method/exact.md
      - method/bisect.md
      - method/integers.md
      - method/roots.md
      - method/boundaries.md
      - method/plans.md
