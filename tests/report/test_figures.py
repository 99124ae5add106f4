import base64
import re
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib import colormaps
from matplotlib.figure import Figure
from sklearn.metrics import roc_auc_score

import jaxraman as jr
from jaxraman import report
from jaxraman.evaluation import Validation
from jaxraman.report.demonstration import simulated_study
from jaxraman.report.drawing import colours
from jaxraman.report.learning import learning_curve
from jaxraman.report.map_figures import maps_in
from jaxraman.report.runs import _map_of


@pytest.fixture(scope="module")
def validation():
    """Three classes, drawn from the very probabilities given, so these are calibrated."""
    rng = np.random.default_rng(0)
    chances = rng.dirichlet([0.5] * 3, 6000)
    truth = rng.multinomial(1, chances).argmax(axis=1)
    rows, sharpened = np.arange(6000), chances**4 / (chances**4).sum(axis=1, keepdims=True)
    return Validation(np.array(list("abc")), rows, truth, rows, chances, sharpened, "")


def test_the_confusion_matrix_has_true_classes_in_rows(validation):
    cells = {text.get_position(): int(text.get_text()) for text in report.plot_confusion(validation).texts}
    assert cells[2, 0] == ((validation.truth == 0) & (validation.probabilities.argmax(axis=1) == 2)).sum()
    assert sum(cells.values()) == 6000


def test_the_roc_area_is_scikit_learns(validation):
    area = roc_auc_score(validation.truth, validation.probabilities, multi_class="ovr")
    legend = [text.get_text().strip() for text in report.plot_roc(validation).get_legend().texts]
    assert legend[0] == f"this model, area {area:.3f}"
    assert f"b, {roc_auc_score(validation.truth == 1, validation.probabilities[:, 1]):.3f}" in legend


def test_only_calibrated_probabilities_lie_on_the_diagonal(validation):
    _, calibrated, overconfident = (
        np.diff(line.get_xydata()) for line in report.plot_calibration(validation).lines
    )
    assert np.abs(calibrated).max() < 0.06 and overconfident.mean() < -0.1


def test_class_means_are_drawn_on_the_axes_given():
    spectra = jr.Spectra([[0, 2, 0], [0, 4, 0], [5, 0, 0], [9, 9, 9]], [1, 2, 3], ["a", "a", "b", None])
    ax = Figure().add_subplot()
    assert report.plot_class_means(spectra, ax) is ax
    assert [list(np.diff(line.get_ydata())) for line in ax.lines] == [
        pytest.approx([3, -3]),
        pytest.approx([-5, 0]),
    ]


def test_a_class_image_has_each_label_at_its_position():
    spectra = jr.Spectra(
        np.eye(4), range(4), ["a", "b", None, "a"], coordinates=[[0, 5], [2, 5], [0, 7], [2, 7]]
    )
    image = report.plot_class_image(spectra).collections[0].get_array()
    np.testing.assert_allclose(image, colours(2)[[[0, 1], [-1, 0]]])
    with pytest.raises(jr.JaxramanError, match="coordinates"):
        report.plot_class_image(spectra.replace(coordinates=[0, 1, 2, 3]))


def test_an_image_has_each_value_at_its_position():
    spectra = jr.Spectra(np.eye(4), range(4), coordinates=[[0, 5], [2, 5], [0, 7], [2, 7]])
    image = report.plot_image(spectra, [0, 5, np.nan, 10], limits=(0, 10)).collections[0].get_array()
    np.testing.assert_allclose(image[[0, 0, 1], [0, 1, 1]], colormaps["viridis"]([0, 0.5, 1.0]))
    np.testing.assert_allclose(image[1, 0], colours(0)[-1])


def test_the_learning_curve_rises_with_the_labels():
    curve = learning_curve(jr.datasets.simulate(3, 24, 120, n_batches=3, separation=0.6))
    assert list(curve) == [2, 4, 8, 16] and curve[16].value > curve[2].value + 0.05


def test_maps_that_share_positions_are_told_apart():
    square = np.tile([[0, 0], [0, 1], [1, 0], [1, 1]], (2, 1))
    spectra = jr.Spectra(np.eye(8), range(8), coordinates=square)
    assert list(maps_in(spectra.replace(groups=list("aaaabbbb")))) == ["a", "b"]
    assert list(maps_in(spectra.replace(names=[f"{row // 4}.wdf#{row}" for row in range(8)]))) == [
        "0.wdf",
        "1.wdf",
    ]


@pytest.mark.parametrize("count", [2, 9, 10, 30])
def test_every_class_has_its_own_colour(count):
    assert len(np.unique(colours(count).round(2), axis=0)) == count + 1


def test_many_names_leave_an_image_its_room():
    names = [f"Staphylococcus strain {number}" for number in range(55)]
    ax = report.plot_class_image(
        jr.Spectra(np.eye(55), range(55), names, coordinates=np.c_[np.divmod(range(55), 5)])
    )
    ax.figure.draw_without_rendering()
    legend = ax.figure.legends[0].get_window_extent()
    assert ax.get_position().width > 0.7 and not legend.overlaps(ax.get_window_extent())
    assert ax.figure.bbox.contains(*legend.min) and ax.figure.bbox.contains(*legend.max)


def test_a_fits_map_owes_nothing_to_the_labels():
    spectra = jr.datasets.simulate(2, 9, 120, n_batches=2, separation=6)
    maps = []
    for labels in (spectra.labels, list("ab" * 9)):
        model = jr.AutoClassifier(steps=60).fit(spectra, labels)
        maps.append(_map_of(spectra, model)[0].figures[0][0][0].collections[0].get_offsets())
    np.testing.assert_array_equal(*maps)


def test_the_demo_trains_on_five_labels_a_class_and_none_of_the_test_batches():
    training, test = simulated_study(0)
    assert not set(training.groups) & set(test.groups)
    assert [(training.labels == name).sum() for name in set(test.labels)] == [5] * 6


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = [], []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text.append(data)


def test_the_page_is_whole_self_contained_and_keeps_names_as_text(tmp_path):
    names = {"strain_1": "<script>$x^$</script>", "strain_2": "_=1+1 & 大腸菌\x01"}
    spectra = jr.datasets.simulate(2, 9, 120, n_batches=2, separation=6)
    spectra = spectra.replace(labels=[names[label] for label in spectra.labels])
    model = jr.AutoClassifier(models=["kernel", "scdc"], steps=60, random_state=0).fit(spectra)
    validation = jr.validate(jr.LinearClassifier(), spectra)
    report.fit_report(model, spectra, tmp_path / "page.html", validation, command="jaxraman fit <i>")

    html = (tmp_path / "page.html").read_text(encoding="utf-8")
    page = Page(html)
    assert not {"script", "i", "link", "a"} & {tag for tag, _ in page.tags} and not re.search(
        "https?:|url\\(", html
    )
    assert {*names.values(), "jaxraman fit <i>", validation.protocol} <= set(page.text)
    pictures = {attributes["alt"]: attributes["src"] for tag, attributes in page.tags if tag == "img"}
    assert list(pictures) == [
        *(
            "Confusion matrix",
            "ROC",
            "Calibration",
            "Confusion of samples",
            "Learning curve",
            "Band importance",
        ),
        *("Means", "Map of likeness", "By group", "Class image", "Loss curves"),
    ]
    for name in ("Confusion matrix", "Band importance", "Means", "Map of likeness", "Class image"):
        svg = ElementTree.fromstring(
            base64.b64decode(pictures[name].removeprefix("data:image/svg+xml;base64,"))
        )
        assert {"<script>$x^$</script>", "_=1+1 & 大腸菌"} <= {text.strip() for text in svg.itertext()}

    report.fit_report(model, spectra, tmp_path / "page.html")
    assert "Confusion" not in (tmp_path / "page.html").read_text(encoding="utf-8")
