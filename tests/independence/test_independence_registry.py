"""The registry of tests, and the resolution of the option `test`."""

import numpy as np
import pytest

from sepset import Covariance, Graph, InputError, independence_test, pc, simulate
from sepset.data.selection import ColumnSelection
from sepset.independence import factory
from sepset.independence.fisher_z import FisherZ
from sepset.independence.registry import TESTS, resolve_test
from sepset.io.tables.loader import load_dataset
from sepset.runtime.executor import Executor


class SpearmanFactory(factory.TestFactory):
    name = "spearman"

    def create(self, dataset, limits):
        ranks = dataset.standardized.argsort(axis=1).argsort(axis=1)
        test = FisherZ(dataset.names, np.corrcoef(ranks), dataset.row_count)
        test.name = self.name
        return test


def test_new_test_needs_one_factory_and_one_registry_entry(monkeypatch):
    monkeypatch.setitem(TESTS, "spearman", SpearmanFactory())
    result = pc(simulate("a -> c <- b", seed=1).data, test="spearman")
    assert result.test == "spearman"
    assert result.graph == Graph.parse("a -> c <- b")


@pytest.mark.parametrize("name", TESTS)
def test_factory_predicts_name_and_row_count_of_its_test(name):
    data = np.random.default_rng(0).integers(2, size=(200, 3))
    with Executor() as executor:
        dataset = load_dataset(data, ColumnSelection(), executor)
        resolved, _ = resolve_test(dataset, name, for_search=True)
        test = resolved.create(dataset)
    assert test.name == name
    assert test.row_count == resolved.count_rows(dataset)


@pytest.mark.parametrize("name", sorted(TESTS.keys() - {"fisher_z"}))
def test_covariance_input_raises_for_tests_that_need_rows(name):
    with pytest.raises(InputError, match="allows only the test 'fisher_z'"):
        independence_test(Covariance(np.eye(2), 100), "X1", "X2", test=name)


def test_oracle_needs_no_data():
    graph = Graph.parse("a -> b -> c")
    assert independence_test(None, "a", "c", "b", test=graph).p_value == 1
    assert independence_test(None, "a", "c", test=graph).p_value == 0


def test_user_function_raises_when_return_value_is_not_a_p_value():
    data = np.random.default_rng(8).normal(size=(20, 2))
    with pytest.raises(InputError, match="must return a p-value"):
        independence_test(data, "X1", "X2", test=lambda x, y, given: 7)
