unit_tests:
  - name: near_duplicates_give_way_to_the_strongest
    model: top_markers
    given:
      - {input: "source('settings', 'marker_rules')", rows: [{study: s, top_markers: 2}]}
      - input: ref('correlations')
        format: csv
        rows: |
          study,marker_type,vocabulary,marker,description,l2_norm
          s,condition,icd10,I480,Atrial fibrillation,0.5
          s,condition,icd10,I481,Persistent AF,0.4
          s,condition,read2,G573.,Atrial fibrillation and flutter,0.3
          s,condition,icd10,I50,Heart failure,0.2
          s,condition,icd10,J45,Asthma,0.1
    expect:
      rows: [{rank: 1, marker: I480}, {rank: 2, marker: I50}]

  - name: prevalence_counts_only_people_under_observation
    model: theme_prevalence
    given:
      - {input: "ref('top_markers')", rows: []}
      - input: ref('study_markers')
        rows: [{study: s, marker_id: 1, marker_type: condition, theme: Heart}]
      - input: source('results', 'clusters')
        rows: [{study: s, person_id: a, cluster: 0}, {study: s, person_id: b, cluster: 0}]
      - input: ref('case_markers')
        rows: [{study: s, person_key: 1, marker_id: 1, event_date: 2002-01-01}]
      - input: ref('time_points')
        format: csv
        rows: |
          study,person_id,person_key,years_from_index,point_date,is_observed
          s,a,1,0,2000-01-01,true
          s,a,1,5,2005-01-01,true
          s,a,1,10,2010-01-01,false
          s,b,2,0,2000-01-01,true
          s,b,2,5,2005-01-01,true
          s,b,2,10,2010-01-01,true
    expect:
      format: csv
      rows: |
        years_from_index,people_at_risk,prevalence
        0,2,0
        5,2,0.5
        10,1,0

  - name: overlap_is_of_the_smaller_cluster_and_jaccard_of_both
    model: sweep_similarity
    given:
      - input: source('fitted', 'sweep_clusters')
        format: csv
        rows: |
          study,n_neighbors,min_dist,person_id,cluster
          s,15,0.1,a,0
          s,15,0.1,b,0
          s,30,0.1,a,0
    expect:
      format: csv
      rows: |
        n_neighbors,other_n_neighbors,overlap,jaccard
        15,15,1,1
        15,30,1,0.5
        30,15,1,0.5
        30,30,1,1

  - name: automatic_themes_serve_only_a_study_without_its_own
    model: study_markers
    given:
      - {input: "source('settings', 'marker_rules')", rows: [{study: own}, {study: none}]}
      - input: source('settings', 'theme_codes')
        rows: [{study: own, label: Heart, vocabulary: icd10, code: I50, with_children: true}]
      - input: source('results', 'themes')
        rows:
          - {study: own, theme: Lungs, condition_name: icd10 J45}
          - {study: none, theme: Lungs, condition_name: icd10 J45}
      - input: ref('code_markers')
        rows: [{vocabulary: icd10, marker: I50}, {vocabulary: icd10, marker: J45}]
    expect:
      rows:
        - {study: own, marker: I50, theme: Heart}
        - {study: own, marker: J45, theme: null}
        - {study: none, marker: I50, theme: null}
        - {study: none, marker: J45, theme: Lungs}

  - name: a_marker_is_withheld_only_if_all_its_codes_are
    model: marker_uses
    given:
      - input: source('settings', 'course_rules')
        rows:
          - {study: plain, cluster_on_complications: false}
          - {study: wide, cluster_on_complications: true}
      - {input: "source('settings', 'text_rules')", format: sql, rows: "select ['diagnosis'] as kinds"}
      - {input: "ref('leaks')", rows: [{study: plain, code_id: 4, is_withheld: true}]}
      - input: ref('code_roles')
        format: csv
        rows: |
          study,code_id,role
          plain,1,implies
          wide,1,implies
          plain,2,gives_away
      - input: ref('conditions')
        format: csv
        rows: |
          code_id,condition_id
          1,0
          2,1
          3,1
          4,2
      - input: ref('code_markers')
        format: csv
        rows: |
          code_id,marker_type,marker
          1,condition,complication
          2,condition,mixed
          3,condition,mixed
          4,condition,leak
          5,drug,statin
          ,measurement,bmi_30
    expect:
      format: csv
      rows: |
        study,marker,is_withheld
        plain,complication,true
        plain,mixed,false
        plain,leak,true
        plain,statin,true
        plain,bmi_30,true
        wide,complication,false
        wide,mixed,false
        wide,leak,false
        wide,statin,true
        wide,bmi_30,true

  - name: everyone_who_leaves_a_stage_goes_somewhere
    model: stage_flows
    given:
      - input: source('results', 'clusters')
        format: sql
        rows: select 's' as study, unnest(['moves', 'dies', 'leaves', 'joins']) as person_id, 0 as cluster
      - input: ref('people')
        format: csv
        rows: |
          person_key,death_date
          1,
          2,2003-01-01
          3,2008-01-01
          4,
      - input: ref('time_points')
        format: sql
        rows: |
          select 's' as study, person_id, person_key, years_from_index,
              make_date(2000 + years_from_index, 1, 1) as point_date
          from (values ('moves', 1), ('dies', 2), ('leaves', 3), ('joins', 4)) p(person_id, person_key),
              (values (0), (5)) t(years_from_index)
      - input: source('results', 'person_stages')
        format: csv
        rows: |
          study,person_id,years_from_index,stage
          s,moves,0,0
          s,moves,5,1
          s,dies,0,0
          s,leaves,0,1
          s,joins,5,0
    expect:
      format: csv
      rows: |
        from_stage,to_stage,destination,people,share
        0,1,stage,1,0.5
        0,,death,1,0.5
        1,,end of observation,1,1
        ,0,stage,1,1
