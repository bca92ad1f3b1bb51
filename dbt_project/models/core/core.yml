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
      - &source {name: source, description: "gp, hospital, prescription or lab."}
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
      - &kind {name: kind, description: "diagnosis, drug, procedure or other."}
      - {name: is_mapped, description: Whether it has an ICD-10 or ATC code.}

  - name: records
    description: core.events in compact form.
    columns:
      - *person_key
      - &event_date {name: event_date, description: The record's date. A hospital stay is dated at its admission.}
      - {name: code_id, description: The row of core.codes.}

  - name: events
    description: One row per dated record, mapped or not.
    columns: [*person_id, *event_date, *source, *vocabulary, *code, *description, *kind]

  - name: code_map
    description: One row per mapping of a code in the extract to ICD-10 or ATC.
    columns:
      - {name: vocabulary, description: "The code system, or drug_name where a drug was mapped by its name."}
      - *code
      - {name: target_vocabulary, description: icd10 or atc.}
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
      - &visit_id {name: visit_id, description: The visit's number.}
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
      - {name: outcome, description: "kept; unmapped, which is kept too; undated; or refused."}
      - {name: reason, description: Why.}
      - {name: n_rows, description: How many of the file's rows this applies to.}
      - {name: rows_read, description: All of the file's rows that are not blank.}

  - name: source_codes
    description: Each distinct spelling of a code in the extract, with its integer id.
  - name: code_targets
    description: Each code's ICD-10 or ATC codes.
  - name: screened_records
    description: Every row of every record file, with the reason if it is set aside.
  - name: coverage
    description: The stretches of time in which all of a person's sources observe them.
  - name: terms
    description: The codes that the encoder reads, with their text.
  - name: dated_terms
    description: Each record of a term, with the date of its visit.
  - name: history_terms
    description: Everyone's terms, once per visit. The tokenizer and the encoder learn from these.
