# Python writes these tables, which carry a study from one run to the next.
sources:
  - name: internal
    tables:
      - name: earlier_matches
        description: The pairs of the last published run with the same cohort settings.
        columns:
          - &study {name: study, data_type: varchar, description: The study's name in the settings.}
          - &case_id {name: case_id, data_type: varchar, description: The case's person_id.}
          - &control_id {name: control_id, data_type: varchar, description: "The control's person_id, or null once they have withdrawn."}

  - name: fitted
    tables:
      - name: fit_profile
        description: internal.study_profile as it was when the clusters were fitted.
        columns:
          - *study
          - {name: area, data_type: varchar}
          - {name: measure, data_type: varchar}
          - {name: value, data_type: double}
      - name: fit_withdrawals
        description: raw.withdrawals as it was when the oldest model was fitted.
        columns:
          - {name: people, data_type: integer}
          - {name: lists, data_type: varchar}

  - name: cohort
    tables:
      - name: rematches
        description: One row per match that a run ended, or made for a case that was already in the cohort.
        columns:
          - *study
          - &run_id {name: run_id, data_type: varchar, description: "The run, in results.runs."}
          - *case_id
          - *control_id
          - {name: change, data_type: varchar, description: ended or made.}

  - name: results
    tables:
      - name: assignment_history
        description: One row per published run and clustered case.
        columns:
          - *study
          - *run_id
          - {name: model_id, data_type: varchar, description: The same for runs that assigned with the same fitted model.}
          - {name: k, data_type: integer, description: The number of clusters.}
          - &person_id {name: person_id, data_type: varchar, description: The person's id as given.}
          - {name: cluster, data_type: integer, description: The cluster.}
          - {name: name, data_type: varchar, description: Its name.}
          - {name: confidence, data_type: double, description: As in results.clusters.}
          - {name: severity, data_type: double, description: As in results.clusters.}
      - name: moves
        description: One row per case whose cluster differs from that of the run before.
        columns:
          - *study
          - *run_id
          - *person_id
          - {name: from_cluster, data_type: integer, description: The cluster before.}
          - {name: to_cluster, data_type: integer, description: The cluster in this run.}
          - {name: cause, data_type: varchar, description: "refit if the model was new, and otherwise records."}
