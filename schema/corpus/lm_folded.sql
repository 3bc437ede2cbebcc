-- A word without its case. In Turkish and its kin the small I has no dot, and Greek has two sigmas.
create or replace macro lm_folded(word) as
replace(lower(case
    when (select value in ('tr', 'az', 'crh', 'gag', 'tur', 'aze') from lm_settings where name = 'language')
    then replace(word, 'I', 'ı')
    else word
end), 'ς', 'σ');
