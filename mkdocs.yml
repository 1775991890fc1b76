# The manual as a site: `mkdocs serve` shows it, and `mkdocs build` writes it to site/.
site_name: neuroplan
strict: true
use_directory_urls: false
hooks: [docs/site.py]
validation:
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: readthedocs
  highlightjs: false
  navigation_depth: 3
extra_css: [docs/site.css]
markdown_extensions:
  - pymdownx.highlight: { noclasses: true }
  - pymdownx.superfences
  - toc: { permalink: true, toc_depth: 3 }
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            show_labels: false
            separate_signature: true
            show_signature_annotations: true
            merge_init_into_class: true
            members_order: source
            filters: ["!^_"]
            docstring_options: { warn_missing_types: false }

# A page that is not listed joins the guides.
nav:
  - Home: README.md
  - docs/tutorial.md
  - docs/glossary.md
  - Guides:
      - docs/tasks.md
      - docs/simulating.md
      - docs/timing.md
      - docs/model-files.md
      - docs/data.md
      - docs/reading.md
      - docs/fitting.md
      - docs/single-cells.md
      - docs/comparing.md
      - docs/brian2.md
      - docs/your-own-model.md
  - The models:
      - docs/circuit.md
      - docs/active-inference.md
      - docs/dopamine.md
      - docs/network.md
      - docs/who-does-what.md
  - Evidence:
      - docs/against-data.md
      - docs/scorecard.md
      - The claims: docs/scorecard-claims.md
      - docs/speed.md
      - docs/limits.md
  - Reference:
      - docs/api.md
      - docs/reference.md
      - docs/format.md
      - docs/architecture.md
      - circuits/index.md
      - notebooks/index.md
      - CHANGELOG.md
