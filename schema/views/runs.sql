-- One row per experiment run.
-- name: The experiment's name
-- signature: A hash of the config, settings, source contents and lmstore version, to quote with a score
-- seed: The seed of the folds, the shares of train and the bootstrap
-- config: The experiment table, with its defaults filled in
-- settings: The store's settings
-- sources: The name, content hash and named split of every source used
-- versions: The versions of lmstore, Python and the libraries
create or replace view runs as
select run_id, name, signature, started_at, seconds, seed, config, settings, sources, versions
from lm_runs
order by run_id;
