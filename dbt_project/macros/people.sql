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

{# The middle of the month, or of the year, stands for whatever is withheld. #}
{% macro birth_date(year, month='null', day='null') -%}
    case
        when try_cast({{ year }} as integer) between 1800 and 2300 then coalesce(
            try(make_date({{ year }}::integer, {{ month }}::integer, {{ day }}::integer)),
            try(make_date({{ year }}::integer, {{ month }}::integer, 15)),
            make_date({{ year }}::integer, 7, 1)
        )
    end
{%- endmacro %}
