unit_tests:
  - name: records_under_a_week_apart_share_a_visit
    model: visits
    given:
      - {input: "source('settings', 'visit_rules')", rows: [{gap_days: 7, max_days: 90}]}
      - &two_people
        input: ref('people')
        rows: [{person_key: 1, person_id: a}, {person_key: 2, person_id: b}]
      - input: ref('records')
        format: csv
        rows: |
          person_key,event_date
          1,2010-01-01
          1,2010-01-07
          1,2010-01-13
          1,2010-01-20
          2,2010-01-21
    expect:
      format: csv
      rows: |
        person_id,visit_date,last_date
        a,2010-01-01,2010-01-13
        a,2010-01-20,2010-01-20
        b,2010-01-21,2010-01-21

  - name: a_long_chain_is_cut
    model: visits
    given:
      - {input: "source('settings', 'visit_rules')", rows: [{gap_days: 7, max_days: 10}]}
      - *two_people
      - input: ref('records')
        format: csv
        rows: |
          person_key,event_date
          1,2010-01-01
          1,2010-01-06
          1,2010-01-11
          1,2010-01-16
    expect:
      rows: [{visit_date: 2010-01-01}, {visit_date: 2010-01-11}]

  - name: placeholder_dates_are_estimated_or_set_aside
    model: screened_records
    given:
      - {input: "ref('people')", rows: [{person_key: 1, person_id: a, birth_date: 1950-06-15}]}
      - input: ref('source_codes')
        format: sql
        rows: >
          select 1 as code_id, 'gp' as source, 'read2' as given_vocabulary, 'C10F.' as code,
          '' as given_description
      - input: ref('stg_ukb__records')
        format: sql
        rows: >
          select *, 'f' as file, 'gp' as source, 'read2' as vocabulary, 'C10F.' as code,
          '' as description, null as unreadable_date
          from (values ('a', date '1902-02-02'), ('a', '1903-03-03'), ('a', '2037-07-07'),
          ('a', null), ('a', '1949-12-31'), ('stranger', '2000-01-01')) as t (person_id, event_date)
    expect:
      format: csv
      rows: |
        event_date,set_aside_for
        1950-06-15,
        1950-12-14,
        2037-07-07,placeholder date
        ,no date
        1949-12-31,dated before birth
        2000-01-01,unknown person

  - name: fillers_fall_back_and_ingredients_match_whole_words
    model: code_targets
    given:
      - input: ref('source_codes')
        format: csv
        rows: |
          code_id,source,vocabulary,clean_code,given_description
          1,hospital,icd10,M45X9,
          2,hospital,icd9,M45,
          3,prescription,bnf,0106,Lactose powder
          4,prescription,bnf,0601,Actos 30mg tablets
      - input: ref('stg_lookups__descriptions')
        rows: [{vocabulary: icd10, clean_code: M45, description: Ankylosing spondylitis}]
      - {input: "ref('stg_lookups__icd10_map')", rows: []}
      - {input: "source('raw', 'drug_atc')", rows: [{ingredient: actos, atc_code: A10BG03}]}
    expect:
      rows: [{code_id: 1, target_code: M45}, {code_id: 4, target_code: A10BG03}]

  - name: short_breaks_are_bridged_and_death_ends_observation
    model: observation_periods
    given:
      - {input: "ref('people')", rows: [{person_key: 1, person_id: a, death_date: 2012-01-01}]}
      - {input: "ref('records')", rows: [{event_date: 2020-01-01}]}
      - input: ref('stg_ukb__periods')
        format: csv
        rows: |
          person_id,source,observed_from,observed_to
          a,gp,1990-01-01,1995-01-01
          a,gp,1995-01-20,2000-01-01
          a,gp,2003-01-01,
    expect:
      rows:
        - {observed_from: 1990-01-01, observed_to: 2000-01-01}
        - {observed_from: 2003-01-01, observed_to: 2012-01-01}

  - name: coverage_needs_every_source
    model: coverage
    given:
      - input: ref('observation_periods')
        format: csv
        rows: |
          person_key,source,observed_from,observed_to
          1,gp,1990-01-01,2000-01-01
          1,gp,2003-01-01,2016-06-14
          1,hospital,,2022-10-31
    expect:
      rows:
        - {covered_from: 1990-01-01, covered_to: 2000-01-01}
        - {covered_from: 2003-01-01, covered_to: 2016-06-14}

  - name: a_code_counts_once_in_a_visit
    model: history_terms
    given:
      - input: ref('dated_terms')
        format: csv
        rows: |
          person_key,visit_date,event_date,code_id,same_code_id
          1,2010-01-01,2010-01-01,5,5
          1,2010-01-01,2010-01-03,6,5
          1,2011-01-01,2011-01-01,5,5
    expect:
      rows: [{visit_date: 2010-01-01, code_id: 5}, {visit_date: 2011-01-01, code_id: 5}]
