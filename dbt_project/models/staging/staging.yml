# A source format is these three models. Nothing downstream knows which format it reads.
models:
  - name: stg_ukb__people
    description: UK Biobank's participants, with their first recorded date of death.
    columns: &people
      - &file {name: file, description: The file that the row came from.}
      - &person_id {name: person_id, description: The person's id as given.}
      - {name: sex, description: "female, male, unknown, or any other value in lower case."}
      - {name: birth_date, description: The middle of the month or year where the day is withheld.}
      - {name: death_date, description: Null if no death is recorded.}
      - {name: ethnicity, description: Null if not given.}
      - {name: entry_date, description: The day that the person joined the data set.}
      - &unreadable {name: unreadable_date, description: The name of a column whose date could not be read.}
  - name: stg_ukb__records
    description: GP records, prescriptions, and hospital diagnoses dated at the start of their spell.
    columns: &records
      - *file
      - *person_id
      - {name: event_date, description: "As given, placeholders included."}
      - &source {name: source, description: "gp, hospital, prescription or lab."}
      - {name: vocabulary, description: The code system.}
      - {name: code, description: As given.}
      - {name: description, description: "The file's own description, or empty."}
      - *unreadable
  - name: stg_ukb__periods
    description: GP registrations and hospital coverage, ended at each provider's censor date.
    columns: &periods
      - *person_id
      - *source
      - {name: observed_from, description: Null if not known.}
      - {name: observed_to, description: Null if observation runs to the end of the extract.}
  - name: stg_events__people
    description: The people file of the events format.
    columns: *people
  - name: stg_events__records
    description: The events files of the events format.
    columns: *records
  - name: stg_events__periods
    description: Each person's one period of observation, for every source in the extract.
    columns: *periods

  - name: stg_lookups__descriptions
    description: One description per code, the preferred one where a dictionary has several.
    columns:
      - &vocabulary {name: vocabulary, description: The code system.}
      - &clean_code {name: clean_code, description: The code in its standard spelling.}
      - {name: description, description: The dictionary's wording.}
  - name: stg_lookups__icd10_map
    description: Read v2, CTV3 and ICD-9 codes with their ICD-10 codes. Ranges map to nothing.
    columns:
      - *vocabulary
      - *clean_code
      - {name: icd10_code, description: As the map spells it.}
