models:
  - name: eligibility
    description: One row per study and person, with the first reason that keeps them out.
    columns:
      - &study {name: study, description: The study's name in the settings.}
      - &person_id {name: person_id, description: The person's id as given.}
      - {name: has_disease_code, description: "Whether they have a code for the disease, dated or not."}
      - {name: index_date, description: The date of the first such code.}
      - {name: excluded_for, description: "Null for a case, and for a possible control."}
      - &person_key {name: person_key, description: An integer for joins to core.}

  - name: members
    description: One row per case or control. Controls are matched on sex and birth year.
    data_tests:
      - unique_together:
          name: members_appear_once
          description: A person is in a study twice.
          arguments: {columns: [study, person_id]}
      - holds:
          name: members_have_an_index_date
          description: A case or control has no index date.
          arguments: {rule: index_date is not null}
    columns:
      - *study
      - *person_id
      - {name: is_case, description: False for a control.}
      - {name: index_date, description: A case's first dated disease code. A control takes its case's.}
      - {name: match_id, description: Shared by a case and its control.}
      - {name: is_matched, description: False for a case for whom no control was left.}
      - {name: age_at_index, description: In years.}
      - *person_key

  - name: attrition
    description: One row per selection step. The last row counts the cases.
    columns:
      - *study
      - {name: step_number, description: "The order of the steps, from 1."}
      - {name: step, description: What a person needs to pass it.}
      - {name: people, description: How many are left after it.}
      - {name: removed, description: How many it removed.}

  - name: snapshots
    description: One row per member and window in which they were observed at all.
    data_tests:
      - unique_together:
          name: snapshots_appear_once
          description: A person has the same snapshot twice.
          arguments: {columns: [study, person_id, window_start]}
    columns:
      - *study
      - *person_id
      - {name: window_start, description: "In years from the index date, included."}
      - {name: window_end, description: "In years from the index date, not included."}
      - {name: start_date, description: The window's first day.}
      - {name: end_date, description: The window's last day.}
      - *person_key
      - {name: observed_years, description: The time in the window that all of the person's sources cover.}

  - name: code_roles
    description: The codes in the extract that a study's code list names, each with its role.
  - name: matches
    description: Each case's control, drawn at random without replacement.
  - name: snapshot_terms
    description: Each snapshot's terms, once per visit, without those that give the disease away.
