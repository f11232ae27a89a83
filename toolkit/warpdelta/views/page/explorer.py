"""The report's page as a widget, which asks Python for each panel when it is looked at."""

from collections.abc import Sequence
from typing import Any

import anywidget
import traitlets
from IPython.display import display
from plotly.offline import get_plotlyjs

from warpdelta.views.page.cell import still_html
from warpdelta.views.page.panels import Panels
from warpdelta.views.page.report import page_body
from warpdelta.views.pairs import Pair
from warpdelta.views.renderers.html import SCRIPTS, STYLES, static_files


class Explorer(anywidget.AnyWidget):  # type: ignore[misc]
    """Shows as two outputs: a still, which a saved notebook keeps, and the widget, which hides it.

    One output would not do: JupyterLab and nbconvert prefer a widget to HTML even where no Python
    runs. The page is not in the widget's state, so it appears only once Python has answered.
    """

    _esm = str(static_files(*SCRIPTS, "widget.js"))
    _css = str(static_files(*STYLES))
    still_id = traitlets.Unicode().tag(sync=True)

    def __init__(self, pairs: Sequence[Pair]) -> None:
        super().__init__()
        self._pairs, self._panels = pairs, Panels(pairs)
        self.still_id = f"wd-still-{self.model_id}"
        self.on_msg(self._reply)

    def still(self) -> dict[str, str]:
        """The summary and the main plot, by MIME type."""
        return {"text/html": still_html(self._pairs, self.still_id), "text/plain": repr(self)}

    def __repr__(self) -> str:
        return "<warpdelta explorer>"

    def _ipython_display_(self) -> None:
        display(self.still(), raw=True)
        view, metadata = self._repr_mimebundle_()
        display(view, metadata=metadata, raw=True)

    def _reply(self, _: Any, request: dict[str, str], buffers: Any) -> None:
        key = request["key"]
        try:
            text = self._text(key)
        except Exception as error:
            # The exception itself reaches only JupyterLab's log, and the page would wait for ever.
            self.send({"key": key, "error": f"This part of the explorer is missing: {error!r}"})
            raise
        self.send({"key": key, "text": text})

    def _text(self, key: str) -> str:
        if key == "plotly":
            return str(get_plotlyjs())
        return str(page_body(self._panels, live=True) if key == "page" else self._panels[key])
