"""The options of the `speech` task."""

from typing import Annotated

from pydantic import Field

from scoring.errors import Refused
from scoring.files import Source
from scoring.options import File
from scoring.segmentation.task import SegmentationOptions


class SpeechOptions(SegmentationOptions):
    corpus: Annotated[Source | None, File(secret=True)] = Field(
        None, description="Required. The language model's training text, one sentence per line."
    )
    posteriors: Annotated[Source | None, File(secret=True, packed=True)] = Field(
        None, description="Required. An .npz file with an array [frames, units] of CTC log-posteriors for each id."
    )
    units: Annotated[Source | None, File()] = Field(
        None, description="Required. The name of each column of the posteriors on a line, <blank> and <w> among them."
    )
    spelling: Annotated[Source | None, File()] = Field(
        None, description="Where the units are phonemes: on each line a letter, then its phonemes, if any."
    )
    order: int = Field(4, ge=1, le=20, description="The length of the language model's n-grams.")
    beam: int = Field(100, ge=1, le=100_000, description="The most hypotheses that the search retains after a frame.")
    beam_threshold: float = Field(
        20.0, gt=0, description="How far below the best a hypothesis may score, in natural logs."
    )
    lm_weight: float = Field(0.8, ge=0, le=1000, description="Multiplies the language model's log-probabilities.")
    word_bonus: float = Field(0.5, ge=-1000, le=1000, description="Added to a path's score for each word.")
    count_spaces: bool = Field(
        True, description="Whether the boundary between two words counts as a letter or phoneme."
    )

    def get_required_file(self, name: str) -> Source:
        """Return the file of option `name`. `check` needs no file, so the options are valid without them."""
        source = getattr(self, name)
        if source is None:
            raise Refused(f"option {name!r} is missing. Give it the path of the {name} file.")
        return source
