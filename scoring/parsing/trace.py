"""One sentence's evidence as text."""

from scoring.report import Evidence

EDGE_WORDS = 3
"""A long span is shown by this many words from each end."""


def format_trace(evidence: Evidence) -> str:
    """Return the sentence, its brackets from left to right with their marks, and the tags that differ."""
    words = evidence["words"]
    lines = [evidence["sentence"]]
    if not evidence["parsed"]:
        lines.append("  no usable parse")
    wrong_brackets = [bracket for bracket in evidence["system"] if bracket["mark"] != "matched"]
    brackets = [*evidence["gold"], *wrong_brackets]
    brackets.sort(key=lambda bracket: (bracket["start"], -bracket["end"]))
    for bracket in brackets:
        span_words = words[bracket["start"] : bracket["end"]]
        if len(span_words) > 2 * EDGE_WORDS + 1:
            span_words = [*span_words[:EDGE_WORDS], "...", *span_words[-EDGE_WORDS:]]
        span = f"{bracket['start'] + 1}-{bracket['end']}"
        lines.append(_format_line(bracket["mark"], bracket["label"], span, " ".join(span_words)))
    for index, system_tag in enumerate(evidence["system_tags"]):
        gold_tag = evidence["gold_tags"][index]
        if system_tag != gold_tag:
            lines.append(_format_line("tag", system_tag, str(index + 1), f"{words[index]} (gold has {gold_tag})"))
    return "\n".join(lines)


def _format_line(mark: str, label: str, span: str, text: str) -> str:
    return f"  {mark:<8}  {label:<6}  {span:<7}  {text}".rstrip()
