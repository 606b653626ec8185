"""The score on the dev data, by which a checkpoint is chosen."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Measure:
    key: str  # in the points of the curve
    name: str
    sign: int  # 1 if more is better, and -1 if less is
    percent: bool

    def show(self, point: dict[str, float]) -> str:
        return f"{self.name} {point[self.key]:{'.2%' if self.percent else '.2f'}}"


ACCURACY = Measure("dev_accuracy", "dev accuracy", sign=1, percent=True)
