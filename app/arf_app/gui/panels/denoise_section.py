"""The controls that choose the model and how hard it works."""

import math
from dataclasses import replace
from pathlib import Path
from typing import Any

from PyQt6.QtCore import QSignalBlocker, Qt, pyqtSignal
from PyQt6.QtGui import QAction, QActionGroup
from PyQt6.QtWidgets import QCheckBox, QComboBox, QSizePolicy

from arf_app.gui.widgets.controls import Section, Segments, Slider, described, label, literal, number_box, row
from arf_core.frame import Frame
from arf_core.settings import ITERATIONS, LIVE_MODELS, MAX_STRENGTH, Settings


class DenoiseSection(Section):
    """It only asks for settings. What it shows is what `show_settings` last gave it."""

    wanted = pyqtSignal(Settings)
    iterations_wanted = pyqtSignal(object)
    """A count, or None for as many as keep up."""

    def __init__(self) -> None:
        super().__init__("denoise", "Denoise")
        self._settings = Settings()
        self._count = self._settings.iterations  # the one on show
        self._shown_sigma = 0.0  # before the box rounds it
        self._peak, self._unit = 255.0, "counts"
        self.model = described(QComboBox(), "Model", "A shipped model, or one added by Tools > Load Model")
        self.model.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        for name in LIVE_MODELS:
            self.model.addItem(name.capitalize(), name)
        self.model.currentIndexChanged.connect(lambda: self._want(model=self.model.currentData()))
        self.iterations = QActionGroup(self)
        for count in ITERATIONS:
            action = QAction(str(count), self.iterations)
            action.setCheckable(True)
            action.setToolTip("Iterations: 1 is fastest, 4 cleanest")
            action.triggered.connect(lambda _, count=count: self.iterations_wanted.emit(count))
        tip = "For a camera or a stream, take the most iterations that keep up"
        self.auto_iterations = described(QCheckBox("Auto"), "Choose the iterations", tip)
        self.auto_iterations.clicked.connect(lambda auto: self.iterations_wanted.emit(None if auto else self._count))
        self.sigma = number_box("Noise level", "The noise's standard deviation, in 8-bit levels at any depth", 0, 255)
        self.sigma.valueChanged.connect(lambda sigma: self._want(sigma=sigma))
        self.automatic = described(
            QCheckBox("Auto"), "Estimate the noise level", "Estimate the noise from the pictures"
        )
        self.automatic.clicked.connect(lambda automatic: self._want(sigma=None if automatic else self._shown_sigma))
        span = (0, MAX_STRENGTH)
        self.strength = Slider("Strength", "Below 1 smooths less, above 1 more", span, 0.05, "{:.2f}")
        self.strength.changed.connect(lambda strength: self._want(strength=strength))
        self.chroma = Slider("Colour strength", "Multiplies the strength, for colour alone", span, 0.05, "{:.2f}")
        self.chroma.changed.connect(lambda strength: self._want(chroma_strength=strength))
        self.temporal = described(QCheckBox("Use earlier frames"), "Temporal", "Average along the motion in time, too")
        self.temporal.clicked.connect(lambda temporal: self._want(temporal=temporal))
        self.add(self.model, "Model")
        self.add(row(Segments(self.iterations.actions(), narrow=True), self.auto_iterations), "Iterations")
        self.add(row(self.sigma, self.automatic), "Noise σ")
        self.counts = label(role="quiet")
        self.counts.setToolTip("The same noise level, in the file's own values")
        self.add(self.counts, "")
        self.form.setRowVisible(self.counts, False)
        self.add(self.strength, "Strength")
        self.add(self.chroma, "Colour")
        self.add(self.temporal, "Temporal")
        self.dark = label()
        self.dark.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)  # a name may be long
        self.add(self.dark, "Dark")

    def own_models(self) -> tuple[str, ...]:
        return tuple(self.model.itemData(index) for index in range(len(LIVE_MODELS), self.model.count()))

    def offer_model(self, model: str) -> None:
        if self.model.findData(model) < 0:
            self.model.addItem(Path(model).name, model)
            self.model.setItemData(self.model.count() - 1, literal(model), Qt.ItemDataRole.ToolTipRole)

    def show_settings(self, settings: Settings, auto_iterations: bool) -> None:
        self._settings = settings
        self.offer_model(settings.model)
        with QSignalBlocker(self.model):
            self.model.setCurrentIndex(self.model.findData(settings.model))
        self.auto_iterations.setChecked(auto_iterations)
        self.show_iterations(settings.iterations)
        self.automatic.setChecked(settings.sigma is None)
        self.sigma.setEnabled(settings.sigma is not None)
        if settings.sigma is not None:
            self._show_sigma(settings.sigma)
        self.strength.show_value(settings.strength)
        self.chroma.show_value(settings.chroma_strength)
        self.temporal.setChecked(settings.temporal)

    def show_iterations(self, count: int) -> None:
        self._count = count
        self.iterations.actions()[ITERATIONS.index(count)].setChecked(True)

    def show_frame(self, frame: Frame | None) -> None:
        """Its kind decides which rows are there."""
        has_colour, peak = frame is not None and frame.layout != "grey", frame.peak if frame else 255
        if peak != self._peak:
            self._peak, self._unit = (
                peak,
                "in stored values" if frame and frame.planes[0].dtype.kind == "f" else "counts",
            )
            self.form.setRowVisible(self.counts, peak != 255)
            self._show_counts()
        if self.form.isRowVisible(self.chroma) != has_colour:
            self.form.setRowVisible(self.chroma, has_colour)

    def show_dark(self, name: str) -> None:
        """Of the dark recording in use. Without one, its row is hidden."""
        self.dark.setText(name)
        self.dark.setToolTip(literal(name))
        self.form.setRowVisible(self.dark, bool(name))

    def show_estimate(self, sigma: float) -> None:
        if self._settings.sigma is None:
            self._show_sigma(sigma)

    def _show_sigma(self, sigma: float) -> None:
        self._shown_sigma = sigma
        decimals = min(1 - math.floor(math.log10(sigma)), 6) if 0 < sigma < 1 else 1  # deep data may have 0.004
        with QSignalBlocker(self.sigma):
            self.sigma.setDecimals(decimals)
            self.sigma.setValue(sigma)
        self._show_counts()

    def _show_counts(self) -> None:
        counts = self._shown_sigma * self._peak / 255
        self.counts.setText(f"= {counts:{',.0f' if counts >= 100 else '.3g'}} {self._unit}")

    def _want(self, **change: Any) -> None:
        self.wanted.emit(replace(self._settings, **change))


class AddedNoiseSection(Section):
    """Never remembered: a run always starts on the source as it is."""

    wanted = pyqtSignal(float)

    def __init__(self) -> None:
        super().__init__("test_mode", "Test mode")
        tip = "Add white noise to a clean source, which then serves as the reference. It affects what you save."
        self.adding = described(QCheckBox("Add noise before denoising"), "Add noise", tip)
        self.level = Slider("Added noise", "Its standard deviation, in 8-bit levels", (1, 50), 1, "{:.0f}")
        self.level.show_value(20)
        self.level.setEnabled(False)
        self.adding.toggled.connect(self.level.setEnabled)
        self.adding.toggled.connect(self._want)
        self.level.changed.connect(self._want)
        self.add(self.adding)
        self.add(self.level, "Added σ")

    def _want(self) -> None:
        self.wanted.emit(self.level.value() if self.adding.isChecked() else 0.0)
