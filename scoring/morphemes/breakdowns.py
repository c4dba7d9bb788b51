"""Scores by gold's category, and the histogram of distances."""

import numpy as np

from scoring.files import Source
from scoring.report import Chart
from scoring.text.ranges import Array, ByteRanges
from scoring.text.splitting import normalize_spacing

MAX_CATEGORIES = 1000
MAX_DISTANCE = 10


class Categories:
    """Gold's third column."""

    def __init__(self, source: Source, fields: ByteRanges) -> None:
        self.fields = fields
        row_names = list(map(normalize_spacing, fields.to_list()))
        self._names = sorted(set(row_names))
        if len(self._names) > MAX_CATEGORIES:
            raise source.refuse(f"has more than the limit of {MAX_CATEGORIES:,} categories. Remove the third column.")
        indices = {name: index for index, name in enumerate(self._names)}
        self._name_indices = np.array([indices[name] for name in row_names], np.int16)

    def build_masks(self) -> dict[str, Array]:
        return {name: self._name_indices == index for index, name in enumerate(self._names) if name}


def build_distance_chart(distances: Array) -> Chart:
    item_counts = np.bincount(distances.clip(max=MAX_DISTANCE)).tolist()
    bars = []
    for distance, item_count in enumerate(item_counts):
        label = f"{distance}+" if distance == MAX_DISTANCE else str(distance)
        bars.append((label, item_count))
    return Chart("Distance from gold", "bar", "Edits", "Items", {"Items": bars})
