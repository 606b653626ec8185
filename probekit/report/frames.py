"""The tables that ``Report.frame`` gives, as rows with unrounded figures."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from probekit.report.checkpoints import checkpoint_rows, checkpoint_tag_rows
from probekit.report.nli_tables import correlation_rows, further_test_rows, nli_table
from probekit.report.overview_tables import overview_row
from probekit.report.pair_board_tables import pair_rows
from probekit.report.paired_tables import layer_row
from probekit.report.sweep_tables import sweep_rows
from probekit.report.tag_tables import tag_rows
from probekit.report.transfer_tables import transfer_row
from probekit.results.boards import Board
from probekit.results.entries import Entry
from probekit.results.pair_boards import PairBoard
from probekit.results.paired import PairedTests
from probekit.results.sheets import SheetRow
from probekit.results.transfer import TransferGrid


@dataclass(frozen=True)
class Frames:
    """Each table is worked out when it is asked for."""

    entries: Sequence[Entry]
    tests: Sequence[PairedTests]
    grids: Sequence[TransferGrid]
    pair_boards: Sequence[PairBoard]

    @property
    def by_name(self) -> dict[str, Callable[[], Iterable[SheetRow]]]:
        return {
            "overview": self._overview,
            "tags": lambda: (row for board in self._boards for row in tag_rows(board)),
            "layers": self._layers,
            "nli": lambda: nli_table(self.entries).sheet,
            "nli_tests": lambda: further_test_rows(self.entries),
            "correlations": lambda: correlation_rows(self._boards),
            "transfer": self._transfer,
            "checkpoints": lambda: self._of_series(checkpoint_rows),
            "checkpoint_tags": lambda: self._of_series(checkpoint_tag_rows),
            "pairs": lambda: (row for board in self.pair_boards for row in pair_rows(board)),
            "interventions": self._interventions,
        }

    @property
    def _boards(self) -> list[Board]:
        return [tests.board for tests in self.tests]

    def _overview(self) -> Iterable[SheetRow]:
        for board in self._boards:
            yield from (overview_row(board, line, self.pair_boards) for line in board.lines)

    def _layers(self) -> Iterable[SheetRow]:
        return (layer_row(tests.board, score) for tests in self.tests for score in tests.by_layer)

    def _transfer(self) -> Iterable[SheetRow]:
        return map(transfer_row, dict.fromkeys(cell for g in self.grids for cell in g.transfers))

    def _of_series(self, rows: Callable[[Board, str], Iterable[SheetRow]]) -> Iterable[SheetRow]:
        return (row for board in self._boards for name in board.series for row in rows(board, name))

    def _interventions(self) -> Iterable[SheetRow]:
        for entry in self.entries:
            for sweep in entry.sweeps:
                yield from sweep_rows(entry, sweep)
