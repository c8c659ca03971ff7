import numpy as np
import pytest

from benchmarks.networks import build_graph, read_network, sample_network


@pytest.mark.parametrize(
    ("file_name", "node_count", "edge_count"),
    [
        ("asia.bif.gz", 8, 8),
        ("child.bif.gz", 20, 25),
        ("insurance.bif.gz", 27, 52),
        ("alarm.bif.gz", 37, 46),
        ("andes.bif.gz", 223, 338),
        ("munin.bif.gz", 1041, 1397),
        ("ecoli70.json", 46, 70),
        ("magic-niab.json", 44, 66),
    ],
)
def test_network_has_published_node_and_edge_counts(
    data_directory, file_name, node_count, edge_count
):
    network = read_network(data_directory / "networks" / file_name)
    assert len(build_graph(network).edges) == edge_count
    assert sample_network(network, 20, np.random.default_rng(0)).shape == (20, node_count)


def sample_columns(path):
    network = read_network(path)
    data = sample_network(network, 100_000, np.random.default_rng(0))
    return dict(zip(network, data.T, strict=True))


def test_discrete_sample_matches_conditional_probability_table(data_directory):
    data = sample_columns(data_directory / "networks/alarm.bif.gz")
    codes = data["LVEDVOLUME"][(data["HYPOVOLEMIA"] == 0) & (data["LVFAILURE"] == 1)]
    assert np.bincount(codes) / len(codes) == pytest.approx([0.01, 0.09, 0.90], abs=0.01)


def test_gaussian_sample_matches_coefficients_and_noise_variance(data_directory):
    data = sample_columns(data_directory / "networks/ecoli70.json")
    residuals = data["yheI"] - (-0.2137 - 0.9633 * data["atpD"] + 0.3382 * data["yedE"])
    assert residuals.mean() == pytest.approx(0, abs=0.005)
    assert residuals.var() == pytest.approx(0.1406, abs=0.005)
