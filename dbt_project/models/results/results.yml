models:
  - name: embeddings
    description: One row per sequence, as seen by the classifier that never saw its person.
    data_tests:
      - holds:
          name: embeddings_are_finite
          description: A probability or a coordinate is not a finite number.
          arguments: {rule: probability between 0 and 1 and isfinite(u1) and isfinite(u2)}
    columns:
      - &study {name: study, description: The study's name in the settings.}
      - {name: person_id, description: The person's id as given.}
      - {name: sequence_id, description: The row of cohort.sequences.}
      - {name: years_from_index, description: The sequence's time.}
      - &fold {name: fold, description: "The fold that was tested on, from 0 to 4."}
      - {name: probability, description: The probability that the person is a case.}
      - {name: embedding, description: "The mean of its conditions' embeddings, or under the recipe paper the [CLS] state, scaled to length one."}
      - {name: u1, description: The first UMAP coordinate. Controls are placed by their nearest cases.}
      - {name: u2, description: The second UMAP coordinate.}

  - name: metrics
    description: One row per model, fold and metric, over the sequences of the test fold.
    data_tests:
      - holds:
          name: metrics_are_shares
          description: A metric is outside 0 to 1.
          arguments: {rule: value is null or value between 0 and 1}
    columns:
      - *study
      - {name: model, description: classifier.}
      - *fold
      - {name: metric, description: "recall and precision at a probability of 0.5; auroc; and case_share, the precision of guessing."}
      - {name: value, description: Null where it is undefined.}

  - name: training_history
    description: The losses of the encoder and of each classifier as they trained.
    columns:
      - *study
      - {name: model, description: "encoder, and under the recipe paper also paper_encoder and classifier."}
      - *fold
      - {name: step, description: Optimiser steps taken.}
      - {name: epoch, description: Passes over the training data.}
      - {name: training_loss, description: The mean loss since the row before.}
      - {name: validation_loss, description: Cross-entropy on the validation fold. The weights with the lowest are kept.}
      - {name: validation_recall, description: Recall on the validation fold.}
      - {name: validation_precision, description: Precision on the validation fold.}

  - name: correlations
    description: One row per marker, with its point-biserial correlations over the cases' sequences.
    data_tests:
      - holds:
          name: correlations_are_within_one
          description: A correlation is outside -1 to 1.
          arguments: {rule: "coalesce(greatest(abs(r_u1), abs(r_u2)), 0) <= 1"}
    columns:
      - *study
      - &marker_type {name: marker_type, description: "condition, drug or measurement."}
      - &vocabulary {name: vocabulary, description: "icd10 or atc, or the code's own if it has no mapping."}
      - &marker {name: marker, description: The code.}
      - &description {name: description, description: Its wording.}
      - &theme {name: theme, description: "Its clinical theme, if it has one."}
      - &r_u1 {name: r_u1, description: The correlation with u1.}
      - &r_u2 {name: r_u2, description: The correlation with u2.}
      - &l2_norm {name: l2_norm, description: "The length of (r_u1, r_u2)."}
      - {name: n_people, description: The cases who have it in a snapshot.}
      - {name: n_sequences, description: The sequences during which it was recorded.}

  - name: top_markers
    description: The markers of each type with the largest L2 norm, without near-duplicates.
    columns:
      - *study
      - *marker_type
      - {name: rank, description: "From 1, within the marker type."}
      - *vocabulary
      - *marker
      - *description
      - *theme
      - *r_u1
      - *r_u2
      - *l2_norm

  - name: theme_prevalence
    description: One row per cluster, theme and time point.
    data_tests:
      - holds:
          name: prevalence_is_a_share
          description: More people have a theme than are at risk of it.
          arguments: {rule: people_with_theme <= people_at_risk}
    columns:
      - *study
      - &cluster {name: cluster, description: "The cluster, from 0."}
      - {name: theme, description: A clinical theme. A study with none follows its eight strongest conditions.}
      - &time_point {name: years_from_index, description: The time point.}
      - &at_risk {name: people_at_risk, description: Those alive and under observation then.}
      - {name: people_with_theme, description: Those of them with a diagnosis of the theme by then.}
      - {name: prevalence, description: Their share. Null if nobody is at risk.}

  - name: cluster_demographics
    description: One row per cluster.
    columns:
      - *study
      - *cluster
      - {name: size, description: The number of cases.}
      - {name: mean_age_at_index, description: In years.}
      - {name: percent_female, description: Of the cluster.}
      - {name: percent_male, description: Of the cluster.}
      - {name: people_by_ethnicity, description: A map from ethnicity to the number of cases.}

  - name: cluster_paths
    description: Each cluster's mean place on the map at each time point.
    columns:
      - *study
      - *cluster
      - *time_point
      - *at_risk
      - {name: u1, description: Their mean first coordinate.}
      - {name: u2, description: Their mean second coordinate.}

  - name: sweep_similarity
    description: One row per pair of clusters from the sweep of UMAP's settings.
    columns:
      - *study
      - {name: n_neighbors, description: The first cluster's number of UMAP neighbours.}
      - {name: min_dist, description: The first cluster's UMAP minimum distance.}
      - {name: cluster, description: The first cluster's number under that setting.}
      - {name: other_n_neighbors, description: The same for the second cluster.}
      - {name: other_min_dist, description: The same for the second cluster.}
      - {name: other_cluster, description: The same for the second cluster.}
      - {name: shared_people, description: The people in both.}
      - {name: overlap, description: Their share of the smaller cluster.}
      - {name: jaccard, description: Their share of the people in either.}

  - name: code_markers
    description: The marker that each diagnosis or drug counts as, and those of measurements.
  - name: study_markers
    description: Each marker with its theme in a study.
  - name: case_markers
    description: Each case's markers, once per visit.
  - name: sequence_markers
    description: The markers recorded during each sequence of a case.
  - name: time_points
    description: Each case's time points, and whether they were observed at each.
