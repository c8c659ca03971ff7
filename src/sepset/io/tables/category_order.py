"""The order in which a data frame declares the categories of a column."""

from collections.abc import Mapping
from typing import Any

from sepset.data.raw_columns import Data


def get_category_order(data: Data, name: str) -> list[str]:
    """Return the categories of a pandas Categorical or a Polars Enum, or else an empty list.

    A search does not depend on the order of unordered categories, so the readers sort the labels.
    Only the reference level of a contrast does.
    """
    if isinstance(data, Mapping) or (hasattr(data, "iloc") and data.ndim == 2):
        dtypes = {str(key): getattr(cells, "dtype", None) for key, cells in data.items()}
    else:
        dtypes = data.collect_schema() if hasattr(data, "collect_schema") else {}
    categories: Any = getattr(dtypes.get(name), "categories", None)
    if not hasattr(categories, "to_list"):  # a Polars Categorical has no order of its own
        return []
    return [str(category) for category in categories.to_list()]
