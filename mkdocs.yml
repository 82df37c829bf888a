site_name: kohonet
use_directory_urls: false # so that the built site opens from a folder

theme:
  name: readthedocs

markdown_extensions:
  - tables
  - toc:
      permalink: true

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
            docstring_options: { warnings: false }
            filters: ["!^_"]
            inherited_members: true
            show_bases: false
            show_root_full_path: false
            show_root_heading: true
            show_source: false
            heading_level: 3

nav:
  - index.md
  - From a table to a report:
      - tutorial.md
      - command-line.md
      - tables.md
      - clusters.md
      - reading-a-map.md
      - report.md
      - plots.md
  - Models:
      - som.md
      - online.md
      - quantization.md
      - agent.md
      - lvq.md
      - counter-propagation.md
      - rbf.md
      - hebbian.md
      - recurrent.md
  - In production:
      - model-files.md
      - limits.md
      - scaling.md
      - gpu.md
      - performance.md
  - Reference:
      - migrating.md
      - architecture.md
      - reference.md
