"""Read and validate a competition's Markdown pages and terms."""

from dataclasses import dataclass
from pathlib import PurePath

from django.utils.text import slugify

from competition import markdown
from competition.importing.config_file import ConfigFile, FileReference
from competition.text import normalize_text
from scoring import Refused

MAX_PAGE_BYTES = 200_000
MAX_SLUG_LENGTH = 50
MAX_TITLE_LENGTH = 100


@dataclass(frozen=True)
class PageData:
    slug: str
    title: str
    text: str


def list_markdown_files(config: ConfigFile) -> list[FileReference]:
    references = _list_page_files(config)
    if config.competition.terms:
        references.append(FileReference(config.competition.terms, ("terms",)))
    return references


def read_terms(config: ConfigFile) -> str:
    filename = config.competition.terms
    if not filename:
        return ""
    text = _read_markdown(config, FileReference(filename, ("terms",)))
    if not text.strip():
        raise Refused("is empty, so the data would come without terms. Write them, or remove the setting.", filename)
    return text


def read_pages(config: ConfigFile) -> list[PageData]:
    """Return the pages. A page's slug comes from its file name, and its title from its first heading."""
    pages: dict[str, PageData] = {}
    for page_number, reference in enumerate(_list_page_files(config), 1):
        text = _read_markdown(config, reference).strip()
        stem = PurePath(reference.name).stem
        slug = slugify(stem)[:MAX_SLUG_LENGTH] or f"page-{page_number}"
        if slug in pages:
            raise config.build_error(f"more than one page is called {stem!r}. Rename one.", reference.key_path)

        title = stem.capitalize()
        if text.startswith("# "):
            title, _, text = text.removeprefix("# ").partition("\n")
        pages[slug] = PageData(slug, normalize_text(title)[:MAX_TITLE_LENGTH], text)
    return list(pages.values())


def _list_page_files(config: ConfigFile) -> list[FileReference]:
    return [FileReference(filename, ("pages", index)) for index, filename in enumerate(config.competition.pages)]


def _read_markdown(config: ConfigFile, reference: FileReference) -> str:
    """Return the file's text, after checking that it renders within the limits."""
    source = config.read_file(reference)
    if len(source.data) > MAX_PAGE_BYTES:
        raise source.refuse(f"is larger than the limit of {MAX_PAGE_BYTES // 1000} kB for a page.")
    text = source.text()
    try:
        markdown.render_markdown(text)
    except Refused as error:
        raise Refused(error.problem, reference.name) from None
    return text
