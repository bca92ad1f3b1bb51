{# Schemas are part of the public interface, so they get no prefix. #}
{% macro generate_schema_name(custom_schema_name, node) -%}
    {{ custom_schema_name or target.schema }}
{%- endmacro %}

{# A staging model of the workspace's source format: people, records or periods. #}
{% macro staged(name) -%}
    {{ return(ref('stg_' ~ var('source_format', 'ukb') ~ '__' ~ name)) }}
{%- endmacro %}
