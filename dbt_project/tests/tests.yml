data_tests:
  - name: data_quality_counts_add_up
    description: The rows counted for a file do not add up to the rows read from it.
  - name: some_records_are_usable
    description: >-
      Every record was refused. Check that the records' ids are those in the file of people, and
      that source is gp, hospital, prescription or lab.
  - name: matched_pairs_agree
    description: A control differs from its case in sex, birth year or index date.
  - name: text_holds_no_disease_code
    description: A code that gives the disease away is in the text of a study.
  - name: people_keep_to_one_fold
    description: A person's sequences are in more than one fold.
