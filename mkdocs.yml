site_name: sedadapt
site_dir: build/manual
strict: true
use_directory_urls: false
theme:
  name: readthedocs
  highlightjs: false
exclude_docs: |
  *.py
  __pycache__/
nav:
  - index.md
  - Walk-throughs: [walkthroughs/home.md, walkthroughs/season.md, walkthroughs/method.md]
  - Data: [audio.md, labels.md, mixing.md, datasets.md]
  - Making a detector: [models.md, pretrained.md, adaptation.md, reviewing.md, report.md, scale.md]
  - Using it: [detecting.md, listening.md, browser.md, deploying.md]
  - Research: [metrics.md, results.md, benchmark.md, reproduce.md, keras.md, notebooks.md]
  - Reference: [glossary.md, reference.md, architecture.md]
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn
hooks: [docs/reference.py]
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            heading_level: 3
            show_root_heading: true
            show_root_full_path: false
            show_root_toc_entry: false
            show_source: false
            separate_signature: true
            show_signature_annotations: true
            line_length: 100
            members_order: source
            merge_init_into_class: true
            docstring_options: {warnings: false}
