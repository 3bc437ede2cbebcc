-- Whether an n-gram is a word with all the context that a model of this order sees.
create or replace macro lm_is_prediction(gram_length, first_word, model_order) as
case when first_word = {{ START }} then gram_length > 1 else gram_length = model_order end;
