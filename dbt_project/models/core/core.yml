models:
  - name: people
    description: One row per person.
    columns:
      - name: person_id
        description: The person's id as given, as text.
        data_tests:
          - unique:
              name: people_appear_once
              description: A person has two different rows in the file of people. Keep one.
      - {name: sex, description: "female, male, unknown, or any other given value in lower case."}
      - {name: birth_date, description: "The 15th where only the month is known, 1 July where only the year is."}
      - {name: death_date, description: Null if no death is recorded.}
      - {name: ethnicity, description: "As given, or UK Biobank's top-level group. Unknown if missing."}
      - {name: entry_date, description: The day that the person joined the data set.}
      - {name: practice, description: "The person's practice or care site, where the source has one."}
      - {name: provider, description: "UK Biobank's GP data provider or the people file's provider, or else the practice."}
      - &person_key {name: person_key, description: An integer for joins. It changes when people are added.}

  - name: observation_periods
    description: One row per person, source and unbroken period. Breaks of up to 31 days are bridged.
    data_tests:
      - holds:
          name: periods_run_forwards
          description: A period of observation ends before it starts.
          arguments: {rule: observed_from is null or observed_from <= observed_to}
    columns:
      - &person_id {name: person_id, description: The person's id as given.}
      - &source {name: source, description: "gp, hospital, prescription, lab or death."}
      - {name: observed_from, description: Null if the source does not say.}
      - {name: observed_to, description: "The earliest of death, leaving and the end of the source's data."}
      - *person_key

  - name: codes
    description: One row per distinct source, code and given description.
    columns:
      - name: code_id
        description: An integer for joins. It changes when codes are added.
        data_tests:
          - unique: {name: codes_appear_once, description: A code was resolved in two ways.}
      - *source
      - &vocabulary {name: vocabulary, description: "The code system, in lower case."}
      - &code {name: code, description: "The source's own code, as given."}
      - {name: clean_code, description: "The code in its standard spelling, such as E119 or C10F."}
      - &description {name: description, description: "The file's wording, else a dictionary's, else that of the ICD-10 or ATC code it maps to."}
      - &kind {name: kind, description: "diagnosis, drug, procedure, measurement, other, or unknown for want of a dictionary."}
      - {name: is_mapped, description: Whether it is in core.code_map.}
      - &measure {name: measure, description: "What it measures, such as hba1c, egfr or bmi."}

  - name: records
    description: core.events in compact form.
    columns:
      - *person_key
      - &event_date {name: event_date, description: The record's date. A hospital stay is dated at its admission.}
      - &code_id {name: code_id, description: The row of core.codes.}
      - &value {name: value, description: "A measured number, as given. core.measurements has them cleaned."}
      - &unit {name: unit, description: As given.}

  - name: events
    description: One row per dated record, mapped or not.
    columns: [*person_id, *event_date, *source, *vocabulary, *code, *description, *kind, *value, *unit]

  - name: covariates
    description: One row per person and covariate that they have a value for.
    data_tests:
      - unique_together:
          name: covariates_appear_once
          description: A person has two different values of one covariate. Keep one.
          arguments: {columns: [person_id, name]}
    columns:
      - *person_id
      - {name: name, description: "The column's header, in lower case with _ for spaces."}
      - {name: value, description: As given.}
      - {name: number, description: "The value as a number, if it is one."}
      - *person_key

  - name: measurements
    description: One row per plausible measurement, in its standard unit.
    columns:
      - *person_id
      - *event_date
      - *measure
      - {name: value, description: In the standard unit.}
      - {name: unit, description: The standard unit.}
      - *person_key

  - name: unit_conversions
    description: How each measurement code's values, in each recorded unit, become core.measurements.
    columns:
      - *code_id
      - *measure
      - *unit
      - {name: lowest, description: The lowest given value that this row applies to.}
      - {name: highest, description: The highest.}
      - {name: scale, description: What the value is multiplied by.}
      - {name: shift, description: What is then added.}
      - {name: standard_unit, description: The unit of the result.}

  - name: measurement_quality
    description: One row per measure and what became of its records.
    columns:
      - *measure
      - {name: outcome, description: "used, or why not."}
      - &n_records {name: n_records, description: How many dated records.}

  - name: code_coverage
    description: One row per source, vocabulary and kind of code.
    columns:
      - *source
      - *vocabulary
      - *kind
      - {name: n_codes, description: How many distinct codes.}
      - *n_records
      - {name: described_share, description: The share of those records with a description.}
      - {name: mapped_share, description: The share whose code is in core.code_map.}

  - name: unmapped_codes
    description: The 500 commonest diagnosis, drug or unknown codes of each source that map to nothing.
    columns: [*source, *vocabulary, *code, *description, *kind, *n_records]

  - name: code_map
    description: One row per mapping of a code in the extract.
    columns:
      - {name: vocabulary, description: "The code system, or drug_name where a drug was mapped by its name."}
      - *code
      - {name: target_vocabulary, description: "icd10; or for a drug atc, ingredient or bnf (its class)."}
      - {name: target_code, description: "The standard code, without a dot."}
      - {name: target_description, description: Its wording.}

  - name: visits
    description: >
      One row per visit. A record under visits.gap_days after the one before joins its visit, and
      such a chain is cut every visits.max_days.
    data_tests:
      - holds:
          name: visits_run_forwards
          description: A visit ends before it starts.
          arguments: {rule: visit_date <= last_date}
    columns:
      - *person_id
      - &visit_id {name: visit_id, description: "Unique, and in order of person and date."}
      - &visit_date {name: visit_date, description: The earliest date in the visit.}
      - {name: last_date, description: The latest date in the visit.}
      - *person_key

  - name: visit_codes
    description: One row per visit and distinct code.
    columns: [*person_id, *visit_id, *visit_date, *vocabulary, *code, *description]

  - name: data_quality
    description: One row per file and reason. A file's n_rows add up to its rows_read.
    columns:
      - {name: file, description: The file's name.}
      - {name: outcome, description: "kept; unmapped, which is kept too; undated; withdrawn; or refused."}
      - {name: reason, description: Why.}
      - {name: n_rows, description: How many of the file's rows this applies to.}
      - {name: rows_read, description: All of the file's rows that are not blank.}

  - name: source_codes
    description: Each distinct spelling of a code in the extract, with its integer id.
    columns:
      - name: spelling_hash
        data_tests:
          - unique: {name: spellings_hash_apart, description: Two codes have the same hash.}
  - name: code_aliases
    description: Each code itself, and the other codes that its row or a dictionary gives for it.
  - name: code_ancestors
    description: Each code's ancestors in OMOP's hierarchy.
  - name: dictionary
    description: One description for each code that may be needed.
  - name: code_descriptions
    description: Each code's description, from its file or else a dictionary.
  - name: icd10_targets
    description: Each code's ICD-10 codes, by the most direct route.
  - name: drug_ingredients
    description: Each drug's ingredients.
  - name: drug_targets
    description: Each drug's ATC codes, ingredients and BNF class.
  - name: code_targets
    description: All that a code maps to. It is a marker under the preferred ones.
  - name: code_measures
    description: The codes of the standard measures.
  - name: record_counts
    description: Rows by file, code, unit and reason for setting them aside.
  - name: code_counts
    description: Each code with its number of dated records.
  - name: screened_records
    description: Every row of every record file, with the reason if it is set aside.
  - name: stated_periods
    description: Each period as its source states it, ended by death, even if that leaves it empty.
  - name: coverage
    description: The stretches of time in which all of a person's sources observe them.
  - name: conditions
    description: The condition that each of the encoder's codes stands for.
  - name: held_out
    description: Whether a person is among those whom the default recipe fits nothing on.
  - name: terms
    description: The codes that the encoder reads, with their text.
  - name: dated_terms
    description: Each record of a term, with the date of its visit.
  - name: history_terms
    description: Everyone's terms, once per visit. The tokenizer and the encoder learn from these.
