-- One row per n-gram of a model in back-off form, in the same order: its line of an ARPA file.
create or replace macro lm_arpa_lines(model_rows, model_order) as table
select
    length,
    concat(
        lm_arpa_number(probability),
        chr(9),
        {% for n in orders %}
        {{ 'words[w1 + 1]' if n == 1 else "case when length >= %d then ' ' end, words[w%d + 1]" % (n, n) }},
        {% endfor %}
        case when length < model_order and backoff is not null then chr(9) || lm_arpa_number(backoff) end,
        chr(10)
    ) as line
from query_table(model_rows), (select list(word order by word_id) as words from lm_words)
where length > 0;
