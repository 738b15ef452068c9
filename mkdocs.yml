# The manual as a site: `pip install ".[docs]"`, then `mkdocs serve`.
site_name: bayesdsl
site_description: A small language for Bayesian hypothesis tests
use_directory_urls: false
exclude_docs: |
  *.py
  __pycache__/
hooks: [docs/site_hooks.py]
extra_css: [site.css]

theme:
  name: material
  font: false  # no request to another host
  features: [content.code.copy, navigation.footer, search.highlight]
  palette:
    - { media: "(prefers-color-scheme: light)", scheme: default, primary: blue grey }
    - { media: "(prefers-color-scheme: dark)", scheme: slate, primary: blue grey }

plugins:
  - search:
      separator: '[\s\-–,;:=~()\[\]"/]+'  # so that a word of a spec is found inside its clause

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: { permalink: true }

validation:
  anchors: warn
  omitted_files: warn
  unrecognized_links: warn

nav:
  - Home: index.md
  - Tutorials:
      - Reaction times: tutorials/reaction-times.md
      - A wide SPSS file: tutorials/repeated-measures.md
      - A meta-analysis: tutorials/meta-analysis.md
  - Which test do I need?: which-test.md
  - Bayes factors and priors: bayes-factors.md
  - Coming from other tools: other-tools.md
  - Writing a spec:
      - language.md
      - Data files: data.md
      - steps.md
      - settings.md
      - limits.md
  - Tests:
      - families/t-tests.md
      - families/rank-tests.md
      - families/variances.md
      - Regression and ANOVA: families/formulas.md
      - Contrasts: families/contrasts.md
      - Orders of means: families/order-constraints.md
      - Generalised models: families/generalised.md
      - families/regression.md
      - families/correlation.md
      - families/proportions.md
      - families/rates.md
      - families/tables.md
      - families/rivals.md
      - families/meta-analysis.md
      - families/outliers.md
      - families/design.md
  - Running and reporting:
      - running.md
      - python.md
      - editors.md
      - reports.md
      - results.md
      - An example report: example/report.md
  - papers.md
  - Models and methods:
      - numerics/models.md
      - numerics/one-parameter.md
      - numerics/linear.md
      - numerics/generalised.md
      - numerics/outliers.md
      - numerics/other.md
      - numerics/reading.md
      - benchmarks.md
  - Contributing:
      - architecture.md
      - extending.md
