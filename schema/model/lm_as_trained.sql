-- One row per probe, with every word that train lacks read as <unk>.
-- A probe is a prediction: its word is in the last w column, its context in those before, and NULL
-- stands before <s>.
create or replace macro lm_as_trained(probes) as table
with unseen as materialized (
    select word_id from lm_words anti join (from lm_counts_1 where train_count > 0) on w1 = word_id
)
select * replace (
    {% for w in words(1, order) %}
    case when {{ w }} in (from unseen) then {{ UNKNOWN }} else {{ w }} end as {{ w }}{{ ',' if not loop.last }}
    {% endfor %}
)
from query_table(probes);
