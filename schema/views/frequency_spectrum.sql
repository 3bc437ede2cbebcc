-- One row per split and frequency.
-- count: A frequency
-- types: How many different words have it
create or replace view frequency_spectrum as
from lm_frequency_spectrum();
