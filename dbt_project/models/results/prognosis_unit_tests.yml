unit_tests:
  - name: only_those_alive_and_observed_at_the_landmark_are_followed
    model: landmark_cases
    given:
      - {input: "source('settings', 'outcome_rules')", rows: [{study: s, landmark_years: 4}]}
      - input: source('results', 'early_clusters')
        format: sql
        rows: |
          select 's' as study, person_id, years_from_index, years_from_index::integer as cluster
          from unnest(['dies before', 'dies on the day', 'left', 'joins late', 'linked', 'unlinked', 'dies soon after'])
            as people (person_id), unnest([0, 4]) as times (years_from_index)
      - input: ref('members')
        format: csv
        rows: |
          study,person_id,person_key,index_date
          s,dies before,1,2000-01-01
          s,dies on the day,2,2000-01-01
          s,left,3,2000-01-01
          s,joins late,4,2000-01-01
          s,linked,5,2000-01-01
          s,unlinked,6,2000-01-01
          s,dies soon after,7,2000-01-01
      - input: ref('people')
        rows:
          - {person_key: 1, death_date: 2003-01-01}
          - {person_key: 2, death_date: 2004-01-01}
          - {person_key: 3}
          - {person_key: 4, entry_date: 2006-01-01}
          - {person_key: 5, death_date: 2015-01-01}
          - {person_key: 6, death_date: 2015-01-01}
          - {person_key: 7, death_date: 2010-01-20}
      - input: ref('coverage')
        format: sql
        rows: |
          select person_key, date '1990-01-01' as covered_from,
            coalesce([date '2003-01-01', date '2004-01-01', date '2002-01-01'][person_key], date '2010-01-01') as covered_to
          from range(1, 8) as people (person_key)
      - input: ref('observation_periods')
        rows:
          - {person_key: 1, observed_to: 2003-01-01}
          - {person_key: 2, observed_to: 2004-01-01}
          - {person_key: 3, source: gp, observed_to: 2002-01-01}
          - {person_key: 3, source: hospital, observed_to: 2020-01-01}
          - {person_key: 4, observed_to: 2010-01-01}
          - {person_key: 5, observed_to: 2010-01-01}
          - {person_key: 6, observed_to: 2010-01-01}
          - {person_key: 6, observed_from: 2013-01-01, observed_to: 2015-01-01}
          - {person_key: 7, observed_to: 2010-01-01}
      - input: ref('death_links')
        format: sql
        rows: |
          select person_key, person_key < 6 as is_linked, date '2020-01-01' as deaths_end
          from range(1, 8) as people (person_key)
    expect:
      format: csv
      rows: |
        person_id,cluster,start_date,vital_status_to
        joins late,4,2006-01-01,2020-01-01
        linked,4,2004-01-01,2015-01-01
        unlinked,4,2004-01-01,2010-01-01
        dies soon after,4,2004-01-01,2010-01-20

  - name: an_outcome_is_followed_from_entry_to_the_end_of_its_own_source
    model: follow_up
    given:
      - {input: "source('settings', 'censor_dates')", rows: [{deaths: null}]}
      - {input: "source('settings', 'outcome_codes')", rows: [{study: s, outcome: stroke}]}
      - input: ref('outcome_matches')
        format: csv
        rows: |
          study,outcome,code_id,source,is_in_listed_vocabulary
          s,stroke,1,hospital,true
          s,stroke,2,gp,false
      - input: ref('landmark_cases')
        format: csv
        rows: |
          study,person_id,person_key,landmark_date,start_date,death_date,vital_status_to
          s,on the landmark,1,2004-01-01,2004-01-01,,2022-01-01
          s,before entry,2,2004-01-01,2006-01-01,,2022-01-01
          s,undated,3,2004-01-01,2004-01-01,,2022-01-01
          s,in hospital later,4,2004-01-01,2006-01-01,,2022-01-01
          s,dies first,5,2004-01-01,2004-01-01,2012-01-01,2012-01-01
          s,dies after the end,6,2004-01-01,2004-01-01,2021-01-01,2021-01-01
          s,fatal,7,2004-01-01,2004-01-01,2012-01-01,2012-01-01
      - input: ref('observation_periods')
        format: sql
        rows: |
          select person_key, source, null::date as observed_from,
            case when source = 'gp' then date '2010-01-01' when person_key in (5, 7) then date '2012-01-01'
              else date '2020-01-01' end as observed_to
          from range(1, 8) as people (person_key), unnest(['gp', 'hospital']) as sources (source)
      - input: ref('screened_records')
        rows:
          - {person_key: 1, code_id: 2, event_date: 2004-01-01}
          - {person_key: 1, code_id: 1, event_date: 2008-01-01}
          - {person_key: 2, code_id: 1, event_date: 2005-01-01}
          - {person_key: 3, code_id: 2, set_aside_for: no date}
          - {person_key: 4, code_id: 1, event_date: 2018-01-01}
          - {person_key: 7, code_id: 1, event_date: 2012-01-01}
    expect:
      format: csv
      rows: |
        person_id,outcome,start_date,end_date,status
        in hospital later,stroke,2006-01-01,2018-01-01,event
        dies first,stroke,2004-01-01,2012-01-01,death
        dies after the end,stroke,2004-01-01,2020-01-01,censored
        fatal,stroke,2004-01-01,2012-01-01,event
        on the landmark,death,2004-01-01,2022-01-01,censored
        before entry,death,2006-01-01,2022-01-01,censored
        undated,death,2004-01-01,2022-01-01,censored
        in hospital later,death,2006-01-01,2022-01-01,censored
        dies first,death,2004-01-01,2012-01-01,event
        dies after the end,death,2004-01-01,2021-01-01,event
        fatal,death,2004-01-01,2012-01-01,event

  - name: foretelling_counts_held_out_cases_with_later_records
    model: foretelling
    given:
      - input: source('results', 'early_clusters')
        format: csv
        rows: |
          study,person_id,years_from_index,cluster,confidence,is_held_out
          s,1,2,0,0.5,true
          s,2,2,0,0.5,true
          s,3,2,1,1,true
          s,4,2,1,1,true
          s,5,2,1,1,false
          s,6,2,1,1,true
          s,1,3,0,1,true
      - input: source('results', 'clusters')
        format: sql
        rows: select 's' as study, n::varchar as person_id, (n > 3)::integer as cluster from range(1, 7) as people (n)
      - input: ref('members')
        format: sql
        rows: select 's' as study, n::varchar as person_id, n as person_key, date '2000-01-01' as index_date from range(1, 7) as people (n)
      - input: ref('coverage')
        format: sql
        rows: select n as person_key, if(n = 6, date '2001-01-01', date '2010-01-01') as covered_to from range(1, 7) as people (n)
    expect:
      rows:
        - {years_from_index: 2, people: 4, accuracy: 0.75, baseline_accuracy: 0.75, kappa: 0.5, mean_confidence: 0.75}
