select
    source,
    vocabulary,
    min(code) as code,
    min(description) as description,
    kind,
    sum(n_rows)::bigint as n_records
from {{ ref('code_counts') }}
where kind in ('diagnosis', 'drug', 'unknown') and not is_mapped
group by source, vocabulary, clean_code, kind
qualify
    row_number() over (
        partition by source order by n_records desc, vocabulary asc, clean_code asc, kind asc
    ) <= 500
order by source asc, n_records desc, vocabulary asc, clean_code asc
