"""Graph checking, effect estimation, simulation and graph comparison."""
