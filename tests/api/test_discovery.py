import pytest

from sepset import Graph, InputError, discover, simulate


@pytest.fixture(scope="module")
def data():
    return simulate("a -> b", noise="uniform", seed=0).data


@pytest.mark.parametrize("options", [{"alpha": None}, {"test": None}, {"score": "linear"}])
def test_default_search_runs_unless_a_test_option_has_a_value(data, options):
    result = discover(data, **options)
    assert result.method == "discover"
    assert result.graph == Graph.parse("a -> b")


def test_alpha_selects_pc(data):
    assert discover(data, alpha=0.01).method == "pc"


def test_unknown_option_raises(data):
    with pytest.raises(InputError, match="no option 'depth'"):
        discover(data, depth=2)
