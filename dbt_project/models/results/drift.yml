models:
  - name: study_profile
    description: The figures of each study that drift is measured on.

  - name: drift
    description: One row per study and measure of how far the data have moved since the models were fitted.
    columns:
      - {name: study, description: The study's name in the settings.}
      - {name: area, description: "people, codes, coverage or clusters."}
      - {name: measure, description: What is compared.}
      - {name: at_fit, description: Its value when the clusters were fitted.}
      - {name: now, description: Its value in this run.}
      - {name: change, description: "The size of the difference. It is relative for cases and follow-up, and 1 for a changed withdrawal list."}
      - {name: tolerance, description: The change that is let pass.}
      - {name: calls_for_refit, description: Whether the change is beyond that.}
