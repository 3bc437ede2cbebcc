-- A base-10 logarithm as text, with -99 for that of 0. Decimals print far faster than floats.
create or replace macro lm_arpa_number(number) as log10(greatest(number, 1e-99))::decimal(9, 7)::varchar;
