select
    source,
    vocabulary,
    kind,
    count(distinct clean_code) as n_codes,
    sum(n_rows)::bigint as n_records,
    sum(if(description is null, 0, n_rows)) / n_records as described_share,
    sum(if(is_mapped, n_rows, 0)) / n_records as mapped_share
from {{ ref('code_counts') }}
group by source, vocabulary, kind
order by source asc, n_records desc, vocabulary asc, kind asc
