models:
  - name: follow_up
    description: One row per outcome and case who is at risk of it after the landmark.
    data_tests:
      - unique_together:
          name: people_are_followed_once
          description: A person is followed twice for one outcome.
          arguments: {columns: [study, person_id, outcome]}
    columns:
      - &study {name: study, description: The study's name in the settings.}
      - {name: person_id, description: The person's id as given.}
      - {name: outcome, description: "death, or a name in the setting outcomes."}
      - {name: cluster, description: The cluster from the records up to the landmark.}
      - {name: landmark_date, description: The index date plus landmark_years.}
      - {name: start_date, description: "The landmark, or the entry date if that is later. Risk starts the day after."}
      - {name: end_date, description: The last day at risk.}
      - {name: start_years, description: "The start, in years from the landmark."}
      - {name: end_years, description: "The end, in years from the landmark."}
      - {name: status, description: "event, censored, or death where that came before another outcome."}

  - name: foretelling
    description: One row per early time, on held-out cases who are observed beyond it.
    columns:
      - *study
      - {name: years_from_index, description: "The last of the records that were used: 0, 2 or 5."}
      - {name: people, description: The number of those cases.}
      - {name: accuracy, description: The share whose early cluster is their final one.}
      - {name: baseline_accuracy, description: The accuracy of always guessing their largest final cluster.}
      - {name: kappa, description: "Cohen's kappa, where 0 is chance. Null with one cluster."}
      - {name: mean_confidence, description: The mean confidence in the early cluster.}

  - name: landmark_cases
    description: The cases who are alive and observed at the landmark, and how long a death would be known.
  - name: death_links
    description: Whether each person's death would be known after their observation ends.
  - name: outcome_matches
    description: The codes that each outcome's lists reach.
