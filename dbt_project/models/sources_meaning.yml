# Python writes these tables, with the columns and types declared here.
sources:
  - name: fitted
    tables:
      - name: condition_themes
        description: The theme of each condition that cases have in excess.
        columns:
          - &study {name: study, data_type: varchar, description: The study's name in the settings.}
          - {name: condition_id, data_type: integer, description: As in internal.conditions.}
          - &theme_id {name: theme_id, data_type: integer, description: "The theme's number, from 0."}

  - name: results
    tables:
      - name: influences
        description: One row per variable that the clusters might follow instead of the disease.
        columns:
          - *study
          - {name: variable, data_type: varchar, description: "fold, provider, sex, age, calendar_year, record_length or follow_up."}
          - {name: people, data_type: integer, description: The clustered cases for whom it is known.}
          - {name: ari, data_type: double, description: "The adjusted Rand index with the clusters, of quartiles for a number. Null if the variable is unknown or the same for all."}
          - {name: chance_ari, data_type: double, description: The ARI that shuffled clusters exceed once in a hundred times.}
          - {name: share, data_type: double, description: "The share of variance in common, corrected for bias: Cramer's V squared, or for a number the epsilon squared of its ranks."}
          - {name: chance_share, data_type: double, description: The share that shuffled clusters exceed once in a hundred times.}
          - {name: is_flagged, data_type: boolean, description: "Whether the share is above 0.1, or for fold and provider the ARI is above 0.02, and beyond chance."}
      - name: cluster_markers
        description: One row per cluster, time point and marker, against the other cases. Empty for a lone cluster.
        columns:
          - *study
          - &cluster {name: cluster, data_type: integer, description: "The cluster, from 0."}
          - &time_point {name: years_from_index, data_type: double, description: The time point.}
          - {name: marker_type, data_type: varchar, description: "condition, drug or measurement."}
          - {name: vocabulary, data_type: varchar, description: "icd10 or atc, or the code's own if it has no mapping."}
          - {name: marker, data_type: varchar, description: The code.}
          - &wording {name: description, data_type: varchar, description: Its wording.}
          - {name: is_withheld, data_type: boolean, description: Whether all its codes were kept out of the clustering. Only then is it tested.}
          - {name: at_risk_in, data_type: integer, description: The cluster's cases who are alive and under observation then.}
          - {name: people_in, data_type: integer, description: Those of them with a record of the marker by then.}
          - {name: at_risk_out, data_type: integer, description: The other clusters' cases who are alive and under observation then.}
          - {name: people_out, data_type: integer, description: Those of them with a record of the marker by then.}
          - {name: prevalence_in, data_type: double, description: people_in as a share of at_risk_in.}
          - {name: prevalence_out, data_type: double, description: people_out as a share of at_risk_out.}
          - {name: difference, data_type: double, description: prevalence_in less prevalence_out.}
          - {name: odds_ratio, data_type: double, description: "Of having the marker, with a half added to each count."}
          - {name: p_value, data_type: double, description: "Fisher's exact test, two-sided. Null unless the marker was withheld."}
          - {name: q_value, data_type: double, description: "Benjamini and Hochberg's adjustment, over all the study's tests."}
      - name: cluster_names
        description: One row per cluster, named after the conditions that set it apart.
        columns:
          - *study
          - *cluster
          - &name {name: name, data_type: varchar, description: "Made from the conditions' wording, and unique within the study."}
          - {name: description, data_type: varchar, description: "One sentence, with the prevalences behind the name."}
      - name: themes
        description: One row per condition in a theme that was found automatically.
        columns:
          - *study
          - *theme_id
          - {name: theme, data_type: varchar, description: "The theme's name, unique within the study."}
          - {name: condition_name, data_type: varchar, description: The condition's vocabulary and code.}
          - *wording
          - {name: people, data_type: integer, description: The cases who have it in a snapshot.}
      - name: stages
        description: One row per disease stage, a region of the embedding space.
        columns:
          - *study
          - &stage {name: stage, data_type: integer, description: "The stage, numbered from 0 by its mean time."}
          - *name
          - {name: size, data_type: integer, description: "The observed time points in it, over all cases."}
          - {name: people, data_type: integer, description: The cases who are ever in it.}
          - {name: mean_years, data_type: double, description: "The mean of those time points, in years from the index date."}
      - name: person_stages
        description: One row per clustered case and observed time point.
        columns:
          - *study
          - {name: person_id, data_type: varchar, description: The person's id as given.}
          - *time_point
          - *stage
