import pytest

import sepset
from sepset import InputError

DATA = sepset.simulate("a -> b", noise="uniform", rows=100, seed=0).data


def test_method_names_ignore_case():
    result = sepset.discover(DATA, method="PC", test="Fisher-Z")
    assert (result.method, result.test) == ("pc", "fisher_z")
    assert sepset.direction(DATA, method="LiNGAM").method == "lingam"


@pytest.mark.parametrize(
    ("function", "arguments", "option", "expected"),
    [
        (sepset.discover, [DATA], "random_state", "Use 'seed'"),
        (sepset.lingam, [DATA], "n_jobs", "Use 'threads'"),
        (sepset.pc, [DATA], "indep_test", "Use 'test'"),
        (sepset.pc, [DATA], "bootstap", "Use 'bootstrap'"),
        (sepset.simulate, [], "n_samples", "Use 'rows'"),
        (sepset.check, [DATA, "a -> b"], "alpha", "Use 'family_level'"),
        (sepset.direction, [DATA], "color", "Its options are"),
    ],
)
def test_unknown_option_names_its_equivalent(function, arguments, option, expected):
    with pytest.raises(InputError, match=f"has no option '{option}'. {expected}"):
        function(*arguments, **{option: 1})
