{% test holds(model, rule) %}
    select 1 as broken
    from {{ model }}
    where ({{ rule }}) is not true
{% endtest %}
