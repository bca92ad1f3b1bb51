{% macro years_between(earlier, later) -%}
    (({{ later }} - {{ earlier }}) / 365.25)
{%- endmacro %}

{% macro add_years(day, years) -%}
    ({{ day }} + round({{ years }} * 365.25)::integer)
{%- endmacro %}

{# Stands for "not known, so as early as need be" where a null would drop out of comparisons. #}
{% macro dawn() -%}
    date '0001-01-01'
{%- endmacro %}

{# A visit that straddles the index date is cut there, so that no code is backdated across it. #}
{% macro visit_date_in_study(record, index_date) -%}
    if(
        {{ record }}.event_date >= {{ index_date }},
        greatest({{ record }}.visit_date, {{ index_date }}),
        {{ record }}.visit_date
    )
{%- endmacro %}

{% macro birthday(birth_date, age) -%}
    ({{ birth_date }} + to_years({{ age }}))::date
{%- endmacro %}
