"""Read back what a saved page holds."""

import base64
import gzip
import json
from html.parser import HTMLParser


class SavedPage(HTMLParser):
    def __init__(self, widget, path):
        super().__init__()
        widget.save(path)
        self.tags, self._id = [], None
        self.feed(path.read_text("utf-8"))
        self.answers = json.loads(self.text)
        self.answers |= assembled(self.answers.get("charts", [{}]))

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))
        self._id = dict(attributes).get("id")

    def handle_data(self, data):
        if self._id == "answers":
            self.text, self._id = gzip.decompress(base64.b64decode(data)).decode(), None

    @property
    def features(self):
        return [card["feature"] for card in self.answers["cards"]]

    def stop(self, feature, tau):
        taus = self.answers["taus"]
        return self.features.index(feature) * len(taus) + taus.index(tau)

    def variant(self, indicator, label=None):
        variants = self.answers["variants"]
        return next(v for v in variants if (v["indicator"], v["label"]) == (indicator, label))

    def value(self, stop, indicator, label=None, line=0):
        return self.answers["values"][self.variant(indicator, label)["lines"][line]["key"]][stop]

    def mean(self, stop, feature):
        return self.answers["drift"][self.features.index(feature)]["mean"][stop]


def assembled(stored):
    """The charts, from their parts: a list inside an entry holds the position of another."""
    parts = []

    def whole(item):
        return parts[item[0]] if isinstance(item, list) else item

    for entry in stored:
        if isinstance(entry, list):
            parts.append(list(map(whole, entry)))
        else:
            parts.append({name: whole(item) for name, item in entry.items()})
    return parts[-1]


def agrees(text, number):
    """Whether a number that the page shows is this one, to its last digit."""
    digits = text.replace("−", "-").replace(",", "").removesuffix("%")
    exact = 100 * number if text.endswith("%") else number
    return abs(float(digits) - exact) <= 0.5001 * 10 ** -len(digits.partition(".")[2])
