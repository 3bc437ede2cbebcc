-- One row: maximum-likelihood fits to a split's rank-frequency curve of Zipf-Mandelbrot,
-- f = P / (r + rho)^B, and of plain Zipf, where rho = 0. f is a relative frequency, normalised over the
-- observed ranks. `ks` is the largest gap between the observed and the fitted cumulative frequencies.
create or replace macro fit_zipf(in_split := 'all') as table
with recursive
-- The first 500 ranks are exact. Later ones share bins 0.4% wide, which moves no figure by 1e-5.
bins as materialized (
    select avg(rank) as rank, count(*) as ranks, sum(relative_frequency) as share
    from lm_zipf()
    where split = in_split
    group by case when rank <= 500 then -rank else floor(250 * ln(rank)) end
),
extent as materialized (select sum(ranks)::double as last_rank from bins),
-- A pattern search: go to the best point of a 3 x 3 grid, and shrink the grid when that is its centre.
-- It moves ln(1 + rho) and ln(f(first) / f(last)), along which the likelihood has no narrow ridge.
search(has_rho, turn, shift, fall, step) as (
    select has_rho, 0, 0.0::double, 0.0::double, 2.0::double from unnest([true, false]) as laws(has_rho)
    union all
    select has_rho, turn + 1, best.new_shift, best.new_fall,
        case when best.is_centre then step / 3 else step end
    from (
        select has_rho, turn, step,
            arg_max(struct_pack(new_shift, new_fall, is_centre), (likelihood, is_centre)) as best
        from (
            select has_rho, turn, step, new_shift, new_fall, is_centre,
                round(sum(share * log_weight) - ln(sum(ranks * exp(log_weight))), 12) as likelihood
            from (
                select *, -new_fall * ln(1 + (rank - 1) / exp(new_shift))
                    / ln(1 + (last_rank - 1) / exp(new_shift)) as log_weight
                from (
                    select has_rho, turn, step, last_rank,
                        shift + i * step as new_shift, fall + j * step as new_fall,
                        i = 0 and j = 0 as is_centre
                    from search, extent, range(-1, 2) as across(i), range(-1, 2) as along(j)
                    where step > 1e-6 and turn < 300 and last_rank > 1 and (has_rho or i = 0)
                        and new_fall >= 0 and new_shift between -6 and ln(last_rank)
                ), bins
            )
            group by has_rho, turn, step, new_shift, new_fall, is_centre
        )
        group by has_rho, turn, step
    )
),
laws as (
    select has_rho, exp(arg_max(shift, turn)) - 1 as rho,
        case when last_rank > 1 then arg_max(fall, turn) / ln((last_rank + rho) / (1 + rho)) else 0 end
            as exponent
    from search, extent
    group by has_rho, last_rank
),
curves as (
    select has_rho, rho, exponent, ranks * ((1 + rho) / (rank + rho)) ** exponent as weight,
        sum(weight) over (partition by has_rho) as total,
        sum(share) over rising - sum(weight) over rising / total as gap
    from laws, bins
    window rising as (partition by has_rho order by rank)
),
fits as (
    select has_rho, rho, exponent, (1 + rho) ** exponent / any_value(total) as scale, max(abs(gap)) as ks
    from curves
    group by has_rho, rho, exponent
)
select
    mandelbrot.scale as "P", mandelbrot.rho, mandelbrot.exponent as "B", mandelbrot.ks,
    plain.scale as "zipf_P", plain.exponent as "zipf_B", plain.ks as zipf_ks
from fits as mandelbrot, fits as plain
where mandelbrot.has_rho and not plain.has_rho;
