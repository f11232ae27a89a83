"""The source view of a pair's kernel, for a notebook's cell."""

from functools import cache

from markupsafe import Markup

from warpdelta.analysis.source.alignment import align_sources
from warpdelta.analysis.source.lines import sampling_of
from warpdelta.views import figures, missing
from warpdelta.views.causes import blames
from warpdelta.views.kernel_names import KernelNames
from warpdelta.views.pairs import IndexedProfile, Pair
from warpdelta.views.renderers.html import render
from warpdelta.views.source.listing import Listing, source_listing
from warpdelta.views.source.sass import SampledKernel, sampled_kernel, sass_text


class SourceViews:
    """Keeps each alignment and listing, since several panels and kernels use the same ones."""

    def __init__(self, baseline: IndexedProfile, names: KernelNames, *, code: bool) -> None:
        self._baseline, self._names, self._code = baseline, names, code
        self.sampled, self.listing = cache(self._sampled), cache(self._listing)
        self._aligned = cache(lambda old, new: align_sources(old.profile, new.profile))

    def panel(self, pair: Pair, kernel: str) -> Markup:
        return render(
            "source",
            listing=self.listing(pair, kernel),
            sides=pair.variants,
            kernel=kernel,
            name=self._names.get(kernel),
            code=self._code,
            excerpt=False,
            sass_text=sass_text,
            no_lines=missing.LINES,
        )

    def excerpt(self, pair: Pair, kernel: str) -> tuple[str, Listing] | None:
        """The kernel's name, and its blamed lines among their neighbours."""
        listing = self.listing(pair, kernel)
        return (
            (self._names[kernel], listing.around_blamed()) if listing and listing.blamed else None
        )

    def _sampled(self, side: IndexedProfile, kernel: str) -> SampledKernel:
        sampling = sampling_of(side.profile, self._baseline.profile, [kernel])[kernel]
        tables = (
            side.rows(table, kernel).frame() for table in ("lines", "sass", "line_instructions")
        )
        return sampled_kernel(sampling, *tables)

    def _listing(self, pair: Pair, kernel: str) -> Listing | None:
        """Of the sides that have lines of this kernel. None if neither has."""
        sides = [side for side in pair.sides if len(side.rows("lines", kernel))]
        if not sides:
            return None
        sampled = {side.variant: self.sampled(side, kernel) for side in sides}
        causes = {
            s: blames(s, found) for s, found in figures.kernel_diagnoses(pair, kernel).items()
        }
        files = self._aligned(sides[0], sides[-1])
        return source_listing(sampled, causes, files, code=self._code)
