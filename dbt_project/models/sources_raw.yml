sources:
  - name: raw
    description: >
      The extract's files as loaded: trimmed text and parsed dates, with each row's `file`, and
      in `unreadable_date` the name of a column whose date could not be read. An absent optional
      file gives an empty table.
    tables:
      - {name: participant, description: "UK Biobank's participant fields 31, 34, 52, 53 and 21000."}
      - {name: gp_clinical, description: GP records in Read v2 or CTV3.}
      - {name: gp_scripts, description: GP prescriptions.}
      - {name: gp_registrations, description: Spells of registration with a practice.}
      - {name: hesin, description: Hospital episodes and their dates.}
      - {name: hesin_diag, description: Hospital diagnoses in ICD-9 or ICD-10.}
      - {name: death, description: Dates of death.}
      - {name: people, description: The people file of the events format.}
      - {name: events, description: The events files of the events format.}
      - {name: read_v2_lkp, description: Read v2 descriptions.}
      - {name: read_ctv3_lkp, description: CTV3 descriptions.}
      - {name: read_v2_drugs_lkp, description: Read v2 drug descriptions.}
      - {name: icd9_lkp, description: ICD-9 descriptions.}
      - {name: icd9_icd10, description: The map from ICD-9 to ICD-10.}
      - {name: read_v2_icd10, description: The map from Read v2 to ICD-10.}
      - {name: read_ctv3_icd10, description: The map from CTV3 to ICD-10.}
      - {name: drug_atc, description: The ATC codes of drug ingredients.}
      - name: icd10
        description: WHO ICD-10 descriptions, from the simple-icd-10 package.
        columns:
          - {name: code, data_type: varchar, description: "A category or subcategory, without its dot."}
          - {name: description, data_type: varchar, description: Its title.}
      - name: files
        description: One row per file that was loaded.
        columns:
          - {name: table_name, data_type: varchar, description: The raw table that it went into.}
          - {name: file, data_type: varchar, description: The file's name.}
          - {name: rows_loaded, data_type: bigint, description: Rows with the right number of fields.}
          - {name: rows_with_unreadable_date, data_type: bigint, description: Loaded rows with a date that could not be read.}
          - {name: rows_malformed, data_type: bigint, description: Rows with the wrong number of fields.}
