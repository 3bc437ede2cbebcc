-- One row per probe, with every word that train lacks read as <unk>.
-- A probe is a prediction: its word is in the last w column, its context in those before, and NULL
-- stands before <s>.
create or replace macro lm_as_trained(probes) as table
with unseen as materialized (select w1 from lm_counts_1 where train_count = 0)
select * replace (
    {% for w in words(1, order) %}
    if({{ w }} in (from unseen), {{ UNKNOWN }}, {{ w }}) as {{ w }}{{ ',' if not loop.last }}
    {% endfor %}
)
from query_table(probes);
