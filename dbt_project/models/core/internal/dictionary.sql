-- A full set of OMOP vocabularies has millions of codes, of which an extract uses few.
select
    terms.vocabulary,
    terms.clean_code,
    first(terms.description order by terms.preference, terms.description) as description
from {{ ref('stg_lookups__descriptions') }} as terms
where
    terms.vocabulary in ('icd10', 'atc', 'bnf', 'read2')
    or exists (
        select 1
        from {{ ref('code_aliases') }} as aliases
        where terms.vocabulary = aliases.vocabulary and terms.clean_code = aliases.clean_code
    )
group by all
