-- Dunning's G² for a 2 x 2 table, given one cell, its row and column totals, and the grand total.
create or replace macro lm_log_likelihood(cell, row_total, column_total, total) as
greatest(
    0,
    lm_log_ratio_term(cell, row_total * column_total / total)
    + lm_log_ratio_term(row_total - cell, row_total * (total - column_total) / total)
    + lm_log_ratio_term(column_total - cell, (total - row_total) * column_total / total)
    + lm_log_ratio_term(
        total - row_total - column_total + cell, (total - row_total) * (total - column_total) / total
    )
);
