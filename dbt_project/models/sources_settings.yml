sources:
  - name: settings
    description: The parts of phenotrail.toml that SQL needs. A model is redone when one it reads changes.
    tables:
      - name: censor_dates
        description: The last day of each provider's data.
        columns:
          - {name: gp_england_vision, data_type: date}
          - {name: gp_scotland, data_type: date}
          - {name: gp_england_tpp, data_type: date}
          - {name: gp_wales, data_type: date}
          - {name: hospital_england, data_type: date}
          - {name: hospital_scotland, data_type: date}
          - {name: hospital_wales, data_type: date}
          - {name: cprd_hospital, data_type: date}
          - {name: deaths, data_type: date}
          - {name: open_periods, data_type: date}
      - name: visit_rules
        description: How records merge into visits.
        columns:
          - {name: gap_days, data_type: integer}
          - {name: max_days, data_type: integer}
      - name: text_rules
        description: The kinds of record that the encoder reads.
        columns:
          - {name: kinds, data_type: "varchar[]"}
      - name: holdout_rules
        description: The seed that draws the people whom no model is fitted on.
        columns:
          - {name: seed, data_type: integer}
      - name: course_rules
        description: Whether each study's subtypes may be formed from complications.
        columns:
          - {name: study, data_type: varchar}
          - {name: cluster_on_complications, data_type: boolean}
      - name: cohort_rules
        description: Each study's rules for selection, matching and snapshots.
        columns:
          - {name: study, data_type: varchar}
          - {name: seed, data_type: integer}
          - {name: prior_observation_years, data_type: double}
          - {name: require_gp_and_hospital, data_type: boolean}
          - {name: min_age, data_type: integer}
          - {name: max_age, data_type: integer}
          - {name: index_from, data_type: date}
          - {name: index_to, data_type: date}
          - {name: controls_per_case, data_type: integer}
          - {name: match_on, data_type: "varchar[]"}
          - {name: windows, data_type: "double[]"}
      - name: leak_rules
        description: When a code counts as a leak in each study, and whether it is withheld.
        columns:
          - {name: study, data_type: varchar}
          - {name: withhold_leaks, data_type: boolean}
          - {name: leak_case_share, data_type: double}
          - {name: leak_control_share, data_type: double}
      - name: disease_codes
        description: Each study's code list. The label is the code's role.
        columns: &code_list
          - {name: study, data_type: varchar}
          - {name: label, data_type: varchar}
          - {name: vocabulary, data_type: varchar}
          - {name: code, data_type: varchar}
          - {name: with_children, data_type: boolean}
      - name: exclusion_codes
        description: Each study's exclusion lists. The label is before or ever.
        columns: *code_list
      - name: theme_codes
        description: Each study's clinical themes. The label is the theme.
        columns: *code_list
      - name: time_point_rules
        description: The years from the index date that each study's trajectories are aligned on.
        columns:
          - {name: study, data_type: varchar}
          - {name: time_points, data_type: "double[]"}
      - name: marker_rules
        description: How many markers each study lists, and how rare they may be.
        columns:
          - {name: study, data_type: varchar}
          - {name: top_markers, data_type: integer}
          - {name: min_marker_people, data_type: integer}
