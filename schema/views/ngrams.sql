-- One row per n-gram of any stored order.
{% import "fragments.sql" as shared with context %}
create or replace view ngrams as
{% for n in orders %}
select
    {{ n }} as n,
    {{ shared.context_text(n) }} as context,
    text_w{{ n }}.word,
    {{ shared.counts() }}
from lm_ngrams_{{ n }}() as counts
{{ shared.spell('counts', words(1, n)) }}
{{- 'where count > 0' if n == 1 }}
{{ ';' if loop.last else 'union all' }}
{% endfor %}
