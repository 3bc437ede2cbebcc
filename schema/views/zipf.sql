-- One row per split and word, by falling frequency.
-- rank: 1 for the commonest word; ties are broken by word
-- relative_frequency: count / tokens in the split
-- cumulative_frequency: Share of the split's tokens that the words up to this rank cover
create or replace view zipf as
from lm_zipf();
