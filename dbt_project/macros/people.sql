{# Other values are kept as given, so that matching on sex still holds. #}
{% macro clean_sex(sex) -%}
    case
        when lower({{ sex }}) in ('f', 'female', 'woman') then 'female'
        when lower({{ sex }}) in ('m', 'male', 'man') then 'male'
        else coalesce(lower({{ sex }}), 'unknown')
    end
{%- endmacro %}

{# A repeatable random number. Unlike hash(), md5 is the same in every DuckDB release. #}
{% macro seeded_draw(seed, key) -%}
    md5_number_lower({{ seed }} || ':' || {{ key }})
{%- endmacro %}
