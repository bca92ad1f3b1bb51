{#
Nobody reads the database while it is built, so a model is replaced in one statement. dbt's own way,
by a draft and a backup, takes ten, which for most models is longer than the query.
#}
{% macro replace_as(kind) -%}
    {%- set existing = load_cached_relation(this) -%}
    {%- set target = this.incorporate(type=kind) -%}
    {%- if existing is not none and existing.type != kind -%}
        {%- do adapter.drop_relation(existing) -%}
    {%- endif -%}
    {%- call statement('main', auto_begin=false) -%}
        create or replace {{ kind }} {{ target }} as (
            {{ compiled_code }}
        )
    {%- endcall -%}
    {{ return({'relations': [target]}) }}
{%- endmacro %}

{% materialization replaced_table, adapter='duckdb' %}
    {{ return(replace_as('table')) }}
{% endmaterialization %}

{% materialization replaced_view, adapter='duckdb' %}
    {{ return(replace_as('view')) }}
{% endmaterialization %}
