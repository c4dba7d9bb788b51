"""Read a page's forms and send them as a browser does, with their hidden and prefilled fields."""

from html.parser import HTMLParser


class FormParser(HTMLParser):
    def __init__(self):
        super().__init__()
        self.forms = []
        self.select_name = None
        self.textarea_name = None

    def handle_starttag(self, tag, attrs):
        attributes = dict(attrs)
        if tag == "form":
            self.forms.append({"url": attributes.get("action"), "actions": [], "fields": {}})
        elif tag == "button" and attributes.get("name") == "action":
            self.forms[-1]["actions"].append(attributes["value"])
        elif tag == "input" and attributes.get("type") == "checkbox":
            if "checked" in attributes:
                self.forms[-1]["fields"][attributes["name"]] = attributes.get("value", "on")
        elif tag == "input" and "value" in attributes:
            self.forms[-1]["fields"][attributes["name"]] = attributes["value"]
        elif tag == "select":
            self.select_name = attributes["name"]
        elif tag == "option" and "selected" in attributes:
            self.forms[-1]["fields"][self.select_name] = attributes["value"]
        elif tag == "textarea":
            self.textarea_name = attributes["name"]

    def handle_data(self, data):
        if self.textarea_name:
            self.forms[-1]["fields"][self.textarea_name] = data.removeprefix("\n").replace("\n", "\r\n")

    def handle_endtag(self, tag):
        self.textarea_name = None


def read_form(client, url, action, **fields):
    """Return the target URL and the data of the form whose button has the value `action`.

    Among several such forms, it is the one whose hidden fields agree most with `fields`.
    """
    parser = FormParser()
    parser.feed(client.get(url).text)
    forms = [form for form in parser.forms if action in form["actions"]]
    assert forms, f"{url} has no button for {action!r}"

    def count_matches(form):
        return sum(form["fields"].get(name) == str(value) for name, value in fields.items())

    form = max(forms, key=count_matches)
    return form["url"] or url, form["fields"] | fields | {"action": action}


def submit_form(client, url, action, follow=False, **fields):
    """Open `url`, fill in `fields`, and press the button whose value is `action`."""
    return client.post(*read_form(client, url, action, **fields), follow=follow)
