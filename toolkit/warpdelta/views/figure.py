"""The figures that users get."""

from typing import Any

import plotly.graph_objects as go

from warpdelta.views.plot import CONFIG


class Figure(go.Figure):  # type: ignore[misc]
    """A plotly Figure that shows itself without the button that uploads its data."""

    def show(self, *renderer: Any, **options: Any) -> None:
        super().show(*renderer, **({"config": CONFIG} | options))

    def _ipython_display_(self) -> None:
        self.show()
