import json

import numpy as np

from benchmarks.jobs import lingam


def test_lingam_job_returns_causal_order_and_edges_as_column_indices():
    cause, noise = np.random.default_rng(0).uniform(-1, 1, (2, 1000))
    job = lingam.prepare_sepset(np.column_stack([cause + noise, cause]))
    output = json.loads(json.dumps(job.decode(job.call())))
    assert output == {"order": [1, 0], "edges": [[1, 0, "->"]]}
