name: phenotrail
profile: phenotrail
require-dbt-version: ">=1.11.0"
macro-paths: [macros, materializations]

flags:
  send_anonymous_usage_stats: false

# The schemas staging and internal are not published.
models:
  phenotrail:
    +materialized: replaced_table
    staging:
      +schema: staging
      +materialized: replaced_view
      ukb:
        +enabled: "{{ (var('source_format', 'ukb') == 'ukb') | as_bool }}"
      events:
        +enabled: "{{ (var('source_format', 'ukb') == 'events') | as_bool }}"
      omop:
        +enabled: "{{ (var('source_format', 'ukb') == 'omop') | as_bool }}"
      meds:
        +enabled: "{{ (var('source_format', 'ukb') == 'meds') | as_bool }}"
      mimic:
        +enabled: "{{ (var('source_format', 'ukb') == 'mimic') | as_bool }}"
      synthea:
        +enabled: "{{ (var('source_format', 'ukb') == 'synthea') | as_bool }}"
      cprd:
        +enabled: "{{ (var('source_format', 'ukb') == 'cprd') | as_bool }}"
    core:
      +schema: core
      internal:
        +schema: internal
    cohort:
      +schema: cohort
      internal:
        +schema: internal
    results:
      +schema: results
      internal:
        +schema: internal
    subgroups:
      +schema: subgroups
