"""What the tests do with a page in any browser. chromium.py and firefox.py supply the rest."""

import json
import time
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any

Point = dict[str, float]


class Page(ABC):
    @abstractmethod
    def load(self, url: str) -> None:
        """Afresh, even if only the fragment differs from the present address."""

    @abstractmethod
    def evaluate(self, script: str) -> Any:
        """The value of an expression, once any promise is settled."""

    @abstractmethod
    def errors(self) -> list[Any]:
        """Since the page was loaded."""

    @abstractmethod
    def resize(self, width: int, height: int) -> None: ...

    @abstractmethod
    def hover(self, point: Point) -> None: ...

    @abstractmethod
    def drag(self, first: Point, last: Point) -> None: ...

    @abstractmethod
    def double_click(self, point: Point) -> None: ...

    @abstractmethod
    def type(self, text: str) -> None: ...

    @abstractmethod
    def press(self, *keys: str, shift: bool = False) -> None: ...

    def open(self, path: Path, fragment: str = "") -> None:
        """Returns when the profile has been drawn."""
        self.load(path.as_uri() + fragment)
        while self.each("#loading", "!it.hidden && it.textContent.startsWith('Opening')")[0]:
            assert not self.errors(), self.errors()
            time.sleep(0.01)
        assert not self.errors() and self.text("#total"), (self.errors(), self.text("#loading"))

    def go_back(self) -> None:
        self.evaluate("""new Promise((done) => {
            addEventListener("popstate", () => setTimeout(done), { once: true });
            history.back();
        })""")

    def await_frame(self) -> None:
        """A page hears of resizing and scrolling only when it is next drawn."""
        self.evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")

    def each(self, selector: str, script: str) -> list[Any]:
        """The script's value for each element, which it knows as `it`."""
        return self.evaluate(
            f"Array.from(document.querySelectorAll({json.dumps(selector)}), (it) => {script})")

    def texts(self, selector: str) -> list[str]:
        return self.each(selector, "it.textContent")

    def text(self, selector: str) -> str:
        return "".join(self.texts(selector))

    def point(self, selector: str, across: float = 0.5, down: float = 5) -> Point:
        """A fraction of the way across the element, and some pixels below its top."""
        box = self.each(selector, "it.getBoundingClientRect().toJSON()")[0]
        return {"x": box["x"] + across * box["width"], "y": box["y"] + down}

    def click(self, selector: str, across: float = 0.5, down: float = 5) -> None:
        point = self.point(selector, across, down)
        self.drag(point, point)
