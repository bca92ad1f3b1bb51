models:
  - name: features
    description: One row per case and feature that was known at the landmark.
    columns:
      - &study {name: study, description: The study's name in the settings.}
      - {name: person_id, description: The person's id as given.}
      - {name: kind, description: "demographic, condition, drug or measurement."}
      - {name: feature, description: Its name.}
      - {name: number, description: "The age, the latest measurement, or 1 for a marker that was recorded by then."}
      - {name: text, description: The sex or ethnicity.}
  - name: cluster_crossing
    description: One row per outcome subgroup and trajectory cluster.
    columns:
      - *study
      - {name: task, description: The study's name.}
      - {name: subgroup, description: The outcome subgroup.}
      - {name: cluster, description: "The trajectory cluster, from the whole record."}
      - {name: people, description: The cases in both.}
      - {name: share_of_subgroup, description: Their share of the subgroup.}
