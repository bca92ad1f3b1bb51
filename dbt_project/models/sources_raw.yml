sources:
  - name: raw
    description: >
      The extract's files as loaded, without withdrawn people: trimmed text, numbers and dates, with
      each row's `file_id`. `unreadable_date` is not null where a date could not be read. An absent
      optional file gives an empty table.
    tables:
      - name: files
        description: One row per file that was loaded.
        columns:
          - {name: file_id, data_type: integer, description: The file's number.}
          - {name: table_name, data_type: varchar, description: The raw table that it went into.}
          - {name: file, data_type: varchar, description: The file's name.}
          - {name: rows_loaded, data_type: bigint, description: Rows that are in the table.}
          - {name: rows_with_unreadable_date, data_type: bigint, description: Loaded rows with a date that could not be read.}
          - {name: rows_malformed, data_type: bigint, description: Rows with the wrong number of fields.}
          - {name: rows_withdrawn, data_type: bigint, description: Rows of people on a withdrawal list.}
      - name: withdrawals
        description: One row, on the withdrawal lists.
        columns:
          - {name: people, data_type: integer, description: The ids on them.}
          - {name: lists, data_type: varchar, description: A digest of the files.}
      # UK Biobank
      - {name: participant, description: UK Biobank's participant fields.}
      - {name: gp_clinical, description: GP records in Read v2 or CTV3.}
      - {name: gp_scripts, description: GP prescriptions.}
      - {name: gp_registrations, description: Spells of registration with a practice.}
      - {name: hesin, description: Hospital episodes and their dates.}
      - {name: hesin_diag, description: Hospital diagnoses in ICD-9 or ICD-10.}
      - {name: hesin_oper, description: Operations in OPCS-3 or OPCS-4.}
      - {name: death, description: Dates of death in UK Biobank or OMOP.}
      - {name: death_cause, description: Causes of death.}
      # events
      - {name: people, description: The people file of the events format.}
      - {name: events, description: The events files of the events format.}
      # OMOP
      - {name: person, description: OMOP's people.}
      - {name: observation_period, description: When each person is observed.}
      - {name: visit_occurrence, description: Visits and hospital stays.}
      - {name: condition_occurrence, description: Conditions.}
      - {name: procedure_occurrence, description: Procedures.}
      - {name: drug_exposure, description: Drugs.}
      - {name: measurement, description: Measurements.}
      - {name: observation, description: Observations in OMOP or CPRD Aurum.}
      # MEDS
      - {name: data, description: The shards of a MEDS data set.}
      # MIMIC-IV
      - {name: patients, description: People in MIMIC-IV or Synthea.}
      - {name: admissions, description: Hospital stays.}
      - {name: diagnoses_icd, description: Billing diagnoses.}
      - {name: procedures_icd, description: Billed procedures.}
      - {name: prescriptions, description: Drugs prescribed in hospital.}
      - {name: labevents, description: Laboratory results.}
      - {name: omr, description: Outpatient measurements.}
      # Synthea
      - {name: encounters, description: Visits and hospital stays.}
      - {name: conditions, description: Conditions in SNOMED.}
      - {name: medications, description: Drugs in RxNorm.}
      - {name: procedures, description: Procedures in SNOMED.}
      - {name: observations, description: Measurements in LOINC.}
      # CPRD
      - {name: patient, description: CPRD's people.}
      - {name: practice, description: Practices and their dates of collection.}
      - {name: numunit, description: Aurum's units.}
      - {name: drugissue, description: Aurum's prescriptions.}
      - {name: clinical, description: GOLD's clinical events.}
      - {name: referral, description: GOLD's referrals.}
      - {name: test, description: GOLD's test results.}
      - {name: therapy, description: GOLD's prescriptions.}
      - {name: hes_patient, description: People with linked hospital records.}
      - {name: hes_diagnosis_hosp, description: Hospital diagnoses by stay.}
      - {name: hes_diagnosis_epi, description: Hospital diagnoses by episode.}
      - {name: hes_procedures_epi, description: Operations.}
      - {name: death_patient, description: Linked death registrations.}
      # Any format
      - {name: covariates, description: One row of the user's own variables per person.}
      - {name: read_v2_lkp, description: Read v2 descriptions.}
      - {name: read_ctv3_lkp, description: CTV3 descriptions.}
      - {name: read_v2_drugs_lkp, description: Read v2 drug descriptions.}
      - {name: read_v2_drugs_bnf, description: The BNF class of Read v2 drugs.}
      - {name: bnf_lkp, description: BNF presentations and their substances.}
      - {name: dmd_lkp, description: dm+d descriptions.}
      - {name: icd9_lkp, description: ICD-9 descriptions.}
      - {name: icd10_lkp, description: ICD-10 descriptions.}
      - {name: icd9_icd10, description: The map from ICD-9 to ICD-10.}
      - {name: read_v2_icd10, description: The map from Read v2 to ICD-10.}
      - {name: read_ctv3_icd10, description: The map from CTV3 to ICD-10.}
      - {name: read_ctv3_read_v2, description: The map from CTV3 to Read v2.}
      - {name: coding_19, description: UK Biobank's coding of ICD-10.}
      - {name: coding_87, description: UK Biobank's coding of ICD-9.}
      - {name: coding_240, description: UK Biobank's coding of OPCS-4.}
      - {name: codings, description: All of UK Biobank's codings.}
      - {name: concept, description: OMOP's concepts.}
      - {name: concept_relationship, description: Links between concepts.}
      - {name: concept_ancestor, description: The hierarchy of concepts.}
      - {name: d_icd_diagnoses, description: MIMIC's diagnosis descriptions.}
      - {name: d_icd_procedures, description: MIMIC's procedure descriptions.}
      - {name: d_labitems, description: MIMIC's laboratory tests.}
      - {name: meds_codes, description: The code metadata of a MEDS data set.}
      - {name: aurum_medical, description: Aurum's medical dictionary.}
      - {name: aurum_product, description: Aurum's product dictionary.}
      - {name: gold_medical, description: GOLD's medical dictionary.}
      - {name: gold_product, description: GOLD's product dictionary.}
      - {name: descriptions, description: The user's own descriptions.}
      - {name: code_map, description: The user's own map.}
      - {name: drug_atc, description: The ATC codes of drug ingredients.}
      - {name: snomed_icd10, description: The map from SNOMED to ICD-10.}
