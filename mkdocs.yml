site_name: napari-ontogeny
strict: true
exclude_docs: "*.py"
validation:
  anchors: warn
  omitted_files: warn
nav:
  - Home: index.md
  - Use:
      - ordering.md
      - tracking.md
      - correcting.md
      - batch.md
  - Reference:
      - commands.md
      - python.md
      - settings.md
      - formats.md
      - limits.md
  - About:
      - methods.md
      - benchmarks.md
      - architecture.md
