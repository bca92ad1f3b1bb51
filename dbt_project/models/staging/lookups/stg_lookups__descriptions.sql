{#- Each entry is a table, then SQL for its vocabulary, code, description and preference. -#}
{% set mimic_icd9 = "try_cast(icd_version as integer) = 9" %}
{% set label = "regexp_replace(meaning, '^[A-Z]?[0-9][0-9.]* ', '')" %}
{% set dictionaries = [
    ('descriptions', clean_vocabulary('vocabulary'), 'code', 'description', 0),
    ('read_v2_lkp', "'read2'", 'read_code', 'term_description', "if(term_code like '0%', 1, 2)"),
    ('read_v2_drugs_lkp', "'read2'", 'read_code', 'term_description', 1),
    ('read_ctv3_lkp', "'ctv3'", 'read_code', 'term_description', "if(description_type = 'P', 1, 2)"),
    ('bnf_lkp', "'bnf'", 'bnf_presentation_code', 'bnf_presentation', 1),
    ('bnf_lkp', "'bnf'", 'left(bnf_presentation_code, 6)', 'bnf_paragraph', 1),
    ('dmd_lkp', "'dmd'", 'concept_id', 'term', 1),
    ('drug_atc', "'atc'", 'atc_code', 'ingredient', 1),
    ('icd9_lkp', "'icd9'", 'icd9', 'description_icd9', 1),
    ('icd10_lkp', "'icd10'", 'alt_code', 'description', 5),
    ('coding_19', "'icd10'", 'coding', label, 6),
    ('coding_87', "'icd9'", 'coding', label, 2),
    ('coding_240', "'opcs4'", 'coding', label, 2),
    ('codings', "case coding when '19' then 'icd10' when '87' then 'icd9' when '240' then 'opcs4' end",
        'value', label, "if(coding = '19', 6, 2)"),
    ('d_icd_diagnoses', "if(" ~ mimic_icd9 ~ ", 'icd9', 'icd10cm')", 'icd_code', 'long_title', 1),
    ('d_icd_procedures', "if(" ~ mimic_icd9 ~ ", 'icd9proc', 'icd10pcs')", 'icd_code',
        'long_title', 1),
    ('d_labitems', "'mimic_item'", 'itemid', 'label', 1),
    ('aurum_medical', "'medcodeid'", 'medcodeid', 'term', 1),
    ('aurum_product', "'prodcodeid'", 'prodcodeid', 'coalesce(termfromemis, drugsubstancename)', 1),
    ('gold_medical', "'medcode'", 'medcode', 'term', 1),
    ('gold_product', "'prodcode'", 'prodcode', 'coalesce(productname, drugsubstance)', 1),
] %}

with terms as (
    select
        vocabulary,
        code,
        description,
        4 as preference
    from {{ source('reference', 'icd') }}
    {% for table, vocabulary, code, description, preference in dictionaries %}
        union all
        select
            {{ vocabulary }} as vocabulary,
            {{ code }} as code,
            {{ description }} as description,
            {{ preference }} as preference
        from {{ source('raw', table) }}
    {% endfor %}
)

-- A workbook's licence notices have a first cell and no description.
select
    vocabulary,
    {{ clean_code('vocabulary', 'code') }} as clean_code,
    description,
    preference
from terms
where code is not null and description is not null
union all
select
    vocabulary,
    clean_code,
    concept_name as description,
    if(vocabulary = 'icd10', 5, 3) as preference
from {{ ref('stg_lookups__concepts') }}
