"""The names that other libraries use for this library's options."""

import difflib
from collections.abc import Collection

from sepset.runtime.errors import InputError
from sepset.runtime.formatting import format_names

_FOREIGN_NAMES = {
    "seed": "random_state random_seed rng",
    "threads": "n_jobs njobs jobs n_threads num_threads nthreads num_cores numcores cores workers",
    "alpha": "significance_level sig_level significance pc_alpha",
    "family_level": "alpha significance_level",
    "test": "indep_test indeptest ci_test cond_ind_test independence_test independence_test_method",
    "max_depth": "depth max_cond_vars max_k m_max max_sx max_conds_dim",
    "knowledge": "background_knowledge prior_knowledge priori_knowledge expert_knowledge blacklist "
    "whitelist black_list white_list forbidden required tiers roots",
    "method": "algorithm algo",
    "score": "score_func scoring_method scoring",
    "bootstrap": "n_bootstrap n_bootstraps n_boot n_sampling boot_samples",
    "columns": "usecols features variables",
    "exclude": "drop ignore",
    "types": "dtype dtypes data_type var_types categorical",
    "missing_values": "na_values na_strings null_values missing_flag",
    "encoding": "charset fileencoding",
    "rows": "n n_samples samples sample_size size",
    "variables": "n_nodes nodes n_features n_variables",
    "confidence": "confidence_level conf_level",
    "max_lag": "tau_max lags maxlag",
    "min_probability": "threshold",
}


def find_equivalent_option(name: str, valid_names: Collection[str]) -> str | None:
    """Return the one of `valid_names` that `name` means in another library, or misspells."""
    key = name.lower().replace(".", "_")
    for option, foreign_names in _FOREIGN_NAMES.items():
        if option in valid_names and key in foreign_names.split():
            return option
    return next(iter(difflib.get_close_matches(key, valid_names, n=1, cutoff=0.75)), None)


def make_unknown_option_error(owner: str, name: str, valid_names: Collection[str]) -> InputError:
    """Return the error for the option `name`, which the function or method `owner` lacks."""
    if equivalent := find_equivalent_option(name, valid_names):
        return InputError(f"{owner} has no option {name!r}. Use {equivalent!r}.")
    listed = format_names(valid_names, max_count=len(valid_names))
    return InputError(f"{owner} has no option {name!r}. Its options are {listed}.")
