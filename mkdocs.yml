site_name: napari-ontogeny
strict: true
exclude_docs: "*.py"
validation:
  anchors: warn
  omitted_files: warn
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: numpy
            heading_level: 2
            inherited_members: true
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            show_bases: false
nav:
  - Home: index.md
  - Use:
      - ordering.md
      - tracking.md
      - correcting.md
      - batch.md
      - comparing.md
  - Reference:
      - commands.md
      - python.md
      - reference.md
      - settings.md
      - formats.md
      - limits.md
      - glossary.md
  - About:
      - methods.md
      - network.md
      - benchmarks.md
      - architecture.md
