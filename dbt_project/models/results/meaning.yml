models:
  - name: stage_flows
    description: One row per cluster and move between stages, from one time point to the next.
    columns:
      - {name: study, description: The study's name in the settings.}
      - {name: cluster, description: "The cluster, from 0."}
      - {name: from_years, description: The earlier time point.}
      - {name: to_years, description: The next time point.}
      - {name: from_stage, description: The stage at the earlier one. Null for those who were not under observation then.}
      - {name: to_stage, description: The stage at the next one. Null unless the destination is a stage.}
      - {name: destination, description: "stage, death or end of observation."}
      - {name: people, description: The cases who made this move.}
      - {name: share, description: Their share of the cluster's cases in from_stage at from_years.}

  - name: case_circumstances
    description: What each case's cluster might follow instead of the disease.
  - name: case_conditions
    description: Each condition that could form a study's clusters, with the cases who have it.
  - name: marker_uses
    description: Each marker, and whether a study's clustering was kept from all of its codes.
  - name: point_markers
    description: The markers recorded by each time point at which a case is observed.
  - name: cluster_marker_counts
    description: The counts and effect sizes of results.cluster_markers.
