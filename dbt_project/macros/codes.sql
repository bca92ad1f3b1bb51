{% macro clean_vocabulary(vocabulary) -%}
    case
        when regexp_replace(lower({{ vocabulary }}), '[^a-z0-9]', '', 'g') in (
            'icd10', 'icd10cm', 'icd9', 'read2', 'ctv3', 'snomed', 'opcs4', 'atc', 'bnf'
        ) then regexp_replace(lower({{ vocabulary }}), '[^a-z0-9]', '', 'g')
        else lower({{ vocabulary }})
    end
{%- endmacro %}

{# One spelling per code. Read codes keep their letter case, which is significant. #}
{% macro clean_code(vocabulary, code) -%}
    case
        when {{ vocabulary }} in ('icd10', 'icd10cm', 'icd9', 'opcs4', 'atc', 'bnf')
            then upper(replace(split_part({{ code }}, ' ', 1), '.', ''))
        when {{ vocabulary }} in ('read2', 'ctv3') then rpad(left({{ code }}, 5), 5, '.')
        else {{ code }}
    end
{%- endmacro %}

{# Lower-case words between single spaces, with one at each end, for whole-word matching. #}
{% macro spaced_words(text) -%}
    regexp_replace(' ' || lower({{ text }}) || ' ', '[^a-z0-9]+', ' ', 'g')
{%- endmacro %}

{#
    A code list with each entry as a glob pattern over clean codes. Only vocabularies whose
    children share their parent's prefix get wildcards; CTV3 and SNOMED are not among them.
#}
{% macro code_patterns(code_list) -%}
    (
        with spelled as (
            select * replace ({{ clean_vocabulary('vocabulary') }} as vocabulary)
            from {{ code_list }}
        ),

        cleaned as (
            select * replace ({{ clean_code('vocabulary', 'code') }} as code) from spelled
        )

        select
            study,
            label,
            vocabulary,
            length(rtrim(code, '.')) as specificity,
            case
                when vocabulary = 'description' then '*' || lower(code) || '*'
                when vocabulary in ('icd10', 'icd10cm', 'icd9', 'opcs4', 'atc', 'bnf', 'read2')
                    then if(with_children, rtrim(code, '.') || '*', code)
                else regexp_replace(code, '[*?\[\\]', '\\\0', 'g')
            end as pattern
        from cleaned
    )
{%- endmacro %}
