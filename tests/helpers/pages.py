"""Reading the site's pages in tests: a parser of links and forms, and a crawler."""

import re
from dataclasses import dataclass, field
from html.parser import HTMLParser
from urllib.parse import urljoin, urlsplit

from django.urls import Resolver404, URLResolver, get_resolver, resolve


@dataclass
class Form:
    method: str
    url: str
    fields: dict = field(default_factory=dict)
    """The initial value of each field, or None for a file input."""
    buttons: list = field(default_factory=list)
    """For each named button, the data that it adds."""


class Page(HTMLParser):
    """The tags, links and forms of the page at `url`."""

    def __init__(self, url, text):
        super().__init__()
        self.url = url
        self.text = text
        self.tags = []
        self.links = []
        self.forms = []
        self.field_name = None
        self.feed(text)

    def handle_starttag(self, tag, attribute_pairs):
        attributes = dict(attribute_pairs)
        self.tags.append((tag, attributes))
        if tag == "a":
            self.links.append(urljoin(self.url, attributes.get("href", "")).partition("#")[0])
        elif tag == "form":
            self.forms.append(Form(attributes.get("method", "get"), urljoin(self.url, attributes.get("action", ""))))
        elif self.forms:
            self.add_control(self.forms[-1], tag, attributes)

    def add_control(self, form, tag, attributes):
        value = attributes.get("value", "")
        if tag == "button" and "name" in attributes:
            form.buttons.append({attributes["name"]: value})
        elif tag in ("input", "select", "textarea") and "name" in attributes:
            self.field_name = attributes["name"]
            form.fields[self.field_name] = None if attributes.get("type") == "file" else value
        elif tag == "option" and not form.fields[self.field_name]:
            form.fields[self.field_name] = value


def crawl_site(client, *start_urls):
    """Return the pages at `start_urls`, and one page for each route and set of query parameters that links reach."""
    queue = ["/", *start_urls]
    pages = []
    visited = set()
    for url in queue:
        parts = urlsplit(url)
        try:
            route = resolve(parts.path).route
        except Resolver404:
            continue
        key = url if url in start_urls else (route, re.sub("=[^&]*", "", parts.query))
        if parts.netloc or key in visited or parts.path.endswith(".zip"):
            continue
        visited.add(key)
        response = client.get(url)
        assert response.status_code < 500, url
        if response.status_code == 200 and response["Content-Type"].startswith("text/html"):
            page = Page(url, response.text)
            pages.append(page)
            queue += page.links
    return pages


def list_routes(patterns=None, prefix=""):
    """Return every route of the site, written as `ResolverMatch.route` writes it."""
    routes = []
    for pattern in get_resolver().url_patterns if patterns is None else patterns:
        route = prefix + str(pattern.pattern).removeprefix("^")
        if isinstance(pattern, URLResolver):
            routes += list_routes(pattern.url_patterns, route)
        else:
            routes.append(route)
    return routes


def get_visible_text(response):
    """Return the text of a page's main element, without tags and with single spaces."""
    main = response.text.partition("<main")[2].partition(">")[2]
    return " ".join(re.sub(r"<[^>]+>", " ", main).split())
