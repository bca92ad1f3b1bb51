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
