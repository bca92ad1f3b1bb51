{% macro clean_vocabulary(vocabulary) -%}
    {%- set spellings = {
        'icd10': [], 'icd10cm': [], 'icd9': ['icd9cm'], 'read2': ['readv2', 'read'],
        'ctv3': ['read3', 'readv3', 'readctv3'], 'snomed': ['snomedct'], 'opcs4': ['opcs'],
        'dmd': [],
    } -%}
    case regexp_replace(lower({{ vocabulary }}), '[^a-z0-9]', '', 'g')
        {%- for name, others in spellings.items() %}
            {%- for spelling in [name] + others %} when '{{ spelling }}' then '{{ name }}'{% endfor %}
        {%- endfor %}
        else lower({{ vocabulary }})
    end
{%- endmacro %}

{# The vocabularies whose codes have optional dots, and whose children share their prefix. #}
{% macro dotted_vocabularies() -%}
    ('icd10', 'icd10cm', 'icd9', 'icd9proc', 'opcs3', 'opcs4', 'atc', 'bnf')
{%- endmacro %}

{# One spelling per code. Read codes keep their letter case, which is significant. #}
{% macro clean_code(vocabulary, code) -%}
    case
        when {{ vocabulary }} in {{ dotted_vocabularies() }}
            then upper(replace(split_part({{ code }}, ' ', 1), '.', ''))
        when {{ vocabulary }} in ('read2', 'ctv3') then rpad(left({{ code }}, 5), 5, '.')
        when {{ vocabulary }} in ('ingredient', 'drug_name') then lower({{ code }})
        else {{ code }}
    end
{%- endmacro %}

{# Lower-case words between single spaces, with one at each end, for whole-word matching. #}
{% macro spaced_words(text) -%}
    regexp_replace(' ' || lower({{ text }}) || ' ', '[^a-z0-9]+', ' ', 'g')
{%- endmacro %}

{# What ICD-10 codes that are alternatives all say: one code, their category, or null. #}
{% macro common_icd10(code) -%}
    case
        when min({{ code }}) = max({{ code }}) then min({{ code }})
        when left(min({{ code }}), 3) = left(max({{ code }}), 3) then left(min({{ code }}), 3)
    end
{%- endmacro %}
