# Python writes these tables, with the columns and types declared here.
sources:
  - name: cohort
    tables:
      - name: sequences
        description: One row per model input. A snapshot too long for the encoder is split into several.
        columns:
          - &study {name: study, data_type: varchar, description: The study's name in the settings.}
          - &person_id {name: person_id, data_type: varchar, description: The person's id as given.}
          - &sequence_id {name: sequence_id, data_type: integer, description: The sequence's number within its study.}
          - {name: window_start, data_type: double, description: "The snapshot's start, in years from the index date."}
          - {name: first_date, data_type: date, description: The first visit in the sequence.}
          - {name: last_date, data_type: date, description: The last visit in the sequence.}
          - {name: years_from_index, data_type: double, description: "The mean of the first and last date, in years from the index date."}
          - {name: text, data_type: varchar, description: "The codes' descriptions in time order, joined by spaces."}
          - {name: n_tokens, data_type: integer, description: "The number of tokens, with [CLS] and [SEP]."}
          - {name: token_ids, data_type: "integer[]", description: What the encoder reads.}

  - name: fitted
    description: Model output that is published through the models in results.
    tables:
      - name: pretraining_losses
        description: The masked-language loss as pretraining went on.
        columns:
          - &step {name: step, data_type: integer, description: Optimiser steps taken.}
          - &epoch {name: epoch, data_type: double, description: Passes over the training data.}
          - &training_loss {name: training_loss, data_type: double, description: The mean loss since the row before.}
      - name: classifier_checks
        description: Each classifier's scores on its validation fold as training went on.
        columns:
          - *study
          - &fold {name: fold, data_type: integer, description: "The fold that the classifier is tested on, from 0."}
          - *step
          - *epoch
          - *training_loss
          - {name: validation_loss, data_type: double, description: Cross-entropy.}
          - {name: validation_recall, data_type: double, description: Recall at a probability of 0.5.}
          - {name: validation_precision, data_type: double, description: Precision at a probability of 0.5.}
      - name: predictions
        description: Each sequence, as seen by the classifier that never saw its person.
        columns:
          - *study
          - *sequence_id
          - *fold
          - {name: probability, data_type: float, description: The probability that the person is a case.}
          - {name: embedding, data_type: "float[]", description: "The [CLS] state, scaled to length one."}
      - name: coordinates
        description: Each sequence's place on the UMAP of the cases' embeddings.
        columns:
          - *study
          - *sequence_id
          - &u1 {name: u1, data_type: float, description: The first UMAP coordinate.}
          - &u2 {name: u2, data_type: float, description: The second UMAP coordinate.}
      - name: sweep_clusters
        description: The clusters found under each UMAP setting of the sweep.
        columns:
          - *study
          - {name: n_neighbors, data_type: integer, description: UMAP's number of neighbours.}
          - {name: min_dist, data_type: double, description: UMAP's minimum distance.}
          - *person_id
          - &cluster {name: cluster, data_type: integer, description: "The cluster, numbered from 0 by falling size."}

  - name: results
    tables:
      - name: trajectories
        description: One row per case and time point, for cases with enough snapshots.
        columns:
          - *study
          - *person_id
          - {name: years_from_index, data_type: double, description: The time point.}
          - *u1
          - *u2
          - {name: position, data_type: "float[]", description: x}
          - {name: is_observed, data_type: boolean, description: Whether the person was alive and under observation then. Other points are not clustered on.}
      - name: clusters
        description: One row per clustered case.
        columns:
          - *study
          - *person_id
          - *cluster
          - {name: confidence, data_type: double, description: "From 0, midway between two centres, to 1, on the own centre. It is no probability."}
          - {name: severity, data_type: double, description: Null. The recipe paper does not estimate it.}
      - name: elbow
        description: One row per number of clusters and seed.
        columns:
          - *study
          - {name: k, data_type: integer, description: The number of clusters.}
          - {name: seed, data_type: integer, description: "Which random start this is, from 0."}
          - {name: inertia, data_type: double, description: The mean squared DTW distance to the own centre.}
      - name: verdict
        description: One row per study, with what was found.
        columns:
          - *study
          - {name: verdict, data_type: varchar, description: "subtypes, or too_few when there was too little to cluster."}
          - {name: k, data_type: integer, description: "The number of clusters, 0 for too_few."}
          - {name: reason, data_type: varchar, description: "Why, in words."}
          - {name: fold_ari, data_type: double, description: The adjusted Rand index between clusters and folds. Anything well above 0 is an artefact.}
      - name: runs
        description: One row per published run and study.
        columns:
          - *study
          - {name: run_id, data_type: varchar, description: The run's id in Dagster.}
          - {name: published_at, data_type: timestamp, description: "When it was published, in UTC."}
          - {name: seed, data_type: integer, description: The random seed.}
          - {name: settings, data_type: json, description: "Every setting, with defaults and --set applied."}
          - {name: versions, data_type: json, description: The versions of phenotrail and its main libraries.}
          - {name: input_fingerprints, data_type: json, description: The SHA-256 of each source file.}
          - {name: stage_seconds, data_type: json, description: The time of each stage that the run did.}
