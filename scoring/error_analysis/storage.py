"""The stored form of an analysis: a zip archive of item blocks, of which a page unpacks only those that it shows."""

import io
import json
import re
import unicodedata
import zipfile
from collections.abc import Iterable, Mapping, Sequence
from itertools import batched
from typing import Any

ITEMS_PER_BLOCK = 200

type JsonObject = dict[str, Any]

_LABEL_FILTER = re.compile(r"(?<!\S)((?:missed|extra|crossing|gold|system):\S+)")


def encode_json(data: object) -> bytes:
    return json.dumps(data, ensure_ascii=False, separators=(",", ":")).encode()


def pack_analysis(
    header: JsonObject, items: Iterable[tuple[bytes, str]], columns: Mapping[str, Sequence[float]]
) -> bytes:
    """Serialize an analysis, deterministically. `items` yields each item's JSON and its searchable text."""
    stream = io.BytesIO()
    search_texts: list[str] = []
    with zipfile.ZipFile(stream, "w") as archive:

        def add_member(name: str, data: bytes) -> None:
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)

        add_member("head", encode_json(header))
        for block_number, block in enumerate(batched(items, ITEMS_PER_BLOCK, strict=False)):
            add_member(f"items/{block_number}", b"\n".join(item_json for item_json, _ in block))
            search_texts.extend(_normalize_for_search(text) for _, text in block)
        add_member("search", "\n".join(search_texts).encode())
        for name, column in columns.items():
            add_member(f"columns/{name}", encode_json(column))
    return stream.getvalue()


class StoredAnalysis:
    """Reads the result of `pack_analysis`. An item is identified by its index in the stored order."""

    def __init__(self, data: bytes) -> None:
        self._archive = zipfile.ZipFile(io.BytesIO(data))
        self.header: JsonObject = json.loads(self._archive.read("head"))

    def read_column(self, name: str) -> list[Any]:
        return json.loads(self._archive.read(f"columns/{name}"))

    def read_items(self, indices: Sequence[int]) -> list[Any]:
        return [json.loads(item_json) for item_json in self.read_encoded_items(indices)]

    def read_encoded_items(self, indices: Sequence[int]) -> list[bytes]:
        block_numbers = {index // ITEMS_PER_BLOCK for index in indices}
        blocks = {number: self._archive.read(f"items/{number}").split(b"\n") for number in block_numbers}
        return [blocks[index // ITEMS_PER_BLOCK][index % ITEMS_PER_BLOCK] for index in indices]

    def search(self, query: str) -> Sequence[int]:
        """Return the indices of the items that match every part of `query`.

        A label filter such as "missed:NP" matches that whole label. The text around filters matches as substrings.
        """
        parts = _LABEL_FILTER.split(_normalize_for_search(query))
        substrings = [phrase.strip() for phrase in parts[0::2] if phrase.strip()]
        substrings += [f" {label_filter} " for label_filter in parts[1::2]]
        indices: Sequence[int] = range(self.header["size"])
        if substrings:
            texts = self._archive.read("search").decode().split("\n")
            for substring in substrings:
                indices = [index for index in indices if substring in f" {texts[index]} "]
        return indices


def _normalize_for_search(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())
